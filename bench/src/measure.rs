//! Timing, running programs, and printing a figure.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

pub(crate) enum Budget {
    None,
    AtMost(f64),
    AtLeast(f64),
}

pub(crate) fn report(what: &str, value: f64, unit: &str, budget: Budget) {
    let verdict =
        |is_met, sign, limit| format!("{sign} {limit}: {}", if is_met { "met" } else { "MISSED" });
    let verdict = match budget {
        Budget::None => String::new(),
        Budget::AtMost(limit) => verdict(value <= limit, "≤", limit),
        Budget::AtLeast(limit) => verdict(value >= limit, "≥", limit),
    };
    println!("{}", format!("  {what:58} {value:9.1} {unit:4} {verdict}").trim_end());
}

/// The median seconds of each piece of work. They take turns, so that a busy moment slows them alike.
pub(crate) fn medians<const N: usize>(runs: usize, work: [&dyn Fn(); N]) -> [f64; N] {
    let mut samples = [(); N].map(|()| Vec::new());
    for _ in 0..runs {
        for (work, samples) in work.iter().zip(&mut samples) {
            let started = Instant::now();
            black_box(work)();
            samples.push(started.elapsed());
        }
    }
    samples.map(|mut samples| samples.select_nth_unstable(runs / 2).1.as_secs_f64())
}

/// The command is built beside this program.
pub(crate) fn built_command() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name("jenkube")
}

pub(crate) fn jenkube() -> Command {
    program(&built_command())
}

pub(crate) fn program(path: &Path) -> Command {
    let mut command = Command::new(path);
    // `cargo run` sets it, and the loader would search each of its folders for each library.
    command.env_remove("LD_LIBRARY_PATH");
    command
}

/// Discards the output.
pub(crate) fn run(command: &mut Command) {
    let status = command.stdout(Stdio::null()).status().unwrap();
    assert!(status.success(), "{command:?} failed");
}

/// In MiB. GNU time starts it, because a child's peak counts the memory of its parent.
pub(crate) fn peak_memory(command: &Command) -> f64 {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut time = Command::new("time");
    time.args(["--format=%M", "--output"]).arg(file.path());
    time.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    run(time.arg(command.get_program()).args(command.get_args()));
    std::fs::read_to_string(file).unwrap().trim().parse::<f64>().unwrap() / 1024.0
}
