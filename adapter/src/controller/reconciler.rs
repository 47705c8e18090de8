//! One reconcile of one Jenkins resource.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use jenkube::reconcile::{self, Failure, Goal};
use jenkube::{Action, Decision, Diagnostic, Options, Plan, Source, Stage};
use kube::ResourceExt;
use kube::core::DynamicObject;
use kube::runtime::controller::Action as Requeue;
use serde_json::Value;
use tracing::{Instrument, debug, info, info_span, warn};

use super::endpoints::{Metrics, ResourceLabels};
use crate::round::Round;
use crate::{Adapter, Error, ErrorKind, unix_time};

/// For what no watch reports: plugins, claims, optional APIs, and admission that relents.
const RESYNC: Duration = Duration::from_secs(300);
/// The Pod is watched. Polling for a fleet that starts would keep the API server from starting it.
const RESYNC_WHILE_STARTING: Duration = Duration::from_secs(120);

pub(super) struct Reconciler {
    pub(super) adapter: Arc<Adapter>,
    options: Options,
    metrics: Arc<Metrics>,
    /// By namespace and name. Losing them loses nothing.
    notes: Mutex<BTreeMap<(String, String), Notes>>,
}

#[derive(Default)]
struct Notes {
    /// The kind and name of each object that its plans read.
    reads: BTreeSet<(String, String)>,
    failures: u32,
    /// What is not to be logged again.
    warnings: BTreeSet<String>,
}

impl Reconciler {
    pub(super) fn new(adapter: Arc<Adapter>, options: Options, metrics: Arc<Metrics>) -> Self {
        Self { adapter, options, metrics, notes: Mutex::default() }
    }

