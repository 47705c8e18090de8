//! What to read from the cluster before planning.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::takeover::{self, OPERATOR_LEASE};
use super::{Goal, Target, lease};
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::observe::{self, home, live};
use crate::render::inventory::{self, INGRESS, INVENTORY, Policy, RENAMEABLE};
use crate::spec::Workload;
use crate::steps::{agent_namespace, chart, references};

/// The operator's bindings have no labels.
const OPERATOR_BINDINGS: &str = "!jenkins-cr";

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
    /// For a list of all Pods: the claim that they have to mount.
    claim: Option<String>,
}

/// Why a plan needs the answer to a query.
pub(super) enum Purpose {
    /// It bears on the Pod, or on what runs in Jenkins.
    Decision,
    /// To find out whether Jenkins runs under another kind of workload.
    OtherWorkload,
    /// To find what an earlier spec or run has left.
    Leftover,
    /// For the Pod of a rehearsal or a copy. No watch reports those.
    Helper,
    /// Only to keep those very objects as they are rendered.
    Upkeep,
}

impl Query {
    /// Whether a plan has any use for an object of this list. A list without a selector may be
    /// long, so read it in pages, and drop the rest.
    pub fn needs(&self, object: &Value) -> bool {
        let Some(claim) = &self.claim else { return true };
        let mut volumes = object["spec"]["volumes"].items().iter();
        volumes.any(|volume| volume["persistentVolumeClaim"]["claimName"] == *claim)
    }

    pub(super) fn named(kind: Kind, namespace: &str, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..Self::listed(kind, namespace, "") }
    }

    fn listed(kind: Kind, namespace: &str, labels: &str) -> Self {
        Self {
            api_version: kind.api_version.into(),
            kind: kind.name.into(),
            namespace: namespace.into(),
            name: None,
            labels: labels.into(),
            required: true,
            claim: None,
        }
    }

    fn of(object: &Value) -> Self {
        Self {
            api_version: object.api_version().into(),
            kind: object.kind().into(),
            namespace: object.namespace().into(),
            name: Some(object.name().into()),
            labels: String::new(),
            required: true,
            claim: None,
        }
    }

    fn optional(self) -> Self {
        Self { required: false, ..self }
    }
}

pub(super) fn of(target: &Target<'_>, goal: Goal) -> Vec<Query> {
    let jenkins = &target.resource.jenkins;
    let layout = &jenkins.layout;
    let namespace = target.namespace();
    let own_labels = layout.label_selector();
    let mut queries = vec![
        Query::named(Kind::JENKINS, namespace, &jenkins.name).optional(),
        Query::named(Kind::LEASE, namespace, OPERATOR_LEASE).optional(),
        // By name too, because a Pod can lose its labels.
        Query::named(Kind::POD, namespace, layout.stateful_set_pod()),
        Query::listed(Kind::POD, namespace, &own_labels),
        Query::listed(Kind::ROLE_BINDING, namespace, &own_labels),
        Query::listed(Kind::ROLE_BINDING, namespace, OPERATOR_BINDINGS),
    ];
    for owned in INVENTORY {
        let query = Query::named(owned.kind, namespace, (owned.name)(layout));
        let required = !owned.is_optional() || owned.is_asked_for(jenkins);
        queries.push(Query { required, ..query });
    }
    for owned in RENAMEABLE {
        let query = Query::listed(owned.kind, namespace, &own_labels);
        queries.push(Query { required: !owned.is_optional(), ..query });
    }
    let bindings = jenkins.spec.roles.iter().map(|role| layout.role_binding(role));
    queries.extend(bindings.map(|name| Query::named(Kind::ROLE_BINDING, namespace, name)));
    let extras = jenkins.spec.extra_ingresses.iter();
    queries.extend(extras.map(|extra| Query::named(INGRESS.kind, namespace, &extra.name)));
    if let Some(name) = observe::chart::workload_name(jenkins) {
        queries.push(Query::named(Kind::STATEFUL_SET, namespace, name));
        queries.push(Query::named(Kind::POD, namespace, format!("{name}-0")));
    }
    for (kind, name) in references::all(&target.resource) {
        queries.push(Query::named(kind, namespace, name));
    }
    if goal == Goal::Apply {
        queries.extend(target.others.iter().filter(|it| !it.name().is_empty()).map(Query::of));
    }
    if matches!(goal, Goal::Apply | Goal::Converge) {
        queries.extend([Some(namespace), None].map(|watched| {
            let (namespace, name) = lease(watched);
            Query::named(Kind::LEASE, namespace, name).optional()
        }));
    }
    // These follow each failure, and leave the objects around the Pod alone.
    if matches!(goal, Goal::Abandon | Goal::BackUp | Goal::Report) {
        let mut purposes = purposes(target, &queries).into_iter();
        queries.retain(|_| !matches!(purposes.next(), Some(Purpose::Upkeep)));
    }
    let mut is_required = BTreeMap::new();
    for query in queries {
        *is_required.entry(query.clone().optional()).or_default() |= query.required;
    }
    is_required.into_iter().map(|(query, required)| Query { required, ..query }).collect()
}

