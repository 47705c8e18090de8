//! The controller's metrics. `docs/reference/status-and-metrics.md` lists them.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use jenkube::reconcile::Reported;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Registry, Unit};

/// `namespace` and `name`.
type ResourceLabels = [(&'static str, String); 2];
/// The value of a metric, and the value of its further label if it has one.
type Sample<'a> = (f64, Option<(&'static str, &'a str)>);
/// The samples that a metric has for one Jenkins.
type Sampling = fn(&Reported) -> Vec<Sample<'_>>;

/// The metrics that mirror the status of each Jenkins resource, each with its name and its help.
const OF_THE_STATUS: [(&str, &str, Sampling); 7] = [
    ("jenkins_info", "1, with the version of Jenkins", |it| {
        it.version.iter().map(|version| (1.0, Some(("version", version.as_str())))).collect()
    }),
    ("problem", "1 for the code of each problem", |it| {
        it.problems.iter().map(|code| (1.0, Some(("code", code.as_str())))).collect()
    }),
    ("restart_pending", "1 while a restart waits", |it| flag(it.has_pending_restart)),
    ("stalled", "1 while the spec is not applied until someone acts", |it| flag(it.is_stalled)),
    ("stopped", "1 while a Jenkins is stopped as its spec says", |it| flag(it.is_stopped)),
    ("last_backup_timestamp_seconds", "When the last backup finished", |it| {
        Vec::from_iter(it.last_backup.map(|time| (time as f64, None)))
    }),
    ("disk_used_ratio", "How full the disk of the home is", |it| {
        Vec::from_iter(it.disk_used_percent.map(|percent| (percent as f64 / 100.0, None)))
    }),
];

fn flag(is_set: bool) -> Vec<Sample<'static>> {
    vec![(u8::from(is_set).into(), None)]
}

pub(super) struct Metrics {
    pub(super) leader: Gauge,
    pub(super) reconciles: Family<[(&'static str, &'static str); 1], Counter>,
    pub(super) duration: Histogram,
    pub(super) restarts: Family<ResourceLabels, Counter>,
    pub(super) ready: Family<ResourceLabels, Gauge>,
    statuses: Mutex<BTreeMap<ResourceLabels, Reported>>,
    has_started: AtomicBool,
}

pub(super) fn labels(namespace: &str, name: &str) -> ResourceLabels {
    [("namespace", namespace.to_owned()), ("name", name.to_owned())]
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            leader: Gauge::default(),
            reconciles: Family::default(),
            duration: Histogram::new(exponential_buckets(0.01, 4.0, 8)),
            restarts: Family::default(),
            ready: Family::default(),
            statuses: Mutex::default(),
            has_started: AtomicBool::new(false),
        }
    }
}

impl Metrics {
    /// A standby is ready too, or a rolling update could never replace the leader.
    pub(super) fn set_ready(&self) {
        self.has_started.store(true, Ordering::Relaxed);
    }

    pub(super) fn has_started(&self) -> bool {
        self.has_started.load(Ordering::Relaxed)
    }

    fn statuses(&self) -> MutexGuard<'_, BTreeMap<ResourceLabels, Reported>> {
        self.statuses.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn note_status(&self, labels: ResourceLabels, status: Reported) {
        self.statuses().insert(labels, status);
    }

    pub(super) fn forget(&self, labels: &ResourceLabels) {
        self.ready.remove(labels);
        self.restarts.remove(labels);
        self.statuses().remove(labels);
    }

    pub(super) fn to_text(&self) -> String {
        let mut registry = Registry::with_prefix("jenkube");
        registry.register("leader", "1 while this process holds the Lease", self.leader.clone());
        registry.register("reconciles", "Reconciles, by result", self.reconciles.clone());
        let duration = self.duration.clone();
        registry.register_with_unit("reconcile_duration", "Time for one", Unit::Seconds, duration);
        registry.register("restarts", "Pods that jenkube replaced", self.restarts.clone());
        registry.register("ready", "1 while a Jenkins is as its spec says", self.ready.clone());
        for (name, help, sampling) in OF_THE_STATUS {
            registry.register(name, help, self.family(sampling));
        }
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = encode(&mut text, &registry);
        text
    }

    /// It is made anew for each scrape, so that a problem that is solved leaves no series behind.
    fn family(
        &self,
        sampling: Sampling,
    ) -> Family<Vec<(&'static str, String)>, Gauge<f64, AtomicU64>> {
        let family = Family::<Vec<_>, Gauge<f64, AtomicU64>>::default();
        for (labels, status) in self.statuses().iter() {
            for (value, label) in sampling(status) {
                let further = label.map(|(key, value)| (key, value.to_owned()));
                family.get_or_create(&labels.iter().cloned().chain(further).collect()).set(value);
            }
        }
        family
    }
}
