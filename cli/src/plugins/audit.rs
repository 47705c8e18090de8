//! `plugins audit`: the published security warnings about a spec, or about a running Jenkins.

use jenkube::reconcile::{self, Tasks};
use jenkube::{Audit, Catalog, Options, Snapshot, Source};

use crate::args::{AuditArgs, CatalogArgs, Choice, ClusterArgs, ReportFormat};
use crate::cluster::{self, ClusterSession, Need, Subject, Tally};
use crate::files::Files;
use crate::{Failure, report, terminal};

pub(super) fn audit(
    args: AuditArgs,
    cluster: &ClusterArgs,
    catalog: &CatalogArgs,
    options: Options,
) -> Result<(), Failure> {
    let mut files = Files::default();
    let is_by_name = matches!(&args.targets[..], [only] if cluster::names_a_jenkins(only));
    let is_of_many = args.all_namespaces || args.selector.is_some();
    if args.plugins.is_none() && (args.running || is_by_name || is_of_many) {
        // The warnings are the same for each version of Jenkins.
        let catalog = catalog.read_or_public(&Source::new("", ""), &options, &mut files)?;
        return cluster::block_on(in_the_cluster(args, cluster, &catalog, options));
    }
    let sources = files.read_all(&args.targets)?;
    let catalog = catalog.read_or_public(&sources[0], &options, &mut files)?;
    let audit = match &args.plugins {
        None => jenkube::audit(&sources, &catalog, &options),
        Some(list) => {
            let read = reconcile::targets(&sources, &options);
            report(&read.diagnostics)?;
            let [target] = &read.targets[..] else {
                return Err(Failure::Usage("`--plugins` is for one Jenkins"));
            };
            target.audit(&Snapshot::default().with_plugins(&files.read(list)?), &catalog)
        }
    };
    report(&audit.diagnostics)?;
    conclude(&audit, args.output)
}

async fn in_the_cluster(
    mut args: AuditArgs,
    cluster: &ClusterArgs,
    catalog: &Catalog,
    options: Options,
) -> Result<(), Failure> {
    if args.targets.len() > 1 {
        return Err(Failure::Usage("to ask Jenkins, give one name, file or folder"));
    }
    let AuditArgs { all_namespaces, selector, .. } = args;
    let choice = Choice { target: args.targets.pop(), all_namespaces, selector };
    let session = ClusterSession::connect(&choice, cluster, &Default::default(), options).await?;
    let subjects = session.subjects(Need::Nothing)?;
    let mut tally = Tally::of(&subjects);
    let mut all: Option<Audit> = None;
    for subject in &subjects {
        let outcome = of_one(&session, subject, catalog).await.map(|audit| match &mut all {
            Some(all) => all.warnings.extend(audit.warnings),
            None => all = Some(audit),
        });
        tally.note(subject, outcome);
    }
    let verdict = all.map_or(Ok(()), |all| conclude(&all, args.output));
    tally.conclude().and(verdict)
}

async fn of_one(
    session: &ClusterSession,
    subject: &Subject<'_>,
    catalog: &Catalog,
) -> Result<Audit, Failure> {
    let target = subject.target()?;
    let audit = target.audit(&Tasks::new(&session.adapter, target).inspect().await?, catalog);
    report(&audit.diagnostics).map(|()| audit)
}

fn conclude(audit: &Audit, output: ReportFormat) -> Result<(), Failure> {
    terminal::print(&match output {
        ReportFormat::Json => audit.to_json(),
        ReportFormat::Text => audit.to_text(),
    })?;
    match audit.warnings.len() {
        0 => Ok(()),
        count => Err(Failure::Other(format!("security warnings that match: {count}"))),
    }
}
