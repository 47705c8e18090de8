//! Runs a Pod's containers as plain processes, each with its volumes at their real paths.
//!
//! Bubblewrap gives each its own files, user and network. That network leads to the test's
//! update center and nowhere else.

mod archive;
mod image;
mod stand_in;
mod update_center;
mod volumes;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;

pub use self::archive::{manifest_value, stub};
pub use self::image::Distribution;
pub use self::update_center::UpdateCenter;
pub use self::volumes::Objects;
pub(crate) use self::volumes::volume_files;
use crate::{Task, items, listen, text};

/// What every Pod of a test shares: the images, the update center and the claims.
pub struct Machine {
    /// It starts with the plugins of the distribution.
    pub update_center: UpdateCenter,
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
}

/// A container's main process. It is killed when this is dropped.
pub struct Process(Child);

impl Machine {
    /// With no claim yet.
    pub fn new(distribution: &'static Distribution) -> Arc<Self> {
        let directory = TempDir::new().unwrap();
        let update_center = UpdateCenter::start(directory.path().join("outside"));
        distribution.plugins().for_each(|archive| update_center.publish(archive));
        Arc::new(Self { update_center, distribution, directory })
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
        if !root.exists() {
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
        let ports = ports.map(|port| (port, bridge(directory.path().join(format!("run/{port}")))));
        let sandbox = Self { machine, pod: pod.clone(), ports: ports.collect(), directory };
        fs::create_dir(sandbox.path("run")).unwrap();
        sandbox.refresh_volumes(objects);
        sandbox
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
        let entry_point = json!(["/usr/local/bin/jenkins.sh"]);
        let command = declared.get("command").unwrap_or(&entry_point);
        let words = items(command).chain(items(&declared["args"])).map(text);
        self.spawn(container, &words.collect::<Vec<_>>(), objects)
    }

    /// Starts any command as a container's main process.
    pub fn spawn(&self, container: &str, words: &[&str], objects: Objects<'_>) -> Process {
        let log = self.path(&format!("{container}.log"));
        let log = File::options().create(true).append(true).open(log).unwrap();
        let ports = items(&self.container(container)["ports"]);
        let ports: Vec<_> = ports.map(|port| port["containerPort"].to_string()).collect();
        let mut command = self.command(container, objects);
        command.args(["bash", "-c", include_str!("main.sh"), "main.sh", &ports.join(" ")]);
        command.args(words).stdin(Stdio::piped()).stdout(log.try_clone().unwrap()).stderr(log);
        Process(command.spawn().expect("bwrap is on PATH: run `cargo xtask test`"))
    }

    /// To be completed with what to run among a container's files and variables.
    pub fn command(&self, container: &str, objects: Objects<'_>) -> Command {
        let declared = self.container(container);
        let (image, layer) = (self.machine.image(text(&declared["image"])), self.path(container));
        fs::create_dir_all(layer.join("tmp")).unwrap();
        let contexts = [&declared["securityContext"], &self.pod["spec"]["securityContext"]];
        let user = contexts.iter().find_map(|it| it["runAsUser"].as_u64()).unwrap_or(1000);

        let mut bwrap = Command::new(image::find("bwrap"));
        bwrap.args(["--unshare-all", "--die-with-parent", "--gid", "1000", "--uid"]);
        bwrap.arg(user.to_string()).arg("--bind").arg(&layer).arg("/");
        bwrap.args(["--proc", "/proc", "--dev", "/dev", "--chdir", "/"]);
        image::mount(&mut bwrap, &image);
        bwrap.arg("--bind").arg(self.path("run")).arg("/run/pod");
        bwrap.arg("--bind").arg(self.machine.update_center.folder()).arg("/run/outside");
        self.mount_volumes(&mut bwrap, declared);
        if declared["securityContext"]["readOnlyRootFilesystem"] == true {
            bwrap.args(["--remount-ro", "/"]);
        }
        bwrap.env_clear().envs(image::VARIABLES).envs(volumes::variables(declared, objects));
        bwrap.arg("--");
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

/// A port on loopback that leads to a Unix socket.
fn bridge(socket: PathBuf) -> (u16, Task) {
    let (listener, port) = listen();
    let serving = async move {
        while let Ok((mut outer, _)) = listener.accept().await {
            let socket = socket.clone();
            tokio::spawn(async move {
                let mut inner = tokio::net::UnixStream::connect(socket).await?;
                tokio::io::copy_bidirectional(&mut outer, &mut inner).await
            });
        }
    };
    (port, Task::spawn(serving))
}
