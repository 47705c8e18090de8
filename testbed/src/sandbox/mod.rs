//! Runs a Pod's containers as plain processes, each with its volumes at their real paths.
//!
//! Bubblewrap gives each its own files, user and network. That network leads to the test's
//! update center, to the Services that the kubelet connects, and nowhere else.

mod agent_image;
mod archive;
mod image;
mod network;
mod restic_image;
mod stand_in;
mod update_center;
mod volumes;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};
use tempfile::TempDir;

pub use self::archive::{manifest_value, stub};
pub use self::image::Distribution;
pub(crate) use self::network::Route;
pub use self::restic_image::APPLETS as RESTIC_APPLETS;
pub use self::update_center::UpdateCenter;
pub use self::volumes::Objects;
pub(crate) use self::volumes::volume_files;
use crate::control_plane::API_SERVER_NAMES;
use crate::{Task, items, text};

const HOSTS: &str = "127.0.0.1 localhost updates.svc proxy.example.com\n";
/// The dependencies of `workflow-aggregator` that the tests' builds need.
const PIPELINE_PLUGINS: &str = "pipeline-groovy-lib:0,pipeline-model-definition:0,\
    workflow-basic-steps:0,workflow-cps:0,workflow-durable-task-step:0,workflow-job:0,\
    workflow-multibranch:0";

/// What every Pod of a test shares: the images, the update center and the claims.
pub struct Machine {
    /// It starts with the plugins of the distribution.
    pub update_center: UpdateCenter,
    /// The port of the [object store](crate::ObjectStore), which Pods reach as `s3.test:9000`.
    pub object_store: OnceLock<u16>,
    distribution: &'static Distribution,
    directory: TempDir,
}

/// A Pod's volumes, and its containers' own files.
pub struct Sandbox {
    machine: Arc<Machine>,
    pod: Value,
    directory: TempDir,
    /// By the container's port, the port on this machine that leads to it.
    ports: BTreeMap<u16, (u16, Task)>,
    /// The files of the ServiceAccount's volume.
    account: volumes::Files,
    routes: Vec<Task>,
}

/// A container's main process. It is killed when this is dropped.
pub struct Process(Child);

impl Machine {
    /// With no claim yet.
    pub fn new(distribution: &'static Distribution) -> Arc<Self> {
        let directory = TempDir::new().unwrap();
        let update_center = UpdateCenter::start(directory.path().join("outside"));
        distribution.plugins().for_each(|archive| update_center.publish(archive));
        // This plugin has no code, and a Jenkins that was built from source may come without it.
        if !update_center.has("workflow-aggregator", None) {
            update_center.publish(stub("workflow-aggregator", "1", "2.504.3", PIPELINE_PLUGINS));
        }
        Arc::new(Self { update_center, object_store: OnceLock::new(), distribution, directory })
    }

    /// Whether Jenkins is a real one, for which agents run too.
    pub fn is_real(&self) -> bool {
        self.distribution.is_real
    }

    /// The folder behind a claim.
    pub fn claim(&self, name: &str) -> PathBuf {
        let folder = self.directory.path().join("claims").join(name);
        fs::create_dir_all(&folder).unwrap();
        folder
    }

    /// The files of an image, which a test may add to before a Pod starts.
    pub fn image(&self, reference: &str) -> PathBuf {
        let reference = reference.trim_start_matches("docker.io/");
        let root = self.directory.path().join("images").join(reference.replace('/', "_"));
        if !root.exists() && restic_image::is_named_by(reference) {
            restic_image::lay_out(&root);
        } else if !root.exists() {
            self.distribution.lay_out(&root, reference);
        }
        root
    }

    /// Makes the archive of an image name another version of Jenkins. It no longer boots.
    pub fn relabel(&self, reference: &str, version: &str) {
        self.distribution.relabel(&self.image(reference), version);
    }
}

impl Sandbox {
    /// Lays the volumes out. Nothing runs yet.
    pub fn new(machine: &Arc<Machine>, pod: &Value, objects: Objects<'_>) -> Self {
        let (machine, directory) = (machine.clone(), TempDir::new().unwrap());
        let declared = items(&pod["spec"]["containers"][0]["ports"]);
        let ports = declared.map(|port| port["containerPort"].as_u64().unwrap() as u16);
        let ports = ports
            .map(|port| (port, network::inbound(directory.path().join(format!("run/{port}")))));
        let account = [("namespace".into(), text(&pod["metadata"]["namespace"]).into())].into();
        let (pod, ports) = (pod.clone(), ports.collect());
        let mut sandbox = Self { machine, pod, ports, account, routes: Vec::new(), directory };
        sandbox.connect(Vec::new());
        sandbox.refresh_volumes(objects);
        sandbox
    }

    /// Lets the containers that start from now on reach these Services.
    pub(crate) fn connect(&mut self, mut routes: Vec<Route>) {
        routes.extend(self.machine.object_store.get().copied().map(|port| Route {
            names: "s3.test".into(),
            port: 9000,
            target: Box::new(move || Some(port)),
        }));
        let _ = fs::remove_dir_all(self.path("run/services"));
        let (services, tasks) = network::outbound(&self.path("run/services"), routes);
        let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
        fs::write(self.path("hosts"), format!("{HOSTS}{services}127.0.0.1 {host}")).unwrap();
        self.routes = tasks;
    }

    /// Gives the ServiceAccount's volume a token, and the API server's certificate.
    pub(crate) fn log_in(&mut self, token: &str, certificate: &str) {
        self.account
            .extend([("token".into(), token.into()), ("ca.crt".into(), certificate.into())]);
    }

