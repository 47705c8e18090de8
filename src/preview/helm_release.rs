//! What Helm and kubectl do to the workload: they apply it whole, and Kubernetes rolls on any change.

use serde_json::Value;

use crate::diagnostic::Code;
use crate::observe::context::Context;
use crate::observe::home;
use crate::plan::{Action, Decision, PodPlan, Step};
use crate::render::Applier;
use crate::render::workload::workload;
use crate::spec::Workload;

enum Effect<'a> {
    /// The Pod is not replaced.
    None,
    /// There is no workload of this kind yet.
    Creates,
    /// Most fields of a bare Pod cannot be changed.
    Fails,
    Rolls {
        earlier: &'a Value,
        wanted: Value,
    },
}

fn effect<'a>(context: &Context<'a>) -> Effect<'a> {
    let kind = context.jenkins.workload.kind();
    let Some(earlier) = context.get(kind, &context.layout().workload()) else {
        return Effect::Creates;
    };
    let wanted = workload(context.jenkins, context.template, Applier::Tool);
    match context.jenkins.workload {
        Workload::Pod if !is_same_but_for_images(earlier, &wanted) => Effect::Fails,
        _ if earlier["spec"]["template"] == wanted["spec"]["template"] => Effect::None,
        _ => Effect::Rolls { earlier, wanted },
    }
}

/// For a plan that would spare the Pod.
pub(super) fn note(context: &Context<'_>) -> Option<String> {
    match effect(context) {
        Effect::None | Effect::Creates => None,
        Effect::Fails => Some(
            "Helm or kubectl would fail to apply this: most fields of \
             a bare Pod cannot be changed."
                .into(),
        ),
        Effect::Rolls { .. } => Some(format!(
            "Applied with Helm or kubectl, this may restart Jenkins all the same: the \
             {}'s template changes, and Kubernetes rolls on any change to it.",
            context.jenkins.workload.kind()
        )),
    }
}

/// Turns the adapter's plan into Helm's.
pub(super) fn convert_plan(context: &Context<'_>, pod: &mut PodPlan, steps: &mut Vec<Step>) {
    match effect(context) {
        Effect::Creates => warn_of_overlap(context, pod, steps),
        Effect::Fails => context.report(|root| {
            let message = "the upgrade would fail halfway: Helm cannot replace a bare Pod";
            let at = root.key("spec").key("workload");
            at.error(Code::Conflict, message).help("use a `StatefulSet`");
        }),
        Effect::Rolls { earlier, wanted } if pod.decision != Decision::Recreate => {
            let kind = context.jenkins.workload.kind();
            pod.decision = Decision::Recreate;
            pod.reason = format!("Helm applies the {kind}'s whole template, and that has changed");
            pod.loses = home::losses(&earlier["spec"]["template"], true);
            steps.retain(|step| step.kind != "Pod");
            steps.push(Step::apply(&wanted).because("its new template replaces the Pod"));
        }
        Effect::None | Effect::Rolls { .. } => {}
    }
}

/// Kubernetes changes images in place.
fn is_same_but_for_images(earlier: &Value, wanted: &Value) -> bool {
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
