//! `plugins verify`: the spec's plugins against those that Jenkins runs.

use jenkube::reconcile::{self, Goal, PluginCheck, Target};
use jenkube::{Options, PluginStatus, Snapshot};
use serde::Serialize;
use serde_json::json;

use crate::args::{ClusterArgs, ReportFormat, VerifyArgs};
use crate::cluster::{self, ClusterSession, Need, Subject, Tally};
use crate::files::Files;
use crate::{Failure, require_valid, terminal};

#[derive(Serialize)]
struct Row {
    namespace: String,
    jenkins: String,
    #[serde(flatten)]
    check: PluginCheck,
}

pub(super) fn verify(
    args: &VerifyArgs,
    cluster: &ClusterArgs,
    mut options: Options,
) -> Result<(), Failure> {
    let Some(list) = &args.plugins else {
        return cluster::block_on(in_the_cluster(args, cluster, options));
    };
    let mut files = Files::default();
    args.subject.rendering.configure(&mut options);
    let sources = files.read_specs(&args.subject.choice)?;
    let snapshot = Snapshot::default().with_plugins(&files.read(list)?);
    let mut diagnostics = jenkube::plan(&sources, &snapshot, &options).diagnostics;
    diagnostics.retain(|found| found.is_error());
    terminal::print_diagnostics(&diagnostics);
    require_valid(&diagnostics)?;
    let targets = reconcile::targets(&sources, &options).targets;
    let rows = Vec::from_iter(targets.iter().flat_map(|it| rows_of(it, it.plugins(&snapshot))));
    print(args, &rows)?;
    verdict(&rows)
}

async fn in_the_cluster(
    args: &VerifyArgs,
    cluster: &ClusterArgs,
    options: Options,
) -> Result<(), Failure> {
    let session = ClusterSession::open(&args.subject, cluster, options).await?;
    let subjects = session.subjects(Need::Spec)?;
    let mut rows = Vec::new();
    let mut outcomes = Vec::new();
    for subject in &subjects {
        let own = running(&session, subject).await;
        outcomes.push(own.and_then(|own| {
            let verdict = verdict(&own);
            rows.extend(own);
            verdict
        }));
    }
    if !rows.is_empty() || outcomes.iter().all(Result::is_ok) {
        print(args, &rows)?;
    }
    let mut tally = Tally::of(&subjects);
    for (subject, outcome) in subjects.iter().zip(outcomes) {
        tally.note(subject, outcome);
    }
    tally.conclude()
}

async fn running(session: &ClusterSession, subject: &Subject<'_>) -> Result<Vec<Row>, Failure> {
    let not_ready =
        || Failure::Other("Jenkins is not ready: run `jenkube status` to see why".into());
    let checks =
        session.preview(subject, Goal::Converge).await?.plugins.ok_or_else(not_ready)??;
    Ok(rows_of(subject.target()?, checks))
}

fn rows_of(target: &Target<'_>, checks: Vec<PluginCheck>) -> Vec<Row> {
    let row =
        |check| Row { namespace: target.namespace().into(), jenkins: target.name().into(), check };
    checks.into_iter().map(row).collect()
}

fn print(args: &VerifyArgs, rows: &[Row]) -> Result<(), Failure> {
    let header = ["NAMESPACE", "JENKINS", "PLUGIN", "WANTED", "INSTALLED", "STATUS"];
    match args.output {
        ReportFormat::Json => terminal::print_json(&json!({ "plugins": rows })),
        ReportFormat::Text => terminal::print(&terminal::table(header, rows.iter().map(cells))),
    }
}

fn verdict(rows: &[Row]) -> Result<(), Failure> {
    let problems = rows.iter().map(|row| row.check.problem);
    let required = Vec::from_iter(problems.filter(|it| *it != Some(PluginStatus::ByHand)));
    match required.iter().flatten().filter(|it| **it != PluginStatus::OtherVersion).count() {
        0 => Ok(()),
        failed => Err(Failure::Other(format!(
            "{failed} of {} required plugins are not running",
            required.len()
        ))),
    }
}

fn cells(Row { namespace, jenkins, check }: &Row) -> [String; 6] {
    let installed = check.installed.as_deref().unwrap_or("-");
    let wanted = if check.wanted.is_empty() { "-" } else { &check.wanted };
    let problem = json!(check.problem);
    [namespace, jenkins, &check.name, wanted, installed, problem.as_str().unwrap_or("ok")]
        .map(str::to_owned)
}
