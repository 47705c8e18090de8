//! What to read from the cluster before planning.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::driver::tasks;
use super::takeover::{self, OPERATOR_LEASE};
use super::way_back::failed_start;
use super::{Goal, Target, agents, follows, lease};
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::observe::home::{LastHome, Place};
use crate::observe::{self, live};
use crate::render::inventory::{INGRESS, INVENTORY, RENAMEABLE};
use crate::spec::Workload;
use crate::steps::{agent_namespace, chart, references};

/// The operator's bindings have no labels.
const OPERATOR_BINDINGS: &str = "!jenkins-cr";

/// The kinds that can mount or name a claim, a Secret or a ConfigMap.
pub(super) const USERS_OF_DATA: [Kind; 7] = [
    Kind::JENKINS,
    Kind::STATEFUL_SET,
    Kind::DEPLOYMENT,
    Kind::new("apps/v1", "DaemonSet", "daemonsets"),
    Kind::CRON_JOB,
    Kind::JOB,
    Kind::POD,
];

/// One object, or the objects of a kind that have certain labels.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Query {
    /// The API version.
    pub api_version: String,
    /// The kind. If the cluster does not serve it, there is nothing to find.
    pub kind: String,
    /// The namespace. It is empty for a kind that has none, and for a list of all namespaces.
    pub namespace: String,
    /// The name of the one object; `None` for a list.
    pub name: Option<String>,
    /// The label selector of a list.
    pub labels: String,
    /// If false, being forbidden to look is as good as finding nothing.
    pub required: bool,
    /// For a list without a selector: only an object whose `spec` has one of these names is needed.
    mentioning: Vec<String>,
    /// For a list of all namespaces: only objects in these are needed.
    within: BTreeSet<String>,
}

impl Query {
    /// Whether a plan has any use for an object of this list. A list without a selector may be
    /// long, so read it in pages, and drop the rest.
    pub fn needs(&self, object: &Value) -> bool {
        (self.within.is_empty() || self.within.contains(object.namespace()))
            && (self.mentioning.is_empty() || self.mentioning.iter().any(|it| mentions(object, it)))
    }

    /// One list that has all that these queries for one kind find.
    pub(super) fn covering(queries: &BTreeSet<&Self>) -> Option<Self> {
        let first = *queries.first()?;
        let within = BTreeSet::from_iter(queries.iter().map(|it| it.namespace.clone()));
        Some(Self {
            namespace: if within.len() == 1 { first.namespace.clone() } else { String::new() },
            name: None,
            labels: String::new(),
            required: queries.iter().any(|it| it.required),
            mentioning: Vec::new(),
            within,
            ..first.clone()
        })
    }

    pub(super) fn named(kind: Kind, namespace: &str, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..Self::listed(kind, namespace, "") }
    }

    pub(super) fn listed(kind: Kind, namespace: &str, labels: &str) -> Self {
        Self {
            api_version: kind.api_version.into(),
            kind: kind.name.into(),
            namespace: namespace.into(),
            name: None,
            labels: labels.into(),
            required: true,
            mentioning: Vec::new(),
            within: BTreeSet::new(),
        }
    }

    pub(super) fn of(object: &Value) -> Self {
        Self {
            api_version: object.api_version().into(),
            kind: object.kind().into(),
            namespace: object.namespace().into(),
            name: Some(object.name().into()),
            labels: String::new(),
            required: true,
            mentioning: Vec::new(),
            within: BTreeSet::new(),
        }
    }

    pub(super) fn optional(self) -> Self {
        Self { required: false, ..self }
    }
}

/// Each query once. A query is required if any of its uses requires it.
pub(super) fn of(target: &Target<'_>, goal: Goal) -> Vec<Query> {
    let mut queries = for_the_decision(target, goal);
    queries.extend(for_own_objects(target));
    let mut merged = BTreeMap::new();
    for query in queries {
        let is_required = query.required;
        *merged.entry(query.optional()).or_insert(false) |= is_required;
    }
    merged.into_iter().map(|(query, required)| Query { required, ..query }).collect()
}

