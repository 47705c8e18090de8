//! `cargo xtask`: tasks that need more than Rust.

mod e2e;
mod packaging;
mod shell;
mod tools;
mod wasm;

use std::process::ExitCode;

use anyhow::{Result, bail};

use self::shell::Shell;

const USAGE: &str = "usage:
  cargo xtask test          install what is missing into .tools/, then run every check and test
  cargo xtask e2e [NAME]    run the tests that start Jenkins, on a real Jenkins
  cargo xtask js            build the npm package, the Helm plugin and the preview in js/
  cargo xtask preview       the same, then serve the preview
  cargo xtask bench [NAME]  measure, and print each figure beside its target
  cargo xtask with CMD...   run a command with the test tools at hand";

fn main() -> ExitCode {
    let Err(failure) = run() else { return ExitCode::SUCCESS };
    eprintln!("error: {failure:#}");
    ExitCode::FAILURE
}

fn run() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let shell = Shell::new();
    match arguments[..] {
        ["test"] => test(&shell),
        ["e2e", ref names @ ..] => e2e::run(tools::for_real_jenkins(shell)?, names),
        ["js"] => build_js(&tools::with_node(shell)?),
        ["preview"] => {
            let shell = tools::with_node(shell)?;
            build_js(&shell)?;
            shell.inside("js").run("npm", &["run", "serve"])
        }
        ["bench", ref names @ ..] => bench(&tools::for_benchmarks(shell)?, names),
        ["with", program, ref arguments @ ..] => tools::for_tests(shell)?.run(program, arguments),
        _ => bail!("{USAGE}"),
    }
}

fn test(shell: &Shell) -> Result<()> {
    let shell = tools::for_tests(tools::with_linters(shell.clone())?)?;
    shell.run("cargo", &["fmt", "--all", "--check"])?;
    shell.run(
        "cargo",
        &["clippy", "--locked", "--workspace", "--all-targets", "--", "-D", "warnings"],
    )?;
    shell.run("cargo", &["fmt", "--manifest-path", "fuzz/Cargo.toml", "--check"])?;
    shell.run(
        "cargo",
        &[
            "clippy",
            "--locked",
            "--manifest-path",
            "fuzz/Cargo.toml",
            "--target-dir",
            "target",
            "--",
            "-D",
            "warnings",
        ],
    )?;
    // Also the testbed, which the Helm tests start: `cargo test` builds no program without tests.
    shell.run(
        "cargo",
        &["build", "--locked", "--workspace", "--exclude", "xtask", "--bins", "--tests"],
    )?;
    // Tests that need an API server or Groovy are ignored by a plain `cargo test`.
    let mut tests =
        vec!["test", "--locked", "--workspace", "--exclude", "xtask", "--", "--include-ignored"];
    eprintln!("note: no real Jenkins takes part in these tests; `cargo xtask e2e` runs one");
    tests.extend(["--skip", "real_only::"]);
    if std::env::var_os("JENKUBE_TEST_DATA").is_none() {
        eprintln!(
            "note: JENKUBE_TEST_DATA is not set, so the tests against other projects' \
                 files are left out (see docs/development.md)"
        );
        tests.extend(["--skip", "upstream::"]);
    }
    // The cluster tests wait for a quarter of their time.
    wasm::compile_during(&shell, || shell.run("cargo", &tests))?;
    build_js(&shell)?;
    let js = shell.inside("js");
    js.run("npm", &["run", "lint"])?;
    js.run("npm", &["test"])?;
    packaging::check(&shell)
}

/// The command is built alone, so that it has the features with which users get it.
fn bench(shell: &Shell, names: &[&str]) -> Result<()> {
    build_js(shell)?;
    let release = ["--locked", "--release", "--package"];
    shell.run("cargo", &[&["build"][..], &release, &["jenkube-cli"]].concat())?;
    shell.run("cargo", &[&["run"][..], &release, &["jenkube-bench", "--"], names].concat())
}

fn build_js(shell: &Shell) -> Result<()> {
    wasm::build(shell)?;
    let js = shell.inside("js");
    js.run("npm", &["ci"])?;
    js.run("npm", &["run", "build"])
}
