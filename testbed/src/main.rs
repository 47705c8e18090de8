//! Starts a test cluster, prints the path of its kubeconfig, and runs until standard input closes.

use jenkube_testbed::{ControlPlane, Kubelet};

fn main() {
    let cluster = ControlPlane::start();
    cluster.start_controllers();
    let _kubelet = Kubelet::start(&cluster);
    println!("{}", cluster.kubeconfig().display());
    std::io::stdin().lines().for_each(drop);
}
