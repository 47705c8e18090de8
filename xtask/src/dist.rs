//! `cargo xtask dist`: the files of a release, in `target/dist/`.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::shell::{Shell, root};
use crate::{build_js, packaging, tools, with_npm_packages};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const TARGET: &str = "x86_64-unknown-linux-musl";
const FOLDER: &str = "target/dist";
const PLACEHOLDER: &str = "registry.invalid/your-image";

/// `repository` is the project's URL on GitHub, and `image` the controller's image without a tag.
pub(crate) fn run(repository: &str, image: &str) -> Result<()> {
    let folder = root().join(FOLDER);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    let archive = format!("jenkube-{VERSION}-linux-amd64.tar.gz");
    let binary = static_binary()?;
    let pack = ["-czf", &format!("{FOLDER}/{archive}"), "--owner=0", "--group=0"];
    let contents = ["LICENSE", "-C", &format!("target/{TARGET}/release"), "jenkube"];
    Shell::new().run("tar", &[pack, contents].concat())?;
    packaging::try_out(&Shell::new(), &binary)?;

    let shell = tools::for_tests(with_npm_packages(Shell::new())?)?;
    build_js(&shell)?;
    shell.inside("js").run("npm", &["pack", "--pack-destination", &folder.to_string_lossy()])?;
    for plugin in ["jenkube-for-helm3.tgz", "jenkube-for-helm4.tgz"] {
        fs::copy(root().join("js").join(plugin), folder.join(plugin))?;
    }

    let controller = shell.output("kustomize", &["build", "deploy/all-namespaces"])?;
    ensure!(controller.contains(PLACEHOLDER), "deploy/all-namespaces does not name {PLACEHOLDER}");
    let parts = [shell.output(&binary, &["crd"])?, controller.replace(PLACEHOLDER, image)];
    fs::write(folder.join("install.yaml"), parts.join("---\n"))?;

    let inside = shell.inside(FOLDER);
    let checksum = inside.output("sha256sum", &[&archive])?;
    fs::write(folder.join("krew.yaml"), krew_manifest(repository, &archive, &checksum[..64]))?;
    let checksums = inside.output("sh", &["-c", "sha256sum -- *"])?;
    fs::write(folder.join("SHA256SUMS"), &checksums)?;
    eprint!("{FOLDER}/ has:\n{checksums}");
    Ok(())
}

/// Builds it, and returns its path. conda-forge has no musl target, so rustup's Rust is used.
pub(crate) fn static_binary() -> Result<String> {
    let shell = Shell::new();
    shell
        .find("musl-gcc")
        .context("a static binary needs `musl-gcc`: on Debian, run `apt-get install musl-tools`")?;
    shell.run("rustup", &["target", "add", TARGET])?;
    let build = ["build", "--locked", "--release", "--package=jenkube-cli", "--target-dir=target"];
    shell.run("cargo", &[&build[..], &["--target", TARGET]].concat())?;
    Ok(root().join(format!("target/{TARGET}/release/jenkube")).to_string_lossy().into())
}

fn krew_manifest(repository: &str, archive: &str, checksum: &str) -> String {
    format!(
        "apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: jenkube
spec:
  version: v{VERSION}
  homepage: {repository}
  shortDescription: Plan and apply changes to Jenkins
  description: Shows what a change will do to Jenkins on Kubernetes before it happens, and applies it.
  platforms:
    - selector:
        matchLabels: {{os: linux, arch: amd64}}
      uri: {repository}/releases/download/v{VERSION}/{archive}
      sha256: \"{checksum}\"
      bin: jenkube
"
    )
}
