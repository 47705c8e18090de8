//! `backup now`, `backup list` and `backup verify`.

use jenkube::Options;
use jenkube::reconcile::{Backup, Tasks};

use super::ClusterSession;
use super::tasks::{self, only_target, table};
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
    let target = only_target(&session)?;
    let jenkins = format!("{}/{}", target.namespace(), target.name());
    let tasks = &mut Tasks::new(&session.adapter, &target);
    match command {
        BackupCommand::Now(_) => {
            tasks::run(tasks, args.timeout, async |tasks, reporter| {
                tasks.back_up(|it| reporter.show(it)).await
            })
            .await?;
            terminal::print(&format!("The backup of {jenkins} is made.\n"))
        }
        BackupCommand::List(ListArgs { output, .. }) => {
            let backups = tasks::run(tasks, args.timeout, async |tasks, reporter| {
                tasks.backups(|it| reporter.show(it)).await
            })
            .await?;
            match output {
                ReportFormat::Json => {
                    terminal::print_json(&serde_json::json!({ "backups": backups }))
                }
                ReportFormat::Text => terminal::print(&to_text(&backups)),
            }
        }
        BackupCommand::Verify { backup, .. } => {
            let jobs = tasks::run(tasks, args.timeout, async |tasks, reporter| {
                tasks.verify(backup, |it| reporter.show(it)).await
            })
            .await?;
            terminal::print(&format!(
                "The backup works: Jenkins has started on it. Jobs and folders: {jobs}.\n"
            ))
        }
    }
}

fn to_text(backups: &[Backup]) -> String {
    if backups.is_empty() {
        return "The repository has no backup yet. Run `jenkube backup now`.\n".into();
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
    table(
        ["ID", "TIME", "JENKINS", "HOME", "VERSION", "JOBS", "SIZE"],
        backups.iter().map(row).collect(),
    )
}
