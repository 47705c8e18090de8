//! Finds the Secrets, ConfigMaps and claims that the spec needs and the snapshot lacks.

use serde_json::Value;

use crate::diagnostic::{Code, quoted};
use crate::input::LoadedJenkins;
use crate::json::{ValueExt, to_value};
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::render::inventory;
use crate::spec::JenkinsSpec;
use crate::yaml::Place;

const POD_SECTIONS: [&str; 6] = [
    "spec.master",
    "spec.admin",
    "spec.serviceAccount",
    "spec.persistence",
    "spec.configurationAsCode",
    "spec.groovyScripts",
];

const OPTIONAL_AT_THE_START: [&str; 3] = [
    "spec.master.imagePullSecrets",
    "spec.persistence.backup",
    "spec.persistence.restoreFrom.secret",
];

/// Where the objects were looked for.
#[derive(Clone, Copy)]
pub(crate) enum Searched {
    Namespace,
    Snapshot,
}

/// An object that the spec names.
struct Reference<'a> {
    kind: Kind,
    name: &'a str,
    is_required: bool,
    /// The keys that it must have.
    keys: Vec<&'a str>,
    at: Place<'a>,
}

type Visit<'v> = dyn FnMut(Reference<'_>) + 'v;

impl<'a> Reference<'a> {
    fn required(kind: Kind, name: &'a str, at: Place<'a>) -> Self {
        Self { kind, name, is_required: true, keys: Vec::new(), at }
    }

    /// Whether it has to be in the cluster: jenkube does not render it, and the input lacks it.
    fn is_expected(&self, context: &Context<'_>) -> bool {
        let is_rendered = ![Kind::CLAIM, Kind::SERVICE_ACCOUNT].contains(&self.kind)
            && inventory::entry(context.layout(), self.kind.name, self.name).is_some();
        let is_in_input = context.in_input(self.kind.name, self.name).is_some();
        self.is_required && !self.name.is_empty() && !is_rendered && !is_in_input
    }
}

pub(crate) fn check(context: &Context<'_>, searched: Searched) {
    let (place, help) = match searched {
        Searched::Namespace => ("namespace", "create it, or put it in the same file"),
        Searched::Snapshot => {
            ("snapshot", "create it, or add its kind to the `kubectl get` that made the snapshot")
        }
    };
    context.report(|root| {
        each(&context.jenkins.spec, root, &mut |found| {
            if found.is_expected(context) && context.get(found.kind, found.name).is_none() {
                let message =
                    format!("the {place} has no {} named {}", found.kind, quoted(found.name));
                found.at.warning(Code::MissingObject, message).help(help);
            }
        })
    });
}

/// The first object or key without which the spec's Pod cannot start, or starts unconfigured.
pub(super) fn missing_for_the_pod(context: &Context<'_>) -> Option<String> {
    let spec = &context.jenkins.spec;
    let mut drivers = spec.master.volumes.iter().filter_map(|volume| volume.csi.as_ref());
    // That driver makes its Secrets only once a Pod has mounted the volume.
    let makes_secrets = drivers.any(|csi| csi.driver == "secrets-store.csi.k8s.io");
    let mut missing = Vec::new();
    context.report(|root| {
        each(spec, root, &mut |found| {
            let Reference { kind, name, .. } = found;
            let path = found.at.path();
            let is_of_the_pod = POD_SECTIONS.iter().any(|section| path.starts_with(section))
                && !OPTIONAL_AT_THE_START.iter().any(|section| path.starts_with(section));
            if !is_of_the_pod
                || !found.is_expected(context)
                || (makes_secrets && kind == Kind::SECRET)
            {
                return;
            }
            let Some(live) = context.get(kind, name).filter(|live| !live.is_terminating()) else {
                return missing.push(format!("the {kind} {name}"));
            };
            let lacks =
                |key: &&&str| live["data"].get(key).or(live["binaryData"].get(key)).is_none();
            let keys = found.keys.iter().filter(lacks);
            missing.extend(keys.map(|key| format!("the key {} in the {kind} {name}", quoted(key))));
        })
    });
    missing.into_iter().next()
}

/// The kind and name of everything that the spec names.
pub(crate) fn all(resource: &LoadedJenkins<'_>) -> Vec<(Kind, String)> {
    resource.document.inspect(false, &mut Vec::new(), |root| names(&resource.jenkins.spec, root))
}

/// The same, within a plan.
pub(crate) fn named_by(context: &Context<'_>) -> Vec<(Kind, String)> {
    let mut found = Vec::new();
    context.report(|root| found = names(&context.jenkins.spec, root));
    found
}

fn names(spec: &JenkinsSpec, root: &Place<'_>) -> Vec<(Kind, String)> {
    let mut found = Vec::new();
    each(spec, root, &mut |it| found.push((it.kind, it.name.to_owned())));
    found.retain(|(_, name)| !name.is_empty());
    found
}

fn each(spec: &JenkinsSpec, root: &Place<'_>, visit: &mut Visit<'_>) {
    let at = root.key("spec");
    let mut fields = to_value(spec);
    // What an agent needs may be in another namespace, and stops no Jenkins.
    fields["agents"].take();
    walk("spec", &fields, &at, visit);
    for (key, declared) in [
        ("configurationAsCode", &spec.configuration_as_code),
        ("groovyScripts", &spec.groovy_scripts),
    ] {
        for (secret, at) in at.key(key).each("secrets", &declared.secrets) {
            visit(Reference::required(Kind::SECRET, &secret.name, at));
        }
    }
    let at_admin = at.key("admin").key("existingSecret");
    let admin = Reference::required(Kind::SECRET, &spec.admin.existing_secret, at_admin);
    visit(Reference { keys: spec.admin.keys().into(), ..admin });
    if spec.service_account.create == Some(false) {
        let at = at.key("serviceAccount").key("name");
        visit(Reference::required(Kind::SERVICE_ACCOUNT, &spec.service_account.name, at));
    }
    for (job, at) in at.each("seedJobs", &spec.seed_jobs) {
        if job.credential_type.is_in_secret() {
            visit(Reference::required(Kind::SECRET, &job.credential_id, at.key("credentialID")));
        }
    }
    if let Some(persistence) = &spec.persistence {
        let at = at.key("persistence").key("existingClaim");
        visit(Reference::required(Kind::CLAIM, &persistence.existing_claim, at));
    }
    let at_backup = at.key("persistence").key("backup");
    if let Some(backup) = spec.scheduled_backup() {
        visit(Reference::required(Kind::SECRET, &backup.secret, at_backup.key("secret")));
        visit(Reference::required(Kind::CLAIM, &backup.claim, at_backup.key("claim")));
    }
    let at_restore = at.key("persistence").key("restoreFrom");
    if let Some(from) = spec.restore_from() {
        visit(Reference::required(Kind::SECRET, &from.secret, at_restore.key("secret")));
        visit(Reference::required(Kind::CLAIM, &from.claim, at_restore.key("claim")));
    }
    let login = &spec.jenkins_api_settings.existing_secret;
    visit(Reference::required(
        Kind::SECRET,
        login,
        at.key("jenkinsAPISettings").key("existingSecret"),
    ));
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
                let named = value["items"].items().iter().chain([value]);
                check(Reference {
                    is_required: value["optional"] != true,
                    keys: named.filter_map(|item| item["key"].as_str()).collect(),
                    ..Reference::required(kind, below.text(), at.key(key))
                })
            }
            _ if below.is_object() || below.is_array() => walk(key, below, &at.key(key), check),
            _ => {}
        }
    }
}
