//! One reconcile of one stored Jenkins resource: what the jenkube controller does.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Deserialize;
use serde_json::{Value, json};

use super::execute::object_id;
use super::lock::Writer;
use super::{Attempts, Backend, Error, ObjectId, Progress, Retry, Round, Write};
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::json::{Timestamp, ValueExt};
use crate::model::ControllerPolicy;
use crate::plan::{Action, Decision, Plan, Problem, ProblemCode, Stage, Step};
use crate::reconcile::maintain::ValidPart;
use crate::reconcile::{Address, Flags, Goal, RestartSlots, Target, events};
use crate::spec::layout::{API_VERSION, KIND};
use crate::steps::status::{self, Failure};

/// For what no watch reports, such as admission that relents. It costs an idle Jenkins no request.
pub(in crate::reconcile) const RESYNC: Duration = Duration::from_secs(300);
/// The Pod is watched. Polling for a fleet that starts would keep the API server from starting it.
const RESYNC_WHILE_STARTING: Duration = Duration::from_secs(120);

/// What [`control`] reports on its way.
#[derive(Debug)]
pub enum Event<'a> {
    /// There is no such resource.
    Gone,
    /// The objects as the reconcile has left them, for [`Cache::learn`](crate::reconcile::Cache::learn).
    Observed(&'a [Value]),
    /// Jenkins is restarted, for this reason. Each restart is reported once.
    Restart(&'a str),
    /// Any other step is done.
    Step(&'a Step),
    /// The home is being copied, and this pass has sent so many bytes.
    Copied(u64),
    /// All that is wrong at present.
    Warnings(BTreeSet<String>),
    /// Whether Jenkins is ready.
    Ready(bool),
}

/// What the reconciles of one controller share.
#[derive(Debug, Default)]
pub struct Controller {
    pub(in crate::reconcile) policy: ControllerPolicy,
    pub(in crate::reconcile) slots: RestartSlots,
    /// The resources in all of its caches, of which `--namespaces` has one for each namespace.
    resources: AtomicUsize,
}

impl Controller {
    /// With 0, any number of Jenkins may restart at once.
    pub fn new(policy: ControllerPolicy, most_restarts: usize) -> Self {
        Self { policy, slots: RestartSlots::new(most_restarts), resources: AtomicUsize::new(0) }
    }

    /// Notes that one cache has gone from one number of resources to another.
    pub(in crate::reconcile) fn count(&self, before: usize, after: usize) {
        self.resources.fetch_add(after, Ordering::Relaxed);
        self.resources.fetch_sub(before, Ordering::Relaxed);
    }

    pub(in crate::reconcile) fn fleet_size(&self) -> u64 {
        self.resources.load(Ordering::Relaxed) as u64
    }
}

/// Returns the time until the next reconcile; `None` if only a change to the resource calls for one.
///
/// Keep `attempts` from one call to the next. After a failure, it says how long to pause.
pub async fn control<B: Backend>(
    backend: &B,
    namespace: &str,
    name: &str,
    Controller { policy, slots, .. }: &Controller,
    attempts: &mut Attempts,
    mut report: impl FnMut(Event<'_>),
) -> Result<Option<Duration>, Error> {
    let read = backend.read_resource(namespace, name).await;
    let Some(text) = attempts.note(read)? else {
        slots.note(namespace, name, None);
        report(Event::Gone);
        return Ok(None);
    };
    let sources = [Source::new(name, text.as_str())];
    let input = policy.targets(&sources);
    let is_oversized = input.diagnostics.iter().any(|it| it.code == Code::LimitExceeded.as_str());
    let resource = parse(text, is_oversized);
    let mut warnings: BTreeSet<_> = input.diagnostics.iter().map(describe).collect();
    let Some(target) = input.targets.first() else {
        slots.note(namespace, name, None);
        report(Event::Warnings(warnings));
        report(Event::Ready(false));
        return attempts.note(handle_invalid(backend, &resource, &input.diagnostics, policy).await);
    };

    let mut round = Round::new(backend, target, Goal::Control);
    round.resource = Some(resource.clone());
    round.slots = Some(slots);
    let mut changes = Vec::new();
    let report_step = |plan: &Plan, progress: Progress<'_>| match progress {
        // The API server takes one Event for each Pod that is replaced.
        Progress::Step(Step { action: Action::RecordEvent { .. }, .. }) => {
            report(Event::Restart(&plan.pod.reason))
        }
        Progress::Step(step) => {
            changes.extend(events::change(step));
            report(Event::Step(step))
        }
        Progress::Copied(bytes) => report(Event::Copied(bytes)),
        Progress::Output(_) => {}
        Progress::Problem(warning) => {
            warnings.insert(warning.into());
            report(Event::Warnings(warnings.clone()));
        }
    };
    round.reverted = attempts.reverted(backend.now());
    let result = round.run(|_| true, report_step).await;
    attempts.note_applied(&round.applied, backend.now());
    record_events(backend, &resource, round.resource.as_ref().unwrap_or(&resource), &changes).await;
    let result = match result {
        Ok(result) => result,
        Err(error) => {
            let failure = match attempts.failed(&error) {
                Retry::Replan => return Err(error),
                Retry::Later => Failure::Retrying,
                Retry::Never => Failure::Failed,
            };
            report(Event::Ready(false));
            let mut problem = error.to_problem();
            Address::by_name(namespace, name).complete_problem(&mut problem);
            // The first error is the one to report, so any that follow from here are dropped.
            let _ = mark_latest(backend, resource, failure, &problem).await;
            if failure == Failure::Failed || attempts.is_persistent() {
                let _ = maintain(backend, target, &problem).await;
            }
            return Err(error);
        }
    };
    attempts.succeeded();
    slots.note(namespace, name, result.plan.holds_a_slot.then(|| backend.now()));
    report(Event::Observed(round.objects()));
    warnings.extend(result.diagnostics.iter().map(describe));
    warnings.extend(round.warnings.iter().map(Error::to_string));
    Ok(Some(conclude(&result.plan, warnings, report)))
}

/// An Event that cannot be written stops nothing.
async fn record_events(backend: &impl Backend, before: &Value, after: &Value, changes: &[String]) {
    let Some(now) = Timestamp::from_second(backend.now()) else { return };
    for event in events::of_a_reconcile(before, after, changes, now) {
        let _ = backend.write(ObjectId::of(&event), Write::Create(&event)).await;
    }
}

/// Reports how the last plan leaves Jenkins, and returns the time until the next reconcile.
pub(in crate::reconcile) fn conclude(
    plan: &Plan,
    mut warnings: BTreeSet<String>,
    mut report: impl FnMut(Event<'_>),
) -> Duration {
    let health = plan.health.as_ref();
    warnings.extend(health.iter().flat_map(|health| health.problems.clone()));
    warnings.extend(plan.warnings.iter().map(Problem::to_string));
    report(Event::Warnings(warnings));
    report(Event::Ready(health.is_some_and(|health| health.stage == Stage::Ready)));
    pause_after(plan)
}

/// The resource as a value. With `skips_spec`, the spec takes no memory however large it is.
fn parse(text: String, skips_spec: bool) -> Value {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct WithoutSpec {
        metadata: ObjectMeta,
        status: Value,
    }
    if !skips_spec {
        return serde_json::from_str(&text).unwrap_or_default();
    }
    let WithoutSpec { mut metadata, status } = serde_json::from_str(&text).unwrap_or_default();
    metadata.managed_fields = None;
    json!({ "apiVersion": API_VERSION, "kind": KIND, "metadata": metadata, "status": status })
}

/// Marks the resource after a round, which may have written a status of its own.
async fn mark_latest<B: Backend>(
    backend: &B,
    mut resource: Value,
    failure: Failure,
    problem: &Problem,
) -> Result<(), Error> {
    if let Ok(Some(latest)) = backend.read_resource(resource.namespace(), resource.name()).await {
        resource["status"] = parse(latest, true)["status"].take();
    }
    mark(backend, &resource, failure, problem).await
}

async fn maintain<B: Backend>(
    backend: &B,
    target: &Target<'_>,
    problem: &Problem,
) -> Result<Plan, Error> {
    let round = Round::new(backend, target, Goal::Maintain(Flags::default()));
    round.clean_up(Writer::controller(), Some(&problem.to_string())).await
}

/// Marks the resource as invalid. Jenkins goes on starting builds, and its backups go on.
async fn handle_invalid<B: Backend>(
    backend: &B,
    resource: &Value,
    diagnostics: &[Diagnostic],
    policy: &ControllerPolicy,
) -> Result<Option<Duration>, Error> {
    let mut problem = invalid_spec(diagnostics);
    let valid = ValidPart::of(resource, &policy.options);
    if valid.lacks_backups {
        problem.message += "\nNo backup is made until the spec is corrected.";
    }
    mark(backend, resource, Failure::Invalid, &problem).await?;
    // The resource is too large, so it is not read again until it changes.
    if resource["spec"].is_null() && !resource.is_terminating() {
        return Ok(None);
    }
    let Some(target) = policy.targets(&valid.source).targets.pop() else { return Ok(None) };
    let plan = maintain(backend, &target, &problem).await?;
    Ok(plan.recheck_after_seconds.map(|seconds| RESYNC.min(Duration::from_secs(seconds.into()))))
}

pub(super) fn invalid_spec(diagnostics: &[Diagnostic]) -> Problem {
    let errors: Vec<_> = diagnostics.iter().filter(|it| it.is_error()).map(describe).collect();
    Problem::new(ProblemCode::InvalidSpec, errors.join("\n"))
}

async fn mark<B: Backend>(
    backend: &B,
    resource: &Value,
    failure: Failure,
    problem: &Problem,
) -> Result<(), Error> {
    if let Some(step) = status::failure(resource, failure, problem, backend.now())
        && let Action::WriteStatus { status } = &step.action
    {
        let id = object_id(&step, resource.namespace());
        let marked = backend.write(id, Write::PatchStatus(status)).await?;
        record_events(backend, resource, &marked, &[]).await;
    }
    Ok(())
}

fn pause_after(plan: &Plan) -> Duration {
    // A gate waits for a helper's Pod, which no watch reports, and Jenkins may be down meanwhile.
    let health = plan.health.as_ref().filter(|health| health.gate.is_none());
    let is_starting = health.is_some_and(|health| health.stage == Stage::Starting);
    match (plan.pod.decision, plan.recheck_after_seconds) {
        (Decision::Create | Decision::Keep | Decision::Patch, _) if is_starting => {
            RESYNC_WHILE_STARTING
        }
        (_, Some(seconds)) => RESYNC.min(Duration::from_secs(seconds.into())),
        (_, None) => RESYNC,
    }
}

pub(in crate::reconcile) fn describe(diagnostic: &Diagnostic) -> String {
    let help = diagnostic.help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default();
    let separator = if diagnostic.path.is_empty() { "" } else { ": " };
    format!("{}{separator}{}{help}", diagnostic.path, diagnostic.message)
}
