//! A stand-in for the scheduler and the kubelet of one node. No container runs: a Jenkins Pod gets a
//! status, and a stand-in [`Jenkins`] with the plugins and the password that are mounted in it.
//!
//! A command sent by exec runs on this machine, with `POD_UID` and `CONTAINER` set.
//!
//! An image tagged `missing` cannot be pulled, and one tagged `crashing` prints its password and exits.

mod exec;
mod pods;
mod server;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::jenkins::Jenkins;
use crate::{ControlPlane, Task};

const NODE: &str = "stand-in";

/// It stops when it is dropped.
pub struct Kubelet {
    node: Arc<Node>,
    running: Option<JoinHandle<()>>,
    proxy_port: u16,
    _serving: [Task; 2],
}

#[derive(Default)]
struct Node {
    /// By namespace and the name of the resource. One outlives its Pods, and so keeps its URL.
    jenkinses: Mutex<BTreeMap<(String, String), Arc<Jenkins>>>,
    /// By the Pod's namespace and name.
    pods: Mutex<BTreeMap<(String, String), Started>>,
    /// Each Pod that was ever started here.
    history: Mutex<Vec<Value>>,
    is_stopping: AtomicBool,
}

#[derive(Clone)]
struct Started {
    uid: String,
    jenkins: Arc<Jenkins>,
    log: String,
}

impl Node {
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
        let (node, api) = (Arc::<Node>::default(), cluster.api.clone());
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
            while !shared.is_stopping.load(Ordering::Relaxed) {
                let started = Instant::now();
                pods::advance_all(&api, &shared);
                // A large cluster must not keep a core busy.
                thread::sleep(Duration::from_millis(100).max(started.elapsed() / 2));
            }
        });
        Self { node, running: Some(running), proxy_port, _serving: [kubelet_api, proxy] }
    }

    /// The Jenkins of a resource, whether or not it has a Pod yet.
    pub fn jenkins(&self, namespace: &str, name: &str) -> Arc<Jenkins> {
        self.node.jenkins(namespace, name)
    }

    /// Every Pod that was started in a namespace, oldest first.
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
