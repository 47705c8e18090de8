//! The plan against a cluster: objects, the Pod, its history, scripts, seed jobs and status.

use serde_json::Value;

use super::on_call::{self, Settled};
use super::restart::stop::{self, Position};
use super::restart::{Passage, Restart, builds, consent, down, slot, window};
use super::way_back::history::FailedStart;
use super::way_back::{checkpoint, served};
use super::{
    Goal, agents, backup, carry_over, drift, finalizer, follows, identify, keys, notify, rehearsal,
    request, seed_jobs, stopped, takeover,
};
use crate::decide::{self, PodDecision, Remedy, Timing};
use crate::json::ValueExt;
use crate::observe::context::Context;
use crate::observe::live::{self, LiveWorkload};
use crate::observe::{inspection, plugins};
use crate::plan::{Action, Plan, Problem, ProblemCode, Question, Stage, Step};
use crate::steps::builder::PlanBuilder;
use crate::steps::objects::{self, Desired};
use crate::steps::running::{self, Obstacle, Readiness};
use crate::steps::{adoption, agent_namespace, chart, guards, prune, recovery, workload};

const PAUSED: &str = "No build, trigger or seed job starts until `spec.persistence.restoreFrom.paused` is taken out.";
const GATE_RECHECK_SECONDS: u32 = 5;
const AGENTS_RECHECK_SECONDS: u32 = 30;
const STUCK_RESTORE_RECHECK_SECONDS: u32 = 120;

/// With a `failure`, the context has the spec from before the start that failed.
pub(super) fn plan(context: &Context<'_>, goal: Goal, failure: Option<&FailedStart>) -> Plan {
    let live = &LiveWorkload::find(context);
    if let Some(plan) = takeover::wait_for_operator(context, live) {
        return plan;
    }
    if goal == Goal::Control
        && let Some(plan) = finalizer::plan(context, live)
    {
        return plan;
    }
    if context.jenkins.spec.stopped {
        return stopped::plan(context, goal, live);
    }
    let mut out = PlanBuilder::new(context);
    FailedStart::store(failure, context, &mut out.state);
    let undoes_a_start = failure.is_some_and(|it| it.is_being_undone(live));
    backup::update_state(context, live, &mut out.state);
    seed_jobs::update_state(context, &mut out.state);
    on_call::remember(context, live, &mut out.state);
    let plugins = plugins::verify(context, live);
    let mut decided = decide::pod(context, live, &plugins, &mut out.state);
    carry_over::review(context, goal, live, &mut decided, &mut out.state);
    let mut desired = objects::desired(context, live, &decided);
    guards::check(context, live, &desired, &mut decided, &out.state);
    request::include_mounts(context, live, &mut decided);
    // No gate is asked where Kubernetes has made the Pod already, and only its claim is missing.
    if !decided.starts_now()
        && decided.changes_the_home(context)
        && let Some(refusal) = consent::refusal(context, goal, live, &decided.home, &out.state)
    {
        decided.block(refusal);
    }
    out.state.unready.take_if(|_| !decided.restarts_now());
    let is_down =
        decided.restarts_now() && (undoes_a_start || down::is_down(context, live, &mut out.state));
    let mut passage = ask_the_gates(context, goal, live, is_down, &mut decided, &mut out);
    let until_the_restart = decided.pod.delay.as_ref().map(|delay| delay.seconds);
    if until_the_restart.is_some() {
        desired = window::desired_until_then(context, live, &decided);
    }
    if let Some(refused) = passage.take_if(|_| decided.timing != Timing::Now) {
        refused.enter(&mut out);
    }
    let needs_new_plugins = keys::review(context, live, &desired, &mut decided, &mut out);
    let refused_agents = agents::admission::review(context, goal, live, &mut decided, &mut out);
    decided.describe_losses(context, live);
    decided.notes.extend(checkpoint::note(context, &decided));
    let has_history = live.any_pod().is_some_and(|pod| backup::has_history(context, pod));
    recovery::describe_loss(context, live, &mut decided, &out.state, has_history);

    let needs_a_slot =
        slot::is_needed(&Restart { context, goal, live, decided: &decided, is_down });
    let mut progress = match decided.timing {
        Timing::Blocked => stand_still(context, goal, live, &mut out),
        Timing::Scheduled
            if needs_new_plugins || !window::allows_live_changes(context, live, &decided) =>
        {
            decided.notes.push(window::ALL_WAITS.into());
            if failure.is_none() {
                served::note_applied(context, &mut out);
            }
            out.extend(carry_over::release_claims(context));
            let stage = if is_ready(live) { Stage::Ready } else { Stage::Starting };
            Readiness { stage, ..stand_still(context, goal, live, &mut out) }
        }
        _ => {
            let restart = Restart { context, goal, live, decided: &decided, is_down };
            change(&restart, passage, &desired, failure, &mut out)
        }
    };
    progress.recheck_within(until_the_restart);
    progress.problems.extend(refused_agents);
    progress.problems.extend(backup::problems(context, live, &out.state));
    progress.problems.extend(notify::unlisted_hosts(context));
    progress.problems.extend(context.snapshot.reverted.iter().map(|object| {
        let message =
            format!("jenkube has applied the {object}, and something keeps changing it back");
        Problem::new(ProblemCode::WriteReverted, message)
    }));
    if progress.inspected.is_some() {
        follows::note(context, live, true, &mut out.state);
    }
    match failure.map(FailedStart::problem) {
        Some(problem) if progress.stage == Stage::Ready && decided.leaves_own_pod() => {
            decided.pod.block(problem)
        }
        Some(problem) => progress.problems.push(problem),
        None if progress.stage == Stage::Ready => served::store(context, live, &decided, &mut out),
        None => {}
    }
    let mut health = on_call::health(context, goal, live, &decided.pod, &progress, &out.state);
    if live.any_pod().is_none() {
        health.outstanding.extend(carry_over::unfinished(&decided.home, &out.state));
    }
    health.outstanding.extend(agent_namespace::note(context));
    decided.notes.extend(context.jenkins.spec.is_paused().then(|| PAUSED.into()));
    let settled = Settled { inspected: progress.inspected.clone(), needs_a_slot };
    let holds_a_slot =
        on_call::announce(context, goal, live, &decided.pod, &health, settled, &mut out);
    if decided.timing == Timing::Blocked {
        out.extend(carry_over::release_claims(context));
    }

    decided.notes.extend(chart::notes(context, live, &desired));
    decided.notes.extend(adoption::note(context, live, &decided));
    decided.notes.extend(desired.notes);
    let home = std::mem::take(&mut decided.home);
    let plan = running::finish(context, decided, &progress, out);
    let mut plan =
        Plan { plugins, health: Some(health), undoes_a_start, needs_a_slot, holds_a_slot, ..plan };
    consent::note_what_is_at_stake(&mut plan, &home);
    drift::add_to(&mut plan, context);
    plan
}

