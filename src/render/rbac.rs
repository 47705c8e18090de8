//! The ServiceAccount and what it may do.

use k8s_openapi::api::rbac::v1::RoleRef;
use serde_json::{Value, json};

use super::{ManifestBuilder, inventory};
use crate::json::{Gather, compact};
use crate::spec::layout::RBAC_GROUP;
use crate::validate::ValidJenkins;

/// On Jenkins' own Role, so that those objects are found after the spec has changed.
pub(crate) const AGENT_NAMESPACE_ANNOTATION: &str = "jenkube.io/agent-namespace";
/// The same for the namespaces that agents are leaving, with commas between them.
pub(crate) const FORMER_NAMESPACES_ANNOTATION: &str = "jenkube.io/former-agent-namespaces";
const READ: [&str; 3] = ["get", "list", "watch"];

pub(super) fn all(jenkins: &ValidJenkins) -> Vec<Value> {
    let layout = &jenkins.layout;
    let declared = &jenkins.spec.service_account;
    let account = ManifestBuilder::new(jenkins, &inventory::ACCOUNT)
        .chosen_by("serviceAccount", &declared.name)
        .labels(&declared.labels)
        .annotations(&declared.annotations);
    let noted = [
        (AGENT_NAMESPACE_ANNOTATION.into(), jenkins.agent_namespace().unwrap_or_default().into()),
        (FORMER_NAMESPACES_ANNOTATION.into(), jenkins.former_agent_namespaces.join(",")),
    ];
    let role = ManifestBuilder::new(jenkins, &inventory::ROLE)
        .annotations(&noted.into_iter().filter(|(_, list)| !list.is_empty()).gather())
        .with("rules", own_rules(jenkins));
    let mut objects =
        vec![role.build(), binding(jenkins, layout.account(), &role_named(layout.account()))];
    objects.extend((declared.create != Some(false)).then(|| account.build()));
    objects.extend(
        jenkins.spec.roles.iter().map(|role| binding(jenkins, layout.role_binding(role), role)),
    );
    objects
}

/// The Role and its binding in the agents' namespace, if that is another.
pub(crate) fn for_agents(jenkins: &ValidJenkins) -> Vec<Value> {
    let (Some(namespace), Some(own)) = (jenkins.agent_namespace(), &jenkins.namespace) else {
        return Vec::new();
    };
    let name = jenkins.layout.agents_role(own);
    let role = ManifestBuilder::new(jenkins, &inventory::ROLE).named(name.clone());
    let mut objects = vec![
        role.with("rules", agent_rules().into()).build(),
        binding(jenkins, name.clone(), &role_named(name)),
    ];
    objects.iter_mut().for_each(|object| object["metadata"]["namespace"] = namespace.into());
    objects
}

fn role_named(name: String) -> RoleRef {
    RoleRef { kind: "Role".into(), name, ..RoleRef::default() }
}

fn rule(group: &str, resources: &[&str], verbs: &[&str]) -> Value {
    json!({ "apiGroups": [group], "resources": resources, "verbs": verbs })
}

/// What the Kubernetes plugin needs to run agents.
fn agent_rules() -> Vec<Value> {
    let manage = ["create", "delete", "get", "list", "patch", "update", "watch"];
    vec![
        rule("", &["pods", "pods/exec"], &manage),
        rule("", &["pods/portforward"], &["create"]),
        rule("", &["events", "pods/log"], &READ),
        // A workspace's claim goes with its Pod, so Jenkins need not delete claims, its home's included.
        rule("", &["persistentvolumeclaims"], &["create", "get", "list", "watch"]),
    ]
}

fn own_rules(jenkins: &ValidJenkins) -> Value {
    let master = &jenkins.spec.master;
    let may_run_agents = master.skip_plugins || master.has_plugin("kubernetes");
    let mut rules = Vec::new();
    let is_leaving =
        jenkins.namespace.iter().any(|own| jenkins.former_agent_namespaces.contains(own));
    if may_run_agents && (jenkins.agent_namespace().is_none() || is_leaving) {
        rules.extend(agent_rules());
    }
    let has_provider = master.has_plugin("kubernetes-credentials-provider");
    if jenkins.spec.service_account.read_secrets.unwrap_or(has_provider) {
        rules.push(rule("", &["secrets"], &READ));
    }
    // For the plugins of OpenShift's image.
    rules.extend([
        rule("", &["configmaps"], &READ),
        rule("image.openshift.io", &["imagestreams"], &READ),
        rule("build.openshift.io", &["buildconfigs", "builds"], &READ),
    ]);
    rules.into()
}

fn binding(jenkins: &ValidJenkins, name: String, role: &RoleRef) -> Value {
    // A subject without a namespace is in the binding's own.
    let subject = json!({
        "kind": "ServiceAccount",
        "name": jenkins.layout.service_account(),
        "namespace": jenkins.namespace,
    });
    ManifestBuilder::new(jenkins, &inventory::ROLE_BINDING)
        .named(name)
        .with("roleRef", json!({ "apiGroup": RBAC_GROUP, "kind": role.kind, "name": role.name }))
        .with("subjects", json!([compact(subject)]))
        .build()
}
