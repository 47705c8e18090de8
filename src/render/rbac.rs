//! The ServiceAccount and what it may do.

use k8s_openapi::api::rbac::v1::RoleRef;
use serde_json::{Value, json};

use super::Manifest;
use crate::instance::Instance;
use crate::names::{RBAC_API_VERSION, RBAC_GROUP};
use crate::object::compact;

pub(super) fn all(jenkins: &Instance) -> Vec<Value> {
    let names = jenkins.names();
    let account = Manifest::new(jenkins, "v1", "ServiceAccount", names.account());
    let role = Manifest::new(jenkins, RBAC_API_VERSION, "Role", names.account());
    let own_role = RoleRef { kind: "Role".into(), name: names.account(), ..RoleRef::default() };
    let mut objects = vec![
        account.annotations(&jenkins.spec.service_account.annotations).build(),
        role.with("rules", rules()).build(),
        binding(jenkins, names.account(), &own_role),
    ];
    objects.extend(
        jenkins.spec.roles.iter().map(|role| binding(jenkins, names.role_binding(role), role)),
    );
    objects
}

/// What the Kubernetes and OpenShift plugins need to run agents and read credentials.
fn rules() -> Value {
    let read = ["get", "list", "watch"];
    let manage = ["create", "delete", "get", "list", "patch", "update", "watch"];
    json!([
        { "apiGroups": [""], "resources": ["pods", "pods/exec"], "verbs": manage },
        { "apiGroups": [""], "resources": ["pods/portforward"], "verbs": ["create"] },
        {
            "apiGroups": [""],
            "resources": ["configmaps", "events", "pods/log", "secrets"],
            "verbs": read,
        },
        { "apiGroups": ["image.openshift.io"], "resources": ["imagestreams"], "verbs": read },
        {
            "apiGroups": ["build.openshift.io"],
            "resources": ["buildconfigs", "builds"],
            "verbs": read,
        },
    ])
}

fn binding(jenkins: &Instance, name: String, role: &RoleRef) -> Value {
    // A subject without a namespace is in the binding's own.
    let subject = json!({
        "kind": "ServiceAccount",
        "name": jenkins.names().account(),
        "namespace": jenkins.namespace,
    });
    Manifest::new(jenkins, RBAC_API_VERSION, "RoleBinding", name)
        .with("roleRef", json!({ "apiGroup": RBAC_GROUP, "kind": role.kind, "name": role.name }))
        .with("subjects", json!([compact(subject)]))
        .build()
}
