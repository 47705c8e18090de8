//! Says on its line what became of each key that is not carried over.

use serde_json::Value;

use super::chart_version::NEWEST;
use super::draft::Draft;
use super::layers::{Input, Layer};
use super::network::LEFT_IN_PLACE;
use super::values::{Handling, Values, VersionSource, as_text, as_typed};
use crate::diagnostic::{Code, Diagnostic, Source, did_you_mean, in_file_order, printable, quoted};
use crate::json::{ValueExt, is_blank, to_json};
use crate::model::Options;
use crate::yaml::{Entry, Node, Span};

const MOST_WARNINGS: usize = 1000;

/// Why a key that the chart reads has no counterpart. It holds for all below the key too.
const REASONS: [(&str, &str); 8] = [
    ("controller.initContainerResources", "plugins are installed in the Jenkins container"),
    ("controller.initializeOnce", "a plugin keeps its version until an edit names it"),
    ("controller.installLatestSpecifiedPlugins", "leave a plugin's version out instead"),
    ("controller.healthProbes", "Jenkins always has probes"),
    ("controller.prometheus.alertingrules", LEFT_IN_PLACE),
    ("controller.secretClaims", LEFT_IN_PLACE),
    ("rbac.create", "Jenkins always gets a Role for what its spec uses"),
    ("clusterZone", "give it to each command as `--cluster-domain`"),
];

pub(super) fn unread_keys(input: &Input<'_>, values: &Values, diagnostics: &mut Vec<Diagnostic>) {
    for layer in &input.layers {
        let mut walk = Walk { layer, values, found: Vec::new() };
        walk.block("", &layer.values, Some(&values.defaults), None);
        in_file_order(&mut walk.found);
        diagnostics.append(&mut walk.found);
    }
    // A key of the chart's own defaults has no line.
    for (path, outcome) in values.outcomes.borrow().iter() {
        if let Handling::Invalid(cause) = outcome
            && find(input, path).is_none()
        {
            let error = Diagnostic::error(Code::InvalidValue, format!("{} {cause}", quoted(path)));
            diagnostics.push(Diagnostic { path: printable(path), ..error });
        }
    }
}

/// Jenkins must not be upgraded in silence.
pub(super) fn doubt_about_the_version(input: &Input<'_>, values: &Values) -> Option<Diagnostic> {
    let doubt = match values.version_source {
        VersionSource::Tag => None,
        VersionSource::Chart => input.doubt.clone().filter(|_| input.app_version.is_none()),
        VersionSource::Java => find(input, "controller.image.tagLabel").map(|(layer, label)| {
            let message = format!(
                "an older chart runs, and its Jenkins is not known, so the spec has {}, the last with this Java",
                values.app_version
            );
            layer.locate(Diagnostic::warning(Code::UnknownJenkinsVersion, message), label.span)
        }),
    };
    let help = "set `controller.image.tag` to the tag that runs, or import the deployed release";
    doubt.map(|doubt| Diagnostic { help: Some(help.into()), ..doubt })
}

struct Walk<'a> {
    layer: &'a Layer<'a>,
    values: &'a Values,
    found: Vec<Diagnostic>,
}

