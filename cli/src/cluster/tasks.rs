//! What `backup`, `doctor`, `restore`, `history` and `rollback` share: work that is followed, and cleaned up.

use std::time::Duration;

use jenkube::reconcile::Tasks;
use jenkube_adapter::{Adapter, Error};

use super::progress::Reporter;
use super::{Subject, stop_signal};
use crate::{Failure, terminal};

const CLEAN_UP_TIMEOUT: Duration = Duration::from_secs(90);

/// Runs `work` until it ends, times out or is interrupted, and then deletes its Pods.
pub(super) async fn run<'a, T>(
    tasks: &mut Tasks<'a, Adapter>,
    subject: &Subject<'_>,
    limit: Duration,
    work: impl AsyncFnOnce(&mut Tasks<'a, Adapter>, &Reporter) -> Result<T, Error>,
) -> Result<T, Failure> {
    let reporter = Reporter::new(subject);
    let stop = stop_signal()?;
    let outcome = tokio::select! {
        outcome = work(tasks, &reporter) => outcome.map_err(Failure::from),
        () = tokio::time::sleep(limit) => Err(Failure::Other(format!("gave up after {} s", limit.as_secs()))),
        () = stop => Err(Failure::Interrupted("interrupted")),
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
