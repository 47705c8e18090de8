//! `spec.vpa`, in the shape of a VerticalPodAutoscaler.

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

spec_structs! {
    /// A VerticalPodAutoscaler for Jenkins.
    pub(crate) struct Vpa {
        /// When the autoscaler applies its recommendations.
        pub(crate) update_policy: UpdatePolicy,
        /// What the autoscaler may recommend.
        pub(crate) resource_policy: ResourcePolicy,
    }

    /// When the autoscaler applies its recommendations.
    pub(crate) struct UpdatePolicy {
        /// `Off` only recommends, `Initial` sizes new Pods, and the others also change a running one.
        pub(crate) update_mode: Option<UpdateMode>,
        /// Replicas that must be alive for an eviction. Jenkins has one, so evictions need 1.
        pub(crate) min_replicas: Option<i32>,
        /// Conditions that must all hold for an eviction.
        pub(crate) eviction_requirements: Vec<EvictionRequirement>,
    }

    /// A condition for an eviction.
    pub(crate) struct EvictionRequirement {
        /// The resources that the condition looks at.
        pub(crate) resources: Vec<ScaledResource>,
        /// How the recommendation must compare with the request.
        pub(crate) change_requirement: Option<ChangeRequirement>,
    }

    /// What the autoscaler may recommend.
    pub(crate) struct ResourcePolicy {
        /// One policy for each container.
        pub(crate) container_policies: Vec<ContainerPolicy>,
    }

    /// What the autoscaler may recommend for a container.
    pub(crate) struct ContainerPolicy {
        /// A container of the Pod, or `*` for those without a policy of their own.
        pub(crate) container_name: String,
        /// Whether the container is scaled. The default is `Auto`.
        pub(crate) mode: Option<ScalingMode>,
        /// The resources that are scaled. The default is both.
        pub(crate) controlled_resources: Option<Vec<ScaledResource>>,
        /// Whether limits are scaled with requests, as they are by default.
        pub(crate) controlled_values: Option<ControlledValues>,
        /// The lowest recommendation.
        pub(crate) min_allowed: Bounds,
        /// The highest recommendation.
        pub(crate) max_allowed: Bounds,
    }

    /// An amount of each resource.
    pub(crate) struct Bounds {
        /// CPU, in whole millicores.
        pub(crate) cpu: Option<Quantity>,
        /// Memory, in whole bytes.
        pub(crate) memory: Option<Quantity>,
    }
}

spec_enums! {
    pub(crate) enum UpdateMode {
        Off,
        Initial,
        Recreate,
        InPlaceOrRecreate,
        InPlace,
        Auto,
    }

    #[serde(rename_all = "lowercase")]
    pub(crate) enum ScaledResource {
        Cpu,
        Memory,
    }

    pub(crate) enum ChangeRequirement {
        TargetHigherThanRequests,
        TargetLowerThanRequests,
    }

    pub(crate) enum ScalingMode {
        Auto,
        Off,
    }

    pub(crate) enum ControlledValues {
        RequestsAndLimits,
        RequestsOnly,
    }
}

impl Vpa {
    /// Whether the autoscaler may rewrite a container's `requests` or `limits` of a resource.
    pub(crate) fn controls(&self, container: &str, section: &str, resource: &str) -> bool {
        let resource = match resource {
            "cpu" => ScaledResource::Cpu,
            "memory" => ScaledResource::Memory,
            _ => return false,
        };
        let policies = &self.resource_policy.container_policies;
        let named = |name: &str| policies.iter().find(|policy| policy.container_name == name);
        let allows = |policy: &ContainerPolicy| {
            policy.mode != Some(ScalingMode::Off)
                && policy
                    .controlled_resources
                    .as_ref()
                    .is_none_or(|listed| listed.contains(&resource))
                && (section == "requests"
                    || policy.controlled_values != Some(ControlledValues::RequestsOnly))
        };
        self.update_policy.update_mode != Some(UpdateMode::Off)
            && named(container).or_else(|| named("*")).is_none_or(allows)
    }
}
