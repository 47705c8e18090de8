//! The gate `rollout`: a workload whose rollouts are paused would bring the old Pod back.

use super::{Gate, Restart};
use crate::observe::state::StateStore;
use crate::plan::{Problem, ProblemCode};

pub(super) fn gate(&Restart { live, .. }: &Restart<'_>, _: &mut StateStore<'_>) -> Gate {
    if !live.is_paused() || live.sole_controller().is_none() {
        return Gate::Open;
    }
    let message = format!("the rollouts of the {} are paused", live.workload.kind());
    Gate::Refuse(Problem::new(ProblemCode::RolloutPaused, message))
}
