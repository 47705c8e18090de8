//! The plan that removes a Jenkins.

use serde_json::Value;

use super::backup::{self, Occasion};
use super::queries::{USERS_OF_DATA, mentions};
use super::restart::{Restart, Verdict};
use super::{Goal, agents, carry_over, finalizer, rehearsal, seed_jobs};
use crate::decide::PodDecision;
use crate::diagnostic::printable;
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::k8s::order::Order;
use crate::observe::context::Context;
use crate::observe::home::{LastHome, Place};
use crate::observe::live::{self, LiveWorkload};
use crate::plan::{Decision, Loss, Plan, PodPlan, Step, WaitFor};
use crate::render::inventory::{BACKUP_CLAIM, CREDENTIALS, Policy, SERVED_SPEC};
use crate::render::{self, Applier, task};
use crate::spec::layout::OWNER_LABEL;
use crate::steps::builder::{PlanBuilder, StopSteps};
use crate::steps::stopped::goes_with_its_pod;
use crate::steps::{objects, ownership, prune};

const RECHECK_SECONDS: u32 = 2;

pub(super) fn plan(context: &Context<'_>, goal: Goal) -> Plan {
    let layout = context.layout();
    let live = LiveWorkload::find(context).without_chart();
    let mut out = PlanBuilder::new(context);
    // Once the Pod is going, this would bring back a state that a purge has deleted.
    if live.any_pod().is_some_and(|pod| !pod.is_terminating()) {
        backup::update_state(context, &live, &mut out.state);
    }
    let restart =
        Restart { context, goal, live: &live, decided: &PodDecision::none(), is_down: false };
    let passage = restart.before_removal(&out.state);
    if let Verdict::Refused(problem) = passage.verdict {
        return context.plan(PodPlan::blocked(problem));
    }
    let manifests = render::manifests(context.jenkins, context.template, Applier::Adapter);
    let around_the_pod = manifests
        .iter()
        .filter(|manifest| context.policy(manifest) != Policy::Workload)
        .filter_map(|manifest| context.counterpart(manifest));
    let (mut data, rest): (Vec<_>, Vec<_>) =
        around_the_pod.partition(|it| context.policy(it).holds_user_data());
    // The claim of a spec that had it once. An `existingClaim` is never jenkube's.
    let is_named = context.jenkins.intent.home_claim == layout.home_claim();
    let claim = context.get(Kind::CLAIM, &layout.home_claim());
    data.extend(claim.filter(|claim| !is_named && layout.selects(claim)));
    data.retain(|it| context.in_input(it.kind(), it.name()).is_none());
    // The backups are the way back from a purge too.
    data.retain(|it| it.name() != layout.backup_claim());
    let purges = goal == Goal::Purge;
    let is_own = live.pod_or_template().is_some_and(|subject| live::is_jenkins(context, subject));

    // The Jenkins resource sorts first, so that no controller puts anything back.
    let mut to_delete = Vec::from_iter(context.stored_resource());
    let mut running = Vec::new();
    if is_own {
        to_delete.extend(live.controller.or(live.pod));
        running.extend(live.pod);
    }
    running.extend(live.old_workloads.iter().map(|(_, old)| *old));
    to_delete.extend(live.to_delete());
    to_delete.extend(rest.into_iter().filter(|object| ownership::is_own(context, object)));
    to_delete.extend(carry_over::helper_pods(context));
    to_delete.extend(rehearsal::objects(context));
    let is_task = |pod: &&Value| {
        let labels = pod.metadata("labels");
        labels[task::LABEL].is_string() && labels[OWNER_LABEL] == context.jenkins.name
    };
    to_delete.extend(context.with_prefix(Kind::POD, "jenkube-").into_iter().filter(is_task));
    to_delete.extend(prune::droppable(context));
    to_delete.extend(seed_jobs::agent_objects(context));
    to_delete.extend(context.get_owned(&SERVED_SPEC).filter(|secret| layout.selects(secret)));
    let state = context.get(Kind::CONFIG_MAP, &layout.state());
    if out.state.backups.is_some() || context.jenkins.spec.has_backups() {
        data.extend(state)
    } else {
        to_delete.extend(state)
    }
    let mut notes = Vec::from_iter(context.get_owned(&BACKUP_CLAIM).map(|claim| {
        let (namespace, name) = (context.namespace, claim.name());
        format!("The backups stay, also after a purge, until you run `kubectl -n {namespace} delete pvc {name}`.")
    }));
    let mut loses_data = false;
    if purges {
        for object in std::mem::take(&mut data) {
            let Some(user) = other_user(context, &live, object) else {
                loses_data = true;
                to_delete.push(object);
                continue;
            };
            let [object, user] = [object, user].map(|it| format!("{} {}", it.kind(), it.name()));
            notes.push(format!("The {object} is kept, because the {} uses it.", printable(&user)));
        }
    }
    to_delete.sort_by_key(|it| (Order::Uninstall.rank(it.kind()), it.kind(), it.name()));
    to_delete.dedup_by_key(|object| (object.kind(), object.name()));

    let is_backed_up = backup::is_possible(context, Occasion::Removal, &live, &out.state);
    let position = passage.enter(&mut out);
    out.extend(match context.get_owned(&CREDENTIALS) {
        Some(secret) if purges && !to_delete.contains(&secret) => LastHome::forget(secret),
        _ if purges || live.subject().is_none() => None,
        _ => LastHome::find(context, &live).and_then(|home| home.note(context)),
    });
    out.extend(finalizer::remove(context));
    out.extend(data.iter().filter_map(|it| objects::disown(it)));
    let mut deletions = agents::removal(context);
    deletions.extend(to_delete.iter().filter(|it| !it.is_terminating()).map(|it| Step::delete(it)));
    position.stop(StopSteps::new(deletions), &mut out);
    out.extend(running.first().or(to_delete.first()).map(|it| Step::wait(it, WaitFor::Deletion)));
    let steps = out.into_steps();
    let kept = data.iter().map(|it| format!("{} {}", it.kind(), it.name()));
    let kept = Some(kept.collect::<Vec<_>>().join(", ")).filter(|list| !list.is_empty());
    let reason = if steps.is_empty() {
        "the namespace has no object of this Jenkins"
    } else {
        "you asked for it"
    };
    let mut pod = PodPlan::new(Decision::Delete, reason);
    let old = running.iter().find(|object| object.kind() == "Pod");
    pod.loses.extend(old.map(|_| Loss::RunningBuilds));
    let drops_history = old.is_some_and(|old| goes_with_its_pod(context, &Place::of(old)));
    pod.loses.extend((drops_history && !is_backed_up).then_some(Loss::Home));
    notes.extend(kept.map(|list| format!("Kept, unless you give `--purge`: {list}.")));
    let is_leaving = old.is_none_or(|old| old.is_terminating());
    if finalizer::is_wanted(context) && !is_backed_up && !is_leaving {
        notes.push(backup::NOT_POSSIBLE.into());
    }
    pod.loses.extend(loses_data.then_some(Loss::Data));
    Plan {
        recheck_after_seconds: (!steps.is_empty()).then_some(RECHECK_SECONDS),
        steps,
        notes,
        ..context.plan(pod)
    }
}

