//! The commands that talk to a cluster, through the adapter.

mod backup;
mod change;
mod doctor;
mod drift;
mod history;
mod password;
mod progress;
mod rehearse;
mod release;
mod restore;
mod rollback;
mod run;
mod session;
mod status;
mod tally;
mod tasks;

pub(crate) use self::backup::backup;
pub(crate) use self::change::change;
pub(crate) use self::doctor::doctor;
pub(crate) use self::drift::drift;
pub(crate) use self::history::history;
pub(crate) use self::password::password;
pub(crate) use self::rehearse::rehearse;
pub(crate) use self::release::deployed_release;
pub(crate) use self::restore::restore;
pub(crate) use self::rollback::rollback;
pub(crate) use self::run::run;
pub(crate) use self::session::{ClusterSession, Need, Subject, names_a_jenkins};
pub(crate) use self::status::status;
pub(crate) use self::tally::Tally;
use crate::Failure;

/// The other commands start no runtime, and so start faster.
pub(crate) fn block_on<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let runtime = tokio::runtime::Runtime::new().map_err(|it| Failure::Other(it.to_string()))?;
    let outcome = runtime.block_on(work);
    // A question may still be waiting for its answer.
    runtime.shutdown_background();
    outcome
}

/// Listens from now on, and resolves on Ctrl-C, SIGTERM or a closed terminal.
#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()> + Send + 'static, Failure> {
    use tokio::signal::unix::{SignalKind, signal};

    let listen = |kind| {
        signal(kind).map_err(|it| Failure::Other(format!("cannot listen for signals: {it}")))
    };
    let mut interrupt = listen(SignalKind::interrupt())?;
    let mut terminate = listen(SignalKind::terminate())?;
    let mut hangup = listen(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {}, _ = hangup.recv() => {} }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> Result<impl Future<Output = ()> + Send + 'static, Failure> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
