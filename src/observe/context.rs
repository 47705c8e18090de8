//! One Jenkins, and the part of the snapshot that concerns it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::snapshot::{Scope, Snapshot};
use crate::diagnostic::Diagnostic;
use crate::hide::Visibility;
use crate::input::LoadedJenkins;
use crate::json::{Gather, Timestamp, ValueExt};
use crate::k8s::{Identity, Kind};
use crate::model::home::ClusterFacts;
use crate::model::{AppliedWith, ControllerPolicy, Options};
use crate::plan::{Plan, PodPlan};
use crate::read::{self, Document};
use crate::render::inventory::{self, Owned, Policy};
use crate::render::pod::PodTemplate;
use crate::spec::Jenkins;
use crate::spec::layout::{API_VERSION, FINALIZER, KIND, Layout};
use crate::validate::ValidJenkins;
use crate::yaml::Place;

/// Objects by kind, name and namespace, so that a fleet is planned in linear time.
pub(crate) struct Index<'a>(BTreeMap<Identity<'a>, &'a Value>);

impl<'a> Index<'a> {
    pub(crate) fn new(objects: &'a [Value]) -> Self {
        let mut index = Self(BTreeMap::new());
        index.extend(objects);
        index
    }

    /// A later object takes the place of an earlier one.
    pub(crate) fn extend(&mut self, objects: &'a [Value]) {
        self.0.extend(objects.iter().map(|it| (Identity::of(it), it)));
    }

    /// An object without a namespace, as `render` may write it, is in every namespace.
    pub(crate) fn get(&self, kind: &str, name: &str, namespace: &str) -> Option<&'a Value> {
        let objects: &BTreeMap<Identity<'_>, &'a Value> = &self.0;
        let in_namespace = |namespace| objects.get(&Identity { kind, name, namespace });
        in_namespace(namespace).or_else(|| in_namespace("")).copied()
    }

    fn with_prefix(&self, kind: &str, prefix: &str) -> Vec<&'a Value> {
        let objects: &BTreeMap<Identity<'_>, &'a Value> = &self.0;
        let first = Identity { kind, name: prefix, namespace: "" };
        let following = objects.range(first..).map(|(_, object)| *object);
        following
            .take_while(|object| object.kind() == kind && object.name().starts_with(prefix))
            .collect()
    }

    /// The namespaces in which the snapshot has a workload or the credentials of this Jenkins.
    pub(crate) fn namespaces_of(&self, layout: &Layout) -> BTreeSet<&'a str> {
        let workload = layout.workload();
        let account = layout.account();
        let credentials = layout.credentials();
        let searched = [
            ("Pod", &workload),
            ("Pod", &account),
            ("StatefulSet", &workload),
            ("Deployment", &workload),
            ("Secret", &credentials),
        ];
        let found = searched.into_iter().flat_map(|(kind, prefix)| self.with_prefix(kind, prefix));
        let own = found.filter(|object| object.name() == workload || layout.selects(object));
        own.map(ValueExt::namespace).filter(|namespace| !namespace.is_empty()).gather()
    }
}

/// What a command asks for, beside the spec.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Flags {
    /// Restart Jenkins, whether or not an edit does.
    pub restart: bool,
    /// Begin the restart outside a maintenance window.
    pub now: bool,
}

/// What the plans for all resources of one input share.
pub(crate) struct Surroundings<'a> {
    pub(crate) snapshot: &'a Snapshot,
    /// The snapshot's objects.
    pub(crate) index: &'a Index<'a>,
    /// The input's objects of other kinds.
    pub(crate) accompanying: &'a Index<'a>,
    pub(crate) options: &'a Options,
    pub(crate) flags: Flags,
    /// `None` for a command, which only the user's own permissions limit.
    pub(crate) controller_policy: Option<&'a ControllerPolicy>,
}

