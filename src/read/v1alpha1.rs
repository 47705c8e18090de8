//! Rewrites older resources as `v1alpha2`. It works on nodes, so later diagnostics still point
//! into the user's file.

use std::collections::BTreeSet;

use serde_json::json;

use super::V1ALPHA1;
use crate::diagnostic::{Code, quoted};
use crate::spec::BASE_PLUGINS;
use crate::spec::layout::{API_VERSION, JENKINS_CONTAINER, Layout};
use crate::yaml::{Entry, Node, Place, Span};

/// Fields of the Jenkins container that `v1alpha1` keeps directly under `master`.
const CONTAINER_FIELDS: [&str; 15] = [
    "name",
    "image",
    "imagePullPolicy",
    "resources",
    "command",
    "args",
    "workingDir",
    "ports",
    "env",
    "envFrom",
    "volumeMounts",
    "livenessProbe",
    "readinessProbe",
    "lifecycle",
    "securityContext",
];
const DEFAULT_IMAGE: &str = "jenkins/jenkins:lts";
const DEFAULT_PLUGIN: (&str, &str) = ("simple-theme-plugin", "0.5.1");

/// Parts of the wrong shape are passed on as they are, for the typed reader to report.
pub(super) fn upgrade(root: &Place<'_>) -> Node {
    let resource = block(root);
    let is_v1alpha1 = resource.text_of("apiVersion") == V1ALPHA1;
    let at_spec = root.key("spec");
    let at_master = root.key("spec").key("master");
    let mut spec = block(&at_spec);
    let mut master = block(&at_master);
    let is_current = !is_v1alpha1 && master.entry("masterAnnotations").is_none();
    if is_current {
        return resource;
    }
    if master.is_map() {
        master = rename_annotations(master, &at_master, is_v1alpha1);
        if is_v1alpha1 {
            master = flatten_plugins(gather_container(&master), &at_master);
        }
    }
    if spec.is_map() {
        spec = spec.with("master", master);
        if is_v1alpha1 {
            spec = name_user_configuration(
                convert_seed_keys(spec, &at_spec),
                block(&root.key("metadata")).text_of("name"),
            );
        }
    }
    match resource.entry("apiVersion") {
        Some(old) if is_v1alpha1 => resource
            .with("apiVersion", Node::string(API_VERSION, old.value.span))
            .with("spec", spec),
        _ => resource.with("spec", spec),
    }
}

/// The node at a place, or an empty map when there is none.
fn block(at: &Place<'_>) -> Node {
    let node = at.node().filter(|node| !node.is_null()).cloned();
    node.unwrap_or_else(|| Node::map(Vec::new(), at.span()))
}

/// `v1alpha2` kept the name `masterAnnotations` until the operator's release 0.5.
fn rename_annotations(master: Node, at: &Place<'_>, is_v1alpha1: bool) -> Node {
    let renamed = master.without(&["masterAnnotations"]);
    let Some(old) = master.get("masterAnnotations") else { return renamed };
    if !is_v1alpha1 {
        at.key("masterAnnotations")
            .on_key()
            .warning(Code::Deprecated, "`masterAnnotations` is now called `annotations`")
            .help("rename it, or run `jenkube convert`");
    }
    match master.get("annotations") {
        None => renamed.with("annotations", old.clone()),
        Some(new) if new.is_map() && old.is_map() => renamed
            .with("annotations", Node::map([new.entries(), old.entries()].concat(), new.span)),
        Some(_) => master,
    }
}

fn gather_container(master: &Node) -> Node {
    let sidecars = master.get("containers");
    if sidecars.is_some_and(|sidecars| !sidecars.is_list()) {
        return master.without(&CONTAINER_FIELDS);
    }
    let fields = master.entries().iter().filter(|entry| CONTAINER_FIELDS.contains(&&*entry.key));
    let mut jenkins = Node::map(fields.cloned().collect(), master.span)
        .with("name", Node::string(JENKINS_CONTAINER, master.span));
    if jenkins.get("image").is_none() {
        jenkins = jenkins.with("image", Node::string(DEFAULT_IMAGE, master.span));
    }
    let containers = [&[jenkins][..], sidecars.map_or(&[][..], Node::items)].concat();
    master.without(&CONTAINER_FIELDS).with("containers", Node::list(containers, master.span))
}

