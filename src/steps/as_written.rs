//! Keeps an object of any kind as it is written, although the server fills in and respells fields.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::changes;
use super::objects::previously_set;
use crate::hide::{Payload, Visibility};
use crate::json::{Gather, ValueExt, compact, digest, to_json};
use crate::k8s::quantity::ParsedQuantity;
use crate::plan::Step;

/// A digest of the applied object, to detect a field that was removed from an item of a list.
const AS_WRITTEN: &str = "jenkube.io/as-written";

/// The step that stores `object`, unless `live` is just that.
pub(crate) fn apply_if_changed(
    object: &Value,
    live: Option<&Value>,
    shows_values: bool,
) -> Option<Step> {
    let mut wanted = stored_form(object);
    let annotations = wanted.metadata("annotations");
    let can_be_stamped =
        wanted["metadata"].is_object() && (annotations.is_object() || annotations.is_null());
    if can_be_stamped && !holds_data(object) {
        wanted["metadata"]["annotations"][AS_WRITTEN] = digest(&to_json(object)).into();
    }
    let is_stored = live.is_some_and(|live| is_stored_as(live, &wanted));
    (!is_stored).then(|| store(&wanted, live, shows_values))
}

pub(crate) fn is_stored_as(live: &Value, wanted: &Value) -> bool {
    let mut compared = wanted.clone();
    // The kind may have no namespace.
    compared["metadata"]["namespace"] = Value::Null;
    // Other kinds have the digest, and the server fills in what they leave blank.
    let earlier = if holds_data(wanted) { previously_set(live) } else { Value::Null };
    contains(live, &compared, &earlier, !holds_data(wanted))
}

/// For a ConfigMap or a Secret, the step lists the keys that change.
pub(crate) fn store(wanted: &Value, live: Option<&Value>, shows_values: bool) -> Step {
    let mut step = if live.is_some() { Step::apply(wanted) } else { Step::create(wanted, true) };
    step.action.payload_mut().into_iter().for_each(Payload::mark_unknown);
    if let Some(live) = live.filter(|live| holds_data(live)) {
        let earlier = previously_set(live);
        let is_ours = |key: &str| wanted["data"].get(key).or(earlier["data"].get(key)).is_some();
        let ours = live["data"].fields().filter(|(key, _)| is_ours(key));
        let ours: Value = ours.map(|(key, value)| (key, value.clone())).gather();
        let [before, after] = [&ours, &wanted["data"]]
            .map(|data| compact(json!({ "kind": live.kind(), "data": data })));
        step.changes = changes::between(&before, &after, Visibility::OnlyHarmless, shows_values);
    }
    step
}

/// A server-side apply cannot take back a key that it sent under `stringData`.
pub(crate) fn stored_form(object: &Value) -> Value {
    let mut object = object.clone();
    let is_secret =
        object.kind() == "Secret" && (object["data"].is_object() || object["data"].is_null());
    if is_secret && object["stringData"].is_object() {
        for (key, value) in object["stringData"].take().fields() {
            let encoded = value.as_str().map(|text| BASE64_STANDARD.encode(text).into());
            object["data"][key] = encoded.unwrap_or_else(|| value.clone());
        }
    }
    compact(object)
}

pub(crate) fn holds_data(object: &Value) -> bool {
    matches!(object.kind(), "ConfigMap" | "Secret")
}

/// Whether `live` has all of `wanted`, and nothing that only an `earlier` apply set. Where the server
/// `respells`, it drops a `false` or a 0, and writes a quantity in its own way.
pub(crate) fn contains(live: &Value, wanted: &Value, earlier: &Value, respells: bool) -> bool {
    let amount = |value: &Value| {
        value.as_str().map_or(value.to_string().parse::<ParsedQuantity>(), str::parse).ok()
    };
    match wanted {
        Value::Null => true,
        Value::Object(fields) => {
            fields.iter().all(|(key, value)| contains(&live[key], value, &earlier[key], respells))
                && earlier.fields().all(|(key, _)| fields.contains_key(key) || live[key].is_null())
        }
        Value::Array(items) => {
            let mut pairs = items.iter().zip(live.items());
            items.len() == live.items().len()
                && pairs.all(|(item, live)| contains(live, item, &Value::Null, respells))
        }
        _ if live == wanted || !respells => live == wanted,
        _ if live.is_null() => [json!(false), json!(0), json!("")].contains(wanted),
        _ => amount(wanted).is_some_and(|wanted| Some(wanted) == amount(live)),
    }
}
