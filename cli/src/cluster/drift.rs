//! `drift`: what people have changed inside Jenkins, listed or taken into the spec's file.

use std::path::Path;

use jenkube::reconcile::{Target, Tasks};
use jenkube::{Drift, Options, Snapshot};
use serde::Serialize;
use serde_json::json;

use super::session::Input;
use super::{ClusterSession, Need, Subject, Tally};
use crate::args::{ClusterArgs, DriftArgs, ReportFormat};
use crate::{Exit, Failure, files, terminal};

#[derive(Serialize)]
struct Row {
    namespace: String,
    name: String,
    #[serde(flatten)]
    drift: Drift,
}

pub(crate) async fn drift(
    args: &DriftArgs,
    cluster: &ClusterArgs,
    options: Options,
) -> Result<Exit, Failure> {
    let file = args.subject.choice.target.as_deref().filter(|_| args.write);
    if args.write && !file.is_some_and(Path::is_file) {
        return Err(Failure::Usage("`--write` needs the spec's file"));
    }
    let session = ClusterSession::open(&args.subject, cluster, options).await?;
    let subjects = match file {
        Some(_) => vec![session.only_subject(Need::Spec)?],
        None => session.subjects(Need::Spec)?,
    };
    let mut tally = Tally::of(&subjects);
    let mut rows = Vec::new();
    let mut has_drift = false;
    for subject in &subjects {
        let listed = list(&session, subject, args.output, &mut rows).await;
        let outcome = listed.and_then(|(snapshot, count)| {
            has_drift |= match (file, &session.input) {
                (Some(file), Input::Files(sources, _)) if count > 0 => {
                    write(subject, &snapshot, (file, &sources[0]))?
                }
                _ => count > 0,
            };
            require_settings(subject.target()?, &snapshot)
        });
        tally.note(subject, outcome);
    }
    if matches!(args.output, ReportFormat::Json) {
        terminal::print_json(&json!({ "drift": rows }))?;
    }
    tally.conclude()?;
    Ok(if args.exit_code && has_drift { Exit::Changes } else { Exit::Success })
}

/// Text is printed at once, and JSON goes to `rows`. Returns what Jenkins said, and the number of changes.
async fn list(
    session: &ClusterSession,
    subject: &Subject<'_>,
    output: ReportFormat,
    rows: &mut Vec<Row>,
) -> Result<(Snapshot, usize), Failure> {
    let target = subject.target()?;
    let snapshot = Tasks::new(&session.adapter, target).inspect().await?;
    let found = target.drift(&snapshot);
    let count = found.len();
    if count == 0 && target.knows_its_settings(&snapshot) {
        eprintln!("{}: Jenkins has no change that the spec lacks.", subject.id());
    }
    for drift in found {
        if matches!(output, ReportFormat::Text) {
            terminal::print(&format!("{}  {}\n", subject.id(), drift.to_text()))?;
        }
        rows.push(Row { namespace: target.namespace().into(), name: target.name().into(), drift });
    }
    Ok((snapshot, count))
}

/// Returns whether any change is left.
fn write(
    subject: &Subject<'_>,
    snapshot: &Snapshot,
    (file, source): (&Path, &jenkube::Source),
) -> Result<bool, Failure> {
    let taken = subject.target()?.take_in(snapshot, source);
    let failed = |cause| Failure::Other(format!("cannot write {}: {cause}", file.display()));
    if files::replace(file, &taken.text).map_err(failed)? {
        let next = "Read them, and run `jenkube apply`.";
        eprintln!("{}", subject.line(&format!("The changes are in {}. {next}", file.display())));
    }
    for line in &taken.left {
        terminal::print_warning(&format!("{}: not written: {line}", subject.id()));
    }
    Ok(!taken.left.is_empty())
}

/// An empty list must not pass for an answer.
fn require_settings(target: &Target<'_>, snapshot: &Snapshot) -> Result<(), Failure> {
    let message = "Jenkins cannot tell which settings have changed, so only plugins were compared. \
        A Pod that an earlier jenkube started can tell after `jenkube restart`; otherwise its log has the cause";
    if target.knows_its_settings(snapshot) { Ok(()) } else { Err(Failure::Other(message.into())) }
}
