//! Feeds the core's cache from watches, and wakes the resources that the cache names.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::channel::mpsc::{UnboundedSender, unbounded};
use jenkube::reconcile::{Reported, Watch, WatchEvent, watches};
use kube::core::{ApiResource, GroupVersionKind};
use kube::runtime::reflector::ObjectRef;
use kube::runtime::reflector::store::Writer;
use kube::runtime::watcher::{self, Event};
use kube::runtime::{Controller, WatchStreamExt};
use kube::{Api, ResourceExt};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tracing::warn;

use super::metrics::labels;
use super::object::Object;
use super::reconciler::{Reconciler, pause_after_failures};

/// An object may have a megabyte, and a page is held whole.
const PAGE_SIZE: u32 = 50;
const PAGE_TIMEOUT: Duration = Duration::from_secs(60);
/// In a row. kube recovers from fewer by itself.
const MOST_FAILURES: usize = 3;
const PAUSE_IN_AN_OUTAGE: Duration = Duration::from_secs(20);
/// After so long, a watch counts as having worked.
const LASTING: Duration = Duration::from_secs(300);

struct Watcher {
    reconciler: Arc<Reconciler>,
    watch: Watch,
    wake: UnboundedSender<ObjectRef<Object>>,
    /// For the Jenkins resources: their names, which kube's controller looks up.
    names: Option<Writer<Object>>,
    /// Resources to wake once the present list is complete.
    deferred: Vec<(String, String)>,
}

/// The watches end when the set is dropped.
pub(super) fn controller(reconciler: &Arc<Reconciler>) -> (Controller<Object>, JoinSet<()>) {
    let (wake, woken) = unbounded();
    let watcher = |watch, names| Watcher {
        reconciler: reconciler.clone(),
        watch,
        wake: wake.clone(),
        names,
        deferred: Vec::new(),
    };
    let kind = api_resource(&Watch::resources());
    let names = Writer::new(kind.clone());
    let store = names.as_reader();
    let mut tasks = JoinSet::new();
    tasks.spawn(watcher(Watch::resources(), Some(names)).run());
    for watch in watches() {
        let (store, watcher) = (store.clone(), watcher(watch, None));
        tasks.spawn(async move {
            if store.wait_until_ready().await.is_ok() {
                watcher.run().await;
            }
        });
    }
    let controller = Controller::for_stream_with(futures::stream::pending(), store, kind);
    (controller.reconcile_on(woken), tasks)
}

fn api_resource(Watch { api_version, kind, plural, .. }: &Watch) -> ApiResource {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, kind), plural)
}

impl Watcher {
    /// An API may be installed, or a permission granted, at any time.
    async fn run(mut self) {
        let mut failures = 0;
        loop {
            let started = Instant::now();
            let Watch { api_version, kind, .. } = self.watch;
            // Discovery lags behind a new CRD, and the controller has checked its own.
            let cluster = &self.reconciler.adapter.cluster;
            let (change, longest_pause) =
                if self.names.is_none() && cluster.lacks(api_version, kind).await {
                    (WatchEvent::NotServed, Duration::MAX)
                } else {
                    (WatchEvent::Unreadable, self.follow().await)
                };
            self.deferred.extend(self.reconciler.cache().apply(&self.watch, change));
            // kube's controller would not find a resource of a list that was cut short.
            if self.names.is_none() {
                self.wake();
            }
            failures = if started.elapsed() > LASTING { 1 } else { failures + 1 };
            sleep(pause_after_failures(failures).min(longest_pause)).await;
        }
    }

    /// Ends once the cache can no longer rely on the watch. Returns the longest pause before the next.
    async fn follow(&mut self) -> Duration {
        let client = self.reconciler.adapter.cluster.client.clone();
        let resource = api_resource(&self.watch);
        let api: Api<Object> = match &self.reconciler.namespace {
            Some(namespace) => Api::namespaced_with(client, namespace, &resource),
            None => Api::all_with(client, &resource),
        };
        let config = watcher::Config::default().labels(self.watch.labels).page_size(PAGE_SIZE);
        let mut events = pin!(watcher::watcher(api, config).default_backoff());
        let mut is_listing = true;
        let mut failures = 0;
        // kube sets no time limit on a list, and repeats one that fails without a longer pause.
        while failures < MOST_FAILURES {
            match timeout(if is_listing { PAGE_TIMEOUT } else { Duration::MAX }, events.next())
                .await
            {
                Ok(Some(Ok(event))) => {
                    is_listing = matches!(event, Event::Init | Event::InitApply(_));
                    if !is_listing {
                        failures = 0;
                    }
                    self.take(event);
                    if !is_listing {
                        self.wake();
                    }
                }
                Ok(Some(Err(cause))) => {
                    warn!(kind = self.watch.kind, %cause, "cannot watch");
                    if is_refusal(&cause) {
                        return Duration::MAX;
                    }
                    failures += 1;
                }
                Ok(None) | Err(_) => {
                    warn!(kind = self.watch.kind, "the API server does not answer a list");
                    break;
                }
            }
        }
        PAUSE_IN_AN_OUTAGE
    }

    fn take(&mut self, event: Event<Object>) {
        let change = match &event {
            Event::Init => WatchEvent::ListStarted,
            Event::InitApply(object) | Event::Apply(object) => WatchEvent::Stored(&object.json),
            Event::Delete(object) => WatchEvent::Deleted(&object.json),
            Event::InitDone => WatchEvent::ListDone,
        };
        self.deferred.extend(self.reconciler.cache().apply(&self.watch, change));
        if let Some(names) = &mut self.names {
            if let Event::InitApply(resource) | Event::Apply(resource) = &event {
                let labels =
                    labels(&resource.namespace().unwrap_or_default(), &resource.name_any());
                self.reconciler.metrics.note_status(labels, Reported::of(&resource.json));
            }
            names.apply_watcher_event(&event.modify(|object| object.json = Box::default()));
        }
    }

    fn wake(&mut self) {
        for (namespace, name) in std::mem::take(&mut self.deferred) {
            let _closed = self.wake.unbounded_send(reference(&namespace, &name));
        }
    }
}

fn reference(namespace: &str, name: &str) -> ObjectRef<Object> {
    ObjectRef::new_with(name, api_resource(&Watch::resources())).within(namespace)
}

fn is_refusal(cause: &watcher::Error) -> bool {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match cause {
        InitialListFailed(kube::Error::Api(status))
        | WatchStartFailed(kube::Error::Api(status))
        | WatchFailed(kube::Error::Api(status))
        | WatchError(status) => matches!(status.code, 403 | 404),
        _ => false,
    }
}
