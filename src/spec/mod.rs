//! The `Jenkins` resource as types: the one source for reading, the JSON Schema and the CRD.
//!
//! Doc comments here are the descriptions that users see in their editor. Every field may be left
//! out; `validate` says which are required, so that one run reports them all.

/// Declares structs that read and write as parts of the resource.
macro_rules! spec_structs {
    ($($block:item)*) => {$(
        #[serde_with::apply(_ => #[serde(default, skip_serializing_if = "crate::spec::is_default")])]
        #[derive(Debug, Clone, Default, PartialEq, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase")]
        $block
    )*};
}

/// Declares enums whose variants are a field's allowed words.
macro_rules! spec_enums {
    ($($choice:item)*) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
        $choice
    )*};
}

pub(crate) use spec_structs;

mod agents;
mod availability;
mod backup;
pub(crate) mod casc_keys;
pub(crate) mod hints;
pub(crate) mod layout;
mod lifecycle;
mod listeners;
mod master;
mod network;
mod notification;
mod pod;
mod repository;
pub(crate) mod schema;
mod seed_job;
mod service;
mod status;
mod vpa;

use std::collections::BTreeMap;

use k8s_openapi::api::rbac::v1::RoleRef;

pub(crate) use {
    agents::*, availability::*, backup::*, lifecycle::*, listeners::*, master::*, network::*,
    notification::*, pod::*, repository::*, seed_job::*, service::*, status::*, vpa::*,
};

use crate::k8s::Kind;
use crate::k8s::types::ObjectMeta;

pub(crate) type StringMap = BTreeMap<String, String>;

/// Fields of the spec for which a key with no value means `{}`.
pub(crate) const ENABLED_BY_NULL: [&str; 5] =
    ["persistence", "networkPolicy", "podDisruptionBudget", "serviceMonitor", "vpa"];

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

spec_structs! {
    /// A Jenkins controller, with everything it needs to run on Kubernetes.
    pub(crate) struct Jenkins {
        /// `jenkins.io/v1alpha2`.
        pub(crate) api_version: String,
        /// `Jenkins`.
        pub(crate) kind: String,
        /// The name, of 40 characters at most, is part of the name of every object rendered.
        #[schemars(with = "k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta")]
        pub(crate) metadata: ObjectMeta,
        /// How Jenkins should run.
        pub(crate) spec: JenkinsSpec,
    }

    /// How Jenkins should run.
    pub(crate) struct JenkinsSpec {
        /// The Jenkins Pod and its plugins. Editing this restarts Jenkins.
        pub(crate) master: Master,
        /// The kind of object that runs Jenkins. The default is `StatefulSet`.
        pub(crate) workload: Option<Workload>,
        /// Lets builds finish, stops Jenkins, and keeps everything. Other edits wait for its start.
        pub(crate) stopped: bool,
        /// Which differences restart Jenkins.
        pub(crate) lifecycle: Lifecycle,
        /// The Jenkins Operator's way to write `lifecycle.ignore`. Both count.
        pub(crate) reconciliation: Option<Reconciliation>,
        /// Jenkins' public URL. The default is that of the Ingress, HTTPRoute or Route.
        pub(crate) url: String,
        /// The administrator's login, if it is in a Secret of yours.
        pub(crate) admin: Admin,
        /// The Pods in which builds run.
        pub(crate) agents: Agents,
        /// A VerticalPodAutoscaler for Jenkins. Needs a StatefulSet or a Deployment.
        pub(crate) vpa: Option<Vpa>,
        /// The claim that holds the Jenkins home. Without this, Jenkins gets a claim of 8Gi.
        pub(crate) persistence: Option<Persistence>,
        /// An Ingress for the web interface.
        pub(crate) ingress: Option<Ingress>,
        /// Further Ingresses, for a second host or for the webhook paths alone.
        pub(crate) extra_ingresses: Vec<Ingress>,
        /// A Gateway API HTTPRoute for the web interface.
        pub(crate) http_route: Option<HttpRoute>,
        /// An OpenShift Route. Where that API is served, `apply` and `run` make one unasked.
        pub(crate) route: Option<Route>,
        /// A NetworkPolicy that limits who may reach Jenkins.
        pub(crate) network_policy: Option<NetworkPolicy>,
        /// A PodDisruptionBudget that refuses evictions.
        pub(crate) pod_disruption_budget: Option<DisruptionBudget>,
        /// A ServiceMonitor for the metrics of the `prometheus` plugin.
        pub(crate) service_monitor: Option<ServiceMonitor>,
        /// The Service for the web interface, on port 8080 by default.
        pub(crate) service: Service,
        /// The Service for inbound agents, on port 50000 by default.
        pub(crate) slave_service: Service,
        /// Groovy scripts: the `.groovy` keys of the listed ConfigMaps.
        pub(crate) groovy_scripts: Customization,
        /// Configuration as Code: the `.yaml` and `.yml` keys of the listed ConfigMaps.
        pub(crate) configuration_as_code: Customization,
        /// Further Roles and ClusterRoles to bind to Jenkins' ServiceAccount, in its namespace.
        pub(crate) roles: Vec<RoleRef>,
        /// Jenkins' ServiceAccount.
        pub(crate) service_account: ServiceAccount,
        /// How Jenkins' API is reached.
        #[serde(rename = "jenkinsAPISettings")]
        pub(crate) jenkins_api_settings: ApiSettings,
        /// Jobs that create other jobs from Job DSL scripts in Git.
        pub(crate) seed_jobs: Vec<SeedJob>,
        /// The image of the agent that runs seed jobs.
        pub(crate) seed_job_agent_image: String,
        /// `false` lets that agent take any build. The default is true.
        pub(crate) seed_job_restrict_jobs_to_label: Option<bool>,
        /// How a sidecar backs Jenkins up.
        pub(crate) backup: Backup,
        /// How a sidecar restores a backup.
        pub(crate) restore: Restore,
        /// Where to send news of restarts and failures.
        pub(crate) notifications: Vec<Notification>,
        /// Refuse plugins with a published security warning. Needs `--catalog`.
        pub(crate) validate_security_warnings: bool,
    }

    /// Scripts from ConfigMaps, and the Secret that they may read.
    pub(crate) struct Customization {
        /// A Secret to mount in the Jenkins container. Changing its name restarts Jenkins.
        pub(crate) secret: Reference,
        /// Further Secrets, each as a name or with `name`. Of two that have a key, the later wins.
        pub(crate) secrets: Vec<NamedSecret>,
        /// ConfigMaps, applied in this order.
        pub(crate) configurations: Vec<Reference>,
        /// Files by name, applied after those, in the order of their names. A file of Configuration
        /// as Code may be a map instead of text.
        pub(crate) inline: StringMap,
    }

    /// A Secret in Jenkins' namespace.
    pub(crate) struct NamedSecret {
        /// The Secret's name.
        pub(crate) name: String,
    }

    /// An object in Jenkins' namespace.
    pub(crate) struct Reference {
        /// The object's name.
        pub(crate) name: String,
    }

    /// Jenkins' ServiceAccount.
    pub(crate) struct ServiceAccount {
        /// The name. The default is `jenkins-operator-<name>`. Changing it restarts Jenkins.
        pub(crate) name: String,
        /// `false` for an account of yours, which jenkube neither makes nor deletes.
        pub(crate) create: Option<bool>,
        /// Labels of the account.
        pub(crate) labels: StringMap,
        /// Annotations, such as the one that names a cloud role.
        pub(crate) annotations: StringMap,
        /// Whether Jenkins may read every Secret of its namespace. By default it may if the plugin
        /// `kubernetes-credentials-provider` is listed.
        pub(crate) read_secrets: Option<bool>,
    }

    /// The administrator's login.
    pub(crate) struct Admin {
        /// A Secret of yours, which jenkube never writes. Changing this block restarts Jenkins.
        pub(crate) existing_secret: String,
        /// The key of the user name. The default is `user`.
        pub(crate) user_key: String,
        /// The key of the password. The default is `password`.
        pub(crate) password_key: String,
    }

    /// How Jenkins' API is reached.
    pub(crate) struct ApiSettings {
        /// `createUser` (the default) sets up a local account; `serviceAccount` leaves logins to
        /// the image, if that has a security realm.
        pub(crate) authorization_strategy: AuthorizationStrategy,
        /// A Secret of yours with the `user`, and the `token` or `password`, that jenkube logs in
        /// with where it reaches Jenkins over HTTP. It is never written.
        pub(crate) existing_secret: String,
    }
}

