//! The state that outlasts a plan, in the ConfigMap `jenkube-state-<name>`.
//! `docs/reference/stored-formats.md` describes it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::context::Context;
use crate::diagnostic::Code;
use crate::json::{Timestamp, ValueExt, to_json, to_value, versioned};
use crate::k8s::Kind;
use crate::plan::step::precondition;
use crate::plan::{Rule, Step};
use crate::render::{ManifestBuilder, inventory};

const VERSION: u64 = 1;
const KEY: &str = "state.json";
const HISTORY_KEY: &str = "history.json";

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StoredState {
    pub(crate) attempt: Option<Attempt>,
    pub(crate) backoff: Option<EndedPods>,
    pub(crate) configured: Option<Configured>,
    pub(crate) draining: Option<Draining>,
    pub(crate) unready: Option<Unready>,
    pub(crate) carry_over: Option<CarryOver>,
    /// The UID of the Pod whose home has been given its identity.
    pub(crate) identified: Option<String>,
    pub(crate) rehearsal: Option<Rehearsal>,
    pub(crate) backups: Option<Backups>,
    pub(crate) seeds: Option<Seeds>,
    /// A digest of the last notification.
    #[serde(rename = "told")]
    pub(crate) last_notification: Option<String>,
    /// Whether the last notification of Jenkins' health was a warning.
    #[serde(default, rename = "warned", skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_warned: bool,
    /// The text of a further key, which only `reconcile/way_back` reads.
    #[serde(skip)]
    pub(crate) history: String,
}

/// A Jenkins that was told to start no more builds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Draining {
    pub(crate) pod_uid: String,
    pub(crate) since: Timestamp,
    /// Roughly when a plan last looked.
    pub(crate) watched: Timestamp,
    pub(crate) saw_builds: bool,
}

/// A Jenkins that was found unready while a restart was due.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Unready {
    /// The Pod's `resourceVersion`. In a later one, Jenkins may have been ready meanwhile.
    pub(crate) pod_version: String,
    pub(crate) since: Timestamp,
}

/// A home on its way to another claim.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CarryOver {
    /// The UIDs and the folders of both ends.
    pub(crate) home: String,
    /// The name of the new claim.
    pub(crate) claim: String,
    pub(crate) since: Timestamp,
    pub(crate) stage: CopyStage,
    /// Where the old Pod ran, and what let it run there.
    pub(crate) node: Option<String>,
    pub(crate) tolerations: Option<Value>,
    /// What the new folder holds, in words.
    pub(crate) found: Option<String>,
    /// The version of the Jenkins that last wrote the home on which the next one starts.
    pub(crate) written_by: Option<String>,
    pub(crate) failure: Option<CopyFailure>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum CopyStage {
    /// Nothing has looked at the new folder.
    Started,
    /// The folder is free, and marked for this home.
    Reserved,
    /// Every file has been copied and compared once.
    Checked,
    /// The folder holds an older home, which is set aside with consent.
    Older,
    /// The folder holds another home, so nothing is copied.
    Occupied,
    /// The old folder no longer has the whole home.
    Missing,
    /// There has never been anything to copy.
    Empty,
    /// The new folder has the home already.
    Done,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct CopyFailure {
    pub(crate) cause: String,
    pub(crate) time: Timestamp,
    /// Of the Jenkins resource, whose next edit is tried at once.
    pub(crate) generation: Option<i64>,
}

/// What came of the rehearsal for the restart that is due.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rehearsal {
    /// Of all that the rehearsal depends on.
    pub(crate) digest: String,
    pub(crate) outcome: Rehearsed,
    pub(crate) time: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Rehearsed {
    Passed,
    Failed(String),
    /// The rehearsal's Pod could not start.
    Skipped(String),
}

/// The last recreate for anything but an ended Pod.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attempt {
    /// The Pod that was replaced.
    pub(crate) pod_uid: String,
    /// What recreates have been tried for since the spec last changed.
    pub(crate) rules: BTreeSet<Rule>,
    /// A digest of the edit that it was for, if any.
    pub(crate) edit: Option<String>,
    pub(crate) time: Option<Timestamp>,
}

/// Pods that ended one after another.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct EndedPods {
    /// The last of them.
    pub(crate) pod_uid: String,
    pub(crate) count: u32,
    pub(crate) time: Option<Timestamp>,
}

