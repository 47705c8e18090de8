//! Holds the deletion of a Jenkins resource up until its last backup is made, and until what it has
//! in other namespaces is gone.

use serde_json::{Value, json};

use super::restart::{Restart, Verdict};
use super::{Goal, agents, backup};
use crate::decide::PodDecision;
use crate::json::ValueExt;
use crate::observe::context::Context;
use crate::observe::live::LiveWorkload;
use crate::plan::step::precondition;
use crate::plan::{Decision, Health, Plan, PodPlan, Problem, Stage, Step, WaitFor};
use crate::render::inventory::SCRIPTS;
use crate::spec::layout::FINALIZER;
use crate::steps::agent_namespace;
use crate::steps::builder::{PlanBuilder, StopSteps};
use crate::steps::running::Readiness;
use crate::steps::status;

/// The garbage collector does not reach into the agents' namespace.
const AGENTS_FINALIZER: &str = "jenkube.io/agents";
const RETRY_SECONDS: u32 = 120;

/// Whether the spec asks for a backup before Jenkins is removed.
pub(super) fn is_wanted(context: &Context<'_>) -> bool {
    let spec = &context.jenkins.spec;
    spec.has_backups() && spec.backup.make_backup_before_pod_deletion != Some(false)
}

pub(super) fn keep_up(context: &Context<'_>) -> Option<Step> {
    let has_agents_elsewhere = context.jenkins.agent_namespace().is_some()
        || !agent_namespace::existing(context).is_empty();
    let wanted =
        [is_wanted(context).then_some(FINALIZER), has_agents_elsewhere.then_some(AGENTS_FINALIZER)];
    set(context.stored_resource()?, &Vec::from_iter(wanted.into_iter().flatten()))
}

pub(super) fn remove(context: &Context<'_>) -> Option<Step> {
    set(context.stored_resource()?, &[])
}

fn set(resource: &Value, wanted: &[&str]) -> Option<Step> {
    let present = resource.metadata("finalizers").items().iter().map(ValueExt::text);
    let (own, others): (Vec<_>, Vec<_>) =
        present.partition(|it| [FINALIZER, AGENTS_FINALIZER].contains(it));
    let mut patch = precondition(resource, "resourceVersion");
    patch["metadata"]["finalizers"] = json!([&others, wanted].concat());
    (own != wanted)
        .then(|| Step::patch(resource, patch).because("its finalizers").housekeeping_if(true))
}

/// Does the garbage collector's part for the workload and the agents, which have no owner, unless the
/// deletion asks for orphans. By now the collector may have taken that request off, along with the owner of the scripts.
fn delete_unowned(context: &Context<'_>, live: &LiveWorkload<'_>, resource: &Value) -> Vec<Step> {
    let is_orphaned = |scripts: &Value| scripts.metadata("ownerReferences").items().is_empty();
    let leaves_orphans = resource.metadata("finalizers").items().contains(&json!("orphan"))
        || context.get_owned(&SCRIPTS).is_some_and(is_orphaned);
    if leaves_orphans {
        return Vec::new();
    }
    let running = live.controller.or(live.pod).into_iter().chain(live.to_delete());
    let own = running.filter(|it| context.layout().selects(it) && !it.is_terminating());
    own.map(Step::delete).chain(agents::removal(context)).collect()
}

/// The whole plan for a resource that is being deleted.
pub(super) fn plan(context: &Context<'_>, live: &LiveWorkload<'_>) -> Option<Plan> {
    let resource = context.stored_resource().filter(|it| it.is_terminating())?;
    let removal = remove(context)?;
    let mut out = PlanBuilder::new(context);
    backup::update_state(context, live, &mut out.state);
    let restart = Restart {
        context,
        goal: Goal::Control,
        live,
        decided: &PodDecision::none(),
        is_down: false,
    };
    let passage = restart.before_removal(&out.state);
    let Verdict::Refused(veto) = passage.verdict else {
        let mut steps = delete_unowned(context, live, resource);
        steps.extend([removal, Step::wait(resource, WaitFor::ResourceGone)]);
        passage.enter(&mut out).stop(StopSteps::new(steps), &mut out);
        let pod = PodPlan::new(Decision::Delete, "the Jenkins resource is being deleted");
        // The driver keeps the backup's result for as long as the health names the same Pod.
        let health = Health::new(context, live, &pod, &Readiness::at(Stage::Ready), &out.state);
        return Some(Plan { steps: out.into_steps(), health: Some(health), ..context.plan(pod) });
    };
    let message = format!("the Jenkins resource is being deleted, but {}", veto.message);
    let pod = PodPlan::blocked(Problem { message, ..veto });
    let health = Health::new(context, live, &pod, &Readiness::at(Stage::Stuck), &out.state);
    status::write(context, live, &pod, &health, &status::problem_fields(&health.causes), &mut out);
    Some(Plan {
        steps: out.into_steps(),
        health: Some(health),
        recheck_after_seconds: Some(RETRY_SECONDS),
        ..context.plan(pod)
    })
}
