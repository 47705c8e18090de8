//! The objects that only some specs render, and their removal.

use std::collections::BTreeSet;

use k8s_openapi::api::rbac::v1::RoleRef;
use serde_json::Value;

use super::builder::PlanBuilder;
use super::objects::Desired;
use crate::json::{Gather, ValueExt};
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::live::LiveWorkload;
use crate::observe::snapshot::Scope;
use crate::plan::Step;
use crate::render::inventory::{ACCOUNT, FIELD_ANNOTATION, INVENTORY, Policy, RENAMEABLE, ROUTE};

/// Deletes what an earlier spec rendered and this one does not.
pub(crate) fn steps(context: &Context<'_>, desired: &Desired, out: &mut PlanBuilder<'_>) {
    let manifests = desired.around_workload();
    let rendered: BTreeSet<_> =
        manifests.map(|manifest| (manifest.kind(), manifest.name())).gather();
    // Without discovery, a Route is not rendered although it may be wanted.
    let is_known = |live: &Value| {
        live.kind() != ROUTE.kind.name
            || context.snapshot.served.is_some()
            || context.scope() == Scope::EarlierSpec
    };
    // A Pod whose account is gone can start no agent.
    let is_in_use = |live: &Value| {
        live.kind() == ACCOUNT.kind.name
            && context.scope() == Scope::Cluster
            && LiveWorkload::find(context)
                .all()
                .any(|pod| pod["spec"]["serviceAccountName"] == live.name())
    };
    let stale = droppable(context).into_iter().filter(|live| {
        !live.is_terminating() && is_known(live) && !rendered.contains(&(live.kind(), live.name()))
    });
    let stale = stale.filter(|live| !is_in_use(live));
    out.extend(stale.map(|live| Step::delete(live).because("removed from the spec")));
}

/// The live objects that only some specs render. Labels alone prove nothing: the operator also put
/// them on ConfigMaps and Secrets of the user's.
pub(crate) fn droppable<'a>(context: &Context<'a>) -> Vec<&'a Value> {
    let layout = context.layout();
    let is_role_binding = |binding: &&Value| {
        let [kind, name] = ["kind", "name"].map(|key| binding["roleRef"][key].text().to_owned());
        let role = RoleRef { kind, name, ..RoleRef::default() };
        // The operator's bindings have no labels.
        let binds_only_jenkins =
            matches!(binding["subjects"].items(), [subject] if subject["name"] == layout.account());
        binding.name() == layout.role_binding(&role)
            && (layout.selects(binding) || binds_only_jenkins)
    };
    let prunable = INVENTORY.iter().filter(|owned| owned.policy == Policy::ApplyOrPrune);
    let own = prunable
        .filter_map(|owned| context.get_owned(owned).filter(|live| owned.is_own(live, layout)));
    let bindings = context.with_prefix(Kind::ROLE_BINDING, &format!("{}-", layout.account()));
    let mut found = Vec::from_iter(own.chain(bindings.into_iter().filter(is_role_binding)));
    for named in under_any_name(context) {
        if !found.iter().any(|it| std::ptr::eq(*it, named)) {
            found.push(named);
        }
    }
    found.retain(|live| context.in_input(live.kind(), live.name()).is_none());
    found
}

/// The Services, accounts and Ingresses that jenkube made under their derived or a chosen name.
fn under_any_name<'a>(context: &Context<'a>) -> Vec<&'a Value> {
    let layout = context.layout();
    let is_users_account = |live: &Value| {
        let declared = &context.jenkins.spec.service_account;
        live.kind() == ACCOUNT.kind.name
            && declared.create == Some(false)
            && live.name() == declared.name
    };
    let of_each = RENAMEABLE.iter().flat_map(|owned| {
        let derived = (owned.name)(&layout.derived());
        context.with_prefix(owned.kind, "").into_iter().filter(move |live| {
            let is_marked = live.metadata("annotations")[FIELD_ANNOTATION].is_string();
            is_marked || (live.name() == derived && owned.mark().is_none())
        })
    });
    of_each.filter(|live| layout.selects(live) && !is_users_account(live)).collect()
}
