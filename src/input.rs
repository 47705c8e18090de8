//! Takes sources through reading, defaulting and validation.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::diagnostic::{Code, Diagnostic, Severity, Source, has_errors, in_file_order, quoted};
use crate::model::Options;
use crate::read::{self, Budget, Document, Holding};
use crate::render::pod::PodTemplate;
use crate::validate::{self, ValidJenkins};
use crate::yaml::Place;

/// A valid Jenkins resource, with its text for diagnostics that come up while planning.
pub(crate) struct LoadedJenkins<'a> {
    pub(crate) jenkins: ValidJenkins,
    pub(crate) template: PodTemplate,
    pub(crate) document: Document<'a>,
}

pub(crate) struct Input<R> {
    pub(crate) resources: Vec<R>,
    /// Objects of other kinds.
    pub(crate) others: Vec<Value>,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

impl<'a> Input<LoadedJenkins<'a>> {
    /// For what has no meaning without a Jenkins resource.
    pub(crate) fn require_jenkins(sources: &'a [Source], options: &Options) -> Self {
        let mut input = Self::load(sources, options);
        for found in input.diagnostics.iter_mut().filter(|it| it.code == Code::NoJenkins.as_str()) {
            found.severity = Severity::Error;
        }
        input
    }

    pub(crate) fn load(sources: &'a [Source], options: &Options) -> Self {
        Self::load_as(sources, options, Holding::All, |resource| resource)
    }
}

impl<R> Input<R> {
    /// Keeps only what `keep` makes of each resource, since a fleet's resources are large.
    pub(crate) fn load_as<'a>(
        sources: &'a [Source],
        options: &Options,
        holding: Holding,
        mut keep: impl FnMut(LoadedJenkins<'a>) -> R,
    ) -> Self {
        let mut resources = Vec::new();
        let (others, mut diagnostics) =
            read_each(sources, options, Budget::new(holding), &mut |resource| {
                resources.push(keep(resource))
            });
        if resources.is_empty() && !has_errors(&diagnostics) {
            diagnostics.push(no_jenkins(sources, others.is_empty()));
        }
        Self { resources, others, diagnostics }
    }
}

fn read_each<'a>(
    sources: &'a [Source],
    options: &Options,
    mut budget: Budget,
    each: &mut dyn FnMut(LoadedJenkins<'a>),
) -> (Vec<Value>, Vec<Diagnostic>) {
    let mut others = Vec::new();
    let mut seen = BTreeSet::new();
    let mut config_maps = validate::ConfigMaps::default();
    let mut diagnostics = validate::options(options);
    diagnostics.extend(options.catalog.iter().flat_map(|catalog| catalog.diagnostics.clone()));
    for source in sources {
        let first = diagnostics.len();
        read::objects(source, &mut budget, &mut diagnostics, |mut document, diagnostics| {
            if !document.is_jenkins() {
                document.inspect(false, diagnostics, validate::check_data);
                let object = document.to_value();
                config_maps.note_object(&object, document);
                return others.push(object);
            }
            document.upgrade(diagnostics);
            let jenkins = document.inspect(options.lenient, diagnostics, |root| {
                let jenkins = ValidJenkins::new(read::jenkins(root), options, root)?;
                is_first_of_its_name(&jenkins, &mut seen, root).then_some(jenkins)
            });
            if let Some(jenkins) = jenkins {
                config_maps.note_jenkins(&jenkins);
                each(LoadedJenkins { template: PodTemplate::of(&jenkins), jenkins, document });
            }
        });
        in_file_order(&mut diagnostics[first..]);
    }
    config_maps.check(options.lenient, &mut diagnostics);
    (others, diagnostics)
}

fn is_first_of_its_name(
    jenkins: &ValidJenkins,
    seen: &mut BTreeSet<String>,
    root: &Place<'_>,
) -> bool {
    let is_first =
        seen.insert([jenkins.namespace.as_deref().unwrap_or_default(), &jenkins.name].join("/"));
    if !is_first {
        let message =
            format!("there is another Jenkins named {} in this namespace", quoted(&jenkins.name));
        root.key("metadata").key("name").error(Code::DuplicateObject, message);
    }
    is_first
}

pub(crate) fn no_jenkins(sources: &[Source], is_empty: bool) -> Diagnostic {
    let diagnostic = if is_empty {
        Diagnostic::error(Code::NoJenkins, "the input is empty: it has no Jenkins resource")
    } else {
        Diagnostic::warning(Code::NoJenkins, "the input has no Jenkins resource")
    };
    Diagnostic {
        file: sources.first().map(|source| source.name().to_owned()),
        help: Some("one starts with `apiVersion: jenkins.io/v1alpha2` and `kind: Jenkins`".into()),
        ..diagnostic
    }
}
