//! Turns a passage through the gates into steps, up to those that stop Jenkins.

use serde_json::Value;

use super::{AllGatesPassed, Hold, Passage, Restart, Verdict};
use crate::reconcile::way_back::history;
use crate::reconcile::{notify, takeover};
use crate::spec::Workload;
use crate::steps::builder::{PlanBuilder, StopSteps};
use crate::steps::workload;

/// Where a passage has left the plan.
pub(in crate::reconcile) enum Position {
    Passed(AllGatesPassed),
    /// At the gate with this name. All further steps are a forecast.
    At(&'static str),
    /// Nothing is under way.
    Idle,
}

impl Passage {
    /// Stores what the gates have noted, and adds the steps of the one that is at work.
    pub(in crate::reconcile) fn enter(self, out: &mut PlanBuilder<'_>) -> Position {
        *out.state = self.state;
        match self.verdict {
            Verdict::Passed(proof) => Position::Passed(proof),
            Verdict::Held(Hold { gate, steps, forecast }) => {
                out.extend(steps);
                out.begin_forecast();
                out.extend(forecast);
                Position::At(gate)
            }
            Verdict::NotBefore(_) | Verdict::Refused(_) => Position::Idle,
        }
    }
}

impl Position {
    pub(in crate::reconcile) fn gate(&self) -> Option<&'static str> {
        match self {
            Self::At(gate) => Some(gate),
            Self::Passed(_) | Self::Idle => None,
        }
    }

    /// Adds steps that stop Jenkins. Without the proof, they are only a forecast.
    pub(in crate::reconcile) fn stop(self, steps: StopSteps, out: &mut PlanBuilder<'_>) {
        match self {
            Self::Passed(proof) => out.stop_jenkins(proof, steps),
            Self::At(_) | Self::Idle => out.forecast(steps),
        }
    }
}

/// Adds the steps that announce the restart and replace the Pod.
pub(in crate::reconcile) fn replace_pod(
    restart: &Restart<'_>,
    position: Position,
    wanted: &Value,
    out: &mut PlanBuilder<'_>,
) {
    let Restart { context, live, decided, .. } = restart;
    let mut wanted = wanted.clone();
    // A workload would make the new Pod by itself, so it is scaled to 0 until the work is done.
    let has_work_left = !matches!(restart.while_stopped(&out.state).verdict, Verdict::Passed(_));
    let is_deleted = decided.home.is_between_claims() && live.sole_controller().is_some();
    let is_applied = live.workload != Workload::Pod && live.old_workloads.is_empty() && !is_deleted;
    if has_work_left && is_applied {
        wanted["spec"]["replicas"] = 0.into();
    }
    let replacement = takeover::replace_inherited(live, &wanted)
        .filter(|_| !is_deleted)
        .unwrap_or_else(|| workload::replacement(context, live, decided, &wanted, &out.state));
    decided.record.iter().for_each(|record| record.clone().store(&mut out.state));
    history::note_restart(context, live, decided, &mut out.state);
    notify::of_decision(context, live, decided, out);
    position.stop(replacement, out);
}
