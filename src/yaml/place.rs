//! Ties a finding to its field and to its position in the user's file.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use super::paths::{PathId, Paths};
use super::{Node, Span};
use crate::diagnostic::{
    Code, Diagnostic, Fix, Severity, alternatives, closest, is_invisible, printable, quoted,
};

/// Past this, one object's errors or warnings are noise, and slow to collect.
const MOST_FINDINGS: usize = 1000;
const LONGEST_SOURCE_LINE: usize = 400;

/// The text that spans point into.
#[derive(Clone, Copy, Default)]
pub(crate) struct Origin<'a> {
    pub(crate) file: &'a str,
    pub(crate) text: &'a str,
    /// Lines of this text must not be shown.
    pub(crate) confidential: bool,
}

impl Origin<'_> {
    pub(crate) fn locate(&self, diagnostic: Diagnostic, span: Span) -> Diagnostic {
        let spanned = self.text.get(span.bytes()).unwrap_or_default();
        let underlined = spanned.chars().take_while(|c| !matches!(c, '\n' | '\r'));
        let width = underlined.take(LONGEST_SOURCE_LINE).count().max(1);
        Diagnostic {
            file: Some(self.file.to_owned()),
            line: Some(span.line),
            column: Some(span.column),
            end_column: Some(span.column + width as u32),
            source_line: if self.confidential { None } else { self.line_at(span) },
            ..diagnostic
        }
    }

    fn line_at(&self, span: Span) -> Option<String> {
        let (before, after) = self.text.split_at_checked(span.bytes().start)?;
        let in_line = |byte: &u8| !matches!(byte, b'\n' | b'\r');
        let reach = LONGEST_SOURCE_LINE + 1;
        let back = before.bytes().rev().take(reach).take_while(in_line).count();
        let forward = after.bytes().take(reach).take_while(in_line).count();
        let line = before.len() - back..before.len() + forward;
        let visible = |it: char| if it != '\t' && is_invisible(it) { '\u{fffd}' } else { it };
        (line.len() < reach).then(|| self.text[line].chars().map(visible).collect())
    }
}

/// Collects the diagnostics of one object.
pub(crate) struct Collector<'a> {
    origin: Origin<'a>,
    lenient: bool,
    found: RefCell<Vec<Diagnostic>>,
    errors: Cell<usize>,
    warnings: Cell<usize>,
    /// Paths whose value could not be read. Whatever stands in for it is not worth a second message.
    unreadable: RefCell<BTreeSet<String>>,
    paths: RefCell<Paths>,
}

impl<'a> Collector<'a> {
    pub(crate) fn new(origin: Origin<'a>, lenient: bool) -> Self {
        Self {
            origin,
            lenient,
            found: RefCell::default(),
            errors: Cell::new(0),
            warnings: Cell::new(0),
            unreadable: RefCell::default(),
            paths: RefCell::default(),
        }
    }

    pub(crate) fn root(&'a self, node: &'a Node) -> Place<'a> {
        Place {
            findings: self,
            node: Some(node),
            span: node.span,
            key_span: node.span,
            path: PathId::default(),
        }
    }

    /// What was found, in the order of the file.
    pub(crate) fn take(&self) -> Vec<Diagnostic> {
        let mut found = self.found.take();
        crate::diagnostic::in_file_order(&mut found);
        found
    }

    fn is_unreadable(&self, path: &str) -> bool {
        let unreadable = self.unreadable.borrow();
        let ancestors = path.match_indices(['.', '[']).map(|(end, _)| &path[..end]);
        ancestors.chain([path]).any(|path| unreadable.contains(path))
    }

    fn add(&self, diagnostic: Diagnostic, span: Span) -> Finding<'_> {
        if self.is_unreadable(&diagnostic.path) {
            return Finding { findings: self, index: None, span };
        }
        let count = if diagnostic.is_error() { &self.errors } else { &self.warnings };
        let before = count.replace(count.get() + 1);
        let mut found = self.found.borrow_mut();
        let index = (before < MOST_FINDINGS).then_some(found.len());
        if before < MOST_FINDINGS {
            found.push(self.origin.locate(diagnostic, span));
        } else if before == MOST_FINDINGS {
            let message =
                format!("stopped after {MOST_FINDINGS} such diagnostics for this resource");
            let overflow = Diagnostic {
                severity: diagnostic.severity,
                ..Diagnostic::error(Code::LimitExceeded, message)
            };
            found.push(self.origin.locate(overflow, span));
        }
        Finding { findings: self, index, span }
    }
}

