//! A test's own namespace, and the two commands that it runs there.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// No command or wait takes longer. A real Jenkins needs minutes to start under emulation.
const DEADLINE: Duration = Duration::from_secs(30 * 60);

/// The namespace is deleted when this is dropped.
pub(crate) struct Namespace {
    pub(crate) name: String,
    folder: TempDir,
    started: Instant,
}

pub(crate) struct Finished {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Namespace {
    pub(crate) fn new(purpose: &str) -> Self {
        let name = format!("jenkube-accept-{purpose}-{:04x}", fastrand::u16(..));
        // A namespace that exists already must fail here, before anything could delete it.
        run("kubectl", &name, &["create", "namespace", &name]).succeeded();
        Self { name, folder: TempDir::new().unwrap(), started: Instant::now() }
    }

    /// Writes a file for a command to read, and returns its path.
    pub(crate) fn write(&self, name: &str, text: &str) -> String {
        fs::write(self.path(name), text).unwrap();
        self.path(name).to_string_lossy().into()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn jenkube(&self, arguments: &[&str]) -> Finished {
        let built = env!("CARGO_BIN_EXE_jenkube");
        let program = std::env::var("JENKUBE_TEST_BINARY").unwrap_or(built.into());
        run(&program, &self.name, arguments)
    }

    /// Starts the controller on this machine. It writes the file `controller.log`.
    pub(crate) fn start_controller(&self) -> Controller {
        let context = std::env::var("JENKUBE_TEST_CONTEXT").unwrap();
        let mut command = Command::new(std::env::var("JENKUBE_TEST_BINARY").unwrap());
        command.args([
            "run",
            "--listen=127.0.0.1:0",
            "--log-format=json",
            "--context",
            &context,
            "--namespace",
            &self.name,
        ]);
        Controller(
            command.stderr(fs::File::create(self.path("controller.log")).unwrap()).spawn().unwrap(),
        )
    }

    pub(crate) fn try_kubectl(&self, arguments: &[&str]) -> Finished {
        run("kubectl", &self.name, arguments)
    }

    /// Runs kubectl, which must succeed, and returns what it printed.
    #[track_caller]
    pub(crate) fn kubectl(&self, arguments: &[&str]) -> String {
        self.try_kubectl(arguments).succeeded()
    }

    #[track_caller]
    pub(crate) fn create(&self, object: &Value) {
        self.kubectl(&["create", "--filename", &self.write("object.json", &object.to_string())]);
    }

    /// Returns the objects of a kind that match an option such as `--selector=a=b`.
    #[track_caller]
    pub(crate) fn list(&self, kind: &str, selector: &str) -> Vec<Value> {
        let list = self.kubectl(&["get", kind, selector, "--output=json"]);
        let mut list: Value = serde_json::from_str(&list).unwrap();
        serde_json::from_value(list["items"].take()).unwrap()
    }

    /// Returns a line with the reason and the message of each Event that the field selector matches.
    pub(crate) fn events(&self, fields: &str) -> String {
        let events = self.list("events", &format!("--field-selector={fields}"));
        let line = |it: &Value| format!("{}: {}\n", text(&it["reason"]), text(&it["message"]));
        events.iter().map(line).collect()
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for evidence in [
                &["get", "pods,pvc"][..],
                &["events"],
                &["logs", "--selector=jenkins-cr", "--tail=40", "--ignore-errors"],
                &["logs", "--selector=app.kubernetes.io/name=jenkube", "--tail=40"],
            ] {
                let printed = self.try_kubectl(evidence);
                println!("$ kubectl {}\n{}{}", evidence.join(" "), printed.stdout, printed.stderr);
            }
        }
        self.try_kubectl(&["delete", "namespace", &self.name, "--wait=false"]);
        println!("{} took {} s", self.name, self.started.elapsed().as_secs());
    }
}

impl Finished {
    /// Returns standard output.
    #[track_caller]
    pub(crate) fn succeeded(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }
}

/// It is killed when this is dropped.
pub(crate) struct Controller(Child);

impl Drop for Controller {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The context is always named, so that no test falls back on the user's current one.
fn run(program: &str, namespace: &str, arguments: &[&str]) -> Finished {
    let context = std::env::var("JENKUBE_TEST_CONTEXT").expect("run `cargo xtask accept`");
    let mut command = Command::new("timeout");
    // In the foreground, an interrupt from the terminal reaches the program too.
    command.args(["--foreground", &DEADLINE.as_secs().to_string(), program]);
    command.args(["--context", &context, "--namespace", namespace]).args(arguments);
    let ran = command.stdin(Stdio::null()).output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Finished { code: ran.status.code(), stdout: text(&ran.stdout), stderr: text(&ran.stderr) }
}

/// Polls until `found` returns something.
#[track_caller]
pub(crate) fn wait_for<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = found() {
            return value;
        }
        assert!(started.elapsed() < DEADLINE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_secs(2));
    }
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
