//! What `apply` does before, or instead of, reconciling: it stores the input.

use serde_json::{Map, Value, json};

use super::{Flags, Goal, lease, request, takeover};
use crate::diagnostic::printable;
use crate::json::{ValueExt, compact, to_value};
use crate::model::script_types::BASE;
use crate::observe::context::{Context, Index};
use crate::plan::step::precondition;
use crate::plan::{Action, Plan, Problem, ProblemCode, Stage, Step, WaitFor};
use crate::read;
use crate::spec::JenkinsSpec;
use crate::spec::layout::{API_VERSION, KIND};
use crate::steps::as_written::{apply_if_changed, contains, holds_data, stored_form};
use crate::steps::objects::previously_set;

const FOLLOW_SECONDS: u32 = 2;

/// Applies each of the input's other objects that the cluster does not have as written.
pub(super) fn others(others: &[Value], index: &Index<'_>, shows_values: bool) -> Vec<Step> {
    let live = |other: &Value| index.get(other.kind(), other.name(), other.namespace());
    others.iter().filter_map(|other| apply_if_changed(other, live(other), shows_values)).collect()
}

/// The input's ConfigMaps and Secrets once they are stored, so that a plan lists their scripts.
pub(super) fn after_apply(others: &[Value], index: &Index<'_>) -> Vec<Value> {
    let with_data = others.iter().filter(|other| holds_data(other));
    let forecast = with_data.map(|other| {
        let wanted = stored_form(other);
        let Some(live) = index.get(other.kind(), other.name(), other.namespace()) else {
            return wanted;
        };
        let dropped = previously_set(live);
        let others = live["data"].fields().filter(|(key, _)| dropped["data"].get(key).is_none());
        let data = others.chain(wanted["data"].fields());
        let data: Map<_, _> = data.map(|(key, value)| (key.clone(), value.clone())).collect();
        let mut object = live.clone();
        object["data"] = if data.is_empty() { Value::Null } else { data.into() };
        object
    });
    forecast.collect()
}

/// Puts the steps that store the input first. What follows them is a forecast.
pub(super) fn store_input(
    mut plan: Plan,
    mut first: Vec<Step>,
    context: &Context<'_>,
    goal: Goal,
    is_from_a_file: bool,
) -> Plan {
    if takeover::held_lease(context).is_some() {
        return plan;
    }
    let is_controlled = goal != Goal::Control && lease::has_controller(context);
    if plan.stands_still && !is_controlled {
        return plan;
    }
    // The controller would never learn of the request, and so could not refuse it.
    let waits =
        plan.pod.problem.as_ref().is_some_and(|it| it.is_any(&[ProblemCode::FollowsWaiting]));
    if waits && context.flags != Flags::default() {
        return Plan { steps: Vec::new(), ..plan };
    }
    let stored = context.stored_resource();
    // Even with no controller, so that one that starts later does not undo this.
    let is_due = if stored.is_some() { is_from_a_file } else { is_controlled };
    if goal.is_apply() && is_due {
        first.extend(resource(context));
    }
    first.extend(request::store(context, &plan));
    if is_controlled {
        stage_from_status(context, &mut plan, if first.is_empty() { stored } else { None });
        if stored.is_none()
            && first.is_empty()
            && let Some(health) = &mut plan.health
        {
            health.stage = Stage::Stuck;
            let message = "the jenkube controller is running, but the Jenkins resource is gone";
            health.add(Problem::new(ProblemCode::ResourceGone, message));
        }
    }
    let is_settled = plan.health.as_ref().is_some_and(|health| {
        let is_as_asked = match health.stage {
            Stage::Ready => !context.jenkins.spec.stopped,
            stage => stage == Stage::Stopped,
        };
        is_as_asked && health.gate.is_none()
    });
    match (is_controlled, first.last()) {
        (true, None) if is_settled => {
            plan.steps.retain(|step| matches!(step.action, Action::DryRunAgents { .. }))
        }
        (true, _) => {
            first.push(Step::wait(&context.resource_stub(), WaitFor::Controller));
            plan.recheck_after_seconds = Some(FOLLOW_SECONDS);
        }
        (false, Some(last)) => {
            first.push(last.clone().into_wait(WaitFor::InputStored));
            plan.recheck_after_seconds = Some(0);
        }
        (false, None) => {}
    }
    plan.steps.splice(..0, first);
    plan
}

