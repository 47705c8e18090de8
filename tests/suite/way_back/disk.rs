//! A home in a folder, on which the rendered start script and restic's scripts run.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use jenkube_testbed::sandbox::{RESTIC_APPLETS, stub};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::json::items;
use crate::support::*;

/// What Jenkins leaves in a home. One job is named `builds`, and one `workspace`.
const JENKINS_FILES: &str = r#"
  printf '<hudson>\n  <version>%s</version>\n</hudson>\n' "$VERSION" >config.xml
  mkdir -p secrets workspace/a caches/git jobs/{a,'odd [name]'}/builds/1 jobs/folder/jobs/{builds,workspace}/builds/1
  chmod 700 secrets
  echo key >secrets/master.key; echo first >credentials.xml; echo queued >queue.xml
  echo checkout >workspace/a/file; echo cached >caches/git/file
  for job in jobs/* jobs/folder/jobs/*; do echo first >"$job/config.xml"; echo 2 >"$job/nextBuildNumber"; done
  for build in jobs/*/builds/1 jobs/folder/jobs/*/builds/1; do echo one >"$build/log"; done
  rm -f .jenkube/booting"#;
/// Each file but jenkube's own, with its mode and its content.
const LIST: &str = r#"find . \( -name '.jenkube*' -o -name scripts -o -name init.groovy.d \) -prune -o -type f -printf '%p %m ' -exec sha256sum {} \; | sort"#;
/// It stands for a program, and kills its whole script at the call that `KILL_AT` counts to.
const KILLER: &str = r#"#!/bin/bash
echo >>"$CALLS"
if (($(/usr/bin/wc -l <"$CALLS") == KILL_AT)); then kill -KILL 0; fi
PATH=${PATH#*:} exec "${0##*/}" "$@"
"#;
const KILLED_PROGRAMS: &str = "cat cp df find jq mkdir mv restic rm sed sync tar touch";

pub(super) struct Disk(TempDir);

pub(super) struct Ran {
    pub(super) code: i32,
    pub(super) output: String,
}

impl Ran {
    #[track_caller]
    pub(super) fn says(self, code: i32, words: &str) -> String {
        assert!(self.code == code && self.output.contains(words), "{}: {}", self.code, self.output);
        self.output
    }
}

pub(super) fn spec(version: &str, rest: &str) -> Value {
    let image = in_jenkins(&format!("image: 'jenkins/jenkins:{version}'"));
    let master = "master: {skipPlugins: true, basePlugins: [configuration-as-code]}";
    edited(&edited(&edited(&resource("minimal"), &image), master), rest)
}

fn program(name: &str) -> PathBuf {
    let search_path = std::env::var_os("PATH").unwrap();
    let mut found = std::env::split_paths(&search_path).map(|folder| folder.join(name));
    found.find(|path| path.is_file()).unwrap_or_else(|| panic!("run `cargo xtask test` for {name}"))
}

