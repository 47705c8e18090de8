//! Masks the line that a diagnostic quotes.
//!
//! One wrong character can turn a credential into a key, a comment or a part of another value. So
//! a line shows only the words that are known to be harmless, and the punctuation of YAML.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Visibility, text_of};

/// The words that a source line may show. Without any, it shows only its first key.
#[derive(Default)]
pub(crate) struct HarmlessWords {
    keys: BTreeSet<String>,
    values: BTreeSet<String>,
}

impl HarmlessWords {
    /// The words that a plan would show of `object`.
    pub(crate) fn of(object: Value) -> Self {
        let mut harmless = Self::default();
        harmless.add(&Visibility::ByField.apply(&[], object));
        harmless
    }

    fn add(&mut self, value: &Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.add(item)),
            Value::Object(fields) => {
                for (key, field) in fields {
                    self.keys.extend(words(key).map(str::to_owned));
                    self.add(field);
                }
            }
            _ => self.allow(&text_of(value)),
        }
    }

    pub(crate) fn allow(&mut self, text: &str) {
        self.values.extend(words(text).map(str::to_owned));
    }

    /// Takes back the values in `text`, for which no field says what they are.
    pub(crate) fn forbid(&mut self, text: &str) {
        for word in words(text) {
            self.values.remove(word);
        }
    }

    /// `line` with a `*` for each character of another word, so that the columns stay.
    pub(crate) fn mask(&self, line: &str) -> String {
        let (key, rest) = line.split_at(first_key_length(line));
        let mut masked = key.to_owned();
        for piece in rest.split_inclusive(is_separator) {
            let word = piece.trim_end_matches(is_separator);
            if self.keys.contains(word) || self.values.contains(word) {
                masked.push_str(word);
            } else {
                masked.extend(word.chars().map(|_| '*'));
            }
            masked.push_str(&piece[word.len()..]);
        }
        masked
    }
}

/// The length of the indentation and of a key of plain letters, or 0 if the line has no such key.
fn first_key_length(line: &str) -> usize {
    let key = line.trim_start_matches([' ', '\t', '-']);
    let rest = key.trim_start_matches(|it: char| it.is_ascii_alphabetic());
    let is_key = rest == ":" || rest.starts_with(": ");
    if is_key { line.len() - rest.len() } else { 0 }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_separator).filter(|word| !word.is_empty())
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || ":,[]{}\"'`#|>-=/.".contains(character)
}
