//! The scripts that are due in a Jenkins that is ready.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::context::Context;
use super::state::{Configured, Memory, RanScript};
use super::{Action, Step};
use crate::digest::digest;
use crate::gather::Gather;
use crate::names::JENKINS_CONTAINER;
use crate::object::Object;
use crate::render::configuration::{self, BASE, CASC, ScriptSource};
use crate::render::live_script;
use crate::yaml;

struct Script<'a> {
    /// What the state notes of it once it has run.
    ran: RanScript,
    source: &'a ScriptSource<'a>,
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
    // A workload's container restarts within its Pod. What that start has run itself is skipped in Jenkins.
    let status = pod["status"]["containerStatuses"].item_where("name", JENKINS_CONTAINER);
    let restarts = status.and_then(|status| status["restartCount"].as_i64()).unwrap_or(0);
    if std::mem::replace(&mut configured.restarts, restarts) != restarts {
        configured.scripts.clear();
    }
    let (sources, mut scripts) = (configuration::sources(context.jenkins), Vec::new());
    let found = sources.iter().try_for_each(|source| {
        scripts.extend(scripts_in(context, source, manifests)?);
        Ok(())
    });
    if found.is_ok() {
        // A script that is taken out and put back runs again.
        configured.scripts.retain(|ran| scripts.iter().any(|script| script.ran.is_version_of(ran)));
    }
    // Configuration as Code overrides what runs before it, so it follows each change to that.
    let after_a_change = scripts.iter().skip_while(|it| configured.scripts.contains(&it.ran));
    let overriding: Vec<_> =
        after_a_change.filter(|it| it.ran.configuration_type == CASC.name).collect();
    configured.scripts.retain(|ran| overriding.iter().all(|script| script.ran != *ran));
    scripts.retain(|script| !configured.scripts.contains(&script.ran));

    // With no state at all, nothing but kubectl or Helm has ever managed this Jenkins.
    let is_housekeeping = !memory.exists();
    let mut due = scripts.into_iter().peekable();
    while let Some(Script { ran: script, source: origin, text, secret }) = due.next() {
        let source = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": { "name": script.source },
        });
        let groovy = live_script::wrap(origin, &script.name, text, secret);
        let action = Action::script(&script.configuration_type, &script.name, groovy);
        steps.push(Step::new(&source, action).housekeeping_if(is_housekeeping));
        let is_base = script.configuration_type == BASE.name;
        configured.scripts.retain(|ran| !script.is_version_of(ran));
        configured.scripts.push(script);
        // Base scripts can safely run twice. The user's may not, so each is noted at once.
        if due.peek().is_some_and(|next| next.ran.configuration_type == BASE.name) {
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

/// Kubernetes restarts a workload's Pod by itself, from a template that only a restart updates.
pub(super) fn unmounted_note(context: &Context<'_>, controller: &Value) -> Option<String> {
    let volumes = controller["spec"]["template"]["spec"]["volumes"].items();
    let mut names = configuration::sources(context.jenkins).into_iter().map(|it| it.config_map);
    let name = names.find(|name| volumes.iter().all(|it| it["configMap"]["name"] != *name))?;
    Some(format!(
        "The {}'s template does not mount the ConfigMap {name} until an edit restarts Jenkins. If \
         Kubernetes restarts it before that, its scripts and all later ones wait for `apply` or the \
         controller.",
        controller.kind()
    ))
}

impl RanScript {
    fn is_version_of(&self, other: &Self) -> bool {
        (&self.configuration_type, &self.source, &self.name)
            == (&other.configuration_type, &other.source, &other.name)
    }
}

/// In the byte order of their keys.
fn scripts_in<'a>(
    context: &Context<'a>,
    source: &'a ScriptSource<'a>,
    manifests: &'a [Value],
) -> Result<Vec<Script<'a>>, String> {
    let get = |kind, name| {
        context.get(kind, name).ok_or_else(|| format!("the {kind} {name} does not exist"))
    };
    let secret = (!source.secret.is_empty()).then(|| get("Secret", source.secret)).transpose()?;
    let rendered =
        manifests.iter().find(|it| it.kind() == "ConfigMap" && it.name() == source.config_map);
    let config_map = match rendered {
        Some(own) if !context.names().holds_user_data(own) => own,
        Some(empty) => context.get("ConfigMap", &source.config_map).unwrap_or(empty),
        None => get("ConfigMap", &source.config_map)?,
    };
    // The UID is a salt: whoever cannot read the Secret cannot test guesses against the digest.
    let salted = secret.map(|secret| yaml::to_json(&json!([secret.uid(), secret["data"]])));
    let by_key: BTreeMap<_, _> = config_map["data"]
        .fields()
        .filter(|(key, _)| source.script_type.endings.iter().any(|ending| key.ends_with(ending)))
        .gather();
    let scripts = by_key.into_iter().map(|(key, script)| Script {
        ran: RanScript {
            configuration_type: source.script_type.name.to_owned(),
            source: source.config_map.clone(),
            name: key.clone(),
            hash: digest(&[salted.as_deref().unwrap_or_default(), script.text()].concat()),
        },
        source,
        text: script.text(),
        secret,
    });
    Ok(scripts.collect())
}
