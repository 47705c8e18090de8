//! Planning from an earlier spec instead of a cluster.

use serde_json::{Value, json};

use super::adapter_fields;
use crate::diagnostic::{Code, Diagnostic, Source, quoted};
use crate::input::{Input, LoadedJenkins};
use crate::json::{Gather, ValueExt, compact, to_json};
use crate::k8s::LAST_APPLIED;
use crate::model::Options;
use crate::observe::snapshot::{Scope, Snapshot, no_output};
use crate::plan::Plan;
use crate::render::{self, Applier};
use crate::spec::layout::{API_VERSION, KIND};

impl Snapshot {
    /// A cluster that runs exactly what an earlier spec renders. Given rendered manifests instead,
    /// it is [that release](Self::from_release).
    pub fn from_spec(earlier: &Source, options: &Options) -> Self {
        // The edit being planned may be the one that fixes a misspelt field.
        let options = Options { lenient: true, catalog: None, ..options.clone() };
        let Input { resources, others, mut diagnostics } =
            Input::load(std::slice::from_ref(earlier), &options);
        diagnostics.retain(|it| it.is_error() && it.code != Code::NoJenkins.as_str());
        diagnostics.extend(no_output(earlier));
        let is_rendered = |it: &Value| it.metadata("labels")["jenkins-cr"].is_string();
        let is_release = resources.is_empty() && others.iter().any(is_rendered);
        let mut objects: Vec<_> = resources.iter().flat_map(installation).collect();
        objects.extend(others.into_iter().flat_map(applied));
        Self { objects, diagnostics, scope: Scope::EarlierSpec, is_release, ..Self::default() }
    }

    /// A cluster that runs exactly these manifests, as `helm get manifest` prints them, and to which
    /// the new ones will be applied whole. So any change to a workload's template is a restart.
    pub fn from_release(manifests: &Source) -> Self {
        let Self { objects, diagnostics, .. } = Self::of_manifests(manifests);
        let objects = objects.into_iter().flat_map(applied).collect();
        Self {
            objects,
            diagnostics,
            scope: Scope::EarlierSpec,
            is_release: true,
            ..Self::default()
        }
    }
}

/// What a cluster would hold after `kubectl apply` of the earlier spec's manifests.
fn installation(LoadedJenkins { jenkins, template, .. }: &LoadedJenkins<'_>) -> Vec<Value> {
    let metadata = compact(json!({ "name": jenkins.name, "namespace": jenkins.namespace }));
    let spec = adapter_fields::of(&jenkins.spec);
    let resource =
        json!({ "apiVersion": API_VERSION, "kind": KIND, "metadata": metadata, "spec": spec });
    let manifests = render::unordered(jenkins, template, Applier::Tool);
    [resource].into_iter().chain(manifests.into_iter().flat_map(applied)).collect()
}

/// What a cluster holds once a manifest is applied: the object, and the Pod that it makes.
fn applied(mut manifest: Value) -> Vec<Value> {
    let made_pod = match manifest.kind() {
        _ if !manifest["spec"]["template"]["metadata"].is_object() => None,
        _ if manifest["spec"]["replicas"] == 0 => None,
        "StatefulSet" => Some(("0", "StatefulSet")),
        "Deployment" => Some(("…", "ReplicaSet")),
        _ => None,
    };
    let template = &manifest["spec"]["template"];
    let pod = made_pod.map(|(suffix, owner)| {
        let mut metadata = template["metadata"].clone();
        metadata["name"] = format!("{}-{suffix}", manifest.name()).into();
        metadata["namespace"] = manifest.metadata("namespace").clone();
        metadata["ownerReferences"] = json!([{ "kind": owner }]);
        json!({ "apiVersion": "v1", "kind": "Pod", "metadata": compact(metadata), "spec": template["spec"] })
    });
    let annotations = manifest.metadata("annotations");
    if manifest["metadata"].is_object() && (annotations.is_object() || annotations.is_null()) {
        manifest["metadata"]["annotations"][LAST_APPLIED] = to_json(&manifest).into();
    }
    [manifest].into_iter().chain(pod).collect()
}

/// Warns about each Jenkins of the earlier spec that the new one no longer has.
pub(super) fn removed(earlier: &[Value], planned: &[Plan]) -> Vec<Diagnostic> {
    let planned: std::collections::BTreeSet<_> = planned
        .iter()
        .flat_map(|plan| [(&*plan.name, &*plan.namespace), (&*plan.name, "")])
        .gather();
    let removed = earlier.iter().filter(|object| {
        object.kind() == KIND && !planned.contains(&(object.name(), object.namespace()))
    });
    let warnings = removed.map(|jenkins| Diagnostic {
        help: Some(
            "a new name or namespace makes another Jenkins; Helm deletes the old \
             one, and kubectl leaves it running"
                .into(),
        ),
        ..Diagnostic::warning(
            Code::RemovedResource,
            format!("the Jenkins {} is in the earlier spec only", quoted(jenkins.name())),
        )
    });
    warnings.collect()
}
