//! `backup now`, `backup list` and `backup verify`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Followed, ObjectId, Tasks, failure};
use crate::diagnostic::{printable, quoted};
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::reconcile::Query;
use crate::reconcile::driver::{Backend, Error, Progress, Write};
use crate::reconcile::way_back::backups;
use crate::render::inventory::{ACCOUNT, BACKUPS};
use crate::render::restic::{self, Repository};
use crate::render::task;
use crate::validate::is_backup;

/// A backup in a restic repository.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Backup {
    /// restic's short ID of the snapshot.
    pub id: String,
    /// When it began, as in RFC 3339.
    pub time: String,
    /// The namespace and the name of its Jenkins, with a slash between them.
    pub jenkins: String,
    /// The identity of its home.
    pub home: String,
    /// The version of the Jenkins that last wrote that home.
    pub version: String,
    /// How many jobs and folders the home had at its top.
    pub jobs: u64,
    /// The size of its files.
    pub bytes: u64,
    /// False if restic could not read some files.
    pub complete: bool,
}

pub(super) fn repository<'a>(context: &Context<'a>) -> Result<Repository<'a>, Error> {
    task::repository(context.jenkins).ok_or_else(|| {
        failure(
            "the spec has no backups: add `spec.persistence.backup: {}`, and run `jenkube apply`",
        )
    })
}

pub(super) fn require_a_backup(name: &str) -> Result<(), Error> {
    let message = "a backup is `latest`, an ID from `jenkube backup list`, or `NAMESPACE/NAME`";
    if is_backup(name) { Ok(()) } else { Err(failure(format!("{message}, not {}", quoted(name)))) }
}

/// A Job of the live CronJob, if that writes to the repository that the spec names.
fn job_for(context: &Context<'_>, now: i64) -> Result<Value, Error> {
    let live = context.get_owned(&BACKUPS).ok_or_else(|| {
        failure("this Jenkins has no CronJob for backups: add `spec.persistence.backup: {}`, and run `jenkube apply`")
    })?;
    let wanted = restic::cron_job(context.jenkins);
    if wanted.is_some_and(|wanted| restic::destination(&wanted) != restic::destination(live)) {
        return Err(failure(
            "the spec names another repository than the CronJob has: run `jenkube apply` first",
        ));
    }
    Ok(task::backup(context.jenkins, live, now))
}

impl<B: Backend> Tasks<'_, B> {
    /// Starts a Job of the CronJob, and waits for it. The Job goes on if this is dropped.
    pub async fn back_up(&mut self, mut report: impl FnMut(Progress<'_>)) -> Result<(), Error> {
        let now = self.round.backend.now();
        let job = self.look(|it| job_for(it, now)).await??;
        let created = self.round.backend.write(ObjectId::of(&job), Write::Create(&job)).await;
        let job = created.map_err(|error| error.while_trying("create the backup's Job"))?;
        let pods = Query::listed(Kind::POD, job.namespace(), &format!("job-name={}", job.name()));
        let mut followed = Followed::default();
        for round in 0.. {
            let Some(job) = self.find(&job).await? else { break };
            let mut pods = self.read(pods.clone()).await?;
            pods.sort_by_key(|pod| pod.metadata("creationTimestamp").timestamp());
            let mut log = String::new();
            if let Some(pod) = pods.last() {
                log = self.show(pod, restic::CONTAINER, &mut followed, &mut report).await?;
            }
            match (backups::failure(&job), pods.last()) {
                (Some(_), Some(pod)) if log.contains(super::FAILED) => {
                    return Err(self.cause_in(&log, pod, restic::CONTAINER));
                }
                (Some(condition), _) => return Err(failure(backups::cause(condition))),
                _ if job["status"]["completionTime"].is_string() => return Ok(()),
                (None, None) => self.require_a_pod(&job, now).await?,
                (None, Some(_)) => {}
            }
            self.round.backend.pause(round / 4).await;
        }
        Err(failure(format!("something has deleted the Job {}", job.name())))
    }

    /// A Job says nothing of a Pod that a quota or a policy refuses, so a dry run has to.
    async fn require_a_pod(&self, job: &Value, since: i64) -> Result<(), Error> {
        if self.round.backend.now() - since < super::PATIENCE_SECONDS {
            return Ok(());
        }
        let mut pod = job["spec"]["template"].clone();
        pod["apiVersion"] = Kind::POD.api_version.into();
        pod["kind"] = Kind::POD.name.into();
        pod["metadata"]["name"] = job.name().into();
        pod["metadata"]["namespace"] = job.namespace().into();
        let tried = self.round.backend.dry_run(ObjectId::of(&pod), &pod).await;
        tried.map_err(|error| error.while_trying("start the backup's Pod"))
    }

    /// Every backup in the repository, oldest first.
    pub async fn backups(
        &mut self,
        mut report: impl FnMut(Progress<'_>),
    ) -> Result<Vec<Backup>, Error> {
        let pod = self.look(|context| {
            let has_account = context.get_owned(&ACCOUNT).is_some();
            let pod =
                task::list(context.jenkins, context.template, &repository(context)?, has_account);
            Ok(context.placed(pod))
        });
        let pod = pod.await??;
        let pod = self.create(&pod).await?;
        let mut report = |progress: Progress<'_>| {
            if !matches!(progress, Progress::Output(line) if line.starts_with('{')) {
                report(progress)
            }
        };
        let log = self.follow(&pod, (restic::CONTAINER, true), &mut report).await?;
        let lines = log.lines().filter(|line| line.starts_with('{'));
        let parsed = lines.map(|line| serde_json::from_str::<Backup>(line).map(Backup::printable));
        let unreadable = |_| failure("the repository has a backup that this release cannot read");
        parsed.collect::<Result<_, _>>().map_err(unreadable)
    }

    /// Restores a backup into a Pod of its own, and boots Jenkins on it. Returns the number of its jobs.
    pub async fn verify(
        &mut self,
        backup: &str,
        mut report: impl FnMut(Progress<'_>),
    ) -> Result<u64, Error> {
        require_a_backup(backup)?;
        let objects = self.look(|context| {
            let objects = task::verification(
                context.jenkins,
                context.template,
                &repository(context)?,
                backup,
            );
            Ok((objects.map(|it| context.placed(it)), context.jenkins.intent.home().to_owned()))
        });
        let ([pod, files], home) = objects.await??;
        self.create(&files).await?;
        let pod = self.create(&pod).await?;
        self.follow(&pod, (restic::RESTORE_CONTAINER, true), &mut report).await?;
        report(Progress::Output("Starting Jenkins on the restored home."));
        match self.verdict(&pod, &home, &mut report).await? {
            Ok(count) => {
                count.trim().parse().map_err(|_| failure("Jenkins has not counted its jobs"))
            }
            Err([_, cause]) => {
                let error =
                    failure(format!("Jenkins does not work on this backup: {}", cause.trim()));
                Err(self.round.redacted(error))
            }
        }
    }
}

impl Backup {
    /// Whoever can write to the repository has chosen these texts.
    fn printable(mut self) -> Self {
        for text in
            [&mut self.id, &mut self.time, &mut self.jenkins, &mut self.home, &mut self.version]
        {
            *text = printable(text);
        }
        self
    }
}
