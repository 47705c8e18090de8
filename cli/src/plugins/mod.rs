//! `plugins`: checks and pins of a spec's plugins.

mod catalog;
mod verify;

use std::path::Path;

use jenkube::{Options, Upgraded};

use crate::args::{
    CatalogArgs, ClusterArgs, LockArgs, PluginsCommand, ReportFormat, SummaryFormat,
};
use crate::files::{Files, replace};
use crate::{Failure, require_valid, terminal};

pub(crate) fn run(
    command: PluginsCommand,
    cluster: &ClusterArgs,
    catalog: &CatalogArgs,
    options: Options,
) -> Result<(), Failure> {
    match command {
        PluginsCommand::Verify(args) => verify::verify(&args, cluster, options),
        PluginsCommand::Lock(args) => lock(args, catalog, options),
        PluginsCommand::Audit { files: paths, output } => {
            let mut files = Files::default();
            let sources = files.read_all(&paths)?;
            let catalog = catalog.read_or_public(&sources[0], &options, &mut files)?;
            let audit = jenkube::audit(&sources, &catalog, &options);
            terminal::print_diagnostics(&audit.diagnostics);
            require_valid(&audit.diagnostics)?;
            match output {
                ReportFormat::Json => terminal::print(&audit.to_json())?,
                ReportFormat::Text => terminal::print(&audit.to_text())?,
            }
            match audit.warnings.len() {
                0 => Ok(()),
                count => Err(Failure::Other(format!("security warnings that match: {count}"))),
            }
        }
    }
}

fn lock(args: LockArgs, catalog: &CatalogArgs, mut options: Options) -> Result<(), Failure> {
    let LockArgs { file, write, upgrade, output } = args;
    if write && file == Path::new("-") {
        return Err(Failure::Usage("`--write` needs a file"));
    }
    options.upgrade = upgrade;
    let mut files = Files::default();
    let source = files.read(&file)?;
    let catalog = catalog.read_or_public(&source, &options, &mut files)?;
    let locked = jenkube::lock(&source, &catalog, &options);
    terminal::print_diagnostics(&locked.diagnostics);
    require_valid(&locked.diagnostics)?;
    let summaries = locked.upgraded.iter().map(match output {
        SummaryFormat::Text => Upgraded::to_text,
        SummaryFormat::Markdown => Upgraded::to_markdown,
    });
    let summary = Vec::from_iter(summaries).join("\n");
    if !write {
        eprint!("{summary}");
        return terminal::print(&locked.text);
    }
    let failed = |cause| Failure::Other(format!("cannot write {}: {cause}", file.display()));
    if replace(&file, &locked.text).map_err(failed)? {
        eprintln!(
            "The pins are in {0}. To see what they will do, run `jenkube plan {0}`.",
            file.display()
        );
    }
    terminal::print(&summary)
}
