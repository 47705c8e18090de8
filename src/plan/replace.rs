//! The steps that carry out a decision on the Pod.

use serde_json::Value;

use super::context::Context;
use super::decide::Outcome;
use super::live::{self, Live};
use super::snapshot::Scope;
use super::state::Memory;
use super::{Action, Decision, Step};
use crate::Workload;
use crate::object::Object;
use crate::render::workload::bare_pod;

pub(super) fn steps(
    context: &Context<'_>,
    live: &Live<'_>,
    outcome: &Outcome,
    workload: &Value,
    memory: &mut Memory<'_>,
) -> Vec<Step> {
    let is_bare = context.jenkins.workload == Workload::Pod;
    let create = Step::create(workload, !is_bare);
    let mut steps = Vec::new();
    if outcome.pod.decision == Decision::Recreate && context.snapshot.refusal.is_none() {
        // Admission judges Pods, whichever workload makes them.
        let object = context.placed(bare_pod(context.jenkins));
        steps.push(
            Step::new(&object, Action::DryRun { object: object.clone() })
                .because("so that a refused replacement leaves the Pod running"),
        );
    }
    steps.extend(memory.save(context));
    match outcome.pod.decision {
        Decision::Create => steps.push(create),
        Decision::Recreate => match (live.controller, doomed(live).as_slice()) {
            (Some(controller), []) => steps.extend(roll(live, controller, workload, outcome)),
            (controller, doomed) => {
                let doomed = if doomed.is_empty() { live.pod.as_slice() } else { doomed };
                steps.extend(doomed.iter().map(|object| Step::delete(object)));
                steps.extend(
                    doomed.first().map(|first| Step::wait(first, "until the old Pod is gone")),
                );
                let only_pod_is_known =
                    !is_bare && live.strays.is_empty() && context.scope() == Scope::Workloads;
                match controller {
                    None if only_pod_is_known => steps = vec![Step::apply(workload)],
                    None if live.strays.is_empty() || live.pod.is_none() => steps.push(create),
                    _ => {}
                }
            }
        },
        Decision::Wait => {
            let awaited =
                live.strays.first().map(|(_, stray)| *stray).or(live.pod).unwrap_or(workload);
            steps.push(Step::wait(awaited, "until the old Pod is gone"));
        }
        Decision::Keep | Decision::Patch | Decision::Blocked => {
            steps.extend(outcome.patch.clone());
            // The controller was deleted without its Pod.
            if !is_bare
                && live.controller.is_none()
                && live.strays.is_empty()
                && outcome.is_own
                && context.scope() == Scope::Cluster
            {
                steps.push(create);
            }
        }
    }
    steps
}

/// Of the strays, each controller, and each Pod that no controller will take with it.
pub(super) fn doomed<'a>(live: &Live<'a>) -> Vec<&'a Value> {
    let has_controller = |workload| {
        live.strays.iter().any(|(kind, object)| *kind == workload && object.kind() != "Pod")
    };
    let strays = live.strays.iter().filter(|(workload, object)| {
        !object.is_terminating() && (object.kind() != "Pod" || !has_controller(*workload))
    });
    strays.map(|(_, object)| *object).collect()
}

/// A new template rolls the Pod by itself. The Pod is deleted only once the controller has seen the
/// right template: earlier, it would come back from the old one, and restart twice. A StatefulSet
/// needs that push whenever its Pod is not ready.
fn roll(live: &Live<'_>, controller: &Value, workload: &Value, outcome: &Outcome) -> Vec<Step> {
    let is_template_current = live::record(&controller["spec"]["template"])
        == live::record(&workload["spec"]["template"])
        && !outcome.template_has_drifted;
    let has_seen_it = controller["status"]["observedGeneration"].as_i64()
        >= controller.metadata("generation").as_i64();
    match live.pod.filter(|_| is_template_current) {
        Some(pod) if has_seen_it => {
            vec![Step::delete(pod), Step::wait(pod, "until the old Pod is gone")]
        }
        Some(_) => vec![Step::wait(controller, "until it has seen its new template")],
        None => {
            let mut object = workload.clone();
            if let Some(version) = controller.metadata("resourceVersion").as_str() {
                object["metadata"]["resourceVersion"] = version.into();
            }
            vec![Step::apply(&object).because("its new template replaces the Pod")]
        }
    }
}
