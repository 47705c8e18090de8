//! Runs the rendered shell under bash, and the rendered Groovy under Groovy 2.4.21 against the
//! doubles in `doubles/`. No real Jenkins takes part.

mod live;

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Output};

use jenkube::Options;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::json::{items, pointers};
use crate::support::*;

/// The Jenkins container's mounts, laid out in a temporary folder.
struct Container {
    root: TempDir,
    home: PathBuf,
}

impl Container {
    fn new(resource: &Value) -> Self {
        let root = TempDir::new().unwrap();
        let container = Self { home: root.path().join("home of $(touch pwned) 'jenkins'"), root };
        let rendered = manifests(resource);
        for folder in ["scripts", "init-configuration", "base-configuration"] {
            let files = find(&rendered, "ConfigMap", &format!("operator-{folder}-"))["data"]
                .as_object()
                .into_iter()
                .flatten();
            files.for_each(|(name, text)| {
                container.write(&format!("{folder}/{name}"), text.as_str().unwrap())
            });
        }
        container.write("credentials/user", "jenkins-operator");
        container.write("namespace", "from-the-account\n");
        // Records its arguments and the list that it was given, and prints the plugins of the image.
        container.write(
            "bin/jenkins-plugin-cli",
            "#!/bin/sh\necho \"$1 $2 $3 $4\" >>calls\n[ \"$1\" = --list ] && exec \
             cat image-plugins\ncat \"$5\" >>calls\n",
        );
        container
    }

