//! The I/O that the core's driver asks for.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use jenkube::reconcile::{
    Access, Answer, Backend, Command, Delivery, Depth, ObjectId, Observation, PodCommand, Query,
    Script, Write,
};
use jenkube::{Plan, Snapshot};
use serde_json::Value;

use crate::jenkins::Session;
use crate::{Adapter, Error, explain};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

impl Backend for Adapter {
    type Session = Session;

    fn now(&self) -> i64 {
        k8s_openapi::jiff::Timestamp::now().as_second()
    }

    fn random_text(&self) -> Result<String, Error> {
        crate::random_text()
    }

    async fn pause(&self, idle_rounds: usize) {
        let mut pauses = ExponentialBuilder::new()
            .with_min_delay(FIRST_PAUSE)
            .with_factor(1.5)
            .with_max_delay(LONGEST_PAUSE)
            .without_max_times()
            .build();
        tokio::time::sleep(pauses.nth(idle_rounds).unwrap_or(LONGEST_PAUSE)).await;
    }

    async fn timeout<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        tokio::time::timeout(limit, work).await.ok()
    }

    async fn read(&self, queries: &[Query]) -> Result<Observation, Error> {
        self.cluster.observe(queries).await
    }

    async fn read_resource(&self, namespace: &str, name: &str) -> Result<Option<String>, Error> {
        self.cluster.jenkins_resource(namespace, name).await
    }

    async fn write(&self, object: ObjectId<'_>, write: Write<'_>) -> Result<Value, Error> {
        self.cluster.write(object, write).await
    }

    async fn dry_run(&self, object: ObjectId<'_>, body: &Value) -> Result<(), Error> {
        self.cluster.dry_run(object, body).await
    }

    async fn exec(&self, pod: ObjectId<'_>, command: Command<'_>) -> Result<Answer, Error> {
        self.cluster.require_pod(pod.namespace, pod.name, command.pod_uid).await?;
        let outcome = self.cluster.exec(pod.namespace, pod.name, command, None).await?;
        Ok(outcome.map_or_else(Answer::Failure, Answer::Output))
    }

    async fn pipe(
        &self,
        namespace: &str,
        commands: &[PodCommand],
        bytes: &AtomicU64,
    ) -> Result<Answer, Error> {
        self.cluster.pipe(namespace, commands, bytes).await
    }

    async fn log(&self, pod: ObjectId<'_>, container: &str) -> Result<String, Error> {
        self.cluster.log(pod.namespace, pod.name, container).await
    }

    async fn connect(
        &self,
        namespace: &str,
        access: &Access,
        warnings: &mut Vec<Error>,
    ) -> Result<Session, Error> {
        Session::open(self, namespace, access, warnings).await
    }

    fn has_login(session: &Session) -> bool {
        session.has_login()
    }

    async fn run_script(
        &self,
        session: &Session,
        script: &Script,
        timeout: Duration,
    ) -> Result<String, Error> {
        session.run(self, script, timeout).await
    }

    async fn ask(
        &self,
        namespace: &str,
        access: &Access,
        script: &Script,
        timeout: Duration,
    ) -> Result<String, Error> {
        Session::ask(self, namespace, access, script, timeout).await
    }

    fn send(&self, destination: &str, delivery: &Delivery, snapshot: Snapshot) {
        let redact = move |error: Error| error.redacted(&snapshot);
        self.notifier.send(destination.to_owned(), delivery.clone(), redact);
    }

    async fn explain(&self, plan: &Plan, depth: Depth) -> Vec<String> {
        explain::lines(&self.cluster, plan, depth).await
    }
}
