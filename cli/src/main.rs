//! The `jenkube` command: arguments, files and the terminal. Every rule is in the core.

mod args;
mod cluster;
mod files;
mod home_folder;
mod plan;
mod plugins;
#[cfg(unix)]
mod proxy;
mod terminal;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use jenkube::reconcile::{Cause, Flags, Goal};
use jenkube::{Diagnostic, Format, Manifests, Options};

use self::args::{ChangeArgs, Cli, ClusterArgs, Command, ImportArgs, ManifestFormat, ReportFormat};
use self::cluster::ClusterSession;
use self::files::Files;
use self::home_folder::HomeFolder;

/// Manifests are made of many small allocations, at which musl's allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Clone, Copy)]
enum Exit {
    Success = 0,
    Failure = 1,
    Usage = 2,
    Changes = 3,
    Restart = 4,
}

enum Failure {
    /// The diagnostics, or the errors of each Jenkins, have been printed.
    Printed,
    Other(String),
    /// By a signal, which also ends a run over many Jenkins.
    Interrupted(&'static str),
    Usage(&'static str),
}

impl From<jenkube_adapter::Error> for Failure {
    fn from(error: jenkube_adapter::Error) -> Self {
        Self::Other(match error.cause() {
            // Each of its lines has a code and a next step of its own.
            Cause::NotReady => error.to_string(),
            _ => error.to_problem().to_string(),
        })
    }
}

fn main() -> ExitCode {
    #[cfg(unix)]
    proxy::start_over_with_a_tidy_list();
    let cli = Cli::try_parse().unwrap_or_else(|error| args::with_upgrade_tip(error).exit());
    let exit = run(cli).unwrap_or_else(|failure| match failure {
        Failure::Printed => Exit::Failure,
        Failure::Other(message) => {
            terminal::print_error(&message);
            Exit::Failure
        }
        Failure::Interrupted(message) => {
            terminal::print_error(message);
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
    let mut files = Files::default();
    let mut options = Options::default();
    // An unset variable in `-n "$NS"` must not choose other Jenkins to change.
    let changes_jenkins = matches!(
        cli.command,
        Command::Apply(_)
            | Command::Restart(_)
            | Command::Delete { .. }
            | Command::Rehearse(_)
            | Command::Restore(_)
            | Command::Rollback(_)
    );
    options.namespace = cli.namespace.filter(|namespace| changes_jenkins || !namespace.is_empty());
    options.lenient = cli.lenient;
    let restart = matches!(cli.command, Command::Restart(_));
    if !matches!(cli.command, Command::Plugins(_) | Command::Upgrade(_)) {
        cli.catalog.configure(&mut options)?;
    }
    match cli.command {
        Command::Init { name, host } => {
            let initial = jenkube::init(&name, host.as_deref(), &options);
            report(&initial.diagnostics)?;
            terminal::print(&initial.text)?;
        }
        Command::Render { listing, rendering } => {
            listing.configure(&mut options);
            rendering.configure(&mut options);
            let format = match listing.output {
                ManifestFormat::Yaml => Format::Yaml,
                ManifestFormat::Json => Format::Json,
            };
            let rendered = jenkube::render_as(format, &files.read_all(&listing.files)?, &options);
            report(&rendered.diagnostics)?;
            terminal::print(&rendered)?;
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
        Command::Import(ImportArgs { home: Some(folder), output, .. }) => {
            let home = HomeFolder::open(&folder)?;
            let imported =
                jenkube::import_home(&home.settings, &home.plugins()?, home.bytes()?, &options);
            print_manifests(&imported, output)?;
            eprintln!(
                "Apply this, stop the old Jenkins, and run `jenkube restore FILE --from-dir DIR`."
            );
        }
        Command::Import(args) => {
            options.release = args.release;
            let sources = if args.files.is_empty() {
                vec![cluster::block_on(cluster::deployed_release(&cli.cluster, &options))?]
            } else {
                files.read_all(&args.files)?
            };
            print_manifests(&jenkube::import(&sources, &options), args.output)?;
            eprintln!(
                "What differs from the chart in every import is listed in the guide \
                 migrate-from-chart.md. Save this, and run `jenkube plan FILE`."
            );
        }
        Command::Validate { files: paths, output, rendering } => {
            rendering.configure(&mut options);
            let validation = jenkube::validate(&files.read_all(&paths)?, &options);
            match output {
                ReportFormat::Text => terminal::print_diagnostics(&validation.diagnostics),
                ReportFormat::Json => terminal::print_json(&validation)?,
            }
            require_valid(&validation.diagnostics)?;
        }
        Command::Plan(args) => return plan::plan(&args, &cli.cluster, options),
        Command::Apply(args) | Command::Restart(args) => {
            args.configure(&mut options);
            change(
                &args.change,
                Goal::Apply(Flags { restart, now: args.now }),
                &cli.cluster,
                options,
            )?;
        }
        Command::Delete { change: args, purge } => {
            change(&args, if purge { Goal::Purge } else { Goal::Delete }, &cli.cluster, options)?
        }
        Command::Status(args) => {
            return cluster::block_on(async {
                let session = ClusterSession::open(&args.subject, &cli.cluster, options).await?;
                cluster::status(&session, &args).await
            });
        }
        Command::Doctor(args) => cluster::block_on(cluster::doctor(&args, &cli.cluster, options))?,
        Command::Drift(args) => {
            return cluster::block_on(cluster::drift(&args, &cli.cluster, options));
        }
        Command::Rehearse(args) => {
            cluster::block_on(cluster::rehearse(&args, &cli.cluster, options))?
        }
        Command::Upgrade(args) => plugins::upgrade(&args, &cli.catalog, &options)?,
        Command::Password(choice) => {
            cluster::block_on(cluster::password(&choice, &cli.cluster, options))?
        }
        Command::Backup(command) => {
            cluster::block_on(cluster::backup(&command, &cli.cluster, options))?
        }
        Command::Restore(args) => {
            cluster::block_on(cluster::restore(&args, &cli.cluster, options))?
        }
        Command::History(args) => {
            cluster::block_on(cluster::history(&args, &cli.cluster, options))?
        }
        Command::Rollback(args) => {
            cluster::block_on(cluster::rollback(&args, &cli.cluster, options))?
        }
        Command::Run(args) => cluster::block_on(cluster::run(args, &cli.cluster, options))?,
        Command::Plugins(command) => plugins::run(command, &cli.cluster, &cli.catalog, options)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "jenkube", &mut script);
            terminal::print(&String::from_utf8_lossy(&script))?;
        }
        Command::Krm(rendering) => {
            rendering.configure(&mut options);
            let result = jenkube::krm(&files.read("-".as_ref())?, &options);
            report(&result.diagnostics)?;
            terminal::print(&result.to_resource_list())?;
        }
        Command::Schema { kustomize: false } => terminal::print(&jenkube::schema())?,
        Command::Schema { kustomize: true } => terminal::print(&jenkube::kustomize_schema())?,
        Command::Crd => terminal::print(&jenkube::crd())?,
    }
    Ok(Exit::Success)
}

fn change(
    args: &ChangeArgs,
    goal: Goal,
    cluster: &ClusterArgs,
    options: Options,
) -> Result<(), Failure> {
    cluster::block_on(async {
        cluster::change(&ClusterSession::open(&args.subject, cluster, options).await?, args, goal)
            .await
    })
}

fn report(diagnostics: &[Diagnostic]) -> Result<(), Failure> {
    terminal::print_diagnostics(diagnostics);
    require_valid(diagnostics)
}

fn require_valid(diagnostics: &[Diagnostic]) -> Result<(), Failure> {
    if diagnostics.iter().any(Diagnostic::is_error) { Err(Failure::Printed) } else { Ok(()) }
}

fn print_manifests(result: &Manifests, format: ManifestFormat) -> Result<(), Failure> {
    report(&result.diagnostics)?;
    terminal::print(&match format {
        ManifestFormat::Yaml => result.to_yaml(),
        ManifestFormat::Json => result.to_json(),
    })
}
