//! Which image and plugin versions a Jenkins has been ready with, and for how long.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::{Timestamp, ValueExt, digest};
use crate::model::record::Record;
use crate::observe::live;

/// A version that has not run for this long is forgotten.
const KEPT_SECONDS: i64 = 90 * 24 * 3600;

#[serde_with::skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::reconcile) struct Runs {
    present: Option<Period>,
    /// The periods that have ended, added up by version.
    earlier: BTreeMap<String, Total>,
}

/// A time in which one Pod has been ready without a break.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Period {
    pod_uid: String,
    /// When the Pod's `Ready` condition became true.
    since: Timestamp,
    /// The last time at which a plan noted that the period lasted.
    seen: Timestamp,
    versions: BTreeSet<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Total {
    seconds: i64,
    last: Timestamp,
}

/// How long a Jenkins has been ready with one version.
pub(super) struct Run {
    pub(super) seconds: i64,
    /// Whether that time is growing.
    pub(super) goes_on: bool,
}

/// The image and each listed plugin of an intent record, as `image:tag` and `plugin:version`.
pub(super) fn versions(record: &str) -> BTreeSet<String> {
    let Ok(intent) = Record::parse(record).and_then(|record| record.intent(&[])) else {
        return BTreeSet::new();
    };
    let image = intent.master.jenkins().map(|it| it.image.trim_start_matches("docker.io/").into());
    let plugins = intent.plugins().filter(|_| !intent.master.skip_plugins).map(|plugin| {
        // A URL may hold a password.
        let source = match plugin.download_url.as_str() {
            "" => String::new(),
            url => format!("@{}", &digest(url)[..19]),
        };
        format!("{}:{}{source}", plugin.name, plugin.version())
    });
    image.into_iter().chain(plugins).collect()
}

fn ready_condition<'a>(pod: &'a Value, status: &str) -> Option<&'a Value> {
    pod["status"]["conditions"].item_where("type", "Ready").filter(|it| it["status"] == status)
}

fn ready_since(pod: &Value) -> Option<Timestamp> {
    let is_serving = live::is_ready(pod) && !pod.is_terminating();
    ready_condition(pod, "True").filter(|_| is_serving)?["lastTransitionTime"].timestamp()
}

impl Period {
    fn lasts_in(&self, pod: &Value) -> bool {
        pod.uid() == self.pod_uid && ready_since(pod) == Some(self.since)
    }

    /// Where the Pod does not say when the period ended, only the time that was seen counts.
    fn end(&self, pod: Option<&Value>, now: Timestamp) -> Timestamp {
        let told = pod.filter(|pod| pod.uid() == self.pod_uid).and_then(|pod| {
            let unready = ready_condition(pod, "False").map(|it| &it["lastTransitionTime"]);
            unready.unwrap_or(pod.metadata("deletionTimestamp")).timestamp()
        });
        told.map_or(self.seen, |told| told.min(now).max(self.seen))
    }
}

impl Runs {
    /// Ends a period that is over. With `is_verified`, a ready Pod begins the next.
    pub(super) fn note(&mut self, pod: Option<&Value>, is_verified: bool, now: Timestamp) {
        if let Some(ended) = self.present.take_if(|it| pod.is_none_or(|pod| !it.lasts_in(pod))) {
            let last = ended.end(pod, now);
            for version in ended.versions {
                let before = self.earlier.get(&version).map_or(0, |total| total.seconds);
                let seconds = before + last.seconds_since(ended.since);
                self.earlier.insert(version, Total { seconds, last });
            }
            self.earlier.retain(|_, total| now.seconds_since(total.last) < KEPT_SECONDS);
        }
        if let Some(pod) = pod.filter(|_| is_verified && self.present.is_none()) {
            self.present = ready_since(pod).map(|since| Period {
                pod_uid: pod.uid().into(),
                since,
                seen: now,
                versions: versions(live::record(pod).text()),
            });
        }
    }

    /// Notes that jenkube stops `pod`.
    pub(in crate::reconcile) fn note_stop(&mut self, pod: &Value, now: Timestamp) {
        if let Some(period) = self.present.as_mut().filter(|period| period.lasts_in(pod)) {
            period.seen = now;
        }
    }

    /// A rollback to `record` says that the other versions of `pod` are bad, so their time is void.
    pub(in crate::reconcile) fn note_rollback(&mut self, pod: &Value, record: &str) {
        let bad = &versions(live::record(pod).text()) - &versions(record);
        self.earlier.retain(|version, _| !bad.contains(version));
        self.present.iter_mut().for_each(|period| period.versions = &period.versions - &bad);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.present.is_none() && self.earlier.is_empty()
    }

    /// `None` if Jenkins has never been ready with the version. `pods` are its Pods at present.
    pub(super) fn of(&self, version: &str, pods: &[&Value], now: Timestamp) -> Option<Run> {
        let earlier = self.earlier.get(version).map(|total| total.seconds);
        let Some(period) = self.present.as_ref().filter(|it| it.versions.contains(version)) else {
            return earlier.map(|seconds| Run { seconds, goes_on: false });
        };
        let goes_on = pods.iter().any(|pod| period.lasts_in(pod));
        let end = if goes_on { now } else { period.seen };
        Some(Run { seconds: earlier.unwrap_or(0) + end.seconds_since(period.since), goes_on })
    }
}