impl Surroundings<'_> {
    /// Runs `look` on a resource whose defaults fit the cluster.
    pub(crate) fn with_context<T>(
        &self,
        resource: &LoadedJenkins<'_>,
        namespace: &str,
        diagnostics: &mut Vec<Diagnostic>,
        look: impl FnOnce(&Context<'_>) -> T,
    ) -> T {
        let is_openshift = self.snapshot.serves(inventory::ROUTE.kind) == Some(true);
        let facts = ClusterFacts { is_openshift };
        let fitted = (facts != ClusterFacts::default()).then(|| {
            let jenkins = resource.jenkins.in_cluster(facts);
            let document = resource.document.clone();
            LoadedJenkins { template: PodTemplate::of(&jenkins), jenkins, document }
        });
        let context = Context::new(fitted.as_ref().unwrap_or(resource), namespace, self);
        let result = look(&context);
        diagnostics.append(&mut context.diagnostics.borrow_mut());
        result
    }
}

pub(crate) struct Context<'a> {
    pub(crate) jenkins: &'a ValidJenkins,
    pub(crate) template: &'a PodTemplate,
    pub(crate) namespace: &'a str,
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) options: &'a Options,
    pub(crate) flags: Flags,
    /// `None` for a command, which only the user's own permissions limit.
    pub(crate) controller_policy: Option<&'a ControllerPolicy>,
    /// The input's objects of other kinds.
    accompanying: &'a Index<'a>,
    index: &'a Index<'a>,
    document: &'a Document<'a>,
    diagnostics: RefCell<Vec<Diagnostic>>,
}

impl<'a> Context<'a> {
    fn new(
        resource: &'a LoadedJenkins<'a>,
        namespace: &'a str,
        &Surroundings { snapshot, index, accompanying, options, flags, controller_policy }: &Surroundings<'a>,
    ) -> Self {
        Self {
            jenkins: &resource.jenkins,
            template: &resource.template,
            namespace,
            snapshot,
            options,
            flags,
            controller_policy,
            accompanying,
            index,
            document: &resource.document,
            diagnostics: RefCell::default(),
        }
    }

    /// Runs `look` on another spec of this Jenkins. Its diagnostics have no place in the input.
    pub(crate) fn with_resource<T>(
        &self,
        resource: &LoadedJenkins<'_>,
        look: impl FnOnce(&Context<'_>) -> T,
    ) -> T {
        let &Self { snapshot, index, accompanying, options, flags, controller_policy, .. } = self;
        let surroundings =
            Surroundings { snapshot, index, accompanying, options, flags, controller_policy };
        surroundings.with_context(resource, self.namespace, &mut Vec::new(), look)
    }

    pub(crate) fn layout(&self) -> &'a Layout {
        &self.jenkins.layout
    }

    pub(crate) fn now(&self) -> Option<Timestamp> {
        self.snapshot.now
    }

    pub(crate) fn scope(&self) -> Scope {
        self.snapshot.scope
    }

