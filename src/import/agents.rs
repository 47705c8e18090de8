//! The Kubernetes clouds, and their pod templates.
//!
//! Whatever `spec.agents` can say goes there and nowhere else, so that an edit of it takes effect.
//! Other settings and templates stay Configuration as Code, which jenkube completes.

use serde_json::{Value, json};

use super::agent_pod;
use super::configuration::{NO_DEFAULT_CONFIGURATION, has_plugin};
use super::draft::Draft;
use super::values::{Section, as_text, parse};
use crate::json::{Gather, ValueExt, compact, is_blank};
use crate::read;
use crate::spec::AgentPod;
use crate::yaml::to_yaml;

/// Keys of `agent`, with the cloud's names for them.
const CLOUD_SETTINGS: [(&str, &str); 11] = [
    ("jnlpregistry", "jnlpregistry"),
    ("defaultsProviderTemplate", "defaultsProviderTemplate"),
    ("kubernetesConnectTimeout", "connectTimeout"),
    ("kubernetesReadTimeout", "readTimeout"),
    ("skipTlsVerify", "skipTlsVerify"),
    ("usageRestricted", "usageRestricted"),
    ("maxRequestsPerHostStr", "maxRequestsPerHostStr"),
    ("retentionTimeout", "retentionTimeout"),
    ("waitForPodSec", "waitForPodSec"),
    ("restrictedPssSecurityContext", "restrictedPssSecurityContext"),
    ("addMasterProxyEnvVars", "addMasterProxyEnvVars"),
];
/// The same for a template. `spec.agents` has none of these.
const TEMPLATE_SETTINGS: [(&str, &str); 5] = [
    ("podRetention", "podRetention"),
    ("showRawYaml", "showRawYaml"),
    ("connectTimeout", "slaveConnectTimeoutStr"),
    ("yamlMergeStrategy", "yamlMergeStrategy"),
    ("inheritYamlMergeStrategy", "inheritYamlMergeStrategy"),
];

/// The label on each agent's Pod, by which the chart's NetworkPolicies select.
pub(super) fn pod_label(root: &Section<'_>) -> String {
    format!("jenkins/{}-{}", root.values.release, root.text("agent.componentName"))
}

/// People write `customJenkinsLabels` as a list or as one text.
pub(super) fn labels(block: &Section<'_>) -> Vec<String> {
    let declared = block.get("customJenkinsLabels");
    let texts = declared.items().iter().map(as_text).chain([declared.text().to_owned()]);
    texts.flat_map(|text| Vec::from_iter(text.split_whitespace().map(str::to_owned))).collect()
}

/// The cloud is the user's own, in their scripts or in the home.
pub(super) fn without_a_cloud(root: &Section<'_>, draft: &mut Draft) {
    for key in ["agent", "additionalAgents", "additionalClouds", "kubernetesURL", "credentialsId"] {
        root.ignored(key, NO_DEFAULT_CONFIGURATION);
    }
    namespace_and_account(root, draft);
    if has_plugin("kubernetes", draft) || !draft.get("agents").is_null() {
        super::configuration::require_plugin("kubernetes", draft);
        draft.write("agents.templates", json!([]));
    }
}

fn namespace_and_account(root: &Section<'_>, draft: &mut Draft) {
    let namespace = root.text("agent.namespace");
    if Some(&namespace) != root.values.namespace.as_ref() {
        draft.carry("agents.namespace", namespace.as_str(), root, "agent.namespace");
    }
    let account = root.section("serviceAccountAgent");
    if !account.flag("create") {
        account.get("name");
        return root.ignored("serviceAccountAgent", "`serviceAccountAgent.create` is not set");
    }
    let metadata = compact(json!({
        "name": account_name(root),
        "namespace": namespace,
        "labels": account.text_map("extraLabels"),
        "annotations": account.text_map("annotations"),
    }));
    let pull_secret = Some(account.text("imagePullSecretName")).filter(|it| !it.is_empty());
    draft.objects.push(compact(json!({
        "apiVersion": "v1",
        "kind": "ServiceAccount",
        "metadata": metadata,
        "automountServiceAccountToken": account.changed("automountServiceAccountToken"),
        "imagePullSecrets": pull_secret.map(|name| [json!({ "name": name })]),
    })));
}

/// Empty for the namespace's default.
fn account_name(root: &Section<'_>) -> String {
    match root.text("serviceAccountAgent.name") {
        name if name.is_empty() && root.flag("serviceAccountAgent.create") => {
            format!("{}-agent", root.values.full_name)
        }
        name => name,
    }
}

