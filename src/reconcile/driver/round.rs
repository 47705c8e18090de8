//! One round: observe, plan and execute, until there is nothing to do but wait.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::Value;

use super::execute::{Next, object_id};
use super::lock::{self, Lock, Writer};
use super::{Backend, Cause, Depth, Error, Observation, Progress};
use crate::diagnostic::Diagnostic;
use crate::k8s::Identity;
use crate::observe::inspection;
use crate::observe::snapshot::Snapshot;
use crate::plan::{Action, Answer, Plan, Plans, Question};
use crate::reconcile::{Access, Goal, PluginCheck, Query, RestartSlots, Target};
use crate::render::script::Script;

/// Far more than any install takes.
const MOST_PLANS: usize = 32;
/// For a script that runs nothing of the user's.
pub(in crate::reconcile) const QUESTION_TIMEOUT: Duration = Duration::from_secs(60);

/// One Jenkins that hangs must not hold a table of many up.
const GLANCE_TIMEOUT: Duration = Duration::from_secs(5);

/// The plans for one Jenkins that follow each other without a pause.
pub struct Round<'a, B: Backend> {
    pub(super) backend: &'a B,
    pub(super) target: &'a Target<'a>,
    goal: Goal,
    /// The Jenkins resource that `target` was read from. A newer one must not get its status.
    pub(super) resource: Option<Value>,
    observation: Observation,
    /// Whether the cluster has to be read again before the next plan.
    pub(super) is_stale: bool,
    /// The Pod for which the answers and the session hold.
    pod_uid: Option<String>,
    pub(super) answers: BTreeMap<Question, Answer>,
    session: Option<B::Session>,
    /// A digest of each object that has been applied, by its kind and name.
    pub(super) applied: BTreeMap<String, String>,
    /// The kind and name of each object that something keeps changing back.
    pub(super) reverted: BTreeSet<String>,
    /// Failures that stopped nothing.
    pub(super) warnings: Vec<Error>,
    /// The failure that a plan for [`Goal::Maintain`] reports.
    failure: Option<String>,
    /// Who holds the lock that this round takes.
    pub(super) writer: Writer,
    /// The controller's limit on restarts.
    pub(super) slots: Option<&'a RestartSlots>,
}

/// How a round ended.
#[derive(Debug)]
#[non_exhaustive]
pub struct RoundResult {
    /// The last plan.
    pub plan: Plan,
    /// That plan's warnings.
    pub diagnostics: Vec<Diagnostic>,
    /// False if it was not allowed to run.
    pub has_run: bool,
}

/// What a look at the cluster found. Nothing was changed.
#[derive(Debug)]
#[non_exhaustive]
pub struct Preview {
    /// One plan, and warnings.
    pub plans: Plans,
    /// How Jenkins is reached.
    pub access: Access,
    /// Each required plugin, or why Jenkins did not list them; `None` while its Pod is not ready.
    pub plugins: Option<Result<Vec<PluginCheck>, Error>>,
    /// What holds Jenkins up, with the warning Events and the last lines of the log.
    pub explanation: Vec<String>,
}

impl Preview {
    /// The one plan.
    pub fn plan(&self) -> &Plan {
        &self.plans.plans[0]
    }
}

impl RoundResult {
    pub(super) fn into_plans(self) -> Plans {
        Plans { plans: vec![self.plan], diagnostics: self.diagnostics }
    }
}

impl<'a, B: Backend> Round<'a, B> {
    /// Nothing is read until [`Self::run`] or [`Self::preview`].
    pub fn new(backend: &'a B, target: &'a Target<'a>, goal: Goal) -> Self {
        Self {
            backend,
            target,
            goal,
            resource: None,
            observation: Observation::default(),
            is_stale: true,
            pod_uid: None,
            answers: BTreeMap::new(),
            session: None,
            applied: BTreeMap::new(),
            reverted: BTreeSet::new(),
            warnings: Vec::new(),
            failure: None,
            writer: if goal == Goal::Control { Writer::controller() } else { Writer::default() },
            slots: None,
        }
    }

