//! Takes a Pod one step further: bound, started, kept up to date, or gone.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{NODE, Node, Started};
use crate::Api;
use crate::jenkins::State;

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A request that fails is sent again in the next pass.
pub(super) fn advance_all(api: &Api, node: &Node) {
    let (pods, secrets) = (api.get("/api/v1/pods"), api.get("/api/v1/secrets"));
    let secrets: BTreeMap<_, _> = items(&secrets["items"])
        .map(|it| (["namespace", "name"].map(|key| text(&it["metadata"][key]).to_owned()), it))
        .collect();
    for pod in items(&pods["items"]) {
        let metadata = &pod["metadata"];
        let Some(resource) = metadata["labels"]["jenkins-cr"].as_str() else { continue };
        let name = format!("jenkins-operator-credentials-{resource}");
        let credentials = secrets.get(&[text(&metadata["namespace"]).to_owned(), name]);
        advance(api, node, pod, resource, credentials.unwrap_or(&&Value::Null));
    }
}

fn advance(api: &Api, node: &Node, pod: &Value, resource: &str, credentials: &Value) {
    let (metadata, spec) = (&pod["metadata"], &pod["spec"]);
    let (namespace, name) = (text(&metadata["namespace"]), text(&metadata["name"]));

    let get = |plural: &str, name: &str| {
        api.get(&format!("/api/v1/namespaces/{namespace}/{plural}/{name}"))
    };
    let path = format!("/api/v1/namespaces/{namespace}/pods/{name}");
    let set_status = |status: Value| {
        let patch = json!({ "metadata": { "uid": metadata["uid"] }, "status": status });
        api.patch(&format!("{path}/status"), &patch).is_ok()
    };
    if metadata["deletionTimestamp"].is_string() {
        let now = json!({ "gracePeriodSeconds": 0, "preconditions": { "uid": metadata["uid"] } });
        return drop(api.request("DELETE", &path, "application/json", &now));
    }
    if spec["nodeName"].is_null() {
        let mut claims = items(&spec["volumes"])
            .filter_map(|it| it["persistentVolumeClaim"]["claimName"].as_str());
        if claims.any(|claim| get("persistentvolumeclaims", claim)["status"]["phase"] != "Bound") {
            let message =
                "0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims.";
            let refusal = json!({ "type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message });
            set_status(json!({ "conditions": [refusal] }));
            return;
        }
        let binding = json!({ "metadata": { "name": name }, "target": { "name": NODE } });
        return drop(api.request("POST", &format!("{path}/binding"), "application/json", &binding));
    }

    let jenkins = node.jenkins(namespace, resource);
    let container = items(&spec["containers"]).find(|it| it["name"] == "jenkins-master").unwrap();

    let decoded = |key| {
        String::from_utf8(BASE64_STANDARD.decode(text(&credentials["data"][key])).unwrap()).unwrap()
    };
    let is_new = pod["status"]["containerStatuses"].is_null();
    if is_new {
        let list = get("configmaps", &format!("jenkins-operator-scripts-{resource}"));
        let pins =
            text(&list["data"]["plugins.txt"]).lines().filter_map(|line| line.split_once(':'));
        let options = items(&container["env"]).find(|it| it["name"] == "JENKINS_OPTS");
        let prefix = options.and_then(|it| text(&it["value"]).strip_prefix("--prefix="));
        let mut state = jenkins.state();
        *state = State {
            prefix: prefix.unwrap_or_default().into(),
            plugins: pins.map(|(name, version)| (name.into(), version.into())).collect(),
            service_account: Some(format!(
                "system:serviceaccount:{namespace}:{}",
                text(&spec["serviceAccountName"])
            )),
            fault: state.fault,
            ..State::default()
        };
    }
    // As the start-up hook does.
    let (user, password) = (decoded("user"), decoded("password"));
    if !password.is_empty() && jenkins.state().passwords.get(&user) != Some(&password) {
        let hooks = get("configmaps", &format!("jenkins-operator-init-configuration-{resource}"));
        if hooks["data"]["createOperatorUser.groovy"].is_string() {
            jenkins.state().passwords.insert(user, password);
        }
    }
    if is_new {
        let log = format!(
            "Installing plugins\nThe password is {}\nPlugin git not found\n",
            decoded("password")
        );
        let started = Started { uid: text(&metadata["uid"]).into(), jenkins, log };
        node.pods.lock().unwrap().insert((namespace.into(), name.into()), started);
        // Whatever the answer: an API server that is killed may have stored the status already.
        let mut history = node.history.lock().unwrap();
        if history.iter().all(|earlier| earlier["metadata"]["uid"] != metadata["uid"]) {
            history.push(pod.clone());
        }
        set_status(status(pod, text(&container["image"])));
    }
}

fn status(pod: &Value, image: &str) -> Value {
    let (phase, state) = match image.rsplit(':').next() {
        Some("missing") => {
            let message = format!("Back-off pulling image \"{image}\"");
            ("Pending", json!({ "waiting": { "reason": "ImagePullBackOff", "message": message } }))
        }
        Some("crashing") => {
            ("Failed", json!({ "terminated": { "exitCode": 1, "reason": "Error" } }))
        }
        _ => ("Running", json!({ "running": {} })),
    };
    let is_ready = phase == "Running";
    let containers = items(&pod["spec"]["containers"]).map(|container| {
        json!({ "name": container["name"], "ready": is_ready, "state": state, "image": container["image"] })
    });
    let ready = json!({
        "type": "Ready",
        "status": if is_ready { "True" } else { "False" },
        "lastTransitionTime": pod["metadata"]["creationTimestamp"],
    });
    json!({ "phase": phase, "containerStatuses": containers.collect::<Value>(), "conditions": [ready] })
}
