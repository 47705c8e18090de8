//! Writes values as YAML that means the same under YAML 1.1, which kubectl reads, and under 1.2.
//!
//! A library's serializer takes longer for this than all of rendering. Long lines are not folded,
//! since that would make diffs harder to read.

use std::fmt::Write;

use serde_json::{Map, Value};

use crate::json::in_key_order;

/// A key before a `:` may have 1024 characters, and an escape takes six.
const LONGEST_IMPLICIT_KEY: usize = 160;
const WIDEST_LINE: usize = 98;
/// In any case of letters, each is something other than text to some reader.
const OTHER_TYPES: [&str; 16] = [
    "y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf", ".nan", ".inf", "~",
    "<<", "=",
];

/// One document.
pub(crate) fn to_yaml(value: &Value) -> String {
    let mut writer = Writer(String::new(), Layout::Blocks);
    writer.item(value, 0);
    writer.0
}

/// One document for people to keep.
pub(crate) fn to_short_yaml(value: &Value) -> String {
    let mut writer = Writer(String::new(), Layout::Short);
    writer.item(value, 0);
    writer.0
}

#[derive(PartialEq)]
enum Layout {
    Blocks,
    /// A small map or list of simple values stands on one line.
    Short,
}

/// Each method starts where the text ends, and puts further lines at `column`.
struct Writer(String, Layout);

impl Writer {
    fn item(&mut self, value: &Value, column: usize) {
        match value {
            _ if let Some(line) = self.on_one_line(value, column) => self.0.extend([&line, "\n"]),
            Value::Object(fields) if !fields.is_empty() => self.map(fields, column),
            Value::Array(items) if !items.is_empty() => self.list(items, column),
            Value::String(text) if column > 0 && is_literal(text) => self.literal(text, column),
            Value::String(text) => {
                self.text(text);
                self.0.push('\n');
            }
            other => drop(writeln!(self.0, "{other}")),
        }
    }

    fn map(&mut self, fields: &Map<String, Value>, column: usize) {
        for (key, value) in in_key_order(fields) {
            self.indent(column);
            if key.len() > LONGEST_IMPLICIT_KEY && (key.len() > 1000 || !is_plain(key)) {
                self.0.push_str("? ");
                self.text(key);
                self.0.push('\n');
                self.indent(column);
            } else {
                self.text(key);
            }
            match value {
                _ if let Some(line) = self.on_one_line(value, column + key.len()) => {
                    self.0.extend([": ", &line, "\n"])
                }
                Value::Array(items) if !items.is_empty() => {
                    self.0.push_str(":\n");
                    self.list(items, column);
                }
                Value::Object(fields) if !fields.is_empty() => {
                    self.0.push_str(":\n");
                    self.map(fields, column + 2);
                }
                _ => {
                    self.0.push_str(": ");
                    self.item(value, column + 2);
                }
            }
        }
    }

    fn on_one_line(&self, value: &Value, column: usize) -> Option<String> {
        if self.1 == Layout::Blocks || column == 0 {
            return None;
        }
        let word = |text: &str| {
            let is_simple = |it: char| it.is_ascii_alphanumeric() || "-_./=".contains(it);
            (is_plain(text) && text.chars().all(is_simple)).then(|| text.to_owned())
        };
        let scalar = |value: &Value| match value {
            Value::String(text) => word(text),
            _ => (value.is_boolean() || value.is_i64()).then(|| value.to_string()),
        };
        let line = match value {
            Value::Array(items) => {
                format!("[{}]", items.iter().map(scalar).collect::<Option<Vec<_>>>()?.join(", "))
            }
            Value::Object(fields) => {
                let entries = in_key_order(fields)
                    .map(|(key, it)| Some([word(key)?, scalar(it)?].join(": ")));
                format!("{{{}}}", entries.collect::<Option<Vec<_>>>()?.join(", "))
            }
            _ => return None,
        };
        (column + line.len() <= WIDEST_LINE).then_some(line)
    }

    fn list(&mut self, items: &[Value], column: usize) {
        for item in items {
            self.indent(column);
            self.0.push_str("- ");
            self.item(item, column + 2);
        }
    }

