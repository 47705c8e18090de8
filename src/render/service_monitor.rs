//! The ServiceMonitor.

use serde_json::{Value, json};

use super::{ManifestBuilder, inventory};
use crate::json::compact;
use crate::validate::ValidJenkins;

pub(super) fn service_monitor(jenkins: &ValidJenkins) -> Option<Value> {
    let declared = jenkins.spec.service_monitor.as_ref()?;
    let path = if declared.path.is_empty() { "/prometheus/" } else { &declared.path };
    // Both Services have the same labels, and their ports have no names.
    let only_the_web_service = json!({
        "action": "keep",
        "sourceLabels": ["__meta_kubernetes_service_name"],
        "regex": jenkins.layout.http_service(),
    });
    let endpoint = json!({
        "targetPort": jenkins.listeners.web,
        "scheme": jenkins.listeners.is_tls.then_some("https"),
        "path": jenkins.listeners.prefix.clone() + path,
        "interval": declared.interval,
        "relabelings": [only_the_web_service],
    });
    let spec = json!({
        "selector": { "matchLabels": jenkins.layout.selector() },
        "endpoints": [compact(endpoint)],
    });
    Some(
        ManifestBuilder::new(jenkins, &inventory::SERVICE_MONITOR)
            .labels(&declared.labels)
            .with("spec", spec)
            .build(),
    )
}
