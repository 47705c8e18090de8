//! A restart is a row of gates. Jenkins is stopped only with the proof that all of them have passed.
//!
//! The first gate that holds the restart up is the whole executable plan. The steps of the gates
//! after it, and the stop itself, are a forecast.

mod admission;
pub(super) mod builds;
pub(super) mod consent;
pub(super) mod down;
pub(super) mod quota;
mod rollout;
pub(super) mod slot;
pub(super) mod stop;
pub(super) mod window;

use super::way_back::{backups, checkpoint};
use super::{Goal, backup, carry_over, follows, rehearsal};
use crate::decide::PodDecision;
use crate::observe::context::Context;
use crate::observe::live::LiveWorkload;
use crate::observe::state::{StateStore, StoredState};
use crate::plan::{Delay, Problem, Step};
use crate::steps::builder::Proof;

/// Each gate has the name by which the status calls it.
type Gates = [(&'static str, fn(&Restart<'_>, &mut StateStore<'_>) -> Gate)];

/// What has to pass before Jenkins is stopped for a restart, in order.
const BEFORE_STOP: &Gates = &[
    ("follows", follows::gate),
    ("window", window::gate),
    ("max-restarts", slot::gate),
    ("rollout", rollout::gate),
    ("admission", admission::gate),
    ("checkpoint", checkpoint::gate),
    ("next-home", carry_over::next_home),
    ("rehearsal", rehearsal::gate),
    ("first-copy", carry_over::first_copy),
    ("consent", consent::gate),
    ("running-backup", backups::gate),
    ("backup-retry", backup::retry),
    ("builds", builds::gate),
    ("last-backup", backup::before_restart),
    ("last-copy", carry_over::last_copy),
];

/// What has to pass while no Jenkins runs, before the new Pod is made.
const WHILE_STOPPED: &Gates = &[
    ("follows", follows::gate),
    ("rehearsal-cleanup", rehearsal::cleanup),
    ("consent", consent::gate),
    ("last-copy", carry_over::while_stopped),
    ("claim-release", carry_over::release),
];

/// What has to pass before Jenkins is stopped because the spec says `stopped`.
const BEFORE_STAYING_STOPPED: &Gates = &[
    ("backup-retry", backup::retry),
    ("builds", builds::gate),
    ("last-backup", backup::before_restart),
];

/// What has to pass before Jenkins is removed.
const BEFORE_REMOVAL: &Gates = &[("last-backup", backup::before_removal)];

/// What a gate may look at.
pub(super) struct Restart<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) goal: Goal,
    pub(super) live: &'a LiveWorkload<'a>,
    pub(super) decided: &'a PodDecision,
    /// Whether Jenkins [is down](down::is_down).
    pub(super) is_down: bool,
}

/// What one gate says of the restart. Only the first two let it go on.
pub(super) enum Gate {
    Open,
    Skipped(Why),
    /// The gate is at work or waiting, and is asked again after these steps.
    Work(Vec<Step>),
    /// The restart is put off, and the rest of the spec is applied meanwhile.
    NotBefore(Delay),
    /// The plan is blocked.
    Refuse(Problem),
}

/// Why a gate lets the restart go on without its check.
pub(super) enum Why {
    /// The plan has a note with this reason.
    Expected(&'static str),
    /// The plan has a warning, and `apply` asks again.
    Unexpected(Problem),
}

/// The proof that no gate holds Jenkins' stop up. Only this file can make one.
pub(super) struct AllGatesPassed(());

impl Proof for AllGatesPassed {}

pub(super) enum Verdict {
    Passed(AllGatesPassed),
    Held(Hold),
    NotBefore(Delay),
    Refused(Problem),
}

/// The first gate that is at work.
pub(super) struct Hold {
    pub(super) gate: &'static str,
    pub(super) steps: Vec<Step>,
    /// The steps of the later gates.
    pub(super) forecast: Vec<Step>,
}

/// How far a restart gets through a row of gates.
pub(super) struct Passage {
    pub(super) verdict: Verdict,
    /// The state as the gates leave it, without the changes of those that are only forecast.
    pub(super) state: StoredState,
    pub(super) skipped: Vec<(&'static str, Why)>,
}

impl Gate {
    /// Open if there is no step.
    pub(super) fn after(steps: Vec<Step>) -> Self {
        if steps.is_empty() { Self::Open } else { Self::Work(steps) }
    }
}

impl Restart<'_> {
    pub(super) fn before_stop(&self, state: &StateStore<'_>) -> Passage {
        self.pass(BEFORE_STOP, state)
    }

    pub(super) fn before_staying_stopped(&self, state: &StateStore<'_>) -> Passage {
        self.pass(BEFORE_STAYING_STOPPED, state)
    }

    pub(super) fn before_removal(&self, state: &StateStore<'_>) -> Passage {
        self.pass(BEFORE_REMOVAL, state)
    }

    /// The gate that keeps a stopped Jenkins from starting, if there is one.
    pub(super) fn while_stopped(&self, state: &StateStore<'_>) -> Passage {
        self.pass(WHILE_STOPPED, state)
    }

    /// Why the window, the rehearsal and the wait for builds give way, if they do.
    pub(super) fn reason_to_hurry(&self) -> Option<Why> {
        if self.live.is_rolling_out(&self.context.template.record) {
            return Some(Why::Expected("Kubernetes is replacing the Pod already"));
        }
        self.is_down.then_some(Why::Expected("Jenkins is down"))
    }

    /// Every gate is asked, so that a refusal blocks the plan before an earlier gate does any work.
    fn pass(&self, gates: &Gates, state: &StateStore<'_>) -> Passage {
        let mut state = state.clone();
        let mut skipped = Vec::new();
        let mut held: Option<(Hold, StoredState)> = None;
        for (name, gate) in gates {
            let verdict = match (gate(self, &mut state), &mut held) {
                (Gate::Open, _) => continue,
                (Gate::Skipped(why), _) => {
                    skipped.push((*name, why));
                    continue;
                }
                (Gate::Work(steps), Some((hold, _))) => {
                    hold.forecast.extend(steps);
                    continue;
                }
                (Gate::Work(steps), None) => {
                    let hold = Hold { gate: name, steps, forecast: Vec::new() };
                    held = Some((hold, state.to_stored()));
                    continue;
                }
                (Gate::NotBefore(delay), _) => Verdict::NotBefore(delay),
                (Gate::Refuse(problem), _) => Verdict::Refused(problem),
            };
            return Passage { verdict, state: state.to_stored(), skipped: Vec::new() };
        }
        match held {
            Some((hold, state)) => Passage { verdict: Verdict::Held(hold), state, skipped },
            None => {
                let verdict = Verdict::Passed(AllGatesPassed(()));
                Passage { verdict, state: state.to_stored(), skipped }
            }
        }
    }
}

impl Passage {
    /// Puts the verdict, and the reason for each skipped gate, into the decision.
    pub(super) fn inform(&self, decided: &mut PodDecision) {
        match &self.verdict {
            Verdict::Passed(_) | Verdict::Held(_) => {}
            Verdict::NotBefore(delay) => decided.schedule(delay.clone()),
            Verdict::Refused(problem) => decided.block(problem.clone()),
        }
        for (gate, why) in &self.skipped {
            match why {
                Why::Expected(reason) => {
                    decided.notes.push(format!("The gate `{gate}` is skipped, because {reason}."));
                }
                Why::Unexpected(problem) => decided.warnings.push(problem.clone()),
            }
        }
    }
}
