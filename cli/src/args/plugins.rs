//! The arguments of `plugins`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::{ReportFormat, Subject};

#[derive(Subcommand)]
pub(crate) enum PluginsCommand {
    /// Compare the spec's plugins with those that Jenkins runs
    Verify(VerifyArgs),
}

#[derive(Args)]
pub(crate) struct VerifyArgs {
    #[command(flatten)]
    pub(crate) subject: Subject,
    /// Use this plugin list, from /pluginManager/api/json?depth=1, and no cluster
    #[arg(long, value_name = "FILE")]
    pub(crate) plugins: Option<PathBuf>,
    /// The format
    #[arg(short, long, value_enum, default_value_t)]
    pub(crate) output: ReportFormat,
}
