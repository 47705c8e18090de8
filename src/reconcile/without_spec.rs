//! The plan for a Jenkins whose spec is not known. It has the health of what runs, and no step.

use super::way_back::history::History;
use super::{Goal, backup, on_call, seed_jobs};
use crate::observe::context::Context;
use crate::observe::inspection;
use crate::observe::live::{self, LiveWorkload};
use crate::observe::state::StateStore;
use crate::plan::{Decision, Plan, PodPlan, Problem, Stage};
use crate::steps::running::Readiness;

/// `invalid` says what is wrong with the stored resource, if that is why the spec is not known.
pub(super) fn plan(context: &Context<'_>, invalid: Option<&Problem>) -> Plan {
    let live = &LiveWorkload::find(context);
    let state = StateStore::load(context);
    let mut progress = Readiness::at(match live.any_pod() {
        Some(pod) if live::has_ended(pod) => Stage::Ended,
        Some(_) if inspection::opening(context).is_some() => Stage::Stuck,
        Some(pod) if live::is_ready(pod) => Stage::Ready,
        None if live.is_stopped() || context.jenkins.spec.stopped => Stage::Stopped,
        _ => Stage::Starting,
    });
    let failed_start = History::of(&state).and_then(|history| history.failed);
    progress.problems.extend(failed_start.map(|failure| failure.problem()));
    progress
        .problems
        .extend(context.snapshot.inspection.iter().flat_map(seed_jobs::results::failures));
    progress.problems.extend(backup::problems(context, live, &state));
    let decided = match invalid {
        Some(problem) => PodPlan::blocked(problem.clone()),
        None => PodPlan::new(Decision::Keep, "the spec is not known"),
    };
    let health = on_call::health(context, Goal::Converge, live, &decided, &progress, &state);
    Plan { health: Some(health), ..context.plan(decided) }
}
