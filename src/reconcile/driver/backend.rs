//! What the driver needs of the world.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use serde_json::Value;

use super::Error;
use crate::observe::snapshot::Snapshot;
use crate::plan::{Answer, Plan, PodCommand};
use crate::reconcile::{Access, Query};
use crate::render::notice::Delivery;
use crate::render::script::Script;

/// A cluster, its Jenkins, a clock and entropy. A backend decides nothing but how often to try.
#[allow(async_fn_in_trait, reason = "the driver is `Send` wherever its backend is")]
pub trait Backend {
    /// An open way to run scripts in one Pod.
    type Session;

    /// Seconds since 1970, by the local clock.
    fn now(&self) -> i64;

    /// A password that nobody can guess.
    fn random_text(&self) -> Result<String, Error>;

    /// Waits before the next round, for longer after more rounds in which nothing happened.
    async fn pause(&self, idle_rounds: usize);

    /// The result of `work`, or `None` once `limit` has passed.
    async fn timeout<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Option<T>;

    /// Must not come from a cache: a plan relies on reading its own writes.
    async fn read(&self, queries: &[Query]) -> Result<Observation, Error>;

    /// The stored Jenkins resource, as JSON text: it may be too large to hold in any other way.
    async fn read_resource(&self, namespace: &str, name: &str) -> Result<Option<String>, Error>;

    /// Returns the object as the API server stored it. A refusal is [an error](Error::of_write).
    async fn write(&self, object: ObjectId<'_>, write: Write<'_>) -> Result<Value, Error>;

    /// Creates `body` as a dry run. A refusal is an error, as for a write.
    async fn dry_run(&self, object: ObjectId<'_>, body: &Value) -> Result<(), Error>;

    /// A refused request is an error. Once the command has started, any failure is an
    /// [answer](Answer::Failure), also a broken connection: the command may still be running.
    async fn exec(&self, pod: ObjectId<'_>, command: Command<'_>) -> Result<Answer, Error>;

    /// Runs commands at once, in bounded memory, and adds to `bytes` what passes between them.
    ///
    /// Each but the first reads what the one before it prints: in pieces, each after its length and
    /// a line break, and then a length of 0 if that command succeeded. The answer is what the last
    /// one printed, or the first failure.
    async fn pipe(
        &self,
        namespace: &str,
        commands: &[PodCommand],
        bytes: &AtomicU64,
    ) -> Result<Answer, Error>;

    /// What a container has printed so far.
    async fn log(&self, pod: ObjectId<'_>, container: &str) -> Result<String, Error>;

    /// Adds to `warnings` what failed on the way.
    async fn connect(
        &self,
        namespace: &str,
        access: &Access,
        warnings: &mut Vec<Error>,
    ) -> Result<Self::Session, Error>;

    /// Whether the session has a login, which a script can make invalid.
    fn has_login(session: &Self::Session) -> bool;

    /// Returns what the script printed.
    async fn run_script(
        &self,
        session: &Self::Session,
        script: &Script,
        timeout: Duration,
    ) -> Result<String, Error>;

    /// The same for one script that changes nothing, with as few requests as can be. It may reach
    /// another Pod of the same name.
    async fn ask(
        &self,
        namespace: &str,
        access: &Access,
        script: &Script,
        timeout: Duration,
    ) -> Result<String, Error>;

    /// Starts to send a notification. `snapshot` is to [redact](Snapshot::redact) any failure.
    fn send(&self, destination: &str, delivery: &Delivery, snapshot: Snapshot);

    /// The problems of the plan's health, and what Events and logs add to them.
    async fn explain(&self, plan: &Plan, depth: Depth) -> Vec<String>;
}

/// What [`Backend::read`] found.
#[derive(Clone, Default)]
pub struct Observation {
    /// The objects.
    pub objects: Vec<Value>,
    /// Each API version and kind, of those in the queries, that the cluster serves.
    pub served: BTreeSet<[String; 2]>,
    /// How many seconds the API server's clock is ahead of [`Backend::now`]. Windows and the lock
    /// go by that clock, because all writers share it.
    pub clock_offset: i64,
}

/// Names one object.
#[derive(Debug, Clone, Copy)]
pub struct ObjectId<'a> {
    /// The API version.
    pub api_version: &'a str,
    /// The kind.
    pub kind: &'a str,
    /// The namespace, which a kind without one ignores.
    pub namespace: &'a str,
    /// The name.
    pub name: &'a str,
}

/// A request that changes an object.
#[derive(Clone, Copy)]
pub enum Write<'a> {
    /// Create it.
    Create(&'a Value),
    /// Server-side apply as [the field manager](crate::reconcile::FIELD_MANAGER), forcing conflicts.
    Apply(&'a Value),
    /// Send a JSON merge patch.
    Patch(&'a Value),
    /// Send a JSON merge patch with these fields of `status`.
    PatchStatus(&'a Value),
    /// Delete it, if it has this UID. That it is gone already is no error.
    Delete(Option<&'a str>),
}

/// A command for a container.
#[derive(Debug, Clone, Copy)]
pub struct Command<'a> {
    /// It must not run in another Pod of the same name.
    pub pod_uid: &'a str,
    /// The container.
    pub container: &'a str,
    /// The program and its arguments.
    pub words: &'a [String],
    /// How long it may run.
    pub timeout: Duration,
}

/// How much [`Backend::explain`] reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Warning Events, without the failed probes that every start has.
    Events,
    /// All warning Events, and the end of the log.
    Logs,
}
