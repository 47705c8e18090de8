//! How far a Jenkins has come, and what holds it up.

use schemars::JsonSchema;
use serde::Serialize;

use super::Problem;
use crate::json::Timestamp;

/// The condition of a Jenkins in a cluster.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Health {
    /// How far it has come.
    pub stage: Stage,
    /// Each of the `causes` as one text.
    pub problems: Vec<String>,
    /// What holds it up or needs attention, as far as the objects tell.
    pub causes: Vec<Problem>,
    /// Edits that have been applied, and have yet to take effect.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outstanding: Vec<String>,
    /// The gate at which a restart stands, such as `rehearsal`.
    pub gate: Option<&'static str>,
    /// What has yet to take effect, in a few words, such as `restart Sun 02:00`.
    pub pending: Option<String>,
    /// The version of Jenkins.
    pub version: Option<String>,
    /// How full the disk of the home is.
    pub disk_used_percent: Option<i64>,
    /// The last backup that finished.
    pub last_backup: Option<LastBackup>,
    /// Whether anything is set up to make backups.
    #[serde(skip)]
    pub has_backups: bool,
    /// The Pod's name.
    pub pod: Option<String>,
    /// The Pod's UID.
    pub pod_uid: Option<String>,
    /// The objects whose warning Events may tell more.
    #[serde(skip)]
    pub awaited: Vec<Awaited>,
    /// The container whose log may tell more, and whether that is the log of its previous run.
    #[serde(skip)]
    pub log: Option<(String, bool)>,
}

impl Health {
    pub(crate) fn add(&mut self, problem: Problem) {
        self.problems.push(problem.to_string());
        self.causes.push(problem);
    }

    /// Changes the causes, and their texts with them.
    pub(crate) fn edit_causes(&mut self, edit: impl FnOnce(&mut Vec<Problem>)) {
        edit(&mut self.causes);
        self.problems = self.causes.iter().map(Problem::to_string).collect();
    }
}

/// An object that holds Jenkins up.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Awaited {
    /// Its UID.
    pub uid: String,
    /// When it last got further, in seconds since 1970. What an Event said before that is solved.
    pub progressed_at: i64,
}

/// A backup that finished.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LastBackup {
    /// The number of a sidecar's backup; 0 for one of `persistence.backup`.
    pub number: i64,
    /// How long ago it finished, if jenkube saw that.
    pub age_seconds: Option<i64>,
    #[serde(skip)]
    pub(crate) finished: Option<Timestamp>,
}

impl LastBackup {
    pub(crate) fn new(number: i64, finished: Option<Timestamp>, now: Option<Timestamp>) -> Self {
        let age_seconds = finished.zip(now).map(|(then, now)| now.seconds_since(then));
        Self { number, age_seconds, finished }
    }
}

/// How far a Jenkins has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Stage {
    /// There is no Pod for this spec yet, or it is not ready.
    Starting,
    /// The Pod has ended, and only a new one can bring Jenkins back.
    Ended,
    /// Jenkins is up, and is being verified and configured.
    Configuring,
    /// It is as the spec says.
    Ready,
    /// It goes no further until someone acts.
    Stuck,
    /// It does not run, because the spec says `stopped`.
    Stopped,
}
