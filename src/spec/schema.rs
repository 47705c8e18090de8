//! The JSON Schema and the CRD, both generated from the types in `spec`.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use super::layout::{API_VERSION, KIND};
use super::{ENABLED_BY_NULL, Jenkins, JenkinsSpec, Status};
use crate::json::{ValueExt, to_pretty_json};
use crate::yaml;

/// A JSON Schema (draft 7) of the Jenkins resource, with descriptions, for editors.
pub fn schema() -> String {
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(for_editors));
    let mut schema = settings.into_generator().into_root_schema_for::<Jenkins>().to_value();
    schema["required"] = json!(["apiVersion", "kind", "metadata"]);
    schema["properties"]["apiVersion"]["const"] = API_VERSION.into();
    schema["properties"]["kind"]["const"] = KIND.into();
    schema["properties"]["status"] = json!({ "description": "Ignored: the cluster writes it." });
    let definitions = &mut schema["definitions"];
    for name in ["Plugin", "NamedSecret"] {
        definitions[name]["type"] = json!(["object", "string"]);
    }
    let inline = &mut definitions["Customization"]["properties"]["inline"];
    inline["patternProperties"] = json!({ r"\.ya?ml$": super::hints::configuration_file() });
    super::hints::add_completions(&mut schema["definitions"]);
    to_pretty_json(&schema)
}

fn for_editors(schema: &mut Schema) {
    if schema.remove("x-kubernetes-int-or-string").is_some() {
        schema.insert("type".into(), json!(["string", "number"]));
    }
    if schema.get("properties").is_some() {
        schema.insert("additionalProperties".into(), false.into());
    }
    // Editors would ask for fields that jenkube defaults, and warn of formats that they do not know.
    schema.remove("required");
    schema.remove("format");
}

/// The CustomResourceDefinition as YAML. It accepts whatever the Jenkins Operator's does.
pub fn crd() -> String {
    let (group, version) = API_VERSION.split_once('/').unwrap_or_default();
    let column = |name, kind, path| json!({ "name": name, "type": kind, "jsonPath": path });
    let root = crd_schema();
    yaml::to_yaml(&json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("jenkins.{group}") },
        "spec": {
            "group": group,
            "names": {
                "kind": KIND,
                "listKind": "JenkinsList",
                "plural": "jenkins",
                "singular": "jenkins",
            },
            "scope": "Namespaced",
            "versions": [{
                "name": version,
                "served": true,
                "storage": true,
                "subresources": { "status": {} },
                "additionalPrinterColumns": [
                    column("Ready", "string", ".status.conditions[?(@.type==\"Ready\")].status"),
                    column("Reason", "string", ".status.conditions[?(@.type==\"Ready\")].reason"),
                    column("Blocked", "string", ".status.conditions[?(@.type==\"Blocked\")].status"),
                    column("Version", "string", ".status.version"),
                    column("Pending", "string", ".status.pending"),
                    column("Backup", "date", ".status.lastBackupTime"),
                    column("Disk%", "integer", ".status.diskUsedPercent"),
                    column("Problems", "string", ".status.problemCodes"),
                    column("Age", "date", ".metadata.creationTimestamp"),
                ],
                "schema": { "openAPIV3Schema": root },
            }],
        },
    }))
}

/// The fields that the API server would drop from a Jenkins resource, given the OpenAPI schema that
/// it serves for one. There are some if the CRD is the Jenkins Operator's or an older jenkube's.
pub fn pruned_fields(served: &Value) -> Vec<String> {
    fn collect(path: &str, own: &Value, served: &Value, pruned: &mut Vec<String>) {
        if served["x-kubernetes-preserve-unknown-fields"] == true {
            return;
        }
        for (field, below) in own["properties"].fields() {
            let path = format!("{path}.{field}");
            match served["properties"].get(field) {
                Some(served) => collect(&path, below, served, pruned),
                None => pruned.push(path[1..].to_owned()),
            }
        }
        if let Some(items) = own.get("items") {
            collect(&format!("{path}[]"), items, &served["items"], pruned);
        }
    }
    let mut pruned = Vec::new();
    collect("", &crd_schema(), served, &mut pruned);
    pruned
}

