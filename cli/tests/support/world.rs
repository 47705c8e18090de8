//! A test cluster, and the command run against it.

#![allow(dead_code, reason = "each of the two test programs uses a part")]

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use jenkube_testbed::jenkins::Jenkins;
pub(crate) use jenkube_testbed::project_path;
use jenkube_testbed::sandbox::Machine;
use jenkube_testbed::{ControlPlane, Kubelet, wait_until};
use serde_json::Value;

pub(crate) const CREDENTIALS: &str = "secrets/jenkins-operator-credentials-ci";
pub(crate) const USER_CONFIGURATION: &str = "configmaps/jenkins-operator-user-configuration-ci";

/// How many base settings a default spec has.
pub(crate) const BASE_SCRIPTS: usize = 8;

pub(crate) const THROWAWAY_HOME: &str = "homeVolume: {emptyDir: {}},";

/// A release, and what it installs: fields of `master`, and the rest of the spec.
pub(crate) const RELEASED_SETUPS: [(&str, &str, &str); 5] = [
    ("0_1", "", ""),
    ("0_1", "", "workload: StatefulSet"),
    ("0_1", "securityContext: {fsGroup: 1000},", "workload: StatefulSet, persistence: {}"),
    ("0_2", "", ""),
    ("0_2", "", "workload: Pod"),
];

pub(crate) struct World {
    pub(crate) kubelet: Kubelet,
    pub(crate) cluster: ControlPlane,
    /// Every value that a Secret has had after a run.
    secrets: Mutex<BTreeSet<String>>,
    /// The files with what each run has printed, oldest first.
    outputs: Mutex<Vec<String>>,
}

/// The command while it runs. It is killed when this is dropped.
pub(crate) struct Running<'a> {
    world: &'a World,
    process: Child,
    output: String,
}

pub(crate) struct Finished {
    pub(crate) code: i32,
    /// Standard output and standard error, as a terminal would show them.
    pub(crate) output: String,
}

/// The resource `ci` as a bare Pod with a throwaway home, unless `rest` says otherwise.
pub(crate) fn spec_with(container: &str, master: &str, rest: &str) -> String {
    let workload = if rest.contains("workload") { "" } else { "workload: Pod," };
    let home = if rest.contains("persistence") { "" } else { THROWAWAY_HOME };
    by_default(container, &format!("{home} {master}"), &format!("{workload} {rest}"))
}

/// The resource `ci`, with flow-style YAML for its Jenkins container, `master` and the rest of `spec`.
pub(crate) fn by_default(container: &str, master: &str, rest: &str) -> String {
    format!(
        "{{apiVersion: jenkins.io/v1alpha2, kind: Jenkins, metadata: {{name: ci}}, spec: {{
           master: {{containers: [{{name: jenkins-master, {container}}}], {master}}}, {rest}}}}}\n"
    )
}

pub(crate) fn spec(tag: &str, rest: &str) -> String {
    spec_with(&format!("image: 'jenkins/jenkins:{tag}'"), "", rest)
}

impl World {
    pub(crate) fn start() -> Self {
        Self::with_crd(false)
    }

    /// The garbage collector is slow to learn of a CRD that comes after it.
    pub(crate) fn with_crd(has_crd: bool) -> Self {
        Self::new(has_crd, None)
    }

    /// With a machine, each Pod's containers run.
    pub(crate) fn new(has_crd: bool, machine: Option<Arc<Machine>>) -> Self {
        let cluster = ControlPlane::start();
        if has_crd {
            cluster.install_crds(&jenkube::crd());
        }
        cluster.start_controllers();
        let kubelet = Kubelet::on(&cluster, machine);
        Self { kubelet, cluster, secrets: Mutex::default(), outputs: Mutex::default() }
    }

    pub(crate) fn jenkins(&self) -> Arc<Jenkins> {
        self.kubelet.jenkins("build", "ci")
    }

    /// A path such as `pods/jenkins-ci`, in the namespace `build`; null if there is nothing.
    pub(crate) fn get(&self, path: &str) -> Value {
        let root = match path.split('/').next().unwrap() {
            "jenkins" => "apis/jenkins.io/v1alpha2",
            "statefulsets" | "deployments" => "apis/apps/v1",
            "cronjobs" | "jobs" => "apis/batch/v1",
            _ => "api/v1",
        };
        self.cluster.api.get(&format!("/{root}/namespaces/build/{path}"))
    }

    #[track_caller]
    pub(crate) fn kubectl(&self, line: &str, input: &str) -> String {
        self.cluster.kubectl(&line.split(' ').collect::<Vec<_>>(), input)
    }