    /// The port on this machine that leads to a declared port of the first container.
    pub fn port(&self, port: u16) -> Option<u16> {
        self.ports.get(&port).map(|(outer, _)| *outer)
    }

    /// What a container has printed in all of its runs.
    pub fn log(&self, container: &str) -> String {
        fs::read_to_string(self.path(&format!("{container}.log"))).unwrap_or_default()
    }

    /// Starts a container's own command.
    pub fn start(&self, container: &str, objects: Objects<'_>) -> Process {
        let declared = self.container(container);
        let is_agent = agent_image::is_named_by(text(&declared["image"]));
        let entry_point =
            json!([if is_agent { agent_image::ENTRY_POINT } else { "/usr/local/bin/jenkins.sh" }]);
        let command = declared.get("command").unwrap_or(&entry_point);
        let words = items(command).chain(items(&declared["args"])).map(text);
        // As the kubelet does with a reference to a variable that is escaped.
        let words = Vec::from_iter(words.map(|word| word.replace("$$", "$")));
        self.spawn(container, &Vec::from_iter(words.iter().map(String::as_str)), objects)
    }

    /// Starts any command as a container's main process.
    pub fn spawn(&self, container: &str, words: &[&str], objects: Objects<'_>) -> Process {
        let log = self.path(&format!("{container}.log"));
        let log = File::options().create(true).append(true).open(log).unwrap();
        let ports = items(&self.container(container)["ports"]);
        let ports: Vec<_> = ports.map(|port| port["containerPort"].to_string()).collect();
        let mut command = self.bubblewrap(container, objects);
        command.args(["--die-with-parent", "--"]);
        command.args(["bash", "-c", include_str!("main.sh"), "main.sh", &ports.join(" ")]);
        command.args(words).stdin(Stdio::piped()).stdout(log.try_clone().unwrap()).stderr(log);
        Process(command.spawn().expect("bwrap is on PATH: run `cargo xtask test`"))
    }

    /// To be completed with what to run among a container's files and variables.
    pub fn command(&self, container: &str, objects: Objects<'_>) -> Command {
        let mut command = self.bubblewrap(container, objects);
        // A build's step goes on in the background after the exec that started it has ended.
        let is_agent = agent_image::is_named_by(text(&self.container(container)["image"]));
        command.args((!is_agent).then_some("--die-with-parent")).arg("--");
        command
    }

    fn bubblewrap(&self, container: &str, objects: Objects<'_>) -> Command {
        let declared = self.container(container);
        let (image, layer) = (self.machine.image(text(&declared["image"])), self.path(container));
        fs::create_dir_all(layer.join("tmp")).unwrap();
        let contexts = [&declared["securityContext"], &self.pod["spec"]["securityContext"]];
        let user = contexts.iter().find_map(|it| it["runAsUser"].as_u64()).unwrap_or(1000);

        let mut bwrap = Command::new(image::find("bwrap"));
        bwrap.args(["--unshare-all", "--gid", "1000", "--uid"]);
        bwrap.arg(user.to_string()).arg("--bind").arg(&layer).arg("/");
        bwrap.args(["--proc", "/proc", "--chdir", "/"]);
        // `main.sh` listens on the ports of Services, which for the API server is 443.
        // `--dev` would put the process into a further user namespace, where this has no effect.
        bwrap.args(["--cap-drop", "ALL", "--cap-add", "CAP_NET_BIND_SERVICE"]);
        bwrap.args(["--tmpfs", "/dev"]);
        for device in ["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"] {
            bwrap.args(["--dev-bind", device, device]);
        }
        for (link, target) in [("fd", ""), ("stdin", "0"), ("stdout", "1"), ("stderr", "2")] {
            bwrap.args(["--symlink", &format!("/proc/self/fd/{target}"), &format!("/dev/{link}")]);
        }
        let is_agent = agent_image::is_named_by(text(&declared["image"]));
        image::mount(&mut bwrap, &image, is_agent);
        bwrap.arg("--ro-bind").arg(self.path("hosts")).arg("/etc/hosts");
        bwrap.arg("--bind").arg(self.path("run")).arg("/run/pod");
        bwrap.arg("--bind").arg(self.machine.update_center.folder()).arg("/run/outside");
        self.mount_volumes(&mut bwrap, declared);
        if declared["securityContext"]["readOnlyRootFilesystem"] == true {
            bwrap.args(["--remount-ro", "/"]);
        }
        bwrap.env_clear().envs(image::VARIABLES);
        if is_agent {
            bwrap.env("HOME", agent_image::HOME).env_remove("JENKINS_HOME");
        } else if self.account.contains_key("token") {
            bwrap
                .env("KUBERNETES_SERVICE_HOST", API_SERVER_NAMES[0])
                .env("KUBERNETES_SERVICE_PORT", "443");
        }
        bwrap.envs(volumes::variables(declared, &self.pod, objects));
        bwrap
    }

    fn container(&self, name: &str) -> &Value {
        let lists = ["containers", "initContainers"].map(|key| &self.pod["spec"][key]);
        lists.into_iter().flat_map(items).find(|it| it["name"] == name).unwrap()
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.directory.path().join(relative)
    }
}

impl Process {
    /// Sends SIGTERM, by way of `main.sh`.
    pub fn terminate(&mut self) {
        self.0.stdin.take();
    }

    /// `None` while it runs.
    pub fn exit_code(&mut self) -> Option<i32> {
        Some(self.0.try_wait().unwrap()?.code().unwrap_or(137))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