/// An object that is no part of this Jenkins, and that mounts or names `data`.
fn other_user<'a>(
    context: &Context<'a>,
    live: &LiveWorkload<'a>,
    data: &Value,
) -> Option<&'a Value> {
    let name = &context.jenkins.name;
    let is_of_the_backups = |it: &Value| [Kind::CRON_JOB.name, Kind::JOB.name].contains(&it.kind());
    let is_own = |object: &Value| {
        live.all().any(|own| std::ptr::eq(own, object))
            || (object.kind() == Kind::JENKINS.name && object.name() == name)
            || object.metadata("labels")[OWNER_LABEL] == *name
            || (is_of_the_backups(object) && context.layout().selects(object))
            || (context.layout().selects(object) && object.is_terminating())
            || live::has_ended(object)
    };
    let mut objects = USERS_OF_DATA.into_iter().flat_map(|kind| context.with_prefix(kind, ""));
    let has_its_home_there = |secret: &&Value| {
        let claim = LastHome::noted_on(secret).map(|home| home.place.claim);
        secret.name() != context.layout().credentials() && claim.as_deref() == Some(data.name())
    };
    objects
        .find(|object| !is_own(object) && mentions(object, data.name()))
        .or_else(|| context.with_prefix(Kind::SECRET, "").into_iter().find(has_its_home_there))
}
