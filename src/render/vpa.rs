//! The VerticalPodAutoscaler.

use serde_json::{Value, json};

use super::{ManifestBuilder, inventory};
use crate::json::to_value;
use crate::validate::ValidJenkins;

pub(super) fn autoscaler(jenkins: &ValidJenkins) -> Option<Value> {
    let name = jenkins.layout.workload();
    let mut spec = to_value(jenkins.spec.vpa.as_ref()?);
    spec["targetRef"] = json!({
        "apiVersion": jenkins.workload.kind().api_version,
        "kind": jenkins.workload.kind().name,
        "name": name,
    });
    Some(ManifestBuilder::new(jenkins, &inventory::AUTOSCALER).with("spec", spec).build())
}
