//! Every object that a Jenkins can own. Queries, updates, pruning, removal and watches follow from
//! this table, and a manifest can only be built from one of its entries.

use serde_json::Value;

use super::{exposure, policies, restic, service_monitor, vpa};
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::spec::layout::Layout;
use crate::validate::ValidJenkins;

/// Names the field that asked for an object. Operator users give their own Ingress the same name
/// and labels, and that one must never be pruned.
pub(crate) const FIELD_ANNOTATION: &str = "jenkube.io/field";

pub(crate) struct Owned {
    pub(crate) kind: Kind,
    pub(crate) name: fn(&Layout) -> String,
    pub(crate) policy: Policy,
    /// `None` unless the cluster need not serve its kind.
    pub(crate) feature: Option<Feature>,
}

/// An object that one field of the spec asks for.
pub(crate) struct Feature {
    pub(crate) field: &'static str,
    pub(super) build: fn(&ValidJenkins) -> Option<Value>,
}

/// How a live object is brought in line with its manifest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Policy {
    /// With a server-side apply.
    Apply,
    /// The same, and it is deleted once the spec no longer has it.
    ApplyOrPrune,
    /// The same, but another `roleRef` needs a new object. There is one for each role.
    Binding,
    /// It is created empty, and its content is the user's.
    KeepUserData,
    /// It gets a generated password, and only what it lacks is ever written.
    Credentials,
    /// A claim, which can only grow.
    GrowOnly,
    /// By the decision on the Pod.
    Workload,
    /// It is no manifest: the phase that needs it writes it.
    Internal,
}

impl Policy {
    /// Whether the object outlives its Jenkins, because what it holds is the user's.
    pub(crate) fn holds_user_data(self) -> bool {
        matches!(self, Self::KeepUserData | Self::Credentials | Self::GrowOnly)
    }
}

const fn owned(kind: Kind, name: fn(&Layout) -> String, policy: Policy) -> Owned {
    Owned { kind, name, policy, feature: None }
}

const fn optional(
    kind: Kind,
    field: &'static str,
    build: fn(&ValidJenkins) -> Option<Value>,
) -> Owned {
    let feature = Some(Feature { field, build });
    Owned { kind, name: Layout::workload, policy: Policy::ApplyOrPrune, feature }
}

macro_rules! inventory {
    ($($entry:ident = $value:expr;)*) => {
        $(pub(crate) const $entry: Owned = $value;)*
        pub(crate) const INVENTORY: &[Owned] = &[$($entry),*];
    };
}