/// What has run in one Pod.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Configured {
    pub(crate) pod_uid: String,
    /// How often the Jenkins container had restarted in it.
    pub(crate) restarts: i64,
    pub(crate) scripts: Vec<RanScript>,
    /// As Jenkins gave it. A tag such as `lts` does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) jenkins_version: Option<String>,
    pub(crate) base_time: Option<Timestamp>,
    pub(crate) user_time: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RanScript {
    pub(crate) configuration_type: String,
    pub(crate) source: String,
    pub(crate) name: String,
    pub(crate) hash: String,
}

/// The part of the state that outlives Pods, and even `delete`.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Backups {
    /// The newest that finished.
    pub(crate) last: i64,
    /// The highest number that was ever started or seen.
    pub(crate) taken: i64,
    /// When one last finished or failed, or else the home was settled.
    pub(crate) time: Option<Timestamp>,
    pub(crate) failure: Option<String>,
    /// When the newest finished, if jenkube saw that.
    pub(crate) finished: Option<Timestamp>,
    /// When the sidecar last had a backup that another Jenkins had made.
    pub(crate) shared: Option<Timestamp>,
    /// The ID of the home that the backups are of.
    pub(crate) history: Option<String>,
    /// The UID of the Pod whose home is settled, and the backup that it started from.
    pub(crate) home: Option<String>,
    pub(crate) restored: i64,
    /// A home that the operator had settled, as releases without `history` noted it.
    pub(crate) inherited: Option<String>,
    /// The UID of a Pod whose home has a history that the backups may not be of.
    pub(crate) unknown: Option<String>,
    /// The `recoveryOnce` that was acted on.
    pub(crate) recovered: i64,
}

impl Backups {
    pub(crate) fn settle(&mut self, pod_uid: &str, history: &str) {
        self.home = Some(pod_uid.into());
        self.history = Some(history.into());
        self.inherited = None;
        self.unknown = None;
    }

    /// Whether the home of this Pod has a history that the backups may not be of.
    pub(crate) fn is_unknown_in(&self, pod: &Value) -> bool {
        self.unknown.as_deref() == Some(pod.uid())
    }

    /// Whether a release without `history` had settled the home on the claim or Pod with this UID.
    pub(crate) fn had_settled(&self, volume_uid: &str) -> bool {
        let is_it = |uid: &Option<String>| uid.as_deref() == Some(volume_uid);
        self.history.is_none() && (is_it(&self.home) || is_it(&self.inherited))
    }
}

/// The jobs that may exist in Jenkins.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Seeds {
    pub(crate) pod_uid: String,
    /// By ID, a digest of the job as it was set up in that Pod; "" if it was not.
    pub(crate) jobs: BTreeMap<String, String>,
}

/// The state as this plan changes it, and the steps that store it.
#[derive(Clone)]
pub(crate) struct StateStore<'a> {
    state: StoredState,
    /// As the snapshot has it; `None` when it is unreadable, and so must be left alone.
    found: Option<StoredState>,
    /// As the steps so far leave it.
    written: Option<StoredState>,
    live: Option<&'a Value>,
}

impl Deref for StateStore<'_> {
    type Target = StoredState;

    fn deref(&self) -> &StoredState {
        &self.state
    }
}

impl DerefMut for StateStore<'_> {
    fn deref_mut(&mut self) -> &mut StoredState {
        &mut self.state
    }
}

impl<'a> StateStore<'a> {
    pub(crate) fn load(context: &Context<'a>) -> Self {
        let name = context.layout().state();
        let live = context.get(Kind::CONFIG_MAP, &name);
        let found = Self::parse(live.unwrap_or(&Value::Null));
        if let Err(cause) = &found {
            context.report(|root| {
                root.key("metadata")
                    .key("name")
                    .warning(
                        Code::UnreadableRecord,
                        format!("the ConfigMap `{name}` cannot be read: {cause}"),
                    )
                    .help(
                        "until jenkube is upgraded or the ConfigMap is deleted, only spec edits \
                         and an ended Pod restart Jenkins, and no scripts run",
                    );
            });
        }
        let found = found.ok();
        Self { state: found.clone().unwrap_or_default(), found, written: None, live }
    }