    fn all_notes(&self) -> MutexGuard<'_, BTreeMap<(String, String), Notes>> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note<T>(&self, namespace: &str, name: &str, edit: impl FnOnce(&mut Notes) -> T) -> T {
        edit(self.all_notes().entry((namespace.into(), name.into())).or_default())
    }

    /// The namespace and name of each that has been looked at.
    pub(super) fn resources(&self) -> Vec<(String, String)> {
        self.all_notes().keys().cloned().collect()
    }

    /// The names of the Jenkins resources whose plans read an object.
    pub(super) fn readers(&self, namespace: &str, kind: &str, name: &str) -> Vec<String> {
        let (notes, object) = (self.all_notes(), (kind.to_owned(), name.to_owned()));
        let from_here = notes.range((namespace.to_owned(), String::new())..);
        let neighbours = from_here.take_while(|((other, _), _)| other == namespace);
        let readers = neighbours.filter(|(_, notes)| notes.reads.contains(&object));
        readers.map(|((_, reader), _)| reader.clone()).collect()
    }

    pub(super) fn forget(&self, namespace: &str, name: &str) {
        self.all_notes().remove(&(namespace.into(), name.into()));
        self.metrics.ready.remove(&labels(namespace, name));
        self.metrics.restarts.remove(&labels(namespace, name));
    }

    pub(super) async fn reconcile(
        cached: Arc<DynamicObject>,
        this: Arc<Self>,
    ) -> Result<Requeue, Error> {
        let (namespace, name) = (cached.namespace().unwrap_or_default(), cached.name_any());
        let (started, span) = (Instant::now(), info_span!("jenkins", %namespace, %name));
        let outcome = this.attempt(&namespace, &name).instrument(span).await;
        this.adapter.outbox.tidy();
        let result = if outcome.is_ok() { "success" } else { "failure" };
        this.metrics.reconciles.get_or_create(&[("result", result)]).inc();
        this.metrics.duration.observe(started.elapsed().as_secs_f64());
        outcome
    }

    pub(super) fn after_failure(
        resource: Arc<DynamicObject>,
        error: &Error,
        this: Arc<Self>,
    ) -> Requeue {
        let (namespace, name) = (resource.namespace().unwrap_or_default(), resource.name_any());
        let failures = this.note(&namespace, &name, |notes| {
            notes.failures = notes.failures.saturating_add(1);
            notes.failures
        });
        let pause = RESYNC.min(Duration::from_millis(500) * 2u32.pow(failures.min(10)));
        match error.kind() {
            ErrorKind::Conflict => info!(namespace, name, ?pause, %error, "planning again"),
            _ => warn!(namespace, name, ?pause, %error, "trying again"),
        }
        Requeue::requeue(pause)
    }

    async fn attempt(&self, namespace: &str, name: &str) -> Result<Requeue, Error> {
        let path = format!("/apis/jenkins.io/v1alpha2/namespaces/{namespace}/jenkins/{name}");
        let Some(mut resource) = self.adapter.cluster.get(&path).await? else {
            self.forget(namespace, name);
            return Ok(Requeue::await_change());
        };
        if let Some(metadata) = resource["metadata"].as_object_mut() {
            metadata.remove("managedFields");
        }
        let sources = [Source::new(name, resource.to_string())];
        let input = reconcile::targets(&sources, &self.options);
        let Some(target) = input.targets.first() else {
            self.warn_once(namespace, name, input.diagnostics.iter().map(describe).collect());
            let errors = input.diagnostics.iter().filter(|found| found.is_error()).map(describe);
            let errors = errors.collect::<Vec<_>>().join("\n");
            self.mark(&resource, Failure::Invalid, &errors).await?;
            self.wind_up_invalid(&resource, &errors).await?;
            return Ok(Requeue::await_change());
        };
        let reads = target.queries(Goal::Control).into_iter();
        let reads = reads.filter_map(|query| Some((query.kind, query.name?))).collect();
        self.note(namespace, name, |notes| notes.reads = reads);

        let round = async {
            let mut round =
                Round::observe(&self.adapter, target, Goal::Control, Some(resource.clone()))
                    .await?;
            let ending = round.run(
                |_| true,
                |plan, step| match (&step.action, step.to_text()) {
                    (Action::RecordEvent { .. }, _) => {
                        self.metrics.restarts.get_or_create(&labels(namespace, name)).inc();
                        info!(reason = plan.pod.reason, "restarting Jenkins");
                    }
                    (
                        Action::RunScript { .. } | Action::Exec { .. } | Action::Send { .. },
                        Some(line),
                    ) => info!("{}", line.trim()),
                    (_, Some(line)) if !step.housekeeping => info!("{line}"),
                    (_, line) => {
                        debug!(step.kind, step.name, "{}", line.unwrap_or_default().trim())
                    }
                },
            );
            Ok::<_, Error>((ending.await?.plans, round.warnings))
        };
        let (plans, failures) = match round.await {
            Ok(ended) => ended,
            Err(error) if error.kind() == ErrorKind::Conflict => return Err(error),
            Err(error) => {
                let failure = if error.kind() == ErrorKind::Unavailable {
                    Failure::Retrying
                } else {
                    Failure::Failed
                };
                // The round may have written a status of its own.
                if let Ok(Some(mut latest)) = self.adapter.cluster.get(&path).await {
                    resource["status"] = latest["status"].take();
                }
                // The first error is the one to report.
                let _ = self.mark(&resource, failure, &error.to_string()).await;
                if failure == Failure::Failed {
                    for goal in [Goal::Abandon, Goal::Report] {
                        let _ = self.adapter.wind_up(target, goal, &error.to_string()).await;
                    }
                }
                return Err(error);
            }
        };
        let plan = &plans.plans[0];
        let mut warnings: BTreeSet<_> =
            input.diagnostics.iter().chain(&plans.diagnostics).map(describe).collect();
        warnings.extend(plan.health.iter().flat_map(|health| health.problems.clone()));
        warnings.extend(failures.iter().map(Error::to_string));
        self.warn_once(namespace, name, warnings);
        self.note(namespace, name, |notes| notes.failures = 0);
        let is_ready = plan.health.as_ref().is_some_and(|health| health.stage == Stage::Ready);
        self.metrics.ready.get_or_create(&labels(namespace, name)).set(is_ready.into());
        Ok(Requeue::requeue(pause_after(plan)))
    }

    /// Jenkins must not stay quieted down for an edit that has since become invalid. Each goal gets
    /// only the fields that it needs, which may well be valid.
    async fn wind_up_invalid(&self, resource: &Value, errors: &str) -> Result<(), Error> {
        for (goal, fields) in [
            (Goal::Abandon, &["jenkinsAPISettings", "service"][..]),
            (Goal::Report, &["notifications"]),
        ] {
            let mut resource = resource.clone();
            if let Some(spec) = resource["spec"].as_object_mut() {
                spec.retain(|field, _| fields.contains(&field.as_str()));
            }
            for target in
                reconcile::targets(&[Source::new("", resource.to_string())], &self.options).targets
            {
                self.adapter.wind_up(&target, goal, errors).await?;
            }
        }
        Ok(())
    }

    async fn mark(&self, resource: &Value, failure: Failure, message: &str) -> Result<(), Error> {
        let text = |key| resource["metadata"][key].as_str().unwrap_or_default();
        self.metrics.ready.get_or_create(&labels(text("namespace"), text("name"))).set(0);
        if let Some(step) = reconcile::failure(resource, failure, message, unix_time())
            && let Action::WriteStatus { status, .. } = &step.action
        {
            self.adapter
                .cluster
                .subject(&step, text("namespace"))
                .await?
                .patch_status(status)
                .await??;
        }
        Ok(())
    }

    fn warn_once(&self, namespace: &str, name: &str, warnings: BTreeSet<String>) {
        self.note(namespace, name, |notes| {
            warnings.difference(&notes.warnings).for_each(|warning| warn!("{warning}"));
            notes.warnings = warnings;
        });
    }
}

fn pause_after(plan: &Plan) -> Duration {
    let is_starting = plan.health.as_ref().is_some_and(|health| health.stage == Stage::Starting);
    match (plan.pod.decision, plan.recheck_after_seconds) {
        (Decision::Create | Decision::Keep | Decision::Patch, _) if is_starting => {
            RESYNC_WHILE_STARTING
        }
        (_, Some(seconds)) => RESYNC.min(Duration::from_secs(seconds.into())),
        (_, None) => RESYNC,
    }
}

fn labels(namespace: &str, name: &str) -> ResourceLabels {
    [("namespace", namespace.to_owned()), ("name", name.to_owned())]
}

fn describe(diagnostic: &Diagnostic) -> String {
    let help = diagnostic.help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default();
    format!("{}: {}{help}", diagnostic.path, diagnostic.message)
}
