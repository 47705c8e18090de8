//! What is done in a Jenkins that is ready: an API token, then scripts.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::context::Context;
use super::state::{Configured, Memory, RanScript};
use super::step::precondition;
use super::{Action, Step};
use crate::digest::digest;
use crate::names::JENKINS_CONTAINER;
use crate::object::{Object, is_blank};
use crate::spec::{AuthorizationStrategy, Customization};
use crate::yaml;

/// On the credentials Secret, so that the token and its Pod are stored in one write.
const TOKEN_POD_ANNOTATION: &str = "jenkube.io/token-pod-uid";
const BASE: &str = "base-groovy";

pub(super) fn token(context: &Context<'_>, pod: &Value) -> Option<Step> {
    if context.jenkins.intent.authorization_strategy != AuthorizationStrategy::CreateUser {
        return None;
    }
    let name = context.names().credentials();
    let absent = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": name } });
    let secret = context.get("Secret", &name).unwrap_or(&absent);
    let minted = BASE64_STANDARD.decode(secret["data"]["tokenCreationTime"].text()).ok();
    let minted =
        minted.and_then(|bytes| String::from_utf8(bytes).ok()?.trim().parse::<Timestamp>().ok());
    let is_other_pod = match secret.metadata("annotations")[TOKEN_POD_ANNOTATION].as_str() {
        Some(uid) => uid != pod.uid(),
        // The operator's token: clocks differ, but they are all there is.
        None => pod.metadata("creationTimestamp").timestamp() > minted,
    };
    let reason = match minted {
        _ if is_blank(&secret["data"]["token"]) => "there is none",
        None => "its age is unknown",
        Some(_) if is_other_pod => "the Pod is newer than the token",
        Some(_) => return None,
    };
    let mut patch = precondition(secret, "resourceVersion");
    patch["metadata"]["annotations"] = json!({ TOKEN_POD_ANNOTATION: pod.uid() });
    if let Some(now) = context.now() {
        patch["data"] = json!({ "tokenCreationTime": BASE64_STANDARD.encode(now.to_string()) });
    }
    Some(Step::new(secret, Action::MintToken { patch }).because(reason))
}

/// Adds the steps for scripts that have not run in this Pod as they are now. Returns false if it
/// had to stop at a ConfigMap or Secret that does not exist: later scripts may rely on that one's.
pub(super) fn scripts(
    context: &Context<'_>,
    pod: &Value,
    manifests: &[Value],
    memory: &mut Memory<'_>,
    steps: &mut Vec<Step>,
) -> bool {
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
        base.flat_map(|base| scripts_in(base, BASE, &[".groovy"], "")).collect();
    let spec = &context.jenkins.spec;
    let is_complete =
        user_scripts(
            context,
            &spec.configuration_as_code,
            "user-casc",
            &[".yaml", ".yml"],
            &mut scripts,
        ) && user_scripts(context, &spec.groovy_scripts, "user-groovy", &[".groovy"], &mut scripts);
    if is_complete {
        // A script that is taken out and put back runs again.
        configured.scripts.retain(|ran| scripts.iter().any(|script| script.is_version_of(ran)));
    }
    scripts.retain(|script| !configured.scripts.contains(script));

    // With no state at all, nothing but kubectl or Helm has ever managed this Jenkins.
    let is_housekeeping = !memory.exists();
    let mut due = scripts.into_iter().peekable();
    while let Some(script) = due.next() {
        let source = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": { "name": script.source },
        });
        let action = Action::RunScript {
            script_type: script.configuration_type.clone(),
            key: script.name.clone(),
        };
        steps.push(Step::new(&source, action).housekeeping_if(is_housekeeping));
        let is_base = script.configuration_type == BASE;
        configured.scripts.retain(|ran| !script.is_version_of(ran));
        configured.scripts.push(script);
        // Base scripts can safely run twice. The user's may not, so each is noted at once.
        if due.peek().is_some_and(|next| next.configuration_type == BASE) {
            continue;
        }
        if is_base {
            configured.base_time = context.now();
        }
        if is_complete && due.peek().is_none() {
            configured.user_time = context.now();
        }
        memory.state.configured = Some(configured.clone());
        steps.extend(memory.save(context));
    }
    memory.state.configured = Some(configured);
    steps.extend(memory.save(context));
    is_complete
}

impl RanScript {
    fn is_version_of(&self, other: &Self) -> bool {
        (&self.configuration_type, &self.source, &self.name)
            == (&other.configuration_type, &other.source, &other.name)
    }
}

fn user_scripts(
    context: &Context<'_>,
    declared: &Customization,
    kind: &str,
    endings: &[&str],
    scripts: &mut Vec<RanScript>,
) -> bool {
    let secret = match (declared.secret.name.as_str(), context.get("Secret", &declared.secret.name))
    {
        ("", _) => String::new(),
        // The UID is a salt: whoever cannot read the Secret cannot test guesses against the digest.
        (_, Some(secret)) => yaml::to_json(&json!([secret.uid(), secret["data"]])),
        (_, None) => return false,
    };
    let implied = context.names().user_configuration();
    let mut seen = std::collections::BTreeSet::new();
    let listed = declared.configurations.iter().map(|reference| &reference.name).chain([&implied]);
    for name in listed.filter(|name| seen.insert(*name)) {
        match context.get("ConfigMap", name) {
            Some(config_map) => scripts.extend(scripts_in(config_map, kind, endings, &secret)),
            None if *name == implied => {}
            None => return false,
        }
    }
    true
}

/// In the byte order of their keys.
fn scripts_in(config_map: &Value, kind: &str, endings: &[&str], secret: &str) -> Vec<RanScript> {
    let by_key: BTreeMap<_, _> = config_map["data"]
        .fields()
        .filter(|(key, _)| endings.iter().any(|ending| key.ends_with(ending)))
        .collect();
    let scripts = by_key.into_iter().map(|(key, script)| RanScript {
        configuration_type: kind.to_owned(),
        source: config_map.name().to_owned(),
        name: key.clone(),
        hash: digest(&[secret, script.text()].concat()),
    });
    scripts.collect()
}
