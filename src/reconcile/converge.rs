//! The plan against a cluster: objects, the Pod, its history, scripts, seed jobs and status.

use serde_json::{Value, json};

use super::backup::{self, Occasion};
use super::{
    Goal, carry_over, consent, drain, dry_run, finalizer, keys, notify, rehearsal, request,
    seed_jobs, takeover, windows,
};
use crate::decide::{self, PodDecision, Remedy, Timing};
use crate::json::ValueExt;
use crate::observe::context::Context;
use crate::observe::live::{self, LiveWorkload};
use crate::observe::plugins;
use crate::observe::state::StateStore;
use crate::plan::{Decision, Health, Plan, Stage};
use crate::steps::builder::PlanBuilder;
use crate::steps::objects::{self, Desired};
use crate::steps::running::{self, Obstacle, Readiness};
use crate::steps::{agent_namespace, chart, configure, guards, prune, recovery, status, workload};

const STUCK_RESTORE_RECHECK_SECONDS: u32 = 120;

pub(super) fn plan(context: &Context<'_>, goal: Goal) -> Plan {
    let live = LiveWorkload::find(context);
    if let Some(plan) = takeover::wait_for_operator(context, &live) {
        return plan;
    }
    if goal == Goal::Control
        && let Some(plan) = finalizer::plan(context, &live)
    {
        return plan;
    }
    let mut out = PlanBuilder::new(context);
    backup::update_state(context, &live, &mut out.memory);
    seed_jobs::update_state(context, &mut out.memory);
    let plugins = plugins::verify(context, &live);
    let mut decided = decide::pod(context, &live, &plugins, &mut out.memory);
    let mut desired = objects::desired(context, &live, &decided);
    guards::check(context, &live, &desired, &mut decided, &mut out.memory);
    request::include_mounts(context, &live, &mut decided);
    let until_the_window = windows::defer(context, &live, &mut decided, &mut out.memory);
    if until_the_window.is_some() {
        desired = windows::desired_until_then(context, &live, &decided);
    }
    let needs_new_plugins = keys::review(context, &live, &desired, &mut decided, &mut out);
    review_restart(context, goal, &live, &mut decided, &mut out.memory);
    decided.describe_losses(context, &live);
    recovery::describe_loss(context, &live, &mut decided, &out.memory);

    let mut progress = match decided.timing {
        Timing::Blocked => stand_still(context, goal, &live, &mut out),
        Timing::Scheduled
            if needs_new_plugins || !windows::allows_live_changes(context, &live, &decided) =>
        {
            decided.notes.push(windows::ALL_WAITS.into());
            carry_over::release_claim(context, &mut out);
            Readiness { stage: Stage::Ready, ..stand_still(context, goal, &live, &mut out) }
        }
        _ => change(context, goal, &live, &decided, &desired, &mut out),
    };
    progress.recheck_within(until_the_window);
    progress.problems.extend(backup::problems(context, &live, &out.memory));
    progress.problems.extend(notify::unlisted_hosts(context));
    let health = Health::new(context, &live, &decided.pod, &progress, &out.memory);
    notify::of_health(context, &live, &health, &mut out);
    // Only the controller reads it, and only the controller is sure of a CRD that stores it.
    let more =
        if goal == Goal::Control { json!({ "inspected": progress.inspected }) } else { json!({}) };
    status::write(context, &live, &decided.pod, &health, more, &mut out);
    if decided.timing == Timing::Blocked {
        carry_over::release_claim(context, &mut out);
    }

    decided.notes.extend(chart::notes(context, &live, &desired));
    let mut plan = running::finish(context, decided, &progress, out);
    if let Some(kept) = live.controller
        && plan.pod.decision != Decision::Recreate
    {
        plan.notes.extend(configure::unmounted_note(context, kept));
    }
    let mut plan = Plan { plugins, health: Some(health), ..plan };
    consent::note_what_is_destroyed(&mut plan);
    plan
}

/// Blocks a restart that the cluster would refuse, or that would lose the home.
fn review_restart(
    context: &Context<'_>,
    goal: Goal,
    live: &LiveWorkload<'_>,
    decided: &mut PodDecision,
    memory: &mut StateStore<'_>,
) {
    if decided.leaves_own_pod() {
        memory.state.carry_over = None;
    }
    if decided.remedy != Remedy::Restart && decided.timing == Timing::Now {
        memory.state.rehearsal = None;
    }
    if !decided.restarts_now() {
        return;
    }
    backup::correct_forecast(context, live, decided, memory);
    let veto = dry_run::veto(context, live)
        .or_else(|| carry_over::review(context, goal, live, decided, memory))
        .or_else(|| backup::veto(context, Occasion::Restart, live, memory))
        .or_else(|| consent::veto(context, goal, live, decided, memory))
        .or_else(|| rehearsal::review(context, goal, live, decided, memory));
    if let Some(veto) = veto {
        decided.block(&veto, memory);
    }
}

