//! Manifests as text, which takes a fraction of the memory of their values.

use std::fmt;

use serde_json::Value;

use super::render_all;
use crate::diagnostic::{Diagnostic, Source, has_errors};
use crate::json::to_pretty_json;
use crate::model::Options;
use crate::yaml;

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
    pub(crate) items: Vec<Box<str>>,
    /// Errors and warnings, in the order of the input.
    pub diagnostics: Vec<Diagnostic>,
}

/// The text of what [`render`](crate::render) gives, without holding a whole fleet's values.
pub fn render_as(format: Format, sources: &[Source], options: &Options) -> Listing {
    let (mut items, diagnostics) = render_all::render(sources, options, |it| format.item(&it));
    if has_errors(&diagnostics) {
        items.clear();
    }
    Listing { format, items, diagnostics }
}

impl Format {
    pub(crate) fn item(self, manifest: &Value) -> Box<str> {
        // A copy leaves no gap on the heap, where shrinking the buffer would.
        match self {
            Self::Yaml => yaml::to_yaml(manifest).as_str().into(),
            Self::Json => to_pretty_json(manifest).trim_end().into(),
        }
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.format == Format::Yaml {
            return self.items.iter().try_for_each(|item| write!(formatter, "---\n{item}"));
        }
        formatter
            .write_str("{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"List\",\n  \"items\": [")?;
        for (index, item) in self.items.iter().enumerate() {
            let separator = if index == 0 { "" } else { "," };
            write!(formatter, "{separator}\n    {}", item.replace('\n', "\n    "))?;
        }
        formatter.write_str(if self.items.is_empty() { "]\n}\n" } else { "\n  ]\n}\n" })
    }
}
