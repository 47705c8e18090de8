//! What keeps a home from being copied.

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::current_copy_pod;
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::state::{CarryOver, CopyFailure, CopyStage};
use crate::observe::{home, live};
use crate::plan::{Problem, ProblemCode, Question};
use crate::reconcile::Goal;
use crate::reconcile::restart::{Restart, consent};
use crate::render::copy;
use crate::steps::health;

/// For a volume to be made and an image to be pulled.
const START_SECONDS: i64 = 600;
/// For a claim without a StorageClass to be bound by hand, and for a registry to recover.
const HOPELESS_START_SECONDS: i64 = 20;
const NOT_RUNNING: &str = "the home cannot be copied while the Jenkins container is not running";

pub(super) fn failed(context: &Context<'_>, cause: &str) -> Problem {
    let claim = &context.jenkins.intent.home_claim;
    let message = format!("the home cannot be copied to the claim {claim}: {cause}");
    Problem::new(ProblemCode::CopyFailed, message)
}

/// Fails if the copy Pod is stuck, the new claim cannot be opened, or the old home cannot be read.
pub(super) fn check(
    restart: &Restart<'_>,
    old: &Value,
    stored: &CarryOver,
    now: Timestamp,
) -> Result<(), Problem> {
    let context = restart.context;
    if let Some(cause) = stuck_copy_pod(context, now) {
        return Err(failed(context, &cause));
    }
    let opened = context.snapshot.reply(Question::ClaimContent).transpose();
    let opened = opened.map_err(|failure| failed(context, &failure.cause))?;
    let is_free = opened.is_some() || stored.stage != CopyStage::Started;
    if is_free && !live::is_jenkins_running(old) {
        return Err(cannot_read(restart));
    }
    Ok(())
}

fn stuck_copy_pod(context: &Context<'_>, now: Timestamp) -> Option<String> {
    let pod = current_copy_pod(context)?;
    let claim = context.get(Kind::CLAIM, &context.jenkins.intent.home_claim);
    let waiting = live::container_state(pod, copy::CONTAINER)["waiting"]["reason"].text();
    let is_hopeless = claim.is_some_and(health::lacks_a_class) || waiting.contains("Image");
    let limit = if is_hopeless { HOPELESS_START_SECONDS } else { START_SECONDS };
    let age = now.as_second() - pod.metadata("creationTimestamp").timestamp()?.as_second();
    let is_stuck = live::has_ended(pod) || (age > limit && !live::is_running(pod, copy::CONTAINER));
    is_stuck.then(|| {
        let start = format!("the Pod {} is not running", pod.name());
        let problems = health::problems_of(context, pod).into_iter().map(|it| it.sentence());
        [start].into_iter().chain(problems).collect::<Vec<_>>().join("; ")
    })
}

/// Leaving a claim loses nothing. Leaving a throwaway home does, so that takes a person and a claim
/// that they named.
pub(super) fn may_start_with_the_other_home(
    restart: &Restart<'_>,
    old: &Value,
) -> Result<(), Problem> {
    let jenkins = restart.context.jenkins;
    let is_named =
        jenkins.spec.persistence.as_ref().is_some_and(|it| !it.existing_claim.is_empty());
    if home::claim_of(old).is_some() || (is_named && restart.goal != Goal::Control) {
        return Ok(());
    }
    Err(occupied(restart))
}

fn occupied(restart: &Restart<'_>) -> Problem {
    let claim = &restart.context.jenkins.intent.home_claim;
    let message = format!("the claim {claim} holds another home, which is never written over");
    Problem::new(ProblemCode::ClaimOccupied, message).help(format!(
        "to keep the running home, delete that claim or name an empty one; to drop it and start \
         with the claim's, {}",
        consent::by_hand(restart)
    ))
}

pub(super) fn cannot_read(restart: &Restart<'_>) -> Problem {
    let help = format!("wait for it, or to go on without a copy, {}", consent::by_hand(restart));
    Problem::new(ProblemCode::CopyFailed, NOT_RUNNING).help(help)
}

/// The problem that a stored failure stands for.
pub(super) fn recalled(restart: &Restart<'_>, failure: &CopyFailure) -> Problem {
    let mut known = [occupied(restart), cannot_read(restart)].into_iter();
    let same = known.find(|problem| problem.message == failure.cause);
    same.unwrap_or_else(|| Problem::new(ProblemCode::CopyFailed, failure.cause.as_str()))
}
