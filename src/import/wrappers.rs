//! The files of tools that install the chart: Argo CD, Flux, k3s, helmfile and Kustomize.

use serde_json::Value;

use super::chart_version::{self, NEWEST, Release};
use super::layers::{CHART, Layer, Reader, at, text_at};
use super::renamed;
use crate::diagnostic::{Code, Diagnostic};
use crate::yaml::{self, Entry, Node, Span};

const MOST_LEVELS: usize = 32;

/// Bitnami has a chart of the same name, with other keys.
fn is_bitnamis(repository: &str) -> bool {
    repository.contains("bitnami")
}

fn is_the_chart(name: &str, repository: &str) -> bool {
    name.rsplit('/').next() == Some(CHART) && !is_bitnamis(name) && !is_bitnamis(repository)
}

impl Reader<'_, '_> {
    /// Takes the defaults of the chart's release that `block` names under `key`.
    fn chart_version(&mut self, block: &Node, key: &str) {
        let span = block.entry(key).map_or(block.span, |entry| entry.key_span);
        let doubt = match chart_version::release(block.text_of(key)) {
            Release::Known(jenkins, defaults) => {
                self.input.app_version = Some(jenkins.into());
                return self.input.chart_defaults = Some(defaults);
            }
            Release::TooOld => Diagnostic::error(
                Code::UnknownJenkinsVersion,
                "jenkube does not know which Jenkins this old release of the chart runs",
            ),
            Release::Unknown => Diagnostic::warning(
                Code::UnknownJenkinsVersion,
                format!(
                    "this does not say which Jenkins runs, so the spec has that of chart {NEWEST}"
                ),
            ),
        };
        self.input.doubt = Some(self.located(doubt, span));
    }

    fn elsewhere(&mut self, block: &Node, key: &str) {
        block.entry(key).into_iter().for_each(|entry| self.in_another_file(key, entry.key_span));
    }

    fn in_another_file(&mut self, key: &str, span: Span) {
        let message =
            format!("`{key}` is unsupported: `import` does not read those values from here");
        let help = Some("give each of them as a file of its own, before this one".into());
        self.report(
            Diagnostic { help, ..Diagnostic::warning(Code::UnsupportedKey, message) },
            span,
        );
    }

    pub(super) fn application(&mut self, root: &Node) {
        let several = at(root, "spec.sources").map_or(&[][..], Node::items);
        let sources = Vec::from_iter(at(root, "spec.source").into_iter().chain(several));
        let named =
            sources.iter().find(|it| is_the_chart(it.text_of("chart"), it.text_of("repoURL")));
        let of_a_folder =
            || sources.iter().find(|it| it.get("helm").is_some() && it.get("chart").is_none());
        let Some(source) = named.or_else(of_a_folder) else { return self.of_another_chart(root) };
        let release =
            text_at(source, "helm.releaseName").or_else(|| text_at(root, "metadata.name"));
        self.input.release = release.unwrap_or_else(|| CHART.into());
        self.input.namespace = text_at(root, "spec.destination.namespace");
        // For a folder in Git, the revision is that of the repository.
        if named.is_some() {
            self.chart_version(source, "targetRevision");
        }
        let Some(helm) = source.get("helm") else { return };
        ["valueFiles", "fileParameters"].into_iter().for_each(|key| self.elsewhere(helm, key));
        // Argo CD reads only the first of the two.
        match (helm.get("valuesObject"), helm.get("values")) {
            (Some(values), text) => {
                let message =
                    "`values` is ignored by Argo CD too, because there is a `valuesObject`";
                let warning = Diagnostic::warning(Code::IgnoredKey, message);
                text.into_iter().for_each(|text| self.report(warning.clone(), text.span));
                self.add(values, None)
            }
            (None, Some(text)) => self.embedded(helm, "values", text),
            (None, None) => {}
        }
        for parameter in helm.get("parameters").map_or(&[][..], Node::items) {
            self.parameter(parameter);
        }
    }

    fn of_another_chart(&mut self, root: &Node) {
        let message = "this installs another chart than Jenkins' official one";
        self.report(Diagnostic::warning(Code::IgnoredKey, message), root.span);
    }

    fn embedded(&mut self, block: &Node, key: &'static str, text: &Node) {
        let Some(content) = text.text() else { return self.add(text, None) };
        let container = Some((block.clone(), key));
        let layer =
            Layer { values: text.clone(), origin: self.origin, container: container.clone() };
        for document in yaml::documents(self.origin.file, content) {
            for flaw in document.diagnostics {
                let [line, column] = [flaw.line, flaw.column].map(|it| it.unwrap_or(1));
                let flaw = Diagnostic { source_line: None, ..flaw };
                self.diagnostics.push(layer.locate(flaw, Span { line, column, ..Span::default() }));
            }
            document.roots.iter().for_each(|values| self.add(values, container.clone()));
        }
    }

