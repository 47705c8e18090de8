//! The Jenkins home: its claim, and what a restart does to it.

use serde_json::Value;

use super::context::Context;
use super::live::{self, LiveWorkload};
use super::state::StateStore;
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::model::home::{ClusterFacts, HOME_SLOT};
use crate::render::inventory::{HOME_CLAIM, ROUTE};
use crate::spec::layout::HOME_VOLUME;

/// What becomes of a home when its Pod is replaced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    /// The new Pod mounts the same claim.
    Kept,
    /// It is copied to the new Pod's claim.
    CarriedOver,
    /// It stays on its claim, and Jenkins starts with another.
    LeftBehind,
    /// It is deleted after a backup, which is restored into the new Pod.
    BackedUp,
    /// It is deleted.
    Dropped,
    /// Jenkins has never written to it.
    Empty,
}

/// The claim that holds the home of a Pod or template.
pub(crate) fn claim_of(pod: &Value) -> Option<&str> {
    pod["spec"]["volumes"].item_where("name", HOME_VOLUME)?["persistentVolumeClaim"]["claimName"]
        .as_str()
}

/// What stays the same for as long as the home does: the UID of its claim, or else of the Pod.
pub(crate) fn identity(context: &Context<'_>, pod: &Value) -> String {
    let claim = claim_of(pod).and_then(|name| context.get(Kind::CLAIM, name));
    claim.unwrap_or(pod).uid().to_owned()
}

/// Whether the spec's Pod would have the same home as `pod`.
pub(crate) fn is_kept(context: &Context<'_>, pod: &Value) -> bool {
    is_on_wanted_claim(context, pod) && sub_path_of(pod) == context.jenkins.intent.home_sub_path
}

fn is_on_wanted_claim(context: &Context<'_>, pod: &Value) -> bool {
    claim_of(pod) == Some(&context.jenkins.intent.home_claim)
}

fn sub_path_of(pod: &Value) -> &str {
    let jenkins = pod["spec"]["containers"].item_where("name", live::container_name(pod));
    let mount = jenkins.and_then(|it| it["volumeMounts"].item_where("name", HOME_VOLUME));
    mount.map_or("", |mount| mount["subPath"].text())
}

/// Whether the spec asks for a backup before `pod` is deleted.
pub(crate) fn wants_last_backup(context: &Context<'_>, pod: &Value) -> bool {
    let spec = &context.jenkins.spec;
    let is_throwaway = claim_of(pod).is_none();
    spec.has_backups() && spec.backup.make_backup_before_pod_deletion.unwrap_or(is_throwaway)
}

/// As far as the objects tell. A claim may turn out to hold a home, and a backup to be impossible.
pub(crate) fn fate(context: &Context<'_>, old: &Value) -> Fate {
    let has_adapter = !context.is_applied_as_manifests() && !live::has_ended(old);
    if is_kept(context, old) {
        Fate::Kept
    } else if is_on_wanted_claim(context, old) {
        Fate::LeftBehind
    } else if has_adapter && !context.jenkins.intent.home_claim.is_empty() {
        Fate::CarriedOver
    } else if has_adapter && claim_of(old).is_none() && wants_last_backup(context, old) {
        Fate::BackedUp
    } else {
        without_a_copy(old)
    }
}

pub(crate) fn without_a_copy(old: &Value) -> Fate {
    if claim_of(old).is_some() { Fate::LeftBehind } else { Fate::Dropped }
}

pub(super) fn cluster_facts(context: &Context<'_>) -> ClusterFacts {
    let jenkins = context.jenkins;
    let is_implied =
        jenkins.slots.absent.contains(HOME_SLOT) && jenkins.intent.home_claim.is_empty();
    ClusterFacts {
        is_openshift: context.snapshot.serves(ROUTE.kind) == Some(true),
        has_home_on_default_claim: is_implied
            && !context.is_applied_as_manifests()
            && is_on_default_claim(context),
    }
}

fn is_on_default_claim(context: &Context<'_>) -> bool {
    let live = LiveWorkload::find(context);
    if let Some(subject) = live.subject() {
        return claim_of(subject) == Some(&context.layout().home_claim());
    }
    // Between two Pods. The claim may also be left over from before the backups.
    let Some(claim) = context.get_owned(&HOME_CLAIM) else { return false };
    let backed_up =
        StateStore::load(context).backups.as_ref().and_then(|backups| backups.home.clone());
    backed_up.is_none_or(|home| home == claim.uid())
}
