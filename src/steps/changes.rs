//! The fields that a step changes, as a plan shows them.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::hide::Visibility;
use crate::json::{Gather, ValueExt};
use crate::model::script_types::CASC;
use crate::plan::FieldChange;
use crate::pod::diff::{Change, Path, diff};
use crate::yaml;

/// More than this is a new file rather than an edit.
const MOST_KEYS: usize = 200;

/// A file of Configuration as Code is compared key by key, and any other as a whole.
pub(crate) fn between(
    before: &Value,
    after: &Value,
    visibility: Visibility,
    shows_values: bool,
) -> Vec<FieldChange> {
    let is_secret = after.kind() == "Secret";
    let visibility = if is_secret { Visibility::Never } else { visibility };
    let mut changes = Vec::new();
    for change in diff(before, after) {
        match change.path.names()[..] {
            ["metadata", "namespace"] => {}
            ["data", file] if !is_secret => {
                let keys = if is_configuration(file) { by_key(&change) } else { Vec::new() };
                let of_a_key = Visibility::OnlyHarmless.unless_shown(shows_values);
                if keys.is_empty() {
                    changes.push(FieldChange::new(change, Visibility::Never));
                }
                changes.extend(keys.into_iter().map(|key| FieldChange::new(key, of_a_key)));
            }
            _ => changes.push(FieldChange::new(change, visibility.unless_shown(shows_values))),
        }
    }
    changes
}

fn is_configuration(file: &str) -> bool {
    CASC.endings.iter().any(|ending| file.ends_with(ending))
}

/// Empty if only comments or the layout differ, or if either side is not one document.
fn by_key(file: &Change) -> Vec<Change> {
    let parsed = |text: &Option<Value>| {
        let documents = yaml::documents("", text.as_ref().map_or("", ValueExt::text));
        let mut roots = Vec::new();
        for document in documents {
            if !document.diagnostics.is_empty() || document.weight > yaml::MAX_WEIGHT / 8 {
                return None;
            }
            roots.extend(document.roots);
        }
        match &roots[..] {
            [] => Some(Value::Null),
            [only] if only.is_map() => Some(only.to_value()),
            _ => None,
        }
    };
    let mut changes = Vec::new();
    if let Some((before, after)) = parsed(&file.from).zip(parsed(&file.to)) {
        compare(&file.path, &before, &after, &mut changes);
    }
    if changes.len() > MOST_KEYS { Vec::new() } else { changes }
}

fn compare(path: &Path, before: &Value, after: &Value, changes: &mut Vec<Change>) {
    let both = |is: fn(&Value) -> bool| [before, after].iter().all(|it| it.is_null() || is(it));
    let found = changes.len();
    if before == after {
        return;
    } else if both(Value::is_object) {
        let keys: BTreeSet<_> = before.fields().chain(after.fields()).map(|(key, _)| key).gather();
        for key in keys {
            compare(&path.field(key), &before[key], &after[key], changes);
        }
    } else if both(Value::is_array) {
        // Without their common end, so that one new item does not shift the rest.
        let mut lists = [before.items(), after.items()];
        while let [[old @ .., old_last], [new @ .., new_last]] = lists
            && old_last == new_last
        {
            lists = [old, new];
        }
        for index in 0..lists[0].len().max(lists[1].len()) {
            let [old, new] = lists.map(|list| list.get(index).unwrap_or(&Value::Null));
            compare(&path.key(&index.to_string()), old, new, changes);
        }
    }
    if changes.len() == found {
        let from = Some(before.clone());
        changes.push(Change { path: path.clone(), from, to: Some(after.clone()) });
    }
}
