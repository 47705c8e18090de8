//! Rounds, one after another, until a goal is reached: what `apply` and `delete` do.

use std::collections::BTreeSet;
use std::time::Duration;

use jenkube::reconcile::{Access, Goal, Target, WaitFor};
use jenkube::{Action, Decision, Plan, Plans, Rule, Stage, Step};
use tokio::time::{Instant, sleep, timeout};

use crate::explain::Depth;
use crate::round::{Ending, Round};
use crate::{Adapter, Error, ErrorKind};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// How long the kubelet may take to bring a new password into a running Pod.
const PASSWORD_DELAY: Duration = Duration::from_secs(150);
const STATUS_DELAY: Duration = Duration::from_secs(5);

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
    /// Something holds Jenkins up, or failed and is tried again.
    Problem(&'a str),
}

/// How [`Convergence::run`] ended.
#[derive(Debug)]
#[non_exhaustive]
pub enum Outcome {
    /// Jenkins is ready, or is gone.
    Reached(Box<Access>),
    /// Everything is under way, and was not waited for.
    Started,
    /// This plan puts more at stake than was agreed to. Nothing of it has run.
    NeedsConsent(Plans),
}

/// The way to one goal for one Jenkins.
pub struct Convergence<'a> {
    adapter: &'a Adapter,
    target: &'a Target<'a>,
    goal: Goal,
    /// Whether to wait until Jenkins is ready, or gone.
    pub waits: bool,
    /// Nothing, at first.
    pub consent: Consent,
    /// The Pod that the first plan found, if any.
    first_pod: Option<Option<String>>,
    /// A Pod has been made from this spec, and no plan since has replaced it.
    has_delivered: bool,
    has_quieted: bool,
    stored: Option<Instant>,
    password_written: Option<Instant>,
    last_step: Option<String>,
    told: BTreeSet<String>,
    /// What holds things up at present.
    obstacle: String,
}

impl<'a> Convergence<'a> {
    /// Nothing happens until [`Self::run`].
    pub fn new(adapter: &'a Adapter, target: &'a Target<'a>, goal: Goal) -> Self {
        Self {
            adapter,
            target,
            goal,
            waits: true,
            consent: Consent::Only(BTreeSet::new()),
            first_pod: None,
            has_delivered: false,
            has_quieted: false,
            stored: None,
            password_written: None,
            last_step: None,
            told: BTreeSet::new(),
            obstacle: String::new(),
        }
    }

