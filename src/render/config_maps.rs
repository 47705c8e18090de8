//! The ConfigMaps. Scripts are fixed text; what the user wrote reaches them only as data.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::configuration::SOURCES_FILE;
use super::{ManifestBuilder, base_scripts, configuration, inventory, script};
use crate::json::{Gather, compact, digest, is_blank, to_json};
use crate::spec::AuthorizationStrategy;
use crate::spec::layout::HOOK_FILE;
use crate::validate::ValidJenkins;

/// The ConfigMap entries for the named files of a folder under `scripts/`.
macro_rules! script_files {
    ($folder:literal: $($name:literal),+) => {
        [$(($name, include_str!(concat!("scripts/", $folder, "/", $name)))),+]
    };
}

/// On the scripts' ConfigMap: the [version](scripts_version) of the start scripts in it.
pub(crate) const SCRIPTS_ANNOTATION: &str = "jenkube.io/scripts";

/// The key with the image and the plugins, which a checkpoint keeps.
pub(crate) const RELEASE_FILE: &str = "release.json";

const START: [(&str, &str); 10] = script_files!("start":
    "start.sh", "certificates.sh", "init.sh", "home.sh", "checkpoints.sh", "way-back.sh", "plugins.sh",
    "run-script.sh", "launch.groovy", "paused.groovy"
);
const CHOOSER: [(&str, &str); 5] = script_files!("start":
    "plugins.groovy", "CatalogFile.groovy", "PluginTool.groovy", "Release.groovy", "Resolver.groovy"
);
const AT_START: &str = include_str!("scripts/configure/start.groovy");
const HOOK: &str = include_str!("scripts/start/hook.groovy");

/// A digest of all the code that a start runs. It is the same for every spec.
pub(crate) fn scripts_version() -> &'static str {
    static VERSION: LazyLock<String> = LazyLock::new(|| {
        let files = START.into_iter().chain(CHOOSER).map(|(_, text)| text);
        let parts =
            script::CONFIGURE.into_iter().chain([script::MOUNTED, script::INBOX, AT_START, HOOK]);
        digest(&String::from_iter(files.chain(parts)))
    });
    &VERSION
}

pub(super) fn all(jenkins: &ValidJenkins) -> impl Iterator<Item = Value> {
    let config_map = |owned| ManifestBuilder::new(jenkins, owned).with_scripts();
    let watched = [("watch".to_owned(), "true".to_owned())].into_iter().gather();
    let version =
        [(SCRIPTS_ANNOTATION.to_owned(), scripts_version().to_owned())].into_iter().gather();
    let spec = &jenkins.spec;
    let inline: Value = spec
        .configuration_as_code
        .inline
        .iter()
        .chain(&spec.groovy_scripts.inline)
        .map(|(name, text)| (name, text.as_str()))
        .gather();
    let inline = (!is_blank(&inline))
        .then(|| config_map(&inventory::INLINE_CONFIGURATION).with("data", inline));
    [
        config_map(&inventory::SCRIPTS).annotations(&version).with("data", scripts(jenkins)),
        config_map(&inventory::INIT_CONFIGURATION).with("data", init_configuration(jenkins)),
        config_map(&inventory::BASE_CONFIGURATION).with("data", base_scripts::all(jenkins)),
        ManifestBuilder::new(jenkins, &inventory::USER_CONFIGURATION).labels(&watched),
    ]
    .into_iter()
    .chain(inline)
    .map(|config_map| compact(config_map.build()))
}

pub(super) fn scripts(jenkins: &ValidJenkins) -> Value {
    let master = &jenkins.spec.master;
    let mut data = START.into_iter().gather::<Value>();
    data["inbox.groovy"] = script::INBOX.into();
    data["configure.groovy"] = (script::CONFIGURE.concat() + script::MOUNTED + AT_START).into();
    data["java-options"] = master.jenkins().map(|it| super::java_options::completed("", it)).into();
    data["jenkins-name"] = jenkins.name.as_str().into();
    data[RELEASE_FILE] = to_json(&jenkins.intent.release()).into();
    if let Some(group) = master.security_context.as_ref().and_then(|it| it.fs_group) {
        data["fs-group"] = group.to_string().into();
    }
    if jenkins.spec.lifecycle.allow_downgrade {
        data["allow-downgrade"] = "true".into();
    }
    if master.skip_plugins {
        let lines = master.base().iter().map(|plugin| format!("{}\n", plugin.name));
        data["preinstalled-plugins.txt"] = lines.collect::<String>().into();
        return data;
    }
    CHOOSER.into_iter().for_each(|(name, text)| data[name] = text.into());
    let lines = jenkins.intent.plugins().map(|plugin| match plugin.download_url.as_str() {
        "" => format!("{}:{}\n", plugin.name, plugin.version()),
        url => format!("{}:{}:{url}\n", plugin.name, plugin.version()),
    });
    data["plugins.txt"] = lines.collect::<String>().into();
    data["latest-plugins"] = (master.latest_plugins != Some(false)).to_string().into();
    data
}

fn init_configuration(jenkins: &ValidJenkins) -> Value {
    let mut data = json!({
        HOOK_FILE: HOOK,
        SOURCES_FILE: configuration::start_list(jenkins, configuration::sources(jenkins), &[]),
    });
    if jenkins.intent.authorization_strategy == AuthorizationStrategy::CreateUser {
        data["create-user"] = "true".into();
    }
    // It says "false" too, because an apply cannot remove a key that kubectl or Helm has applied.
    if let Some(from) = jenkins.spec.restore_from() {
        data["paused"] = from.paused.to_string().into();
    }
    data
}
