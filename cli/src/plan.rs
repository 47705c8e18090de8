//! `plan`: against a cluster, a saved cluster state, or an earlier spec.

use jenkube::reconcile::Goal;
use jenkube::{Decision, Options, Plan, Plans, Snapshot};

use crate::args::{AppliedWith, ClusterArgs, PlanArgs, PlanFormat};
use crate::cluster::{self, ClusterSession};
use crate::files::Files;
use crate::{Exit, Failure, require_valid, terminal};

pub(crate) fn plan(
    args: &PlanArgs,
    cluster: &ClusterArgs,
    options: Options,
) -> Result<Exit, Failure> {
    let result = match offline(args, options.clone())? {
        Some(result) => result,
        None => cluster::block_on(async {
            ClusterSession::open(&args.subject, cluster, options).await?.plans(Goal::APPLY).await
        })?,
    };
    match args.output {
        PlanFormat::Text => terminal::print(&result.to_text(terminal::wants_color()))?,
        PlanFormat::Markdown => terminal::print(&result.to_markdown())?,
        PlanFormat::Json => terminal::print(&result.to_json())?,
    }
    let any = |decision| result.plans.iter().any(|plan| plan.pod.decision == decision);
    Ok(if !args.exit_code {
        Exit::Success
    } else if any(Decision::Blocked) {
        Exit::Failure
    } else if result.plans.iter().any(Plan::interrupts) {
        Exit::Restart
    } else if result.plans.iter().any(Plan::has_changes) {
        Exit::Changes
    } else {
        Exit::Success
    })
}

fn offline(args: &PlanArgs, mut options: Options) -> Result<Option<Plans>, Failure> {
    let mut files = Files::default();
    args.subject.configure(&mut options);
    options.applied_with = match args.applied_with {
        Some(AppliedWith::Manifests) => jenkube::AppliedWith::Manifests,
        Some(AppliedWith::Jenkube) | None => jenkube::AppliedWith::Jenkube,
    };
    let mut snapshot = match (&args.live, &args.from) {
        (Some(live), _) => Snapshot::from_live(&files.read(live)?),
        (None, Some(earlier)) => Snapshot::from_spec(&files.read(earlier)?, &options),
        (None, None) => return Ok(None),
    };
    if let Some(plugins) = &args.plugins {
        snapshot = snapshot.with_plugins(&files.read(plugins)?);
    }
    let result = jenkube::plan(&files.read_specs(&args.subject.choice)?, &snapshot, &options);
    terminal::print_diagnostics(&result.diagnostics);
    require_valid(&result.diagnostics)?;
    Ok(Some(result))
}
