//! Kubernetes' types that hold a time, field for field as k8s-openapi has them.
//!
//! k8s-openapi's `Time` would bring a whole date formatter and its errors into the wasm module.
//! The schema and the CRD still come from k8s-openapi's types.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1 as core;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{FieldsV1, OwnerReference};
use serde::{Deserialize, Serialize};

use crate::json::Timestamp;

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ObjectMeta {
    pub(crate) annotations: Option<BTreeMap<String, String>>,
    creation_timestamp: Option<Timestamp>,
    deletion_grace_period_seconds: Option<i64>,
    deletion_timestamp: Option<Timestamp>,
    finalizers: Option<Vec<String>>,
    generate_name: Option<String>,
    generation: Option<i64>,
    pub(crate) labels: Option<BTreeMap<String, String>>,
    managed_fields: Option<Vec<ManagedFieldsEntry>>,
    pub(crate) name: Option<String>,
    pub(crate) namespace: Option<String>,
    owner_references: Option<Vec<OwnerReference>>,
    resource_version: Option<String>,
    self_link: Option<String>,
    uid: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ManagedFieldsEntry {
    api_version: Option<String>,
    fields_type: Option<String>,
    fields_v1: Option<FieldsV1>,
    manager: Option<String>,
    operation: Option<String>,
    subresource: Option<String>,
    time: Option<Timestamp>,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Volume {
    pub(crate) aws_elastic_block_store: Option<core::AWSElasticBlockStoreVolumeSource>,
    pub(crate) azure_disk: Option<core::AzureDiskVolumeSource>,
    pub(crate) azure_file: Option<core::AzureFileVolumeSource>,
    pub(crate) cephfs: Option<core::CephFSVolumeSource>,
    pub(crate) cinder: Option<core::CinderVolumeSource>,
    pub(crate) config_map: Option<core::ConfigMapVolumeSource>,
    pub(crate) csi: Option<core::CSIVolumeSource>,
    #[serde(rename = "downwardAPI")]
    pub(crate) downward_api: Option<core::DownwardAPIVolumeSource>,
    pub(crate) empty_dir: Option<core::EmptyDirVolumeSource>,
    pub(crate) ephemeral: Option<EphemeralVolumeSource>,
    pub(crate) fc: Option<core::FCVolumeSource>,
    pub(crate) flex_volume: Option<core::FlexVolumeSource>,
    pub(crate) flocker: Option<core::FlockerVolumeSource>,
    pub(crate) gce_persistent_disk: Option<core::GCEPersistentDiskVolumeSource>,
    pub(crate) git_repo: Option<core::GitRepoVolumeSource>,
    pub(crate) glusterfs: Option<core::GlusterfsVolumeSource>,
    pub(crate) host_path: Option<core::HostPathVolumeSource>,
    pub(crate) image: Option<core::ImageVolumeSource>,
    pub(crate) iscsi: Option<core::ISCSIVolumeSource>,
    pub(crate) name: String,
    pub(crate) nfs: Option<core::NFSVolumeSource>,
    pub(crate) persistent_volume_claim: Option<core::PersistentVolumeClaimVolumeSource>,
    pub(crate) photon_persistent_disk: Option<core::PhotonPersistentDiskVolumeSource>,
    pub(crate) portworx_volume: Option<core::PortworxVolumeSource>,
    pub(crate) projected: Option<core::ProjectedVolumeSource>,
    pub(crate) quobyte: Option<core::QuobyteVolumeSource>,
    pub(crate) rbd: Option<core::RBDVolumeSource>,
    #[serde(rename = "scaleIO")]
    pub(crate) scale_io: Option<core::ScaleIOVolumeSource>,
    pub(crate) secret: Option<core::SecretVolumeSource>,
    pub(crate) storageos: Option<core::StorageOSVolumeSource>,
    pub(crate) vsphere_volume: Option<core::VsphereVirtualDiskVolumeSource>,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct EphemeralVolumeSource {
    pub(crate) volume_claim_template: Option<PersistentVolumeClaimTemplate>,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PersistentVolumeClaimTemplate {
    pub(crate) metadata: Option<ObjectMeta>,
    pub(crate) spec: core::PersistentVolumeClaimSpec,
}

#[cfg(test)]
mod tests {
    use k8s_openapi::apimachinery::pkg::apis::meta::v1 as meta;
    use serde_json::{Value, json};

    use super::*;
    use crate::json::{ValueExt, to_value};

    /// A value for each field that k8s-openapi's type has.
    fn filled<Theirs: schemars::JsonSchema>() -> Value {
        let schema = schemars::schema_for!(Theirs).to_value();
        let sample = |(key, field): (&String, &Value)| {
            let value = match field["type"].text() {
                "array" => json!([]),
                "integer" => json!(1),
                _ if key.ends_with("Timestamp") => json!("2024-01-31T12:00:00Z"),
                "string" => json!("a"),
                _ => json!({}),
            };
            (key.clone(), value)
        };
        schema["properties"].fields().map(sample).collect()
    }

    fn keys(value: &Value) -> Vec<&String> {
        value.fields().map(|(key, _)| key).collect()
    }

    #[test]
    fn each_type_has_the_fields_of_its_original() {
        let [metadata, volume] = [filled::<meta::ObjectMeta>(), filled::<core::Volume>()];
        assert!(keys(&metadata).len() > 10 && keys(&volume).len() > 25);
        assert_eq!(to_value(&ObjectMeta::deserialize(&metadata).unwrap()), metadata);
        assert_eq!(keys(&to_value(&Volume::deserialize(&volume).unwrap())), keys(&volume));
    }
}
