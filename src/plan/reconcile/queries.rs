//! What to read from the cluster before planning.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Goal, Target, lease};
use crate::names::{API_VERSION, KIND, RBAC_API_VERSION};
use crate::object::Object;
use crate::plan::takeover::{self, OPERATOR_LEASE};
use crate::plan::{home, references};
use crate::render::optional::OPTIONAL_KINDS;
use crate::render::{self, Applier};

/// One object, or the objects of a kind that have certain labels.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Query {
    /// The API version.
    pub api_version: String,
    /// The kind. If the cluster does not serve it, there is nothing to find.
    pub kind: String,
    /// The namespace, unless the kind has none.
    pub namespace: String,
    /// The name of the one object; `None` for a list.
    pub name: Option<String>,
    /// The label selector of a list.
    pub labels: String,
    /// If false, being forbidden to look is as good as finding nothing.
    pub required: bool,
}

impl Query {
    fn named(api_version: &str, kind: &str, namespace: &str, name: impl Into<String>) -> Self {
        Self {
            api_version: api_version.into(),
            kind: kind.into(),
            namespace: namespace.into(),
            name: Some(name.into()),
            labels: String::new(),
            required: true,
        }
    }

    fn of(object: &Value) -> Self {
        Self::named(object.api_version(), object.kind(), object.namespace(), object.name())
    }

    fn optional(self) -> Self {
        Self { required: false, ..self }
    }
}

pub(super) fn of(target: &Target<'_>, goal: Goal) -> Vec<Query> {
    let (jenkins, namespace) = (&target.resource.instance, target.namespace());
    let names = jenkins.names();
    let named = |api_version, kind, name: String| Query::named(api_version, kind, namespace, name);
    let listed = |api_version, kind, labels| Query {
        name: None,
        labels,
        ..named(api_version, kind, String::new())
    };
    let own_labels = names.selector().into_iter().map(|(key, value)| format!("{key}={value}"));
    let own_labels = own_labels.collect::<Vec<_>>().join(",");
    let mut queries = vec![
        named(API_VERSION, KIND, jenkins.name.clone()).optional(),
        named("v1", "ConfigMap", names.state()),
        named("v1", "ConfigMap", names.inline_configuration()),
        named("v1", "PersistentVolumeClaim", names.home_claim()).optional(),
        named("apps/v1", "Deployment", names.seed_agent()),
        named("v1", "Secret", names.seed_agent()),
        named(lease::API_VERSION, "Lease", OPERATOR_LEASE.into()).optional(),
        named("apps/v1", "StatefulSet", names.workload()),
        named("apps/v1", "Deployment", names.workload()),
        // By name too, because a Pod can lose its labels.
        named("v1", "Pod", names.workload()),
        named("v1", "Pod", names.stateful_set_pod()),
        listed("v1", "Pod", own_labels.clone()),
        listed(RBAC_API_VERSION, "RoleBinding", own_labels),
        // The operator's bindings have no labels.
        listed(RBAC_API_VERSION, "RoleBinding", "!jenkins-cr".into()),
    ];
    let rendered = render::unordered(jenkins, Applier::Adapter);
    queries.extend(rendered.iter().filter(|object| object.kind() != "RoleBinding").map(Query::of));
    let droppable = OPTIONAL_KINDS.iter();
    queries.extend(droppable.map(|it| named(it.api_version, it.kind, names.workload()).optional()));
    for (kind, name) in references::all(&target.resource) {
        queries.push(named("v1", kind, name));
    }
    if goal == Goal::Apply {
        queries.extend(target.others.iter().filter(|it| !it.name().is_empty()).map(Query::of));
    }
    if matches!(goal, Goal::Apply | Goal::Converge) {
        queries.extend([Some(namespace), None].map(|watched| {
            let (namespace, name) = lease(watched);
            Query::named(lease::API_VERSION, "Lease", namespace, name).optional()
        }));
    }
    let mut is_required = BTreeMap::new();
    for query in queries {
        *is_required.entry(query.clone().optional()).or_default() |= query.required;
    }
    is_required.into_iter().map(|(query, required)| Query { required, ..query }).collect()
}

pub(super) fn after(target: &Target<'_>, found: &[Value]) -> Vec<Query> {
    let leases = found.iter().filter(|it| it.kind() == "Lease" && it.name() == OPERATOR_LEASE);
    let holders = leases.map(takeover::holder_pod).filter(|name| !name.is_empty());
    let holders = holders.map(|name| Query::named("v1", "Pod", target.namespace(), name));
    holders.chain(claims_in_use(target, found)).collect()
}

/// Backups know a home by its claim's UID, and the spec may no longer name the claim that is in use.
fn claims_in_use(target: &Target<'_>, found: &[Value]) -> Vec<Query> {
    const CLAIM: &str = "PersistentVolumeClaim";
    if target.resource.instance.spec.backup.container_name.is_empty() {
        return Vec::new();
    }
    let is_found = |name: &str| found.iter().any(|it| it.kind() == CLAIM && it.name() == name);
    let claims = found.iter().filter(|it| it.kind() == "Pod").filter_map(home::claim_of);
    let unread: BTreeSet<_> = claims.filter(|name| !is_found(name)).collect();
    unread.into_iter().map(|name| Query::named("v1", CLAIM, target.namespace(), name)).collect()
}
