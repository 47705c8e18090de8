//! Changes one document in place. Only the value that is set or removed changes, so
//! comments and layout stay. `None` means that the way leads through an alias.

use std::ops::Range;

use granit_parser::{Event, Parser};
use serde_json::{Value, json};

use super::Scalar;
use crate::json::ValueExt;

const WIDEST_LINE: usize = 100;

#[derive(Clone, Copy)]
pub(crate) enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

/// A node as it is written. A map's children are its keys and values in turn.
#[derive(Default)]
struct Written {
    start: usize,
    end: usize,
    /// Of a scalar.
    text: Option<String>,
    is_alias: bool,
    children: Vec<Written>,
}

/// Sets the value at `path`, adding the maps on the way that are not there.
pub(crate) fn set(document: &str, path: &[Step<'_>], value: &Value) -> Option<String> {
    Editor(document).edit(path, value, false)
}

/// Adds `items` to the end of the list at `path`, which need not be there.
pub(crate) fn append(document: &str, path: &[Step<'_>], items: &[Value]) -> Option<String> {
    Editor(document).edit(path, &json!(items), true)
}

/// Takes the entry or the item at `path` out, with the comments inside it.
pub(crate) fn remove(document: &str, path: &[Step<'_>]) -> Option<String> {
    Editor(document).remove(path)
}

/// Sets the text at `path`, which is there. A literal block stays one.
pub(crate) fn set_text(document: &str, path: &[Step<'_>], text: &str) -> Option<String> {
    let editor = Editor(document);
    let root = editor.parse()?;
    let (parent, children) = root.find(path)?;
    let [key, node] = &parent.children[children] else { return None };
    let Some(('|', lines)) = editor.block_scalar(key, node) else {
        return set(document, path, &text.into());
    };
    let first = document[lines.clone()].lines().find(|line| !line.trim().is_empty())?;
    let new_lines = Vec::from_iter(text.trim_end().lines().map(str::to_owned));
    let block = editor.lines(&new_lines, first.len() - first.trim_start_matches(' ').len());
    Some([&document[..lines.start], &block, &document[lines.end..]].concat())
}

impl Written {
    /// The collection that has what `path` leads to, and which of its children that is.
    fn find(&self, path: &[Step<'_>]) -> Option<(&Self, Range<usize>)> {
        let (step, rest) = path.split_first()?;
        let children = match *step {
            Step::Index(index) => index..index + 1,
            Step::Key(name) => {
                let mut keys = self.children.iter().step_by(2);
                let index = 2 * keys.position(|key| key.text.as_deref() == Some(name))?;
                index..index + 2
            }
        };
        let found = self.children.get(children.end - 1)?;
        if rest.is_empty() { Some((self, children)) } else { found.find(rest) }
    }
}

struct Editor<'a>(&'a str);

impl Editor<'_> {
    fn remove(&self, path: &[Step<'_>]) -> Option<String> {
        let root = self.parse()?;
        let (parent, children) = root.find(path)?;
        let (last, above) = path.split_last()?;
        let is_item = matches!(last, Step::Index(_));
        if children.len() == parent.children.len() {
            return self.edit(above, &if is_item { json!([]) } else { json!({}) }, false);
        }
        let first = &parent.children[children.start];
        let line_start = self.0[..first.start].rfind('\n').map_or(0, |at| at + 1);
        let follows_a_dash = !is_item && !self.0[line_start..first.start].trim().is_empty();
        let gone = match parent.children.get(children.end) {
            Some(next) if self.is_flow(parent) || follows_a_dash => first.start..next.start,
            None if self.is_flow(parent) => {
                parent.children[children.start - 1].end..parent.children.last()?.end
            }
            _ => {
                let column = self.block_column(first, is_item);
                let end = self.entry_end(first.start, column, is_item);
                line_start..self.0[end..].find('\n').map_or(self.0.len(), |at| end + at + 1)
            }
        };
        Some([&self.0[..gone.start], &self.0[gone.end..]].concat())
    }

    /// The end of the last line of one entry or item, whose key or dash stands in `column`.
    fn entry_end(&self, start: usize, column: usize, is_item: bool) -> usize {
        let mut end = self.line_end(start);
        let mut offset = end;
        for line in self.0[end..].split_inclusive('\n') {
            let content = line.trim_start_matches(' ');
            let indent = line.len() - content.len();
            let is_own_list = !is_item && indent == column && content.starts_with("- ");
            if content.trim().is_empty() || (content.starts_with('#') && indent <= column) {
                // It does not end the entry, and may belong to what follows.
            } else if indent > column || is_own_list {
                end = self.line_end(offset);
            } else {
                break;
            }
            offset += line.len();
        }
        end
    }

    /// For a value after `|` or `>`: that sign, and its lines with the line break before them.
    fn block_scalar(&self, key: &Written, node: &Written) -> Option<(char, Range<usize>)> {
        let header_end = self.line_end(key.end);
        let header = self.0[key.end..header_end].trim_start_matches([':', ' ']);
        let sign = header.chars().next().filter(|it| "|>".contains(*it) && node.text.is_some())?;
        Some((sign, header_end..self.entry_end(key.start, self.column(key.start), true)))
    }

    fn edit(&self, path: &[Step<'_>], value: &Value, appends: bool) -> Option<String> {
        let root = self.parse()?;
        let mut parent = &root;
        let mut key = &root;
        let mut node = &root;
        for (depth, step) in path.iter().enumerate() {
            let rest = || nested(&path[depth..], value);
            if node.is_alias {
                return None;
            } else if node.text.is_some() {
                return Some(self.replace(parent, key, node, &rest()?));
            }
            parent = node;
            (key, node) = match step {
                Step::Index(index) => (node, node.children.get(*index)?),
                Step::Key(name) => {
                    match node
                        .children
                        .as_chunks()
                        .0
                        .iter()
                        .find(|[key, _]| key.text.as_deref() == Some(name))
                    {
                        Some([key, value]) => (key, value),
                        None => return Some(self.extend(node, &rest()?)),
                    }
                }
            };
        }
        Some(match node.text.is_none() && !node.is_alias {
            true if appends && (!node.children.is_empty() || self.is_flow(parent)) => {
                self.extend(node, value)
            }
            _ if appends && node.is_alias => return None,
            _ => self.replace(parent, key, node, value),
        })
    }

    fn parse(&self) -> Option<Written> {
        let mut open = vec![Written::default()];
        for event in Parser::new_from_str(self.0) {
            let (event, span) = event.ok()?;
            let start = span.start.byte_offset()?;
            let end = span.end.byte_offset()?;
            let node = Written { start, end, ..Written::default() };
            let finished = match event {
                Event::Scalar { value, .. } => Written { text: Some(value.into()), ..node },
                Event::Alias { .. } => Written { is_alias: true, ..node },
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                    Written { end, ..open.pop()? }
                }
                Event::SequenceStart { .. } | Event::MappingStart { .. } => {
                    open.push(node);
                    continue;
                }
                _ => continue,
            };
            open.last_mut()?.children.push(finished);
        }
        open.pop()?.children.into_iter().next()
    }

    fn is_flow(&self, node: &Written) -> bool {
        // A list that is not indented starts at its first item, which may have brackets of its own.
        let is_own_bracket = node.children.first().is_none_or(|first| first.start > node.start);
        is_own_bracket && self.0[node.start..].starts_with(['{', '['])
    }

    /// Takes the place of a value, or of nothing at all.
    fn replace(&self, parent: &Written, key: &Written, node: &Written, value: &Value) -> String {
        let is_item = std::ptr::eq(parent, key);
        if is_item {
            return [&self.0[..node.start], &self.flow(value), &self.0[node.end..]].concat();
        }
        let colon = self.0[key.end..].find(':').map_or(node.start, |at| key.end + at + 1);
        if let Some((_, lines)) = self.block_scalar(key, node) {
            let emptied = [&self.0[..colon], &self.0[lines.end..]].concat();
            let nothing = Written { start: colon, end: colon, ..Written::default() };
            return Editor(&emptied).replace(parent, key, &nothing, value);
        }
        if let Some(first) = node.children.first().filter(|_| !self.is_flow(node)) {
            let is_list = self.0[self.line_end(colon)..first.start].trim_end().ends_with('-');
            let end = self.block_end(first.start, self.block_column(first, is_list), is_list);
            let emptied = [&self.0[..self.line_end(colon)], &self.0[end..]].concat();
            let nothing = Written { start: colon, end: colon, ..Written::default() };
            return Editor(&emptied).replace(parent, key, &nothing, value);
        }
        let is_written = node.start >= colon
            && self.0.get(node.start..node.end).is_some_and(|it| !it.trim().is_empty());
        let end = if is_written { node.end } else { colon };
        if self.is_flow(parent) || (value.items().is_empty() && value.fields().next().is_none()) {
            let (start, gap) = if is_written { (node.start, "") } else { (colon, " ") };
            return [&self.0[..start], gap, &self.flow(value), &self.0[end..]].concat();
        }
        // A comment stays on the line of its key.
        let line_end = self.line_end(end);
        let block = self.lines(&block(value), self.column(key.start) + 2);
        [&self.0[..colon], &self.0[end..line_end], &block, &self.0[line_end..]].concat()
    }

    /// Adds the entries or items of `more` after the last of `node`.
    fn extend(&self, node: &Written, more: &Value) -> String {
        let (at, text) = if self.is_flow(node) {
            let gap = self.flow_gap(node, more);
            let entries = self.flow_entries(more).join(&format!(",{gap}"));
            match node.children.last() {
                Some(last) => (last.end, format!(",{gap}{entries}")),
                None => (node.start + 1, gap.trim_start_matches(' ').to_owned() + &entries),
            }
        } else {
            let first = node.children.first().unwrap_or(node);
            let column = self.block_column(first, more.is_array());
            let lines = if more.is_array() && self.is_flow(first) {
                self.flow_entries(more).iter().map(|item| format!("- {item}")).collect()
            } else {
                block(more)
            };
            (self.block_end(first.start, column, more.is_array()), self.lines(&lines, column))
        };
        [&self.0[..at], &text, &self.0[at..]].concat()
    }

    /// The column of the keys or dashes of a block, whose first key or item is `first`.
    fn block_column(&self, first: &Written, is_list: bool) -> usize {
        // The parser puts a list that is not indented at its first item, not at the dash.
        let starts_line = |at: &usize| self.0[..*at].trim_end_matches(' ').ends_with('\n');
        let mut dashes = self.0[..first.start].rmatch_indices('-').map(|(at, _)| at);
        let dash = if is_list { dashes.find(starts_line) } else { None };
        self.column(dash.unwrap_or(first.start))
    }

    /// What goes before each entry that is added: a line break, unless all fit on one short line.
    fn flow_gap(&self, node: &Written, more: &Value) -> String {
        let line_start = |at: usize| self.0[..at].rfind('\n').map_or(0, |it| it + 1);
        let starts_line = |it: &&Written| self.0[line_start(it.start)..it.start].trim().is_empty();
        let column = match node.children.iter().find(starts_line) {
            Some(child) => self.column(child.start),
            None if !more.is_array()
                || self.column(node.end) + self.flow(more).len() <= WIDEST_LINE =>
            {
                return " ".into();
            }
            None => {
                let line = &self.0[line_start(node.start)..];
                line.len() - line.trim_start_matches([' ', '-']).len() + 2
            }
        };
        self.lines(&[String::new()], column)
    }

    /// The end of the last line of a block whose keys or dashes stand in `column`.
    fn block_end(&self, start: usize, column: usize, is_list: bool) -> usize {
        let mut end = self.line_end(start);
        let mut offset = start;
        for (index, line) in self.0[start..].split_inclusive('\n').enumerate() {
            let content = line.trim_start_matches(' ');
            let indent = line.len() - content.len();
            let is_marker =
                indent == 0 && (content.starts_with("---") || content.starts_with("..."));
            let is_own = indent == column && !is_marker && (!is_list || content.starts_with('-'));
            if index == 0
                || content.trim().is_empty()
                || (content.starts_with('#') && indent <= column)
            {
                // It does not end the block, and may belong to what follows.
            } else if indent > column || is_own {
                end = self.line_end(offset);
            } else {
                break;
            }
            offset += line.len();
        }
        end
    }

    fn line_end(&self, offset: usize) -> usize {
        self.0[offset..].find(['\r', '\n']).map_or(self.0.len(), |at| offset + at)
    }

    fn column(&self, offset: usize) -> usize {
        self.0[..offset].chars().rev().take_while(|character| *character != '\n').count()
    }

    fn lines(&self, lines: &[String], column: usize) -> String {
        let line_break = if self.0.contains("\r\n") { "\r\n" } else { "\n" };
        let indent = |line: &String| if line.is_empty() && lines.len() > 1 { 0 } else { column };
        lines.iter().map(|line| format!("{line_break}{:1$}{line}", "", indent(line))).collect()
    }

    fn flow(&self, value: &Value) -> String {
        match value {
            Value::Array(_) => format!("[{}]", self.flow_entries(value).join(", ")),
            Value::Object(_) => format!("{{{}}}", self.flow_entries(value).join(", ")),
            scalar => scalar.to_string(),
        }
    }

    /// JSON stays JSON.
    fn flow_entries(&self, collection: &Value) -> Vec<String> {
        let is_json = self.0.contains("\"apiVersion\"");
        let entries = collection.fields().map(|(key, value)| {
            if is_json {
                format!("\"{key}\": {}", self.flow(value))
            } else {
                format!("{key}: {}", bare(key, value).unwrap_or_else(|| self.flow(value)))
            }
        });
        entries.chain(collection.items().iter().map(|item| self.flow(item))).collect()
    }
}

fn nested(path: &[Step<'_>], value: &Value) -> Option<Value> {
    path.iter().rev().try_fold(value.clone(), |inner, step| match step {
        Step::Key(key) => Some(json!({ *key: inner })),
        Step::Index(_) => None,
    })
}

/// A name reads better without quotes. Other text keeps them.
fn bare(key: &str, value: &Value) -> Option<String> {
    let is_plain = |text: &&str| {
        matches!(Scalar::resolve(text), Scalar::Text(_))
            && text.starts_with(|it: char| it.is_ascii_alphabetic())
            && text.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it))
    };
    if key != "name" {
        return None;
    }
    value.as_str().filter(is_plain).map(str::to_owned)
}

fn block(value: &Value) -> Vec<String> {
    let entries = value.fields().flat_map(|(key, value)| match value {
        Value::Array(_) | Value::Object(_) => [format!("{key}:")]
            .into_iter()
            .chain(block(value).into_iter().map(|line| format!("  {line}")))
            .collect(),
        scalar => {
            vec![format!("{key}: {}", bare(key, scalar).unwrap_or_else(|| scalar.to_string()))]
        }
    });
    let items = value.items().iter().flat_map(|item| {
        let lines = if item.is_string() { vec![item.to_string()] } else { block(item) };
        lines
            .into_iter()
            .enumerate()
            .map(|(index, line)| format!("{} {line}", if index == 0 { '-' } else { ' ' }))
    });
    entries.chain(items).collect()
}
