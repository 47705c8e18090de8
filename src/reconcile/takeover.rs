//! What an installation of the Jenkins Operator needs before it is jenkube's.

use serde_json::{Value, json};

use super::lease::is_held;
use crate::decide::PodDecision;
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::live::LiveWorkload;
use crate::observe::state::StateStore;
use crate::plan::step::precondition;
use crate::plan::{Decision, Health, Plan, PodPlan, Problem, ProblemCode, Stage, Step, WaitFor};
use crate::spec::layout::FIELD_MANAGER;
use crate::steps::builder::StopSteps;
use crate::steps::objects::{disown, is_own};
use crate::steps::running::{Readiness, WORK_RECHECK_SECONDS};

/// By which the operator elects its leader, in the namespace that it runs in.
pub(super) const OPERATOR_LEASE: &str = "c674355f.jenkins.io";
/// The operator's binary, by its present name and its earlier one; and `kubectl apply`.
const PREDECESSORS: [&str; 3] = ["manager", "jenkins-operator", "kubectl-client-side-apply"];
const TOOLS: [&str; 5] =
    ["kubectl", "helm", "argocd-controller", "helm-controller", "kustomize-controller"];

/// The operator's Lease, while it is held.
pub(super) fn held_lease<'a>(context: &Context<'a>) -> Option<&'a Value> {
    context.get(Kind::LEASE, OPERATOR_LEASE).filter(|lease| is_held(context, lease))
}

/// The whole plan while the operator may run. The two would undo each other's work, and the
/// operator restarts Jenkins for what jenkube adds.
pub(super) fn wait_for_operator(context: &Context<'_>, live: &LiveWorkload<'_>) -> Option<Plan> {
    let lease = held_lease(context)?;
    let is_running =
        context.get(Kind::POD, holder_pod(lease)).is_some_and(|pod| !pod.is_terminating());
    let (pod, stage, steps) = if is_running {
        let message =
            format!("the Jenkins Operator is running, since its Lease {OPERATOR_LEASE} is held");
        (
            PodPlan::blocked(Problem::new(ProblemCode::OperatorRunning, message)),
            Stage::Stuck,
            Vec::new(),
        )
    } else {
        // The operator does not release its Lease when it stops.
        let reason = "the Jenkins Operator has stopped, but its Lease has yet to expire";
        let wait = Step::wait(lease, WaitFor::OperatorLease);
        (PodPlan::new(Decision::Wait, reason), Stage::Starting, vec![wait])
    };
    Some(Plan {
        health: Some(Health::new(
            context,
            live,
            &pod,
            &Readiness::at(stage),
            &StateStore::load(context),
        )),
        steps,
        recheck_after_seconds: Some(WORK_RECHECK_SECONDS),
        ..context.plan(pod)
    })
}

/// The holder's identity is its host name, `_` and a UUID.
pub(super) fn holder_pod(lease: &Value) -> &str {
    lease["spec"]["holderIdentity"].text().split('_').next().unwrap_or_default()
}

/// Whether an entry of `managedFields` is for fields that are to be jenkube's.
fn is_inherited(entry: &Value) -> bool {
    entry["operation"] == "Update"
        && entry["subresource"].is_null()
        && PREDECESSORS.contains(&entry["manager"].text())
}

/// The fields of all `entries` as one set.
fn union<'a>(entries: impl Iterator<Item = &'a Value>) -> Value {
    fn add(into: &mut Value, fields: &Value) {
        for (key, below) in fields.fields() {
            let slot = &mut into[key];
            if !slot.is_object() {
                *slot = json!({});
            }
            add(slot, below);
        }
    }
    let mut all = json!({});
    entries.for_each(|entry| add(&mut all, &entry["fieldsV1"]));
    all
}

/// Whether an entry is of a tool that applied the whole object, as Helm does. Only its `spec` is
/// taken over: the tool finds its objects by their labels and annotations.
fn is_of_manifests(entry: &Value) -> bool {
    let fields = &entry["fieldsV1"];
    let labels = &fields["f:metadata"]["f:labels"];
    let is_whole =
        ["f:jenkins-cr", "f:app.kubernetes.io/instance"].iter().any(|it| labels[it].is_object());
    TOOLS.contains(&entry["manager"].text()) && is_whole && fields["f:spec"].is_object()
}

/// Without this, an apply could not remove what a predecessor set: a Service would get two ports.
pub(super) fn claim_fields(live: &Value) -> Option<Step> {
    let entries = live.metadata("managedFields").items();
    let first = entries.iter().find(|entry| is_inherited(entry) || is_of_manifests(entry))?;
    let (mut own, mut others): (Vec<_>, Vec<_>) =
        entries.iter().cloned().partition(|it| is_inherited(it) || is_own(it));
    for tool in others.iter_mut().filter(|entry| is_of_manifests(entry)) {
        let spec = tool["fieldsV1"].as_object_mut().and_then(|fields| fields.remove("f:spec"));
        own.push(json!({ "fieldsV1": { "f:spec": spec } }));
    }
    let mut entry = first.clone();
    entry["manager"] = FIELD_MANAGER.into();
    entry["operation"] = "Apply".into();
    entry["fieldsV1"] = union(own.iter());
    let mut patch = precondition(live, "resourceVersion");
    patch["metadata"]["managedFields"] = others.into_iter().chain([entry]).collect();
    Some(Step::patch(live, patch).because("its fields are adopted").housekeeping_if(true))
}

/// The steps of a restart through a StatefulSet or Deployment whose fields are a predecessor's.
pub(super) fn replace_inherited(live: &LiveWorkload<'_>, wanted: &Value) -> Option<StopSteps> {
    let controller = live.sole_controller()?;
    let claim = claim_fields(controller)?;
    let wait = Step::wait(controller, WaitFor::FieldsAdopted);
    Some(StopSteps::new(vec![claim, wait, Step::apply(wanted)]))
}

/// Gives a workload that stays the right owner, or else claims its fields. One at a time, and before
/// any other patch: each needs the version that the others would change.
pub(super) fn adopt_workload(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &PodDecision,
    wanted: &Value,
) -> Option<Step> {
    if !decided.leaves_own_pod() {
        return None;
    }
    let running = live.controller.or(live.pod).filter(|it| it.kind() == live.workload.kind().name);
    let owner = match running {
        Some(running) if context.awaits_last_backup() => disown(running),
        Some(running) => set_owner(running, wanted),
        None => None,
    };
    owner.or_else(|| claim_fields(live.controller?))
}

fn set_owner(running: &Value, wanted: &Value) -> Option<Step> {
    let owners = wanted["metadata"].get("ownerReferences")?;
    running.metadata("ownerReferences").items().is_empty().then(|| {
        let mut patch = precondition(running, "resourceVersion");
        patch["metadata"]["ownerReferences"] = owners.clone();
        Step::patch(running, patch).because("the Jenkins resource owns it").housekeeping_if(true)
    })
}
