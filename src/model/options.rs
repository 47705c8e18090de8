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
    /// The workload of resources that choose none, when that is not to be `Pod`.
    pub default_workload: Option<Workload>,
    /// The order of manifests.
    pub order: Order,
    /// Makes a warning of unknown fields, and of values that only some clusters accept.
    pub lenient: bool,
    /// The cluster's DNS domain, when it is not `cluster.local`.
    pub cluster_domain: Option<String>,
    /// Overrides `spec.lifecycle.drainTimeoutSeconds`.
    pub drain_timeout_seconds: Option<u32>,
    /// What `spec.validateSecurityWarnings` checks against.
    #[serde(skip)]
    pub catalog: Option<Arc<Catalog>>,
}

impl Options {
    pub(crate) fn fallback_namespace(&self) -> Option<&str> {
        self.namespace.as_deref().or(self.default_namespace.as_deref())
    }
}
