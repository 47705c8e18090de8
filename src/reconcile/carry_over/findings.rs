//! Corrects the forecast of what becomes of the home, by what the two homes say of themselves.

use super::helpers;
use crate::decide::PodDecision;
use crate::json::{Timestamp, ValueExt};
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::home::{self, Change, Fate, Identity};
use crate::observe::live::{self, LiveWorkload};
use crate::observe::state::{CarryOver, CopyStage, StateStore};
use crate::plan::Question;
use crate::reconcile::{Goal, identify, lease};

pub(in crate::reconcile) fn review(
    context: &Context<'_>,
    goal: Goal,
    live: &LiveWorkload<'_>,
    decided: &mut PodDecision,
    state: &mut StateStore<'_>,
) {
    if !decided.starts_now() || !decided.home.moves {
        return;
    }
    let home = &mut decided.home;
    let key = key(context, live, home);
    state.carry_over.take_if(|stored| stored.home != key);
    if home.has_source && !home.outlasts_the_pod {
        review_the_pod(context, live, home, state.carry_over.is_some());
    }
    // A command looks again, because a person may have changed a claim since the last look.
    let is_alone = goal != Goal::Control && !lease::has_controller(context);
    if let Some(stored) = &mut state.carry_over
        && is_alone
        && helpers::existing(context).is_empty()
        && matches!(stored.stage, CopyStage::Older | CopyStage::Occupied | CopyStage::Missing)
    {
        stored.stage = CopyStage::Started;
    }
    if let Some(stored) = &mut state.carry_over {
        take_in_replies(context, home, stored);
        correct(home, stored);
    }
}

/// The stored record of this move, or a new one.
pub(super) fn record<'s>(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    home: &Change,
    state: &'s mut StateStore<'_>,
    now: Timestamp,
) -> &'s mut CarryOver {
    state.carry_over.get_or_insert_with(|| CarryOver {
        home: key(context, live, home),
        claim: home.to.claim.clone(),
        since: now,
        stage: CopyStage::Started,
        node: live.any_pod().and_then(|pod| pod["spec"]["nodeName"].as_str()).map(str::to_owned),
        tolerations: live.any_pod().and_then(|pod| pod["spec"].get("tolerations")).cloned(),
        found: None,
        written_by: None,
        failure: None,
    })
}

/// Stays the same for as long as both ends of the move do, and what the spec allows.
fn key(context: &Context<'_>, live: &LiveWorkload<'_>, home: &Change) -> String {
    let pod = live.any_pod().filter(|_| home.from.uid.is_empty());
    let from = pod.map_or(&*home.from.uid, ValueExt::uid);
    let to = context.get(Kind::CLAIM, &home.to.claim).map_or("", ValueExt::uid);
    let may_go_back = context.jenkins.spec.lifecycle.allow_downgrade;
    format!("{from}/{} {to}/{} {may_go_back}", home.from.place.folder, home.to.folder)
}

/// A home that goes with its Pod can be read only through the running Jenkins container.
fn review_the_pod(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    home: &mut Change,
    has_begun: bool,
) {
    let Some(pod) = live.any_pod() else { return };
    home.fate = if home.from.place.claim.is_empty() && !live::has_started(pod) {
        Fate::Empty
    } else if has_begun || live::is_jenkins_running(pod) {
        return;
    } else if home::wants_last_backup(context, pod) {
        Fate::BackedUp
    } else {
        Fate::Dropped
    };
    home.has_source = false;
}

/// The identity of the old home, if that has been read and is worth a copy.
pub(super) fn source<'a>(context: &Context<'a>, home: &Change) -> Option<&'a Identity> {
    identify::of_the_home(context)?.ok().filter(|source| home.has_source && source.is_whole())
}

fn take_in_replies(context: &Context<'_>, home: &Change, stored: &mut CarryOver) {
    let reply = |question| identify::answer(context, question);
    let Some(Ok(next)) = reply(Question::ClaimCleared).or(reply(Question::ClaimContent)) else {
        return;
    };
    let source = source(context, home);
    if source.is_some() && next.stray_entry().is_some() {
        return;
    }
    let was_whole = !home.from.id.is_empty()
        || home::has_served(context)
        || matches!(stored.stage, CopyStage::Checked | CopyStage::Missing);
    let may_go_back = context.jenkins.spec.lifecycle.allow_downgrade;
    let is_older = |source| {
        !may_go_back && next.is_older_than(source, &home.to.label(), &context.jenkins.name)
    };
    // Such a claim has been restored with its cluster, and so has another UID.
    let is_the_same = home.from.place.has_folder_of(&home.to) && next.id == home.from.id;
    stored.stage = match source {
        Some(_) if next.is_free && stored.stage == CopyStage::Checked => CopyStage::Checked,
        Some(_) if next.is_free => CopyStage::Reserved,
        Some(source) if is_older(source) => CopyStage::Older,
        Some(_) => CopyStage::Occupied,
        None if is_the_same && next.is_whole() => CopyStage::Done,
        None if home.has_source && was_whole => CopyStage::Missing,
        None => CopyStage::Empty,
    };
    let beside = source.map(|source| next.entries_beside(source)).unwrap_or_default();
    stored.found = match stored.stage {
        CopyStage::Older if beside.is_empty() => Some(format!("an older home{}", next.last_run())),
        CopyStage::Older => Some(format!(
            "an older home{}, along with `{}`, which the present home lacks",
            next.last_run(),
            beside.join("`, `")
        )),
        CopyStage::Occupied => Some(format!("another home{}", next.last_run())),
        _ => None,
    };
    let started_on = source.filter(|_| stored.stage != CopyStage::Occupied).unwrap_or(next);
    stored.written_by.clone_from(&started_on.written_by);
}

fn correct(home: &mut Change, stored: &CarryOver) {
    home.fate = match stored.stage {
        CopyStage::Started => return,
        CopyStage::Occupied => home.without_a_copy(),
        CopyStage::Missing => Fate::Lost,
        CopyStage::Empty if home.has_source => Fate::Empty,
        CopyStage::Done if !home.has_source => Fate::Kept,
        _ => home.fate,
    };
    home.may_be_taken = false;
    home.found.clone_from(&stored.found);
    home.written_by.clone_from(&stored.written_by);
}
