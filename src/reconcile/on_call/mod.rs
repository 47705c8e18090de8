//! What someone on call has to know of a Jenkins, beside what holds its spec up.

mod kills;
mod vitals;

use serde_json::{Value, json};

use super::commands::Address;
use super::restart::slot;
use super::way_back::backups;
use super::{Goal, follows, notify};
use crate::catalog::version_in_tag;
use crate::json::ValueExt;
use crate::model::heap;
use crate::observe::context::Context;
use crate::observe::live::{self, LiveWorkload};
use crate::observe::state::StateStore;
use crate::plan::{Decision, Health, PodPlan, Problem, ProblemCode, Verdict};
use crate::steps::builder::PlanBuilder;
use crate::steps::running::Readiness;
use crate::steps::status;

/// Notes what the Pod says now and may not say later. This comes before any step, since a plan ends at its first wait.
pub(super) fn remember(context: &Context<'_>, live: &LiveWorkload<'_>, state: &mut StateStore<'_>) {
    kills::note(context, live, state);
    follows::note(context, live, false, state);
}

/// The health of a Jenkins, with all that the cluster and Jenkins tell.
pub(super) fn health(
    context: &Context<'_>,
    goal: Goal,
    live: &LiveWorkload<'_>,
    decided: &PodPlan,
    progress: &Readiness,
    state: &StateStore<'_>,
) -> Health {
    let mut health = Health::new(context, live, decided, progress, state);
    let noted = context.stored_resource().map(Problem::in_status).unwrap_or_default();
    backups::report(context, &mut health);
    vitals::report(context, goal, live, &noted, &mut health);
    health.edit_causes(|causes| {
        causes.extend(kills::problems(context, live, state));
        causes.extend(heap_misfit(live));
        let of_the_leader = follows::problem(context);
        causes.extend(of_the_leader.filter(|own| causes.iter().all(|it| it.code != own.code)));
        for problem in causes {
            let first_seen =
                noted.iter().find(|it| it.code == problem.code).and_then(|it| it.since);
            let now = context.now().filter(|_| goal == Goal::Control);
            problem.since = problem.since.or(first_seen).or(now);
        }
    });
    health.version = version(context, goal, live, state);
    health.pending = pending(decided, &health);
    health
}

/// Adds the notifications, and the status of the Jenkins resource. Returns whether the restart
/// counts against `--max-restarts`.
pub(super) fn announce(
    context: &Context<'_>,
    goal: Goal,
    live: &LiveWorkload<'_>,
    decided: &PodPlan,
    health: &Health,
    settled: Settled,
    out: &mut PlanBuilder<'_>,
) -> bool {
    let (mut decided, mut health) = (decided.clone(), health.clone());
    Address::by_name(context.namespace, &context.jenkins.name)
        .complete_health(&mut decided, &mut health);
    if !matches!(decided.decision, Decision::Create | Decision::Recreate) {
        out.before_the_last_wait(|out| notify::of_health(context, live, &health, out));
    }
    let restarting_since = slot::held_since(context, &decided, &health, settled.needs_a_slot);
    let mut more = Value::Null;
    if goal == Goal::Control {
        more = status::problem_fields(&health.causes);
        more["inspected"] = json!(settled.inspected);
        more["version"] = json!(health.version);
        more["pending"] = json!(health.pending);
        more["diskUsedPercent"] = json!(health.disk_used_percent);
        more["restartingSince"] = json!(restarting_since);
    }
    status::write(context, live, &decided, &health, &more, out);
    restarting_since.is_some()
}

/// What a plan has found that only the controller's status keeps.
#[derive(Default)]
pub(super) struct Settled {
    pub(super) inspected: Option<String>,
    pub(super) needs_a_slot: bool,
}

/// It goes by the Pod, whose limit an autoscaler may have lowered and whose heap may be an earlier default.
fn heap_misfit(live: &LiveWorkload<'_>) -> Option<Problem> {
    let pod = live.any_pod()?;
    let misfit = heap::misfit(&live::jenkins_container(pod)?)?;
    let help = "raise `resources.limits.memory`; or take any heap flag out of `JAVA_OPTS` and run \
        `jenkube restart`, which fits the heap to the limit";
    let problem = Problem::new(ProblemCode::HeapTooLarge, misfit.message).help(help);
    Some(problem.since(pod.metadata("creationTimestamp").timestamp()))
}

/// The controller leaves the inspection aside, so that its plans with and without one agree.
fn version(
    context: &Context<'_>,
    goal: Goal,
    live: &LiveWorkload<'_>,
    state: &StateStore<'_>,
) -> Option<String> {
    let subject = live.subject()?;
    let inspection = context.snapshot.inspection.as_ref().filter(|_| goal != Goal::Control);
    let configured = state.configured.as_ref().filter(|it| it.pod_uid == subject.uid());
    let jenkins =
        subject["spec"]["containers"].item_where("name", live::container_name(subject))?;
    let version = inspection
        .and_then(|it| it.version.as_deref())
        .or(configured.and_then(|it| it.jenkins_version.as_deref()))
        .or(version_in_tag(jenkins["image"].text()))?;
    // A build from source has a remark after its number.
    let is_in_a_number = |it: &char| it.is_ascii_alphanumeric() || ".-_".contains(*it);
    Some(version.chars().take_while(is_in_a_number).take(32).collect())
}

fn pending(decided: &PodPlan, health: &Health) -> Option<String> {
    let needs_restart = decided.differences.iter().any(|it| it.verdict == Verdict::Recreate);
    Some(match (decided.decision, &decided.delay, health.gate) {
        (Decision::Blocked, ..) if needs_restart => "restart blocked".into(),
        (Decision::Blocked, ..) => "blocked".into(),
        (_, Some(delay), _) => format!("restart {}", delay.short),
        (Decision::Stop, _, Some(gate)) => format!("stop at {gate}"),
        (_, _, Some(gate)) => format!("restart at {gate}"),
        (Decision::Recreate, ..) => "restart".into(),
        _ if decided.differences.iter().any(|it| it.is_held()) => "held edit".into(),
        _ => return None,
    })
}
