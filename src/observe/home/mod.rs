//! The Jenkins home: which one Jenkins has, which history that holds, and what a plan does to it.
//!
//! The objects give a forecast, which is all that a preview has. Against a cluster, the identities in
//! the homes correct that forecast before Jenkins starts, in `reconcile/carry_over/findings.rs`.

mod checkpoints;
mod identity;
mod last;
pub(crate) mod place;

use serde_json::Value;

pub use self::checkpoints::Checkpoint;
pub(crate) use self::checkpoints::Checkpoints;
pub(crate) use self::identity::Identity;
pub(crate) use self::last::LastHome;
pub(crate) use self::place::Place;
use super::context::Context;
use super::live::{self, LiveWorkload};
use super::snapshot::Scope;
use super::state::Backups;
use crate::json::{ValueExt, is_blank};
use crate::k8s::Kind;
use crate::render::inventory::CREDENTIALS;

/// What becomes of the home when the spec's Pod starts.
#[derive(Clone, Copy, Default, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    /// The new Pod mounts the same folder of the same claim.
    #[default]
    Kept,
    /// It is copied to the new Pod's claim.
    CarriedOver,
    /// It stays on its claim, and Jenkins starts with another.
    LeftBehind,
    /// It is deleted after a backup, which is restored into the new Pod.
    BackedUp,
    /// It is deleted.
    Dropped,
    /// Its claim is gone, or no longer holds it.
    Lost,
    /// There is nothing in it.
    Empty,
}

/// From the home that Jenkins last had to that of the spec.
#[derive(Clone, Default)]
pub(crate) struct Change {
    pub(crate) from: LastHome,
    pub(crate) to: Place,
    pub(crate) fate: Fate,
    /// The paths in the home at which Jenkins no longer sees what it had.
    pub(crate) hidden: Vec<String>,
    /// Those that it has on a throwaway volume, before and after.
    pub(crate) emptied: Vec<String>,
    /// The old home is on a claim that outlasts its Pod.
    pub(crate) outlasts_the_pod: bool,
    /// The next home is a folder of a claim that Jenkins did not run in last.
    pub(crate) moves: bool,
    /// There is an old home that a copy can read.
    pub(crate) has_source: bool,
    /// The next folder may hold a home of its own, and nothing has looked yet.
    pub(crate) may_be_taken: bool,
    /// What the next folder was found to hold, in words that complete "the claim holds …".
    pub(crate) found: Option<String>,
    /// The version of the Jenkins that last wrote the next home, if that was looked at.
    pub(crate) written_by: Option<String>,
}

impl Change {
    pub(crate) fn of(context: &Context<'_>, live: &LiveWorkload<'_>) -> Self {
        let Some(from) = LastHome::find(context, live) else { return Self::default() };
        let to = Place::of(&context.template.value);
        let claim = context.get(Kind::CLAIM, &from.place.claim);
        let is_mounted =
            live.any_pod().is_some_and(|it| live::has_started(it) && !live::has_ended(it));
        let is_gone = context.scope() == Scope::Cluster
            && !is_mounted
            && !from.place.claim.is_empty()
            && claim.is_none_or(|claim| {
                // No new Pod can mount a claim that is being deleted.
                claim.is_terminating() || (!from.uid.is_empty() && claim.uid() != from.uid)
            });
        let outlasts_the_pod =
            !from.place.claim.is_empty() && !is_gone && claim.is_none_or(|it| !it.is_terminating());
        let fate = match is_gone {
            true if !from.uid.is_empty() => Fate::Lost,
            true if LastHome::noted(context).is_none() && has_served(context) => Fate::Lost,
            true => Fate::Empty,
            false if from.place.has_folder_of(&to) => Fate::Kept,
            false if claim.is_some_and(|it| it["status"]["phase"] == "Pending") => Fate::Empty,
            false => fate_of_another(context, live, &to, outlasts_the_pod),
        };
        let has_home = !matches!(fate, Fate::Empty | Fate::Lost);
        let hidden = from.place.hidden_in(&to, has_home);
        let mut emptied = from.place.throwaway_paths();
        emptied.retain(|path| has_home && live.any_pod().is_some() && !hidden.contains(path));
        let is_named =
            context.jenkins.spec.persistence.iter().any(|it| !it.existing_claim.is_empty());
        Self {
            moves: !to.claim.is_empty() && fate != Fate::Kept,
            has_source: fate == Fate::CarriedOver,
            may_be_taken: is_named || is_bound(context, &to.claim),
            from,
            to,
            fate,
            hidden,
            emptied,
            outlasts_the_pod,
            found: None,
            written_by: None,
        }
    }

