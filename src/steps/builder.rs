//! Collects the steps of one plan, and is the only code that stores the state.

use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::state::StateStore;
use crate::plan::{Action, Question, Step};

/// A change to `state` is stored before the next step, or at the end of the plan.
///
/// No step is ever taken out, because the first save of the state is what makes a plan from a stale
/// snapshot fail.
pub(crate) struct PlanBuilder<'a> {
    pub(crate) state: StateStore<'a>,
    context: &'a Context<'a>,
    steps: Vec<Step>,
    /// Whether further steps are only shown, and never executed.
    is_forecasting: bool,
}

/// Steps that stop Jenkins. A plan can show them, but only a [`Proof`] has them executed.
pub(crate) struct StopSteps(Vec<Step>);

impl StopSteps {
    pub(crate) fn new(steps: Vec<Step>) -> Self {
        Self(steps)
    }
}

/// The proof that the gates before a stop have passed. Its one implementation is beside those gates.
pub(crate) trait Proof {}

impl<'a> PlanBuilder<'a> {
    pub(crate) fn new(context: &'a Context<'a>) -> Self {
        Self { state: StateStore::load(context), context, steps: Vec::new(), is_forecasting: false }
    }

    pub(crate) fn push(&mut self, step: Step) {
        debug_assert!(!self.stops_jenkins(&step), "{} needs `stop_jenkins`", step.description());
        self.add(step);
    }

    pub(crate) fn extend(&mut self, steps: impl IntoIterator<Item = Step>) {
        steps.into_iter().for_each(|step| self.push(step));
    }

    pub(crate) fn stop_jenkins(&mut self, _: impl Proof, StopSteps(steps): StopSteps) {
        steps.into_iter().for_each(|step| self.add(step));
    }

    /// Shows how Jenkins will be stopped. These steps, and all after them, are never executed.
    pub(crate) fn forecast(&mut self, StopSteps(steps): StopSteps) {
        self.begin_forecast();
        steps.into_iter().for_each(|step| self.add(step));
    }

    pub(crate) fn begin_forecast(&mut self) {
        self.save();
        self.is_forecasting = true;
    }

    fn add(&mut self, step: Step) {
        self.save();
        self.steps.push(Step { is_forecast: self.is_forecasting, ..step });
    }

    fn save(&mut self) {
        let step = self.state.save(self.context);
        self.steps.extend(step.map(|step| Step { is_forecast: self.is_forecasting, ..step }));
    }

    /// Whether the step deletes or replaces Jenkins' Pod or its workload.
    fn stops_jenkins(&self, step: &Step) -> bool {
        let kinds = [Kind::POD, Kind::STATEFUL_SET, Kind::DEPLOYMENT];
        matches!(step.action, Action::Delete { .. } | Action::Apply { .. })
            && kinds.iter().any(|kind| kind.name == step.kind)
            && step.name.starts_with(&self.context.layout().workload())
    }

    /// Adds the status, which is known last but must not wait for what takes long. It stays after
    /// a question to Jenkins, whose answer would change it back.
    pub(crate) fn push_before_slow_steps(&mut self, step: Step) {
        self.save();
        let is_at_a_gate = self.is_forecasting;
        let is_slow = |step: &Step| {
            matches!(step.action, Action::Wait | Action::RunScript { .. } | Action::CopyHome { .. })
                || (is_at_a_gate && matches!(step.asks, Some(Question::Backup(_))))
        };
        let position = self.steps.iter().position(is_slow).unwrap_or(self.steps.len());
        let is_forecast = self.steps[..position].iter().any(|it| it.is_forecast);
        self.steps.insert(position, Step { is_forecast, ..step });
    }

    /// Adds steps ahead of the wait that ends the plan so far, since no step after a wait is executed.
    pub(crate) fn before_the_last_wait(&mut self, add: impl FnOnce(&mut Self)) {
        self.save();
        let wait = self.steps.pop_if(|step| step.is_wait());
        add(self);
        self.save();
        self.steps.extend(wait);
    }

    /// How many steps there are so far.
    pub(crate) fn count(&mut self) -> usize {
        self.save();
        self.steps.len()
    }

    /// Whether any step from this one on has work for Jenkins, or a question. The state is no work.
    pub(crate) fn has_work_from(&self, first_step: usize) -> bool {
        let state = self.context.layout().state();
        self.steps.iter().skip(first_step).any(|step| !step.is_repeat && step.name != state)
    }

    pub(crate) fn ends_with_a_wait(&self) -> bool {
        self.steps.last().is_some_and(Step::is_wait)
    }

    pub(crate) fn into_steps(mut self) -> Vec<Step> {
        self.save();
        self.steps
    }
}
