//! The gate `consent`. A command asks a person before it destroys history. The controller has only
//! the spec to go by, so it refuses.

use super::{Gate, Restart};
use crate::json::ValueExt;
use crate::observe::home::Fate;
use crate::observe::live;
use crate::observe::state::StateStore;
use crate::plan::{Loss, Plan, Problem, ProblemCode};
use crate::reconcile::{Goal, backup};

pub(super) fn gate(restart: &Restart<'_>, state: &mut StateStore<'_>) -> Gate {
    let &Restart { context, goal, live, decided, .. } = restart;
    let spec = &context.jenkins.spec;
    let is_throwaway = context.jenkins.intent.home_claim.is_empty();
    let is_asked_for = spec.master.home_volume.is_some()
        || (is_throwaway && spec.backup.make_backup_before_pod_deletion == Some(false));
    // The kubelet removes the volumes of a Pod that has ended.
    let pod = live.any_pod().filter(|pod| !live::has_ended(pod) && live::has_started(pod));
    let has_history = pod.is_some_and(|pod| !backup::awaits_restore(context, pod, state));
    if goal != Goal::Control || decided.home != Fate::Dropped || is_asked_for || !has_history {
        return Gate::Open;
    }
    let (cause, remedy) = if is_throwaway {
        ("no backup of it can be made", "set `spec.persistence: {}` to have it copied to a claim")
    } else {
        ("it cannot be copied while the Jenkins container is not running", "wait for that")
    };
    let message = format!("that would drop the home, and {cause}");
    let help = format!("{remedy}, or to go on without the home, {}", by_hand(restart));
    Gate::Refuse(Problem::new(ProblemCode::HomeDropped, message).help(help))
}

/// The command with which a person ends the old Jenkins.
pub(in crate::reconcile) fn by_hand(&Restart { context, live, .. }: &Restart<'_>) -> String {
    let running = live.controller.or(live.pod).or(live.to_delete().first().copied());
    let object = running.map(|it| format!("{} {}", it.kind().to_lowercase(), it.name()));
    format!("run `kubectl -n {} delete {}`", context.namespace, object.unwrap_or_default())
}

/// Makes each loss of history, and each gate that was skipped unexpectedly, a question of its own,
/// also where the restart has been agreed to.
pub(in crate::reconcile) fn note_what_is_at_stake(plan: &mut Plan) {
    let pod = plan.health.as_ref().and_then(|health| health.pod_uid.as_deref()).unwrap_or_default();
    let destroyed = plan.pod.loses.iter().filter(|loss| **loss != Loss::RunningBuilds);
    let losses = destroyed.map(|loss| format!("{pod}/{loss:?}"));
    let skipped = plan.warnings.iter().map(|warning| format!("{pod}/{}", warning.code));
    plan.risks = losses.chain(skipped).collect();
}
