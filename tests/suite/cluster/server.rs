//! Sends manifests to a real API server. Nothing schedules or runs a Pod.

use std::ops::Deref;

use jenkube::{Snapshot, Source};
use jenkube_testbed::ControlPlane;
use serde_json::{Value, json};

use crate::support::json::name;
use crate::support::merged;

const KINDS: &str =
    "secrets,configmaps,serviceaccounts,roles,rolebindings,services,pods,statefulsets,deployments";

pub(super) struct Server(ControlPlane);

/// The `Status` with which the server refused a request.
pub(super) type Refusal = Value;

impl Deref for Server {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        &self.0
    }
}

impl Server {
    pub(super) fn start() -> Self {
        Self(ControlPlane::start())
    }

    pub(super) fn get(&self, path: &str) -> Value {
        Some(self.api.get(path)).filter(Value::is_object).expect(path)
    }

    /// Server-side apply, under strict validation.
    pub(super) fn apply(&self, object: &Value, dry_run: bool) -> Result<Value, Refusal> {
        let query = format!(
            "fieldManager=jenkube&force=true&fieldValidation=Strict{}",
            if dry_run { "&dryRun=All" } else { "" }
        );
        self.api.request(
            "PATCH",
            &format!("{}?{query}", object_path(object)),
            "application/apply-patch+yaml",
            object,
        )
    }

    pub(super) fn create(&self, object: &Value, dry_run: bool) -> Result<Value, Refusal> {
        let query = if dry_run { "&dryRun=All" } else { "" };
        self.api.request(
            "POST",
            &format!("{}?fieldValidation=Strict{query}", collection_path(object)),
            "application/json",
            object,
        )
    }

    /// `upstream` checks the autoscaler against its own schema.
    pub(super) fn serve_optional_kinds(&self) {
        self.serve_kind("autoscaling.k8s.io/v1", "VerticalPodAutoscaler");
        self.serve_kind("gateway.networking.k8s.io/v1", "HTTPRoute");
        self.serve_kind("monitoring.coreos.com/v1", "ServiceMonitor");
        self.serve_kind("route.openshift.io/v1", "Route");
    }

    /// Does what a workload's controller would.
    pub(super) fn make_pods_from_templates(&self, manifests: &[Value]) {
        for pod in manifests.iter().filter_map(pod_of_template) {
            self.create(&pod, false).unwrap();
        }
    }

    /// What a user would pass to `--live`.
    pub(super) fn exported(&self) -> Snapshot {
        let kinds = format!(
            "{KINDS},pvc,cronjobs,ingresses,networkpolicies,pdb,verticalpodautoscalers,httproutes,servicemonitors,routes"
        );
        let get = |kinds, namespace| self.kubectl(&["get", kinds, namespace, "--output=yaml"], "");
        let lists =
            [get(&kinds, "--namespace=build"), get("roles,rolebindings", "--namespace=agents")];
        Snapshot::from_live(&Source::new("live.yaml", lists.join("---\n")))
    }
}

pub(super) fn pod_of_template(workload: &Value) -> Option<Value> {
    let (suffix, labels) = match workload["kind"].as_str()? {
        "StatefulSet" => ("0", json!({ "controller-revision-hash": "abc" })),
        "Deployment" => ("abc-x", json!({ "pod-template-hash": "abc" })),
        _ => return None,
    };
    let metadata = json!({
        "name": format!("{}-{suffix}", name(workload)),
        "namespace": "build",
        "labels": labels,
    });
    Some(merged(
        &workload["spec"]["template"],
        &json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata }),
    ))
}

fn collection_path(object: &Value) -> String {
    let (version, kind) =
        (object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap());
    let root = if version == "v1" { "api" } else { "apis" };
    let plural = match kind {
        "Jenkins" => "jenkins".into(),
        "Ingress" => "ingresses".into(),
        "NetworkPolicy" => "networkpolicies".into(),
        _ => kind.to_lowercase() + "s",
    };
    let namespace = object["metadata"]["namespace"].as_str().unwrap_or("build");
    format!("/{root}/{version}/namespaces/{namespace}/{plural}")
}

fn object_path(object: &Value) -> String {
    let escaped: String = name(object).bytes().map(|byte| format!("%{byte:02X}")).collect();
    format!("{}/{escaped}", collection_path(object))
}
