//! Starts etcd and kube-apiserver, and talks to them. Nothing schedules or runs a Pod.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use jenkube::{Action, Snapshot, Source, Step};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::json::{items, name};
use crate::support::{merged, plan, yaml};

const KINDS: &str =
    "secrets,configmaps,serviceaccounts,roles,rolebindings,services,pods,statefulsets,deployments";

pub(super) struct Server {
    processes: Vec<Child>,
    directory: TempDir,
    /// Of `kubectl proxy`, which spares the tests a TLS client.
    url: String,
    http: ureq::Agent,
}

/// The `Status` with which the server refused a request.
pub(super) type Refusal = Value;

impl Server {
    /// A server with the namespace `build` and the PriorityClass that the fixtures name.
    pub(super) fn start() -> Self {
        // Between choosing a port and listening on it, no other test may choose one.
        static STARTING: Mutex<()> = Mutex::new(());
        let _starting = STARTING.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let http =
            ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        let mut server = Self {
            processes: Vec::new(),
            directory: TempDir::new().unwrap(),
            url: String::new(),
            http,
        };
        let [client, peer, secure] = [(); 3]
            .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
            .map(|listener| listener.local_addr().unwrap().port());
        server.write("tokens.csv", "test-token,admin,admin,system:masters\n");
        server.write(
            "kubeconfig",
            &json!({
                "current-context": "test",
                "contexts": [{ "name": "test", "context": { "cluster": "test", "user": "test" } }],
                "clusters": [{
                    "name": "test",
                    "cluster": {
                        "server": format!("https://127.0.0.1:{secure}"),
                        "insecure-skip-tls-verify": true,
                    },
                }],
                "users": [{ "name": "test", "user": { "token": "test-token" } }],
            })
            .to_string(),
        );
        let (client, peer) =
            (format!("http://127.0.0.1:{client}"), format!("http://127.0.0.1:{peer}"));
        server.spawn("etcd", &format!(
            "--data-dir=etcd --listen-client-urls={client} --advertise-client-urls={client} --listen-peer-urls={peer}
             --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
        ));
        // The serving key, which the server generates, also signs service account tokens.
        server.spawn("kube-apiserver", &format!(
            "--etcd-servers={client} --cert-dir=certs --secure-port={secure} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
             --endpoint-reconciler-type=none --service-account-key-file=certs/apiserver.key --service-account-signing-key-file=certs/apiserver.key
             --service-account-issuer=https://kubernetes.default.svc --service-cluster-ip-range=10.0.0.0/16 --token-auth-file=tokens.csv
             --authorization-mode=RBAC --allow-privileged --feature-gates=MutatingAdmissionPolicy=true
             --runtime-config=admissionregistration.k8s.io/v1beta1=true"
        ));
        server.wait_until("the API server is ready", || {
            server.try_kubectl(&["get", "--raw=/readyz"], "").is_ok()
        });
        server.start_proxy();
        server.kubectl(&["create", "namespace", "build"], "");
        server.kubectl(&["create", "priorityclass", "builds"], "");
        server
    }

    fn write(&self, file: &str, text: &str) {
        fs::write(self.directory.path().join(file), text).unwrap();
    }

    fn spawn(&mut self, program: &str, arguments: &str) {
        let log = File::create(self.directory.path().join(format!("{program}.log"))).unwrap();
        let mut command = Command::new(program);
        command
            .args(arguments.split_whitespace())
            .current_dir(&self.directory)
            .stdout(Stdio::null())
            .stderr(log);
        let child = command.spawn().unwrap_or_else(|cause| {
            panic!("cannot start {program} ({cause}): run `cargo xtask test`, which installs it")
        });
        self.processes.push(child);
    }

    fn start_proxy(&mut self) {
        let mut proxy =
            self.kubectl_command(&["proxy", "--port=0"]).stderr(Stdio::null()).spawn().unwrap();
        let mut greeting = String::new();
        let read = BufReader::new(proxy.stdout.as_mut().unwrap()).read_line(&mut greeting);
        self.processes.push(proxy);
        read.unwrap();
        self.url = format!("http://{}", greeting.split_whitespace().last().unwrap());
    }