    pub(crate) fn get(&self, kind: Kind, name: &str) -> Option<&'a Value> {
        self.index.get(kind.name, name, self.namespace)
    }

    /// An object that is applied together with the resource.
    pub(crate) fn in_input(&self, kind: &str, name: &str) -> Option<&'a Value> {
        self.accompanying.get(kind, name, self.namespace)
    }

    /// All objects that are applied together with the resource.
    pub(crate) fn input_objects(&self) -> impl Iterator<Item = &'a Value> {
        self.accompanying.0.values().copied()
    }

    /// The live object for one of those.
    pub(crate) fn stored_input(&self, object: &Value) -> Option<&'a Value> {
        self.index.get(object.kind(), object.name(), object.namespace())
    }

    /// Whether kubectl, Helm or the like applies the manifests, and no adapter takes part.
    pub(crate) fn is_applied_as_manifests(&self) -> bool {
        self.snapshot.is_release || self.options.applied_with == AppliedWith::Manifests
    }

    /// For a value of the spec, or of an object that is rendered from it.
    pub(crate) fn visibility(&self) -> Visibility {
        Visibility::ByField.unless_shown(self.options.show_values)
    }

    pub(crate) fn get_owned(&self, owned: &Owned) -> Option<&'a Value> {
        self.get(owned.kind, &(owned.name)(self.layout()))
    }

    /// The live object for a manifest.
    pub(crate) fn counterpart(&self, manifest: &Value) -> Option<&'a Value> {
        self.index.get(manifest.kind(), manifest.name(), self.namespace)
    }

    pub(crate) fn policy(&self, manifest: &Value) -> Policy {
        inventory::policy(self.layout(), manifest.kind(), manifest.name())
    }

    pub(crate) fn get_in(&self, namespace: &str, kind: Kind, name: &str) -> Option<&'a Value> {
        self.index.get(kind.name, name, namespace)
    }

    pub(crate) fn with_prefix(&self, kind: Kind, prefix: &str) -> Vec<&'a Value> {
        let mut objects = self.index.with_prefix(kind.name, prefix);
        objects.retain(|object| ["", self.namespace].contains(&object.namespace()));
        objects
    }

    pub(crate) fn in_all_namespaces(&self, kind: Kind) -> Vec<&'a Value> {
        self.index.with_prefix(kind.name, "")
    }

    /// The Jenkins resource, if the cluster has one: nothing else needs its CRD.
    pub(crate) fn stored_resource(&self) -> Option<&'a Value> {
        self.get(Kind::JENKINS, &self.jenkins.name).filter(|resource| !resource.uid().is_empty())
    }

    /// Enough of the Jenkins resource to name it.
    pub(crate) fn resource_stub(&self) -> Value {
        json!({ "apiVersion": API_VERSION, "kind": KIND, "metadata": { "name": self.jenkins.name } })
    }

    /// The resource as the user wrote it, with what their options override and no defaults.
    pub(crate) fn declared(&self) -> Jenkins {
        let mut declared = self.document.inspect(true, &mut Vec::new(), read::jenkins);
        declared.spec.workload = self.jenkins.spec.workload;
        declared.spec.lifecycle.clone_from(&self.jenkins.spec.lifecycle);
        // A merge patch cannot store a null, and `{}` would be an edit where the default is not.
        declared.spec.persistence.take_if(|it| it.is_null);
        declared
    }

    /// A manifest as it is sent to the cluster.
    pub(crate) fn placed(&self, mut manifest: Value) -> Value {
        if self.scope() != Scope::EarlierSpec {
            manifest["metadata"]["namespace"] = self.namespace.into();
        }
        let policy = self.policy(&manifest);
        if let Some(owner) = self.stored_resource()
            && !policy.holds_user_data()
            && !(policy == Policy::Workload && self.awaits_last_backup())
        {
            let reference = json!({
                "apiVersion": API_VERSION,
                "kind": KIND,
                "name": owner.name(),
                "uid": owner.uid(),
                "controller": true,
            });
            manifest["metadata"]["ownerReferences"] = json!([reference]);
        }
        manifest
    }

    /// Whether a deletion of the resource has to wait for a backup. The workload then has no owner,
    /// because a deletion in the foreground removes all that is owned before any finalizer has run.
    pub(crate) fn awaits_last_backup(&self) -> bool {
        let finalizers = self.stored_resource().map(|it| it.metadata("finalizers").items());
        finalizers.unwrap_or_default().iter().any(|it| it == FINALIZER)
    }

    /// A plan with no steps.
    pub(crate) fn plan(&self, pod: PodPlan) -> Plan {
        Plan::new(&self.jenkins.name, self.namespace, pod)
    }

    /// Reports something at a place in the user's resource.
    pub(crate) fn report(&self, look: impl FnOnce(&Place<'_>)) {
        self.document.inspect(false, &mut self.diagnostics.borrow_mut(), look);
    }
}
