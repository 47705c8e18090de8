//! Warns about Secrets, ConfigMaps and claims that the spec needs and the snapshot lacks.

use serde_json::Value;

use super::context::{Context, Index};
use crate::diagnostic::{Code, Place, quoted};
use crate::object::{Object, to_value};

/// `accompanying` are the other objects of the input, which are applied together with the resource.
pub(super) fn check(context: &Context<'_>, accompanying: &Index<'_>) {
    let names = context.names();
    let rendered = [
        names.credentials(),
        names.user_configuration(),
        names.scripts(),
        names.init_configuration(),
        names.base_configuration(),
    ];
    let check = |kind: &str, name: &str, at: Place<'_>| {
        let exists = context
            .get(kind, name)
            .or_else(|| accompanying.get(kind, name, context.namespace))
            .is_some();
        if !exists && !name.is_empty() && !rendered.iter().any(|own| own == name) {
            at.warning(
                Code::MissingObject,
                format!("the snapshot has no {kind} named {}", quoted(name)),
            )
            .help("create it, or add its kind to the `kubectl get` that made the snapshot");
        }
    };
    context.report(|root| {
        let at = root.key("spec");
        walk("spec", &to_value(&context.jenkins.spec), &at, &check);
        for (job, at) in at.each("seedJobs", &context.jenkins.spec.seed_jobs) {
            if job.credential_type.is_in_secret() {
                check("Secret", &job.credential_id, at.key("credentialID"));
            }
        }
    });
}

/// Kubernetes names such blocks the same way wherever they occur.
fn walk(field: &str, value: &Value, at: &Place<'_>, check: &dyn Fn(&str, &str, Place<'_>)) {
    for (index, item) in value.items().iter().enumerate() {
        walk(field, item, &at.index(index), check);
    }
    let kind = match field {
        "secret" | "secretRef" | "secretKeyRef" | "imagePullSecrets" | "nodePublishSecretRef" => {
            Some("Secret")
        }
        "configMap" | "configMapRef" | "configMapKeyRef" | "configurations" => Some("ConfigMap"),
        "persistentVolumeClaim" => Some("PersistentVolumeClaim"),
        _ => None,
    };
    for (key, below) in value.fields() {
        match (kind, key.as_str()) {
            (Some(kind), "name" | "secretName" | "claimName") if value["optional"] != true => {
                check(kind, below.text(), at.key(key))
            }
            _ if below.is_object() || below.is_array() => walk(key, below, &at.key(key), check),
            _ => {}
        }
    }
}
