//! The Pod of one of the chart's agents.

use serde_json::{Value, json};

use super::container::image_reference;
use super::values::{Section, as_text, merge, parse};
use crate::json::{Gather, ValueExt, compact, is_blank};

const WORKING_FOLDER: &str = "/home/jenkins/agent";
const OF_A_CONTAINER: [&str; 12] = [
    "sideContainerName",
    "image",
    "alwaysPullImage",
    "command",
    "args",
    "workingDir",
    "TTYEnabled",
    "privileged",
    "runAsUser",
    "runAsGroup",
    "livenessProbe",
    "resources",
];

/// With `metadata` and `spec`. The other keys override `yamlTemplate`, as in the Kubernetes plugin.
pub(super) fn pod(agent: &Section<'_>) -> Value {
    let text = agent.text("yamlTemplate");
    let written = parse(&text).filter(Value::is_object);
    if written.is_none() && !text.trim().is_empty() {
        agent.invalid("yamlTemplate", "is not the YAML of a Pod");
    }
    let written = written.unwrap_or_default();
    let first: Value = OF_A_CONTAINER.into_iter().map(|key| (key, agent.get(key))).gather();
    let (volumes, mounts) = volumes(agent);
    let env = variables(agent);
    let further = agent.list("additionalContainers");
    let containers = [&first].into_iter().chain(&further).map(|declared| {
        let mut container = container(declared, &first);
        container["env"] = env.clone().into();
        container["volumeMounts"] = mounts.clone().into();
        compact(container)
    });
    let pull_secret = Some(agent.text("imagePullSecretName")).filter(|it| !it.is_empty());
    let spec = compact(json!({
        "containers": Value::from_iter(containers),
        "volumes": volumes,
        "nodeSelector": agent.text_map("nodeSelector"),
        "hostNetwork": agent.flag("hostNetworking").then_some(true),
        "imagePullSecrets": pull_secret.map(|name| [json!({ "name": name })]),
    }));
    let mut pod = json!({ "metadata": written["metadata"], "spec": written["spec"] });
    merge_by_name(
        &mut pod,
        &json!({ "metadata": { "annotations": agent.text_map("annotations") }, "spec": spec }),
    );
    pod
}

/// Lists of named items are merged too.
fn merge_by_name(base: &mut Value, layer: &Value) {
    let is_named = |list: &Value| list.items().first().is_some_and(|item| item["name"].is_string());
    match base {
        Value::Object(fields) if layer.is_object() => {
            for (key, value) in layer.fields() {
                merge_by_name(fields.entry(key).or_insert(Value::Null), value);
            }
        }
        Value::Array(items) if is_named(layer) => {
            for item in layer.items() {
                match items.iter_mut().find(|it| it["name"] == item["name"]) {
                    Some(same) => merge_by_name(same, item),
                    None => items.push(item.clone()),
                }
            }
        }
        _ => merge(base, layer),
    }
}

/// A further container takes some settings from the `first`.
fn container(declared: &Value, first: &Value) -> Value {
    let inherited = |key: &str| declared.get(key).filter(|it| !is_blank(it)).unwrap_or(&first[key]);
    let is_set = |value: &Value| (*value == true).then_some(true);
    let image = match &declared["image"] {
        Value::String(repository) => image_reference("", repository, &as_text(&declared["tag"])),
        image => {
            let [registry, repository, tag] =
                ["registry", "repository", "tag"].map(|key| as_text(&image[key]));
            image_reference(&registry, &repository, &tag)
        }
    };
    let amounts = |section: &str| {
        let amounts = inherited("resources")[section].fields();
        let amounts = amounts
            .map(|(name, it)| (name.replace("ephemeralStorage", "ephemeral-storage"), it.clone()));
        amounts.gather::<Value>()
    };
    let folder = inherited("workingDir");
    let mut probe = declared["livenessProbe"].clone();
    if let Some(line) = probe.as_object_mut().and_then(|fields| fields.remove("execArgs")) {
        probe["exec"] = json!({ "command": words(&line) });
    }
    // An agent has its secret and its name as variables too.
    let has_own_args = !declared["args"].text().contains("${computer.");
    json!({
        "name": declared["sideContainerName"],
        "image": image,
        "imagePullPolicy": is_set(inherited("alwaysPullImage")).map(|_| "Always"),
        "command": words(&declared["command"]),
        "args": has_own_args.then(|| words(&declared["args"])),
        "workingDir": (folder != WORKING_FOLDER).then_some(folder),
        "tty": is_set(inherited("TTYEnabled")),
        "livenessProbe": probe,
        "resources": compact(json!({ "requests": amounts("requests"), "limits": amounts("limits") })),
        "securityContext": compact(json!({
            "privileged": is_set(&declared["privileged"]),
            "runAsUser": inherited("runAsUser"),
            "runAsGroup": inherited("runAsGroup"),
        })),
    })
}

