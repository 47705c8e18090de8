//! Carries out one step.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::round::{QUESTION_TIMEOUT, Round};
use super::{Backend, Cause, Command, Error, ObjectId, Progress, Retry, Write};
use crate::json::{ValueExt, digest};
use crate::plan::{Action, Answer, PodCommand, Question, Step};
use crate::render::script::Script;

const SCRIPT_TIMEOUT: Duration = Duration::from_secs(600);
const COMMAND_TIMEOUT: Duration = Duration::from_secs(3600);
/// A pass sends nothing while it compares checksums, which takes long for a large home.
const SILENT_COPY_HOURS: i64 = 2;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

/// What follows a step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Next {
    Step,
    /// The next step too; this one turned out to be needless.
    Skipped,
    Plan,
    Wait,
}

impl<B: Backend> Round<'_, B> {
    /// There is no wildcard, so that a new action does not compile until it is executed.
    #[deny(clippy::wildcard_enum_match_arm)]
    pub(super) async fn execute(
        &mut self,
        step: &Step,
        report: &mut impl FnMut(Progress<'_>),
    ) -> Result<Next, Error> {
        let id = object_id(step, self.target.namespace());
        match &step.action {
            Action::Wait => Ok(Next::Wait),
            Action::Create { object, server_side: true, .. } => {
                self.write(id.placed_as(object), Write::Apply(object)).await
            }
            Action::Create { object, generate, .. } => {
                let filled = self.with_passwords(object, generate)?;
                self.write(id.placed_as(object), Write::Create(&filled)).await
            }
            Action::Apply { object } => {
                let place =
                    step.namespace.as_ref().map(|it| format!(" in {it}")).unwrap_or_default();
                let name = format!("{} {}{place}", step.kind, step.name);
                let digest = digest(&object.to_string());
                if self.applied.get(&name) != Some(&digest) {
                    let next = self.write(id.placed_as(object), Write::Apply(object)).await?;
                    self.applied.insert(name, digest);
                    return Ok(next);
                }
                // This round has sent the same already, so admission has undone it.
                Ok(if self.reverted.insert(name) { Next::Plan } else { Next::Skipped })
            }
            Action::Patch { patch, generate } => {
                self.write(id, Write::Patch(&self.with_passwords(patch, generate)?)).await
            }
            Action::Delete { uid } => self.write(id, Write::Delete(uid.as_deref())).await,
            Action::DryRun { object } => {
                let answer = match self.backend.dry_run(id, object).await {
                    Ok(()) => Answer::Output(String::new()),
                    // Admission comes before the check of the name, so it has accepted the Pod.
                    Err(error) if error.cause() == Cause::Exists => Answer::Output(String::new()),
                    Err(error) => refusal(error)?,
                };
                Ok(self.learn(step, answer))
            }
            Action::DryRunAgents { pods } => {
                self.try_agents(id, pods).await;
                Ok(Next::Plan)
            }
            Action::WriteStatus { status } => {
                let stored = self.backend.write(id, Write::PatchStatus(status)).await?;
                if let Some(resource) = &mut self.resource {
                    resource["status"] = stored["status"].clone();
                    self.take_in(stored);
                    self.follow_resource()?;
                }
                Ok(Next::Step)
            }
            Action::RecordEvent { object } => {
                let is_new = self.backend.write(id, Write::Create(object)).await.is_ok();
                Ok(if is_new { Next::Step } else { Next::Skipped })
            }
            Action::VerifyPlugins { script } => match self.inspect(script).await {
                Err(error) if step.asks == Some(Question::Health) => {
                    let error = self.redacted(error.while_trying("ask Jenkins how it is"));
                    self.warnings.push(error.clone());
                    Ok(self.learn(step, Answer::Failure(error.to_string())))
                }
                result => result.map(|()| Next::Plan),
            },
            Action::CheckConfiguration { script } => {
                self.check_keys(script).await;
                Ok(Next::Plan)
            }
            Action::QuietDown { script } => Ok(match self.count_builds(script).await {
                Some(builds) => self.learn(step, builds),
                None => Next::Skipped,
            }),
            Action::CancelQuietDown { script } => {
                self.ask(script, QUESTION_TIMEOUT).await?;
                Ok(Next::Step)
            }
            Action::MintToken { patch, script } => self.mint(id, patch, script).await,
            Action::RunScript { script, .. } => {
                let output = self.change(script, SCRIPT_TIMEOUT).await?;
                if step.asks.is_none() {
                    return Ok(Next::Step);
                }
                self.is_stale = true;
                Ok(self.learn(step, Answer::Output(output)))
            }
            Action::Exec { uid, container, command } => {
                let words = &Vec::from_iter(command.items().iter().map(|it| it.text().to_owned()));
                let command = Command { pod_uid: uid, container, words, timeout: COMMAND_TIMEOUT };
                let answer = self.backend.exec(id, command).await.or_else(refusal)?;
                // A command may have taken long, so the cluster is read again too.
                self.is_stale = true;
                Ok(self.learn(step, answer))
            }
            Action::CopyHome { pipeline } => {
                let answer = self.copy(pipeline, report).await.or_else(refusal)?;
                self.is_stale = true;
                Ok(self.learn(step, answer))
            }
            Action::Send { destination, delivery } => {
                self.backend.send(destination, delivery, self.snapshot());
                Ok(Next::Step)
            }
        }
    }

    /// A failure that may pass counts as no refusal, so that a webhook that is down holds nothing up.
    pub(super) async fn try_agents(&mut self, id: ObjectId<'_>, pods: &[Value]) {
        for (index, pod) in pods.iter().enumerate() {
            let answer = match self.backend.dry_run(id, pod).await {
                Err(error) if error.cause().retry() == Retry::Never => {
                    Answer::Failure(error.to_string())
                }
                _ => Answer::Output(String::new()),
            };
            self.answers.insert(Question::AgentDryRun(index), answer);
        }
    }

    fn learn(&mut self, step: &Step, answer: Answer) -> Next {
        if let Some(question) = step.asks {
            self.answers.insert(question, answer);
        }
        Next::Plan
    }

    async fn write(&mut self, object: ObjectId<'_>, write: Write<'_>) -> Result<Next, Error> {
        let stored = self.backend.write(object, write).await?;
        self.is_stale = true;
        if !matches!(write, Write::Delete(_)) {
            self.take_in(stored);
        }
        Ok(Next::Step)
    }

    async fn copy(
        &self,
        pipeline: &[PodCommand],
        report: &mut impl FnMut(Progress<'_>),
    ) -> Result<Answer, Error> {
        let bytes = AtomicU64::new(0);
        let mut work = pin!(self.backend.pipe(self.target.namespace(), pipeline, &bytes));
        let mut sent = 0;
        let mut sent_at = self.backend.now();
        loop {
            if let Some(answer) = self.backend.timeout(PROGRESS_INTERVAL, work.as_mut()).await {
                return answer;
            }
            let total = bytes.load(Ordering::Relaxed);
            if total > sent {
                sent = total;
                sent_at = self.backend.now();
                report(Progress::Copied(total));
            } else if self.backend.now() - sent_at > SILENT_COPY_HOURS * 3600 {
                let cause =
                    format!("nothing was sent for {SILENT_COPY_HOURS} hours, so a volume may hang");
                return Ok(Answer::Failure(cause));
            }
        }
    }

    /// A failure stops nothing. One that may pass is no answer, so the wait for builds goes on.
    async fn count_builds(&mut self, script: &Script) -> Option<Answer> {
        match self.ask(script, QUESTION_TIMEOUT).await {
            Ok(count) => Some(Answer::Output(count)),
            Err(error) => {
                let error = self.redacted(error.while_trying("wait for builds"));
                self.warnings.push(error.clone());
                (!error.is_transient()).then(|| Answer::Failure(error.to_string()))
            }
        }
    }

    /// A token that cannot be stored is revoked when the next is minted.
    async fn mint(
        &mut self,
        secret: ObjectId<'_>,
        patch: &Value,
        script: &Script,
    ) -> Result<Next, Error> {
        let printed = self.change(script, QUESTION_TIMEOUT).await?;
        let mut patch = patch.clone();
        for (key, value) in parse::<BTreeMap<String, String>>(&printed)? {
            patch["data"][key] = BASE64_STANDARD.encode(value).into();
        }
        self.write(secret, Write::Patch(&patch)).await
    }

    fn with_passwords(&self, secret: &Value, keys: &[String]) -> Result<Value, Error> {
        let mut secret = secret.clone();
        for key in keys {
            secret["data"][key] = BASE64_STANDARD.encode(self.backend.random_text()?).into();
        }
        Ok(secret)
    }
}

pub(super) fn object_id<'a>(step: &'a Step, namespace: &'a str) -> ObjectId<'a> {
    let namespace = step.namespace.as_deref().unwrap_or(namespace);
    ObjectId { api_version: &step.api_version, kind: &step.kind, namespace, name: &step.name }
}

impl<'a> ObjectId<'a> {
    pub(super) fn of(object: &'a Value) -> Self {
        Self {
            api_version: object.api_version(),
            kind: object.kind(),
            namespace: object.namespace(),
            name: object.name(),
        }
    }

    /// An object of the input may name another namespace than that of Jenkins.
    fn placed_as(self, object: &'a Value) -> Self {
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or(self.namespace);
        Self { namespace, ..self }
    }
}

/// Turns the API server's refusal of a request into the step's answer. Any other error stays one,
/// because a plan must never act on a failure that may pass.
fn refusal(error: Error) -> Result<Answer, Error> {
    match error.cause() {
        Cause::Api(403) => Ok(Answer::Forbidden(error.to_string())),
        Cause::Api(400 | 422) => Ok(Answer::Failure(error.to_string())),
        _ => Err(error),
    }
}

/// The error does not repeat what was printed, which may be a token.
fn parse<T: DeserializeOwned>(printed: &str) -> Result<T, Error> {
    serde_json::from_str(printed)
        .map_err(|_| Error::new(Cause::Jenkins, "Jenkins' reply is not the expected JSON"))
}
