//! `status`: how one Jenkins is doing and how to get in, or a table of many.

mod details;
mod table;

use jenkube::reconcile::{Backend, Goal};
use jenkube::{Decision, Health, LastBackup, Problem, Stage};
use jenkube_adapter::{Error, Preview};
use serde::Serialize;

pub(super) use self::details::directions;
use super::{ClusterSession, Need, Subject};
use crate::args::{ReportFormat, StatusArgs};
use crate::{Exit, Failure, terminal};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Status<'a> {
    name: &'a str,
    namespace: &'a str,
    stage: Option<Stage>,
    pod: Option<&'a str>,
    /// This and the decision are null if the cluster's objects could not be read.
    url: Option<&'a str>,
    /// What `apply` would do to the Pod.
    decision: Option<Decision>,
    has_changes: bool,
    /// False if nothing could be compared with a spec.
    knows_spec: bool,
    problems: Vec<String>,
    /// Those of the problems that have a code, each with the next step.
    causes: Vec<Problem>,
    /// Edits that have yet to take effect.
    outstanding: &'a [String],
    pending: Option<&'a str>,
    version: Option<&'a str>,
    disk_used_percent: Option<i64>,
    last_backup: Option<&'a LastBackup>,
    #[serde(skip)]
    subject: &'a Subject<'a>,
    #[serde(skip)]
    preview: Option<&'a Preview>,
}

pub(crate) async fn status(session: &ClusterSession, args: &StatusArgs) -> Result<Exit, Failure> {
    let subjects = session.subjects(Need::Nothing)?;
    let choice = &args.subject.choice;
    let is_a_table = subjects.len() > 1 || choice.target.is_none();
    let previews = tokio::time::timeout(args.timeout, previews(session, &subjects, is_a_table));
    let late = |_| Failure::Other(format!("gave up after {} s", args.timeout.as_secs()));
    let previews = previews.await.map_err(late)??;
    let statuses =
        Vec::from_iter(subjects.iter().zip(&previews).map(|(it, found)| Status::of(it, found)));
    match args.output {
        ReportFormat::Json => terminal::print_json(&serde_json::json!({ "statuses": statuses })),
        ReportFormat::Text if is_a_table => terminal::print(&table::of(&statuses)),
        ReportFormat::Text => terminal::print(&details::of(&statuses[0], session.adapter.now())),
    }?;
    for (subject, preview) in subjects.iter().zip(&previews) {
        if let Err(error) = preview {
            terminal::print_error(&subject.line(&error.to_problem().to_string()));
        }
    }
    Ok(if previews.iter().any(Result::is_err) {
        Exit::Failure
    } else if !args.exit_code || statuses.iter().all(Status::is_well) {
        Exit::Success
    } else if previews.iter().flatten().any(|it| it.plan().interrupts()) {
        Exit::Restart
    } else {
        Exit::Changes
    })
}

/// One for each subject. In a table, a Jenkins that cannot be read does not keep the others from showing.
async fn previews(
    session: &ClusterSession,
    subjects: &[Subject<'_>],
    is_a_table: bool,
) -> Result<Vec<Result<Preview, Error>>, Failure> {
    if let ([only], false) = (subjects, is_a_table) {
        return Ok(vec![Ok(session
            .preview(only, Goal::APPLY)
            .await
            .map_err(|it| only.blamed(it))?)]);
    }
    let targets = Vec::from_iter(subjects.iter().flat_map(|subject| &subject.target));
    let mut surveyed = session.adapter.survey(&targets).await.into_iter();
    let previews = subjects.iter().filter_map(|subject| match &subject.target {
        Ok(_) => surveyed.next().map(|preview| preview.map(|it| subject.completed(it))),
        Err(error) => Some(Err(error.clone())),
    });
    Ok(previews.collect())
}

impl<'a> Status<'a> {
    fn of(subject: &'a Subject<'a>, found: &'a Result<Preview, Error>) -> Self {
        let preview = found.as_ref().ok();
        let plan = preview.map(Preview::plan);
        let health = plan.and_then(|plan| plan.health.as_ref());
        let failure = found.as_ref().map_or_else(Some, |it| it.plugins.as_ref()?.as_ref().err());
        let mut failure = failure.map(Error::to_problem);
        failure.iter_mut().for_each(|problem| subject.address.complete_problem(problem));
        let explanation = preview.iter().flat_map(|it| it.explanation.clone());
        Self {
            name: &subject.name,
            namespace: &subject.address.namespace,
            stage: health.map(|health| health.stage),
            pod: health.and_then(|health| health.pod.as_deref()),
            url: preview.map(|it| it.access.service_url.as_str()),
            decision: plan.map(|plan| plan.pod.decision),
            has_changes: plan.is_some_and(|plan| plan.has_changes()),
            knows_spec: subject.target.as_ref().is_ok_and(|target| target.knows_the_spec()),
            problems: explanation.chain(failure.iter().map(Problem::to_string)).collect(),
            causes: health.iter().flat_map(|health| health.causes.clone()).chain(failure).collect(),
            outstanding: health.map_or(&[], |health| &health.outstanding),
            pending: health.and_then(|health| health.pending.as_deref()),
            version: health.and_then(|health| health.version.as_deref()),
            disk_used_percent: health.and_then(|health| health.disk_used_percent),
            last_backup: health.and_then(|health| health.last_backup.as_ref()),
            subject,
            preview,
        }
    }

    fn health(&self) -> Option<&Health> {
        self.preview?.plan().health.as_ref()
    }

    /// Whether the Pod is ready, and Jenkins has not answered.
    fn is_silent(&self) -> bool {
        self.preview.is_some_and(|it| matches!(it.plugins, Some(Err(_))))
    }

    fn is_well(&self) -> bool {
        matches!(self.stage, Some(Stage::Ready | Stage::Stopped))
            && !self.has_changes
            && self.causes.is_empty()
    }
}

/// A time in its largest unit, as kubectl shows an age.
fn age(seconds: i64) -> String {
    match seconds {
        ..120 => format!("{seconds}s"),
        120..7200 => format!("{}m", seconds / 60),
        7200..172_800 => format!("{}h", seconds / 3600),
        _ => format!("{}d", seconds / 86_400),
    }
}
