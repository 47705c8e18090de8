//! Volumes that come from a node, a claim or a storage driver.

use k8s_openapi::api::core::v1::PersistentVolumeClaimSpec;

use super::formats::{self, Format, text};
use super::{checks, legacy_drivers, resources, selector};
use crate::diagnostic::Code;
use crate::json::{ValueExt, to_value};
use crate::k8s::quantity::ParsedQuantity;
use crate::k8s::types::{PersistentVolumeClaimTemplate, Volume};
use crate::yaml::Place;

pub(super) fn check(volume: &Volume, at: &Place<'_>) {
    const HOST_PATH_TYPES: [&str; 7] = [
        "DirectoryOrCreate",
        "Directory",
        "FileOrCreate",
        "File",
        "Socket",
        "CharDevice",
        "BlockDevice",
    ];
    if let Some(limit) = volume.empty_dir.as_ref().and_then(|source| source.size_limit.as_ref()) {
        resources::amount(limit, &at.key("emptyDir").key("sizeLimit"));
    }
    if let Some(source) = &volume.persistent_volume_claim {
        formats::DNS_SUBDOMAIN
            .allow(&source.claim_name, &at.key("persistentVolumeClaim").key("claimName"));
    }
    if let Some(source) = &volume.host_path {
        formats::ABSOLUTE_PATH.allow(&source.path, &at.key("hostPath").key("path"));
        checks::one_of(source.type_.as_ref(), &HOST_PATH_TYPES, &at.key("hostPath").key("type"));
    }
    if let Some(source) = &volume.nfs {
        formats::ABSOLUTE_PATH.allow(&source.path, &at.key("nfs").key("path"));
    }
    if let Some(source) = &volume.csi {
        let driver = Format { longest: 63, ..formats::DNS_SUBDOMAIN };
        driver.allow(&source.driver.to_ascii_lowercase(), &at.key("csi").key("driver"));
        let secret = source.node_publish_secret_ref.as_ref().map_or("", |secret| &secret.name);
        formats::DNS_SUBDOMAIN
            .allow(secret, &at.key("csi").key("nodePublishSecretRef").key("name"));
    }
    if let Some(source) = &volume.ephemeral {
        let at = at.key("ephemeral").key("volumeClaimTemplate");
        match &source.volume_claim_template {
            Some(template) => claim_template(template, &at),
            None => drop(at.missing()),
        }
    }
    legacy_drivers::check(volume, at);
    if volume.image.is_some() {
        checks::behind_feature_gate("ImageVolume", &at.key("image"));
    }
}

fn claim_template(template: &PersistentVolumeClaimTemplate, at: &Place<'_>) {
    if let Some(metadata) = &template.metadata {
        let at = at.key("metadata");
        formats::labels_and_annotations(metadata, &at);
        for (key, _) in to_value(metadata)
            .fields()
            .filter(|(key, _)| !matches!(key.as_str(), "labels" | "annotations"))
        {
            at.key(key).on_key().error(
                Code::Conflict,
                "a claim template's metadata may have only labels and annotations",
            );
        }
    }
    claim(&template.spec, &at.key("spec"));
}

fn claim(spec: &PersistentVolumeClaimSpec, at: &Place<'_>) {
    data_source(spec, at);
    selector::check(spec.selector.as_ref(), &at.key("selector"));
    formats::DNS_SUBDOMAIN
        .allow(text(&spec.volume_attributes_class_name), &at.key("volumeAttributesClassName"));
    let modes = spec.access_modes.as_deref().unwrap_or_default();
    if modes.is_empty() {
        at.key("accessModes").missing();
    }
    for (mode, at) in at.each("accessModes", modes) {
        checks::require_one_of(
            mode,
            &["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"],
            &at,
        );
        if mode == "ReadWriteOncePod" && modes.len() > 1 {
            at.error(
                Code::Conflict,
                "`ReadWriteOncePod` cannot be combined with other access modes",
            );
        }
    }
    checks::strictly_one_of(
        spec.volume_mode.as_ref(),
        &["Filesystem", "Block"],
        &at.key("volumeMode"),
    );
    formats::DNS_SUBDOMAIN.allow(text(&spec.storage_class_name), &at.key("storageClassName"));
    let at_storage = at.key("resources").key("requests").key("storage");
    match spec.resources.as_ref().and_then(|resources| resources.requests.as_ref()?.get("storage"))
    {
        Some(storage) if resources::amount(storage, &at_storage) == Some(ParsedQuantity::ZERO) => {
            at_storage.error(Code::InvalidQuantity, "`storage` must be more than 0");
        }
        Some(_) => {}
        None => drop(at_storage.missing()),
    }
}

fn data_source(spec: &PersistentVolumeClaimSpec, at: &Place<'_>) {
    let local = spec
        .data_source
        .as_ref()
        .map(|source| (text(&source.api_group), &source.kind, &source.name));
    let referenced = spec
        .data_source_ref
        .as_ref()
        .map(|source| (text(&source.api_group), &source.kind, &source.name));
    for (key, (group, kind, name)) in [("dataSource", local), ("dataSourceRef", referenced)]
        .into_iter()
        .filter_map(|(key, source)| Some((key, source?)))
    {
        let at = at.key(key);
        checks::require(name, &at.key("name"));
        formats::DNS_SUBDOMAIN.allow(group, &at.key("apiGroup"));
        match group {
            "" => checks::require_one_of(kind, &["PersistentVolumeClaim"], &at.key("kind")),
            _ => checks::require(kind, &at.key("kind")),
        }
    }
    if local.zip(referenced).is_some_and(|(local, referenced)| local != referenced) {
        checks::excludes("dataSource", &at.key("dataSourceRef"));
    }
    if spec.data_source_ref.as_ref().is_some_and(|source| !text(&source.namespace).is_empty()) {
        checks::behind_feature_gate(
            "CrossNamespaceVolumeDataSource",
            &at.key("dataSourceRef").key("namespace"),
        );
    }
}
