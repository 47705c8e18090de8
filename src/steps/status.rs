//! The `status` of the Jenkins resource. It mirrors the state. A plan reads the backup counters and
//! the seed jobs back only where the state has none, as at a takeover from the operator.

use serde_json::{Value, json};

use super::builder::PlanBuilder;
use crate::diagnostic::printable;
use crate::hide::Payload;
use crate::json::{Timestamp, ValueExt, compact};
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::home;
use crate::observe::live::LiveWorkload;
use crate::observe::state::StateStore;
use crate::plan::{Action, Decision, Health, PodPlan, Problem, ProblemCode, Stage, Step};

const LONGEST_MESSAGE: usize = 4096;

/// `more` has the fields that only the controller writes, since only it is sure of a CRD that stores them.
pub(crate) fn write(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &PodPlan,
    health: &Health,
    more: &Value,
    out: &mut PlanBuilder<'_>,
) {
    if let Some(step) = step(context, live, decided, health, more, &out.state) {
        out.push_before_slow_steps(step);
    }
}

/// Fields that jenkube does not write, such as the operator's version, stay as they are.
fn step(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &PodPlan,
    health: &Health,
    more: &Value,
    state: &StateStore<'_>,
) -> Option<Step> {
    let resource = context.stored_resource()?;
    let is_leaving = decided.decision == Decision::Recreate && health.gate.is_none();
    let pod = if is_leaving { None } else { live.running_pod() };
    let configured = pod.and_then(|pod| state.configured_before(pod));
    let noted = &resource["status"]["provisionStartTime"];
    let is_still_starting = health.stage == Stage::Starting
        && resource["status"]["conditions"].item_where("reason", "Starting").is_some();
    let started = match (pod, decided.decision) {
        // That the Pod came a second after its workload is not worth a write.
        (Some(_), _) if is_still_starting && !noted.is_null() => noted.clone(),
        (Some(pod), _) => pod.metadata("creationTimestamp").clone(),
        (None, Decision::Create) => json!(context.now()),
        (None, _) => noted.clone(),
    };
    let conditions = Conditions { resource, now: context.now() };
    let blocked = match decided.decision {
        Decision::Blocked => {
            let problem = decided.problem.as_ref().map(Problem::to_string).unwrap_or_default();
            let reason = context.redact(&problem);
            conditions.one("Blocked", true, "RestartRefused", &reason)
        }
        _ => conditions.nothing_blocked(),
    };
    let (reason, message) = match health.stage {
        Stage::Starting | Stage::Ended => ("Starting", "The Pod is not ready."),
        Stage::Configuring => ("Configuring", "Jenkins is up, and is being configured."),
        Stage::Ready => ("Configured", "Jenkins is ready."),
        Stage::Stuck => ("Stuck", "Jenkins cannot reach its spec until someone acts."),
        Stage::Stopped => ("Stopped", "Jenkins is stopped, as the spec says."),
    };
    let is_ready = health.stage == Stage::Ready;
    let problems = health.problems.iter().chain(&health.outstanding).map(String::as_str);
    let message = [message].into_iter().chain(problems).collect::<Vec<_>>().join("\n");
    let ready = conditions.one("Ready", is_ready, reason, &message);
    let mut all = conditions.with_stalled(ready, blocked);
    // Flux and Argo CD read this condition, so that a ready Jenkins does not count as up to date yet.
    all.extend(health.gate.map(|gate| {
        let message = format!("The restart is at the gate `{gate}`.");
        conditions.one("Reconciling", true, "Restarting", &message)
    }));
    let mut status = json!({
        "conditions": all,
        "provisionStartTime": started,
        "baseConfigurationCompletedTime": configured.map(|configured| configured.base_time),
        "userConfigurationCompletedTime": configured.map(|configured| configured.user_time),
        "appliedGroovyScripts": configured.map(|configured| &configured.scripts),
    });
    for (key, value) in backup_counters(context, pod, state).fields() {
        status[key] = value.clone();
    }
    if let Some(time) = health.last_backup.as_ref().and_then(|backup| backup.finished) {
        status["lastBackupTime"] = json!(time);
    }
    for (key, value) in more.fields() {
        status[key] = value.clone();
    }
    if let Some(seeds) = state.found().and_then(|state| state.seeds.as_ref()) {
        status["createdSeedJobs"] = json!(Vec::from_iter(seeds.jobs.keys()));
    }
    patch(resource, status)
}

/// Why a reconcile did not get through.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Failure {
    /// The spec has errors.
    Invalid,
    /// A step failed in a way that someone has to fix.
    Failed,
    /// A step failed in a way that may pass.
    Retrying,
}

