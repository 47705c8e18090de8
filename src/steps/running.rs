//! What follows the workload's steps: waiting for the Pod, or working in a Jenkins that is up.

use serde_json::Value;

use super::builder::PlanBuilder;
use super::objects::Desired;
use super::{configure, status, token};
use crate::decide::{PodDecision, Timing};
use crate::json::ValueExt;
use crate::observe::context::Context;
use crate::observe::inspection;
use crate::observe::live::{self, LiveWorkload};
use crate::plan::{Action, Plan, Problem, ProblemCode, Question, Rule, Stage, Step, WaitFor};

const POD_RECHECK_SECONDS: u32 = 5;
pub(crate) const WORK_RECHECK_SECONDS: u32 = 10;

/// How far the steps leave Jenkins.
pub(crate) struct Readiness {
    pub(crate) stage: Stage,
    /// What holds it there, or needs attention although it is ready.
    pub(crate) problems: Vec<Problem>,
    pub(crate) recheck_after_seconds: Option<u32>,
    /// The [subject](inspection::subject) of an inspection that left nothing to do or to wait for.
    pub(crate) inspected: Option<String>,
    /// The gate at which a restart stands.
    pub(crate) gate: Option<&'static str>,
}

impl Readiness {
    pub(crate) fn at(stage: Stage) -> Self {
        Self {
            stage,
            problems: Vec::new(),
            recheck_after_seconds: None,
            inspected: None,
            gate: None,
        }
    }

    pub(crate) fn recheck_within(&mut self, seconds: Option<u32>) {
        self.recheck_after_seconds = earlier(self.recheck_after_seconds, seconds);
    }
}

/// Why scripts cannot run.
pub(crate) enum Obstacle {
    /// The base scripts need the base plugins. The decision on the Pod says which are missing.
    Plugins,
    UnreadableState,
    /// A ConfigMap or Secret is missing or incomplete.
    MissingInput(Problem),
}

/// The Pod in which scripts may run: it is ready, it is jenkube's, and it stays.
pub(crate) fn ready_pod<'a>(live: &LiveWorkload<'a>, decided: &PodDecision) -> Option<&'a Value> {
    let pod = live.running_pod()?;
    (decided.leaves_own_pod() && live::is_ready(pod)).then_some(pod)
}

pub(crate) fn wait_for_pod(
    live: &LiveWorkload<'_>,
    decided: &PodDecision,
    desired: &Desired,
    out: &mut PlanBuilder<'_>,
) -> Readiness {
    if matches!(decided.timing, Timing::Blocked | Timing::GivenUp) {
        return Readiness::at(Stage::Stuck);
    }
    if !out.ends_with_a_wait() {
        out.push(Step::wait(live.running_pod().unwrap_or(&desired.workload), WaitFor::PodReady));
    }
    Readiness::at(Stage::Starting)
}

/// Adds the inspection, the token and the scripts that are due.
pub(crate) fn configure(
    context: &Context<'_>,
    pod: &Value,
    decided: &PodDecision,
    desired: &Desired,
    out: &mut PlanBuilder<'_>,
) -> Result<(), Obstacle> {
    if !context.snapshot.knows_plugins() {
        let action = Action::VerifyPlugins { script: inspection::script(context) };
        out.push(Step::new(pod, action).asking(Question::Inspection));
    }
    if !context.snapshot.trusts_last_inspection || context.snapshot.inspection.is_some() {
        out.extend(token::mint(context, pod));
    }
    if !out.state.is_readable() {
        return Err(Obstacle::UnreadableState);
    }
    if decided.pod.differences.iter().any(|difference| difference.rule == Rule::Plugins) {
        return Err(Obstacle::Plugins);
    }
    configure::scripts(context, pod, &desired.before_workload, out).map_err(Obstacle::MissingInput)
}

/// Jenkins is still being configured if the plan has any work from `first_step` on.
pub(crate) fn progress(
    context: &Context<'_>,
    pod: &Value,
    configured: Result<(), Obstacle>,
    first_step: usize,
    out: &mut PlanBuilder<'_>,
) -> Readiness {
    out.extend(inspection::wait_for_credentials(context, pod));
    let (stage, problems) = match configured {
        Ok(()) => (Stage::Ready, Vec::new()),
        Err(Obstacle::Plugins) => (Stage::Stuck, Vec::new()),
        Err(Obstacle::UnreadableState) => {
            let message = "jenkube cannot read its state ConfigMap";
            (Stage::Stuck, vec![Problem::new(ProblemCode::UnreadableState, message)])
        }
        Err(Obstacle::MissingInput(problem)) => (Stage::Configuring, vec![problem]),
    };
    let mut progress = Readiness { problems, ..Readiness::at(stage) };
    if out.has_work_from(first_step) {
        progress.stage = Stage::Configuring;
        return progress;
    }
    if let Some(opening) = inspection::opening(context) {
        progress.stage = Stage::Stuck;
        progress.problems.push(opening);
    }
    progress.problems.extend(inspection::login_problem(context));
    if progress.stage == Stage::Ready {
        progress.inspected = Some(inspection::subject(context, pod));
    }
    progress
}

pub(crate) fn finish(
    context: &Context<'_>,
    decided: PodDecision,
    progress: &Readiness,
    out: PlanBuilder<'_>,
) -> Plan {
    let steps = match context.stored_resource() {
        Some(resource) if resource.is_terminating() => {
            vec![Step::wait(resource, WaitFor::ResourceGone)]
        }
        _ => out.into_steps(),
    };
    let for_the_stage = match progress.stage {
        Stage::Starting | Stage::Ended => Some(POD_RECHECK_SECONDS),
        Stage::Configuring => Some(WORK_RECHECK_SECONDS),
        Stage::Ready | Stage::Stuck | Stage::Stopped => None,
    };
    let for_the_pod = decided.recheck_after_seconds.or(for_the_stage);
    let recheck_after_seconds = earlier(for_the_pod, progress.recheck_after_seconds);
    let warnings = decided.warnings;
    let mut notes = decided.notes;
    notes.extend(warnings.iter().map(Problem::to_string));
    notes.extend(status::takeover_note(context));
    let stands_still = decided.timing == Timing::Blocked;
    Plan {
        steps,
        recheck_after_seconds,
        notes,
        warnings,
        stands_still,
        ..context.plan(decided.pod)
    }
}

fn earlier(first: Option<u32>, second: Option<u32>) -> Option<u32> {
    first.into_iter().chain(second).min()
}
