//! Settles a home: restores the history into it, or finds that there is none.

use serde_json::{Value, json};

use super::exec;
use crate::diagnostic::quoted;
use crate::observe::context::Context;
use crate::observe::home;
use crate::plan::{Action, Question, Step};
use crate::render::script::Script;
use crate::steps::builder::PlanBuilder;

/// What the sidecar says of its backups.
pub(super) enum LatestBackup {
    /// The spec has no `getLatestAction`.
    Impossible,
    Ask(Box<Step>),
    /// 0 for none.
    Latest(i64),
}

pub(super) fn latest_backup(context: &Context<'_>, pod: &Value) -> Result<LatestBackup, String> {
    let declared = &context.jenkins.spec.restore;
    if declared.get_latest_action.exec.command.as_deref().unwrap_or_default().is_empty() {
        return Ok(LatestBackup::Impossible);
    }
    let redacted = |text: &str| context.redact(text);
    match context.snapshot.output(Question::LatestBackup) {
        None => {
            let step =
                exec(context, pod, &declared.container_name, &declared.get_latest_action, None);
            let step = step.asking(Question::LatestBackup).because("ask for the latest backup");
            Ok(LatestBackup::Ask(step.into()))
        }
        Some(Err(cause)) => Err(format!("`getLatestAction` failed: {}", redacted(cause))),
        Some(Ok(output)) => match output.trim().parse::<i64>() {
            Ok(number @ -1..) => Ok(LatestBackup::Latest(number.max(0))),
            _ => Err(format!(
                "`getLatestAction` printed {}, not a number",
                quoted(&redacted(output.trim()))
            )),
        },
    }
}

/// The operator's counter may be below the latest backup, after it restored an older one.
pub(super) fn take_over(context: &Context<'_>, pod: &Value, out: &mut PlanBuilder<'_>) {
    let backups = out.memory.state.backups.get_or_insert_default();
    match latest_backup(context, pod) {
        Ok(LatestBackup::Ask(step)) => return out.push(*step),
        Ok(LatestBackup::Latest(latest)) => backups.taken = backups.taken.max(latest),
        Ok(LatestBackup::Impossible) => {}
        Err(_) => return,
    }
    backups.home = backups.inherited.take();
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
) -> Result<bool, String> {
    if !context.jenkins.spec.has_backups() || !out.memory.is_readable() {
        return Ok(true);
    }
    let declared = &context.jenkins.spec.restore;
    let home = Some(home::identity(context, pod));
    let backups = out.memory.state.backups.get_or_insert_default();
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
        take_over(context, pod, out);
        out.checkpoint();
        return Ok(false);
    }
    if latest == 0 && backups.last > 0 && recovery.is_none() {
        return Err(format!(
            "the sidecar has no backup, although number {} was made; to start without one, set \
             `spec.restore.recoveryOnce: -1`",
            backups.last
        ));
    }
    if latest > 0 && recovery.is_none() && backups.unknown == home {
        return Err(format!(
            "jenkube does not know whether this volume is newer than the last backup, so it neither \
             restores nor backs up: set `spec.restore.recoveryOnce` to -1 to keep the home as it is, or to \
             {latest} to restore the latest backup over it"
        ));
    }
    let number = recovery.unwrap_or(latest).max(0);
    if number > 0 {
        match context.snapshot.output(Question::Restore(number)) {
            None => {
                out.push(restore(context, pod, number));
                return Ok(false);
            }
            Some(Err(cause)) => {
                return Err(format!("cannot restore backup {number}: {}", context.redact(cause)));
            }
            Some(Ok(_)) => {
                let reload = Script::new("reload", json!({}));
                out.push(Step::new(pod, Action::script("restore", "reload.groovy", reload)));
            }
        }
    }
    let backups = out.memory.state.backups.get_or_insert_default();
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
    out.checkpoint();
    Ok(false)
}