/// A diagnostic that was just reported, to which a fix can be added.
pub(crate) struct Finding<'a> {
    findings: &'a Collector<'a>,
    index: Option<usize>,
    span: Span,
}

impl Finding<'_> {
    /// Asks "did you mean…?", and offers to write that. `meant` runs only if the finding was kept.
    pub(crate) fn suggest<T: AsRef<str>>(
        self,
        typed: &str,
        meant: impl FnOnce() -> Option<T>,
    ) -> Self {
        let Some((index, meant)) = self.index.and_then(|index| Some((index, meant()?))) else {
            return self;
        };
        let help = format!("did you mean {}?", quoted(meant.as_ref()));
        self.findings.found.borrow_mut()[index].help.get_or_insert(help);
        self.offer(typed, meant.as_ref())
    }

    /// Offers to replace `typed`, if the file has just that text: no alias, escape or second line.
    pub(crate) fn offer(self, typed: &str, replacement: &str) -> Self {
        let written = self.findings.origin.text.get(self.span.bytes()).unwrap_or_default();
        let is_plain = written.trim_matches(['"', '\'']) == typed && !typed.contains(['\n', '\r']);
        if let Some(index) = self.index
            && is_plain
            && (1..LONGEST_SOURCE_LINE - 2).contains(&typed.len())
        {
            let replacement = written.replacen(typed, replacement, 1);
            self.findings.found.borrow_mut()[index].fix = Some(Fix { replacement });
        }
        self
    }

    /// Adds a fix, unless a more telling one is there already.
    pub(crate) fn help(self, help: impl Into<String>) {
        self.maybe_help(Some(help.into()));
    }

    pub(crate) fn maybe_help(self, help: Option<String>) {
        self.help_with(|| help);
    }

    /// For a fix that is costly to find: `help` runs only if the finding was kept.
    pub(crate) fn help_with(self, help: impl FnOnce() -> Option<String>) {
        if let Some(index) = self.index {
            let slot = &mut self.findings.found.borrow_mut()[index].help;
            *slot = slot.take().or_else(help);
        }
    }
}

/// A field of a document. One that the user left out stands at the nearest key that is there.
#[derive(Clone)]
pub(crate) struct Place<'a> {
    findings: &'a Collector<'a>,
    node: Option<&'a Node>,
    span: Span,
    key_span: Span,
    path: PathId,
}

