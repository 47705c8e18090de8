//! The Events of a Jenkins resource: restarts, applied changes, and problems that come and go.

use serde_json::{Value, json};

use crate::json::{DIGEST_PREFIX, Timestamp, ValueExt, digest};
use crate::plan::{Problem, Step};

/// An Event's `type` and `reason`.
type Reason = [&'static str; 2];

pub(super) const RESTART: Reason = ["Normal", "Recreate"];
const APPLIED: Reason = ["Normal", "Applied"];
const PROBLEM: Reason = ["Warning", "Problem"];
const SOLVED: Reason = ["Normal", "Solved"];
const LONGEST_NOTE: usize = 1024;

/// A second Event with the same `suffix` is refused.
pub(super) fn event(
    resource: &Value,
    suffix: &str,
    [severity, reason]: Reason,
    note: &str,
    now: Timestamp,
) -> Value {
    json!({
        "apiVersion": "events.k8s.io/v1",
        "kind": "Event",
        "metadata": {
            "name": format!("{}.{suffix}", resource.name()),
            "namespace": resource.namespace(),
        },
        "regarding": {
            "apiVersion": resource.api_version(),
            "kind": resource.kind(),
            "name": resource.name(),
            "namespace": resource.namespace(),
            "uid": resource.uid(),
        },
        "type": severity,
        "action": reason,
        "reason": reason,
        "note": note[..note.floor_char_boundary(LONGEST_NOTE)],
        "eventTime": format!("{now:.6}"),
        "reportingController": "jenkube.io/jenkube",
        "reportingInstance": "jenkube",
    })
}

/// A step that changes something, in words. It names fields, and never their values.
pub(super) fn change(step: &Step) -> Option<String> {
    let fields = Vec::from_iter(step.changes.iter().map(|change| change.path.as_str()));
    let fields =
        if fields.is_empty() { String::new() } else { format!(" ({})", fields.join(", ")) };
    (!step.housekeeping).then(|| format!("{}{fields}", step.description()))
}

/// The Events of one reconcile, which has made `changes` and has taken the resource from `before` to `after`.
pub(super) fn of_a_reconcile(
    before: &Value,
    after: &Value,
    changes: &[String],
    now: Timestamp,
) -> Vec<Value> {
    let [old, new] = [before, after].map(Problem::in_status);
    let lacks = |all: &[Problem], one: &Problem| all.iter().all(|it| it.code != one.code);
    let come = new.iter().filter(|it| lacks(&old, it)).map(|it| (PROBLEM, it.to_string()));
    let gone = old.iter().filter(|it| lacks(&new, it));
    let gone = gone.map(|it| (SOLVED, format!("This is solved: {} [{}]", it.message, it.code)));
    let applied =
        (!changes.is_empty()).then(|| (APPLIED, format!("Applied: {}", changes.join("; "))));
    let events = applied.into_iter().chain(come).chain(gone).map(|(reason, note)| {
        let suffix = digest(&format!("{now} {note}"));
        event(after, &suffix[DIGEST_PREFIX.len()..][..16], reason, &note, now)
    });
    events.collect()
}
