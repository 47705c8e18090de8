//! Splits a source into documents and parses each alone, so that one mistake hides no others.

use granit_parser::{ErrorKind, Marker, Parser, ScanError};

use super::place::Origin;
use super::tree::{MAX_WEIGHT, SyntaxError, TreeBuilder, weight_of_json};
use super::{Node, Span};
use crate::diagnostic::{Code, Diagnostic, printable};
use crate::hide::HarmlessWords;

pub(crate) const TEMPLATE_HELP: &str =
    "`{{ }}` is a template placeholder: render the template first, as with `helm template`";

pub(crate) struct ParsedDocument<'a> {
    pub(crate) origin: Origin<'a>,
    /// Empty when the document is blank or cannot be parsed.
    pub(crate) roots: Vec<Node>,
    /// About the bytes that it takes in memory.
    pub(crate) weight: usize,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

pub(crate) fn documents<'a>(
    file: &'a str,
    mut rest: &'a str,
) -> impl Iterator<Item = ParsedDocument<'a>> {
    let mut lines_before = 0;
    let mut aliased_weight = 0;
    std::iter::from_fn(move || {
        let text;
        (text, rest) = rest.split_at(first_document_length(rest));
        if text.is_empty() {
            return None;
        }
        let origin = Origin { file, text, confidential: may_hold_secret(text) };
        let document = DocumentText { origin, lines_before }.parse(&mut aliased_weight);
        lines_before += text.matches('\n').count() as u32;
        Some(document)
    })
}

/// `---` at the start of a line always starts a document, even inside a quoted or block scalar.
fn first_document_length(text: &str) -> usize {
    let mut length = 0;
    let mut has_content = false;
    for line in text.split_inclusive('\n') {
        let is_marker = line
            .strip_prefix("---")
            .is_some_and(|rest| rest.bytes().next().is_none_or(|b| b.is_ascii_whitespace()));
        if is_marker && has_content {
            break;
        }
        has_content = has_content || !(line.trim().is_empty() || line.starts_with(['#', '%']));
        length += line.len();
    }
    length
}

/// Decided on the text, because a document that does not parse has no `kind`.
fn may_hold_secret(text: &str) -> bool {
    let is_secret_kind = |(at, key): (usize, &str)| {
        let value = text[at + key.len()..].trim_start_matches([' ', '\t', ':', '"', '\'']);
        value.get(..6).is_some_and(|kind| kind.eq_ignore_ascii_case("Secret"))
    };
    text.contains("stringData") || text.match_indices("kind").any(is_secret_kind)
}

/// One document's text and its place in the source.
struct DocumentText<'a> {
    origin: Origin<'a>,
    lines_before: u32,
}

