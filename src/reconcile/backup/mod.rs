//! Backups and restores, through the user's sidecar.
//!
//! Three rules keep history safe. A number is stored as taken before its command runs, so none is
//! used twice. A home is backed up only once it is settled: the history has been restored into it,
//! or there was none. And only a home whose identity shows no history is restored unasked.

mod counters;
mod last;
mod restore;

use serde_json::Value;

pub(super) use self::counters::update_state;
pub(super) use self::last::{
    NOT_POSSIBLE, Occasion, before_removal, before_restart, correct_forecast, is_possible, retry,
};
pub(super) use self::restore::{awaits_restore, has_history, restore_if_needed};
use super::identify;
use crate::hide::Payload;
use crate::json::ValueExt;
use crate::observe::context::Context;
use crate::observe::home;
use crate::observe::live::{self, LiveWorkload};
use crate::observe::reply::Reply;
use crate::observe::state::StateStore;
use crate::plan::{Action, Problem, ProblemCode, Question, Step};
use crate::spec::Handler;
use crate::spec::layout::HOME_VOLUME;
use crate::steps::builder::PlanBuilder;

const DEFAULT_INTERVAL_SECONDS: i64 = 30;
/// A backup is overdue after two intervals and this.
const GRACE_SECONDS: i64 = 300;
/// For how long a backup that another Jenkins has made is a problem.
const SHARED_SECONDS: i64 = 24 * 3600;

fn is_settled(context: &Context<'_>, pod: &Value, state: &StateStore<'_>) -> bool {
    state.backups.as_ref().is_some_and(|backups| home::is_settled(context, pod, backups))
}

/// The step that finds out whether the home of `pod` is settled, if that is still open.
fn recognise(context: &Context<'_>, pod: &Value, state: &StateStore<'_>) -> Option<Step> {
    let is_unknown = state.backups.iter().any(|it| it.is_unknown_in(pod));
    let is_open = !is_settled(context, pod, state) && !is_unknown && state.is_readable();
    let can_ask = live::is_jenkins_running(pod) && identify::of_the_home(context).is_none();
    (is_open && can_ask).then(|| identify::ask(context, pod, state))
}

/// Whether this round has run a command of a backup.
pub(super) fn has_begun(context: &Context<'_>) -> bool {
    latest_attempt(context).is_some() || context.snapshot.is_answered(Question::LatestBackup)
}

/// The backup that ran in this round, if any.
fn latest_attempt(context: &Context<'_>) -> Option<(i64, Result<(), String>)> {
    let number = context.snapshot.answered().find_map(|question| match question {
        Question::Backup(number) => Some(number),
        _ => None,
    })?;
    let outcome = context.snapshot.reply(Question::Backup(number))?;
    Some((number, outcome.map(drop).map_err(|it| context.redact(&it.cause))))
}

/// The container of `pod` that the spec calls `declared`. An edit may have renamed it.
fn sidecar<'a>(context: &Context<'_>, pod: &'a Value, declared: &'a str) -> &'a str {
    let running = &pod["spec"]["containers"];
    if running.item_where("name", declared).is_some() {
        return declared;
    }
    let wanted = &context.jenkins.spec.master.containers;
    let image = wanted.iter().find(|it| it.name == declared).map(|it| it.image.as_str());
    let renamed = running.items().iter().filter(|container| {
        let mounts_home = container["volumeMounts"].item_where("name", HOME_VOLUME).is_some();
        let is_removed = wanted.iter().all(|it| container["name"] != it.name);
        is_removed && (mounts_home || container["image"].as_str() == image)
    });
    match Vec::from_iter(renamed)[..] {
        [only] => only["name"].text(),
        _ => declared,
    }
}

/// Runs one of the sidecar's actions, with the number of a backup as its last argument.
fn exec(
    context: &Context<'_>,
    pod: &Value,
    container: &str,
    action: &Handler,
    number: Option<i64>,
) -> Step {
    let command =
        action.exec.command.iter().flatten().cloned().chain(number.map(|it| it.to_string()));
    let action = Action::Exec {
        uid: pod.uid().into(),
        container: sidecar(context, pod, container).into(),
        command: Payload::new(command.collect()),
    };
    Step::new(pod, action)
}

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

/// The steps of one backup. The sidecar is asked first, because others may have used a number too.
fn back_up(
    context: &Context<'_>,
    pod: &Value,
    state: &mut StateStore<'_>,
) -> Result<Vec<Step>, Problem> {
    let backups = state.backups.get_or_insert_default();
    let knows_its_count = backups.finished.is_some();
    let mut steps = Vec::new();
    match latest_backup(context, pod) {
        Ok(LatestBackup::Ask(step)) => steps.push(*step),
        Ok(LatestBackup::Latest(latest)) if latest > backups.taken.max(backups.last) => {
            backups.taken = latest;
            backups.shared = context.now().filter(|_| knows_its_count);
        }
        Err(problem) if !knows_its_count => return Err(problem),
        Ok(_) | Err(_) => {}
    }
    let number = backups.taken.max(backups.last).saturating_add(1);
    if steps.is_empty() {
        backups.taken = number;
        let times = context.now().zip(backups.shared);
        if times.is_some_and(|(now, then)| now.as_second() - then.as_second() > SHARED_SECONDS) {
            backups.shared = None;
        }
    }
    let declared = &context.jenkins.spec.backup;
    let step = exec(context, pod, &declared.container_name, &declared.action, Some(number));
    steps.push(step.asking(Question::Backup(number)).because(format!("make backup {number}")));
    Ok(steps)
}

