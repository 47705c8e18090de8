//! The fake cluster as a backend of the core's driver.

use std::cell::{Cell, RefCell, RefMut};
use std::future::{pending, poll_fn};
use std::pin::pin;
use std::sync::atomic::AtomicU64;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use jenkube::reconcile::{
    Access, Answer, Backend, Cause, Command, Delivery, Depth, Error, ObjectId, Observation,
    PodCommand, Query, Script, Write,
};
use jenkube::{Plan, Snapshot};
use serde_json::{Value, json};

use super::{Conflict, FakeCluster, View, key_of};
use crate::support::json::name;

/// What goes wrong for the driver.
#[derive(Default)]
pub(crate) struct Fault {
    /// It is killed after so many steps.
    pub(crate) steps_left: Option<usize>,
    /// It reads these objects rather than the cluster's, and is killed before it reads again.
    pub(crate) stale_objects: Option<Vec<Value>>,
    /// It stops before each step and pause until it is polled again, so that others can act.
    pub(crate) yields: bool,
    /// Each script takes so many seconds, and no write goes through meanwhile: a real backend's
    /// requests share locks. Time limits count only if this is above 0.
    pub(crate) slow_seconds: usize,
    /// How many seconds its own clock is ahead of the cluster's.
    pub(crate) clock_skew: i64,
    /// The test moves the clock, so the driver's pauses do not.
    pub(crate) has_own_time: bool,
}

pub(crate) struct Simulator<'a> {
    cluster: RefCell<&'a mut FakeCluster>,
    fault: RefCell<Fault>,
    is_in_script: Cell<bool>,
}

/// The result of `work`, or `None` if it was killed.
pub(crate) fn drive<T>(work: impl Future<Output = T>) -> Option<T> {
    match pin!(work).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => Some(result),
        Poll::Pending => None,
    }
}

async fn yield_if(mut yields: bool) {
    poll_fn(|_| if std::mem::take(&mut yields) { Poll::Pending } else { Poll::Ready(()) }).await
}

impl<'a> Simulator<'a> {
    pub(crate) fn new(cluster: &'a mut FakeCluster, fault: Fault) -> Self {
        cluster.has_written = false;
        Self {
            cluster: RefCell::new(cluster),
            fault: RefCell::new(fault),
            is_in_script: Cell::new(false),
        }
    }

    pub(crate) fn cluster(&self) -> RefMut<'_, &'a mut FakeCluster> {
        self.cluster.borrow_mut()
    }

    pub(crate) fn set_clock_skew(&self, seconds: i64) {
        self.fault.borrow_mut().clock_skew = seconds;
    }

    async fn let_others_act(&self) {
        let yields = self.fault.borrow().yields;
        yield_if(yields).await
    }

    /// Counts a step, or never returns.
    async fn step(&self) {
        self.let_others_act().await;
        let left = self.fault.borrow().steps_left;
        if left == Some(0) {
            pending().await
        }
        let mut fault = self.fault.borrow_mut();
        fault.steps_left = left.map(|left| left - 1);
        self.cluster.borrow_mut().steps_executed += 1;
    }
}

impl From<Conflict> for Error {
    fn from(_: Conflict) -> Self {
        Self::new(Cause::Stale, "the object has changed")
    }
}

