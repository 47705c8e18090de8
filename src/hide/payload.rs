//! What a step sends, in a form that cannot be printed by accident.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{HIDDEN, Visibility};
use crate::json::{Gather, ValueExt};
use crate::k8s::LAST_APPLIED;

/// An object, a patch or a command. It dereferences to the whole value, which is for sending.
/// As JSON and in `Debug`, whatever may hold a credential is hidden.
#[derive(Clone)]
pub struct Payload {
    value: Value,
    visibility: Visibility,
}

impl Payload {
    pub(crate) fn new(value: Value) -> Self {
        let visibility =
            if value.kind() == "Secret" { Visibility::Never } else { Visibility::ByField };
        Self { value, visibility }
    }

    /// For an object of the user's, whose fields jenkube does not know.
    pub(crate) fn mark_unknown(&mut self) {
        if self.visibility == Visibility::ByField {
            self.visibility = Visibility::OnlyHarmless;
        }
    }

    pub(crate) fn show_values(&mut self) {
        self.visibility = self.visibility.unless_shown(true);
    }

    fn shown(&self) -> Value {
        if self.value.is_array() {
            return self.visibility.apply(&["command"], self.value.clone());
        }
        let sections = self.value.fields().map(|(key, section)| {
            let is_identity = matches!(key.as_str(), "apiVersion" | "kind" | "metadata" | "type");
            let visibility = match self.visibility {
                Visibility::OnlyHarmless | Visibility::Never if is_identity => Visibility::ByField,
                visibility => visibility,
            };
            (key, visibility.apply(&[key], section.clone()))
        });
        let mut shown: Value = sections.gather();
        // kubectl keeps a copy of a Secret's values there.
        let annotations = shown.pointer_mut("/metadata/annotations");
        if let Some(copy) = annotations.and_then(|it| it.get_mut(LAST_APPLIED)) {
            *copy = HIDDEN.into();
        }
        shown
    }
}

impl Deref for Payload {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.value
    }
}

impl Serialize for Payload {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.shown().serialize(serializer)
    }
}

impl fmt::Debug for Payload {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.shown())
    }
}

impl JsonSchema for Payload {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        Value::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Value::json_schema(generator)
    }
}
