//! The scripts that configure Jenkins: where they come from, in which order, and how a Pod gets them.
//!
//! Their mounts are no part of the intent, because an adapter applies a change to the running Jenkins.

use serde_json::{Value, json};

use crate::json::{DIGEST_PREFIX, Gather, ValueExt, compact, digest, to_json, to_pretty_json};
use crate::model::script_types::{BASE, CASC, GROOVY, ScriptType};
use crate::spec::Customization;
use crate::spec::layout::{CONFIGURATION_VOLUME_PREFIX, JENKINS_CONTAINER};
use crate::validate::ValidJenkins;

const MOUNTS_PATH: &str = "/var/jenkins/jenkube";
/// Where the ConfigMap with the start-up hook is mounted.
const HOOKS_PATH: &str = "/var/jenkins/init-configuration";
/// The key of [`start_list`] in that ConfigMap.
pub(crate) const SOURCES_FILE: &str = "sources.json";
const COPY_MARK: &str = ".copy-";

/// The scripts of one type in one ConfigMap.
pub(crate) struct ScriptSource {
    pub(crate) script_type: &'static ScriptType,
    pub(crate) config_map: String,
    /// The names of the Secrets that they may read.
    pub(crate) secrets: Vec<String>,
}

/// In the order in which they run.
pub(crate) fn sources(jenkins: &ValidJenkins) -> Vec<ScriptSource> {
    let layout = &jenkins.layout;
    let spec = &jenkins.spec;
    let mut sources = vec![ScriptSource {
        script_type: &BASE,
        config_map: layout.base_configuration(),
        secrets: Vec::new(),
    }];
    for (script_type, declared) in
        [(&CASC, &spec.configuration_as_code), (&GROOVY, &spec.groovy_scripts)]
    {
        let listed = declared.configurations.iter().map(|reference| reference.name.clone());
        let inline = (!declared.inline.is_empty()).then(|| layout.inline_configuration());
        let mut seen = std::collections::BTreeSet::new();
        let config_maps = listed.chain(inline).chain([layout.user_configuration()]);
        sources.extend(config_maps.filter(|name| seen.insert(name.clone())).map(|config_map| {
            ScriptSource { script_type, config_map, secrets: declared.secret_names() }
        }));
    }
    sources
}

/// Those of Configuration as Code.
pub(crate) fn bundle_sources(jenkins: &ValidJenkins) -> Vec<ScriptSource> {
    sources(jenkins).into_iter().filter(|it| it.script_type.name == CASC.name).collect()
}

/// What the start-up hook goes through. The ConfigMaps in `copied` are read from their copies.
pub(super) fn start_list(
    jenkins: &ValidJenkins,
    sources: Vec<ScriptSource>,
    copied: &[&Value],
) -> String {
    let implied = jenkins.layout.user_configuration();
    let entries = sources.into_iter().map(|ScriptSource { script_type, config_map, .. }| {
        let mut entry = json!({
            "type": script_type.name,
            "endings": script_type.endings,
            "secretPath": script_type.secret_path,
            "path": format!("{MOUNTS_PATH}/{config_map}"),
            "mayBeEmpty": config_map == implied,
            "source": config_map,
        });
        if copied.iter().any(|it| it.name() == config_map) {
            let suffix = copy_suffix(&config_map);
            entry["endings"] =
                script_type.endings.iter().map(|it| format!("{it}{suffix}")).collect();
            entry["path"] = HOOKS_PATH.into();
            entry["suffix"] = suffix.into();
        }
        entry
    });
    to_pretty_json(&entries.collect())
}

/// The entries for the hook's ConfigMap that stand in for the mounts of `config_maps`.
pub(crate) fn copies(jenkins: &ValidJenkins, config_maps: &[&Value]) -> Value {
    let mut data = json!({ SOURCES_FILE: start_list(jenkins, sources(jenkins), config_maps) });
    for ScriptSource { script_type, config_map, .. } in sources(jenkins) {
        let found = config_maps.iter().filter(|it| it.name() == config_map);
        for (key, text) in found.flat_map(|it| it["data"].fields()) {
            if script_type.endings.iter().any(|ending| key.ends_with(ending)) {
                data[format!("{key}{}", copy_suffix(&config_map))] = text.clone();
            }
        }
    }
    data
}

pub(crate) fn is_copy(key: &str) -> bool {
    key.contains(COPY_MARK)
}

fn copy_suffix(config_map: &str) -> String {
    format!("{COPY_MARK}{}", short_digest(config_map))
}

/// It stands for a ConfigMap's name, which may be too long for a volume's, or have dots.
fn short_digest(config_map: &str) -> String {
    digest(config_map)[DIGEST_PREFIX.len()..][..12].into()
}

/// With `optional`, a template that lags behind the spec can start although a ConfigMap is gone.
pub(super) fn mount(template: &mut Value, jenkins: &ValidJenkins, optional: bool) {
    let implied = jenkins.layout.user_configuration();
    // Mounting it later would take a restart.
    let inline = jenkins.layout.inline_configuration();
    let config_maps: std::collections::BTreeSet<_> =
        sources(jenkins).into_iter().map(|it| it.config_map).chain([inline.clone()]).gather();
    let push = |list: &mut Value, item| {
        list.as_array_mut().into_iter().zip([item]).for_each(|(list, item)| list.push(item))
    };
    for config_map in config_maps {
        let name = format!("{CONFIGURATION_VOLUME_PREFIX}{}", short_digest(&config_map));
        let mut source = json!({ "name": config_map });
        if optional || config_map == implied || config_map == inline {
            source["optional"] = true.into();
        }
        push(&mut template["spec"]["volumes"], json!({ "name": name, "configMap": source }));
        let containers = template["spec"]["containers"].as_array_mut().into_iter().flatten();
        for container in
            containers.filter(|container| container["name"].text() == JENKINS_CONTAINER)
        {
            let path = format!("{MOUNTS_PATH}/{config_map}");
            push(
                &mut container["volumeMounts"],
                json!({ "name": name, "mountPath": path, "readOnly": true }),
            );
        }
    }
}

/// Of what only a start applies, which is the user's Groovy. `None` when there is none.
pub(super) fn settings_digest(jenkins: &ValidJenkins) -> Option<String> {
    let Customization { configurations, inline, .. } = &jenkins.spec.groovy_scripts;
    let scripts = compact(json!({ "configurations": configurations, "inline": inline }));
    scripts.fields().next().map(|_| digest(&to_json(&scripts)))
}
