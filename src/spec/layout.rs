//! Names, labels and paths. All but the `jenkube` ones are the Jenkins Operator's, so that
//! existing installations, dashboards and commands keep working.

use std::collections::BTreeMap;

use k8s_openapi::api::rbac::v1::RoleRef;
use serde_json::Value;

use super::JenkinsSpec;
use crate::json::{DIGEST_PREFIX, Gather, digest};
use crate::k8s::Kind;

pub(crate) const API_VERSION: &str = Kind::JENKINS.api_version;
pub(crate) const KIND: &str = Kind::JENKINS.name;
pub(crate) const RBAC_GROUP: &str = "rbac.authorization.k8s.io";
pub(crate) const JENKINS_CONTAINER: &str = "jenkins-master";
/// In a Pod of the official Helm chart.
pub(crate) const CHART_CONTAINER: &str = "jenkins";
pub(crate) const OPERATOR_USER: &str = "jenkins-operator";
pub(crate) const HTTP_PORT: (&str, i32) = ("http", 8080);
pub(crate) const HTTPS_PORT_NAME: &str = "https";
pub(crate) const AGENT_PORT: (&str, i32) = ("slavelistener", 50000);
/// Istio takes the protocol from the start of the name.
pub(crate) const AGENT_SERVICE_PORT_NAME: &str = "tcp-agents";
pub(crate) const HOME_VOLUME: &str = "jenkins-home";
pub(crate) const SCRIPTS_PATH: &str = "/var/jenkins/scripts";
pub(crate) const HOOK_FILE: &str = "jenkubeConfigure.groovy";
pub(crate) const COPY_LOG_ENV: &str = "COPY_REFERENCE_FILE_LOG";
pub(crate) const DEFAULT_IMAGE: &str = "docker.io/jenkins/jenkins:2.568.2-lts";
pub(crate) const CASC_SECRETS_ENV: &str = "SECRETS";
pub(crate) const SELECTOR_KEYS: [&str; 2] = ["app", "jenkins-cr"];
const APP: &str = "jenkins-operator";

/// Labels and annotations under this prefix are jenkube's own.
pub(crate) const OWN_PREFIX: &str = "jenkube.io/";
pub(crate) const INTENT_ANNOTATION: &str = "jenkube.io/intent";
/// On a Pod that `jenkube restart` wants replaced: since when.
pub(crate) const RESTART_ANNOTATION: &str = "jenkube.io/restart";
/// On a Pod that is to be replaced outside a window: a digest of the intent for which that holds.
pub(crate) const NOW_ANNOTATION: &str = "jenkube.io/now";
/// Names the Jenkins of an object that its Services must not select.
pub(crate) const OWNER_LABEL: &str = "jenkube.io/jenkins";
/// On a Jenkins resource whose deletion waits for a last backup.
pub(crate) const FINALIZER: &str = "jenkube.io/last-backup";
/// On a namespace for agents: the namespaces whose Jenkins may use it, with commas between them.
pub(crate) const GUESTS_ANNOTATION: &str = "jenkube.io/agents-from";
pub(crate) const PLUGINS_DIGEST_ENV: &str = "JENKUBE_PLUGINS_DIGEST";
pub(crate) const ROLLBACK_ENV: &str = "JENKUBE_ROLLBACK_TO";
pub(crate) const CONFIGURATION_VOLUME_PREFIX: &str = "jenkube-config-";
pub(crate) const CONTROLLER_NAMESPACE: &str = "jenkube-system";
pub(crate) const FIELD_MANAGER: &str = "jenkube";
pub(crate) const STATE_PREFIX: &str = "jenkube-state-";

/// A Service name has 63 characters at most, and `jenkins-operator-slave-` takes 23.
pub(crate) const LONGEST_NAME: usize = 40;

/// The names derived from one Jenkins resource's name.
#[derive(Clone, Default)]
pub(crate) struct Layout {
    /// The resource's name.
    pub(crate) name: String,
    /// The names that the spec chooses. Each is empty for the derived one.
    http_service: String,
    agent_service: String,
    service_account: String,
    ingress: String,
}

