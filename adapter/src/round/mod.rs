//! One round: observe, plan and execute, until there is nothing to do but wait.

mod execute;

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use jenkube::reconcile::{Access, Answer, Goal, Question, Script, Target};
use jenkube::{Plan, Plans, Snapshot, Step};
use serde_json::Value;

use self::execute::Next;
use crate::cluster::Observation;
use crate::explain::Depth;
use crate::jenkins::Session;
use crate::{Adapter, Error, ErrorKind, Preview, explain, unix_time};

/// Far more than any install takes.
const MOST_PLANS: usize = 24;
/// For a script that runs nothing of the user's.
const QUESTION_TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) struct Round<'a> {
    adapter: &'a Adapter,
    target: &'a Target<'a>,
    goal: Goal,
    /// The Jenkins resource that `target` was read from. A newer one must not get its status.
    resource: Option<Value>,
    observation: Observation,
    is_stale: bool,
    known: Known,
    /// Admission may undo an apply, so none is sent twice.
    applied: HashSet<String>,
    /// Failures that stopped nothing.
    pub(crate) warnings: Vec<Error>,
    /// The one to send word of.
    pub(crate) failure: String,
}

/// What steps have found out. It holds for one Pod.
#[derive(Default)]
struct Known {
    pod_uid: Option<String>,
    answers: BTreeMap<Question, Answer>,
    session: Option<Session>,
}

/// The last plan of a round.
pub(crate) struct Ending {
    pub(crate) plans: Plans,
    /// False if it was not allowed to run.
    pub(crate) has_run: bool,
}

impl<'a> Round<'a> {
    pub(crate) async fn observe(
        adapter: &'a Adapter,
        target: &'a Target<'a>,
        goal: Goal,
        resource: Option<Value>,
    ) -> Result<Self, Error> {
        let mut round = Self {
            adapter,
            target,
            goal,
            resource,
            observation: Observation::default(),
            is_stale: true,
            known: Known::default(),
            applied: HashSet::new(),
            warnings: Vec::new(),
            failure: String::new(),
        };
        round.refresh().await?;
        Ok(round)
    }

    async fn refresh(&mut self) -> Result<(), Error> {
        if !std::mem::take(&mut self.is_stale) {
            return Ok(());
        }
        let cluster = &self.adapter.cluster;
        self.observation = cluster.observe(&self.target.queries(self.goal)).await?;
        let further = self.target.further_queries(&self.observation.objects);
        self.observation.objects.extend(cluster.observe(&further).await?.objects);
        if self.is_outdated() {
            return Err(Error::new(ErrorKind::Conflict, "the Jenkins resource has changed"));
        }
        Ok(())
    }

    /// A backup or a script may take long enough for an edit to be taken back.
    fn is_outdated(&self) -> bool {
        let (Some(read), Observation { objects, served }) = (&self.resource, &self.observation)
        else {
            return false;
        };
        let is_same = |found: &Value| {
            ["uid", "generation"].iter().all(|key| read["metadata"][key] == found["metadata"][key])
        };
        // Discovery lags behind a new CRD.
        served.iter().any(|[_, kind]| read["kind"] == *kind) && !objects.iter().any(is_same)
    }

    fn snapshot(&self) -> Snapshot {
        let Observation { objects, served } = &self.observation;
        let objects = objects.iter().chain(&self.resource).cloned().collect();
        let mut snapshot =
            Snapshot::from_objects(objects).with_served(served.clone()).with_time(unix_time());
        for (question, answer) in &self.known.answers {
            snapshot = snapshot.with_answer(*question, answer.clone());
        }
        snapshot.with_failure(&self.failure)
    }

