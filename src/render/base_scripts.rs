//! The base settings, as Groovy. Each script is there only if the spec has a use for it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::agents;
use crate::json::{Gather, ValueExt, compact, to_json};
use crate::spec::AgentTemplate;
use crate::spec::layout::{AGENT_PORT, HTTP_PORT};
use crate::validate::ValidJenkins;

/// The key of the script that every Jenkins has.
pub(crate) const BASIC: &str = "1-basic-settings.groovy";
/// The key of the script that keeps the cloud whole.
pub(crate) const CLOUD: &str = "5-configure-kubernetes-plugin.groovy";
const CLOUD_TEXT: &str = include_str!("scripts/base/5-configure-kubernetes-plugin.groovy");
const PLACEHOLDER: &str = "@SETTINGS@";

/// The name and text of a file in `scripts/base/`.
macro_rules! script {
    ($name:literal) => {
        ($name, include_str!(concat!("scripts/base/", $name)).to_owned())
    };
    ($name:literal, $settings:expr) => {{
        let (name, text) = script!($name);
        (name, with_settings(&text, &$settings))
    }};
}

pub(super) fn all(jenkins: &ValidJenkins) -> Value {
    let spec = &jenkins.spec;
    let master = &spec.master;
    let mut scripts = vec![
        script!("1-basic-settings.groovy"),
        if master.disable_csrf_protection {
            script!("2-disable-csrf.groovy")
        } else {
            script!("2-enable-csrf.groovy")
        },
        match master.disable_usage_statistics {
            Some(false) => script!("3-enable-usage-stats.groovy"),
            _ => script!("3-disable-usage-stats.groovy"),
        },
        script!("4-disable-insecure-features.groovy"),
    ];
    if agents::has_cloud(jenkins) {
        let defaults = json!({ "spec": { "containers": [agents::default_container(jenkins)] } });
        scripts.push(script!("5-complete-agents.groovy", defaults));
        scripts.push((CLOUD, with_settings(CLOUD_TEXT, &cloud_settings(jenkins))));
    }
    if !spec.seed_jobs.is_empty() {
        scripts.push(script!("7-disable-job-dsl-script-approval.groovy"));
    } else if master.base().iter().any(|plugin| plugin.name == "job-dsl") {
        scripts.push(script!("7-enable-job-dsl-script-approval.groovy"));
    }
    if let Some(url) = jenkins.public_url(&jenkins.listeners) {
        let settings = json!({ "url": url, "isDerived": spec.url.is_empty() });
        scripts.push(script!("8-set-url.groovy", settings));
    } else {
        scripts.push(script!("6-default-build-url.groovy", service_settings(jenkins)));
    }
    if master.has_certificates() {
        scripts.push(script!("9-share-certificates.groovy"));
    }
    scripts.into_iter().gather()
}

fn with_settings(script: &str, settings: &Value) -> String {
    script.replace(PLACEHOLDER, &BASE64_STANDARD.encode(to_json(settings)))
}

/// The parts of the HTTP Service's URL. The namespace may be known only in the Pod.
fn service_settings(jenkins: &ValidJenkins) -> Value {
    json!({
        "namespace": jenkins.namespace,
        "domain": jenkins.cluster_domain,
        "httpService": jenkins.layout.http_service(),
        "httpPort": jenkins.spec.service.port_or(HTTP_PORT),
        "prefix": jenkins.listeners.prefix,
        "scheme": jenkins.listeners.scheme(),
    })
}

pub(crate) fn cloud_settings(jenkins: &ValidJenkins) -> Value {
    let spec = &jenkins.spec;
    let has_service = spec.slave_service.create != Some(false);
    let mut settings = service_settings(jenkins);
    settings["name"] = jenkins.name.as_str().into();
    settings["agentService"] = has_service.then(|| jenkins.layout.agent_service()).into();
    settings["agentPort"] = spec.slave_service.port_or(AGENT_PORT).into();
    settings["templates"] =
        agents::templates(jenkins).iter().map(|it| template(jenkins, it)).collect();
    settings["isDefault"] = spec.agents.templates.is_none().into();
    // These have the cloud's own names, and replace what a person has set.
    settings["declared"] = compact(json!({
        "namespace": spec.agents.namespace,
        "containerCapStr": spec.agents.container_cap.map(|cap| cap.to_string()),
        "webSocket": spec.agents.web_socket,
    }));
    settings
}

/// The [`cloud_settings`] in a live ConfigMap, unless another release wrote its script.
pub(crate) fn stored_cloud_settings(config_map: &Value) -> Option<Value> {
    let (before, after) = CLOUD_TEXT.split_once(PLACEHOLDER)?;
    let encoded = config_map["data"][CLOUD].text().strip_prefix(before)?.strip_suffix(after)?;
    serde_json::from_slice(&BASE64_STANDARD.decode(encoded).ok()?).ok()
}

fn template(jenkins: &ValidJenkins, declared: &AgentTemplate) -> Value {
    json!({
        "name": declared.name,
        "label": declared.labels.join(" "),
        "mode": if declared.exclusive { "EXCLUSIVE" } else { "NORMAL" },
        "idleMinutes": declared.idle_minutes,
        "instanceCap": if declared.instance_cap == 0 { i32::MAX } else { declared.instance_cap },
        "yaml": crate::yaml::to_yaml(&agents::pod(jenkins, declared)),
    })
}
