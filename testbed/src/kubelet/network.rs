//! What a Pod reaches of the cluster beside a real Jenkins: the Services, and the API server.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Node, Runs};
use crate::control_plane::API_SERVER_NAMES;
use crate::sandbox::{Route, Sandbox};
use crate::{items, text};

/// Each Pod gets the ways to the Services that exist now, and Jenkins the way to the API server.
pub(super) fn connect(node: &Arc<Node>, pod: &Value, sandbox: &mut Sandbox) {
    let services = node.api.get("/api/v1/services");
    let mut services: Vec<_> = items(&services["items"]).collect();
    services.retain(|service| service["spec"]["selector"].is_object());
    let mut routes = Vec::new();
    if runs_jenkins(pod) {
        // Jenkins listens on every address, so a route to another Jenkins would take its port.
        let pods = node.api.get("/api/v1/pods");
        let others: Vec<_> = items(&pods["items"]).filter(|it| !runs_jenkins(it)).collect();
        services.retain(|service| others.iter().any(|other| selects(service, other)));
        if pod["spec"]["automountServiceAccountToken"] != false {
            routes.push(log_in(node, pod, sandbox));
        }
    }
    routes.extend(services.into_iter().flat_map(|service| routes_to(node, service)));
    sandbox.connect(routes);
}

fn runs_jenkins(pod: &Value) -> bool {
    text(&pod["spec"]["containers"][0]["image"]).contains("jenkins/jenkins")
}

fn selects(service: &Value, pod: &Value) -> bool {
    let Some(selector) = service["spec"]["selector"].as_object() else { return false };
    service["metadata"]["namespace"] == pod["metadata"]["namespace"]
        && selector.iter().all(|(key, value)| pod["metadata"]["labels"][key] == *value)
}

/// Gives the Pod its account's token, and returns the way to the API server.
fn log_in(node: &Node, pod: &Value, sandbox: &mut Sandbox) -> Route {
    let namespace = text(&pod["metadata"]["namespace"]);
    let account = text(&pod["spec"]["serviceAccountName"]);
    let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
    let issued = node.api.request("POST", &path, "application/json", &json!({})).unwrap();
    let (port, certificate) = node.api_server.clone();
    sandbox.log_in(text(&issued["status"]["token"]), &certificate);
    let names = API_SERVER_NAMES.join(" ");
    Route { names, port: 443, target: Box::new(move || Some(port)) }
}

fn routes_to(node: &Arc<Node>, service: &Value) -> Vec<Route> {
    let [namespace, name] = ["namespace", "name"].map(|key| text(&service["metadata"][key]));
    let routes = items(&service["spec"]["ports"]).map(|port| {
        let port = port["port"].as_u64().unwrap() as u16;
        let (node, service) = (Arc::downgrade(node), [namespace, name].map(str::to_owned));
        Route {
            names: format!("{name}.{namespace}.svc.cluster.local {name}.{namespace}"),
            port,
            target: Box::new(move || endpoint(&*node.upgrade()?, &service, port)),
        }
    });
    routes.collect()
}

/// As kube-proxy does, this reads the Service anew for each connection, and takes only a ready Pod.
fn endpoint(node: &Node, [namespace, name]: &[String; 2], port: u16) -> Option<u16> {
    let service = node.api.get(&format!("/api/v1/namespaces/{namespace}/services/{name}"));
    let target = items(&service["spec"]["ports"]).find(|it| it["port"] == port)?;
    let pods = node.api.get(&format!("/api/v1/namespaces/{namespace}/pods"));
    let pod = items(&pods["items"]).find(|pod| {
        let mut conditions = items(&pod["status"]["conditions"]);
        selects(&service, pod)
            && conditions.any(|it| it["type"] == "Ready" && it["status"] == "True")
    })?;
    let key = (namespace.clone(), text(&pod["metadata"]["name"]).to_owned());
    match &node.pods.lock().unwrap().get(&key)?.runs {
        Runs::Containers(sandbox) => sandbox.port(target["targetPort"].as_u64()? as u16),
        Runs::StandIn(_) => None,
    }
}
