//! `plugins`: checks and pins of a spec's plugins.

mod catalog;
mod verify;

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use jenkube::Options;

use crate::args::{CatalogArgs, ClusterArgs, PluginsCommand, ReportFormat};
use crate::files::Files;
use crate::{Failure, require_valid, terminal};

pub(crate) fn run(
    command: PluginsCommand,
    cluster: &ClusterArgs,
    catalog: &CatalogArgs,
    options: Options,
) -> Result<(), Failure> {
    let mut files = Files::default();
    match command {
        PluginsCommand::Verify(args) => verify::verify(&args, cluster, options),
        _ if catalog.catalog.is_empty() => Err(Failure::Usage(
            "give `--catalog`, such as https://updates.jenkins.io/update-center.json",
        )),
        PluginsCommand::Lock { file, write: true } if file == Path::new("-") => {
            Err(Failure::Usage("`--write` needs a file"))
        }
        PluginsCommand::Lock { file, write } => {
            let locked = jenkube::lock(&files.read(&file)?, &catalog.read(&mut files)?, &options);
            terminal::print_diagnostics(&locked.diagnostics);
            require_valid(&locked.diagnostics)?;
            let failed =
                |cause| Failure::Other(format!("cannot write {}: {cause}", file.display()));
            if write {
                replace(&file, &locked.text).map_err(failed)
            } else {
                terminal::print(&locked.text)
            }
        }
        PluginsCommand::Audit { files: paths, output } => {
            let audit =
                jenkube::audit(&files.read_all(&paths)?, &catalog.read(&mut files)?, &options);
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

/// By a rename, so that a full disk leaves the file as it was.
fn replace(file: &Path, text: &str) -> io::Result<()> {
    let file = file.canonicalize()?;
    if fs::read(&file)? == text.as_bytes() {
        return Ok(());
    }
    let mut next = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(&file))?;
    next.write_all(text.as_bytes())?;
    next.as_file().set_permissions(file.metadata()?.permissions())?;
    next.persist(file).map(drop).map_err(|failure| failure.error)
}
