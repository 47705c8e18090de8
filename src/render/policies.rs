//! The NetworkPolicy and the PodDisruptionBudget.

use k8s_openapi::api::networking::v1::NetworkPolicyPeer;
use serde_json::{Value, json};

use super::{ManifestBuilder, inventory};
use crate::json::{compact, to_value};
use crate::spec::layout::CONTROLLER_NAMESPACE;
use crate::validate::ValidJenkins;

pub(super) fn network_policy(jenkins: &ValidJenkins) -> Option<Value> {
    let declared = jenkins.spec.network_policy.as_ref()?;
    let neighbours = json!({ "podSelector": {} });
    let controller = json!({
        "namespaceSelector": { "matchLabels": { "kubernetes.io/metadata.name": CONTROLLER_NAMESPACE } },
        "podSelector": { "matchLabels": { "app.kubernetes.io/name": "jenkube" } },
    });
    let former = jenkins.former_agent_namespaces.iter().map(String::as_str);
    let agents = jenkins.agent_namespace().into_iter().chain(former).map(|namespace| {
        json!({
            "namespaceSelector": { "matchLabels": { "kubernetes.io/metadata.name": namespace } },
        })
    });
    let neighbours = Vec::from_iter([neighbours].into_iter().chain(agents));
    let rule = |always: Vec<Value>, listed: &[NetworkPolicyPeer], ports: &[i32]| {
        let ports = ports.iter().map(|port| json!({ "port": port, "protocol": "TCP" }));
        let from = always.into_iter().chain(listed.iter().map(as_stored));
        json!({ "from": from.collect::<Value>(), "ports": ports.collect::<Value>() })
    };
    let listeners = &jenkins.listeners;
    let web = Vec::from_iter([listeners.web].into_iter().chain(listeners.also_https));
    let spec = json!({
        "podSelector": { "matchLabels": jenkins.layout.selector() },
        "policyTypes": ["Ingress"],
        "ingress": [
            rule(neighbours, &declared.agents_from, &[&web[..], &[listeners.agent]].concat()),
            rule(vec![controller], &declared.from, &web),
        ],
    });
    Some(ManifestBuilder::new(jenkins, &inventory::NETWORK_POLICY).with("spec", spec).build())
}

/// The API server drops what is blank inside a selector. An empty selector itself means "all".
fn as_stored(peer: &NetworkPolicyPeer) -> Value {
    let mut peer = to_value(peer);
    for (_, part) in peer.as_object_mut().into_iter().flatten() {
        let requirements = part.get_mut("matchExpressions").and_then(Value::as_array_mut);
        requirements.into_iter().flatten().for_each(|it| *it = compact(it.take()));
        *part = compact(part.take());
    }
    peer
}

/// `minAvailable`, because Kubernetes cannot work out `maxUnavailable` for a bare Pod.
pub(super) fn disruption_budget(jenkins: &ValidJenkins) -> Option<Value> {
    let declared = jenkins.spec.pod_disruption_budget.as_ref()?;
    let spec = json!({
        "minAvailable": declared.min_available.unwrap_or(1),
        "selector": { "matchLabels": jenkins.layout.selector() },
        "unhealthyPodEvictionPolicy": declared.unhealthy_pod_eviction_policy,
    });
    Some(
        ManifestBuilder::new(jenkins, &inventory::DISRUPTION_BUDGET)
            .with("spec", compact(spec))
            .build(),
    )
}