impl Backend for Simulator<'_> {
    /// The UID of the Pod.
    type Session = String;

    fn now(&self) -> i64 {
        self.cluster.borrow().clock + self.fault.borrow().clock_skew
    }

    fn random_text(&self) -> Result<String, Error> {
        Ok(format!("secret{}", self.cluster.borrow().serial))
    }

    async fn pause(&self, idle_rounds: usize) {
        assert!(idle_rounds < 1000, "the driver waits for ever");
        self.let_others_act().await;
        if !self.fault.borrow().has_own_time {
            self.cluster.borrow_mut().tick();
        }
    }

    async fn timeout<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        if self.fault.borrow().slow_seconds == 0 {
            return Some(work.await);
        }
        let started = self.now();
        let mut work = pin!(work);
        poll_fn(|context| match work.as_mut().poll(context) {
            Poll::Pending if (self.now() - started).unsigned_abs() >= limit.as_secs() => {
                Poll::Ready(None)
            }
            other => other.map(Some),
        })
        .await
    }

    async fn read(&self, queries: &[Query]) -> Result<Observation, Error> {
        let stale = self.fault.borrow().stale_objects.clone();
        if stale.is_some() && self.cluster.borrow().has_written {
            pending().await
        }
        self.cluster.borrow_mut().queries_answered += queries.len();
        let cluster = self.cluster.borrow();
        let objects = match &stale {
            // The lock is never stale, or no stale plan would get as far as its steps.
            Some(stale) => {
                let lock = cluster.objects.values().filter(|it| is_lock(name(it)));
                stale.iter().filter(|it| !is_lock(name(it))).chain(lock).collect()
            }
            None => Vec::from_iter(cluster.objects.values()),
        };
        // It is no OpenShift.
        let served = queries.iter().filter(|query| query.kind != "Route");
        let (other, theirs) =
            cluster.other_namespace.as_ref().map_or(("?", &[][..]), |(name, all)| (*name, all));
        let is_found = |object: &Value, is_theirs: bool| {
            queries
                .iter()
                .any(|query| (query.namespace == other) == is_theirs && finds(query, object))
        };
        let found = objects.into_iter().filter(|it| is_found(it, false));
        let found = found.chain(theirs.iter().filter(|it| is_found(it, true)));
        Ok(Observation {
            objects: found.cloned().collect(),
            clock_offset: -self.fault.borrow().clock_skew,
            served: served.map(|query| [query.api_version.clone(), query.kind.clone()]).collect(),
        })
    }

    async fn read_resource(&self, _: &str, name: &str) -> Result<Option<String>, Error> {
        let is_it = |object: &Value| key_of(object) == ("Jenkins".into(), name.into());
        let stale = self.fault.borrow().stale_objects.clone();
        let objects = stale.unwrap_or_else(|| self.cluster.borrow().objects());
        Ok(objects.into_iter().find(is_it).map(|resource| resource.to_string()))
    }

    async fn write(&self, id: ObjectId<'_>, write: Write<'_>) -> Result<Value, Error> {
        while self.is_in_script.get() && !matches!(write, Write::Delete(_)) {
            yield_if(true).await;
        }
        self.step().await;
        let mut cluster = self.cluster.borrow_mut();
        let key = (id.kind.to_owned(), id.name.to_owned());
        cluster.has_written |= !is_lock(id.name);
        match write {
            _ if cluster.lost_object == Some(id.name) => {
                return Err(Error::new(Cause::Api(404), "the server could not find it"));
            }
            _ if cluster.frozen_object == Some(id.name) => {}
            Write::Create(object) if id.kind == "Event" => cluster.record_event(object)?,
            Write::Create(object) => cluster.create(object)?,
            Write::Apply(object) => cluster.apply(object)?,
            Write::Patch(patch) => cluster.patch(&key, patch)?,
            Write::PatchStatus(status) => cluster.patch(&key, &json!({ "status": status }))?,
            Write::Delete(uid) => cluster.delete(&key, uid)?,
        }
        Ok(cluster.objects.get(&key).cloned().unwrap_or_default())
    }

    async fn dry_run(&self, _: ObjectId<'_>, pod: &Value) -> Result<(), Error> {
        self.step().await;
        let cluster = self.cluster.borrow();
        let is_helper = name(pod).starts_with("jenkube-");
        let (cause, message) = match cluster.refusal {
            Some(message) => (Cause::Api(403), message),
            None if cluster.fails_for_helpers && is_helper => {
                (Cause::Api(500), "failed calling webhook")
            }
            None if cluster.has_room_for_one_pod && is_helper => {
                (Cause::Api(403), "exceeded quota: pods")
            }
            None if cluster.objects.contains_key(&key_of(pod)) => (Cause::Exists, "it exists"),
            None => return Ok(()),
        };
        Err(Error::new(cause, message))
    }

    async fn exec(&self, _: ObjectId<'_>, command: Command<'_>) -> Result<Answer, Error> {
        self.step().await;
        let mut cluster = self.cluster.borrow_mut();
        let Command { pod_uid, container, words, .. } = command;
        cluster.shell_scripts.extend(shell_script(words));
        if let Some(printed) = cluster.run_on_home(pod_uid, container, words)? {
            return Ok(Answer::Output(printed));
        }
        if container == "rehearsal" {
            return Ok(Answer::Output(cluster.rehearsal_report(pod_uid)?));
        }
        cluster.commands_run.push(format!("{container} {words:?}"));
        let volume = View::of_jenkins(cluster.pod_with(pod_uid)?).jobs;
        cluster.has_written = true;
        cluster.clock += cluster.sidecar.seconds;
        Ok(cluster.sidecar.run(&volume, words).map_or_else(Answer::Failure, Answer::Output))
    }

    /// Each build is a step of its own, so that a kill leaves half a copy.
    async fn pipe(&self, _: &str, pass: &[PodCommand], _: &AtomicU64) -> Result<Answer, Error> {
        self.step().await;
        let scripts = pass.iter().filter_map(|it| shell_script(&it.words));
        self.cluster.borrow_mut().shell_scripts.extend(scripts);
        if let Some(helper) = pass.iter().find(|it| it.container == "rehearsal") {
            let mut cluster = self.cluster.borrow_mut();
            pass.iter().try_for_each(|it| cluster.require_pod(&it.uid))?;
            cluster.seeded.insert(helper.uid.clone());
            return Ok(Answer::Output(String::new()));
        }
        while self.cluster.borrow().has_hanging_volume {
            self.cluster.borrow_mut().clock += 1;
            yield_if(true).await;
        }
        if let Some(cause) = self.cluster.borrow().copy_failure {
            return Ok(Answer::Failure(cause.into()));
        }
        let (claim, missing) = self.cluster.borrow_mut().begin_pass(pass)?;
        for build in &missing {
            self.step().await;
            self.cluster.borrow_mut().sidecar.homes.get_mut(&claim).ok_or(Conflict)?.insert(*build);
        }
        self.cluster.borrow_mut().has_written = true;
        Ok(Answer::Output(format!("{} 0 ", missing.len())))
    }

    async fn log(&self, _: ObjectId<'_>, _: &str) -> Result<String, Error> {
        Ok(String::new())
    }

    async fn connect(&self, _: &str, access: &Access, _: &mut Vec<Error>) -> Result<String, Error> {
        Ok(access.pod_uid.clone())
    }

    fn has_login(_: &String) -> bool {
        false
    }

    async fn run_script(
        &self,
        pod: &String,
        script: &Script,
        _: Duration,
    ) -> Result<String, Error> {
        if self.cluster.borrow().is_jenkins_unreachable {
            return Err(Error::new(Cause::Network, "the connection broke"));
        }
        self.is_in_script.set(true);
        let seconds = self.fault.borrow().slow_seconds;
        for _ in 0..seconds {
            self.cluster.borrow_mut().clock += 1;
            yield_if(true).await;
        }
        self.is_in_script.set(false);
        if format!("{script:?}") != "inspect" {
            self.step().await;
        }
        Ok(self.cluster.borrow_mut().run_script(pod, script)?)
    }

    async fn ask(
        &self,
        _: &str,
        access: &Access,
        script: &Script,
        limit: Duration,
    ) -> Result<String, Error> {
        self.cluster.borrow_mut().questions += 1;
        self.run_script(&access.pod_uid, script, limit).await
    }

    fn send(&self, _: &str, _: &Delivery, _: Snapshot) {}

    async fn explain(&self, plan: &Plan, _: Depth) -> Vec<String> {
        plan.health.iter().flat_map(|health| health.problems.clone()).collect()
    }
}

pub(super) fn is_lock(name: &str) -> bool {
    name.starts_with("jenkube-lock-")
}

fn finds(query: &Query, object: &Value) -> bool {
    if object["kind"] != query.kind {
        return false;
    }
    let labels = &object["metadata"]["labels"];
    let holds = |term: &str| match term.split_once('=') {
        Some((key, value)) => labels[key] == value,
        None => labels[term.trim_start_matches('!')].is_null() == term.starts_with('!'),
    };
    match &query.name {
        Some(wanted) => name(object) == wanted,
        None => query.labels.split_terminator(',').all(holds),
    }
}

fn shell_script(words: &[String]) -> Option<String> {
    match words {
        [shell, option, script, ..] if shell == "bash" && option == "-c" => Some(script.clone()),
        _ => None,
    }
}
