//! Gives a Pod its StatefulSet back, after that was deleted without it.
//!
//! Kubernetes replaces a Pod that was made from another template, and the old template is gone. So
//! the StatefulSet first replaces nothing, and the Pod is relabelled as made from the new template.
//! A Deployment cannot be told to leave a Pod alone, so it comes back only with a restart.

use serde_json::{Value, json};

use crate::decide::PodDecision;
use crate::json::ValueExt;
use crate::observe::context::Context;
use crate::observe::live::{self, LiveWorkload};
use crate::observe::snapshot::Scope;
use crate::plan::step::precondition;
use crate::plan::{Step, WaitFor};
use crate::spec::Workload;

/// On a StatefulSet while its update strategy is `OnDelete` for an adoption.
const ADOPTING_ANNOTATION: &str = "jenkube.io/adopting";
const REVISION_LABEL: &str = "controller-revision-hash";

/// The Pod, if the spec's workload should run it and does not exist.
fn orphan<'a>(context: &Context<'_>, live: &LiveWorkload<'a>) -> Option<&'a Value> {
    let lacks_one = live.workload != Workload::Pod && live.controller.is_none();
    live.pod.filter(|_| lacks_one && context.scope() == Scope::Cluster)
}

/// Whether a new workload would leave the Pod running, and bring the same back after an eviction.
fn is_adoptable(context: &Context<'_>, live: &LiveWorkload<'_>, pod: &Value) -> bool {
    live.workload == Workload::StatefulSet && *live::record(pod) == context.template.record
}

pub(super) fn steps(context: &Context<'_>, live: &LiveWorkload<'_>, wanted: &Value) -> Vec<Step> {
    if let Some(controller) = live.controller {
        return finish(controller, live.pod);
    }
    if !orphan(context, live).is_some_and(|pod| is_adoptable(context, live, pod)) {
        return Vec::new();
    }
    let mut wanted = wanted.clone();
    wanted["metadata"]["annotations"][ADOPTING_ANNOTATION] = "true".into();
    wanted["spec"]["updateStrategy"] = json!({ "type": "OnDelete" });
    vec![Step::create(&wanted, true), Step::wait(&wanted, WaitFor::TemplateSeen)]
}

/// Relabels the Pod, and lets the StatefulSet replace Pods again once it counts that one as current.
fn finish(controller: &Value, pod: Option<&Value>) -> Vec<Step> {
    if controller.metadata("annotations")[ADOPTING_ANNOTATION].is_null() {
        return Vec::new();
    }
    let status = &controller["status"];
    let Some(pod) = pod.filter(|_| status["updatedReplicas"] != 1) else {
        let mut patch = precondition(controller, "uid");
        patch["metadata"]["annotations"] = json!({ ADOPTING_ANNOTATION: null });
        patch["spec"] = json!({ "updateStrategy": { "type": "RollingUpdate" } });
        return vec![
            Step::patch(controller, patch).because("it has adopted the Pod").housekeeping_if(true),
        ];
    };
    let revision = status.get("updateRevision");
    let relabel = revision.filter(|it| pod.metadata("labels")[REVISION_LABEL] != **it).map(|it| {
        let mut patch = precondition(pod, "uid");
        patch["metadata"]["labels"] = json!({ REVISION_LABEL: it });
        Step::patch(pod, patch).because("so that its StatefulSet keeps it").housekeeping_if(true)
    });
    relabel.into_iter().chain([Step::wait(controller, WaitFor::TemplateSeen)]).collect()
}

/// Says so if the Pod stays without its workload.
pub(crate) fn note(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &PodDecision,
) -> Option<String> {
    let pod = orphan(context, live).filter(|_| decided.leaves_own_pod())?;
    (!is_adoptable(context, live, pod)).then(|| {
        format!(
            "The {} is gone, and a new one might restart Jenkins. Run `jenkube restart` to make one.",
            live.workload.kind()
        )
    })
}
