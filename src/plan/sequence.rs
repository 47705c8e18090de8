//! The reconcile sequence: objects, the Pod, readiness, the token, plugins, scripts, status.

use super::context::Context;
use super::live::{self, Live};
use super::running::{self, Progress};
use super::snapshot::Scope;
use super::state::Memory;
use super::{
    Action, Decision, Health, Plan, Stage, Step, backup, configure, decide, news, objects, plugins,
    prune, replace, rollout, seeds, status, takeover,
};
use crate::Order;
use crate::object::Object;
use crate::render::notice::Notice;

const POD_RECHECK_SECONDS: u32 = 5;
const WORK_RECHECK_SECONDS: u32 = 10;

pub(super) fn plan(context: &Context<'_>) -> Plan {
    let live = Live::find(context);
    let mut memory = Memory::load(context);
    if let Some(pod) = takeover::objection(context) {
        let (stage, steps) = match pod.decision {
            Decision::Wait => {
                let until = "until the Lease of the stopped Jenkins Operator has expired";
                (
                    Stage::Starting,
                    Vec::from_iter(takeover::lease(context).map(|it| Step::wait(it, until))),
                )
            }
            _ => (Stage::Stuck, Vec::new()),
        };
        return Plan {
            health: Some(Health::new(context, &live, &pod, stage, Vec::new())),
            steps,
            recheck_after_seconds: Some(WORK_RECHECK_SECONDS),
            ..Plan::new(context, pod)
        };
    }
    backup::catch_up(context, &live, &mut memory);
    seeds::catch_up(context, &mut memory);
    let plugins = live.subject().map(|_| plugins::verify(context)).unwrap_or_default();
    let mut outcome = decide::pod(context, &live, &plugins, &mut memory);

    let kept = live.running_pod().filter(|_| outcome.pod.decision != Decision::Recreate);
    let mut manifests = objects::wanted(context, kept.filter(|_| outcome.is_own));
    let kind = context.jenkins.workload.kind();
    let position = manifests.partition_point(|manifest| {
        Order::Install.rank(manifest.kind()) < Order::Install.rank(kind)
    });
    let workload = manifests.remove(position);
    let mut steps = objects::reconcile(context, &manifests[..position]);
    steps.extend(replace::steps(context, &live, &outcome, &workload, &mut memory));
    steps.extend(objects::reconcile(context, &manifests[position..]));
    steps.extend(prune::steps(context, &manifests));
    let ready_pod = live.running_pod().filter(|pod| live::is_ready(pod));
    let Progress { stage, mut problems, recheck_after_seconds } =
        match (outcome.pod.decision, ready_pod) {
            (Decision::Keep | Decision::Patch | Decision::Blocked, Some(pod)) if outcome.is_own => {
                running::reconcile(context, pod, &outcome.pod, &manifests, &mut memory, &mut steps)
            }
            (Decision::Blocked, _) => Stage::Stuck.into(),
            _ => {
                if !steps.last().is_some_and(Step::is_wait) {
                    let awaited = live.running_pod().unwrap_or(&workload);
                    steps.push(Step::wait(awaited, "until Jenkins is ready"));
                }
                Stage::Starting.into()
            }
        };
    problems.extend(backup::failure(context, &memory));
    let health = Health::new(context, &live, &outcome.pod, stage, problems);
    if let Some(notice) = notice(&health) {
        steps.extend(news::tell(context, live.any_pod(), &notice, &mut memory));
    }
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
        rollout::as_helm_does(context, &mut outcome.pod, &mut steps);
    }
    let mut notes = outcome.notes;
    notes.extend(takeover::note(context));
    let kept = live
        .controller
        .filter(|_| context.goal.is_some() && outcome.pod.decision != Decision::Recreate);
    notes.extend(kept.and_then(|controller| configure::unmounted_note(context, controller)));
    let for_the_stage = match stage {
        Stage::Starting | Stage::Ended => Some(POD_RECHECK_SECONDS),
        Stage::Configuring => Some(WORK_RECHECK_SECONDS),
        Stage::Ready | Stage::Stuck => None,
    };
    let rechecks = [outcome.recheck_after_seconds.or(for_the_stage), recheck_after_seconds];
    let mut recheck_after_seconds = rechecks.into_iter().flatten().min();
    match context.scope() {
        Scope::Cluster => {}
        Scope::Workloads => notes.push(
            "The snapshot holds only Pods and their controllers, so no other object was compared."
                .into(),
        ),
        Scope::EarlierSpec if outcome.pod.decision == Decision::Recreate => {}
        Scope::EarlierSpec => notes.extend(rollout::note(context)),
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

/// What is news once no restart is under way.
fn notice(health: &Health) -> Option<Notice> {
    let (is_warning, headline) = match health.stage {
        Stage::Ready if health.problems.is_empty() => (false, "is ready"),
        Stage::Configuring if health.problems.is_empty() => return None,
        Stage::Ready | Stage::Stuck | Stage::Configuring => (true, "needs attention"),
        _ => return None,
    };
    Some(Notice { is_warning, headline, details: health.problems.join("\n") })
}
