//! Starts etcd, kube-apiserver and kube-controller-manager.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Api, wait_until};

/// The default class. The kubelet's stand-in binds its claims, and no others.
pub(crate) const STORAGE_CLASS: &str = "standard";
/// The first stands for the address in `KUBERNETES_SERVICE_HOST`.
pub(crate) const API_SERVER_NAMES: [&str; 3] =
    ["kubernetes-address.test", "kubernetes.default", "kubernetes.default.svc.cluster.local"];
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
    options: &'static str,
    /// Requests of the test's own, which the audit log leaves out.
    pub api: Api,
}

impl ControlPlane {
    /// Without controllers: nothing makes a Pod from a template, or collects garbage.
    pub fn start() -> Self {
        Self::start_with("")
    }

    /// The API server gets these options after its own.
    pub(crate) fn start_with(options: &'static str) -> Self {
        let [client, peer, port] = [(); 3].map(|()| free_port());
        let (directory, api) = (TempDir::new().unwrap(), Api::new(String::new()));
        let (client, peer) =
            (format!("http://127.0.0.1:{client}"), format!("http://127.0.0.1:{peer}"));
        let mut this = Self {
            processes: Mutex::default(),
            directory,
            port,
            etcd: client.clone(),
            options,
            api,
        };
        let tokens = format!(
            "{ADMIN_TOKEN},admin,1,system:masters\n{TESTER_TOKEN},tester,2,system:masters\n"
        );
        this.write("tokens.csv", &tokens);
        crate::self_signed(&this.path("in-cluster"), &API_SERVER_NAMES);
        this.write("audit.yaml", AUDIT_POLICY);
        this.write_kubeconfig("admin", &this.url(), ADMIN_TOKEN);
        this.write_kubeconfig("tester", &this.url(), TESTER_TOKEN);
        this.spawn(
            "etcd",
            &format!(
                "--data-dir=etcd --listen-client-urls={client} --advertise-client-urls={client}
             --listen-peer-urls={peer} --initial-advertise-peer-urls={peer}
             --initial-cluster=default={peer} --unsafe-no-fsync --quota-backend-bytes=8000000000"
            ),
        );
        this.api = Api::new(format!("http://{}", this.kubectl_proxy("admin")));
        this.start_api_server();
        this.kubectl(&["create", "namespace", "build"], "");
        this.kubectl(&["create", "priorityclass", "builds"], "");
        let sandbox = json!({ "metadata": { "name": "sandbox" }, "handler": "runsc" });
        this.api
            .request("POST", "/apis/node.k8s.io/v1/runtimeclasses", "application/json", &sandbox)
            .unwrap();
        let is_default = json!({ "storageclass.kubernetes.io/is-default-class": "true" });
        let class = json!({
            "metadata": { "name": STORAGE_CLASS, "annotations": is_default },
            "provisioner": "example.com/folders",
            "allowVolumeExpansion": true,
        });
        let classes = "/apis/storage.k8s.io/v1/storageclasses";
        this.api.request("POST", classes, "application/json", &class).unwrap();
        this
    }

    fn start_api_server(&self) {
        let Self { etcd: client, port, options, .. } = self;
        // The serving key, which the server generates, also signs service account tokens.
        self.spawn(
            "kube-apiserver",
            &format!(
            "--etcd-servers={client} --cert-dir=certs --secure-port={port} --bind-address=127.0.0.1
             --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
             --service-account-key-file=certs/apiserver.key
             --service-account-signing-key-file=certs/apiserver.key
             --tls-sni-cert-key=in-cluster/certificate.pem,in-cluster/key.pem
             --service-account-issuer=https://kubernetes.default.svc
             --service-cluster-ip-range=10.0.0.0/16 --token-auth-file=tokens.csv
             --authorization-mode=RBAC --allow-privileged
             --enable-admission-plugins=OwnerReferencesPermissionEnforcement
             --audit-policy-file=audit.yaml --audit-log-path=audit.log --audit-log-maxsize=100000
             --feature-gates=MutatingAdmissionPolicy=true,TranslateStreamCloseWebsocketRequests=false,WatchList=false
             --runtime-config=admissionregistration.k8s.io/v1beta1=true {options}"
        ),
        );
        wait_until("the API server is ready", || {
            let has_exited =
                self.processes().iter_mut().any(|(_, it)| it.try_wait().unwrap().is_some());
            assert!(!has_exited, "{}{}", self.read("etcd.log"), self.read("kube-apiserver.log"));
            !self.api.get("/readyz").is_null()
        });
    }

    /// Kills it, and returns once another is ready on the same port.
    pub fn restart_api_server(&self) {
        for (_, server) in self.processes().extract_if(.., |(name, _)| *name == "kube-apiserver") {
            end(server);
        }
        self.start_api_server();
    }

    /// The controllers of workloads, Jobs, claims, namespaces, accounts, quotas and garbage.
    pub fn start_controllers(&self) {
        self.spawn(
            "kube-controller-manager",
            "--kubeconfig=admin --leader-elect=false --secure-port=0 --kube-api-qps=500 --kube-api-burst=500
             --controllers=statefulset,deployment,replicaset,garbagecollector,namespace,pvc-protection,serviceaccount,resourcequota,job,cronjob",
        );
    }

    /// The API server's port, and its certificate for the names by which Pods reach it.
    pub(crate) fn in_cluster(&self) -> (u16, String) {
        (self.port, self.read("in-cluster/certificate.pem"))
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

    pub(crate) fn processes(&self) -> MutexGuard<'_, Vec<(&'static str, Child)>> {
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

    pub(crate) fn spawn(&self, program: &'static str, arguments: &str) {
        let log = File::create(self.path(&format!("{program}.log"))).unwrap();
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(&self.directory);
        let child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).spawn();
        let child = child.unwrap_or_else(|cause| {
            panic!("cannot start {program} ({cause}): run `cargo xtask test`, which installs it")
        });
        self.processes().push((program, child));
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        self.processes().drain(..).rev().for_each(|(_, process)| end(process));
    }
}

/// Below the ports that Linux hands out, so that it stays free until a server has started, or restarted.
pub(crate) fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU16> = LazyLock::new(|| fastrand::u16(12_000..28_000).into());
    let mut ports = std::iter::repeat_with(|| NEXT.fetch_add(1, Ordering::Relaxed));
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

fn end(mut process: Child) {
    let _ = process.kill();
    let _ = process.wait();
}
