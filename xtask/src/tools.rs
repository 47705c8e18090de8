//! Finds each tool, or installs it into `.tools/`, or fails and says how to get it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::shell::{Shell, root};

pub(crate) const WASM_TARGET: &str = "wasm32-unknown-unknown";
/// conda-forge has no wasm target for 1.95, the oldest Rust that builds the project.
const RUST: [&str; 2] = ["rust=1.96.0", "rust-std-wasm32-unknown-unknown=1.96.0"];
const KUBERNETES: [&str; 3] = ["kubernetes-server=1.34", "kubernetes-client=1.34", "etcd"];
const JAVA: &str = "openjdk=21";
/// The version that Jenkins embeds.
const GROOVY: &str = "2.4.21";

pub(crate) fn for_tests(shell: Shell) -> Result<Shell> {
    let shell = with_sandbox(with_kubernetes(with_node(shell)?)?)?;
    let shell = provide(shell, &["kustomize"], "kustomize", &["kustomize"])?;
    with_chromium(with_helms(with_groovy(shell)?)?)
}

/// Always a Java of its own, because Jenkins runs on few versions.
pub(crate) fn for_real_jenkins(shell: Shell) -> Result<Shell> {
    install(with_sandbox(with_kubernetes(shell)?)?, "java", &[JAVA])
}

fn with_kubernetes(shell: Shell) -> Result<Shell> {
    let programs = ["kube-apiserver", "kube-controller-manager", "kubectl", "etcd"];
    provide(shell, &programs, "kubernetes", &KUBERNETES)
}

pub(crate) fn for_benchmarks(shell: Shell) -> Result<Shell> {
    provide(for_tests(shell)?, &["time"], "time", &["time"])
}

/// `None` if there is neither a `wasm-opt` nor a way to get one.
pub(crate) fn with_wasm_opt(shell: Shell) -> Result<Option<Shell>> {
    match conda_client(&shell) {
        Some(_) => install(shell, "binaryen", &["binaryen=121"]).map(Some),
        None => Ok(shell.has("wasm-opt").then_some(shell)),
    }
}

/// Both are called `helm`, so the tests get their paths.
fn with_helms(mut shell: Shell) -> Result<Shell> {
    for (variable, major) in [("JENKUBE_TEST_HELM3", 3), ("JENKUBE_TEST_HELM4", 4)] {
        if std::env::var_os(variable).is_none() {
            let name = format!("helm{major}");
            install(shell.clone(), &name, &[&format!("kubernetes-helm={major}")])
                .with_context(|| format!("cannot get Helm {major}: set {variable} to its path"))?;
            shell = shell.with_variable(variable, directory(&name).join("bin/helm"));
        }
    }
    Ok(shell)
}

/// conda-forge has none. Root, as in a CI container, gets Debian's; others get Playwright's own.
fn with_chromium(shell: Shell) -> Result<Shell> {
    const VARIABLE: &str = "JENKUBE_TEST_CHROMIUM";
    let find =
        || ["chromium", "chromium-browser", "google-chrome"].iter().find_map(|it| shell.find(it));
    if std::env::var_os(VARIABLE).is_some() {
        return Ok(shell);
    }
    if find().is_none() && shell.has("apt-get") && shell.output("id", &["-u"])?.trim() == "0" {
        let apt = shell.clone().with_variable("DEBIAN_FRONTEND", "noninteractive");
        apt.run("apt-get", &["update", "-qq"])?;
        apt.run(
            "apt-get",
            &["install", "-qq", "--no-install-recommends", "chromium", "fonts-dejavu-core"],
        )?;
    }
    if let Some(path) = find() {
        return Ok(shell.with_variable(VARIABLE, path));
    }
    let js = shell.inside("js");
    js.run("npm", &["ci"])
        .and_then(|()| js.run("npx", &["playwright", "install", "chromium"]))
        .with_context(|| format!("cannot get Chromium: put it on PATH, or set {VARIABLE}"))?;
    Ok(shell)
}

pub(crate) fn with_node(shell: Shell) -> Result<Shell> {
    provide(shell, &["node", "npm"], "node", &["nodejs>=20"])
}

