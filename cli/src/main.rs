//! The `jenkube` command: arguments, files and the terminal. Every rule is in the core.

mod args;
mod files;
mod terminal;

use std::process::ExitCode;

use clap::Parser;
use jenkube::{Decision, Diagnostic, Manifests, Options, Plan, Snapshot};

use self::args::{Cli, Command, DiagnosticFormat, ManifestFormat, PlanArgs, PlanFormat};
use self::files::Files;

#[derive(Clone, Copy)]
enum Exit {
    Success = 0,
    Failure = 1,
    Usage = 2,
    Changes = 3,
    Restart = 4,
}

enum Failure {
    /// The diagnostics have been printed.
    InvalidInput,
    Io(String),
    Usage(&'static str),
}

fn main() -> ExitCode {
    let exit = run(Cli::parse()).unwrap_or_else(|failure| match failure {
        Failure::InvalidInput => Exit::Failure,
        Failure::Io(message) => {
            terminal::print_error(&message);
            Exit::Failure
        }
        Failure::Usage(message) => {
            terminal::print_error(message);
            Exit::Usage
        }
    });
    ExitCode::from(exit as u8)
}

fn run(cli: Cli) -> Result<Exit, Failure> {
    let (mut files, mut options) = (Files::default(), Options::default());
    options.namespace = cli.namespace.filter(|namespace| !namespace.is_empty());
    options.lenient = cli.lenient;
    match cli.command {
        Command::Render { listing, rendering } => {
            listing.configure(&mut options);
            rendering.configure(&mut options);
            print_manifests(
                &jenkube::render(&files.read_all(&listing.files)?, &options),
                listing.output,
            )?;
        }
        Command::Sort(listing) => {
            listing.configure(&mut options);
            print_manifests(
                &jenkube::sort(&files.read_all(&listing.files)?, &options),
                listing.output,
            )?;
        }
        Command::Convert { file, output } => {
            print_manifests(&jenkube::convert(&[files.read(&file)?], &options), output)?
        }
        Command::Validate { files: paths, output, rendering } => {
            rendering.configure(&mut options);
            let validation = jenkube::validate(&files.read_all(&paths)?, &options);
            match output {
                DiagnosticFormat::Text => terminal::print_diagnostics(&validation.diagnostics),
                DiagnosticFormat::Json => terminal::print_json(&validation)?,
            }
            require_valid(&validation.diagnostics)?;
        }
        Command::Plan(args) => return plan(&args, files, options),
        Command::Schema => terminal::print(&jenkube::schema())?,
        Command::Crd => terminal::print(&jenkube::crd())?,
    }
    Ok(Exit::Success)
}

fn require_valid(diagnostics: &[Diagnostic]) -> Result<(), Failure> {
    match diagnostics.iter().any(Diagnostic::is_error) {
        true => Err(Failure::InvalidInput),
        false => Ok(()),
    }
}

fn print_manifests(result: &Manifests, format: ManifestFormat) -> Result<(), Failure> {
    terminal::print_diagnostics(&result.diagnostics);
    require_valid(&result.diagnostics)?;
    terminal::print(&match format {
        ManifestFormat::Yaml => result.to_yaml(),
        ManifestFormat::Json => result.to_json(),
    })
}

fn plan(args: &PlanArgs, mut files: Files, mut options: Options) -> Result<Exit, Failure> {
    #[derive(serde::Serialize)]
    struct Document<'a> {
        plans: &'a [Plan],
    }

    args.rendering.configure(&mut options);
    let spec = files.read(&args.file)?;
    let mut snapshot = match (&args.baseline.live, &args.baseline.from) {
        (Some(live), _) => Snapshot::from_live(&files.read(live)?),
        (None, Some(earlier)) => Snapshot::from_spec(&files.read(earlier)?, &options),
        (None, None) => return Err(Failure::Usage("give `--live` or `--from`")),
    };
    if let Some(plugins) = &args.plugins {
        snapshot = snapshot.with_plugins(&files.read(plugins)?);
    }
    let result = jenkube::plan(&[spec], &snapshot, &options);
    terminal::print_diagnostics(&result.diagnostics);
    require_valid(&result.diagnostics)?;
    match args.output {
        PlanFormat::Text => terminal::print(&result.to_text(terminal::wants_color()))?,
        PlanFormat::Markdown => terminal::print(&result.to_markdown())?,
        PlanFormat::Json => terminal::print_json(&Document { plans: &result.plans })?,
    }
    let restarts = result.plans.iter().any(|plan| plan.pod.decision == Decision::Recreate);
    Ok(match (args.exit_code, restarts, result.plans.iter().any(Plan::has_changes)) {
        (true, true, _) => Exit::Restart,
        (true, false, true) => Exit::Changes,
        _ => Exit::Success,
    })
}
