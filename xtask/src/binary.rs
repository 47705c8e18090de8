//! `cargo xtask binary`: the command for one platform of a release, in `target/binaries/`.

use std::env::consts::{ARCH, OS};
use std::fs;

use anyhow::{Context, Result, ensure};

use crate::packaging;
use crate::shell::{Shell, root};

pub(crate) const FOLDER: &str = "target/binaries";
/// Beside each binary, this file holds what that binary renders of `SPEC`.
pub(crate) const RENDERED: &str = "rendered.yaml";
const SPEC: &str = "fixtures/specs/everything.yaml";
/// Each platform as krew names it, with Rust's target. The Linux binaries are static.
pub(crate) const PLATFORMS: [(&str, &str); 4] = [
    ("linux-amd64", "x86_64-unknown-linux-musl"),
    ("linux-arm64", "aarch64-unknown-linux-musl"),
    ("darwin-amd64", "x86_64-apple-darwin"),
    ("darwin-arm64", "aarch64-apple-darwin"),
];

pub(crate) fn this_platform() -> String {
    let system = if OS == "macos" { "darwin" } else { OS };
    format!("{system}-{}", ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64"))
}

/// Builds and tries the command, and returns its path. conda-forge has no musl target, so rustup's Rust is used.
pub(crate) fn build(platform: &str) -> Result<String> {
    let names = PLATFORMS.map(|(name, _)| name).join(", ");
    let known = PLATFORMS.iter().find(|(name, _)| *name == platform);
    let (_, target) = known.with_context(|| format!("`{platform}` is not one of {names}"))?;
    let here = this_platform();
    let is_emulated = (here.as_str(), platform) == ("linux-amd64", "linux-arm64");
    ensure!(platform == here || is_emulated, "a machine with {here} cannot build for {platform}");

    let mut shell = Shell::new();
    if is_emulated {
        let linker = require(&shell, "aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu")?;
        // With glibc's headers, the allocator's C code would call functions that musl lacks.
        let compiler = require(&shell, "aarch64-linux-musl-gcc", "musl-dev:arm64")?;
        require(&shell, "qemu-aarch64", "qemu-user")?;
        shell = shell
            .with_variable("CC_aarch64_unknown_linux_musl", compiler)
            .with_variable("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_MUSL_LINKER", linker);
    } else if OS == "linux" {
        let compiler = require(&shell, "musl-gcc", "musl-tools")?;
        shell = shell.with_variable("CC_aarch64_unknown_linux_musl", compiler);
    }
    shell.run("rustup", &["target", "add", target])?;
    let build = ["build", "--locked", "--release", "--package=jenkube-cli", "--target-dir=target"];
    shell.run("cargo", &[&build[..], &["--target", target]].concat())?;

    let folder = root().join(FOLDER).join(platform);
    fs::create_dir_all(&folder)?;
    let binary = folder.join("jenkube").to_string_lossy().into_owned();
    fs::copy(root().join(format!("target/{target}/release/jenkube")), &binary)?;
    let command = if is_emulated { vec!["qemu-aarch64", &binary] } else { vec![binary.as_str()] };
    packaging::try_out(&shell, &command)?;
    let rendered = shell.output(command[0], &[&command[1..], &["render", SPEC]].concat())?;
    fs::write(folder.join(RENDERED), rendered)?;
    Ok(binary)
}

fn require(shell: &Shell, program: &'static str, package: &str) -> Result<&'static str> {
    let missing =
        || format!("this binary needs `{program}`: on Debian, run `apt-get install {package}`");
    shell.find(program).map(|_| program).with_context(missing)
}
