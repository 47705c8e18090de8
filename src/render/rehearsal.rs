//! The Pod in which the new Jenkins starts beside the old one, its files, and the commands for it.

use serde_json::{Value, json};

use super::pod::PodTemplate;
use super::restic::RESTORE_CONTAINER;
use super::shell::RECEIVE;
use super::workload::bare_pod;
use super::{Applier, ManifestBuilder, config_maps, configuration, inventory, script, seed};
use crate::json::{ValueExt, compact};
use crate::spec::layout::{HOOK_FILE, OWNER_LABEL, SCRIPTS_PATH};
use crate::validate::ValidJenkins;

pub(crate) const CONTAINER: &str = "rehearsal";
/// Kubernetes then ends the Pod, even if no jenkube is left to delete it.
pub(crate) const DEADLINE_SECONDS: i64 = 1500;

pub(crate) const REPORT: &[&str] = &[include_str!("scripts/rehearsal/report.sh")];
pub(crate) const PACK_SEED: &[&str] = &[include_str!("scripts/rehearsal/pack-seed.sh")];
pub(crate) const UNPACK_SEED: &[&str] =
    &[RECEIVE, include_str!("scripts/rehearsal/unpack-seed.sh")];
pub(crate) const PACK_STAGED: &[&str] = &[include_str!("scripts/rehearsal/pack-staged.sh")];
pub(crate) const UNPACK_STAGED: &[&str] =
    &[RECEIVE, include_str!("scripts/rehearsal/unpack-staged.sh")];

const INJECTORS: [&str; 2] = ["vault.hashicorp.com/", "vault.security.banzaicloud.io/"];
/// Volumes that hold no data of the running Jenkins, and that any number of Pods can mount.
const SHARED_SOURCES: [&str; 6] =
    ["configMap", "secret", "downwardAPI", "emptyDir", "image", "csi"];
const OF_A_CONTAINER: [&str; 9] = [
    "image",
    "imagePullPolicy",
    "command",
    "args",
    "workingDir",
    "env",
    "envFrom",
    "resources",
    "securityContext",
];

/// The new scripts and inline files. Jenkins' own ConfigMaps stay as they are until the restart.
/// Without `has_all_variables`, a variable that has no value is no failure.
pub(crate) fn files(jenkins: &ValidJenkins, has_all_variables: bool) -> Value {
    let mut data = config_maps::scripts(jenkins);
    let hook = include_str!("scripts/rehearsal/hook.groovy");
    data[HOOK_FILE] =
        [&script::CONFIGURE.concat(), script::MOUNTED, script::KEYS, hook].concat().into();
    data["rehearse.sh"] = include_str!("scripts/rehearsal/rehearse.sh").into();
    data[configuration::SOURCES_FILE] =
        configuration::start_list(jenkins, configuration::bundle_sources(jenkins), &[]).into();
    if has_all_variables {
        data["has-all-variables"] = "true".into();
    }
    for (index, text) in jenkins.spec.configuration_as_code.inline.values().enumerate() {
        data[inline_key(index)] = text.as_str().into();
    }
    let mut files =
        ManifestBuilder::new(jenkins, &inventory::REHEARSAL_FILES).with("data", data).build();
    files["metadata"]["labels"] = json!({ OWNER_LABEL: jenkins.name });
    files
}

fn inline_key(index: usize) -> String {
    format!("inline-{index}")
}

