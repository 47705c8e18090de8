//! The gates that copy the home to its new claim.
//!
//! A Pod of jenkube's mounts that claim. The first copy is made while builds run, and compares
//! checksums. The last is made after the wait for builds, and brings what has changed since. Each
//! pass sends only what the claim lacks, so any of them can be stopped and made again.

mod obstacles;
mod passes;

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

pub(super) use self::passes::has_just_run;
use self::passes::{Phase, Progress};
use super::Goal;
use super::restart::{Gate, Restart};
use crate::decide::PodDecision;
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::home::{self, Fate};
use crate::observe::live::{self, LiveWorkload};
use crate::observe::reply::Reply;
use crate::observe::state::{CarryOver, CopyFailure, CopyStage, StateStore};
use crate::plan::{Problem, ProblemCode, Question, Step, WaitFor};
use crate::render::copy::{self, SPEC_ANNOTATION};
use crate::render::inventory::COPY_POD;
use crate::spec::layout::OWNER_LABEL;

/// After a failure, the controller waits this long unless the spec changes.
const RETRY_SECONDS: i64 = 300;

/// The Pod that mounts the new claim, if it exists.
pub(super) fn copy_pod<'a>(context: &Context<'a>) -> Option<&'a Value> {
    let is_own = |pod: &&Value| pod.metadata("labels")[OWNER_LABEL] == context.jenkins.name;
    context.get_owned(&COPY_POD).filter(is_own)
}

fn wanted_copy_pod(context: &Context<'_>) -> Value {
    context.placed(copy::pod(context.jenkins, context.template))
}

/// The copy Pod, unless it is being deleted or was made for another spec.
fn current_copy_pod<'a>(context: &Context<'a>) -> Option<&'a Value> {
    let digest = |pod: &Value| pod.metadata("annotations")[SPEC_ANNOTATION].clone();
    let is_current = |pod: &&Value| digest(pod) == digest(&wanted_copy_pod(context));
    copy_pod(context).filter(|pod| !pod.is_terminating()).filter(is_current)
}

/// The stored copy of the home of `pod` to the spec's claim.
fn stored_copy(context: &Context<'_>, pod: &Value, state: &StateStore<'_>) -> Option<CarryOver> {
    let is_this = |it: &CarryOver| {
        it.home == home::identity(context, pod) && it.claim == context.jenkins.intent.home_claim
    };
    state.carry_over.clone().filter(is_this)
}

/// Whether the spec's claim has been found to hold another home.
fn is_occupied(context: &Context<'_>, pod: &Value, state: &StateStore<'_>) -> bool {
    context.snapshot.reply(Question::ClaimContent) == Some(Ok(&Reply::Claim { is_free: false }))
        || stored_copy(context, pod, state).is_some_and(|it| it.stage == CopyStage::Occupied)
}

/// Corrects the decision where there is nothing to copy, or the copy cannot take place.
pub(super) fn correct_forecast(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &mut PodDecision,
    state: &StateStore<'_>,
) {
    let (Fate::CarriedOver, Some(subject)) = (decided.home, live.subject()) else { return };
    let pod = live.any_pod().filter(|pod| !pod.is_terminating());
    let old_claim = home::claim_of(subject).map(|name| context.get(Kind::CLAIM, name));
    let is_empty = match old_claim {
        Some(claim) => claim.is_none_or(|claim| claim["status"]["phase"] == "Pending"),
        None => pod.is_none_or(|pod| !live::has_started(pod)),
    };
    let is_unreadable = |pod| {
        let has_begun = stored_copy(context, pod, state).is_some();
        old_claim.is_none() && !has_begun && !live::is_jenkins_running(pod)
    };
    decided.home = match pod {
        _ if is_empty => Fate::Empty,
        Some(pod) if is_unreadable(pod) || is_occupied(context, pod, state) => {
            home::without_a_copy(pod)
        }
        _ => Fate::CarriedOver,
    };
}

/// The gate that comes before the wait for builds.
pub(super) fn first_copy(restart: &Restart<'_>, state: &mut StateStore<'_>) -> Gate {
    let Restart { context, live, decided, .. } = restart;
    let old = live.any_pod().filter(|pod| !pod.is_terminating());
    let is_occupied = old.is_some_and(|old| is_occupied(context, old, state));
    if decided.home != Fate::CarriedOver && !is_occupied {
        return Gate::after(release_claim(context));
    }
    let Some(old) = old else { return Gate::Refuse(obstacles::cannot_read(restart)) };
    let (true, Some(now)) = (state.is_readable(), context.now()) else {
        let message = "jenkube cannot read its state ConfigMap, and so cannot copy the home";
        return Gate::Refuse(Problem::new(ProblemCode::UnreadableState, message));
    };
    let anew = CarryOver {
        home: home::identity(context, old),
        claim: context.jenkins.intent.home_claim.clone(),
        since: now,
        stage: CopyStage::Started,
        failure: None,
    };
    let stored = stored_copy(context, old, state).unwrap_or(anew);
    let stored = state.carry_over.insert(stored);
    if is_rolling_out(restart, stored) {
        return Gate::Open;
    }
    if let Some(failure) = stored.failure.as_ref().filter(|it| is_too_recent(restart, it, now)) {
        return Gate::Refuse(obstacles::recalled(restart, failure));
    }
    let earlier = stored.failure.take();
    let steps = if is_occupied {
        stored.stage = CopyStage::Occupied;
        obstacles::may_start_with_the_other_home(restart, old).map(|()| release_claim(context))
    } else {
        steps_of_the_first(restart, old, stored, now)
    };
    steps.map_or_else(|problem| fail(context, stored, earlier, problem), Gate::after)
}

