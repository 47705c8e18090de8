//! What is measured.

use serde_json::{Value, json};

pub(crate) const TYPICAL: &str = include_str!("../../fixtures/specs/typical.yaml");

/// The typical spec under as many names.
pub(crate) fn fleet(count: usize) -> String {
    let renamed = |index| TYPICAL.replace("name: ci\n", &format!("name: ci-{index}\n"));
    (0..count).map(|index| format!("---\n{}", renamed(index))).collect()
}

/// A spec with this many plugins, variables and mounted volumes, each.
pub(crate) fn grown(count: usize) -> String {
    let list = |item: fn(usize) -> Value| (0..count).map(item).collect::<Value>();
    let master = json!({
        "containers": [{
            "name": "jenkins-master",
            "env": list(|n| json!({ "name": format!("V{n}"), "value": "x" })),
            "volumeMounts": list(|n| json!({ "name": format!("v{n}"), "mountPath": format!("/v{n}") })),
        }],
        "volumes": list(|n| json!({ "name": format!("v{n}"), "emptyDir": {} })),
        "plugins": list(|n| json!({ "name": format!("p{n}"), "version": "1.0" })),
    });
    let (metadata, spec) = (json!({ "name": "ci" }), json!({ "master": master }));
    json!({ "apiVersion": "jenkins.io/v1alpha2", "kind": "Jenkins", "metadata": metadata, "spec": spec })
        .to_string()
}
