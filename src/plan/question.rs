//! What a step finds out for the next plan, and what a `wait` step waits for.

use std::fmt;

/// What a [`Step`](crate::Step) asks. Plan again with the [`Answer`], through
/// [`Snapshot::with_answer`](crate::Snapshot::with_answer). An answer holds for one Pod.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Question {
    /// Whether the cluster would take the new Pod.
    DryRun,
    /// Which plugins Jenkins runs, and how Jenkins is secured.
    Inspection,
    /// The same, of a Jenkins whose spec is not being applied. A failure is an answer too.
    Health,
    /// How many builds hold a restart up.
    RunningBuilds,
    /// Whether the backup with this number succeeds.
    Backup(i64),
    /// Whether the backup with this number can be restored.
    Restore(i64),
    /// The number of the latest backup.
    LatestBackup,
    /// Whether Jenkins has loaded what was restored.
    Reloaded,
    /// The identity of the home from which Jenkins serves.
    ServingHome,
    /// The identity of its home while it does not.
    IdleHome,
    /// The home's checkpoints, and whether it has room for another.
    Checkpoints,
    /// Whether the home has been copied aside before a restore.
    HomeKept,
    /// Whether the home has noted that it has the history of the backups.
    HomeSettled,
    /// What the folder that the home moves to holds.
    ClaimContent,
    /// Whether the older home in that folder has been set aside.
    ClaimCleared,
    /// Whether that folder has been opened to the start script.
    ClaimAccepted,
    /// What this pass of the first copy, made while builds run, found to differ.
    FirstCopy(u8),
    /// The same of the last copy, made just before or after the stop.
    LastCopy(u8),
    /// Whether the cluster would take the rehearsal's Pod.
    RehearsalDryRun,
    /// How far the rehearsal has come.
    Rehearsal,
    /// Whether the rehearsal has got the home's plugins.
    SeededPlugins,
    /// Whether the home has got the rehearsal's plugins.
    StagedPlugins,
    /// Which key of Configuration as Code Jenkins does not know.
    UnknownKey,
    /// The secret with which the agent of the seed jobs connects.
    AgentSecret,
    /// Whether the cluster would take the Pod of the agent template with this index.
    AgentDryRun(usize),
    /// Whether the seed job with this index, which had failed, has been queued again.
    SeedJobQueued(usize),
}

/// What came of a [`Question`].
#[derive(Clone)]
#[non_exhaustive]
pub enum Answer {
    /// What the script or command printed.
    Output(String),
    /// Why the script or command failed, or why the API server refused a dry run. A failure that
    /// may pass is never an answer.
    Failure(String),
    /// Why the API server did not let jenkube run the command.
    Forbidden(String),
}

// The output can be a secret.
impl fmt::Debug for Answer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Output(_) => "Output",
            Self::Failure(_) => "Failure",
            Self::Forbidden(_) => "Forbidden",
        })
    }
}

/// What ends a `wait` step. The step's `reason` is this, as text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum WaitFor {
    /// The old Pod is gone.
    PodGone,
    /// The Pod is ready.
    PodReady,
    /// The Pods that mount the claims of a copy are running.
    ClaimMounted,
    /// Those Pods are gone.
    ClaimReleased,
    /// The rehearsal has a verdict.
    Rehearsal,
    /// Its Pod is gone.
    RehearsalGone,
    /// The Job that makes a backup has ended.
    Backup,
    /// No build runs, or this many seconds have passed.
    Builds(i64),
    /// The Pod has the credentials that are in the Secret.
    Credentials,
    /// The old agent of the seed jobs is gone.
    SeedAgent,
    /// Each seed job has run.
    SeedJobs,
    /// The workload's fields belong to jenkube's field manager.
    FieldsAdopted,
    /// The StatefulSet or Deployment has seen its new template.
    TemplateSeen,
    /// The Lease of the Jenkins Operator has expired.
    OperatorLease,
    /// The Jenkins resource, which someone else deleted, is gone.
    ResourceGone,
    /// What this plan deletes is gone.
    Deletion,
    /// The jenkube controller has done the rest.
    Controller,
    /// The input's objects are stored.
    InputStored,
}

impl fmt::Display for WaitFor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::PodGone => "until the old Pod is gone",
            Self::PodReady => "until Jenkins is ready",
            Self::ClaimMounted => "until the claim is mounted",
            Self::ClaimReleased => "until the Pod that copied the home is gone",
            Self::Rehearsal => "until the new Jenkins has started beside the old one",
            Self::RehearsalGone => "until the rehearsal's Pod is gone",
            Self::Backup => "until the running backup has ended, or you delete its Job",
            Self::Builds(seconds) => {
                return write!(formatter, "until running builds finish, for {seconds} s at most");
            }
            Self::Credentials => "until the kubelet has mounted the new credentials",
            Self::SeedAgent => "until the agent of the seed jobs has been replaced",
            Self::SeedJobs => "until the seed jobs have run",
            Self::FieldsAdopted => "until its fields are adopted",
            Self::TemplateSeen => "until Kubernetes has seen the new template",
            Self::OperatorLease => "until the Lease of the stopped Jenkins Operator has expired",
            Self::ResourceGone => "until the Jenkins resource is gone",
            Self::Deletion => "until the object is deleted",
            Self::Controller => "while the jenkube controller applies the spec",
            Self::InputStored => "until the object is stored",
        })
    }
}