/// What jenkube does not render: the resource, its Pod, what it names, and other writers.
fn for_the_decision(target: &Target<'_>, goal: Goal) -> Vec<Query> {
    let jenkins = &target.resource.jenkins;
    let namespace = target.namespace();
    let mut queries = vec![
        Query::named(Kind::JENKINS, namespace, &jenkins.name).optional(),
        Query::named(Kind::LEASE, namespace, OPERATOR_LEASE).optional(),
        // By name too, because a Pod can lose its labels.
        Query::named(Kind::POD, namespace, jenkins.layout.stateful_set_pod()),
    ];
    if let Some(name) = observe::chart::workload_name(jenkins) {
        queries.push(Query::named(Kind::STATEFUL_SET, namespace, name));
        queries.push(Query::named(Kind::POD, namespace, format!("{name}-0")));
    }
    for (kind, name) in references::all(&target.resource) {
        queries.push(Query::named(kind, namespace, name));
    }
    if goal.is_apply() {
        queries.extend(target.others.iter().filter(|it| !it.name().is_empty()).map(Query::of));
    }
    if let Some(agents) = jenkins.agent_namespace().filter(|_| goal == Goal::Control) {
        queries.push(Query::named(Kind::NAMESPACE, "", agents).optional());
    }
    if matches!(goal, Goal::Delete | Goal::Purge) {
        queries.push(tasks::leftovers(target));
    }
    if goal == Goal::Purge {
        queries.extend(users_of_data(target));
        // The notes of other Jenkins, which may have neither a Pod nor a resource.
        queries.push(Query::listed(Kind::SECRET, namespace, "app=jenkins-operator").optional());
    }
    if matches!(goal, Goal::Apply(_) | Goal::Converge) {
        queries.extend([Some(namespace), None].map(|watched| {
            let (namespace, name) = lease(watched);
            Query::named(Kind::LEASE, namespace, name).optional()
        }));
    }
    queries
}

/// The objects that mount or name what a purge deletes.
fn users_of_data(target: &Target<'_>) -> [Query; USERS_OF_DATA.len()] {
    let layout = &target.resource.jenkins.layout;
    let data = INVENTORY.iter().filter(|owned| owned.policy.holds_user_data());
    let mentioning = Vec::from_iter(data.map(|owned| (owned.name)(layout)));
    USERS_OF_DATA.map(|kind| Query {
        mentioning: mentioning.clone(),
        required: [Kind::POD, Kind::STATEFUL_SET, Kind::DEPLOYMENT].contains(&kind),
        ..Query::listed(kind, target.namespace(), "")
    })
}

/// Whether any text in the object's `spec` is this name.
pub(super) fn mentions(object: &Value, name: &str) -> bool {
    fn has(value: &Value, name: &str) -> bool {
        let mut below = value.items().iter().chain(value.fields().map(|(_, field)| field));
        *value == name || below.any(|it| has(it, name))
    }
    has(&object["spec"], name)
}

