//! Tries the Pod of each template as a dry run.

use serde_json::{Value, json};

use super::LABELS;
use crate::decide::{PodDecision, Timing};
use crate::diagnostic::printable;
use crate::json::{ValueExt, is_blank};
use crate::observe::context::Context;
use crate::observe::live::LiveWorkload;
use crate::plan::{Action, Problem, ProblemCode, Question, Step};
use crate::reconcile::Goal;
use crate::reconcile::restart::quota;
use crate::render::inventory::BASE_CONFIGURATION;
use crate::render::{agents, base_scripts};
use crate::spec::{AGENT_CONTAINER, AgentTemplate, WORKSPACE_VOLUME};
use crate::steps::builder::PlanBuilder;
use crate::steps::{as_written, running};

/// Refusals that are about the dry run itself, or about a namespace that is only seconds old.
const NO_VERDICT: [&str; 3] =
    ["cannot create resource", "does not support dry run", "serviceaccount \"default\" not found"];

/// Blocks an edit of `agents` that the cluster would refuse, because builds that work would stop.
/// For any other refusal it returns a problem.
pub(in crate::reconcile) fn review(
    context: &Context<'_>,
    goal: Goal,
    live: &LiveWorkload<'_>,
    decided: &mut PodDecision,
    out: &mut PlanBuilder<'_>,
) -> Vec<Problem> {
    let templates = agents::templates(context.jenkins);
    let is_edit = live.any_pod().is_some() && is_edited(context);
    let is_due = is_edit || goal.is_apply() || running::ready_pod(live, decided).is_some();
    let can_try = agents::has_cloud(context.jenkins)
        && !templates.is_empty()
        && decided.timing != Timing::Blocked
        && !context.snapshot.trusts_last_inspection
        && !(goal.is_apply() && awaits_input(context));
    if !is_due || !can_try {
        return Vec::new();
    }
    if !context.snapshot.is_answered(Question::AgentDryRun(0)) {
        let pods = Vec::from_iter(templates.iter().map(|it| trial_pod(context, it)));
        let first = pods[0].clone();
        out.push(Step::new(&first, Action::DryRunAgents { pods }).in_namespace_of(&first));
        return Vec::new();
    }
    let inspection = context.snapshot.inspection.as_ref();
    let in_use = inspection.and_then(|it| it.agent_templates.as_ref()).filter(|_| !is_edit);
    let mut problems = Vec::new();
    for (index, template) in templates.iter().enumerate() {
        if in_use.is_none_or(|names| names.contains(&template.name)) {
            problems.extend(refusal(context, index, template));
        }
    }
    if is_edit && !problems.is_empty() {
        decided.block(problems.remove(0));
    }
    problems
}

/// Whether this release wrote the cloud's script, with other templates or another namespace.
fn is_edited(context: &Context<'_>) -> bool {
    let live = context.get_owned(&BASE_CONFIGURATION).and_then(base_scripts::stored_cloud_settings);
    let wanted = base_scripts::cloud_settings(context.jenkins);
    live.is_some_and(|live| {
        live["templates"] != wanted["templates"]
            || live["declared"]["namespace"] != wanted["declared"]["namespace"]
    })
}

/// Whether the input has yet to bring something that admission may read, such as the namespace.
fn awaits_input(context: &Context<'_>) -> bool {
    context.input_objects().filter(|it| !as_written::holds_data(it)).any(|wanted| {
        as_written::apply_if_changed(wanted, context.stored_input(wanted), false).is_some()
    })
}

fn refusal(context: &Context<'_>, index: usize, template: &AgentTemplate) -> Option<Problem> {
    let cause = &context.snapshot.reply(Question::AgentDryRun(index))?.err()?.cause;
    // A quota that other Pods have filled has room again when those end.
    let fits_later = cause.contains("exceeded quota") && quota::fits_alone(cause);
    if fits_later || NO_VERDICT.iter().any(|words| cause.contains(words)) {
        return None;
    }
    let cause = printable(&context.redact(cause));
    let message =
        format!("the cluster refuses the agents of the template {}: {cause}", template.name);
    Some(Problem::new(ProblemCode::AgentRefused, message))
}

/// The template's Pod, with what the Kubernetes plugin adds to it.
fn trial_pod(context: &Context<'_>, template: &AgentTemplate) -> Value {
    let mut pod = agents::pod(context.jenkins, template);
    let metadata = &mut pod["metadata"];
    metadata["name"] = format!("{}-dry-run", template.name).into();
    metadata["namespace"] = context.jenkins.agent_namespace().unwrap_or(context.namespace).into();
    metadata["labels"]["jenkins"] = "slave".into();
    metadata["labels"][LABELS[0]] = context.jenkins.name.as_str().into();
    metadata["labels"][LABELS[1]] = context.namespace.into();

    let spec = &mut pod["spec"];
    spec["restartPolicy"] = "Never".into();
    if spec["volumes"].item_where("name", WORKSPACE_VOLUME).is_none() {
        let workspace = json!({ "name": WORKSPACE_VOLUME, "emptyDir": {} });
        spec["volumes"] = spec["volumes"].items().iter().cloned().chain([workspace]).collect();
    }
    let containers = spec["containers"].as_array_mut().into_iter().flatten();
    for agent in containers.filter(|it| it["name"] == AGENT_CONTAINER) {
        if agent["image"].is_null() {
            agent["image"] = agents::IMAGE.into();
        }
        if is_blank(&agent["resources"]) {
            agent["resources"] = json!({ "requests": { "cpu": "100m", "memory": "256Mi" } });
        }
    }
    pod
}
