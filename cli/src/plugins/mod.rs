//! `plugins`: checks of a spec's plugins.

mod verify;

use jenkube::Options;

use crate::Failure;
use crate::args::{ClusterArgs, PluginsCommand};

pub(crate) fn run(
    command: PluginsCommand,
    cluster: &ClusterArgs,
    options: Options,
) -> Result<(), Failure> {
    match command {
        PluginsCommand::Verify(args) => verify::verify(&args, cluster, options),
    }
}
