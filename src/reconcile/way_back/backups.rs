//! How the CronJob of `persistence.backup` is doing, by its status and that of its Jobs.

use serde_json::Value;

use crate::diagnostic::printable;
use crate::json::{Timestamp, ValueExt};
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::state::StateStore;
use crate::plan::{Health, LastBackup, Problem, ProblemCode, Step, WaitFor};
use crate::reconcile::restart::{Gate, Restart};
use crate::render::inventory::BACKUPS;
use crate::render::restic::DEADLINE_SECONDS;

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
/// A Job whose Pod does not run after this long waits for something.
const START_SECONDS: i64 = 900;

/// What the exit codes of `scripts/backup/` mean.
const CAUSES: [(u8, &str); 8] = [
    (3, "some files of the home cannot be read"),
    (10, "there is no repository at that address"),
    (11, "another restic has locked the repository"),
    (12, "the password is wrong"),
    (20, "the repository cannot be reached, or its bucket does not exist"),
    (21, "the repository's Secret does not exist, or has no RESTIC_PASSWORD"),
    (22, "the home is empty, or is being copied or restored"),
    (23, "old backups cannot be pruned"),
];

fn jobs<'a>(context: &Context<'a>) -> Vec<&'a Value> {
    let mut jobs = context.with_prefix(Kind::JOB, "");
    jobs.retain(|job| context.layout().selects(job));
    jobs
}

/// A running backup keeps the home attached to its node. A new Jenkins Pod on another node would
/// wait for that, so the old one goes on serving instead.
pub(in crate::reconcile) fn gate(restart: &Restart<'_>, _: &mut StateStore<'_>) -> Gate {
    let running = jobs(restart.context).into_iter().find(|job| job["status"]["ready"] == 1);
    let Some(job) = running else { return Gate::Open };
    match restart.reason_to_hurry() {
        Some(why) => Gate::Skipped(why),
        None => Gate::Work(vec![Step::wait(job, WaitFor::Backup)]),
    }
}

/// Adds the last backup, and what is wrong with the backups.
pub(in crate::reconcile) fn report(context: &Context<'_>, health: &mut Health) {
    let (Some(cron_job), Some(now)) = (context.get_owned(&BACKUPS), context.now()) else { return };
    health.has_backups = true;
    let mut jobs = jobs(context);
    jobs.sort_by_key(|job| job.metadata("creationTimestamp").timestamp());
    let finished = jobs.iter().filter_map(|job| job["status"]["completionTime"].timestamp());
    let last = finished.chain(cron_job["status"]["lastSuccessfulTime"].timestamp()).max();
    let age = |time: Timestamp| now.seconds_since(time);
    if last.is_some() {
        health.last_backup = Some(LastBackup::new(0, last, Some(now)));
    }
    let kubectl = format!("kubectl -n {}", context.namespace);
    let failed = jobs.iter().rev().find_map(|job| Some((*job, failure(job)?)));
    if let Some((job, condition)) = failed
        && condition["lastTransitionTime"].timestamp() > last
    {
        let name = printable(job.name());
        let message = format!("the backup's Job {name} failed: {}", cause(condition));
        let help = format!(
            "run `{kubectl} logs job/{name}`, mend the cause, and run `jenkube backup now`"
        );
        let since = condition["lastTransitionTime"].timestamp();
        return health
            .add(Problem::new(ProblemCode::BackupFailed, message).help(help).since(since));
    }
    let is_waiting = |job: &&&Value| {
        let has_ended = job["status"]["completionTime"].is_string() || failure(job).is_some();
        let made = job.metadata("creationTimestamp").timestamp();
        !has_ended && job["status"]["ready"] != 1 && made.is_some_and(|it| age(it) > START_SECONDS)
    };
    let name = cron_job.name();
    let schedule = cron_job["spec"]["schedule"].text();
    let since = last.or(cron_job.metadata("creationTimestamp").timestamp());
    let (message, object) = if cron_job["spec"]["suspend"] == true {
        (
            format!("the CronJob {name} is suspended, so no backup is made"),
            format!("cronjob {name}"),
        )
    } else if let Some(job) = jobs.iter().find(is_waiting) {
        let name = printable(job.name());
        (format!("the backup's Job {name} has not started"), format!("job,pod -l job-name={name}"))
    } else if since.is_some_and(|it| age(it) > longest_gap(schedule) + DEADLINE_SECONDS) {
        let message = last.map_or("no backup has ever been made".into(), |last| {
            format!("no backup has been made since {last}")
        });
        (message, format!("cronjob {name}"))
    } else {
        return;
    };
    let help = format!("run `{kubectl} describe {object}`, and then `jenkube backup now`");
    health.add(Problem::new(ProblemCode::BackupOverdue, message).help(help).since(since));
}

/// The condition of a Job that has failed.
pub(in crate::reconcile) fn failure(job: &Value) -> Option<&Value> {
    job["status"]["conditions"].item_where("type", "Failed").filter(|it| it["status"] == "True")
}

/// The Job's `podFailurePolicy` puts the exit code into the condition's message.
pub(in crate::reconcile) fn cause(condition: &Value) -> String {
    let message = condition["message"].text();
    let known = CAUSES.iter().find(|(code, _)| message.contains(&format!(" exit code {code} ")));
    match (known, condition["reason"].text()) {
        (Some((_, cause)), _) => (*cause).into(),
        (None, "DeadlineExceeded") => {
            format!("it has not ended in {} hours", DEADLINE_SECONDS / HOUR)
        }
        (None, "BackoffLimitExceeded") => {
            "restic was killed three times, perhaps for its memory".into()
        }
        (None, _) => printable(message),
    }
}

/// No two times of a valid schedule are further apart than this.
fn longest_gap(schedule: &str) -> i64 {
    let is_limited = |field: &str| !["*", "?"].contains(&field);
    match Vec::from_iter(schedule.split_ascii_whitespace())[..] {
        ["@hourly"] => HOUR,
        ["@daily" | "@midnight"] => DAY,
        ["@weekly"] => 7 * DAY,
        ["@monthly"] => 31 * DAY,
        [_, _, _, month, _] if is_limited(month) => 366 * DAY,
        [_, _, day, _, _] if is_limited(day) => 62 * DAY,
        [_, _, _, _, weekday] if is_limited(weekday) => 7 * DAY,
        [_, hour, ..] if is_limited(hour) => DAY,
        [_, _, ..] => HOUR,
        _ => 366 * DAY,
    }
}
