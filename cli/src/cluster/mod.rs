//! The commands that talk to a cluster, through the adapter.

mod backup;
mod change;
mod password;
mod progress;
mod release;
mod restore;
mod rollback;
mod run;
mod status;
mod tasks;

use std::path::Path;

use jenkube::reconcile::{self, Goal, Target};
use jenkube::{Options, Plans, Source};
use jenkube_adapter::{Adapter, Preview};

pub(crate) use self::backup::backup;
pub(crate) use self::change::change;
pub(crate) use self::password::password;
pub(crate) use self::release::deployed_release;
pub(crate) use self::restore::restore;
pub(crate) use self::rollback::{history, rollback};
pub(crate) use self::run::run;
pub(crate) use self::status::status;
use crate::args::{ClusterArgs, JenkinsAccessArgs, SpecArgs, TargetArgs};
use crate::files::Files;
use crate::{Failure, report, terminal};

/// A spec, and the cluster that it is meant for.
pub(crate) struct ClusterSession {
    adapter: Adapter,
    sources: [Source; 1],
    options: Options,
    has_one_url: bool,
    /// The file and the flags with which another command finds the same spec and cluster.
    arguments: Vec<String>,
}

/// The other commands start no runtime, and so start faster.
pub(crate) fn block_on<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let runtime = tokio::runtime::Runtime::new().map_err(|it| Failure::Other(it.to_string()))?;
    let outcome = runtime.block_on(work);
    // A question may still be waiting for its answer.
    runtime.shutdown_background();
    outcome
}

/// Listens from now on, and resolves on Ctrl-C, SIGTERM or a closed terminal.
#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()> + Send + 'static, Failure> {
    use tokio::signal::unix::{SignalKind, signal};

    let listen = |kind| {
        signal(kind).map_err(|it| Failure::Other(format!("cannot listen for signals: {it}")))
    };
    let mut interrupt = listen(SignalKind::interrupt())?;
    let mut terminate = listen(SignalKind::terminate())?;
    let mut hangup = listen(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {}, _ = hangup.recv() => {} }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> Result<impl Future<Output = ()> + Send + 'static, Failure> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}

/// A name has neither a dot nor a slash.
fn names_a_file(target: &Path) -> bool {
    target == "-" || target.is_file() || target.to_string_lossy().contains(['.', '/', '\\'])
}

impl ClusterSession {
    pub(crate) async fn open(
        subject: &SpecArgs,
        cluster: &ClusterArgs,
        mut options: Options,
    ) -> Result<Self, Failure> {
        subject.configure(&mut options);
        let source = Files::default().read(&subject.file)?;
        Self::connect(Some(source), &subject.file, (cluster, &subject.access_args), options).await
    }

    async fn open_target(
        TargetArgs { target, rendering, .. }: &TargetArgs,
        cluster: &ClusterArgs,
        mut options: Options,
    ) -> Result<Self, Failure> {
        rendering.configure(&mut options);
        Self::find(target, cluster, options).await
    }

    /// For a file, or for the name of a Jenkins whose spec is in the cluster.
    pub(crate) async fn find(
        target: &Path,
        cluster: &ClusterArgs,
        options: Options,
    ) -> Result<Self, Failure> {
        let source = names_a_file(target).then(|| Files::default().read(target)).transpose()?;
        Self::connect(source, target, (cluster, &JenkinsAccessArgs::default()), options).await
    }

    async fn connect(
        source: Option<Source>,
        target: &Path,
        (cluster, access_args): (&ClusterArgs, &JenkinsAccessArgs),
        mut options: Options,
    ) -> Result<Self, Failure> {
        // Mistakes in the spec come before mistakes in the kubeconfig.
        if let Some(source) = &source {
            report(&reconcile::targets(std::slice::from_ref(source), &options).diagnostics)?;
        }
        let adapter = Adapter::connect(cluster.connection(access_args)).await?;
        options.default_namespace = Some(adapter.default_namespace().to_owned());
        let target = target.display().to_string();
        let namespace = options.namespace.as_deref().unwrap_or(adapter.default_namespace());
        let source = match source {
            Some(source) => source,
            None => reconcile::stored_spec(&adapter, namespace, &target).await?,
        };
        Ok(Self {
            adapter,
            sources: [source],
            options,
            arguments: [target].into_iter().chain(cluster.flags()).collect(),
            has_one_url: access_args.jenkins_url.is_some(),
        })
    }

    fn targets(&self) -> Result<Vec<Target<'_>>, Failure> {
        let read = reconcile::targets(&self.sources, &self.options);
        match read.targets.len() {
            0 => {
                terminal::print_diagnostics(&read.diagnostics);
                Err(Failure::InvalidInput)
            }
            2.. if self.has_one_url => {
                Err(Failure::Usage("`--jenkins-url` is for a file with one Jenkins"))
            }
            _ => Ok(read.targets),
        }
    }

    pub(crate) async fn previews(&self, goal: Goal) -> Result<Vec<Preview>, Failure> {
        let mut previews = Vec::new();
        for target in self.targets()? {
            previews.push(self.adapter.preview(&target, goal).await?);
        }
        Ok(previews)
    }

    /// The plans of all resources as one, after printing what there is to warn of.
    pub(crate) async fn plans(&self, goal: Goal) -> Result<Plans, Failure> {
        let plans = self.previews(goal).await?.into_iter().map(|preview| {
            terminal::print_diagnostics(&preview.plans.diagnostics);
            if let Some(Err(error)) = &preview.plugins {
                terminal::print_warning(&error.to_string());
            }
            preview.plans
        });
        let all = plans.reduce(|mut all, more| {
            all.plans.extend(more.plans);
            all
        });
        all.ok_or(Failure::InvalidInput)
    }
}
