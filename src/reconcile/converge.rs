//! The plan against a cluster: objects, the Pod, its history, scripts, seed jobs and status.

use serde_json::Value;

use super::{Goal, backup, drain, dry_run, notify, seed_jobs, takeover};
use crate::decide::{self, PodDecision};
use crate::observe::context::Context;
use crate::observe::live::LiveWorkload;
use crate::observe::plugins;
use crate::plan::{Decision, Health, Plan, Stage};
use crate::steps::builder::PlanBuilder;
use crate::steps::objects::{self, Desired};
use crate::steps::running::{self, Obstacle, Readiness};
use crate::steps::{configure, prune, status, workload};

const STUCK_RESTORE_RECHECK_SECONDS: u32 = 120;

pub(super) fn plan(context: &Context<'_>, goal: Goal) -> Plan {
    let live = LiveWorkload::find(context);
    let mut out = PlanBuilder::new(context);
    if let Some(plan) = takeover::wait_for_operator(context, &live) {
        return plan;
    }
    backup::update_state(context, &live, &mut out.memory);
    seed_jobs::update_state(context, &mut out.memory);
    let plugins = plugins::verify(context, &live);
    let veto = dry_run::veto(context, &live).or_else(|| backup::veto(context, &live, &out.memory));
    let decided = decide::pod(context, &live, &plugins, veto, &mut out.memory);
    let desired = objects::desired(context, &live, &decided);

    objects::reconcile(context, &desired.before_workload, takeover::claim_fields, &mut out);
    workload(context, &live, &decided, &desired.workload, &mut out);
    objects::reconcile(context, &desired.after_workload, takeover::claim_fields, &mut out);
    prune::steps(context, &desired, &mut out);
    let mut progress = match running::ready_pod(&live, &decided) {
        Some(pod) => in_ready_pod(context, goal, pod, &decided, &desired, &mut out),
        None => running::wait_for_pod(&live, &decided, &desired, &mut out),
    };
    progress.problems.extend(backup::failure(context, &out.memory));
    let health = Health::new(context, &live, &decided.pod, &progress);
    notify::of_health(context, &live, &health, &mut out);
    status::write(context, &live, &decided.pod, &health, &mut out);

    let mut plan = running::finish(context, decided, &progress, out);
    if let Some(kept) = live.controller
        && plan.pod.decision != Decision::Recreate
    {
        plan.notes.extend(configure::unmounted_note(context, kept));
    }
    Plan { plugins, health: Some(health), ..plan }
}

/// The steps for the Pod or its workload, after those that make a restart safe.
fn workload(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &PodDecision,
    wanted: &Value,
    out: &mut PlanBuilder<'_>,
) {
    workload::dry_run(context, decided, out);
    drain::steps(context, live, &decided.pod, out);
    if decided.restarts_now() {
        backup::before_deletion(context, live, out);
    }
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
    goal: Goal,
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
            next_backup = backup::on_interval(context, goal, pod, out);
            first_step = out.steps().len();
        }
        Ok(false) => {}
        Err(problem) => {
            return Readiness {
                stage: Stage::Stuck,
                problems: vec![problem],
                recheck_after_seconds: Some(STUCK_RESTORE_RECHECK_SECONDS),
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