/// Asks the gates before a restart, or those before a start. `None` if the plan has neither.
fn ask_the_gates(
    context: &Context<'_>,
    goal: Goal,
    live: &LiveWorkload<'_>,
    is_down: bool,
    decided: &mut PodDecision,
    out: &mut PlanBuilder<'_>,
) -> Option<Passage> {
    if decided.remedy != Remedy::Restart && decided.timing == Timing::Now {
        out.state.rehearsal = None;
    }
    let passage = match (decided.remedy, decided.timing) {
        (Remedy::Restart, Timing::Now) => {
            backup::correct_forecast(context, live, decided, &out.state);
            Restart { context, goal, live, decided, is_down }.before_stop(&out.state)
        }
        (Remedy::Create, Timing::Now) => {
            Restart { context, goal, live, decided, is_down }.while_stopped(&out.state)
        }
        _ => return None,
    };
    passage.inform(decided);
    Some(passage)
}

/// A blocked plan only calls off what it had begun, and ends a second Jenkins. The controller goes on making backups,
/// and asking Jenkins how it is.
fn stand_still(
    context: &Context<'_>,
    goal: Goal,
    live: &LiveWorkload<'_>,
    out: &mut PlanBuilder<'_>,
) -> Readiness {
    if goal != Goal::Control && !out.state.exists() && out.state.rehearsal.is_none() {
        out.state.discard_changes();
    }
    let is_configured =
        live.any_pod().is_some_and(|pod| out.state.configured_before(pod).is_some());
    let is_serving = is_ready(live) && is_configured;
    let mut progress = Readiness::at(if is_serving { Stage::Ready } else { Stage::Stuck });
    out.extend(workload::scale_down(live));
    builds::release(live, out);
    if goal == Goal::Control {
        progress.recheck_within(backup::restore_while_blocked(context, live, out));
    }
    out.extend(rehearsal::remove(context));
    let snapshot = context.snapshot;
    if let Some(pod) = live.any_pod().filter(|_| is_serving && goal == Goal::Control)
        && !snapshot.knows_plugins()
        && !snapshot.is_answered(Question::Health)
    {
        let action = Action::VerifyPlugins { script: inspection::script(context) };
        out.push(Step::new(pod, action).asking(Question::Health));
    }
    progress
}

