//! `restore`: fetches a home while Jenkins runs, and swaps it in at one restart.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use jenkube::reconcile::{Cause, Flags, Goal, PodCommand, Progress, Tasks};
use jenkube::{Decision, Options};
use jenkube_adapter::{Adapter, Error};

use super::change::{self, Asking};
use super::progress::Reporter;
use super::{ClusterSession, Need, Subject, tasks};
use crate::args::{ClusterArgs, RestoreArgs};
use crate::home_folder::HomeFolder;
use crate::{Failure, terminal};

const RESTART: Goal = Goal::Apply(Flags { restart: true, now: true });
const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

pub(crate) async fn restore(
    args: &RestoreArgs,
    cluster: &ClusterArgs,
    options: Options,
) -> Result<(), Failure> {
    let folder = args.from_dir.as_deref().map(HomeFolder::open).transpose()?;
    let session = ClusterSession::open_target(&args.target, cluster, options).await?;
    let subject = session.only_subject(Need::Spec)?;
    replace_the_home(args, &session, &subject, folder).await.map_err(|it| subject.blamed(it))
}

async fn replace_the_home(
    args: &RestoreArgs,
    session: &ClusterSession,
    subject: &Subject<'_>,
    folder: Option<HomeFolder>,
) -> Result<(), Failure> {
    let target = subject.target()?;
    let tasks = &mut Tasks::new(&session.adapter, target);
    let restore = tasks.prepare_restore().await?;
    let plans = session.plans_of(std::slice::from_ref(subject), RESTART).await?;
    terminal::print(&(plans.to_text(terminal::wants_color()) + "\n"))?;
    if let Some(plan) = plans.plans.iter().find(|plan| plan.pod.decision == Decision::Blocked) {
        return Err(Failure::Other(format!("nothing is restored, because {}", plan.pod.reason)));
    }
    if let Some(delay) = plans.plans.iter().find_map(|plan| plan.pod.delay.as_ref()) {
        return Err(Failure::Other(format!(
            "nothing is restored, because a restart waits {}",
            delay.until
        )));
    }
    let source = match (&args.from_dir, &args.from_kept) {
        (Some(folder), _) => folder.display().to_string(),
        (_, Some(name)) => format!("`.jenkube-kept/{name}`"),
        _ => format!("the backup `{}`", args.backup),
    };
    terminal::print(&format!(
        "At that restart, {source} replaces the home. The present jobs, builds and settings move to `.jenkube-kept` in the home.\n"
    ))?;
    change::confirm(args.yes).await?;

    let limit = args.target.timeout;
    let way_back = |kept: &str| {
        subject.address.complete(&format!(
            "What was there stays in its folder .jenkube-kept/{kept} until you delete that. To put it \
             back, run `jenkube restore {} -n {} --from-kept {kept}`.",
            target.name(),
            target.namespace()
        ))
    };
    let fetched = tasks::run(tasks, subject, limit, async |tasks, reporter| {
        match (folder, &args.from_kept) {
            (None, None) => {
                tasks.restore_backup(&restore, &args.backup, |it| reporter.show(it)).await
            }
            (None, Some(name)) => tasks.restore_kept(&restore, name, |it| reporter.show(it)).await,
            (Some(folder), _) => {
                let receiver =
                    tasks.receiver(&restore, &folder.settings, |it| reporter.show(it)).await?;
                upload(&session.adapter, target.namespace(), &receiver, folder, reporter).await
            }
        }
    });
    let mut outcome = fetched.await;
    if outcome.is_ok() {
        let asking = Asking { yes: args.yes, waits: true, timeout: limit.min(change::TIMEOUT) };
        let agreed = plans.plans.iter().flat_map(|plan| plan.at_stake()).map(str::to_owned);
        outcome = change::converge(session, subject, &asking, RESTART, &mut agreed.collect()).await;
    }
    if outcome.is_err() {
        let calling_off = async {
            let kept = tasks.call_restore_off(&restore).await;
            if let Ok(Some(kept)) = &kept {
                terminal::print_warning(&format!(
                    "the home has been replaced already. {}",
                    way_back(kept)
                ));
            }
            kept.and(tasks.clean_up().await)
        };
        tasks::clean_up(calling_off).await?;
        return outcome;
    }
    let kept =
        tasks::run(tasks, subject, limit, async |tasks, _| tasks.confirm_restore(&restore).await)
            .await?;
    terminal::print(&format!("The home is restored. {}\n", way_back(&kept)))
}

async fn upload(
    adapter: &Adapter,
    namespace: &str,
    receiver: &PodCommand,
    folder: HomeFolder,
    reporter: &Reporter,
) -> Result<(), Error> {
    let bytes = AtomicU64::new(0);
    let mut sending =
        std::pin::pin!(adapter.upload(namespace, receiver, &bytes, move |to| folder.archive(to)));
    loop {
        match tokio::time::timeout(PROGRESS_INTERVAL, &mut sending).await {
            Ok(sent) => {
                let failed =
                    |cause| Error::new(Cause::NotReady, format!("cannot copy the folder: {cause}"));
                return sent?.map_err(failed);
            }
            Err(_) => reporter.show(Progress::Copied(bytes.load(Ordering::Relaxed))),
        }
    }
}
