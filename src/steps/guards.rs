//! What stops a plan before it changes anything, and leaves Jenkins running.

use serde_json::Value;

use super::objects::Desired;
use super::{chart, ownership, references};
use crate::catalog::{is_older, version_in_tag};
use crate::decide::{PodDecision, Timing};
use crate::diagnostic::printable;
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::home::{Fate, place};
use crate::observe::live::{self, LiveWorkload};
use crate::observe::snapshot::Scope;
use crate::observe::state::StateStore;
use crate::plan::{Difference, Problem, ProblemCode};
use crate::spec::layout::{GUESTS_ANNOTATION, HOME_VOLUME, OWNER_LABEL};

pub(crate) fn check(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    desired: &Desired,
    decided: &mut PodDecision,
    state: &StateStore<'_>,
) {
    if decided.timing == Timing::Blocked {
        return;
    }
    let obstacle = ownership::conflict(context, desired)
        .or_else(|| unlisted_role(context))
        .or_else(|| unlisted_namespace(context))
        .or_else(|| chart::obstacle(context, live))
        .or_else(|| deleted_claim(context))
        .or_else(|| missing_reference(context, live, decided))
        .or_else(|| claim_in_use(context, live, decided))
        .or_else(|| other_user(context, live, decided))
        .or_else(|| downgrade(context, live, decided, state));
    if let Some(obstacle) = obstacle {
        decided.block(obstacle);
    }
}

/// Whoever may write a Jenkins resource must not get the controller's own permissions by it.
fn unlisted_role(context: &Context<'_>) -> Option<Problem> {
    let allowed = &context.controller_policy?.roles;
    context.jenkins.spec.roles.iter().find_map(|role| {
        let binding = context.get(Kind::ROLE_BINDING, &context.layout().role_binding(role));
        let is_bound = binding.is_some_and(|it| {
            it["roleRef"]["kind"] == role.kind && it["roleRef"]["name"] == role.name
        });
        let name = printable(&format!("{}/{}", role.kind, role.name));
        let refusal = || not_allowed(&format!("bind {name}"), &format!("--allow-role {name}"));
        (!is_bound && !allowed.contains(&name)).then(refusal)
    })
}

/// Whoever can run Pods in a namespace can read its Secrets.
fn unlisted_namespace(context: &Context<'_>) -> Option<Problem> {
    let allowed = &context.controller_policy?.agent_namespaces;
    let namespace = context.jenkins.agent_namespace()?;
    let action = format!("let Jenkins run Pods in {namespace}");
    let flag = format!("--allow-agent-namespace {namespace}");
    if !allowed.iter().any(|listed| listed == namespace) {
        return Some(not_allowed(&action, &flag));
    }
    // The flag holds for every team, so the namespace itself says whose agents it takes. The cache
    // has no namespaces, and a plan from the cache writes nothing.
    let stored = context.get_in("", Kind::NAMESPACE, namespace);
    let guests = stored.map_or("", |it| it.metadata("annotations")[GUESTS_ANNOTATION].text());
    let own = context.namespace;
    if context.snapshot.trusts_last_inspection || guests.split(',').any(|it| it.trim() == own) {
        return None;
    }
    let list = [&printable(guests).replace(' ', ""), own].join(",");
    let help = format!(
        "its owner can run `kubectl annotate --overwrite namespace {namespace} {GUESTS_ANNOTATION}={}`, \
         and the controller needs the ClusterRole jenkube there",
        list.trim_start_matches(',')
    );
    let message = format!("the namespace {namespace} does not say that it takes agents from {own}");
    Some(Problem::new(ProblemCode::NotAllowed, message).help(help))
}

/// `action` completes "may not …", and `flag` would allow it.
pub(crate) fn not_allowed(action: &str, flag: &str) -> Problem {
    Problem::new(ProblemCode::NotAllowed, format!("the jenkube controller may not {action}"))
        .help(format!("its administrator can add `{flag}` to `jenkube run`"))
}

/// Kubernetes removes a deleted claim as soon as no Pod mounts it, so the next restart loses the home.
fn deleted_claim(context: &Context<'_>) -> Option<Problem> {
    let name = &context.jenkins.intent.home_claim;
    context.get(Kind::CLAIM, name).filter(|claim| claim.is_terminating())?;
    let message =
        format!("the claim {name} is being deleted, and the home goes with it when the Pod ends");
    Some(Problem::new(ProblemCode::ClaimDeleted, message))
}

fn missing_reference(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &PodDecision,
) -> Option<Problem> {
    let is_running = live.any_pod().is_some_and(live::is_jenkins_running);
    if !decided.restarts_now() || !is_running || context.scope() != Scope::Cluster {
        return None;
    }
    let missing = references::missing_for_the_pod(context)?;
    let message = format!("the new Pod needs {missing}, which does not exist");
    Some(Problem::new(ProblemCode::MissingObject, message))
}