pub(crate) fn with_linters(shell: Shell) -> Result<Shell> {
    let works = |tool| shell.output("cargo", &[tool, "--version"]).is_ok();
    match works("fmt") && works("clippy") {
        true => Ok(shell),
        false => complete_rust(shell, &["component", "add", "rustfmt", "clippy"]),
    }
}

pub(crate) fn with_wasm_target(shell: Shell) -> Result<Shell> {
    let libraries = shell.output("rustc", &["--print", "target-libdir", "--target", WASM_TARGET]);
    match libraries.is_ok_and(|libraries| Path::new(libraries.trim()).is_dir()) {
        true => Ok(shell),
        false => complete_rust(shell, &["target", "add", WASM_TARGET]),
    }
}

/// Conda comes first, because it leaves the user's own toolchain as it is.
fn complete_rust(shell: Shell, rustup_arguments: &[&str]) -> Result<Shell> {
    if conda_client(&shell).is_some() {
        return install(shell, "rust", &RUST);
    }
    let hint = || {
        format!("run `rustup {}`, or install micromamba and try again", rustup_arguments.join(" "))
    };
    shell.run("rustup", rustup_arguments).with_context(hint)?;
    Ok(shell)
}

/// What runs a Pod's containers as plain processes.
fn with_sandbox(shell: Shell) -> Result<Shell> {
    let programs = ["bwrap", "openssl", "socat", "unzip"];
    provide(shell, &programs, "sandbox", &["bubblewrap", "openssl", "socat", "unzip"])
}

/// The libraries of the stand-in Jenkins.
fn with_groovy(shell: Shell) -> Result<Shell> {
    let mut shell = provide(shell, &["java", "jar"], "java", &[JAVA])?;
    for (variable, group, name, version) in [
        ("JENKUBE_TEST_GROOVY_JAR", "org.codehaus.groovy", "groovy-all", GROOVY),
        ("JENKUBE_TEST_SNAKEYAML_JAR", "org.yaml", "snakeyaml", "2.2"),
    ] {
        if std::env::var_os(variable).is_some() {
            continue;
        }
        let jar = directory("groovy").join(format!("{name}-{version}.jar"));
        if !jar.is_file() {
            let artifact = format!("-Dartifact={group}:{name}:{version}");
            let destination = format!("-DoutputDirectory={}", directory("groovy").display());
            let copy = ["--batch-mode", "--quiet", "dependency:copy", &artifact, &destination];
            provide(shell.clone(), &["mvn"], "maven", &["maven"])
                .and_then(|shell| shell.run("mvn", &copy))
                .with_context(|| {
                    format!("cannot get {name} {version}: set {variable} to its path")
                })?;
        }
        shell = shell.with_variable(variable, jar);
    }
    Ok(shell)
}

fn provide(shell: Shell, programs: &[&str], name: &str, packages: &[&str]) -> Result<Shell> {
    if programs.iter().all(|program| shell.has(program)) {
        return Ok(shell);
    }
    install(shell, name, packages)
        .with_context(|| format!("{} must be on PATH, or be installed", programs.join(", ")))
}

fn install(shell: Shell, name: &str, packages: &[&str]) -> Result<Shell> {
    let prefix = directory(name);
    // Written last, so that an install that was cut short, or is of other versions, is done again.
    let (receipt, wanted) = (prefix.join("installed.txt"), packages.join(" "));
    if fs::read_to_string(&receipt).ok().as_ref() != Some(&wanted) {
        let Some(client) = conda_client(&shell) else {
            bail!(
                "install micromamba, mamba or conda, so that `{wanted}` \
                     can be fetched from conda-forge"
            );
        };
        if prefix.exists() {
            fs::remove_dir_all(&prefix)?;
        }
        let prefix = prefix.to_string_lossy();
        let create = [
            "create",
            "--yes",
            "--prefix",
            &prefix,
            "--override-channels",
            "--channel",
            "conda-forge",
        ];
        shell.run(client, &[&create, packages].concat())?;
        fs::write(&receipt, wanted)?;
    }
    Ok(shell.with_programs(prefix.join("bin")))
}

fn conda_client(shell: &Shell) -> Option<&'static str> {
    ["micromamba", "mamba", "conda"].into_iter().find(|client| shell.has(client))
}

pub(crate) fn directory(name: &str) -> PathBuf {
    root().join(".tools").join(name)
}
