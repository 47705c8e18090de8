//! Builds the manifests of a valid Jenkins resource, a file for each kind of object.

mod config_maps;
pub(crate) mod live_script;
pub(crate) mod pod;
mod rbac;
pub(crate) mod route;
mod secret;
mod service;
pub(crate) mod volumes;
mod vpa;
pub(crate) mod workload;

use serde_json::{Value, json};

use crate::Order;
use crate::instance::Instance;
use crate::object::compact;
use crate::spec::StringMap;

/// A kind that only some specs render, under the name of the workload.
pub(crate) struct OptionalKind {
    pub(crate) api_version: &'static str,
    pub(crate) kind: &'static str,
    /// The field of the spec that asks for it.
    pub(crate) field: &'static str,
}

const fn optional(
    api_version: &'static str,
    kind: &'static str,
    field: &'static str,
) -> OptionalKind {
    OptionalKind { api_version, kind, field }
}

const VPA: OptionalKind = optional("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "vpa");
pub(crate) const ROUTE: OptionalKind = optional("route.openshift.io/v1", "Route", "route");
pub(crate) const OPTIONAL_KINDS: [OptionalKind; 2] = [VPA, ROUTE];

/// In install order.
pub(crate) fn manifests(jenkins: &Instance) -> Vec<Value> {
    let mut manifests = vec![secret::credentials(jenkins), workload::workload(jenkins)];
    manifests.extend(config_maps::all(jenkins));
    manifests.extend(rbac::all(jenkins));
    manifests.extend(service::both(jenkins));
    manifests.extend(vpa::autoscaler(jenkins));
    Order::Install.sort(&mut manifests);
    manifests
}

/// An object under construction, with the namespace and the labels that all of them have.
pub(crate) struct Manifest {
    object: Value,
}

impl Manifest {
    pub(crate) fn new(jenkins: &Instance, api_version: &str, kind: &str, name: String) -> Self {
        let metadata = json!({
            "name": name,
            "namespace": jenkins.namespace,
            "labels": jenkins.names().selector(),
        });
        Self {
            object: json!({ "apiVersion": api_version, "kind": kind, "metadata": compact(metadata) }),
        }
    }

    fn optional(jenkins: &Instance, of: &OptionalKind) -> Self {
        Self::new(jenkins, of.api_version, of.kind, jenkins.names().workload())
    }

    /// Adds labels. Those that are already there win.
    fn labels(mut self, labels: &StringMap) -> Self {
        for (key, value) in labels {
            let slot = &mut self.object["metadata"]["labels"][key];
            if slot.is_null() {
                *slot = json!(value);
            }
        }
        self
    }

    fn annotations(mut self, annotations: &StringMap) -> Self {
        for (key, value) in annotations {
            self.object["metadata"]["annotations"][key] = json!(value);
        }
        self
    }

    /// Marks an object that holds the user's data, so that `helm uninstall` leaves it.
    fn kept(mut self) -> Self {
        self.object["metadata"]["annotations"]["helm.sh/resource-policy"] = json!("keep");
        self
    }

    pub(crate) fn with(mut self, key: &str, value: Value) -> Self {
        self.object[key] = value;
        self
    }

    pub(crate) fn build(self) -> Value {
        self.object
    }
}
