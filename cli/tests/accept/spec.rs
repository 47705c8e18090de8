//! The specs that the tests apply.

use serde_json::{Value, json};

/// This is the default image. The others add a suffix to it.
pub(crate) const IMAGE: &str = "docker.io/jenkins/jenkins:2.568.2-lts";

/// Returns the resource `ci` with these fields of its Jenkins container. It requests little, so that
/// several tests and their rehearsals fit on one small node.
pub(crate) fn small(mut container: Value) -> Value {
    container["name"] = "jenkins-master".into();
    container["resources"] =
        json!({ "requests": { "cpu": "50m", "memory": "256Mi" }, "limits": { "memory": "2Gi" } });
    json!({
        "apiVersion": "jenkins.io/v1alpha2",
        "kind": "Jenkins",
        "metadata": { "name": "ci" },
        "spec": { "persistence": { "size": "1Gi" }, "master": { "containers": [container] } },
    })
}

pub(crate) fn container(spec: &mut Value) -> &mut Value {
    &mut spec["spec"]["master"]["containers"][0]
}
