//! The steps that carry out a decision on the Pod.

use serde_json::Value;

use super::context::Context;
use super::decide::Outcome;
use super::live::{self, Live};
use super::snapshot::Scope;
use super::state::Memory;
use super::step::precondition;
use super::{Action, Decision, Step, backup, drain, news, status, takeover};
use crate::object::Object;
use crate::render::Applier;
use crate::render::notice::Notice;
use crate::render::workload::bare_pod;

const GONE: &str = "until the old Pod is gone";

pub(super) fn steps(
    context: &Context<'_>,
    live: &Live<'_>,
    outcome: &Outcome,
    workload: &Value,
    memory: &mut Memory<'_>,
) -> Vec<Step> {
    let mut steps = Vec::new();
    if outcome.pod.decision == Decision::Recreate && context.snapshot.refusal.is_none() {
        // Admission judges Pods, whichever workload makes them.
        let object = context.placed(bare_pod(context.jenkins, Applier::Adapter));
        let dry_run = Step::new(&object, Action::DryRun { object: object.clone() });
        steps.push(dry_run.because("so that a refused replacement leaves the Pod running"));
    }
    steps.extend(drain::steps(context, live, &outcome.pod, memory));
    if outcome.pod.decision == Decision::Recreate {
        steps.extend(backup::before_deletion(context, live, memory));
    }
    steps.extend(memory.save(context));
    let tell = |headline, memory: &mut Memory<'_>| {
        let notice = Notice { is_warning: false, headline, details: outcome.pod.reason.clone() };
        news::tell(context, live.any_pod(), &notice, memory)
    };
    if outcome.pod.decision == Decision::Recreate {
        steps.extend(
            live.any_pod().and_then(|pod| status::restart_event(context, pod, &outcome.pod.reason)),
        );
        steps.extend(tell("is restarting", memory));
    } else if outcome.pod.decision == Decision::Create {
        steps.extend(tell("is starting", memory));
    }
    match outcome.pod.decision {
        Decision::Create => steps.push(create(workload)),
        Decision::Recreate => {
            steps.extend(match live.controller.filter(|_| live.strays.is_empty()) {
                Some(controller) => roll(context, live, controller, workload, outcome, memory),
                None => delete_then_create(context, live, workload),
            })
        }
        Decision::Wait => {
            let awaited = live.strays.first().map(|(_, stray)| *stray).or(live.pod);
            steps.push(Step::wait(awaited.unwrap_or(workload), GONE));
        }
        Decision::Delete => {}
        Decision::Keep | Decision::Patch | Decision::Blocked => {
            // One at a time: each needs the version that the other would change.
            let claim = || takeover::claim_fields(context, live.controller?);
            steps.extend(adopt(context, live, workload).or_else(claim).filter(|_| outcome.is_own));
            steps.extend(outcome.patch.clone());
            // A controller that was deleted without its Pod would replace it, unless nothing is
            // held or pending.
            let is_adoptable = |pod: &Value| *live::record(pod) == context.jenkins.record;
            if workload.kind() != "Pod"
                && live.controller.is_none()
                && context.scope() == Scope::Cluster
                && live.pod.is_some_and(is_adoptable)
            {
                steps.push(create(workload));
            }
        }
    }
    steps
}

/// Gives what was installed before the Jenkins resource existed that resource as its owner. It comes
/// first, because the version that it requires does not outlast another patch.
fn adopt(context: &Context<'_>, live: &Live<'_>, workload: &Value) -> Option<Step> {
    let running = live.controller.or(live.pod).filter(|it| it.kind() == workload.kind())?;
    let owners = workload["metadata"].get("ownerReferences").filter(|_| context.goal.is_some())?;
    running.metadata("ownerReferences").items().is_empty().then(|| {
        let mut patch = precondition(running, "resourceVersion");
        patch["metadata"]["ownerReferences"] = owners.clone();
        Step::patch(running, patch).because("the Jenkins resource owns it").housekeeping_if(true)
    })
}

fn create(workload: &Value) -> Step {
    Step::create(workload, workload.kind() != "Pod")
}

fn delete_then_create(context: &Context<'_>, live: &Live<'_>, workload: &Value) -> Vec<Step> {
    let is_switching = !live.strays.is_empty();
    if !is_switching && workload.kind() != "Pod" && context.scope() == Scope::Workloads {
        // The controller is there; the user just did not ask kubectl for it.
        return vec![Step::apply(workload)];
    }
    let doomed = if is_switching { live.doomed() } else { Vec::from_iter(live.pod) };
    let mut steps: Vec<_> = doomed.iter().map(|object| Step::delete(object)).collect();
    steps.extend(doomed.first().map(|first| Step::wait(first, GONE)));
    let is_already_there = is_switching && live.subject().is_some();
    steps.extend((!is_already_there).then(|| create(workload)));
    steps
}

/// A new template rolls the Pod by itself. The Pod is deleted only once the controller has seen the
/// right template: earlier, it would come back from the old one, and restart twice. A StatefulSet
/// needs that push whenever its Pod is not ready.
fn roll(
    context: &Context<'_>,
    live: &Live<'_>,
    controller: &Value,
    workload: &Value,
    outcome: &Outcome,
    memory: &Memory<'_>,
) -> Vec<Step> {
    let mut object = workload.clone();
    if let Some(claim) = takeover::claim_fields(context, controller) {
        return vec![
            claim,
            Step::wait(controller, "until its fields are adopted"),
            Step::apply(workload),
        ];
    }
    if let Some(version) = controller.metadata("resourceVersion").as_str() {
        object["metadata"]["resourceVersion"] = version.into();
    }
    let apply = Step::apply(&object).because("its new template replaces the Pod");
    let has_current_record = live.template_carries(&context.jenkins.record);
    let Some(pod) = live.pod.filter(|_| has_current_record) else { return vec![apply] };
    let delete = [Step::delete(pod), Step::wait(pod, GONE)];
    let has_seen_template = controller["status"]["observedGeneration"].as_i64()
        >= controller.metadata("generation").as_i64();
    match (outcome.template_has_drifted, has_seen_template) {
        // The drift outlasted an apply, so admission makes it. One new Pod settles that, and the
        // guard takes over.
        (true, _) if memory.was_replacing(pod) => [apply].into_iter().chain(delete).collect(),
        (true, _) => vec![apply],
        (false, true) => delete.into(),
        (false, false) => vec![Step::wait(controller, "until it has seen its new template")],
    }
}
