//! What can be wrong with a Jenkins. `docs/guides/troubleshooting.md` is generated from the codes.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::diagnostic::printable;
use crate::json::{Timestamp, ValueExt};

/// Something that holds a Jenkins up, or needs attention.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Problem {
    /// A stable name for the kind of problem, such as `claim-deleted`.
    pub code: &'static str,
    /// What is wrong.
    pub message: String,
    /// The next step.
    pub help: String,
    /// When it began, as in RFC 3339, if that is known.
    #[schemars(with = "Option<String>")]
    pub(crate) since: Option<Timestamp>,
}

impl Problem {
    /// The problem has the usual next step of its code.
    pub(crate) fn new(code: ProblemCode, message: impl Into<String>) -> Self {
        Self { code: code.name, message: message.into(), help: code.help.into(), since: None }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }

    pub(crate) fn since(self, since: Option<Timestamp>) -> Self {
        Self { since, ..self }
    }

    /// How many seconds it has lasted at this time, if its start is known.
    pub fn age(&self, unix_seconds: i64) -> Option<i64> {
        Some(Timestamp::from_second(unix_seconds)?.seconds_since(self.since?))
    }

    /// Each code of `problems` once, with commas between them.
    pub fn codes(problems: &[Self]) -> String {
        let codes = BTreeSet::from_iter(problems.iter().map(|problem| problem.code));
        Vec::from_iter(codes).join(", ")
    }

    pub(crate) fn is_any(&self, codes: &[ProblemCode]) -> bool {
        codes.iter().any(|code| code.name == self.code)
    }

    /// Whether builds cannot run, or their jobs are missing, although Jenkins may be ready.
    pub fn stops_builds(&self) -> bool {
        self.is_any(&ProblemCode::STOPPING_BUILDS)
    }

    /// The problems in the status of a Jenkins resource, but for those of a newer release.
    pub(crate) fn in_status(resource: &Value) -> Vec<Self> {
        let entries = resource["status"]["problems"].items().iter();
        let known = entries.filter_map(|entry| {
            let code = ProblemCode::ALL.iter().find(|it| entry["code"] == it.name)?;
            let [message, help] = ["message", "help"]
                .map(|key| Vec::from_iter(entry[key].text().lines().map(printable)).join("\n"));
            Some(Self::new(*code, message).help(help).since(entry["since"].timestamp()))
        });
        known.collect()
    }

    /// The message and the next step, without the code.
    pub(crate) fn sentence(&self) -> String {
        format!("{}; {}", self.message.trim_end_matches(['.', '\n']), self.help)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} [{}]", self.sentence(), self.code)
    }
}

/// The name of a kind of problem, and its usual next step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct ProblemCode {
    name: &'static str,
    help: &'static str,
}

impl ProblemCode {
    const STOPPING_BUILDS: [Self; 3] =
        [Self::AgentsRefused, Self::SeedJobFailed, Self::SeedAgentOffline];
    /// Only Jenkins can tell of these, so they stay in the status until Jenkins is asked again.
    pub(crate) const FROM_JENKINS: [Self; 5] = [
        Self::DiskNearlyFull,
        Self::DiskFull,
        Self::BuildsWaiting,
        Self::AgentsOffline,
        Self::JenkinsOpen,
    ];
}

