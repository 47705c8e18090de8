//! Takes credentials out of text that others wrote: logs, stack traces, refusals and source lines.

use std::collections::BTreeSet;

use serde_json::Value;

use super::harmless::{is_reference, looks_secret};
use super::{at_path, each_leaf, text_of};
use crate::json::ValueExt;

/// Hiding a shorter value would garble the text, and give the value away by doing so.
const SHORTEST: usize = 4;
const QUOTES: [char; 3] = ['"', '\'', '`'];

#[derive(Default)]
pub(crate) struct Redactor<'a> {
    values: BTreeSet<String>,
    /// These stay readable, although a value may be a part of one.
    names: Vec<&'a str>,
}

impl<'a> Redactor<'a> {
    pub(crate) fn keep(&mut self, name: &'a str) {
        self.names.push(name);
    }

    /// Each line of a value, whatever it looks like.
    pub(crate) fn add_secret(&mut self, value: &str) {
        let lines = value.lines().map(str::trim).filter(|line| line.len() >= SHORTEST);
        self.values.extend(lines.map(str::to_owned));
    }

    /// What a plan would hide of a spec or an object. Ordinary words are left out, because a
    /// message could not be read without them.
    pub(crate) fn add_values_of(&mut self, mut object: Value) {
        at_path(&[], &mut object, &mut |name, value, shown| {
            let text = text_of(value);
            if value.is_object() {
                // This is an inline file that is written as a map.
                each_leaf("", value, &mut |key, leaf| {
                    self.add_words(key, &text_of(leaf), is_identifier)
                });
            } else if name.ends_with(".groovy") {
                self.add_literals(&text);
            } else if name.ends_with(".yaml") || name.ends_with(".yml") {
                text.lines().for_each(|line| self.add_words("", line, is_identifier));
            } else {
                let shown: Vec<_> = shown.text().split(' ').collect();
                let hidden = text.split(' ').filter(|word| !shown.contains(word));
                self.add_words(name, &hidden.collect::<Vec<_>>().join(" "), is_word);
            }
        });
    }

    fn add_literals(&mut self, groovy: &str) {
        for line in groovy.lines() {
            let parts: Vec<_> = line.split(QUOTES).collect();
            for [code, literal] in parts.as_chunks().0 {
                self.add_words(code, literal, is_identifier);
            }
        }
    }

    fn add_words(&mut self, name: &str, text: &str, is_ordinary: fn(&str) -> bool) {
        let mut is_secret = looks_secret(name);
        for word in text.split_whitespace() {
            let word = word.trim_matches(|it| QUOTES.contains(&it) || ",;[]".contains(it));
            if let Some(key) = word.strip_suffix(':') {
                is_secret = looks_secret(key);
                continue;
            }
            let setting = word.split_once('=').filter(|(_, value)| value.len() >= SHORTEST);
            let (key, value) = setting.unwrap_or(("", word));
            let value = value.trim_matches(QUOTES);
            let login = word.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@'));
            if let Some((login, _)) = login {
                self.add_secret(login.split_once(':').map_or(login, |(_, password)| password));
            }
            let bare = value.trim_matches(|it| QUOTES.contains(&it) || "{}()".contains(it));
            let is_variable = is_reference(value) || is_reference(&format!("{bare}}}"));
            if !is_variable && (is_secret || looks_secret(key) || !is_ordinary(bare)) {
                self.add_secret(bare);
            }
        }
    }

    /// With `***` for each value.
    pub(crate) fn redact(&self, text: &str) -> String {
        let is_hidden = self.hidden_bytes(text);
        let mut redacted = String::with_capacity(text.len());
        for (index, character) in text.char_indices() {
            if !is_hidden[index] {
                redacted.push(character);
            } else if index == 0 || !is_hidden[index - 1] {
                redacted.push_str("***");
            }
        }
        redacted
    }

    /// With a `*` for each character, so that the columns stay.
    pub(crate) fn mask(&self, text: &str) -> String {
        let is_hidden = self.hidden_bytes(text);
        text.char_indices().map(|(index, it)| if is_hidden[index] { '*' } else { it }).collect()
    }

    fn hidden_bytes(&self, text: &str) -> Vec<bool> {
        let found = |part: &str| {
            let ranges = text.match_indices(part).map(|(start, _)| start..start + part.len());
            ranges.collect::<Vec<_>>()
        };
        let names = self.names.iter().filter(|name| !name.is_empty());
        let names: Vec<_> = names.flat_map(|name| found(name)).collect();
        let mut is_hidden = vec![false; text.len()];
        for value in self.values.iter().flat_map(|value| found(value)) {
            let is_in_a_name = names
                .iter()
                .any(|name| name.start <= value.start && value.end <= name.end && *name != value);
            if !is_in_a_name {
                is_hidden[value].fill(true);
            }
        }
        is_hidden
    }
}

/// `debug` or `Jenkins`.
fn is_word(text: &str) -> bool {
    let rest = text.strip_prefix(|first: char| first.is_ascii_uppercase()).unwrap_or(text);
    rest.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// `loggedInUsersCanDoAnything`, `ldap.example.com`, `Overall/Read`, an image or a short number.
fn is_identifier(text: &str) -> bool {
    let is_letters = text.bytes().all(|byte| byte.is_ascii_alphabetic() || b"./-".contains(&byte));
    let is_short_number = text.len() <= 5 && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_image = text.contains('/')
        && !text.contains("//")
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b':' | b'-'..=b'/'));
    is_short_number
        || is_image
        || (is_letters && text.bytes().any(|byte| byte.is_ascii_lowercase()))
}
