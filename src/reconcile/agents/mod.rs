//! What a plan against a cluster does about agents.

pub(super) mod admission;
mod trial;

use serde_json::Value;

use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::plan::Step;
use crate::steps::agent_namespace;

/// The cloud puts these labels on each agent's Pod: the name of its Jenkins, and the namespace of that.
const LABELS: [&str; 2] = ["jenkube.io/agent-of", "jenkube.io/agent-of-namespace"];

/// The label selector for the agents of one Jenkins.
pub(super) fn selector(name: &str, namespace: &str) -> String {
    format!("{}={name},{}={namespace}", LABELS[0], LABELS[1])
}

/// The steps that take Jenkins' permissions in other namespaces away, and delete its agents everywhere.
pub(super) fn removal(context: &Context<'_>) -> Vec<Step> {
    let is_own = |pod: &&Value| {
        let [name, namespace] = LABELS.map(|key| pod.metadata("labels")[key].text());
        name == context.jenkins.name && namespace == context.namespace && !pod.is_terminating()
    };
    let pods = context.in_all_namespaces(Kind::POD).into_iter().filter(is_own);
    let objects = agent_namespace::existing(context).into_iter().chain(pods);
    objects.map(|it| Step::delete(it).in_namespace_of(it)).collect()
}
