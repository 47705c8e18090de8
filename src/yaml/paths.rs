//! The paths of a document's fields, such as `spec.master.containers[0]`.
//!
//! Every check steps down to its field, and few have anything to report. So a step is only noted
//! here, and a path is spelt out when a message needs it.

use std::fmt::Write;
use std::ops::Range;

/// Stands for one path. The default is the document itself.
#[derive(Clone, Copy, Default)]
pub(super) struct PathId(Option<usize>);

#[derive(Default)]
pub(super) struct Paths {
    /// Each with the path that leads to it.
    segments: Vec<(PathId, Segment)>,
    keys: String,
}

enum Segment {
    /// Its bytes in `keys`.
    Key(Range<usize>),
    Index(usize),
}

impl Paths {
    pub(super) fn key(&mut self, parent: PathId, key: &str) -> PathId {
        let start = self.keys.len();
        self.keys.push_str(key);
        self.push(parent, Segment::Key(start..self.keys.len()))
    }

    pub(super) fn index(&mut self, parent: PathId, index: usize) -> PathId {
        self.push(parent, Segment::Index(index))
    }

    fn push(&mut self, parent: PathId, segment: Segment) -> PathId {
        self.segments.push((parent, segment));
        PathId(Some(self.segments.len() - 1))
    }

    pub(super) fn text(&self, path: PathId) -> String {
        let PathId(Some(last)) = path else { return String::new() };
        let (parent, segment) = &self.segments[last];
        let mut text = self.text(*parent);
        match segment {
            Segment::Key(bytes) if text.is_empty() => text.push_str(&self.keys[bytes.clone()]),
            Segment::Key(bytes) => text.extend([".", &self.keys[bytes.clone()]]),
            Segment::Index(index) => drop(write!(text, "[{index}]")),
        }
        text
    }
}
