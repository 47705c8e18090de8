//! Keeps the stored counters up to date, and finds out whether a home has the history of the backups.

use serde_json::Value;

use super::latest_attempt;
use crate::json::ValueExt;
use crate::observe::context::Context;
use crate::observe::home::{self, Identity, LastHome, Place};
use crate::observe::live::LiveWorkload;
use crate::observe::state::{Backups, StateStore};
use crate::reconcile::identify;

/// Takes in the operator's counters, and what the last command did. It comes before any status is
/// written, because that replaces the operator's.
pub(in crate::reconcile) fn update_state(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    state: &mut StateStore<'_>,
) {
    let spec = &context.jenkins.spec;
    if !spec.has_restore() && state.backups.is_none() {
        return;
    }
    let stored = state.backups.take();
    let mut backups = stored.unwrap_or_else(|| first_counters(context, live, state));
    if spec.has_restore() && spec.restore.recovery_once == 0 {
        backups.recovered = 0;
    }
    if let (Some(pod), Some(Ok(identity))) = (live.any_pod(), identify::of_the_home(context)) {
        take_in(context, pod, identity, &mut backups);
    }
    match latest_attempt(context) {
        Some((number, Ok(()))) if number > backups.last => {
            backups.last = number;
            backups.time = context.now();
            backups.failure = None;
            backups.finished = context.now();
        }
        Some((number, Err(cause))) => {
            let failure = Some(format!("backup {number} failed: {cause}"));
            if failure != backups.failure {
                backups.time = context.now();
                backups.failure = failure;
            }
        }
        _ => {}
    }
    state.backups = Some(backups);
}

/// Settles the home of `pod` if its identity shows that it has the history.
fn take_in(context: &Context<'_>, pod: &Value, identity: &Identity, backups: &mut Backups) {
    let recovery = context.jenkins.spec.restore.recovery_once;
    if backups.history.is_none() && identity.recoveries.contains(&recovery) {
        backups.recovered = recovery;
    }
    let place = Place::of(pod);
    // The identity is not on the volume of the jobs, so it does not vouch for them.
    let lacks_its_jobs = place.inside.contains_key("jobs") && !identity.has_jobs;
    let is_the_same = identity.is_backed_up
        && backups.history.as_ref().is_none_or(|id| *id == identity.id)
        && !lacks_its_jobs;
    let has_kept_its_jobs = place.claim.is_empty()
        && place.has_lasting_jobs_volume()
        && identity.has_jobs
        && backups.home.is_some();
    let is_settled = home::is_settled(context, pod, backups) || is_the_same || has_kept_its_jobs;
    if is_settled && identity.is_whole() {
        backups.settle(pod.uid(), &identity.id);
    }
}

/// For a Jenkins that is new, that had no backups so far, or whose state is lost.
fn first_counters(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    state: &StateStore<'_>,
) -> Backups {
    let status = context.stored_resource().map_or(&Value::Null, |resource| &resource["status"]);
    let [last, pending, restored] = ["lastBackup", "pendingBackup", "restoredBackup"]
        .map(|key| status[key].as_i64().unwrap_or(0));
    let mut backups = Backups { last, taken: last.max(pending), restored, ..Backups::default() };
    // A Pod is configured only after its restore.
    let configured = status["baseConfigurationCompletedTime"].timestamp();
    let is_restored =
        |pod: &&Value| restored != 0 && pod.metadata("creationTimestamp").timestamp() <= configured;
    backups.home = live.any_pod().filter(is_restored).map(|pod| pod.uid().to_owned());
    // The operator takes `recoveryOnce` out once it has acted, where jenkube leaves the spec alone.
    let is_from_the_operator = LastHome::noted(context).is_none() && last > 0;
    let is_pending = is_from_the_operator && backups.home.is_none();
    let has_run = live.any_pod().is_some() || home::has_served(context);
    if !state.exists() && has_run && !is_pending {
        backups.recovered = context.jenkins.spec.restore.recovery_once;
    }
    backups
}
