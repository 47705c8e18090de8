//! The VerticalPodAutoscaler.

use serde_json::{Value, json};

use super::optional::VPA;
use crate::instance::Instance;
use crate::object::to_value;

pub(super) fn autoscaler(jenkins: &Instance) -> Option<Value> {
    let name = jenkins.names().workload();
    let mut spec = to_value(jenkins.spec.vpa.as_ref()?);
    spec["targetRef"] = json!({
        "apiVersion": jenkins.workload.api_version(),
        "kind": jenkins.workload.kind(),
        "name": name,
    });
    Some(VPA.manifest(jenkins).with("spec", spec).build())
}
