//! `cargo xtask dist`: the files of a release, in `target/dist/`.

use std::fs;

use anyhow::{Result, ensure};

use crate::shell::{Shell, root};
use crate::{binary, build_js, tools, with_npm_packages};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const FOLDER: &str = "target/dist";
const PLACEHOLDER: &str = "registry.invalid/your-image";

/// `repository` is the project's URL on GitHub, and `image` the controller's image without a tag.
pub(crate) fn run(repository: &str, image: &str) -> Result<()> {
    let folder = root().join(FOLDER);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    let binary = binary::build(&binary::this_platform())?;
    let archives = archives()?;

    let shell = with_npm_packages(Shell::new())?;
    // Kustomize is among the programs of the tests.
    let programs = tools::install(&shell, "tests")?;
    let shell = shell.with_programs(programs);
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
    let mut krew = krew_manifest(repository);
    for (platform, archive) in &archives {
        let checksum = inside.output("sha256sum", &[archive])?;
        let uri = format!("{repository}/releases/download/v{VERSION}/{archive}");
        krew += &krew_platform(platform, &uri, &checksum[..64]);
    }
    fs::write(folder.join("krew.yaml"), krew)?;
    let checksums = inside.output("sh", &["-c", "sha256sum -- *"])?;
    fs::write(folder.join("SHA256SUMS"), &checksums)?;
    eprint!("{FOLDER}/ has:\n{checksums}");
    Ok(())
}

/// Packs each binary that `cargo xtask binary` has left, and returns the platforms with their archives.
fn archives() -> Result<Vec<(&'static str, String)>> {
    let folder = |platform: &str| format!("{}/{platform}", binary::FOLDER);
    let rendered = |platform: &str| fs::read(root().join(folder(platform)).join(binary::RENDERED));
    let expected = rendered(&binary::this_platform())?;
    let mut archives = Vec::new();
    for (platform, _) in binary::PLATFORMS {
        let folder = folder(platform);
        if !root().join(&folder).exists() {
            continue;
        }
        ensure!(
            rendered(platform)? == expected,
            "the binary in {folder} renders other bytes than this machine's: build it again"
        );
        let archive = format!("jenkube-{VERSION}-{platform}.tar.gz");
        // A workflow's artifact has lost its mode.
        Shell::new().run("chmod", &["755", &format!("{folder}/jenkube")])?;
        let pack = ["-czf", &format!("{FOLDER}/{archive}"), "--owner=0", "--group=0"];
        Shell::new().run("tar", &[pack, ["LICENSE", "-C", &folder, "jenkube"]].concat())?;
        archives.push((platform, archive));
    }
    Ok(archives)
}

fn krew_manifest(repository: &str) -> String {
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
"
    )
}

fn krew_platform(platform: &str, uri: &str, checksum: &str) -> String {
    let (os, arch) = platform.split_once('-').unwrap_or_default();
    format!(
        "    - selector:
        matchLabels: {{os: {os}, arch: {arch}}}
      uri: {uri}
      sha256: \"{checksum}\"
      bin: jenkube
"
    )
}