impl Disk {
    pub(super) fn new() -> Self {
        let disk = Self(TempDir::new().unwrap());
        for folder in ["home", "tmp", "alpine", "restic", "killers", "ref/plugins"] {
            fs::create_dir_all(disk.path(folder)).unwrap();
        }
        for applet in ["awk", "find", "grep", "sed", "tar", "xargs"] {
            symlink(program("busybox"), disk.path("alpine").join(applet)).unwrap();
        }
        for name in KILLED_PROGRAMS.split(' ') {
            let path = disk.path("killers").join(name);
            fs::write(&path, KILLER).unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        disk
    }

    /// With a home in which Jenkins 2.500 has run.
    pub(super) fn used() -> Self {
        let disk = Self::new();
        disk.start(&spec("2.500", "")).says(0, "");
        disk.shell(&format!("VERSION=2.500; {JENKINS_FILES}"));
        disk
    }

    /// Another disk with the same home.
    pub(super) fn copy(&self) -> Self {
        let copy = Self::new();
        self.shell(&format!("cp -a . {}", copy.path("home").display()));
        copy
    }

    pub(super) fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    #[track_caller]
    pub(super) fn shell(&self, script: &str) -> String {
        run(Command::new("bash").args(["-euc", script]).current_dir(self.path("home"))).says(0, "")
    }

    pub(super) fn files(&self) -> String {
        self.files_in("home")
    }

    pub(super) fn files_in(&self, folder: &str) -> String {
        self.shell(&format!("cd ../{folder}; {LIST}"))
    }

    pub(super) fn checkpoints(&self) -> Vec<String> {
        self.shell("ls .jenkube/checkpoints 2>/dev/null || true")
            .lines()
            .map(str::to_owned)
            .collect()
    }

    /// `init.sh` as the Pod of `spec` runs it, with the programs of the official Alpine image.
    pub(super) fn init(&self, spec: &Value) -> Command {
        let rendered = manifests(spec);
        for name in ["scripts", "init-configuration"] {
            let _ = fs::remove_dir_all(self.path(name));
            fs::create_dir(self.path(name)).unwrap();
            for (key, text) in find(&rendered, "ConfigMap", name)["data"].as_object().unwrap() {
                fs::write(self.path(name).join(key), text.as_str().unwrap()).unwrap();
            }
        }
        let jenkins =
            &find(&rendered, "StatefulSet", "")["spec"]["template"]["spec"]["containers"][0];
        let (_, version) = jenkins["image"].as_str().unwrap().split_once(':').unwrap();
        fs::write(self.path("jenkins.war"), stub("jenkins", "1", version, "")).unwrap();
        let plugin = stub("configuration-as-code", version, "2.0", "");
        fs::write(self.path("ref/plugins/configuration-as-code.jpi"), plugin).unwrap();
        let mut bash = Command::new(program("bash"));
        bash.arg(self.path("scripts/init.sh")).envs(variables(jenkins));
        bash.env(
            "PATH",
            format!("{}:{}", self.path("alpine").display(), std::env::var("PATH").unwrap()),
        );
        bash.env("JENKINS_HOME", self.path("home")).env("REF", self.path("ref"));
        bash.env("JENKINS_WAR", self.path("jenkins.war"));
        bash
    }

    pub(super) fn start(&self, spec: &Value) -> Ran {
        run(&mut self.init(spec))
    }

    /// The rendered container of a backup or a restore, with only the programs of restic's image.
    pub(super) fn restic(&self, container: &Value, repository: &str) -> Command {
        let applets = RESTIC_APPLETS.split(' ').map(|name| (name, program("busybox")));
        for (name, target) in applets.chain(["restic", "jq"].map(|name| (name, program(name)))) {
            let _ = symlink(target, self.path("restic").join(name));
        }
        let home = self.path("home").display().to_string();
        let words = items(&container["command"]).iter().chain(items(&container["args"])).skip(1);
        let mut sh = Command::new(self.path("restic/sh"));
        sh.args(words.map(|word| word.as_str().unwrap().replace("/var/lib/jenkins", &home)));
        sh.env_clear().envs(variables(container)).env("JENKUBE_NAMESPACE", "build");
        sh.env("JENKUBE_HOME", home).env("RESTIC_REPOSITORY", repository);
        sh.env("PATH", self.path("restic")).env("TMPDIR", self.path("tmp"));
        sh
    }

    /// Runs `command`, and kills it just before it calls a program for the `point`th time. Returns
    /// how many calls it has made.
    pub(super) fn kill(&self, mut command: Command, point: usize) -> usize {
        let (_, path) = command.get_envs().find(|(name, _)| *name == "PATH").unwrap();
        let path = format!("{}:{}", self.path("killers").display(), path.unwrap().display());
        let _ = fs::remove_file(self.path("calls"));
        command
            .env("PATH", path)
            .env("CALLS", self.path("calls"))
            .env("KILL_AT", point.to_string());
        let ran = run(std::os::unix::process::CommandExt::process_group(&mut command, 0));
        assert_eq!(ran.code, if point == 0 { 0 } else { -1 }, "{}", ran.output);
        fs::read_to_string(self.path("calls")).unwrap().len()
    }

    /// Runs `command` with `folder` on a disk that has little room left. Returns the files of the
    /// home afterwards too.
    pub(super) fn with_little_room(
        &self,
        command: &Command,
        folder: &str,
        kibibytes: u64,
    ) -> (Ran, String) {
        let script = format!(
            r#"cp -a /tmp/.original/. "$1"; cd "$1"; fallocate -l "$(($(df -Pk . | awk 'END {{ print $4 }}') - {kibibytes}))K" .jenkube-filler
            "${{@:2}}"; code=$?; cd {}; echo FILES; {LIST}; ls -d .jenkube-restore 2>/dev/null; exit $code"#,
            self.path("home").display()
        );
        let mut bwrap = Command::new(program("bwrap"));
        bwrap.args(["--dev-bind", "/", "/", "--tmpfs", "/tmp", "--bind"]).args([self.0.path(); 2]);
        bwrap.arg("--ro-bind").arg(self.path(folder)).arg("/tmp/.original");
        bwrap.args(["--size", "33554432", "--tmpfs"]).arg(self.path(folder));
        bwrap.args(["bash", "-c", &script, "-"]).arg(self.path(folder)).arg("env");
        let variables = command
            .get_envs()
            .filter_map(|(name, value)| Some(format!("{}={}", name.display(), value?.display())));
        let mut ran =
            run(bwrap.args(variables).arg(command.get_program()).args(command.get_args()));
        let files = ran.output.split_off(ran.output.find("FILES\n").expect(&ran.output));
        (ran, files["FILES\n".len()..].to_owned())
    }
}

fn variables(container: &Value) -> Vec<(&str, &str)> {
    let pairs =
        items(&container["env"]).iter().map(|it| it["name"].as_str().zip(it["value"].as_str()));
    pairs.flatten().collect()
}

/// The code is -1 after a signal. Standard error comes first.
pub(super) fn run(command: &mut Command) -> Ran {
    let ran = command.output().unwrap();
    let output = String::from_utf8_lossy(&[ran.stderr, ran.stdout].concat()).into_owned();
    Ran { code: ran.status.code().unwrap_or(-1), output }
}

/// About 20 of so many points, with the first and the last.
pub(super) fn twenty_of(count: usize) -> Vec<usize> {
    assert!(count >= 20, "there are only {count} points");
    (0..20).map(|index| 1 + index * (count - 1) / 19).collect()
}

pub(super) fn is_there(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
