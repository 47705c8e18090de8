//! What a caller may choose, besides the input.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::catalog::Catalog;
use crate::k8s::order::Order;
use crate::spec::Workload;

/// Settings shared by all operations. Start from [`Options::default`].
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Options {
    /// The namespace of resources that name none. As in kubectl, naming another one is an error.
    pub namespace: Option<String>,
    /// The namespace of resources that name none, when `namespace` is unset. Others may name theirs.
    pub default_namespace: Option<String>,
    /// Overrides `spec.workload`.
    pub workload: Option<Workload>,
    /// The workload of resources that choose none, when that is not to be `StatefulSet`.
    pub default_workload: Option<Workload>,
    /// The order of manifests.
    pub order: Order,
    /// Makes a warning of unknown fields, and of values that only some clusters accept.
    pub lenient: bool,
    /// The cluster's DNS domain, when it is not `cluster.local`.
    pub cluster_domain: Option<String>,
    /// Overrides `spec.lifecycle.drainTimeoutSeconds`.
    pub drain_timeout_seconds: Option<u32>,
    /// For `import`, the name of the Helm release. The default is what the input says, or `jenkins`.
    pub release: Option<String>,
    /// Makes a plan show the values that it would hide. It never shows the content of a Secret.
    pub show_values: bool,
    /// Who applies the change that a plan from files is for.
    pub applied_with: AppliedWith,
    /// For `lock`, the pins to move to the newest that fits. An empty list means all.
    pub upgrade: Option<Vec<String>>,
    /// What `spec.validateSecurityWarnings` checks against.
    #[serde(skip)]
    pub catalog: Option<Arc<Catalog>>,
}

/// A way to bring a spec to a cluster.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum AppliedWith {
    /// `jenkube apply`, or the jenkube controller.
    #[default]
    Jenkube,
    /// Rendered manifests, through kubectl, Helm, Kustomize, Argo CD or Flux.
    Manifests,
}

/// What a controller's administrator lets the author of a Jenkins resource do. The default is nothing.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ControllerPolicy {
    /// For reading each resource.
    pub options: Options,
    /// The roles that `spec.roles` may name, each as `Role/NAME` or `ClusterRole/NAME`.
    pub roles: Vec<String>,
    /// The hosts, besides Mailgun's own, to which a notification may log in with a Secret.
    pub mail_hosts: Vec<String>,
    /// The namespaces that `spec.agents.namespace` may name.
    pub agent_namespaces: Vec<String>,
}

impl Options {
    pub(crate) fn fallback_namespace(&self) -> Option<&str> {
        self.namespace.as_deref().or(self.default_namespace.as_deref())
    }
}