    /// Returns once that Pod is gone. kubectl's own wait can miss a deletion and never end, if a
    /// StatefulSet makes the next Pod of that name at once.
    #[track_caller]
    pub(crate) fn delete_pod(&self, name: &str) {
        let uid = || self.get(&format!("pods/{name}"))["metadata"]["uid"].take();
        let deleted = uid();
        self.kubectl(&format!("delete pod {name} --wait=false"), "");
        wait_until("the Pod is gone", || uid() != deleted);
    }

    /// Standard output, or standard error if Helm failed. `line` names the chart as `CHART`.
    pub(crate) fn helm(&self, major: u8, line: &str) -> Result<String, String> {
        let chart = std::env::var("JENKUBE_TEST_CHART");
        let chart = chart.unwrap_or_else(|_| project_path("fixtures/chart/jenkins"));
        let mut helm = Command::new(std::env::var(format!("JENKUBE_TEST_HELM{major}")).unwrap());
        helm.args(line.split(' ').map(|word| if word == "CHART" { &chart } else { word }));
        helm.env_clear().env("KUBECONFIG", self.cluster.kubeconfig());
        let ran = helm.env("HOME", self.cluster.path("helm")).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if ran.status.success() { Ok(text(ran.stdout)) } else { Err(text(ran.stderr)) }
    }

    pub(crate) fn pods_started(&self) -> usize {
        self.kubelet.started("build").len()
    }

    /// Spares a test the 20 s in which the lock of a killed command expires.
    pub(crate) fn expire_lock(&self) {
        let lock = "/api/v1/namespaces/build/configmaps/jenkube-lock-ci";
        let _ = self
            .cluster
            .api
            .patch(lock, &serde_json::json!({ "data": { "renewed": "2000-01-01T00:00:00Z" } }));
    }

    /// Each write that jenkube has sent, as "verb resource name".
    pub(crate) fn writes(&self) -> Vec<String> {
        let writes = self.cluster.audit_log().filter_map(|event| {
            let object = &event["objectRef"];
            let words @ [verb, resource, _] =
                [&event["verb"], &object["resource"], &object["name"]]
                    .map(|it| it.as_str().unwrap_or(""));

            (!matches!(verb, "get" | "list" | "watch")
                && resource != "leases"
                && !is_dry_run(&event))
            .then(|| words.join(" "))
        });
        writes.collect()
    }

    /// `line` names the spec as `FILE`.
    pub(crate) fn command(&self, kubeconfig: &Path, line: &str, spec: &str) -> Command {
        // Another release can be put through the same tests.
        let binary = std::env::var("JENKUBE_TEST_BINARY");
        let binary = binary.as_deref().unwrap_or(env!("CARGO_BIN_EXE_jenkube"));
        self.command_of(binary, kubeconfig, line, spec)
    }

    fn command_of(&self, binary: &str, kubeconfig: &Path, line: &str, spec: &str) -> Command {
        let file = self.cluster.write(&unique("spec"), spec);
        let words = line
            .split(' ')
            .map(|word| if word == "FILE" { file.clone() } else { PathBuf::from(word) });
        let mut command = Command::new(binary);
        command.args(words).env_clear().env("KUBECONFIG", kubeconfig).stdin(Stdio::null());
        command
    }

