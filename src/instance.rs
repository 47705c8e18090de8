//! A Jenkins resource that passed validation, with its defaults filled in.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::diagnostic::Place;
use crate::names::{HTTP_PORT, Names};
use crate::pod::intent::{Intent, pod_digest};
use crate::pod::normalize::normalized;
use crate::pod::record::Record;
use crate::spec::defaults::{self, Slots};
use crate::spec::{Container, Jenkins, JenkinsSpec, Listeners};
use crate::{Options, Workload, catalog, render, validate};

const USE_DEPLOYMENT_ANNOTATION: &str = "jenkins.io/use-deployment";

/// What builders and the planner take. They cannot fail on user input, because only
/// [`Instance::new`] makes one.
#[derive(Clone)]
pub(crate) struct Instance {
    pub(crate) name: String,
    pub(crate) namespace: Option<String>,
    pub(crate) cluster_domain: String,
    pub(crate) workload: Workload,
    pub(crate) spec: JenkinsSpec,
    pub(crate) slots: Slots,
    pub(crate) intent: Intent,
    /// What the Services, and the rest in front of Jenkins, lead to.
    pub(crate) listeners: Listeners,
    /// The Pod that the intent renders.
    pub(crate) template: Value,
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
        let name = metadata.name.unwrap_or_default();
        let intent = Intent::of(&spec, Names(&name));
        let mut instance = Self {
            name,
            namespace: metadata
                .namespace
                .filter(|named| !named.is_empty())
                .or_else(|| options.fallback_namespace().map(str::to_owned)),
            cluster_domain: options.cluster_domain.as_deref().unwrap_or("cluster.local").to_owned(),
            workload: spec.workload.or(annotated).or(options.default_workload).unwrap_or_default(),
            listeners: spec.master.jenkins().unwrap_or(&Container::default()).listeners(),
            intent,
            template: Value::Null,
            record: String::new(),
            spec,
            slots,
        };
        instance.template =
            render::pod::template(&instance.intent, instance.names(), instance.workload);
        let pod = normalized(instance.template.clone());
        instance.record =
            Record::new(&instance.intent, &instance.slots, pod_digest(pod)).into_text();
        validate::spec(&instance, &root.key("spec"));
        if instance.spec.validate_security_warnings {
            catalog::check_security(&instance, options.catalog.as_deref(), &root.key("spec"));
        }
        (!root.has_errors()).then_some(instance)
    }

    /// The URL inside the cluster.
    pub(crate) fn service_url(&self, listeners: &Listeners) -> String {
        let (service, port) = (self.names().http_service(), self.spec.service.port_or(HTTP_PORT));
        let (scheme, prefix) = (listeners.scheme(), &listeners.prefix);
        let namespace = self.namespace.as_deref().unwrap_or_default();
        format!("{scheme}://{service}.{namespace}.svc.{}:{port}{prefix}", self.cluster_domain)
    }

    pub(crate) fn names(&self) -> Names<'_> {
        Names(&self.name)
    }
}
