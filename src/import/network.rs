//! The Services, the ways in from outside, and the policies.

use serde_json::{Value, json};

use super::draft::Draft;
use super::pod::{common_labels, with_extra_labels};
use super::values::{Section, as_text};
use crate::json::{ValueExt, compact, is_blank};

pub(super) const LEFT_IN_PLACE: &str =
    "jenkube makes no such object, and a takeover leaves the chart's in place";

pub(super) fn all(root: &Section<'_>, draft: &mut Draft) {
    let controller = root.section("controller");
    web_service(root, &controller, draft);
    agent_service(root, &controller, draft);
    let name = &root.values.full_name;
    if let Some(declared) = controller.if_enabled("ingress", "enabled") {
        draft.carry("ingress", ingress(&declared, name), &controller, "ingress");
    }
    if let Some(declared) = controller.if_enabled("secondaryingress", "enabled") {
        draft.origins.push(("extraIngresses[0]".into(), controller.path_of("secondaryingress")));
        draft.push("extraIngresses", ingress(&declared, &format!("{name}-secondary")));
    }
    routes(&controller, draft);
    if let Some(declared) = root.if_enabled("networkPolicy", "enabled") {
        draft.carry("networkPolicy", network_policy(&declared), root, "networkPolicy");
    }
    if let Some(declared) = controller.if_enabled("podDisruptionBudget", "enabled") {
        declared.get("apiVersion");
        let allows_evictions = !matches!(declared.text("maxUnavailable").as_str(), "0" | "0%");
        let budget = if allows_evictions { json!({ "minAvailable": 0 }) } else { json!({}) };
        draft.write("podDisruptionBudget", budget);
    }
    if let Some(declared) = controller.if_enabled("prometheus", "enabled") {
        let pairs = [
            ("scrapeEndpoint", "path"),
            ("scrapeInterval", "interval"),
            ("serviceMonitorAdditionalLabels", "labels"),
        ];
        draft.copy("serviceMonitor", &declared, &pairs);
    }
    for key in
        ["controller.backendconfig", "controller.googlePodMonitor", "awsSecurityGroupPolicies"]
    {
        if root.if_enabled(key, "enabled").is_some() {
            root.unsupported(key, LEFT_IN_PLACE);
        }
    }
}

/// The keys of one Service.
struct Keys {
    kind: &'static str,
    port: &'static str,
    node_port: &'static str,
    traffic_policy: &'static str,
    address: &'static str,
    source_ranges: &'static str,
    annotations: &'static str,
}

fn service(controller: &Section<'_>, path: &str, keys: &Keys, draft: &mut Draft) {
    let field = |name: &str| format!("{path}.{name}");
    let kind = controller.text(keys.kind);
    draft.carry(&field("type"), controller.changed(keys.kind), controller, keys.kind);
    if !controller.changed(keys.port).is_null() {
        draft.carry(&field("port"), controller.number(keys.port), controller, keys.port);
    }
    draft.copy(path, controller, &[(keys.annotations, "annotations")]);
    for (key, name, applies) in [
        (keys.node_port, "nodePort", kind == "NodePort"),
        (keys.traffic_policy, "externalTrafficPolicy", kind != "ClusterIP"),
        (keys.address, "loadBalancerIP", kind == "LoadBalancer"),
        (keys.source_ranges, "loadBalancerSourceRanges", kind == "LoadBalancer"),
    ] {
        match name {
            _ if !applies => {
                controller.ignored(key, &format!("`controller.{}` is another", keys.kind))
            }
            "nodePort" => draft.carry(&field(name), controller.number(key), controller, key),
            _ => draft.carry(&field(name), controller.changed(key), controller, key),
        }
    }
}

fn web_service(root: &Section<'_>, controller: &Section<'_>, draft: &mut Draft) {
    draft.set("service.name", root.values.full_name.as_str());
    let keys = Keys {
        kind: "serviceType",
        port: "servicePort",
        node_port: "nodePort",
        traffic_policy: "serviceExternalTrafficPolicy",
        address: "loadBalancerIP",
        source_ranges: "loadBalancerSourceRanges",
        annotations: "serviceAnnotations",
    };
    service(controller, "service", &keys, draft);
    let labels = with_extra_labels(root, controller, "serviceLabels");
    draft.carry("service.labels", labels, controller, "serviceLabels");
    draft.set("service.publishNotReadyAddresses", controller.flag("publishNotReadyAddresses"));
    controller.ignored("clusterIp", "its template reads `clusterIP`");
    if draft.get("service.type").is_null() {
        draft.copy("service", controller, &[("clusterIP", "clusterIP")]);
    } else {
        controller.ignored("clusterIP", "`controller.serviceType` is another");
    }
    let extra = controller.list("extraPorts").into_iter().map(|port| {
        compact(
            json!({ "name": port["name"], "port": port["port"], "targetPort": port["targetPort"] }),
        )
    });
    draft.carry("service.extraPorts", Value::from_iter(extra), controller, "extraPorts");
}

