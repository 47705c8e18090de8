//! The home, and the other volumes.

use serde_json::{Value, json};

use super::draft::{Draft, JENKINS};
use super::values::Section;
use crate::json::{ValueExt, compact};
use crate::spec::layout::HOME_VOLUME;

const OF_A_NEW_CLAIM: [&str; 6] =
    ["size", "accessMode", "storageClass", "annotations", "labels", "dataSource"];
/// Folders of the chart's Pod that a container of the user's may mount.
const SCRATCH_VOLUMES: [&str; 5] =
    ["plugin-dir", "plugins", "tmp-volume", "jenkins-cache", "sc-config-volume"];

pub(super) fn home(root: &Section<'_>, draft: &mut Draft) {
    let persistence = root.section("persistence");
    let (own, others): (Vec<_>, Vec<_>) =
        persistence.list("volumes").into_iter().partition(|volume| volume["name"] == HOME_VOLUME);
    draft.origins.push(("master.volumes".into(), persistence.path_of("volumes")));
    let added = draft.get("master.volumes").items().to_vec();
    draft.set("master.volumes", [others, added].concat());
    scratch_volumes(root, draft);

    let is_enabled = persistence.flag("enabled");
    let existing = persistence.text("existingClaim");
    let (claim, why_unused) = match own.first() {
        Some(volume) => (claim_of(&persistence, volume), "`persistence.volumes` has the home"),
        None if !is_enabled => (String::new(), "`persistence.enabled` is not set"),
        None if !existing.is_empty() => (existing, "there is an `existingClaim`"),
        None => {
            draft.objects.push(new_claim(&persistence));
            (root.values.full_name.clone(), "")
        }
    };
    if !why_unused.is_empty() {
        OF_A_NEW_CLAIM.into_iter().for_each(|key| persistence.ignored(key, why_unused));
    }
    if claim.is_empty() {
        let declared = own.first().and_then(|volume| volume.get("emptyDir"));
        return draft.write("master.homeVolume.emptyDir", declared.cloned().unwrap_or(json!({})));
    }
    draft.carry("persistence.existingClaim", claim, &persistence, "existingClaim");
    draft.copy("persistence", &persistence, &[("subPath", "subPath")]);
    if draft.get("persistence.subPath").is_string() {
        keep_the_root_mounted(draft);
    }
}

/// Up to release 4, the chart had a CronJob that copied the home to a bucket.
pub(super) fn backup(root: &Section<'_>, draft: &mut Draft) {
    root.get("backup");
    let backup = root.section("backup");
    if !backup.flag("enabled") {
        return;
    }
    if draft.get("persistence").is_null() {
        let reason =
            "jenkube backs up a home on a claim, so set `persistence.enabled`, or backups stop";
        return backup.unsupported("enabled", reason);
    }
    draft.write("persistence.backup", json!({}));
    draft.carry("persistence.backup.schedule", backup.text("schedule"), &backup, "schedule");
    draft.set("persistence.backup.size", root.peek("persistence.size").clone());
    let reason = "the chart's job is replaced by `spec.persistence.backup`, on the same schedule but to a \
        second claim. For a bucket, set its `repository` and `secret`, and then delete the chart's CronJob";
    backup.unsupported("enabled", reason);
}

/// The chart gives its `subPath` to Jenkins alone, where jenkube gives it to each mount without one.
fn keep_the_root_mounted(draft: &mut Draft) {
    for path in ["master.containers", "master.initContainers"] {
        let mut containers = draft.get(path).items().to_vec();
        let lists =
            containers.iter_mut().filter_map(|it| it.get_mut("volumeMounts")?.as_array_mut());
        for mount in lists.flatten().filter(|mount| mount["name"] == HOME_VOLUME) {
            if mount["subPath"].is_null() && mount["subPathExpr"].is_null() {
                mount["subPath"] = ".".into();
            }
        }
        draft.set(path, containers);
    }
}

/// Empty for an `emptyDir`. For any other source, a warning would let Jenkins start without its home.
fn claim_of(persistence: &Section<'_>, volume: &Value) -> String {
    let claim = volume["persistentVolumeClaim"]["claimName"].text();
    if claim.is_empty() && volume.get("emptyDir").is_none() {
        let cause = "has the home on a volume that is no claim: make a PersistentVolume and a claim \
            for that folder, and name the claim as `persistence.existingClaim`";
        persistence.invalid("volumes", cause);
    }
    claim.into()
}

/// As an object of the file, it keeps the chart's name, and no `jenkube delete` removes it.
fn new_claim(persistence: &Section<'_>) -> Value {
    let mut annotations = persistence.text_map("annotations");
    for (key, value) in crate::spec::layout::KEEP_ANNOTATIONS {
        annotations[key] = value.into();
    }
    let size = persistence.text("size");
    if size.parse::<crate::k8s::quantity::ParsedQuantity>().is_err() {
        persistence.invalid("size", "must be a size such as `8Gi`");
    }
    let mut spec = compact(json!({
        "accessModes": [persistence.text("accessMode")],
        "resources": { "requests": { "storage": size } },
        "dataSource": persistence.get("dataSource"),
    }));
    match persistence.text("storageClass").as_str() {
        "" => {}
        "-" => spec["storageClassName"] = "".into(),
        class => spec["storageClassName"] = class.into(),
    }
    let metadata = json!({
        "name": persistence.values.full_name,
        "labels": persistence.text_map("labels"),
        "annotations": annotations,
    });
    json!({ "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": compact(metadata), "spec": spec })
}

fn scratch_volumes(root: &Section<'_>, draft: &mut Draft) {
    for name in SCRATCH_VOLUMES {
        let lists =
            ["master.containers", "master.initContainers"].map(|path| draft.get(path).items());
        let is_mounted = lists
            .into_iter()
            .flatten()
            .any(|it| it["volumeMounts"].item_where("name", name).is_some());
        if !is_mounted || draft.get("master.volumes").item_where("name", name).is_some() {
            continue;
        }
        let volume = json!({ "name": name, "emptyDir": {} });
        let has_it =
            draft.get(&format!("{JENKINS}.volumeMounts")).item_where("name", name).is_some();
        // Jenkins installs what an init container puts there.
        if name == "plugin-dir" && !has_it {
            draft.mount(volume, &format!("{}/plugins", root.text("controller.jenkinsRef")));
        } else {
            draft.push("master.volumes", volume);
        }
    }
}
