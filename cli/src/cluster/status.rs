//! `status`: how each Jenkins is doing, and how to get in.

use std::time::Duration;

use jenkube::reconcile::{Access, Goal};
use jenkube::{Decision, LastBackup, Problem, Stage};
use jenkube_adapter::Preview;
use serde::Serialize;

use super::ClusterSession;
use crate::args::{ReportFormat, StatusArgs};
use crate::{Exit, Failure, terminal};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Status<'a> {
    name: &'a str,
    namespace: &'a str,
    stage: Option<Stage>,
    pod: Option<&'a str>,
    url: &'a str,
    /// What `apply` would do to the Pod.
    decision: Decision,
    has_changes: bool,
    problems: Vec<String>,
    /// Those of the problems that have a code, each with the next step.
    causes: Vec<Problem>,
    /// Edits that have yet to take effect.
    outstanding: &'a [String],
    last_backup: Option<&'a LastBackup>,
}

pub(crate) async fn status(session: &ClusterSession, args: &StatusArgs) -> Result<Exit, Failure> {
    let previews = tokio::time::timeout(args.timeout, session.previews(Goal::APPLY)).await;
    let late = |_| Failure::Other(format!("gave up after {} s", args.timeout.as_secs()));
    let previews = previews.map_err(late)??;
    let statuses: Vec<_> = previews.iter().map(Status::of).collect();
    match args.output {
        ReportFormat::Json => terminal::print_json(&serde_json::json!({ "statuses": statuses })),
        ReportFormat::Text => {
            let texts =
                statuses.iter().zip(&previews).map(|(it, preview)| it.to_text(session, preview));
            terminal::print(&texts.collect::<Vec<_>>().join("\n"))
        }
    }?;
    let is_settled = |it: &Status<'_>| {
        it.stage == Some(Stage::Ready)
            && !it.has_changes
            && !it.causes.iter().any(Problem::stops_builds)
    };
    Ok(if !args.exit_code || statuses.iter().all(is_settled) {
        Exit::Success
    } else if statuses.iter().any(|it| it.decision == Decision::Recreate) {
        Exit::Restart
    } else {
        Exit::Changes
    })
}

impl<'a> Status<'a> {
    fn of(preview: &'a Preview) -> Self {
        let plan = preview.plan();
        let unverified =
            preview.plugins.iter().filter_map(|it| Some(it.as_ref().err()?.to_problem()));
        let mut causes = Vec::from_iter(unverified);
        let mut problems = preview.explanation.clone();
        problems.extend(causes.iter().map(Problem::to_string));
        causes.splice(..0, plan.health.iter().flat_map(|health| health.causes.clone()));
        Self {
            name: &plan.name,
            namespace: &plan.namespace,
            stage: plan.health.as_ref().map(|health| health.stage),
            pod: plan.health.as_ref().and_then(|health| health.pod.as_deref()),
            url: &preview.access.service_url,
            decision: plan.pod.decision,
            has_changes: plan.has_changes(),
            problems,
            causes,
            outstanding: plan.health.as_ref().map_or(&[], |health| &health.outstanding),
            last_backup: plan.health.as_ref().and_then(|health| health.last_backup.as_ref()),
        }
    }

    fn to_text(&self, session: &ClusterSession, preview: &Preview) -> String {
        let is_up = preview.access.pod.is_some();
        let condition = match (self.stage, self.pod) {
            (Some(Stage::Ready), _) => "is ready",
            (Some(Stage::Stuck), _) => "needs attention",
            (Some(Stage::Ended), _) => "has ended",
            (Some(Stage::Configuring), _) => "is up, but not verified and configured",
            _ if is_up => "is up",
            (_, Some(_)) => "is not ready",
            (_, None) => "has no Pod",
        };
        let mut text = format!("Jenkins {}/{} {condition}\n", self.namespace, self.name);
        text.extend(self.pod.map(|pod| fact("Pod", pod)));
        text += &fact(
            "Spec",
            &match self.decision {
                Decision::Recreate => {
                    format!("`jenkube apply` would restart Jenkins: {}", preview.plan().pod.reason)
                }
                _ if !self.outstanding.is_empty() => self.outstanding.join("\n"),
                _ if self.has_changes => {
                    "some changes are not applied; `jenkube plan` lists them".to_owned()
                }
                _ => "in effect".to_owned(),
            },
        );
        text.extend(self.last_backup.map(|LastBackup { number, age_seconds, .. }| {
            let age = age_seconds
                .map(|it| humantime::format_duration(Duration::from_secs(it.unsigned_abs())));
            let number = (*number > 0).then(|| format!("number {number}"));
            let parts = number.into_iter().chain(age.map(|age| format!("{age} ago")));
            fact("Backup", &Vec::from_iter(parts).join(", "))
        }));
        text.extend(self.problems.iter().map(|problem| fact("Problem", problem)));
        text.extend(is_up.then(|| directions(session, self.namespace, &preview.access)));
        text
    }
}

/// Commands rather than the password itself, which would end up in logs.
pub(super) fn directions(session: &ClusterSession, namespace: &str, access: &Access) -> String {
    let Access { service, service_port, scheme, prefix, .. } = access;
    let urls = access.public_url.iter().chain([&access.service_url]).cloned();
    let mut text = fact("URL", &urls.collect::<Vec<_>>().join("\n"));
    text += &fact(
        "From here",
        &format!(
            "kubectl -n {namespace} port-forward service/{service} 8080:{service_port}\n\
         and open {scheme}://localhost:8080{prefix}/"
        ),
    );
    if access.account_secret.is_some() {
        let words = session.arguments.iter().map(String::as_str).chain(["-n", namespace]);
        let arguments = shlex::try_join(words).unwrap_or_default();
        text += &fact("Log in", &format!("jenkube password {arguments}"));
    }
    text
}

fn fact(label: &str, value: &str) -> String {
    format!("  {:11}{}\n", format!("{label}:"), value.replace('\n', &format!("\n{:13}", "")))
}
