//! Runs the core's reconcile for the controller, with its logs, metrics and retries.

use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use jenkube::reconcile::{self, Attempts, Backend, Cache, Check, Controller, Event, Retry};
use jenkube::{Action, Step};
use kube::ResourceExt;
use kube::runtime::controller::Action as Requeue;
use tokio::sync::Semaphore;
use tracing::{Instrument, debug, info, info_span, warn};

use super::Settings;
use super::metrics::{Metrics, labels};
use super::object::Object;
use crate::{Adapter, Error};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// Limits the reconciles that read at once, so that each gets its answers soon.
const TURNS: usize = 4;
/// A reconcile that takes longer is waiting for its Jenkins, and must not hold up the others.
const LONGEST_TURN: Duration = Duration::from_secs(1);

pub(super) struct Reconciler {
    pub(super) adapter: Arc<Adapter>,
    /// `None` for all.
    pub(super) namespace: Option<String>,
    controller: Arc<Controller>,
    pub(super) metrics: Arc<Metrics>,
    cache: Mutex<Cache>,
    turns: Arc<Semaphore>,
    /// By namespace and name. Losing them loses nothing.
    notes: Mutex<BTreeMap<(String, String), Notes>>,
}

#[derive(Default)]
struct Notes {
    attempts: Attempts,
    /// What is not to be logged again.
    warnings: BTreeSet<String>,
}

impl Reconciler {
    /// Each namespace of a list has watches and a cache of its own. The limits hold for all together.
    pub(super) fn for_each_namespace(
        adapter: &Arc<Adapter>,
        settings: &Settings,
        metrics: &Arc<Metrics>,
    ) -> Vec<Arc<Self>> {
        let controller = Arc::new(Controller::new(settings.policy.clone(), settings.most_restarts));
        let turns = Arc::new(Semaphore::new(TURNS));
        let listed = settings.namespaces.iter().cloned().map(Some);
        let namespaces = listed.chain(settings.namespaces.is_empty().then_some(None));
        let reconcilers = namespaces.map(|namespace| Self {
            adapter: adapter.clone(),
            cache: Mutex::new(Cache::new(
                namespace.clone(),
                controller.clone(),
                settings.ask_every,
            )),
            namespace,
            controller: controller.clone(),
            metrics: metrics.clone(),
            turns: turns.clone(),
            notes: Mutex::default(),
        });
        reconcilers.map(Arc::new).collect()
    }

    fn all_notes(&self) -> MutexGuard<'_, BTreeMap<(String, String), Notes>> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note<T>(&self, namespace: &str, name: &str, edit: impl FnOnce(&mut Notes) -> T) -> T {
        edit(self.all_notes().entry((namespace.into(), name.into())).or_default())
    }

    pub(super) fn cache(&self) -> MutexGuard<'_, Cache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn forget(&self, namespace: &str, name: &str) {
        self.all_notes().remove(&(namespace.into(), name.into()));
        self.metrics.forget(&labels(namespace, name));
    }

    pub(super) async fn reconcile(cached: Arc<Object>, this: Arc<Self>) -> Result<Requeue, Error> {
        let namespace = cached.namespace().unwrap_or_default();
        let name = cached.name_any();
        let started = Instant::now();
        let span = info_span!("jenkins", %namespace, %name);
        let report = |event: Event<'_>| this.record(&namespace, &name, event);
        let cached = this.cache().copy(&namespace, &name, this.adapter.now());
        let outcome = match Box::pin(cached.check(&*this.adapter, report))
            .instrument(span.clone())
            .await
        {
            Check::Behind => return Ok(Requeue::requeue(FIRST_PAUSE)),
            Check::Idle(pause) => Ok(Some(pause)),
            Check::Reconcile => {
                let Self { adapter, controller, .. } = &*this;
                let mut attempts =
                    this.note(&namespace, &name, |it| std::mem::take(&mut it.attempts));
                let work = reconcile::control(
                    &**adapter,
                    &namespace,
                    &name,
                    controller,
                    &mut attempts,
                    report,
                );
                let outcome = this.in_turn(Box::pin(work.instrument(span))).await;
                // A resource that is gone has no notes any more, and must get none.
                if let Some(notes) = this.all_notes().get_mut(&(namespace.clone(), name.clone())) {
                    notes.attempts = attempts;
                }
                outcome
            }
        };
        this.adapter.notifier.tidy();
        let result = if outcome.is_ok() { "success" } else { "failure" };
        this.metrics.reconciles.get_or_create(&[("result", result)]).inc();
        this.metrics.duration.observe(started.elapsed().as_secs_f64());
        let Some(pause) = outcome? else { return Ok(Requeue::await_change()) };
        let until_the_question =
            this.cache().until_the_question(&namespace, &name, this.adapter.now());
        Ok(Requeue::requeue(pause.min(until_the_question)))
    }

    async fn in_turn<T>(&self, work: impl Future<Output = T>) -> T {
        let turn = self.turns.acquire().await;
        let mut work = pin!(work);
        if let Ok(outcome) = tokio::time::timeout(LONGEST_TURN, work.as_mut()).await {
            return outcome;
        }
        drop(turn);
        work.await
    }

    pub(super) fn after_failure(resource: Arc<Object>, error: &Error, this: Arc<Self>) -> Requeue {
        let namespace = resource.namespace().unwrap_or_default();
        let name = resource.name_any();
        this.cache().note_failure(&namespace, &name);
        let level = this.note(&namespace, &name, |notes| notes.attempts.pause_level());
        let pause = pause_after_failures(level);
        match error.cause().retry() {
            Retry::Replan => info!(namespace, name, ?pause, %error, "planning again"),
            _ => warn!(namespace, name, ?pause, %error, "trying again"),
        }
        Requeue::requeue(pause)
    }

    fn record(&self, namespace: &str, name: &str, event: Event<'_>) {
        match event {
            Event::Gone => self.forget(namespace, name),
            Event::Observed(objects) => {
                self.cache().learn(namespace, name, objects, self.adapter.now())
            }
            Event::Restart(reason) => {
                self.metrics.restarts.get_or_create(&labels(namespace, name)).inc();
                info!(reason, "restarting Jenkins");
            }
            Event::Step(step) => log(step),
            Event::Copied(bytes) => info!(mebibytes = bytes >> 20, "copying the home"),
            Event::Warnings(warnings) => self.note(namespace, name, |notes| {
                warnings.difference(&notes.warnings).for_each(|warning| warn!("{warning}"));
                notes.warnings = warnings;
            }),
            Event::Ready(is_ready) => {
                self.metrics.ready.get_or_create(&labels(namespace, name)).set(is_ready.into());
            }
        }
    }
}

/// With jitter, so that a fleet that failed together does not come back together.
pub(super) fn pause_after_failures(failures: usize) -> Duration {
    let mut pauses = ExponentialBuilder::new()
        .with_min_delay(FIRST_PAUSE)
        .with_max_delay(LONGEST_PAUSE)
        .with_jitter()
        .without_max_times()
        .build();
    pauses.nth(failures - 1).unwrap_or(LONGEST_PAUSE).min(LONGEST_PAUSE)
}

fn log(step: &Step) {
    let is_work = matches!(
        step.action,
        Action::RunScript { .. }
            | Action::Exec { .. }
            | Action::CopyHome { .. }
            | Action::Send { .. }
    );
    match step.to_text() {
        Some(line) if is_work => info!("{}", line.trim()),
        Some(line) if !step.housekeeping => info!("{line}"),
        line => debug!(step.kind, step.name, "{}", line.unwrap_or_default().trim()),
    }
}
