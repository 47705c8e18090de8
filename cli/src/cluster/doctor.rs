//! `doctor`: the checks that cost something, for each Jenkins.

use jenkube::Options;
use jenkube::reconcile::{Finding, Rating, Tasks};
use serde::Serialize;
use serde_json::json;

use super::{ClusterSession, Need, Subject, Tally, tasks};
use crate::args::{ClusterArgs, DoctorArgs, ReportFormat};
use crate::{Failure, terminal};

#[derive(Serialize)]
struct Row {
    namespace: String,
    name: String,
    #[serde(flatten)]
    finding: Finding,
}

pub(crate) async fn doctor(
    args: &DoctorArgs,
    cluster: &ClusterArgs,
    options: Options,
) -> Result<(), Failure> {
    let session = ClusterSession::open_target(&args.list.target, cluster, options).await?;
    let subjects = session.subjects(Need::Nothing)?;
    let mut tally = Tally::of(&subjects);
    let mut rows = Vec::new();
    for subject in &subjects {
        if !tally.note(subject, examine(args, &session, subject, &mut rows).await) {
            break;
        }
    }
    if matches!(args.list.output, ReportFormat::Json) {
        terminal::print_json(&json!({ "findings": rows }))?;
    }
    tally.conclude()
}

/// Text is printed at once, since the next Jenkins may take minutes. JSON goes to `rows`.
async fn examine(
    args: &DoctorArgs,
    session: &ClusterSession,
    subject: &Subject<'_>,
    rows: &mut Vec<Row>,
) -> Result<(), Failure> {
    let tasks = &mut Tasks::new(&session.adapter, subject.target()?);
    let findings = tasks::run(tasks, subject, args.list.target.timeout, async |tasks, reporter| {
        tasks.diagnose(args.agent_timeout, |it| reporter.show(it)).await
    })
    .await?;
    let failed = findings.iter().filter(|finding| finding.result == Rating::Failed).count();
    let count = findings.len();
    for mut finding in findings {
        finding.message = subject.address.complete(&finding.message);
        if matches!(args.list.output, ReportFormat::Text) {
            let Finding { check, result, message, .. } = &finding;
            let result = json!(result).as_str().unwrap_or_default().to_owned();
            terminal::print(&format!("{}  {result:7}  {check:7}  {message}\n", subject.id()))?;
        }
        rows.push(Row {
            namespace: subject.address.namespace.clone(),
            name: subject.name.clone(),
            finding,
        });
    }
    if failed == 0 {
        Ok(())
    } else {
        Err(Failure::Other(format!("{failed} of {count} checks failed")))
    }
}
