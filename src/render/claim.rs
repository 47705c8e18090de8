//! The claims for a persistent home, and for its backups.

use serde_json::{Value, json};

use super::{ManifestBuilder, inventory};
use crate::model::home::DEFAULT_SIZE;
use crate::spec::{AccessMode, Persistence};
use crate::validate::ValidJenkins;

pub(super) fn home(jenkins: &ValidJenkins) -> Option<Value> {
    let declared = jenkins.spec.persistence.clone().unwrap_or_default();
    if jenkins.intent.home_claim.is_empty() || !declared.existing_claim.is_empty() {
        return None;
    }
    let mut spec = storage(&declared);
    if let Some(source) = &declared.data_source {
        spec["dataSource"] = json!(source);
    }
    let claim = ManifestBuilder::new(jenkins, &inventory::HOME_CLAIM);
    let claim = claim.labels(&declared.labels).annotations(&declared.annotations);
    Some(claim.with("spec", spec).build())
}

/// It has the home's class and access modes, since the two are mounted on one node.
pub(super) fn for_backups(jenkins: &ValidJenkins) -> Option<Value> {
    let declared = jenkins.spec.persistence.as_ref()?;
    let backup =
        declared.backup.as_ref().filter(|it| it.repository.is_empty() && it.claim.is_empty())?;
    let sized =
        Persistence { size: backup.size.clone().or(declared.size.clone()), ..declared.clone() };
    let claim = ManifestBuilder::new(jenkins, &inventory::BACKUP_CLAIM).labels(&declared.labels);
    Some(claim.with("spec", storage(&sized)).build())
}

fn storage(declared: &Persistence) -> Value {
    let modes = Some(&declared.access_modes[..]).filter(|modes| !modes.is_empty());
    let mut spec = json!({
        "accessModes": modes.unwrap_or(&[AccessMode::ReadWriteOnce]),
        "resources": { "requests": { "storage": declared.size.as_ref().map_or(DEFAULT_SIZE, |it| &it.0) } },
    });
    if let Some(class) = &declared.storage_class_name {
        spec["storageClassName"] = json!(class);
    }
    spec
}
