//! The files of tools that install the chart: Argo CD, Flux, k3s, helmfile and Kustomize.

use serde_json::Value;

use super::chart_version::{self, NEWEST, Release};
use super::layers::{CHART, Layer, Reader, at, text_at};
use super::{recognize, renamed};
use crate::diagnostic::{Code, Diagnostic};
use crate::yaml::{self, Entry, Node, Span};

const MOST_LEVELS: usize = 32;

/// Bitnami has a chart of the same name, with other keys.
fn is_bitnamis(repository: &str) -> bool {
    repository.contains("bitnami")
}

/// Helm takes a whole number, a boolean, null and a list in braces for those, and all else for text.
fn as_helm_sets(text: &str) -> Value {
    let is_typed = |it: &Value| it.is_i64() || it.is_boolean() || it.is_null();
    match text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
        Some(list) => list.split(',').filter(|it| !it.is_empty()).map(Value::from).collect(),
        None => text.parse().ok().filter(is_typed).unwrap_or_else(|| text.into()),
    }
}

fn is_the_chart(name: &str, repository: &str) -> bool {
    name.rsplit('/').next() == Some(CHART) && !is_bitnamis(name) && !is_bitnamis(repository)
}

impl Reader<'_, '_> {
    /// Takes the defaults of the chart's release that `block` names under `key`.
    fn chart_version(&mut self, block: &Node, key: &str) {
        self.chart_version_of(block.text_of(key), block, key);
    }

