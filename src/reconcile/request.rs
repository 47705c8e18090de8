//! `jenkube restart` and `--now`. Each is an annotation on the Pod, which the controller sees too,
//! and which ends with that Pod.

use serde_json::{Value, json};

use crate::decide::PodDecision;
use crate::json::{ValueExt, digest};
use crate::observe::context::Context;
use crate::observe::live::LiveWorkload;
use crate::plan::step::precondition;
use crate::plan::{Decision, Plan, Rule, Step};
use crate::spec::layout::{NOW_ANNOTATION, RESTART_ANNOTATION};
use crate::steps::start_scripts;

/// `--now` holds for one spec, so that a later edit waits for its window again.
pub(super) fn is_for_now(context: &Context<'_>, pod: &Value) -> bool {
    let stored = &pod.metadata("annotations")[NOW_ANNOTATION];
    context.flags.now || *stored == digest(&context.template.record)
}

/// Makes a requested restart update a template that lacks the mount of a ConfigMap.
pub(super) fn include_mounts(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &mut PodDecision,
) {
    let is_requested = decided.pod.differences.iter().any(|found| found.rule == Rule::Requested);
    let lags = live.controller.is_some() && !start_scripts::unmounted(context, live).is_empty();
    decided.template_has_drifted |= is_requested && lags;
}

pub(super) fn store(context: &Context<'_>, plan: &Plan) -> Option<Step> {
    if plan.pod.decision != Decision::Recreate && plan.pod.delay.is_none() {
        return None;
    }
    let pod = LiveWorkload::find(context).any_pod().filter(|pod| !pod.is_terminating())?;
    let mut annotations = json!({});
    if context.flags.restart {
        annotations[RESTART_ANNOTATION] = json!(context.now());
    }
    if context.flags.now {
        annotations[NOW_ANNOTATION] = digest(&context.template.record).into();
    }
    annotate(pod, annotations).map(|step| step.because("to note what you asked for"))
}

/// After a command has failed, its request must not restart Jenkins at some later time.
pub(super) fn withdraw(context: &Context<'_>) -> Option<Step> {
    let pod = LiveWorkload::find(context).any_pod().filter(|pod| !pod.is_terminating())?;
    let own = [(RESTART_ANNOTATION, context.flags.restart), (NOW_ANNOTATION, context.flags.now)];
    let stored = own
        .into_iter()
        .filter(|(key, is_own)| *is_own && pod.metadata("annotations")[key].is_string());
    annotate(pod, stored.map(|(key, _)| (key, Value::Null)).collect())
}

fn annotate(pod: &Value, annotations: Value) -> Option<Step> {
    annotations.fields().next()?;
    let mut patch = precondition(pod, "uid");
    patch["metadata"]["annotations"] = annotations;
    Some(Step::patch(pod, patch).housekeeping_if(true))
}