    /// The state, without a warning if it cannot be read.
    pub(crate) fn peek(context: &Context<'_>) -> Option<StoredState> {
        Self::parse(context.get_owned(&inventory::STATE)?).ok()
    }

    pub(crate) fn parse(live: &Value) -> Result<StoredState, versioned::Unreadable> {
        let history = live["data"][HISTORY_KEY].text().to_owned();
        let text = live["data"][KEY].as_str();
        let state =
            text.map_or(Ok(StoredState::default()), |text| versioned::parse(text, VERSION))?;
        Ok(StoredState { history, ..state })
    }

    pub(crate) fn to_stored(&self) -> StoredState {
        self.state.clone()
    }

    pub(crate) fn is_readable(&self) -> bool {
        self.found.is_some()
    }

    /// As the snapshot has it.
    pub(crate) fn found(&self) -> Option<&StoredState> {
        self.found.as_ref()
    }

    /// Whether anything has ever stored state for this Jenkins.
    pub(crate) fn exists(&self) -> bool {
        self.live.is_some()
    }

    /// What had run in `pod` when the snapshot was taken.
    pub(crate) fn configured_before(&self, pod: &Value) -> Option<&Configured> {
        self.found
            .as_ref()?
            .configured
            .as_ref()
            .filter(|configured| configured.pod_uid == pod.uid())
    }

    /// Drops the changes of a plan that is to leave nothing behind.
    pub(crate) fn discard_changes(&mut self) {
        self.state = self.found.clone().unwrap_or_default();
    }

    /// Whether an earlier plan had set out to replace `pod`.
    pub(crate) fn was_replacing(&self, pod: &Value) -> bool {
        self.found
            .iter()
            .flat_map(|found| &found.attempt)
            .any(|attempt| attempt.pod_uid == pod.uid())
    }

    /// The step that stores the state, if it changed. The first of a plan fails on a stale snapshot.
    pub(crate) fn save(&mut self, context: &Context<'_>) -> Option<Step> {
        let stored = self.written.as_ref().unwrap_or(self.found.as_ref()?);
        if self.state == *stored {
            return None;
        }
        let mut data = json!({});
        if self.state.history != stored.history {
            data[HISTORY_KEY] = self.state.history.as_str().into();
        }
        let mut document = to_value(&self.state);
        if let Some(live) = self.live {
            let stored = live["data"][KEY].text().parse().unwrap_or_default();
            keep_unknown_fields(&mut document, &stored, &to_value(&self.found));
        }
        document["version"] = VERSION.into();
        let manifest = ManifestBuilder::new(context.jenkins, &inventory::STATE);
        data[KEY] = to_json(&document).into();
        let mut manifest = context.placed(manifest.with("data", data).build());
        // Without the counters, a new installation would overwrite the backups of this one.
        if self.state.backups.is_some() {
            manifest["metadata"]["ownerReferences"] = json!([]);
        }
        let mut patch = match (self.written.replace(self.state.clone()), self.live) {
            (None, None) => return Some(Step::create(&manifest, false).housekeeping_if(true)),
            (None, Some(live)) => precondition(live, "resourceVersion"),
            (Some(_), _) => json!({}),
        };
        patch["data"] = manifest["data"].clone();
        if let Some(owners) = manifest["metadata"].get("ownerReferences") {
            patch["metadata"]["ownerReferences"] = owners.clone();
        }
        Some(Step::patch(&manifest, patch).housekeeping_if(true))
    }
}

/// Adds each field that `stored` has and this release did not read, so that a newer release finds
/// its records again. Such a field goes only with the record that holds it.
fn keep_unknown_fields(document: &mut Value, stored: &Value, known: &Value) {
    let Some(fields) = document.as_object_mut() else { return };
    for (key, value) in stored.fields() {
        match (known.get(key), fields.get_mut(key)) {
            (Some(known), Some(below)) => keep_unknown_fields(below, value, known),
            (None, None) => drop(fields.insert(key.clone(), value.clone())),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_released_state_opens_whole() {
        let stored = include_str!("../../fixtures/formats/v1/state.json");
        let mut written = to_value(&versioned::parse::<StoredState>(stored, VERSION).unwrap());
        written["version"] = VERSION.into();
        assert_eq!(written, stored.parse::<Value>().unwrap());
    }
}
