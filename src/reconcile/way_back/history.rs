//! The last changes and restarts, in a key of the state ConfigMap. `docs/reference/stored-formats.md`
//! describes it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::failed_start;
use crate::decide::PodDecision;
use crate::json::{Timestamp, ValueExt, digest, to_json, to_value, versioned};
use crate::observe::context::Context;
use crate::observe::live::{self, LiveWorkload};
use crate::observe::state::StoredState;
use crate::reconcile::follows::Runs;

const VERSION: u64 = 1;
const MOST_ENTRIES: usize = 20;

#[serde_with::skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(in crate::reconcile) struct History {
    /// Oldest first.
    pub(in crate::reconcile) entries: Vec<HistoryEntry>,
    pub(super) replaced: Option<Replaced>,
    pub(in crate::reconcile) failed: Option<FailedStart>,
    /// A digest of the restart for which the gate `checkpoint` has opened.
    pub(super) checked: Option<String>,
    pub(in crate::reconcile) killed: Option<Kill>,
    pub(in crate::reconcile) runs: Option<Runs>,
    /// The Jenkins that this one follows, then the one that that one follows, and so on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(in crate::reconcile) follows: Vec<String>,
}

/// The last kill of a container for its memory.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::reconcile) struct Kill {
    pub(in crate::reconcile) container: String,
    pub(in crate::reconcile) time: Timestamp,
    /// A digest of the intent record of its Pod.
    pub(in crate::reconcile) record: String,
}

/// Something that jenkube has done to a Jenkins.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HistoryEntry {
    /// When, as in RFC 3339.
    pub time: String,
    /// `ready`, `change`, `restart`, `stop` or `failed-start`.
    pub kind: String,
    /// The fields that changed, or the cause.
    pub details: String,
}

/// The Pod that the last restart stopped.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Replaced {
    pub(super) pod_uid: String,
    /// A digest of its intent record, or of that of the Pod that it stands for.
    pub(super) record: String,
    pub(super) time: Timestamp,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::reconcile) struct FailedStart {
    /// A digest of the spec that failed.
    pub(super) spec: String,
    pub(super) pod_uid: String,
    pub(super) cause: String,
}

impl History {
    /// `None` if it is damaged or from a newer release. It is then left as it is.
    pub(in crate::reconcile) fn of(state: &StoredState) -> Option<Self> {
        match state.history.as_str() {
            "" => Some(Self::default()),
            text => versioned::parse(text, VERSION).ok(),
        }
    }

    pub(in crate::reconcile) fn change(state: &mut StoredState, change: impl FnOnce(&mut Self)) {
        let Some(mut history) = Self::of(state) else { return };
        let before = to_value(&history);
        change(&mut history);
        let mut document = to_value(&history);
        if document != before {
            document["version"] = VERSION.into();
            state.history = to_json(&document);
        }
    }

    /// Notes that `pod` is stopped because the spec says `stopped`.
    pub(in crate::reconcile) fn note_stop(&mut self, pod: &Value, now: Timestamp) {
        let details = format!("the spec says `stopped` (Pod {})", pod.uid());
        if self.entries.last().is_none_or(|last| last.details != details) {
            self.add(now, "stop", details);
            self.runs.iter_mut().for_each(|runs| runs.note_stop(pod, now));
        }
    }

    pub(super) fn add(&mut self, now: Timestamp, kind: &str, details: String) {
        self.entries.push(HistoryEntry { time: now.to_string(), kind: kind.into(), details });
        self.entries.drain(..self.entries.len().saturating_sub(MOST_ENTRIES));
    }
}

pub(in crate::reconcile) fn record_digest(pod: &Value) -> String {
    digest(live::record(pod).text())
}

/// Notes the restart that is about to stop `live`.
pub(in crate::reconcile) fn note_restart(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &PodDecision,
    state: &mut StoredState,
) {
    let (Some(pod), Some(time)) = (live.any_pod(), context.now()) else { return };
    History::change(state, |history| {
        if history.replaced.as_ref().is_none_or(|it| it.pod_uid != pod.uid()) {
            let served = failed_start::record_behind(context, pod, history.replaced.as_ref());
            let record = served.unwrap_or_else(|| record_digest(pod));
            history.replaced = Some(Replaced { pod_uid: pod.uid().into(), record, time });
            history.add(time, "restart", context.redact(&decided.pod.reason));
            if let Some(runs) = &mut history.runs {
                runs.note_stop(pod, time);
                if decided.rolls_back() {
                    runs.note_rollback(pod, &context.template.record);
                }
            }
        }
    });
}
