//! Rounds, one after another, until a goal is reached: what `apply` and `delete` do.

use std::collections::BTreeSet;
use std::time::Duration;

use super::lock::{self, Writer};
use super::{Attempts, Backend, Cause, Depth, Error, Retry, Round, RoundResult};
use crate::plan::{Action, Decision, Plan, Plans, Problem, Rule, Stage, Step, WaitFor};
use crate::reconcile::{Access, Flags, Goal, Target};

/// How long the kubelet may take to bring a new password into a running Pod.
const PASSWORD_DELAY_SECONDS: i64 = 150;
/// How long a controller's status may lag behind what was just stored.
const STATUS_DELAY_SECONDS: i64 = 5;

/// What may be restarted or deleted.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Consent {
    /// Whatever the plans say.
    All,
    /// The objects with these UIDs, from [`Plan::at_stake`].
    Only(BTreeSet<String>),
}

/// News on the way to a goal.
#[derive(Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// This step is done or, if it is a wait, has begun.
    Step(&'a Step),
    /// The home is being copied, and this pass has sent so many bytes.
    Copied(u64),
    /// A line that the Pod of a backup or a restore has printed.
    Output(&'a str),
    /// Something holds Jenkins up, or failed and is tried again.
    Problem(&'a str),
}

/// How [`Convergence::run`] ended.
#[derive(Debug)]
#[non_exhaustive]
pub enum Outcome {
    /// Jenkins is ready, or is gone.
    Reached(Box<Access>),
    /// Jenkins is stopped, as its spec says.
    Stopped,
    /// Everything is under way, and was not waited for.
    Started,
    /// This plan puts more at stake than was agreed to. Nothing of it has run.
    NeedsConsent(Plans),
}

/// The way to one goal for one Jenkins.
pub struct Convergence<'a, B> {
    backend: &'a B,
    target: &'a Target<'a>,
    goal: Goal,
    /// Those of the first goal.
    flags: Flags,
    attempts: Attempts,
    /// Whether to wait until Jenkins is ready, or gone.
    pub waits: bool,
    /// Nothing, at first.
    pub consent: Consent,
    first_pod: FirstPod,
    /// A Pod has been made from this spec, and no plan since has replaced it.
    has_delivered: bool,
    /// Whether a step has changed anything.
    has_acted: bool,
    writer: Writer,
    /// When the input was stored.
    stored_at: Option<i64>,
    password_written_at: Option<i64>,
    log: Log,
    /// What holds things up at present.
    obstacle: Option<String>,
}

/// What the first plan that ran found.
enum FirstPod {
    NotPlanned,
    Found { uid: Option<String> },
}

/// Keeps a step or a problem that recurs during a wait from being reported again.
#[derive(Default)]
struct Log {
    last_step: Option<String>,
    reported: BTreeSet<String>,
    warnings: BTreeSet<String>,
}

impl<'a, B: Backend> Convergence<'a, B> {
    /// Nothing happens until [`Self::run`].
    pub fn new(backend: &'a B, target: &'a Target<'a>, goal: Goal) -> Self {
        Self {
            backend,
            target,
            goal,
            flags: goal.flags(),
            attempts: Attempts::default(),
            waits: true,
            consent: Consent::Only(BTreeSet::new()),
            first_pod: FirstPod::NotPlanned,
            has_delivered: false,
            has_acted: false,
            writer: Writer::default(),
            stored_at: None,
            password_written_at: None,
            log: Log::default(),
            obstacle: None,
        }
    }

    /// It is safe to drop this at any point, and to run it again.
    pub async fn run(
        &mut self,
        limit: Duration,
        mut report: impl FnMut(Progress<'_>),
    ) -> Result<Outcome, Error> {
        match self.backend.timeout(limit, self.rounds(&mut report)).await {
            Some(outcome) => outcome,
            None => Err(self.timed_out(limit).await),
        }
    }

    /// Calls off a restart that was being prepared, and releases the lock.
    pub async fn abandon(&self) -> Result<(), Error> {
        if self.has_acted || self.flags != Flags::default() {
            let round = Round::new(self.backend, self.target, Goal::Maintain(self.flags));
            round.clean_up(self.writer.clone(), None).await?;
        }
        Ok(())
    }

    async fn rounds(&mut self, report: &mut impl FnMut(Progress<'_>)) -> Result<Outcome, Error> {
        let mut idle_rounds = 0;
        loop {
            let before = self.log.last_step.clone();
            match self.round(report).await {
                Ok(Some(outcome)) => return Ok(outcome),
                Ok(None) => self.attempts.succeeded(),
                Err(error) if self.is_transient(&error) => {
                    self.obstacle = Some(error.to_string());
                    self.log.problem(format!("{error}; trying again"), report);
                }
                Err(error) => return Err(error),
            }
            idle_rounds = if self.log.last_step == before { idle_rounds + 1 } else { 0 };
            self.backend.pause(idle_rounds).await;
        }
    }

    /// Returns `None` if another round is needed.
    async fn round(
        &mut self,
        report: &mut impl FnMut(Progress<'_>),
    ) -> Result<Option<Outcome>, Error> {
        let mut round = Round::new(self.backend, self.target, self.goal);
        let result = self.execute(&mut round, report).await?;
        self.check(&round, &result).await?;
        if !result.has_run {
            return Ok(Some(Outcome::NeedsConsent(result.into_plans())));
        }
        let plan = &result.plan;
        self.record(plan);
        let problems = plan.health.as_ref().map_or(&[][..], |health| &health.problems);
        let wait = plan.first_wait();
        let stage = plan.health.as_ref().map(|health| health.stage);
        if wait.is_none() && stage == Some(Stage::Stopped) {
            return Ok(Some(Outcome::Stopped));
        }
        if wait.is_none() && stage.is_none_or(|stage| stage == Stage::Ready) {
            let causes = plan.health.iter().flat_map(|health| &health.causes);
            let stopping =
                Vec::from_iter(causes.filter(|it| it.stops_builds()).map(Problem::to_string));
            if !stopping.is_empty() {
                let message =
                    format!("Jenkins is up, but needs attention: {}", stopping.join("\n"));
                return Err(Error::new(Cause::NotReady, message));
            }
            let outstanding = plan.health.iter().flat_map(|health| &health.outstanding);
            for problem in problems.iter().chain(outstanding) {
                self.log.problem(problem.clone(), report);
            }
            return Ok(Some(Outcome::Reached(Box::new(round.access()))));
        }
        // Stopping between the old Pod and the new one would leave no Jenkins at all.
        let is_replacing =
            plan.is_restarting() && wait.is_some_and(|wait| !is_for_another_program(wait));
        if !self.waits && !is_replacing && wait != Some(WaitFor::InputStored) {
            return Ok(Some(Outcome::Started));
        }
        self.obstacle = wait.map(|wait| format!("still waiting {wait}"));
        if !is_replacing
            || matches!(wait, Some(WaitFor::ClaimMounted | WaitFor::Rehearsal | WaitFor::Backup))
        {
            let has_news = problems.iter().any(|problem| !self.log.reported.contains(problem));
            let depth = if has_news { Depth::Logs } else { Depth::Events };
            for line in round.explain(plan, depth).await {
                self.log.problem(line, report);
            }
        }
        Ok(None)
    }

    async fn execute(
        &mut self,
        round: &mut Round<'_, B>,
        report: &mut impl FnMut(Progress<'_>),
    ) -> Result<RoundResult, Error> {
        let allows = |plan: &Plan| {
            let is_overtaken = self.has_delivered && !only_waits(plan) && is_undone(plan);
            !is_overtaken && !self.first_pod.has_ended_successor(plan) && self.consent.covers(plan)
        };
        let after_step = |plan: &Plan, progress: Progress<'_>| {
            let step = match progress {
                Progress::Step(step) => step,
                Progress::Problem(warning) => return self.log.warning(warning, report),
                Progress::Copied(_) | Progress::Output(_) => return report(progress),
            };
            if matches!(&step.action, Action::Patch { generate, .. } if !generate.is_empty()) {
                self.password_written_at = Some(self.backend.now());
            }
            self.has_acted |= lock::is_needed_for(step) && !lock::only_stores_the_input(plan);
            self.log.step(step, report);
        };
        self.writer.name_once(self.backend)?;
        round.writer = self.writer.clone();
        let result = round.run(allows, after_step).await;
        self.writer = round.writer.clone();
        for warning in std::mem::take(&mut round.warnings) {
            self.log.problem(warning.to_string(), report);
        }
        result
    }

    /// Fails if no further round can reach the goal.
    async fn check(&self, round: &Round<'_, B>, result: &RoundResult) -> Result<(), Error> {
        let plan = &result.plan;
        if !result.has_run && self.has_delivered && is_undone(plan) {
            let message = "something else changed or deleted this Jenkins in the meantime";
            return Err(Error::new(Cause::NotReady, message));
        }
        let is_stuck = plan.pod.decision == Decision::Blocked
            || plan.health.as_ref().is_some_and(|health| health.stage == Stage::Stuck);
        let may_be_outdated = match plan.first_wait() {
            Some(WaitFor::InputStored) => true,
            Some(wait) if is_for_another_program(wait) => {
                self.stored_at.is_none_or(|at| self.backend.now() - at <= STATUS_DELAY_SECONDS)
            }
            _ => false,
        };
        if self.first_pod.has_ended_successor(plan) || (is_stuck && !may_be_outdated) {
            let lines = round.explain(plan, Depth::Logs).await;
            let why = if lines.is_empty() { plan.pod.reason.clone() } else { lines.join("\n") };
            return Err(Error::new(Cause::NotReady, format!("Jenkins needs attention: {why}")));
        }
        Ok(())
    }

    /// Notes what a plan that has run means for the next.
    fn record(&mut self, plan: &Plan) {
        if matches!(self.first_pod, FirstPod::NotPlanned) {
            self.first_pod = FirstPod::Found { uid: pod_uid(plan).cloned() };
        }
        let wait = plan.first_wait();
        let is_at_a_gate = plan.health.as_ref().is_some_and(|health| health.gate.is_some());
        self.has_delivered = match plan.pod.decision {
            _ if is_at_a_gate
                || matches!(
                    wait,
                    Some(WaitFor::InputStored | WaitFor::ClaimReleased | WaitFor::RehearsalGone)
                ) =>
            {
                false
            }
            Decision::Create | Decision::Keep | Decision::Patch => true,
            Decision::Wait => self.has_delivered,
            Decision::Recreate | Decision::Blocked | Decision::Delete | Decision::Stop => false,
        };
        // While the operator's Lease is held, nothing of the input has been stored.
        if self.goal.is_apply() && wait != Some(WaitFor::OperatorLease) {
            self.goal = Goal::Converge;
            self.stored_at = Some(self.backend.now());
        }
    }

    fn is_transient(&mut self, error: &Error) -> bool {
        let is_new_password = |written| self.backend.now() - written < PASSWORD_DELAY_SECONDS;
        let awaits_password =
            error.cause() == Cause::Login && self.password_written_at.is_some_and(is_new_password);
        awaits_password || self.attempts.failed(error) != Retry::Never
    }

    async fn timed_out(&self, limit: Duration) -> Error {
        let mut lines = vec![format!("gave up after {} s", limit.as_secs())];
        lines.extend(self.obstacle.clone());
        let mut round = Round::new(self.backend, self.target, self.goal);
        if let Ok(result) = round.run(|_| false, |_, _| {}).await {
            lines.extend(round.explain(&result.plan, Depth::Logs).await);
        }
        Error::new(Cause::NotReady, lines.join("\n"))
    }
}

impl Log {
    fn step(&mut self, step: &Step, report: &mut impl FnMut(Progress<'_>)) {
        let Some(line) = step.to_text() else { return };
        if self.reported.insert(line.clone()) || !step.housekeeping {
            report(Progress::Step(step));
            self.last_step = Some(line);
        }
        if !step.housekeeping {
            self.reported.clear();
        }
    }

    /// A plan's warning is reported once, however many steps follow it.
    fn warning(&mut self, warning: &str, report: &mut impl FnMut(Progress<'_>)) {
        if self.warnings.insert(warning.into()) {
            report(Progress::Problem(warning));
        }
    }

    fn problem(&mut self, problem: String, report: &mut impl FnMut(Progress<'_>)) {
        if !self.reported.contains(&problem) {
            report(Progress::Problem(&problem));
            self.reported.insert(problem);
        }
    }
}

impl FirstPod {
    /// Whether a later Pod has ended. Replacing that one would take its log with it.
    fn has_ended_successor(&self, plan: &Plan) -> bool {
        let Self::Found { uid } = self else { return false };
        let has_ended = plan.health.as_ref().is_some_and(|health| health.stage == Stage::Ended);
        has_ended && uid.as_ref() != pod_uid(plan) && !plan.undoes_a_start
    }
}

impl Consent {
    fn covers(&self, plan: &Plan) -> bool {
        match self {
            Self::All => true,
            Self::Only(uids) => {
                only_waits(plan) || plan.at_stake().iter().all(|uid| uids.contains(*uid))
            }
        }
    }
}

/// True if the plan starts with a wait, so that this command executes none of its other steps.
fn only_waits(plan: &Plan) -> bool {
    plan.steps.first().is_some_and(|step| matches!(step.action, Action::Wait))
}

/// True if the plan would start or restart Jenkins for the spec. After that has been done once,
/// another command must have undone it.
fn is_undone(plan: &Plan) -> bool {
    let is_edit = plan.pod.differences.iter().any(|found| found.rule == Rule::SpecChanged);
    let starts = plan.pod.decision == Decision::Create
        || (plan.pod.decision == Decision::Recreate && is_edit);
    starts && !plan.undoes_a_start
}

fn pod_uid(plan: &Plan) -> Option<&String> {
    plan.health.as_ref()?.pod_uid.as_ref()
}

fn is_for_another_program(wait: WaitFor) -> bool {
    matches!(wait, WaitFor::Controller | WaitFor::ResourceGone)
}
