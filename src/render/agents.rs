//! The Pods of agents: each template, and the defaults of the container that connects to Jenkins.

use std::borrow::Cow;

use serde_json::{Value, json};

use crate::json::{compact, to_value};
use crate::model::defaults;
use crate::spec::{AGENT_CONTAINER, AgentTemplate, is_default};
use crate::validate::ValidJenkins;

/// An agent needs the Java that Jenkins' own classes are built for.
pub(crate) const IMAGE: &str = "docker.io/jenkins/inbound-agent:3385.vf1123fb_515da_-1-jdk21";
/// The official image names its user, so the kubelet needs the number to see that it is not root.
pub(super) const IMAGE_USER: i64 = 1000;
/// `9-share-certificates.groovy` writes there.
const CERTIFICATES: &str = "/home/jenkins/agent/.certificates";

/// Whether jenkube gives Jenkins a Kubernetes cloud.
pub(crate) fn has_cloud(jenkins: &ValidJenkins) -> bool {
    jenkins.spec.master.has_plugin("kubernetes") || !is_default(&jenkins.spec.agents)
}

/// The spec's templates, or else the default.
pub(crate) fn templates(jenkins: &ValidJenkins) -> Cow<'_, [AgentTemplate]> {
    match &jenkins.spec.agents.templates {
        Some(declared) => declared.into(),
        None => vec![AgentTemplate { name: "default".into(), ..AgentTemplate::default() }].into(),
    }
}

/// The Pod that the Kubernetes plugin gets as the template's YAML.
pub(crate) fn pod(jenkins: &ValidJenkins, template: &AgentTemplate) -> Value {
    let mut spec = to_value(&template.spec);
    if template.spec.service_account_name.is_empty() {
        spec["serviceAccountName"] = jenkins.spec.agents.service_account.as_str().into();
    }
    let mut metadata =
        compact(json!({ "labels": template.pod_labels, "annotations": template.pod_annotations }));
    // `5-complete-agents.groovy` looks for this.
    metadata["annotations"]["jenkube.io/template"] = template.name.as_str().into();
    json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": compact(spec) })
}

/// With these, the plugin's own image passes a quota on limits and the Pod Security level `restricted`.
pub(crate) fn default_container(jenkins: &ValidJenkins) -> Value {
    let security = json!({
        "allowPrivilegeEscalation": false,
        "capabilities": { "drop": ["ALL"] },
        "runAsNonRoot": true,
        "runAsUser": (!jenkins.gets_its_user_assigned()).then_some(IMAGE_USER),
        "seccompProfile": { "type": "RuntimeDefault" },
    });
    json!({
        "name": AGENT_CONTAINER,
        "resources": defaults::resources(["100m", "256Mi"], ["1", "2Gi"]),
        "securityContext": compact(security),
        "env": trust_variables(jenkins),
    })
}

/// The variables with which Git, curl and Java in an agent trust what Jenkins trusts.
pub(super) fn trust_variables(jenkins: &ValidJenkins) -> Vec<Value> {
    if !jenkins.spec.master.has_certificates() {
        return Vec::new();
    }
    let bundle = format!("{CERTIFICATES}/bundle.pem");
    let variables = [
        ("JENKUBE_CERTIFICATES", CERTIFICATES.to_owned()),
        ("GIT_SSL_CAINFO", bundle.clone()),
        ("SSL_CERT_FILE", bundle),
        ("JAVA_TOOL_OPTIONS", format!("-Djavax.net.ssl.trustStore={CERTIFICATES}/cacerts")),
    ];
    variables.map(|(name, value)| json!({ "name": name, "value": value })).into()
}