    fn write(&self, file: &str, text: &str) {
        let path = self.root.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.root.path().join(file)).unwrap()
    }

    fn init(&self) -> Output {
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
            .arg(self.root.path().join("scripts/init.sh"))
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

    /// Starts the Jenkins double with the hooks that `init` copied, runs the base scripts twice,
    /// and returns its state.
    fn run_groovy(&self, late_password: &str) -> Value {
        let jar = std::env::var("JENKUBE_TEST_GROOVY_JAR")
            .expect("run `cargo xtask test`, which sets JENKUBE_TEST_GROOVY_JAR");
        let java = |arguments: &[&OsStr]| {
            let mut command = Command::new("java");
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

#[test]
fn init_installs_all_plugins_in_one_run_and_refreshes_the_hooks() {
    let container = Container::new(&resource("everything"));
    let hook = container.home.join("init.groovy.d/createOperatorUser.groovy");
    fs::create_dir_all(hook.parent().unwrap()).unwrap();
    fs::write(&hook, "stale").unwrap();
    assert!(container.init().status.success());
    assert_eq!(
        fs::read_to_string(hook).unwrap(),
        container.read("init-configuration/createOperatorUser.groovy")
    );
    assert!(container.home.join("scripts/init.sh").is_file());
    let calls = container.read("calls");
    assert!(
        calls.starts_with("--verbose --latest false --plugin-file\nbitbucket:263.v7f6ef03c9ef8\n"),
        "{calls}"
    );
    assert!(
        calls.contains("\nin-house:1.10:https://repo.example.com/in-house.hpi\n")
            && calls.lines().count() == 10,
        "{calls}"
    );
}

#[test]
fn init_fails_when_the_plugins_cannot_be_installed() {
    let container = Container::new(&typical(""));
    container.write("bin/jenkins-plugin-cli", "#!/bin/sh\nexit 7\n");
    assert_eq!(container.init().status.code(), Some(7));
}

#[test]
fn with_skip_plugins_init_names_each_base_plugin_that_the_image_lacks() {
    let container = Container::new(&resource("prebuilt-deployment"));
    let almost = "Installed plugins:\nconfiguration-as-code 1\ngit-client 1\njob-dsl \
         1\nkubernetes-credentials-provider 1\nworkflow-aggregator 1\n";
    container.write("image-plugins", almost);
    let refused = container.init();
    let lacking: Vec<_> = std::str::from_utf8(&refused.stderr)
        .unwrap()
        .lines()
        .filter_map(|line| line.rsplit(' ').next())
        .collect();
    assert_eq!((refused.status.code(), lacking), (Some(1), vec!["git", "kubernetes"]));
    container.write("bin/jenkins-plugin-cli", "#!/bin/sh\necho offline\nexit 1\n");
    for plugin in almost.lines().skip(1).chain(["git 1", "kubernetes 1"]) {
        container.write(&format!("ref/plugins/{}", plugin.replace(" 1", ".jpi")), "");
    }
    assert!(container.init().status.success());
}

#[test]
#[ignore = "needs Groovy: run `cargo xtask test`"]
fn the_groovy_scripts_set_jenkins_up() {
    let container = Container::new(&typical(
        &(in_jenkins("env: [{name: JENKINS_OPTS, value: --prefix=/ci/}]")
            + "\nservice: {port: 80}"),
    ));
    container.write("credentials/password", "mounted");
    assert!(container.init().status.success());
    let expected = yaml(
        "accounts: {jenkins-operator: mounted}
signUp: false
anonymousRead: false
executors: 0
mode: EXCLUSIVE
csrf: true
noUsageStatistics: true
actions: [Other, Other]
scriptSecurity: false
views: {seed-jobs: .*job-dsl-seed.*, non-seed-jobs: '((?!seed)(?!jenkins).)*'}
clouds:
  - name: kubernetes
    namespace: build
    serverUrl: https://kubernetes.default.svc.cluster.local:443
    jenkinsUrl: http://jenkins-operator-http-ci.build.svc.cluster.local:80/ci
    jenkinsTunnel: jenkins-operator-slave-ci.build.svc.cluster.local:50000
    retentionTimeout: 15
casc: []
console: []
printed: ''",
    );
    assert_eq!(container.run_groovy(""), expected);
}

#[test]
#[ignore = "needs Groovy: run `cargo xtask test`"]
fn without_a_mounted_password_one_is_generated_kept_and_later_replaced() {
    let container =
        Container::new(&edited(&resource("minimal"), "master: {disableCSRFProtection: true}"));
    assert!(container.init().status.success());
    let state = container.run_groovy("");
    let file = container.home.join("secrets/jenkins-operator-password");
    let password = fs::read_to_string(&file).unwrap();
    assert_eq!(
        (password.len(), fs::metadata(&file).unwrap().permissions().mode() & 0o777),
        (32, 0o600)
    );
    assert!(!state["printed"].as_str().unwrap().contains(&password));
    assert_eq!(
        json!([
            state["accounts"]["jenkins-operator"],
            state["csrf"],
            state["clouds"][0]["namespace"]
        ]),
        json!([password, false, "from-the-account"])
    );
    assert_eq!(container.run_groovy("")["accounts"], state["accounts"]);
    assert_eq!(container.run_groovy("added later")["accounts"]["jenkins-operator"], "added later");
}

#[test]
#[ignore = "needs Groovy: run `cargo xtask test`"]
fn a_password_that_jenkins_refuses_leaves_it_locked_and_can_be_corrected() {
    let container = Container::new(&typical(""));
    container.write("credentials/password", &"x".repeat(80));
    assert!(container.init().status.success());
    let state = container.run_groovy("");
    let generated = state["accounts"]["jenkins-operator"].as_str().unwrap();
    assert_eq!(
        json!([state["anonymousRead"], state["signUp"], generated.len()]),
        json!([false, false, 32])
    );
    assert_eq!(container.run_groovy("shorter")["accounts"]["jenkins-operator"], "shorter");
}

#[test]
#[ignore = "needs Groovy: run `cargo xtask test`"]
fn hostile_text_in_every_field_stays_text() {
    // Some fields take no line breaks or spaces, and get the milder text.
    let hostile = [
        "'\"$(touch pwned)`touch pwned`${new File('pwned').createNewFile()}\\\n'''\\u0027",
        "'\"$(>pwned)`>pwned`${System.exit(9)}\\",
    ];
    let mut spec = resource("everything");
    let mut altered = 0;
    for pointer in pointers(&spec).iter().filter(|pointer| pointer.starts_with("/spec")) {
        let Some(original) = spec.pointer(pointer).unwrap().as_str().map(str::to_owned) else {
            continue;
        };
        let valid = hostile.iter().find_map(|text| {
            let mut candidate = spec.clone();
            *candidate.pointer_mut(pointer).unwrap() = format!("{original}{text}").into();
            let is_valid =
                !jenkube::render(&source(&candidate), &Options::default()).manifests.is_empty();
            is_valid.then_some(candidate)
        });
        altered += usize::from(valid.is_some());
        spec = valid.unwrap_or(spec);
    }
    assert!(altered > 40, "only {altered} fields took the text");
    let prefix = "/$(>pwned)`>pwned`${System.exit(9)}\\u0027\\";
    let spec = merged(
        &spec,
        &json!({
            "spec": {
                "master": {
                    "containers": [{
                        "name": "jenkins-master",
                        "env": [{ "name": "JENKINS_OPTS", "value": format!("--prefix={prefix}") }],
                    }],
                },
            },
        }),
    );

    let container = Container::new(&spec);
    assert!(container.init().status.success());
    let url = items(&spec["spec"]["master"]["plugins"])[2]["downloadURL"].as_str().unwrap();
    assert!(url.contains("pwned") && container.read("calls").contains(&format!(":{url}\n")));
    assert!(
        container.run_groovy("")["clouds"][0]["jenkinsUrl"]
            .as_str()
            .unwrap()
            .ends_with(&format!(":80{prefix}"))
    );
}
