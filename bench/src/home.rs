//! `jenkube apply` carries a large home over to a claim, through a real API server.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use jenkube_testbed::{ControlPlane, Kubelet};

use crate::measure::{Budget, jenkube, peak_memory, report, run};
use crate::specs::TYPICAL;

const FILES: usize = 100_000;
const BYTES: usize = 2_000_000_000;

pub(crate) fn carry_over() {
    let cluster = ControlPlane::start();
    cluster.start_controllers();
    let kubelet = Kubelet::start(&cluster);
    let apply = |spec: &str| {
        let mut command = jenkube();
        command.args(["apply", "--yes", "--kubeconfig"]).arg(cluster.kubeconfig());
        command.arg(cluster.write("spec", spec));
        command
    };
    run(&mut apply(&TYPICAL.replace("  master:\n", "  master:\n    homeVolume: {emptyDir: {}}\n")));
    let old = kubelet.home(&kubelet.started("build")[0]);
    fill(&old);

    let started = Instant::now();
    let memory = peak_memory(&apply(TYPICAL));
    report("apply, with 2 GB in 100,000 files", started.elapsed().as_secs_f64(), "s", Budget::None);
    report("peak memory", memory, "MiB", Budget::AtMost(100.0));
    let new = kubelet.home(&kubelet.started("build")[1]);
    assert_ne!(old, new);
    run(Command::new("diff").args(["--recursive", "--exclude=.jenkube*"]).args([old, new]));
}

fn fill(home: &Path) {
    for file in 0..FILES {
        let folder = home.join(format!("jobs/{}/builds/{}", file / 1000, file / 10));
        fs::create_dir_all(&folder).unwrap();
        let content = format!("{file:09}\n").repeat(BYTES / FILES / 10);
        fs::write(folder.join(format!("{file}.log")), content).unwrap();
    }
}
