//! The VerticalPodAutoscaler.

use serde_json::{Value, json};

use super::{Manifest, VPA};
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
    Some(Manifest::optional(jenkins, &VPA).with("spec", spec).build())
}
