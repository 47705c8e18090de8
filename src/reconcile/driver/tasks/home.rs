//! `history`, `rollback` and `restore`, which read or write the home whether or not Jenkins is up.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::backups::{repository, require_a_backup};
use super::{ObjectId, Tasks, failure};
use crate::catalog::is_older;
use crate::diagnostic::{Source, printable};
use crate::json::{DIGEST_PREFIX, ValueExt, digest};
use crate::k8s::Kind;
use crate::model::volumes::runs_init_script;
use crate::observe::context::Context;
use crate::observe::home::{self, Checkpoint, Checkpoints, LastHome, Place, place};
use crate::observe::live::{self, LiveWorkload};
use crate::observe::state::StateStore;
use crate::plan::{Answer, PodCommand};
use crate::reconcile::driver::{Backend, Command, Error, Progress};
use crate::reconcile::way_back::edit::Rollback;
use crate::reconcile::way_back::failed_start;
use crate::reconcile::way_back::history::{History, HistoryEntry};
use crate::render::{restic, shell, task};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(600);
/// How long a restored home waits for its restart, besides the wait for builds. It is then given up,
/// so that no restart at some later time swaps it in.
const RESTART_SECONDS: i64 = 3600;

/// What has happened to a Jenkins, and the points to which it can go back.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct HomeHistory {
    /// Oldest first.
    pub entries: Vec<HistoryEntry>,
    /// Oldest first.
    pub checkpoints: Vec<Checkpoint>,
}

/// A home that has been restored beside the present one. The next start of Jenkins swaps it in.
#[derive(Debug, Clone)]
pub struct Restore {
    name: String,
    seconds: i64,
}

/// Where a command reaches the home.
struct Way {
    pod: Value,
    container: &'static str,
    path: String,
}

impl Restore {
    /// Whether backups and restores leave the path with these parts out, as a workspace or a cache.
    pub fn leaves_out(names: &[impl AsRef<str>]) -> bool {
        let fits = |(part, name): (&str, &str)| match part.strip_suffix('*') {
            Some(start) => name.starts_with(start),
            None => part == name,
        };
        restic::LEFT_OUT.split_ascii_whitespace().any(|pattern| {
            let names = names.iter().map(AsRef::as_ref);
            pattern.split('/').count() == names.len() && pattern.split('/').zip(names).all(fits)
        })
    }

    fn arguments(&self) -> [String; 2] {
        [self.name.clone(), self.seconds.to_string()]
    }
}

/// Fails unless the spec's Pod has the very home that Jenkins has.
fn require_the_home(context: &Context<'_>) -> Result<(), Error> {
    let wanted = Place::of(&context.template.value);
    let last = LastHome::find(context, &LiveWorkload::find(context));
    let cause = if wanted.claim.is_empty() {
        "this Jenkins has a throwaway home: take `spec.master.homeVolume` out, and run `jenkube apply`"
    } else if context.get(Kind::CLAIM, &wanted.claim).is_none()
        || !home::is_bound(context, &wanted.claim)
    {
        "this Jenkins has no home yet: run `jenkube apply` first"
    } else if last.is_some_and(|last| !last.place.has_folder_of(&wanted)) {
        "the spec moves the home to another claim or folder: run `jenkube apply` first"
    } else {
        return Ok(());
    };
    Err(failure(cause))
}

