//! The fields of a Pod and of a container, which Jenkins and its agents share.

use k8s_openapi::api::core::v1 as core;

use super::layout::JENKINS_CONTAINER;

/// Declares a struct with its own fields and those of every Pod. `#[serde(flatten)]` would hide
/// those from the reader, which finds unknown fields by a struct's list.
macro_rules! pod_struct {
    ($(#[$about:meta])* $name:ident { $($own:tt)* }) => {
        spec_structs! {
            $(#[$about])*
            pub(crate) struct $name {
                $($own)*
                /// Labels that the Pod's node must have.
                pub(crate) node_selector: StringMap,
                /// Security settings of the Pod. With a claim, Jenkins' default is `fsGroup: 1000`.
                pub(crate) security_context: Option<core::PodSecurityContext>,
                /// Containers that run to their end, one after another, before the others start.
                pub(crate) init_containers: Vec<Container>,
                /// Which nodes and Pods to be near, or apart from.
                pub(crate) affinity: core::Affinity,
                /// How to spread the Pod among others.
                pub(crate) topology_spread_constraints: Vec<core::TopologySpreadConstraint>,
                /// The scheduler, if not the default one.
                pub(crate) scheduler_name: String,
                /// The Pod's RuntimeClass.
                pub(crate) runtime_class_name: String,
                /// Where the Pod's DNS settings come from. The default is `ClusterFirst`.
                pub(crate) dns_policy: DnsPolicy,
                /// Further name servers, search domains and resolver options.
                pub(crate) dns_config: core::PodDNSConfig,
                /// Secrets for pulling the images.
                pub(crate) image_pull_secrets: Vec<core::LocalObjectReference>,
                /// Volumes that containers may mount. Jenkins' Pod also has `jenkins-home`.
                #[schemars(with = "Vec<core::Volume>")]
                pub(crate) volumes: Vec<crate::k8s::types::Volume>,
                /// Node taints that the Pod tolerates.
                pub(crate) tolerations: Vec<core::Toleration>,
                /// Entries for the Pod's hosts file.
                pub(crate) host_aliases: Vec<core::HostAlias>,
                /// The Pod's PriorityClass.
                pub(crate) priority_class_name: String,
                /// Seconds that the containers get to stop. The default is 30.
                pub(crate) termination_grace_period_seconds: Option<i64>,
                /// Whether the ServiceAccount's token is mounted. Jenkins needs it to start agents.
                pub(crate) automount_service_account_token: Option<bool>,
                /// Whether the namespace's Services become environment variables. The default is true.
                pub(crate) enable_service_links: Option<bool>,
                /// Use the node's network. Cluster names then need `dnsPolicy: ClusterFirstWithHostNet`.
                pub(crate) host_network: bool,
                /// Use the node's process namespace.
                #[serde(rename = "hostPID")]
                pub(crate) host_pid: bool,
                /// Use the node's IPC namespace.
                #[serde(rename = "hostIPC")]
                pub(crate) host_ipc: bool,
                /// `false` gives the Pod a user namespace of its own.
                pub(crate) host_users: Option<bool>,
                /// Let the containers see each other's processes.
                pub(crate) share_process_namespace: bool,
                /// Make the host name the Pod's fully qualified name.
                #[serde(rename = "setHostnameAsFQDN")]
                pub(crate) set_hostname_as_fqdn: bool,
                /// The node to run on, without asking the scheduler.
                pub(crate) node_name: String,
                /// The operating system of the containers.
                pub(crate) os: Option<core::PodOS>,
                /// Further conditions that must hold for the Pod to be ready.
                pub(crate) readiness_gates: Vec<core::PodReadinessGate>,
                /// Hold the Pod back from the scheduler until something removes them.
                pub(crate) scheduling_gates: Vec<core::PodSchedulingGate>,
                /// Devices that containers may claim.
                pub(crate) resource_claims: Vec<core::PodResourceClaim>,
                /// Requests and limits of the Pod as a whole.
                pub(crate) resources: core::ResourceRequirements,
            }
        }
    };
}

pub(super) use pod_struct;

spec_structs! {
    /// A container of a Pod.
    pub(crate) struct Container {
        /// `jenkins-master` for the first container.
        pub(crate) name: String,
        /// The image. A sidecar must name one.
        pub(crate) image: String,
        /// When to pull the image. The default is `Always`.
        pub(crate) image_pull_policy: Option<PullPolicy>,
        /// Requests and limits. Defaults apply only when there is neither.
        pub(crate) resources: core::ResourceRequirements,
        /// The entry point. Jenkins' must run `/var/jenkins/scripts/init.sh` to get its plugins.
        pub(crate) command: Vec<String>,
        /// Arguments of the entry point. Jenkins takes its own options, such as `--prefix`.
        pub(crate) args: Vec<String>,
        /// The working directory.
        pub(crate) working_dir: String,
        /// Ports. Jenkins always has `http` and `slavelistener`, which follow its options.
        pub(crate) ports: Vec<core::ContainerPort>,
        /// Environment variables. Jenkins reads `JAVA_OPTS`, `JENKINS_OPTS` and `JENKINS_HOME`.
        pub(crate) env: Vec<core::EnvVar>,
        /// ConfigMaps and Secrets to read environment variables from.
        pub(crate) env_from: Vec<core::EnvFromSource>,
        /// Where to mount volumes.
        pub(crate) volume_mounts: Vec<core::VolumeMount>,
        /// Holds the other probes back. Jenkins' default gives its liveness check 30 minutes to pass.
        pub(crate) startup_probe: Option<core::Probe>,
        /// Stops the container when it fails. Jenkins' default asks for `/login`.
        pub(crate) liveness_probe: Option<core::Probe>,
        /// Takes the Pod out of its Services when it fails. Jenkins' default asks for `/login`.
        pub(crate) readiness_probe: Option<core::Probe>,
        /// Hooks for after the start and before the stop.
        pub(crate) lifecycle: core::Lifecycle,
        /// Security settings of the container.
        pub(crate) security_context: Option<core::SecurityContext>,
        /// `Always` makes an init container a sidecar, which starts first and keeps running.
        pub(crate) restart_policy: Option<ContainerRestart>,
        /// Whether a resize in place restarts the container.
        pub(crate) resize_policy: Vec<core::ContainerResizePolicy>,
        /// Claims to attach as block devices.
        pub(crate) volume_devices: Vec<core::VolumeDevice>,
        /// The file from which the kubelet reads why the container ended.
        pub(crate) termination_message_path: String,
        /// `FallbackToLogsOnError` takes the end of the log if that file is empty.
        pub(crate) termination_message_policy: Option<TerminationMessage>,
        /// Keep standard input open.
        pub(crate) stdin: bool,
        /// Close standard input after the first client.
        pub(crate) stdin_once: bool,
        /// Give the container a terminal.
        pub(crate) tty: bool,
    }
}

spec_enums! {
    pub(crate) enum PullPolicy {
        #[serde(alias = "")]
        Always,
        IfNotPresent,
        Never,
    }

    #[derive(Default)]
    pub(crate) enum DnsPolicy {
        #[default]
        ClusterFirst,
        ClusterFirstWithHostNet,
        Default,
        None,
    }

    pub(crate) enum ContainerRestart {
        Always,
    }

    pub(crate) enum TerminationMessage {
        File,
        FallbackToLogsOnError,
    }
}

impl Container {
    pub(crate) fn is_jenkins(&self) -> bool {
        self.name == JENKINS_CONTAINER
    }

    pub(crate) fn has_read_only_root(&self) -> bool {
        self.security_context.as_ref().is_some_and(|it| it.read_only_root_filesystem == Some(true))
    }

    /// The literal value of an environment variable.
    pub(crate) fn env_value(&self, name: &str) -> Option<&str> {
        self.env.iter().find(|env| env.name == name)?.value.as_deref()
    }
}
