//! The checks that cost something: a trial agent of each template, the backups, the disk and Jenkins' warnings.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::Tasks;
use crate::diagnostic::{printable, quoted};
use crate::json::ValueExt;
use crate::observe::inspection::NEARLY_FULL;
use crate::plan::{Health, Problem, Stage};
use crate::reconcile::Goal;
use crate::reconcile::driver::round::QUESTION_TIMEOUT;
use crate::reconcile::driver::{Backend, Cause, Error, Progress, Round};
use crate::render::script::Request;

/// The result of one check.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// `status`, `agent`, `backups`, `disk` or `jenkins`.
    pub check: &'static str,
    /// How the check went.
    pub result: Rating,
    /// What it found, with the next step.
    pub message: String,
}

/// How a check went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Rating {
    /// Nothing is wrong.
    Ok,
    /// It is worth a look.
    Warning,
    /// Someone has to act.
    Failed,
}

fn finding(check: &'static str, result: Rating, message: impl Into<String>) -> Finding {
    Finding { check, result, message: message.into() }
}

impl<B: Backend> Tasks<'_, B> {
    /// Runs every check. An agent gets `patience` to connect. A check that fails does not end the others.
    pub async fn diagnose(
        &mut self,
        patience: Duration,
        mut report: impl FnMut(Progress<'_>),
    ) -> Result<Vec<Finding>, Error> {
        let preview =
            Round::new(self.round.backend, self.round.target, Goal::APPLY).preview().await?;
        let health = preview.plan().health.as_ref();
        let mut findings = of_the_status(health);
        self.round.refresh(None).await?;
        if preview.access.pod.is_some() {
            match self.ask(Request::Examine, QUESTION_TIMEOUT).await {
                Ok(examined) => {
                    findings.extend(of_jenkins(&examined));
                    findings.push(of_the_disk(health, &examined));
                    for template in examined["templates"].items() {
                        findings.push(self.try_agent(template, patience, &mut report).await);
                    }
                }
                Err(error) => findings.push(finding(
                    "jenkins",
                    Rating::Failed,
                    error.to_problem().to_string(),
                )),
            }
        }
        findings.push(self.check_backups(health, &mut report).await);
        let snapshot = self.round.snapshot();
        for Finding { message, .. } in &mut findings {
            *message = printable(&self.round.target.redact(&snapshot, &message.replace('\n', " ")));
        }
        Ok(findings)
    }

    async fn ask(&mut self, request: Request, limit: Duration) -> Result<Value, Error> {
        let printed = self.round.ask(&request.into(), limit).await?;
        printed
            .parse()
            .map_err(|_| Error::new(Cause::Jenkins, "Jenkins' reply is not the expected JSON"))
    }

    async fn try_agent(
        &mut self,
        template: &Value,
        patience: Duration,
        report: &mut impl FnMut(Progress<'_>),
    ) -> Finding {
        let agent = format!("an agent of the template {}", quoted(template["name"].text()));
        report(Progress::Output(&format!("starting {agent}")));
        let request = Request::TryAgent {
            cloud: template["cloud"].text().into(),
            template: template["id"].text().into(),
            seconds: patience.as_secs(),
        };
        let tried = self.ask(request, patience.saturating_add(QUESTION_TIMEOUT)).await;
        let (result, outcome) = match &tried {
            Err(error) => (Rating::Failed, format!("could not be tried: {error}")),
            Ok(tried) if tried["isAtItsCap"] == true => (
                Rating::Warning,
                "was not tried, because its cloud runs as many agents as it may".into(),
            ),
            Ok(tried) => match tried["failure"].as_str() {
                Some(cause) => (Rating::Failed, format!("has not connected: {cause}")),
                None => (Rating::Ok, format!("has connected in {} s", tried["seconds"])),
            },
        };
        finding("agent", result, format!("{agent} {outcome}"))
    }

    /// The repository has to open, and to have a backup of this Jenkins.
    async fn check_backups(
        &mut self,
        health: Option<&Health>,
        report: &mut impl FnMut(Progress<'_>),
    ) -> Finding {
        let target = self.round.target;
        let own = format!("{}/{}", target.namespace(), target.name());
        let (result, message) = if target.resource.jenkins.spec.scheduled_backup().is_some() {
            match self
                .backups(report)
                .await
                .map(|all| all.into_iter().rfind(|it| it.jenkins == own))
            {
                Err(error) => (Rating::Failed, error.to_string()),
                Ok(None) => (
                    Rating::Failed,
                    "the repository has no backup of this Jenkins; run `jenkube backup now`".into(),
                ),
                Ok(Some(last)) if !last.complete => (
                    Rating::Failed,
                    format!("the last backup, {}, lacks files that restic could not read", last.id),
                ),
                Ok(Some(last)) => {
                    let time = last.time.get(..19).unwrap_or(&last.time);
                    (
                        Rating::Ok,
                        format!(
                            "the last backup is from {time}Z; `jenkube backup verify` starts Jenkins on it"
                        ),
                    )
                }
            }
        } else if health.is_some_and(|it| it.last_backup.is_some()) {
            (Rating::Ok, "a backup has been made; only the spec's `persistence.backup` lets jenkube open its store".into())
        } else if health.is_some_and(|it| it.has_backups) {
            (Rating::Failed, "no backup has been made yet".into())
        } else {
            (
                Rating::Warning,
                "nothing makes backups of this Jenkins; add `spec.persistence.backup: {}`".into(),
            )
        };
        finding("backups", result, message)
    }
}

fn of_the_status(health: Option<&Health>) -> Vec<Finding> {
    let failed = |problem: &Problem| finding("status", Rating::Failed, problem.to_string());
    let problems = Vec::from_iter(health.iter().flat_map(|it| &it.causes).map(failed));
    if !problems.is_empty() {
        return problems;
    }
    vec![match health.map(|it| it.stage) {
        Some(Stage::Ready) => finding("status", Rating::Ok, "Jenkins is ready"),
        Some(Stage::Stopped) => {
            finding("status", Rating::Warning, "Jenkins is stopped, so it is not checked")
        }
        Some(Stage::Configuring) => finding(
            "status",
            Rating::Warning,
            "Jenkins is up, but not configured as its spec says; run `jenkube status`",
        ),
        _ => finding("status", Rating::Failed, "Jenkins is not ready; run `jenkube status`"),
    }]
}

fn of_jenkins(examined: &Value) -> Vec<Finding> {
    let warning = |name: &Value| {
        finding(
            "jenkins",
            Rating::Warning,
            format!("Manage Jenkins shows the warning {}", quoted(name.text())),
        )
    };
    match examined["warnings"].items() {
        [] => vec![finding("jenkins", Rating::Ok, "Manage Jenkins shows no warning")],
        names => names.iter().map(warning).collect(),
    }
}

/// A disk that is too full has failed under `status` already, so here it is a warning.
fn of_the_disk(health: Option<&Health>, examined: &Value) -> Finding {
    let percent = health.and_then(|it| it.disk_used_percent);
    let rating = if percent >= Some(NEARLY_FULL) { Rating::Warning } else { Rating::Ok };
    let percent = percent.map(|it| format!("the disk is {it}% full, and ")).unwrap_or_default();
    let largest = examined["largest"].items().iter().map(|entry| {
        let mebibytes = entry["bytes"].as_u64().unwrap_or(0).div_ceil(1 << 20);
        format!("{} ({mebibytes} MiB)", entry["path"].text())
    });
    let scope =
        if examined["hasMeasuredAll"] == true { "" } else { " that could be measured in time" };
    let message = format!(
        "{percent}the largest parts of the home{scope} are {}",
        Vec::from_iter(largest).join(", ")
    );
    finding("disk", rating, message)
}