/// The purpose of each of a target's queries.
pub(super) fn purposes(target: &Target<'_>, queries: &[Query]) -> Vec<Purpose> {
    let jenkins = &target.resource.jenkins;
    let layout = &jenkins.layout;
    let named_by_the_spec = references::all(&target.resource);
    let of_named = |kind: &str, name: &str| {
        if named_by_the_spec.iter().any(|it| it.0.name == kind && it.1 == name) {
            return Purpose::Decision;
        }
        let is_unused_agent = name == layout.seed_agent() && jenkins.spec.seed_jobs.is_empty();
        let is_rehearsal_files = kind == Kind::CONFIG_MAP.name && name == layout.rehearsal();
        match inventory::entry(layout, kind, name).map(|owned| owned.policy) {
            Some(Policy::Apply | Policy::ApplyOrPrune | Policy::Binding) => Purpose::Upkeep,
            Some(Policy::Workload) if kind != jenkins.workload.kind().name => {
                Purpose::OtherWorkload
            }
            Some(Policy::Internal) if kind == Kind::POD.name => Purpose::Helper,
            Some(Policy::Internal) if is_unused_agent || is_rehearsal_files => Purpose::Leftover,
            // Taking the lock fails if it has come to exist.
            None if kind == Kind::CONFIG_MAP.name && name == layout.lock() => Purpose::Leftover,
            _ => Purpose::Decision,
        }
    };
    let of_one = |query: &Query| match &query.name {
        _ if query.namespace != target.namespace() => Purpose::Decision,
        Some(name) => of_named(&query.kind, name),
        None if query.kind == Kind::POD.name => match jenkins.workload {
            // Its Pods have no fixed name.
            Workload::Deployment => Purpose::Decision,
            Workload::Pod | Workload::StatefulSet => Purpose::Leftover,
        },
        None => Purpose::Upkeep,
    };
    queries.iter().map(of_one).collect()
}

/// The operator's Lease only stops a plan, and its bindings are dealt with by the first plan. So
/// neither gives a Jenkins that has settled anything to do.
pub(super) fn is_about_the_operator(query: &Query) -> bool {
    query.name.as_deref() == Some(OPERATOR_LEASE) || query.labels == OPERATOR_BINDINGS
}

pub(super) fn after(target: &Target<'_>, found: &[Value]) -> Vec<Query> {
    let leases = found.iter().filter(|it| it.kind() == "Lease" && it.name() == OPERATOR_LEASE);
    let holders = leases.map(takeover::holder_pod).filter(|name| !name.is_empty());
    let holders = holders.map(|name| Query::named(Kind::POD, target.namespace(), name));
    let mut queries = Vec::from_iter(holders);
    queries.extend(claims_in_use(target, found));
    queries.extend(other_pods(target, found));
    queries.extend(agent_roles(target, found));
    queries.extend(chart_objects(target, found));
    queries
}

