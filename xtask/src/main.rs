//! `cargo xtask`: tasks that need more than Rust.

mod accept;
mod binary;
mod debian;
mod dist;
mod e2e;
mod packaging;
mod shell;
mod test;
mod tools;
mod wasm;

use std::process::ExitCode;

use anyhow::{Result, bail};

use self::shell::Shell;
use self::test::Extent;

const USAGE: &str = "usage:
  cargo xtask test          install the tools into .tools/, then run every check and test
  cargo xtask test --quick  only the linters and the tests that need nothing but Rust
  cargo xtask test --full   every test, with the long runs under faults and the packaging checks
  cargo xtask e2e [NAME]    run the tests that start Jenkins, on a real Jenkins
  cargo xtask accept [--context NAME [--image IMAGE]] [NAME]
                            run the acceptance suite on a real kubelet, in QEMU or on that cluster
  cargo xtask js            build the npm package, the Helm plugin and the preview in js/
  cargo xtask preview       the same, then serve the preview
  cargo xtask binary [PLATFORM]
                            build a release's command, such as linux-arm64, in target/binaries/
  cargo xtask dist [REPOSITORY_URL IMAGE]
                            make the files of a release in target/dist/
  cargo xtask bench [NAME]  measure, and print each figure beside its budget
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
        ["test"] => test::run(shell, Extent::Default),
        ["test", "--quick"] => test::run(shell, Extent::Quick),
        ["test", "--full"] => test::run(shell, Extent::Full),
        ["e2e", ref names @ ..] => {
            e2e::run(packaging::with_releases(tools::for_tests(shell)?)?, names)
        }
        ["accept", ref arguments @ ..] => accept::run(shell, arguments),
        ["binary"] => binary::build(&binary::this_platform()).map(drop),
        ["binary", platform] => binary::build(platform).map(drop),
        ["dist"] => dist::run("https://example.invalid/jenkube", "registry.invalid/jenkube"),
        ["dist", repository, image] => dist::run(repository, image),
        ["js"] => build_js(&with_npm_packages(shell)?),
        ["preview"] => {
            let shell = with_npm_packages(shell)?;
            build_js(&shell)?;
            shell.inside("js").run("npm", &["run", "serve"])
        }
        ["bench", ref names @ ..] => bench(tools::for_tests(tools::for_building(shell)?)?, names),
        ["with", program, ref arguments @ ..] => tools::for_tests(shell)?.run(program, arguments),
        _ => bail!("{USAGE}"),
    }
}

/// Builds only what the named benchmarks need.
fn bench(mut shell: Shell, names: &[&str]) -> Result<()> {
    let runs = |name| names.is_empty() || names.contains(&name);
    if runs("render") || runs("preview") {
        shell = with_npm_packages(tools::with_chromium(shell)?)?;
        build_js(&shell)?;
    }
    if runs("command") || runs("fleet") {
        shell =
            shell.with_variable("JENKUBE_BENCH_STATIC", binary::build(&binary::this_platform())?);
    }
    // The command is built alone, so that it has the features with which users get it.
    let release = ["--locked", "--release", "--package"];
    shell.run("cargo", &[&["build"][..], &release, &["jenkube-cli"]].concat())?;
    shell.run("cargo", &[&["run"][..], &release, &["jenkube-bench", "--"], names].concat())
}

fn with_npm_packages(shell: Shell) -> Result<Shell> {
    let shell = tools::for_building(shell)?;
    shell.inside("js").run("npm", &["ci"])?;
    Ok(shell)
}

fn build_js(shell: &Shell) -> Result<()> {
    wasm::build(shell)?;
    wasm::generate_schemas(shell)?;
    shell.inside("js").run("npm", &["run", "build"])
}
