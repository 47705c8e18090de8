//! Generates the manual's lists of fields, diagnostics and problems.

use std::collections::VecDeque;

use jenkube_testbed::pages::{assert_generated, table_cell};
use regex_lite::Regex;
use serde_json::Value;

use crate::support::project_path;

#[test]
fn the_reference_has_every_code() {
    let source = read("src/diagnostic/code.rs");
    let entry = Regex::new(r#"((?: +///.*\n)*) +\w+ = "([a-z-]+)","#).unwrap();
    let mut page = "\n| Code | Severity | Means |\n|---|---|---|\n".to_owned();
    for found in entry.captures_iter(&source) {
        let comment = text_of_comment(&found[1]);
        let (severity, meaning) = comment.split_once(": ").expect("each code has a comment");
        page += &format!("| `{}` | {severity} | {} |\n", &found[2], table_cell(meaning));
    }
    assert_generated("docs/reference/diagnostics.md", &page);
}

#[test]
fn troubleshooting_has_every_problem() {
    let source = read("src/plan/problem.rs");
    let codes = source.split_once("\ncodes! {").unwrap().1;
    let entry = Regex::new(r#"((?: +///.*\n)+) +\w+ = "([a-z-]+)", "(.*)";"#).unwrap();
    let mut page = String::new();
    for section in codes.split("\n    // ").skip(1) {
        let heading = section.lines().next().unwrap();
        page += &format!("\n## {heading}\n\n| Code | Means | What to do |\n|---|---|---|\n");
        for found in entry.captures_iter(section) {
            let meaning = table_cell(&text_of_comment(&found[1]));
            let (first, rest) = found[3].split_at(1);
            page += &format!("| `{}` | {meaning} | {}{rest} |\n", &found[2], first.to_uppercase());
        }
    }
    assert_eq!(page.matches("\n| `").count(), codes.matches(" = \"").count());
    assert_generated("docs/guides/troubleshooting.md", &page);
}

fn read(path: &str) -> String {
    std::fs::read_to_string(project_path(path)).unwrap()
}

fn text_of_comment(comment: &str) -> String {
    let lines: Vec<_> = comment.lines().map(|line| &line.trim()["/// ".len()..]).collect();
    lines.join(" ")
}

#[test]
fn the_reference_has_every_field() {
    let schema: Value = serde_json::from_str(&jenkube::schema()).unwrap();
    let mut types =
        Types { definitions: &schema["definitions"], seen: vec![], due: VecDeque::new() };
    types.name(&schema["properties"]["spec"]);
    let mut page = String::new();
    while let Some(name) = types.due.pop_front() {
        page += &format!("\n## {name}\n\n| Field | Type | Means |\n|---|---|---|\n");
        for (field, schema) in types.definitions[name]["properties"].as_object().unwrap() {
            let meaning =
                schema["description"].as_str().unwrap_or_else(|| panic!("{name}.{field}"));
            page += &format!("| `{field}` | {} | {} |\n", types.name(schema), table_cell(meaning));
        }
    }
    assert_generated("docs/reference/fields.md", &page);
}

struct Types<'a> {
    definitions: &'a Value,
    seen: Vec<&'a str>,
    /// jenkube's own types that have no section yet.
    due: VecDeque<&'a str>,
}

impl<'a> Types<'a> {
    fn name(&mut self, schema: &'a Value) -> String {
        if let Some(reference) = schema["$ref"].as_str() {
            return self.link(reference.trim_start_matches("#/definitions/"));
        }
        if let Some(words) = schema["enum"].as_array() {
            let words = words.iter().filter_map(Value::as_str).filter(|it| !it.is_empty());
            return words.map(|it| format!("`{it}`")).collect::<Vec<_>>().join(", ");
        }
        if let Some(word) = schema["const"].as_str() {
            return format!("`{word}`");
        }
        if let Some(choices) =
            ["allOf", "anyOf", "oneOf"].iter().find_map(|it| schema[it].as_array())
        {
            let choices = choices.iter().filter(|it| it["type"] != "null");
            return choices.map(|it| self.name(it)).collect::<Vec<_>>().join(", ");
        }
        match schema["type"].as_str().or(schema["type"][0].as_str()) {
            Some("array") => format!("list of {}", self.name(&schema["items"])),
            Some("object") if schema["additionalProperties"].is_object() => {
                format!("map of {}", self.name(&schema["additionalProperties"]))
            }
            other => other.unwrap_or("any").to_owned(),
        }
    }

    fn link(&mut self, name: &'a str) -> String {
        if let Some((_, short)) = name.rsplit_once('.') {
            return format!("`{short}`");
        }
        if self.definitions[name]["properties"].is_null() {
            return self.name(&self.definitions[name]);
        }
        if !self.seen.contains(&name) {
            self.seen.push(name);
            self.due.push_back(name);
        }
        format!("[{name}](#{})", name.to_lowercase())
    }
}
