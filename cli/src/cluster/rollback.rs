//! `rollback`: the edit that leads back to a checkpoint, written and applied.

use jenkube::reconcile::{Flags, Goal, Tasks};
use jenkube::{Options, Source};

use super::change::{self, Asking};
use super::session::Input;
use super::{ClusterSession, Need, tasks};
use crate::args::{ClusterArgs, RollbackArgs};
use crate::{Failure, files, terminal};

pub(crate) async fn rollback(
    args: &RollbackArgs,
    cluster: &ClusterArgs,
    options: Options,
) -> Result<(), Failure> {
    let file = args.target.choice.target.clone().unwrap_or_default();
    if args.write && !file.is_file() {
        return Err(Failure::Usage("`--write` needs the spec's file"));
    }
    let mut session = ClusterSession::open_target(&args.target, cluster, options).await?;
    let (rollback, address) = {
        let subject = session.only_subject(Need::Spec)?;
        let target = subject.target().map_err(|it| subject.blamed(it))?;
        let source = match &session.input {
            Input::Files(sources, _) if sources.len() == 1 => &sources[0],
            Input::Files(..) => {
                return Err(Failure::Usage("`rollback` takes a name or one file, not a folder"));
            }
            Input::Installed(found) => found[0].spec()?,
        };
        let tasks = &mut Tasks::new(&session.adapter, target);
        let found = tasks::run(tasks, &subject, args.target.timeout, async |tasks, reporter| {
            tasks.rollback(source, args.to.as_deref(), |it| reporter.show(it)).await
        });
        (found.await.map_err(|it| subject.blamed(it))?, subject.address.clone())
    };
    terminal::print(&format!(
        "The way back to the checkpoint {} is this edit:\n\n{}\n",
        rollback.checkpoint.name, rollback.edit
    ))?;
    let write = |text: &str| {
        let failed = |cause| Failure::Other(format!("cannot write {}: {cause}", file.display()));
        files::replace(&file, text).map_err(failed)?;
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
    session.input =
        Input::Files(vec![Source::new(file.display().to_string(), text.as_str())], None);
    let mut subject = session.only_subject(Need::Spec)?;
    subject.address = address;
    let goal = Goal::Apply(Flags { restart: false, now: true });
    let asking =
        Asking { yes: args.yes, waits: true, timeout: args.target.timeout.min(change::TIMEOUT) };
    let plans = session.plans_of(std::slice::from_ref(&subject), goal).await?;
    let mut agreed = change::agree(&plans, &asking).await?;
    // The file comes first, so that `jenkube apply` finishes a rollback that is interrupted.
    if args.write {
        write(&text)?;
    }
    change::converge(&session, &subject, &asking, goal, &mut agreed)
        .await
        .map_err(|it| subject.blamed(it))?;
    if !args.write {
        terminal::print_warning(
            "make that edit in the spec's file too, or the next `jenkube apply` upgrades Jenkins again",
        );
    }
    Ok(())
}
