//! Starts etcd, kube-apiserver and kube-controller-manager.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Api, wait_until};

const ADMIN_TOKEN: &str = "admin-token";
const TESTER_TOKEN: &str = "tester-token";
const AUDIT_POLICY: &str = "
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: None, users: [admin, 'system:apiserver', 'system:anonymous']}, {level: Metadata}]
";

/// A control plane with the namespace `build` and the classes that the fixtures name.
pub struct ControlPlane {
    processes: Mutex<Vec<(&'static str, Child)>>,
    directory: TempDir,
    port: u16,
    etcd: String,
    /// Requests of the test's own, which the audit log leaves out.
    pub api: Api,
}

impl ControlPlane {
    /// Without controllers: nothing makes a Pod from a template, or collects garbage.
    pub fn start() -> Self {
        // Between choosing a port and listening on it, no other test may choose one.
        static STARTING: Mutex<()> = Mutex::new(());
        let _starting = STARTING.lock().unwrap_or_else(PoisonError::into_inner);
        let [client, peer, port] = [(); 3]
            .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
            .map(|listener| listener.local_addr().unwrap().port());
        let (directory, api) = (TempDir::new().unwrap(), Api::new(String::new()));
        let (client, peer) =
            (format!("http://127.0.0.1:{client}"), format!("http://127.0.0.1:{peer}"));
        let mut this =
            Self { processes: Mutex::default(), directory, port, etcd: client.clone(), api };
        let tokens = format!(
            "{ADMIN_TOKEN},admin,1,system:masters\n{TESTER_TOKEN},tester,2,system:masters\n"
        );
        this.write("tokens.csv", &tokens);
        this.write("audit.yaml", AUDIT_POLICY);
        this.write_kubeconfig("admin", &this.url(), ADMIN_TOKEN);
        this.write_kubeconfig("tester", &this.url(), TESTER_TOKEN);
        this.spawn(
            "etcd",
            &format!(
                "--data-dir=etcd --listen-client-urls={client} --advertise-client-urls={client}
             --listen-peer-urls={peer} --initial-advertise-peer-urls={peer}
             --initial-cluster=default={peer}"
            ),
        );
        this.start_api_server();
        this.api = Api::new(format!("http://{}", this.kubectl_proxy("admin")));
        this.kubectl(&["create", "namespace", "build"], "");
        this.kubectl(&["create", "priorityclass", "builds"], "");
        let sandbox = json!({ "metadata": { "name": "sandbox" }, "handler": "runsc" });
        this.api
            .request("POST", "/apis/node.k8s.io/v1/runtimeclasses", "application/json", &sandbox)
            .unwrap();
        this
    }

    fn start_api_server(&self) {
        let Self { etcd: client, port, .. } = self;
        // The serving key, which the server generates, also signs service account tokens.
        self.spawn(
            "kube-apiserver",
            &format!(
            "--etcd-servers={client} --cert-dir=certs --secure-port={port} --bind-address=127.0.0.1
             --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
             --service-account-key-file=certs/apiserver.key
             --service-account-signing-key-file=certs/apiserver.key
             --service-account-issuer=https://kubernetes.default.svc
             --service-cluster-ip-range=10.0.0.0/16 --token-auth-file=tokens.csv
             --authorization-mode=RBAC --allow-privileged
             --enable-admission-plugins=OwnerReferencesPermissionEnforcement
             --audit-policy-file=audit.yaml --audit-log-path=audit.log --audit-log-maxsize=100000
             --feature-gates=MutatingAdmissionPolicy=true,TranslateStreamCloseWebsocketRequests=false
             --runtime-config=admissionregistration.k8s.io/v1beta1=true"
        ),
        );
        wait_until("the API server is ready", || {
            let has_exited =
                self.processes().iter_mut().any(|(_, it)| it.try_wait().unwrap().is_some());
            assert!(!has_exited, "{}{}", self.read("etcd.log"), self.read("kube-apiserver.log"));
            self.try_kubectl(&["get", "--raw=/readyz"], "").is_ok()
        });
    }

    /// Kills it, and returns once another is ready on the same port.
    pub fn restart_api_server(&self) {
        for (_, server) in self.processes().extract_if(.., |(name, _)| *name == "kube-apiserver") {
            end(server);
        }
        self.start_api_server();
    }

    /// The controllers of workloads, claims, namespaces and garbage.
    pub fn start_controllers(&self) {
        self.spawn(
            "kube-controller-manager",
            "--kubeconfig=admin --leader-elect=false --secure-port=0
             --controllers=statefulset,deployment,replicaset,garbagecollector,namespace,pvc-protection",
        );
    }

    /// Of an administrator whose requests are audited. Its namespace is `build`.
    pub fn kubeconfig(&self) -> PathBuf {
        self.path("tester")
    }

