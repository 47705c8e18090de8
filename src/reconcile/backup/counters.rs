//! Keeps the stored counters up to date, and finds out about a home that is older than they are.

use serde_json::Value;

use super::latest_attempt;
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::home;
use crate::observe::live::LiveWorkload;
use crate::observe::state::{Backups, CarryOver, CopyStage, StateStore};
use crate::steps::token;

/// Takes in the operator's counters, and what the last command did. It comes before any status is
/// written, because that replaces the operator's.
pub(in crate::reconcile) fn update_state(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    state: &mut StateStore<'_>,
) {
    if let (Some(moved), Some(backups)) = (state.carry_over.clone(), &mut state.backups) {
        follow(backups, &moved, context, live);
    }
    if !context.jenkins.spec.has_backups() {
        state.backups.iter_mut().for_each(|backups| backups.new_claim = None);
        return;
    }
    let stored = state.backups.take();
    let mut backups = stored.unwrap_or_else(|| first_counters(context, live, state));
    if context.jenkins.spec.restore.recovery_once == 0 {
        backups.recovered = 0;
    }
    if let Some(pod) = live.any_pod() {
        let home = Some(home::identity(context, pod));
        let is_settled = backups.home == home || backups.inherited == home;
        if !is_settled && !is_new(context, pod, &backups, state) {
            backups.unknown = home;
        }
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

/// Whether the home of `pod` is known to have had no history. Only such a home is restored unasked.
fn is_new(context: &Context<'_>, pod: &Value, backups: &Backups, state: &StateStore<'_>) -> bool {
    // A Pod is configured, and gets its token, only after its restore.
    let is_in_use = state.configured_before(pod).is_some() || token::is_of(context, pod);
    let is_on_an_empty_volume =
        home::claim_of(pod).is_none_or(|claim| backups.new_claim.as_deref() == Some(claim));
    is_on_an_empty_volume && !is_in_use
}

/// Notes that this plan creates the home's claim empty, so that the latest backup goes into it.
pub(in crate::reconcile) fn note_new_claim(context: &Context<'_>, state: &mut StateStore<'_>) {
    let spec = &context.jenkins.spec;
    let claim = context.layout().home_claim();
    let is_created = context.jenkins.intent.home_claim == claim
        && context.get(Kind::CLAIM, &claim).is_none()
        && spec.persistence.as_ref().is_none_or(|it| it.data_source.is_none());
    if let Some(backups) = &mut state.backups
        && spec.has_backups()
        && is_created
    {
        backups.new_claim = Some(claim);
    }
}

/// Moves what is known of a home to its new claim, once Jenkins is to start from that claim.
fn follow(
    backups: &mut Backups,
    moved: &CarryOver,
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
) {
    backups.new_claim.take_if(|claim| *claim == moved.claim);
    let Some(subject) = live.subject() else { return };
    if home::claim_of(subject) != Some(&moved.claim) || moved.stage == CopyStage::Started {
        return;
    }
    let new = home::identity(context, subject);
    for home in [&mut backups.home, &mut backups.inherited, &mut backups.unknown] {
        if home.as_ref() == Some(&moved.home) {
            *home = Some(new.clone());
        }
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
    let Some(pod) = live.any_pod() else {
        let claim = context.get(Kind::CLAIM, &context.jenkins.intent.home_claim);
        let used = claim.filter(|claim| claim["status"]["phase"] == "Bound");
        backups.unknown = used.map(|claim| claim.uid().to_owned());
        return backups;
    };
    // A Pod is configured, and gets its token, only after its restore.
    let created = pod.metadata("creationTimestamp").timestamp();
    let is_in_use = (restored != 0
        && created <= status["baseConfigurationCompletedTime"].timestamp())
        || state.configured_before(pod).is_some()
        || token::is_of(context, pod);
    let is_unrestored = last > 0 && home::claim_of(pod).is_none();
    let home = Some(home::identity(context, pod));
    if is_in_use {
        backups.inherited = home;
    } else if !is_unrestored {
        backups.unknown = home;
    }
    // It may have been acted on long ago, and only the user's file still has it.
    if !state.exists() && (is_in_use || !is_unrestored) {
        backups.recovered = context.jenkins.spec.restore.recovery_once;
    }
    backups
}
