//! Jenkins' permissions in the namespace of its agents, and in those that agents are leaving.
//!
//! The Role and its binding in another namespace cannot have an owner, so Jenkins' own Role notes
//! where they are.

use std::collections::BTreeSet;

use serde_json::Value;

use super::builder::PlanBuilder;
use super::objects;
use crate::json::{Gather, ValueExt};
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::snapshot::Scope;
use crate::plan::Step;
use crate::render::inventory::ROLE;
use crate::render::rbac::{self, AGENT_NAMESPACE_ANNOTATION, FORMER_NAMESPACES_ANNOTATION};

pub(crate) const KINDS: [Kind; 2] = [Kind::ROLE, Kind::ROLE_BINDING];

/// The other namespaces in which Jenkins had a Role when its own Role was applied.
pub(crate) fn noted_on(role: &Value) -> impl Iterator<Item = &str> {
    let lists = [AGENT_NAMESPACE_ANNOTATION, FORMER_NAMESPACES_ANNOTATION]
        .map(|key| role.metadata("annotations")[key].text());
    let noted = lists.into_iter().flat_map(|list| list.split_terminator(','));
    noted.filter(|namespace| *namespace != role.namespace())
}

/// The namespaces in which Jenkins may run agents today, and the spec runs none.
fn left_by_the_spec<'a>(context: &Context<'a>) -> BTreeSet<&'a str> {
    let Some(role) = context.get_owned(&ROLE) else { return BTreeSet::new() };
    let runs_pods = role["rules"].items().iter().any(|rule| rule["resources"][0] == "pods");
    let granted = noted_on(role).chain(runs_pods.then_some(context.namespace));
    let in_use = context.jenkins.agent_namespace().unwrap_or(context.namespace);
    granted.filter(|namespace| *namespace != in_use).gather()
}

/// Those of them in which Jenkins keeps its permissions, until it reports that it has left them.
pub(crate) fn former(context: &Context<'_>) -> Vec<String> {
    if context.scope() != Scope::Cluster || context.is_applied_as_manifests() {
        return Vec::new();
    }
    let inspection = context.snapshot.inspection.as_ref();
    let may_be_in_use = |namespace: &&str| {
        inspection.is_none_or(|it| it.agent_namespaces.iter().any(|used| used == namespace))
    };
    left_by_the_spec(context).into_iter().filter(may_be_in_use).map(str::to_owned).collect()
}

/// What becomes of the builds in a namespace that agents are leaving.
pub(crate) fn note(context: &Context<'_>) -> Option<String> {
    if context.is_applied_as_manifests() {
        let namespace = left_by_the_spec(context).pop_first()?;
        return Some(format!(
            "Manifests take Jenkins' permissions in {namespace} away at once, so let the builds there end first."
        ));
    }
    let namespaces = Some(former(context).join(" and ")).filter(|list| !list.is_empty())?;
    Some(format!(
        "Jenkins keeps its permissions in {namespaces} while an agent or a cloud uses them. After that, \
         `jenkube apply` or the jenkube controller takes them away."
    ))
}

/// This goes before the update of Jenkins' own Role, which is the only note of the earlier namespace.
pub(crate) fn steps(context: &Context<'_>, out: &mut PlanBuilder<'_>) {
    if context.scope() == Scope::Workloads {
        return;
    }
    for (wanted, kind) in rbac::for_agents(context.jenkins).iter().zip(KINDS) {
        let step = match context.get_in(wanted.namespace(), kind, wanted.name()) {
            None => Some(Step::create(wanted, true)),
            Some(live) => objects::apply_if_changed(context, wanted, live),
        };
        out.extend(step.map(|step| step.in_namespace_of(wanted)));
    }
    let mut kept = former(context);
    kept.extend(context.jenkins.agent_namespace().map(str::to_owned));
    let stale = existing(context).into_iter();
    let stale = stale.filter(|live| kept.iter().all(|namespace| namespace != live.namespace()));
    out.extend(stale.map(|live| {
        Step::delete(live).in_namespace_of(live).because("agents no longer run there")
    }));
}

/// Jenkins' Roles and bindings in other namespaces.
pub(crate) fn existing<'a>(context: &Context<'a>) -> Vec<&'a Value> {
    let noted = context.get_owned(&ROLE).into_iter().flat_map(noted_on);
    let namespaces: BTreeSet<_> = noted.chain(context.jenkins.agent_namespace()).gather();
    let name = &context.layout().agents_role(context.namespace);
    let in_one = |namespace| KINDS.map(|kind| context.get_in(namespace, kind, name));
    let found = namespaces.into_iter().flat_map(in_one).flatten();
    found.filter(|live| context.layout().selects(live)).collect()
}
