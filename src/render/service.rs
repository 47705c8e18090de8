//! The Services for the web interface and for inbound agents.

use serde_json::{Value, json};

use super::Manifest;
use crate::instance::Instance;
use crate::names::{AGENT_PORT, HTTP_PORT};
use crate::object::compact;
use crate::spec::Service;

pub(super) fn both(jenkins: &Instance) -> [Value; 2] {
    let (names, spec) = (jenkins.names(), &jenkins.spec);
    [
        service(jenkins, names.http_service(), &spec.service, HTTP_PORT),
        service(jenkins, names.agent_service(), &spec.slave_service, AGENT_PORT),
    ]
}

fn service(jenkins: &Instance, name: String, declared: &Service, target: (&str, i32)) -> Value {
    let port = json!({
        "port": declared.port_or(target),
        "protocol": "TCP",
        "targetPort": target.1,
        "nodePort": (declared.node_port != 0).then_some(declared.node_port),
    });
    let spec = json!({
        "type": declared.r#type,
        "selector": jenkins.names().selector(),
        "ports": [compact(port)],
        "loadBalancerIP": declared.load_balancer_ip,
        "loadBalancerSourceRanges": declared.load_balancer_source_ranges,
    });
    Manifest::new(jenkins, "v1", "Service", name)
        .labels(&declared.labels)
        .annotations(&declared.annotations)
        .with("spec", compact(spec))
        .build()
}
