//! The `jenkube.io/intent` annotation. `docs/reference/stored-formats.md` describes it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::defaults::{DefaultedFields, REQUIRED_JAVA_OPTIONS, WORKLOAD_SLOT};
use super::heap::is_heap_flag;
use super::home::{HOME_SLOT, SECURITY_CONTEXT_SLOT};
use super::intent::Intent;
use crate::hide;
use crate::json::versioned::{self, Unreadable};
use crate::json::{DIGEST_PREFIX, Gather, ValueExt, digest, to_json, to_value};
use crate::pod::normalize::normalized;
use crate::read;

const VERSION: u64 = 2;
const LONGEST_VALUE: usize = 256;

/// What a Pod was made from.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    version: u64,
    /// The normalised [`Intent`], with digests for long values and for possible credentials.
    spec: Value,
    /// The slots of `spec` that held the default of the release that wrote it.
    defaults: BTreeSet<String>,
    /// A digest of the Pod that this release rendered.
    pub(crate) pod: String,
}

/// The text of a record before its Pod is rendered. Validation needs the length by then.
#[derive(Clone)]
pub(crate) struct DraftRecord(String);

impl DraftRecord {
    pub(crate) fn new(intent: &Intent, slots: &DefaultedFields) -> Self {
        Self(Record::new(intent, slots, digest("")).into_text())
    }

    /// A digest of any Pod has the same length.
    pub(crate) fn length(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn with_pod(&self, pod_digest: &str) -> String {
        let field = |digest: &str| format!(r#""pod":"{digest}""#);
        self.0.replacen(&field(&digest("")), &field(pod_digest), 1)
    }
}

impl Record {
    pub(crate) fn new(intent: &Intent, slots: &DefaultedFields, pod_digest: String) -> Self {
        Self {
            version: VERSION,
            spec: hashed(&[], normalized(to_value(intent))),
            defaults: slots.at_default.clone(),
            pod: pod_digest,
        }
    }

    /// The slots that held the default of the release that wrote the record.
    pub(crate) fn defaulted_slots(&self) -> BTreeSet<String> {
        let mut slots = self.defaults.clone();
        // Version 1 did not list these. Its defaults were a bare Pod, and nothing else.
        if self.version == 1 {
            let unlisted = [
                (WORKLOAD_SLOT, &Value::Null),
                (HOME_SLOT, &self.spec["homeClaim"]),
                (SECURITY_CONTEXT_SLOT, &self.spec["master"]["securityContext"]),
            ];
            let absent = unlisted.into_iter().filter(|(_, value)| value.is_null());
            slots.extend(absent.map(|(slot, _)| slot.to_owned()));
        }
        slots
    }

    /// Version 1 took `basePlugins: []` for the default, where now it means none.
    pub(crate) fn took_empty_for_default(&self) -> bool {
        self.version == 1 && self.defaults.contains("master.basePlugins")
    }

    pub(crate) fn parse(text: &str) -> Result<Self, Unreadable> {
        versioned::parse(text, VERSION)
    }

    /// ASCII only: `kubectl get -o yaml` turns some raw characters into spaces.
    pub(crate) fn into_text(mut self) -> String {
        let spec = self.spec.take();
        let mut record = to_value(&self);
        record["spec"] = spec;
        let json = to_json(&record);
        if json.bytes().all(|byte| byte < 0x7f) {
            return json;
        }
        let mut text = String::with_capacity(json.len());
        for unit in json.encode_utf16() {
            match u8::try_from(unit) {
                Ok(byte @ ..0x7f) => text.push(byte.into()),
                _ => text += &format!("\\u{unit:04x}"),
            }
        }
        text
    }

    /// Whether a digest may stand for a value.
    pub(crate) fn has_hashed_values(&self) -> bool {
        texts(&[&self.spec]).any(|text| text.starts_with(DIGEST_PREFIX))
    }

    /// The recorded intent. A hashed value is restored if it occurs in any of `candidates`;
    /// otherwise its digest stands in for it, and differs from whatever it is compared with.
    pub(crate) fn intent(&self, candidates: &[&Value]) -> Result<Intent, Unreadable> {
        let mut spec = Cow::Borrowed(&self.spec);
        if self.has_hashed_values() {
            let candidates = texts(candidates).flat_map(without_added_options);
            let originals: BTreeMap<_, _> =
                candidates.map(|text| (digest(text), text.to_owned())).gather();
            for_each_text(spec.to_mut(), &mut |text| {
                if let Some(original) = originals.get(text) {
                    text.clone_from(original);
                }
            });
        }
        let intent: Intent = read::stored(&spec).map_err(Unreadable::Malformed)?;
        match intent.master.jenkins() {
            Some(_) => Ok(intent),
            None => Err(Unreadable::Malformed("it has no Jenkins container".into())),
        }
    }

    /// Notes a label or annotation that was patched in place. The record must have been read.
    pub(crate) fn update_metadata(&mut self, section: &str, key: &str, value: Option<&Value>) {
        let Some(master) = self.spec.get_mut("master").and_then(Value::as_object_mut) else {
            return;
        };
        let kept = master.remove(section).unwrap_or_default();
        let others = kept
            .fields()
            .filter(|(other, _)| *other != key)
            .map(|(key, value)| (key.clone(), value.clone()));
        let entries: Value = others
            .chain(value.map(|value| (key.to_owned(), hashed(&[section, key], value.clone()))))
            .gather();
        if entries.fields().next().is_some() {
            master.insert(section.to_owned(), entries);
        }
    }
}

/// The Pod's `JAVA_OPTS` may have jenkube's flags before the user's.
fn without_added_options(text: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(text), |text| {
        let (first, rest) = text.split_once(' ')?;
        (is_heap_flag(first) || REQUIRED_JAVA_OPTIONS.contains(&first)).then_some(rest)
    })
}

/// Annotations are readable in more places than the fields that they repeat.
fn hashed(path: &[&str], mut value: Value) -> Value {
    hide::at_path(path, &mut value, &mut |_, value, _| *value = digest(value.text()).into());
    hash_long_values(value)
}

/// `value` with each long text replaced by its digest.
pub(crate) fn hash_long_values(mut value: Value) -> Value {
    for_each_text(&mut value, &mut |text| {
        if text.len() > LONGEST_VALUE {
            *text = digest(text);
        }
    });
    value
}

fn texts<'a>(values: &[&'a Value]) -> impl Iterator<Item = &'a str> + use<'a> {
    let mut pending = values.to_vec();
    std::iter::from_fn(move || {
        let value = pending.pop()?;
        pending.extend(value.items().iter().chain(value.fields().map(|(_, field)| field)));
        Some(value.text())
    })
}

fn for_each_text(value: &mut Value, visit: &mut dyn FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_text(item, visit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| for_each_text(field, visit)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_without_a_claim_had_the_default_home() {
        let had_default = |spec: &str| {
            let text = format!(r#"{{"version": 1, "spec": {spec}, "defaults": [], "pod": ""}}"#);
            Record::parse(&text).unwrap().defaulted_slots().contains(HOME_SLOT)
        };
        assert!(had_default("{}"));
        assert!(!had_default(r#"{"homeClaim": "mine"}"#));
    }
}