    pub(crate) fn launch(&self, command: &mut Command) -> Running<'_> {
        let output = unique("output");
        let log = File::create(self.cluster.path(&output)).unwrap();
        let process = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        self.outputs.lock().unwrap().push(output.clone());
        Running { world: self, process, output }
    }

    /// Runs a shell's command line on a terminal. Returns its keyboard too.
    pub(crate) fn on_a_terminal(&self, line: &str) -> (Running<'_>, std::io::PipeWriter) {
        let (keys, keyboard) = std::io::pipe().unwrap();
        let binary = Path::new(env!("CARGO_BIN_EXE_jenkube"));
        let path =
            format!("{}:{}", binary.parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut terminal = Command::new("script");
        terminal.args(["--quiet", "--return", "--command", line, "/dev/null"]).stdin(keys);
        terminal.env_clear().envs([("PATH", &*path), ("TERM", "xterm"), ("NO_COLOR", "1")]);
        terminal.env("KUBECONFIG", self.cluster.kubeconfig()).env("HOME", self.cluster.path(""));
        (self.launch(terminal.current_dir(self.cluster.path(""))), keyboard)
    }

    pub(crate) fn spawn(&self, line: &str, spec: &str) -> Running<'_> {
        self.launch(&mut self.command(&self.cluster.kubeconfig(), line, spec))
    }

    #[track_caller]
    pub(crate) fn run(&self, line: &str, spec: &str) -> Finished {
        self.spawn(line, spec).finish()
    }

    /// Runs an earlier release's command, which has to succeed.
    pub(crate) fn run_released(&self, release: &str, line: &str, spec: &str) -> String {
        self.try_released(release, line, spec).says(0, "").output
    }

    pub(crate) fn try_released(&self, release: &str, line: &str, spec: &str) -> Finished {
        let binary = std::env::var(format!("JENKUBE_TEST_RELEASE_{release}")).unwrap();
        let mut command = self.command_of(&binary, &self.cluster.kubeconfig(), line, spec);
        self.launch(&mut command).finish()
    }

    /// The user and the password that a `password` command prints.
    #[track_caller]
    pub(crate) fn login(&self, line: &str, spec: &str) -> [String; 2] {
        let ran = self.command(&self.cluster.kubeconfig(), line, spec).output().unwrap();
        let [password, note] = [ran.stdout, ran.stderr].map(|it| String::from_utf8(it).unwrap());
        assert!(ran.status.success(), "{note}");
        let (_, user) = note.rsplit_once("The user is ").unwrap();
        [user.strip_suffix(".\n").unwrap().into(), password.strip_suffix('\n').unwrap().into()]
    }

    /// The same, for the command that `apply` or `status` has printed.
    #[track_caller]
    pub(crate) fn printed_login(&self, directions: &str) -> [String; 2] {
        let (_, command) = directions.split_once("Log in:    jenkube ").unwrap();
        self.login(command.lines().next().unwrap(), "")
    }

    /// The spec of a deployed release, without the warnings.
    pub(crate) fn import(&self, release: &str) -> String {
        let line = format!("import --release {release}");
        let ran = self.command(&self.cluster.kubeconfig(), &line, "").output().unwrap();
        let [spec, warnings] = [ran.stdout, ran.stderr].map(|it| String::from_utf8(it).unwrap());
        assert!(ran.status.success(), "{warnings}");
        self.assert_no_secret_in(&format!("{spec}{warnings}"));
        spec
    }

    #[track_caller]
    pub(crate) fn apply(&self, spec: &str) -> String {
        self.run("apply FILE --yes", spec).says(0, "Jenkins is ready: build/ci").output
    }

    fn assert_no_secret_in(&self, output: &str) {
        let mut secrets = self.secrets.lock().unwrap();
        for secret in self.cluster.api.get("/api/v1/secrets")["items"].as_array().unwrap() {
            let values = secret["data"].as_object().into_iter().flatten();
            for (_, encoded) in values.filter(|(key, _)| {
                !matches!(&***key, "user" | "username" | "jenkins-admin-user" | "tokenCreationTime")
            }) {
                let encoded = encoded.as_str().unwrap().to_owned();
                secrets.extend([decoded(&encoded), encoded]);
            }
        }
        assert!(
            !secrets.iter().any(|secret| output.contains(secret)),
            "a Secret leaked into:\n{output}"
        );
    }
}

/// The panic's own message comes first, where a shortened log still has it.
impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for output in self.outputs.get_mut().unwrap().iter() {
                println!("--- {output}\n{}", self.cluster.read(output));
            }
        }
    }
}

/// Whether an audit event is of a request that stores nothing.
pub(crate) fn is_dry_run(event: &Value) -> bool {
    event["requestURI"].as_str().is_some_and(|it| it.contains("dryRun=All"))
}

pub(crate) fn decoded(encoded: &str) -> String {
    String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap()
}

fn unique(stem: &str) -> String {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    format!("{stem}-{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

impl Running<'_> {
    pub(crate) fn output(&self) -> String {
        self.world.cluster.read(&self.output)
    }

    #[track_caller]
    pub(crate) fn wait_for(&self, words: &str) -> &Self {
        wait_until(&format!("it prints `{words}`"), || self.output().contains(words));
        self
    }

    /// A page of a controller whose log is JSON.
    pub(crate) fn fetch(&self, path: &str) -> String {
        jenkube_testbed::controller_page(&self.output(), path).unwrap()
    }

    pub(crate) fn peak_mebibytes(&self) -> u64 {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        let peak = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1).unwrap();
        peak.parse::<u64>().unwrap() / 1024
    }

    /// `None` while it runs, and -1 once a signal has ended it.
    pub(crate) fn code(&mut self) -> Option<i32> {
        Some(self.process.try_wait().unwrap()?.code().unwrap_or(-1))
    }

    #[track_caller]
    pub(crate) fn finish(mut self) -> Finished {
        wait_until("it exits", || self.code().is_some());
        self.world.assert_no_secret_in(&self.output());
        Finished { code: self.code().unwrap(), output: self.output() }
    }

    #[track_caller]
    pub(crate) fn send(&self, signal: &str) {
        let kill = format!("kill -{signal} {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    #[track_caller]
    pub(crate) fn signal(self, name: &str) -> Finished {
        self.send(name);
        self.finish()
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Finished {
    #[track_caller]
    pub(crate) fn says(self, code: i32, words: &str) -> Self {
        assert!(
            self.code == code && self.output.contains(words),
            "{}, without `{words}`",
            self.code
        );
        self
    }
}
