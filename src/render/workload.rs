//! The object that runs Jenkins: a Pod, a StatefulSet or a Deployment.

use serde_json::{Value, json};

use super::pod::PodTemplate;
use super::{Applier, ManifestBuilder, configuration, inventory};
use crate::spec::Workload;
use crate::spec::layout::INTENT_ANNOTATION;
use crate::validate::ValidJenkins;

pub(crate) fn workload(jenkins: &ValidJenkins, pod: &PodTemplate, applier: Applier) -> Value {
    let layout = &jenkins.layout;
    let (owned, mut spec) = match jenkins.workload {
        Workload::Pod => {
            let object = bare_pod(jenkins, pod, applier);
            return marked(ManifestBuilder { object }, jenkins, applier);
        }
        // Under the default policy, an edit cannot replace a Pod that never became ready.
        Workload::StatefulSet => (
            inventory::STATEFUL_SET,
            // `serviceName` cannot change, so it does not follow the Service's name.
            json!({ "serviceName": layout.derived().http_service(), "podManagementPolicy": "Parallel" }),
        ),
        // Two controllers must never share one home.
        Workload::Deployment => {
            (inventory::DEPLOYMENT, json!({ "strategy": { "type": "Recreate" } }))
        }
    };
    spec["replicas"] = json!(u8::from(!jenkins.spec.stopped));
    spec["selector"] = json!({ "matchLabels": layout.selector() });
    spec["template"] = recorded_template(jenkins, pod, applier);
    if applier == Applier::Tool
        && let Some(digest) = configuration::settings_digest(jenkins)
    {
        spec["template"]["metadata"]["annotations"]["jenkube.io/configuration"] = json!(digest);
    }
    marked(ManifestBuilder::new(jenkins, &owned).with("spec", spec), jenkins, applier)
}

/// Only the init container of `restoreFrom` has a script. Without it, Flux may fill variables in.
fn marked(workload: ManifestBuilder, jenkins: &ValidJenkins, applier: Applier) -> Value {
    let has_script = applier == Applier::Tool && jenkins.spec.restore_from().is_some();
    if has_script { workload.with_scripts() } else { workload }.build()
}

/// The Pod as an object of its own, whichever workload will make it.
pub(crate) fn bare_pod(jenkins: &ValidJenkins, pod: &PodTemplate, applier: Applier) -> Value {
    let mut template = recorded_template(jenkins, pod, applier);
    let mut object = ManifestBuilder::new(jenkins, &inventory::POD)
        .with("spec", template["spec"].take())
        .build();
    for section in ["labels", "annotations"] {
        object["metadata"][section] = template["metadata"][section].take();
    }
    object
}

fn recorded_template(jenkins: &ValidJenkins, pod: &PodTemplate, applier: Applier) -> Value {
    let mut template = pod.value.clone();
    template["metadata"]["annotations"][INTENT_ANNOTATION] = json!(pod.record);
    configuration::mount(&mut template, jenkins, applier == Applier::Adapter);
    template
}

/// Gives `wanted` the `podManagementPolicy` of the StatefulSet that exists, since none can change it.
pub(crate) fn keep_pod_management_policy(wanted: &mut Value, existing: &Value) {
    if let Some(policy) = wanted.pointer_mut("/spec/podManagementPolicy") {
        *policy = existing["spec"]["podManagementPolicy"].as_str().unwrap_or("OrderedReady").into();
    }
}
