//! One writer for each Jenkins at a time.
//!
//! The lock is a ConfigMap, since every writer may write those already. It exists only while
//! something is being changed, and is taken over once its holder has stopped renewing it.

use std::future::{pending, poll_fn};
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::{Backend, Cause, Error, ObjectId, Retry, Write};
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::plan::{Action, Plan, Step, WaitFor};
use crate::reconcile::{Query, Target};
use crate::spec::layout::OWNER_LABEL;

const RENEWAL_SECONDS: i64 = 5;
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
        Self { backend, target, name: target.resource.jenkins.layout.lock(), writer, found: None }
    }

    pub(super) fn query(&self) -> Query {
        Query::named(Kind::CONFIG_MAP, self.target.namespace(), &self.name)
    }

    pub(super) fn observe(&mut self, objects: &mut Vec<Value>) {
        let is_it = |it: &mut Value| it.kind() == Kind::CONFIG_MAP.name && it.name() == self.name;
        self.found = objects.extract_if(.., is_it).last();
    }

    pub(super) fn is_held(&self) -> bool {
        let holder = self.found.as_ref().and_then(|found| found["data"]["holder"].as_str());
        holder.is_some() && holder == self.writer.holder.as_deref()
    }

    fn age(&self) -> Option<i64> {
        let renewed = self.found.as_ref()?["data"]["renewed"].timestamp()?;
        Some((self.backend.now() - renewed.as_second()).abs())
    }

    /// Fails while another command holds the lock. The caller retries, because a dead holder's lock
    /// expires. If the holder is alive the failure is final, since going on would undo its change.
    pub(super) fn require_no_command(&mut self) -> Result<(), Error> {
        let found = self.found.as_ref().filter(|it| it["data"]["holder"] != CONTROLLER);
        let version = found.map(|it| it.metadata("resourceVersion").clone());
        if self.is_held() {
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
        if self.age().is_some_and(|age| age < EXPIRY_SECONDS) {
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
        self.renew().await?;
        let mut work = pin!(work);
        let mut renewals = pin!(self.renew_until_lost());
        // Both at once. Work that stood still could hold something that a renewal has to wait for.
        poll_fn(|context| match work.as_mut().poll(context) {
            Poll::Pending => renewals.as_mut().poll(context).map(Err),
            done => done,
        })
        .await
    }

    async fn renew_until_lost(&mut self) -> Error {
        let period = Duration::from_secs(RENEWAL_SECONDS.unsigned_abs());
        loop {
            self.backend.timeout(period, pending::<()>()).await;
            if let Err(lost) = self.renew().await {
                return lost;
            }
        }
    }

    async fn renew(&mut self) -> Result<(), Error> {
        let is_due = self.is_held() && self.age().is_none_or(|age| age >= RENEWAL_SECONDS);
        let (true, Some(held)) = (is_due, &self.found) else { return Ok(()) };
        let patch = json!({ "metadata": { "uid": held.uid() }, "data": { "renewed": self.now() } });
        match self.backend.write(self.id(), Write::Patch(&patch)).await {
            Ok(renewed) => self.found = Some(renewed),
            Err(error) if error.cause().retry() == Retry::Replan => {
                return Err(Error::new(Cause::Locked, "another writer has taken the lock"));
            }
            // There is time for further tries.
            Err(_) => {}
        }
        Ok(())
    }

    /// A lock that cannot be deleted expires.
    pub(super) async fn release(&mut self) {
        if self.is_held()
            && let Some(held) = self.found.take()
        {
            let _ = self.backend.write(self.id(), Write::Delete(Some(held.uid()))).await;
        }
    }

    fn now(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.backend.now()).ok()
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
