//! The storage drivers that are built into Kubernetes, beyond their required fields.

use k8s_openapi::api::core::v1::{AzureDiskVolumeSource, FCVolumeSource, ISCSIVolumeSource};

use super::checks;
use super::formats::{self, Format, text};
use crate::diagnostic::Code;
use crate::k8s::types::Volume;
use crate::yaml::Place;

const ISCSI_NAME: Format = Format {
    code: Code::InvalidName,
    longest: 223,
    shape: "an iSCSI name, such as `iqn.2024-01.com.example:disk`",
    matches: |name| match name.split_once('.') {
        Some(("iqn", rest)) => rest
            .split_once(':')
            .is_some_and(|(authority, target)| authority.contains('-') && !target.is_empty()),
        Some(("eui", digits)) => digits.len() == 16,
        Some(("naa", digits)) => digits.len() == 32,
        _ => false,
    },
};

pub(super) fn check(volume: &Volume, at: &Place<'_>) {
    let partitions = [
        (
            "awsElasticBlockStore",
            volume.aws_elastic_block_store.as_ref().and_then(|source| source.partition),
        ),
        (
            "gcePersistentDisk",
            volume.gce_persistent_disk.as_ref().and_then(|source| source.partition),
        ),
    ];
    for (key, partition) in partitions.into_iter().filter(|(_, partition)| partition.is_some()) {
        checks::within(partition, 0..=255, &at.key(key).key("partition"));
    }
    if let Some(source) = &volume.azure_disk {
        azure_disk(source, &at.key("azureDisk"));
    }
    if let Some(source) = &volume.iscsi {
        iscsi(source, &at.key("iscsi"));
    }
    if let Some(source) = &volume.fc {
        fibre_channel(source, &at.key("fc"));
    }
    if let Some(source) = &volume.git_repo {
        formats::RELATIVE_PATH.allow(text(&source.directory), &at.key("gitRepo").key("directory"));
    }
    for key in volume
        .flex_volume
        .iter()
        .flat_map(|source| source.options.iter().flatten())
        .map(|(key, _)| key)
    {
        let domain = format!(".{}", key.split('/').next().unwrap_or_default().to_ascii_lowercase());
        if domain.ends_with(".kubernetes.io") || domain.ends_with(".k8s.io") {
            at.key("flexVolume")
                .key("options")
                .key(key)
                .on_key()
                .error(Code::ReservedName, "this domain is reserved for Kubernetes");
        }
    }
    for (key, is_set) in [
        ("flocker", volume.flocker.is_some()),
        ("quobyte", volume.quobyte.is_some()),
        ("scaleIO", volume.scale_io.is_some()),
        ("storageos", volume.storageos.is_some()),
    ] {
        if is_set {
            at.key(key).on_key().error(
                Code::InvalidValue,
                format!(
                    "Kubernetes no longer has the `{key}` driver, so the Pod would never start"
                ),
            );
        }
    }
}

fn azure_disk(source: &AzureDiskVolumeSource, at: &Place<'_>) {
    checks::strictly_one_of(
        source.caching_mode.as_ref(),
        &["None", "ReadOnly", "ReadWrite"],
        &at.key("cachingMode"),
    );
    checks::strictly_one_of(
        source.kind.as_ref(),
        &["Shared", "Dedicated", "Managed"],
        &at.key("kind"),
    );
    let start = if text(&source.kind) == "Managed" { "/subscriptions/" } else { "https://" };
    if !source.disk_uri.is_empty() && !source.disk_uri.starts_with(start) {
        at.key("diskURI").error(
            Code::InvalidValue,
            format!("for this kind of disk, `diskURI` must start with `{start}`"),
        );
    }
}

fn iscsi(source: &ISCSIVolumeSource, at: &Place<'_>) {
    ISCSI_NAME.allow(&source.iqn, &at.key("iqn"));
    ISCSI_NAME.allow(text(&source.initiator_name), &at.key("initiatorName"));
    checks::within(Some(source.lun), 0..=255, &at.key("lun"));
    if source.secret_ref.is_none()
        && [source.chap_auth_discovery, source.chap_auth_session].contains(&Some(true))
    {
        at.key("secretRef").missing();
    }
}

fn fibre_channel(source: &FCVolumeSource, at: &Place<'_>) {
    checks::exactly_one(
        &[("targetWWNs", source.target_wwns.is_some()), ("wwids", source.wwids.is_some())],
        at,
    );
    checks::within(source.lun, 0..=255, &at.key("lun"));
    if source.target_wwns.is_some() && source.lun.is_none() {
        at.key("lun").missing();
    }
}
