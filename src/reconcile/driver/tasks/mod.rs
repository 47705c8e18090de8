//! The work of commands that change no spec: each starts a Pod, follows it, and deletes it.

mod backups;
mod doctor;
mod home;
mod rehearse;

use std::collections::BTreeSet;

use serde_json::Value;

pub use self::backups::Backup;
pub use self::doctor::{Finding, Rating};
pub use self::home::{HomeHistory, Restore};
use super::{Backend, Cause, Error, ObjectId, Progress, Round, Write};
use crate::diagnostic::printable;
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::snapshot::Snapshot;
use crate::observe::{inspection, live};
use crate::reconcile::{Goal, Query, Target};
use crate::render::task;
use crate::steps::health;

/// Each start of a Pod has problems that pass, such as a claim that is not bound yet.
const PATIENCE_SECONDS: i64 = 20;
/// A container that has been unable to start for this long stays so.
const GIVE_UP_SECONDS: i64 = 45;
/// How a script's last line starts when that names the cause of a failure.
const FAILED: &str = "jenkube: FAILED: ";

/// Backups, restores, the history and the check-up of one Jenkins.
pub struct Tasks<'a, B: Backend> {
    round: Round<'a, B>,
    /// What has been created, and not deleted yet.
    created: Vec<Value>,
}

/// What has been reported of the Pods that a task follows.
#[derive(Default)]
struct Followed {
    lines: BTreeSet<String>,
    troubled_since: Option<i64>,
}

fn failure(message: impl Into<String>) -> Error {
    Error::new(Cause::NotReady, message)
}

impl<'a, B: Backend> Tasks<'a, B> {
    /// Call [`Self::clean_up`] after any task, also after one that has failed or was dropped.
    pub fn new(backend: &'a B, target: &'a Target<'a>) -> Self {
        Self { round: Round::new(backend, target, Goal::Converge), created: Vec::new() }
    }

    /// Deletes the Pods that the tasks have started.
    pub async fn clean_up(&mut self) -> Result<(), Error> {
        while let Some(object) = self.created.last().cloned() {
            self.remove(&object).await?;
            self.created.pop();
        }
        Ok(())
    }

    /// What Jenkins runs, and what people have changed in it. It changes nothing.
    pub async fn inspect(&mut self) -> Result<Snapshot, Error> {
        let script = self.look(inspection::script_with_drift).await?;
        if self.round.access().pod.is_none() {
            return Err(failure("Jenkins is not ready: run `jenkube status` to see why"));
        }
        self.round.inspect(&script).await.map_err(|error| self.round.redacted(error))?;
        let snapshot = self.round.snapshot();
        match snapshot.inspection {
            Some(_) => Ok(snapshot),
            None => Err(Error::new(Cause::Jenkins, "Jenkins' reply is not the expected JSON")),
        }
    }