fn flatten_plugins(mut master: Node, at: &Place<'_>) -> Node {
    let span = master.span;
    if master.get("plugins").is_none() {
        master = master.with("plugins", Node::list(vec![plugin(DEFAULT_PLUGIN, span)], span));
    }
    for key in ["basePlugins", "plugins"] {
        if let Some(map) = master.get(key).filter(|node| node.is_map()) {
            master = master.with(key, Node::list(listed_plugins(map, &at.key(key)), map.span));
        }
    }
    complete_base_plugins(master, &at.key("basePlugins"))
}

/// Each `name:version` key and each dependency listed under it, once.
fn listed_plugins(map: &Node, at: &Place<'_>) -> Vec<Node> {
    let mut listed = Vec::new();
    for entry in map.entries() {
        listed.push((&*entry.key, entry.key_span));
        let dependencies = entry.value.items().iter();
        listed.extend(dependencies.clone().filter_map(|item| Some((item.text()?, item.span))));
        let is_list_of_text =
            entry.value.is_list() && dependencies.clone().all(|item| item.text().is_some());
        if !is_list_of_text && !entry.value.is_null() {
            let message = format!(
                "the dependencies of {} must be a list of `name:version`",
                quoted(&entry.key)
            );
            at.key(&entry.key).error(Code::WrongType, message);
        }
    }
    crate::json::sort_by(&mut listed, |(_, a), (_, b)| a.start.cmp(&b.start));
    let mut seen = BTreeSet::new();
    let first_mentions = listed.into_iter().filter(|(text, _)| seen.insert(*text));
    first_mentions
        .map(|(text, span)| plugin(text.split_once(':').unwrap_or((text, "")), span))
        .collect()
}

/// `v1alpha2` wants all six base plugins together. Where the user pinned one elsewhere, that holds.
fn complete_base_plugins(master: Node, at: &Place<'_>) -> Node {
    let [base, others] =
        ["basePlugins", "plugins"].map(|key| master.get(key).map_or(&[][..], Node::items));
    let named = |list: &[Node], name: &str| {
        list.iter().find(|plugin| plugin.text_of("name") == name).cloned()
    };
    let is_malformed = master.get("basePlugins").is_some_and(|declared| !declared.is_list());
    let pins_none =
        base.is_empty() && BASE_PLUGINS.iter().all(|name| named(others, name).is_none());
    if is_malformed || pins_none {
        return master;
    }
    let lacking = BASE_PLUGINS.into_iter().filter(|name| named(base, name).is_none());
    let added = lacking.map(|name| {
        named(others, name).unwrap_or_else(|| {
            at.warning(
                Code::MissingPlugin,
                format!("`{name}` is a base plugin in v1alpha2, so it is added"),
            )
            .help("list it to choose its version");
            Node::from_value(&json!({ "name": name }), at.span())
        })
    });
    master.with("basePlugins", Node::list(base.iter().cloned().chain(added).collect(), at.span()))
}

fn plugin((name, version): (&str, &str), span: Span) -> Node {
    Node::from_value(&json!({ "name": name, "version": version }), span)
}

fn convert_seed_keys(spec: Node, at: &Place<'_>) -> Node {
    let Some(jobs) = spec.get("seedJobs").filter(|jobs| jobs.is_list()) else { return spec };
    let converted = at.each("seedJobs", jobs.items()).map(|(job, at)| {
        let Some(key) = job.get("privateKey").filter(|key| key.is_map()) else {
            return job.clone();
        };
        let job = job.without(&["privateKey"]);
        let Some(secret) = key.get("secretKeyRef") else { return job };
        at.key("privateKey")
            .on_key()
            .warning(Code::Deprecated, "`privateKey` becomes a `basicSSHUserPrivateKey` credential")
            .help(format!(
                "the Secret {} must have the keys `username` and `privateKey`",
                quoted(secret.text_of("name"))
            ));
        job.with("credentialType", Node::string("basicSSHUserPrivateKey", key.span))
            .with("credentialID", Node::string(secret.text_of("name"), key.span))
    });
    spec.with("seedJobs", Node::list(converted.collect(), jobs.span))
}

/// `v1alpha1` reads its scripts from one ConfigMap, without naming it.
fn name_user_configuration(spec: Node, name: &str) -> Node {
    let reference =
        json!({ "configurations": [{ "name": Layout::of(name).user_configuration() }] });
    let implied = ["groovyScripts", "configurationAsCode"]
        .map(|key| Entry::new(key, Node::from_value(&reference, spec.span)));
    Node::map([spec.entries(), &implied].concat(), spec.span)
}
