//! How long Jenkins does not answer during a plugin edit, with the rehearsal and without.

use std::thread::sleep;
use std::time::{Duration, Instant};

use jenkube_testbed::sandbox::{Distribution, Machine};
use jenkube_testbed::{ControlPlane, Kubelet};

use crate::measure::{Budget, jenkube, report, run};

const EDITS: [(&str, &str); 2] = [
    ("one plugin", "matrix-auth"),
    ("four, with what they need", "git, job-dsl, kubernetes, workflow-job"),
];

pub(crate) fn plugin_edit() {
    for (what, plugins) in EDITS {
        let [with, without] = ["Auto", "Never"].map(|rehearsal| downtime(plugins, rehearsal));
        report(&format!("adding {what}: rehearsed"), with, "s", Budget::None);
        report("with `rehearsal: Never`", without, "s", Budget::None);
        report("the first, of the second", 100.0 * with / without, "%", Budget::AtMost(100.0));
    }
}

/// Seconds from the old Jenkins' last answer to the new one's first.
fn downtime(plugins: &str, rehearsal: &str) -> f64 {
    let cluster = ControlPlane::start();
    cluster.start_controllers();
    let cache = std::env::current_exe().unwrap().with_file_name("jenkins");
    let machine = Machine::new(Distribution::get(cache.to_str().unwrap()));
    let kubelet = Kubelet::on(&cluster, Some(machine.clone()));
    let apply = |plugins: &str| {
        let spec = format!(
            "{{apiVersion: jenkins.io/v1alpha2, kind: Jenkins, metadata: {{name: ci, namespace: build}},
              spec: {{lifecycle: {{rehearsal: {rehearsal}}},
                     master: {{basePlugins: [configuration-as-code], plugins: [{plugins}]}}}}}}"
        );
        let mut command = jenkube();
        command.args(["apply", "--yes", "--kubeconfig"]).arg(cluster.kubeconfig());
        run(command.arg(cluster.write("spec", &spec)).stderr(std::process::Stdio::null()));
    };
    apply("");
    machine.update_center.state().delay = Duration::from_millis(200);

    let mut last_answer = Instant::now();
    let mut longest_gap = Duration::ZERO;
    std::thread::scope(|scope| {
        let editing = scope.spawn(|| apply(plugins));
        while !editing.is_finished() {
            if answers(&kubelet) {
                longest_gap = longest_gap.max(last_answer.elapsed());
                last_answer = Instant::now();
            }
            sleep(Duration::from_millis(100));
        }
    });
    assert_eq!(kubelet.started("build").len(), 2, "the edit restarts Jenkins once");
    longest_gap.max(last_answer.elapsed()).as_secs_f64()
}

fn answers(kubelet: &Kubelet) -> bool {
    let port = kubelet.sandbox("build", "jenkins-ci-0").and_then(|pod| pod.port(8080));
    let client: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    port.is_some_and(|port| client.get(format!("http://127.0.0.1:{port}/login")).call().is_ok())
}
