//! `jenkube run` with many resources, on a real API server.
//!
//! `JENKUBE_BENCH_RESOURCES` says how many.

use std::fs::{self, File};
use std::process::Child;
use std::thread::sleep;
use std::time::{Duration, Instant};

use jenkube_testbed::{ControlPlane, Kubelet};
use serde_json::{Value, json};

use crate::measure::{Budget, jenkube, report};
use crate::specs;

const RESOURCES: &str = "/apis/jenkins.io/v1alpha2/namespaces/build/jenkins";
/// The controller looks at each resource every 5 minutes.
const REST: Duration = Duration::from_secs(310);
const PATIENCE: Duration = Duration::from_secs(3600);
const EDITS: usize = 100;

struct Controller(Child);

impl Controller {
    fn start(cluster: &ControlPlane) -> Self {
        let mut command = jenkube();
        command.args(["run", "--listen=127.0.0.1:0", "--log-format=json"]).env_clear();
        command.env("KUBECONFIG", cluster.kubeconfig());
        Self(command.stderr(File::create(cluster.path("controller.log")).unwrap()).spawn().unwrap())
    }

    /// Its peak memory in MiB. It gives up its Lease, so that the next need not wait.
    fn stop(mut self) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.id())).unwrap();
        let peak = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1).unwrap();
        std::process::Command::new("kill").arg(self.0.id().to_string()).status().unwrap();
        self.0.wait().unwrap();
        peak.parse::<f64>().unwrap() / 1024.0
    }
}

impl Drop for Controller {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The controller's requests, from the audit log. Those for its Lease, and watches, are left out.
#[derive(Clone, Copy, Default)]
struct Requests {
    /// Of a whole kind, as a watch begins with. Each page counts.
    lists: f64,
    discovery: f64,
    reads: f64,
    writes: f64,
    /// Each runs a script in Jenkins.
    execs: f64,
}

impl Requests {
    fn since(cluster: &ControlPlane, seen: &mut usize) -> Self {
        let mut counts = Self::default();
        for event in cluster.audit_log().skip(*seen) {
            *seen += 1;
            let is_paged = event["requestURI"].as_str().is_some_and(|it| it.contains("limit="));
            match event["verb"].as_str() {
                _ if event["objectRef"]["name"] == "jenkube" => {}
                Some("watch") => {}
                _ if event["objectRef"].is_null() => counts.discovery += 1.0,
                // An exec is logged when it starts and when it ends.
                _ if event["stage"] == "ResponseStarted" => {}
                _ if event["objectRef"]["subresource"] == "exec" => counts.execs += 1.0,
                Some("list") if is_paged => counts.lists += 1.0,
                Some("get" | "list") => counts.reads += 1.0,
                _ => counts.writes += 1.0,
            }
        }
        counts
    }
}

pub(crate) fn many_resources() {
    let count = std::env::var("JENKUBE_BENCH_RESOURCES").map_or(5000, |it| it.parse().unwrap());
    let each = |total: f64| total / count as f64;
    let cluster = ControlPlane::start();
    cluster.install_crds(&jenkube::crd());
    cluster.start_controllers();
    let kubelet = Kubelet::for_a_fleet(&cluster);
    create_resources(&cluster, count);
    let mut seen = 0;

    let started = Instant::now();
    let controller = Controller::start(&cluster);
    wait_until_ready(&cluster, count);
    report(
        &format!("until all {count} are ready"),
        started.elapsed().as_secs_f64(),
        "s",
        Budget::None,
    );
    assert_eq!(kubelet.started("build").len(), count);
    let installing = Requests::since(&cluster, &mut seen);
    report("reads for each until then", each(installing.reads), "", Budget::None);
    report("writes for each until then", each(installing.writes), "", Budget::None);
    report("scripts in each Jenkins until then", each(installing.execs), "", Budget::None);
    let first_peak = controller.stop();

    Requests::since(&cluster, &mut seen);
    let started = Instant::now();
    let controller = Controller::start(&cluster);
    wait_until_ready(&cluster, count);
    report(
        "a new controller, until it has seen all",
        started.elapsed().as_secs_f64(),
        "s",
        Budget::None,
    );
    let starting = Requests::since(&cluster, &mut seen);
    report("its pages of lists", starting.lists, "", Budget::None);
    report(
        "its other reads, and its writes",
        starting.reads + starting.writes + starting.execs,
        "",
        Budget::AtMost(0.0),
    );

    sleep(REST);
    let resting = Requests::since(&cluster, &mut seen);
    let requests = resting.lists + resting.reads + resting.writes + resting.execs;
    report("requests for each in 5 minutes at rest", each(requests), "", Budget::AtMost(0.0));
    report("requests for APIs that are not served", resting.discovery, "", Budget::None);

    let mut delays: Vec<_> = (0..EDITS)
        .map(|index| first_write_after_an_edit(&cluster, index * count / EDITS))
        .collect();
    delays.sort_by(f64::total_cmp);
    report("from an edit to its first write, median", delays[EDITS / 2], "s", Budget::None);
    report("at the 99th percentile", delays[EDITS * 99 / 100 - 1], "s", Budget::AtMost(1.0));
    report("peak memory", first_peak.max(controller.stop()), "MiB", Budget::AtMost(250.0));
}

/// Not with kubectl, which sends five requests a second.
fn create_resources(cluster: &ControlPlane, count: usize) {
    let typical = [jenkube::Source::new("typical", specs::TYPICAL)];
    let mut resource = jenkube::convert(&typical, &Default::default()).manifests.remove(0);
    for index in 0..count {
        resource["metadata"]["name"] = format!("ci-{index}").into();
        cluster.api.request("POST", RESOURCES, "application/json", &resource).unwrap();
    }
}

/// By the controller's metrics, which cost the API server nothing.
fn wait_until_ready(cluster: &ControlPlane, count: usize) {
    let config = ureq::Agent::config_builder().timeout_global(Some(Duration::from_secs(30)));
    let http: ureq::Agent = config.proxy(None).build().into();
    let ready = || {
        let log = cluster.read("controller.log");
        let first: Value = serde_json::from_str(log.lines().next()?).ok()?;
        let mut metrics =
            http.get(format!("http://{}/metrics", first["address"].as_str()?)).call().ok()?;
        let metrics = metrics.body_mut().read_to_string().ok()?;
        Some(
            metrics
                .lines()
                .filter(|it| it.starts_with("jenkube_ready{") && it.ends_with(" 1"))
                .count(),
        )
    };
    let started = Instant::now();
    while ready() != Some(count) {
        let log = cluster.read("controller.log");
        let has_ended = log.lines().last().is_some_and(|line| line.starts_with("error:"));
        assert!(!has_ended && started.elapsed() < PATIENCE, "{log}");
        sleep(Duration::from_secs(1));
    }
}

/// Seconds until the Service has the annotation that the edit gives it.
fn first_write_after_an_edit(cluster: &ControlPlane, index: usize) -> f64 {
    let name = format!("ci-{index}");
    let edit = json!({ "spec": { "service": { "annotations": { "edited": "yes" } } } });
    cluster.api.patch(&format!("{RESOURCES}/{name}"), &edit).unwrap();
    let started = Instant::now();
    let service = format!("/api/v1/namespaces/build/services/jenkins-operator-http-{name}");
    while cluster.api.get(&service)["metadata"]["annotations"]["edited"].is_null() {
        assert!(started.elapsed() < PATIENCE, "{name} is never edited");
        sleep(Duration::from_millis(20));
    }
    started.elapsed().as_secs_f64()
}
