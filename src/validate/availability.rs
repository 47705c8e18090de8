//! `spec.persistence` and `spec.podDisruptionBudget`.

use super::{Unique, checks, formats, resources};
use crate::diagnostic::Code;
use crate::k8s::quantity::ParsedQuantity;
use crate::model::resolved::Resolved;
use crate::spec::{AccessMode, Persistence, Workload};
use crate::yaml::Place;

pub(super) fn check(jenkins: &Resolved, at: &Place<'_>) {
    if let Some(budget) = &jenkins.spec.pod_disruption_budget {
        checks::within(
            budget.min_available,
            0..=1,
            &at.key("podDisruptionBudget").key("minAvailable"),
        );
    }
    let Some(persistence) = &jenkins.spec.persistence else { return };
    let master = &jenkins.spec.master;
    let at = at.key("persistence");
    claim(persistence, &at);
    if jenkins.workload == Workload::Deployment
        && !persistence.access_modes.contains(&AccessMode::ReadWriteOncePod)
    {
        at.warning(
            Code::SharedHome,
            "after an eviction, a Deployment can run two Pods on this one home",
        )
        .help("set `spec.workload` to `StatefulSet`");
    }
    // An init container may see to it, and so may whoever made the user's own claim.
    let has_group =
        master.security_context.as_ref().is_some_and(|context| context.fs_group.is_some());
    if !has_group && master.init_containers.is_empty() && persistence.existing_claim.is_empty() {
        at.warning(Code::UnwritableHome, "a new volume usually belongs to root, so Jenkins could not write to it")
            .help("set `spec.master.securityContext.fsGroup: 1000`, unless the cluster assigns one as OpenShift does");
    }
}

fn claim(declared: &Persistence, at: &Place<'_>) {
    formats::DNS_SUBDOMAIN.allow(&declared.existing_claim, &at.key("existingClaim"));
    formats::DNS_SUBDOMAIN
        .allow(formats::text(&declared.storage_class_name), &at.key("storageClassName"));
    if declared.size.as_ref().and_then(|size| resources::amount(size, &at.key("size")))
        == Some(ParsedQuantity::ZERO)
    {
        at.key("size").error(Code::InvalidQuantity, "`size` must be more than 0");
    }
    let mut modes = Unique::new("access mode");
    for (mode, at) in at.each("accessModes", &declared.access_modes) {
        modes.add(format!("{mode:?}"), &at);
        if *mode == AccessMode::ReadWriteOncePod && declared.access_modes.len() > 1 {
            at.error(
                Code::Conflict,
                "`ReadWriteOncePod` cannot be combined with other access modes",
            );
        }
    }
    for (key, is_set) in [
        ("size", declared.size.is_some()),
        ("storageClassName", declared.storage_class_name.is_some()),
        ("accessModes", !declared.access_modes.is_empty()),
    ] {
        if is_set && !declared.existing_claim.is_empty() {
            checks::excludes("existingClaim", &at.key(key));
        }
    }
}
