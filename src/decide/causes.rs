//! Causes for a new Pod that are no field of its spec, and the sentence that sums all causes up.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::change::ClassifiedChange;
use crate::diagnostic::printable;
use crate::json::{Gather, ValueExt};
use crate::observe::context::Context;
use crate::observe::live::{self, LiveWorkload};
use crate::plan::{PluginProblem, PluginStatus, Rule, Side, Verdict};
use crate::pod::diff::{Change, Path};
use crate::spec::layout::{JENKINS_CONTAINER, RESTART_ANNOTATION};

pub(super) fn ended(pod: &Value) -> Option<ClassifiedChange> {
    let status = &pod["status"];
    let path = Path::default().field("status");
    // With this policy nothing starts a container again, and the Pod is never ready without it.
    let is_final = pod["spec"]["restartPolicy"] == "Never";
    let containers = status["containerStatuses"].items().iter();
    let exited = containers.filter(|it| is_final && it["state"]["terminated"].is_object());
    let change = match exited.max_by_key(|it| it["name"] == JENKINS_CONTAINER) {
        _ if live::has_ended(pod) => Change {
            path: path.field("phase"),
            from: Some(status["phase"].clone()),
            to: Some(json!("Running")),
        },
        Some(container) => {
            let exit = &container["state"]["terminated"];
            let state = format!("exited with code {} {}", exit["exitCode"], exit["reason"].text());
            Change {
                path: path.field("containerStatuses").key(container["name"].text()).field("state"),
                from: Some(json!(state.trim_end())),
                to: Some(json!("running")),
            }
        }
        None => return None,
    };
    Some(ClassifiedChange::new(change, Verdict::Recreate, Rule::PodEnded, Side::Live))
}

pub(super) fn requested(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
) -> Option<ClassifiedChange> {
    let pod = live.any_pod().filter(|pod| !pod.is_terminating())?;
    let is_asked =
        context.flags.restart || pod.metadata("annotations")[RESTART_ANNOTATION].is_string();
    let change =
        Change { path: Path::default().field("restart"), from: None, to: Some(true.into()) };
    is_asked.then(|| ClassifiedChange::new(change, Verdict::Recreate, Rule::Requested, Side::Live))
}

/// A plugin that the user has just added is missing too, but that is their edit.
pub(super) fn failed_plugins(
    problems: &[PluginProblem],
    edits: &[ClassifiedChange],
    new_defaults: &BTreeSet<String>,
) -> Vec<ClassifiedChange> {
    let edited: BTreeSet<_> = edits
        .iter()
        .filter_map(|edit| match edit.change.path.names()[..] {
            ["plugins", name, ..] => Some(name),
            _ => None,
        })
        .gather();
    let failed = problems.iter().filter(|problem| {
        problem.status != PluginStatus::OtherVersion && !edited.contains(problem.name.as_str())
    });
    let findings = failed.map(|problem| {
        let change = Change {
            path: Path::default().field("plugins").key(&problem.name),
            from: Some(json!(problem.status)),
            to: Some(json!("active")),
        };
        if new_defaults.contains(&problem.name) {
            ClassifiedChange::new(change, Verdict::Pending, Rule::Engine, Side::Live)
        } else {
            ClassifiedChange::new(change, Verdict::Recreate, Rule::Plugins, Side::Live)
        }
    });
    findings.collect()
}

/// Why a new Pod is called for. `findings` are sorted by verdict and rule.
pub(super) fn cause(findings: &[ClassifiedChange]) -> String {
    let deciding =
        &findings[..findings.partition_point(|finding| finding.verdict == Verdict::Recreate)];
    let clauses = deciding.chunk_by(|a, b| a.rule == b.rule).map(|group| {
        let fields = fields(group);
        match group[0].rule {
            Rule::PodEnded => match group[0].change.path.names()[..] {
                [_, _, name, _] if name != JENKINS_CONTAINER => {
                    format!(
                        "the container {} has exited, and the Pod cannot restart it",
                        printable(name)
                    )
                }
                _ => "the Pod has ended".to_owned(),
            },
            Rule::Requested => "you asked for a restart".to_owned(),
            Rule::Plugins => format!("Jenkins is not running {fields}"),
            Rule::Drift => format!("something replaced {fields}"),
            Rule::Foreign => format!("strict mode objects to {fields}"),
            _ => format!("you changed {fields}"),
        }
    });
    clauses.collect::<Vec<_>>().join("; ")
}

/// Names the first fields and counts the rest. An image is always named, since it matters most.
fn fields(group: &[ClassifiedChange]) -> String {
    let paths = group.iter().map(|finding| printable(&finding.change.path.to_string()));
    let (mut named, others): (Vec<_>, Vec<_>) = paths.partition(|path| path.ends_with("].image"));
    let mut others = others.into_iter();
    named.extend(others.next());
    named.extend(match others.len() {
        0 | 1 => others.next(),
        count => Some(format!("{count} other fields")),
    });
    let last = named.pop().unwrap_or_default();
    if named.is_empty() { last } else { format!("{} and {last}", named.join(", ")) }
}
