//! The one place that says which values may hold a credential. Plans, the intent record,
//! diagnostics and every message from a cluster go through it.

pub(crate) mod configuration;
mod harmless;
mod payload;
mod redact;
mod source_line;

use serde_json::Value;

pub(crate) use self::harmless::HIDDEN;
pub use self::payload::Payload;
pub(crate) use self::redact::Redactor;
pub(crate) use self::source_line::HarmlessWords;
use crate::json::ValueExt;

/// Maps whose values are whole files.
const FILES: [&str; 4] = ["data", "stringData", "binaryData", "inline"];
/// Maps whose values are free text.
const SETTINGS: [&str; 3] = ["annotations", "options", "volumeAttributes"];

/// How much of a value a plan may show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Visibility {
    /// The user asked for all of it.
    Shown,
    /// It is part of the spec, or of an object that is rendered from it: its fields are known.
    ByField,
    /// Any text in it may be a credential.
    OnlyHarmless,
    /// It is the content of a Secret.
    Never,
}

impl Visibility {
    pub(crate) fn unless_shown(self, shows_values: bool) -> Self {
        if shows_values && self != Self::Never { Self::Shown } else { self }
    }

    /// `value`, which is at the end of `path`, as a plan may show it.
    pub(crate) fn apply(self, path: &[&str], mut value: Value) -> Value {
        let name = path.last().copied().unwrap_or_default();
        match self {
            Self::Shown => {}
            Self::ByField => at_path(path, &mut value, &mut |_, value, shown| *value = shown),
            Self::OnlyHarmless => {
                each_leaf(name, &mut value, &mut |name, leaf| *leaf = harmless::setting(name, leaf))
            }
            Self::Never => each_leaf(name, &mut value, &mut |_, leaf| *leaf = HIDDEN.into()),
        }
        value
    }
}

/// Whether `field` may have a credential, in whatever shape it was written. A missing colon turns a
/// map into one text, and a line may slip out of an inline file.
pub(crate) fn may_hold_credential(field: &str) -> bool {
    let field = field.split('[').next().unwrap_or_default();
    let is_free_text =
        matches!(field, "value" | "httpHeaders") || harmless::field(field, "text").is_some();
    is_free_text
        || SETTINGS.contains(&field)
        || FILES.contains(&field)
        || harmless::looks_secret(field)
}

/// Takes the name of a value that is not harmless, the value, and what may be shown of it.
pub(crate) type Visit<'a> = dyn FnMut(&str, &mut Value, Value) + 'a;

/// Visits each value of a spec, or of a rendered object, that may hold a credential.
pub(crate) fn at_path(path: &[&str], value: &mut Value, visit: &mut Visit<'_>) {
    match *path {
        _ if value.is_null() => {}
        [.., "env", name, "value"] => offer(name, value, harmless::variable(name, value), visit),
        [.., "env", _] => walk("env", value, visit),
        [.., map, key] if SETTINGS.contains(&map) => {
            offer(key, value, harmless::setting(key, value), visit)
        }
        [.., map, key] if FILES.contains(&map) => offer(key, value, HIDDEN.into(), visit),
        _ => walk(path.last().copied().unwrap_or_default(), value, visit),
    }
}

fn offer(name: &str, value: &mut Value, shown: Value, visit: &mut Visit<'_>) {
    if *value != shown {
        visit(name, value, shown);
    }
}

fn walk(field: &str, value: &mut Value, visit: &mut Visit<'_>) {
    let has_variables = matches!(field, "env" | "httpHeaders");
    let item_name = if has_variables { value["name"].text().to_owned() } else { String::new() };
    match value {
        Value::Array(words) if matches!(field, "command" | "args") => {
            let mut previous = String::new();
            for (index, word) in words.iter_mut().enumerate() {
                let is_program = field == "command" && index == 0;
                let shown = harmless::argument(&previous, &text_of(word), is_program);
                let name = std::mem::replace(&mut previous, text_of(word));
                if shown != previous {
                    visit(&name, word, shown.into());
                }
            }
        }
        Value::Array(items) => {
            // The options of `dnsConfig` are a list, and no free text.
            let field = if SETTINGS.contains(&field) { "" } else { field };
            items.iter_mut().for_each(|item| walk(field, item, visit))
        }
        Value::Object(fields) => {
            for (key, below) in fields {
                let is_variable = has_variables && key != "name";
                if is_variable && !below.is_object() {
                    let name = if item_name.is_empty() { key } else { &item_name };
                    at_path(&["env", name, "value"], below, visit);
                } else if SETTINGS.contains(&field) || FILES.contains(&field) {
                    at_path(&[field, key], below, visit);
                } else {
                    walk(key, below, visit);
                }
            }
        }
        // A missing colon turns the whole map into one text.
        Value::String(_) if SETTINGS.contains(&field) || FILES.contains(&field) => {
            offer(field, value, HIDDEN.into(), visit)
        }
        Value::String(text) => {
            if let Some(shown) = harmless::field(field, text) {
                offer(field, value, shown.into(), visit)
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn each_leaf(name: &str, value: &mut Value, visit: &mut dyn FnMut(&str, &mut Value)) {
    match value {
        Value::Null => {}
        Value::Array(items) => items.iter_mut().for_each(|item| each_leaf(name, item, visit)),
        Value::Object(fields) => {
            // `{name: DB_PIN, value: 1234}` goes by that name.
            let item_name = fields.get("name").map(text_of);
            for (key, below) in fields {
                let name = if key == "value" { item_name.as_ref() } else { None };
                each_leaf(name.unwrap_or(key), below, visit);
            }
        }
        _ => visit(name, value),
    }
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
