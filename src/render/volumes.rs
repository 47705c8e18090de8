//! The volumes that every Jenkins Pod has, and where the Jenkins container mounts them.

use k8s_openapi::api::core::v1::{
    ConfigMapVolumeSource, EmptyDirVolumeSource, PersistentVolumeClaimVolumeSource,
    SecretVolumeSource, Volume, VolumeMount,
};

use super::configuration::{CASC, GROOVY};
use crate::names::{HOME_VOLUME, Names};
use crate::pod::intent::Intent;

pub(crate) fn built_in(intent: &Intent, names: Names<'_>) -> Vec<(Volume, VolumeMount)> {
    let mut home = Volume::default();
    match intent.home_claim.clone() {
        claim_name if claim_name.is_empty() => {
            home.empty_dir = Some(EmptyDirVolumeSource::default())
        }
        claim_name => {
            home.persistent_volume_claim =
                Some(PersistentVolumeClaimVolumeSource { claim_name, read_only: None })
        }
    }
    let mut volumes = vec![
        mounted(HOME_VOLUME, intent.home(), home),
        mounted("scripts", "/var/jenkins/scripts", config_map(names.scripts(), 0o777)),
        mounted(
            "init-configuration",
            "/var/jenkins/init-configuration",
            config_map(names.init_configuration(), 0o644),
        ),
        mounted(
            "operator-credentials",
            "/var/jenkins/operator-credentials",
            secret(&names.credentials()),
        ),
    ];
    for (prefix, name, path) in [
        ("gs", &intent.groovy_secret, GROOVY.secret_path),
        ("casc", &intent.casc_secret, CASC.secret_path),
    ] {
        if !name.is_empty() {
            volumes.push(mounted(&format!("{prefix}-{name}"), path, secret(name)));
        }
    }
    volumes
}

fn mounted(name: &str, path: &str, source: Volume) -> (Volume, VolumeMount) {
    let mount = VolumeMount {
        name: name.into(),
        mount_path: path.into(),
        read_only: (name != HOME_VOLUME).then_some(true),
        ..VolumeMount::default()
    };
    (Volume { name: name.into(), ..source }, mount)
}

fn config_map(name: String, mode: i32) -> Volume {
    let source = ConfigMapVolumeSource {
        name,
        default_mode: Some(mode),
        ..ConfigMapVolumeSource::default()
    };
    Volume { config_map: Some(source), ..Volume::default() }
}

fn secret(name: &str) -> Volume {
    let source = SecretVolumeSource {
        secret_name: Some(name.into()),
        default_mode: Some(0o644),
        ..SecretVolumeSource::default()
    };
    Volume { secret: Some(source), ..Volume::default() }
}
