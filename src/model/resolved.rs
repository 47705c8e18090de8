//! A Jenkins resource with the caller's options applied and its defaults filled in.

use std::collections::BTreeSet;

use super::defaults::{self, DefaultedFields, WORKLOAD_SLOT};
use super::home::{self, ClusterFacts};
use super::intent::Intent;
use super::options::Options;
use super::record::DraftRecord;
use crate::spec::layout::{HTTP_PORT, Layout};
use crate::spec::{Container, IgnoreRules, Jenkins, JenkinsSpec, Listeners, Workload};

const USE_DEPLOYMENT_ANNOTATION: &str = "jenkins.io/use-deployment";

/// It is not yet known to be valid, so only validators take one.
#[derive(Clone)]
pub(crate) struct Resolved {
    pub(crate) name: String,
    pub(crate) namespace: Option<String>,
    pub(crate) layout: Layout,
    pub(crate) cluster_domain: String,
    pub(crate) workload: Workload,
    pub(crate) spec: JenkinsSpec,
    pub(crate) slots: DefaultedFields,
    pub(crate) intent: Intent,
    pub(crate) record: DraftRecord,
    /// The rules of `lifecycle` and of `reconciliation`.
    pub(crate) ignore: IgnoreRules,
    /// What the Services, and the rest in front of Jenkins, lead to.
    pub(crate) listeners: Listeners,
    /// The namespaces that the spec's agents have left, and in which builds may still run.
    pub(crate) former_agent_namespaces: Vec<String>,
    pub(crate) facts: ClusterFacts,
}

impl Resolved {
    pub(crate) fn new(jenkins: Jenkins, options: &Options) -> Self {
        let Jenkins { metadata, mut spec, .. } = jenkins;
        let annotations = metadata.annotations.unwrap_or_default();
        let annotated = match annotations.get(USE_DEPLOYMENT_ANNOTATION) {
            Some(value) if value == "true" => Some(Workload::Deployment),
            _ => None,
        };
        spec.workload = options.workload.or(spec.workload);
        let drain_timeout = &mut spec.lifecycle.drain_timeout_seconds;
        *drain_timeout = options.drain_timeout_seconds.map(i64::from).or(*drain_timeout);
        let name = metadata.name.unwrap_or_default();
        let layout = Layout::of(&name).with_names_of(&spec);
        let mut ignore = spec.lifecycle.ignore.clone();
        spec.reconciliation.iter().for_each(|it| ignore.add(&it.ignore));
        let mut slots = defaults::fill(&mut spec.master, &BTreeSet::new());
        let home_claim = home::fill(&mut spec, &layout, ClusterFacts::default(), &mut slots);
        let workload = spec.workload.or(annotated).or(options.default_workload);
        slots.note(WORKLOAD_SLOT, workload.is_none(), workload == Some(Workload::default()));
        let namespace = metadata.namespace.filter(|named| !named.is_empty());
        let intent = Intent::of(&spec, home_claim);
        Self {
            name,
            namespace: namespace.or_else(|| options.fallback_namespace().map(str::to_owned)),
            layout,
            cluster_domain: options.cluster_domain.as_deref().unwrap_or("cluster.local").to_owned(),
            workload: workload.unwrap_or_default(),
            listeners: spec.master.jenkins().unwrap_or(&Container::default()).listeners(),
            former_agent_namespaces: Vec::new(),
            facts: ClusterFacts::default(),
            record: DraftRecord::new(&intent, &slots),
            intent,
            ignore,
            spec,
            slots,
        }
    }

    /// The same, with the defaults that fit a certain cluster.
    pub(crate) fn in_cluster(&self, facts: ClusterFacts) -> Self {
        let mut fitted = Self { facts, ..self.clone() };
        let home_claim = home::fill(&mut fitted.spec, &self.layout, facts, &mut fitted.slots);
        fitted.intent = Intent::of(&fitted.spec, home_claim);
        fitted.record = DraftRecord::new(&fitted.intent, &fitted.slots);
        fitted
    }

    /// The Secret with the administrator's login.
    pub(crate) fn admin_secret(&self) -> String {
        match self.spec.admin.existing_secret.as_str() {
            "" => self.layout.credentials(),
            users => users.into(),
        }
    }

    /// The agents' namespace, unless that is Jenkins' own.
    pub(crate) fn agent_namespace(&self) -> Option<&str> {
        let named = self.spec.agents.namespace.as_str();
        (!named.is_empty() && Some(named) != self.namespace.as_deref()).then_some(named)
    }

    /// Whether the cluster chooses each Pod's user and refuses any other, as OpenShift does.
    /// Elsewhere, the official image does not start with `runAsNonRoot` and no user.
    pub(crate) fn gets_its_user_assigned(&self) -> bool {
        let master = &self.spec.master;
        let pod = master.security_context.iter().map(|it| (it.run_as_non_root, it.run_as_user));
        let container = master.jenkins().and_then(|it| it.security_context.as_ref());
        let declared =
            Vec::from_iter(pod.chain(container.map(|it| (it.run_as_non_root, it.run_as_user))));
        let leaves_it_open = master.has_official_image()
            && declared.iter().any(|(is_not_root, _)| *is_not_root == Some(true))
            && declared.iter().all(|(_, user)| user.is_none());
        self.facts.is_openshift || self.spec.route.is_some() || leaves_it_open
    }

    /// The URL at which people reach Jenkins, if the spec tells. It ends with `/`.
    pub(crate) fn public_url(&self, listeners: &Listeners) -> Option<String> {
        let spec = &self.spec;
        if !spec.url.is_empty() {
            return Some(format!("{}/", spec.url.trim_end_matches('/')));
        }
        let ingress = spec.ingress.iter().map(|it| (&it.host, !it.tls_secret_name.is_empty()));
        // A Gateway has the certificate, and jenkube does not read it.
        let gateway = spec.http_route.iter().flat_map(|it| &it.hostnames).map(|host| (host, true));
        let mut hosts = ingress.chain(gateway).chain(spec.route.iter().map(|it| (&it.host, true)));
        let (host, is_tls) = hosts.find(|(host, _)| !host.is_empty() && !host.starts_with('*'))?;
        Some(format!("{}://{host}{}/", if is_tls { "https" } else { "http" }, listeners.prefix))
    }

    /// The URL inside the cluster.
    pub(crate) fn service_url(&self, listeners: &Listeners) -> String {
        let service = self.layout.http_service();
        let port = self.spec.service.port_or(HTTP_PORT);
        let Listeners { prefix, .. } = listeners;
        let scheme = listeners.scheme();
        let namespace = self.namespace.as_deref().unwrap_or_default();
        format!("{scheme}://{service}.{namespace}.svc.{}:{port}{prefix}", self.cluster_domain)
    }
}
