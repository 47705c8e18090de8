//! The Jenkins container.

use serde_json::{Value, json};

use super::draft::{Draft, JENKINS};
use super::values::{Section, as_text};
use crate::json::{ValueExt, compact, is_blank};
use crate::model::heap::is_heap_flag;
use crate::spec::AGENT_PORT_ENV;
use crate::spec::layout::{AGENT_PORT, JENKINS_CONTAINER};

/// The chart sets these after the user's, so its own values win.
const SET_BY_THE_CHART: [(&str, &str); 4] = [
    ("JAVA_OPTS", "javaOpts"),
    ("JENKINS_OPTS", "jenkinsOpts"),
    (AGENT_PORT_ENV, "agentListenerPort"),
    ("CASC_JENKINS_CONFIG", "JCasC.configUrls"),
];
const DEFAULT_STARTUP_SECONDS: i64 = 1800;

pub(super) fn jenkins(root: &Section<'_>, draft: &mut Draft) {
    let controller = root.section("controller");
    let field = |name: &str| format!("{JENKINS}.{name}");
    draft.set(&field("name"), JENKINS_CONTAINER);
    let image = controller.section("image");
    let tag = match [image.text("tag"), image.text("tagLabel")] {
        [tag, _] if !tag.is_empty() => tag,
        [_, label] => format!("{}-{label}", root.values.app_version).trim_end_matches('-').into(),
    };
    let reference = image_reference(&image.text("registry"), &image.text("repository"), &tag);
    draft.carry(&field("image"), reference, &controller, "image");
    draft.carry(&field("imagePullPolicy"), image.text("pullPolicy"), &image, "pullPolicy");
    draft.carry(
        &field("resources"),
        resources(controller.get("resources")),
        &controller,
        "resources",
    );
    draft.copy(
        JENKINS,
        &controller,
        &[
            ("containerSecurityContext", "securityContext"),
            ("containerEnvFrom", "envFrom"),
            ("lifecycle", "lifecycle"),
            ("terminationMessagePath", "terminationMessagePath"),
            ("terminationMessagePolicy", "terminationMessagePolicy"),
        ],
    );
    draft.copy(JENKINS, &root.section("persistence"), &[("mounts", "volumeMounts")]);
    variables(&controller, draft);
    arguments(&controller, draft);
    ports(&controller, draft);
    probes(&controller, draft);
}

pub(super) fn image_reference(registry: &str, repository: &str, tag: &str) -> String {
    let host = repository.split_once('/').map_or("", |(first, _)| first);
    // Before chart 5 there was no `registry`, and the repository had the host.
    let name = match registry {
        "" => repository.to_owned(),
        _ if host == registry || (registry == "docker.io" && host.contains(['.', ':'])) => {
            repository.to_owned()
        }
        _ => format!("{registry}/{repository}"),
    };
    let has_tag = name.rsplit('/').next().is_some_and(|last| last.contains(':'));
    if has_tag || tag.is_empty() { name } else { format!("{name}:{tag}") }
}

/// jenkube has defaults for a container that names none, and the chart does not.
pub(super) fn resources(declared: Value) -> Value {
    let declared = compact(declared);
    if is_blank(&declared) {
        json!({ "requests": { "cpu": "0", "memory": "0" } })
    } else {
        declared
    }
}

/// Helm writes a number where Kubernetes wants text.
pub(super) fn with_text_value(mut variable: Value) -> Value {
    if let Some(value) = variable.get_mut("value") {
        *value = as_text(value).into();
    }
    variable
}

fn variables(controller: &Section<'_>, draft: &mut Draft) {
    let home = controller.text("jenkinsHome");
    draft.origins.push((format!("{JENKINS}.env"), controller.path_of("containerEnv")));
    let mut overridden = Vec::new();
    for variable in controller.list("containerEnv") {
        match SET_BY_THE_CHART.iter().find(|(name, _)| variable["name"] == *name) {
            Some((name, key)) => overridden.push(format!("`{name}` from `controller.{key}`")),
            None if variable["name"] == "JENKINS_HOME" => {}
            None => draft.add_variable(with_text_value(variable)),
        }
    }
    if !overridden.is_empty() {
        let reason = format!("in part, since it sets {}", overridden.join(" and "));
        controller.ignored("containerEnv", &reason);
    }
    draft.set_variable("JENKINS_HOME", &home);
    let on_one_line = |text: String| Vec::from_iter(text.split_whitespace()).join(" ");
    let mut java = on_one_line(controller.text("javaOpts"));
    let others = draft.get(&format!("{JENKINS}.env")).items().iter().map(|it| it["value"].text());
    // Java's own default is a quarter of the limit, where jenkube's is more.
    if !others.chain([java.as_str()]).flat_map(str::split_whitespace).any(is_heap_flag) {
        java = on_one_line(format!("-XX:MaxRAMPercentage=25.0 {java}"));
    }
    let prefix = controller.text("jenkinsUriPrefix");
    let prefix = if prefix.is_empty() { prefix } else { format!("--prefix={prefix}") };
    // As under the chart, Jenkins unpacks itself outside the home.
    let options =
        on_one_line(format!("{prefix} --webroot=/tmp/war {}", controller.text("jenkinsOpts")));
    if controller.values.mentions("POD_NAME") {
        let field = json!({ "fieldRef": { "fieldPath": "metadata.name" } });
        draft.add_variable(json!({ "name": "POD_NAME", "valueFrom": field }));
    }
    draft.set_variable("JAVA_OPTS", &java);
    draft.set_variable("JENKINS_OPTS", &options);
    for (name, key) in [
        (AGENT_PORT_ENV, "agentListenerPort"),
        ("REF", "jenkinsRef"),
        ("JENKINS_WAR", "jenkinsWar"),
    ] {
        draft.set_variable(name, &as_text(&controller.changed(key)));
    }
    // The chart's init container downloads the plugins, and here the Jenkins container does.
    for variable in controller.list("initContainerEnv") {
        draft.add_variable(with_text_value(variable));
    }
    for source in controller.list("initContainerEnvFrom") {
        if !draft.get(&format!("{JENKINS}.envFrom")).items().contains(&source) {
            draft.push(&format!("{JENKINS}.envFrom"), source);
        }
    }
}

