//! The differences between two versions of Configuration as Code, with list items known by their names.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::hide::{HIDDEN, configuration};
use crate::json::{Gather, ValueExt, is_blank};
use crate::plan::FieldChange;

/// How Jenkins' export marks the fingerprint that stands for a secret.
pub(crate) const FINGERPRINT: &str = "jenkube-secret:";

/// One step of the way to a setting.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    Key(String),
    /// The item of a list that has this type, such as `user`, and this name. Either may be empty.
    Named(String, String),
    /// The item of a list that is this text.
    Text(String),
    /// For a list whose items cannot be told apart.
    Index(usize),
}

/// Null stands for nothing.
#[derive(Clone)]
pub(crate) struct SettingChange {
    pub(crate) path: Vec<Part>,
    pub(crate) from: Value,
    pub(crate) to: Value,
}

/// What only one side has is one change. The order of items with names makes no difference.
pub(crate) fn between(path: &[Part], before: &Value, after: &Value) -> Vec<SettingChange> {
    let is_list = |it: &Value| it.is_array() || it.is_null();
    let parts = if before.is_object() && after.is_object() {
        let keys: BTreeSet<_> = before.fields().chain(after.fields()).map(|(key, _)| key).gather();
        keys.into_iter().map(|key| (Part::Key(key.clone()), &before[key], &after[key])).collect()
    } else if is_list(before) && is_list(after) {
        paired_items(before.items(), after.items())
    } else if scalar_text(before).is_some_and(|text| Some(text) == scalar_text(after)) {
        return Vec::new();
    } else {
        return vec![SettingChange { path: path.into(), from: before.clone(), to: after.clone() }];
    };
    let below = |(part, old, new)| between(&[path, &[part]].concat(), old, new);
    parts.into_iter().flat_map(below).collect()
}

fn paired_items<'v>(before: &'v [Value], after: &'v [Value]) -> Vec<(Part, &'v Value, &'v Value)> {
    let mut by_identity = BTreeMap::new();
    let mut are_distinct = true;
    for (side, items) in [before, after].into_iter().enumerate() {
        for item in items {
            let pair = identity(item).map(|part| by_identity.entry(part).or_insert([None; 2]));
            are_distinct &= pair.is_some_and(|pair| pair[side].replace(item).is_none());
        }
    }
    if are_distinct {
        let or_null = |item: Option<&'v Value>| item.unwrap_or(&Value::Null);
        let pairs = by_identity.into_iter();
        return pairs.map(|(part, [old, new])| (part, or_null(old), or_null(new))).collect();
    }
    // Without their common end, so that one new item does not shift the rest.
    let mut lists = [before, after];
    while let [[old @ .., old_last], [new @ .., new_last]] = lists
        && old_last == new_last
    {
        lists = [old, new];
    }
    let pair = |index: usize| {
        let [old, new] = lists.map(|list| list.get(index).unwrap_or(&Value::Null));
        (Part::Index(index), old, new)
    };
    (0..lists[0].len().max(lists[1].len())).map(pair).collect()
}

/// An item is `{name: a}`, or has its type around that, as in `{user: {name: a}}`.
pub(crate) fn identity(item: &Value) -> Option<Part> {
    let name_in = |map: &Value| {
        let name = ["name", "key", "id"].iter().find_map(|key| scalar_text(&map[key]))?;
        // The name goes into the path, which is always shown.
        let is_shown = configuration::shown(&["name"], &name.as_str().into()) == name;
        (is_shown && name.len() <= 80).then_some(name)
    };
    // A list of credentials goes by its domain, and has none for the global one.
    if item["credentials"].is_array() || item["domain"].is_object() {
        let domain = name_in(&item["domain"]).unwrap_or_else(|| "global".into());
        return Some(Part::Named(String::new(), domain));
    }
    match (scalar_text(item), name_in(item), &Vec::from_iter(item.fields())[..]) {
        (Some(text), ..) => Some(Part::Text(text)),
        (_, Some(name), _) => Some(Part::Named(String::new(), name)),
        (_, _, [(kind, inner)]) => {
            Some(Part::Named((*kind).clone(), name_in(inner).unwrap_or_default()))
        }
        _ => None,
    }
}

/// The plugin reads `5` and `"5"` alike.
fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    }
}

impl SettingChange {
    /// A change for each scalar, with as much of its values as may be shown. Each path starts with `prefix`.
    pub(crate) fn shown(&self, prefix: &str, shows_values: bool) -> Vec<FieldChange> {
        let leaves = self.leaves().into_iter().map(|leaf| {
            let keys = leaf.keys();
            // The path shows it anyway.
            let is_the_items_name = |value: &Value| {
                matches!(&leaf.path[..], [.., Part::Named(_, name), Part::Key(key)] if key == "key" && value == name)
            };
            let [from, to] = [&leaf.from, &leaf.to].map(|value| match value {
                _ if value.text().starts_with(FINGERPRINT) => HIDDEN.into(),
                _ if shows_values || is_the_items_name(value) => value.clone(),
                _ => configuration::shown(&keys, value),
            });
            FieldChange { path: leaf.path_after(prefix), from, to }
        });
        leaves.collect()
    }

    /// The same change, taken apart down to its scalars.
    pub(crate) fn leaves(&self) -> Vec<Self> {
        let Self { path, from, to } = self;
        let has_parts = |value: &Value| (value.is_object() || value.is_array()) && !is_blank(value);
        if !has_parts(from) && !has_parts(to) {
            return vec![self.clone()];
        }
        let nothing = |like: &Value| {
            if like.is_object() && has_parts(like) {
                Value::Object(Default::default())
            } else {
                Value::Null
            }
        };
        let halves = [between(path, from, &nothing(from)), between(path, &nothing(to), to)];
        halves.iter().flatten().flat_map(Self::leaves).collect()
    }

    /// Whether the path leads through a list whose items have no names. An index of Jenkins'
    /// export is then no index of a file.
    pub(crate) fn is_by_index(&self) -> bool {
        self.path.iter().any(|part| matches!(part, Part::Index(_)))
    }

    /// The keys on the way, without the items of lists.
    pub(crate) fn keys(&self) -> Vec<&str> {
        let keys = self.path.iter().filter_map(|part| match part {
            Part::Key(key) => Some(key.as_str()),
            _ => None,
        });
        keys.collect()
    }

    pub(crate) fn path_after(&self, prefix: &str) -> String {
        let mut text = prefix.to_owned();
        for part in &self.path {
            match part {
                Part::Key(key) if text.is_empty() => text += key,
                Part::Key(key) => text += &format!(".{key}"),
                Part::Named(_, name) if !name.is_empty() => text += &format!("[{name}]"),
                Part::Index(index) => text += &format!("[{index}]"),
                // The text is the value, and the type is the next key.
                Part::Text(_) | Part::Named(..) => text += "[]",
            }
        }
        text
    }
}
