//! One reconcile of one stored Jenkins resource: what the jenkube controller does.

use std::collections::BTreeSet;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Deserialize;
use serde_json::{Value, json};

use super::execute::object_id;
use super::lock::Writer;
use super::{Backend, Error, ErrorKind, Progress, Round, Write};
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::json::ValueExt;
use crate::model::Options;
use crate::plan::{Action, Decision, Plan, Stage, Step};
use crate::reconcile::maintain::ValidPart;
use crate::reconcile::{Failure, Goal, Target, failure, targets};
use crate::spec::layout::{API_VERSION, KIND};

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

/// Returns the time until the next reconcile; `None` if only a change to the resource calls for one.
pub async fn control<B: Backend>(
    backend: &B,
    namespace: &str,
    name: &str,
    options: &Options,
    mut report: impl FnMut(Event<'_>),
) -> Result<Option<Duration>, Error> {
    let Some(text) = backend.read_resource(namespace, name).await? else {
        report(Event::Gone);
        return Ok(None);
    };
    let sources = [Source::new(name, text.as_str())];
    let input = targets(&sources, options);
    let is_oversized = input.diagnostics.iter().any(|it| it.code == Code::LimitExceeded.as_str());
    let resource = parse(text, is_oversized);
    let mut warnings: BTreeSet<_> = input.diagnostics.iter().map(describe).collect();
    let Some(target) = input.targets.first() else {
        report(Event::Warnings(warnings));
        report(Event::Ready(false));
        return handle_invalid(backend, &resource, &input.diagnostics, options).await;
    };

    let mut round = Round::new(backend, target, Goal::Control);
    round.resource = Some(resource.clone());
    let report_step = |plan: &Plan, progress: Progress<'_>| match progress {
        // The API server takes one Event for each Pod that is replaced.
        Progress::Step(Step { action: Action::RecordEvent { .. }, .. }) => {
            report(Event::Restart(&plan.pod.reason))
        }
        Progress::Step(step) => report(Event::Step(step)),
        Progress::Copied(bytes) => report(Event::Copied(bytes)),
        Progress::Problem(_) => {}
    };
    let result = match round.run(|_| true, report_step).await {
        Ok(result) => result,
        Err(error) if error.kind() == ErrorKind::Conflict => return Err(error),
        Err(error) => {
            report(Event::Ready(false));
            handle_failure(backend, target, resource, &error).await;
            return Err(error);
        }
    };
    report(Event::Observed(round.objects()));
    warnings.extend(result.diagnostics.iter().map(describe));
    warnings.extend(round.warnings.iter().map(Error::to_string));
    Ok(Some(conclude(&result.plan, warnings, report)))
}

/// Reports how the last plan leaves Jenkins, and returns the time until the next reconcile.
pub(in crate::reconcile) fn conclude(
    plan: &Plan,
    mut warnings: BTreeSet<String>,
    mut report: impl FnMut(Event<'_>),
) -> Duration {
    let health = plan.health.as_ref();
    warnings.extend(health.iter().flat_map(|health| health.problems.clone()));
    warnings.extend(plan.warnings.iter().cloned());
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

/// Whatever fails here is dropped: the first error is the one to report.
async fn handle_failure<B: Backend>(
    backend: &B,
    target: &Target<'_>,
    mut resource: Value,
    error: &Error,
) {
    let message = error.to_string();
    // The round may have written a status of its own.
    if let Ok(Some(latest)) = backend.read_resource(target.namespace(), target.name()).await {
        resource["status"] = parse(latest, true)["status"].take();
    }
    if error.kind() == ErrorKind::Unavailable {
        let _ = mark(backend, &resource, Failure::Retrying, &message).await;
        return;
    }
    let _ = mark(backend, &resource, Failure::Failed, &message).await;
    let round = Round::new(backend, target, Goal::Maintain);
    let _ = round.clean_up(Writer::controller(), Some(&message)).await;
}

/// Marks the resource as invalid. Jenkins goes on starting builds, and its backups go on.
async fn handle_invalid<B: Backend>(
    backend: &B,
    resource: &Value,
    diagnostics: &[Diagnostic],
    options: &Options,
) -> Result<Option<Duration>, Error> {
    let errors: Vec<_> = diagnostics.iter().filter(|it| it.is_error()).map(describe).collect();
    let mut message = errors.join("\n");
    let valid = ValidPart::of(resource, options);
    if valid.lacks_backups {
        message += "\nNo backup is made until the spec is corrected.";
    }
    mark(backend, resource, Failure::Invalid, &message).await?;
    // The resource is too large, so it is not read again until it changes.
    if resource["spec"].is_null() && !resource.is_terminating() {
        return Ok(None);
    }
    let Some(target) = targets(&valid.source, options).targets.pop() else { return Ok(None) };
    let round = Round::new(backend, &target, Goal::Maintain);
    let plan = round.clean_up(Writer::controller(), Some(&message)).await?;
    Ok(plan.recheck_after_seconds.map(|seconds| RESYNC.min(Duration::from_secs(seconds.into()))))
}

async fn mark<B: Backend>(
    backend: &B,
    resource: &Value,
    cause: Failure,
    message: &str,
) -> Result<(), Error> {
    if let Some(step) = failure(resource, cause, message, backend.now())
        && let Action::WriteStatus { status } = &step.action
    {
        backend.write(object_id(&step, resource.namespace()), Write::PatchStatus(status)).await?;
    }
    Ok(())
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

pub(in crate::reconcile) fn describe(diagnostic: &Diagnostic) -> String {
    let help = diagnostic.help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default();
    let separator = if diagnostic.path.is_empty() { "" } else { ": " };
    format!("{}{separator}{}{help}", diagnostic.path, diagnostic.message)
}
