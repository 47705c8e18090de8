//! The Go templates that people write in the chart's values: names, values, `default` and `quote`.

use serde_json::Value;

use super::values::{Handling, Values, as_text};
use crate::diagnostic::quoted;

/// A value that names itself would never end, and one that names another twice would double.
const MOST_DEPTH: usize = 4;
const MOST_BYTES: usize = 2 << 20;

pub(super) fn fill_all(value: &mut Value, values: &Values) -> Result<(), String> {
    match value {
        Value::String(text) => *text = fill(text, values, 0)?,
        Value::Array(items) => items.iter_mut().try_for_each(|item| fill_all(item, values))?,
        Value::Object(fields) => fields.values_mut().try_for_each(|it| fill_all(it, values))?,
        _ => {}
    }
    Ok(())
}

fn fill(mut text: &str, values: &Values, depth: usize) -> Result<String, String> {
    let mut filled = String::new();
    while let Some((before, inside)) = text.split_once("{{") {
        let (inside, before) = match inside.strip_prefix("- ") {
            Some(inside) => (inside, before.trim_end()),
            None => (inside, before),
        };
        let (words, after) = action(inside).ok_or("has a `{{` that is never closed")?;
        let (words, after) = match words.strip_suffix(&["-"]) {
            Some(words) => (words, after.trim_start()),
            None => (&words[..], after),
        };
        let mut result = None;
        for stage in words.split(|word| *word == "|") {
            result = Some(call(stage, result, values, depth)?);
        }
        filled.extend([before, &result.unwrap_or_default()]);
        if filled.len() > MOST_BYTES {
            return Err("grows past the limit of 2 MiB when its templates are filled in".into());
        }
        text = after;
    }
    Ok(filled + text)
}

/// The words up to `}}`, and the text after that. A string in quotes is one word.
fn action(mut text: &str) -> Option<(Vec<&str>, &str)> {
    let mut words = Vec::new();
    loop {
        text = text.trim_start();
        if let Some(after) = text.strip_prefix("}}") {
            return Some((words, after));
        }
        let length = match text.chars().next()? {
            quote @ ('"' | '`') => text[1..].find(quote)? + 2,
            '|' | '}' => 1,
            _ => text.find(|it: char| it.is_whitespace() || "|}".contains(it))?,
        };
        words.push(&text[..length]);
        text = &text[length..];
    }
}

/// `piped` is what the stage before gave, which counts as the last argument.
fn call(
    words: &[&str],
    piped: Option<String>,
    values: &Values,
    depth: usize,
) -> Result<String, String> {
    let value = |word: &str| operand(word, values, depth);
    let last = |rest: &[&str]| piped.clone().map_or_else(|| value(rest.first().unwrap_or(&"")), Ok);
    match *words {
        ["template" | "include", "\"jenkins.fullname\"", _] => Ok(values.full_name.clone()),
        ["template" | "include", "\"jenkins.namespace\"", _] => namespace(&values.namespace),
        ["default", fallback, ref rest @ ..] => {
            last(rest).and_then(|text| if text.is_empty() { value(fallback) } else { Ok(text) })
        }
        ["quote", ref rest @ ..] => Ok(Value::from(last(rest)?).to_string()),
        ["toString", ref rest @ ..] => last(rest),
        ["trim", ref rest @ ..] => Ok(last(rest)?.trim().into()),
        ["tpl", word, _] | [word] => value(word),
        ["/*", .., "*/"] => Ok(String::new()),
        _ => Err(beyond(words.first().unwrap_or(&""))),
    }
}

fn operand(word: &str, values: &Values, depth: usize) -> Result<String, String> {
    if word.starts_with(['"', '`']) {
        return Ok(word[1..word.len() - 1].into());
    }
    let word = word.strip_prefix('$').unwrap_or(word);
    match (word, word.strip_prefix(".Values.")) {
        (".Release.Name", _) => Ok(values.release.clone()),
        (".Release.Namespace", _) => namespace(&values.release_namespace),
        (".Chart.AppVersion", _) => Ok(values.app_version.clone()),
        (_, Some(path)) if depth < MOST_DEPTH => {
            let found = path.split('.').fold(&values.merged, |block, key| &block[key]);
            if found.is_object() || found.is_array() {
                return Err(beyond(word));
            }
            values.note(path.into(), Handling::Carried);
            fill(&as_text(found), values, depth + 1)
        }
        _ => Err(beyond(word)),
    }
}

fn namespace(known: &Option<String>) -> Result<String, String> {
    known.clone().ok_or_else(|| "has a template with the namespace: give that with `-n`".into())
}

fn beyond(word: &str) -> String {
    format!("has a template with {}, which only Helm can fill in: write its result", quoted(word))
}
