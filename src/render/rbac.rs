//! The ServiceAccount and what it may do.

use k8s_openapi::api::rbac::v1::RoleRef;
use serde_json::{Value, json};

use super::{ManifestBuilder, inventory};
use crate::json::compact;
use crate::spec::layout::RBAC_GROUP;
use crate::validate::ValidJenkins;

pub(super) fn all(jenkins: &ValidJenkins) -> Vec<Value> {
    let layout = &jenkins.layout;
    let account = ManifestBuilder::new(jenkins, &inventory::ACCOUNT);
    let role = ManifestBuilder::new(jenkins, &inventory::ROLE);
    let own_role = RoleRef { kind: "Role".into(), name: layout.account(), ..RoleRef::default() };
    let mut objects = vec![
        account.annotations(&jenkins.spec.service_account.annotations).build(),
        role.with("rules", rules()).build(),
        binding(jenkins, layout.account(), &own_role),
    ];
    objects.extend(
        jenkins.spec.roles.iter().map(|role| binding(jenkins, layout.role_binding(role), role)),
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

fn binding(jenkins: &ValidJenkins, name: String, role: &RoleRef) -> Value {
    // A subject without a namespace is in the binding's own.
    let subject = json!({
        "kind": "ServiceAccount",
        "name": jenkins.layout.account(),
        "namespace": jenkins.namespace,
    });
    ManifestBuilder::new(jenkins, &inventory::ROLE_BINDING)
        .named(name)
        .with("roleRef", json!({ "apiGroup": RBAC_GROUP, "kind": role.kind, "name": role.name }))
        .with("subjects", json!([compact(subject)]))
        .build()
}
