//! What editors and Kustomize need to know of the spec, beyond its types.

use serde_json::{Value, json};

use super::casc_keys;
use super::layout::{API_VERSION, JENKINS_CONTAINER, KIND};
use super::schema::crd_schema;
use crate::json::{ValueExt, to_pretty_json};

const OPERATORS: &str = "In NotIn Exists DoesNotExist";
const PROFILES: &str = "RuntimeDefault Localhost Unconfined";
/// Kubernetes' types declare these fields as any text.
const WORDS: [(&str, &str, &str); 16] = [
    ("AppArmorProfile", "type", PROFILES),
    ("Container", "name", JENKINS_CONTAINER),
    ("ContainerPort", "protocol", "TCP UDP SCTP"),
    ("EmptyDirVolumeSource", "medium", "Memory"),
    ("HTTPGetAction", "scheme", "HTTP HTTPS"),
    ("HostPathVolumeSource", "type", "Directory DirectoryOrCreate File FileOrCreate Socket"),
    ("LabelSelectorRequirement", "operator", OPERATORS),
    ("NodeSelectorRequirement", "operator", OPERATORS),
    ("PodSecurityContext", "fsGroupChangePolicy", "OnRootMismatch Always"),
    ("RoleRef", "kind", "Role ClusterRole"),
    ("SeccompProfile", "type", PROFILES),
    ("ServicePort", "protocol", "TCP UDP SCTP"),
    ("Toleration", "effect", "NoSchedule PreferNoSchedule NoExecute"),
    ("Toleration", "operator", "Equal Exists"),
    ("TopologySpreadConstraint", "whenUnsatisfiable", "DoNotSchedule ScheduleAnyway"),
    ("VolumeMount", "mountPropagation", "None HostToContainer Bidirectional"),
];

/// By a list's name, the key that tells its items apart. A patch replaces any other list.
const MERGE_KEYS: [(&str, &str); 14] = [
    ("containerPolicies", "containerName"),
    ("containers", "name"),
    ("env", "name"),
    ("extraIngresses", "name"),
    ("extraPorts", "port"),
    ("hostAliases", "ip"),
    ("imagePullSecrets", "name"),
    ("initContainers", "name"),
    ("notifications", "name"),
    ("ports", "containerPort"),
    ("seedJobs", "id"),
    ("templates", "name"),
    ("volumeMounts", "mountPath"),
    ("volumes", "name"),
];

/// Adds what an editor can complete, and refuses nothing more.
pub(super) fn add_completions(definitions: &mut Value) {
    for (name, definition) in definitions.as_object_mut().into_iter().flatten() {
        let name = name.rsplit('.').next().unwrap_or_default();
        for (_, field, words) in WORDS.iter().filter(|(owner, ..)| *owner == name) {
            definition["properties"][field]["examples"] = words.split(' ').collect();
        }
        if name == "ResourceRequirements" {
            for field in ["requests", "limits"] {
                let amounts = &mut definition["properties"][field];
                let quantity = amounts["additionalProperties"].clone();
                let resources = ["cpu", "memory", "ephemeral-storage"].into_iter();
                amounts["properties"] = resources.map(|it| (it, quantity.clone())).collect();
            }
        }
    }
}

/// The schema of an inline file of Configuration as Code. It refuses no other key.
pub(super) fn configuration_file() -> Value {
    let mut file = json!({});
    for path in casc_keys::paths() {
        let mut schema = &mut file;
        for part in path.split('.') {
            schema["type"] = json!(["object", "null"]);
            schema = match part.strip_suffix("[]") {
                _ if part.is_empty() => break,
                None => child(schema, part),
                Some(key) => {
                    let list = child(schema, key);
                    list["type"] = json!(["array", "null"]);
                    if list["items"].is_null() {
                        list["items"] = json!({});
                    }
                    &mut list["items"]
                }
            };
        }
    }
    file["type"] = json!(["string", "object"]);
    file
}

fn child<'a>(schema: &'a mut Value, key: &str) -> &'a mut Value {
    let child = &mut schema["properties"][key];
    if child.is_null() {
        *child = json!({});
    }
    child
}

/// An OpenAPI document for the `openapi` field of a kustomization. With it, a patch merges the
/// items of a list such as `containers`, instead of replacing the list.
pub fn kustomize_schema() -> String {
    let (group, version) = API_VERSION.split_once('/').unwrap_or_default();
    let mut jenkins = merged_lists(&crd_schema()).unwrap_or_default();
    let pod = jenkins["properties"]["spec"]["properties"]["master"].clone();
    let templates = &mut jenkins["properties"]["spec"]["properties"]["agents"]["properties"];
    templates["templates"]["items"]["properties"]["spec"] = pod;
    jenkins["x-kubernetes-group-version-kind"] =
        json!([{ "group": group, "version": version, "kind": KIND }]);
    to_pretty_json(&json!({ "definitions": { "io.jenkins.v1alpha2.Jenkins": jenkins } }))
}

/// The part of an object's schema that leads to a list with a merge key.
fn merged_lists(schema: &Value) -> Option<Value> {
    let fields = schema["properties"].fields();
    let fields: Value =
        fields.filter_map(|(name, it)| Some((name, merged_field(name, it)?))).collect();
    fields.fields().next()?;
    Some(json!({ "type": "object", "properties": fields }))
}

fn merged_field(name: &str, field: &Value) -> Option<Value> {
    let key = MERGE_KEYS.iter().find(|(list, _)| *list == name && field["items"].is_object());
    let Some((_, key)) = key else { return merged_lists(field) };
    Some(json!({
        "type": "array",
        "items": merged_lists(&field["items"]).unwrap_or_else(|| json!({ "type": "object" })),
        "x-kubernetes-patch-merge-key": key,
        "x-kubernetes-patch-strategy": "merge",
    }))
}
