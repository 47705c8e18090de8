//! Reading Kubernetes objects as JSON, where any part may be absent or malformed.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};

use super::Timestamp;

/// Accessors that give an empty value for whatever is not there.
pub(crate) trait ValueExt {
    fn value(&self) -> &Value;

    fn text(&self) -> &str {
        self.value().as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.value().as_array().map_or(&[], Vec::as_slice)
    }

    fn fields(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.value().as_object().into_iter().flatten()
    }

    fn timestamp(&self) -> Option<Timestamp> {
        Timestamp::parse(self.text())
    }

    /// The item of this list whose `key` is `wanted`.
    fn item_where(&self, key: &str, wanted: &str) -> Option<&Value> {
        self.items().iter().find(|item| item[key] == wanted)
    }

    fn api_version(&self) -> &str {
        self.value()["apiVersion"].text()
    }

    fn kind(&self) -> &str {
        self.value()["kind"].text()
    }

    fn metadata(&self, key: &str) -> &Value {
        &self.value()["metadata"][key]
    }

    fn name(&self) -> &str {
        self.metadata("name").text()
    }

    fn namespace(&self) -> &str {
        self.metadata("namespace").text()
    }

    fn uid(&self) -> &str {
        self.metadata("uid").text()
    }

    /// The text under a key of this Secret, if there is any.
    fn secret_text(&self, key: &str) -> Option<String> {
        let bytes = BASE64_STANDARD.decode(self.value()["data"][key].text()).ok()?;
        String::from_utf8(bytes).ok().filter(|text| !text.is_empty())
    }

    fn is_terminating(&self) -> bool {
        !self.metadata("deletionTimestamp").is_null()
    }
}

impl ValueExt for Value {
    fn value(&self) -> &Value {
        self
    }
}

/// Whether a value says nothing: null, "", `[]` or `{}`.
pub(crate) fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// A map without its blank fields. Deeper levels are left alone.
pub(crate) fn compact(mut map: Value) -> Value {
    if let Some(fields) = map.as_object_mut() {
        fields.retain(|_, value| !is_blank(value));
    }
    map
}

/// The same of these fields. They are moved, where `json!` would copy each one.
pub(crate) fn compact_map<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let mut map = Map::new();
    for (key, value) in fields.into_iter().filter(|(_, value)| !is_blank(value)) {
        map.insert(key.into(), value);
    }
    map.into()
}

pub(crate) fn to_value(value: &impl serde::Serialize) -> Value {
    serde_json::to_value(value).expect("jenkube's types have only string keys")
}
