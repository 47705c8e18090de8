//! `plugins` and `upgrade`: checks and pins of a spec's plugins.

mod audit;
mod catalog;
mod verify;

use std::path::Path;

use jenkube::{Locked, Options, Source, Upgraded};

use crate::args::{CatalogArgs, ClusterArgs, LockArgs, PluginsCommand, SummaryFormat, UpgradeArgs};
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
        PluginsCommand::Audit(args) => audit::audit(args, cluster, catalog, options),
    }
}

fn lock(args: LockArgs, catalog: &CatalogArgs, mut options: Options) -> Result<(), Failure> {
    let LockArgs { file, write, upgrade, output } = args;
    options.upgrade = upgrade;
    rewrite(&UpgradeArgs { file, write, output }, "The pins are", |source, files| {
        Ok(jenkube::lock(source, &catalog.read_or_public(source, &options, files)?, &options))
    })
}

pub(crate) fn upgrade(
    args: &UpgradeArgs,
    catalog: &CatalogArgs,
    options: &Options,
) -> Result<(), Failure> {
    rewrite(args, "The upgrade is", |source, files| {
        Ok(jenkube::upgrade(source, &catalog.read_or_lts(source, options, files)?, options))
    })
}

/// Prints or writes what `edit` makes of the file, and what has moved.
fn rewrite(
    UpgradeArgs { file, write, output }: &UpgradeArgs,
    subject: &str,
    edit: impl FnOnce(&Source, &mut Files) -> Result<Locked, Failure>,
) -> Result<(), Failure> {
    if *write && file == Path::new("-") {
        return Err(Failure::Usage("`--write` needs a file"));
    }
    let mut files = Files::default();
    let locked = edit(&files.read(file)?, &mut files)?;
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
    if replace(file, &locked.text).map_err(failed)? {
        eprintln!(
            "{subject} in {}. To see what that will do, run `jenkube plan {}`.",
            file.display(),
            terminal::shell_word(&file.to_string_lossy())
        );
    }
    terminal::print(&summary)
}
