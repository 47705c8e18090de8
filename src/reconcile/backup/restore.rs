//! Settles a home: restores the history into it, or finds that there is none.

use serde_json::Value;

use super::exec;
use crate::observe::context::Context;
use crate::observe::home;
use crate::observe::reply::Reply;
use crate::observe::state::StateStore;
use crate::plan::{Action, Problem, ProblemCode, Question, Step};
use crate::render::script::Request;
use crate::steps::builder::PlanBuilder;

/// What the sidecar says of its backups.
enum LatestBackup {
    /// The spec has no `getLatestAction`.
    Impossible,
    Ask(Box<Step>),
    /// 0 for none.
    Latest(i64),
}

fn latest_backup(context: &Context<'_>, pod: &Value) -> Result<LatestBackup, Problem> {
    let declared = &context.jenkins.spec.restore;
    if declared.get_latest_action.exec.command.as_deref().unwrap_or_default().is_empty() {
        return Ok(LatestBackup::Impossible);
    }
    match context.snapshot.reply(Question::LatestBackup) {
        None => {
            let step =
                exec(context, pod, &declared.container_name, &declared.get_latest_action, None);
            let step = step.asking(Question::LatestBackup).because("ask for the latest backup");
            Ok(LatestBackup::Ask(step.into()))
        }
        Some(Ok(Reply::LatestBackup(number))) => Ok(LatestBackup::Latest(*number)),
        Some(other) => {
            let cause = other.err().map_or("", |it| &it.cause);
            let message = format!("`getLatestAction` failed: {}", context.redact(cause));
            Err(Problem::new(ProblemCode::RestoreFailed, message).help("read the sidecar's log"))
        }
    }
}

/// Settles a home that the operator had settled, or returns the question that has to come first.
/// The operator's counter may be below the latest backup, after it restored an older one.
pub(super) fn take_over(
    context: &Context<'_>,
    pod: &Value,
    state: &mut StateStore<'_>,
) -> Result<Option<Step>, Problem> {
    let Some(backups) = state.backups.as_mut().filter(|it| it.inherited.is_some()) else {
        return Ok(None);
    };
    match latest_backup(context, pod)? {
        LatestBackup::Ask(step) => return Ok(Some(*step)),
        LatestBackup::Latest(latest) => backups.taken = backups.taken.max(latest),
        LatestBackup::Impossible => {}
    }
    backups.home = backups.inherited.take();
    Ok(None)
}

fn restore(context: &Context<'_>, pod: &Value, number: i64) -> Step {
    let declared = &context.jenkins.spec.restore;
    let step = exec(context, pod, &declared.container_name, &declared.action, Some(number));
    let step = step.asking(Question::Restore(number)).housekeeping_if(false);
    step.because(format!("restore backup {number}"))
}

/// Adds the steps that settle the home of `pod`, and says whether it is settled without them.
pub(in crate::reconcile) fn restore_if_needed(
    context: &Context<'_>,
    pod: &Value,
    out: &mut PlanBuilder<'_>,
) -> Result<bool, Problem> {
    if !context.jenkins.spec.has_backups() || !out.state.is_readable() {
        return Ok(true);
    }
    let declared = &context.jenkins.spec.restore;
    let home = Some(home::identity(context, pod));
    let backups = out.state.backups.get_or_insert_default();
    let recovery = Some(declared.recovery_once).filter(|it| ![0, backups.recovered].contains(it));
    if backups.home == home && recovery.is_none() {
        return Ok(true);
    }
    let latest = match latest_backup(context, pod)? {
        LatestBackup::Ask(step) => {
            out.push(*step);
            out.extend(recovery.filter(|it| *it > 0).map(|number| restore(context, pod, number)));
            return Ok(false);
        }
        LatestBackup::Latest(latest) => latest,
        LatestBackup::Impossible => backups.last,
    };
    if backups.inherited == home && recovery.is_none() {
        take_over(context, pod, &mut out.state)?;
        return Ok(false);
    }
    if latest == 0 && backups.last > 0 && recovery.is_none() {
        let message =
            format!("the sidecar has no backup, although number {} was made", backups.last);
        let help = "to start without one, set `spec.restore.recoveryOnce: -1`";
        return Err(Problem::new(ProblemCode::RestoreFailed, message).help(help));
    }
    if latest > 0 && recovery.is_none() && backups.unknown == home {
        let message = "jenkube does not know whether this volume is newer than the last backup, so \
            it neither restores nor backs up";
        return Err(Problem::new(ProblemCode::HomeUnknown, message).help(format!(
            "set `spec.restore.recoveryOnce` to -1 to keep the home as it is, or to {latest} to \
             restore the latest backup over it"
        )));
    }
    let number = recovery.unwrap_or(latest).max(0);
    if number > 0 {
        match context.snapshot.reply(Question::Restore(number)) {
            None => {
                out.push(restore(context, pod, number));
                return Ok(false);
            }
            Some(Err(failure)) => {
                let message =
                    format!("cannot restore backup {number}: {}", context.redact(&failure.cause));
                return Err(Problem::new(ProblemCode::RestoreFailed, message));
            }
            Some(Ok(_)) => {
                out.push(Step::new(
                    pod,
                    Action::script("restore", "reload.groovy", Request::Reload),
                ));
            }
        }
    }
    let backups = out.state.backups.get_or_insert_default();
    backups.taken = backups.taken.max(latest).max(number);
    if backups.last != latest {
        backups.finished = None;
    }
    backups.last = latest;
    backups.restored = number;
    backups.recovered = declared.recovery_once;
    backups.home = home;
    backups.inherited = None;
    backups.unknown = None;
    backups.new_claim = None;
    backups.failure = None;
    backups.time = if recovery.is_none() { context.now() } else { None };
    Ok(false)
}