fn agent_service(root: &Section<'_>, controller: &Section<'_>, draft: &mut Draft) {
    let keys = Keys {
        kind: "agentListenerServiceType",
        port: "agentListenerPort",
        node_port: "agentListenerNodePort",
        traffic_policy: "agentListenerExternalTrafficPolicy",
        address: "agentListenerLoadBalancerIP",
        source_ranges: "agentListenerLoadBalancerSourceRanges",
        annotations: "agentListenerServiceAnnotations",
    };
    if controller.flag("agentListenerEnabled") {
        draft.set("slaveService.name", format!("{}-agent", controller.values.full_name));
        draft.set("slaveService.labels", common_labels(root));
        return service(controller, "slaveService", &keys, draft);
    }
    draft.write("slaveService.create", false.into());
    for key in [
        keys.kind,
        keys.node_port,
        keys.traffic_policy,
        keys.address,
        keys.source_ranges,
        keys.annotations,
    ] {
        controller.ignored(key, "`controller.agentListenerEnabled` is not set");
    }
}

fn ingress(declared: &Section<'_>, name: &str) -> Value {
    // The chart goes by the cluster's version.
    declared.get("apiVersion");
    let host = declared.text("hostName");
    let (paths, path_type) = paths(declared);
    let resource_host =
        declared.peek("resourceRootUrl").is_string().then(|| declared.text("resourceRootUrl"));
    compact(json!({
        "name": name,
        "host": host,
        "extraHosts": Vec::from_iter(resource_host.filter(|host| !host.is_empty())),
        "ingressClassName": declared.text("ingressClassName"),
        "tlsSecretName": certificate(declared, &host),
        "pathType": (!paths.is_empty() && path_type != "Prefix").then_some(path_type),
        "paths": paths,
        "labels": declared.text_map("labels"),
        "annotations": declared.text_map("annotations"),
    }))
}

fn paths(declared: &Section<'_>) -> (Vec<String>, String) {
    let mut path_type = declared.text("pathType");
    let mut paths = Vec::new();
    for entry in declared.list("paths") {
        let backend = &entry["backend"];
        let service = backend["service"]["name"].as_str().or(backend["serviceName"].as_str());
        if !entry.is_object() {
            paths.push(as_text(&entry));
        } else if service == Some(&declared.values.full_name) {
            paths.push(entry["path"].as_str().unwrap_or("/").into());
            path_type = entry["pathType"].as_str().unwrap_or(&path_type).into();
        } else {
            declared.unsupported("paths", "a path that leads to another Service is left out");
        }
    }
    if paths.is_empty() && !is_blank(declared.peek("path")) {
        paths.push(declared.text("path"));
    }
    (paths, path_type)
}

fn certificate(declared: &Section<'_>, host: &str) -> String {
    let entries: Vec<_> = declared.list("tls").into_iter().filter(|it| !is_blank(it)).collect();
    let for_the_host = entries.iter().find(|it| it["hosts"].items().contains(&host.into()));
    let secret = for_the_host.or(entries.first()).map_or("", |it| it["secretName"].text());
    if entries.iter().any(|entry| entry["secretName"] != secret) {
        declared.unsupported("tls", "an Ingress of jenkube's has one certificate, in a Secret");
    }
    secret.into()
}

fn routes(controller: &Section<'_>, draft: &mut Draft) {
    if let Some(declared) = controller.if_enabled("route", "enabled") {
        draft.write("route", json!({}));
        draft.copy(
            "route",
            &declared,
            &[("path", "host"), ("labels", "labels"), ("annotations", "annotations")],
        );
    }
    let Some(declared) = controller.if_enabled("httpRoute", "enabled") else { return };
    declared.get("apiVersion");
    let mut gateways = declared.list("parentRefs");
    for gateway in gateways.iter_mut().filter_map(Value::as_object_mut) {
        gateway.retain(|key, value| !(key == "group" || (key == "kind" && *value == "Gateway")));
    }
    draft.carry("httpRoute.parentRefs", gateways, &declared, "parentRefs");
    draft.copy(
        "httpRoute",
        &declared,
        &[("hostnames", "hostnames"), ("annotations", "annotations")],
    );
    if declared.flag("reuseIngressConfiguration") {
        let hosts = ["ingress.hostName", "ingress.resourceRootUrl"].map(|key| controller.text(key));
        draft.set(
            "httpRoute.hostnames",
            Value::from_iter(hosts.into_iter().filter(|it| !it.is_empty())),
        );
    }
}

/// The chart lets anyone reach the web interface.
fn network_policy(declared: &Section<'_>) -> Value {
    declared.get("apiVersion");
    let mut agents = Vec::new();
    let namespaces = declared.text_map("internalAgents.namespaceLabels");
    let mut pods = declared.text_map("internalAgents.podLabels");
    if !declared.flag("internalAgents.allowed") {
        declared.unsupported("internalAgents.allowed", "the Pods of Jenkins' namespace are let in");
    } else if !is_blank(&namespaces) {
        pods[super::agents::pod_label(&declared.values.root())] = "true".into();
        agents.push(json!({
            "namespaceSelector": { "matchLabels": namespaces },
            "podSelector": { "matchLabels": pods },
        }));
    } else if !is_blank(&pods) {
        declared
            .unsupported("internalAgents.podLabels", "each Pod of Jenkins' namespace is let in");
    }
    let network = declared.text("externalAgents.ipCIDR");
    if !network.is_empty() {
        let block = json!({ "cidr": network, "except": declared.list("externalAgents.except") });
        agents.push(json!({ "ipBlock": compact(block) }));
    }
    let anyone = json!([{ "namespaceSelector": {} }, { "ipBlock": { "cidr": "0.0.0.0/0" } }]);
    compact(json!({ "from": anyone, "agentsFrom": agents }))
}
