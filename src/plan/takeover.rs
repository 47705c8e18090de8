//! What an installation of the Jenkins Operator needs before it is jenkube's.

use serde_json::{Value, json};

use super::context::Context;
use super::step::precondition;
use super::{Decision, PodPlan, Step, reconcile};
use crate::diagnostic::printable;
use crate::names::FIELD_MANAGER;
use crate::object::Object;

/// By which the operator elects its leader, in the namespace that it runs in.
pub(super) const OPERATOR_LEASE: &str = "c674355f.jenkins.io";
/// The operator's binary, by its present name and its earlier one; and `kubectl apply`.
const PREDECESSORS: [&str; 3] = ["manager", "jenkins-operator", "kubectl-client-side-apply"];

/// The two would undo each other's work, and the operator restarts Jenkins for what jenkube adds.
pub(super) fn objection(context: &Context<'_>) -> Option<PodPlan> {
    let lease = lease(context).filter(|lease| reconcile::is_held(context, lease))?;
    let holder = context.get("Pod", holder_pod(lease)).filter(|pod| !pod.is_terminating());
    Some(match holder {
        Some(_) => {
            let reason = format!(
                "the Jenkins Operator is running, since its Lease {OPERATOR_LEASE} is held: scale it to 0 first"
            );
            PodPlan::new(Decision::Blocked, reason)
        }
        // The operator does not release its Lease when it stops.
        None => PodPlan::new(
            Decision::Wait,
            "the Jenkins Operator has stopped, but its Lease has yet to expire",
        ),
    })
}

pub(super) fn lease<'a>(context: &Context<'a>) -> Option<&'a Value> {
    context.get("Lease", OPERATOR_LEASE).filter(|_| context.goal.is_some())
}

/// The holder's identity is its host name, `_` and a UUID.
pub(super) fn holder_pod(lease: &Value) -> &str {
    lease["spec"]["holderIdentity"].text().split('_').next().unwrap_or_default()
}

pub(super) fn note(context: &Context<'_>) -> Option<String> {
    let version = context.stored_resource()?["status"]["operatorVersion"].as_str()?;
    context.get("ConfigMap", &context.names().state()).is_none().then(|| {
        format!(
            "This takes over from the Jenkins Operator {}. Its objects are adopted, and the password, the \
             token, the cluster IPs and the backup counters stay. The scripts and seed jobs listed above run \
             once more, because the operator's record of them cannot be checked.",
            printable(version)
        )
    })
}

/// Whether an entry of `managedFields` is for fields that are to be jenkube's.
fn is_inherited(entry: &Value) -> bool {
    entry["operation"] == "Update"
        && entry["subresource"].is_null()
        && PREDECESSORS.contains(&entry["manager"].text())
}

pub(super) fn is_own(entry: &Value) -> bool {
    entry["manager"] == FIELD_MANAGER && entry["operation"] == "Apply"
}

/// The fields of all `entries` as one set.
fn union<'a>(entries: impl Iterator<Item = &'a Value>) -> Value {
    fn add(into: &mut Value, fields: &Value) {
        for (key, below) in fields.fields() {
            let slot = &mut into[key];
            if !slot.is_object() {
                *slot = json!({});
            }
            add(slot, below);
        }
    }
    let mut all = json!({});
    entries.for_each(|entry| add(&mut all, &entry["fieldsV1"]));
    all
}

/// Without this, an apply could not remove what a predecessor set: a Service would get two ports.
pub(super) fn claim_fields(context: &Context<'_>, live: &Value) -> Option<Step> {
    let entries = live.metadata("managedFields").items();
    let first =
        entries.iter().find(|entry| is_inherited(entry)).filter(|_| context.goal.is_some())?;
    let (own, others): (Vec<_>, Vec<_>) =
        entries.iter().partition(|it| is_inherited(it) || is_own(it));
    let mut entry = first.clone();
    (entry["manager"], entry["operation"]) = (FIELD_MANAGER.into(), "Apply".into());
    entry["fieldsV1"] = union(own.into_iter());
    let mut patch = precondition(live, "resourceVersion");
    patch["metadata"]["managedFields"] = others.into_iter().cloned().chain([entry]).collect();
    Some(Step::patch(live, patch).because("its fields are adopted").housekeeping_if(true))
}
