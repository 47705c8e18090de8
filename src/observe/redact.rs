//! Keeps the values of Secrets out of text that others wrote: logs, stack traces and refusals.

use std::cmp::Reverse;

use super::snapshot::Snapshot;
use crate::diagnostic::printable;
use crate::json::ValueExt;

/// Hiding a shorter value would garble the text, and give the value away by doing so.
const SHORTEST: usize = 4;

impl Snapshot {
    /// `text` without any value of a Secret in this snapshot, and with control characters other
    /// than line breaks and tabs spelt out.
    pub fn redact(&self, text: &str) -> String {
        let mut hidden = Vec::new();
        for secret in self.objects.iter().filter(|object| object.kind() == "Secret") {
            for (key, encoded) in secret["data"].fields() {
                let value = secret.secret_text(key).unwrap_or_default();
                // It is part of the name of every object.
                if value != crate::spec::layout::OPERATOR_USER {
                    hidden.extend(value.lines().map(|line| line.trim().to_owned()));
                    hidden.extend((value.len() >= SHORTEST).then(|| encoded.text().to_owned()));
                }
            }
        }
        hidden.retain(|value| value.len() >= SHORTEST);
        hidden.sort_by_key(|value| Reverse(value.len()));
        let text = hidden.iter().fold(text.to_owned(), |text, value| text.replace(value, "***"));
        let lines = text.lines().map(|line| printable(&line.replace('\t', "    ")));
        lines.collect::<Vec<_>>().join("\n")
    }
}
