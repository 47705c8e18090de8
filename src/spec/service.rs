//! `spec.service` and `spec.slaveService`.

use super::StringMap;

spec_structs! {
    /// A Service in front of Jenkins.
    pub(crate) struct Service {
        /// Annotations of the Service.
        pub(crate) annotations: StringMap,
        /// Labels of the Service. They are not part of its selector.
        pub(crate) labels: StringMap,
        /// How the Service is exposed. The default is `ClusterIP`.
        pub(crate) r#type: ServiceType,
        /// The port that the Service listens on.
        pub(crate) port: i32,
        /// The port on each node. Kubernetes picks one by default.
        pub(crate) node_port: i32,
        /// The address to ask the load balancer for.
        #[serde(rename = "loadBalancerIP")]
        pub(crate) load_balancer_ip: String,
        /// The networks, in CIDR notation, that the load balancer admits.
        pub(crate) load_balancer_source_ranges: Vec<String>,
    }
}

spec_enums! {
    #[derive(Default)]
    pub(crate) enum ServiceType {
        #[default]
        #[serde(rename = "ClusterIP", alias = "")]
        ClusterIp,
        NodePort,
        LoadBalancer,
    }
}

impl Service {
    /// The default does not follow the container's port, so that clients keep their URL.
    pub(crate) fn port_or(&self, (_, default): (&str, i32)) -> i32 {
        if self.port == 0 { default } else { self.port }
    }
}
