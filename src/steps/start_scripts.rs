//! Keeps a Pod that Kubernetes starts again by itself on scripts that have worked.

use serde_json::{Value, json};

use crate::json::{Gather, ValueExt, to_json};
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::live::LiveWorkload;
use crate::observe::snapshot::Scope;
use crate::render::config_maps::{RELEASE_FILE, SCRIPTS_ANNOTATION, scripts_version};
use crate::render::configuration::{self, SOURCES_FILE};
use crate::render::inventory::SCRIPTS;

pub(crate) const PENDING: &str =
    "The start scripts of this release of jenkube arrive with the next restart.";
/// Files that no start depends on, or that only follow an edit which needs no restart.
const NEVER_HELD: [&str; 3] = ["run-script.sh", "allow-downgrade", "paused"];
/// A ConfigMap holds 1 MiB.
const LARGEST_DATA: usize = 1_000_000;

/// Whether another release of jenkube, or the operator, wrote the start scripts in the cluster.
pub(crate) fn are_outdated(context: &Context<'_>) -> bool {
    let is_other =
        |live: &Value| live.metadata("annotations")[SCRIPTS_ANNOTATION] != scripts_version();
    context.scope() == Scope::Cluster
        && !context.is_applied_as_manifests()
        && context.get_owned(&SCRIPTS).is_some_and(is_other)
}

/// Gives the two ConfigMaps of the start their live content, until a restart has rehearsed the new.
pub(super) fn hold(context: &Context<'_>, manifests: &mut [Value]) {
    let layout = context.layout();
    let names = [layout.scripts(), layout.init_configuration()];
    let reads_sources = reads_sources(context);
    for wanted in manifests.iter_mut().filter(|it| is_config_map(it, &names)) {
        let Some(live) = context.counterpart(wanted) else { continue };
        let is_held =
            |key: &str| !NEVER_HELD.contains(&key) && (key != SOURCES_FILE || !reads_sources);
        let held =
            live["data"].fields().filter(|(key, _)| is_held(key) && !configuration::is_copy(key));
        let fresh = wanted["data"].fields().filter(|(key, _)| !is_held(key));
        wanted["data"] = held.chain(fresh).map(|(key, file)| (key, file.clone())).gather();
        let version = live.metadata("annotations").get(SCRIPTS_ANNOTATION);
        let metadata = wanted["metadata"].as_object_mut();
        metadata.map(|it| match version {
            Some(version) => {
                it.insert("annotations".into(), json!({ SCRIPTS_ANNOTATION: version }))
            }
            None => it.remove("annotations"),
        });
    }
}

/// An image that is held or pending is not the one that a checkpoint of the running Pod is of.
pub(super) fn keep_the_release(context: &Context<'_>, manifests: &mut [Value]) {
    let live = context.get_owned(&SCRIPTS).filter(|_| !context.is_applied_as_manifests());
    let Some(release) = live.and_then(|live| live["data"].get(RELEASE_FILE)) else { return };
    let name = [context.layout().scripts()];
    for wanted in manifests.iter_mut().filter(|it| is_config_map(it, &name)) {
        wanted["data"][RELEASE_FILE] = release.clone();
    }
}

fn is_config_map(manifest: &Value, names: &[String]) -> bool {
    manifest.kind() == Kind::CONFIG_MAP.name && names.iter().any(|name| manifest.name() == name)
}

/// Whether the scripts in the cluster know the list of sources as this release writes it.
fn reads_sources(context: &Context<'_>) -> bool {
    context.get_owned(&SCRIPTS).is_none_or(|live| live["data"]["configure.groovy"].is_string())
}

/// The ConfigMaps with configuration that a Pod from the present template would not mount.
pub(crate) fn unmounted(context: &Context<'_>, live: &LiveWorkload<'_>) -> Vec<String> {
    let Some(template) = live.template().or(live.pod) else { return Vec::new() };
    let volumes = template["spec"]["volumes"].items();
    let names = configuration::sources(context.jenkins).into_iter().map(|it| it.config_map);
    let mut names = Vec::from_iter(names);
    names.retain(|name| volumes.iter().all(|volume| volume["configMap"]["name"] != *name));
    names
}

/// Copies the files of each unmounted ConfigMap into one that is mounted, since a new mount would
/// take a restart. Returns a note if they do not fit.
pub(super) fn copy_unmounted(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    manifests: &mut [Value],
) -> Option<String> {
    let unmounted = unmounted(context, live);
    let first = unmounted.first()?;
    if context.scope() != Scope::Cluster
        || context.is_applied_as_manifests()
        || !reads_sources(context)
    {
        return None;
    }
    let rendered = |name: &String| {
        let manifest = manifests.iter().find(|it| is_config_map(it, std::slice::from_ref(name)));
        manifest.filter(|it| !context.policy(it).holds_user_data())
    };
    let found =
        unmounted.iter().filter_map(|name| rendered(name).or(context.get(Kind::CONFIG_MAP, name)));
    let copies = configuration::copies(context.jenkins, &Vec::from_iter(found));
    let name = [context.layout().init_configuration()];
    let data = &mut manifests.iter_mut().find(|it| is_config_map(it, &name))?["data"];
    if to_json(&copies).len() + to_json(data).len() > LARGEST_DATA {
        return Some(format!(
            "The Pod mounts the ConfigMap {first} only after a restart. If Kubernetes replaces the \
             Pod before that, all of your scripts wait for `apply` or the controller."
        ));
    }
    copies.fields().for_each(|(key, file)| data[key] = file.clone());
    None
}
