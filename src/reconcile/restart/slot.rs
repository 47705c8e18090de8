//! The gate `max-restarts`: a controller restarts only so many Jenkins for edits at once.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Gate, Restart};
use crate::json::{Timestamp, ValueExt};
use crate::observe::context::Context;
use crate::observe::state::StateStore;
use crate::plan::{Decision, Delay, Health, Plan, PodPlan, Rule, Stage, Verdict};
use crate::reconcile::{Goal, request};

/// A Jenkins that is not ready again after this long stops holding the others up.
const LONGEST_SECONDS: i64 = 3600;
pub(in crate::reconcile) const GATE: &str = "max-restarts";
const RECHECK_SECONDS: u32 = 5;

type Held = BTreeMap<(String, String), Option<i64>>;

/// The Jenkins that a controller is restarting for an edit. The default has no limit.
#[derive(Debug, Default)]
pub(in crate::reconcile) struct RestartSlots {
    /// 0 for no limit.
    most: usize,
    /// By namespace and name, when each was last seen to hold its slot. `None` until a plan is made.
    held: Mutex<Held>,
}

impl RestartSlots {
    /// With room for `most` Jenkins, or with 0 for any number.
    pub(in crate::reconcile) fn new(most: usize) -> Self {
        Self { most, ..Self::default() }
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the plan may run. If it needs a slot, this takes one.
    pub(in crate::reconcile) fn admit(&self, plan: &Plan, now: i64) -> bool {
        if !plan.needs_a_slot {
            return true;
        }
        let key = (plan.namespace.clone(), plan.name.clone());
        let mut held = self.held();
        held.retain(|_, seen| now - *seen.get_or_insert(now) < LONGEST_SECONDS);
        let has_room = self.most == 0 || held.len() < self.most || held.contains_key(&key);
        held.extend(has_room.then_some((key, Some(now))));
        has_room
    }

    /// Takes over the slot of a restart that the last controller has begun.
    pub(in crate::reconcile) fn inherit(&self, namespace: &str, name: &str) {
        self.held().insert((namespace.into(), name.into()), None);
    }

    /// Notes when a Jenkins was seen to hold a slot, or with `None` that it holds none.
    pub(in crate::reconcile) fn note(&self, namespace: &str, name: &str, seen: Option<i64>) {
        let key = (namespace.to_owned(), name.to_owned());
        match seen {
            Some(_) => self.held().insert(key, seen),
            None => self.held().remove(&key),
        };
    }
}

/// A restart that someone has asked for, or that a Jenkins needs to come back, takes no slot.
pub(in crate::reconcile) fn is_needed(restart: &Restart<'_>) -> bool {
    let Restart { context, goal, live, decided, .. } = restart;
    let causes = || decided.pod.differences.iter().filter(|it| it.verdict == Verdict::Recreate);
    let is_asked_for = causes().any(|cause| cause.rule == Rule::Requested)
        || live.any_pod().is_some_and(|pod| request::is_for_now(context, pod));
    *goal == Goal::Control
        && decided.restarts_now()
        && causes().any(|cause| cause.rule == Rule::SpecChanged)
        && !is_asked_for
        && restart.reason_to_hurry().is_none()
}

pub(super) fn gate(restart: &Restart<'_>, _: &mut StateStore<'_>) -> Gate {
    if !restart.context.snapshot.has_no_restart_slot || !is_needed(restart) {
        return Gate::Open;
    }
    Gate::NotBefore(Delay {
        gate: GATE,
        until: "until the jenkube controller has restarted other Jenkins (`--max-restarts`)".into(),
        short: "queued".into(),
        opens: None,
        seconds: RECHECK_SECONDS,
    })
}

/// A slot is held until Jenkins is ready again. The status has this time, for the next controller.
pub(in crate::reconcile) fn held_since(
    context: &Context<'_>,
    decided: &PodPlan,
    health: &Health,
    is_needed: bool,
) -> Option<Timestamp> {
    let now = context.now()?;
    let noted = context.stored_resource()?["status"]["restartingSince"].timestamp();
    if is_needed {
        return noted.or(Some(now));
    }
    let is_under_way = decided.decision == Decision::Recreate
        || matches!(health.stage, Stage::Starting | Stage::Configuring);
    noted.filter(|since| is_under_way && now.seconds_since(*since) < LONGEST_SECONDS)
}
