//! A cluster with one real node: the kubelet and containerd run in a QEMU guest, under software
//! emulation. The control plane, a registry and an update center run outside, on this machine.

mod images;
mod qemu;
mod registry;
mod tree;

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use self::qemu::{Qemu, Servers};
use self::registry::Registry;
use crate::control_plane::STORAGE_CLASS;
use crate::sandbox::{Distribution, Machine};
use crate::{ControlPlane, text, wait_until};

/// The API server reaches the kubelet by this name, and so through a port on loopback.
const NODE: &str = "localhost";
/// No volume is used twice, so this many claims can bind in one run.
const VOLUMES: usize = 48;
/// The testbed turns this off for its own kubelet, and real clusters have it on.
const API_SERVER_OPTIONS: &str = "--feature-gates=TranslateStreamCloseWebsocketRequests=true";
const BOOT_DEADLINE: Duration = Duration::from_secs(600);

/// The cluster ends when this is dropped.
pub struct Guest {
    qemu: Qemu,
    registry: Registry,
    /// It has the update center of a real Jenkins.
    _machine: Option<Arc<Machine>>,
    cluster: ControlPlane,
}

impl Guest {
    /// Returns once the node has run a Pod.
    pub fn start() -> Self {
        let started = Instant::now();
        let cluster = ControlPlane::start_with(API_SERVER_OPTIONS);
        let options = "--kubeconfig=admin --leader-elect=false --secure-port=0";
        cluster.spawn("kube-scheduler", options);
        let options = format!("{options} --root-ca-file=certs/apiserver.crt");
        cluster.spawn("kube-controller-manager", &options);
        (0..VOLUMES).for_each(|number| add_volume(&cluster, number));

        let jenkins = std::env::var_os("JENKUBE_TEST_JENKINS").map(PathBuf::from);
        let cache = cluster.path("").to_string_lossy().into_owned();
        let machine = jenkins.is_some().then(|| Machine::new(Distribution::get(&cache)));
        let images = images::build(&cluster.path("images"), jenkins.as_deref());
        let registry = Registry::start(images, cluster.path("outages"));

        let admin: Value = serde_json::from_str(&cluster.read("admin")).unwrap();
        let token = text(&admin["users"][0]["user"]["token"]);
        let url = text(&admin["clusters"][0]["cluster"]["server"]);
        let servers = Servers {
            api_server: url.rsplit(':').next().unwrap().parse().unwrap(),
            registry: registry.port,
            update_center: machine.as_ref().map(|it| it.update_center.folder().join("updates")),
        };
        let server = format!("https://{}", qemu::API_SERVER);
        let kubeconfig = cluster.write_kubeconfig("kubelet", &server, token);
        let qemu = Qemu::start(&cluster.path("guest"), &kubeconfig, &servers);

        let mut this = Self { qemu, registry, _machine: machine, cluster };
        eprintln!("The guest's console is in {}", this.qemu.console.display());
        this.run_a_pod();
        eprintln!("The node has run its first Pod after {} s", started.elapsed().as_secs());
        this
    }

    /// These variables lead the acceptance suite to this cluster.
    pub fn variables(&self) -> [(&'static str, OsString); 4] {
        [
            ("KUBECONFIG", self.cluster.kubeconfig().into()),
            ("JENKUBE_TEST_CONTEXT", "test".into()),
            ("JENKUBE_TEST_IMAGE", images::CONTROLLER.into()),
            ("JENKUBE_TEST_OUTAGES", self.registry.outages.clone().into()),
        ]
    }

    /// A node can be ready and still run nothing, which each test would take long to find out.
    fn run_a_pod(&mut self) {
        let container = json!({ "name": "true", "image": images::PAUSE, "command": ["/bin/true"] });
        let pod = json!({
            "metadata": { "name": "first" },
            "spec": { "containers": [container], "restartPolicy": "Never" },
        });
        let (api, pods) = (&self.cluster.api, "/api/v1/namespaces/default/pods");
        // The API server refuses the Pod until its ServiceAccount is there.
        wait_until("a Pod is created", || {
            api.request("POST", pods, "application/json", &pod).is_ok()
        });
        let started = Instant::now();
        while api.get(&format!("{pods}/first"))["status"]["phase"] != "Succeeded" {
            if !self.qemu.is_running() || started.elapsed() > BOOT_DEADLINE {
                let console = fs::read_to_string(&self.qemu.console).unwrap_or_default();
                panic!("the guest has run no Pod:\n{console}");
            }
            std::thread::sleep(Duration::from_secs(1));
        }
    }
}

/// Adds a `local` volume, because the kubelet applies `fsGroup` to those and not to a `hostPath`.
fn add_volume(cluster: &ControlPlane, number: usize) {
    let is_the_node =
        json!({ "key": "kubernetes.io/hostname", "operator": "In", "values": [NODE] });
    let volume = json!({
        "metadata": { "name": format!("local-{number}") },
        "spec": {
            "storageClassName": STORAGE_CLASS,
            "capacity": { "storage": "8Gi" },
            "accessModes": ["ReadWriteOnce"],
            "local": { "path": format!("/volumes/{number}") },
            "nodeAffinity": {
                "required": { "nodeSelectorTerms": [{ "matchExpressions": [is_the_node] }] },
            },
        },
    });
    cluster.api.request("POST", "/api/v1/persistentvolumes", "application/json", &volume).unwrap();
}

/// Returns a folder into which xtask has unpacked Debian's packages.
fn debian(name: &str) -> PathBuf {
    variable("JENKUBE_TEST_DEBIAN").join(name)
}

fn variable(name: &str) -> PathBuf {
    let value = std::env::var_os(name);
    value.unwrap_or_else(|| panic!("run `cargo xtask accept`, which sets {name}")).into()
}

/// Runs a program that must succeed, and returns what it printed.
#[track_caller]
fn output(command: &mut Command) -> Vec<u8> {
    let ran = command.output().unwrap_or_else(|cause| panic!("cannot start {command:?}: {cause}"));
    assert!(ran.status.success(), "{command:?}: {}", String::from_utf8_lossy(&ran.stderr));
    ran.stdout
}
