//! A stand-in for the scheduler and the kubelet of one node.
//!
//! With a [`Machine`], it runs each Jenkins Pod's containers there, and beside a real Jenkins those of every Pod.
//! Without, nothing runs: the Pod gets a
//! status, and a light [`Jenkins`] with the plugins and the password that are mounted in it. Then a command
//! sent by exec runs on this machine, with `POD_UID` and `CONTAINER` set, and volumes are folders; an image tagged `missing` cannot
//! be pulled; and one tagged `crashing` prints its password and exits.

mod containers;
mod exec;
mod network;
mod pods;
mod server;
mod spdy;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::jenkins::Jenkins;
use crate::sandbox::{Machine, Sandbox};
use crate::{Api, ControlPlane, Task, items, text};

const NODE: &str = "stand-in";

/// It stops when it is dropped.
pub struct Kubelet {
    node: Arc<Node>,
    running: Option<JoinHandle<()>>,
    proxy_port: u16,
    _serving: [Task; 2],
}

struct Node {
    api: Api,
    /// Its port, and its certificate.
    api_server: (u16, String),
    machine: Option<Arc<Machine>>,
    /// Whether it forgets a Pod once that runs.
    only_starts: bool,
    /// By namespace and the name of the resource. One outlives its Pods, and so keeps its URL.
    jenkinses: Mutex<BTreeMap<(String, String), Arc<Jenkins>>>,
    /// By the Pod's namespace and name.
    pods: Mutex<BTreeMap<(String, String), Started>>,
    /// Each Jenkins Pod that was ever started here.
    history: Mutex<Vec<Value>>,
    is_stopping: AtomicBool,
    /// Holds the volumes, when there is no machine.
    disk: TempDir,
}

#[derive(Clone)]
struct Started {
    pod: Value,
    runs: Runs,
    /// Of a light Jenkins.
    log: String,
}

#[derive(Clone)]
enum Runs {
    StandIn(Arc<Jenkins>),
    Containers(Arc<Sandbox>),
}

fn objects(api: &Api, namespace: &str) -> impl Fn(&str, &str) -> Value {
    move |plural, name| api.get(&format!("/api/v1/namespaces/{namespace}/{plural}/{name}"))
}

impl Node {
    fn folder(&self, path: &[&str]) -> PathBuf {
        let folder = self.disk.path().join(path.join("/"));
        std::fs::create_dir_all(&folder).unwrap();
        folder
    }

    fn volume(&self, pod: &Value, name: &str) -> PathBuf {
        let volume = items(&pod["spec"]["volumes"]).find(|volume| volume["name"] == name);
        match volume.and_then(|it| it["persistentVolumeClaim"]["claimName"].as_str()) {
            Some(claim) => self.folder(&[text(&pod["metadata"]["namespace"]), claim]),
            None => self.folder(&[text(&pod["metadata"]["uid"]), name]),
        }
    }

    /// The folder behind one of a container's `volumeMounts`.
    fn mounted(&self, pod: &Value, mount: &Value) -> PathBuf {
        let mut folder = self.volume(pod, text(&mount["name"]));
        folder.extend(mount["subPath"].as_str());
        std::fs::create_dir_all(&folder).unwrap();
        folder
    }

    fn home(&self, pod: &Value) -> PathBuf {
        let mounts = items(&pod["spec"]["containers"]).flat_map(|it| items(&it["volumeMounts"]));
        self.mounted(pod, mounts.into_iter().find(|it| it["name"] == "jenkins-home").unwrap())
    }

    fn jenkins(&self, namespace: &str, name: &str) -> Arc<Jenkins> {
        let mut all = self.jenkinses.lock().unwrap();
        all.entry((namespace.into(), name.into()))
            .or_insert_with(|| Jenkins::start().into())
            .clone()
    }
}

impl Kubelet {
    /// Registers the node, to which the API server then sends port-forwards and requests for logs.
    pub fn start(cluster: &ControlPlane) -> Self {
        Self::on(cluster, None)
    }

    /// The same, with a machine to run containers on.
    pub fn on(cluster: &ControlPlane, machine: Option<Arc<Machine>>) -> Self {
        Self::register(cluster, machine, false)
    }

    /// One that starts Pods and then leaves them alone. Following thousands would take a core.
    pub fn for_a_fleet(cluster: &ControlPlane) -> Self {
        Self::register(cluster, None, true)
    }

    fn register(cluster: &ControlPlane, machine: Option<Arc<Machine>>, only_starts: bool) -> Self {
        let api = cluster.api.clone();
        let node = Arc::new(Node {
            api: api.clone(),
            api_server: cluster.in_cluster(),
            machine,
            only_starts,
            jenkinses: Mutex::default(),
            pods: Mutex::default(),
            history: Mutex::default(),
            is_stopping: AtomicBool::default(),
            disk: TempDir::new().unwrap(),
        });
        let (kubelet_api, port) = server::kubelet_api(cluster, node.clone());
        let (proxy, proxy_port) = server::service_proxy(node.clone());
        let status = json!({
            "addresses": [{ "type": "InternalIP", "address": "127.0.0.1" }],
            "daemonEndpoints": { "kubeletEndpoint": { "Port": port } },
        });
        let registration = json!({ "metadata": { "name": NODE }, "status": status });
        api.request("POST", "/api/v1/nodes", "application/json", &registration).unwrap();
        let shared = node.clone();
        let running = thread::spawn(move || {
            // The processes end with this thread.
            let mut running = BTreeMap::new();
            while !shared.is_stopping.load(Ordering::Relaxed) {
                let started = Instant::now();
                pods::advance_all(&shared, &mut running);
                // A large cluster must not keep a core busy.
                let pause = if running.is_empty() { 150 } else { 400 };
                let half = started.elapsed() / 2;
                thread::sleep(half.clamp(Duration::from_millis(pause), Duration::from_secs(10)));
            }
        });
        Self { node, running: Some(running), proxy_port, _serving: [kubelet_api, proxy] }
    }

    /// The Jenkins of a resource, whether or not it has a Pod yet.
    pub fn jenkins(&self, namespace: &str, name: &str) -> Arc<Jenkins> {
        self.node.jenkins(namespace, name)
    }

    /// Where the containers of a Pod run, or ran last.
    pub fn sandbox(&self, namespace: &str, pod: &str) -> Option<Arc<Sandbox>> {
        match &self.node.pods.lock().unwrap().get(&(namespace.into(), pod.into()))?.runs {
            Runs::Containers(sandbox) => Some(sandbox.clone()),
            Runs::StandIn(_) => None,
        }
    }

    /// The folder behind the home of a Pod that was started without a machine.
    pub fn home(&self, pod: &Value) -> PathBuf {
        self.node.home(pod)
    }

    /// The same behind a claim.
    pub fn claim(&self, namespace: &str, name: &str) -> PathBuf {
        self.node.folder(&[namespace, name])
    }

    /// Every Jenkins Pod that was started in a namespace, oldest first.
    pub fn started(&self, namespace: &str) -> Vec<Value> {
        let history = self.node.history.lock().unwrap();
        history.iter().filter(|pod| pod["metadata"]["namespace"] == namespace).cloned().collect()
    }

    /// An HTTP proxy through which the DNS names of Jenkins' Services resolve.
    pub fn service_proxy(&self) -> String {
        format!("http://127.0.0.1:{}", self.proxy_port)
    }
}

impl Drop for Kubelet {
    fn drop(&mut self) {
        self.node.is_stopping.store(true, Ordering::Relaxed);
        self.running.take().map(JoinHandle::join);
    }
}
