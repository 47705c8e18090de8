//! Memory between plans, kept in the ConfigMap `jenkube-state-<name>`. `docs/formats.md` describes
//! it.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::context::Context;
use super::step::precondition;
use super::{Rule, Step};
use crate::diagnostic::Code;
use crate::kind::Kind;
use crate::object::{Object, to_value};
use crate::render::{ManifestBuilder, inventory};
use crate::{versioned, yaml};

const VERSION: u64 = 1;
const KEY: &str = "state.json";

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct State {
    pub(super) attempt: Option<Attempt>,
    pub(super) backoff: Option<Backoff>,
    pub(super) configured: Option<Configured>,
    pub(super) draining: Option<Draining>,
    pub(super) backups: Option<Backups>,
    pub(super) seeds: Option<Seeds>,
    /// A digest of the last notification.
    pub(super) told: Option<String>,
}

/// A Jenkins that was told to start no more builds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Draining {
    pub(super) pod_uid: String,
    pub(super) since: Timestamp,
    /// Roughly when a plan last looked.
    pub(super) watched: Timestamp,
    pub(super) saw_builds: bool,
}

/// The last recreate for anything but an ended Pod.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Attempt {
    /// The Pod that was replaced.
    pub(super) pod_uid: String,
    /// What recreates have been tried for since the spec last changed.
    pub(super) rules: BTreeSet<Rule>,
    /// A digest of the edit that it was for, if any.
    pub(super) edit: Option<String>,
    pub(super) time: Option<Timestamp>,
}

/// Pods that ended one after another.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Backoff {
    /// The last of them.
    pub(super) pod_uid: String,
    pub(super) count: u32,
    pub(super) time: Option<Timestamp>,
}

/// What has run in one Pod.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Configured {
    pub(super) pod_uid: String,
    /// How often the Jenkins container had restarted in it.
    pub(super) restarts: i64,
    pub(super) scripts: Vec<RanScript>,
    pub(super) base_time: Option<Timestamp>,
    pub(super) user_time: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RanScript {
    pub(super) configuration_type: String,
    pub(super) source: String,
    pub(super) name: String,
    pub(super) hash: String,
}

/// The part of the state that outlives Pods, and even `delete`.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Backups {
    /// The newest that finished.
    pub(super) last: i64,
    /// The highest number that was ever started or seen.
    pub(super) taken: i64,
    /// When one last finished or failed.
    pub(super) time: Option<Timestamp>,
    pub(super) failure: Option<String>,
    /// The settled home, and the backup that it started from.
    pub(super) home: Option<String>,
    pub(super) restored: i64,
    /// A home that the operator had settled, until the sidecar has been asked for its latest.
    pub(super) inherited: Option<String>,
    /// The `recoveryOnce` that was acted on.
    pub(super) recovered: i64,
}

/// The jobs that may exist in Jenkins.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Seeds {
    pub(super) pod_uid: String,
    /// By ID, a digest of the job as it was set up in that Pod; "" if it was not.
    pub(super) jobs: BTreeMap<String, String>,
}

/// The state as this plan changes it, and the steps that store it.
pub(super) struct Memory<'a> {
    pub(super) state: State,
    /// As the snapshot has it; `None` when it is unreadable, and so must be left alone.
    found: Option<State>,
    /// As the steps so far leave it.
    written: Option<State>,
    live: Option<&'a Value>,
}

impl<'a> Memory<'a> {
    pub(super) fn load(context: &Context<'a>) -> Self {
        let name = context.layout().state();
        let live = context.get(Kind::CONFIG_MAP, &name);
        let text = live.and_then(|live| live["data"][KEY].as_str());
        let found = text.map_or(Ok(State::default()), |text| versioned::parse(text, VERSION));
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

    pub(super) fn is_readable(&self) -> bool {
        self.found.is_some()
    }

    /// As the snapshot has it.
    pub(super) fn found(&self) -> Option<&State> {
        self.found.as_ref()
    }

    /// Whether anything has ever stored state for this Jenkins.
    pub(super) fn exists(&self) -> bool {
        self.live.is_some()
    }

    /// What had run in `pod` when the snapshot was taken.
    pub(super) fn configured_before(&self, pod: &Value) -> Option<&Configured> {
        self.found
            .as_ref()?
            .configured
            .as_ref()
            .filter(|configured| configured.pod_uid == pod.uid())
    }

    /// Whether an earlier plan had set out to replace `pod`.
    pub(super) fn was_replacing(&self, pod: &Value) -> bool {
        self.found
            .iter()
            .flat_map(|found| &found.attempt)
            .any(|attempt| attempt.pod_uid == pod.uid())
    }

    /// The step that stores the state, if it changed. The first of a plan fails on a stale snapshot.
    pub(super) fn save(&mut self, context: &Context<'_>) -> Option<Step> {
        if self.state == *self.written.as_ref().unwrap_or(self.found.as_ref()?) {
            return None;
        }
        let mut document = to_value(&self.state);
        document["version"] = VERSION.into();
        let manifest = ManifestBuilder::new(context.jenkins, &inventory::STATE);
        let mut manifest =
            context.placed(manifest.with("data", json!({ KEY: yaml::to_json(&document) })).build());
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_released_state_opens_whole() {
        let stored = include_str!("../../fixtures/formats/v1/state.json");
        let mut written = to_value(&versioned::parse::<State>(stored, VERSION).unwrap());
        written["version"] = VERSION.into();
        assert_eq!(written, stored.parse::<Value>().unwrap());
    }
}