/// A blocked plan only calls off what it had begun. The controller goes on making backups.
fn stand_still(
    context: &Context<'_>,
    goal: Goal,
    live: &LiveWorkload<'_>,
    out: &mut PlanBuilder<'_>,
) -> Readiness {
    let ready = live.any_pod().filter(|pod| live::is_ready(pod) && !pod.is_terminating());
    let is_serving = ready.is_some_and(|pod| out.memory.configured_before(pod).is_some());
    let mut progress = Readiness::at(if is_serving { Stage::Ready } else { Stage::Stuck });
    drain::cancel(live, out);
    if goal == Goal::Control {
        progress.recheck_within(backup::restore_while_blocked(context, live, out));
    }
    if out.memory.exists() || out.memory.state.rehearsal.is_some() {
        out.checkpoint();
    }
    rehearsal::remove(context, out);
    progress
}

fn change(
    context: &Context<'_>,
    goal: Goal,
    live: &LiveWorkload<'_>,
    decided: &PodDecision,
    desired: &Desired,
    out: &mut PlanBuilder<'_>,
) -> Readiness {
    if goal == Goal::Control {
        out.extend(finalizer::keep_up(context));
    }
    let new_claim = out.memory.state.backups.as_ref().map(|it| it.new_claim.clone());
    backup::note_new_claim(context, &mut out.memory);
    if new_claim != out.memory.state.backups.as_ref().map(|it| it.new_claim.clone()) {
        out.checkpoint();
    }
    objects::provide(context, &desired.before_workload, out);
    prepare_restart(context, live, decided, out);
    chart::take_over(context, live, decided, desired, out);
    agent_namespace::steps(context, out);
    objects::update(context, &desired.before_workload, takeover::claim_fields, out);
    workload(context, live, decided, &desired.workload, out);
    objects::provide(context, &desired.after_workload, out);
    objects::update(context, &desired.after_workload, takeover::claim_fields, out);
    prune::steps(context, desired, out);
    if let Some(pod) = running::ready_pod(live, decided) {
        return in_ready_pod(context, pod, decided, desired, out);
    }
    if let Some(pod) = live.running_pod()
        && decided.leaves_own_pod()
    {
        backup::on_interval(context, pod, out);
    }
    running::wait_for_pod(live, decided, desired, out)
}

/// All that can still stop a restart. The running Jenkins keeps its objects until this is through.
fn prepare_restart(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &PodDecision,
    out: &mut PlanBuilder<'_>,
) {
    // A quota would count the rehearsal's Pod against the new one.
    if rehearsal::objects(context).is_empty() {
        workload::dry_run(context, decided, out);
    }
    rehearsal::steps(context, live, decided, out);
    carry_over::first_copy(context, live, decided, out);
    // After a failure the backup comes first, so that builds go on for as long as it fails.
    let has_failed = out.memory.state.backups.as_ref().is_some_and(|it| it.failure.is_some());
    if decided.restarts_now() && has_failed {
        backup::before_deletion(context, Occasion::Restart, live, out);
    }
    drain::steps(context, live, decided, out);
    if decided.restarts_now() && !has_failed {
        backup::before_deletion(context, Occasion::Restart, live, out);
    }
    carry_over::last_copy(context, live, decided, out);
}

fn workload(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &PodDecision,
    wanted: &Value,
    out: &mut PlanBuilder<'_>,
) {
    out.checkpoint();
    notify::of_decision(context, live, &decided.pod, out);
    if let Some(steps) = takeover::replace_inherited(live, decided, wanted) {
        return out.extend(steps);
    }
    out.extend(takeover::adopt_workload(live, decided, wanted));
    workload::steps(context, live, decided, wanted, out);
}

fn in_ready_pod(
    context: &Context<'_>,
    pod: &Value,
    decided: &PodDecision,
    desired: &Desired,
    out: &mut PlanBuilder<'_>,
) -> Readiness {
    // First, so that neither a failing script nor a Jenkins that hangs keeps a backup from being made.
    let mut first_step = out.steps().len();
    let mut next_backup = None;
    match backup::restore_if_needed(context, pod, out) {
        Ok(true) => {
            next_backup = backup::on_interval(context, pod, out);
            first_step = out.steps().len();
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
    let configured = running::configure(context, pod, decided, desired, out)
        .and_then(|()| seed_jobs::reconcile(context, pod, out).map_err(Obstacle::MissingInput));
    let mut progress = running::progress(context, pod, configured, first_step, out);
    progress.recheck_within(next_backup);
    if out.steps().len() == first_step {
        seed_jobs::check_agent(context, pod, &mut progress);
    }
    progress
}