spec_enums! {
    /// The kind of object that runs Jenkins.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Workload {
        /// A bare Pod, which Kubernetes does not replace when it ends.
        Pod,
        /// A StatefulSet of one replica.
        #[default]
        StatefulSet,
        /// A Deployment of one replica, with the strategy Recreate.
        Deployment,
    }

    // The operator stores "" for an unset choice, hence the aliases here and elsewhere.
    #[derive(Default)]
    #[serde(rename_all = "camelCase")]
    pub(crate) enum AuthorizationStrategy {
        #[default]
        #[serde(alias = "")]
        CreateUser,
        ServiceAccount,
    }
}

impl Workload {
    pub(crate) fn kind(self) -> Kind {
        match self {
            Self::Pod => Kind::POD,
            Self::StatefulSet => Kind::STATEFUL_SET,
            Self::Deployment => Kind::DEPLOYMENT,
        }
    }
}

impl Customization {
    /// The names in `secret` and `secrets`, each once.
    pub(crate) fn secret_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for name in [&self.secret.name].into_iter().chain(self.secrets.iter().map(|it| &it.name)) {
            names.retain(|earlier| earlier != name);
            names.extend((!name.is_empty()).then(|| name.clone()));
        }
        names
    }
}

impl Admin {
    /// The keys of the user name and of the password.
    pub(crate) fn keys(&self) -> [&str; 2] {
        let keys = [(&self.user_key, "user"), (&self.password_key, "password")];
        keys.map(|(declared, default)| if declared.is_empty() { default } else { declared })
    }
}

impl JenkinsSpec {
    pub(crate) fn has_backups(&self) -> bool {
        !self.backup.container_name.is_empty()
    }

    /// A spec with backups has a restore too.
    pub(crate) fn has_restore(&self) -> bool {
        !self.restore.container_name.is_empty()
    }
}
