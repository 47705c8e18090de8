//! `history` and `rollback`.

use jenkube::reconcile::{Flags, Goal, HomeHistory, Tasks};
use jenkube::{Options, Source};

use super::change::{self, Asking};
use super::tasks::{self, only_target, table};
use super::{ClusterSession, names_a_file};
use crate::args::{ClusterArgs, ListArgs, ReportFormat, RollbackArgs};
use crate::{Failure, files, terminal};

pub(crate) async fn history(
    args: &ListArgs,
    cluster: &ClusterArgs,
    options: Options,
) -> Result<(), Failure> {
    let session = ClusterSession::open_target(&args.target, cluster, options).await?;
    let target = only_target(&session)?;
    let tasks = &mut Tasks::new(&session.adapter, &target);
    let history = tasks::run(tasks, args.target.timeout, async |tasks, reporter| {
        tasks.history(|it| reporter.show(it)).await
    })
    .await?;
    match args.output {
        ReportFormat::Json => terminal::print_json(&history),
        ReportFormat::Text => terminal::print(&to_text(&history)),
    }
}

fn to_text(HomeHistory { entries, checkpoints, .. }: &HomeHistory) -> String {
    let entries = entries.iter().map(|it| [&it.time, &it.kind, &it.details].map(String::clone));
    let entries = Vec::from_iter(entries);
    let checkpoints =
        checkpoints.iter().map(|it| [&it.name, &it.jenkins_version, &it.before].map(String::clone));
    let checkpoints = Vec::from_iter(checkpoints);
    let entries = if entries.is_empty() {
        "Neither `jenkube apply` nor the jenkube controller has changed this Jenkins.\n".into()
    } else {
        table(["TIME", "WHAT", "DETAILS"], entries)
    };
    let checkpoints = if checkpoints.is_empty() {
        "The home has no checkpoint. A start with another version or other plugins saves one.\n"
            .into()
    } else {
        table(["CHECKPOINT", "JENKINS", "SAVED BEFORE"], checkpoints)
    };
    format!("{entries}\n{checkpoints}")
}

pub(crate) async fn rollback(
    args: &RollbackArgs,
    cluster: &ClusterArgs,
    options: Options,
) -> Result<(), Failure> {
    let file = &args.target.target;
    if args.write && (!names_a_file(file) || file == "-") {
        return Err(Failure::Usage("`--write` needs the spec's file"));
    }
    let mut session = ClusterSession::open_target(&args.target, cluster, options).await?;
    let rollback = {
        let target = only_target(&session)?;
        let tasks = &mut Tasks::new(&session.adapter, &target);
        let (source, checkpoint) = (&session.sources[0], args.to.as_deref());
        tasks::run(tasks, args.target.timeout, async |tasks, reporter| {
            tasks.rollback(source, checkpoint, |it| reporter.show(it)).await
        })
        .await?
    };
    terminal::print(&format!(
        "The way back to the checkpoint {} is this edit:\n\n{}\n",
        rollback.checkpoint.name, rollback.edit
    ))?;
    let write = |text: &str| {
        let failed = |cause| Failure::Other(format!("cannot write {}: {cause}", file.display()));
        files::replace(file, text).map_err(failed)?;
        terminal::print(&format!("The edit is in {}.\n", file.display()))
    };
    let unwritable = || {
        Failure::Other(
            "that edit cannot be written into this text: make it by hand, and apply it".into(),
        )
    };
    if let Some(manager) = rollback.manager {
        if args.write {
            write(&rollback.text.ok_or_else(unwritable)?)?;
        }
        return terminal::print(&format!(
            "{manager} applies this Jenkins, so nothing has changed in the cluster. Commit the edit, and let {manager} apply it.\n"
        ));
    }
    let text = rollback.text.ok_or_else(unwritable)?;
    session.sources = [Source::new(file.display().to_string(), text.as_str())];
    let goal = Goal::Apply(Flags { restart: false, now: true });
    let asking =
        Asking { yes: args.yes, waits: true, timeout: args.target.timeout.min(change::TIMEOUT) };
    let agreed = change::agree(&session.plans(goal).await?, &asking).await?;
    // The file comes first, so that `jenkube apply` finishes a rollback that is interrupted.
    if args.write {
        write(&text)?;
    }
    change::converge(&session, &asking, goal, agreed).await?;
    if !args.write {
        terminal::print_warning(
            "make that edit in the spec's file too, or the next `jenkube apply` upgrades Jenkins again",
        );
    }
    Ok(())
}
