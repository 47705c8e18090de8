//! Manifests as text, which takes a fraction of the memory of their values.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::render_all;
use crate::diagnostic::{Diagnostic, Source, has_errors};
use crate::json::to_pretty_json;
use crate::model::Options;
use crate::read::Holding;
use crate::yaml;

/// The first piece of a manifest has its name, and is shared with none.
const SHORTEST_PIECE: usize = 128;
/// Sharing takes time, and only a fleet gains by it.
const UNSHARED_MANIFESTS: usize = 100;

/// How manifests are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Documents, each after a `---`, so that outputs can be concatenated.
    Yaml,
    /// A `v1` `List`.
    Json,
}

/// The result of [`render_as`]. It displays as its manifests: none, if any diagnostic is an error.
#[derive(Debug, Clone)]
pub struct Listing {
    pub(crate) format: Format,
    pub(crate) items: Vec<Item>,
    /// Errors and warnings, in the order of the input.
    pub diagnostics: Vec<Diagnostic>,
}

/// The text of one manifest: its own start, and then pieces that a fleet shares.
#[derive(Debug, Clone)]
pub(crate) struct Item {
    start: String,
    shared: Vec<Arc<str>>,
}

/// The text of what [`render`](crate::render) gives, without holding a whole fleet's values.
pub fn render_as(format: Format, sources: &[Source], options: &Options) -> Listing {
    let mut seen = BTreeSet::new();
    let mut count = 0;
    let keep = |manifest: Value| {
        let item = format.item(&manifest);
        count += 1;
        if count <= UNSHARED_MANIFESTS { item } else { in_pieces(&item.start, &mut seen) }
    };
    let (mut items, diagnostics) =
        render_all::render(sources, options, Holding::OneAtATime, |_, _| {}, keep);
    if has_errors(&diagnostics) {
        items.clear();
    }
    Listing { format, items, diagnostics }
}

/// Most of a Jenkins' manifests is scripts, which are the same for the next Jenkins.
fn in_pieces(text: &str, seen: &mut BTreeSet<Arc<str>>) -> Item {
    let is_key = |line: &str| {
        let rest = line.strip_prefix("    \"").or_else(|| line.strip_prefix("  "));
        rest.is_some_and(|rest| !rest.starts_with([' ', '\n'])) || line.starts_with("data:")
    };
    let mut pieces = Vec::new();
    let mut rest = text;
    while !rest.is_empty() {
        let mut starts = rest.match_indices('\n').map(|(end, _)| end + 1);
        let length = starts.find(|start| *start >= SHORTEST_PIECE && is_key(&rest[*start..]));
        let piece;
        (piece, rest) = rest.split_at(length.unwrap_or(rest.len()));
        pieces.push(piece);
    }
    let mut pieces = pieces.into_iter();
    let start = pieces.next().unwrap_or_default().to_owned();
    let shared = pieces.map(|piece| {
        let shared = seen.get(piece).cloned().unwrap_or_else(|| piece.into());
        seen.insert(shared.clone());
        shared
    });
    Item { start, shared: shared.collect() }
}

impl Item {
    fn pieces(&self) -> impl Iterator<Item = &str> {
        [self.start.as_str()].into_iter().chain(self.shared.iter().map(|piece| &**piece))
    }
}

impl Format {
    pub(crate) fn item(self, manifest: &Value) -> Item {
        let start = match self {
            Self::Yaml => yaml::to_yaml(manifest),
            Self::Json => to_pretty_json(manifest).trim_end().into(),
        };
        Item { start, shared: Vec::new() }
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.format == Format::Yaml {
            return self.items.iter().try_for_each(|item| {
                formatter.write_str("---\n")?;
                item.pieces().try_for_each(|piece| formatter.write_str(piece))
            });
        }
        formatter
            .write_str("{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"List\",\n  \"items\": [")?;
        for (index, item) in self.items.iter().enumerate() {
            formatter.write_str(if index == 0 { "" } else { "," })?;
            String::from_iter(item.pieces())
                .split('\n')
                .try_for_each(|line| write!(formatter, "\n    {line}"))?;
        }
        formatter.write_str(if self.items.is_empty() { "]\n}\n" } else { "\n  ]\n}\n" })
    }
}