pub(super) fn clouds(root: &Section<'_>, draft: &mut Draft) -> Vec<Value> {
    namespace_and_account(root, draft);
    let (own, others) = templates(root, true);
    draft.origins.push(("agents.templates[0].spec".into(), "agent".into()));
    draft.write("agents.templates", own.into());
    let name = root.text("controller.cloudName");
    let is_own = ["kubernetesURL", "credentialsId"].iter().all(|key| root.changed(key).is_null());
    let mut first = cloud(root, &name, others);
    if is_own {
        leave_to_the_spec(root, &mut first["kubernetes"], draft);
    }
    let mut clouds = vec![first];
    for (name, variant) in root.variants_of("additionalClouds", root) {
        clouds.push(cloud(&variant, &name, templates(&variant, false).1));
    }
    if clouds == [json!({ "kubernetes": { "name": "kubernetes" } })] { Vec::new() } else { clouds }
}

/// Takes out of jenkube's own cloud what the spec has, and what jenkube fills in.
fn leave_to_the_spec(root: &Section<'_>, cloud: &mut Value, draft: &mut Draft) {
    let agent = root.section("agent");
    let cap = agent.number("containerCap");
    if cap.as_i64().is_some_and(|cap| (1..i32::MAX.into()).contains(&cap)) {
        draft.carry("agents.containerCap", cap, &agent, "containerCap");
    }
    draft.set("agents.webSocket", cloud["webSocket"].take());
    let is_derived = |key: &&str| agent.text(key).is_empty();
    let derived = ["jenkinsUrl", "jenkinsTunnel"].into_iter().filter(is_derived);
    // Only the chart's NetworkPolicies select by its own label.
    let needs_labels =
        !is_blank(agent.peek("podLabels")) || *root.peek("networkPolicy.enabled") == true;
    for key in ["namespace", "serverUrl", "containerCapStr"].into_iter().chain(derived) {
        cloud[key].take();
    }
    if !needs_labels {
        cloud["podLabels"].take();
    }
    *cloud = compact(cloud.take());
}

fn cloud(root: &Section<'_>, name: &str, templates: Vec<Value>) -> Value {
    let agent = root.section("agent");
    let values = root.values;
    // Within one namespace the short name is enough.
    let zone = values
        .namespace
        .as_ref()
        .map(|it| format!(".{it}.svc.{}", as_text(root.peek("clusterZone"))));
    let host = |suffix: &str| {
        format!("{}{suffix}{}", values.full_name, zone.as_deref().unwrap_or_default())
    };
    let declared_or = |key: &str, derived: String| {
        Some(agent.text(key)).filter(|it| !it.is_empty()).unwrap_or(derived)
    };
    let mut cloud = json!({
        "name": name,
        "namespace": declared_or("namespace", values.namespace.clone().unwrap_or_default()),
        "serverUrl": root.text("kubernetesURL"),
        "credentialsId": root.text("credentialsId"),
        "containerCapStr": agent.text("containerCap"),
        "templates": templates,
    });
    CLOUD_SETTINGS.into_iter().for_each(|(key, name)| cloud[name] = agent.changed(key));
    if let Some(collection) = agent.if_enabled("garbageCollection", "enabled") {
        cloud["garbageCollection"] = compact(
            json!({ "namespaces": collection.text("namespaces"), "timeout": collection.text("timeout") }),
        );
    }
    let [port, prefix, agent_port] = ["servicePort", "jenkinsUriPrefix", "agentListenerPort"]
        .map(|key| root.text(&format!("controller.{key}")));
    let url = declared_or("jenkinsUrl", format!("http://{}:{port}{prefix}", host("")));
    let tunnel = declared_or("jenkinsTunnel", format!("{}:{agent_port}", host("-agent")));
    match [agent.flag("directConnection"), agent.flag("websocket")] {
        [true, _] => cloud["directConnection"] = true.into(),
        [false, uses_web_socket] => {
            cloud["jenkinsUrl"] = url.into();
            cloud["webSocket"] = uses_web_socket.then_some(true).into();
            cloud["jenkinsTunnel"] = (!uses_web_socket).then_some(tunnel).into();
        }
    }
    if agent.flag("enabled") {
        let mut labels = agent.text_map("podLabels");
        labels[pod_label(root)] = "true".into();
        cloud["podLabels"] =
            labels.fields().map(|(key, value)| json!({ "key": key, "value": value })).collect();
    }
    json!({ "kubernetes": compact(cloud) })
}

