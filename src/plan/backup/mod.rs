//! Backups and restores, through the user's sidecar.
//!
//! Two rules keep history safe. A number is stored as taken before its command runs, so none is used
//! twice. And a home is backed up only once it is settled: the history has been restored into it, or
//! there was none.

mod restore;

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::context::Context;
use super::live::{self, Live};
use super::reconcile::Goal;
use super::state::Memory;
use super::{Action, Step, home};
use crate::object::Object;
use crate::spec::Handler;

pub(super) use self::restore::settle;

const DEFAULT_INTERVAL_SECONDS: i64 = 30;

/// The part of the state that outlives Pods, and even `delete`.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Backups {
    /// The newest that finished.
    last: i64,
    /// The highest number that was ever started or seen.
    taken: i64,
    /// When one last finished or failed.
    time: Option<Timestamp>,
    failure: Option<String>,
    /// The settled home, and the backup that it started from.
    home: Option<String>,
    restored: i64,
    /// A home that the operator had settled, until the sidecar has been asked for its latest.
    inherited: Option<String>,
    /// The `recoveryOnce` that was acted on.
    recovered: i64,
}

pub(super) fn is_configured(context: &Context<'_>) -> bool {
    context.goal.is_some() && !context.jenkins.spec.backup.container_name.is_empty()
}

/// Takes in the operator's counters, and what the last command did. It comes before any status is
/// written, because that replaces the operator's.
pub(super) fn catch_up(context: &Context<'_>, live: &Live<'_>, memory: &mut Memory<'_>) {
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
        (backups.last, backups.time, backups.failure) = (number, context.now(), None);
    } else if failure.is_some() && failure != backups.failure {
        (backups.time, backups.failure) = (context.now(), failure);
    }
}

fn from_status(context: &Context<'_>, live: &Live<'_>) -> Backups {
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
    let name = |number: &str| number.strip_prefix("back up as ")?.parse().ok();
    let (number, outcome) =
        context.snapshot.outcomes.iter().find_map(|(it, outcome)| Some((name(it)?, outcome)))?;
    Some((number, outcome.as_ref().map(drop).map_err(|cause| context.snapshot.redact(cause))))
}

fn exec(
    pod: &Value,
    container: &str,
    action: &Handler,
    number: Option<i64>,
    purpose: String,
) -> Step {
    let command =
        action.exec.command.iter().flatten().cloned().chain(number.map(|it| it.to_string()));
    let action = Action::Exec {
        uid: pod.uid().into(),
        container: container.into(),
        command: command.collect(),
    };
    Step::new(pod, action).because(purpose)
}

fn back_up(context: &Context<'_>, pod: &Value, memory: &mut Memory<'_>) -> Vec<Step> {
    let (declared, backups) =
        (&context.jenkins.spec.backup, memory.state.backups.get_or_insert_default());
    backups.taken = backups.taken.max(backups.last).saturating_add(1);
    let purpose = format!("back up as {}", backups.taken);
    let exec = exec(pod, &declared.container_name, &declared.action, Some(backups.taken), purpose);
    memory.save(context).into_iter().chain([exec]).collect()
}

/// Adds a backup of a settled home if one is due. Returns the seconds until the next.
pub(super) fn on_interval(
    context: &Context<'_>,
    pod: &Value,
    memory: &mut Memory<'_>,
    steps: &mut Vec<Step>,
) -> Option<u32> {
    let backups =
        memory.state.backups.as_ref().filter(|_| is_configured(context) && memory.is_readable())?;
    // `apply` does not stay to keep an interval, but a recovery must not be undone by the next Pod.
    let is_after_recovery = backups.time.is_none() && backups.recovered > 0;
    if context.goal != Some(Goal::Control) && !is_after_recovery {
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
        steps.extend(back_up(context, pod, memory));
    }
    Some(left.clamp(1, u32::MAX.into()) as u32)
}

/// The Pod that has to be backed up before it goes.
fn to_be_saved<'a>(
    context: &Context<'_>,
    live: &Live<'a>,
    memory: &Memory<'_>,
) -> Option<&'a Value> {
    let declared = &context.jenkins.spec.backup;
    let pod = live
        .any_pod()
        .filter(|_| is_configured(context) && declared.make_backup_before_pod_deletion)?;
    let sidecar =
        pod["status"]["containerStatuses"].item_where("name", &declared.container_name)?;
    let has_ended =
        live::has_ended(pod) || pod.is_terminating() || sidecar["state"]["terminated"].is_object();
    let (backups, home) = (memory.state.backups.as_ref()?, Some(home::identity(context, pod)));
    let has_history = backups.home == home || backups.inherited == home || !memory.is_readable();
    (has_history && !has_ended).then_some(pod)
}

/// Why the Pod must not be deleted, if its last backup could not be made.
pub(super) fn objection(
    context: &Context<'_>,
    live: &Live<'_>,
    memory: &Memory<'_>,
) -> Option<String> {
    let pod = to_be_saved(context, live, memory)?;
    let failure = match latest_attempt(context) {
        _ if !memory.is_readable() => "without its state, jenkube cannot number a backup".into(),
        Some((_, outcome)) => format!("the backup before its deletion failed: {}", outcome.err()?),
        None => restore::survey(context, pod).err()?,
    };
    let way_out = "to go on without a backup, turn `makeBackupBeforePodDeletion` off";
    Some(format!("{}; {way_out}", crate::diagnostic::printable(&failure)))
}

/// The steps that come before the Pod's deletion.
pub(super) fn before_deletion(
    context: &Context<'_>,
    live: &Live<'_>,
    memory: &mut Memory<'_>,
) -> Vec<Step> {
    let Some(pod) = to_be_saved(context, live, memory).filter(|_| !has_just_run(context)) else {
        return Vec::new();
    };
    let mut steps = Vec::new();
    if memory.state.backups.as_ref().is_some_and(|backups| backups.inherited.is_some()) {
        restore::take_over(context, pod, memory, &mut steps);
    }
    steps.extend(back_up(context, pod, memory));
    steps
}

pub(super) fn failure(context: &Context<'_>, memory: &Memory<'_>) -> Option<String> {
    memory.state.backups.as_ref().filter(|_| is_configured(context))?.failure.clone()
}

/// The operator's fields of `status`, with which it could carry on.
pub(super) fn status(context: &Context<'_>, pod: Option<&Value>, memory: &Memory<'_>) -> Value {
    let Some(backups) = memory.found().and_then(|state| state.backups.as_ref()) else {
        return json!({});
    };
    let home = pod.map(|pod| home::identity(context, pod));
    let is_settled = home.is_some() && (backups.home == home || backups.inherited == home);
    let restored = Some(backups.restored).filter(|it| *it != 0).unwrap_or(backups.last);
    json!({
        "lastBackup": backups.last,
        "pendingBackup": backups.last,
        "restoredBackup": if is_settled { restored } else { 0 },
    })
}
