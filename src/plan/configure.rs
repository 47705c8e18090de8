//! The scripts that are due in a Jenkins that is ready.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::context::Context;
use super::state::{Configured, Memory, RanScript};
use super::{Action, Step};
use crate::digest::digest;
use crate::names::JENKINS_CONTAINER;
use crate::object::Object;
use crate::render::live_script;
use crate::spec::Customization;
use crate::yaml;

pub(super) const BASE: &str = "base-groovy";

struct Script<'a> {
    /// What the state notes of it once it has run.
    ran: RanScript,
    text: &'a str,
    secret: Option<&'a Value>,
}

/// Adds the steps for scripts that have not run in this Pod as they are now. It stops, and says so,
/// at a ConfigMap or Secret that does not exist: later scripts may rely on that one's.
pub(super) fn scripts(
    context: &Context<'_>,
    pod: &Value,
    manifests: &[Value],
    memory: &mut Memory<'_>,
    steps: &mut Vec<Step>,
) -> Result<(), String> {
    let mut configured = memory
        .configured_before(pod)
        .cloned()
        .unwrap_or(Configured { pod_uid: pod.uid().to_owned(), ..Configured::default() });
    // Some base settings live in memory only, and a workload's container restarts within its Pod.
    let status = pod["status"]["containerStatuses"].item_where("name", JENKINS_CONTAINER);
    let restarts = status.and_then(|status| status["restartCount"].as_i64()).unwrap_or(0);
    if std::mem::replace(&mut configured.restarts, restarts) != restarts {
        configured.scripts.retain(|ran| ran.configuration_type != BASE);
    }
    let base_name = context.names().base_configuration();
    let base = manifests.iter().filter(|manifest| manifest.name() == base_name);
    let mut scripts: Vec<_> =
        base.flat_map(|base| scripts_in(base, BASE, &[".groovy"], None)).collect();
    let spec = &context.jenkins.spec;
    let user_kinds = [
        (&spec.configuration_as_code, "user-casc", &[".yaml", ".yml"][..]),
        (&spec.groovy_scripts, "user-groovy", &[".groovy"]),
    ];
    let found = user_kinds.into_iter().try_for_each(|(declared, kind, endings)| {
        user_scripts(context, declared, kind, endings, &mut scripts)
    });
    if found.is_ok() {
        // A script that is taken out and put back runs again.
        configured.scripts.retain(|ran| scripts.iter().any(|script| script.ran.is_version_of(ran)));
    }
    scripts.retain(|script| !configured.scripts.contains(&script.ran));

    // With no state at all, nothing but kubectl or Helm has ever managed this Jenkins.
    let is_housekeeping = !memory.exists();
    let mut due = scripts.into_iter().peekable();
    while let Some(Script { ran: script, text, secret }) = due.next() {
        let source = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": { "name": script.source },
        });
        let action = Action::RunScript {
            script_type: script.configuration_type.clone(),
            key: script.name.clone(),
            groovy: live_script::wrap(&script.configuration_type, text, secret),
        };
        steps.push(Step::new(&source, action).housekeeping_if(is_housekeeping));
        let is_base = script.configuration_type == BASE;
        configured.scripts.retain(|ran| !script.is_version_of(ran));
        configured.scripts.push(script);
        // Base scripts can safely run twice. The user's may not, so each is noted at once.
        if due.peek().is_some_and(|next| next.ran.configuration_type == BASE) {
            continue;
        }
        if is_base {
            configured.base_time = context.now();
        }
        if found.is_ok() && due.peek().is_none() {
            configured.user_time = context.now();
        }
        memory.state.configured = Some(configured.clone());
        steps.extend(memory.save(context));
    }
    memory.state.configured = Some(configured);
    steps.extend(memory.save(context));
    found
}

impl RanScript {
    fn is_version_of(&self, other: &Self) -> bool {
        (&self.configuration_type, &self.source, &self.name)
            == (&other.configuration_type, &other.source, &other.name)
    }
}

fn user_scripts<'a>(
    context: &Context<'a>,
    declared: &Customization,
    kind: &str,
    endings: &[&str],
    scripts: &mut Vec<Script<'a>>,
) -> Result<(), String> {
    let missing = |kind: &str, name: &str| format!("the {kind} {name} does not exist");
    let secret = match declared.secret.name.as_str() {
        "" => None,
        name => Some(context.get("Secret", name).ok_or_else(|| missing("Secret", name))?),
    };
    let implied = context.names().user_configuration();
    let mut seen = BTreeSet::new();
    let listed = declared.configurations.iter().map(|reference| &reference.name).chain([&implied]);
    for name in listed.filter(|name| seen.insert(*name)) {
        match context.get("ConfigMap", name) {
            Some(config_map) => scripts.extend(scripts_in(config_map, kind, endings, secret)),
            None if *name == implied => {}
            None => return Err(missing("ConfigMap", name)),
        }
    }
    Ok(())
}

/// In the byte order of their keys.
fn scripts_in<'a>(
    config_map: &'a Value,
    kind: &str,
    endings: &[&str],
    secret: Option<&'a Value>,
) -> Vec<Script<'a>> {
    // The UID is a salt: whoever cannot read the Secret cannot test guesses against the digest.
    let salted = secret.map(|secret| yaml::to_json(&json!([secret.uid(), secret["data"]])));
    let by_key: BTreeMap<_, _> = config_map["data"]
        .fields()
        .filter(|(key, _)| endings.iter().any(|ending| key.ends_with(ending)))
        .collect();
    let scripts = by_key.into_iter().map(|(key, script)| Script {
        ran: RanScript {
            configuration_type: kind.to_owned(),
            source: config_map.name().to_owned(),
            name: key.clone(),
            hash: digest(&[salted.as_deref().unwrap_or_default(), script.text()].concat()),
        },
        text: script.text(),
        secret,
    });
    scripts.collect()
}