impl<'a> DocumentText<'a> {
    fn parse(&self, aliased_weight: &mut usize) -> ParsedDocument<'a> {
        let mut tree = TreeBuilder::default();
        tree.aliased_weight = *aliased_weight;
        let outcome = Parser::new_from_str(self.origin.text).try_for_each(|event| {
            let (event, span) = event.map_err(|error| self.syntax_error(&error))?;
            tree.accept(event, self.span(&span.start, &span.end))
        });
        *aliased_weight = tree.aliased_weight;
        let (roots, errors) = match outcome {
            Ok(()) => (tree.roots, tree.duplicate_keys),
            Err(error) if error.code != Code::Syntax => (Vec::new(), vec![error]),
            Err(error) => match self.as_json(&mut tree.weight) {
                Some(roots) => (roots, Vec::new()),
                None => (Vec::new(), vec![self.leftover_template(&error).unwrap_or(error)]),
            },
        };
        ParsedDocument {
            origin: self.origin,
            weight: tree.weight,
            roots: roots.into_iter().filter(|root| !root.is_null()).collect(),
            diagnostics: errors.into_iter().map(|error| self.diagnostic(error)).collect(),
        }
    }

    /// JSON that is not YAML: one value after another, as `jq` writes them, or a raw control
    /// character in a string. Its nodes have no positions but that of the document.
    fn as_json(&self, weight: &mut usize) -> Option<Vec<Node>> {
        let text = self.origin.text;
        if !text.trim_start().starts_with(['{', '[']) {
            return None;
        }
        *weight = weight_of_json(text);
        if *weight > MAX_WEIGHT {
            return None;
        }
        let start = Span { line: self.lines_before + 1, column: 1, ..Span::default() };
        let values = serde_json::Deserializer::from_str(self.origin.text).into_iter();
        values.map(|value| Some(Node::from_value(&value.ok()?, start))).collect()
    }

    fn span(&self, start: &Marker, end: &Marker) -> Span {
        let offset = |marker: &Marker| marker.byte_offset().unwrap_or_default() as u32;
        Span {
            line: self.lines_before + start.line() as u32,
            column: start.col() as u32 + 1,
            start: offset(start),
            end: offset(end),
        }
    }

    fn syntax_error(&self, error: &ScanError) -> SyntaxError {
        let span = self.span(error.marker(), error.marker());
        match error.kind() {
            ErrorKind::RecursionLimitExceeded => SyntaxError::too_deep(span),
            ErrorKind::TabNotAllowed
            | ErrorKind::TabInBlockIndentation
            | ErrorKind::TabInIndentation
            | ErrorKind::TabInPlainScalar
            | ErrorKind::TabAtBlockScalarStart => {
                // The parser may point at the value before the tab.
                let tab = self.find(|number, line| {
                    let indentation = &line[..line.len() - line.trim_start().len()];
                    if number >= span.line { indentation.find('\t') } else { None }
                });
                let message = "a tab in indentation: YAML indents with spaces only";
                SyntaxError::new(Code::TabIndentation, message, tab.unwrap_or(span))
            }
            _ => SyntaxError::new(
                Code::Syntax,
                format!("invalid YAML: {}", printable(&error.info())),
                span,
            ),
        }
    }

    /// The placeholder behind a syntax error: one on its line, or a `{{ if }}` on a line of its own.
    fn leftover_template(&self, error: &SyntaxError) -> Option<SyntaxError> {
        let span = self.find(|number, line| {
            let is_suspect = number == error.span.line
                || (number.abs_diff(error.span.line) == 1 && line.trim_start().starts_with("{{"));
            if is_suspect { line.find("{{") } else { None }
        })?;
        let span = Span { end: span.start + 2, ..span };
        Some(SyntaxError::new(Code::TemplateSyntax, "a leftover `{{ }}` is not valid YAML", span))
    }

    /// What copying from a chat or a web page leaves behind.
    fn paste_damage(&self) -> Option<&'static str> {
        let text = self.origin.text;
        let has_fence = text.lines().any(|line| line.starts_with("```"));
        let has_hard_space = text.lines().any(|line| {
            line.contains(":\u{a0}") || line.trim_start_matches(' ').starts_with('\u{a0}')
        });
        let fence = has_fence.then_some("remove the Markdown fence (```) around the document");
        fence.or(has_hard_space
            .then_some("the document has no-break spaces (U+00A0): replace them with plain ones"))
    }

    /// The first position that `column_in` picks, given each line and its number.
    fn find(&self, column_in: impl Fn(u32, &str) -> Option<usize>) -> Option<Span> {
        let mut offset = 0;
        for (line, number) in self.origin.text.split_inclusive('\n').zip(self.lines_before + 1..) {
            if let Some(at) = column_in(number, line) {
                let start = (offset + at) as u32;
                let column = line[..at].chars().count() as u32 + 1;
                return Some(Span { line: number, column, start, end: start });
            }
            offset += line.len();
        }
        None
    }

    fn diagnostic(&self, error: SyntaxError) -> Diagnostic {
        let help = match error.code {
            Code::TemplateSyntax => Some(TEMPLATE_HELP),
            Code::TabIndentation => Some("replace the tab with spaces"),
            Code::DuplicateKey => Some("remove one of the two, or merge their contents"),
            Code::Syntax => self.paste_damage(),
            _ => None,
        };
        let diagnostic = Diagnostic {
            help: help.map(str::to_owned),
            path: printable(&error.path),
            ..Diagnostic::error(error.code, error.message)
        };
        let mut diagnostic = self.origin.locate(diagnostic, error.span);
        if let Some(line) = &mut diagnostic.source_line {
            *line = HarmlessWords::default().mask(line);
        }
        diagnostic
    }
}
