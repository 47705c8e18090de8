//! The arguments of `plugins` and `upgrade`.

use std::path::PathBuf;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Args, Subcommand, ValueEnum};
use jenkube::reconcile::Selector;

use super::{ReportFormat, SpecArgs};

#[derive(Subcommand)]
pub(crate) enum PluginsCommand {
    /// Compare the spec's plugins with those that Jenkins runs
    Verify(VerifyArgs),
    /// Pin every plugin that the spec needs, keeping its comments and layout
    Lock(LockArgs),
    /// List the published security warnings that match the spec, or a running Jenkins
    Audit(AuditArgs),
}

#[derive(Args)]
pub(crate) struct AuditArgs {
    /// YAML or JSON files, or folders of them, where `-` is standard input; or the name of a Jenkins
    #[arg(value_name = "TARGET", required_unless_present_any = ["all_namespaces", "selector"])]
    pub(crate) targets: Vec<PathBuf>,
    /// Look for Jenkins in every namespace, instead of the one of `-n` or the context
    #[arg(short = 'A', long)]
    pub(crate) all_namespaces: bool,
    /// Only the Jenkins with these labels
    #[arg(short = 'l', long, value_name = "LABELS")]
    pub(crate) selector: Option<Selector>,
    /// For a file, also ask its Jenkins for all that it runs, such as plugins that were installed by hand
    #[arg(long)]
    pub(crate) running: bool,
    /// Also check this plugin list, from /pluginManager/api/json?depth=1, and use no cluster
    #[arg(long, value_name = "FILE", conflicts_with_all = ["running", "all_namespaces", "selector"])]
    pub(crate) plugins: Option<PathBuf>,
    /// The format
    #[arg(short, long, value_enum, default_value_t)]
    pub(crate) output: ReportFormat,
}

#[derive(Args)]
pub(crate) struct UpgradeArgs {
    /// The spec; `-` is standard input
    pub(crate) file: PathBuf,
    /// Change the file, instead of printing it
    #[arg(short, long)]
    pub(crate) write: bool,
    /// The format of the list of moves, which goes to standard output with `--write`
    #[arg(short, long, value_enum, default_value_t)]
    pub(crate) output: SummaryFormat,
}

#[derive(Args)]
pub(crate) struct LockArgs {
    /// The spec; `-` is standard input
    pub(crate) file: PathBuf,
    /// Change the file, instead of printing it
    #[arg(short, long)]
    pub(crate) write: bool,
    /// Move all pins, or with `--upgrade=git,job-dsl` those and what they need, to the newest that the image allows
    #[arg(long, value_name = "NAME,...", num_args = 0.., require_equals = true, value_delimiter = ',')]
    pub(crate) upgrade: Option<Vec<String>>,
    /// The format of the list of moves, which goes to standard output with `--write`
    #[arg(short, long, value_enum, default_value_t, requires = "upgrade")]
    pub(crate) output: SummaryFormat,
}

/// In `--upgrade git`, clap takes the name for a second file, and does not say why.
pub(crate) fn with_upgrade_tip(mut error: clap::Error) -> clap::Error {
    let is_for_a_word = error.kind() == ErrorKind::UnknownArgument
        && error.get(ContextKind::InvalidArg).is_some_and(|it| !it.to_string().starts_with('-'));
    if is_for_a_word && std::env::args_os().any(|argument| argument == "--upgrade") {
        let tip = "to name plugins, write `--upgrade=git,job-dsl`, with no space";
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum SummaryFormat {
    #[default]
    Text,
    Markdown,
}

#[derive(Args)]
#[command(next_help_heading = "Plugin catalog")]
pub(crate) struct CatalogArgs {
    /// Jenkins' update-center.json or plugin-versions.json, plain or gzipped; may be repeated
    #[arg(long, global = true, value_name = "FILE|URL")]
    pub(crate) catalog: Vec<String>,
    /// The version of Jenkins, if the image's tag does not say; for `upgrade`, the version to move to
    #[arg(long, global = true, value_name = "VERSION")]
    pub(crate) jenkins_version: Option<String>,
}

#[derive(Args)]
pub(crate) struct VerifyArgs {
    #[command(flatten)]
    pub(crate) subject: SpecArgs,
    /// Use this plugin list, from /pluginManager/api/json?depth=1, and no cluster
    #[arg(long, value_name = "FILE")]
    pub(crate) plugins: Option<PathBuf>,
    /// The format
    #[arg(short, long, value_enum, default_value_t)]
    pub(crate) output: ReportFormat,
}