/// In the namespace that the spec names for agents, and in the one that it named before.
fn agent_roles(target: &Target<'_>, found: &[Value]) -> Vec<Query> {
    let jenkins = &target.resource.jenkins;
    let roles = found.iter().filter(|it| it.kind() == Kind::ROLE.name);
    let noted = roles.filter_map(agent_namespace::noted_on);
    let namespaces: BTreeSet<_> = noted.chain(jenkins.agent_namespace()).collect();
    let name = jenkins.layout.agents_role(target.namespace());
    let named = |namespace| agent_namespace::KINDS.map(|kind| Query::named(kind, namespace, &name));
    namespaces.into_iter().flat_map(named).map(Query::optional).collect()
}

/// While the Helm chart's StatefulSet exists: the rest of its release, and Helm's record of that.
fn chart_objects(target: &Target<'_>, found: &[Value]) -> Vec<Query> {
    let mut workloads = found.iter().filter(|it| it.kind() == Kind::STATEFUL_SET.name);
    let Some(workload) = workloads.find(|it| observe::chart::is_of_the_chart(it)) else {
        return Vec::new();
    };
    let release = observe::chart::Release::of(workload);
    let listed = |kind| Query::listed(kind, target.namespace(), &release.selector()).optional();
    let history = Query::listed(Kind::SECRET, release.namespace, &release.history_selector());
    chart::kinds().map(listed).chain([history]).collect()
}

/// The Secret in which Helm keeps the deployed revision of a release.
pub fn release_history(namespace: &str, release: &str) -> Query {
    Query::listed(Kind::SECRET, namespace, &format!("owner=helm,name={release},status=deployed"))
}

/// A home is known by its claim's UID, and the spec may no longer name the claim that is in use.
fn claims_in_use(target: &Target<'_>, found: &[Value]) -> Vec<Query> {
    let is_found =
        |name: &str| found.iter().any(|it| it.kind() == Kind::CLAIM.name && it.name() == name);
    let claims = found.iter().filter(|it| it.kind() == "Pod").filter_map(home::claim_of);
    let unread: BTreeSet<_> = claims.filter(|name| !is_found(name)).collect();
    unread.into_iter().map(|name| Query::named(Kind::CLAIM, target.namespace(), name)).collect()
}

/// The Pods that mount the claim, but only when it exists and Jenkins may be about to mount it.
fn other_pods(target: &Target<'_>, found: &[Value]) -> Option<Query> {
    let jenkins = &target.resource.jenkins;
    let claim = jenkins.intent.home_claim.as_str();
    let exists = found.iter().any(|it| it.kind() == Kind::CLAIM.name && it.name() == claim);
    let stays_mounted = found.iter().any(|pod| {
        let only_rolls = jenkins.workload == Workload::StatefulSet
            && pod.name() == jenkins.layout.stateful_set_pod();
        pod.kind() == Kind::POD.name
            && jenkins.layout.selects(pod)
            && home::claim_of(pod) == Some(claim)
            && (only_rolls || *live::record(pod) == target.resource.template.record)
    });
    let all_pods = Query::listed(Kind::POD, target.namespace(), "");
    let is_needed = exists && !stays_mounted && !awaits_its_pod(target, found);
    is_needed.then(|| Query { claim: Some(claim.into()), ..all_pods })
}

/// Whether the workload is as the spec says, and Kubernetes has yet to make its Pod.
fn awaits_its_pod(target: &Target<'_>, found: &[Value]) -> bool {
    let jenkins = &target.resource.jenkins;
    let kinds = [Kind::POD, Kind::STATEFUL_SET, Kind::DEPLOYMENT].map(|kind| kind.name);
    let mut workloads = found
        .iter()
        .filter(|it| kinds.contains(&it.kind()) && it.name() != jenkins.layout.seed_agent());
    let (Some(only), None) = (workloads.next(), workloads.next()) else { return false };
    only.kind() == jenkins.workload.kind().name
        && *live::record(&only["spec"]["template"]) == target.resource.template.record
}
