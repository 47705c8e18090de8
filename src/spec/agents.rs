//! `spec.agents`: the Pods in which builds run.

use k8s_openapi::api::core::v1 as core;

use super::pod::pod_struct;
use super::{Container, DnsPolicy, StringMap};

/// The Kubernetes plugin adds this container to a template that lacks it.
pub(crate) const AGENT_CONTAINER: &str = "jnlp";
/// And this volume, which it mounts in every container.
pub(crate) const WORKSPACE_VOLUME: &str = "workspace-volume";

spec_structs! {
    /// The Pods in which builds run. An edit applies to the running Jenkins.
    pub(crate) struct Agents {
        /// Where agents run, if not in Jenkins' namespace. Jenkins gets a Role there.
        pub(crate) namespace: String,
        /// The ServiceAccount of agents whose template names none.
        pub(crate) service_account: String,
        /// How many agents may run at once. The default is any number.
        pub(crate) container_cap: Option<i32>,
        /// Whether agents connect through the web port. By default they do so only if TCP cannot work.
        pub(crate) web_socket: Option<bool>,
        /// Pod templates. By default there is one that takes any build; `[]` means none.
        pub(crate) templates: Option<Vec<AgentTemplate>>,
    }

    /// A kind of agent.
    pub(crate) struct AgentTemplate {
        /// The template's name, with which the names of its Pods start.
        pub(crate) name: String,
        /// The Jenkins labels by which a build asks for this agent.
        pub(crate) labels: Vec<String>,
        /// Take only builds that ask for one of the labels.
        pub(crate) exclusive: bool,
        /// Minutes for which an idle agent waits for another build. The default is none.
        pub(crate) idle_minutes: i32,
        /// How many may run at once. The default is any number.
        pub(crate) instance_cap: i32,
        /// Labels of the Pod.
        pub(crate) pod_labels: StringMap,
        /// Annotations of the Pod.
        pub(crate) pod_annotations: StringMap,
        /// The Pod's spec.
        pub(crate) spec: AgentPod,
    }
}

pod_struct! {
    /// The spec of an agent's Pod.
    AgentPod {
        /// The container named `jnlp` connects to Jenkins. Whatever it leaves out is filled in.
        pub(crate) containers: Vec<Container>,
        /// The ServiceAccount. The default is `spec.agents.serviceAccount`.
        pub(crate) service_account_name: String,
        /// Seconds after which the Pod is ended, whatever it is doing.
        pub(crate) active_deadline_seconds: Option<i64>,
    }
}
