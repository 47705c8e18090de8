//! Checks the two ways in which the Rust code leaves this checkout.

use anyhow::{Result, ensure};

use crate::shell::{Shell, root};

const FOLDER: &str = "target/packaging";

/// Fails if the crate cannot be packed. Nothing is compiled.
pub(crate) fn list(shell: &Shell) -> Result<()> {
    shell
        .run("cargo", &["package", "--locked", "--allow-dirty", "--no-verify", "--package=jenkube"])
}

pub(crate) fn check(shell: &Shell) -> Result<()> {
    shell.run("cargo", &["package", "--locked", "--allow-dirty", "--package", "jenkube"])?;
    // This installs the last commit. A debug build can use what the tests have compiled.
    let url = format!("file://{}", root().display());
    let install =
        ["install", "--locked", "--git", &url, "jenkube-cli", "--force", "--root", FOLDER];
    shell.run("cargo", &[&install[..], &["--debug", "--target-dir", "target"]].concat())?;
    let installed = root().join(FOLDER).join("bin/jenkube");
    let manifests =
        shell.output(&installed.to_string_lossy(), &["render", "examples/minimal.yaml"])?;
    ensure!(manifests.contains("kind: Pod"), "the installed command renders no Pod");
    Ok(())
}
