//! The Lease by which a controller says that it is in charge.

use serde_json::Value;

use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::spec::layout::CONTROLLER_NAMESPACE;

/// The clock of a laptop and that of a controller differ.
const SKEW_SECONDS: i64 = 15;

/// The namespace and name of the Lease of a controller that watches one namespace, or all.
pub fn lease(watched: Option<&str>) -> (&str, &'static str) {
    watched.map_or((CONTROLLER_NAMESPACE, "jenkube-all-namespaces"), |namespace| {
        (namespace, "jenkube")
    })
}

/// The name of the Lease for which the controllers of a list of namespaces compete, in their own
/// namespace. The leader also holds the [`lease`] of each namespace in the list.
pub const LEASE_OF_A_LIST: &str = "jenkube-namespaces";

pub(super) fn has_controller(context: &Context<'_>) -> bool {
    let leases = [Some(context.namespace), None].into_iter().map(lease);
    leases
        .filter_map(|(namespace, name)| context.get_in(namespace, Kind::LEASE, name))
        .any(|it| is_held(context, it))
}

pub(super) fn is_held(context: &Context<'_>, lease: &Value) -> bool {
    let spec = &lease["spec"];
    let duration = spec["leaseDurationSeconds"].as_i64().unwrap_or(0);
    let age = spec["renewTime"].timestamp().zip(context.now());
    !spec["holderIdentity"].text().is_empty()
        && age.is_some_and(|(renewed, now)| {
            now.as_second() - renewed.as_second() <= duration.saturating_add(SKEW_SECONDS)
        })
}