/// With `is_seeded`, it waits for the plugins of the present home.
pub(crate) fn pod(jenkins: &ValidJenkins, template: &PodTemplate, is_seeded: bool) -> Value {
    let new = bare_pod(jenkins, template, Applier::Adapter)["spec"].take();
    let mut main = container(jenkins, &new["containers"][0]);
    main["name"] = CONTAINER.into();
    let mode = if is_seeded { "seeded" } else { "empty" };
    let wrapper = json!(["bash", format!("{SCRIPTS_PATH}/rehearse.sh"), mode]);
    main["command"] = [wrapper.items(), main["command"].items()].concat().into();
    // An init container may bring plugins or certificates. One that keeps running is a sidecar.
    let is_wanted = |it: &&Value| it["restartPolicy"].is_null() && it["name"] != RESTORE_CONTAINER;
    let first = new["initContainers"].items().iter().filter(is_wanted);
    let mut spec = json!({
        "containers": [main],
        "initContainers": Value::from_iter(first.map(|it| container(jenkins, it))),
        "volumes": Value::from_iter(new["volumes"].items().iter().map(|it| volume(jenkins, it))),
        "restartPolicy": "Never",
        "activeDeadlineSeconds": DEADLINE_SECONDS,
        "terminationGracePeriodSeconds": 1,
        "automountServiceAccountToken": false,
        // Nothing sets this, so the Pod is never ready, and no Service leads to it.
        "readinessGates": [{ "conditionType": "jenkube.io/never" }],
        "affinity": compact(json!({ "nodeAffinity": new["affinity"]["nodeAffinity"] })),
    });
    let same = ["serviceAccountName", "enableServiceLinks", "hostUsers", "resources"];
    for field in seed::INHERITED.into_iter().chain(same) {
        spec[field] = new[field].clone();
    }
    // A rehearsal is no reason to evict anything.
    spec["priorityClassName"] = Value::Null;
    let mut pod = ManifestBuilder::new(jenkins, &inventory::REHEARSAL_POD).build();
    // The user's, which a policy may require; not those by which Jenkins' Services select.
    pod["metadata"]["labels"] = json!(jenkins.intent.master.labels);
    pod["metadata"]["labels"][OWNER_LABEL] = jenkins.name.as_str().into();
    pod["metadata"]["labels"]["sidecar.istio.io/inject"] = "false".into();
    pod["metadata"]["annotations"] = injected_secrets(jenkins);
    // An injector logs in to Vault with the Pod's token.
    if pod["metadata"]["annotations"].fields().next().is_some() {
        spec["automountServiceAccountToken"] = new["automountServiceAccountToken"].clone();
    }
    pod["metadata"]["annotations"]["linkerd.io/inject"] = "disabled".into();
    pod["spec"] = compact(spec);
    pod
}

/// The annotations with which Vault's injectors bring secrets. Any other annotation could take
/// something from the running Jenkins, such as its address.
fn injected_secrets(jenkins: &ValidJenkins) -> Value {
    let declared = jenkins.intent.master.annotations.iter();
    let of_injectors = declared.filter(|(key, _)| INJECTORS.iter().any(|it| key.starts_with(it)));
    let mut annotations = Value::from_iter(of_injectors.map(|(key, value)| (key, value.as_str())));
    if annotations.get("vault.hashicorp.com/agent-inject").is_some() {
        annotations["vault.hashicorp.com/agent-inject-containers"] = CONTAINER.into();
        annotations["vault.hashicorp.com/agent-pre-populate-only"] = "true".into();
    }
    annotations
}

fn container(jenkins: &ValidJenkins, original: &Value) -> Value {
    let mut copy: Value =
        OF_A_CONTAINER.into_iter().map(|key| (key, original[key].clone())).collect();
    copy["name"] = original["name"].clone();
    copy["resources"].as_object_mut().map(|resources| resources.remove("claims"));
    let inside = format!("{}/", jenkins.intent.home().trim_end_matches('/'));
    let would_run = |mount: &&Value| {
        let path = mount["mountPath"].text().strip_prefix(&inside).unwrap_or_default();
        let is_own_hook = mount["subPath"] == HOOK_FILE;
        (path.starts_with("init.groovy") || path.starts_with("jobs")) && !is_own_hook
    };
    copy["volumeMounts"] =
        original["volumeMounts"].items().iter().filter(|it| !would_run(it)).cloned().collect();
    // A variable that is taken from a container's resources may name the container.
    for variable in copy["env"].as_array_mut().into_iter().flatten() {
        let reference =
            variable.pointer_mut("/valueFrom/resourceFieldRef").and_then(Value::as_object_mut);
        reference.map(|it| it.remove("containerName"));
    }
    compact(copy)
}

fn volume(jenkins: &ValidJenkins, original: &Value) -> Value {
    let layout = &jenkins.layout;
    let mut volume = original.clone();
    let config_map = original["configMap"]["name"].text();
    let inline = jenkins.spec.configuration_as_code.inline.keys().enumerate();
    if config_map == layout.scripts() || config_map == layout.init_configuration() {
        volume["configMap"]["name"] = layout.rehearsal().into();
    } else if config_map == layout.inline_configuration() && inline.len() > 0 {
        let items = inline.map(|(index, name)| json!({ "key": inline_key(index), "path": name }));
        volume["configMap"] =
            json!({ "name": layout.rehearsal(), "items": Value::from_iter(items) });
    } else if let Some(sources) =
        volume.pointer_mut("/projected/sources").and_then(Value::as_array_mut)
    {
        sources.retain(|source| source["serviceAccountToken"].is_null());
    } else if SHARED_SOURCES.iter().all(|source| original[source].is_null()) {
        volume = json!({ "name": original["name"], "emptyDir": {} });
    }
    volume
}
