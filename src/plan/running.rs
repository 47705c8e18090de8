//! What is done in a Jenkins that is up: its history, the token, plugins, scripts and seed jobs.

use serde_json::Value;

use super::context::Context;
use super::state::Memory;
use super::{Action, PodPlan, Rule, Stage, Step, backup, configure, inspection, seeds, token};

const STUCK_RESTORE_RECHECK_SECONDS: u32 = 120;

/// How far the steps leave it.
pub(super) struct Progress {
    pub(super) stage: Stage,
    /// What holds it there, or needs attention although it is ready.
    pub(super) problems: Vec<String>,
    pub(super) recheck_after_seconds: Option<u32>,
}

impl From<Stage> for Progress {
    fn from(stage: Stage) -> Self {
        Self { stage, problems: Vec::new(), recheck_after_seconds: None }
    }
}

pub(super) fn reconcile(
    context: &Context<'_>,
    pod: &Value,
    decided: &PodPlan,
    manifests: &[Value],
    memory: &mut Memory<'_>,
    steps: &mut Vec<Step>,
) -> Progress {
    // First, so that neither a failing script nor a Jenkins that hangs keeps a backup from being made.
    let (mut work, mut next_backup) = (Vec::new(), None);
    match backup::settle(context, pod, memory, &mut work) {
        Ok(true) => next_backup = backup::on_interval(context, pod, memory, steps),
        Ok(false) => {}
        Err(problem) => {
            let recheck_after_seconds = Some(STUCK_RESTORE_RECHECK_SECONDS);
            return Progress {
                stage: Stage::Stuck,
                problems: vec![problem],
                recheck_after_seconds,
            };
        }
    }
    if context.snapshot.plugins.is_none() {
        work.push(Step::new(pod, Action::VerifyPlugins { script: inspection::script(context) }));
    }
    work.extend(token::mint(context, pod));
    // The base scripts need the base plugins.
    let can_configure = memory.is_readable()
        && decided.differences.iter().all(|difference| difference.rule != Rule::Plugins);
    let problem = match can_configure {
        true => configure::scripts(context, pod, manifests, memory, &mut work)
            .and_then(|()| seeds::reconcile(context, pod, memory, &mut work))
            .err(),
        false => (!memory.is_readable()).then(|| "its state cannot be read".to_owned()),
    };
    let mut problems = Vec::from_iter(problem);
    work.extend(inspection::wait_for_credentials(context, pod));
    let opening = inspection::opening(context, pod);
    let stage = match (work.is_empty(), can_configure && opening.is_none()) {
        (true, true) if problems.is_empty() => Stage::Ready,
        (true, false) => Stage::Stuck,
        _ => Stage::Configuring,
    };
    let mut rechecks = Vec::from_iter(next_backup);
    if work.is_empty() {
        problems.extend(opening);
        problems.extend(inspection::login_problem(context));
        let (problem, recheck) = seeds::agent_health(context, pod);
        problems.extend(problem);
        rechecks.extend(recheck);
    }
    steps.append(&mut work);
    Progress { stage, problems, recheck_after_seconds: rechecks.into_iter().min() }
}
