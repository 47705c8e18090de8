//! Builds the manifests of a valid Jenkins resource, a file for each kind of object.

mod claim;
mod config_maps;
pub(crate) mod configuration;
pub(crate) mod exposure;
mod java_options;
mod monitor;
pub(crate) mod notice;
pub(crate) mod optional;
pub(crate) mod pod;
mod policies;
mod rbac;
pub(crate) mod script;
mod secret;
pub(crate) mod seed;
mod service;
pub(crate) mod volumes;
mod vpa;
pub(crate) mod workload;

use serde_json::{Value, json};

use crate::Order;
use crate::instance::Instance;
use crate::object::compact_map;
use crate::spec::StringMap;

/// Who applies the manifests.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Applier {
    /// kubectl, Helm and their like: a change takes effect only if it restarts Jenkins.
    Tool,
    /// It configures the running Jenkins, and leaves the template alone for that.
    Adapter,
}

/// In install order.
pub(crate) fn manifests(jenkins: &Instance, applier: Applier) -> Vec<Value> {
    let mut manifests = unordered(jenkins, applier);
    Order::Install.sort(&mut manifests);
    manifests
}

pub(crate) fn unordered(jenkins: &Instance, applier: Applier) -> Vec<Value> {
    let mut manifests = vec![secret::credentials(jenkins), workload::workload(jenkins, applier)];
    manifests.extend(config_maps::all(jenkins));
    manifests.extend(rbac::all(jenkins));
    manifests.extend(service::both(jenkins));
    manifests.extend(exposure::all(jenkins));
    let optional = [
        claim::home,
        vpa::autoscaler,
        policies::network_policy,
        policies::disruption_budget,
        monitor::service_monitor,
    ];
    manifests.extend(optional.iter().filter_map(|build| build(jenkins)));
    manifests
}

/// An object under construction, with the namespace and the labels that all of them have.
pub(crate) struct Manifest {
    object: Value,
}

impl Manifest {
    pub(crate) fn new(jenkins: &Instance, api_version: &str, kind: &str, name: String) -> Self {
        let metadata = compact_map([
            ("labels", jenkins.names().selector().into_iter().collect()),
            ("name", name.into()),
            ("namespace", jenkins.namespace.as_deref().into()),
        ]);
        let (api_version, kind) = (("apiVersion", api_version.into()), ("kind", kind.into()));
        Self { object: compact_map([api_version, kind, ("metadata", metadata)]) }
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

    /// Marks an object that holds the user's data, so that `helm uninstall` leaves it.
    fn kept(mut self) -> Self {
        self.object["metadata"]["annotations"]["helm.sh/resource-policy"] = json!("keep");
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
