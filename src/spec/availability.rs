//! What carries Jenkins through a restart, and what holds an eviction back.

use k8s_openapi::api::core::v1::{
    EmptyDirVolumeSource, TypedLocalObjectReference, VolumeResourceRequirements,
};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

use super::{RestoreFrom, ScheduledBackup, StringMap};

spec_structs! {
    /// A Jenkins home that outlives its Pod.
    pub(crate) struct Persistence {
        /// The size of the claim. The default is `8Gi`. It can grow, but not shrink.
        pub(crate) size: Option<Quantity>,
        /// The StorageClass. The default is the cluster's; `""` asks for none.
        pub(crate) storage_class_name: Option<String>,
        /// The access modes. The default is `ReadWriteOnce`.
        pub(crate) access_modes: Vec<AccessMode>,
        /// A claim of yours to use instead. jenkube never resizes or deletes it.
        pub(crate) existing_claim: String,
        /// The folder of the claim that holds the home. The default is its root. Other containers that
        /// mount `jenkins-home` get this folder too, unless their mount has a `subPath`.
        pub(crate) sub_path: String,
        /// Annotations of the claim.
        pub(crate) annotations: StringMap,
        /// Labels of the claim.
        pub(crate) labels: StringMap,
        /// A VolumeSnapshot or a claim that a new claim starts from.
        pub(crate) data_source: Option<TypedLocalObjectReference>,
        /// Backups of the home with restic. `{}` is nightly, to a second claim, with no password.
        pub(crate) backup: Option<ScheduledBackup>,
        /// A backup that fills a home with no history, before Jenkins first starts.
        pub(crate) restore_from: Option<RestoreFrom>,
        /// The key has no value. Release 0.1.0 read that as no claim, so it is not an edit.
        #[serde(skip)]
        pub(crate) is_null: bool,
    }

    /// A Jenkins home that is deleted with its Pod. Set one of the two.
    pub(crate) struct HomeVolume {
        /// A folder on the node.
        pub(crate) empty_dir: Option<EmptyDirVolumeSource>,
        /// A claim that is made for each Pod.
        pub(crate) ephemeral: Option<EphemeralHome>,
    }

    /// A claim that is made for each Pod.
    pub(crate) struct EphemeralHome {
        /// The StorageClass. The default is the cluster's.
        pub(crate) storage_class_name: Option<String>,
        /// The access modes. The default is `ReadWriteOnce`.
        pub(crate) access_modes: Vec<AccessMode>,
        /// The size, under `requests.storage`. The default is `8Gi`.
        pub(crate) resources: VolumeResourceRequirements,
    }

    /// Holds back a node's drain until someone deletes the Pod.
    pub(crate) struct DisruptionBudget {
        /// 1, the default, refuses evictions; 0 allows them.
        pub(crate) min_available: Option<i32>,
        /// `AlwaysAllow` lets a Jenkins that is not ready be evicted.
        pub(crate) unhealthy_pod_eviction_policy: Option<UnhealthyEviction>,
    }
}

spec_enums! {
    #[allow(clippy::enum_variant_names, reason = "they are Kubernetes' words")]
    pub(crate) enum AccessMode {
        ReadWriteOnce,
        ReadWriteOncePod,
        ReadWriteMany,
    }

    pub(crate) enum UnhealthyEviction {
        IfHealthyBudget,
        AlwaysAllow,
    }
}
