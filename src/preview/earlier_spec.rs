//! Planning from an earlier spec instead of a cluster.

use serde_json::{Value, json};

use crate::diagnostic::{Code, Diagnostic, Source, quoted};
use crate::input::{Input, LoadedJenkins};
use crate::json::gather::Gather;
use crate::json::{ValueExt, compact, to_json};
use crate::k8s::LAST_APPLIED;
use crate::model::Options;
use crate::observe::snapshot::{Scope, Snapshot};
use crate::plan::Plan;
use crate::render::{self, Applier};
use crate::spec::layout::{API_VERSION, KIND};

impl Snapshot {
    /// A cluster that runs exactly what an earlier spec renders.
    pub fn from_spec(earlier: &Source, options: &Options) -> Self {
        let (objects, diagnostics) = installation(earlier, options);
        Self { objects, diagnostics, scope: Scope::EarlierSpec, ..Self::default() }
    }

    /// A cluster that runs exactly these manifests, as `helm get manifest` prints them, and to which
    /// the new ones will be applied whole. So any change to a workload's template is a restart.
    pub fn from_release(manifests: &Source) -> Self {
        let Self { objects, diagnostics, .. } = Self::from_live(manifests);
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
fn installation(earlier: &Source, options: &Options) -> (Vec<Value>, Vec<Diagnostic>) {
    // The edit being planned may be the one that fixes a misspelt field.
    let options = Options { lenient: true, catalog: None, ..options.clone() };
    let Input { resources, mut diagnostics, .. } =
        Input::load(std::slice::from_ref(earlier), &options);
    diagnostics
        .retain(|diagnostic| diagnostic.is_error() && diagnostic.code != Code::NoJenkins.as_str());
    let mut objects = Vec::new();
    for LoadedJenkins { jenkins, template, .. } in resources {
        let metadata = compact(json!({ "name": jenkins.name, "namespace": jenkins.namespace }));
        objects.push(json!({ "apiVersion": API_VERSION, "kind": KIND, "metadata": metadata }));
        objects.extend(
            render::unordered(&jenkins, &template, Applier::Tool).into_iter().flat_map(applied),
        );
    }
    (objects, diagnostics)
}

/// What a cluster holds once a manifest is applied: the object, and the Pod that it makes.
fn applied(mut manifest: Value) -> Vec<Value> {
    let made_pod = match manifest.kind() {
        _ if !manifest["spec"]["template"]["metadata"].is_object() => None,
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
