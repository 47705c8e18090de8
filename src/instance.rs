//! A Jenkins resource that passed validation, with its defaults filled in.

use std::collections::BTreeSet;

use crate::diagnostic::Place;
use crate::names::Names;
use crate::pod::intent::Intent;
use crate::pod::record::Record;
use crate::spec::defaults::{self, Slots};
use crate::spec::{Jenkins, JenkinsSpec};
use crate::{Options, Workload, validate};

const USE_DEPLOYMENT_ANNOTATION: &str = "jenkins.io/use-deployment";

/// What builders and the planner take. They cannot fail on user input, because only
/// [`Instance::new`] makes one.
pub(crate) struct Instance {
    pub(crate) name: String,
    pub(crate) namespace: Option<String>,
    pub(crate) cluster_domain: String,
    pub(crate) workload: Workload,
    pub(crate) spec: JenkinsSpec,
    pub(crate) slots: Slots,
    pub(crate) intent: Intent,
    /// The intent as the Pod's annotation holds it.
    pub(crate) record: String,
}

impl Instance {
    /// `None` when the resource has errors, which are reported at `root`.
    pub(crate) fn new(jenkins: Jenkins, options: &Options, root: &Place<'_>) -> Option<Self> {
        let Jenkins { metadata, mut spec, .. } = jenkins;
        validate::metadata(&metadata, options, &root.key("metadata"));
        let annotation =
            metadata.annotations.as_ref().and_then(|all| all.get(USE_DEPLOYMENT_ANNOTATION));
        let annotated = annotation.filter(|value| *value == "true").map(|_| Workload::Deployment);
        validate::first_is_jenkins(&mut spec.master, &root.key("spec").key("master"));
        spec.workload = options.workload.or(spec.workload);
        let drain_timeout = &mut spec.lifecycle.drain_timeout_seconds;
        *drain_timeout = options.drain_timeout_seconds.map(i64::from).or(*drain_timeout);
        let slots = defaults::fill(&mut spec.master, &BTreeSet::new());
        let mut instance = Self {
            name: metadata.name.unwrap_or_default(),
            namespace: metadata
                .namespace
                .filter(|named| !named.is_empty())
                .or_else(|| options.fallback_namespace().map(str::to_owned)),
            cluster_domain: options.cluster_domain.as_deref().unwrap_or("cluster.local").to_owned(),
            workload: spec.workload.or(annotated).or(options.default_workload).unwrap_or_default(),
            intent: Intent::of(&spec),
            record: String::new(),
            spec,
            slots,
        };
        let pod_digest = instance.intent.pod_digest(instance.names(), instance.workload);
        instance.record = Record::new(&instance.intent, &instance.slots, pod_digest).to_text();
        validate::spec(&instance, &root.key("spec"));
        (!root.has_errors()).then_some(instance)
    }

    pub(crate) fn names(&self) -> Names<'_> {
        Names(&self.name)
    }
}