impl Layout {
    pub(crate) fn of(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub(crate) fn with_names_of(self, spec: &JenkinsSpec) -> Self {
        Self {
            http_service: spec.service.name.clone(),
            agent_service: spec.slave_service.name.clone(),
            service_account: spec.service_account.name.clone(),
            ingress: spec.ingress.as_ref().map(|it| it.name.clone()).unwrap_or_default(),
            ..self
        }
    }

    /// The same, with every name as it is derived.
    pub(crate) fn derived(&self) -> Self {
        Self::of(&self.name)
    }

    pub(crate) fn service_account(&self) -> String {
        chosen(&self.service_account).unwrap_or_else(|| self.account())
    }

    pub(crate) fn ingress(&self) -> String {
        chosen(&self.ingress).unwrap_or_else(|| self.workload())
    }

    /// The Role and RoleBinding in the agents' namespace, which several Jenkins may share.
    pub(crate) fn agents_role(&self, own_namespace: &str) -> String {
        format!("jenkins-agents-{own_namespace}-{}", self.name)
    }

    pub(crate) fn workload(&self) -> String {
        format!("jenkins-{}", self.name)
    }

    pub(crate) fn stateful_set_pod(&self) -> String {
        format!("jenkins-{}-0", self.name)
    }

    /// The Role, its RoleBinding, the default ServiceAccount, and the Pod of operator releases before 0.1.
    pub(crate) fn account(&self) -> String {
        format!("jenkins-operator-{}", self.name)
    }

    pub(crate) fn role_binding(&self, role: &RoleRef) -> String {
        let kind = if role.kind == "ClusterRole" { "cr" } else { "r" };
        format!("{}-{kind}-{}", self.account(), role.name)
    }

    pub(crate) fn credentials(&self) -> String {
        self.part("credentials")
    }

    pub(crate) fn scripts(&self) -> String {
        self.part("scripts")
    }

    pub(crate) fn init_configuration(&self) -> String {
        self.part("init-configuration")
    }

    pub(crate) fn base_configuration(&self) -> String {
        self.part("base-configuration")
    }

    pub(crate) fn user_configuration(&self) -> String {
        self.part("user-configuration")
    }

    pub(crate) fn inline_configuration(&self) -> String {
        self.part("inline-configuration")
    }

    pub(crate) fn home_claim(&self) -> String {
        self.part("home")
    }

    pub(crate) fn backup_claim(&self) -> String {
        self.part("backup")
    }

    /// A CronJob's name has 52 characters at most, so the end of a long one is a digest.
    pub(crate) fn backups(&self) -> String {
        let name = format!("jenkube-backup-{}", self.name);
        if name.len() <= 52 {
            return name;
        }
        [&name[..name.floor_char_boundary(44)], &digest(&name)[DIGEST_PREFIX.len()..][..8]].concat()
    }

    pub(crate) fn http_service(&self) -> String {
        chosen(&self.http_service).unwrap_or_else(|| self.part("http"))
    }

    pub(crate) fn agent_service(&self) -> String {
        chosen(&self.agent_service).unwrap_or_else(|| self.part("slave"))
    }

    pub(crate) fn seed_agent(&self) -> String {
        format!("seed-job-agent-{}", self.name)
    }

    /// The Pod that mounts a claim while the home is copied to it.
    pub(crate) fn copy_pod(&self) -> String {
        format!("jenkube-copy-{}", self.name)
    }

    /// The Pod that mounts the claim that it is copied from.
    pub(crate) fn source_pod(&self) -> String {
        format!("jenkube-source-{}", self.name)
    }

    /// The Pod that tries a start before the restart, and its ConfigMap.
    pub(crate) fn rehearsal(&self) -> String {
        format!("jenkube-rehearsal-{}", self.name)
    }

    pub(crate) fn lock(&self) -> String {
        format!("jenkube-lock-{}", self.name)
    }

    pub(crate) fn state(&self) -> String {
        format!("{STATE_PREFIX}{}", self.name)
    }

    /// The labels on every object, by which Services and workloads select the Pod.
    pub(crate) fn selector(&self) -> BTreeMap<String, String> {
        let labels = SELECTOR_KEYS.into_iter().zip([APP, &self.name]);
        labels.map(|(key, value)| (key.to_owned(), value.to_owned())).gather()
    }

    /// The name of the Jenkins whose selector is among these labels.
    pub(crate) fn owner_by(labels: &BTreeMap<String, String>) -> Option<&str> {
        let [app, name] = SELECTOR_KEYS.map(|key| labels.get(key));
        (app? == APP).then_some(name?)
    }

    /// The selector, as kubectl's `--selector` takes it.
    pub(crate) fn label_selector(&self) -> String {
        let terms = self.selector().into_iter().map(|(key, value)| format!("{key}={value}"));
        terms.collect::<Vec<_>>().join(",")
    }

    pub(crate) fn selects(&self, object: &Value) -> bool {
        let labels = &object["metadata"]["labels"];
        self.selector().iter().all(|(key, value)| labels[key] == *value)
    }

    fn part(&self, part: &str) -> String {
        ["jenkins-operator-", part, "-", &self.name].concat()
    }
}

fn chosen(name: &str) -> Option<String> {
    (!name.is_empty()).then(|| name.to_owned())
}

/// Helm, Argo CD and Flux each leave an object alone that has these, when they prune or uninstall.
pub(crate) const KEEP_ANNOTATIONS: [(&str, &str); 3] = [
    ("helm.sh/resource-policy", "keep"),
    ("argocd.argoproj.io/sync-options", "Prune=false,Delete=false"),
    ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
];
