//! Builds a tree from parser events: anchors, merge keys, tags and the limits on all three.

use std::collections::BTreeMap;
use std::sync::Arc;

use granit_parser::{Event, ScalarStyle, Tag};

use super::{Entry, Kind, Node, Span};
use crate::diagnostic::{Code, quoted};

pub(super) const MAX_DEPTH: usize = 128;
/// A weight is about the bytes that a node takes as a tree, as a JSON value and as text again.
pub(crate) const MAX_WEIGHT: usize = 96 << 20;
/// What aliases may add to one file.
const ALIAS_BUDGET: usize = 16 << 20;
const NODE_WEIGHT: usize = 160;
const MAP_WEIGHT: usize = 800;
const BYTE_WEIGHT: usize = 5;
/// For each level by which a line is indented.
const INDENT_WEIGHT: usize = 4;

/// Something wrong with a document's text.
pub(super) struct SyntaxError {
    pub(super) code: Code,
    pub(super) message: String,
    pub(super) span: Span,
    pub(super) path: String,
}

impl SyntaxError {
    pub(super) fn new(code: Code, message: impl Into<String>, span: Span) -> Self {
        Self { code, message: message.into(), span, path: String::new() }
    }

    pub(super) fn too_heavy(span: Span) -> Self {
        let message = "too many values: they would take more than the limit of 96 MiB";
        Self::new(Code::LimitExceeded, message, span)
    }

    pub(super) fn too_deep(span: Span) -> Self {
        let message = format!("nesting is deeper than the limit of {MAX_DEPTH} levels");
        Self::new(Code::LimitExceeded, message, span)
    }
}

/// The size of a node with its aliases expanded.
#[derive(Clone, Copy, Default)]
struct Extent {
    weight: usize,
    depth: usize,
    lines: usize,
}

/// A list or map whose end has not been read.
struct Open {
    is_map: bool,
    anchor: usize,
    span: Span,
    /// For a map, keys and values in turn.
    children: Vec<Node>,
    extent: Extent,
}

#[derive(Default)]
pub(super) struct TreeBuilder {
    open: Vec<Open>,
    anchors: BTreeMap<usize, (Node, Extent)>,
    pub(super) aliased_weight: usize,
    /// Of all that has been read.
    pub(super) weight: usize,
    pub(super) roots: Vec<Node>,
    /// Flaws that leave the rest of the document readable.
    pub(super) duplicate_keys: Vec<SyntaxError>,
}

