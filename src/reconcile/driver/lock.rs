//! One writer for each Jenkins at a time.
//!
//! The lock is a ConfigMap, since every writer may write those already. It exists only while
//! something is being changed, and is taken over once its holder has stopped renewing it.

use std::future::{pending, poll_fn};
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Backend, Cause, Error, ObjectId, Observation, Retry, Write};
use crate::json::{Timestamp, ValueExt};
use crate::k8s::Kind;
use crate::plan::{Action, Plan, Step, WaitFor};
use crate::reconcile::{Query, Target};
use crate::spec::layout::OWNER_LABEL;

const RENEWAL_SECONDS: i64 = 5;
/// A holder stops writing at this age of its lock, before anyone may take the lock over.
const GIVE_UP_SECONDS: i64 = 15;
const EXPIRY_SECONDS: i64 = 20;
/// The controller's Lease makes sure that there is one, and its successor need not wait.
const CONTROLLER: &str = "controller";

/// What a writer knows from one round to the next.
#[derive(Clone, Default)]
pub(super) struct Writer {
    /// Its name in the lock. `None` until it needs one.
    holder: Option<String>,
    /// The version at which it found the lock with another command.
    met: Option<Value>,
}

pub(super) struct Lock<'a, B> {
    backend: &'a B,
    target: &'a Target<'a>,
    name: String,
    pub(super) writer: Writer,
    /// As last read or written.
    found: Option<Value>,
    clock_offset: i64,
}

impl Writer {
    pub(super) fn controller() -> Self {
        Self { holder: Some(CONTROLLER.into()), met: None }
    }

    /// Gives a command its name, which has to outlast a round that is dropped.
    pub(super) fn name_once(&mut self, backend: &impl Backend) -> Result<(), Error> {
        if self.holder.is_none() {
            self.holder = Some(backend.random_text()?);
        }
        Ok(())
    }
}

impl<'a, B: Backend> Lock<'a, B> {
    pub(super) fn new(backend: &'a B, target: &'a Target<'a>, writer: Writer) -> Self {
        Self {
            backend,
            target,
            name: target.resource.jenkins.layout.lock(),
            writer,
            found: None,
            clock_offset: 0,
        }
    }

    pub(super) fn query(&self) -> Query {
        Query::named(Kind::CONFIG_MAP, self.target.namespace(), &self.name)
    }

    pub(super) fn observe(&mut self, observation: &mut Observation) {
        let is_it = |it: &mut Value| it.kind() == Kind::CONFIG_MAP.name && it.name() == self.name;
        self.found = observation.objects.extract_if(.., is_it).last();
        self.clock_offset = observation.clock_offset;
    }

    /// Whether this writer may write: the lock is its own, and has been renewed in time.
    pub(super) fn is_held(&self) -> bool {
        self.is_own() && self.age().is_some_and(|age| age < GIVE_UP_SECONDS)
    }

    fn is_own(&self) -> bool {
        let holder = self.found.as_ref().and_then(|found| found["data"]["holder"].as_str());
        holder.is_some() && holder == self.writer.holder.as_deref()
    }

    fn age(&self) -> Option<i64> {
        let renewed = self.found.as_ref()?["data"]["renewed"].timestamp()?;
        Some((self.now()?.as_second() - renewed.as_second()).abs())
    }

    /// Fails while another command holds the lock. The caller retries, because a dead holder's lock
    /// expires. If the holder is alive the failure is final, since going on would undo its change.
    pub(super) fn require_no_command(&mut self) -> Result<(), Error> {
        let found = self.found.as_ref().filter(|it| it["data"]["holder"] != CONTROLLER);
        let version = found.map(|it| it.metadata("resourceVersion").clone());
        if self.is_own() {
            return Ok(());
        }
        if self.writer.met.is_some() && self.writer.met != version {
            let message = "another command is changing this Jenkins, or has just done so: run \
                `jenkube plan` once it has ended";
            return Err(Error::new(Cause::NotReady, message));
        }
        if version.is_some() && self.age().is_some_and(|age| age < EXPIRY_SECONDS) {
            self.writer.met = version;
            let message = "another command holds the lock on this Jenkins, or was killed with it";
            return Err(Error::new(Cause::Locked, message));
        }
        Ok(())
    }

