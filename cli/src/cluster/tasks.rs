//! What `backup`, `restore`, `history` and `rollback` share: one Jenkins, and work that is cleaned up.

use std::time::Duration;

use jenkube::reconcile::{Target, Tasks};
use jenkube_adapter::{Adapter, Error};

use super::progress::Reporter;
use super::{ClusterSession, stop_signal};
use crate::{Failure, terminal};

const CLEAN_UP_TIMEOUT: Duration = Duration::from_secs(90);

pub(super) fn only_target(session: &ClusterSession) -> Result<Target<'_>, Failure> {
    let mut targets = session.targets()?;
    let only = targets.pop().filter(|_| targets.is_empty());
    only.ok_or(Failure::Usage("the file has several Jenkins: give the name of one, with `-n`"))
}

/// Runs `work` until it ends, times out or is interrupted, and then deletes its Pods.
pub(super) async fn run<'a, T>(
    tasks: &mut Tasks<'a, Adapter>,
    limit: Duration,
    work: impl AsyncFnOnce(&mut Tasks<'a, Adapter>, &Reporter) -> Result<T, Error>,
) -> Result<T, Failure> {
    let reporter = Reporter::new();
    let stop = stop_signal()?;
    let outcome = tokio::select! {
        outcome = work(tasks, &reporter) => outcome.map_err(Failure::from),
        () = tokio::time::sleep(limit) => Err(Failure::Other(format!("gave up after {} s", limit.as_secs()))),
        () = stop => Err(Failure::Other("interrupted".into())),
    };
    clean_up(tasks.clean_up()).await?;
    outcome
}

/// A failure is only a warning, and a second interrupt ends the wait.
pub(super) async fn clean_up(work: impl Future<Output = Result<(), Error>>) -> Result<(), Failure> {
    let stop = stop_signal()?;
    tokio::select! {
        done = work => done.unwrap_or_else(|error| terminal::print_warning(&error.to_string())),
        () = tokio::time::sleep(CLEAN_UP_TIMEOUT) => terminal::print_warning("the cluster has not finished cleaning up"),
        () = stop => {}
    }
    Ok(())
}

/// Rows of cells, in columns that are as wide as their content.
pub(super) fn table<const N: usize>(heading: [&str; N], rows: Vec<[String; N]>) -> String {
    let rows = [vec![heading.map(str::to_owned)], rows].concat();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths = Vec::from_iter((0..N).filter_map(width));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  "));
        String::from_iter(cells).trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
