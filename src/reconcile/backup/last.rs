//! The gates that make a backup before a Pod is deleted.

use serde_json::Value;

use super::{back_up, is_settled, latest_attempt, recognise, sidecar};
use crate::decide::PodDecision;
use crate::diagnostic::printable;
use crate::observe::context::Context;
use crate::observe::home::{self, Fate};
use crate::observe::live::{self, LiveWorkload};
use crate::observe::state::StateStore;
use crate::plan::{Problem, ProblemCode};
use crate::reconcile::restart::{Gate, Restart};

/// Why the Pod goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::reconcile) enum Occasion {
    Restart,
    Removal,
}

/// The Pod, if it has to be backed up before it goes, and can be.
fn to_be_saved<'a>(
    context: &Context<'_>,
    occasion: Occasion,
    live: &LiveWorkload<'a>,
    state: &StateStore<'_>,
) -> Option<&'a Value> {
    let spec = &context.jenkins.spec;
    let pod = live.any_pod()?;
    let is_wanted = match occasion {
        Occasion::Restart => home::wants_last_backup(context, pod),
        Occasion::Removal => spec.backup.make_backup_before_pod_deletion != Some(false),
    };
    let can_run = live::is_running(pod, sidecar(context, pod, &spec.backup.container_name));
    let has_history = is_settled(context, pod, state)
        || recognise(context, pod, state).is_some()
        || !state.is_readable();
    (spec.has_backups() && is_wanted && can_run && has_history).then_some(pod)
}

pub(in crate::reconcile) fn is_possible(
    context: &Context<'_>,
    occasion: Occasion,
    live: &LiveWorkload<'_>,
    state: &StateStore<'_>,
) -> bool {
    to_be_saved(context, occasion, live, state).is_some()
}

/// Says so if the last backup that the spec asks for cannot be made.
pub(in crate::reconcile) fn correct_forecast(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &mut PodDecision,
    state: &StateStore<'_>,
) {
    let is_wanted = live.any_pod().is_some_and(|pod| home::wants_last_backup(context, pod));
    if is_possible(context, Occasion::Restart, live, state) || !is_wanted {
        return;
    }
    if decided.home.fate == Fate::BackedUp {
        decided.home.fate = Fate::Dropped;
    }
    decided.notes.push(NOT_POSSIBLE.into());
}

pub(in crate::reconcile) const NOT_POSSIBLE: &str = "No last backup is made: the Pod has no \
    running sidecar for it, or the history has not been restored into its home.";

/// After a failure the backup comes before the wait for builds, so that builds go on while it fails.
pub(in crate::reconcile) fn retry(restart: &Restart<'_>, state: &mut StateStore<'_>) -> Gate {
    let has_failed = state.backups.as_ref().is_some_and(|it| it.failure.is_some());
    if has_failed { before_restart(restart, state) } else { Gate::Open }
}

pub(in crate::reconcile) fn before_restart(
    restart: &Restart<'_>,
    state: &mut StateStore<'_>,
) -> Gate {
    gate(restart, Occasion::Restart, state)
}

pub(in crate::reconcile) fn before_removal(
    restart: &Restart<'_>,
    state: &mut StateStore<'_>,
) -> Gate {
    gate(restart, Occasion::Removal, state)
}

fn gate(restart: &Restart<'_>, occasion: Occasion, state: &mut StateStore<'_>) -> Gate {
    let Restart { context, live, .. } = restart;
    let Some(pod) = to_be_saved(context, occasion, live, state) else { return Gate::Open };
    let refuse = |failure: &str| {
        let way_out = "to go on without a backup, set `makeBackupBeforePodDeletion: false`";
        Gate::Refuse(Problem::new(ProblemCode::BackupFailed, printable(failure)).help(way_out))
    };
    if !state.is_readable() {
        return refuse("jenkube cannot read its state ConfigMap, and so cannot number a backup");
    }
    match latest_attempt(context) {
        Some((_, Ok(()))) => Gate::Open,
        Some((_, Err(cause))) => refuse(&format!("the backup before its deletion failed: {cause}")),
        None => match recognise(context, pod, state) {
            Some(question) => Gate::Work(vec![question]),
            None => back_up(context, pod, state).map_or_else(|it| refuse(&it.message), Gate::Work),
        },
    }
}
