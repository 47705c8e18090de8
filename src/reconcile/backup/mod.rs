//! Backups and restores, through the user's sidecar.
//!
//! Two rules keep history safe. A number is stored as taken before its command runs, so none is used
//! twice. And a home is backed up only once it is settled: the history has been restored into it, or
//! there was none.

mod restore;

use serde_json::Value;

pub(super) use self::restore::restore_if_needed;
use super::Goal;
use crate::json::ValueExt;
use crate::observe::context::Context;
use crate::observe::home;
use crate::observe::live::{self, LiveWorkload};
use crate::observe::state::{Backups, StateStore};
use crate::plan::{Action, Question, Step};
use crate::spec::Handler;
use crate::steps::builder::PlanBuilder;

const DEFAULT_INTERVAL_SECONDS: i64 = 30;

pub(super) fn is_configured(context: &Context<'_>) -> bool {
    !context.jenkins.spec.backup.container_name.is_empty()
}

/// Takes in the operator's counters, and what the last command did. It comes before any status is
/// written, because that replaces the operator's.
pub(super) fn update_state(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    memory: &mut StateStore<'_>,
) {
    if !is_configured(context) {
        return;
    }
    let backups = memory.state.backups.get_or_insert_with(|| from_status(context, live));
    if context.jenkins.spec.restore.recovery_once == 0 {
        backups.recovered = 0;
    }
    let Some((number, outcome)) = latest_attempt(context) else { return };
    let failure = outcome.err().map(|cause| format!("backup {number} failed: {cause}"));
    if failure.is_none() && number > backups.last {
        backups.last = number;
        backups.time = context.now();
        backups.failure = None;
    } else if failure.is_some() && failure != backups.failure {
        backups.time = context.now();
        backups.failure = failure;
    }
}

fn from_status(context: &Context<'_>, live: &LiveWorkload<'_>) -> Backups {
    let status = context.stored_resource().map_or(&Value::Null, |resource| &resource["status"]);
    let [last, pending, restored] = ["lastBackup", "pendingBackup", "restoredBackup"]
        .map(|key| status[key].as_i64().unwrap_or(0));
    // A Pod that is newer than the status has had nothing restored.
    let is_described = |pod: &&Value| {
        restored != 0
            && pod.metadata("creationTimestamp").timestamp()
                <= status["baseConfigurationCompletedTime"].timestamp()
    };
    let inherited = live.any_pod().filter(is_described).map(|pod| home::identity(context, pod));
    // The operator would have acted on it, and only the user's file still has it.
    let recovered =
        if inherited.is_some() { context.jenkins.spec.restore.recovery_once } else { 0 };
    Backups { last, taken: last.max(pending), restored, inherited, recovered, ..Backups::default() }
}

pub(super) fn has_just_run(context: &Context<'_>) -> bool {
    latest_attempt(context).is_some()
}

/// The backup that ran in this round, if any.
fn latest_attempt(context: &Context<'_>) -> Option<(i64, Result<(), String>)> {
    let number = context.snapshot.answered().find_map(|question| match question {
        Question::Backup(number) => Some(number),
        _ => None,
    })?;
    let outcome = context.snapshot.output(Question::Backup(number))?;
    Some((number, outcome.map(drop).map_err(|cause| context.snapshot.redact(cause))))
}

/// Runs one of the sidecar's actions, with the number of a backup as its last argument.
fn exec(pod: &Value, container: &str, action: &Handler, number: Option<i64>) -> Step {
    let command =
        action.exec.command.iter().flatten().cloned().chain(number.map(|it| it.to_string()));
    let action = Action::Exec {
        uid: pod.uid().into(),
        container: container.into(),
        command: command.collect(),
    };
    Step::new(pod, action)
}

fn back_up(context: &Context<'_>, pod: &Value, out: &mut PlanBuilder<'_>) {
    let declared = &context.jenkins.spec.backup;
    let backups = out.memory.state.backups.get_or_insert_default();
    let number = backups.taken.max(backups.last).saturating_add(1);
    backups.taken = number;
    out.checkpoint();
    let step = exec(pod, &declared.container_name, &declared.action, Some(number));
    out.push(step.asking(Question::Backup(number)).because(format!("back up as {number}")));
}

/// Adds a backup of a settled home if one is due. Returns the seconds until the next.
pub(super) fn on_interval(
    context: &Context<'_>,
    goal: Goal,
    pod: &Value,
    out: &mut PlanBuilder<'_>,
) -> Option<u32> {
    if !is_configured(context) || !out.memory.is_readable() {
        return None;
    }
    let backups = out.memory.state.backups.as_ref()?;
    // `apply` does not stay to keep an interval, but a recovery must not be undone by the next Pod.
    let is_after_recovery = backups.time.is_none() && backups.recovered > 0;
    if goal != Goal::Control && !is_after_recovery {
        return None;
    }
    let interval = Some(context.jenkins.spec.backup.interval)
        .filter(|it| *it > 0)
        .unwrap_or(DEFAULT_INTERVAL_SECONDS);
    let age = backups
        .time
        .zip(context.now())
        .map(|(time, now)| (now.as_second() - time.as_second()).max(0));
    let left = age.map_or(0, |age| interval - age);
    if left <= 0 && !has_just_run(context) {
        back_up(context, pod, out);
    }
    Some(left.clamp(1, u32::MAX.into()) as u32)
}

/// The Pod that has to be backed up before it goes.
fn to_be_saved<'a>(
    context: &Context<'_>,
    live: &LiveWorkload<'a>,
    memory: &StateStore<'_>,
) -> Option<&'a Value> {
    let declared = &context.jenkins.spec.backup;
    if !is_configured(context) || !declared.make_backup_before_pod_deletion {
        return None;
    }
    let pod = live.any_pod()?;
    let sidecar =
        pod["status"]["containerStatuses"].item_where("name", &declared.container_name)?;
    let has_ended =
        live::has_ended(pod) || pod.is_terminating() || sidecar["state"]["terminated"].is_object();
    let backups = memory.state.backups.as_ref()?;
    let home = Some(home::identity(context, pod));
    let has_history = backups.home == home || backups.inherited == home || !memory.is_readable();
    (has_history && !has_ended).then_some(pod)
}

/// Why the Pod must not be deleted, if its last backup could not be made.
pub(super) fn veto(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    memory: &StateStore<'_>,
) -> Option<String> {
    let pod = to_be_saved(context, live, memory)?;
    let failure = match latest_attempt(context) {
        _ if !memory.is_readable() => "without its state, jenkube cannot number a backup".into(),
        Some((_, outcome)) => format!("the backup before its deletion failed: {}", outcome.err()?),
        None => restore::latest_backup(context, pod).err()?,
    };
    let way_out = "to go on without a backup, turn `makeBackupBeforePodDeletion` off";
    Some(format!("{}; {way_out}", crate::diagnostic::printable(&failure)))
}

/// The steps that come before the Pod's deletion.
pub(super) fn before_deletion(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    out: &mut PlanBuilder<'_>,
) {
    let Some(pod) = to_be_saved(context, live, &out.memory) else { return };
    if has_just_run(context) {
        return;
    }
    if out.memory.state.backups.as_ref().is_some_and(|backups| backups.inherited.is_some()) {
        restore::take_over(context, pod, out);
    }
    back_up(context, pod, out);
}

pub(super) fn failure(context: &Context<'_>, memory: &StateStore<'_>) -> Option<String> {
    if !is_configured(context) {
        return None;
    }
    memory.state.backups.as_ref()?.failure.clone()
}
