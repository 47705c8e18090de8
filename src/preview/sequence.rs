//! The plan against a file, an earlier spec or a Helm release. It is all that the wasm module links.

use super::helm_release;
use crate::decide;
use crate::observe::context::Context;
use crate::observe::live::LiveWorkload;
use crate::observe::plugins;
use crate::observe::snapshot::Scope;
use crate::plan::{Decision, Health, Plan, Step};
use crate::steps::builder::PlanBuilder;
use crate::steps::{objects, prune, running, status, workload};

pub(super) fn plan(context: &Context<'_>) -> Plan {
    let mut plan = changes(context);
    if context.snapshot.is_release {
        helm_release::convert_plan(context, &mut plan.pod, &mut plan.steps);
    }
    match context.scope() {
        Scope::Cluster => return plan,
        Scope::Workloads => plan.notes.push(
            "The snapshot holds only Pods and their controllers, so no other object was compared."
                .into(),
        ),
        Scope::EarlierSpec if plan.pod.decision == Decision::Recreate => {}
        Scope::EarlierSpec => plan.notes.extend(helm_release::note(context)),
    }
    drop_guesses(&mut plan.steps, plan.pod.decision);
    plan.recheck_after_seconds = None;
    plan
}

fn changes(context: &Context<'_>) -> Plan {
    let live = LiveWorkload::find(context);
    let mut out = PlanBuilder::new(context);
    let plugins = plugins::verify(context, &live);
    let decided = decide::pod(context, &live, &plugins, None, &mut out.memory);
    let desired = objects::desired(context, &live, &decided);

    objects::reconcile(context, &desired.before_workload, objects::leave_fields, &mut out);
    workload::dry_run(context, &decided, &mut out);
    out.checkpoint();
    workload::steps(context, &live, &decided, &desired.workload, &mut out);
    objects::reconcile(context, &desired.after_workload, objects::leave_fields, &mut out);
    prune::steps(context, &desired, &mut out);
    let progress = match running::ready_pod(&live, &decided) {
        Some(pod) => {
            let first_step = out.steps().len();
            let configured = running::configure(context, pod, &decided, &desired, &mut out);
            running::progress(context, pod, configured, first_step, &mut out)
        }
        None => running::wait_for_pod(&live, &decided, &desired, &mut out),
    };
    let health = Health::new(context, &live, &decided.pod, &progress);
    status::write(context, &live, &decided.pod, &health, &mut out);
    Plan { plugins, ..running::finish(context, decided, &progress, out) }
}

/// Without the whole cluster, what is said of tokens, scripts and state would be a guess.
fn drop_guesses(steps: &mut Vec<Step>, decision: Decision) {
    let last_change = steps.iter().rposition(|step| !step.housekeeping);
    steps.truncate(last_change.map_or(0, |last| last + 1));
    steps.retain(|step| !step.housekeeping || (decision == Decision::Recreate && step.is_wait()));
}
