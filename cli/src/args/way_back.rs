//! The arguments of `backup`, `restore`, `history` and `rollback`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};

use super::cluster::duration;
use super::{Choice, Rendering, ReportFormat};

// A Jenkins that exists. As a doc comment, this would replace the help of each command.
#[derive(Args)]
pub(crate) struct TargetArgs {
    #[command(flatten)]
    pub(crate) choice: Choice,
    /// Give up after this long, such as 90s or 5m
    #[arg(long, value_name = "TIME", default_value = "6h", value_parser = duration)]
    pub(crate) timeout: Duration,
    #[command(flatten)]
    pub(crate) rendering: Rendering,
}

#[derive(Subcommand)]
pub(crate) enum BackupCommand {
    /// Make a backup, and wait for it
    Now(TargetArgs),
    /// List the backups in the repository
    List(ListArgs),
    /// Restore a backup into a Pod of its own, boot Jenkins on it, and count its jobs
    Verify {
        #[command(flatten)]
        target: TargetArgs,
        /// A backup's ID, or NAMESPACE/NAME for the latest of that Jenkins
        #[arg(long, value_name = "ID", default_value = "latest")]
        backup: String,
    },
}

#[derive(Args)]
pub(crate) struct ListArgs {
    #[command(flatten)]
    pub(crate) target: TargetArgs,
    /// The format
    #[arg(short, long, value_enum, default_value_t)]
    pub(crate) output: ReportFormat,
}

#[derive(Args)]
pub(crate) struct RestoreArgs {
    #[command(flatten)]
    pub(crate) target: TargetArgs,
    /// A backup's ID, or NAMESPACE/NAME for the latest of that Jenkins
    #[arg(long, value_name = "ID", default_value = "latest")]
    pub(crate) backup: String,
    /// Take the home from this folder instead
    #[arg(long, value_name = "DIR", conflicts_with = "backup")]
    pub(crate) from_dir: Option<PathBuf>,
    /// Put back the home that an earlier restore has moved to `.jenkube-kept/NAME`
    #[arg(long, value_name = "NAME", conflicts_with_all = ["backup", "from_dir"])]
    pub(crate) from_kept: Option<String>,
    /// Restore without asking
    #[arg(short, long)]
    pub(crate) yes: bool,
}

#[derive(Args)]
pub(crate) struct RollbackArgs {
    #[command(flatten)]
    pub(crate) target: TargetArgs,
    /// A checkpoint from `jenkube history` [default: the one before the last upgrade]
    #[arg(long, value_name = "CHECKPOINT")]
    pub(crate) to: Option<String>,
    /// Write the edit into the spec's file
    #[arg(long)]
    pub(crate) write: bool,
    /// Restart without asking
    #[arg(short, long)]
    pub(crate) yes: bool,
}
