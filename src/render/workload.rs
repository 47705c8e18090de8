//! The object that runs Jenkins: a Pod, a StatefulSet or a Deployment.

use serde_json::{Value, json};

use super::{Applier, Manifest, configuration};
use crate::Workload;
use crate::instance::Instance;
use crate::names::INTENT_ANNOTATION;

pub(crate) fn workload(jenkins: &Instance, applier: Applier) -> Value {
    let names = jenkins.names();
    let mut spec = match jenkins.workload {
        Workload::Pod => return bare_pod(jenkins, applier),
        Workload::StatefulSet => json!({ "serviceName": names.http_service() }),
        // Two controllers must never share one home.
        Workload::Deployment => json!({ "strategy": { "type": "Recreate" } }),
    };
    spec["replicas"] = json!(1);
    spec["selector"] = json!({ "matchLabels": names.selector() });
    spec["template"] = recorded_template(jenkins, applier);
    if let Some(digest) =
        configuration::settings_digest(jenkins).filter(|_| applier == Applier::Tool)
    {
        spec["template"]["metadata"]["annotations"]["jenkube.io/configuration"] = json!(digest);
    }
    let (api_version, kind) = (jenkins.workload.api_version(), jenkins.workload.kind());
    Manifest::new(jenkins, api_version, kind, names.workload()).with("spec", spec).build()
}

/// The Pod as an object of its own, whichever workload will make it.
pub(crate) fn bare_pod(jenkins: &Instance, applier: Applier) -> Value {
    let mut template = recorded_template(jenkins, applier);
    let mut pod = Manifest::new(jenkins, "v1", "Pod", jenkins.names().workload())
        .with("spec", template["spec"].take())
        .build();
    for section in ["labels", "annotations"] {
        pod["metadata"][section] = template["metadata"][section].take();
    }
    pod
}

fn recorded_template(jenkins: &Instance, applier: Applier) -> Value {
    let mut template = jenkins.template.clone();
    template["metadata"]["annotations"][INTENT_ANNOTATION] = json!(jenkins.record);
    configuration::mount(&mut template, jenkins, applier == Applier::Adapter);
    template
}
