//! Writes JSON values as text, in one key order whatever features serde_json was built with.

use serde::{Serialize, Serializer};
use serde_json::Value;

/// Keys that a reader looks for first. The rest follow alphabetically.
const LEADING_KEYS: [&str; 7] =
    ["apiVersion", "kind", "name", "namespace", "metadata", "version", "image"];

/// Serializes a value with its keys in that order.
pub(crate) struct Ordered<'a>(pub(crate) &'a Value);

impl Serialize for Ordered<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => serializer.collect_seq(items.iter().map(Ordered)),
            Value::Object(fields) => {
                let rank =
                    |key: &str| LEADING_KEYS.iter().take_while(|leading| **leading != key).count();
                let mut fields: Vec<_> =
                    fields.iter().map(|(key, value)| (rank(key), key, value)).collect();
                fields.sort_by_key(|(rank, key, _)| (*rank, *key));
                serializer
                    .collect_map(fields.into_iter().map(|(_, key, value)| (key, Ordered(value))))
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

/// One YAML document. Strings that YAML 1.1 would read as another type are quoted.
pub(crate) fn to_yaml(value: &Value) -> String {
    // Folding long lines would make diffs of the output harder to read.
    let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX };
    serde_saphyr::to_string_with_options(&Ordered(value), options)
        .expect("a JSON value serializes as YAML")
}

/// Documents, each after a `---`, so that outputs can be concatenated.
pub(crate) fn to_yaml_stream(values: &[Value]) -> String {
    let mut stream = String::new();
    for value in values {
        stream.extend(["---\n", &to_yaml(value)]);
    }
    stream
}
