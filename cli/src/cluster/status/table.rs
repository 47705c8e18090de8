//! The status of many Jenkins, with one line for each.

use jenkube::{Problem, Stage};

use super::{Status, age};
use crate::terminal;

const HEADER: [&str; 8] =
    ["NAMESPACE", "NAME", "VERSION", "READY", "PENDING", "BACKUP", "DISK", "PROBLEMS"];

pub(super) fn of(statuses: &[Status<'_>]) -> String {
    let table = terminal::table(HEADER, statuses.iter().map(row));
    let unwell = Vec::from_iter(statuses.iter().filter(|status| !status.is_well()));
    let Some(first) = unwell.iter().min_by_key(|status| status.causes.is_empty()) else {
        return table;
    };
    let summary = format!(
        "\n{} of {} need a look. For the details of the first, run `jenkube status`.\n",
        unwell.len(),
        statuses.len()
    );
    table + &first.subject.address.complete(&summary)
}

fn row(status: &Status<'_>) -> [String; 8] {
    let ready = match status.stage {
        None => "unknown",
        Some(_) if status.is_silent() => "no",
        Some(Stage::Ready) => "yes",
        Some(Stage::Stopped) => "stopped",
        Some(_) => "no",
    };
    let pending = status.pending.or(status.has_changes.then_some("changes"));
    let backup = match (status.last_backup, status.health()) {
        (Some(last), _) => last.age_seconds.map_or("yes".into(), age),
        (None, Some(health)) if health.has_backups => "none yet".into(),
        (None, Some(_)) => "none".into(),
        (None, None) => String::new(),
    };
    [
        status.namespace.into(),
        status.name.into(),
        status.version.unwrap_or_default().into(),
        ready.into(),
        pending.unwrap_or_default().into(),
        backup,
        status.disk_used_percent.map(|percent| format!("{percent}%")).unwrap_or_default(),
        Problem::codes(&status.causes),
    ]
}