/// Each code is a constant rather than a variant, so that the wasm module has only those it uses.
macro_rules! codes {
    ($($(#[$doc:meta])* $constant:ident = $name:literal, $help:literal;)*) => {
        #[allow(non_upper_case_globals, reason = "they are used as the variants of an enum are")]
        impl ProblemCode {
            $($(#[$doc])* pub(crate) const $constant: Self = Self { name: $name, help: $help };)*
            const ALL: &[Self] = &[$(Self::$constant),*];
        }
    };
}

codes! {
    // A request fails

    /// The kubeconfig, the namespace, a URL or the CRD cannot be used.
    Setup = "setup", "correct what the message names, and try again";
    /// The API server, Jenkins or an update center does not answer, or says to come back later.
    Unreachable = "unreachable", "if this lasts, check the network and the server";
    /// The API server refuses a request, for example for a missing permission or an expired login.
    ApiRefused = "api-refused", "check the login with `kubectl auth can-i --list`, and the field that the message names";
    /// A write fails again and again because its object is gone or has changed.
    WriteConflict = "write-conflict", "stop the program that changes that object, and apply again";
    /// jenkube has applied an object, and another program or a webhook keeps changing it back.
    WriteReverted = "write-reverted", "stop that program from managing the object, or put its value into the spec";
    /// Another command, or the jenkube controller, is changing this Jenkins.
    Locked = "locked", "wait for that to end; the lock of a killed command expires after 20 s";
    /// Jenkins rejects the login, or the credentials in the Secret.
    LoginRefused = "login-refused", "allow `pods/exec`, so that jenkube needs no login";
    /// Jenkins refuses a request, or what answers is not Jenkins, as when single sign-on is in the way.
    JenkinsRefused = "jenkins-refused", "leave out `--via` and `--jenkins-url`, and allow `pods/exec`";
    /// A file of your configuration, or one of jenkube's scripts, failed in Jenkins.
    ScriptFailed = "script-failed", "correct the file that the message names, and apply again";
    /// A command gave up before Jenkins was ready. The lines that follow have the causes.
    NotReady = "not-ready", "run `jenkube status`";

    // Jenkins does not start

    /// No node can take the Pod.
    Unschedulable = "unschedulable", "lower `resources.requests`, or add a node";
    /// A quota or a policy refuses the Pod. Before a restart, the old Jenkins keeps running.
    PodRefused = "pod-refused", "change the spec, or the quota or policy that the message names";
    /// A ConfigMap, Secret, key or claim that the spec needs does not exist.
    MissingObject = "missing-object", "create that object, or correct its name";
    /// A claim has no volume yet.
    ClaimUnbound = "claim-unbound", "if this lasts, run `kubectl describe pvc`";
    /// Kubernetes cannot start a container, for example because its image cannot be pulled.
    ContainerWaiting = "container-waiting", "check the image and `imagePullSecrets`, or read the container's log";
    /// A container has exited.
    ContainerExited = "container-exited", "read the container's log";
    /// The Pod has ended, for example by an eviction.
    PodEnded = "pod-ended", "run `jenkube apply` to replace the Pod";

    // A change is not applied, and the old Jenkins keeps running

    /// The stored Jenkins resource has errors.
    InvalidSpec = "invalid-spec", "correct those fields, and apply the spec again";
    /// The new Jenkins did not start in its rehearsal.
    RehearsalFailed = "rehearsal-failed", "fix the cause and apply again; `jenkube restart` repeats the rehearsal, and `spec.lifecycle.rehearsal: Never` skips it";
    /// The rehearsal's Pod cannot run. `apply` asks before it goes on, and the jenkube controller goes on.
    RehearsalSkipped = "rehearsal-skipped", "make room for a second Pod, or set `spec.lifecycle.rehearsal: Never`";
    /// The Pod of a rehearsal or of a copy has not started yet. Jenkins itself is not affected.
    HelperPod = "helper-pod", "if this lasts, read the Events of that Pod";
    /// The running Jenkins does not know a key of Configuration as Code.
    UnknownKey = "unknown-key", "correct the key, or add the plugin that has it";
    /// An object has the name of one of jenkube's, and belongs to something else.
    ForeignObject = "foreign-object", "rename that object, or give this Jenkins another name";
    /// The spec asks the jenkube controller for something that its administrator has not allowed.
    NotAllowed = "not-allowed", "add the flag that the message names to `jenkube run`";
    /// Someone has paused the Deployment, or given the StatefulSet a partition.
    RolloutPaused = "rollout-paused", "remove `spec.paused` from the Deployment, or the `partition` from the StatefulSet";
    /// The Helm chart's StatefulSet has come back after the takeover.
    ChartRunning = "chart-running", "stop whatever installs the chart, and delete its StatefulSet";
    /// The Jenkins Operator is running in this namespace.
    OperatorRunning = "operator-running", "scale it to 0 first";
    /// The jenkube controller is running, and the Jenkins resource has been deleted.
    ResourceGone = "resource-gone", "run `jenkube apply` again";
    /// jenkube has restarted Jenkins for this cause before. A webhook may change each new Pod, or a plugin does not load.
    RestartDidNotHelp = "restart-did-not-help", "add an ignore rule or read Jenkins' log; jenkube does not restart Jenkins again until the spec changes";
    /// The Jenkins that `spec.lifecycle.follows` names does not exist, or jenkube may not read its namespace.
    FollowsMissing = "follows-missing", "install that Jenkins, correct `spec.lifecycle.follows`, or take that field out";
    /// Several Jenkins follow each other in a circle, so none of them gets a new version.
    FollowsCircle = "follows-circle", "take `spec.lifecycle.follows` out of the Jenkins that is to go first";
    /// Jenkins is down or new, and the spec has a version that the followed Jenkins has not run for long enough.
    FollowsWaiting = "follows-waiting", "wait, take the new versions out of the spec, or take `spec.lifecycle.follows` out";
    /// The state ConfigMap is damaged, or from a newer release.
    UnreadableState = "unreadable-state", "upgrade jenkube, or delete that ConfigMap";

    // The home is at risk

    /// The home's claim has been deleted. It goes, with the home, when the Pod ends.
    ClaimDeleted = "claim-deleted", "create another claim, name it as `spec.persistence.existingClaim`, and apply to copy the home";
    /// Another Pod can write to the home's claim.
    ClaimInUse = "claim-in-use", "stop that Pod, or name another claim";
    /// The claim that the home is to move to holds an older home, or another. `apply` asks, and the jenkube controller waits for your consent.
    ClaimOccupied = "claim-occupied", "if that is not what you want, take the edit back, or name an empty claim or `subPath`";
    /// The home cannot be copied to its new claim.
    CopyFailed = "copy-failed", "fix the cause and apply again; the copy continues where it stopped";
    /// The restart would drop a home that goes with its Pod, and the jenkube controller cannot ask.
    HomeDropped = "home-dropped", "wait until the Jenkins container runs again";
    /// The edit adds, changes or removes a volume inside the home, at a path that holds history.
    HomeHidden = "home-hidden", "first copy that folder to its new volume, or take the edit back";
    /// The claim on which Jenkins last ran is gone, or no longer has the home.
    HomeLost = "home-lost", "bring the claim back from its volume or from a snapshot";
    /// The new user could not read the files of the home.
    HomeOwner = "home-owner", "set `fsGroup` and `fsGroupChangePolicy: Always` in `spec.master.securityContext` for this restart";
    /// The image is older than the Jenkins that last wrote the home.
    Downgrade = "downgrade", "use a newer image, or go back with `jenkube rollback`; `spec.lifecycle.allowDowngrade: true` starts it on the newer settings";
    /// The home's disk has no room for the checkpoint that a new version or new plugins need.
    CheckpointTooLarge = "checkpoint-too-large", "raise `spec.persistence.size` in an edit of its own, or delete old builds";
    /// The home has no checkpoint of the name in `spec.lifecycle.rollbackTo`, or has been rolled back to it already.
    NoCheckpoint = "no-checkpoint", "run `jenkube history` to list the checkpoints";
    /// Jenkins did not start after an edit, so jenkube has brought the spec and the settings from before back.
    StartFailed = "start-failed", "correct the spec or take the edit back; `jenkube restart` tries the same spec again, and with `spec.lifecycle.onFailedStart: Stay` the failed Pod and its log stay";
    /// The last Job of `spec.persistence.backup` failed, or the sidecar's backup command did.
    BackupFailed = "backup-failed", "read the log of the backup's Job, or of the sidecar";
    /// The CronJob is suspended or has missed its time, or its Job does not start. For a sidecar, no backup has been made for two intervals and 5 minutes.
    BackupOverdue = "backup-overdue", "read the log of the backup's Job, or of the sidecar";
    /// Another Jenkins writes to the same backups, so that each pushes the other's out.
    BackupsShared = "backups-shared", "give each Jenkins its own store, or take `backup` out of the one that only has to restore";
    /// A restore or `getLatestAction` failed, or the sidecar has lost its backups.
    RestoreFailed = "restore-failed", "fix the sidecar, or name another backup in `spec.restore.recoveryOnce`";
    /// The home has a history of its own, and the sidecar has backups that may be of another.
    HomeUnknown = "home-unknown", "set `spec.restore.recoveryOnce` to -1 to keep the home, or to a backup's number to restore that";

    // Jenkins runs, but something is wrong

    /// An anonymous visitor is an administrator, and the configuration does not ask for that.
    JenkinsOpen = "jenkins-open", "turn security on under Manage Jenkins, or set `jenkins.securityRealm` and `jenkins.authorizationStrategy` under `spec.configurationAsCode`";
    /// The disk of the home is at least 90% full.
    DiskNearlyFull = "disk-nearly-full", "raise `spec.persistence.size`, or delete old builds; `jenkube doctor` names the largest jobs";
    /// The disk of the home has under 16 MiB free, so Jenkins cannot save builds or settings.
    DiskFull = "disk-full", "raise `spec.persistence.size`, or delete old builds; `jenkube doctor` names the largest jobs";
    /// A container was killed for its memory. The problem goes with the next edit of the Pod, or after a day.
    OomKilled = "oom-killed", "raise that container's `resources.limits.memory`";
    /// A container has crashed or failed its liveness probe. The problem goes after an hour, or after a day from the third restart on.
    ContainerRestarted = "container-restarted", "read the log of the container's previous run";
    /// The heap of the Pod that runs leaves Jenkins too little of the container's memory limit.
    HeapTooLarge = "heap-too-large", "raise `resources.limits.memory`, or take the heap's flags out of `JAVA_OPTS`";
    /// Builds have waited for 5 minutes, for 1 minute if the cluster refuses their agents, or for 30 if all agents are busy.
    BuildsWaiting = "builds-waiting", "read the queue in Jenkins; `jenkube doctor` tries an agent of each template";
    /// Builds have waited for 5 minutes for agents that do not start or do not connect.
    AgentsOffline = "agents-offline", "run `jenkube doctor`, which tries an agent of each template";
    /// A quota or a policy refuses the Pods of an agent template, or their namespace or account is missing. An edit of `agents` is then blocked.
    AgentsRefused = "agents-refused", "change `spec.agents`, or what the message names; if Jenkins needs no agent Pods, set `spec.agents.templates: []`";
    /// The last build of a seed job failed, or has not ended after 10 minutes.
    SeedJobFailed = "seed-job-failed", "read the log of that build, correct the cause, and run the job again";
    /// The agent of the seed jobs is not connected, or Jenkins gave no secret for it.
    SeedAgentOffline = "seed-agent-offline", "read the log of the agent's Pod";
}
