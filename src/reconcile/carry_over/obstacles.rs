//! What keeps a home from being copied.

use serde_json::Value;

use super::{Move, helpers};
use crate::json::{Timestamp, ValueExt};
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::home::LastHome;
use crate::observe::live;
use crate::plan::{Problem, ProblemCode};
use crate::reconcile::restart::Restart;
use crate::steps::health;

/// For a volume to be made and an image to be pulled.
const START_SECONDS: i64 = 600;
/// For a claim without a StorageClass to be bound by hand, and for a registry to recover.
const HOPELESS_START_SECONDS: i64 = 20;

pub(super) fn failed(moving: &Move<'_>, cause: &str) -> Problem {
    let claim = moving.home.to.label();
    with_next_step(moving, format!("the home cannot be copied to the claim {claim}: {cause}"))
}

/// While Jenkins is stopped, the next step includes the ways to get it back.
pub(super) fn with_next_step(moving: &Move<'_>, message: String) -> Problem {
    let problem = Problem::new(ProblemCode::CopyFailed, message);
    if moving.jenkins_pod.is_some() {
        return problem;
    }
    problem.help(format!(
        "Jenkins is stopped: fix the cause and apply again, or take the edit back to start Jenkins \
         on its old home; to start without that home, set `spec.lifecycle.allowDowngrade: true` and {}",
        LastHome::forget_by_hand(moving.context)
    ))
}

/// Fails if a Pod that mounts a claim has ended or does not start.
pub(super) fn check(moving: &Move<'_>, now: Timestamp) -> Result<(), Problem> {
    let context = moving.context;
    let wanted = moving.wanted_pods();
    let mut pods = wanted.iter().filter_map(|pod| helpers::current(context, pod));
    let Some(pod) = pods.find(|pod| is_stuck(context, pod, now)) else { return Ok(()) };
    let start = format!("the Pod {} is not running", pod.name());
    let problems = health::problems_of(context, pod).into_iter().map(|it| it.sentence());
    Err(failed(moving, &[start].into_iter().chain(problems).collect::<Vec<_>>().join("; ")))
}

fn is_stuck(context: &Context<'_>, pod: &Value, now: Timestamp) -> bool {
    let claim =
        pod["spec"]["volumes"].items().iter().find_map(|it| it.get("persistentVolumeClaim"));
    let claim = claim.and_then(|it| context.get(Kind::CLAIM, it["claimName"].text()));
    let mut statuses = pod["status"]["containerStatuses"].items().iter();
    let lacks_image = statuses.any(|it| it["state"]["waiting"]["reason"].text().contains("Image"));
    let is_hopeless = claim.is_none_or(health::lacks_a_class) || lacks_image;
    let limit = if is_hopeless { HOPELESS_START_SECONDS } else { START_SECONDS };
    let created = pod.metadata("creationTimestamp").timestamp().unwrap_or(now);
    let is_late = now.as_second() - created.as_second() > limit;
    live::has_ended(pod) || (is_late && !helpers::is_running(pod))
}

pub(super) fn cannot_read(&Restart { context, live, .. }: &Restart<'_>) -> Problem {
    let running = live.controller.or(live.pod).or(live.to_delete().first().copied());
    let object = running.map(|it| format!("{} {}", it.kind().to_ascii_lowercase(), it.name()));
    let help = format!(
        "wait for that container, or to go on without a copy, run `kubectl -n {} delete {}`",
        context.namespace,
        object.unwrap_or_default()
    );
    let message = "the home cannot be copied while the Jenkins container is not running";
    Problem::new(ProblemCode::CopyFailed, message).help(help)
}
