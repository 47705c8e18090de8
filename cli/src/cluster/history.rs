//! `history`: the last changes and restarts of each Jenkins, and its checkpoints.

use jenkube::Options;
use jenkube::reconcile::{HomeHistory, Tasks};
use serde_json::json;

use super::{ClusterSession, Need, Subject, Tally, tasks};
use crate::args::{ClusterArgs, ListArgs, ReportFormat};
use crate::{Failure, terminal};

pub(crate) async fn history(
    args: &ListArgs,
    cluster: &ClusterArgs,
    options: Options,
) -> Result<(), Failure> {
    let session = ClusterSession::open_target(&args.target, cluster, options).await?;
    let subjects = session.subjects(Need::Nothing)?;
    let mut tally = Tally::of(&subjects);
    for subject in &subjects {
        if !tally.note(subject, print(args, &session, subject).await) {
            break;
        }
    }
    tally.conclude()
}

/// As JSON, each Jenkins is a document of its own.
async fn print(
    args: &ListArgs,
    session: &ClusterSession,
    subject: &Subject<'_>,
) -> Result<(), Failure> {
    let tasks = &mut Tasks::new(&session.adapter, subject.target()?);
    let history = tasks::run(tasks, subject, args.target.timeout, async |tasks, reporter| {
        tasks.history(|it| reporter.show(it)).await
    })
    .await?;
    match args.output {
        ReportFormat::Json => {
            let mut document = json!(history);
            document["namespace"] = subject.address.namespace.as_str().into();
            document["name"] = subject.name.as_str().into();
            terminal::print_json(&document)
        }
        ReportFormat::Text => terminal::print(&to_text(&subject.id(), &history)),
    }
}

fn to_text(jenkins: &str, HomeHistory { entries, checkpoints, .. }: &HomeHistory) -> String {
    let changes = if entries.is_empty() {
        format!("The history of {jenkins} has no entry, as when only Helm or kubectl applies it.\n")
    } else {
        let rows =
            entries.iter().map(|it| [jenkins, &it.time, &it.kind, &it.details].map(str::to_owned));
        terminal::table(["JENKINS", "TIME", "WHAT", "DETAILS"], rows)
    };
    let checkpoints = if checkpoints.is_empty() {
        format!(
            "The home of {jenkins} has no checkpoint. A start with another version or other plugins saves one.\n"
        )
    } else {
        let rows = checkpoints
            .iter()
            .map(|it| [jenkins, &it.name, &it.jenkins_version, &it.before].map(str::to_owned));
        terminal::table(["JENKINS", "CHECKPOINT", "VERSION", "SAVED BEFORE"], rows)
    };
    format!("{changes}\n{checkpoints}\n")
}