    /// As `--set`, for a path without an index.
    fn parameter(&mut self, parameter: &Node) {
        let name = parameter.text_of("name").replace("\\.", "\0");
        let keys: Vec<_> = name.split('.').map(|key| key.replace('\0', ".")).collect();
        let value = parameter.text_of("value");
        let value =
            Node::from_value(&value.parse::<Value>().unwrap_or(value.into()), parameter.span);
        let path = Vec::from_iter(keys.iter().map(String::as_str));
        if name.contains('[')
            || name.is_empty()
            || parameter.get("value").is_none_or(|it| it.text().is_none())
            || path.len() > MOST_LEVELS
        {
            let message = "this parameter is unsupported: set its key among the values";
            return self.report(Diagnostic::warning(Code::UnsupportedKey, message), parameter.span);
        }
        let empty = Node::map(Vec::new(), parameter.span);
        let values = renamed::inserted(&empty, &path, &Entry::new("", value));
        values.iter().for_each(|values| self.add_unchecked(values, None));
    }

    pub(super) fn helm_release(&mut self, root: &Node) {
        let chart = at(root, "spec.chart.spec");
        let repository = text_at(root, "spec.chart.spec.sourceRef.name").unwrap_or_default();
        if chart.is_some_and(|it| !it.text_of("chart").contains(CHART)) || is_bitnamis(&repository)
        {
            return self.of_another_chart(root);
        }
        match chart {
            Some(chart) if chart.text_of("chart") == CHART => self.chart_version(chart, "version"),
            _ => self.chart_version(root, "chartRef"),
        }
        let target = text_at(root, "spec.targetNamespace");
        let parts = target.iter().cloned().chain(text_at(root, "metadata.name"));
        let derived = Vec::from_iter(parts).join("-");
        self.input.release = text_at(root, "spec.releaseName").unwrap_or(derived);
        self.input.namespace = target.or_else(|| text_at(root, "metadata.namespace"));
        root.get("spec").into_iter().for_each(|spec| self.elsewhere(spec, "valuesFrom"));
        at(root, "spec.values").into_iter().for_each(|values| self.add(values, None));
    }

    /// The `HelmChart` of k3s and RKE2.
    pub(super) fn helm_chart(&mut self, root: &Node) {
        let is_it = |spec: &&Node| is_the_chart(spec.text_of("chart"), spec.text_of("repo"));
        let Some(spec) = root.get("spec").filter(is_it) else { return self.of_another_chart(root) };
        self.input.release = text_at(root, "metadata.name").unwrap_or_else(|| CHART.into());
        self.input.namespace =
            text_at(spec, "targetNamespace").or_else(|| text_at(root, "metadata.namespace"));
        self.chart_version(spec, "version");
        ["set", "valuesSecrets"].into_iter().for_each(|key| self.elsewhere(spec, key));
        if let Some(text) = spec.get("valuesContent") {
            self.embedded(spec, "valuesContent", text);
        }
    }

    /// The only entry of a list that installs the chart. `name` is the key with the chart's name.
    fn release_in<'n>(&mut self, list: &'n Node, name: &str) -> Option<&'n Node> {
        let is_it = |it: &&Node| {
            is_the_chart(it.text_of(name), &[it.text_of("repo"), it.text_of("repository")].concat())
        };
        let mut found = list.items().iter().filter(is_it);
        let first = found.next();
        if let Some(second) = found.next() {
            let message = "this is a second release of the chart: give `import` one at a time";
            self.report(Diagnostic::error(Code::Conflict, message), second.span);
        }
        first.inspect(|release| self.chart_version(release, "version"))
    }

    pub(super) fn helmfile(&mut self, releases: &Node) {
        let Some(release) = self.release_in(releases, "chart") else {
            return self.of_another_chart(releases);
        };
        self.input.release = text_at(release, "name").unwrap_or_else(|| CHART.into());
        self.input.namespace = text_at(release, "namespace");
        ["secrets", "valuesTemplate", "setTemplate"]
            .into_iter()
            .for_each(|key| self.elsewhere(release, key));
        for values in release.get("values").map_or(&[][..], Node::items) {
            if values.is_map() {
                self.add(values, None)
            } else {
                self.in_another_file("values", values.span)
            }
        }
        for parameter in release.get("set").map_or(&[][..], Node::items) {
            self.parameter(parameter);
        }
    }

    /// The field `helmCharts` of a kustomization.
    pub(super) fn kustomization(&mut self, root: &Node, charts: &Node) {
        let Some(chart) = self.release_in(charts, "name") else {
            return self.of_another_chart(charts);
        };
        self.input.release = text_at(chart, "releaseName").unwrap_or_else(|| "release-name".into());
        self.input.namespace = text_at(chart, "namespace").or_else(|| text_at(root, "namespace"));
        ["valuesFile", "additionalValuesFiles"]
            .into_iter()
            .for_each(|key| self.elsewhere(chart, key));
        chart.get("valuesInline").into_iter().for_each(|values| self.add(values, None));
    }

    /// An umbrella chart's `Chart.yaml` has no values, but it names the chart's release.
    pub(super) fn umbrella(&mut self, dependencies: &Node) {
        if self.release_in(dependencies, "name").is_none() {
            self.of_another_chart(dependencies);
        }
    }
}