    /// It is safe to drop this at any point, and to run it again.
    pub async fn run(
        &mut self,
        limit: Duration,
        mut report: impl FnMut(Progress<'_>),
    ) -> Result<Outcome, Error> {
        let rounds = async {
            let mut pause = FIRST_PAUSE;
            loop {
                let before = self.last_step.clone();
                match self.round(&mut report).await {
                    Ok(Some(outcome)) => return Ok(outcome),
                    Ok(None) => {}
                    Err(error) if self.may_pass(&error) => {
                        self.obstacle = error.to_string();
                        self.tell(format!("{error}; trying again"), &mut report);
                    }
                    Err(error) => return Err(error),
                }
                pause = if self.last_step == before {
                    LONGEST_PAUSE.min(pause * 3 / 2)
                } else {
                    FIRST_PAUSE
                };
                sleep(pause).await;
            }
        };
        match timeout(limit, rounds).await {
            Ok(outcome) => outcome,
            Err(_) => Err(self.timed_out(limit).await),
        }
    }

    /// Lets Jenkins start builds again, if a restart was waiting for them.
    pub async fn abandon(&self) -> Result<(), Error> {
        if !self.has_quieted {
            return Ok(());
        }
        self.adapter.wind_up(self.target, Goal::Abandon, "").await
    }

    async fn round(
        &mut self,
        report: &mut impl FnMut(Progress<'_>),
    ) -> Result<Option<Outcome>, Error> {
        let mut round = Round::observe(self.adapter, self.target, self.goal, None).await?;
        let is_overtaken = |plan: &Plan| self.has_delivered && !only_waits(plan) && is_undone(plan);
        let allows = |plan: &Plan| {
            !is_overtaken(plan)
                && !is_new_and_ended(plan, &self.first_pod)
                && self.consent.covers(plan)
        };
        let ending = round.run(allows, |_, step| {
            if matches!(&step.action, Action::Patch { generate, .. } if !generate.is_empty()) {
                self.password_written = Some(Instant::now());
            }
            self.has_quieted |= matches!(step.action, Action::QuietDown { .. });
            // A step that is repeated while waiting is told once.
            let Some(line) = step.to_text() else { return };
            if self.told.insert(line.clone()) || !step.housekeeping {
                report(Progress::Step(step));
                self.last_step = Some(line);
            }
            if !step.housekeeping {
                self.told.clear();
            }
        });
        let ending = ending.await;
        for warning in std::mem::take(&mut round.warnings) {
            self.tell(warning.to_string(), report);
        }
        let Ending { plans, has_run } = ending?;
        let plan = &plans.plans[0];
        let stage = plan.health.as_ref().map(|health| health.stage);
        let wait = plan.steps.iter().find(|step| matches!(step.action, Action::Wait));
        let awaited = wait.and_then(|wait| wait.waits_for);
        let is_storing = awaited == Some(WaitFor::InputStored);
        let is_following = matches!(awaited, Some(WaitFor::Controller | WaitFor::ResourceGone));
        let is_stuck = plan.pod.decision == Decision::Blocked || stage == Some(Stage::Stuck);
        // A controller's status lags behind what was just stored.
        let is_news_awaited = is_storing
            || (is_following && self.stored.is_none_or(|at| at.elapsed() < STATUS_DELAY));
        if !has_run && self.has_delivered && is_undone(plan) {
            let message = "something else changed or deleted this Jenkins in the meantime";
            return Err(Error::new(ErrorKind::NotReady, message));
        }
        if is_new_and_ended(plan, &self.first_pod) || (is_stuck && !is_news_awaited) {
            let lines = round.explain(plan, Depth::Logs).await;
            let why = if lines.is_empty() { plan.pod.reason.clone() } else { lines.join("\n") };
            return Err(Error::new(ErrorKind::NotReady, format!("Jenkins needs attention: {why}")));
        }
        if !has_run {
            return Ok(Some(Outcome::NeedsConsent(plans)));
        }
        self.first_pod.get_or_insert_with(|| pod_uid(plan).cloned());
        self.has_delivered = !is_storing
            && match plan.pod.decision {
                Decision::Create | Decision::Keep | Decision::Patch => true,
                Decision::Wait => self.has_delivered,
                _ => false,
            };
        // While the operator's Lease is held, nothing of the input has been stored.
        if self.goal == Goal::Apply && awaited != Some(WaitFor::OperatorLease) {
            (self.goal, self.stored) = (Goal::Converge, Some(Instant::now()));
        }
        if wait.is_none() && matches!(stage, None | Some(Stage::Ready)) {
            for problem in plan.health.iter().flat_map(|health| &health.problems) {
                self.tell(problem.clone(), report);
            }
            return Ok(Some(Outcome::Reached(Box::new(round.access()))));
        }
        // Stopping between the old Pod and the new one would leave no Jenkins at all.
        let is_replacing = matches!(plan.pod.decision, Decision::Recreate | Decision::Wait)
            && wait.is_some()
            && !is_following;
        if !self.waits && !is_replacing && !is_storing {
            return Ok(Some(Outcome::Started));
        }
        self.obstacle =
            wait.map(|wait| format!("still waiting {}", wait.reason)).unwrap_or_default();
        if !is_replacing {
            let mut problems = plan.health.iter().flat_map(|health| &health.problems);
            let has_news = problems.any(|problem| !self.told.contains(problem));
            for line in
                round.explain(plan, if has_news { Depth::Logs } else { Depth::Events }).await
            {
                self.tell(line, report);
            }
        }
        Ok(None)
    }

    fn tell(&mut self, problem: String, report: &mut impl FnMut(Progress<'_>)) {
        if !self.told.contains(&problem) {
            report(Progress::Problem(&problem));
            self.told.insert(problem);
        }
    }

    fn may_pass(&self, error: &Error) -> bool {
        match error.kind() {
            ErrorKind::Unavailable | ErrorKind::Conflict => true,
            ErrorKind::Unauthorized => {
                self.password_written.is_some_and(|at| at.elapsed() < PASSWORD_DELAY)
            }
            _ => false,
        }
    }

    async fn timed_out(&self, limit: Duration) -> Error {
        let mut lines = vec![format!("gave up after {} s", limit.as_secs()), self.obstacle.clone()];
        if let Ok(mut round) = Round::observe(self.adapter, self.target, self.goal, None).await
            && let Ok(Ending { plans, .. }) = round.run(|_| false, |_, _| {}).await
        {
            lines.extend(round.explain(&plans.plans[0], Depth::Logs).await);
        }
        lines.retain(|line| !line.is_empty());
        Error::new(ErrorKind::NotReady, lines.join("\n"))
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

/// The rest of such a plan is a controller's to execute, or a later plan's.
fn only_waits(plan: &Plan) -> bool {
    plan.steps.first().is_some_and(|step| matches!(step.action, Action::Wait))
}

/// Doing the same again would be a fight with another command, one restart after another.
fn is_undone(plan: &Plan) -> bool {
    let is_edit = plan.pod.differences.iter().any(|found| found.rule == Rule::SpecChanged);
    plan.pod.decision == Decision::Create || (plan.pod.decision == Decision::Recreate && is_edit)
}

fn pod_uid(plan: &Plan) -> Option<&String> {
    plan.health.as_ref()?.pod_uid.as_ref()
}

/// Replacing a Pod that ended while it was waited for would take its log with it.
fn is_new_and_ended(plan: &Plan, first_pod: &Option<Option<String>>) -> bool {
    plan.health.as_ref().is_some_and(|health| health.stage == Stage::Ended)
        && first_pod.as_ref().is_some_and(|first| first.as_ref() != pod_uid(plan))
}