impl Walk<'_> {
    /// `above` is the outcome of the nearest block that has one.
    fn block(&mut self, path: &str, node: &Node, known: Option<&Value>, above: Option<&Handling>) {
        for entry in node.entries() {
            let below = if path.is_empty() {
                entry.key.to_string()
            } else {
                format!("{path}.{}", entry.key)
            };
            let default = match path.rsplit('.').next() {
                Some("additionalAgents") => self.values.defaults.get("agent"),
                Some("additionalClouds") => Some(&self.values.defaults),
                _ => known.and_then(|known| known.get(&*entry.key)),
            };
            self.key(&below, entry, default, known, above);
        }
    }

    fn key(
        &mut self,
        path: &str,
        entry: &Entry,
        default: Option<&Value>,
        siblings: Option<&Value>,
        above: Option<&Handling>,
    ) {
        let outcomes = self.values.outcomes.borrow();
        let outcome = outcomes.get(path).or(above);
        let prefix = format!("{path}.");
        let has_parts =
            outcomes.range(prefix.clone()..).next().is_some_and(|(it, _)| it.starts_with(&prefix));
        let is_block = entry.value.is_map() && (has_parts || default.is_some_and(Value::is_object));
        let value = as_typed(&entry.value);
        let says_nothing = default.is_some_and(|default| {
            as_text(default) == as_text(&value) || is_blank(&value) && is_blank(default)
        });
        let (code, message) = match outcome {
            Some(Handling::Invalid(cause)) => (Code::InvalidValue, cause.clone()),
            Some(Handling::Carried) if !has_parts => return,
            Some(Handling::Unsupported(reason)) => {
                (Code::UnsupportedKey, format!("is unsupported: {reason}"))
            }
            _ if is_block => return self.block(path, &entry.value, default, outcome),
            Some(Handling::Carried) => return,
            _ if says_nothing => return,
            Some(Handling::Ignored(reason)) => {
                (Code::IgnoredKey, format!("is ignored by the chart too: {reason}"))
            }
            None if default.is_none() => {
                (Code::IgnoredKey, format!("is left out: chart {NEWEST} has no such key"))
            }
            None => {
                let reason = REASONS.iter().find(|(key, _)| prefix.starts_with(&format!("{key}.")));
                let reason = reason.map_or("jenkube has no such setting", |(_, reason)| reason);
                (Code::UnsupportedKey, format!("is unsupported: {reason}"))
            }
        };
        let message = format!("{} {message}", quoted(path));
        let diagnostic = match code {
            Code::InvalidValue => Diagnostic::error(code, message),
            _ if self.found.len() == MOST_WARNINGS => Diagnostic::error(
                Code::LimitExceeded,
                "stopped after 1,000 keys that are not carried over",
            ),
            _ if self.found.len() > MOST_WARNINGS => return,
            _ => Diagnostic::warning(code, message),
        };
        let help = if default.is_none() { self.meant(path, &entry.key, siblings) } else { None };
        let diagnostic = Diagnostic { path: printable(path), help, ..diagnostic };
        self.found.push(self.layer.locate(diagnostic, entry.key_span));
    }

    fn meant(&self, path: &str, key: &str, siblings: Option<&Value>) -> Option<String> {
        if self.values.defaults["controller"].get(path).is_some() {
            return Some("the chart reads this under `controller`".into());
        }
        did_you_mean(key, siblings?.fields().map(|(key, _)| key.as_str()))
    }
}

/// The last layer that has this path, and its node there.
fn find<'a>(input: &'a Input<'a>, path: &str) -> Option<(&'a Layer<'a>, &'a Node)> {
    input.layers.iter().rev().find_map(|layer| {
        let node =
            path.split('.').try_fold(&layer.values, |node, key| Some(&node.entry(key)?.value))?;
        Some((layer, node))
    })
}

fn deepest(mut node: &Node, rest: &str) -> Span {
    for part in rest.split(['.', '[', ']']).filter(|part| !part.is_empty()) {
        let item = part.parse::<usize>().ok().and_then(|index| node.items().get(index));
        let Some(below) = item.or_else(|| node.get(part)) else { break };
        node = below;
    }
    node.span
}

/// Validates the resource, and puts each error on the line of the value that caused it.
pub(super) fn mistakes(
    input: &Input<'_>,
    draft: &Draft,
    resource: &Value,
    options: &Options,
    diagnostics: &mut Vec<Diagnostic>,
) {
    let sources = [Source::new("", to_json(resource))];
    let options = Options { lenient: options.lenient, ..Options::default() };
    let found = crate::input::Input::load(&sources, &options).diagnostics;
    for Diagnostic { code, message, help, path, .. } in
        found.into_iter().filter(Diagnostic::is_error)
    {
        let origins = draft.origins.iter().filter_map(|(field, key)| {
            let rest = path.strip_prefix("spec.")?.strip_prefix(field)?;
            let is_below = rest.is_empty() || rest.starts_with(['.', '[']);
            if is_below { Some((find(input, key)?, key, rest)) } else { None }
        });
        let origin = origins.min_by_key(|(_, _, rest)| rest.len());
        let message = format!("{message}, as `{path}` of the imported spec");
        let error = Diagnostic {
            code,
            help,
            path: path.clone(),
            ..Diagnostic::error(Code::InvalidValue, message)
        };
        diagnostics.push(match origin {
            Some(((layer, node), key, rest)) => {
                let error = Diagnostic { path: printable(&format!("{key}{rest}")), ..error };
                layer.locate(error, deepest(node, rest))
            }
            None => error,
        });
    }
}