fn interval(context: &Context<'_>) -> i64 {
    Some(context.jenkins.spec.backup.interval)
        .filter(|it| *it > 0)
        .unwrap_or(DEFAULT_INTERVAL_SECONDS)
}

/// Adds a backup of a settled home if one is due. Returns the seconds until the next.
pub(super) fn on_interval(
    context: &Context<'_>,
    pod: &Value,
    out: &mut PlanBuilder<'_>,
) -> Option<u32> {
    let spec = &context.jenkins.spec;
    if !spec.has_backups() || !out.state.is_readable() {
        return None;
    }
    if !is_settled(context, pod, &out.state) {
        out.extend(recognise(context, pod, &out.state));
        return None;
    }
    let backups = out.state.backups.as_ref()?;
    let times = backups.time.zip(context.now());
    let age = times.map(|(time, now)| (now.as_second() - time.as_second()).max(0));
    let left = age.map_or(0, |age| interval(context) - age);
    if left > 0 {
        return Some(left.min(u32::MAX.into()) as u32);
    }
    let can_run = live::is_running(pod, sidecar(context, pod, &spec.backup.container_name));
    if can_run && latest_attempt(context).is_none() {
        match back_up(context, pod, &mut out.state) {
            Ok(steps) => out.extend(steps),
            Err(problem) => {
                let backups = out.state.backups.get_or_insert_default();
                backups.failure = Some(problem.message);
                backups.time = context.now();
            }
        }
    }
    Some(interval(context).min(u32::MAX.into()) as u32)
}

/// Jenkins' own Pod, unless that is being deleted.
fn own_pod<'a>(context: &Context<'_>, live: &LiveWorkload<'a>) -> Option<&'a Value> {
    live.any_pod().filter(|pod| !pod.is_terminating() && context.layout().selects(pod))
}

/// Backs a settled home up while the spec is not applied. Returns the seconds until the next time.
pub(super) fn while_blocked(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    out: &mut PlanBuilder<'_>,
) -> Option<u32> {
    on_interval(context, own_pod(context, live)?, out)
}

/// The same for a valid spec, which may first restore into a new home.
pub(super) fn restore_while_blocked(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    out: &mut PlanBuilder<'_>,
) -> Option<u32> {
    let pod = own_pod(context, live)?;
    let recovery = context.jenkins.spec.restore.recovery_once;
    let is_recovering = ![0, out.state.backups.as_ref()?.recovered].contains(&recovery);
    if live::is_ready(pod) && !is_recovering && restore_if_needed(context, pod, out) != Ok(true) {
        return Some(interval(context).min(u32::MAX.into()) as u32);
    }
    on_interval(context, pod, out)
}

/// Says that the last backup failed, or that none has been made for too long.
pub(super) fn problems(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    state: &StateStore<'_>,
) -> Vec<Problem> {
    let spec = &context.jenkins.spec;
    let (true, Some(backups)) = (spec.has_backups(), &state.backups) else {
        return Vec::new();
    };
    // After a restore, the home has nothing that a backup lacks.
    let saved = if backups.failure.is_some() { backups.finished } else { backups.time };
    let limit = interval(context).saturating_mul(2).saturating_add(GRACE_SECONDS);
    let times = saved.zip(context.now());
    let overdue = times.filter(|(saved, now)| now.as_second() - saved.as_second() > limit);
    let overdue = overdue.zip(live.any_pod()).map(|((saved, _), pod)| {
        let container = sidecar(context, pod, &spec.backup.container_name);
        let message = format!("a backup is overdue, since none has been made after {saved}");
        let problem = Problem::new(ProblemCode::BackupOverdue, message).since(Some(saved));
        if !live::is_running(pod, container) {
            problem.help(format!("the container {container} is not running, so read its log"))
        } else if backups.failure.is_none() {
            problem.help("`jenkube apply` makes one each time, and `jenkube run` on the interval")
        } else {
            problem
        }
    });
    let failed = backups.failure.as_ref().map(|it| Problem::new(ProblemCode::BackupFailed, it));
    let failed = failed.map(|problem| problem.since(backups.time));
    let shared = backups.shared.map(|time| {
        let message = format!("at {time}, the sidecar had a backup that this Jenkins did not make");
        Problem::new(ProblemCode::BackupsShared, message).since(Some(time))
    });
    failed.into_iter().chain(overdue).chain(shared).collect()
}
