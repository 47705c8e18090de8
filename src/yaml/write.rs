//! Writes values as YAML.
//!
//! serde-saphyr decides how to quote for YAML 1.1, but would take longer than all of rendering. So
//! the plain cases are laid out here, in the same bytes, and it is given the rest.

use serde_json::{Map, Value};

use crate::json::{Ordered, in_key_order, to_json};

/// One document.
pub(crate) fn to_yaml(value: &Value) -> String {
    let mut writer = Writer(String::with_capacity(1024));
    match value {
        Value::Object(fields) if !fields.is_empty() => writer.map(fields, 0),
        other => writer.delegate(other, 0),
    }
    writer.0
}

/// Each method starts where the text ends, and puts further lines at `column`.
struct Writer(String);

impl Writer {
    fn map(&mut self, fields: &Map<String, Value>, column: usize) {
        for (key, value) in in_key_order(fields) {
            self.indent(column);
            let start = self.0.len();
            if !(is_plain_key(key) && self.entry(key, value, column)) {
                self.0.truncate(start);
                self.delegate(&Value::from_iter([(key, value.clone())]), column);
            }
        }
    }

    fn entry(&mut self, key: &str, value: &Value, column: usize) -> bool {
        self.0.push_str(key);
        match value {
            Value::Object(fields) if !fields.is_empty() => {
                self.0.push_str(":\n");
                self.map(fields, column + 2);
            }
            Value::Array(items) if !items.is_empty() => {
                self.0.push_str(":\n");
                self.list(items, column);
            }
            Value::String(text) if is_script(text) => {
                self.0.push_str(": |\n");
                self.lines(text, column + 2);
            }
            other => return self.scalar(": ", other),
        }
        true
    }

    fn list(&mut self, items: &[Value], column: usize) {
        for item in items {
            self.indent(column);
            match item {
                Value::Object(fields) if !fields.is_empty() => {
                    self.0.push_str("- ");
                    self.map(fields, column + 2);
                }
                _ if self.scalar("- ", item) => {}
                _ => self.delegate(&Value::from_iter([item.clone()]), column),
            }
        }
    }

    /// Whether it was plain how to write it.
    fn scalar(&mut self, lead: &str, value: &Value) -> bool {
        let is_as_json = match value {
            Value::String(text) if is_plain_value(text) => {
                self.0.extend([lead, text, "\n"]);
                return true;
            }
            Value::String(text) => is_quoted_as_json(text),
            other => other.is_boolean() || other.is_i64(),
        };
        if is_as_json {
            self.0.extend([lead, &to_json(value), "\n"]);
        }
        is_as_json
    }

    fn delegate(&mut self, value: &Value, column: usize) {
        self.lines(&by_the_library(value), column);
    }

    fn lines(&mut self, text: &str, column: usize) {
        for line in text.split_inclusive('\n') {
            self.indent(if line == "\n" { 0 } else { column });
            self.0.push_str(line);
        }
    }

    /// Does nothing in the middle of a line.
    fn indent(&mut self, column: usize) {
        if self.0.ends_with('\n') {
            (0..column / 2).for_each(|_| self.0.push_str("  "));
        }
    }
}

fn by_the_library(value: &Value) -> String {
    // Folding long lines would make diffs of the output harder to read.
    let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX };
    serde_saphyr::to_string_with_options(&Ordered(value), options)
        .expect("a JSON value serializes as YAML")
}

fn is_plain_key(text: &str) -> bool {
    text.len() < 256
        && is_word(text)
        && all(text, |byte| byte.is_ascii_alphanumeric() | matches!(byte, b'-'..=b'/' | b'_'))
}

fn is_plain_value(text: &str) -> bool {
    is_word(text) && !text.ends_with(':') && all(text, |byte| byte.is_ascii_graphic())
}

fn is_word(text: &str) -> bool {
    const OTHER_TYPES: [&str; 11] =
        ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf"];
    match text.as_bytes() {
        // No number or time has one of these letters.
        [b'0'..=b'9', rest @ ..] => rest.iter().any(|byte| matches!(byte, b'g'..=b'n')),
        [b'a'..=b'z' | b'A'..=b'Z' | b'/', ..] => {
            text.len() > 5 || !OTHER_TYPES.iter().any(|word| word.eq_ignore_ascii_case(text))
        }
        _ => false,
    }
}

/// The intent record, for one.
fn is_quoted_as_json(text: &str) -> bool {
    (text.is_empty() || text.starts_with('{')) && all(text, |byte| matches!(byte, b' '..=b'~'))
}

/// Whether a literal block holds it with no indicator but `|`.
fn is_script(text: &str) -> bool {
    text.ends_with('\n')
        && !text.ends_with("\n\n")
        && !text.starts_with([' ', '\n'])
        && all(text, |byte| matches!(byte, b' '..=b'~' | b'\n'))
}

/// Without an early exit, many bytes are checked at a time.
fn all(text: &str, holds: impl Fn(u8) -> bool) -> bool {
    text.bytes().fold(true, |all, byte| all & holds(byte))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn value() -> impl Strategy<Value = Value> {
        let text = prop_oneof![
            "[a-z/{][ -~]{0,5}",
            "[a-c \n\t#]{0,5}\n?",
            "(?i-u)y|n|yes|no|on|off|true|false|null|nan|inf|infinity",
            "[-+.0-9_:efinxé\u{85}]{0,5}",
        ];
        let scalar = prop_oneof![
            6 => text.clone().prop_map(Value::from),
            1 => prop::sample::select(vec![json!(null), json!(true), json!(-7), json!(0.5)]),
        ];
        let key = prop_oneof![4 => "[a-z][-./_a-z]{0,3}", 1 => text];
        scalar.prop_recursive(5, 40, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((key.clone(), inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 5000,
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_bytes_are_the_librarys(value in value()) {
            let document = json!({ "spec": value });
            prop_assert_eq!(to_yaml(&document), by_the_library(&document));
        }
    }
}
