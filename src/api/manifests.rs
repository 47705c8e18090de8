//! The operations that yield manifests: `render`, `sort`, `convert` and `import`.

use schemars::JsonSchema;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::render_all;
use super::render_as::{Format, Listing};
use crate::catalog::check_plugins;
use crate::diagnostic::{Diagnostic, Source, has_errors};
use crate::input::{LoadedJenkins, no_jenkins};
use crate::json::{Ordered, ValueExt};
use crate::model::Options;
use crate::observe::snapshot::Snapshot;
use crate::read::{self, Holding};
use crate::render::workload::keep_pod_management_policy;
use crate::yaml::to_short_yaml;

/// Kubernetes objects, or the reasons why there are none.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Manifests {
    /// Empty when any diagnostic is an error.
    #[serde(serialize_with = "serialize_ordered")]
    pub manifests: Vec<Value>,
    /// Errors and warnings, in the order of the input.
    pub diagnostics: Vec<Diagnostic>,
    /// People keep and edit what an import prints, so its YAML is as short as reads well.
    #[serde(skip)]
    is_to_be_kept: bool,
}

impl Manifests {
    pub(crate) fn new(mut manifests: Vec<Value>, diagnostics: Vec<Diagnostic>) -> Self {
        if has_errors(&diagnostics) {
            manifests.clear();
        }
        Self { manifests, diagnostics, is_to_be_kept: false }
    }

    /// Makes the manifests fit an [earlier release](Snapshot::from_release): a StatefulSet keeps
    /// the `podManagementPolicy` that it has there, because that cannot change.
    pub fn upgrade_from(&mut self, release: &Snapshot) {
        for wanted in
            self.manifests.iter_mut().filter(|it| it.metadata("labels")["jenkins-cr"].is_string())
        {
            let is_same = |it: &&Value| it.kind() == wanted.kind() && it.name() == wanted.name();
            if let Some(existing) = release.objects.iter().find(is_same) {
                keep_pod_management_policy(wanted, existing);
            }
        }
    }

    /// The manifests as a stream of YAML documents.
    pub fn to_yaml(&self) -> String {
        if self.is_to_be_kept {
            return self
                .manifests
                .iter()
                .flat_map(|it| ["---\n".into(), to_short_yaml(it)])
                .collect();
        }
        self.to_text(Format::Yaml)
    }

    /// The manifests as a `v1` `List`.
    pub fn to_json(&self) -> String {
        self.to_text(Format::Json)
    }

    fn to_text(&self, format: Format) -> String {
        let items = self.manifests.iter().map(|it| format.item(it)).collect();
        Listing { format, items, diagnostics: Vec::new() }.to_string()
    }
}

fn serialize_ordered<S: Serializer>(manifests: &[Value], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(manifests.iter().map(Ordered))
}

/// The result of [`validate`].
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Validation {
    /// Errors and warnings, in the order of the input.
    pub diagnostics: Vec<Diagnostic>,
}

/// Reports everything that [`render`] would. With [`Options::catalog`], also the plugins that a
/// start could not install.
pub fn validate(sources: &[Source], options: &Options) -> Validation {
    let check = |resource: &LoadedJenkins<'_>, diagnostics: &mut Vec<Diagnostic>| {
        let Some(catalog) = &options.catalog else { return };
        resource.document.inspect(false, diagnostics, |root| {
            check_plugins(&resource.jenkins.spec.master, catalog, &root.key("spec").key("master"));
        });
    };
    let (_, mut diagnostics) =
        render_all::render(sources, options, Holding::OneAtATime, check, drop);
    // Nothing says how a spec that is only validated will be applied.
    diagnostics.retain(|found| !crate::validate::asks_for_an_adapter(found));
    Validation { diagnostics }
}

/// Turns each Jenkins resource into its manifests. Objects of other kinds pass through.
pub fn render(sources: &[Source], options: &Options) -> Manifests {
    let (manifests, diagnostics) =
        render_all::render(sources, options, Holding::All, |_, _| {}, |manifest| manifest);
    Manifests::new(manifests, diagnostics)
}

/// Puts any manifests in [`Options::order`], without rendering or validating them.
pub fn sort(sources: &[Source], options: &Options) -> Manifests {
    let mut manifests = Vec::new();
    let mut diagnostics = Vec::new();
    let mut budget = read::Budget::default();
    for source in sources {
        read::objects(source, &mut budget, &mut diagnostics, |object, _| {
            manifests.push(object.to_value())
        });
    }
    options.order.sort(&mut manifests);
    Manifests::new(manifests, diagnostics)
}

/// Rewrites each Jenkins resource as `jenkins.io/v1alpha2`. Objects of other kinds pass through.
pub fn convert(sources: &[Source], options: &Options) -> Manifests {
    let mut manifests = Vec::new();
    let mut diagnostics = Vec::new();
    let mut budget = read::Budget::default();
    for source in sources {
        read::objects(source, &mut budget, &mut diagnostics, |mut object, diagnostics| {
            if object.is_jenkins() {
                object.upgrade(diagnostics);
                object.inspect(options.lenient, diagnostics, |root| drop(read::jenkins(root)));
            }
            manifests.push(object.to_value());
        });
    }
    if manifests.is_empty() && diagnostics.is_empty() {
        diagnostics.push(no_jenkins(sources, true));
    }
    Manifests::new(manifests, diagnostics)
}

/// Makes a Jenkins resource, and the objects that go with it, of values for the official Helm chart.
/// Later sources override earlier ones. Each key that is not carried over draws a warning.
pub fn import(sources: &[Source], options: &Options) -> Manifests {
    let (manifests, diagnostics) = crate::import::import(sources, options);
    Manifests { is_to_be_kept: true, ..Manifests::new(manifests, diagnostics) }
}

/// Makes a Jenkins resource for the home of a Jenkins that ran without Kubernetes. `settings` is its
/// `config.xml`, `plugins` are the manifests of its plugins, and `bytes` is the size of its files.
pub fn import_home(
    settings: &Source,
    plugins: &[Source],
    bytes: u64,
    options: &Options,
) -> Manifests {
    let resource = match crate::import::home::resource(settings, plugins, bytes, options) {
        Ok(resource) => resource,
        Err(error) => return Manifests::new(Vec::new(), vec![*error]),
    };
    let source = Source::new("<import>", crate::yaml::to_yaml(&resource));
    let mut diagnostics = validate(&[source], options).diagnostics;
    diagnostics.retain(Diagnostic::is_error);
    Manifests::new(vec![resource], diagnostics)
}