pub(super) fn crd_schema() -> Value {
    let mut spec = structural::<JenkinsSpec>();
    for (field, schema) in spec["properties"].as_object_mut().into_iter().flatten() {
        // The operator's CRD restricts no words, so a stored resource may hold any.
        if !matches!(field.as_str(), "workload" | "lifecycle" | "vpa") {
            remove_everywhere(schema, "enum");
        }
    }
    // Otherwise the API server drops a key that has no value.
    for field in ENABLED_BY_NULL {
        spec["properties"][field]["nullable"] = true.into();
    }
    for field in ["backup", "restoreFrom"] {
        spec["properties"]["persistence"]["properties"][field]["nullable"] = true.into();
    }
    // Kubernetes dropped `claims` from this block after the operator's CRD was generated.
    let claim = "/properties/master/properties/volumes/items/properties/ephemeral\
                 /properties/volumeClaimTemplate/properties/spec/properties/resources";
    if let Some(resources) = spec.pointer_mut(claim) {
        resources["x-kubernetes-preserve-unknown-fields"] = true.into();
    }
    // Each of these is a map or a text, for which a CRD has no type.
    for pointer in [
        "/master/properties/basePlugins/items",
        "/master/properties/plugins/items",
        "/master/properties/additionalPlugins/items",
        "/groovyScripts/properties/secrets/items",
        "/configurationAsCode/properties/secrets/items",
        "/configurationAsCode/properties/inline/additionalProperties",
    ] {
        if let Some(Value::Object(keywords)) = spec["properties"].pointer_mut(pointer) {
            keywords.remove("type");
            keywords.insert("x-kubernetes-preserve-unknown-fields".into(), true.into());
        }
    }
    // A second copy of a Pod's schema would not fit kubectl's annotation either.
    spec["properties"]["agents"]["properties"]["templates"]["items"]["properties"]["spec"] =
        json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true });
    // Flux takes a resource with no status for a healthy one.
    let mut status = structural::<Status>();
    status["default"] = json!({ "observedGeneration": -1 });
    let text = json!({ "type": "string" });
    json!({
        "type": "object",
        "description": "A Jenkins controller, with everything it needs to run on Kubernetes.",
        "properties": {
            "apiVersion": text,
            "kind": text,
            "metadata": { "type": "object" },
            "spec": spec,
            "status": status,
        },
    })
}

/// The subset of OpenAPI that a CRD may use.
fn structural<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::openapi3().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let settings = settings
        .with_transform(kube_core::schema::StructuralSchemaRewriter)
        .with_transform(kube_core::schema::OptionalEnum)
        .with_transform(kube_core::schema::OptionalIntOrString)
        .with_transform(RecursiveTransform(for_the_api_server));
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

fn for_the_api_server(schema: &mut Schema) {
    // `validate` says what is required, with a position; and the server must write no defaults into
    // a spec.
    for keyword in ["required", "default", "title", "nullable"] {
        schema.remove(keyword);
    }
    if let Some(words) = schema.get_mut("enum").and_then(Value::as_array_mut) {
        words.retain(|word| !word.is_null());
    }
    // Whole descriptions would not fit the annotation in which `kubectl apply` keeps a copy.
    if let Some(description) = schema.get_mut("description") {
        let first_paragraph = description.text().split('\n').next().unwrap_or_default();
        *description =
            first_paragraph.split_inclusive(". ").take(2).collect::<String>().trim_end().into();
    }
}

fn remove_everywhere(schema: &mut Value, keyword: &str) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.remove(keyword);
    keywords.values_mut().for_each(|below| remove_everywhere(below, keyword));
}