    fn chart_version_of(&mut self, version: &str, block: &Node, key: &str) {
        let span = block.entry(key).map_or(block.span, |entry| entry.key_span);
        let doubt = match chart_version::release(version) {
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

    /// Says whether this is the first release of the input, or a patch of that one. `name` is its
    /// name and its namespace, which a patch may leave out.
    fn is_the_only_release(&mut self, name: [&str; 2], span: Span) -> bool {
        let [first, namespace] = self.input.installed_by.get_or_insert(name.map(str::to_owned));
        let is_anywhere = namespace.is_empty() || name[1].is_empty();
        let is_the_same = first == name[0] && (is_anywhere || namespace == name[1]);
        if !is_the_same {
            self.second_release(span);
        }
        is_the_same
    }

    fn is_the_only_object(&mut self, root: &Node) -> bool {
        let metadata = root.get("metadata").unwrap_or(root);
        self.is_the_only_release(["name", "namespace"].map(|key| metadata.text_of(key)), root.span)
    }

    fn second_release(&mut self, span: Span) {
        let message = "this is a second release of the chart: give `import` one at a time";
        self.report(Diagnostic::error(Code::Conflict, message), span);
    }

    /// Reports each of these keys, with which a tool edits what the chart has rendered.
    fn edits_the_output(&mut self, block: &Node, keys: &str) {
        for entry in keys.split_ascii_whitespace().filter_map(|key| block.entry(key)) {
            let message = format!("`{}` is unsupported: make those edits in the spec", entry.key);
            self.report(Diagnostic::warning(Code::UnsupportedKey, message), entry.key_span);
        }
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
        let named = sources.iter().find(|it| {
            let repository = it.text_of("repoURL");
            let name = if repository.starts_with("oci://") { repository } else { "" };
            is_the_chart(it.text_of("chart"), repository) || is_the_chart(name, repository)
        });
        let of_a_folder =
            || sources.iter().find(|it| it.get("helm").is_some() && it.get("chart").is_none());
        let Some(source) = named.or_else(of_a_folder) else { return self.of_another_chart(root) };
        if !self.is_the_only_object(root) {
            return;
        }
        let release =
            text_at(source, "helm.releaseName").or_else(|| text_at(root, "metadata.name"));
        self.input.release = release.unwrap_or_else(|| CHART.into());
        self.input.namespace = text_at(root, "spec.destination.namespace");
        // For a folder in Git, only a tag of the chart's own repository names its release.
        let revision = source.text_of("targetRevision");
        let version = revision.strip_prefix("jenkins-").or(named.map(|_| revision));
        self.chart_version_of(version.unwrap_or_default(), source, "targetRevision");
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
            self.parameter(parameter, parameter.text_of("forceString") == "true");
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
    fn parameter(&mut self, parameter: &Node, is_text: bool) {
        let name = parameter.text_of("name").replace("\\.", "\0");
        let keys: Vec<_> = name.split('.').map(|key| key.replace('\0', ".")).collect();
        let value = parameter.text_of("value");
        let value = if is_text { value.into() } else { as_helm_sets(value) };
        let value = Node::from_value(&value, parameter.span);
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
        let values = at(root, "spec.values");
        let name = text_at(root, "metadata.name").unwrap_or_default();
        // Without a chart, this is a patch, or it names its chart in another object.
        let is_a_patch = self.input.installed_by.as_ref().is_some_and(|[first, _]| *first == name);
        let is_it = match (chart, text_at(root, "spec.chartRef.name")) {
            (Some(chart), _) if chart.get("chart").is_some() => {
                chart.text_of("chart").contains(CHART)
            }
            _ if is_a_patch || values.is_some_and(recognize::has_a_controller) => true,
            (_, reference) => {
                name.contains(CHART) || reference.is_some_and(|it| it.contains(CHART))
            }
        };
        if !is_it || is_bitnamis(&repository) {
            return self.of_another_chart(root);
        } else if !self.is_the_only_object(root) {
            return;
        }
        if let Some(spec) = root.get("spec") {
            self.elsewhere(spec, "valuesFrom");
            self.edits_the_output(spec, "postRenderers");
        }
        for key in ["valuesFile", "valuesFiles"] {
            chart.into_iter().for_each(|chart| self.elsewhere(chart, key));
        }
        values.into_iter().for_each(|values| self.add(values, None));
        match chart {
            Some(chart) if chart.text_of("chart") == CHART => self.chart_version(chart, "version"),
            Some(chart) if is_a_patch && chart.get("version").is_some() => {
                return self.chart_version(chart, "version");
            }
            _ if is_a_patch => return,
            _ => self.chart_version(root, "chartRef"),
        }
        let target = text_at(root, "spec.targetNamespace");
        let parts = target.iter().cloned().chain(text_at(root, "metadata.name"));
        let derived = Vec::from_iter(parts).join("-");
        self.input.release = text_at(root, "spec.releaseName").unwrap_or(derived);
        self.input.namespace = target.or_else(|| text_at(root, "metadata.namespace"));
    }

    /// The `HelmChart` of k3s and RKE2.
    pub(super) fn helm_chart(&mut self, root: &Node) {
        let is_it = |spec: &&Node| is_the_chart(spec.text_of("chart"), spec.text_of("repo"));
        let Some(spec) = root.get("spec").filter(is_it) else { return self.of_another_chart(root) };
        if !self.is_the_only_object(root) {
            return;
        }
        self.input.release = text_at(root, "metadata.name").unwrap_or_else(|| CHART.into());
        self.input.namespace =
            text_at(spec, "targetNamespace").or_else(|| text_at(root, "metadata.namespace"));
        self.chart_version(spec, "version");
        ["set", "valuesSecrets"].into_iter().for_each(|key| self.elsewhere(spec, key));
        if let Some(text) = spec.get("valuesContent") {
            self.embedded(spec, "valuesContent", text);
        }
        spec.get("values").into_iter().for_each(|values| self.add(values, None));
    }

    /// The only entry of a list that installs the chart. `name` is the key with the chart's name.
    fn release_in<'n>(&mut self, list: &'n Node, name: &str) -> Option<&'n Node> {
        let is_it = |it: &&Node| {
            is_the_chart(it.text_of(name), &[it.text_of("repo"), it.text_of("repository")].concat())
        };
        let mut found = list.items().iter().filter(is_it);
        let first = found.next();
        found.take(1).for_each(|second| self.second_release(second.span));
        first.inspect(|release| self.chart_version(release, "version"))
    }

    pub(super) fn helmfile(&mut self, root: &Node, releases: &Node) {
        let repositories = root.get("repositories").map_or(&[][..], Node::items);
        let is_official = |release: &&Node| {
            let alias = release.text_of("chart").split('/').next().unwrap_or_default();
            !repositories
                .iter()
                .any(|it| it.text_of("name") == alias && is_bitnamis(it.text_of("url")))
        };
        let Some(release) = self.release_in(releases, "chart").filter(is_official) else {
            return self.of_another_chart(releases);
        };
        if !self
            .is_the_only_release(["name", "namespace"].map(|it| release.text_of(it)), release.span)
        {
            return;
        }
        self.edits_the_output(
            release,
            "strategicMergePatches jsonPatches transformers postRenderer",
        );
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
        for key in ["set", "setString"] {
            for parameter in release.get(key).map_or(&[][..], Node::items) {
                self.parameter(parameter, key == "setString");
            }
        }
    }

    /// The field `helmCharts` of a kustomization.
    pub(super) fn kustomization(&mut self, root: &Node, charts: &Node) {
        let Some(chart) = self.release_in(charts, "name") else {
            return self.of_another_chart(charts);
        };
        if !self.is_the_only_release(
            [chart.text_of("releaseName"), root.text_of("namespace")],
            chart.span,
        ) {
            return;
        }
        self.edits_the_output(
            root,
            "commonAnnotations commonLabels components images labels namePrefix nameSuffix patches \
             patchesJson6902 patchesStrategicMerge replacements replicas transformers",
        );
        self.input.release = text_at(chart, "releaseName").unwrap_or_else(|| "release-name".into());
        self.input.namespace = text_at(chart, "namespace").or_else(|| text_at(root, "namespace"));
        ["valuesFile", "additionalValuesFiles"]
            .into_iter()
            .for_each(|key| self.elsewhere(chart, key));
        chart.get("valuesInline").into_iter().for_each(|values| self.add(values, None));
    }

    /// An umbrella chart's `Chart.yaml` has no values, but it names the chart's release.
    pub(super) fn umbrella(&mut self, dependencies: &Node) {
        match self.release_in(dependencies, "name") {
            Some(chart) => self.input.alias = text_at(chart, "alias"),
            None => self.of_another_chart(dependencies),
        }
    }
}
