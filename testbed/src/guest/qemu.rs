//! Makes the guest's disk and initramfs, and runs it. Its network leads to the three servers that are
//! named here, and nowhere else.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use super::tree::Tree;
use super::{VOLUMES, debian, output};
use crate::{listen, project_path};

/// This is the cluster IP of the Service `kubernetes`, so Pods reach it without kube-proxy.
pub(super) const API_SERVER: &str = "10.0.0.1";
const REGISTRY: &str = "10.0.0.2";
pub(super) const UPDATE_CENTER: &str = "10.0.0.3";
/// `node.sh` gives the guest this address.
const GUEST: &str = "10.0.255.15";
/// Each module comes after those that it needs.
const MODULES: [&str; 6] =
    ["virtio_blk", "failover", "net_failover", "virtio_net", "overlay", "veth"];
/// A panic ends QEMU. The other options turn off what is dear under emulation: timers, a clock
/// that is a device, hardening, and random addresses, for which QEMU translates a program anew.
const KERNEL_OPTIONS: &str = "console=ttyS0 quiet panic=-1 highres=off preempt=none nowatchdog \
    tsc=reliable mitigations=off init_on_alloc=0 audit=0 apparmor=0 norandmaps";

/// The ports on loopback, and the socket, to which the guest's connections lead.
pub(super) struct Servers {
    pub(super) api_server: u16,
    pub(super) registry: u16,
    pub(super) update_center: Option<PathBuf>,
}

/// The guest is killed when this is dropped.
pub(super) struct Qemu {
    process: Child,
    /// This file has the logs of the kernel, containerd and the kubelet.
    pub(super) console: PathBuf,
}

impl Qemu {
    pub(super) fn start(folder: &Path, kubeconfig: &Path, servers: &Servers) -> Self {
        let initramfs = initramfs(&Tree::new(folder.join("initramfs")), kubeconfig);
        fs::write(folder.join("initramfs.cpio"), initramfs).unwrap();
        let mut mke2fs = Command::new("mke2fs");
        mke2fs.args(["-q", "-t", "ext4", "-O", "^has_journal", "-d"]).arg(debian("node"));
        output(mke2fs.arg(folder.join("disk")).arg("16G"));

        let (_, kubelet_port) = listen();
        // The kernel hands the words that it does not know to init, as variables.
        let options = format!("{KERNEL_OPTIONS} kubelet_port={kubelet_port} volumes={VOLUMES}");
        let mut qemu = Command::new("qemu-system-x86_64");
        qemu.args(["-accel", "tcg,tb-size=1024", "-cpu", "Nehalem", "-smp", "1", "-m", "6G"]);
        qemu.args(["-nodefaults", "-no-reboot", "-display", "none", "-serial", "file:console"]);
        qemu.arg("-kernel").arg(node_file("boot", "vmlinuz-*"));
        qemu.args(["-initrd", "initramfs.cpio", "-append", &options]);
        qemu.args(["-drive", "file=disk,format=raw,if=virtio,cache=unsafe"]);
        qemu.args(["-netdev", &network(kubelet_port, servers)]);
        qemu.args(["-device", "virtio-net-pci,netdev=only,romfile="]);
        let process = qemu.current_dir(folder).stdin(Stdio::null()).spawn().unwrap();
        Self { process, console: folder.join("console") }
    }

    pub(super) fn is_running(&mut self) -> bool {
        self.process.try_wait().unwrap().is_none()
    }
}

impl Drop for Qemu {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// With `restrict=on`, QEMU drops every packet that none of the forwards takes.
fn network(kubelet_port: u16, servers: &Servers) -> String {
    // Only a forward to a command takes more than one connection.
    let forward =
        |from: String, to: String| format!("guestfwd=tcp:{from}-cmd:socat -lf/dev/null - {to}");
    let mut options = vec![
        "user,id=only,restrict=on,ipv6=off,net=10.0.0.0/16,host=10.0.255.2,dns=10.0.255.3".into(),
        format!("hostfwd=tcp:127.0.0.1:{kubelet_port}-{GUEST}:{kubelet_port}"),
        forward(format!("{API_SERVER}:443"), format!("TCP:127.0.0.1:{}", servers.api_server)),
        forward(format!("{REGISTRY}:80"), format!("TCP:127.0.0.1:{}", servers.registry)),
    ];
    if let Some(socket) = &servers.update_center {
        options.push(forward(format!("{UPDATE_CENTER}:80"), format!("UNIX:{}", socket.display())));
    }
    options.join(",")
}

/// It has the kernel's modules, and in `etc/` the files that its init copies to the disk.
fn initramfs(tree: &Tree, kubeconfig: &Path) -> Vec<u8> {
    let busybox = debian("node").join("usr/bin/busybox");
    tree.copy("busybox", &busybox);
    for (index, name) in MODULES.iter().enumerate() {
        let packed = node_file("usr/lib/modules", &format!("{name}.ko.xz"));
        let module = output(Command::new(&busybox).arg("xzcat").arg(packed));
        tree.write(&format!("modules/{index}-{name}.ko"), module);
    }
    for (name, path) in [
        ("init.sh", "init"),
        ("node.sh", "etc/node.sh"),
        ("containerd.toml", "etc/containerd/config.toml"),
        ("network.json", "etc/cni/net.d/pods.conflist"),
        ("kubelet.yaml", "etc/kubernetes/kubelet.yaml"),
    ] {
        tree.copy(path, Path::new(&project_path(&format!("testbed/guest/{name}"))));
    }
    tree.copy("etc/kubernetes/kubeconfig", kubeconfig);
    for host in ["docker.io", "registry.test"] {
        let settings = format!("server = \"http://{REGISTRY}\"\n[host.\"http://{REGISTRY}\"]\n");
        tree.write(&format!("etc/containerd/hosts/{host}/hosts.toml"), settings);
    }
    let pack = "./busybox find . | ./busybox cpio -o -H newc";
    output(Command::new("sh").args(["-c", pack]).current_dir(&tree.root))
}

/// Finds a file of the kernel's package, whose paths have the kernel's version in them.
fn node_file(folder: &str, pattern: &str) -> PathBuf {
    let mut find = Command::new("find");
    let found = output(find.arg(debian("node").join(folder)).args(["-name", pattern]));
    let found = String::from_utf8(found).unwrap();
    found.lines().next().unwrap_or_else(|| panic!("the kernel's package lacks {pattern}")).into()
}
