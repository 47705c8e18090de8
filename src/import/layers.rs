//! Finds the chart's values in each file: plain, in an umbrella chart, in the file of a tool that
//! installs the chart, or in the record of a deployed release.

use serde_json::Value;

use super::chart_version::NEWEST;
use super::values::as_typed;
use super::{recognize, renamed};
use crate::diagnostic::{Code, Diagnostic, Source, has_errors, quoted};
use crate::model::Options;
use crate::read::Budget;
use crate::yaml::{Collector, Entry, Node, Origin, Span};

pub(super) const CHART: &str = "jenkins";

#[derive(Default)]
pub(super) struct Input<'a> {
    /// Later ones override earlier ones.
    pub(super) layers: Vec<Layer<'a>>,
    pub(super) release: String,
    pub(super) namespace: Option<String>,
    /// An umbrella chart may give the chart another name.
    pub(super) chart_name: String,
    /// Of the chart's release, where the input names one.
    pub(super) chart_defaults: Option<Value>,
    pub(super) app_version: Option<String>,
    /// Why the chart's default Jenkins may not be the one that runs. A tag in the values settles that.
    pub(super) doubt: Option<Diagnostic>,
    /// The name and the namespace under which a tool installs the chart.
    pub(super) installed_by: Option<[String; 2]>,
    /// The key of the chart's values, if an umbrella's `Chart.yaml` has named one.
    pub(super) alias: Option<String>,
    /// A deployed release may have no values of its own.
    is_deployed: bool,
}

pub(super) struct Layer<'a> {
    pub(super) values: Node,
    pub(super) origin: Origin<'a>,
    /// The block and the key that hold them as text, if they are not a part of the document itself.
    pub(super) container: Option<(Node, &'static str)>,
}

impl Layer<'_> {
    /// No line is quoted, since values have passwords under any key.
    pub(super) fn locate(&self, diagnostic: Diagnostic, span: Span) -> Diagnostic {
        let span = self.container.as_ref().map_or(span, |(block, key)| {
            let findings = Collector::new(self.origin, false);
            let text = findings.root(block).key(key);
            text.inside_text(span.line, span.column).span()
        });
        Origin { confidential: true, ..self.origin }.locate(diagnostic, span)
    }
}

pub(super) struct Reader<'a, 'd> {
    pub(super) input: Input<'a>,
    pub(super) origin: Origin<'a>,
    pub(super) diagnostics: &'d mut Vec<Diagnostic>,
}

pub(super) fn read<'a>(
    sources: &'a [Source],
    options: &Options,
    diagnostics: &mut Vec<Diagnostic>,
) -> Input<'a> {
    let input = Input { release: CHART.into(), chart_name: CHART.into(), ..Input::default() };
    let mut reader = Reader { input, origin: Origin::default(), diagnostics };
    let mut budget = Budget::default();
    for source in sources {
        for (origin, root) in crate::read::values_file(source, &mut budget, reader.diagnostics) {
            reader.origin = origin;
            reader.document(&root);
        }
    }
    let mut input = reader.input;
    let has_values = input.layers.iter().any(|it| recognize::has_any_key(&it.values));
    if !has_values && !input.is_deployed && !has_errors(diagnostics) {
        let file = sources.first().map(|source| source.name().to_owned());
        diagnostics.push(Diagnostic { file, ..recognize::no_values() });
    }
    input.release = options.release.clone().unwrap_or(input.release);
    input.namespace =
        options.namespace.clone().or(input.namespace).or(options.default_namespace.clone());
    input
}

pub(super) fn at<'n>(node: &'n Node, path: &str) -> Option<&'n Node> {
    path.split('.').try_fold(node, |node, key| node.get(key))
}

pub(super) fn text_at(node: &Node, path: &str) -> Option<String> {
    at(node, path)?.text().filter(|text| !text.is_empty()).map(str::to_owned)
}

