//! The inline files of Configuration as Code, each of which is written as text or as a map.

use serde_json::Value;

use crate::hide::configuration::literal_secret;
use crate::json::Gather;
use crate::spec::JenkinsSpec;
use crate::yaml::{self, Entry, Kind, Node, Place, Span, to_yaml};

/// A file that is one map, in the spec or in a ConfigMap, with the way from its nodes to the lines of the input.
pub(crate) struct InlineFile<'a> {
    pub(crate) name: &'a str,
    pub(crate) root: Node,
    pub(crate) at: Place<'a>,
}

impl<'a> InlineFile<'a> {
    pub(crate) fn is_written_as_a_map(&self) -> bool {
        self.at.node().is_some_and(Node::is_map)
    }

    /// The place of a node of this file. Text in quotes has no lines, so there it is the whole text.
    pub(crate) fn place(&self, span: Span) -> Place<'a> {
        if self.is_written_as_a_map() {
            return self.at.spanning(span);
        }
        self.at.inside_text(span.line, span.column)
    }
}

/// In the order in which Jenkins merges them. `at` is the spec's place.
pub(crate) fn files<'a>(spec: &'a JenkinsSpec, at: &Place<'a>) -> Vec<InlineFile<'a>> {
    let files = spec.configuration_as_code.inline.iter().filter_map(|(name, text)| {
        let at = at.key("configurationAsCode").key("inline").key(name);
        let root = at.node().filter(|it| it.is_map()).cloned().or_else(|| parse(text))?;
        Some(InlineFile { name, root, at })
    });
    files.collect()
}

/// `None` unless the text is one map, with no mistake.
pub(crate) fn parse(text: &str) -> Option<Node> {
    let mut roots = Vec::new();
    for document in yaml::documents("", text) {
        if !document.diagnostics.is_empty() || document.weight > yaml::MAX_WEIGHT / 8 {
            return None;
        }
        roots.extend(document.roots);
    }
    roots.pop().filter(|only| only.is_map() && roots.is_empty())
}

type Visit<'v, 'n> = dyn FnMut(&[&'n str], &'n Node, &'n Entry) + 'v;

/// Visits each entry with the keys that lead to it, and the map that has it.
pub(crate) fn each_entry<'n>(root: &'n Node, visit: &mut Visit<'_, 'n>) {
    visit_below(&mut Vec::new(), root, visit);
}

fn visit_below<'n>(path: &mut Vec<&'n str>, node: &'n Node, visit: &mut Visit<'_, 'n>) {
    for item in node.items() {
        visit_below(path, item, visit);
    }
    // What an anchor under `x-` holds is visited where an alias uses it.
    for entry in node.entries() {
        if path.is_empty() && entry.key.starts_with("x-") {
            continue;
        }
        path.push(&entry.key);
        visit(path, node, entry);
        visit_below(path, &entry.value, visit);
        path.pop();
    }
}

/// Whether a value is YAML itself, as the Pod of a template is, and has a secret in plain text.
pub(crate) fn has_a_secret_inside(text: &str) -> bool {
    let Some(root) = text.contains("value").then(|| parse(text)).flatten() else { return false };
    let mut has_one = false;
    each_entry(&root, &mut |_, parent, entry| {
        let text = entry.value.text().filter(|_| !entry.value.is_null()).unwrap_or_default();
        has_one |= literal_secret(&entry.key, text, &|key| parent.text_of(key)).is_some();
    });
    has_one
}

/// The file that Jenkins gets, if the spec has a map there.
pub(super) fn text_of_a_map(at: &Place<'_>) -> Option<String> {
    let map = at.node().filter(|node| node.is_map())?;
    at.path().starts_with("spec.configurationAsCode.inline.").then(|| to_yaml(&as_typed(map)))
}

/// The plugin reads each scalar as the text that was typed, so `1.10` and `on` stay text. An empty
/// value is empty text, since a merge patch would drop a null.
pub(crate) fn as_typed(node: &Node) -> Value {
    match &node.kind {
        Kind::List(items) => items.iter().map(as_typed).collect(),
        Kind::Map(entries) => entries.iter().map(|it| (&*it.key, as_typed(&it.value))).gather(),
        Kind::Quoted(text) => Value::from(&**text),
        Kind::Plain(_) if node.is_null() => "".into(),
        Kind::Plain(text) => {
            let is_exact =
                |it: &Value| it.is_boolean() || (it.is_i64() && *it != 0) || &**text == "0";
            text.parse().ok().filter(is_exact).unwrap_or_else(|| Value::from(&**text))
        }
    }
}
