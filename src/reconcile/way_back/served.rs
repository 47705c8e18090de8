//! The spec with which Jenkins last served, and the one that was applied since. They are in a Secret,
//! since a spec may hold credentials.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::history::{History, record_digest};
use crate::decide::{PodDecision, Timing};
use crate::diagnostic::printable;
use crate::json::{ValueExt, compact, digest, to_json, to_value};
use crate::model::Options;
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
    /// The `resource` and `record` of a later spec, of which a part may be in effect.
    pub(in crate::reconcile) applied: Value,
    /// The flags that shaped the objects, by the names of [`Options`].
    options: Value,
}

impl Served {
    /// `None` if it is damaged or from a newer release.
    pub(in crate::reconcile) fn of(secret: &Value) -> Option<Self> {
        let mut stored = document(secret).filter(|it| it["version"] == VERSION)?;
        let record = stored["record"].text().to_owned();
        let (applied, options) = (stored["applied"].take(), stored["options"].take());
        let resource = stored["resource"].take();
        resource["spec"].is_object().then_some(Self { resource, record, applied, options })
    }

    /// The spec that was applied last. Null if that was too large to store.
    pub(in crate::reconcile) fn latest(&self) -> &Value {
        if self.applied.is_null() { &self.resource } else { &self.applied["resource"] }
    }

    pub(in crate::reconcile) fn options(&self) -> Options {
        serde_json::from_value(self.options.clone()).unwrap_or_default()
    }
}

fn options(context: &Context<'_>) -> Value {
    let Options { cluster_domain, workload, .. } = context.options;
    compact(json!({ "clusterDomain": cluster_domain, "workload": workload }))
}

fn document_of(context: &Context<'_>, record: &str, resource: &Value, applied: Value) -> Value {
    let mut document = json!({ "version": VERSION, "record": record, "resource": resource });
    for (key, value) in [("applied", applied), ("options", options(context))] {
        if value.fields().next().is_some() {
            document[key] = value;
        }
    }
    document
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
    let wanted = document_of(context, &record_digest(pod), &resource, Value::Null);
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

/// Stores the spec ahead of the steps that apply it, so that a command by name does not take them
/// back. A Jenkins resource does that by itself.
pub(in crate::reconcile) fn note_applied(context: &Context<'_>, out: &mut PlanBuilder<'_>) {
    let secret = context.get_owned(&SERVED_SPEC).filter(|it| context.layout().selects(it));
    let Some(served) = secret.and_then(Served::of) else { return };
    let has_resource = context.stored_resource().is_some();
    if has_resource && served.applied.is_null() {
        return;
    }
    let resource = declared(context);
    let is_noted = has_resource || resource == served.resource;
    let applied = json!({ "record": digest(&context.template.record), "resource": resource });
    let applied = if is_noted { Value::Null } else { applied };
    let mut wanted = document_of(context, &served.record, &served.resource, applied);
    if to_json(&wanted).len() > LARGEST && !is_noted {
        wanted["applied"]["resource"].take();
    }
    if wanted["applied"] != served.applied {
        out.push(write(context, &to_json(&wanted)));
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
