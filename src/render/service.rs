//! The Services for the web interface and for inbound agents.

use serde_json::{Value, json};

use super::ManifestBuilder;
use super::inventory::{self, Owned};
use crate::json::compact;
use crate::spec::Service;
use crate::spec::layout::{AGENT_PORT, HTTP_PORT, HTTPS_PORT_NAME};
use crate::validate::ValidJenkins;

pub(super) fn both(jenkins: &ValidJenkins) -> [Value; 2] {
    let spec = &jenkins.spec;
    let listeners = &jenkins.listeners;
    let mut web = vec![port(&spec.service, HTTP_PORT, listeners.web)];
    if listeners.is_tls {
        web[0]["appProtocol"] = "https".into();
    }
    // Several ports need names.
    if let Some(https) = listeners.also_https {
        web[0]["name"] = HTTP_PORT.0.into();
        web.push(
            json!({ "name": HTTPS_PORT_NAME, "port": https, "protocol": "TCP", "targetPort": https }),
        );
    }
    let agent = port(&spec.slave_service, AGENT_PORT, listeners.agent);
    [
        service(jenkins, &inventory::HTTP_SERVICE, &spec.service, web),
        service(jenkins, &inventory::AGENT_SERVICE, &spec.slave_service, vec![agent]),
    ]
}

fn port(declared: &Service, default: (&str, i32), target: i32) -> Value {
    compact(json!({
        "port": declared.port_or(default),
        "protocol": "TCP",
        "targetPort": target,
        "nodePort": (declared.node_port != 0).then_some(declared.node_port),
    }))
}

fn service(jenkins: &ValidJenkins, owned: &Owned, declared: &Service, ports: Vec<Value>) -> Value {
    let spec = json!({
        "type": declared.r#type,
        "selector": jenkins.layout.selector(),
        "ports": ports,
        "loadBalancerIP": declared.load_balancer_ip,
        "loadBalancerSourceRanges": declared.load_balancer_source_ranges,
    });
    ManifestBuilder::new(jenkins, owned)
        .labels(&declared.labels)
        .annotations(&declared.annotations)
        .with("spec", compact(spec))
        .build()
}