    pub(super) fn wait_until(&self, what: &str, holds: impl Fn() -> bool) {
        for _ in 0..600 {
            if holds() {
                return;
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        panic!(
            "gave up waiting until {what}:\n{}",
            fs::read_to_string(self.directory.path().join("kube-apiserver.log")).unwrap()
        );
    }

    fn kubectl_command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("kubectl");
        command
            .args(["--kubeconfig=kubeconfig", "--cache-dir=cache"])
            .args(arguments)
            .current_dir(&self.directory);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn try_kubectl(&self, arguments: &[&str], input: &str) -> Result<String, String> {
        let mut kubectl = self.kubectl_command(arguments).spawn().expect("kubectl is on PATH");
        kubectl.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = kubectl.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    pub(super) fn kubectl(&self, arguments: &[&str], input: &str) -> String {
        self.try_kubectl(arguments, input)
            .unwrap_or_else(|error| panic!("kubectl {arguments:?}: {error}"))
    }

    fn request(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: &Value,
    ) -> Result<Value, Refusal> {
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("Content-Type", content_type);
        let mut response = match body {
            Value::Null => self.http.run(request.body(()).unwrap()),
            body => self.http.run(request.body(ascii_json(body)).unwrap()),
        }
        .unwrap();
        let text = response.body_mut().read_to_string().unwrap();
        let answer = serde_json::from_str(&text).unwrap_or(json!({ "message": text }));
        if response.status().is_success() { Ok(answer) } else { Err(answer) }
    }

    pub(super) fn get(&self, path: &str) -> Value {
        self.request("GET", path, "application/json", &Value::Null).unwrap()
    }

    /// Server-side apply, under strict validation.
    pub(super) fn apply(&self, object: &Value, dry_run: bool) -> Result<Value, Refusal> {
        let query = format!(
            "fieldManager=jenkube&force=true&fieldValidation=Strict{}",
            if dry_run { "&dryRun=All" } else { "" }
        );
        self.request(
            "PATCH",
            &format!("{}?{query}", object_path(object)),
            "application/apply-patch+yaml",
            object,
        )
    }

    pub(super) fn create(&self, object: &Value, dry_run: bool) -> Result<Value, Refusal> {
        let query = if dry_run { "&dryRun=All" } else { "" };
        self.request(
            "POST",
            &format!("{}?fieldValidation=Strict{query}", collection_path(object)),
            "application/json",
            object,
        )
    }

    pub(super) fn install_crds(&self, definitions: &str) {
        self.kubectl(&["apply", "--filename=-"], definitions);
        // Discovery, by which kubectl finds a kind, lags behind the CRD's own condition.
        let names =
            self.kubectl(&["get", "crd", "--output=jsonpath={.items[*].metadata.name}"], "");
        let is_served = |name| self.try_kubectl(&["get", name], "").is_ok();
        self.wait_until("the CRDs are served", || names.split_whitespace().all(is_served));
    }

    /// A CRD without a schema. `upstream` checks against the autoscaler's own.
    pub(super) fn serve_any_autoscaler(&self) {
        let definition = yaml(
            "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
              metadata: {name: verticalpodautoscalers.autoscaling.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}},
              spec: {group: autoscaling.k8s.io, scope: Namespaced, names: {kind: VerticalPodAutoscaler, plural: verticalpodautoscalers},
                     versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}",
        );
        self.install_crds(&definition.to_string());
    }

    /// Does what a workload's controller would.
    pub(super) fn make_pods_from_templates(&self, manifests: &[Value]) {
        for pod in manifests.iter().filter_map(pod_of_template) {
            self.create(&pod, false).unwrap();
        }
    }

    /// What a user would pass to `--live`.
    pub(super) fn exported(&self) -> Snapshot {
        let kinds = format!("{KINDS},verticalpodautoscalers");
        Snapshot::from_live(&Source::new(
            "live.yaml",
            self.kubectl(&["get", &kinds, "--namespace=build", "--output=yaml"], ""),
        ))
    }

    pub(super) fn objects(&self) -> Vec<Value> {
        let list = self.kubectl(
            &["get", KINDS, "--namespace=build", "--output=json", "--show-managed-fields"],
            "",
        );
        items(&serde_json::from_str::<Value>(&list).unwrap()["items"]).to_vec()
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        Snapshot::from_objects(self.objects())
    }

    /// Executes plans until only waiting for the Pod is left.
    pub(super) fn converge(&self, resource: &Value) {
        for _ in 0..5 {
            let steps = plan(resource, &self.snapshot()).steps;
            if steps.len() == 1 {
                return;
            }
            self.execute_until_barrier(&steps);
        }
        panic!("did not converge: {:#?}", plan(resource, &self.snapshot()).steps);
    }

    pub(super) fn execute_until_barrier(&self, steps: &[Step]) {
        for step in steps.iter().take_while(|step| !matches!(step.action, Action::Wait)) {
            let outcome = self.execute(step);
            let is_expected = |refusal: &Refusal| {
                matches!(step.action, Action::DryRun { .. }) && refusal["reason"] == "AlreadyExists"
            };
            assert!(outcome.as_ref().err().is_none_or(is_expected), "{step:?}: {outcome:?}");
        }
    }

    pub(super) fn execute(&self, step: &Step) -> Result<Value, Refusal> {
        let path = object_path(&json!({
            "apiVersion": step.api_version,
            "kind": step.kind,
            "metadata": { "name": step.name },
        }));
        let merge_patch = |path: &str, patch: &Value| {
            self.request("PATCH", path, "application/merge-patch+json", patch)
        };
        match &step.action {
            Action::Create { object, server_side: true, .. } | Action::Apply { object, .. } => {
                self.apply(object, false)
            }
            Action::Create { object, generate, .. } if !generate.is_empty() => {
                self.create(&merged(object, &yaml("data: {password: c2VjcmV0}")), false)
            }
            Action::Create { object, .. } => self.create(object, false),
            Action::DryRun { object, .. } => self.create(object, true),
            Action::Patch { patch, .. } => merge_patch(&path, patch),
            Action::WriteStatus { status, .. } => {
                merge_patch(&format!("{path}/status"), &json!({ "status": status }))
            }
            Action::Delete { uid, .. } => self.request(
                "DELETE",
                &path,
                "application/json",
                &json!({ "preconditions": { "uid": uid } }),
            ),
            other => panic!("without a kubelet no plan should get to {other:?}"),
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        for process in self.processes.iter_mut().rev() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }
}

pub(super) fn pod_of_template(workload: &Value) -> Option<Value> {
    let (suffix, labels) = match workload["kind"].as_str()? {
        "StatefulSet" => ("0", json!({ "controller-revision-hash": "abc" })),
        "Deployment" => ("abc-x", json!({ "pod-template-hash": "abc" })),
        _ => return None,
    };
    let metadata = json!({
        "name": format!("{}-{suffix}", name(workload)),
        "namespace": "build",
        "labels": labels,
    });
    Some(merged(
        &workload["spec"]["template"],
        &json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata }),
    ))
}

/// An apply request is read as YAML, which treats some raw characters as line breaks.
fn ascii_json(value: &Value) -> String {
    let escaped = |character: char| {
        if matches!(character, '\u{7f}'..='\u{ffff}') {
            format!("\\u{:04x}", character as u32)
        } else {
            character.into()
        }
    };
    value.to_string().chars().map(escaped).collect()
}

fn collection_path(object: &Value) -> String {
    let (version, kind) =
        (object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap());
    let root = if version == "v1" { "api" } else { "apis" };
    format!("/{root}/{version}/namespaces/build/{}s", kind.to_lowercase().trim_end_matches('s'))
}

fn object_path(object: &Value) -> String {
    let escaped: String = name(object).bytes().map(|byte| format!("%{byte:02X}")).collect();
    format!("{}/{escaped}", collection_path(object))
}
