//! The volumes that every Jenkins Pod has, and where the Jenkins container mounts them.

use k8s_openapi::api::core::v1::{
    ConfigMapVolumeSource, EmptyDirVolumeSource, SecretVolumeSource, Volume, VolumeMount,
};

use crate::names::{HOME_VOLUME, Names};
use crate::pod::intent::Intent;

pub(super) const GROOVY_SECRETS_PATH: &str = "/var/jenkins/groovy-scripts-secrets";
pub(super) const CASC_SECRETS_PATH: &str = "/var/jenkins/configuration-as-code-secrets";

pub(crate) fn built_in(intent: &Intent, names: Names<'_>) -> Vec<(Volume, VolumeMount)> {
    let home = Volume { empty_dir: Some(EmptyDirVolumeSource::default()), ..Volume::default() };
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
        ("gs", &intent.groovy_secret, GROOVY_SECRETS_PATH),
        ("casc", &intent.casc_secret, CASC_SECRETS_PATH),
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
