//! The steps that carry out a decision on the Pod.

use serde_json::{Value, json};

use super::adoption;
use super::builder::{PlanBuilder, StopSteps};
use crate::decide::{PodDecision, Remedy, Timing};
use crate::hide::Payload;
use crate::json::ValueExt;
use crate::observe::context::Context;
use crate::observe::live::{self, LiveWorkload};
use crate::observe::snapshot::Scope;
use crate::observe::state::StateStore;
use crate::plan::step::precondition;
use crate::plan::{Action, FieldChange, Question, Step, WaitFor};
use crate::render::Applier;
use crate::render::workload::{bare_pod, keep_pod_management_policy};
use crate::spec::Workload;

/// Tries the new Pod before a restart. Admission judges Pods, whichever workload makes them.
pub(crate) fn dry_run(context: &Context<'_>) -> Step {
    let object = context.placed(bare_pod(context.jenkins, context.template, Applier::Adapter));
    let step = Step::new(&object, Action::DryRun { object: Payload::new(object.clone()) });
    step.because("so that a refused replacement leaves the Pod running").asking(Question::DryRun)
}

pub(crate) fn replacement(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &PodDecision,
    workload: &Value,
    state: &StateStore<'_>,
) -> StopSteps {
    // A Deployment goes on with its rollout at once only if it has no Pod left at all.
    let evicted = live.evicted.iter().filter(|pod| !pod.is_terminating());
    let mut steps = Vec::from_iter(evicted.map(|pod| Step::delete(pod).housekeeping_if(true)));
    steps.extend(match live.sole_controller() {
        // Without a workload, nothing can start Jenkins on either claim during the last copy.
        Some(controller) if decided.home.is_between_claims() => {
            vec![
                Step::delete(controller),
                Step::wait(controller, WaitFor::PodGone),
                create(workload),
            ]
        }
        Some(controller) => roll(context, live, controller, workload, decided, state),
        None => delete_then_create(context, live, workload),
    });
    StopSteps::new(steps)
}

/// The steps of a decision. A restart is only forecast, since no gate has been asked.
pub(crate) fn steps(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &PodDecision,
    workload: &Value,
    out: &mut PlanBuilder<'_>,
) {
    match (decided.remedy, decided.timing) {
        (Remedy::Create, Timing::Now) => {
            out.push(live.controller.map_or_else(|| create(workload), scale_to_one));
        }
        (Remedy::Restart, Timing::Now) => {
            decided.record.iter().for_each(|record| record.clone().store(&mut out.state));
            out.forecast(replacement(context, live, decided, workload, &out.state));
        }
        (_, Timing::Deferred) => {
            let awaited = live.old_workloads.first().map(|(_, old)| *old).or(live.pod);
            out.push(Step::wait(awaited.unwrap_or(workload), WaitFor::PodGone));
        }
        (_, Timing::Blocked) => {}
        (_, Timing::Scheduled) => out.extend(scale_down(live)),
        (Remedy::None | Remedy::PatchMetadata, Timing::Now) | (_, Timing::GivenUp) => {
            out.extend(decided.patch.clone());
            out.extend(scale_down(live));
            out.extend(adoption::steps(context, live, workload));
        }
    }
}

/// A home has one Jenkins. A workload with no replica is scaled up only once its Pod is gone.
pub(crate) fn scale_down(live: &LiveWorkload<'_>) -> Option<Step> {
    let is_own = !live::record(live.template()?).is_null();
    live.controller
        .filter(|it| is_own && it["spec"]["replicas"].as_i64() > Some(1))
        .map(scale_to_one)
}

fn scale_to_one(controller: &Value) -> Step {
    scale(controller, controller["spec"]["replicas"].clone(), 1)
}

pub(super) fn scale(controller: &Value, from: Value, to: u8) -> Step {
    let mut patch = precondition(controller, "uid");
    patch["spec"] = json!({ "replicas": to });
    let changes = vec![FieldChange { path: "spec.replicas".into(), from, to: to.into() }];
    Step { changes, ..Step::patch(controller, patch) }
}

fn create(workload: &Value) -> Step {
    Step::create(workload, workload.kind() != "Pod")
}

fn delete_then_create(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    workload: &Value,
) -> Vec<Step> {
    let is_switching = !live.old_workloads.is_empty();
    // The user did not ask kubectl for the controller, or a ReplicaSet has outlived its Deployment.
    let has_unseen_controller = match live.workload {
        Workload::Pod => false,
        Workload::StatefulSet => context.scope() == Scope::Workloads,
        Workload::Deployment => {
            live.pod.is_none_or(|pod| !pod.metadata("ownerReferences").items().is_empty())
        }
    };
    if !is_switching && has_unseen_controller {
        return vec![Step::apply(workload)];
    }
    let to_delete = if is_switching { live.to_delete() } else { Vec::from_iter(live.pod) };
    let mut steps: Vec<_> = to_delete.iter().map(|object| Step::delete(object)).collect();
    steps.extend(to_delete.first().map(|first| Step::wait(first, WaitFor::PodGone)));
    let is_already_there = is_switching && live.pod_or_template().is_some();
    steps.extend((!is_already_there).then(|| create(workload)));
    steps
}

/// A new template rolls the Pod by itself. The Pod is deleted only once the controller has seen the
/// right template: earlier, it would come back from the old one, and restart twice. An ordered
/// StatefulSet needs that push whenever its Pod is not ready.
fn roll(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    controller: &Value,
    workload: &Value,
    outcome: &PodDecision,
    state: &StateStore<'_>,
) -> Vec<Step> {
    let mut object = workload.clone();
    keep_pod_management_policy(&mut object, controller);
    if let Some(version) = controller.metadata("resourceVersion").as_str() {
        object["metadata"]["resourceVersion"] = version.into();
    }
    let apply = Step::apply(&object).because("its new template replaces the Pod");
    let has_current_record = live.template_carries(&context.template.record);
    let pod = match live.pod {
        Some(pod) if has_current_record => pod,
        _ => return vec![apply],
    };
    let delete = replace_from_template(live, controller, pod);
    let has_seen_template = controller["status"]["observedGeneration"].as_i64()
        >= controller.metadata("generation").as_i64();
    match (outcome.template_has_drifted, has_seen_template) {
        // A webhook keeps changing the template. One new Pod is tried, and then the loop guard
        // stops further restarts.
        (true, _) if state.was_replacing(pod) => [apply].into_iter().chain(delete).collect(),
        (true, _) => vec![apply],
        (false, true) => delete,
        (false, false) => vec![Step::wait(controller, WaitFor::TemplateSeen)],
    }
}

/// A ReplicaSet would start a second Jenkins while a deleted Pod is still shutting down, so a
/// Deployment is scaled to 0 and back.
fn replace_from_template(live: &LiveWorkload<'_>, controller: &Value, pod: &Value) -> Vec<Step> {
    let wait = Step::wait(pod, WaitFor::PodGone);
    match live.workload {
        Workload::Deployment if controller["spec"]["replicas"] == 0 => vec![wait],
        Workload::Deployment => {
            vec![scale(controller, 1.into(), 0), wait, scale(controller, 0.into(), 1)]
        }
        Workload::Pod | Workload::StatefulSet => vec![Step::delete(pod), wait],
    }
}
