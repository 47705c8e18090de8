//! The controller with a cache whose watches lag, overtake each other and start over.

mod cases;
mod property;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use jenkube::reconcile::{self, Cache, Check, Event, Watch, WatchEvent, watches};
use serde_json::Value;

use crate::support::fake_cluster::{FakeCluster, Fault, Simulator, controller, drive};
use crate::support::json::name;

/// One watch, with the events that the cache has yet to get.
struct Stream {
    watch: Watch,
    /// The objects as of its last event, by name.
    known: BTreeMap<String, String>,
    /// Each with whether the object was deleted.
    pending: VecDeque<(String, bool)>,
}

struct Controller {
    cluster: FakeCluster,
    cache: Cache,
    streams: Vec<Stream>,
    is_woken: bool,
    live_reconciles: usize,
}

impl Controller {
    fn start(cluster: FakeCluster) -> Self {
        let all = [Watch::resources()].into_iter().chain(watches());
        let streams =
            all.map(|watch| Stream { watch, known: BTreeMap::new(), pending: VecDeque::new() });
        let cache = Cache::new(None, controller(0).into(), Duration::from_secs(900));
        let mut this = Self {
            cluster,
            cache,
            streams: streams.collect(),
            is_woken: false,
            live_reconciles: 0,
        };
        (0..this.streams.len()).for_each(|index| this.relist(index));
        this
    }

    fn apply(&mut self, index: usize, change: WatchEvent<'_>) {
        self.is_woken |= !self.cache.apply(&self.streams[index].watch, change).is_empty();
    }

    /// Turns what has changed in the cluster into pending events.
    fn record(&mut self) {
        let objects = self.cluster.objects();
        for Stream { watch, known, pending, .. } in &mut self.streams {
            let is_watched = |it: &&Value| {
                it["kind"] == watch.kind
                    && (watch.labels.is_empty()
                        || it["metadata"]["labels"]["jenkins-cr"].is_string())
            };
            let present =
                objects.iter().filter(is_watched).map(|it| (name(it).to_owned(), it.to_string()));
            let before = std::mem::replace(known, present.collect());
            pending.extend(
                before
                    .iter()
                    .filter(|(name, _)| !known.contains_key(*name))
                    .map(|(_, it)| (it.clone(), true)),
            );
            pending.extend(
                known
                    .iter()
                    .filter(|(name, it)| before.get(*name) != Some(it))
                    .map(|(_, it)| (it.clone(), false)),
            );
        }
    }

    fn deliver(&mut self, index: usize, (object, is_deleted): &(String, bool)) {
        self.apply(
            index,
            if *is_deleted { WatchEvent::Deleted(object) } else { WatchEvent::Stored(object) },
        );
    }

    /// The watch expires, and its pending events are lost.
    fn relist(&mut self, index: usize) {
        self.record();
        self.streams[index].pending.clear();
        // The simulator is no OpenShift.
        if self.streams[index].watch.kind == "Route" {
            return self.apply(index, WatchEvent::NotServed);
        }
        self.apply(index, WatchEvent::ListStarted);
        for object in self.streams[index].known.clone().values() {
            self.apply(index, WatchEvent::Stored(object));
        }
        self.apply(index, WatchEvent::ListDone);
    }

    fn catch_up(&mut self) {
        self.record();
        for index in 0..self.streams.len() {
            while let Some(event) = self.streams[index].pending.pop_front() {
                self.deliver(index, &event);
            }
        }
    }

    fn reconcile(&mut self) -> Check {
        self.is_woken = false;
        let now = self.cluster.clock;
        let check = {
            let simulator = Simulator::new(&mut self.cluster, Fault::default());
            drive(self.cache.copy("build", "ci", now).check(&simulator, |_| {})).unwrap()
        };
        if check == Check::Reconcile {
            self.live_reconciles += 1;
            let learn = |event: Event<'_>| {
                if let Event::Observed(objects) = event {
                    self.cache.learn("build", "ci", objects, now);
                }
            };
            let simulator = Simulator::new(&mut self.cluster, Fault::default());
            drive(reconcile::control(
                &simulator,
                "build",
                "ci",
                &controller(0),
                &mut Default::default(),
                learn,
            ))
            .unwrap()
            .unwrap();
        }
        self.cluster.tick();
        self.record();
        check
    }

    /// Until the cache finds nothing to do, and nothing more happens.
    fn settle(&mut self) {
        for _ in 0..40 {
            self.catch_up();
            let before = self.cluster.objects();
            if matches!(self.reconcile(), Check::Idle(_)) && self.cluster.objects() == before {
                return;
            }
        }
        panic!("the cache never finds that there is nothing to do");
    }
}

fn settled(resource: &Value, mut cluster: FakeCluster) -> Controller {
    cluster.create(resource).unwrap();
    let mut controller = Controller::start(cluster);
    controller.settle();
    controller
}
