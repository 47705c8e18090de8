//! Creating and updating the objects around the Pod, each under its own policy.

use serde_json::{Value, json};

use super::builder::PlanBuilder;
use super::{agent_namespace, changes, claim, start_scripts};
use crate::decide::{PodDecision, Timing};
use crate::diagnostic::Code;
use crate::hide::Visibility;
use crate::json::{Gather, ValueExt, is_blank};
use crate::k8s::order::Order;
use crate::k8s::{Kind, LAST_APPLIED};
use crate::observe::context::Context;
use crate::observe::home;
use crate::observe::live::{self, LiveWorkload};
use crate::observe::snapshot::Scope;
use crate::plan::step::precondition;
use crate::plan::{FieldChange, Step};
use crate::render::inventory::{Feature, INVENTORY, NETWORK_POLICY, Owned, Policy, ROUTE};
use crate::render::restic::TEMPLATE_ANNOTATION;
use crate::render::{self, Applier};
use crate::spec::layout::{FIELD_MANAGER, KIND};

/// The manifests in install order, as this cluster can take them.
pub(crate) struct Desired {
    pub(crate) before_workload: Vec<Value>,
    /// The Pod, StatefulSet or Deployment.
    pub(crate) workload: Value,
    pub(crate) after_workload: Vec<Value>,
    /// What is left for later.
    pub(crate) notes: Vec<String>,
}

impl Desired {
    pub(crate) fn around_workload(&self) -> impl Iterator<Item = &Value> {
        self.before_workload.iter().chain(&self.after_workload)
    }
}

pub(crate) fn desired(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &PodDecision,
) -> Desired {
    let kept_pod = if decided.restarts_now() { None } else { live.running_pod() };
    let mut before_workload = manifests(context, kept_pod);
    // A claim that is only the new default is made when Jenkins moves to it.
    let kept = if decided.leaves_own_pod() { live.subject() } else { None };
    if kept.is_some_and(|pod| !home::is_kept(context, pod)) {
        before_workload.retain(|manifest| context.policy(manifest) != Policy::GrowOnly);
    }
    let mut notes = Vec::from_iter(agent_namespace::note(context));
    if decided.leaves_own_pod() {
        let are_outdated = start_scripts::are_outdated(context);
        if are_outdated || decided.timing == Timing::Scheduled {
            start_scripts::hold(context, &mut before_workload);
        }
        start_scripts::keep_the_release(context, &mut before_workload);
        notes.extend(are_outdated.then(|| start_scripts::PENDING.into()));
        notes.extend(start_scripts::copy_unmounted(context, live, &mut before_workload));
    }
    let rank = Order::Install.rank(context.jenkins.workload.kind().name);
    let position = before_workload.partition_point(|it| Order::Install.rank(it.kind()) < rank);
    let workload = before_workload.remove(position);
    let mut after_workload = before_workload.split_off(position);
    // No Pod is ever without it.
    let is_policy = |manifest: &mut Value| manifest.kind() == NETWORK_POLICY.kind.name;
    before_workload.extend(after_workload.extract_if(.., is_policy));
    Desired { before_workload, workload, after_workload, notes }
}

fn manifests(context: &Context<'_>, kept_pod: Option<&Value>) -> Vec<Value> {
    // While a new port or prefix waits for the next restart, the Services must lead to the old one.
    let running = kept_pod.and_then(live::jenkins_container).map(|it| it.listeners());
    let moved = running.filter(|listeners| *listeners != context.jenkins.listeners);
    let moved = moved.map(|listeners| context.jenkins.listening_on(listeners));
    let jenkins = moved.as_ref().unwrap_or(context.jenkins);
    let former = Some(agent_namespace::former(context)).filter(|former| !former.is_empty());
    let widened = former.map(|former| jenkins.still_building_in(former));
    let jenkins = widened.as_ref().unwrap_or(jenkins);
    let mut manifests = render::manifests(jenkins, context.template, Applier::Adapter);
    let is_openshift = context.snapshot.serves(ROUTE.kind) == Some(true);
    if is_openshift && context.jenkins.spec.route.is_none() {
        manifests.push(render::exposure::route(jenkins, &Default::default()));
        Order::Install.sort(&mut manifests);
    }
    for Owned { kind, feature, .. } in INVENTORY {
        let Some(Feature { field, .. }) = feature else { continue };
        let is_wanted = manifests.iter().any(|it| it.kind() == kind.name);
        if is_wanted && context.snapshot.serves(*kind) == Some(false) {
            manifests.retain(|it| it.kind() != kind.name);
            let message = format!(
                "the cluster does not serve {kind} of {}, so it is left out",
                kind.api_version
            );
            context.report(|root| {
                let at = root.key("spec").key(field.split('.').next().unwrap_or(field)).on_key();
                at.warning(Code::ApiNotServed, message)
                    .help("install that API, or remove this field");
            });
        }
    }
    manifests.into_iter().map(|manifest| context.placed(manifest)).collect()
}