/// As the plugin splits a command: at spaces, but not inside double quotes.
fn words(line: &Value) -> Vec<String> {
    if line.is_array() {
        return line.items().iter().map(as_text).collect();
    }
    let line = as_text(line);
    let parts = line.split('"').enumerate().flat_map(|(index, part)| match index % 2 {
        0 => Vec::from_iter(part.split_whitespace()),
        _ => vec![part],
    });
    parts.map(str::to_owned).collect()
}

fn variables(agent: &Section<'_>) -> Vec<Value> {
    let plain = agent.list("envVars").into_iter();
    let plain = plain.map(|it| json!({ "name": it["name"], "value": as_text(&it["value"]) }));
    let secret = agent.list("secretEnvVars").into_iter().map(|it| {
        let key = compact(
            json!({ "name": it["secretName"], "key": it["secretKey"], "optional": it["optional"] }),
        );
        json!({ "name": it["key"], "valueFrom": { "secretKeyRef": key } })
    });
    plain.chain(secret).collect()
}

/// The volumes, and their mounts, which every container gets.
fn volumes(agent: &Section<'_>) -> (Vec<Value>, Vec<Value>) {
    let declared = agent.list("volumes").into_iter().enumerate();
    let both = declared.filter_map(|(index, it)| {
        let (kind, source) = match it["type"].text() {
            "ConfigMap" => ("configMap", json!({ "name": it["configMapName"], "optional": it["optional"] })),
            "Secret" => {
                let mode = as_text(&it["defaultMode"]).parse::<i32>().ok();
                ("secret", json!({ "secretName": it["secretName"], "optional": it["optional"], "defaultMode": mode }))
            }
            "EmptyDir" => ("emptyDir", json!({ "medium": (it["memory"] == true).then_some("Memory"), "sizeLimit": it["sizeLimit"] })),
            "HostPath" => ("hostPath", json!({ "path": it["hostPath"] })),
            "Nfs" => ("nfs", json!({ "server": it["serverAddress"], "path": it["serverPath"] })),
            "PVC" => ("persistentVolumeClaim", json!({ "claimName": it["claimName"] })),
            "EphemeralVolume" => {
                let spec = json!({
                    "accessModes": [it["accessModes"].as_str().unwrap_or("ReadWriteOnce")],
                    "storageClassName": it["storageClassName"],
                    "resources": { "requests": { "storage": it["requestsSize"].as_str().unwrap_or("10Gi") } },
                });
                ("ephemeral", json!({ "volumeClaimTemplate": { "spec": compact(spec) } }))
            }
            _ => {
                agent.unsupported("volumes", "a volume of a type that the chart does not list is left out");
                return None;
            }
        };
        let name = format!("volume-{index}");
        let read_only = (it["readOnly"] == true).then_some(true);
        let mount = json!({ "name": name, "mountPath": it["mountPath"], "subPath": it["subPath"], "readOnly": read_only });
        Some((json!({ "name": name, kind: compact(source) }), compact(mount)))
    });
    both.unzip()
}