impl<B: Backend> Tasks<'_, B> {
    /// The last changes and restarts, and the checkpoints of a home that outlasts its Pod.
    pub async fn history(
        &mut self,
        mut report: impl FnMut(Progress<'_>),
    ) -> Result<HomeHistory, Error> {
        let (history, has_home) = self
            .look(|it| {
                (StateStore::peek(it).and_then(|it| History::of(&it)), require_the_home(it).is_ok())
            })
            .await?;
        let checkpoints =
            if has_home { self.checkpoints(&mut report).await?.all } else { Vec::new() };
        let mut entries = history.unwrap_or_default().entries;
        for text in entries.iter_mut().flat_map(|it| [&mut it.time, &mut it.kind, &mut it.details])
        {
            *text = printable(text);
        }
        Ok(HomeHistory { entries, checkpoints })
    }

    /// The edit of `source` that leads back to a checkpoint. Nothing is changed.
    pub async fn rollback(
        &mut self,
        source: &Source,
        checkpoint: Option<&str>,
        mut report: impl FnMut(Progress<'_>),
    ) -> Result<Rollback, Error> {
        self.look(require_the_home).await??;
        let found = self.checkpoints(&mut report).await?;
        let target = self.round.target;
        let rollback = target.look_at_the_spec(&self.round.snapshot(), |context| {
            Rollback::to(checkpoint, &found, (target, source), context)
        });
        rollback.map_err(failure)
    }

    /// Fails unless a home can be restored in place. Nothing is changed.
    pub async fn prepare_restore(&mut self) -> Result<Restore, Error> {
        let random = digest(&self.round.backend.random_text()?);
        let name = format!("restore-{}", &random[DIGEST_PREFIX.len()..][..8]);
        self.round.refresh(None).await?;
        // The restart would try that spec again, and no checkpoint could undo it on a restored home.
        if self.round.target.look_at_the_spec(&self.round.snapshot(), failed_start::has_failed) {
            return Err(failure(
                "Jenkins has failed to start with this spec: take that edit back, or give the name \
                 of the Jenkins in place of its file",
            ));
        }
        self.look(|context| {
            require_the_home(context)?;
            if context.jenkins.spec.stopped {
                return Err(failure("a restore ends with a start of Jenkins: take `stopped` out of the spec first"));
            }
            if !context.jenkins.spec.master.jenkins().is_some_and(runs_init_script) {
                return Err(failure("a restore needs jenkube's start script: remove the Jenkins container's `command`"));
            }
            Ok(Restore { name, seconds: RESTART_SECONDS + context.jenkins.spec.lifecycle.drain_timeout() })
        })
        .await?
    }

    /// Restores a backup beside the home. Jenkins goes on meanwhile.
    pub async fn restore_backup(
        &mut self,
        restore: &Restore,
        backup: &str,
        mut report: impl FnMut(Progress<'_>),
    ) -> Result<(), Error> {
        require_a_backup(backup)?;
        let pod = self.look(|context| {
            let (jenkins, template) = (context.jenkins, context.template);
            let pod = task::restore(
                jenkins,
                template,
                &repository(context)?,
                backup,
                restore.arguments(),
            );
            Ok(context.placed(pod))
        });
        let pod = pod.await??;
        let pod = self.create(&pod).await?;
        self.follow(&pod, (restic::CONTAINER, true), &mut report).await?;
        self.clean_up().await
    }

    /// The command that takes a tar archive of a home, in the pieces of [`Backend::pipe`], and
    /// unpacks it beside the present one. `settings` is that home's `config.xml`.
    pub async fn receiver(
        &mut self,
        restore: &Restore,
        settings: &Source,
        mut report: impl FnMut(Progress<'_>),
    ) -> Result<PodCommand, Error> {
        let written =
            crate::import::version_of_a_home(settings).map_err(|it| failure(it.message))?;
        let older = self.look(|context| {
            let version = context.jenkins.intent.version()?;
            let is_allowed = context.jenkins.spec.lifecycle.allow_downgrade;
            (is_older(version, &written) && !is_allowed).then(|| version.to_owned())
        });
        if let Some(version) = older.await? {
            return Err(failure(format!(
                "that home is of Jenkins {written}, and the spec has {version}: use an image with {written} or later"
            )));
        }
        let Way { pod, container, path } = self.way_to_the_home(&mut report).await?;
        let words = shell::command(shell::STAGE, &[&[path][..], &restore.arguments()].concat());
        Ok(PodCommand {
            pod: pod.name().into(),
            uid: pod.uid().into(),
            container: container.into(),
            words,
        })
    }

    /// Puts the home that an earlier restore has kept under this name beside the present one.
    pub async fn restore_kept(
        &mut self,
        restore: &Restore,
        name: &str,
        mut report: impl FnMut(Progress<'_>),
    ) -> Result<(), Error> {
        let arguments = [&restore.arguments()[..], &[name.into()]].concat();
        self.run_on_the_home(shell::STAGE, &arguments, &mut report).await.map(drop)
    }

    /// After the restart: the name under which the home from before the restore is kept.
    pub async fn confirm_restore(&mut self, restore: &Restore) -> Result<String, Error> {
        let kept = self.kept_by(restore).await?;
        kept.ok_or_else(|| failure("Jenkins has started on the home that it had: its log says why"))
    }

    /// Deletes a restored home that no start has begun to swap in. If one has swapped it in,
    /// returns the name under which the earlier home is kept.
    pub async fn call_restore_off(&mut self, restore: &Restore) -> Result<Option<String>, Error> {
        self.clean_up().await?;
        self.run_on_the_home(shell::UNSTAGE, &[], &mut |_| {}).await?;
        self.kept_by(restore).await
    }

    async fn kept_by(&mut self, restore: &Restore) -> Result<Option<String>, Error> {
        let found = self.checkpoints(&mut |_| {}).await?;
        let folder = found.restored.strip_prefix(&restore.name);
        Ok(folder.and_then(|it| it.rsplit('/').next()).map(str::to_owned))
    }

    async fn checkpoints(
        &mut self,
        report: &mut impl FnMut(Progress<'_>),
    ) -> Result<Checkpoints, Error> {
        let printed = self.run_on_the_home(shell::CHECKPOINTS, &[], report).await?;
        Checkpoints::parse(&printed).ok_or_else(|| failure("the home's checkpoints cannot be read"))
    }

    async fn run_on_the_home(
        &mut self,
        script: &[&str],
        arguments: &[String],
        report: &mut impl FnMut(Progress<'_>),
    ) -> Result<String, Error> {
        let Way { pod, container, path } = self.way_to_the_home(report).await?;
        let words = &shell::command(script, &[&[path], arguments].concat());
        let command = Command { pod_uid: pod.uid(), container, words, timeout: COMMAND_TIMEOUT };
        match self.round.backend.exec(ObjectId::of(&pod), command).await? {
            Answer::Output(printed) => Ok(printed),
            Answer::Failure(cause) | Answer::Forbidden(cause) => {
                Err(self.round.redacted(failure(cause).while_trying("read the home")))
            }
        }
    }

    /// Through Jenkins' own container while that is up, and otherwise through a Pod of its own.
    async fn way_to_the_home(
        &mut self,
        report: &mut impl FnMut(Progress<'_>),
    ) -> Result<Way, Error> {
        let way = self.look(|context| {
            let live = LiveWorkload::find(context);
            if let Some(pod) =
                live.any_pod().filter(|it| live::is_jenkins_up(it) && !it.is_terminating())
            {
                let container = live::container_name(pod);
                return Way { pod: pod.clone(), container, path: place::path(pod).into() };
            }
            let pod = context.placed(task::home(context.jenkins, context.template));
            Way { pod, container: task::HOME_CONTAINER, path: context.jenkins.intent.home().into() }
        });
        let mut way = way.await?;
        if way.container == task::HOME_CONTAINER {
            way.pod = self.create(&way.pod).await?;
            self.follow(&way.pod, (way.container, false), report).await?;
        }
        Ok(way)
    }
}
