//! Writes results to standard output and diagnostics to standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use anstream::{AutoStream, ColorChoice};
use jenkube::Diagnostic;

use crate::Failure;

/// Whether standard output is a terminal, and `NO_COLOR` is not set.
pub(crate) fn wants_color() -> bool {
    AutoStream::choice(&io::stdout()) != ColorChoice::Never
}

/// A reader that has seen enough, as `head` does, is no failure.
pub(crate) fn print(text: &(impl Display + ?Sized)) -> Result<(), Failure> {
    let mut stdout = BufWriter::new(AutoStream::always(io::stdout().lock()));
    match write!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::Other(format!("cannot write the output: {cause}")))
        }
        _ => Ok(()),
    }
}

pub(crate) fn print_json(value: &impl serde::Serialize) -> Result<(), Failure> {
    let text =
        serde_json::to_string_pretty(value).map_err(|cause| Failure::Other(cause.to_string()))?;
    print(&(text + "\n"))
}

pub(crate) fn print_error(message: &str) {
    print_to_stderr(Group::with_title(Level::ERROR.primary_title(message)), "");
}

pub(crate) fn print_warning(message: &str) {
    print_to_stderr(Group::with_title(Level::WARNING.primary_title(message)), "\n");
}

/// Rows of cells, in columns that are as wide as their content.
pub(crate) fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let printable = |row: [String; N]| row.map(|cell| cell.replace(char::is_control, " "));
    let rows: Vec<_> =
        [header.map(str::to_owned)].into_iter().chain(rows.into_iter().map(printable)).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    let lines = rows.iter().map(|row| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        format!("{}\n", cells.collect::<String>().trim_end())
    });
    lines.collect()
}

/// Quotes `word` for a shell, if it needs that.
pub(crate) fn shell_word(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

pub(crate) fn print_diagnostics(diagnostics: &[Diagnostic]) {
    for diagnostic in diagnostics {
        print_to_stderr(describe(diagnostic), "\n");
    }
}

fn print_to_stderr(group: Group<'_>, gap: &str) {
    // There is nowhere left to report a failure to write here.
    let _ = writeln!(anstream::stderr(), "{}{gap}", Renderer::styled().render(&[group]));
}

fn describe(diagnostic: &Diagnostic) -> Group<'_> {
    let level = if diagnostic.is_error() { Level::ERROR } else { Level::WARNING };
    let group = Group::with_title(level.primary_title(&diagnostic.message).id(diagnostic.code));
    let path = Some(diagnostic.path.as_str()).filter(|path| !path.is_empty());
    let position = diagnostic
        .line
        .zip(diagnostic.column)
        .map(|(line, column)| (line as usize, column as usize));
    let group = match (&diagnostic.file, position, &diagnostic.source_line) {
        (Some(file), Some((line, column)), Some(text)) => {
            let offset = |column: usize| {
                text.char_indices().nth(column - 1).map_or(text.len(), |(offset, _)| offset)
            };
            let underlined =
                offset(column)..offset(diagnostic.end_column.map_or(column, |end| end as usize));
            let annotation = AnnotationKind::Primary.span(underlined).label(path);
            group.element(Snippet::source(text).path(file).line_start(line).annotation(annotation))
        }
        (Some(file), position, _) => {
            let origin = Origin::path(file);
            let origin = position
                .map_or(origin.clone(), |(line, column)| origin.line(line).char_column(column));
            group
                .element(origin)
                .elements(path.map(|path| Level::NOTE.message(format!("at {path}"))))
        }
        (None, ..) => group,
    };
    // A command in the help has the word FILE where the spec's file goes.
    let file = diagnostic.file.as_deref().filter(|file| Path::new(file).is_file());
    let file = format!(" {}", file.map_or("FILE".into(), shell_word));
    group.elements(
        diagnostic.help.as_ref().map(|help| Level::HELP.message(help.replace(" FILE", &file))),
    )
}