inventory! {
    CREDENTIALS = owned(Kind::SECRET, Layout::credentials, Policy::Credentials);
    SCRIPTS = owned(Kind::CONFIG_MAP, Layout::scripts, Policy::Apply);
    INIT_CONFIGURATION = owned(Kind::CONFIG_MAP, Layout::init_configuration, Policy::Apply);
    BASE_CONFIGURATION = owned(Kind::CONFIG_MAP, Layout::base_configuration, Policy::Apply);
    USER_CONFIGURATION = owned(Kind::CONFIG_MAP, Layout::user_configuration, Policy::KeepUserData);
    HOME_CLAIM = owned(Kind::CLAIM, Layout::home_claim, Policy::GrowOnly);
    BACKUP_CLAIM = owned(Kind::CLAIM, Layout::backup_claim, Policy::GrowOnly);
    ACCOUNT = owned(Kind::SERVICE_ACCOUNT, Layout::service_account, Policy::Apply);
    ROLE = owned(Kind::ROLE, Layout::account, Policy::Apply);
    ROLE_BINDING = owned(Kind::ROLE_BINDING, Layout::account, Policy::Binding);
    HTTP_SERVICE = owned(Kind::SERVICE, Layout::http_service, Policy::Apply);
    AGENT_SERVICE = owned(Kind::SERVICE, Layout::agent_service, Policy::Apply);
    POD = owned(Kind::POD, Layout::workload, Policy::Workload);
    STATEFUL_SET = owned(Kind::STATEFUL_SET, Layout::workload, Policy::Workload);
    DEPLOYMENT = owned(Kind::DEPLOYMENT, Layout::workload, Policy::Workload);
    AUTOSCALER = optional(
        Kind::new("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "verticalpodautoscalers"),
        "vpa",
        vpa::autoscaler,
    );
    ROUTE = optional(
        Kind::new("route.openshift.io/v1", "Route", "routes"),
        "route",
        exposure::declared_route,
    );
    INGRESS = Owned {
        name: Layout::ingress,
        ..optional(Kind::new("networking.k8s.io/v1", "Ingress", "ingresses"), "ingress", exposure::ingress)
    };
    HTTP_ROUTE = optional(
        Kind::new("gateway.networking.k8s.io/v1", "HTTPRoute", "httproutes"),
        "httpRoute",
        exposure::http_route,
    );
    NETWORK_POLICY = optional(
        Kind::new("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies"),
        "networkPolicy",
        policies::network_policy,
    );
    DISRUPTION_BUDGET = optional(
        Kind::new("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"),
        "podDisruptionBudget",
        policies::disruption_budget,
    );
    SERVICE_MONITOR = optional(
        Kind::new("monitoring.coreos.com/v1", "ServiceMonitor", "servicemonitors"),
        "serviceMonitor",
        service_monitor::service_monitor,
    );
    BACKUPS = Owned {
        name: Layout::backups,
        ..optional(Kind::CRON_JOB, "persistence.backup", restic::cron_job)
    };
    INLINE_CONFIGURATION =
        owned(Kind::CONFIG_MAP, Layout::inline_configuration, Policy::ApplyOrPrune);
    STATE = owned(Kind::CONFIG_MAP, Layout::state, Policy::Internal);
    SERVED_SPEC = owned(Kind::SECRET, Layout::state, Policy::Internal);
    COPY_POD = owned(Kind::POD, Layout::copy_pod, Policy::Internal);
    SOURCE_POD = owned(Kind::POD, Layout::source_pod, Policy::Internal);
    REHEARSAL_POD = owned(Kind::POD, Layout::rehearsal, Policy::Internal);
    REHEARSAL_FILES =
        owned(Kind::CONFIG_MAP, Layout::rehearsal, Policy::Internal);
    SEED_AGENT = owned(Kind::DEPLOYMENT, Layout::seed_agent, Policy::Internal);
    SEED_AGENT_SECRET = owned(Kind::SECRET, Layout::seed_agent, Policy::Internal);
}

/// The entries whose names a spec can choose. Their objects are also found by their labels.
pub(crate) const RENAMEABLE: [Owned; 4] = [ACCOUNT, HTTP_SERVICE, AGENT_SERVICE, INGRESS];

/// The entry for an object that this Jenkins renders.
pub(crate) fn entry(layout: &Layout, kind: &str, name: &str) -> Option<&'static Owned> {
    let mut of_kind = INVENTORY.iter().filter(|owned| owned.kind.name == kind);
    of_kind.find(|it| it.policy == Policy::Binding || (it.name)(layout) == name)
}

pub(crate) fn policy(layout: &Layout, kind: &str, name: &str) -> Policy {
    entry(layout, kind, name).map_or(Policy::Apply, |owned| owned.policy)
}

impl Owned {
    /// Whether jenkube needs no access to the kind while the spec does not use it.
    pub(crate) fn is_optional(&self) -> bool {
        self.feature.is_some() || self.policy == Policy::GrowOnly
    }

    /// Whether it is an optional object that this spec asks for.
    pub(crate) fn is_asked_for(&self, jenkins: &ValidJenkins) -> bool {
        match &self.feature {
            Some(feature) => (feature.build)(jenkins).is_some(),
            None => !jenkins.intent.home_claim.is_empty(),
        }
    }

    pub(crate) fn is_own(&self, live: &Value, layout: &Layout) -> bool {
        let is_marked = |field| live.metadata("annotations")[FIELD_ANNOTATION] == field;
        layout.selects(live) && self.mark().is_none_or(is_marked)
    }

    /// The value of its [`FIELD_ANNOTATION`]. Autoscalers and the operator's Routes have none.
    pub(crate) fn mark(&self) -> Option<&'static str> {
        if [AUTOSCALER.kind, ROUTE.kind].contains(&self.kind) {
            return None;
        }
        Some(self.feature.as_ref()?.field)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_controller_may_manage_everything_that_a_jenkins_owns() {
        let permissions = include_str!("../../deploy/base/permissions.yaml");
        let role: Value = serde_yaml::from_str(permissions.split("---").next().unwrap()).unwrap();
        for owned in INVENTORY {
            let group = owned.kind.api_version.split_once('/').map_or("", |(group, _)| group);
            let allows = |verb: &str| {
                let wanted =
                    [("apiGroups", group), ("resources", owned.kind.plural), ("verbs", verb)];
                role["rules"].items().iter().any(|rule| {
                    wanted.iter().all(|(key, value)| rule[key].items().contains(&(*value).into()))
                })
            };
            let mut verbs = vec!["get", "list", "watch", "create", "patch"];
            if !owned.policy.holds_user_data() {
                verbs.push("delete");
            }
            for verb in verbs {
                assert!(allows(verb), "permissions.yaml lacks {verb} on {}", owned.kind.plural);
            }
        }
    }
}