fn arguments(controller: &Section<'_>, draft: &mut Draft) {
    let port = as_text(&controller.number("targetPort"));
    let store = controller.if_enabled("httpsKeyStore", "enable");
    let derived = match store {
        Some(store) => https(&store, &port, draft),
        None if controller.changed("targetPort").is_null() => Vec::new(),
        None => vec![format!("--httpPort={port}")],
    };
    let chosen: Vec<_> = controller.list("overrideArgs").iter().map(as_text).collect();
    let words = if chosen.is_empty() { derived } else { chosen };
    draft.carry(&format!("{JENKINS}.args"), words, controller, "overrideArgs");
}

/// The Service leads to HTTPS, as under the chart.
fn https(store: &Section<'_>, port: &str, draft: &mut Draft) -> Vec<String> {
    const PASSWORD: &str = "JENKINS_HTTPS_KEYSTORE_PASSWORD";
    let [folder, file] = ["path", "fileName"].map(|key| store.text(key));
    if store.flag("disableSecretMount") {
        store.unsupported("password", &format!("set `{PASSWORD}` from a Secret instead"));
    } else {
        let first_of = |keys: &[&str]| {
            let named = keys.iter().map(|key| store.text(key)).find(|name| !name.is_empty());
            named.unwrap_or_else(|| format!("{}-https-jks", store.values.full_name))
        };
        let item = json!({ "key": store.text("jenkinsHttpsJksSecretKey"), "path": file });
        let secret =
            json!({ "secretName": first_of(&["jenkinsHttpsJksSecretName"]), "items": [item] });
        draft.mount(json!({ "name": "jenkins-https-keystore", "secret": secret }), &folder);
        let password = json!({
            "name": first_of(&["jenkinsHttpsJksPasswordSecretName", "jenkinsHttpsJksSecretName"]),
            "key": store.text("jenkinsHttpsJksPasswordSecretKey"),
        });
        draft.add_variable(json!({ "name": PASSWORD, "valueFrom": { "secretKeyRef": password } }));
        for key in ["password", "jenkinsKeyStoreBase64Encoded"] {
            super::configuration::stays_in_secret(store, key, &first_of(&[]));
        }
    }
    vec![
        "--httpPort=-1".into(),
        format!("--httpsPort={port}"),
        format!("--httpsKeyStore={folder}/{file}"),
        format!("--httpsKeyStorePassword=$({PASSWORD})"),
    ]
}

fn ports(controller: &Section<'_>, draft: &mut Draft) {
    let path = format!("{JENKINS}.ports");
    for port in controller.list("extraPorts") {
        draft.push(&path, json!({ "name": port["name"], "containerPort": port["port"] }));
    }
    draft.origins.push((path.clone(), controller.path_of("extraPorts")));
    let jmx = controller.number("jmxPort");
    if !jmx.is_null() {
        draft.push(&path, json!({ "name": "jmx", "containerPort": jmx }));
    }
    let on_the_node = controller.number("agentListenerHostPort");
    if !on_the_node.is_null() {
        let port = controller.number("agentListenerPort");
        draft.push(
            &path,
            json!({ "name": AGENT_PORT.0, "containerPort": port, "hostPort": on_the_node }),
        );
    }
}

/// jenkube's own take the place of the chart's defaults.
fn probes(controller: &Section<'_>, draft: &mut Draft) {
    let probes = controller.section("probes");
    let login = format!("{}/login", controller.text("jenkinsUriPrefix"));
    for key in ["startupProbe", "livenessProbe", "readinessProbe"] {
        let mut probe = probes.get(key);
        if probe["httpGet"]["path"] == login {
            probe["httpGet"]["path"] = "/login".into();
        }
        let number = |field: &str| probe[field].as_i64().unwrap_or_default();
        let seconds = number("periodSeconds").saturating_mul(number("failureThreshold"));
        if probe == probes.values.defaults["controller"]["probes"][key] {
            continue;
        }
        if key == "startupProbe" && seconds < DEFAULT_STARTUP_SECONDS {
            let minutes = DEFAULT_STARTUP_SECONDS / 60;
            let reason = format!(
                "a start includes the download of plugins here, so jenkube's own probe waits for {minutes} minutes"
            );
            probes.unsupported(key, &reason);
        } else {
            draft.carry(&format!("{JENKINS}.{key}"), probe, &probes, key);
        }
    }
}
