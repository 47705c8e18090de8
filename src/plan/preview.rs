//! Planning from an earlier spec instead of a cluster.

use serde_json::{Value, json};

use super::context::Context;
use super::objects::LAST_APPLIED;
use super::{Action, Decision, PodPlan, Step, home};
use crate::diagnostic::{Code, Diagnostic, quoted};
use crate::input::{Input, Resource};
use crate::names::{API_VERSION, KIND};
use crate::object::{Object, compact};
use crate::render::Applier;
use crate::render::workload::workload;
use crate::{Options, Source, Workload, render, yaml};

/// What a cluster would hold after `kubectl apply` of the earlier spec's manifests.
pub(super) fn installation(earlier: &Source, options: &Options) -> (Vec<Value>, Vec<Diagnostic>) {
    // The edit being planned may be the one that mends a misspelt field.
    let options = Options { lenient: true, catalog: None, ..options.clone() };
    let Input { resources, mut diagnostics, .. } =
        Input::load(std::slice::from_ref(earlier), &options);
    diagnostics
        .retain(|diagnostic| diagnostic.is_error() && diagnostic.code != Code::NoJenkins.as_str());
    let mut objects = Vec::new();
    for Resource { instance, .. } in resources {
        let metadata = compact(json!({ "name": instance.name, "namespace": instance.namespace }));
        objects.push(json!({ "apiVersion": API_VERSION, "kind": KIND, "metadata": metadata }));
        objects.extend(render::manifests(&instance, Applier::Tool).into_iter().flat_map(applied));
    }
    (objects, diagnostics)
}

/// What a cluster holds once a manifest is applied: the object, and the Pod that it makes.
pub(super) fn applied(mut manifest: Value) -> Vec<Value> {
    let made_pod = match manifest.kind() {
        "StatefulSet" => Some(("0", "StatefulSet")),
        "Deployment" => Some(("…", "ReplicaSet")),
        _ => None,
    };
    let template = &manifest["spec"]["template"];
    let pod = made_pod.filter(|_| template["metadata"].is_object()).map(|(suffix, owner)| {
        let mut metadata = template["metadata"].clone();
        metadata["name"] = format!("{}-{suffix}", manifest.name()).into();
        metadata["namespace"] = manifest.metadata("namespace").clone();
        metadata["ownerReferences"] = json!([{ "kind": owner }]);
        json!({ "apiVersion": "v1", "kind": "Pod", "metadata": compact(metadata), "spec": template["spec"] })
    });
    let annotations = manifest.metadata("annotations");
    if manifest["metadata"].is_object() && (annotations.is_object() || annotations.is_null()) {
        manifest["metadata"]["annotations"][LAST_APPLIED] = yaml::to_json(&manifest).into();
    }
    [manifest].into_iter().chain(pod).collect()
}

/// Turns a plan that would spare the Pod into what Helm does: it applies the template regardless.
pub(super) fn as_helm_does(context: &Context<'_>, pod: &mut PodPlan, steps: &mut Vec<Step>) {
    let (kind, wanted) =
        (context.jenkins.workload.kind(), workload(context.jenkins, Applier::Tool));
    let Some(earlier) = context.get(kind, wanted.name()) else {
        return warn_of_overlap(context, pod, steps);
    };
    if kind == "Pod" && earlier["spec"] != wanted["spec"] && !is_new_image(earlier, &wanted) {
        context.report(|root| {
            let message = "the upgrade would fail halfway: Helm cannot replace a bare Pod";
            root.key("spec")
                .key("workload")
                .error(Code::Conflict, message)
                .help("use a `StatefulSet`");
        });
    }
    let (was, next) = (&earlier["spec"]["template"], &wanted["spec"]["template"]);
    if was != next && pod.decision != Decision::Recreate {
        pod.decision = Decision::Recreate;
        pod.reason = format!("Helm applies the {kind}'s whole template, and that has changed");
        pod.loses = home::losses(was, true);
        steps.retain(|step| step.kind != "Pod");
        steps.push(Step::apply(&wanted).because("its new template replaces the Pod"));
    }
}

/// Whether the Pods differ in their images alone, which Kubernetes changes in place.
fn is_new_image(earlier: &Value, wanted: &Value) -> bool {
    let without_images = |pod: &Value| {
        let mut spec = pod["spec"].clone();
        let containers = spec.get_mut("containers").and_then(Value::as_array_mut);
        for container in containers.into_iter().flatten().filter_map(Value::as_object_mut) {
            container.remove("image");
        }
        spec
    };
    without_images(earlier) == without_images(wanted)
}

/// Helm creates a workload of another kind before it deletes the old one.
fn warn_of_overlap(context: &Context<'_>, pod: &PodPlan, steps: &mut Vec<Step>) {
    if pod.decision != Decision::Recreate {
        return;
    }
    steps.retain(|step| !step.is_wait());
    steps.sort_by_key(|step| matches!(step.action, Action::Delete { .. }));
    if !context.jenkins.intent.home_claim.is_empty() {
        context.report(|root| {
            let message = "Helm starts the new workload before it stops the old one, on one home";
            let at = root.key("spec").key("workload");
            at.warning(Code::SharedHome, message).help("first scale the old one to 0");
        });
    }
}

/// Helm and kubectl apply the whole template, and Kubernetes rolls on any change to it.
pub(super) fn rollout_note(context: &Context<'_>) -> Option<String> {
    let kind = context.jenkins.workload.kind();
    let earlier = context.get(kind, &context.names().workload())?;
    let wanted = workload(context.jenkins, Applier::Tool);
    match context.jenkins.workload {
        Workload::Pod => (earlier["spec"] != wanted["spec"]).then(|| {
            "Helm or kubectl would fail to apply this: most fields of \
             a bare Pod cannot be changed."
                .into()
        }),
        _ => (earlier["spec"]["template"] != wanted["spec"]["template"]).then(|| {
            format!(
                "Applied with Helm or kubectl, this may restart Jenkins all the same: the \
                 {kind}'s template changes, and Kubernetes rolls on any change to it."
            )
        }),
    }
}

/// Warns about each Jenkins of the earlier spec that the new one no longer has.
pub(super) fn removed(earlier: &[Value], planned: &[super::Plan]) -> Vec<Diagnostic> {
    let planned: std::collections::BTreeSet<_> = planned
        .iter()
        .flat_map(|plan| [(&*plan.name, &*plan.namespace), (&*plan.name, "")])
        .collect();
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