fn for_own_objects(target: &Target<'_>) -> Vec<Query> {
    let jenkins = &target.resource.jenkins;
    let layout = &jenkins.layout;
    let namespace = target.namespace();
    let own_labels = layout.label_selector();
    let mut queries = vec![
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
    if jenkins.spec.scheduled_backup().is_some() || !target.knows_the_spec() {
        queries.push(Query::listed(Kind::JOB, namespace, &own_labels).optional());
    }
    for role in &jenkins.spec.roles {
        queries.push(Query::named(Kind::ROLE_BINDING, namespace, layout.role_binding(role)));
    }
    for extra in &jenkins.spec.extra_ingresses {
        queries.push(Query::named(INGRESS.kind, namespace, &extra.name));
    }
    queries
}

/// Whether the answer cannot give a Jenkins that has settled anything to do. The operator's Lease and
/// a namespace's consent only stop a plan, and the first plan deals with the operator's bindings.
pub(super) fn is_needless_at_rest(query: &Query) -> bool {
    query.name.as_deref() == Some(OPERATOR_LEASE)
        || query.labels == OPERATOR_BINDINGS
        || query.kind == Kind::NAMESPACE.name
}

pub(super) fn after(target: &Target<'_>, goal: Goal, found: &[Value]) -> Vec<Query> {
    let leases = found.iter().filter(|it| it.kind() == "Lease" && it.name() == OPERATOR_LEASE);
    let holders = leases.map(takeover::holder_pod).filter(|name| !name.is_empty());
    let holders = holders.map(|name| Query::named(Kind::POD, target.namespace(), name));
    let mut queries = Vec::from_iter(holders);
    queries.extend(claims_in_use(target, found));
    queries.extend(other_pods(target, found));
    queries.extend(of_agents(target, goal, found));
    queries.extend(chart_objects(target, found));
    queries.extend(of_the_earlier_spec(target, goal, found));
    // The leader's objects may have the names of this Jenkins' own, so they must not be in `found`.
    queries
        .extend(target.resource.jenkins.spec.lifecycle.follows.iter().flat_map(follows::queries));
    queries
}

/// What only the spec from before a restart names, which a failed start brings back.
fn of_the_earlier_spec(target: &Target<'_>, goal: Goal, found: &[Value]) -> Vec<Query> {
    let name = target.resource.jenkins.layout.state();
    let find = |kind: Kind| found.iter().find(|it| it.kind() == kind.name && it.name() == name);
    let stored = find(Kind::CONFIG_MAP).zip(find(Kind::SECRET));
    let Some(source) = stored.and_then(|(state, secret)| failed_start::stored_spec(state, secret))
    else {
        return Vec::new();
    };
    let sources = [source];
    let present = of(target, goal);
    let earlier = super::targets(&sources, &target.options).targets;
    let queries = earlier.iter().flat_map(|earlier| of(earlier, goal));
    queries.filter(|query| !present.contains(query)).map(Query::optional).collect()
}

/// Jenkins' Roles in the namespaces of its agents, present and former. Before a removal, the agents too.
fn of_agents(target: &Target<'_>, goal: Goal, found: &[Value]) -> Vec<Query> {
    let jenkins = &target.resource.jenkins;
    let roles = found.iter().filter(|it| it.kind() == Kind::ROLE.name);
    let noted = roles.flat_map(agent_namespace::noted_on);
    let namespaces: BTreeSet<_> = noted.chain(jenkins.agent_namespace()).collect();
    let name = jenkins.layout.agents_role(target.namespace());
    let named =
        |namespace: &&str| agent_namespace::KINDS.map(|kind| Query::named(kind, namespace, &name));
    let mut queries = Vec::from_iter(namespaces.iter().flat_map(named));
    let is_deleted = found.iter().any(|it| it.kind() == Kind::JENKINS.name && it.is_terminating());
    if is_deleted || matches!(goal, Goal::Delete | Goal::Purge) {
        let labels = agents::selector(&jenkins.name, target.namespace());
        let everywhere = namespaces.into_iter().chain([target.namespace()]);
        queries.extend(everywhere.map(|namespace| Query::listed(Kind::POD, namespace, &labels)));
    }
    queries.into_iter().map(Query::optional).collect()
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
    let may_read = target.controller_policy.is_none() || release.namespace == target.namespace();
    let for_agents = target.resource.jenkins.agent_namespace().into_iter().flat_map(|namespace| {
        chart::KINDS_FOR_AGENTS
            .map(|kind| Query::listed(kind, namespace, &release.selector()).optional())
    });
    chart::kinds().map(listed).chain(for_agents).chain(may_read.then_some(history)).collect()
}

/// The Secret in which Helm keeps the deployed revision of a release.
pub fn release_history(namespace: &str, release: &str) -> Query {
    Query::listed(Kind::SECRET, namespace, &format!("owner=helm,name={release},status=deployed"))
}

/// The spec may no longer name the claim that has the home.
fn claims_in_use(target: &Target<'_>, found: &[Value]) -> Vec<Query> {
    let is_found =
        |name: &str| found.iter().any(|it| it.kind() == Kind::CLAIM.name && it.name() == name);
    let credentials = target.resource.jenkins.layout.credentials();
    let places = found.iter().filter_map(|it| match it.kind() {
        "Secret" if it.name() == credentials => Some(LastHome::noted_on(it)?.place),
        "Pod" => Some(Place::of(it)),
        _ => Some(Place::of(it["spec"].get("template")?)),
    });
    let claims = places.map(|place| place.claim);
    let unread: BTreeSet<_> = claims.filter(|name| !name.is_empty() && !is_found(name)).collect();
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
            && Place::of(pod).has_folder_of(&Place::of(&target.resource.template.value))
            && (only_rolls || *live::record(pod) == target.resource.template.record)
    });
    let all_pods = Query::listed(Kind::POD, target.namespace(), "");
    let is_needed = exists && !stays_mounted && !awaits_its_pod(target, found);
    is_needed.then(|| Query { mentioning: vec![claim.into()], ..all_pods })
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
