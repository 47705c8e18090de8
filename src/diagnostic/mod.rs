//! Errors and warnings about the input, each with its place.

mod code;
mod source;

use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use self::code::Code;
pub use self::source::{MAX_INPUT_BYTES, Source};

/// One mistake in the input, or one thing worth knowing about it.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether the operation failed because of it.
    pub severity: Severity,
    /// A stable name for the kind of mistake, such as `unknown-field`.
    pub code: &'static str,
    /// What is wrong.
    pub message: String,
    /// How to fix it.
    pub help: Option<String>,
    /// The field, such as `spec.master.containers[0].image`; empty for a whole document.
    pub path: String,
    /// The name of the source.
    pub file: Option<String>,
    /// The line, from 1.
    pub line: Option<u32>,
    /// The column in characters, from 1.
    pub column: Option<u32>,
    /// The column after the last character to underline.
    pub end_column: Option<u32>,
    /// The text of the line, unless it is very long or its document may hold a Secret.
    pub source_line: Option<String>,
    /// An edit that an editor can make for the user.
    pub fix: Option<Fix>,
}

/// An edit of the diagnostic's line, from its `column` up to its `endColumn`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Fix {
    /// The text to put there.
    pub replacement: String,
}

/// How serious a [`Diagnostic`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The operation gave no result.
    Error,
    /// The operation went on.
    Warning,
}

impl Diagnostic {
    /// Whether this diagnostic stopped the operation.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub(crate) fn error(code: Code, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            code: code.as_str(),
            message: message.into(),
            help: None,
            path: String::new(),
            file: None,
            line: None,
            column: None,
            end_column: None,
            source_line: None,
            fix: None,
        }
    }

    pub(crate) fn warning(code: Code, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, message) }
    }
}

pub(crate) fn in_file_order(diagnostics: &mut [Diagnostic]) {
    crate::json::sort_by(diagnostics, |a, b| (a.line, a.column).cmp(&(b.line, b.column)));
}

pub(crate) fn has_errors(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(Diagnostic::is_error)
}

/// A user's text for a message: in backticks, on one line, and not too long to read.
pub(crate) fn quoted(text: &str) -> String {
    const LONGEST: usize = 80;
    let shown: String = text.chars().take(LONGEST).collect();
    let ellipsis = if shown.len() < text.len() { "…" } else { "" };
    format!("`{}{ellipsis}`", printable(&shown))
}

/// Whether a character steers a terminal, turns text around, breaks a line or cannot be seen.
pub(crate) fn is_invisible(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}')
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}')
}

/// Spells out the characters with which text could be made to read otherwise.
pub(crate) fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for character in text.chars() {
        if is_invisible(character) {
            printable.extend(character.escape_default())
        } else {
            printable.push(character)
        }
    }
    printable
}

/// "`a`, `b` or `c`".
pub(crate) fn alternatives(choices: &[&str]) -> String {
    let named = choices.iter().filter(|choice| !choice.is_empty());
    let named: Vec<String> = named.map(|choice| quoted(choice)).collect();
    match named.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} or {last}", rest.join(", ")),
        _ => named.concat(),
    }
}

/// "did you mean `x`?", when a candidate is close enough to be what was meant.
pub(crate) fn did_you_mean<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    closest(typed, candidates).map(|meant| format!("did you mean {}?", quoted(meant)))
}

pub(crate) fn closest<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let typed = typed.to_ascii_lowercase();
    let tolerance = (typed.len() / 3).clamp(1, 3);
    let (_, closest) = candidates
        .into_iter()
        .filter(|candidate| !candidate.is_empty() && typed.len() <= 256)
        .filter(|candidate| candidate.len().abs_diff(typed.len()) <= tolerance)
        .map(|candidate| {
            let distance = strsim::osa_distance(&typed, &candidate.to_ascii_lowercase());
            (distance, candidate)
        })
        .filter(|(distance, _)| *distance <= tolerance)
        .min()?;
    Some(closest)
}
