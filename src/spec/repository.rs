//! `spec.persistence.backup` and `spec.persistence.restoreFrom`.

use k8s_openapi::api::core::v1::ResourceRequirements;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

spec_structs! {
    /// Backups of the home with restic. `{}` is nightly, to a second claim, with no password.
    pub(crate) struct ScheduledBackup {
        /// A restic repository, such as `s3:https://s3.example.com/bucket/ci`.
        pub(crate) repository: String,
        /// A Secret with restic's variables, such as `RESTIC_PASSWORD` and `AWS_ACCESS_KEY_ID`.
        pub(crate) secret: String,
        /// A claim of yours for the repository. The default is one that jenkube makes.
        pub(crate) claim: String,
        /// The size of the claim that jenkube makes. The default is `persistence.size`, or 8Gi.
        pub(crate) size: Option<Quantity>,
        /// As for a CronJob. The default is `0 2 * * *`.
        pub(crate) schedule: String,
        /// A zone such as `Europe/Oslo`. The default is `UTC`.
        pub(crate) time_zone: String,
        /// How many backups stay, besides all of the last day.
        pub(crate) keep: Keep,
        /// restic's patterns for what is left out. One that starts with `/` starts at the home, and
        /// a bare name never matches a job.
        pub(crate) exclude: Vec<String>,
        /// An image with restic, BusyBox and jq. The default is restic's own.
        pub(crate) image: String,
        /// The resources of restic's container.
        pub(crate) resources: Option<ResourceRequirements>,
        /// The ServiceAccount of restic's Pod, for a cloud's workload identity.
        pub(crate) service_account: String,
    }

    /// For how many days, weeks and months the last backup of each stays.
    pub(crate) struct Keep {
        /// The default is 7.
        pub(crate) daily: Option<i32>,
        /// The default is 4.
        pub(crate) weekly: Option<i32>,
        /// The default is 6.
        pub(crate) monthly: Option<i32>,
    }

    /// A backup that fills a home with no history, before Jenkins first starts.
    pub(crate) struct RestoreFrom {
        /// A restic repository. The default is the claim that `backup: {}` makes.
        pub(crate) repository: String,
        /// A Secret with restic's variables.
        pub(crate) secret: String,
        /// A claim that holds the repository.
        pub(crate) claim: String,
        /// A backup's ID; `NAMESPACE/NAME` for the latest of that Jenkins; or `latest`, the default.
        pub(crate) backup: String,
        /// For a clone: no build, trigger or seed job starts until this is taken out.
        pub(crate) paused: bool,
        /// An image with restic, BusyBox and jq. The default is restic's own.
        pub(crate) image: String,
        /// The resources of restic's container.
        pub(crate) resources: Option<ResourceRequirements>,
    }
}

impl ScheduledBackup {
    pub(crate) fn schedule(&self) -> &str {
        if self.schedule.is_empty() { "0 2 * * *" } else { &self.schedule }
    }
}

impl RestoreFrom {
    /// Leaves out `paused`, which a running Jenkins follows. The intent record drops empty maps,
    /// so no empty map may have a meaning here.
    pub(crate) fn for_the_pod(&self) -> Self {
        let backup = if self.backup.is_empty() { "latest" } else { &self.backup };
        let has_amounts = |it: &ResourceRequirements| {
            it.limits.iter().chain(&it.requests).any(|amounts| !amounts.is_empty())
        };
        let resources = self.resources.clone().filter(has_amounts);
        Self { backup: backup.into(), resources, paused: false, ..self.clone() }
    }
}

impl super::JenkinsSpec {
    pub(crate) fn scheduled_backup(&self) -> Option<&ScheduledBackup> {
        self.persistence.as_ref()?.backup.as_ref()
    }

    pub(crate) fn restore_from(&self) -> Option<&RestoreFrom> {
        self.persistence.as_ref()?.restore_from.as_ref()
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.restore_from().is_some_and(|it| it.paused)
    }
}
