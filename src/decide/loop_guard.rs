//! Keeps restarts from looping: a cure is tried once, and a Pod that keeps ending is replaced ever
//! more slowly.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::change::ClassifiedChange;
use crate::json::{Gather, Timestamp, ValueExt, digest, to_json};
use crate::observe::context::Context;
use crate::observe::live;
use crate::observe::state::{Attempt, EndedPods, StateStore, StoredState};
use crate::plan::{Rule, Verdict};

const FIRST_DELAY_SECONDS: i64 = 10;
const LONGEST_DELAY_SECONDS: i64 = 300;
/// A Pod that stays healthy this long shows that the last restart helped. Some changes are made to
/// a Pod only after it is ready, so readiness alone does not.
const PROBATION_SECONDS: i64 = 600;

pub(super) enum GuardResult {
    Keep { recheck_after_seconds: Option<u32> },
    Recreate(RestartRecord),
    BackOff { seconds: u32 },
    TriedAlready,
    NoState,
}

/// What the state has to say of a restart, before the Pod is replaced.
#[derive(Clone)]
pub(crate) struct RestartRecord {
    attempt: Option<Attempt>,
    backoff: Option<EndedPods>,
}

impl RestartRecord {
    fn of(state: &StoredState) -> Self {
        Self { attempt: state.attempt.clone(), backoff: state.backoff.clone() }
    }

    pub(crate) fn store(self, state: &mut StoredState) {
        state.attempt = self.attempt;
        state.backoff = self.backoff;
    }
}

/// Says whether the findings may restart Jenkins. `is_delivered` says that `pod` may well have been
/// made from the present spec, whatever it looks like.
pub(super) fn rule(
    context: &Context<'_>,
    pod: &Value,
    findings: &[ClassifiedChange],
    is_delivered: bool,
    state: &mut StateStore<'_>,
) -> GuardResult {
    let deciding = findings.iter().filter(|finding| finding.verdict == Verdict::Recreate);
    let all: BTreeSet<Rule> = deciding.map(|finding| finding.rule).gather();
    // The request goes with the Pod, so it cannot loop.
    if all.contains(&Rule::Requested) {
        return GuardResult::Recreate(RestartRecord::of(state));
    }
    let has_ended = all.contains(&Rule::PodEnded);
    let edit = all.contains(&Rule::SpecChanged).then(|| edit_digest(findings));
    let mut rules: BTreeSet<Rule> =
        all.into_iter().filter(|it| !matches!(it, Rule::PodEnded | Rule::SpecChanged)).gather();
    let now = context.now();
    let is_readable = state.is_readable();
    let mut record = RestartRecord::of(state);
    let covering = state.attempt.as_ref().filter(|attempt| {
        rules.is_subset(&attempt.rules) && (edit.is_none() || attempt.edit == edit)
    });
    // The same Pod again means that the last plan stopped before its delete.
    let is_noted = covering.is_some_and(|attempt| attempt.pod_uid == pod.uid());
    let was_tried = covering.is_some() && !is_noted && (edit.is_none() || is_delivered);
    let is_new_edit = edit.is_some() && !was_tried;
    if is_new_edit {
        record.backoff = None;
    } else if has_ended {
        if let Some(seconds) = back_off(&mut record.backoff, pod, now) {
            return GuardResult::BackOff { seconds };
        }
    } else if rules.is_empty() && edit.is_none() {
        let verified_at = if context.snapshot.knows_plugins() { now } else { None };
        return GuardResult::Keep {
            recheck_after_seconds: forget_once_healthy(state, pod, verified_at),
        };
    } else if !is_readable {
        return GuardResult::NoState;
    } else if was_tried {
        return GuardResult::TriedAlready;
    }
    if !is_noted && (edit.is_some() || !rules.is_empty()) {
        if !is_new_edit && let Some(earlier) = record.attempt.take() {
            rules.extend(earlier.rules);
        }
        record.attempt = Some(Attempt { pod_uid: pod.uid().to_owned(), rules, edit, time: now });
    }
    GuardResult::Recreate(record)
}

/// Of what the user asked for alone, so that it is the same under every release.
fn edit_digest(findings: &[ClassifiedChange]) -> String {
    let edits = findings.iter().filter(|finding| finding.rule == Rule::SpecChanged);
    digest(&to_json(
        &edits.map(|edit| json!([edit.change.path.to_string(), edit.change.to])).collect(),
    ))
}

/// The seconds left to wait; otherwise counts this Pod.
fn back_off(ended: &mut Option<EndedPods>, pod: &Value, now: Option<Timestamp>) -> Option<u32> {
    let (count, since) = match ended {
        Some(backoff) if backoff.pod_uid == pod.uid() => return None,
        Some(backoff) => (backoff.count, backoff.time),
        None => (0, None),
    };
    let delay = (FIRST_DELAY_SECONDS << count.saturating_sub(1).min(8)).min(LONGEST_DELAY_SECONDS);
    let left = since.zip(now).and_then(|(since, now)| seconds_left(delay, since, now));
    if left.is_none() {
        *ended = Some(EndedPods {
            pod_uid: pod.uid().to_owned(),
            count: count.saturating_add(1),
            time: now,
        });
    }
    left
}

/// Returns the seconds until there is something to forget.
fn forget_once_healthy(
    state: &mut StoredState,
    pod: &Value,
    now: Option<Timestamp>,
) -> Option<u32> {
    let now = now?;
    if !live::is_ready(pod) || (state.attempt.is_none() && state.backoff.is_none()) {
        return None;
    }
    let ready = pod["status"]["conditions"].item_where("type", "Ready");
    let times = [
        ready.and_then(|ready| ready["lastTransitionTime"].timestamp()),
        state.attempt.as_ref().and_then(|attempt| attempt.time),
        state.backoff.as_ref().and_then(|backoff| backoff.time),
    ];
    let left = seconds_left(PROBATION_SECONDS, times.into_iter().max()??, now);
    if left.is_none() {
        state.attempt = None;
        state.backoff = None;
    }
    left
}

/// Never more than `period`, whatever a skewed clock wrote.
fn seconds_left(period: i64, since: Timestamp, now: Timestamp) -> Option<u32> {
    let left = period - (now.as_second() - since.as_second()).max(0);
    u32::try_from(left).ok().filter(|left| *left > 0)
}
