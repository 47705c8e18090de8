//! The VerticalPodAutoscaler.

use serde_json::{Value, json};

use super::Manifest;
use crate::instance::Instance;
use crate::object::to_value;

pub(crate) const API_VERSION: &str = "autoscaling.k8s.io/v1";
pub(crate) const KIND: &str = "VerticalPodAutoscaler";

pub(super) fn autoscaler(jenkins: &Instance) -> Option<Value> {
    let name = jenkins.names().workload();
    let mut spec = to_value(jenkins.spec.vpa.as_ref()?);
    spec["targetRef"] = json!({
        "apiVersion": jenkins.workload.api_version(),
        "kind": jenkins.workload.kind(),
        "name": name,
    });
    Some(Manifest::new(jenkins, API_VERSION, KIND, name).with("spec", spec).build())
}
