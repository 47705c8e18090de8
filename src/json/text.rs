//! Writes values as JSON, in one key order whatever features serde_json was built with.

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

/// Keys that a reader looks for come first. The rest follow alphabetically.
fn rank(key: &str) -> u8 {
    match key {
        "apiVersion" => 0,
        "kind" => 1,
        "name" => 2,
        "namespace" => 3,
        "metadata" => 4,
        "version" => 5,
        "image" => 6,
        _ => 7,
    }
}

pub(crate) fn in_key_order(fields: &Map<String, Value>) -> impl Iterator<Item = (&str, &Value)> {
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
