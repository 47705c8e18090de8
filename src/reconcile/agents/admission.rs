//! Tries the Pod of each template as a dry run.

use super::trial;
use crate::decide::{PodDecision, Timing};
use crate::diagnostic::printable;
use crate::json::ValueExt;
use crate::observe::context::Context;
use crate::observe::inspection;
use crate::observe::live::LiveWorkload;
use crate::plan::{Action, Problem, ProblemCode, Question, Step};
use crate::reconcile::Goal;
use crate::reconcile::access::serving_pod;
use crate::reconcile::restart::quota;
use crate::render::inventory::BASE_CONFIGURATION;
use crate::render::{agents, base_scripts};
use crate::spec::AgentTemplate;
use crate::steps::builder::PlanBuilder;
use crate::steps::{as_written, running};

/// Refusals that are about the dry run itself, or about a namespace that is only seconds old.
const NO_VERDICT: [&str; 3] =
    ["cannot create resource", "does not support dry run", "serviceaccount \"default\" not found"];

/// What a plan does to the Pods of one template.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Change {
    None,
    /// Another release wrote the cloud's script, so the Pods may get other defaults.
    Upgrade,
    Edit,
}

/// Blocks a change to Pods that the cluster would refuse, because builds that work would stop.
/// For any other refusal it returns a problem.
pub(in crate::reconcile) fn review(
    context: &Context<'_>,
    goal: Goal,
    live: &LiveWorkload<'_>,
    decided: &mut PodDecision,
    out: &mut PlanBuilder<'_>,
) -> Vec<Problem> {
    let templates = agents::templates(context.jenkins);
    let can_try = agents::has_cloud(context.jenkins)
        && !templates.is_empty()
        && decided.timing != Timing::Blocked
        && !context.snapshot.trusts_last_inspection
        && !(goal.is_apply() && awaits_input(context));
    if !can_try {
        return Vec::new();
    }
    let serving = serving_pod(live);
    let changes = changes(context, serving.is_some());
    let is_changed = changes.iter().any(|change| *change != Change::None);
    if !is_changed && !goal.is_apply() && running::ready_pod(live, decided).is_none() {
        return Vec::new();
    }
    if !context.snapshot.is_answered(Question::AgentDryRun(0)) {
        let pods = Vec::from_iter(templates.iter().map(|it| trial::pod(context, it)));
        let first = pods[0].clone();
        out.push(Step::new(&first, Action::DryRunAgents { pods }).in_namespace_of(&first));
        return Vec::new();
    }
    let mut problems = Vec::new();
    for (index, (template, change)) in templates.iter().zip(changes).enumerate() {
        let refusal = refusal(context, index, template);
        let Some(problem) = refusal.filter(|_| is_in_use(context, template, change)) else {
            continue;
        };
        match serving.filter(|_| change != Change::None) {
            None => problems.push(problem),
            Some(_) if context.snapshot.knows_plugins() => {
                decided.block(problem);
                return Vec::new();
            }
            // Only Jenkins knows whether its cloud leads to this cluster.
            Some(pod) => {
                let action = Action::VerifyPlugins { script: inspection::script(context) };
                out.push(Step::new(pod, action).asking(Question::Inspection));
                return Vec::new();
            }
        }
    }
    decided.notes.extend(problems.iter().map(Problem::to_string));
    problems
}

/// One for each template. A Jenkins that does not serve has no builds to stop.
fn changes(context: &Context<'_>, is_serving: bool) -> Vec<Change> {
    let wanted = base_scripts::cloud_settings(context.jenkins);
    let config_map = context.get_owned(&BASE_CONFIGURATION).filter(|_| is_serving);
    let stored = config_map
        .filter(|it| it["data"][base_scripts::CLOUD].is_string())
        .map(base_scripts::stored_cloud_settings);
    let changes = wanted["templates"].items().iter().map(|template| match &stored {
        None => Change::None,
        Some(None) => Change::Upgrade,
        Some(Some(stored)) => {
            let same = stored["templates"].item_where("name", template["name"].text());
            let is_kept = same.is_some_and(|same| same["yaml"] == template["yaml"])
                && stored["declared"]["namespace"] == wanted["declared"]["namespace"];
            if is_kept { Change::None } else { Change::Edit }
        }
    });
    changes.collect()
}

/// Whether Jenkins starts Pods from the template where the dry run tried one, as far as is known.
fn is_in_use(context: &Context<'_>, template: &AgentTemplate, change: Change) -> bool {
    let Some(inspection) = &context.snapshot.inspection else { return true };
    match (change, &inspection.agent_templates) {
        (Change::Edit, _) | (_, None) => !inspection.is_cloud_elsewhere,
        (_, Some(names)) => names.contains(&template.name),
    }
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
    Some(Problem::new(ProblemCode::AgentsRefused, message))
}
