//! The `status` of the Jenkins resource. It mirrors the state, and is never read back for a decision.

use serde_json::{Value, json};

use super::context::Context;
use super::live::Live;
use super::state::Memory;
use super::{Action, Decision, PodPlan, Step};
use crate::object::{Object, compact};

/// How far a Jenkins has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    Starting,
    Configuring,
    Ready,
    /// It goes no further until someone acts.
    Stuck,
}

/// Fields that jenkube does not write, such as the operator's backup counters, stay as they are.
pub(super) fn step(
    context: &Context<'_>,
    live: &Live<'_>,
    decided: &PodPlan,
    progress: Progress,
    memory: &Memory<'_>,
) -> Option<Step> {
    let resource = context.stored_resource()?;
    let current = &resource["status"];
    let pod = live.running_pod().filter(|_| decided.decision != Decision::Recreate);
    let configured = pod.and_then(|pod| memory.configured_before(pod));
    let started = match (pod, decided.decision) {
        (Some(pod), _) => pod.metadata("creationTimestamp").clone(),
        (None, Decision::Create) => json!(context.now()),
        (None, _) => current["provisionStartTime"].clone(),
    };
    let status = json!({
        "observedGeneration": resource.metadata("generation"),
        "conditions": conditions(context, resource, decided, progress),
        "provisionStartTime": started,
        "baseConfigurationCompletedTime": configured.map(|configured| configured.base_time),
        "userConfigurationCompletedTime": configured.map(|configured| configured.user_time),
        "appliedGroovyScripts": configured.map(|configured| &configured.scripts),
    });
    let is_news = status.fields().any(|(key, value)| current[key] != *value);
    is_news.then(|| Step::new(resource, Action::WriteStatus { status }))
}

fn conditions(
    context: &Context<'_>,
    resource: &Value,
    decided: &PodPlan,
    progress: Progress,
) -> [Value; 2] {
    let condition = |kind: &str, holds: bool, reason: &str, message: &str| {
        let status = if holds { "True" } else { "False" };
        let unchanged = resource["status"]["conditions"]
            .item_where("type", kind)
            .filter(|earlier| earlier["status"] == status);
        let since = unchanged
            .map_or_else(|| json!(context.now()), |earlier| earlier["lastTransitionTime"].clone());
        let mut condition = compact(json!({
            "type": kind,
            "status": status,
            "reason": reason,
            "observedGeneration": resource.metadata("generation"),
            "lastTransitionTime": since,
        }));
        condition["message"] = message.into();
        condition
    };
    let (reason, message) = match progress {
        Progress::Starting => ("Starting", "The Pod is not ready."),
        Progress::Configuring => ("Configuring", "Jenkins is up, and is being configured."),
        Progress::Ready => ("Configured", "Jenkins is ready."),
        Progress::Stuck => ("Stuck", "Jenkins cannot be configured; `jenkube plan` says why."),
    };
    let blocked = match decided.decision {
        Decision::Blocked => condition("Blocked", true, "RestartRefused", &decided.reason),
        _ => condition("Blocked", false, "NothingRefused", ""),
    };
    [condition("Ready", progress == Progress::Ready, reason, message), blocked]
}