/// The running Jenkins keeps its objects until every gate has passed.
fn change(
    restart: &Restart<'_>,
    passage: Option<Passage>,
    desired: &Desired,
    failure: Option<&FailedStart>,
    out: &mut PlanBuilder<'_>,
) -> Readiness {
    let &Restart { context, goal, live, decided, .. } = restart;
    if goal == Goal::Control {
        out.extend(finalizer::keep_up(context));
    }
    objects::provide(context, &desired.before_workload, out);
    out.extend(workload::scale_down(live).filter(|_| decided.restarts_now()));
    identify::note_the_place(context, live, decided, out);
    let position = passage.map_or(Position::Idle, |passage| passage.enter(out));
    if decided.leaves_own_pod() {
        call_off(context, live, out);
    }
    // The record of a new Pod says by itself that the stored spec is outdated.
    if failure.is_none() && !decided.restarts_now() {
        served::note_applied(context, out);
    }
    let gate = position.gate();
    chart::take_over(context, live, decided, desired, out);
    agent_namespace::steps(context, out);
    objects::update(context, &desired.before_workload, takeover::claim_fields, out);
    if decided.restarts_now() {
        stop::replace_pod(restart, position, &desired.workload, out);
    } else {
        notify::of_decision(context, live, decided, out);
        out.extend(takeover::adopt_workload(context, live, decided, &desired.workload));
        workload::steps(context, live, decided, &desired.workload, out);
    }
    objects::provide(context, &desired.after_workload, out);
    objects::update(context, &desired.after_workload, takeover::claim_fields, out);
    prune::steps(context, desired, out);
    if let Some(pod) = running::ready_pod(live, decided) {
        return in_ready_pod(context, goal, pod, decided, desired, out);
    }
    if let Some(pod) = live.running_pod()
        && decided.leaves_own_pod()
    {
        backup::on_interval(context, pod, out);
    }
    let mut progress = Readiness { gate, ..running::wait_for_pod(live, decided, desired, out) };
    if gate.is_some() && is_ready(live) && !live.is_rolling_out(&context.template.record) {
        progress.stage = Stage::Ready;
        progress.recheck_within(Some(GATE_RECHECK_SECONDS));
    }
    progress
}

fn is_ready(live: &LiveWorkload<'_>) -> bool {
    live.any_pod().is_some_and(|pod| live::is_ready(pod) && !pod.is_terminating())
}

/// Takes back what the gates of a restart had begun.
fn call_off(context: &Context<'_>, live: &LiveWorkload<'_>, out: &mut PlanBuilder<'_>) {
    out.state.carry_over = None;
    builds::release(live, out);
    out.extend(rehearsal::remove_and_wait(context));
    out.extend(carry_over::release_claims(context));
}

fn in_ready_pod(
    context: &Context<'_>,
    goal: Goal,
    pod: &Value,
    decided: &PodDecision,
    desired: &Desired,
    out: &mut PlanBuilder<'_>,
) -> Readiness {
    // The backup comes first, so that neither a failing script nor a Jenkins that hangs prevents it.
    let mut first_step = out.count();
    let mut next_backup = None;
    match backup::restore_if_needed(context, pod, out) {
        Ok(true) => {
            identify::once(context, pod, out);
            next_backup = backup::on_interval(context, pod, out);
            first_step = out.count();
        }
        Ok(false) => {}
        Err(problem) => {
            return Readiness {
                problems: vec![problem],
                recheck_after_seconds: Some(STUCK_RESTORE_RECHECK_SECONDS),
                ..Readiness::at(Stage::Stuck)
            };
        }
    }
    let mut configured = running::configure(context, pod, decided, desired, out);
    let runs_seed_jobs = !context.jenkins.spec.is_paused();
    if configured.is_ok() && runs_seed_jobs {
        configured = seed_jobs::reconcile(context, pod, out).map_err(Obstacle::MissingInput);
    }
    let mut progress = running::progress(context, pod, configured, first_step, out);
    progress.recheck_within(next_backup);
    if !out.has_work_from(first_step) && runs_seed_jobs {
        seed_jobs::results::check(context, goal, pod, &mut progress, out);
    }
    // No watch reports that the last agent has left a namespace, so Jenkins is asked again.
    if context.snapshot.inspection.is_some() && !agent_namespace::former(context).is_empty() {
        progress.inspected = None;
        progress.recheck_within(Some(AGENTS_RECHECK_SECONDS));
    }
    progress
}
