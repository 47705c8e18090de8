//! A change with its verdict, on its way into a plan.

use serde_json::Value;

use crate::diagnostic::printable;
use crate::json::ValueExt;
use crate::plan::{Difference, Rule, Side, Verdict};
use crate::pod::diff::Change;

const HIDDEN: &str = "(hidden)";

/// `change.from` is what the Pod has, and `change.to` what it should have.
pub(super) struct ClassifiedChange {
    pub(super) change: Change,
    pub(super) verdict: Verdict,
    pub(super) rule: Rule,
    pub(super) origin: Side,
    pub(super) note: Option<&'static str>,
}

impl ClassifiedChange {
    pub(super) fn new(change: Change, verdict: Verdict, rule: Rule, origin: Side) -> Self {
        Self { change, verdict, rule, origin, note: None }
    }

    /// The section and key, if this is about a label or an annotation.
    pub(super) fn metadata_key(&self) -> Option<(&str, &str)> {
        match self.change.path.names()[..] {
            ["metadata", section @ ("labels" | "annotations"), key] => Some((section, key)),
            _ => None,
        }
    }

    pub(super) fn is_ignored_edit(&self) -> bool {
        (self.rule, self.origin) == (Rule::Ignore, Side::Spec)
    }

    pub(super) fn into_difference(self) -> Difference {
        let Change { path, from, to } = self.change;
        let names = path.names();
        let [from, to] = [from, to].map(|value| {
            let mut value = value.unwrap_or_default();
            match names[..] {
                [.., "env", name, "value"] if looks_secret(name) && !value.is_null() => {
                    value = HIDDEN.into()
                }
                [.., "httpHeaders"] => hide_header_values(&mut value),
                _ => hide_secrets(names.last().copied().unwrap_or_default(), &mut value),
            }
            value
        });
        Difference {
            path: printable(&path.to_string()),
            from,
            to,
            verdict: self.verdict,
            rule: self.rule,
            origin: self.origin,
            note: self.note,
        }
    }
}

/// Plans end up in pull requests, and people do put passwords in plain variables.
fn looks_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_location =
        ["_FILE", "_PATH", "_DIR", "SECRETS"].iter().any(|ending| name.ends_with(ending));
    !is_location
        && ["PASSWORD", "PASSWD", "SECRET", "TOKEN", "CREDENTIAL", "_KEY", "APIKEY"]
            .iter()
            .any(|word| name.contains(word))
}

fn hide_secrets(field: &str, value: &mut Value) {
    let is_secret_variable = looks_secret(value["name"].text());
    match value {
        Value::Object(fields) => {
            for (key, value) in fields {
                match key.as_str() {
                    "value" if is_secret_variable => *value = HIDDEN.into(),
                    "httpHeaders" => hide_header_values(value),
                    key => hide_secrets(key, value),
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| hide_secrets(field, item)),
        Value::String(url) if field == "downloadURL" => {
            let authority = url.find("://").map(|scheme| scheme + 3);
            if let Some((start, length)) = authority
                .and_then(|start| Some((start, url[start..].split('/').next()?.rfind('@')?)))
            {
                url.replace_range(start..start + length, HIDDEN);
            }
        }
        _ => {}
    }
}

fn hide_header_values(headers: &mut Value) {
    let headers = headers.as_array_mut().into_iter().flatten();
    for header in
        headers.filter(|header| header["name"].text().eq_ignore_ascii_case("Authorization"))
    {
        header["value"] = HIDDEN.into();
    }
}
