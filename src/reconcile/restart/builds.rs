//! The gate `builds`: running builds get their time to finish.

use serde_json::Value;

use super::{Gate, Restart, Why};
use crate::json::{Timestamp, ValueExt};
use crate::observe::home::Fate;
use crate::observe::live::{self, LiveWorkload};
use crate::observe::reply::Reply;
use crate::observe::state::{Draining, StateStore};
use crate::plan::{Action, Problem, ProblemCode, Question, Step, WaitFor};
use crate::reconcile::{backup, carry_over};
use crate::render::script::Request;
use crate::steps::builder::PlanBuilder;

/// After a longer break, someone may have let Jenkins start builds again, so the wait starts over.
const LONGEST_BREAK_SECONDS: i64 = 90;

pub(super) fn gate(restart: &Restart<'_>, state: &mut StateStore<'_>) -> Gate {
    let Restart { context, live, .. } = restart;
    let timeout = context.jenkins.spec.lifecycle.drain_timeout();
    if timeout <= 0 {
        return Gate::Open;
    }
    if let Some(why) = restart.reason_to_hurry() {
        return Gate::Skipped(why);
    }
    let (Some(pod), Some(now)) = (live.any_pod(), context.now()) else {
        return Gate::Skipped(Why::Expected("the snapshot has no time"));
    };
    if !state.is_readable() {
        let message =
            "the restart does not wait for builds, because jenkube cannot read its state ConfigMap";
        return Gate::Skipped(Why::Unexpected(Problem::new(ProblemCode::UnreadableState, message)));
    }
    let mut draining = so_far(restart, state, pod, now);
    if now.seconds_since(draining.since) >= timeout {
        return Gate::Open;
    }
    let wait = Step::wait(pod, WaitFor::Builds(timeout));
    let steps = match context.snapshot.reply(Question::RunningBuilds) {
        Some(Ok(Reply::RunningBuilds(0))) => return Gate::Open,
        // The edit may be the fix for a Jenkins that jenkube cannot log in to.
        Some(Err(_)) if !draining.saw_builds => {
            return Gate::Skipped(Why::Expected("Jenkins does not let jenkube count its builds"));
        }
        Some(_) => {
            draining.saw_builds = true;
            vec![wait]
        }
        // The driver goes on to the wait if Jenkins cannot be reached just now.
        None if live::is_jenkins_up(pod) => vec![stop_builds(restart, pod), wait],
        None => vec![wait],
    };
    state.draining = Some(draining);
    Gate::Work(steps)
}

/// The wait that is under way in `pod`, or else one that starts now.
fn so_far(restart: &Restart<'_>, state: &StateStore<'_>, pod: &Value, now: Timestamp) -> Draining {
    // The last backup or copy is no break, or a slow one would never be followed by the restart.
    let is_last_work =
        backup::has_begun(restart.context) || carry_over::has_just_run(restart.context);
    let is_unbroken =
        |it: &Draining| now.seconds_since(it.watched) <= LONGEST_BREAK_SECONDS || is_last_work;
    let started = state.draining.clone().filter(|it| it.pod_uid == pod.uid() && is_unbroken(it));
    let anew = Draining { pod_uid: pod.uid().into(), since: now, watched: now, saw_builds: false };
    let mut draining = started.unwrap_or(anew);
    if now.seconds_since(draining.watched) >= LONGEST_BREAK_SECONDS / 3 {
        draining.watched = now;
    }
    draining
}

/// Quieting down pauses each Pipeline, which then resumes from the home. Where the new Pod has
/// another volume, or no new Pod follows, a build has to finish instead.
fn stop_builds(restart: &Restart<'_>, pod: &Value) -> Step {
    let resumes = restart.decided.home.fate == Fate::Kept && !restart.context.jenkins.spec.stopped;
    let request = if resumes { Request::QuietDown } else { Request::HoldBuilds };
    Step::new(pod, Action::QuietDown { script: request.into() }).asking(Question::RunningBuilds)
}

/// Lets Jenkins start builds again, if a restart had stopped that.
pub(in crate::reconcile) fn release(live: &LiveWorkload<'_>, out: &mut PlanBuilder<'_>) {
    let Some(draining) = &out.state.draining else { return };
    match live.all().find(|object| object.uid() == draining.pod_uid) {
        // The record stays until Jenkins can be told.
        Some(pod) if pod.is_terminating() || !live::is_jenkins_up(pod) => return,
        Some(pod) => {
            let action = Action::CancelQuietDown { script: Request::ReleaseBuilds.into() };
            out.push(Step::new(pod, action).because("the restart is cancelled"));
        }
        None => {}
    }
    out.state.draining = None;
}
