//! The scripts that configure Jenkins: where they come from, in which order, and how a Pod gets them.
//!
//! Their mounts are no part of the intent, because an adapter applies a change to the running Jenkins.

use serde_json::{Value, json};

use crate::json::gather::Gather;
use crate::json::{DIGEST_PREFIX, ValueExt, compact, digest, to_json, to_pretty_json};
use crate::model::script_types::{BASE, CASC, GROOVY, ScriptType};
use crate::spec::Customization;
use crate::spec::layout::{CONFIGURATION_VOLUME_PREFIX, JENKINS_CONTAINER};
use crate::validate::ValidJenkins;

const MOUNTS_PATH: &str = "/var/jenkins/jenkube";

/// The scripts of one type in one ConfigMap.
pub(crate) struct ScriptSource<'a> {
    pub(crate) script_type: &'static ScriptType,
    pub(crate) config_map: String,
    /// The name of the Secret that they may read, or "".
    pub(crate) secret: &'a str,
}

/// In the order in which they run.
pub(crate) fn sources(jenkins: &ValidJenkins) -> Vec<ScriptSource<'_>> {
    let layout = &jenkins.layout;
    let spec = &jenkins.spec;
    let mut sources = vec![ScriptSource {
        script_type: &BASE,
        config_map: layout.base_configuration(),
        secret: "",
    }];
    for (script_type, declared) in
        [(&CASC, &spec.configuration_as_code), (&GROOVY, &spec.groovy_scripts)]
    {
        let listed = declared.configurations.iter().map(|reference| reference.name.clone());
        let inline = (!declared.inline.is_empty()).then(|| layout.inline_configuration());
        let mut seen = std::collections::BTreeSet::new();
        let config_maps = listed.chain(inline).chain([layout.user_configuration()]);
        sources.extend(config_maps.filter(|name| seen.insert(name.clone())).map(|config_map| {
            ScriptSource { script_type, config_map, secret: &declared.secret.name }
        }));
    }
    sources
}

/// What the start-up hook goes through.
pub(super) fn start_list(jenkins: &ValidJenkins) -> String {
    let implied = jenkins.layout.user_configuration();
    let entries =
        sources(jenkins).into_iter().map(|ScriptSource { script_type, config_map, .. }| {
            json!({
                "type": script_type.name,
                "endings": script_type.endings,
                "secretPath": script_type.secret_path,
                "path": format!("{MOUNTS_PATH}/{config_map}"),
                "mayBeEmpty": config_map == implied,
                "source": config_map,
            })
        });
    to_pretty_json(&entries.collect())
}

/// With `optional`, a template that lags behind the spec can start although a ConfigMap is gone.
pub(super) fn mount(template: &mut Value, jenkins: &ValidJenkins, optional: bool) {
    let implied = jenkins.layout.user_configuration();
    // Mounting it later would take a restart.
    let inline = optional.then(|| jenkins.layout.inline_configuration());
    let config_maps: std::collections::BTreeSet<_> =
        sources(jenkins).into_iter().map(|it| it.config_map).chain(inline).gather();
    let push = |list: &mut Value, item| {
        list.as_array_mut().into_iter().zip([item]).for_each(|(list, item)| list.push(item))
    };
    for config_map in config_maps {
        // A ConfigMap's name may be too long for a volume's, or have dots.
        let name = format!(
            "{CONFIGURATION_VOLUME_PREFIX}{}",
            &digest(&config_map)[DIGEST_PREFIX.len()..][..12]
        );
        let mut source = json!({ "name": config_map });
        if optional || config_map == implied {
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

/// Of everything in the spec that a start applies. `None` when all of it is at its default.
pub(super) fn settings_digest(jenkins: &ValidJenkins) -> Option<String> {
    let spec = &jenkins.spec;
    let scripts = |declared: &Customization| {
        compact(json!({ "configurations": declared.configurations, "inline": declared.inline }))
    };
    let port = |declared: i32, (_, default): (&str, i32)| {
        (![0, default].contains(&declared)).then_some(declared)
    };
    let settings = compact(json!({
        "casc": scripts(&spec.configuration_as_code),
        "groovy": scripts(&spec.groovy_scripts),
        "disableCsrf": spec.master.disable_csrf_protection.then_some(true),
        "httpPort": port(spec.service.port, crate::spec::layout::HTTP_PORT),
        "agentPort": port(spec.slave_service.port, crate::spec::layout::AGENT_PORT),
        "domain": Some(&jenkins.cluster_domain).filter(|domain| *domain != "cluster.local"),
    }));
    settings.fields().next().map(|_| digest(&to_json(&settings)))
}
