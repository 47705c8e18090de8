//! The Services for the web interface and for inbound agents.

use serde_json::{Value, json};

use super::Manifest;
use crate::instance::Instance;
use crate::names::{AGENT_PORT, HTTP_PORT, HTTPS_PORT_NAME};
use crate::object::compact;
use crate::spec::Service;

pub(super) fn both(jenkins: &Instance) -> [Value; 2] {
    let (names, spec, listeners) = (jenkins.names(), &jenkins.spec, &jenkins.listeners);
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
        service(jenkins, names.http_service(), &spec.service, web),
        service(jenkins, names.agent_service(), &spec.slave_service, vec![agent]),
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

fn service(jenkins: &Instance, name: String, declared: &Service, ports: Vec<Value>) -> Value {
    let spec = json!({
        "type": declared.r#type,
        "selector": jenkins.names().selector(),
        "ports": ports,
        "loadBalancerIP": declared.load_balancer_ip,
        "loadBalancerSourceRanges": declared.load_balancer_source_ranges,
    });
    Manifest::new(jenkins, "v1", "Service", name)
        .labels(&declared.labels)
        .annotations(&declared.annotations)
        .with("spec", compact(spec))
        .build()
}
