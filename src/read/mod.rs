//! From text to Kubernetes objects, and from those to the typed resource.

mod budget;
mod empty_blocks;
mod hiding;
pub(crate) mod inline;
mod misplaced;
mod refused;
mod typed;
mod v1alpha1;

use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) use self::budget::{Budget, Holding};
use self::hiding::hide_values;
use crate::diagnostic::{Code, Diagnostic, Source, did_you_mean, quoted};
use crate::json::{ValueExt, to_value};
use crate::spec::Jenkins;
use crate::spec::layout::{API_VERSION, KIND};
use crate::yaml::{Collector, Node, Origin, Place, Span, documents};

const V1ALPHA1: &str = "jenkins.io/v1alpha1";
/// A file with this many errors is not the file that was meant.
const MOST_ERRORS: usize = 10_000;

/// An object, and the text that it came from.
#[derive(Clone)]
pub(crate) struct Document<'a> {
    origin: Origin<'a>,
    node: Node,
}

impl Document<'_> {
    /// Runs `look` on this object, adding what it finds to `diagnostics`.
    pub(crate) fn inspect<T>(
        &self,
        lenient: bool,
        diagnostics: &mut Vec<Diagnostic>,
        look: impl FnOnce(&Place<'_>) -> T,
    ) -> T {
        let findings = Collector::new(self.origin, lenient);
        let result = look(&findings.root(&self.node));
        let mut found = findings.take();
        if !found.is_empty() {
            hide_values(&self.node, self.origin.text, &mut found);
        }
        diagnostics.append(&mut found);
        result
    }

    /// Enough to report something at its name.
    pub(crate) fn only_metadata(self) -> Self {
        // Without the spec, nothing says which values on that line to hide.
        let is_alone = self.node.get("spec").is_none_or(|spec| {
            self.node.get("metadata").is_some_and(|metadata| metadata.span.line != spec.span.line)
        });
        let origin = Origin { confidential: self.origin.confidential || !is_alone, ..self.origin };
        Self { origin, node: self.node.without(&["spec"]) }
    }

    /// The whole document that holds this object.
    pub(crate) fn text(&self) -> &str {
        self.origin.text
    }

    /// The text of `source`, which this is from, with `edited` in the place of this document.
    pub(crate) fn replaced_in(&self, source: &Source, edited: &str) -> Option<String> {
        let whole = source.text().ok()?;
        let start = self.text().as_ptr().addr().checked_sub(whole.as_ptr().addr())?;
        Some([whole.get(..start)?, edited, whole.get(start + self.text().len()..)?].concat())
    }

    /// Whether this is a Jenkins resource, or was plainly meant to be one.
    pub(crate) fn is_jenkins(&self) -> bool {
        let kind = self.node.text_of("kind");
        kind == KIND
            || (self.node.text_of("apiVersion").starts_with("jenkins.io/v1alpha")
                && did_you_mean(kind, [KIND]).is_some())
    }

    /// The JSON that kubectl would send, except that the text fields of a Jenkins resource stay as
    /// typed: `version: 1.10` must not become 1.1.
    pub(crate) fn to_value(&self) -> Value {
        let mut value = self.node.to_value();
        if self.is_jenkins() {
            let typed = self.inspect(true, &mut Vec::new(), typed::read::<Jenkins>);
            keep_text(&mut value, &self.node, &to_value(&typed));
        }
        value
    }

    /// Rewrites a Jenkins resource of an older shape as `v1alpha2`, keeping positions.
    pub(crate) fn upgrade(&mut self, diagnostics: &mut Vec<Diagnostic>) {
        let upgraded = self.inspect(false, diagnostics, v1alpha1::upgrade);
        self.node = upgraded.without(&["status"]);
    }
}

/// Restores the source text of each scalar in `value` that `typed` holds as that very text.
fn keep_text(value: &mut Value, node: &Node, typed: &Value) {
    match value {
        Value::Object(_) if typed.is_string() => *value = inline::as_typed(node),
        Value::Object(fields) => {
            for (key, field) in fields {
                if let Some(node) = node.get(key) {
                    keep_text(field, node, &typed[key]);
                }
            }
        }
        Value::Array(items) => {
            for ((item, node), typed) in items.iter_mut().zip(node.items()).zip(typed.items()) {
                keep_text(item, node, typed);
            }
        }
        _ if typed.is_string() && typed.as_str() == node.text() => value.clone_from(typed),
        _ => {}
    }
}