impl TreeBuilder {
    pub(super) fn accept(&mut self, event: Event<'_>, span: Span) -> Result<(), SyntaxError> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_plain = match core_tag(tag.as_deref(), span)? {
                    Some(tag) => tag != "str",
                    None => matches!(style, ScalarStyle::Plain { .. }),
                };
                let weight = NODE_WEIGHT + value.len() * BYTE_WEIGHT;
                let extent = Extent { weight, depth: 0, lines: 1 + value.matches('\n').count() };
                self.weigh(extent, span)?;
                let text = Arc::from(&*value);
                let kind = if is_plain { Kind::Plain(text) } else { Kind::Quoted(text) };
                self.attach(Node { span, kind }, extent, anchor_id)
            }
            Event::Alias { anchor_id, .. } => self.expand(anchor_id, span),
            Event::SequenceStart { anchor_id, tag, .. } => {
                self.start(false, anchor_id, tag.as_deref(), span)
            }
            Event::MappingStart { anchor_id, tag, .. } => {
                self.start(true, anchor_id, tag.as_deref(), span)
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(),
            _ => Ok(()),
        }
    }

    fn start(
        &mut self,
        is_map: bool,
        anchor: usize,
        tag: Option<&Tag>,
        span: Span,
    ) -> Result<(), SyntaxError> {
        core_tag(tag, span)?;
        if self.open.len() == MAX_DEPTH {
            return Err(SyntaxError::too_deep(span));
        }
        let weight = if is_map { MAP_WEIGHT } else { NODE_WEIGHT };
        let extent = Extent { weight, depth: 1, lines: 2 };
        self.weigh(extent, span)?;
        self.open.push(Open { is_map, anchor, span, children: Vec::new(), extent });
        Ok(())
    }

    fn weigh(&mut self, extent: Extent, span: Span) -> Result<(), SyntaxError> {
        let indentation = extent.lines.saturating_mul(self.open.len() * INDENT_WEIGHT);
        self.weight = self.weight.saturating_add(extent.weight).saturating_add(indentation);
        if self.weight > MAX_WEIGHT {
            return Err(SyntaxError::too_heavy(span));
        }
        Ok(())
    }

    fn end(&mut self) -> Result<(), SyntaxError> {
        let Some(open) = self.open.pop() else {
            return Ok(());
        };
        // A collection is underlined at its first key or item.
        let span = open.children.first().map_or(open.span, |first| first.span);
        let node = if open.is_map {
            Node::map(self.entries(&open.children)?, span)
        } else {
            Node::list(open.children, span)
        };
        self.attach(node, open.extent, open.anchor)
    }

    fn expand(&mut self, anchor: usize, span: Span) -> Result<(), SyntaxError> {
        let Some((node, extent)) = self.anchors.get(&anchor).cloned() else {
            return Err(SyntaxError::new(
                Code::Syntax,
                "this alias refers to a node that contains it",
                span,
            ));
        };
        self.aliased_weight = self.aliased_weight.saturating_add(extent.weight);
        if self.aliased_weight > ALIAS_BUDGET {
            let message = "aliases expand to more than the limit of 16 MiB";
            return Err(SyntaxError::new(Code::LimitExceeded, message, span));
        }
        if self.open.len() + extent.depth > MAX_DEPTH {
            return Err(SyntaxError::too_deep(span));
        }
        self.weigh(extent, span)?;
        self.attach(node, extent, 0)
    }

    fn attach(&mut self, node: Node, extent: Extent, anchor: usize) -> Result<(), SyntaxError> {
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), extent));
        }
        let Some(parent) = self.open.last_mut() else {
            self.roots.push(node);
            return Ok(());
        };
        if parent.is_map && parent.children.len() % 2 == 0 && node.text().is_none() {
            return Err(SyntaxError::new(
                Code::Syntax,
                "a key must be text, not a list or a map",
                parent.span,
            ));
        }
        parent.extent.weight = parent.extent.weight.saturating_add(extent.weight);
        parent.extent.lines = parent.extent.lines.saturating_add(extent.lines);
        parent.extent.depth = parent.extent.depth.max(extent.depth + 1);
        parent.children.push(node);
        Ok(())
    }

    /// A map's entries by precedence: its own, then those that `<<` merges in.
    fn entries(&mut self, children: &[Node]) -> Result<Vec<Entry>, SyntaxError> {
        let mut own = Vec::with_capacity(children.len() / 2);
        let mut merged = Vec::new();
        for [key, value] in children.as_chunks().0 {
            match &key.kind {
                Kind::Plain(text) if &**text == "<<" => {
                    let maps =
                        if value.is_list() { value.items() } else { std::slice::from_ref(value) };
                    if !maps.iter().all(Node::is_map) {
                        return Err(SyntaxError::new(
                            Code::Syntax,
                            "`<<` merges a map or a list of maps",
                            key.span,
                        ));
                    }
                    merged.extend(maps.iter().flat_map(Node::entries).cloned());
                }
                Kind::Plain(text) | Kind::Quoted(text) => {
                    own.push(Entry { key: text.clone(), key_span: key.span, value: value.clone() })
                }
                Kind::List(_) | Kind::Map(_) => {}
            }
        }
        own.sort_by(Entry::by_key);
        for [first, again] in own.array_windows().filter(|[a, b]| a.key == b.key) {
            self.note_duplicate(first, again);
        }
        own.append(&mut merged);
        Ok(own)
    }

    fn note_duplicate(&mut self, first: &Entry, again: &Entry) {
        const MOST_REPORTED: usize = 100;
        if self.duplicate_keys.len() == MOST_REPORTED {
            return;
        }
        let mut path = String::new();
        for open in &self.open {
            match open.children.last().and_then(Node::text) {
                Some(key) if open.is_map => path.extend([".", key]),
                _ => path += &format!("[{}]", open.children.len()),
            }
        }
        path.extend([".", &again.key]);
        let key = quoted(&again.key);
        let line = first.key_span.line;
        let message = format!("duplicate key {key}: line {line} sets it too");
        self.duplicate_keys.push(SyntaxError {
            path: path.trim_start_matches('.').to_owned(),
            ..SyntaxError::new(Code::DuplicateKey, message, again.key_span)
        });
    }
}

/// Without parsing, so punctuation inside a string counts too.
pub(super) fn weight_of_json(text: &str) -> usize {
    let weights = text.bytes().map(|byte| match byte {
        b'{' => MAP_WEIGHT + NODE_WEIGHT,
        b'[' | b',' | b':' | b'\n' => NODE_WEIGHT,
        _ => BYTE_WEIGHT,
    });
    weights.fold(0, usize::saturating_add)
}

fn core_tag(tag: Option<&Tag>, span: Span) -> Result<Option<&str>, SyntaxError> {
    // The tag is not named: an unquoted password that starts with `!` reads as one.
    let unsupported = || {
        SyntaxError::new(
            Code::Syntax,
            "unsupported YAML tag: quote a value that starts with `!`",
            span,
        )
    };
    tag.map(|tag| tag.core_suffix().ok_or_else(unsupported)).transpose()
}
