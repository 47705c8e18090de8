//! The checkpoints of a home, as `home/checkpoints.sh` prints them.

use serde::Serialize;
use serde_json::Value;

use crate::diagnostic::printable;

/// The settings and plugins of a home, as they were before a start or a rollback.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Checkpoint {
    /// The day and the time at which it was saved, in UTC.
    pub name: String,
    /// The version of the Jenkins whose settings it has; empty if those do not say.
    pub jenkins_version: String,
    /// What it was saved before, such as "a start of Jenkins 2.568.2".
    pub before: String,
    /// That Jenkins' image and plugins. Null if an earlier release of jenkube had started it.
    #[serde(skip)]
    pub(crate) release: Value,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Checkpoints {
    /// Oldest first.
    pub(crate) all: Vec<Checkpoint>,
    /// Each `rollbackTo` that was acted on.
    pub(crate) rolled_back: Vec<String>,
    /// The name of the last restore, a space, and the folder with what was there before.
    pub(crate) restored: String,
    /// The version of the Jenkins that last wrote the home.
    pub(crate) version: String,
    /// The files that differ from the checkpoint that was asked about.
    pub(crate) changed: Vec<String>,
    /// The size of a new checkpoint, and the room for it, in KiB.
    pub(crate) needs: u64,
    pub(crate) free: u64,
}

impl Checkpoints {
    /// `None` for other output.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let lines = || text.lines().filter_map(|line| line.split_once(' '));
        let all = |name: &'static str| lines().filter(move |(it, _)| *it == name).map(|it| it.1);
        let checkpoint = |line: &str| {
            let mut parts = line.splitn(4, '\t');
            Some(Checkpoint {
                name: printable(parts.next()?),
                jenkins_version: printable(parts.next()?),
                before: printable(parts.next()?),
                release: parts.next()?.parse().unwrap_or_default(),
            })
        };
        Some(Self {
            all: all("checkpoint").filter_map(checkpoint).collect(),
            rolled_back: all("rolled-back").map(str::to_owned).collect(),
            restored: all("restored").map(printable).collect(),
            version: all("version").map(printable).collect(),
            changed: all("changed").map(printable).collect(),
            needs: all("needs").next_back()?.parse().ok()?,
            free: all("free").next_back()?.parse().ok()?,
        })
    }
}