    fn plan(&mut self) -> Result<Plans, Error> {
        let plans = self.target.plan(&self.snapshot(), self.goal);
        let Some(plan) = plans.plans.first() else {
            let causes: Vec<_> = plans.diagnostics.iter().map(|it| it.message.as_str()).collect();
            return Err(Error::new(ErrorKind::Jenkins, causes.join("; ")));
        };
        let pod_uid = plan.health.as_ref().and_then(|health| health.pod_uid.clone());
        if pod_uid == self.known.pod_uid {
            return Ok(plans);
        }
        self.known = Known { pod_uid, ..Known::default() };
        self.plan()
    }

    pub(crate) fn access(&self) -> Access {
        self.target.access(&self.snapshot())
    }

    /// What the script printed.
    async fn ask(&mut self, script: &Script, timeout: Duration) -> Result<String, Error> {
        let session = match self.known.session.take() {
            Some(session) => session,
            None => {
                let (access, mut warnings) = (self.access(), Vec::new());
                let namespace = self.target.namespace();
                let session =
                    Session::open(self.adapter, namespace, &access, &mut warnings).await?;
                let snapshot = self.snapshot();
                self.warnings.extend(warnings.into_iter().map(|it| it.redacted(&snapshot)));
                session
            }
        };
        self.known.session.insert(session).run(self.adapter, script, timeout).await
    }

    /// For a script that may change the plugins' state, the realm or a token.
    async fn change(&mut self, script: &Script, timeout: Duration) -> Result<String, Error> {
        let printed = self.ask(script, timeout).await;
        self.known.answers.remove(&Question::Inspection);
        self.known.session.take_if(|session| matches!(session, Session::Http { .. }));
        printed
    }

    async fn inspect(&mut self, script: &Script) -> Result<(), Error> {
        let answer = self.ask(script, QUESTION_TIMEOUT).await?;
        self.known.answers.insert(Question::Inspection, Answer::Output(answer));
        Ok(())
    }

    pub(crate) async fn explain(&self, plan: &Plan, depth: Depth) -> Vec<String> {
        let lines = explain::lines(&self.adapter.cluster, plan, depth).await;
        let snapshot = self.snapshot();
        lines.iter().map(|line| snapshot.redact(line)).collect()
    }

    pub(crate) async fn preview(mut self) -> Result<Preview, Error> {
        let (mut plans, access, mut plugins) = (self.plan()?, self.access(), None);
        if access.pod.is_some() && !matches!(self.goal, Goal::Delete | Goal::Purge) {
            let script = self.target.inspection(&self.snapshot());
            let read = self.inspect(&script).await.and_then(|()| self.plan());
            plugins = Some(match read {
                Ok(with_plugins) => {
                    plans = with_plugins;
                    Ok(self.target.plugins(&self.snapshot()))
                }
                Err(error) => {
                    Err(error.while_trying("verify the plugins").redacted(&self.snapshot()))
                }
            });
        }
        let explanation = self.explain(&plans.plans[0], Depth::Logs).await;
        Ok(Preview { plans, access, plugins, explanation })
    }

    /// Runs each plan that `allows` lets pass, and tells `report` of each step that is done.
    pub(crate) async fn run(
        &mut self,
        allows: impl Fn(&Plan) -> bool,
        mut report: impl FnMut(&Plan, &Step),
    ) -> Result<Ending, Error> {
        for _ in 0..MOST_PLANS {
            self.refresh().await?;
            let plans = self.plan()?;
            let plan = &plans.plans[0];
            if !allows(plan) {
                return Ok(Ending { plans, has_run: false });
            }
            let mut next = Next::Step;
            for step in &plan.steps {
                next = self.execute(step).await.map_err(|it| it.redacted(&self.snapshot()))?;
                if next != Next::Skipped {
                    report(plan, step);
                }
                if matches!(next, Next::Plan | Next::Wait) {
                    break;
                }
            }
            if next == Next::Wait || (next != Next::Plan && !self.is_stale) {
                return Ok(Ending { plans, has_run: true });
            }
        }
        Err(Error::new(ErrorKind::Conflict, "something keeps undoing what jenkube writes"))
    }
}
