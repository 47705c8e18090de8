//! What is done in a Jenkins that is up: its history, the token, plugins, scripts and seed jobs.

use serde_json::Value;

use super::context::Context;
use super::state::Memory;
use super::{Action, PodPlan, Rule, Stage, Step, backup, configure, reconcile, seeds, token};

const STUCK_RESTORE_RECHECK_SECONDS: u32 = 120;

/// How far the steps leave it.
pub(super) struct Progress {
    pub(super) stage: Stage,
    /// What holds it there.
    pub(super) problem: Option<String>,
    pub(super) recheck_after_seconds: Option<u32>,
}

impl From<Stage> for Progress {
    fn from(stage: Stage) -> Self {
        Self { stage, problem: None, recheck_after_seconds: None }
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
            return Progress { stage: Stage::Stuck, problem: Some(problem), recheck_after_seconds };
        }
    }
    work.extend(token::mint(context, pod));
    if context.snapshot.plugins.is_none() {
        work.push(Step::new(pod, Action::VerifyPlugins));
    }
    // The base scripts need the base plugins.
    let can_configure = memory.is_readable()
        && decided.differences.iter().all(|difference| difference.rule != Rule::Plugins);
    let mut problem = match can_configure {
        true => configure::scripts(context, pod, manifests, memory, &mut work)
            .and_then(|()| seeds::reconcile(context, pod, memory, &mut work))
            .err(),
        false => (!memory.is_readable()).then(|| "its state cannot be read".to_owned()),
    };
    let stage = match (work.is_empty(), can_configure) {
        (true, true) if problem.is_none() => Stage::Ready,
        (true, false) => Stage::Stuck,
        _ => Stage::Configuring,
    };
    if context.goal.is_some() && !work.is_empty() && reconcile::logins(context, pod).is_empty() {
        work.insert(0, Step::wait(pod, "until there is a login"));
        problem = missing_login(context, steps);
    }
    steps.append(&mut work);
    Progress { stage, problem, recheck_after_seconds: next_backup }
}

/// `None` when one of the `earlier` steps repairs the Secret.
fn missing_login(context: &Context<'_>, earlier: &[Step]) -> Option<String> {
    let name = match context.jenkins.spec.jenkins_api_settings.existing_secret.as_str() {
        "" => context.names().credentials(),
        existing => existing.to_owned(),
    };
    let is_being_repaired = earlier.iter().any(|step| step.kind == "Secret" && step.name == name);
    (!is_being_repaired).then(|| {
        format!("the Secret {name} must exist, with text under `user`, and `token` or `password`")
    })
}
