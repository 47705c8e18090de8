//! The gate `consent`. A command asks a person before Jenkins starts on less history, or before an
//! older home is set aside. The controller has only the resource to go by, so it refuses.

use serde_json::json;

use super::{Gate, Restart, Why};
use crate::json::{DIGEST_PREFIX, ValueExt, digest, to_json};
use crate::observe::context::Context;
use crate::observe::home::{Change, Fate, is_bound};
use crate::observe::live::{self, LiveWorkload};
use crate::observe::state::StateStore;
use crate::plan::{Loss, Plan, Problem, ProblemCode};
use crate::reconcile::{Goal, backup};

/// On the Jenkins resource: the [token](token) of the loss that a person has agreed to.
const ACCEPT_ANNOTATION: &str = "jenkube.io/accept";

pub(super) fn gate(restart: &Restart<'_>, state: &mut StateStore<'_>) -> Gate {
    let &Restart { context, goal, live, decided, .. } = restart;
    let home = &decided.home;
    if let Some(problem) = refusal(context, goal, live, home, state) {
        return Gate::Refuse(problem);
    }
    match occupant(home) {
        Some(problem) => Gate::Skipped(Why::Unexpected(problem)),
        None => Gate::Open,
    }
}

/// Why the controller does not go on.
pub(in crate::reconcile) fn refusal(
    context: &Context<'_>,
    goal: Goal,
    live: &LiveWorkload<'_>,
    home: &Change,
    state: &StateStore<'_>,
) -> Option<Problem> {
    if goal != Goal::Control {
        return None;
    }
    let token = token(context, home);
    let annotations = context.stored_resource().map(|it| it.metadata("annotations"));
    if annotations.is_some_and(|it| it[ACCEPT_ANNOTATION] == token) {
        return None;
    }
    let problem = occupant(home).or_else(|| loss(context, live, home, state))?;
    let help = format!(
        "{}; to go on, run `kubectl -n {} annotate --overwrite jenkins {} {ACCEPT_ANNOTATION}={token}`",
        problem.help, context.namespace, context.jenkins.name
    );
    Some(problem.help(help))
}

/// Names what the next folder holds, and what happens to that.
fn occupant(home: &Change) -> Option<Problem> {
    let start = format!("the claim {} holds {}", home.to.label(), home.found.as_ref()?);
    let problem = |end| Problem::new(ProblemCode::ClaimOccupied, format!("{start}: {end}"));
    Some(match home.fate {
        Fate::CarriedOver => {
            problem("all that is moved to `.jenkube-kept` there, and the present home is copied")
                .help(
                    "to start on the older home instead, set `spec.lifecycle.allowDowngrade: true`",
                )
        }
        _ => problem("Jenkins starts with that, in place of its present home"),
    })
}

/// The loss that the spec does not ask for.
fn loss(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    home: &Change,
    state: &StateStore<'_>,
) -> Option<Problem> {
    let spec = &context.jenkins.spec;
    // The kubelet removes the volumes of a Pod that has ended.
    let pod = live.any_pod().filter(|pod| !live::has_ended(pod) && live::has_started(pod));
    let has_history = !home.from.place.claim.is_empty()
        || pod.is_some_and(|pod| !backup::awaits_restore(context, pod, state));
    let is_asked_for = spec.master.home_volume.is_some();
    let is_back = home.from.place.has_folder_of(&home.to) && is_bound(context, &home.to.claim);
    let (code, message) = match home.fate {
        _ if !home.hidden.is_empty() => {
            let paths = home.hidden.join("`, `");
            let message = format!("Jenkins would no longer see what `{paths}` in its home has");
            (ProblemCode::HomeHidden, message)
        }
        // A claim of that name is there, and the next gate looks whether it has the home.
        Fate::Lost if is_back && home.may_be_taken => return None,
        Fate::Lost if !spec.has_restore() && spec.restore_from().is_none() && !is_asked_for => {
            let claim = home.from.place.label();
            (ProblemCode::HomeLost, format!("the claim {claim} is gone, or no longer has the home"))
        }
        Fate::Dropped if has_history && !is_asked_for => {
            let cause = "it cannot be copied while the Jenkins container is not running";
            (ProblemCode::HomeDropped, format!("that would drop the home, and {cause}"))
        }
        _ => return None,
    };
    Some(Problem::new(code, message))
}

/// Stands for one loss under one version of the spec, so that an old annotation agrees to no other.
fn token(context: &Context<'_>, home: &Change) -> String {
    let resource = context.stored_resource();
    let version = resource.map(|it| json!([it.uid(), it.metadata("generation")]));
    let fate = format!("{:?}", home.fate);
    let loss = json!([version, home.from.uid, fate, home.hidden, home.found.is_some()]);
    digest(&to_json(&loss))[DIGEST_PREFIX.len()..][..8].to_owned()
}

/// Makes each loss of history, and each gate that was skipped unexpectedly, a question of its own,
/// also where the restart has been agreed to. A key stays the same when the Pod has gone.
pub(in crate::reconcile) fn note_what_is_at_stake(plan: &mut Plan, home: &Change) {
    let pod = plan.health.as_ref().and_then(|health| health.pod_uid.as_deref()).unwrap_or_default();
    let volume = if home.from.uid.is_empty() { pod } else { &home.from.uid };
    let losses = plan.pod.loses.iter().filter_map(|loss| match loss {
        Loss::RunningBuilds => None,
        Loss::Home => Some(format!("{volume}/{:?}/{}", home.fate, home.hidden.join(","))),
        _ => Some(format!("{volume}/{loss:?}")),
    });
    let skipped = plan.warnings.iter().map(|warning| format!("{volume}/{}", warning.code));
    plan.risks = losses.chain(skipped).collect();
}
