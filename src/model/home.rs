//! Which volume holds the Jenkins home, and the group that may write to it.

use k8s_openapi::api::core::v1::PodSecurityContext;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

use super::defaults::DefaultedFields;
use crate::spec::layout::Layout;
use crate::spec::{AccessMode, JenkinsSpec};

pub(crate) const DEFAULT_SIZE: &str = "8Gi";
pub(crate) const HOME_SLOT: &str = "homeClaim";
pub(crate) const SECURITY_CONTEXT_SLOT: &str = "master.securityContext";

/// What the defaults depend on, besides the spec. Manifests alone know none of it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct ClusterFacts {
    /// OpenShift assigns a group, and refuses any other.
    pub(crate) is_openshift: bool,
}

/// Fills the defaults in. Returns the name of the home's claim; empty for a throwaway home.
pub(super) fn fill(
    spec: &mut JenkinsSpec,
    layout: &Layout,
    facts: ClusterFacts,
    slots: &mut DefaultedFields,
) -> String {
    let claim = claim(spec, layout);
    let is_absent =
        spec.master.home_volume.is_none() && spec.persistence.as_ref().is_none_or(|it| it.is_null);
    slots.note(HOME_SLOT, is_absent, claim == layout.home_claim());

    let ephemeral = spec.master.home_volume.as_mut().and_then(|home| home.ephemeral.as_mut());
    let is_on_a_claim = ephemeral.is_some() || !claim.is_empty();
    if let Some(ephemeral) = ephemeral {
        let requests = ephemeral.resources.requests.get_or_insert_default();
        requests.entry("storage".into()).or_insert_with(|| Quantity(DEFAULT_SIZE.into()));
        if ephemeral.access_modes.is_empty() {
            ephemeral.access_modes.push(AccessMode::ReadWriteOnce);
        }
    }

    let default = PodSecurityContext {
        fs_group: Some(1000),
        fs_group_change_policy: Some("OnRootMismatch".into()),
        ..PodSecurityContext::default()
    };
    let context = &mut spec.master.security_context;
    let is_absent = context.is_none() || slots.absent.contains(SECURITY_CONTEXT_SLOT);
    slots.note(SECURITY_CONTEXT_SLOT, is_absent, context.as_ref() == Some(&default));
    if is_absent {
        let is_openshift = facts.is_openshift || spec.route.is_some();
        *context = (is_on_a_claim && !is_openshift).then_some(default);
    }
    claim
}

fn claim(spec: &JenkinsSpec, layout: &Layout) -> String {
    match &spec.persistence {
        Some(users) if !users.existing_claim.is_empty() => users.existing_claim.clone(),
        None if spec.master.home_volume.is_some() => String::new(),
        _ => layout.home_claim(),
    }
}
