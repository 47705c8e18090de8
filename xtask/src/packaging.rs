//! Builds the packed crate, and the command of any commit.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::shell::{Shell, root};

const FOLDER: &str = "target/packaging";
/// The variable that names each release's command for the tests, and that release's commit.
const RELEASES: [(&str, &str); 2] =
    [("JENKUBE_TEST_RELEASE_0_1", "c2312c0"), ("JENKUBE_TEST_RELEASE_0_2", "29a52f5")];

/// Fails if the crate cannot be packed. Nothing is compiled.
pub(crate) fn list(shell: &Shell) -> Result<()> {
    shell
        .run("cargo", &["package", "--locked", "--allow-dirty", "--no-verify", "--package=jenkube"])
}

pub(crate) fn check(shell: &Shell) -> Result<()> {
    shell.run("cargo", &["package", "--locked", "--allow-dirty", "--package", "jenkube"])?;
    install(shell, "HEAD", "target")?;
    try_out(shell, &[&installed("HEAD")])
}

/// Runs a newcomer's first commands, in an empty folder outside the checkout.
pub(crate) fn try_out(shell: &Shell, command: &[&str]) -> Result<()> {
    let script = r#"cd "$(mktemp -d)" && trap 'rm -r "$PWD"' EXIT
        "$@" init >old.yaml && sed s/2Gi/3Gi/ old.yaml >new.yaml && "$@" validate new.yaml
        "$@" render new.yaml && "$@" plan new.yaml --from old.yaml"#;
    let printed = shell.output("sh", &[&["-ec", script, "sh"], command].concat())?;
    let works = printed.contains("kind: StatefulSet") && printed.contains("will restart");
    ensure!(works, "{command:?} renders no workload, or plans no restart");
    Ok(())
}

/// Builds the earlier releases for the tests of an upgrade, unless their variables name builds.
pub(crate) fn with_releases(mut shell: Shell) -> Result<Shell> {
    for (variable, commit) in RELEASES {
        if std::env::var_os(variable).is_some() {
            continue;
        }
        if !Path::new(&installed(commit)).is_file() {
            install(&shell, commit, "target/released")?;
        }
        shell = shell.with_variable(variable, installed(commit));
    }
    Ok(shell)
}

fn installed(commit: &str) -> String {
    root().join(FOLDER).join(commit).join("bin/jenkube").to_string_lossy().into()
}

/// Builds a commit's command. A debug build can use what the tests have compiled.
fn install(shell: &Shell, commit: &str, target: &str) -> Result<()> {
    let url = format!("file://{}", root().display());
    let folder = format!("{FOLDER}/{commit}");
    let commit = shell.output("git", &["rev-parse", commit]);
    let commit = commit.context("the tests need the whole history: run `git fetch --unshallow`")?;
    let source = ["install", "--locked", "--git", &url, "--rev", commit.trim(), "jenkube-cli"];
    let output = ["--force", "--root", &folder, "--debug", "--target-dir", target];
    shell.run("cargo", &[&source[..], &output].concat())
}
