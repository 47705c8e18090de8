//! The fields that a step changes, as a plan shows them.

use serde_json::{Value, json};

use super::settings;
use crate::hide::Visibility;
use crate::json::ValueExt;
use crate::model::script_types::CASC;
use crate::plan::FieldChange;
use crate::pod::diff::{Change, diff};
use crate::read::inline;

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
                let is_readable = is_configuration(file);
                let keys = if is_readable { by_key(&change, shows_values) } else { Vec::new() };
                if keys.is_empty() {
                    changes.push(FieldChange::new(change, Visibility::Never));
                }
                changes.extend(keys);
            }
            _ => changes.push(FieldChange::new(change, visibility.unless_shown(shows_values))),
        }
    }
    changes
}

fn is_configuration(file: &str) -> bool {
    CASC.endings.iter().any(|ending| file.ends_with(ending))
}

/// Empty if only comments, the layout or the order differ, or if either side is not one document.
fn by_key(file: &Change, shows_values: bool) -> Vec<FieldChange> {
    let parsed = |text: &Option<Value>| match text.as_ref().map_or("", ValueExt::text) {
        "" => Some(json!({})),
        text => inline::parse(text).map(|root| inline::as_typed(&root)),
    };
    let Some((before, after)) = parsed(&file.from).zip(parsed(&file.to)) else { return Vec::new() };
    let prefix = file.path.to_string();
    let changes = settings::between(&[], &before, &after);
    let changes = Vec::from_iter(changes.iter().flat_map(|it| it.shown(&prefix, shows_values)));
    if changes.len() > MOST_KEYS { Vec::new() } else { changes }
}