fn claim_in_use(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &PodDecision,
) -> Option<Problem> {
    // A rollout on the same claim changes nothing for a Pod that shares it already.
    let only_rolls = decided.restarts_now()
        && decided.home.fate == Fate::Kept
        && live.sole_controller().is_some();
    if !decided.starts_now() || only_rolls {
        return None;
    }
    let claim = &context.jenkins.intent.home_claim;
    let is_own = |pod: &Value| {
        let is_leaving = context.layout().selects(pod) && pod.is_terminating();
        is_leaving
            || pod.metadata("labels")[OWNER_LABEL] == context.jenkins.name
            || live.all().any(|own| own.kind() == pod.kind() && own.name() == pod.name())
    };
    let mut pods = context.with_prefix(Kind::POD, "").into_iter();
    let other = pods.find(|pod| !is_own(pod) && !live::has_ended(pod) && can_write(pod, claim))?;
    let other = printable(other.name());
    let message = format!(
        "the Pod {other} has mounted the claim {claim}, and a home can have only one writer"
    );
    Some(Problem::new(ProblemCode::ClaimInUse, message))
}

fn can_write(pod: &Value, claim: &str) -> bool {
    let spec = &pod["spec"];
    let containers = || spec["containers"].items().iter().chain(spec["initContainers"].items());
    spec["volumes"].items().iter().any(|volume| {
        let source = &volume["persistentVolumeClaim"];
        let mounts = containers().flat_map(|container| container["volumeMounts"].items());
        let mounts: Vec<_> = mounts.filter(|mount| mount["name"] == volume["name"]).collect();
        let only_reads = !mounts.is_empty() && mounts.iter().all(|it| it["readOnly"] == true);
        source["claimName"] == claim && source["readOnly"] != true && !only_reads
    })
}

/// Jenkins keeps its keys from other users, so a new user needs Kubernetes to open the files up.
fn other_user(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &PodDecision,
) -> Option<Problem> {
    let sets_a_user = |found: &Difference| {
        let in_context = found.from["runAsUser"] != found.to["runAsUser"];
        in_context || found.path.ends_with(".runAsUser")
    };
    let old = live.subject()?;
    if !decided.restarts_now() || decided.home.fate != Fate::Kept || !has_run(context, old) {
        return None;
    }
    decided.arriving().find(|found| sets_a_user(found))?;
    let new = &context.template.value;
    let [from, to] = [old, new].map(place::user);
    let [old_group, group] = [old, new].map(|pod| &pod["spec"]["securityContext"]["fsGroup"]);
    let is_lazy = new["spec"]["securityContext"]["fsGroupChangePolicy"] == "OnRootMismatch";
    let opens_files = !group.is_null() && (group != old_group || !is_lazy);
    // An init container that mounts the home may be there to change the owner.
    let mut first = new["spec"]["initContainers"].items().iter();
    let may_chown = first.any(|it| it["volumeMounts"].item_where("name", HOME_VOLUME).is_some());
    let message =
        format!("the user {to} could not read the home, whose files belong to the user {from}");
    (from != to && to != 0 && !opens_files && !may_chown)
        .then(|| Problem::new(ProblemCode::HomeOwner, message))
}

/// An image that never started has written nothing, so that edit can be taken back.
fn has_run(context: &Context<'_>, old: &Value) -> bool {
    context.scope() == Scope::EarlierSpec || live::is_jenkins_up(old)
}

/// Where a tag names no version, the start of the new Pod refuses instead.
fn downgrade(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &PodDecision,
    state: &StateStore<'_>,
) -> Option<Problem> {
    // For a rollback, the gate `checkpoint` and the start script go by the checkpoint's version.
    let is_allowed = context.jenkins.spec.lifecycle.allow_downgrade || decided.rolls_back();
    if !decided.starts_now() || is_allowed {
        return None;
    }
    let wanted = context.jenkins.intent.version()?;
    let home = &decided.home;
    let has_same_home =
        home.fate == Fate::Kept || (home.fate == Fate::CarriedOver && !home.may_be_taken);
    let old = live.subject().filter(|_| has_same_home && decided.restarts_now());
    let running = old.and_then(|old| {
        let container = old["spec"]["containers"].item_where("name", live::container_name(old))?;
        let tagged = version_in_tag(container["image"].text()).filter(|_| has_run(context, old));
        tagged.or_else(|| state.configured_before(old)?.jenkins_version.as_deref())
    });
    let written = running.or(home.written_by.as_deref())?;
    let message =
        format!("Jenkins {wanted} is older than {}, which last wrote the home", printable(written));
    is_older(wanted, written).then(|| Problem::new(ProblemCode::Downgrade, message))
}
