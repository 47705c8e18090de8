//! `cargo xtask test`: every check and test, in stages that are timed.

use std::panic::resume_unwind;
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::shell::Shell;
use crate::{packaging, tools, wasm};

const WORKSPACE: [&str; 4] = ["--locked", "--workspace", "--exclude", "xtask"];
/// The tests spend most of their time in the core, so a run that is not the inner loop optimises it.
pub(crate) const OPTIMISED: &str = "--config=profile.dev.package.jenkube.opt-level=1";
/// Makes the random tests try more cases, and the tests under faults run long.
const FULL: [(&str, &str); 4] = [
    ("PROPTEST_CASES", "48"),
    ("JENKUBE_TEST_MUTANTS", "3000"),
    ("JENKUBE_TEST_STEPS", "3000"),
    ("JENKUBE_TEST_LONG", "true"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    /// The linters and the tests that need only Rust.
    Quick,
    /// Every test of behaviour.
    Default,
    /// The same with the long runs, and a build of what a release ships.
    Full,
}

pub(crate) fn run(shell: Shell, extent: Extent) -> Result<()> {
    let stages = Stages { started: Instant::now(), times: Mutex::default() };
    let outcome = run_stages(shell, extent, &stages);
    stages.print();
    eprintln!("note: no real Jenkins takes part in these tests; `cargo xtask e2e` runs one");
    eprintln!("note: nor does a real kubelet; `cargo xtask accept` runs one");
    if extent == Extent::Quick {
        eprintln!(
            "note: this run left out each test that is slow or needs a server, Java or Node; \
             `cargo xtask test` runs those"
        );
    }
    outcome
}

fn run_stages(shell: Shell, extent: Extent, stages: &Stages) -> Result<()> {
    let shell = stages.time("build tools", || tools::for_building(shell))?;
    if extent == Extent::Quick {
        stages.time("rustfmt, clippy and build", || lint_and_build(&shell, &[]))?;
        return stages.time("Rust tests", || cargo_test(&with_clippy(&shell), &[]));
    }
    let shell = tools::with_chromium(shell)?;
    // Downloads leave the processors to the compiler.
    let shell = thread::scope(|scope| {
        let downloads = scope.spawn(|| {
            shell.inside("js").run("npm", &["ci"])?;
            tools::for_tests(shell.clone())
        });
        stages.time("rustfmt, clippy and build", || lint_and_build(&shell, &[OPTIMISED]))?;
        stages.time("test tools", || downloads.join().unwrap_or_else(|it| resume_unwind(it)))
    })?;
    let shell = stages.time("earlier releases", || packaging::with_releases(shell))?;
    // Both sides wait for much of their time.
    thread::scope(|scope| {
        let others = scope.spawn(|| {
            stages.time("wasm build", || wasm::build(&shell))?;
            let js = shell.inside("js");
            stages.time("JS build", || {
                wasm::generate_schemas(&with_clippy(&shell))?;
                js.run("npm", &["run", "build"])
            })?;
            stages.time("JS tests", || js.run("npm", &["test"]))?;
            stages.time("ESLint", || js.run("npm", &["run", "lint"]))
        });
        let rust = stages.time("Rust tests, beside the wasm and JS stages", || {
            rust_tests(&with_clippy(&shell), extent)
        });
        let rust = rust.and_then(|()| stages.time("other linters", || lint_the_rest(&shell)));
        rust.and(others.join().unwrap_or_else(|it| resume_unwind(it)))
    })?;
    stages.time("packaging", || match extent {
        Extent::Quick | Extent::Default => packaging::list(&shell),
        Extent::Full => packaging::check(&shell),
    })
}

/// Clippy compiles the workspace, as under `cargo clippy`, but to the end. A run of its own would
/// go through every dependency a second time.
fn with_clippy(shell: &Shell) -> Shell {
    let shell = shell.clone().with_variable("RUSTC_WORKSPACE_WRAPPER", "clippy-driver");
    shell.with_variable("CLIPPY_ARGS", "-Dwarnings")
}

fn lint_and_build(shell: &Shell, options: &[&str]) -> Result<()> {
    shell.run("cargo", &["fmt", "--all", "--check"])?;
    shell.run("cargo", &["fmt", "--manifest-path=fuzz/Cargo.toml", "--check"])?;
    // Also the testbed, which the Helm tests start: `cargo test` builds no program without tests.
    let build =
        [&["build"][..], &WORKSPACE, options, &["--bins", "--tests", "--examples"]].concat();
    with_clippy(shell).run("cargo", &build)
}

fn lint_the_rest(shell: &Shell) -> Result<()> {
    shell.run("actionlint", &[])?;
    shell.run("shellcheck", &["action/install.sh", "action/comment.sh"])?;
    shell.run("shellcheck", &["testbed/guest/init.sh", "testbed/guest/node.sh"])?;
    let deny = ["--", "-D", "warnings"];
    shell.run("cargo", &[&["clippy", "--locked", "--package=xtask"][..], &deny].concat())?;
    // Nothing is linked, so libFuzzer's C++ need not be compiled.
    let shell = shell.clone().with_variable("CUSTOM_LIBFUZZER_PATH", "unused/libfuzzer.a");
    let fuzzer = ["clippy", "--locked", "--manifest-path=fuzz/Cargo.toml", "--target-dir=target"];
    shell.run("cargo", &[&fuzzer[..], &deny].concat())
}

fn cargo_test(shell: &Shell, arguments: &[&str]) -> Result<()> {
    shell.run("cargo", &[&["test", "--no-fail-fast"][..], &WORKSPACE, arguments].concat())
}

fn rust_tests(shell: &Shell, extent: Extent) -> Result<()> {
    // A plain `cargo test` ignores the tests that are slow or need an API server or Groovy.
    let mut ignored = vec![OPTIMISED, "--tests", "--", "--ignored", "--test-threads=4"];
    ignored.extend(["--skip", "real_only::", "--skip", "real_kubelet::"]);
    ignored.extend(without_the_chart());
    if std::env::var_os("JENKUBE_TEST_DATA").is_none() {
        eprintln!(
            "note: JENKUBE_TEST_DATA is not set, so the tests against other projects' files are \
             left out (see docs/internals/development.md)"
        );
        ignored.extend(["--skip", "upstream::"]);
    }
    let mut shell = shell.clone();
    if extent == Extent::Full {
        for (name, value) in FULL {
            shell = shell.with_variable(name, value);
        }
    }
    // One run shows every failure, because a second takes long.
    let quick = cargo_test(&shell, &[OPTIMISED]);
    quick.and(cargo_test(&shell, &ignored))
}

/// The options that leave out the tests of the real chart, unless the user has named that.
pub(crate) fn without_the_chart() -> &'static [&'static str] {
    if std::env::var_os("JENKUBE_TEST_CHART").is_some() {
        return &[];
    }
    eprintln!(
        "note: JENKUBE_TEST_CHART is not set, so a stand-in takes the place of the official chart, \
         and the tests named real_chart_ are left out"
    );
    &["--skip", "::real_chart_"]
}

struct Stages {
    started: Instant,
    times: Mutex<Vec<(&'static str, Duration)>>,
}

impl Stages {
    fn time<T>(&self, name: &'static str, stage: impl FnOnce() -> Result<T>) -> Result<T> {
        let started = Instant::now();
        let outcome = stage();
        self.times.lock().unwrap_or_else(PoisonError::into_inner).push((name, started.elapsed()));
        outcome
    }

    fn print(self) {
        let times = self.times.into_inner().unwrap_or_else(PoisonError::into_inner);
        for (name, time) in times.into_iter().chain([("in all", self.started.elapsed())]) {
            eprintln!("{:>5} s  {name}", time.as_secs());
        }
    }
}