    /// Runs each plan that `allows` lets pass, and tells `report` of each step that is done.
    /// Whatever changes anything runs under a lock, so that a Jenkins has one writer at a time.
    pub async fn run(
        &mut self,
        allows: impl Fn(&Plan) -> bool,
        report: impl FnMut(&Plan, Progress<'_>),
    ) -> Result<RoundResult, Error> {
        let mut lock = Lock::new(self.backend, self.target, self.writer.clone());
        let result = self.run_plans(&mut lock, allows, report).await;
        let is_under_way = |it: &RoundResult| it.has_run && lock::is_kept_after(&it.plan);
        if self.goal == Goal::Control || !result.as_ref().is_ok_and(is_under_way) {
            lock.release().await;
        }
        self.writer = lock.writer;
        result
    }

    async fn run_plans(
        &mut self,
        lock: &mut Lock<'_, B>,
        allows: impl Fn(&Plan) -> bool,
        mut report: impl FnMut(&Plan, Progress<'_>),
    ) -> Result<RoundResult, Error> {
        for _ in 0..MOST_PLANS {
            if self.is_stale {
                self.refresh(Some(lock.query())).await?;
                lock.observe(&mut self.observation);
            }
            let result = self.plan()?;
            if !allows(&result.plan) {
                return Ok(result);
            }
            for warning in &result.plan.warnings {
                report(&result.plan, Progress::Problem(&warning.to_string()));
            }
            let report = |progress: Progress<'_>| report(&result.plan, progress);
            let next = self.run_steps(&result.plan, lock, report).await?;
            if next == Next::Wait || (next != Next::Plan && !self.is_stale) {
                return Ok(RoundResult { has_run: true, ..result });
            }
        }
        Err(Error::new(Cause::Reverted, "another program keeps reverting what jenkube writes"))
    }

    async fn run_steps(
        &mut self,
        plan: &Plan,
        lock: &mut Lock<'_, B>,
        mut report: impl FnMut(Progress<'_>),
    ) -> Result<Next, Error> {
        for step in &plan.steps {
            if step.is_forecast {
                return Ok(Next::Plan);
            }
            let needs_lock = lock::is_needed_for(step) && !lock.is_held();
            if needs_lock && lock::only_stores_the_input(plan) {
                lock.require_no_command()?;
            } else if needs_lock {
                lock.acquire().await?;
                // Another writer may have acted between the reads and the lock.
                self.is_stale = true;
                return Ok(Next::Plan);
            }
            // On the heap: each caller's future would hold it, and a debug build copies those on the stack.
            let outcome = lock.hold_during(Box::pin(self.execute(step, &mut report))).await;
            let next =
                outcome.map_err(|error| self.redacted(error.while_trying(&step.description())))?;
            if next != Next::Skipped {
                report(Progress::Step(step));
            }
            if matches!(next, Next::Plan | Next::Wait) {
                return Ok(next);
            }
        }
        Ok(Next::Step)
    }

    /// Plans against the cluster, and with what Jenkins says of itself if that can be had.
    pub async fn preview(mut self) -> Result<Preview, Error> {
        self.refresh(None).await?;
        let mut result = self.plan()?;
        let access = self.access();
        let script = self.target.look(&self.snapshot(), inspection::script_with_drift);
        let mut plugins = None;
        if access.pod.is_some() && !matches!(self.goal, Goal::Delete | Goal::Purge) {
            plugins = Some(match self.inspect(&script).await.and_then(|()| self.plan()) {
                Ok(with_plugins) => {
                    result = with_plugins;
                    Ok(self.target.plugins(&self.snapshot()))
                }
                Err(error) => Err(self.redacted(error.while_trying("verify the plugins"))),
            });
        }
        let check = result.plan.steps.iter().find_map(|step| match &step.action {
            Action::CheckConfiguration { script } => Some(script.clone()),
            _ => None,
        });
        if let Some(script) = check {
            self.check_keys(&script).await;
            result = self.plan()?;
        }
        for step in result.plan.steps.clone() {
            if let Action::DryRunAgents { pods } = &step.action {
                self.try_agents(object_id(&step, self.target.namespace()), pods).await;
                result = self.plan()?;
            }
            // That command only reads. Without its answer, the plan says less.
            if step.asks == Some(Question::Checkpoints)
                && Box::pin(self.execute(&step, &mut |_| {})).await.is_ok()
            {
                result = self.plan()?;
            }
        }
        let explanation = self.explain(&result.plan, Depth::Logs).await;
        Ok(Preview { plans: result.into_plans(), access, plugins, explanation })
    }

    /// A quick [`Self::preview`] for a table of many, without Events and logs. An `observation`
    /// from [`observe_all`](super::observe_all) spares it the reads.
    pub async fn glance(mut self, observation: Option<Observation>) -> Result<Preview, Error> {
        match observation {
            Some(observation) => self.observation = observation,
            None => self.refresh(None).await?,
        }
        let (access, script) = self.target.question(&self.snapshot());
        let mut plugins = None;
        if access.pod.is_some() {
            self.pod_uid = Some(access.pod_uid.clone());
            let asking =
                self.backend.ask(self.target.namespace(), &access, &script, GLANCE_TIMEOUT);
            let late = format!("Jenkins does not answer within {} s", GLANCE_TIMEOUT.as_secs());
            let answer = self.backend.timeout(GLANCE_TIMEOUT, asking).await;
            match answer.unwrap_or(Err(Error::new(Cause::Network, late))) {
                Ok(output) => {
                    drop(self.answers.insert(Question::Inspection, Answer::Output(output)))
                }
                Err(error) => plugins = Some(Err(self.redacted(error))),
            }
        }
        let mut result = self.plan()?;
        for step in result.plan.steps.clone() {
            if let Action::DryRunAgents { pods } = &step.action {
                self.try_agents(object_id(&step, self.target.namespace()), pods).await;
                result = self.plan()?;
            }
        }
        let explanation = result.plan.health.iter().flat_map(|it| it.problems.clone()).collect();
        Ok(Preview { plans: result.into_plans(), access, plugins, explanation })
    }

    /// Executes a plan that leaves the spec aside, after a `failure`.
    pub(super) async fn clean_up(
        mut self,
        writer: Writer,
        failure: Option<&str>,
    ) -> Result<Plan, Error> {
        self.writer = writer;
        self.failure = failure.map(str::to_owned);
        Ok(self.run(|_| true, |_, _| {}).await?.plan)
    }

    pub(super) async fn refresh(&mut self, also: Option<Query>) -> Result<(), Error> {
        self.is_stale = false;
        let mut queries = self.target.queries(self.goal);
        queries.extend(also);
        self.observation = self.backend.read(&queries).await?;
        let further = self.target.further_queries(self.goal, &self.observation.objects);
        self.observation.objects.extend(self.backend.read(&further).await?.objects);
        self.follow_resource()
    }

    /// Notes the API server's answer to a write, so that the cache knows which version to wait for.
    pub(super) fn take_in(&mut self, stored: Value) {
        let is_same = |it: &Value| Identity::of(it) == Identity::of(&stored);
        self.observation.objects.retain(|it| !is_same(it));
        self.observation.objects.push(stored);
    }

    pub(super) fn objects(&self) -> &[Value] {
        &self.observation.objects
    }

    /// Fails after an edit: a backup or a script may take long enough for one to be taken back.
    pub(super) fn follow_resource(&mut self) -> Result<(), Error> {
        let Some(read) = &mut self.resource else { return Ok(()) };
        let Observation { objects, served, .. } = &self.observation;
        let is_same = |found: &&Value| {
            ["uid", "generation"].iter().all(|key| read["metadata"][key] == found["metadata"][key])
        };
        match objects.iter().find(is_same) {
            Some(found) => read["metadata"] = found["metadata"].clone(),
            // Discovery lags behind a new CRD.
            None if served.iter().all(|[_, kind]| read["kind"] != *kind) => {}
            None => {
                return Err(Error::new(Cause::Stale, "the Jenkins resource has changed"));
            }
        }
        Ok(())
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        let objects = self.observation.objects.iter().chain(&self.resource).cloned().collect();
        let mut snapshot = Snapshot::from_objects(objects)
            .with_served(self.observation.served.clone())
            .with_time(self.backend.now() + self.observation.clock_offset);
        snapshot.reverted.clone_from(&self.reverted);
        snapshot.failure.clone_from(&self.failure);
        for (question, answer) in &self.answers {
            snapshot = snapshot.with_answer(*question, answer.clone());
        }
        snapshot
    }

    /// The next plan, which has not run.
    fn plan(&mut self) -> Result<RoundResult, Error> {
        let Plans { mut plans, diagnostics } = match self.slots {
            Some(slots) => self.target.plan_within(self.snapshot(), slots, self.backend.now()),
            None => self.target.plan(&self.snapshot(), self.goal),
        };
        let Some(plan) = plans.pop() else {
            let causes: Vec<_> = diagnostics.iter().map(|it| it.message.as_str()).collect();
            return Err(Error::new(Cause::Jenkins, causes.join("; ")));
        };
        let pod_uid = plan.health.as_ref().and_then(|health| health.pod_uid.clone());
        if pod_uid != self.pod_uid {
            self.pod_uid = pod_uid;
            self.session = None;
            if !std::mem::take(&mut self.answers).is_empty() {
                return self.plan();
            }
        }
        Ok(RoundResult { plan, diagnostics, has_run: false })
    }

    pub(super) fn access(&self) -> Access {
        self.target.access(&self.snapshot())
    }

    /// Returns what the script printed.
    pub(super) async fn ask(&mut self, script: &Script, limit: Duration) -> Result<String, Error> {
        let session = match self.session.take() {
            Some(session) => session,
            None => self.connect().await?,
        };
        self.backend.run_script(self.session.insert(session), script, limit).await
    }

    async fn connect(&mut self) -> Result<B::Session, Error> {
        let mut warnings = Vec::new();
        let access = self.access();
        let session = self.backend.connect(self.target.namespace(), &access, &mut warnings).await?;
        let warnings: Vec<_> = warnings.into_iter().map(|it| self.redacted(it)).collect();
        self.warnings.extend(warnings);
        Ok(session)
    }

    /// For a script that may change the plugins' state, the realm or a token.
    pub(super) async fn change(
        &mut self,
        script: &Script,
        limit: Duration,
    ) -> Result<String, Error> {
        let printed = self.ask(script, limit).await;
        self.answers.remove(&Question::Inspection);
        self.session.take_if(|session| B::has_login(session));
        printed
    }

    pub(super) async fn inspect(&mut self, script: &Script) -> Result<(), Error> {
        let output = self.ask(script, QUESTION_TIMEOUT).await?;
        self.answers.insert(Question::Inspection, Answer::Output(output));
        Ok(())
    }

    /// A failure stops nothing: Jenkins checks the bundle again as it applies it.
    pub(super) async fn check_keys(&mut self, script: &Script) {
        let printed = self.ask(script, QUESTION_TIMEOUT).await;
        let answer =
            printed.map_or_else(|error| Answer::Failure(error.to_string()), Answer::Output);
        self.answers.insert(Question::UnknownKey, answer);
    }

    pub(super) async fn explain(&self, plan: &Plan, depth: Depth) -> Vec<String> {
        let lines = self.backend.explain(plan, depth).await;
        let snapshot = self.snapshot();
        lines.iter().map(|line| self.target.redact(&snapshot, line)).collect()
    }

    pub(super) fn redacted(&self, error: Error) -> Error {
        error.reworded(|message| self.target.redact(&self.snapshot(), message))
    }
}
