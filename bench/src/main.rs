//! Prints each figure of `docs/internals/performance.md` beside its budget. A missed budget is no failure.

mod command;
mod controller;
mod downtime;
mod engine;
mod home;
mod measure;
mod memory;
mod restart;
mod specs;
mod way_back;

use std::process::ExitCode;

/// The same as in the command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const BENCHMARKS: [(&str, fn()); 14] = [
    ("command", command::beside_helm),
    ("render", engine::render),
    ("plan", engine::plan),
    ("growth", engine::growth),
    ("fleet", command::fleet),
    ("preview", engine::preview),
    ("home", home::carry_over),
    ("backup", way_back::beside_restic),
    ("checkpoint", way_back::checkpoint),
    ("downtime", downtime::plugin_edit),
    ("restart", restart::beside_a_plain_start),
    ("first-build", restart::first_build),
    ("memory", memory::outside_the_heap),
    ("controller", controller::many_resources),
];

fn main() -> ExitCode {
    let (asked, names) =
        (Vec::from_iter(std::env::args().skip(1)), BENCHMARKS.map(|(name, _)| name));
    if let Some(unknown) = asked.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("error: there is no benchmark `{unknown}`; there are {}", names.join(", "));
        return ExitCode::from(2);
    }
    for (name, run) in BENCHMARKS {
        if asked.is_empty() || asked.iter().any(|it| it == name) {
            println!("\n{name}");
            run();
        }
    }
    ExitCode::SUCCESS
}
