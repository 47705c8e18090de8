//! `backup now`, `backup list` and `backup verify`.

use std::time::Duration;

use jenkube::Options;
use jenkube::reconcile::{Backup, Tasks};

use super::{ClusterSession, Need, Subject, Tally, tasks};
use crate::args::{BackupCommand, ClusterArgs, ListArgs, ReportFormat};
use crate::{Failure, terminal};

pub(crate) async fn backup(
    command: &BackupCommand,
    cluster: &ClusterArgs,
    options: Options,
) -> Result<(), Failure> {
    let (BackupCommand::Now(args)
    | BackupCommand::List(ListArgs { target: args, .. })
    | BackupCommand::Verify { target: args, .. }) = command;
    let session = ClusterSession::open_target(args, cluster, options).await?;
    let subjects = session.subjects(Need::Spec)?;
    let mut tally = Tally::of(&subjects);
    let mut listed = Vec::new();
    for subject in &subjects {
        let outcome = for_one(command, &session, subject, args.timeout, &mut listed).await;
        if !tally.note(subject, outcome) {
            break;
        }
    }
    if let BackupCommand::List(ListArgs { output: ReportFormat::Json, .. }) = command
        && tally.has_done_any()
    {
        terminal::print_json(&serde_json::json!({ "backups": listed }))?;
    }
    tally.conclude()
}

/// A list as JSON goes to `listed`, in which a repository that several Jenkins share appears once.
async fn for_one(
    command: &BackupCommand,
    session: &ClusterSession,
    subject: &Subject<'_>,
    limit: Duration,
    listed: &mut Vec<Backup>,
) -> Result<(), Failure> {
    let jenkins = subject.id();
    let tasks = &mut Tasks::new(&session.adapter, subject.target()?);
    match command {
        BackupCommand::Now(_) => {
            tasks::run(tasks, subject, limit, async |tasks, reporter| {
                tasks.back_up(|it| reporter.show(it)).await
            })
            .await?;
            terminal::print(&format!("The backup of {jenkins} is made.\n"))
        }
        BackupCommand::List(ListArgs { output, .. }) => {
            let mut backups = tasks::run(tasks, subject, limit, async |tasks, reporter| {
                tasks.backups(|it| reporter.show(it)).await
            })
            .await?;
            if matches!(output, ReportFormat::Text) {
                return terminal::print(&to_text(subject, &backups));
            }
            backups.retain(|backup| !listed.contains(backup));
            listed.extend(backups);
            Ok(())
        }
        BackupCommand::Verify { backup, .. } => {
            let jobs = tasks::run(tasks, subject, limit, async |tasks, reporter| {
                tasks.verify(backup, |it| reporter.show(it)).await
            })
            .await?;
            let verdict =
                format!("The backup works: Jenkins has started on it. Jobs and folders: {jobs}.\n");
            terminal::print(&subject.line(&verdict))
        }
    }
}

fn to_text(subject: &Subject<'_>, backups: &[Backup]) -> String {
    if backups.is_empty() {
        return subject.line("The repository has no backup yet. Run `jenkube backup now`.\n");
    }
    let row = |backup: &Backup| {
        [
            backup.id.clone(),
            backup.time.chars().take(19).chain(['Z']).collect(),
            backup.jenkins.clone(),
            backup.home.chars().take(8).collect(),
            backup.version.clone(),
            backup.jobs.to_string(),
            format!(
                "{} MiB{}",
                backup.bytes.div_ceil(1 << 20),
                if backup.complete { "" } else { ", incomplete" }
            ),
        ]
    };
    terminal::table(
        ["ID", "TIME", "JENKINS", "HOME", "VERSION", "JOBS", "SIZE"],
        backups.iter().map(row),
    )
}
