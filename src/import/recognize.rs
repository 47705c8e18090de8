//! Tells the official chart's values from any other YAML, so that no other becomes a default Jenkins.

use crate::diagnostic::{Code, Diagnostic, quoted};
use crate::yaml::{Entry, Node, Span};

const ROOT_KEYS: &str = "controller master agent additionalAgents additionalClouds persistence rbac \
    serviceAccount serviceAccountAgent networkPolicy backup nameOverride fullnameOverride \
    namespaceOverride clusterZone kubernetesURL credentialsId extraLabels extraObjects helmtest cronJob \
    renderHelmLabels checkDeprecation kubeTargetVersionOverride awsSecurityGroupPolicies";
/// Only the official chart has these under `controller`.
const OWN_KEYS: [&str; 8] = [
    "JCasC",
    "installPlugins",
    "additionalPlugins",
    "jenkinsUrl",
    "javaOpts",
    "numExecutors",
    "jenkinsUriPrefix",
    "agentListenerPort",
];
/// Bitnami's chart has these, and shares `persistence`, `agent` and `rbac` with the official one.
const BITNAMIS_KEYS: [&str; 4] = ["jenkinsUser", "jenkinsPassword", "jenkinsHost", "configAsCode"];
const HELP: &str = "the values have to be at the top of a file, with keys such as `controller`, or in an \
    umbrella chart's values, an Application, a HelmRelease, a HelmChart, a helmfile or a kustomization. \
    For the chart's defaults, write `controller: {}`";

fn is_known(entry: &Entry) -> bool {
    ROOT_KEYS.split_ascii_whitespace().any(|key| *key == *entry.key)
}

pub(super) fn has_any_key(values: &Node) -> bool {
    values.entries().iter().any(is_known)
}

pub(super) fn has_a_controller(values: &Node) -> bool {
    let controller = values.get("controller").or(values.get("master"));
    controller.is_some_and(|it| OWN_KEYS.iter().any(|key| it.get(key).is_some()))
}

pub(super) fn no_values() -> Diagnostic {
    refusal("the input has no value of the official Jenkins chart".into())
}

fn refusal(message: String) -> Diagnostic {
    Diagnostic { help: Some(HELP.into()), ..Diagnostic::error(Code::NoValues, message) }
}

/// Why these are not the chart's values, and where that shows.
pub(super) fn misfit(values: &Node) -> Option<(Diagnostic, Span)> {
    let is_filler =
        |it: &Entry| &*it.key == "global" || it.value.is_null() || it.key.starts_with("x-");
    let entries = values.entries().iter().filter(|it| is_known(it) || !is_filler(it));
    let (known, unknown): (Vec<_>, Vec<_>) = entries.partition(|it| is_known(it));
    if let Some((path, span)) = unknown.iter().find_map(|entry| inner_values(entry)) {
        let message = format!("`import` does not read the chart's values under {}", quoted(&path));
        return Some((refusal(message), span));
    }
    let is_bitnamis = unknown.iter().any(|it| BITNAMIS_KEYS.contains(&&*it.key));
    let is_anothers =
        values.entry("controller").is_none() && (is_bitnamis || unknown.len() > known.len());
    let first = unknown.iter().min_by_key(|it| it.key_span.start).filter(|_| is_anothers)?;
    let message = format!(
        "these are no values of the official Jenkins chart, which has no key {}",
        quoted(&first.key)
    );
    Some((refusal(message), first.key_span))
}

/// The path to a map in `entry` that has the chart's `controller`.
fn inner_values(entry: &Entry) -> Option<(String, Span)> {
    let maps = || entry.value.items().iter().chain([&entry.value]);
    if maps().any(has_a_controller) {
        return Some((entry.key.to_string(), entry.key_span));
    }
    let (path, span) = maps().flat_map(Node::entries).find_map(inner_values)?;
    Some((format!("{}.{path}", entry.key), span))
}