/// The step that marks a stored Jenkins resource as not ready, unless its status says just that.
pub(crate) fn failure(
    resource: &Value,
    failure: Failure,
    problem: &Problem,
    unix_seconds: i64,
) -> Option<Step> {
    let conditions = Conditions { resource, now: Timestamp::from_second(unix_seconds) };
    let reason = match failure {
        Failure::Invalid => "Invalid",
        Failure::Failed => "Failed",
        Failure::Retrying => "Retrying",
    };
    let ready = conditions.one("Ready", false, reason, &problem.to_string());
    let conditions = conditions.with_stalled(ready, conditions.nothing_blocked());
    // A step that fails does not empty the disk, so what Jenkins has reported stays.
    let mut problems = Problem::in_status(resource);
    let noted = problems.iter().find(|it| it.code == problem.code).and_then(|it| it.since);
    problems.retain(|it| it.is_any(&ProblemCode::FROM_JENKINS));
    problems.insert(0, problem.clone().since(noted.or(Timestamp::from_second(unix_seconds))));
    let mut status = problem_fields(&problems);
    status["conditions"] = conditions.into();
    patch(resource, status)
}

/// With no problem, each field is null, which removes it.
pub(crate) fn problem_fields(problems: &[Problem]) -> Value {
    if problems.is_empty() {
        return json!({ "problems": null, "problemCodes": null });
    }
    let entries = problems.iter().map(|Problem { code, message, help, since }| {
        compact(
            json!({ "code": code, "message": shortened(message), "help": help, "since": since }),
        )
    });
    json!({ "problems": Value::from_iter(entries), "problemCodes": Problem::codes(problems) })
}

fn shortened(message: &str) -> &str {
    &message[..message.floor_char_boundary(LONGEST_MESSAGE)]
}

fn patch(resource: &Value, mut status: Value) -> Option<Step> {
    status["observedGeneration"] = resource.metadata("generation").clone();
    let is_news = status.fields().any(|(key, value)| resource["status"][key] != *value);
    is_news.then(|| Step::new(resource, Action::WriteStatus { status: Payload::new(status) }))
}

struct Conditions<'a> {
    resource: &'a Value,
    now: Option<Timestamp>,
}

impl Conditions<'_> {
    fn one(&self, kind: &str, holds: bool, reason: &str, message: &str) -> Value {
        let status = if holds { "True" } else { "False" };
        let unchanged = self.resource["status"]["conditions"]
            .item_where("type", kind)
            .filter(|earlier| earlier["status"] == status);
        let since = unchanged
            .map_or_else(|| json!(self.now), |earlier| earlier["lastTransitionTime"].clone());
        let mut condition = compact(json!({
            "type": kind,
            "status": status,
            "reason": reason,
            "observedGeneration": self.resource.metadata("generation"),
            "lastTransitionTime": since,
        }));
        condition["message"] = shortened(message).into();
        condition
    }

    /// Flux reads `Stalled` as a failure. Without it, a blocked Jenkins that serves would be healthy.
    fn with_stalled(&self, ready: Value, blocked: Value) -> Vec<Value> {
        let needs_action = |condition: &&Value| {
            matches!(condition["reason"].text(), "RestartRefused" | "Stuck" | "Failed" | "Invalid")
        };
        let cause = [&blocked, &ready].into_iter().find(needs_action);
        let stalled =
            cause.map(|it| self.one("Stalled", true, it["reason"].text(), it["message"].text()));
        [ready, blocked].into_iter().chain(stalled).collect()
    }

    fn nothing_blocked(&self) -> Value {
        self.one("Blocked", false, "NothingRefused", "")
    }
}

/// The step that brings only the backup counters up to date.
pub(crate) fn of_backups(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    state: &StateStore<'_>,
) -> Option<Step> {
    patch(context.stored_resource()?, backup_counters(context, live.any_pod(), state))
}

/// The operator's fields of `status`, with which it could carry on.
fn backup_counters(context: &Context<'_>, pod: Option<&Value>, state: &StateStore<'_>) -> Value {
    let Some(backups) = state.found().and_then(|state| state.backups.as_ref()) else {
        return json!({});
    };
    let is_settled = pod.is_some_and(|pod| home::is_settled(context, pod, backups));
    let restored = Some(backups.restored).filter(|it| *it != 0).unwrap_or(backups.last);
    json!({
        "lastBackup": backups.last,
        "lastBackupTime": backups.finished,
        "pendingBackup": backups.last,
        "restoredBackup": if is_settled { restored } else { 0 },
    })
}

/// For the first plan of a Jenkins whose status the operator wrote.
pub(crate) fn takeover_note(context: &Context<'_>) -> Option<String> {
    let version = context.stored_resource()?["status"]["operatorVersion"].as_str()?;
    context.get(Kind::CONFIG_MAP, &context.layout().state()).is_none().then(|| {
        format!(
            "This takes over from the Jenkins Operator {}. Its objects are adopted, and the password, the \
             token, the cluster IPs and the backup counters stay. The scripts and seed jobs listed above run \
             once more, because the operator's record of them cannot be checked.",
            printable(version)
        )
    })
}
