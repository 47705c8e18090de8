//! Carries out one step.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use jenkube::{Action, Step};
use serde_json::Value;

use super::Round;
use crate::{Error, ErrorKind, random_text};

const SCRIPT_TIMEOUT: Duration = Duration::from_secs(600);
const TOKEN_NAME: &str = "jenkube";
const QUIET_DOWN_MESSAGE: &str = "jenkube is about to restart Jenkins for a change to its spec";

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
            Action::VerifyPlugins => self.read_plugins().await.map(|()| Next::Plan),
            Action::QuietDown => self.quiet_down().await,
            Action::CancelQuietDown => {
                async { self.jenkins().await?.cancel_quiet_down().await }.await.map(|()| Next::Step)
            }
            Action::RunScript { groovy, reports_back, .. } => {
                let ran = async { self.jenkins().await?.run_script(groovy, SCRIPT_TIMEOUT).await };
                ran.await.map(
                    |output| if *reports_back { self.learn(step, Ok(output)) } else { Next::Step },
                )
            }
            Action::Exec { uid, container, command, .. } => {
                let pod = [self.target.namespace(), &step.name, uid];
                self.adapter
                    .cluster
                    .exec(pod, container, command)
                    .await
                    .map(|it| self.learn(step, it))
            }
            Action::Send { destination, delivery, .. } => {
                let snapshot = self.snapshot();
                self.adapter
                    .outbox
                    .send(destination.clone(), delivery.clone(), move |it| it.redacted(&snapshot));
                Ok(Next::Step)
            }
            Action::MintToken { patch, revoke, .. } => {
                self.mint(step, patch, revoke.as_deref()).await
            }
            _ => self.write(step).await,
        };
        outcome.map_err(|error| {
            let line = step.to_text().unwrap_or(format!("write {} {}", step.kind, step.name));
            error.while_trying(line.trim_start_matches(['+', '-', '~', ' ']))
        })
    }

    /// A command may have taken long, so the cluster is read again too.
    fn learn(&mut self, step: &Step, outcome: Result<String, String>) -> Next {
        self.known.outcomes.push((step.reason.clone(), outcome));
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
                self.known.refusal = Some((status.reason, status.message));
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

    async fn quiet_down(&mut self) -> Result<Next, Error> {
        let builds = async {
            let jenkins = self.jenkins().await?;
            jenkins.quiet_down(QUIET_DOWN_MESSAGE).await?;
            jenkins.running_builds().await
        };
        let builds = builds.await;
        if let Err(error) = &builds {
            let error = error.clone().while_trying("wait for builds").redacted(&self.snapshot());
            self.warnings.push(error);
        }
        self.known.builds = Some(builds.ok());
        Ok(Next::Plan)
    }

    async fn mint(
        &mut self,
        step: &Step,
        patch: &Value,
        replaced: Option<&str>,
    ) -> Result<Next, Error> {
        let secret = self.adapter.cluster.subject(step, self.target.namespace()).await?;
        let jenkins = self.jenkins().await?;
        let token = jenkins.mint_token(TOKEN_NAME).await?;
        let mut patch = patch.clone();
        patch["data"]["token"] = BASE64_STANDARD.encode(&token.value).into();
        patch["data"]["tokenUuid"] = BASE64_STANDARD.encode(&token.uuid).into();
        let stored = secret.patch(&patch).await?;
        let unused = if stored.is_ok() { replaced } else { Some(token.uuid.as_str()) };
        let revoked = match unused {
            Some(uuid) => jenkins.revoke_token(uuid).await,
            None => Ok(()),
        };
        stored?;
        if let Err(error) = revoked {
            self.warnings
                .push(error.while_trying("revoke the old token").redacted(&self.snapshot()));
        }
        (self.is_stale, self.known.is_token_rejected) = (true, false);
        Ok(Next::Step)
    }
}

fn filled(secret: &Value, keys: &[String]) -> Result<Value, Error> {
    let mut secret = secret.clone();
    for key in keys {
        secret["data"][key] = BASE64_STANDARD.encode(random_text()?).into();
    }
    Ok(secret)
}
