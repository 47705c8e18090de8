//! What Kubernetes and kubectl add to every Pod, which is no difference at all.

use serde_json::{Value, json};

use crate::json::{Gather, ValueExt};
use crate::k8s::LAST_APPLIED;
use crate::pod::normalize::normalized;
use crate::spec::layout::{CONFIGURATION_VOLUME_PREFIX, OWN_PREFIX};

/// Set by the scheduler, by priority admission, by a StatefulSet, or as an old name of another field.
const ASSIGNED_FIELDS: [&str; 6] =
    ["nodeName", "priority", "preemptionPolicy", "hostname", "subdomain", "serviceAccount"];
const CONTROLLER_LABELS: [&str; 6] = [
    "pod-template-hash",
    "controller-revision-hash",
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
];
const KUBECTL_ANNOTATIONS: [&str; 2] = [LAST_APPLIED, "kubectl.kubernetes.io/restartedAt"];
const TOKEN_VOLUME_PREFIX: &str = "kube-api-access-";
const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const NODE_TAINTS: [&str; 2] = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

/// A live Pod or template, normalised, without those additions. Whatever `expected` has stays.
pub(super) fn stripped(live: &Value, expected: &Value) -> Value {
    let section = |name: &str, added: &[&str]| -> Value {
        let is_added = |key: &str| {
            (added.contains(&key) || key.starts_with(OWN_PREFIX))
                && expected["metadata"][name].get(key).is_none()
        };
        live.metadata(name)
            .fields()
            .filter(|(key, _)| !is_added(key))
            .map(|(key, value)| (key.clone(), value.clone()))
            .gather()
    };
    let metadata = json!({
        "labels": section("labels", &CONTROLLER_LABELS),
        "annotations": section("annotations", &KUBECTL_ANNOTATIONS),
    });
    let mut spec = live["spec"].as_object().cloned().unwrap_or_default();
    spec.retain(|key, _| {
        !ASSIGNED_FIELDS.contains(&key.as_str()) || expected["spec"].get(key).is_some()
    });
    let mut spec = Value::Object(spec);
    let expected = &expected["spec"];
    // Where a Pod has limits of its own, the API server adds up its requests from the containers'.
    if spec["resources"]["limits"].is_object() && expected["resources"]["limits"].is_object() {
        spec["resources"]["requests"] = expected["resources"]["requests"].clone();
    }

    let is_declared =
        |volume: &Value| expected["volumes"].item_where("name", volume["name"].text()).is_some();
    // Before Kubernetes 1.21 the token came from a Secret named after the account.
    let legacy_prefix = format!("{}-token-", expected["serviceAccountName"].text());
    let is_token = |volume: &Value| {
        [TOKEN_VOLUME_PREFIX, &legacy_prefix]
            .iter()
            .any(|prefix| volume["name"].text().starts_with(prefix))
    };
    // The scripts' mounts lag behind the spec, whose changes reach Jenkins in another way.
    let has_scripts =
        |volume: &Value| volume["name"].text().starts_with(CONFIGURATION_VOLUME_PREFIX);
    remove_from(&mut spec, "volumes", |it| (is_token(it) || has_scripts(it)) && !is_declared(it));
    for list in ["containers", "initContainers"] {
        for container in spec.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            remove_from(container, "volumeMounts", |mount| {
                (mount["mountPath"] == TOKEN_PATH || has_scripts(mount)) && !is_declared(mount)
            });
        }
    }
    let expected_tolerations = expected["tolerations"].items();
    remove_from(&mut spec, "tolerations", |toleration| {
        let is_default =
            NODE_TAINTS.contains(&toleration["key"].text()) && toleration["effect"] == "NoExecute";
        is_default
            && !expected_tolerations.iter().any(|declared| {
                declared["key"] == toleration["key"] && declared["effect"] != "NoSchedule"
            })
    });
    let mut pod = json!({ "metadata": metadata });
    pod["spec"] = spec;
    normalized(pod)
}

fn remove_from(block: &mut Value, list: &str, is_added: impl Fn(&Value) -> bool) {
    if let Some(items) = block.get_mut(list).and_then(Value::as_array_mut) {
        items.retain(|item| !is_added(item));
    }
}