/// Those for `spec.agents`, which only the first cloud has, and those for Configuration as Code.
fn templates(root: &Section<'_>, is_first: bool) -> (Vec<Value>, Vec<Value>) {
    let agent = root.section("agent");
    if !agent.flag("enabled") {
        ["agent", "additionalAgents"]
            .into_iter()
            .for_each(|key| root.ignored(key, "`agent.enabled` is not set"));
        return (Vec::new(), Vec::new());
    }
    let mut agents: Vec<_> =
        root.variants_of("additionalAgents", &agent).into_iter().map(|(_, it)| it).collect();
    if agent.flag("disableDefaultAgent") {
        // The others take from it what they lack.
        drop(template(root, &agent));
    } else {
        agents.insert(0, agent.clone());
    }
    let mut own: Vec<Value> = Vec::new();
    let mut others = Vec::new();
    for (template, settings) in agents.iter().map(|agent| template(root, agent)) {
        let name = template["name"].text();
        let fits = is_first
            && is_blank(&settings)
            && !name.is_empty()
            && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
            && own.iter().all(|earlier| earlier["name"] != name)
            // Only Configuration as Code fills variables in.
            && !template.to_string().contains("${")
            && read::stored::<AgentPod>(&template["spec"]).is_ok();
        if fits { own.push(template) } else { others.push(as_code(&template, settings)) }
    }
    for (_, text) in agent.get("podTemplates").fields() {
        match text.as_str().map_or(Some(text.clone()), parse) {
            Some(Value::Array(listed)) => others.extend(listed),
            _ if is_blank(text) => {}
            _ => agent.invalid("podTemplates", "must have a YAML list of templates under each key"),
        }
    }
    (own, others)
}

/// As `spec.agents` has it, and the settings that it cannot have.
fn template(root: &Section<'_>, agent: &Section<'_>) -> (Value, Value) {
    let mut pod = agent_pod::pod(agent);
    let account = match agent.text("serviceAccount") {
        name if name.is_empty() && agent.flag("useDefaultServiceAccount") => account_name(root),
        name => name,
    };
    agent.get("useDefaultServiceAccount");
    if !account.is_empty() {
        pod["spec"]["serviceAccountName"] = account.into();
    }
    let mut labels = labels(agent);
    labels.insert(0, format!("{}-{}", root.values.release, agent.text("componentName")));
    let number =
        |key: &str| if agent.changed(key).is_null() { Value::Null } else { agent.number(key) };
    let template = compact(json!({
        "name": agent.text("podName"),
        "labels": labels,
        "exclusive": (agent.text("nodeUsageMode").eq_ignore_ascii_case("exclusive")).then_some(true),
        "idleMinutes": number("idleMinutes"),
        "instanceCap": number("instanceCap"),
        "podLabels": pod["metadata"]["labels"],
        "podAnnotations": pod["metadata"]["annotations"],
        "spec": pod["spec"],
    }));
    let mut settings: Value =
        TEMPLATE_SETTINGS.into_iter().map(|(key, name)| (name, agent.changed(key))).gather();
    settings["workspaceVolume"] = workspace(agent);
    if agent.peek("namespace") != root.peek("agent.namespace") {
        settings["namespace"] = agent.get("namespace");
    }
    (template, compact(settings))
}

fn workspace(agent: &Section<'_>) -> Value {
    let mut declared = agent.get("workspaceVolume");
    let Some(kind) = declared.as_object_mut().and_then(|fields| fields.remove("type")) else {
        agent.ignored("workspaceVolume", "it has no `type`");
        return Value::Null;
    };
    let name = match kind.text() {
        "DynamicPVC" => "dynamicPVC",
        "EmptyDir" => "emptyDirWorkspaceVolume",
        "EphemeralVolume" => "genericEphemeralVolume",
        "HostPath" => "hostPathWorkspaceVolume",
        "Nfs" => "nfsWorkspaceVolume",
        "PVC" => "persistentVolumeClaimWorkspaceVolume",
        other => other,
    };
    json!({ name: declared })
}

fn as_code(template: &Value, mut settings: Value) -> Value {
    let metadata = compact(
        json!({ "labels": template["podLabels"], "annotations": template["podAnnotations"] }),
    );
    let pod = json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"] });
    for key in ["name", "idleMinutes", "instanceCap"] {
        settings[key] = template[key].clone();
    }
    settings["label"] =
        Vec::from_iter(template["labels"].items().iter().map(ValueExt::text)).join(" ").into();
    settings["nodeUsageMode"] =
        if template["exclusive"] == true { "EXCLUSIVE" } else { "NORMAL" }.into();
    settings["yaml"] = to_yaml(&compact(pod)).into();
    compact(settings)
}
