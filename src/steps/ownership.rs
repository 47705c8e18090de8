//! Tells the objects that jenkube made or took over from those that only have the same name.

use serde_json::Value;

use super::chart;
use super::objects::{self, Desired};
use crate::diagnostic::printable;
use crate::json::ValueExt;
use crate::observe::context::Context;
use crate::observe::snapshot::Scope;
use crate::plan::{Problem, ProblemCode};
use crate::render::inventory::{self, FIELD_ANNOTATION, INGRESS, SEED_AGENT, SEED_AGENT_SECRET};
use crate::spec::layout::KIND;

/// Why the plan must stop, if it would write over another's object.
pub(super) fn conflict(context: &Context<'_>, desired: &Desired) -> Option<Problem> {
    if context.scope() != Scope::Cluster {
        return None;
    }
    // What holds the user's data may be the user's own, and is never written over.
    let manifests = desired.around_workload().filter(|it| !context.policy(it).holds_user_data());
    let has_seed_jobs = !context.jenkins.spec.seed_jobs.is_empty();
    let agent = if has_seed_jobs { &[SEED_AGENT, SEED_AGENT_SECRET][..] } else { &[] };
    let mut existing = manifests
        .filter_map(|manifest| context.counterpart(manifest))
        .chain(agent.iter().filter_map(|owned| context.get_owned(owned)));
    let foreign =
        existing.find(|live| !is_own(context, live) && !chart::is_taken_over(context, live))?;
    let kind = foreign.kind();
    let name = printable(foreign.name());
    let object = format!("-n {} {} {name}", context.namespace, kind.to_ascii_lowercase());
    let handover = match mark(context, foreign) {
        Some(field) => format!("annotate {object} {FIELD_ANNOTATION}={field}"),
        None => {
            let labels = context.layout().label_selector().replace(',', " ");
            format!("label --overwrite {object} {labels}")
        }
    };
    let message = format!("the {kind} {name} belongs to something else");
    let help = format!("rename or delete it, or hand it to jenkube with `kubectl {handover}`");
    Some(Problem::new(ProblemCode::ForeignObject, message).help(help))
}

pub(crate) fn is_own(context: &Context<'_>, live: &Value) -> bool {
    let layout = context.layout();
    if let Some(field) = mark(context, live) {
        return live.metadata("annotations")[FIELD_ANNOTATION] == field;
    }
    if live.metadata("labels")["jenkins-cr"].as_str().is_some_and(|name| name != layout.name) {
        return false;
    }
    let mut owners = live.metadata("ownerReferences").items().iter();
    // The operator's bindings have no labels.
    let binds_only_jenkins =
        matches!(live["subjects"].items(), [subject] if subject["name"] == layout.account());
    layout.selects(live)
        || binds_only_jenkins
        || owners.any(|owner| owner["kind"] == KIND && owner["name"] == layout.name)
        || live.metadata("managedFields").items().iter().any(objects::is_own)
            && context.in_input(live.kind(), live.name()).is_none()
}

fn mark(context: &Context<'_>, live: &Value) -> Option<&'static str> {
    if live.kind() == INGRESS.kind.name {
        return INGRESS.mark();
    }
    inventory::entry(context.layout(), live.kind(), live.name())?.mark()
}
