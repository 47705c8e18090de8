//! The spec with which Jenkins last served. It is in a Secret, since a spec may hold credentials.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::history::{History, record_digest};
use crate::decide::{PodDecision, Timing};
use crate::diagnostic::printable;
use crate::json::{ValueExt, compact, to_json, to_value};
use crate::observe::context::Context;
use crate::observe::live::LiveWorkload;
use crate::plan::{Side, Step};
use crate::pod::diff::diff;
use crate::render::ManifestBuilder;
use crate::render::inventory::SERVED_SPEC;
use crate::spec::layout::{API_VERSION, KIND};
use crate::steps::builder::PlanBuilder;

const KEY: &str = "served.json";
const VERSION: u64 = 1;
const MOST_FIELDS: usize = 5;
/// A Secret holds 1 MiB.
const LARGEST: usize = 1_000_000;

pub(in crate::reconcile) struct Served {
    pub(in crate::reconcile) resource: Value,
    /// A digest of the intent record of the Pod that served.
    pub(in crate::reconcile) record: String,
}

impl Served {
    /// `None` if it is damaged or from a newer release.
    pub(in crate::reconcile) fn of(secret: &Value) -> Option<Self> {
        let mut stored = document(secret).filter(|it| it["version"] == VERSION)?;
        let record = stored["record"].text().to_owned();
        stored["resource"]["spec"]
            .is_object()
            .then(|| Self { resource: stored["resource"].take(), record })
    }
}

fn document(secret: &Value) -> Option<Value> {
    secret.secret_text(KEY)?.parse().ok().filter(Value::is_object)
}

/// The resource as the user wrote it, without what one command's `--drain-timeout` may have set.
pub(super) fn declared(context: &Context<'_>) -> Value {
    let mut declared = context.declared();
    declared.spec.lifecycle.drain_timeout_seconds = None;
    let metadata = to_value(&declared.metadata);
    resource(&context.jenkins.name, context.namespace, &metadata, to_value(&declared.spec))
}

/// It has the labels, for selectors. Of the annotations, it has only the operator's, which can choose the workload.
pub(in crate::reconcile) fn resource(
    name: &str,
    namespace: &str,
    metadata: &Value,
    spec: Value,
) -> Value {
    let own = metadata["annotations"].fields().filter(|(key, _)| key.starts_with("jenkins.io/"));
    let own = Value::from_iter(own.map(|(key, value)| (key, value.clone())));
    let labels = &metadata["labels"];
    let metadata = compact(
        json!({ "name": name, "namespace": namespace, "labels": labels, "annotations": own }),
    );
    json!({ "apiVersion": API_VERSION, "kind": KIND, "metadata": metadata, "spec": spec })
}

/// Stores the spec if all of it is in effect. Call this for a Jenkins that is ready.
pub(in crate::reconcile) fn store(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &PodDecision,
    out: &mut PlanBuilder<'_>,
) {
    let is_held = decided.pod.differences.iter().any(|found| found.origin == Side::Spec);
    let is_in_effect = decided.leaves_own_pod() && decided.timing == Timing::Now && !is_held;
    let (Some(pod), Some(now), true) = (live.running_pod(), context.now(), is_in_effect) else {
        return;
    };
    let secret = context.get_owned(&SERVED_SPEC);
    let stored = secret.and_then(document).unwrap_or_default();
    let resource = declared(context);
    let wanted = json!({ "version": VERSION, "record": record_digest(pod), "resource": resource });
    let is_others = secret.is_some_and(|it| !context.layout().selects(it));
    if stored == wanted || stored["version"].as_u64() > Some(VERSION) || is_others {
        return;
    }
    let text = to_json(&wanted);
    if text.len() > LARGEST {
        return out.extend(secret.map(|outdated| Step::delete(outdated).housekeeping_if(true)));
    }
    out.push(write(context, &text));
    History::change(&mut out.state, |history| match &stored["resource"] {
        Value::Null => history.add(now, "ready", "the first spec that jenkube has stored".into()),
        earlier if *earlier != resource => {
            history.add(now, "change", changed_fields(earlier, &resource))
        }
        _ => {}
    });
}

/// Adds `stopped` to the stored spec, so that a command by name does not start Jenkins.
pub(in crate::reconcile) fn note_stopped(context: &Context<'_>, out: &mut PlanBuilder<'_>) {
    let secret = context.get_owned(&SERVED_SPEC).filter(|it| context.layout().selects(it));
    let Some(Served { mut resource, record }) = secret.and_then(Served::of) else { return };
    if std::mem::replace(&mut resource["spec"]["stopped"], true.into()) != true {
        let stored = json!({ "version": VERSION, "record": record, "resource": resource });
        out.push(write(context, &to_json(&stored)));
    }
}

fn write(context: &Context<'_>, text: &str) -> Step {
    let data = json!({ KEY: BASE64_STANDARD.encode(text) });
    let manifest = ManifestBuilder::new(context.jenkins, &SERVED_SPEC).with("data", data).build();
    Step::apply(&context.placed(manifest)).housekeeping_if(true)
}

/// Only the names, since a value may be a credential.
fn changed_fields(earlier: &Value, present: &Value) -> String {
    let changes = diff(earlier, present);
    let named = changes.iter().take(MOST_FIELDS).map(|it| printable(&it.path.to_string()));
    let more = changes.len().checked_sub(MOST_FIELDS).filter(|more| *more > 0);
    named.chain(more.map(|more| format!("and {more} more"))).collect::<Vec<_>>().join(", ")
}
