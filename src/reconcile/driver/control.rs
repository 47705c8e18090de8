//! One reconcile of one stored Jenkins resource: what the jenkube controller does.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;

use super::execute::object_id;
use super::{Backend, Error, ErrorKind, Round, Write};
use crate::diagnostic::{Diagnostic, Source};
use crate::json::ValueExt;
use crate::model::Options;
use crate::plan::{Action, Decision, Plan, Stage, Step};
use crate::reconcile::{Failure, Goal, Query, Target, failure, targets};

/// For what no watch reports: plugins, claims, optional APIs, and admission that relents.
const RESYNC: Duration = Duration::from_secs(300);
/// The Pod is watched. Polling for a fleet that starts would keep the API server from starting it.
const RESYNC_WHILE_STARTING: Duration = Duration::from_secs(120);

/// What [`control`] reports on its way.
#[derive(Debug)]
pub enum Event<'a> {
    /// There is no such resource.
    Gone,
    /// A change to one of these objects calls for another reconcile.
    Reads(Vec<Query>),
    /// Jenkins is restarted, for this reason. Each restart is reported once.
    Restart(&'a str),
    /// Any other step is done.
    Step(&'a Step),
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
    let Some(mut resource) = backend.read_resource(namespace, name).await? else {
        report(Event::Gone);
        return Ok(None);
    };
    if let Some(metadata) = resource["metadata"].as_object_mut() {
        metadata.remove("managedFields");
    }
    let sources = [Source::new(name, resource.to_string())];
    let input = targets(&sources, options);
    let mut warnings: BTreeSet<_> = input.diagnostics.iter().map(describe).collect();
    let Some(target) = input.targets.first() else {
        report(Event::Warnings(warnings));
        report(Event::Ready(false));
        handle_invalid(backend, &resource, &input.diagnostics, options).await?;
        return Ok(None);
    };
    report(Event::Reads(target.queries(Goal::Control)));

    let mut round = Round::new(backend, target, Goal::Control);
    round.resource = Some(resource.clone());
    let report_step = |plan: &Plan, step: &Step| match step.action {
        // The API server takes one Event for each Pod that is replaced.
        Action::RecordEvent { .. } => report(Event::Restart(&plan.pod.reason)),
        _ => report(Event::Step(step)),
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
    let health = result.plan.health.as_ref();
    warnings.extend(result.diagnostics.iter().map(describe));
    warnings.extend(health.iter().flat_map(|health| health.problems.clone()));
    warnings.extend(round.warnings.iter().map(Error::to_string));
    report(Event::Warnings(warnings));
    report(Event::Ready(health.is_some_and(|health| health.stage == Stage::Ready)));
    Ok(Some(pause_after(&result.plan)))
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
    if let Ok(Some(mut latest)) = backend.read_resource(target.namespace(), target.name()).await {
        resource["status"] = latest["status"].take();
    }
    if error.kind() == ErrorKind::Unavailable {
        let _ = mark(backend, &resource, Failure::Retrying, &message).await;
        return;
    }
    let _ = mark(backend, &resource, Failure::Failed, &message).await;
    for goal in [Goal::Abandon, Goal::Report] {
        let _ = Round::new(backend, target, goal).clean_up(&message).await;
    }
}

/// Jenkins must not stay quieted down for an edit that has since become invalid. Each goal gets
/// only the fields that it needs, which may well be valid.
async fn handle_invalid<B: Backend>(
    backend: &B,
    resource: &Value,
    diagnostics: &[Diagnostic],
    options: &Options,
) -> Result<(), Error> {
    let errors: Vec<_> = diagnostics.iter().filter(|it| it.is_error()).map(describe).collect();
    let message = errors.join("\n");
    mark(backend, resource, Failure::Invalid, &message).await?;
    for (goal, fields) in [
        (Goal::Abandon, &["jenkinsAPISettings", "service"][..]),
        (Goal::Report, &["notifications"]),
    ] {
        let mut resource = resource.clone();
        if let Some(spec) = resource["spec"].as_object_mut() {
            spec.retain(|field, _| fields.contains(&field.as_str()));
        }
        let sources = [Source::new("", resource.to_string())];
        for target in targets(&sources, options).targets {
            Round::new(backend, &target, goal).clean_up(&message).await?;
        }
    }
    Ok(())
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

fn describe(diagnostic: &Diagnostic) -> String {
    let help = diagnostic.help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default();
    format!("{}: {}{help}", diagnostic.path, diagnostic.message)
}
