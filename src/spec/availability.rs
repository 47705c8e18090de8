//! What carries Jenkins through a restart, and what holds an eviction back.

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

spec_structs! {
    /// A Jenkins home that outlives its Pod.
    pub(crate) struct Persistence {
        /// The size of the claim. The default is `8Gi`. It can grow, but not shrink.
        pub(crate) size: Option<Quantity>,
        /// The StorageClass. The default is the cluster's; `""` asks for none.
        pub(crate) storage_class_name: Option<String>,
        /// The access modes. The default is `ReadWriteOnce`.
        pub(crate) access_modes: Vec<AccessMode>,
        /// A claim of yours to use instead. jenkube never changes or deletes it.
        pub(crate) existing_claim: String,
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
