//! Builds the manifests of a valid Jenkins resource, a file for each kind of object.

pub(crate) mod agents;
pub(crate) mod base_scripts;
mod claim;
pub(crate) mod config_maps;
pub(crate) mod configuration;
pub(crate) mod copy;
pub(crate) mod exposure;
pub(crate) mod inventory;
mod java_options;
pub(crate) mod notice;
pub(crate) mod pod;
mod policies;
pub(crate) mod rbac;
pub(crate) mod rehearsal;
pub(crate) mod restic;
pub(crate) mod script;
mod secret;
pub(crate) mod seed;
mod service;
mod service_monitor;
pub(crate) mod shell;
pub(crate) mod task;
mod vpa;
pub(crate) mod workload;

use serde_json::{Value, json};

use self::inventory::{FIELD_ANNOTATION, INVENTORY, Owned};
use self::pod::PodTemplate;
use crate::json::{Gather, compact_map};
use crate::k8s::order::Order;
use crate::spec::layout::KEEP_ANNOTATIONS;
use crate::spec::{StringMap, Workload};
use crate::validate::ValidJenkins;

/// Who applies the manifests.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Applier {
    /// kubectl, Helm and their like: a change takes effect only if it restarts Jenkins.
    Tool,
    /// It configures the running Jenkins, and leaves the template alone for that.
    Adapter,
}

/// In install order.
pub(crate) fn manifests(jenkins: &ValidJenkins, pod: &PodTemplate, applier: Applier) -> Vec<Value> {
    let mut manifests = unordered(jenkins, pod, applier);
    Order::Install.sort(&mut manifests);
    manifests
}

pub(crate) fn unordered(jenkins: &ValidJenkins, pod: &PodTemplate, applier: Applier) -> Vec<Value> {
    // A bare Pod cannot be scaled, so a stopped Jenkins has none.
    let is_left_out =
        jenkins.spec.stopped && jenkins.workload == Workload::Pod && applier == Applier::Tool;
    let mut manifests =
        Vec::from_iter((!is_left_out).then(|| workload::workload(jenkins, pod, applier)));
    manifests.extend(secret::credentials(jenkins));
    manifests.extend(config_maps::all(jenkins));
    manifests.extend(rbac::all(jenkins));
    // An adapter has a phase of its own for another namespace.
    if applier == Applier::Tool {
        manifests.extend(rbac::for_agents(jenkins));
    }
    manifests.extend(service::all(jenkins));
    manifests.extend(exposure::extra_ingresses(jenkins));
    manifests.extend(claim::home(jenkins));
    manifests.extend(claim::for_backups(jenkins));
    let features = INVENTORY.iter().filter_map(|owned| owned.feature.as_ref());
    manifests.extend(features.filter_map(|feature| (feature.build)(jenkins)));
    manifests
}

/// An object under construction, with the namespace and the labels that all of them have.
pub(crate) struct ManifestBuilder {
    object: Value,
}

impl ManifestBuilder {
    pub(crate) fn new(jenkins: &ValidJenkins, owned: &Owned) -> Self {
        let metadata = compact_map([
            ("labels", jenkins.layout.selector().into_iter().gather()),
            ("name", (owned.name)(&jenkins.layout).into()),
            ("namespace", jenkins.namespace.as_deref().into()),
        ]);
        let mut object = compact_map([
            ("apiVersion", owned.kind.api_version.into()),
            ("kind", owned.kind.name.into()),
            ("metadata", metadata),
        ]);
        if let Some(field) = owned.mark() {
            object["metadata"]["annotations"][FIELD_ANNOTATION] = field.into();
        }
        if owned.policy.holds_user_data() {
            for (key, value) in KEEP_ANNOTATIONS {
                object["metadata"]["annotations"][key] = value.into();
            }
        }
        Self { object }
    }

    /// For an entry of the inventory that stands for several objects.
    fn named(mut self, name: String) -> Self {
        self.object["metadata"]["name"] = name.into();
        self
    }

    /// Marks an object whose name the spec chose, so that it is pruned after a renaming.
    fn chosen_by(mut self, field: &str, chosen_name: &str) -> Self {
        if !chosen_name.is_empty() {
            self.object["metadata"]["annotations"][FIELD_ANNOTATION] = field.into();
        }
        self
    }

    /// Adds labels. Those that are already there win.
    fn labels(mut self, labels: &StringMap) -> Self {
        for (key, value) in labels {
            let slot = &mut self.object["metadata"]["labels"][key];
            if slot.is_null() {
                *slot = json!(value);
            }
        }
        self
    }

    fn annotations(mut self, annotations: &StringMap) -> Self {
        for (key, value) in annotations {
            self.object["metadata"]["annotations"][key] = json!(value);
        }
        self
    }

    /// Keeps Flux from taking each `${…}` in a script for a variable of its own.
    fn with_scripts(mut self) -> Self {
        self.object["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/substitute"] =
            "disabled".into();
        self
    }

    pub(crate) fn with(mut self, key: &str, value: Value) -> Self {
        self.object[key] = value;
        self
    }

    pub(crate) fn build(self) -> Value {
        self.object
    }
}
