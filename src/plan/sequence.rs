//! The reconcile sequence: objects, the Pod, readiness, the token, plugins, scripts, status.

use serde_json::Value;

use super::context::Context;
use super::live::{self, Live};
use super::snapshot::Scope;
use super::state::Memory;
use super::{
    Action, Decision, Health, Plan, PodPlan, Rule, Stage, Step, configure, decide, objects,
    plugins, preview, reconcile, replace, status, token,
};
use crate::Order;
use crate::object::Object;

const POD_RECHECK_SECONDS: u32 = 5;
const WORK_RECHECK_SECONDS: u32 = 10;

pub(super) fn plan(context: &Context<'_>) -> Plan {
    let mut manifests = objects::wanted(context);
    let kind = context.jenkins.workload.kind();
    let position = manifests.partition_point(|manifest| {
        Order::Install.rank(manifest.kind()) < Order::Install.rank(kind)
    });
    let workload = manifests.remove(position);
    let live = Live::find(context);
    let mut memory = Memory::load(context);
    let plugins = live.subject().map(|_| plugins::verify(context)).unwrap_or_default();
    let mut outcome = decide::pod(context, &live, &plugins, &mut memory);

    let mut steps = objects::reconcile(context, &manifests[..position]);
    steps.extend(replace::steps(context, &live, &outcome, &workload, &mut memory));
    steps.extend(objects::reconcile(context, &manifests[position..]));
    steps.extend(objects::prune(context, &manifests));
    let ready_pod = live.running_pod().filter(|pod| live::is_ready(pod));
    let (stage, problem) = match (outcome.pod.decision, ready_pod) {
        (Decision::Keep | Decision::Patch | Decision::Blocked, Some(pod)) if outcome.is_own => {
            after_start(context, pod, &outcome.pod, &manifests, &mut memory, &mut steps)
        }
        (Decision::Blocked, _) => (Stage::Stuck, None),
        _ => {
            if !steps.last().is_some_and(Step::is_wait) {
                let awaited = live.running_pod().unwrap_or(&workload);
                steps.push(Step::wait(awaited, "until Jenkins is ready"));
            }
            (Stage::Starting, None)
        }
    };
    let health = Health::new(context, &live, &outcome.pod, stage, Vec::from_iter(problem));
    // Before what takes long, but after a question to Jenkins, whose answer would change it back.
    if let Some(write) = status::step(context, &live, &outcome.pod, &health, &memory) {
        let is_slow =
            |step: &Step| step.is_wait() || matches!(step.action, Action::RunScript { .. });
        steps.insert(steps.iter().position(is_slow).unwrap_or(steps.len()), write);
    }
    if let Some(resource) = context.stored_resource().filter(|it| it.is_terminating()) {
        steps = vec![Step::wait(resource, "until the Jenkins resource is gone")];
    }

    if context.snapshot.is_release {
        preview::as_helm_does(context, &mut outcome.pod, &mut steps);
    }
    let mut notes = outcome.notes;
    let mut recheck_after_seconds = outcome.recheck_after_seconds.or(match stage {
        Stage::Starting | Stage::Ended => Some(POD_RECHECK_SECONDS),
        Stage::Configuring => Some(WORK_RECHECK_SECONDS),
        Stage::Ready | Stage::Stuck => None,
    });
    match context.scope() {
        Scope::Cluster => {}
        Scope::Workloads => notes.push(
            "The snapshot holds only Pods and their controllers, so no other object was compared."
                .into(),
        ),
        Scope::EarlierSpec if outcome.pod.decision == Decision::Recreate => {}
        Scope::EarlierSpec => notes.extend(preview::rollout_note(context)),
    }
    if context.scope() != Scope::Cluster {
        drop_guesses(&mut steps, outcome.pod.decision);
        recheck_after_seconds = None;
    }
    let health = context.goal.map(|_| health);
    Plan { plugins, steps, recheck_after_seconds, notes, health, ..Plan::new(context, outcome.pod) }
}

/// Without the whole cluster, what is said of tokens, scripts and state would be a guess.
fn drop_guesses(steps: &mut Vec<Step>, decision: Decision) {
    let last_change = steps.iter().rposition(|step| !step.housekeeping);
    steps.truncate(last_change.map_or(0, |last| last + 1));
    steps.retain(|step| !step.housekeeping || (decision == Decision::Recreate && step.is_wait()));
}

/// Adds what is done in a Jenkins that is up. Returns its stage, and what holds it there.
fn after_start(
    context: &Context<'_>,
    pod: &Value,
    decided: &PodPlan,
    manifests: &[Value],
    memory: &mut Memory<'_>,
    steps: &mut Vec<Step>,
) -> (Stage, Option<String>) {
    let mut work = Vec::from_iter(token::mint(context, pod));
    if context.snapshot.plugins.is_none() {
        work.push(Step::new(pod, Action::VerifyPlugins));
    }
    // The base scripts need the base plugins.
    let can_configure = memory.is_readable()
        && decided.differences.iter().all(|difference| difference.rule != Rule::Plugins);
    let mut problem = match can_configure {
        true => configure::scripts(context, pod, manifests, memory, &mut work).err(),
        false => (!memory.is_readable()).then(|| "its state cannot be read".to_owned()),
    };
    let stage = match (work.is_empty(), can_configure) {
        (true, true) if problem.is_none() => Stage::Ready,
        (true, false) => Stage::Stuck,
        _ => Stage::Configuring,
    };
    if context.goal.is_some() && !work.is_empty() && reconcile::logins(context, pod).is_empty() {
        work.insert(0, Step::wait(pod, "until there is a login"));
        let name = match context.jenkins.spec.jenkins_api_settings.existing_secret.as_str() {
            "" => context.names().credentials(),
            existing => existing.to_owned(),
        };
        let is_being_repaired = steps.iter().any(|step| step.kind == "Secret" && step.name == name);
        problem = (!is_being_repaired).then(|| {
            format!(
                "the Secret {name} must exist, with text under `user`, and `token` or `password`"
            )
        });
    }
    steps.append(&mut work);
    (stage, problem)
}
