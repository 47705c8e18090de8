//! `spec.lifecycle`.

/// How the `rollbackTo` starts with which jenkube undoes a failed start. The Pod's UID follows, and
/// then a dot and the spec's own value, if that has one.
pub(crate) const FAILED_START: &str = "failed-start-";

spec_structs! {
    /// Which differences restart Jenkins. Editing this does not, unless it releases one.
    pub(crate) struct Lifecycle {
        /// Parts of the Pod whose differences never restart Jenkins, whoever made them.
        pub(crate) ignore: IgnoreRules,
        /// What to do when something else changes the Pod: `Tolerate` (the default) or `Recreate`.
        pub(crate) foreign_changes: ForeignChanges,
        /// How long a restart waits for running builds. The default is 300; 0 restarts at once.
        pub(crate) drain_timeout_seconds: Option<i64>,
        /// Let an older Jenkins start on a home that a newer one has written, and any Jenkins on an
        /// older or unfinished copy of its home.
        pub(crate) allow_downgrade: bool,
        /// `Auto`, the default, starts a new image, plugins or options beside the old Jenkins first.
        pub(crate) rehearsal: Rehearsal,
        /// When a Jenkins that is up may be restarted. The default is at any time.
        pub(crate) maintenance_windows: Vec<MaintenanceWindow>,
        /// What follows an edit after which Jenkins does not start: `RollBack` (the default) or `Stay`.
        pub(crate) on_failed_start: OnFailedStart,
        /// A checkpoint from `jenkube history`. Its settings and plugins return, once, at a restart.
        pub(crate) rollback_to: String,
        /// Another Jenkins that has to run each new image and plugin version first.
        pub(crate) follows: Option<Follows>,
    }

    /// The Jenkins that gets new versions first.
    pub(crate) struct Follows {
        /// Its `NAMESPACE/NAME`.
        pub(crate) jenkins: String,
        /// How many hours it has to be ready with a version. The default is 24.
        pub(crate) after_hours: Option<i64>,
    }

    /// A time in which a restart may begin.
    pub(crate) struct MaintenanceWindow {
        /// The days on which the window opens. The default is every day.
        pub(crate) days: Vec<Day>,
        /// When it opens, such as `"02:00"`.
        pub(crate) start: String,
        /// When it closes. A time before `start` is on the next day.
        pub(crate) end: String,
        /// A zone such as `Europe/Oslo`. The default is `UTC`.
        pub(crate) time_zone: String,
    }

    /// Each entry is a name, or a glob with `*`.
    pub(crate) struct IgnoreRules {
        /// Volumes with all their mounts, by name, or by mount path when the entry starts with `/`.
        pub(crate) volumes: Vec<String>,
        /// Environment variables, in any container.
        pub(crate) envs: Vec<String>,
        /// Annotations of the Pod. An edit to one is patched in place.
        pub(crate) annotations: Vec<String>,
        /// Labels of the Pod. An edit to one is patched in place.
        pub(crate) labels: Vec<String>,
        /// Sidecars, init containers and debug containers. Never the Jenkins container.
        pub(crate) containers: Vec<String>,
    }

    /// The Jenkins Operator's settings for what others add to the Pod.
    pub(crate) struct Reconciliation {
        /// Names whose differences never restart Jenkins.
        pub(crate) ignore: IgnoredNames,
        /// In strict mode, tolerate what Istio, Linkerd and the clouds' workload identity add. The
        /// default is true.
        pub(crate) ignore_well_known_injections: Option<bool>,
    }

    /// Each entry is an exact name.
    pub(crate) struct IgnoredNames {
        /// Annotations of the Pod.
        pub(crate) annotations: Vec<String>,
        /// Labels of the Pod.
        pub(crate) labels: Vec<String>,
        /// Environment variables, in any container.
        pub(crate) env: Vec<String>,
        /// Volumes with all their mounts.
        pub(crate) volumes: Vec<String>,
        /// The same, by the start of their names.
        pub(crate) volume_name_prefixes: Vec<String>,
    }
}

spec_enums! {
    #[derive(Default)]
    pub(crate) enum ForeignChanges {
        #[default]
        Tolerate,
        Recreate,
    }

    #[derive(Default)]
    pub(crate) enum Rehearsal {
        #[default]
        Auto,
        Never,
    }

    #[derive(Default)]
    pub(crate) enum OnFailedStart {
        #[default]
        RollBack,
        Stay,
    }

    pub(crate) enum Day {
        Monday,
        Tuesday,
        Wednesday,
        Thursday,
        Friday,
        Saturday,
        Sunday,
    }
}

/// The minutes since midnight of a time from `00:00` to `24:00`.
pub(crate) fn minute_of_day(time: &str) -> Option<u16> {
    let (hours, minutes) = time.split_once(':').filter(|(_, minutes)| minutes.len() == 2)?;
    let [hours, minutes] = [hours, minutes].map(|digits| digits.parse::<u8>().ok().map(u16::from));
    let minutes = minutes.filter(|minutes| *minutes < 60)?;
    Some(hours? * 60 + minutes).filter(|total| *total <= 24 * 60)
}

impl Lifecycle {
    pub(crate) fn drain_timeout(&self) -> i64 {
        self.drain_timeout_seconds.unwrap_or(300)
    }
}

impl Follows {
    /// The namespace and the name of the Jenkins that is followed.
    pub(crate) fn leader(&self) -> (&str, &str) {
        self.jenkins.split_once('/').unwrap_or(("", &self.jenkins))
    }

    pub(crate) fn hours(&self) -> i64 {
        self.after_hours.unwrap_or(24)
    }
}

impl IgnoreRules {
    pub(crate) fn add(&mut self, names: &IgnoredNames) {
        self.annotations.extend_from_slice(&names.annotations);
        self.labels.extend_from_slice(&names.labels);
        self.envs.extend_from_slice(&names.env);
        self.volumes.extend_from_slice(&names.volumes);
        self.volumes.extend(names.volume_name_prefixes.iter().map(|prefix| format!("{prefix}*")));
    }

    pub(crate) fn by_section(&self) -> [(&'static str, &[String]); 5] {
        [
            ("volumes", &self.volumes),
            ("envs", &self.envs),
            ("annotations", &self.annotations),
            ("labels", &self.labels),
            ("containers", &self.containers),
        ]
    }
}
