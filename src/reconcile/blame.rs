//! Finds the line of the spec that a failure in Jenkins is about.

use crate::diagnostic::quoted;
use crate::observe::context::Context;
use crate::read::inline;
use crate::yaml::{Node, Place, Span};

#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    Unknown,
    Image,
    Plugin(&'a str),
    /// A flag of Java's.
    Option(&'a str),
    /// The keys that lead to it, with tabs between them.
    Key(&'a str),
    Variable(&'a str),
}

impl<'a> Subject<'a> {
    /// As the rehearsal's scripts write it: a word, and a name.
    pub(super) fn parse(line: &'a str) -> Self {
        match line.split_once(' ') {
            Some(("plugin", name)) => Self::Plugin(name),
            Some(("option", name)) => Self::Option(name),
            Some(("key", path)) => Self::Key(path),
            Some(("variable", name)) => Self::Variable(name),
            _ => Self::Unknown,
        }
    }

    /// The cause without any credential, and its place.
    pub(super) fn explain(self, context: &Context<'_>, cause: &str) -> String {
        let cause = match self {
            Self::Key(path) => format!(
                "Jenkins does not know the key {} of Configuration as Code",
                quoted(&path.replace('\t', "."))
            ),
            _ => context.redact(cause.trim()),
        };
        let mut place = None;
        context.report(|root| {
            let found = self.find(context, &root.key("spec")).filter(|at| at.node().is_some());
            // A resource from the API server is one line of JSON.
            place = found.map(|at| match at.span().line {
                ..=1 => at.path(),
                line => format!("{}, line {line}", at.path()),
            });
        });
        place.map_or(cause.clone(), |place| format!("{cause} (at {place})"))
    }

    fn find<'p>(self, context: &Context<'p>, spec: &Place<'p>) -> Option<Place<'p>> {
        let master = &context.jenkins.spec.master;
        let container = spec.key("master").key("containers").index(0);
        let files = inline::files(&context.jenkins.spec, spec);
        match self {
            Self::Unknown => None,
            Self::Image => Some(container.key("image")),
            Self::Plugin(name) => {
                let listed = master.plugins_at(&spec.key("master")).into_iter();
                listed
                    .filter(|(plugin, _)| plugin.name == name)
                    .map(|(_, at)| at)
                    .find(|at| at.node().is_some())
            }
            Self::Option(flag) => {
                let mut values = master.jenkins()?.env.iter().map(|it| it.value.as_deref());
                let index = values.position(|value| value.is_some_and(|it| it.contains(flag)))?;
                Some(container.key("env").index(index).key("value"))
            }
            Self::Key(path) => files.iter().find_map(|file| {
                Some(file.place(key_span(&file.root, &Vec::from_iter(path.split('\t')))?))
            }),
            Self::Variable(variable) => files.iter().find_map(|file| {
                Some(file.place(text_span(&file.root, &format!("${{{variable}"))?))
            }),
        }
    }
}

/// Of a scalar that has `part` in it.
fn text_span(node: &Node, part: &str) -> Option<Span> {
    if node.text().is_some_and(|text| text.contains(part)) {
        return Some(node.span);
    }
    let mut below = node.items().iter().chain(node.entries().iter().map(|it| &it.value));
    below.find_map(|node| text_span(node, part))
}

/// The path has no indices, because the lists of several files add up.
fn key_span(node: &Node, path: &[&str]) -> Option<Span> {
    let (key, rest) = path.split_first()?;
    let Some(entry) = node.entry(key) else {
        return node.items().iter().find_map(|item| key_span(item, path));
    };
    if rest.is_empty() { Some(entry.key_span) } else { key_span(&entry.value, rest) }
}
