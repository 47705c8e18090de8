//! Warns about Secrets, ConfigMaps and claims that the spec needs and the snapshot lacks.

use serde_json::Value;

use crate::diagnostic::{Code, quoted};
use crate::input::LoadedJenkins;
use crate::json::{ValueExt, to_value};
use crate::k8s::Kind;
use crate::observe::context::{Context, Index};
use crate::spec::JenkinsSpec;
use crate::yaml::Place;

/// Where the objects were looked for.
#[derive(Clone, Copy)]
pub(crate) enum Searched {
    Namespace,
    Snapshot,
}

/// `accompanying` are the other objects of the input, which are applied together with the resource.
pub(crate) fn check(context: &Context<'_>, accompanying: &Index<'_>, searched: Searched) {
    let layout = context.layout();
    let rendered = [
        layout.credentials(),
        layout.user_configuration(),
        layout.scripts(),
        layout.init_configuration(),
        layout.base_configuration(),
        layout.inline_configuration(),
    ];
    let check = |kind: Kind, name: &str, is_required: bool, at: Place<'_>| {
        let exists = context
            .get(kind, name)
            .or_else(|| accompanying.get(kind.name, name, context.namespace))
            .is_some();
        if is_required && !exists && !name.is_empty() && !rendered.iter().any(|own| own == name) {
            let (place, help) = match searched {
                Searched::Namespace => ("namespace", "create it, or put it in the same file"),
                Searched::Snapshot => (
                    "snapshot",
                    "create it, or add its kind to the `kubectl get` that made the snapshot",
                ),
            };
            let message = format!("the {place} has no {kind} named {}", quoted(name));
            at.warning(Code::MissingObject, message).help(help);
        }
    };
    context.report(|root| each(&context.jenkins.spec, root, &mut { check }));
}

/// The kind and name of everything that the spec names.
pub(crate) fn all(resource: &LoadedJenkins<'_>) -> Vec<(Kind, String)> {
    let mut found = Vec::new();
    resource.document.inspect(false, &mut Vec::new(), |root| {
        each(&resource.jenkins.spec, root, &mut |kind, name, _, _| {
            found.push((kind, name.to_owned()))
        });
    });
    found.retain(|(_, name)| !name.is_empty());
    found
}

/// Takes the kind, the name, and whether the object is required.
type Visit<'v> = dyn FnMut(Kind, &str, bool, Place<'_>) + 'v;

fn each(spec: &JenkinsSpec, root: &Place<'_>, visit: &mut Visit<'_>) {
    let at = root.key("spec");
    walk("spec", &to_value(spec), &at, visit);
    for (job, at) in at.each("seedJobs", &spec.seed_jobs) {
        if job.credential_type.is_in_secret() {
            visit(Kind::SECRET, &job.credential_id, true, at.key("credentialID"));
        }
    }
    if let Some(persistence) = &spec.persistence {
        visit(
            Kind::CLAIM,
            &persistence.existing_claim,
            true,
            at.key("persistence").key("existingClaim"),
        );
    }
    let login = &spec.jenkins_api_settings.existing_secret;
    visit(Kind::SECRET, login, true, at.key("jenkinsAPISettings").key("existingSecret"));
}

/// Kubernetes names such blocks the same way wherever they occur.
fn walk(field: &str, value: &Value, at: &Place<'_>, check: &mut Visit<'_>) {
    for (index, item) in value.items().iter().enumerate() {
        walk(field, item, &at.index(index), check);
    }
    let kind = match field {
        "secret" | "secretRef" | "secretKeyRef" | "imagePullSecrets" | "nodePublishSecretRef" => {
            Some(Kind::SECRET)
        }
        "configMap" | "configMapRef" | "configMapKeyRef" | "configurations" => {
            Some(Kind::CONFIG_MAP)
        }
        "persistentVolumeClaim" => Some(Kind::CLAIM),
        _ => None,
    };
    for (key, below) in value.fields() {
        match (kind, key.as_str()) {
            (Some(kind), "name" | "secretName" | "claimName") => {
                check(kind, below.text(), value["optional"] != true, at.key(key))
            }
            _ if below.is_object() || below.is_array() => walk(key, below, &at.key(key), check),
            _ => {}
        }
    }
}
