//! Collects the steps of one plan, and stores the state between them.

use crate::observe::context::Context;
use crate::observe::state::StateStore;
use crate::plan::{Action, Step};

/// No step is ever taken out: the first save of the state is the plan's lock against a stale
/// snapshot.
pub(crate) struct PlanBuilder<'a> {
    pub(crate) memory: StateStore<'a>,
    context: &'a Context<'a>,
    steps: Vec<Step>,
}

impl<'a> PlanBuilder<'a> {
    pub(crate) fn new(context: &'a Context<'a>) -> Self {
        Self { memory: StateStore::load(context), context, steps: Vec::new() }
    }

    pub(crate) fn push(&mut self, step: Step) {
        self.steps.push(step);
    }

    pub(crate) fn extend(&mut self, steps: impl IntoIterator<Item = Step>) {
        self.steps.extend(steps);
    }

    /// Stores the state at this point of the plan, if it has changed.
    pub(crate) fn checkpoint(&mut self) {
        self.steps.extend(self.memory.save(self.context));
    }

    /// Adds the status, which is known last but must not wait for what takes long. It stays after
    /// a question to Jenkins, whose answer would change it back.
    pub(crate) fn push_before_slow_steps(&mut self, step: Step) {
        let is_slow = |step: &Step| matches!(step.action, Action::Wait | Action::RunScript { .. });
        let position = self.steps.iter().position(is_slow).unwrap_or(self.steps.len());
        self.steps.insert(position, step);
    }

    pub(crate) fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub(crate) fn into_steps(self) -> Vec<Step> {
        self.steps
    }
}