    /// Whether Jenkins starts on less history than it had.
    pub(crate) fn loses_history(&self) -> bool {
        matches!(self.fate, Fate::Dropped | Fate::LeftBehind | Fate::Lost)
            || !self.hidden.is_empty()
            || !self.emptied.is_empty()
    }

    /// Whether jenkube works on both claims after Jenkins has stopped.
    pub(crate) fn is_between_claims(&self) -> bool {
        self.moves && self.has_source && self.outlasts_the_pod
    }

    /// Whether the spec's Pod needs a claim that is gone, so that making it starts an empty Jenkins.
    pub(crate) fn awaits_a_new_claim(&self, context: &Context<'_>) -> bool {
        self.fate == Fate::Lost && context.get(Kind::CLAIM, &self.to.claim).is_none()
    }

    /// What becomes of the home if it is not copied.
    pub(crate) fn without_a_copy(&self) -> Fate {
        if self.outlasts_the_pod { Fate::LeftBehind } else { Fate::Dropped }
    }
}

/// For a home that exists, and that is not the spec's.
fn fate_of_another(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    to: &Place,
    outlasts_the_pod: bool,
) -> Fate {
    let has_adapter = !context.is_applied_as_manifests();
    if outlasts_the_pod {
        let is_copied = has_adapter && !to.claim.is_empty();
        return if is_copied { Fate::CarriedOver } else { Fate::LeftBehind };
    }
    // A throwaway home has gone with its Pod, and a template has none.
    let subject = live.subject().filter(|_| context.scope() != Scope::Cluster);
    let old = live.any_pod().or(subject).filter(|old| !Place::of(old).has_folder_of(to));
    match old {
        None => Fate::Empty,
        Some(old) if !has_adapter || live::has_ended(old) => Fate::Dropped,
        Some(_) if !to.claim.is_empty() => Fate::CarriedOver,
        Some(old) if wants_last_backup(context, old) => Fate::BackedUp,
        Some(_) => Fate::Dropped,
    }
}

/// Whether jenkube or the operator has ever worked in this Jenkins.
pub(crate) fn has_served(context: &Context<'_>) -> bool {
    context.get_owned(&CREDENTIALS).is_some_and(|secret| !is_blank(&secret["data"]["token"]))
}

/// Whether a claim has a volume, and so may have files.
pub(crate) fn is_bound(context: &Context<'_>, claim: &str) -> bool {
    context.get(Kind::CLAIM, claim).is_some_and(|claim| claim["status"]["phase"] == "Bound")
}

/// Whether the spec's Pod would have the same home as a Pod or a template.
pub(crate) fn is_kept(context: &Context<'_>, pod: &Value) -> bool {
    Place::of(pod).has_folder_of(&Place::of(&context.template.value))
}

/// The UID of the claim that has the home of `pod`, or else of that Pod.
pub(crate) fn volume_uid(context: &Context<'_>, pod: &Value) -> String {
    context.get(Kind::CLAIM, &Place::of(pod).claim).unwrap_or(pod).uid().to_owned()
}

/// Whether the spec asks for a backup before `pod` is deleted.
pub(crate) fn wants_last_backup(context: &Context<'_>, pod: &Value) -> bool {
    let spec = &context.jenkins.spec;
    let has_throwaway =
        Place::of(pod).claim.is_empty() || context.jenkins.intent.home_claim.is_empty();
    spec.has_backups() && spec.backup.make_backup_before_pod_deletion.unwrap_or(has_throwaway)
}

/// Whether the home of `pod` is known to have the history of the backups, and so may be backed up.
pub(crate) fn is_settled(context: &Context<'_>, pod: &Value, backups: &Backups) -> bool {
    backups.home.as_deref() == Some(pod.uid()) || backups.had_settled(&volume_uid(context, pod))
}
