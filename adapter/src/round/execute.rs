//! Carries out one step.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use jenkube::reconcile::{Answer, Question, Script};
use jenkube::{Action, Step};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{QUESTION_TIMEOUT, Round};
use crate::cluster::Exec;
use crate::{Error, ErrorKind, random_text};

const SCRIPT_TIMEOUT: Duration = Duration::from_secs(600);
const COMMAND_TIMEOUT: Duration = Duration::from_secs(3600);

/// What follows a step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Next {
    Step,
    /// The next step too; this one turned out to be needless.
    Skipped,
    Plan,
    Wait,
}

impl Round<'_> {
    pub(super) async fn execute(&mut self, step: &Step) -> Result<Next, Error> {
        let outcome = match &step.action {
            Action::Wait => Ok(Next::Wait),
            Action::VerifyPlugins { script, .. } => self.inspect(script).await.map(|()| Next::Plan),
            Action::QuietDown { script, .. } => Ok(self.quiet_down(script).await),
            Action::CancelQuietDown { script, .. } => {
                self.ask(script, QUESTION_TIMEOUT).await.map(|_| Next::Step)
            }
            Action::RunScript { script, .. } => {
                let ran = self.change(script, SCRIPT_TIMEOUT).await;
                ran.map(
                    |output| {
                        if step.asks.is_some() { self.learn(step, Ok(output)) } else { Next::Step }
                    },
                )
            }
            Action::Exec { uid, container, command, .. } => {
                let pod = [self.target.namespace(), &step.name, uid];
                let exec = Exec { container, command, input: None, timeout: COMMAND_TIMEOUT };
                self.adapter.cluster.exec(pod, exec).await.map(|it| self.learn(step, it))
            }
            Action::Send { destination, delivery, .. } => {
                let snapshot = self.snapshot();
                self.adapter
                    .outbox
                    .send(destination.clone(), delivery.clone(), move |it| it.redacted(&snapshot));
                Ok(Next::Step)
            }
            Action::MintToken { patch, script, .. } => self.mint(step, patch, script).await,
            _ => self.write(step).await,
        };
        outcome.map_err(|error| {
            let line = step.to_text().unwrap_or(format!("write {} {}", step.kind, step.name));
            error.while_trying(line.trim_start_matches(['+', '-', '~', ' ']))
        })
    }

    /// A command may have taken long, so the cluster is read again too.
    fn learn(&mut self, step: &Step, outcome: Result<String, String>) -> Next {
        let answer = outcome.map_or_else(Answer::Failure, Answer::Output);
        self.known.answers.extend(step.asks.map(|question| (question, answer)));
        self.is_stale = true;
        Next::Plan
    }

    async fn write(&mut self, step: &Step) -> Result<Next, Error> {
        let own_namespace = match &step.action {
            Action::Create { object, .. } | Action::Apply { object, .. } => {
                object["metadata"]["namespace"].as_str()
            }
            _ => None,
        };
        let namespace = own_namespace.unwrap_or(self.target.namespace());
        let subject = self.adapter.cluster.subject(step, namespace).await?;
        let answer = match &step.action {
            Action::Apply { object, .. } if !self.applied.insert(object.to_string()) => {
                return Ok(Next::Skipped);
            }
            Action::Create { object, server_side: true, .. } | Action::Apply { object, .. } => {
                subject.apply(object).await?
            }
            Action::Create { object, generate, .. } => {
                subject.create(&filled(object, generate)?).await?
            }
            Action::Patch { patch, generate, .. } => {
                subject.patch(&filled(patch, generate)?).await?
            }
            Action::Delete { uid, .. } => subject.delete(uid.as_deref()).await?,
            Action::DryRun { object, .. } => {
                let Err(status) = subject.dry_run(object).await? else { return Ok(Next::Step) };
                let refusal = Answer::Refusal { reason: status.reason, message: status.message };
                self.known.answers.insert(Question::DryRun, refusal);
                return Ok(Next::Plan);
            }
            Action::WriteStatus { status, .. } => {
                let stored = subject.patch_status(status).await??;
                if let Some(resource) = &mut self.resource {
                    resource["status"] = stored["status"].clone();
                }
                return Ok(Next::Step);
            }
            Action::RecordEvent { object, .. } => {
                let is_new = matches!(subject.create(object).await, Ok(Ok(_)));
                return Ok(if is_new { Next::Step } else { Next::Skipped });
            }
            _ => return Err(Error::new(ErrorKind::Setup, "the adapter is older than the core")),
        };
        answer?;
        self.is_stale = true;
        Ok(Next::Step)
    }

    async fn quiet_down(&mut self, script: &Script) -> Next {
        let builds = self.ask(script, QUESTION_TIMEOUT).await.and_then(|it| answer(&it));
        if let Err(error) = &builds {
            let error = error.clone().while_trying("wait for builds").redacted(&self.snapshot());
            self.warnings.push(error);
        }
        let count = builds.map(|count: usize| Answer::Output(count.to_string()));
        let answer = count.unwrap_or_else(|error| Answer::Failure(error.to_string()));
        self.known.answers.insert(Question::RunningBuilds, answer);
        Next::Plan
    }

    /// A token that cannot be stored is revoked when the next is minted.
    async fn mint(&mut self, step: &Step, patch: &Value, script: &Script) -> Result<Next, Error> {
        let secret = self.adapter.cluster.subject(step, self.target.namespace()).await?;
        let minted: BTreeMap<String, String> =
            answer(&self.change(script, QUESTION_TIMEOUT).await?)?;
        let mut patch = patch.clone();
        for (key, value) in minted {
            patch["data"][key] = BASE64_STANDARD.encode(value).into();
        }
        secret.patch(&patch).await??;
        self.is_stale = true;
        Ok(Next::Step)
    }
}

/// The error does not repeat what was printed, which may be a token.
fn answer<T: DeserializeOwned>(printed: &str) -> Result<T, Error> {
    serde_json::from_str(printed)
        .map_err(|_| Error::new(ErrorKind::Jenkins, "Jenkins gave an answer of another form"))
}

fn filled(secret: &Value, keys: &[String]) -> Result<Value, Error> {
    let mut secret = secret.clone();
    for key in keys {
        secret["data"][key] = BASE64_STANDARD.encode(random_text()?).into();
    }
    Ok(secret)
}
