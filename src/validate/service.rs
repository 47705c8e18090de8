//! `spec.service` and `spec.slaveService`.

use core::net::IpAddr;

use ipnet::IpNet;
use std::ops::RangeInclusive;

use super::formats::{self, Format};
use super::{Unique, checks, pod};
use crate::diagnostic::Code;
use crate::model::resolved::Resolved;
use crate::spec::{Service, ServiceType};
use crate::yaml::Place;

const DEFAULT_NODE_PORTS: RangeInclusive<i32> = 30000..=32767;

const SOURCE_RANGES_ANNOTATION: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";

pub(super) const CIDR: Format = Format {
    code: Code::InvalidValue,
    longest: 49,
    shape: "a network in CIDR notation, such as `10.0.0.0/8`",
    // Kubernetes takes no leading zeros, which ipnet would read as decimal.
    matches: |text| {
        let (address, bits) = text.split_once('/').unwrap_or_default();
        let is_plain = bits == "0" || !bits.starts_with('0');
        is_plain && address.parse::<IpAddr>().is_ok() && text.parse::<IpNet>().is_ok()
    },
};

pub(super) fn check(jenkins: &Resolved, at: &Place<'_>) {
    let mut node_ports = Unique::new("node port");
    for (key, service) in
        [("service", &jenkins.spec.service), ("slaveService", &jenkins.spec.slave_service)]
    {
        let at = at.key(key);
        pod::labels(&service.labels, &jenkins.layout, &at.key("labels"));
        formats::annotations(&service.annotations, 0, &at.key("annotations"));
        if service.port != 0 {
            checks::port(service.port, &at.key("port"));
        }
        if service.node_port != 0 {
            node_port(service, &at.key("nodePort"));
            node_ports.add(service.node_port.to_string(), &at.key("nodePort"));
        }
        load_balancer(service, &at);
    }
}

fn node_port(service: &Service, at: &Place<'_>) {
    let number = service.node_port;
    if service.r#type == ServiceType::ClusterIp {
        at.error(Code::Conflict, "`nodePort` needs `type: NodePort` or `type: LoadBalancer`");
    } else if u16::try_from(number).is_err() {
        checks::port(number, at);
    } else if !DEFAULT_NODE_PORTS.contains(&number) {
        at.strict_error(
            Code::ClusterDependent,
            format!("the node port {number} is outside the default range, 30000 to 32767"),
        )
        .help("if your cluster has another range, pass `--lenient`");
    }
}

fn load_balancer(service: &Service, at: &Place<'_>) {
    formats::IP_ADDRESS.allow(&service.load_balancer_ip, &at.key("loadBalancerIP"));
    for (range, at) in at.each("loadBalancerSourceRanges", &service.load_balancer_source_ranges) {
        CIDR.require(range.trim(), &at);
    }
    let annotated = service.annotations.get(SOURCE_RANGES_ANNOTATION);
    let at_annotation = at.key("annotations").key(SOURCE_RANGES_ANNOTATION);
    for range in annotated.iter().flat_map(|ranges| ranges.split(',')) {
        CIDR.require(range.trim(), &at_annotation);
    }
    if service.r#type == ServiceType::LoadBalancer {
        return;
    }
    if annotated.is_some() {
        at_annotation.error(Code::Conflict, "this annotation needs `type: LoadBalancer`");
    }
    if !service.load_balancer_source_ranges.is_empty() {
        at.key("loadBalancerSourceRanges")
            .error(Code::Conflict, "`loadBalancerSourceRanges` needs `type: LoadBalancer`");
    }
    if !service.load_balancer_ip.is_empty() {
        at.key("loadBalancerIP")
            .warning(Code::NoEffect, "`loadBalancerIP` has no effect without `type: LoadBalancer`");
    }
}
