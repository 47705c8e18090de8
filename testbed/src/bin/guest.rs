//! Starts a cluster whose node is a QEMU guest, and runs the command in its arguments against that.

use std::process::{Command, ExitCode};

use jenkube_testbed::guest::Guest;

fn main() -> ExitCode {
    let mut arguments = std::env::args().skip(1);
    let program = arguments.next().expect("usage: jenkube-guest COMMAND...");
    let guest = Guest::start();
    let status = Command::new(program).args(arguments).envs(guest.variables()).status().unwrap();
    if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
