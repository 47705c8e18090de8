//! The operations that yield manifests: `render`, `sort` and `convert`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::diagnostic::{Code, Diagnostic, has_errors, quoted};
use crate::input::{Input, Resource, no_jenkins};
use crate::object::Object;
use crate::render::Applier;
use crate::yaml::{self, Ordered};
use crate::{Options, Source, read};

/// Kubernetes objects, or the reasons why there are none.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Manifests {
    /// Empty when any diagnostic is an error.
    #[serde(serialize_with = "in_key_order")]
    pub manifests: Vec<Value>,
    /// Errors and warnings, in the order of the input.
    pub diagnostics: Vec<Diagnostic>,
}

impl Manifests {
    pub(crate) fn new(mut manifests: Vec<Value>, diagnostics: Vec<Diagnostic>) -> Self {
        if has_errors(&diagnostics) {
            manifests.clear();
        }
        Self { manifests, diagnostics }
    }

    /// The manifests as a stream of YAML documents.
    pub fn to_yaml(&self) -> String {
        yaml::to_yaml_stream(&self.manifests)
    }

    /// The manifests as a `v1` `List`.
    pub fn to_json(&self) -> String {
        yaml::to_pretty_json(
            &json!({ "apiVersion": "v1", "kind": "List", "items": self.manifests }),
        )
    }
}

fn in_key_order<S: Serializer>(manifests: &[Value], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(manifests.iter().map(Ordered))
}

/// The result of [`validate`].
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Validation {
    /// Errors and warnings, in the order of the input.
    pub diagnostics: Vec<Diagnostic>,
}

/// Reports everything that [`render`] would.
pub fn validate(sources: &[Source], options: &Options) -> Validation {
    Validation { diagnostics: render_each(sources, options, drop) }
}

/// Turns each Jenkins resource into its manifests. Objects of other kinds pass through.
pub fn render(sources: &[Source], options: &Options) -> Manifests {
    let mut manifests = Vec::new();
    let diagnostics = render_each(sources, options, |manifest| manifests.push(manifest));
    options.order.sort(&mut manifests);
    Manifests::new(manifests, diagnostics)
}

fn render_each(
    sources: &[Source],
    options: &Options,
    mut emit: impl FnMut(Value),
) -> Vec<Diagnostic> {
    let Input { resources, others, mut diagnostics } = Input::load(sources, options);
    let identity = |object: &Value| {
        let namespace = Some(object.namespace())
            .filter(|named| !named.is_empty())
            .or(options.fallback_namespace());
        [object.kind(), object.name(), namespace.unwrap_or_default()].map(str::to_owned)
    };
    let mut is_users: BTreeMap<_, _> = others.iter().map(|other| (identity(other), true)).collect();
    for Resource { instance, located } in resources {
        let names = instance.names();
        for manifest in crate::render::manifests(&instance, Applier::Tool) {
            match is_users.insert(identity(&manifest), false) {
                None => emit(manifest),
                // jenkube only makes sure that these exist, so the user's own take their place.
                Some(true) if names.holds_user_data(&manifest) => {}
                Some(_) => located.inspect(false, &mut diagnostics, |root| {
                    let message = format!(
                        "this Jenkins renders the {} {}, which the input has already",
                        manifest.kind(),
                        quoted(manifest.name())
                    );
                    root.key("metadata").key("name").error(Code::DuplicateObject, message);
                }),
            }
        }
    }
    others.into_iter().for_each(emit);
    diagnostics
}

/// Puts any manifests in [`Options::order`], without rendering or validating them.
pub fn sort(sources: &[Source], options: &Options) -> Manifests {
    let (mut manifests, mut diagnostics) = (Vec::new(), Vec::new());
    for source in sources {
        read::objects(source, &mut diagnostics, |object, _| manifests.push(object.to_value()));
    }
    options.order.sort(&mut manifests);
    Manifests::new(manifests, diagnostics)
}

/// Rewrites each Jenkins resource as `jenkins.io/v1alpha2`. Objects of other kinds pass through.
pub fn convert(sources: &[Source], options: &Options) -> Manifests {
    let (mut manifests, mut diagnostics) = (Vec::new(), Vec::new());
    for source in sources {
        read::objects(source, &mut diagnostics, |mut object, diagnostics| {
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
