//! `spec.master.volumes`.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::{DownwardAPIVolumeFile, KeyToPath, ProjectedVolumeSource};
use serde_json::Value;

use super::formats::{self, Format, text};
use super::{Unique, checks, env, storage};
use crate::diagnostic::{Code, quoted};
use crate::json::{Gather, ValueExt, to_value};
use crate::k8s::types::Volume;
use crate::model::resolved::Resolved;
use crate::model::volumes::built_in;
use crate::spec::Master;
use crate::yaml::Place;

const FILE_PATH: Format = Format {
    matches: |path| formats::RELATIVE_PATH.accepts(path) && !path.starts_with(".."),
    ..formats::RELATIVE_PATH
};

/// Returns the names of all volumes of the Pod.
pub(super) fn check(jenkins: &Resolved, at: &Place<'_>) -> BTreeSet<String> {
    let own = built_in(&jenkins.intent, &jenkins.layout);
    let own: BTreeSet<_> = own.into_iter().map(|(volume, _)| volume.name).gather();
    declared(&jenkins.spec.master, &own, at)
}

/// The same for any Pod, which has the volumes named in `own` already.
pub(super) fn declared(
    master: &Master,
    own: &BTreeSet<String>,
    at: &Place<'_>,
) -> BTreeSet<String> {
    let mut declared = Unique::new("volume");
    for (volume, at) in at.each("volumes", &master.volumes) {
        formats::DNS_LABEL.require(&volume.name, &at.key("name"));
        declared.add(&volume.name, &at.key("name"));
        if own.contains(&volume.name) {
            at.key("name").error(
                Code::ReservedName,
                format!("jenkube adds a volume named {} itself", quoted(&volume.name)),
            );
        }
        one_complete_source(&to_value(volume), &at);
        file_sources(volume, &at);
        storage::check(volume, &at);
    }
    own.iter().cloned().chain(declared.seen).gather()
}

/// Covers all thirty kinds of source: k8s-openapi writes an optional field only when it is set,
/// so a blank that the user did not write is a required field.
fn one_complete_source(volume: &Value, at: &Place<'_>) {
    let sources: Vec<_> = volume.fields().filter(|(key, _)| *key != "name").collect();
    if let [(first, _), (second, _), ..] = sources[..] {
        checks::excludes(first, &at.key(second));
    }
    for (kind, source) in sources {
        for (key, value) in source.fields() {
            let at = at.key(kind).key(key);
            let may_be_empty = matches!(
                key.as_str(),
                "fsType" | "medium" | "type" | "items" | "sources" | "pullPolicy"
            );
            if (*value == "" || value.as_array().is_some_and(Vec::is_empty)) && !may_be_empty {
                at.missing();
            } else if value.get("name").is_some_and(|name| *name == "") {
                at.key("name").missing();
            }
        }
    }
}

fn file_sources(volume: &Volume, at: &Place<'_>) {
    let mut paths = Unique::new("path");
    if let Some(source) = &volume.config_map {
        let at = at.key("configMap");
        formats::DNS_SUBDOMAIN.allow(&source.name, &at.key("name"));
        mode(source.default_mode, &at.key("defaultMode"));
        keys(&source.items, &mut paths, &at);
    }
    if let Some(source) = &volume.secret {
        let at = at.key("secret");
        if source.secret_name.is_none() {
            at.key("secretName").missing();
        }
        formats::DNS_SUBDOMAIN.allow(text(&source.secret_name), &at.key("secretName"));
        mode(source.default_mode, &at.key("defaultMode"));
        keys(&source.items, &mut paths, &at);
    }
    if let Some(source) = &volume.downward_api {
        mode(source.default_mode, &at.key("downwardAPI").key("defaultMode"));
        pod_fields(&source.items, &mut paths, &at.key("downwardAPI"));
    }
    if let Some(source) = &volume.projected {
        projected(source, &mut paths, &at.key("projected"));
    }
}

fn projected(projected: &ProjectedVolumeSource, paths: &mut Unique, at: &Place<'_>) {
    mode(projected.default_mode, &at.key("defaultMode"));
    for (source, at) in at.each("sources", projected.sources.iter().flatten()) {
        let kinds = to_value(source);
        let named = [
            "configMap",
            "secret",
            "downwardAPI",
            "serviceAccountToken",
            "clusterTrustBundle",
            "podCertificate",
        ];
        checks::exactly_one(&named.map(|kind| (kind, kinds.get(kind).is_some())), &at);
        let config_maps =
            source.config_map.iter().map(|from| ("configMap", &from.name, &from.items));
        for (kind, name, items) in
            config_maps.chain(source.secret.iter().map(|from| ("secret", &from.name, &from.items)))
        {
            formats::DNS_SUBDOMAIN.require(name, &at.key(kind).key("name"));
            keys(items, paths, &at.key(kind));
        }
        if let Some(downward) = &source.downward_api {
            pod_fields(&downward.items, paths, &at.key("downwardAPI"));
        }
        if let Some(token) = &source.service_account_token {
            let at = at.key("serviceAccountToken");
            file(&token.path, None, paths, &at);
            checks::within(token.expiration_seconds, 600..=1 << 32, &at.key("expirationSeconds"));
        }
        for (kind, gate) in [
            ("clusterTrustBundle", "ClusterTrustBundleProjection"),
            ("podCertificate", "PodCertificateRequest"),
        ] {
            if kinds.get(kind).is_some() {
                checks::behind_feature_gate(gate, &at.key(kind));
            }
        }
    }
}

fn keys(items: &Option<Vec<KeyToPath>>, paths: &mut Unique, at: &Place<'_>) {
    for (item, at) in at.each("items", items.iter().flatten()) {
        checks::require(&item.key, &at.key("key"));
        file(&item.path, item.mode, paths, &at);
    }
}

fn pod_fields(items: &Option<Vec<DownwardAPIVolumeFile>>, paths: &mut Unique, at: &Place<'_>) {
    const FIELDS: [&str; 5] = [
        "metadata.name",
        "metadata.namespace",
        "metadata.uid",
        "metadata.labels",
        "metadata.annotations",
    ];
    for (item, at) in at.each("items", items.iter().flatten()) {
        file(&item.path, item.mode, paths, &at);
        checks::exactly_one(
            &[
                ("fieldRef", item.field_ref.is_some()),
                ("resourceFieldRef", item.resource_field_ref.is_some()),
            ],
            &at,
        );
        if let Some(selector) = &item.field_ref {
            env::field_reference(selector, &FIELDS, &at.key("fieldRef"));
        }
        if let Some(selector) = &item.resource_field_ref {
            let at = at.key("resourceFieldRef");
            checks::require(text(&selector.container_name), &at.key("containerName"));
            env::resource_reference(selector, &at);
        }
    }
}

fn file(path: &str, permissions: Option<i32>, paths: &mut Unique, at: &Place<'_>) {
    FILE_PATH.require(path, &at.key("path"));
    paths.add(path, &at.key("path"));
    mode(permissions, &at.key("mode"));
}

fn mode(mode: Option<i32>, at: &Place<'_>) {
    if let Some(mode) = mode.filter(|mode| !(0..=0o777).contains(mode)) {
        let was_octal = i32::from_str_radix(&mode.to_string(), 8)
            .is_ok_and(|meant| (0..=0o777).contains(&meant));
        at.error(Code::OutOfRange, format!("a file mode must be from 0 to 0777 (511), not {mode}"))
            .maybe_help(
                was_octal.then(|| format!("an octal number starts with a zero: `0{mode}`")),
            );
    }
}
