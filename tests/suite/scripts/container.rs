//! The Jenkins container's mounts, laid out in a temporary folder.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::json::{items, name};
use crate::support::*;

/// Like the real tool, it keeps an archive that is there. Each plugin brings a dependency.
const PLUGIN_TOOL: &str = r#"#!/bin/sh
echo "$1 $2 $3 $4" >>calls
[ "$1" = --list ] && exec cat image-plugins
[ -e offline ] && exit 7
[ "$6" = --plugin-download-directory ] && mkdir -p "$CACHE_DIR" || exit 2
tee -a calls <"$5" | while IFS=: read -r name version url; do
  [ -e "$7/$name.jpi" ] || printf %s "$version" >"$7/$name.jpi"
  printf 1 >"$7/$name-api.jpi"
done
"#;

pub(super) struct Container {
    pub(super) root: TempDir,
    pub(super) home: PathBuf,
}

impl Container {
    pub(super) fn new(input: impl ToString) -> Self {
        let root = TempDir::new().unwrap();
        let container = Self { home: root.path().join("home of $(touch pwned) 'jenkins'"), root };
        container.mount(input);
        container.write("credentials/user", "jenkins-operator");
        container.write("namespace", "from-the-account\n");
        container.write("bin/jenkins-plugin-cli", PLUGIN_TOOL);
        container
    }

    /// Lays out each ConfigMap of the input where its Pod mounts it. The home stays as it is.
    pub(super) fn mount(&self, input: impl ToString) {
        let _ = fs::remove_dir_all(self.root.path().join("var"));
        let rendered = manifests(input);
        let pods = rendered.iter().map(|it| &it["spec"].get("template").unwrap_or(it)["spec"]);
        let pod = pods.into_iter().find(|pod| pod["containers"].is_array()).unwrap();
        for mount in items(&pod["containers"][0]["volumeMounts"]) {
            let volume =
                items(&pod["volumes"]).iter().find(|it| it["name"] == mount["name"]).unwrap();
            let source = rendered.iter().find(|it| volume["configMap"]["name"] == name(it));
            for (file, text) in source.and_then(|it| it["data"].as_object()).into_iter().flatten() {
                let folder = &mount["mountPath"].as_str().unwrap()[1..];
                self.write(&format!("{folder}/{file}"), text.as_str().unwrap());
            }
        }
    }

    pub(super) fn write(&self, file: &str, text: &str) {
        let path = self.root.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub(super) fn read(&self, file: &str) -> String {
        fs::read_to_string(self.root.path().join(file)).unwrap()
    }

    pub(super) fn init(&self) -> Output {
        let search_path = format!(
            "{}:{}",
            self.root.path().join("bin").display(),
            std::env::var("PATH").unwrap()
        );
        let environment = [
            ("PATH", &*search_path),
            ("DEBUG_JENKINS_OPERATOR", "true"),
            ("DB_PASSWORD", "hunter2"),
            ("REF", "ref"),
        ];
        let mut command = Command::new("bash");
        command
            .arg(self.root.path().join("var/jenkins/scripts/init.sh"))
            .current_dir(&self.root)
            .envs(environment)
            .env("JENKINS_HOME", &self.home);
        let output = command.output().unwrap();
        assert!(
            !self.root.path().join("pwned").exists()
                && !String::from_utf8_lossy(&output.stdout).contains("hunter2")
        );
        output
    }

    /// Starts the Jenkins double with the hooks that `init` copied, runs what is in `console/`,
    /// and returns its state.
    pub(super) fn run_groovy(&self, late_password: &str) -> Value {
        let jar = std::env::var("JENKUBE_TEST_GROOVY_JAR")
            .expect("run `cargo xtask test`, which sets JENKUBE_TEST_GROOVY_JAR");
        let java = |arguments: &[&OsStr]| {
            let mut command = Command::new("java");
            // A run is too short for the optimising compiler to pay.
            command.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]);
            command.args(["-Dfile.encoding=UTF-8", "-cp", &format!("{jar}:classes")]);
            let output = command.args(arguments).current_dir(&self.root).output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            output
        };
        let doubles = project_path("tests/suite/scripts/doubles");
        if !self.root.path().join("classes").exists() {
            let compiler =
                ["org.codehaus.groovy.tools.FileSystemCompiler", "-d", "classes"].map(OsStr::new);
            let sources: Vec<_> =
                fs::read_dir(&doubles).unwrap().map(|file| file.unwrap().path()).collect();
            java(
                &compiler
                    .into_iter()
                    .chain(sources.iter().map(|path| path.as_os_str()))
                    .collect::<Vec<_>>(),
            );
        }
        let output = java(&["start".as_ref(), self.home.as_ref(), late_password.as_ref()]);
        assert!(!self.root.path().join("pwned").exists());
        let mut state: Value = serde_json::from_str(&self.read("state.json")).unwrap();
        state["printed"] = String::from_utf8(output.stdout).unwrap().into();
        state
    }
}