    /// A kubeconfig that logs in as a ServiceAccount.
    pub fn kubeconfig_of(&self, namespace: &str, account: &str) -> PathBuf {
        let token = self.kubectl(&["create", "token", account, "--namespace", namespace], "");
        self.write_kubeconfig(&format!("{namespace}.{account}"), &self.url(), token.trim())
    }

    /// The audit events of all requests but the test's own.
    pub fn audit_log(&self) -> impl Iterator<Item = Value> + use<> {
        let lines = BufReader::new(File::open(self.path("audit.log")).unwrap()).lines();
        lines.filter_map(|line| serde_json::from_str(&line.ok()?).ok())
    }

    /// A path in this cluster's temporary folder.
    pub fn path(&self, file: &str) -> PathBuf {
        self.directory.path().join(file)
    }

    /// Writes a file there.
    pub fn write(&self, file: &str, text: &str) -> PathBuf {
        fs::write(self.path(file), text).unwrap();
        self.path(file)
    }

    /// Reads a file there.
    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    fn url(&self) -> String {
        format!("https://127.0.0.1:{}", self.port)
    }

    fn processes(&self) -> MutexGuard<'_, Vec<(&'static str, Child)>> {
        self.processes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn write_kubeconfig(&self, file: &str, server: &str, token: &str) -> PathBuf {
        let context = json!({ "cluster": "test", "user": "test", "namespace": "build" });
        let config = json!({
            "current-context": "test",
            "contexts": [{ "name": "test", "context": context }],
            "clusters": [
                { "name": "test", "cluster": { "server": server, "insecure-skip-tls-verify": true } },
            ],
            "users": [{ "name": "test", "user": { "token": token } }],
        });
        self.write(file, &config.to_string())
    }

    fn spawn(&self, program: &'static str, arguments: &str) {
        let log = File::create(self.path(&format!("{program}.log"))).unwrap();
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(&self.directory);
        let child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).spawn();
        let child = child.unwrap_or_else(|cause| {
            panic!("cannot start {program} ({cause}): run `cargo xtask test`, which installs it")
        });
        self.processes().push((program, child));
    }

    /// The address at which plain HTTP reaches the API server with the named kubeconfig.
    pub(crate) fn kubectl_proxy(&self, kubeconfig: &str) -> String {
        let arguments = ["proxy", "--port=0", "--reject-paths=^$", "--kubeconfig", kubeconfig];
        let mut proxy = self.kubectl_command(&arguments).stderr(Stdio::null()).spawn().unwrap();
        let mut greeting = String::new();
        let read = BufReader::new(proxy.stdout.as_mut().unwrap()).read_line(&mut greeting);
        self.processes().push(("kubectl", proxy));
        read.unwrap();
        greeting.split_whitespace().last().unwrap().into()
    }

    fn kubectl_command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("kubectl");
        command.args(["--kubeconfig=admin", "--cache-dir=cache"]).args(arguments);
        command.current_dir(&self.directory);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Standard output, or standard error if kubectl failed.
    pub fn try_kubectl(&self, arguments: &[&str], input: &str) -> Result<String, String> {
        let mut kubectl = self.kubectl_command(arguments).spawn().expect("kubectl is on PATH");
        kubectl.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = kubectl.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    /// Runs kubectl, which must succeed.
    #[track_caller]
    pub fn kubectl(&self, arguments: &[&str], input: &str) -> String {
        match self.try_kubectl(arguments, input) {
            Ok(output) => output,
            Err(error) => panic!("kubectl {arguments:?}: {error}"),
        }
    }

    /// Returns once their kinds are served.
    pub fn install_crds(&self, definitions: &str) {
        self.kubectl(&["apply", "--filename=-"], definitions);
        // Discovery, by which kubectl finds a kind, lags behind the CRD's own condition.
        let names =
            self.kubectl(&["get", "crd", "--output=jsonpath={.items[*].metadata.name}"], "");
        let is_served = |name| self.try_kubectl(&["get", name], "").is_ok();
        wait_until("the CRDs are served", || names.split_whitespace().all(is_served));
    }

    /// Serves a kind of another project's, with a schema that takes anything.
    pub fn serve_kind(&self, api_version: &str, kind: &str) {
        let ((group, version), plural) =
            (api_version.split_once('/').unwrap(), kind.to_lowercase() + "s");
        let schema = json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true });
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {
                "name": format!("{plural}.{group}"),
                "annotations": { "api-approved.kubernetes.io": "unapproved" },
            },
            "spec": {
                "group": group,
                "scope": "Namespaced",
                "names": { "kind": kind, "plural": plural },
                "versions": [
                    { "name": version, "served": true, "storage": true, "schema": { "openAPIV3Schema": schema } },
                ],
            },
        });
        self.install_crds(&definition.to_string());
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        self.processes().drain(..).rev().for_each(|(_, process)| end(process));
    }
}

fn end(mut process: Child) {
    let _ = process.kill();
    let _ = process.wait();
}
