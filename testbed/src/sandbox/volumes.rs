//! A container's volumes and variables, from the objects that its Pod names.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::Sandbox;
use crate::{items, text};

/// Given `configmaps` or `secrets` and a name, that object of the Pod's namespace, or null.
pub type Objects<'a> = &'a dyn Fn(&str, &str) -> Value;

pub(super) type Files = BTreeMap<String, Vec<u8>>;

impl Sandbox {
    /// Brings the mounted ConfigMaps and Secrets up to date.
    pub fn refresh_volumes(&self, objects: Objects<'_>) {
        for volume in items(&self.pod["spec"]["volumes"]) {
            let folder = self.volume(volume);
            fs::create_dir_all(&folder).unwrap();
            if text(&volume["name"]).starts_with("kube-api-access") {
                project(&folder, &self.account);
            } else if volume["downwardAPI"].is_object() {
                project(&folder, &annotation_files(volume, &self.pod));
            } else if ["configMap", "secret", "projected"].iter().any(|it| volume[it].is_object()) {
                project(&folder, &volume_files(volume, objects));
            }
        }
    }

    pub(super) fn mount_volumes(&self, bwrap: &mut Command, container: &Value) {
        let mut mounts: Vec<_> = items(&container["volumeMounts"]).collect();
        mounts.sort_by_key(|mount| text(&mount["mountPath"]));
        for mount in mounts {
            let volume = items(&self.pod["spec"]["volumes"]).find(|it| it["name"] == mount["name"]);
            let source = self.volume(volume.unwrap()).join(text(&mount["subPath"]));
            if !source.exists() {
                fs::create_dir_all(&source).unwrap();
            }
            bwrap.arg(if mount["readOnly"] == true { "--ro-bind" } else { "--bind" });
            bwrap.arg(source).arg(text(&mount["mountPath"]));
        }
    }

    fn volume(&self, volume: &Value) -> PathBuf {
        match volume["persistentVolumeClaim"]["claimName"].as_str() {
            Some(claim) => self.machine.claim(claim),
            None => self.path("volumes").join(text(&volume["name"])),
        }
    }
}

pub(super) fn variables(
    container: &Value,
    pod: &Value,
    objects: Objects<'_>,
) -> Vec<(String, String)> {
    let value = |variable: &Value| {
        if variable["valueFrom"]["fieldRef"]["fieldPath"] == "metadata.namespace" {
            return text(&pod["metadata"]["namespace"]).to_owned();
        }
        let references = [("secrets", "secretKeyRef"), ("configmaps", "configMapKeyRef")];
        let referenced = references.into_iter().find_map(|(plural, field)| {
            let reference = variable["valueFrom"].get(field)?;
            files(objects, plural, text(&reference["name"])).remove(text(&reference["key"]))
        });
        referenced.map_or(text(&variable["value"]).into(), |it| String::from_utf8(it).unwrap())
    };
    let secrets = items(&container["envFrom"]).filter_map(|it| it["secretRef"]["name"].as_str());
    let whole = secrets.flat_map(|name| files(objects, "secrets", name));
    let whole = whole.map(|(name, value)| (name, String::from_utf8(value).unwrap()));
    whole
        .chain(items(&container["env"]).map(|it| (text(&it["name"]).to_owned(), value(it))))
        .collect()
}

/// Of a ConfigMap's or a Secret's volume, or of one that projects several.
pub(crate) fn volume_files(volume: &Value, objects: Objects<'_>) -> Files {
    let mut all = Files::new();
    for source in items(&volume["projected"]["sources"]).chain([volume]) {
        for (field, plural) in [("configMap", "configmaps"), ("secret", "secrets")] {
            let Some(source) = source.get(field) else { continue };
            let found =
                files(objects, plural, text(source.get("name").unwrap_or(&source["secretName"])));
            if source["items"].is_null() {
                all.extend(found);
                continue;
            }
            let chosen = items(&source["items"]).filter_map(|it| {
                Some((text(&it["path"]).into(), found.get(text(&it["key"]))?.clone()))
            });
            all.extend(chosen);
        }
    }
    all
}

/// Of the Pod's fields, only annotations are served.
fn annotation_files(volume: &Value, pod: &Value) -> Files {
    let files = items(&volume["downwardAPI"]["items"]).map(|item| {
        let key = text(&item["fieldRef"]["fieldPath"]).split('\'').nth(1).unwrap();
        (text(&item["path"]).into(), text(&pod["metadata"]["annotations"][key]).into())
    });
    files.collect()
}

fn files(objects: Objects<'_>, plural: &str, name: &str) -> Files {
    let object = objects(plural, name);
    let entries = object["data"].as_object().into_iter().flatten();
    let content = |value: &Value| match plural {
        "secrets" => BASE64_STANDARD.decode(text(value)).unwrap(),
        _ => text(value).into(),
    };
    entries.map(|(key, value)| (key.clone(), content(value))).collect()
}

/// As the kubelet does it: each key is a link into `..data`, which changes in one step.
fn project(folder: &Path, files: &Files) {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    use std::os::unix::fs::PermissionsExt;

    let version = format!("..{:x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(files));
    if fs::read_link(folder.join("..data")).is_ok_and(|current| current == Path::new(&version)) {
        return;
    }
    fs::create_dir_all(folder.join(&version)).unwrap();
    for (name, content) in files {
        let file = folder.join(&version).join(name);
        fs::write(&file, content).unwrap();
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    }
    symlink(&version, folder.join("..next")).unwrap();
    fs::rename(folder.join("..next"), folder.join("..data")).unwrap();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if !name.starts_with("..") && !files.contains_key(&name) {
            fs::remove_file(entry.path()).unwrap();
        }
    }
    for name in files.keys().filter(|name| !folder.join(name).exists()) {
        symlink(Path::new("..data").join(name), folder.join(name)).unwrap();
    }
}