    fn literal(&mut self, text: &str, column: usize) {
        // Both count from the parent's column.
        let indentation =
            if text.trim_start_matches('\n').starts_with([' ', '\t']) { "2" } else { "" };
        let ending = match text.strip_suffix('\n') {
            None => "-",
            Some(rest) if rest.ends_with('\n') => "+",
            Some(_) => "",
        };
        self.0.extend(["|", indentation, ending]);
        let next_line = ["\n", &" ".repeat(column)].concat();
        let lines = text.strip_suffix('\n').unwrap_or(text);
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', lines.as_bytes()).chain([lines.len()]) {
            self.0.push_str(if start == end { "\n" } else { &next_line });
            self.0.push_str(&lines[start..end]);
            start = end + 1;
        }
        self.0.push('\n');
    }

    fn text(&mut self, text: &str) {
        if is_plain(text) {
            return self.0.push_str(text);
        }
        self.0.push('"');
        for character in text.chars() {
            match character {
                '"' => self.0.push_str("\\\""),
                '\\' => self.0.push_str("\\\\"),
                '\n' => self.0.push_str("\\n"),
                '\r' => self.0.push_str("\\r"),
                '\t' => self.0.push_str("\\t"),
                _ if is_printable(character) => self.0.push(character),
                _ => drop(write!(self.0, "\\u{:04X}", u32::from(character))),
            }
        }
        self.0.push('"');
    }

    /// Does nothing in the middle of a line.
    fn indent(&mut self, column: usize) {
        if self.0.ends_with('\n') {
            (0..column / 2).for_each(|_| self.0.push_str("  "));
        }
    }
}

/// YAML 1.1 takes the separators of lines and paragraphs for line breaks.
fn is_printable(character: char) -> bool {
    if character.is_ascii() {
        return matches!(character, ' '..='~');
    }
    !character.is_control()
        && !matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Whether a literal block holds the text. One of nothing but blanks would be hard to read.
fn is_literal(text: &str) -> bool {
    // Without an early exit, many bytes are checked at a time.
    let is_simple = |all, byte| all & matches!(byte, b' '..=b'~' | b'\n');
    text.contains('\n')
        && !text.trim().is_empty()
        && (text.bytes().fold(true, is_simple)
            || text.chars().all(|it| is_printable(it) || matches!(it, '\n' | '\t')))
}

/// Whether the text needs no quotes.
fn is_plain(text: &str) -> bool {
    let has_plain_start = match text.as_bytes() {
        [] | [b'-'] | [b'-', b' ', ..] | [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] => false,
        [first, ..] => first.is_ascii_alphabetic() || !b" ?:,[]{}#&*!|>'\"%@`".contains(first),
    };
    let is_word = |all, byte: u8| all & (byte.is_ascii_graphic() & (byte != b':'));
    let has_plain_rest = || {
        text.chars().all(is_printable)
            && text.trim() == text
            && !text.ends_with(':')
            && !text.contains(": ")
            && !text.contains(" #")
    };
    has_plain_start
        && !is_of_another_type(text)
        && (text.bytes().fold(true, is_word) || has_plain_rest())
}

fn is_of_another_type(text: &str) -> bool {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let is_of_a_number_or_time =
        |byte: u8| byte.is_ascii_hexdigit() || b"xXoOtTzZ_.,:+- ".contains(&byte);
    let is_number_or_time = unsigned
        .starts_with(|it: char| it.is_ascii_digit() || matches!(it, '.' | '_'))
        && unsigned.bytes().all(is_of_a_number_or_time);
    is_number_or_time
        || (unsigned.len() <= 5
            && OTHER_TYPES.iter().any(|word| word.eq_ignore_ascii_case(unsigned)))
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
            "[ -~]{0,4}",
            "[a \n\r\t\u{0}\u{7f}\u{a0}\u{2028}\u{feff}\u{ffff}😀]{0,5}",
            "[a\u{1}]{150,170}|a{990,1100}",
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
        fn it_reads_back_under_both_versions_of_yaml(value in value()) {
            let document = json!({ "spec": value });
            for text in [to_yaml(&document), to_short_yaml(&document)] {
                prop_assert_eq!(&serde_yaml::from_str::<Value>(&text).unwrap(), &document, "{}", text);
                let as_kubectl = crate::yaml::documents("", &text).next().unwrap();
                prop_assert_eq!(&as_kubectl.roots[0].to_value(), &document, "{}", text);
            }
        }
    }
}