/// Calls `each` with every object in `source`, taking lists apart.
pub(crate) fn objects<'a>(
    source: &'a Source,
    budget: &mut Budget,
    diagnostics: &mut Vec<Diagnostic>,
    mut each: impl FnMut(Document<'a>, &mut Vec<Diagnostic>),
) {
    // An earlier file has said so.
    if budget.exceeded(source).is_some() {
        return;
    }
    let text = match source.text() {
        Ok(text) => text,
        Err(unreadable) => return diagnostics.push(*unreadable),
    };
    budget.add_file(text);
    if let Some(error) = budget.exceeded(source) {
        return diagnostics.push(error);
    }
    let mut counted = diagnostics.len();
    let mut errors = 0;
    let mut is_hopeless = |diagnostics: &mut Vec<Diagnostic>| {
        errors += diagnostics[counted..].iter().filter(|found| found.is_error()).count();
        counted = diagnostics.len();
        let stop = || Diagnostic {
            file: Some(source.name().to_owned()),
            ..Diagnostic::error(
                Code::LimitExceeded,
                format!("stopped reading after {MOST_ERRORS} errors"),
            )
        };
        diagnostics.extend((errors >= MOST_ERRORS).then(stop));
        errors >= MOST_ERRORS
    };
    for mut document in documents(source.name(), text) {
        diagnostics.append(&mut document.diagnostics);
        let is_one_resource = matches!(&document.roots[..], [root] if root.text_of("kind") == KIND);
        budget.add_document(document.weight, is_one_resource);
        // Lists may nest, so this is a stack of the items that are still to come.
        let mut pending = vec![document.roots.iter()];
        while let Some(items) = pending.last_mut() {
            if let Some(error) = budget.exceeded(source) {
                return diagnostics.push(error);
            }
            if is_hopeless(diagnostics) {
                return;
            }
            let Some(node) = items.next() else {
                pending.pop();
                continue;
            };
            if let Some(items) = list_items(node) {
                pending.push(items.iter());
                continue;
            }
            let object = Document { origin: document.origin, node: node.clone() };
            if object.is_jenkins() {
                budget.add_resource();
                if let Some(excess) = budget::oversized(node) {
                    let message = format!("this Jenkins resource has {excess}");
                    let error = Diagnostic::error(Code::LimitExceeded, message);
                    let origin = Origin { confidential: true, ..object.origin };
                    diagnostics.push(origin.locate(error, node.span));
                    continue;
                }
            }
            if object.inspect(false, diagnostics, is_object) {
                each(object, diagnostics);
            }
        }
    }
}

/// The documents of a file that holds Helm values, and so need be no objects.
pub(crate) fn values_file<'a>(
    source: &'a Source,
    budget: &mut Budget,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<(Origin<'a>, Node)> {
    let mut roots = Vec::new();
    let text =
        source.text().map_err(|unreadable| diagnostics.push(*unreadable)).unwrap_or_default();
    budget.add_file(text);
    let mut documents = documents(source.name(), text);
    while budget.exceeded(source).is_none()
        && let Some(document) = documents.next()
    {
        // Merging and converting values makes many copies of them.
        budget.add_document(document.weight * 16, false);
        let flaws = document.diagnostics.into_iter();
        diagnostics.extend(flaws.map(|flaw| Diagnostic { source_line: None, ..flaw }));
        roots.extend(document.roots.into_iter().map(|root| (document.origin, root)));
    }
    match budget.exceeded(source) {
        Some(error) => diagnostics.push(error),
        None => return roots,
    }
    Vec::new()
}

fn list_items(node: &Node) -> Option<&[Node]> {
    match (node.text_of("kind"), node.get("items")) {
        ("List" | "JenkinsList", None) => Some(&[]),
        ("List" | "JenkinsList", Some(items)) => items.is_list().then(|| items.items()),
        _ => node.is_list().then(|| node.items()),
    }
}

fn is_object(root: &Place<'_>) -> bool {
    let Some(node) = root.node().filter(|node| node.is_map()) else {
        root.error(
            Code::NotAnObject,
            "expected a Kubernetes object: a map with `apiVersion` and `kind`",
        );
        return false;
    };
    let absent = ["apiVersion", "kind"].into_iter().find(|key| node.text_of(key).is_empty());
    if let Some(key) = absent {
        let typo = node.entries().iter().find(|entry| did_you_mean(&entry.key, [key]).is_some());
        let at = typo.map_or_else(|| root.key(key), |entry| root.key(&entry.key).on_key());
        at.error(Code::NotAnObject, format!("this is not a Kubernetes object: it has no `{key}`"))
            .maybe_help(
                typo.filter(|entry| *entry.key != *key).map(|_| format!("did you mean `{key}`?")),
            );
    }
    // Letters that only look like `Jenkins` must not pass through as some other kind.
    let kind = node.text_of("kind");
    if !kind.is_ascii() {
        root.key("kind").error(
            Code::NotAnObject,
            format!("a kind has only ASCII letters and digits, unlike {}", quoted(kind)),
        );
    }
    absent.is_none() && kind.is_ascii()
}

/// Reads an upgraded Jenkins resource. A value that cannot be read is reported and replaced
/// by a blank, so that the rest is still checked.
pub(crate) fn jenkins(root: &Place<'_>) -> Jenkins {
    let mut jenkins: Jenkins = typed::read(root);
    empty_blocks::read(&mut jenkins.spec, &root.key("spec"));
    if jenkins.kind != KIND {
        root.key("kind").unknown_value(&jenkins.kind, &[KIND]);
    }
    if jenkins.api_version != API_VERSION {
        let found = quoted(&jenkins.api_version);
        let meant = if jenkins.api_version.ends_with("v1alpha1") { V1ALPHA1 } else { API_VERSION };
        root.key("apiVersion")
            .error(
                Code::UnsupportedApiVersion,
                format!("{found} is not an API version of the Jenkins resource"),
            )
            .help(format!("write `{meant}`"));
    }
    jenkins
}

/// Reads JSON that jenkube stored, refusing any field or value that this release does not know.
pub(crate) fn stored<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    let node = Node::from_value(value, Span::default());
    let findings = Collector::new(Origin::default(), false);
    let read = typed::read(&findings.root(&node));
    match findings.take().into_iter().find(Diagnostic::is_error) {
        Some(error) => Err(error.message),
        None => Ok(read),
    }
}
