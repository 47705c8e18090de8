//! The kinds that only some specs render, each under the name of the workload.

use serde_json::{Value, json};

use super::Manifest;
use crate::instance::Instance;
use crate::names::Names;
use crate::object::Object;

/// Names the field that asked for an object. Operator users give their own Ingress the same name
/// and labels, and that one must never be pruned.
const FIELD_ANNOTATION: &str = "jenkube.io/field";

pub(crate) struct OptionalKind {
    pub(crate) api_version: &'static str,
    pub(crate) kind: &'static str,
    /// The field of the spec that asks for it.
    pub(crate) field: &'static str,
}

const fn kind(api_version: &'static str, kind: &'static str, field: &'static str) -> OptionalKind {
    OptionalKind { api_version, kind, field }
}

pub(super) const VPA: OptionalKind = kind("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "vpa");
pub(crate) const ROUTE: OptionalKind = kind("route.openshift.io/v1", "Route", "route");
pub(super) const INGRESS: OptionalKind = kind("networking.k8s.io/v1", "Ingress", "ingress");
pub(super) const HTTP_ROUTE: OptionalKind =
    kind("gateway.networking.k8s.io/v1", "HTTPRoute", "httpRoute");
pub(super) const NETWORK_POLICY: OptionalKind =
    kind("networking.k8s.io/v1", "NetworkPolicy", "networkPolicy");
pub(super) const BUDGET: OptionalKind =
    kind("policy/v1", "PodDisruptionBudget", "podDisruptionBudget");
pub(super) const MONITOR: OptionalKind =
    kind("monitoring.coreos.com/v1", "ServiceMonitor", "serviceMonitor");
pub(crate) const OPTIONAL_KINDS: [OptionalKind; 7] =
    [VPA, ROUTE, INGRESS, HTTP_ROUTE, NETWORK_POLICY, BUDGET, MONITOR];

impl OptionalKind {
    pub(super) fn manifest(&self, jenkins: &Instance) -> Manifest {
        let mut manifest =
            Manifest::new(jenkins, self.api_version, self.kind, jenkins.names().workload());
        if self.is_marked() {
            manifest.object["metadata"]["annotations"][FIELD_ANNOTATION] = json!(self.field);
        }
        manifest
    }

    pub(crate) fn is_own(&self, live: &Value, names: Names<'_>) -> bool {
        names.selects(live)
            && (!self.is_marked() || live.metadata("annotations")[FIELD_ANNOTATION] == self.field)
    }

    /// Autoscalers and the operator's Routes exist without the annotation.
    fn is_marked(&self) -> bool {
        ![VPA.kind, ROUTE.kind].contains(&self.kind)
    }
}
