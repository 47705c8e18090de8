//! `cargo xtask e2e`: the tests that start Jenkins, on the real one.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::shell::Shell;
use crate::tools;

const VARIABLE: &str = "JENKUBE_TEST_JENKINS";
/// That of the default image.
const JENKINS: &str = "2.568.2";
/// The release of the default agent's image.
const REMOTING: &str = "3385.vf1123fb_515da_";
const PLUGIN_TOOL: &str = "2.15.0";
/// The base plugins, and those that the tests configure.
const PLUGINS: &str = "configuration-as-code git job-dsl kubernetes kubernetes-credentials-provider \
    workflow-aggregator matrix-auth mock-security-realm plain-credentials";

pub(crate) fn run(shell: Shell, names: &[&str]) -> Result<()> {
    let folder = match std::env::var_os(VARIABLE) {
        Some(folder) => fs::canonicalize(folder).with_context(|| format!("{VARIABLE} names no folder"))?,
        None => download(&shell).with_context(|| {
            format!("cannot download Jenkins: set {VARIABLE} to a folder, as docs/internals/development.md describes")
        })?,
    };
    let test = ["test", "--locked", "--package", "jenkube-cli", "--test", "jenkins", "--"];
    let mut arguments = [&test[..], &["--include-ignored"], names].concat();
    if std::env::var_os("JENKUBE_TEST_DATA").is_none() {
        eprintln!("note: JENKUBE_TEST_DATA is not set, so other projects' specs are left out");
        arguments.extend(["--skip", "upstream::"]);
    }
    arguments.extend(crate::test::without_the_chart());
    let shell = shell.with_variable(VARIABLE, folder);
    shell.run("cargo", &arguments)?;
    if !names.is_empty() || std::env::var_os("JENKUBE_TEST_DATA").is_none() {
        return Ok(());
    }
    shell.run("cargo", &["test", "--locked", "--test", "suite", "--", "--ignored", "real_only::"])
}

fn download(shell: &Shell) -> Result<PathBuf> {
    let folder = tools::directory(&format!("jenkins-{JENKINS}"));
    if folder.join("agent.jar").is_file() {
        return Ok(folder);
    }
    // Renamed last, so that a download that was cut short is done again.
    let partial = tools::directory("jenkins-partial");
    fs::create_dir_all(&partial)?;
    let path = |name: &str| partial.join(name).to_string_lossy().into_owned();
    let releases = "https://github.com/jenkinsci/plugin-installation-manager-tool/releases";
    let scripts = ["jenkins.sh", "jenkins-support", "jenkins-plugin-cli.sh"].map(|name| {
        (name, format!("https://raw.githubusercontent.com/jenkinsci/docker/{JENKINS}/{name}"))
    });
    let archives = [
        ("jenkins.war", format!("https://get.jenkins.io/war-stable/{JENKINS}/jenkins.war")),
        (
            "jenkins-plugin-manager.jar",
            format!("{releases}/download/{PLUGIN_TOOL}/jenkins-plugin-manager-{PLUGIN_TOOL}.jar"),
        ),
    ];
    let remoting = "https://repo.jenkins-ci.org/public/org/jenkins-ci/main/remoting";
    let agent = [
        ("agent.jar", format!("{remoting}/{REMOTING}/remoting-{REMOTING}.jar")),
        (
            "jenkins-agent",
            format!(
                "https://raw.githubusercontent.com/jenkinsci/docker-agent/{REMOTING}-1/jenkins-agent"
            ),
        ),
    ];
    for (name, url) in archives.iter().chain(&scripts).chain(&agent) {
        shell.run("curl", &["--fail", "--location", "--output", &path(name), url])?;
    }
    let tool = path(archives[1].0);
    let war = path(archives[0].0);
    let plugins = path("plugins");
    let mut install =
        vec!["-jar", &tool, "--war", &war, "--plugin-download-directory", &plugins, "--plugins"];
    install.extend(PLUGINS.split_whitespace());
    shell.run("java", &install)?;
    if folder.is_dir() {
        fs::remove_dir_all(&folder)?;
    }
    fs::rename(&partial, &folder)?;
    Ok(folder)
}
