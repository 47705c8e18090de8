//! What came of a rehearsal.

use serde_json::Value;

use super::{Wanted, age, pod_for, report};
use crate::json::{ValueExt, to_json};
use crate::observe::context::Context;
use crate::observe::live;
use crate::observe::reply::RehearsalReport;
use crate::observe::state::{Rehearsal, Rehearsed, StateStore};
use crate::plan::Question;
use crate::reconcile::Goal;
use crate::reconcile::blame::Subject;
use crate::reconcile::restart::Restart;
use crate::render::rehearsal::{CONTAINER, DEADLINE_SECONDS};
use crate::spec::layout::OWNER_LABEL;
use crate::steps::health;

/// For a registry to recover.
const PULL_SECONDS: i64 = 20;
/// For an autoscaler to add a node.
const SCHEDULING_SECONDS: i64 = 120;
/// A command that finds a failure younger than this has met it itself.
const OWN_FAILURE_SECONDS: i64 = 10;
const LARGEST_CONFIG_MAP: usize = 1 << 20;

/// Drops a stored verdict that no longer holds, and stores that of a rehearsal that has just ended.
pub(super) fn update(restart: &Restart<'_>, wanted: &Wanted, state: &mut StateStore<'_>) {
    let &Restart { context, goal, is_down, .. } = restart;
    let Some(now) = context.now() else { return };
    // The controller tries again after a change, and a person by running the command again.
    let still_holds = |stored: &Rehearsal| match (&stored.outcome, goal) {
        _ if stored.digest != wanted.digest => false,
        (Rehearsed::Failed(_), Goal::Apply(_)) => pod_for(context, wanted).is_some(),
        (Rehearsed::Failed(_), Goal::Converge) => {
            now.as_second() - stored.time.as_second() < OWN_FAILURE_SECONDS
        }
        _ => true,
    };
    let stored = state.rehearsal.take().filter(still_holds);
    state.rehearsal = stored.or_else(|| {
        let outcome = outcome(context, wanted).filter(|_| !is_down)?;
        Some(Rehearsal { digest: wanted.digest.clone(), outcome, time: now })
    });
}

/// `None` while it has not come to an end.
fn outcome(context: &Context<'_>, wanted: &Wanted) -> Option<Rehearsed> {
    let skipped = |cause: &str| Some(Rehearsed::Skipped(context.redact(cause)));
    if to_json(&wanted.files["data"]).len() > LARGEST_CONFIG_MAP {
        return skipped("the inline files leave no room in its ConfigMap");
    }
    if let Some(Err(refusal)) = context.snapshot.reply(Question::RehearsalDryRun) {
        return skipped(&format!("the cluster would refuse its Pod: {}", refusal.cause));
    }
    let pod = pod_for(context, wanted).filter(|pod| !pod.is_terminating())?;
    if let Some(Err(refusal)) = context.snapshot.reply(Question::Rehearsal)
        && refusal.is_forbidden
    {
        return skipped(&format!("jenkube may not run a command in its Pod: {}", refusal.cause));
    }
    match report(context) {
        // If the copy failed, the start downloads the plugins itself.
        Some(RehearsalReport::Passed { .. }) if wanted.keeps_home => {
            context.snapshot.is_answered(Question::StagedPlugins).then_some(Rehearsed::Passed)
        }
        // The verdict is stored only after the versions, or a kill between the two would lose those.
        Some(RehearsalReport::Passed { .. }) => {
            super::pin(context, wanted).is_none().then_some(Rehearsed::Passed)
        }
        Some(RehearsalReport::Failed { subject, cause }) => {
            let subject = Subject::parse(subject);
            let mut cause = subject.explain(context, cause);
            if matches!(subject, Subject::Unknown | Subject::Plugin(_)) {
                cause += &format!(
                    "\nIf a NetworkPolicy lets only Jenkins' Pod reach the update center, also allow \
                     the label `{OWNER_LABEL}={}`",
                    context.jenkins.name
                );
            }
            Some(Rehearsed::Failed(cause))
        }
        _ => outcome_by_status(context, pod),
    }
}

fn outcome_by_status(context: &Context<'_>, pod: &Value) -> Option<Rehearsed> {
    let status = &pod["status"];
    let age = age(context, pod)?;
    let problems = || {
        let problems = health::problems_of(context, pod).into_iter();
        Vec::from_iter(problems.map(|it| it.message)).join("; ")
    };
    let failed = |subject: Subject<'_>, cause: &str| {
        Some(Rehearsed::Failed(subject.explain(context, cause)))
    };
    let containers = ["initContainerStatuses", "containerStatuses"].map(|it| status[it].items());
    let mut waiting =
        containers.into_iter().flatten().map(|it| it["state"]["waiting"]["reason"].text());
    let hopeless = waiting.find(|reason| reason.contains("Image") || reason.ends_with("Error"));
    let state = live::container_state(pod, CONTAINER);
    let has_run = state["running"].is_object() || state["terminated"].is_object();
    let scheduled = status["conditions"].item_where("type", "PodScheduled");
    let has_no_node = scheduled.is_some_and(|it| it["status"] == "False");
    match (hopeless, status["reason"].text()) {
        (Some(_), _) if age < PULL_SECONDS => None,
        (Some(reason), _) if reason.contains("Image") => failed(Subject::Image, &problems()),
        (Some(_), _) => failed(Subject::Unknown, &problems()),
        (None, reason)
            if !has_no_node && (reason == "DeadlineExceeded" || age > DEADLINE_SECONDS) =>
        {
            let cause =
                format!("Jenkins has not started after {DEADLINE_SECONDS} s: {}", problems());
            failed(Subject::Unknown, cause.trim_end_matches([':', ' ']))
        }
        (None, "") if has_run && live::has_ended(pod) => failed(Subject::Unknown, &problems()),
        // Evicted, refused by its node, or an init container missed what a rehearsal lacks.
        _ if live::has_ended(pod) || (has_no_node && age > SCHEDULING_SECONDS) => Some(
            Rehearsed::Skipped(context.redact(&format!("its Pod does not run: {}", problems()))),
        ),
        _ => None,
    }
}