impl<'a> Reader<'a, '_> {
    fn document(&mut self, root: &Node) {
        let is_object = root.get("apiVersion").is_some() && root.get("kind").is_some();
        let list = |key: &str| root.get(key).filter(|it| it.is_list());
        match root.text_of("kind") {
            _ if let Some(charts) = list("helmCharts") => self.kustomization(root, charts),
            "" if let Some(releases) = list("releases") => self.helmfile(root, releases),
            "" if let Some(charts) = list("dependencies") => self.umbrella(charts),
            "HelmChart" if is_object => self.helm_chart(root),
            "Application" if is_object => self.application(root),
            "HelmRelease" if is_object => self.helm_release(root),
            "Jenkins" if is_object => {
                let message = "this is a Jenkins resource already, and no values for the chart";
                self.report(Diagnostic::error(Code::WrongType, message), root.span)
            }
            kind if is_object => {
                let message = format!("this {} holds no values for the chart", quoted(kind));
                self.report(Diagnostic::warning(Code::IgnoredKey, message), root.span)
            }
            _ if at(root, "chart.metadata").is_some() && root.get("manifest").is_some() => {
                self.deployed(root)
            }
            _ => self.add(root, None),
        }
    }

    pub(super) fn located(&self, diagnostic: Diagnostic, span: Span) -> Diagnostic {
        Origin { confidential: true, ..self.origin }.locate(diagnostic, span)
    }

    pub(super) fn report(&mut self, diagnostic: Diagnostic, span: Span) {
        self.diagnostics.push(self.located(diagnostic, span));
    }

    /// Refuses values that are another chart's, or that have the chart's somewhere inside.
    pub(super) fn add(&mut self, values: &Node, container: Option<(Node, &'static str)>) {
        let count = self.input.layers.len();
        self.add_unchecked(values, container);
        if let Some(layer) = self.input.layers.get(count)
            && let Some((error, span)) = recognize::misfit(&layer.values)
        {
            self.diagnostics.push(layer.locate(error, span));
        }
    }

    pub(super) fn add_unchecked(&mut self, values: &Node, container: Option<(Node, &'static str)>) {
        let mut layer = Layer { values: values.clone(), origin: self.origin, container };
        if !values.is_map() && !values.is_null() {
            let message = "the chart's values must be a map, with keys such as `controller`";
            let error = Diagnostic::error(Code::WrongType, message);
            return self.diagnostics.push(layer.locate(error, values.span));
        }
        let aliased = self.input.alias.as_ref().and_then(|alias| values.entry(alias));
        if let Some(chart) = aliased.filter(|it| it.value.is_map()).or_else(|| subchart(values)) {
            self.input.chart_name = chart.key.to_string();
            // Helm hands `global` down to each subchart.
            layer.values = match values.get("global") {
                Some(global) => chart.value.with("global", global.clone()),
                None => chart.value.clone(),
            };
            for other in
                values.entries().iter().filter(|it| it.key != chart.key && &*it.key != "global")
            {
                let message = format!(
                    "{} is ignored by the chart too: it is another chart's",
                    quoted(&other.key)
                );
                let warning = Diagnostic::warning(Code::IgnoredKey, message);
                self.diagnostics.push(layer.locate(warning, other.key_span));
            }
        }
        if layer.values.is_map() {
            let upgraded = renamed::upgraded(&layer.values);
            let is_older =
                as_typed(&upgraded) != as_typed(&layer.values) || upgraded.get("backup").is_some();
            if is_older && self.input.doubt.is_none() {
                let message = format!(
                    "these values have keys of an older chart, but the spec has the Jenkins of chart {NEWEST}"
                );
                let doubt = Diagnostic::warning(Code::UnknownJenkinsVersion, message);
                self.input.doubt = Some(layer.locate(doubt, values.span));
            }
            layer.values = upgraded;
            self.input.layers.push(layer);
        }
    }

    fn deployed(&mut self, root: &Node) {
        self.input.is_deployed = true;
        self.input.release = root.text_of("name").into();
        self.input.namespace = text_at(root, "namespace");
        let defaults = at(root, "chart.values");
        if defaults.and_then(subchart).is_some() {
            // The umbrella's own values. The record lacks those of its subcharts.
            defaults.into_iter().for_each(|values| self.add(values, None));
            at(root, "chart.metadata.dependencies").into_iter().for_each(|it| self.umbrella(it));
        } else if text_at(root, "chart.metadata.name").as_deref() == Some(CHART) {
            self.input.chart_defaults = defaults.map(|it| as_typed(&renamed::upgraded(it)));
            self.input.app_version = text_at(root, "chart.metadata.appVersion");
        } else if root.get("config").and_then(subchart).is_none() {
            let message =
                format!("the release {} is not of the Jenkins chart", quoted(&self.input.release));
            return self.report(Diagnostic::error(Code::WrongType, message), root.span);
        }
        root.get("config").into_iter().for_each(|values| self.add(values, None));
    }
}

/// The entry with the chart's values, if these are an umbrella chart's.
fn subchart(values: &Node) -> Option<&Entry> {
    if values.get("controller").or(values.get("master")).is_some() {
        return None;
    }
    let is_the_chart = |entry: &&Entry| recognize::has_a_controller(&entry.value);
    let named = values.entry(CHART).filter(|entry| entry.value.is_map());
    named.or_else(|| values.entries().iter().find(is_the_chart))
}