fn steps_of_the_first(
    restart: &Restart<'_>,
    old: &Value,
    stored: &mut CarryOver,
    now: Timestamp,
) -> Result<Vec<Step>, Problem> {
    let context = restart.context;
    obstacles::check(restart, old, stored, now)?;
    let wanted = wanted_copy_pod(context);
    let helper = current_copy_pod(context);
    let mut steps = Vec::new();
    if helper.is_none() {
        steps.extend(release_claim(context));
        let create = Step::create(&wanted, false).housekeeping_if(true);
        steps.push(create.because("to mount the home's new claim"));
    }
    if helper.is_none_or(|pod| !live::is_running(pod, copy::CONTAINER)) {
        steps.push(Step::wait(&wanted, WaitFor::ClaimMounted));
    }
    if stored.stage == CopyStage::Started {
        let helper = helper.unwrap_or(&wanted);
        match passes::next(context, Phase::First, old, helper, stored)? {
            Progress::Complete => stored.stage = CopyStage::Checked,
            Progress::Needs(pass) => {
                steps.extend(passes::open(context, old, helper, stored));
                steps.push(*pass);
            }
        }
    }
    Ok(steps)
}

/// The gate that comes just before the old Pod is stopped.
pub(super) fn last_copy(restart: &Restart<'_>, state: &mut StateStore<'_>) -> Gate {
    let Restart { context, live, decided, .. } = restart;
    if decided.home != Fate::CarriedOver {
        return Gate::Open;
    }
    let (Some(old), Some(stored)) = (live.any_pod(), &mut state.carry_over) else {
        return Gate::Refuse(obstacles::cannot_read(restart));
    };
    if is_rolling_out(restart, stored) {
        return Gate::Open;
    }
    let wanted = wanted_copy_pod(context);
    match passes::next(context, Phase::Last, old, copy_pod(context).unwrap_or(&wanted), stored) {
        Ok(Progress::Needs(pass)) => Gate::Work(vec![*pass]),
        Ok(Progress::Complete) => {
            stored.stage = CopyStage::Done;
            Gate::Open
        }
        Err(problem) => fail(context, stored, None, problem),
    }
}

/// The gate after the stop: the new Pod is made only once no other Pod mounts its claim.
pub(super) fn release(restart: &Restart<'_>, _: &mut StateStore<'_>) -> Gate {
    Gate::after(release_claim(restart.context))
}

/// Whether the copy is done, and Kubernetes has been told to replace the Pod.
fn is_rolling_out(restart: &Restart<'_>, stored: &CarryOver) -> bool {
    let has_new_home = |template| home::is_kept(restart.context, template);
    stored.stage == CopyStage::Done && restart.live.template().is_some_and(has_new_home)
}

fn generation(context: &Context<'_>) -> Option<i64> {
    context.stored_resource()?.metadata("generation").as_i64()
}

fn is_too_recent(restart: &Restart<'_>, failure: &CopyFailure, now: Timestamp) -> bool {
    restart.goal == Goal::Control
        && failure.generation == generation(restart.context)
        && now.as_second() - failure.time.as_second() < RETRY_SECONDS
}

/// Notes the failure, so that the next try starts with a first copy, and refuses the restart.
fn fail(
    context: &Context<'_>,
    stored: &mut CarryOver,
    earlier: Option<CopyFailure>,
    problem: Problem,
) -> Gate {
    let cause = context.redact(&problem.message);
    let same = earlier.filter(|earlier| earlier.cause == cause).map(|earlier| earlier.time);
    let time = same.or(context.now()).unwrap_or(stored.since);
    stored.stage = CopyStage::Started;
    stored.failure =
        Some(CopyFailure { cause: cause.clone(), time, generation: generation(context) });
    Gate::Refuse(Problem { message: cause, ..problem })
}

/// The steps that delete the Pod that mounts the new claim, and wait until it is gone.
pub(super) fn release_claim(context: &Context<'_>) -> Vec<Step> {
    let Some(pod) = copy_pod(context) else { return Vec::new() };
    let delete = (!pod.is_terminating()).then(|| Step::delete(pod).housekeeping_if(true));
    delete.into_iter().chain([Step::wait(pod, WaitFor::ClaimReleased)]).collect()
}
