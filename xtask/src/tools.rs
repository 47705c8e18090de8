//! Installs the tools into `.tools/`: programs with micromamba, and Java libraries with Maven.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::shell::{Shell, root};

/// The libraries of the stand-in Jenkins. The Groovy is the one that Jenkins embeds.
const JARS: [Jar; 2] = [
    Jar {
        variable: "JENKUBE_TEST_GROOVY_JAR",
        artifact: "org.codehaus.groovy:groovy-all:2.4.21",
        file: "groovy-all-2.4.21.jar",
    },
    Jar {
        variable: "JENKUBE_TEST_SNAKEYAML_JAR",
        artifact: "org.yaml:snakeyaml:2.2",
        file: "snakeyaml-2.2.jar",
    },
];

const COPY_GOAL: &str = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy";

struct Jar {
    variable: &'static str,
    artifact: &'static str,
    file: &'static str,
}

/// Rust with its linters and the wasm target, Binaryen and Node.
pub(crate) fn for_building(shell: Shell) -> Result<Shell> {
    let programs = install(&shell, "build")?;
    Ok(shell.with_programs(programs))
}

pub(crate) fn for_tests(mut shell: Shell) -> Result<Shell> {
    // First, so that Maven runs on the system's Java, which has the system's certificates.
    for jar in JARS {
        let path = directory("jars").join(jar.file);
        if !path.is_file() {
            shell
                .find("mvn")
                .context("the tests need `mvn` on PATH: on Debian, run `apt-get install maven`")?;
            let artifact = format!("-Dartifact={}", jar.artifact);
            let destination = format!("-DoutputDirectory={}", directory("jars").display());
            shell.run("mvn", &["--batch-mode", "--quiet", COPY_GOAL, &artifact, &destination])?;
        }
        shell = shell.with_variable(jar.variable, path);
    }
    // conda-forge has no BusyBox.
    shell
        .find("busybox")
        .context("the tests need `busybox` on PATH: on Debian, run `apt-get install busybox`")?;
    // conda-forge's Prometheus comes without it.
    shell.find("promtool").context(
        "the tests need `promtool` on PATH: Debian 12 has it in the package `prometheus`, and later releases in `promtool`",
    )?;
    let programs = install(&shell, "tests")?;
    let helm3 = install(&shell, "helm3")?.join("helm");
    Ok(shell
        .with_variable("JENKUBE_TEST_HELM3", helm3)
        .with_variable("JENKUBE_TEST_HELM4", programs.join("helm"))
        .with_programs(programs))
}

/// conda-forge has no Chromium.
pub(crate) fn with_chromium(shell: Shell) -> Result<Shell> {
    let path = shell.find("chromium").context(
        "the preview's tests need `chromium` on PATH: on Debian, run `apt-get install chromium`",
    )?;
    Ok(shell.with_variable("JENKUBE_TEST_CHROMIUM", path))
}

/// Installs `environments/<name>.yml` unless that is done, and returns the folder of its programs.
pub(crate) fn install(shell: &Shell, name: &str) -> Result<PathBuf> {
    let file = format!("xtask/environments/{name}.yml");
    let wanted = fs::read_to_string(root().join(&file))?;
    let prefix = directory(name);
    // Written last, so that an install that was cut short, or is of other versions, is done again.
    let receipt = prefix.join("installed.yml");
    if fs::read_to_string(&receipt).ok().as_ref() != Some(&wanted) {
        shell.find("micromamba").context(
            "the tools come from conda-forge: install micromamba (https://mamba.readthedocs.io)",
        )?;
        if prefix.exists() {
            fs::remove_dir_all(&prefix)?;
        }
        let create = ["create", "--quiet", "--yes", "--override-channels", "--channel=conda-forge"];
        let place = ["--prefix", &prefix.to_string_lossy(), "--file", &file];
        shell.run("micromamba", &[&create[..], &place].concat())?;
        fs::write(&receipt, wanted)?;
    }
    Ok(prefix.join("bin"))
}

pub(crate) fn directory(name: &str) -> PathBuf {
    root().join(".tools").join(name)
}
