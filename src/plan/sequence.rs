//! The reconcile sequence: objects, the Pod, readiness, the token, plugins, scripts, status.

use serde_json::Value;

use super::context::Context;
use super::live::{self, Live};
use super::snapshot::Scope;
use super::state::Memory;
use super::status::{self, Progress};
use super::{
    Action, Decision, Plan, PodPlan, Rule, Step, configure, decide, objects, plugins, preview,
    replace,
};
use crate::object::Object;
use crate::{Order, render};

const POD_RECHECK_SECONDS: u32 = 5;
const WORK_RECHECK_SECONDS: u32 = 10;

pub(super) fn plan(context: &Context<'_>) -> Plan {
    let mut manifests: Vec<_> = render::manifests(context.jenkins)
        .into_iter()
        .map(|manifest| context.placed(manifest))
        .collect();
    let kind = context.jenkins.workload.kind();
    let position = manifests.partition_point(|manifest| {
        Order::Install.rank(manifest.kind()) < Order::Install.rank(kind)
    });
    let workload = manifests.remove(position);
    let live = Live::find(context);
    let mut memory = Memory::load(context);
    let plugins = live.subject().map(|_| plugins::verify(context)).unwrap_or_default();
    let outcome = decide::pod(context, &live, &plugins, &mut memory);

    let mut steps = objects::reconcile(context, &manifests[..position]);
    steps.extend(replace::steps(context, &live, &outcome, &workload, &mut memory));
    steps.extend(objects::reconcile(context, &manifests[position..]));
    steps.extend(objects::prune(context, &manifests));
    let ready_pod = live.running_pod().filter(|pod| live::is_ready(pod));
    let progress = match (outcome.pod.decision, ready_pod) {
        (Decision::Keep | Decision::Patch | Decision::Blocked, Some(pod)) if outcome.is_own => {
            after_start(context, pod, &outcome.pod, &manifests, &mut memory, &mut steps)
        }
        (Decision::Blocked, _) => Progress::Stuck,
        _ => {
            if !steps.last().is_some_and(Step::is_barrier) {
                steps.push(Step::wait(
                    live.running_pod().unwrap_or(&workload),
                    "until Jenkins is ready",
                ));
            }
            Progress::Starting
        }
    };
    if let Some(write) = status::step(context, &live, &outcome.pod, progress, &memory) {
        steps.insert(steps.iter().position(Step::is_barrier).unwrap_or(steps.len()), write);
    }

    let mut notes = outcome.notes;
    let mut recheck_after_seconds = outcome.recheck_after_seconds.or(match progress {
        Progress::Starting => Some(POD_RECHECK_SECONDS),
        Progress::Configuring => Some(WORK_RECHECK_SECONDS),
        Progress::Ready | Progress::Stuck => None,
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
    Plan {
        name: context.jenkins.name.clone(),
        namespace: context.namespace.to_owned(),
        pod: outcome.pod,
        plugins,
        steps,
        recheck_after_seconds,
        notes,
    }
}

/// Without the whole cluster, what is said of tokens, scripts and state would be a guess.
fn drop_guesses(steps: &mut Vec<Step>, decision: Decision) {
    let last_change = steps.iter().rposition(|step| !step.housekeeping);
    steps.truncate(last_change.map_or(0, |last| last + 1));
    let awaits_old_pod =
        |step: &Step| decision == Decision::Recreate && matches!(step.action, Action::Wait);
    steps.retain(|step| !step.housekeeping || awaits_old_pod(step));
}

fn after_start(
    context: &Context<'_>,
    pod: &Value,
    decided: &PodPlan,
    manifests: &[Value],
    memory: &mut Memory<'_>,
    steps: &mut Vec<Step>,
) -> Progress {
    let mut work = Vec::from_iter(configure::token(context, pod));
    if context.snapshot.plugins.is_none() {
        work.push(Step::new(pod, Action::VerifyPlugins));
    }
    // The base scripts need the base plugins.
    let can_configure = memory.is_readable()
        && decided.differences.iter().all(|difference| difference.rule != Rule::Plugins);
    let has_all_sources =
        can_configure && configure::scripts(context, pod, manifests, memory, &mut work);
    let progress = match (work.is_empty(), can_configure, has_all_sources) {
        (true, true, true) => Progress::Ready,
        (true, false, _) => Progress::Stuck,
        _ => Progress::Configuring,
    };
    steps.append(&mut work);
    progress
}
