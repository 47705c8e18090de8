//! What `restore.recoveryOnce` costs.

use crate::decide::PodDecision;
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::home::{self, Fate};
use crate::observe::live::LiveWorkload;
use crate::observe::snapshot::Scope;
use crate::observe::state::StateStore;
use crate::plan::Loss;

/// Adds the loss, if a backup is to be restored over a home that is in use, or in place of a newer
/// backup. `has_history` is what the home or the sidecar has said.
pub(crate) fn describe_loss(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &mut PodDecision,
    state: &StateStore<'_>,
    has_history: bool,
) {
    let number = context.jenkins.spec.restore.recovery_once;
    let Some(pod) = live.any_pod() else { return };
    let is_due = match &state.backups {
        _ if context.scope() == Scope::EarlierSpec => {
            let earlier = context.get(Kind::JENKINS, &context.jenkins.name);
            earlier.is_some_and(|it| it["spec"]["restore"]["recoveryOnce"] != number)
        }
        Some(backups) => {
            let is_in_use = has_history
                || home::is_settled(context, pod, backups)
                || backups.is_unknown_in(pod);
            backups.recovered != number && (is_in_use || number < backups.last)
        }
        None => false,
    };
    let goes_on = decided.leaves_own_pod() || decided.restarts_now();
    let is_dropped =
        decided.restarts_now() && matches!(decided.home.fate, Fate::Dropped | Fate::Empty);
    if number > 0 && is_due && goes_on && !is_dropped && !pod.is_terminating() {
        decided.pod.loses.push(Loss::NewerHistory);
    }
}
