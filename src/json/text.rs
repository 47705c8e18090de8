//! Writes values as JSON, in one key order whatever features serde_json was built with.

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

/// Keys that a reader looks for first. The rest follow alphabetically.
const LEADING_KEYS: [&str; 7] =
    ["apiVersion", "kind", "name", "namespace", "metadata", "version", "image"];

pub(crate) fn in_key_order(fields: &Map<String, Value>) -> impl Iterator<Item = (&str, &Value)> {
    let rank = |key: &str| LEADING_KEYS.iter().take_while(|leading| **leading != key).count();
    let mut fields: Vec<_> = fields.iter().map(|(key, value)| (rank(key), &**key, value)).collect();
    fields.sort_unstable_by_key(|(rank, key, _)| (*rank, *key));
    fields.into_iter().map(|(_, key, value)| (key, value))
}

/// Serializes a value with its keys in that order.
pub(crate) struct Ordered<'a>(pub(crate) &'a Value);

impl Serialize for Ordered<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => serializer.collect_seq(items.iter().map(Ordered)),
            Value::Object(fields) => {
                serializer.collect_map(in_key_order(fields).map(|(key, it)| (key, Ordered(it))))
            }
            scalar => scalar.serialize(serializer),
        }
    }
}

/// Compact JSON.
pub(crate) fn to_json(value: &Value) -> String {
    serde_json::to_string(&Ordered(value)).expect("a JSON value serializes as JSON")
}

/// Indented JSON that ends in a line break.
pub(crate) fn to_pretty_json(value: &Value) -> String {
    serde_json::to_string_pretty(&Ordered(value)).expect("a JSON value serializes as JSON") + "\n"
}
