//! What a home says of itself. `docs/reference/stored-formats.md` describes the files.

use crate::diagnostic::printable;
use crate::json::Timestamp;

const VERSION: &str = "1";
/// Jobs in a younger home may be those that its own start has defined.
const NEW_SECONDS: i64 = 3600;

/// What `print_identity` prints.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Identity {
    /// Which history this is. Copies of a home share it. Empty if the folder has no identity.
    pub(crate) id: String,
    /// The folder has nothing but jenkube's own unfinished copy.
    pub(crate) is_free: bool,
    pub(crate) has_jobs: bool,
    /// The sidecar's backups are of this history.
    pub(crate) is_backed_up: bool,
    /// Each `recoveryOnce` that was acted on in it.
    pub(crate) recoveries: Vec<i64>,
    /// The version of the Jenkins that last saved its settings in it.
    pub(crate) written_by: Option<String>,
    /// The names at the top of the folder.
    entries: Vec<String>,
    /// Jenkins has served people from it.
    is_used: bool,
    /// A carry-over has left it behind, or has not finished writing it.
    is_outdated: bool,
    /// When it was found empty.
    created: Option<i64>,
    /// By the same clock.
    now: i64,
    /// The name of the Jenkins resource that last ran in it, and when and which version that started.
    jenkins: String,
    started: String,
    /// The label of each place that it has been carried over from.
    came_from: Vec<String>,
}

impl Identity {
    /// `None` for other output, and for an identity of a newer format.
    pub(in crate::observe) fn parse(text: &str) -> Option<Self> {
        let lines = || text.lines().filter_map(|line| line.split_once(' '));
        let all = |name: &'static str| lines().filter(move |(it, _)| *it == name).map(|it| it.1);
        let one = |name| all(name).next().filter(|value| !value.is_empty());
        let text = |name| printable(one(name).unwrap_or_default());
        if one("free").is_some() {
            return Some(Self { is_free: true, ..Self::default() });
        }
        if one("version").is_some_and(|version| version != VERSION) {
            return None;
        }
        let recovery = |line: &str| line.strip_suffix(" asked")?.split_once(' ')?.1.parse().ok();
        Some(Self {
            id: text("id"),
            is_free: false,
            has_jobs: one("jobs").is_some(),
            is_backed_up: one("backups").is_some(),
            recoveries: all("restores").filter_map(recovery).collect(),
            written_by: one("written-by").map(printable),
            entries: all("entry").map(printable).collect(),
            is_used: one("used").is_some(),
            is_outdated: one("moved").or(one("partial")).is_some(),
            created: one("created").and_then(|time| time.parse().ok()),
            now: one("now")?.parse().ok()?,
            jenkins: text("jenkins"),
            started: text("started"),
            came_from: all("from").map(str::to_owned).collect(),
        })
    }

    /// Whether the folder holds all of its history.
    pub(crate) fn is_whole(&self) -> bool {
        !self.id.is_empty() && !self.is_outdated
    }

    /// One of the folder's entries, if it has some and is no Jenkins home.
    pub(crate) fn stray_entry(&self) -> Option<&str> {
        let is_a_home = !self.id.is_empty()
            || self.has_jobs
            || self.entries.iter().any(|it| it == "config.xml");
        self.entries.first().map(String::as_str).filter(|_| !is_a_home)
    }

    /// The first few names that this folder has, and `present` lacks. They may be nobody's home.
    pub(crate) fn entries_beside(&self, present: &Self) -> Vec<&str> {
        let others = self.entries.iter().filter(|it| !present.entries.contains(it));
        others.map(String::as_str).filter(|it| !it.starts_with('.')).take(5).collect()
    }

    /// Whether the home has had no history, and so may be restored into unasked.
    pub(crate) fn is_new(&self) -> bool {
        !self.is_used && self.created.is_some() && (!self.has_jobs || self.is_young())
    }

    /// Whether a restore could write over anything that a person has made.
    pub(crate) fn has_content(&self) -> bool {
        self.has_jobs || self.is_used || !self.is_young()
    }

    fn is_young(&self) -> bool {
        self.created.is_some_and(|created| self.now.saturating_sub(created) < NEW_SECONDS)
    }

    /// Whether this home, which is at `place`, has less than `present` of the Jenkins `name`: the
    /// present home was carried over from here, or this one has no job.
    pub(crate) fn is_older_than(&self, present: &Self, place: &str, name: &str) -> bool {
        let was_left = self.id == present.id && present.came_from.iter().any(|it| it == place);
        let is_bare = !self.id.is_empty() && !self.has_jobs && present.has_jobs;
        ["", name].contains(&self.jenkins.as_str()) && (was_left || is_bare)
    }

    /// Completes "a home …" with who last ran in it, as far as that is known.
    pub(crate) fn last_run(&self) -> String {
        let (time, version) = self.started.split_once(' ').unwrap_or_default();
        let time = time.parse().ok().and_then(Timestamp::from_second);
        let jenkins = &self.jenkins;
        time.map(|time| format!(", in which {jenkins} last started Jenkins {version} at {time}"))
            .unwrap_or_default()
    }
}