    pub(super) async fn acquire(&mut self) -> Result<(), Error> {
        self.require_no_command()?;
        if !self.is_own() && self.age().is_some_and(|age| age < EXPIRY_SECONDS) {
            return Err(Error::new(
                Cause::Locked,
                "the jenkube controller is changing this Jenkins",
            ));
        }
        if let Some(expired) = self.found.take() {
            self.backend.write(self.id(), Write::Delete(Some(expired.uid()))).await?;
        }
        self.writer.name_once(self.backend)?;
        self.writer.met = None;
        let object = json!({
            "apiVersion": Kind::CONFIG_MAP.api_version,
            "kind": Kind::CONFIG_MAP.name,
            "metadata": {
                "name": self.name,
                "namespace": self.target.namespace(),
                "labels": { OWNER_LABEL: self.target.name() },
            },
            "data": { "holder": self.writer.holder, "renewed": self.now() },
        });
        let created = self.backend.write(self.id(), Write::Create(&object)).await;
        let action = format!("create ConfigMap {}", self.name);
        self.found = Some(created.map_err(|error| error.while_trying(&action))?);
        Ok(())
    }

    /// Runs `work`, and keeps the lock for that long. If the lock is lost, so is the work.
    pub(super) async fn hold_during<T>(
        &mut self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        if !self.is_held() {
            return work.await;
        }
        self.renew().await?;
        let mut work = pin!(work);
        let mut renewals = pin!(self.renew_until_lost());
        // Both are polled at once, because paused work could hold something that a renewal needs.
        poll_fn(|context| match work.as_mut().poll(context) {
            Poll::Pending => renewals.as_mut().poll(context).map(Err),
            done => done,
        })
        .await
    }

    async fn renew_until_lost(&mut self) -> Error {
        let period = Duration::from_secs(1);
        loop {
            self.backend.timeout(period, pending::<()>()).await;
            if let Err(lost) = self.renew().await {
                return lost;
            }
        }
    }

    /// Renews the lock if that is due. Fails once this writer cannot be sure that it is the only one.
    async fn renew(&mut self) -> Result<(), Error> {
        let age = self.age().unwrap_or(GIVE_UP_SECONDS);
        let (RENEWAL_SECONDS..GIVE_UP_SECONDS, Some(held)) = (age, &self.found) else {
            return self.require_held();
        };
        let patch = json!({ "metadata": { "uid": held.uid() }, "data": { "renewed": self.now() } });
        let left = Duration::from_secs((GIVE_UP_SECONDS - age).unsigned_abs());
        match self.backend.timeout(left, self.backend.write(self.id(), Write::Patch(&patch))).await
        {
            Some(Ok(renewed)) => self.found = Some(renewed),
            Some(Err(error)) if error.cause().retry() == Retry::Replan => {
                return Err(Error::new(Cause::Locked, "another writer has taken the lock"));
            }
            // The next renewal tries again, if there is time for one.
            Some(Err(_)) | None => {}
        }
        self.require_held()
    }

    fn require_held(&self) -> Result<(), Error> {
        let message = format!("jenkube could not renew its lock for {GIVE_UP_SECONDS} s");
        if self.is_held() { Ok(()) } else { Err(Error::new(Cause::Locked, message)) }
    }

    /// A lock that cannot be deleted expires.
    pub(super) async fn release(&mut self) {
        if self.is_own()
            && let Some(held) = self.found.take()
        {
            let _ = self.backend.write(self.id(), Write::Delete(Some(held.uid()))).await;
        }
    }

    fn now(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.backend.now() + self.clock_offset)
    }

    fn id(&self) -> ObjectId<'_> {
        let Kind { api_version, name: kind, .. } = Kind::CONFIG_MAP;
        ObjectId { api_version, kind, namespace: self.target.namespace(), name: &self.name }
    }
}

pub(super) fn is_needed_for(step: &Step) -> bool {
    !matches!(
        step.action,
        Action::Wait
            | Action::VerifyPlugins { .. }
            | Action::CheckConfiguration { .. }
            | Action::DryRun { .. }
            | Action::DryRunAgents { .. }
            | Action::WriteStatus { .. }
    )
}

/// Such a plan may create the very namespace of the lock, and must work while the controller has it.
pub(super) fn only_stores_the_input(plan: &Plan) -> bool {
    matches!(plan.first_wait(), Some(WaitFor::InputStored | WaitFor::Controller))
}

/// A command keeps the lock through a restart, but not while it waits for a Pod that may be stuck.
pub(super) fn is_kept_after(plan: &Plan) -> bool {
    plan.is_restarting() && plan.first_wait().is_some_and(|wait| wait != WaitFor::PodReady)
}
