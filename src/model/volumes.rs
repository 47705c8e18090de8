//! The volumes that every Jenkins Pod has, and where the Jenkins container mounts them.

use k8s_openapi::api::core::v1::{
    ConfigMapVolumeSource, EmptyDirVolumeSource, KeyToPath, PersistentVolumeClaimSpec,
    PersistentVolumeClaimVolumeSource, ProjectedVolumeSource, SecretProjection, SecretVolumeSource,
    VolumeMount, VolumeProjection,
};

use super::intent::Intent;
use super::script_types::{CASC, GROOVY};
use crate::k8s::types::{EphemeralVolumeSource, PersistentVolumeClaimTemplate, Volume};
use crate::spec::Container;
use crate::spec::layout::{HOME_VOLUME, HOOK_FILE, Layout, SCRIPTS_PATH};

const HOOKS_VOLUME: &str = "init-configuration";
const TMP_VOLUME: &str = "jenkube-tmp";

pub(crate) fn built_in(intent: &Intent, layout: &Layout) -> Vec<(Volume, VolumeMount)> {
    let (home, mount) = mounted(HOME_VOLUME, intent.home(), home(intent));
    let mut volumes = vec![
        (home, VolumeMount { sub_path: intent.sub_path(), ..mount }),
        mounted("scripts", SCRIPTS_PATH, config_map(layout.scripts(), 0o777)),
        mounted(
            HOOKS_VOLUME,
            "/var/jenkins/init-configuration",
            config_map(layout.init_configuration(), 0o644),
        ),
        mounted(
            "operator-credentials",
            "/var/jenkins/operator-credentials",
            credentials(intent, layout),
        ),
    ];
    for (prefix, name, more, path) in [
        ("gs", &intent.groovy_secret, &intent.more_groovy_secrets, GROOVY.secret_path),
        ("casc", &intent.casc_secret, &intent.more_casc_secrets, CASC.secret_path),
    ] {
        if !name.is_empty() {
            let source = if more.is_empty() { secret(name) } else { secrets(name, more) };
            volumes.push(mounted(&format!("{prefix}-{name}"), path, source));
        }
    }
    if intent.master.jenkins().is_some_and(lacks_tmp) {
        let tmp = Volume { empty_dir: Some(EmptyDirVolumeSource::default()), ..Volume::default() };
        volumes.push(mounted(TMP_VOLUME, "/tmp", tmp));
    }
    volumes
}

fn home(intent: &Intent) -> Volume {
    let declared = intent.master.home_volume.clone().unwrap_or_default();
    let mut volume = Volume::default();
    if !intent.home_claim.is_empty() {
        let claim_name = intent.home_claim.clone();
        volume.persistent_volume_claim =
            Some(PersistentVolumeClaimVolumeSource { claim_name, read_only: None });
    } else if let Some(ephemeral) = declared.ephemeral {
        let modes = ephemeral.access_modes.iter().map(|mode| format!("{mode:?}"));
        let spec = PersistentVolumeClaimSpec {
            access_modes: Some(modes.collect()),
            resources: Some(ephemeral.resources),
            storage_class_name: ephemeral.storage_class_name,
            ..PersistentVolumeClaimSpec::default()
        };
        let template = PersistentVolumeClaimTemplate { metadata: None, spec };
        volume.ephemeral = Some(EphemeralVolumeSource { volume_claim_template: Some(template) });
    } else {
        volume.empty_dir = Some(declared.empty_dir.unwrap_or_default());
    }
    volume
}

/// With the files `user` and `password`.
fn credentials(intent: &Intent, layout: &Layout) -> Volume {
    let admin = &intent.admin;
    if admin.existing_secret.is_empty() {
        return secret(&layout.credentials());
    }
    let files = admin.keys().into_iter().zip(["user", "password"]);
    let items =
        files.map(|(key, path)| KeyToPath { key: key.into(), path: path.into(), mode: None });
    let mut volume = secret(&admin.existing_secret);
    volume.secret.get_or_insert_default().items = Some(items.collect());
    volume
}

fn lacks_tmp(jenkins: &Container) -> bool {
    let is_tmp = |mount: &VolumeMount| mount.mount_path.trim_end_matches('/') == "/tmp";
    jenkins.has_read_only_root() && !jenkins.volume_mounts.iter().any(is_tmp)
}

/// Whether the command runs `init.sh`, which installs the plugins and the hook.
pub(crate) fn runs_init_script(jenkins: &Container) -> bool {
    let scripts = ["init.sh", "start.sh"].map(|name| format!("{SCRIPTS_PATH}/{name}"));
    let mut words = jenkins.command.iter().chain(&jenkins.args);
    words.any(|word| scripts.iter().any(|script| word.contains(script)))
}

/// Brings the hook that locks Jenkins into the home, where the command may not.
/// Not always, because root cannot make a mount point on every kind of home volume.
pub(crate) fn hook(intent: &Intent) -> Option<VolumeMount> {
    let jenkins = intent.master.jenkins()?;
    let clears_hooks = jenkins.env.iter().any(|it| it.name == "PRE_CLEAR_INIT_GROOVY_D");
    (clears_hooks || !runs_init_script(jenkins)).then(|| VolumeMount {
        name: HOOKS_VOLUME.into(),
        mount_path: format!("{}/init.groovy", intent.home().trim_end_matches('/')),
        sub_path: Some(HOOK_FILE.into()),
        read_only: Some(true),
        ..VolumeMount::default()
    })
}

fn mounted(name: &str, path: &str, source: Volume) -> (Volume, VolumeMount) {
    let mount = VolumeMount {
        name: name.into(),
        mount_path: path.into(),
        read_only: (![HOME_VOLUME, TMP_VOLUME].contains(&name)).then_some(true),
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

/// Several Secrets in one folder.
fn secrets(first: &String, more: &[String]) -> Volume {
    let sources = [first].into_iter().chain(more).map(|name| VolumeProjection {
        secret: Some(SecretProjection { name: name.clone(), ..SecretProjection::default() }),
        ..VolumeProjection::default()
    });
    let source =
        ProjectedVolumeSource { sources: Some(sources.collect()), default_mode: Some(0o644) };
    Volume { projected: Some(source), ..Volume::default() }
}
