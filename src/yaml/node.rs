//! A document as a tree whose every node knows where it stands.

use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use super::Scalar;
use crate::json::Gather;

/// A stretch of a document. Offsets fit 32 bits because input is limited to 16 MiB.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Span {
    pub(crate) line: u32,
    pub(crate) column: u32,
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    pub(crate) fn bytes(self) -> Range<usize> {
        self.start as usize..self.end.max(self.start) as usize
    }
}

/// Cloning is cheap: an alias shares the nodes of its anchor.
#[derive(Debug, Clone)]
pub(crate) struct Node {
    pub(crate) span: Span,
    pub(crate) kind: Kind,
}

#[derive(Debug, Clone)]
pub(crate) enum Kind {
    /// Unquoted text, whose type depends on the field that it is read into.
    Plain(Arc<str>),
    Quoted(Arc<str>),
    List(Arc<[Node]>),
    /// Sorted by key, without duplicates.
    Map(Arc<[Entry]>),
}

#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub(crate) key: Arc<str>,
    pub(crate) key_span: Span,
    pub(crate) value: Node,
}

impl Entry {
    pub(super) fn by_key(&self, other: &Self) -> std::cmp::Ordering {
        self.key.cmp(&other.key)
    }

    /// An entry that is not in the text, standing where its value does.
    pub(crate) fn new(key: &str, value: Node) -> Self {
        Self { key: key.into(), key_span: value.span, value }
    }
}

impl Node {
    pub(crate) fn string(text: &str, span: Span) -> Self {
        let kind = Kind::Quoted(text.into());
        Self { span, kind }
    }

    pub(crate) fn list(items: Vec<Node>, span: Span) -> Self {
        let kind = Kind::List(items.into());
        Self { span, kind }
    }

    /// Of entries with the same key, the first is kept.
    pub(crate) fn map(mut entries: Vec<Entry>, span: Span) -> Self {
        entries.sort_by(Entry::by_key);
        entries.dedup_by(|later, first| later.key == first.key);
        let kind = Kind::Map(entries.into());
        Self { span, kind }
    }

    pub(crate) fn from_value(value: &Value, span: Span) -> Self {
        let node = |value| Self::from_value(value, span);
        match value {
            Value::String(text) => Self::string(text, span),
            Value::Array(items) => Self::list(items.iter().map(node).collect(), span),
            Value::Object(fields) => {
                let entries = fields.iter().map(|(key, value)| Entry::new(key, node(value)));
                Self::map(entries.collect(), span)
            }
            plain => Self { span, kind: Kind::Plain(plain.to_string().into()) },
        }
    }

    /// A scalar's text, as typed.
    pub(crate) fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Plain(text) | Kind::Quoted(text) => Some(text),
            Kind::List(_) | Kind::Map(_) => None,
        }
    }

    /// A scalar's meaning to kubectl.
    pub(crate) fn scalar(&self) -> Option<Scalar<'_>> {
        match &self.kind {
            Kind::Plain(text) => Some(Scalar::resolve(text)),
            Kind::Quoted(text) => Some(Scalar::Text(text)),
            Kind::List(_) | Kind::Map(_) => None,
        }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(&self.kind, Kind::Plain(text) if Scalar::is_null(text))
    }

    pub(crate) fn is_map(&self) -> bool {
        matches!(self.kind, Kind::Map(_))
    }

    pub(crate) fn is_list(&self) -> bool {
        matches!(self.kind, Kind::List(_))
    }

    pub(crate) fn items(&self) -> &[Node] {
        match &self.kind {
            Kind::List(items) => items,
            _ => &[],
        }
    }

    pub(crate) fn entries(&self) -> &[Entry] {
        match &self.kind {
            Kind::Map(entries) => entries,
            _ => &[],
        }
    }

    pub(crate) fn entry(&self, key: &str) -> Option<&Entry> {
        let entries = self.entries();
        let index = entries.binary_search_by(|entry| (*entry.key).cmp(key));
        entries.get(index.ok()?)
    }

    /// The value under `key`, unless it is null.
    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        let value = &self.entry(key)?.value;
        (!value.is_null()).then_some(value)
    }

    /// The text of the scalar under `key`, or "".
    pub(crate) fn text_of(&self, key: &str) -> &str {
        self.get(key).and_then(Node::text).unwrap_or_default()
    }

    /// This map with `key` set to `value`.
    pub(crate) fn with(&self, key: &str, value: Node) -> Self {
        let mut entry = Entry::new(key, value);
        if let Some(replaced) = self.entry(key) {
            entry.key_span = replaced.key_span;
        }
        Self::map([&[entry], self.entries()].concat(), self.span)
    }

    /// This map without `keys`.
    pub(crate) fn without(&self, keys: &[&str]) -> Self {
        let kept = self.entries().iter().filter(|e| !keys.contains(&&*e.key));
        Self::map(kept.cloned().collect(), self.span)
    }

    /// The JSON that kubectl would send.
    pub(crate) fn to_value(&self) -> Value {
        match &self.kind {
            Kind::Plain(text) => Scalar::resolve(text).into(),
            Kind::Quoted(text) => Value::from(&**text),
            Kind::List(items) => items.iter().map(Self::to_value).collect(),
            Kind::Map(entries) => {
                entries.iter().map(|entry| (&*entry.key, entry.value.to_value())).gather()
            }
        }
    }
}