/// Adds what only the controller knows, once its status describes the present spec. What Jenkins
/// has just said itself is newer than that status.
fn stage_from_status(context: &Context<'_>, plan: &mut Plan, resource: Option<&Value>) {
    let has_scripts_due = plan.steps.iter().any(|step| match &step.action {
        Action::RunScript { files, .. } if !step.is_repeat => {
            files.is_empty() || files.iter().any(|file| file.script_type != BASE.name)
        }
        _ => false,
    });
    let Some(health) = &mut plan.health else { return };
    let resource = resource
        .filter(|it| it["status"]["observedGeneration"] == *it.metadata("generation"))
        .unwrap_or(&Value::Null);
    let conditions = &resource["status"]["conditions"];
    let condition = |kind| conditions.item_where("type", kind).unwrap_or(&Value::Null);
    let (ready, blocked) = (condition("Ready"), condition("Blocked"));
    let has_asked = context.snapshot.inspection.is_some();
    let is_up = matches!(health.stage, Stage::Configuring | Stage::Ready);
    let has_failed = matches!(ready["reason"].text(), "Failed" | "Invalid" | "Retrying");
    let mut noted = Problem::in_status(resource);
    // A blocked or failed reconcile puts its cause first.
    let cause =
        (!noted.is_empty() && (has_failed || blocked["status"] == "True")).then(|| noted.remove(0));
    noted.retain(|problem| problem.stops_builds() && !has_asked);
    health.edit_causes(|causes| {
        causes.retain(|own| cause.as_ref().is_none_or(|cause| cause.code != own.code));
        causes.splice(..0, cause);
        noted.retain(|problem| causes.iter().all(|own| own.code != problem.code));
        causes.extend(noted);
    });
    if blocked["status"] == "True" || matches!(ready["reason"].text(), "Failed" | "Invalid") {
        health.stage = Stage::Stuck;
    } else if ready["status"] == "True" && is_up && !has_scripts_due {
        health.stage = Stage::Ready;
    } else if is_up && !(has_asked && ready["reason"] == "Stuck") {
        health.stage = Stage::Configuring;
    }
    // Only the controller knows of its own limit, and a command waits for such a restart.
    if let Some(pending) = resource["status"]["pending"].as_str() {
        health.pending = health.pending.as_ref().map(|_| printable(pending));
    }
}

fn resource(context: &Context<'_>) -> Option<Step> {
    let declared = context.declared();
    let labels = &declared.metadata.labels;
    let annotations = &declared.metadata.annotations;
    let metadata = compact(json!({ "labels": labels, "annotations": annotations }));
    let Some(stored) = context.stored_resource() else {
        let mut object = json!({ "apiVersion": API_VERSION, "kind": KIND, "metadata": metadata });
        object["metadata"]["name"] = context.jenkins.name.as_str().into();
        object["metadata"]["namespace"] = context.namespace.into();
        object["spec"] = to_value(&declared.spec);
        return Some(Step::create(&object, false));
    };
    let has_spec = read::stored::<JenkinsSpec>(&stored["spec"]).is_ok_and(|it| it == declared.spec);
    if has_spec && contains(&stored["metadata"], &metadata, &Value::Null, false) {
        return None;
    }
    // Not a server-side apply, which would leave the fields that kubectl had set.
    let mut patch = precondition(stored, "resourceVersion");
    metadata.fields().for_each(|(section, entries)| patch["metadata"][section] = entries.clone());
    patch["spec"] = replacing(&stored["spec"], &to_value(&declared.spec));
    Some(Step::patch(stored, patch))
}

/// The merge patch that turns `old` into `new`.
fn replacing(old: &Value, new: &Value) -> Value {
    if !new.is_object() {
        return new.clone();
    }
    let removed = old.fields().map(|(key, _)| (key, Value::Null));
    removed.chain(new.fields().map(|(key, value)| (key, replacing(&old[key], value)))).collect()
}
