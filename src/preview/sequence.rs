//! The plan against a file, an earlier spec or a Helm release. It is all that the wasm module links.

use super::{adapter_fields, as_manifests, gates};
use crate::decide::{self, Timing};
use crate::observe::context::Context;
use crate::observe::live::LiveWorkload;
use crate::observe::plugins;
use crate::observe::snapshot::Scope;
use crate::plan::{Decision, Health, Plan, Stage, Step};
use crate::steps::builder::PlanBuilder;
use crate::steps::running::Readiness;
use crate::steps::stopped;
use crate::steps::{
    adoption, agent_namespace, chart, guards, objects, prune, recovery, running, status, workload,
};

/// `first` are the steps for the input's other objects.
pub(super) fn plan(context: &Context<'_>, mut first: Vec<Step>) -> Plan {
    let is_manifests = context.is_applied_as_manifests();
    if context.jenkins.spec.stopped {
        return stop(context, first);
    }
    let mut plan = changes(context);
    if is_manifests {
        as_manifests::convert_plan(context, &mut plan.pod, &mut plan.steps);
    } else if plan.pod.decision != Decision::Create {
        first.extend(adapter_fields::step(context));
    }
    match context.scope() {
        Scope::Cluster => {}
        Scope::Workloads => plan.notes.push(
            "The snapshot holds only Pods and their controllers, so no other object was compared."
                .into(),
        ),
        Scope::EarlierSpec if plan.pod.decision == Decision::Recreate => {}
        Scope::EarlierSpec => plan.notes.extend(as_manifests::note(context)),
    }
    let has_windows = !context.jenkins.spec.lifecycle.maintenance_windows.is_empty();
    if has_windows && plan.pod.decision == Decision::Recreate {
        plan.notes.push(if is_manifests {
            "Manifests restart Jenkins at once: only `apply` and the jenkube controller wait for a window."
                .into()
        } else {
            "The restart waits for the next maintenance window.".into()
        });
    }
    if let Some(follows) = &context.jenkins.spec.lifecycle.follows
        && !is_manifests
        && plan.pod.differences.iter().any(|found| found.arrives() && found.is_of_plugins())
    {
        let leader = &follows.jenkins;
        plan.notes.push(format!("A new image or plugin version waits until {leader} has run it."));
    }
    if is_manifests || context.scope() != Scope::Cluster {
        drop_guesses(&mut plan.steps, plan.pod.decision);
        plan.recheck_after_seconds = None;
    }
    if !plan.stands_still {
        plan.steps.splice(..0, first);
    }
    plan.with_visible_values(context.options.show_values)
}

/// Manifests bring all other edits at once, where `apply` leaves them for the next start.
fn stop(context: &Context<'_>, first: Vec<Step>) -> Plan {
    let live = LiveWorkload::find(context);
    let mut plan = context.plan(stopped::decide(context, &live));
    if plan.pod.decision == Decision::Blocked {
        return plan;
    }
    let mut out = PlanBuilder::new(context);
    out.extend(first);
    if context.is_applied_as_manifests() {
        let workload = context.layout().workload();
        let changed = changes(context).steps.into_iter().filter(|step| {
            let is_of_the_workload = step.kind == "Pod"
                || (step.name == workload && step.kind == context.jenkins.workload.kind().name);
            !step.housekeeping && !is_of_the_workload
        });
        out.extend(changed);
    } else {
        plan.notes.push(stopped::EDITS_WAIT.into());
    }
    out.forecast(stopped::steps(&live));
    plan.steps = out.into_steps();
    plan.with_visible_values(context.options.show_values)
}

fn changes(context: &Context<'_>) -> Plan {
    let live = LiveWorkload::find(context);
    let mut out = PlanBuilder::new(context);
    let plugins = plugins::verify(context, &live);
    let mut decided = decide::pod(context, &live, &plugins, &mut out.state);
    let desired = objects::desired(context, &live, &decided);
    guards::check(context, &live, &desired, &mut decided, &out.state);
    decided.describe_losses(context, &live);
    if !context.is_applied_as_manifests() {
        recovery::describe_loss(context, &live, &mut decided, &out.state, false);
        if decided.pod.decision == Decision::Recreate {
            decided.pod.gates = gates::expected(context, &live, &decided);
        }
    }

    let mut progress = Readiness::at(Stage::Stuck);
    if decided.timing == Timing::Blocked {
        out.state.discard_changes();
    } else {
        objects::provide(context, &desired.before_workload, &mut out);
        out.extend(decided.restarts_now().then(|| workload::dry_run(context)));
        agent_namespace::steps(context, &mut out);
        objects::update(context, &desired.before_workload, objects::leave_fields, &mut out);
        workload::steps(context, &live, &decided, &desired.workload, &mut out);
        objects::provide(context, &desired.after_workload, &mut out);
        objects::update(context, &desired.after_workload, objects::leave_fields, &mut out);
        prune::steps(context, &desired, &mut out);
        progress = match running::ready_pod(&live, &decided) {
            Some(pod) => {
                let first_step = out.count();
                let configured = running::configure(context, pod, &decided, &desired, &mut out);
                running::progress(context, pod, configured, first_step, &mut out)
            }
            None => running::wait_for_pod(&live, &decided, &desired, &mut out),
        };
    }
    decided.notes.extend(chart::notes(context, &live, &desired));
    decided.notes.extend(adoption::note(context, &live, &decided));
    decided.notes.extend(desired.notes);
    let health = Health::new(context, &live, &decided.pod, &progress, &out.state);
    status::write(context, &live, &decided.pod, &health, &serde_json::Value::Null, &mut out);
    Plan { plugins, ..running::finish(context, decided, &progress, out) }
}

/// Without the whole cluster, what is said of tokens, scripts and state would be a guess.
fn drop_guesses(steps: &mut Vec<Step>, decision: Decision) {
    let last_change = steps.iter().rposition(|step| !step.housekeeping);
    steps.truncate(last_change.map_or(0, |last| last + 1));
    steps.retain(|step| !step.housekeeping || (decision == Decision::Recreate && step.is_wait()));
}