/// For a plan that takes no fields over from another manager.
pub(crate) fn leave_fields(_: &Value) -> Option<Step> {
    None
}

/// Creates what is missing, and grows the claim. That disturbs no running Jenkins.
pub(crate) fn provide(context: &Context<'_>, manifests: &[Value], out: &mut PlanBuilder<'_>) {
    if context.scope() == Scope::Workloads {
        return;
    }
    for wanted in manifests {
        let policy = context.policy(wanted);
        let create = || Step::create(wanted, !policy.holds_user_data());
        match context.counterpart(wanted) {
            _ if is_replaced_by_input(context, wanted) => {}
            None if policy == Policy::Credentials => out.push(create().generating("password")),
            None if wanted.name() == context.layout().inline_configuration() => {
                let files = json!({ "data": wanted["data"] });
                out.push(Step { changes: changed_fields(context, &json!({}), &files), ..create() })
            }
            None => out.push(create()),
            Some(live) if policy == Policy::GrowOnly => {
                out.extend(claim::update(context, wanted, live))
            }
            Some(_) => {}
        }
    }
}

/// jenkube only makes sure that these exist, so the user's own take their place.
fn is_replaced_by_input(context: &Context<'_>, wanted: &Value) -> bool {
    context.policy(wanted).holds_user_data()
        && context.in_input(wanted.kind(), wanted.name()).is_some()
}

/// Brings what exists in line. `claim_fields` gives the step that must precede an update.
pub(crate) fn update(
    context: &Context<'_>,
    manifests: &[Value],
    claim_fields: fn(&Value) -> Option<Step>,
    out: &mut PlanBuilder<'_>,
) {
    for wanted in manifests {
        let Some(live) = context.counterpart(wanted) else { continue };
        match context.policy(wanted) {
            Policy::Credentials => {
                out.extend(repair_credentials(wanted, live));
                out.extend(disown(live));
            }
            Policy::KeepUserData | Policy::GrowOnly => {
                if !is_replaced_by_input(context, wanted) {
                    out.extend(restore_metadata(wanted, live));
                }
                out.extend(disown(live));
            }
            Policy::Binding if live["roleRef"] != wanted["roleRef"] => {
                out.push(Step::delete(live).because("its role cannot be changed"));
                out.push(Step::create(wanted, true));
            }
            Policy::Apply | Policy::ApplyOrPrune | Policy::Binding => {
                out.extend(claim_fields(live));
                out.extend(apply_if_changed(context, wanted, live));
            }
            Policy::Workload | Policy::Internal => {}
        }
    }
}

/// Never applied: a later apply by the same manager would erase the password and the token.
fn repair_credentials(wanted: &Value, live: &Value) -> Option<Step> {
    let lacks = |key: &str| is_blank(&live["data"][key]) && is_blank(&live["stringData"][key]);
    let mut patch = precondition(live, "resourceVersion");
    if lacks("user") {
        patch["data"] = wanted["data"].clone();
    }
    let step = Step::patch(live, patch);
    match (lacks("user"), lacks("password")) {
        (false, false) => None,
        (true, false) => Some(step.because("it has no user")),
        (true, true) => Some(step.generating("password").because("it has no user and no password")),
        // Rendered manifests never have one, so this is no sign of a change.
        (false, true) => {
            Some(step.generating("password").because("it has no password").housekeeping_if(true))
        }
    }
}