impl<'a> Place<'a> {
    pub(crate) fn node(&self) -> Option<&'a Node> {
        self.node
    }

    pub(crate) fn span(&self) -> Span {
        self.span
    }

    pub(crate) fn path(&self) -> String {
        self.findings.paths.borrow().text(self.path)
    }

    /// Whether anything in this object is wrong so far.
    pub(crate) fn has_errors(&self) -> bool {
        self.findings.errors.get() > 0
    }

    /// The field's own name for a message: "`image`" or "`args[2]`".
    pub(crate) fn name(&self) -> String {
        quoted(self.path().rsplit('.').next().unwrap_or_default())
    }

    pub(crate) fn key(&self, key: &str) -> Self {
        let path = self.findings.paths.borrow_mut().key(self.path, key);
        let entry = self.node.and_then(|node| node.entry(key));
        self.child(path, entry.map(|entry| (&entry.value, entry.key_span)))
    }

    pub(crate) fn index(&self, index: usize) -> Self {
        let item = self.node.and_then(|node| node.items().get(index));
        let path = self.findings.paths.borrow_mut().index(self.path, index);
        self.child(path, item.map(|item| (item, item.span)))
    }

    /// Pairs each item of the list under `key` with its place.
    pub(crate) fn each<'i, T: 'i, I: IntoIterator<Item = &'i T>>(
        &self,
        key: &str,
        items: I,
    ) -> impl Iterator<Item = (&'i T, Self)> + use<'a, 'i, T, I> {
        let list = self.key(key);
        let items = items.into_iter().enumerate();
        items.map(move |(index, item)| (item, list.index(index)))
    }

    /// The same field, as if it held `node`.
    pub(crate) fn holding(&self, node: &'a Node) -> Self {
        Self { node: Some(node), ..self.clone() }
    }

    /// The same field, underlining its key instead of its value.
    pub(crate) fn on_key(&self) -> Self {
        Self { span: self.key_span, ..self.clone() }
    }

    /// The same field, underlining a node that is inside it.
    pub(crate) fn spanning(&self, span: Span) -> Self {
        Self { span, ..self.clone() }
    }

    /// The same field, underlining a line and column of its text. Only a literal block has the lines
    /// of the file. Other text is underlined whole, or by its key if the text starts below the key.
    pub(crate) fn inside_text(&self, line: u32, column: u32) -> Self {
        let starts_below = self.span.line != self.key_span.line;
        let whole = || if starts_below { self.on_key() } else { self.clone() };
        self.inside_block(line, column).unwrap_or_else(whole)
    }

    fn inside_block(&self, line: u32, column: u32) -> Option<Self> {
        let node = self.node?;
        let source = self.findings.origin.text;
        let lines: Vec<_> = node.text()?.lines().collect();
        let index = (line as usize).clamp(1, lines.len().max(1)) - 1;
        let key_line = source.get(self.key_span.start as usize..)?;
        let mut following = key_line.split_inclusive('\n');
        let before: usize = following.by_ref().take(index + 1).map(str::len).sum();
        let written = following.next()?.trim_end_matches(['\r', '\n']);
        let indent =
            written.strip_suffix(lines.get(index)?).filter(|it| it.trim().is_empty())?.len();
        let column = lines[index].chars().take(column.saturating_sub(1) as usize);
        let (bytes, characters) =
            column.fold((0, 0), |(bytes, count), it| (bytes + it.len_utf8(), count + 1));
        let start = self.key_span.start + (before + indent + bytes) as u32;
        let line = self.key_span.line + index as u32 + 1;
        Some(Self {
            span: Span { line, column: indent as u32 + characters + 1, start, end: start },
            ..self.clone()
        })
    }

    fn child(&self, path: PathId, found: Option<(&'a Node, Span)>) -> Self {
        let key_span = found.map_or(self.key_span, |(_, key_span)| key_span);
        let node = found.map(|(node, _)| node);
        let scalar = node.filter(|node| node.text().is_some() && !node.span.bytes().is_empty());
        Self {
            findings: self.findings,
            node,
            span: scalar.map_or(key_span, |scalar| scalar.span),
            key_span,
            path,
        }
    }

    pub(crate) fn error(&self, code: Code, message: impl Into<String>) -> Finding<'a> {
        let mut diagnostic = Diagnostic::error(code, message);
        let text = self.node.and_then(Node::text).unwrap_or_default();
        if code != Code::UnknownField && text.contains("{{") && text.contains("}}") {
            diagnostic.code = Code::TemplateSyntax.as_str();
            diagnostic.help = Some(super::TEMPLATE_HELP.into());
        }
        self.report(diagnostic)
    }

    pub(crate) fn warning(&self, code: Code, message: impl Into<String>) -> Finding<'a> {
        self.report(Diagnostic::warning(code, message))
    }

    /// An error that the `lenient` option turns into a warning.
    pub(crate) fn strict_error(&self, code: Code, message: impl Into<String>) -> Finding<'a> {
        let mut diagnostic = Diagnostic::error(code, message);
        if self.findings.lenient {
            diagnostic.severity = Severity::Warning;
        }
        self.report(diagnostic)
    }

    /// Reports that a required field has no value.
    pub(crate) fn missing(&self) -> Finding<'a> {
        self.error(Code::MissingField, format!("{} is required", self.name()))
    }

    /// Reports a value that is not one of `allowed`.
    pub(crate) fn unknown_value(&self, found: &str, allowed: &[&str]) {
        let name = self.name();
        let choices = alternatives(allowed);
        let message = format!("{name} must be {choices}, not {}", quoted(found));
        self.error(Code::UnknownValue, message)
            .suggest(found, || closest(found, allowed.iter().copied()));
    }

    /// Silences later findings at and below this field.
    pub(crate) fn mark_unreadable(&self) {
        let mut unreadable = self.findings.unreadable.borrow_mut();
        if unreadable.len() <= MOST_FINDINGS {
            unreadable.insert(printable(&self.path()));
        }
    }

    fn report(&self, mut diagnostic: Diagnostic) -> Finding<'a> {
        diagnostic.path = printable(&self.path());
        self.findings.add(diagnostic, self.span)
    }
}