    async fn look<T>(&mut self, look: impl FnOnce(&Context<'_>) -> T) -> Result<T, Error> {
        self.round.refresh(None).await?;
        Ok(self.round.target.look(&self.round.snapshot(), look))
    }

    /// A failure that may pass is tried again. The caller has a time limit.
    async fn read(&self, query: Query) -> Result<Vec<Value>, Error> {
        loop {
            match self.round.backend.read(std::slice::from_ref(&query)).await {
                Err(error) if error.is_transient() => self.round.backend.pause(3).await,
                result => return Ok(result?.objects),
            }
        }
    }

    async fn find(&self, object: &Value) -> Result<Option<Value>, Error> {
        Ok(self.read(Query::of(object)).await?.pop())
    }

    /// Returns once the object is gone. Another one of its name stays.
    async fn remove(&self, object: &Value) -> Result<(), Error> {
        self.round.backend.write(ObjectId::of(object), Write::Delete(Some(object.uid()))).await?;
        while self.find(object).await?.is_some_and(|found| found.uid() == object.uid()) {
            self.round.backend.pause(0).await;
        }
        Ok(())
    }

    /// Replaces what a command that was killed has left under the same name.
    async fn create(&mut self, object: &Value) -> Result<Value, Error> {
        let is_own = |left: &Value| {
            left.metadata("labels") == object.metadata("labels")
                || left.metadata("labels")[task::LABEL].is_string()
        };
        if let Some(left) = self.find(object).await?.filter(is_own) {
            self.remove(&left).await?;
        }
        let created = self.round.backend.write(ObjectId::of(object), Write::Create(object)).await;
        let action = format!("create {} {}", object.kind(), object.name());
        let created = created.map_err(|error| self.round.redacted(error.while_trying(&action)))?;
        self.created.push(created.clone());
        Ok(created)
    }

    /// Waits until a container runs or, with `to_its_end`, has succeeded. Returns its log.
    async fn follow(
        &self,
        pod: &Value,
        (container, to_its_end): (&str, bool),
        report: &mut impl FnMut(Progress<'_>),
    ) -> Result<String, Error> {
        let mut followed = Followed::default();
        for round in 0.. {
            let found = self.find(pod).await?.filter(|found| found.uid() == pod.uid());
            let Some(pod) = found.filter(|found| !found.is_terminating()) else { break };
            let log = self.show(&pod, container, &mut followed, report).await?;
            let state = container_state(&pod, container);
            if state["terminated"]["exitCode"] == 0 && to_its_end {
                return self.round.backend.log(ObjectId::of(&pod), container).await;
            } else if state["terminated"].is_object() || live::has_ended(&pod) {
                return Err(self.cause_in(&log, &pod, container));
            } else if state["running"].is_object() && !to_its_end {
                return Ok(log);
            }
            self.round.backend.pause(round / 4).await;
        }
        Err(failure(format!("something has deleted the Pod {}", pod.name())))
    }

    /// Reports the new lines of a container's log, or what keeps the Pod from starting. Returns the log.
    async fn show(
        &self,
        pod: &Value,
        container: &str,
        followed: &mut Followed,
        report: &mut impl FnMut(Progress<'_>),
    ) -> Result<String, Error> {
        let state = container_state(pod, container);
        if state["running"].is_object() || state["terminated"].is_object() {
            let log =
                self.round.backend.log(ObjectId::of(pod), container).await.unwrap_or_default();
            let log = self.round.target.redact(&self.round.snapshot(), &log);
            let lines =
                log.lines().filter(|line| !line.trim().is_empty() && !line.starts_with(FAILED));
            for line in lines.map(printable) {
                if followed.lines.insert(line.clone()) {
                    report(Progress::Output(&line));
                }
            }
            return Ok(log);
        }
        let snapshot = self.round.snapshot();
        let problems = self.round.target.look(&snapshot, |it| health::problems_of(it, pod));
        let now = self.round.backend.now();
        followed.troubled_since =
            followed.troubled_since.or(Some(now)).filter(|_| !problems.is_empty());
        let seconds = followed.troubled_since.map_or(0, |since| now - since);
        for problem in problems {
            let text = format!("the Pod {} has not started: {problem}", pod.name());
            if seconds > GIVE_UP_SECONDS
                && ["container-waiting", "missing-object"].contains(&problem.code)
            {
                return Err(failure(text));
            } else if seconds > PATIENCE_SECONDS && followed.lines.insert(text.clone()) {
                report(Progress::Problem(&text));
            }
        }
        Ok(String::new())
    }

    fn cause_in(&self, log: &str, pod: &Value, container: &str) -> Error {
        if let Some(cause) = log.lines().rev().find_map(|line| line.strip_prefix(FAILED)) {
            return failure(printable(cause));
        }
        let exit = &container_state(pod, container)["terminated"];
        let reason = printable(pod["status"]["reason"].as_str().unwrap_or(exit["reason"].text()));
        failure(format!("the Pod {} has ended early: {reason}", pod.name()))
    }
}

fn container_state<'a>(pod: &'a Value, container: &str) -> &'a Value {
    let first = pod["status"]["initContainerStatuses"].item_where("name", container);
    first.map_or(live::container_state(pod, container), |status| &status["state"])
}

/// The query for the Pods that commands have left behind.
pub(in crate::reconcile) fn leftovers(target: &Target<'_>) -> Query {
    Query::listed(Kind::POD, target.namespace(), &task::selector(target.name()))
}