/// The operator has the Jenkins resource own the user's data, which would then be collected with it.
pub(crate) fn disown(live: &Value) -> Option<Step> {
    let owners = live.metadata("ownerReferences").items();
    let others: Vec<_> = owners.iter().filter(|owner| owner["kind"] != KIND).collect();
    (others.len() < owners.len()).then(|| {
        let mut patch = precondition(live, "uid");
        patch["metadata"]["ownerReferences"] =
            json!(Some(others).filter(|others| !others.is_empty()));
        Step::patch(live, patch)
            .because("so that it outlives the Jenkins resource")
            .housekeeping_if(true)
    })
}

fn restore_metadata(wanted: &Value, live: &Value) -> Option<Step> {
    let labels = wanted.metadata("labels");
    let has = |section, entries: &Value| {
        entries.fields().all(|(key, value)| live.metadata(section)[key] == *value)
    };
    let mut metadata = json!({ "labels": labels });
    if wanted.kind() == Kind::CLAIM.name {
        metadata["annotations"] = wanted.metadata("annotations").clone();
    }
    let is_whole = metadata.fields().all(|(section, entries)| has(section, entries));
    (!is_whole).then(|| {
        Step::patch(live, json!({ "metadata": metadata }))
            .because("it gets its labels and annotations")
    })
}

pub(super) fn apply_if_changed(
    context: &Context<'_>,
    wanted: &Value,
    live: &Value,
) -> Option<Step> {
    let current = own_part("", live, wanted, &previously_set(live));
    let changes = changed_fields(context, &current, wanted);
    (!changes.is_empty()).then(|| Step { changes, ..Step::apply(wanted) })
}

fn changed_fields(context: &Context<'_>, before: &Value, after: &Value) -> Vec<FieldChange> {
    changes::between(before, after, Visibility::ByField, context.options.show_values)
}

/// The fields that jenkube set earlier, as a tree of keys. One that the spec no longer declares is
/// removed, and everything else in the object belongs to others.
pub(crate) fn previously_set(live: &Value) -> Value {
    fn keys(fields: &Value) -> Value {
        fields
            .fields()
            .filter_map(|(key, below)| Some((key.strip_prefix("f:")?, keys(below))))
            .gather()
    }
    let entries = live.metadata("managedFields").items();
    match entries.iter().find(|entry| is_own(entry)) {
        Some(applied) => keys(&applied["fieldsV1"]),
        None => serde_json::from_str(live.metadata("annotations")[LAST_APPLIED].text())
            .unwrap_or_default(),
    }
}

/// Whether an entry of `managedFields` is for what jenkube applied.
pub(crate) fn is_own(entry: &Value) -> bool {
    entry["manager"] == FIELD_MANAGER && entry["operation"] == "Apply"
}

fn has_same_digest(live: &Value, wanted: &Value) -> bool {
    let [live, wanted] = [live, wanted].map(|it| &it.metadata("annotations")[TEMPLATE_ANNOTATION]);
    live == wanted
}

/// What `live` has where `wanted` or an earlier apply has something.
fn own_part(field: &str, live: &Value, wanted: &Value, earlier: &Value) -> Value {
    match live {
        // An apply replaces a selector whole, and a key that others add cuts Jenkins off.
        Value::Object(_) if matches!(field, "selector" | "podSelector") => live.clone(),
        // The API server and webhooks add to a Job's containers, so its digest stands for it.
        Value::Object(_) if field == "jobTemplate" && has_same_digest(live, wanted) => {
            wanted.clone()
        }
        Value::Object(fields) => {
            let own =
                fields.iter().filter(|(key, _)| wanted.get(key).or(earlier.get(key)).is_some());
            let parts = own.map(|(key, value)| {
                (key.clone(), own_part(key, value, &wanted[key], &earlier[key]))
            });
            parts
                .filter(|(key, part)| {
                    wanted.get(key).is_some()
                        || !part.as_object().is_some_and(serde_json::Map::is_empty)
                })
                .gather()
        }
        // Others may add to these two lists, and the server assigns node ports.
        Value::Array(items) if matches!(field, "ports" | "ownerReferences") => {
            let counterparts = wanted.items().iter().filter_map(|wanted| {
                let same = items
                    .iter()
                    .find(|item| item["port"] == wanted["port"] && item["uid"] == wanted["uid"]);
                Some(own_part("", same.or(items.first())?, wanted, &Value::Null))
            });
            counterparts.collect()
        }
        _ => live.clone(),
    }
}
