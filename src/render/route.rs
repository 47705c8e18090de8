//! The OpenShift Route.

use serde_json::{Value, json};

use super::{Manifest, ROUTE};
use crate::instance::Instance;
use crate::names::HTTP_PORT;

/// The router picks the host.
pub(crate) fn route(jenkins: &Instance) -> Value {
    let spec = json!({
        "to": { "kind": "Service", "name": jenkins.names().http_service() },
        // A port of the Pod, whichever port the Service listens on.
        "port": { "targetPort": HTTP_PORT.1 },
        "tls": { "termination": "edge", "insecureEdgeTerminationPolicy": "Redirect" },
    });
    Manifest::optional(jenkins, &ROUTE).with("spec", spec).build()
}
