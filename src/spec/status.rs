//! `status`: the operator's fields, and conditions.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

spec_structs! {
    /// What was last seen of Jenkins.
    pub(crate) struct Status {
        /// The generation of the spec that this status describes.
        pub(crate) observed_generation: i64,
        /// `Ready`; `Blocked` when jenkube refuses a restart; `Reconciling` while a restart is at a
        /// gate; and `Stalled` while someone has to act.
        pub(crate) conditions: Vec<Condition>,
        /// What is wrong at present. Only the jenkube controller writes this.
        pub(crate) problems: Vec<StatusProblem>,
        /// The codes of those problems, with commas between them.
        pub(crate) problem_codes: String,
        /// The version of Jenkins.
        pub(crate) version: String,
        /// What a restart waits for, or another edit that has yet to take effect, in a few words.
        pub(crate) pending: String,
        /// How full the home's disk is. Below 85, only a change of 5 or more is written.
        pub(crate) disk_used_percent: Option<i64>,
        /// Since when this Jenkins counts against the controller's `--max-restarts`.
        pub(crate) restarting_since: Option<Time>,
        /// A digest of the Pod and the credentials with which Jenkins last reported nothing wrong.
        pub(crate) inspected: String,
        /// When the Pod was created.
        pub(crate) provision_start_time: Option<Time>,
        /// When the base scripts last finished in this Pod.
        pub(crate) base_configuration_completed_time: Option<Time>,
        /// When the user's scripts last finished in this Pod.
        pub(crate) user_configuration_completed_time: Option<Time>,
        /// The scripts that have run in this Pod.
        pub(crate) applied_groovy_scripts: Vec<AppliedScript>,
        /// The version of the Jenkins Operator that last ran this Jenkins.
        pub(crate) operator_version: String,
        /// The Jenkins Operator's digest of the credentials.
        pub(crate) user_and_password_hash: String,
        /// The IDs of the seed jobs that were created.
        pub(crate) created_seed_jobs: Vec<String>,
        /// The number of the backup that was restored into this Pod.
        pub(crate) restored_backup: i64,
        /// The number of the last finished backup.
        pub(crate) last_backup: i64,
        /// When that backup finished.
        pub(crate) last_backup_time: Option<Time>,
        /// The number of the backup that is due.
        pub(crate) pending_backup: i64,
        /// Whether the backup before the Pod's deletion is done.
        pub(crate) backup_done_before_pod_deletion: bool,
    }

    /// Something that holds Jenkins up, or needs attention.
    pub(crate) struct StatusProblem {
        /// A stable name for the kind of problem, such as `claim-deleted`.
        pub(crate) code: String,
        /// What is wrong.
        pub(crate) message: String,
        /// The next step.
        pub(crate) help: String,
        /// When the problem began, or else when the controller first saw it.
        pub(crate) since: Option<Time>,
    }

    /// A script that has run.
    pub(crate) struct AppliedScript {
        /// `base-groovy`, `user-casc` or `user-groovy`.
        pub(crate) configuration_type: String,
        /// The ConfigMap that holds the script.
        pub(crate) source: String,
        /// The script's key in the ConfigMap.
        pub(crate) name: String,
        /// A digest of what ran.
        pub(crate) hash: String,
    }
}
