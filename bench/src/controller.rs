//! `jenkube run` and `jenkube status -A` with many resources, on a real API server.
//!
//! `JENKUBE_BENCH_RESOURCES` says how many.

use std::fs::{self, File};
use std::ops::Range;
use std::process::Child;
use std::thread::sleep;
use std::time::{Duration, Instant};

use jenkube_testbed::jenkins::Fault;
use jenkube_testbed::{ControlPlane, Kubelet, controller_page};
use serde_json::{Value, json};

use crate::measure::{Budget, jenkube, medians, report};
use crate::specs;

const PER_NAMESPACE: usize = 10;
/// `status -A` is timed once there are this many.
const LISTED: usize = 500;
/// The controller looks at each resource every 5 minutes.
const REST: Duration = Duration::from_secs(310);
const PATIENCE: Duration = Duration::from_secs(3600);
const EDITS: usize = 100;

struct Controller(Child);

impl Controller {
    fn start(cluster: &ControlPlane) -> Self {
        let mut command = jenkube();
        command.args(["run", "-A", "--listen=127.0.0.1:0", "--log-format=json"]).env_clear();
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

/// The controller's requests, from the audit log. A watch counts as one.
#[derive(Clone, Copy, Default)]
struct Requests {
    /// Of a whole kind, as a watch begins with. Each page counts.
    lists: f64,
    discovery: f64,
    reads: f64,
    writes: f64,
    /// Each runs a script in Jenkins.
    execs: f64,
    /// Those for the Lease, and watches.
    upkeep: f64,
}

impl Requests {
    fn since(cluster: &ControlPlane, seen: &mut usize) -> Self {
        let mut counts = Self::default();
        for event in cluster.audit_log().skip(*seen) {
            *seen += 1;
            let is_paged = event["requestURI"].as_str().is_some_and(|it| it.contains("limit="));
            match event["verb"].as_str() {
                // An exec or a watch is logged when it starts and when it ends.
                _ if event["stage"] == "ResponseStarted" => {}
                _ if event["objectRef"]["name"] == "jenkube-all-namespaces" => counts.upkeep += 1.0,
                Some("watch") => counts.upkeep += 1.0,
                _ if event["objectRef"].is_null() => counts.discovery += 1.0,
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
    let count: usize =
        std::env::var("JENKUBE_BENCH_RESOURCES").map_or(5000, |it| it.parse().unwrap());
    let each = |total: f64| total / count.saturating_sub(LISTED) as f64;
    let cluster = ControlPlane::start();
    cluster.install_crds(&jenkube::crd());
    cluster.start_controllers();
    let kubelet = Kubelet::for_a_fleet(&cluster);
    create(&cluster, "/api/v1/namespaces", &json!({ "metadata": { "name": "jenkube-system" } }));
    let mut seen = 0;

    let listed = count.min(LISTED);
    create_resources(&cluster, 0..listed);
    let controller = Controller::start(&cluster);
    wait_until_ready(&cluster, listed);
    status_of_all(&cluster, &kubelet, listed);
    Requests::since(&cluster, &mut seen);
    if count == listed {
        return;
    }

    let started = Instant::now();
    create_resources(&cluster, listed..count);
    wait_until_ready(&cluster, count);
    report(
        &format!("until all {count} are ready"),
        started.elapsed().as_secs_f64(),
        "s",
        Budget::None,
    );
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
        starting.reads + starting.writes,
        "",
        Budget::AtMost(0.0),
    );

    sleep(REST);
    let resting = Requests::since(&cluster, &mut seen);
    let others =
        resting.lists + resting.reads + resting.writes + resting.discovery + resting.upkeep;
    let rate = |requests: f64| requests / REST.as_secs_f64();
    report("requests in a second at rest", rate(resting.execs + others), "", Budget::AtMost(3.0));
    report("of those, questions to Jenkins", rate(resting.execs), "", Budget::None);
    report("and for the Lease and the watches", rate(resting.upkeep), "", Budget::None);

    let mut delays: Vec<_> = (0..EDITS)
        .map(|index| first_write_after_an_edit(&cluster, index * count / EDITS))
        .collect();
    delays.sort_by(f64::total_cmp);
    report("from an edit to its first write, median", delays[EDITS / 2], "s", Budget::None);
    report("at the 99th percentile", delays[EDITS * 99 / 100 - 1], "s", Budget::AtMost(1.0));
    report("peak memory", first_peak.max(controller.stop()), "MiB", Budget::AtMost(250.0));
}

/// Each run has to list all as ready, but for the one that hangs.
fn status_of_all(cluster: &ControlPlane, kubelet: &Kubelet, count: usize) {
    let lists_as_ready = |expected: usize| {
        let table =
            jenkube().args(["status", "-A", "--kubeconfig"]).arg(cluster.kubeconfig()).output();
        let table = String::from_utf8(table.unwrap().stdout).unwrap();
        assert_eq!(
            table.lines().filter(|line| line.contains(" yes ")).count(),
            expected,
            "{table}"
        );
    };
    let [seconds] = medians(3, [&|| lists_as_ready(count)]);
    report(&format!("status -A of {count}"), seconds, "s", Budget::AtMost(10.0));
    let hanging = kubelet.jenkins(&namespace(0), "ci-0");
    hanging.state().fault = Some(Fault::Silent);
    let [seconds] = medians(3, [&|| lists_as_ready(count - 1)]);
    report("the same while one Jenkins hangs", seconds, "s", Budget::AtMost(10.0));
    hanging.state().fault = None;
}

fn namespace(index: usize) -> String {
    format!("team-{}", index / PER_NAMESPACE)
}

fn resources(index: usize) -> String {
    format!("/apis/jenkins.io/v1alpha2/namespaces/{}/jenkins", namespace(index))
}

/// Not with kubectl, which sends five requests a second.
fn create(cluster: &ControlPlane, collection: &str, object: &Value) {
    cluster.api.request("POST", collection, "application/json", object).unwrap();
}

fn create_resources(cluster: &ControlPlane, indices: Range<usize>) {
    let typical = [jenkube::Source::new("typical", specs::TYPICAL)];
    let mut resource = jenkube::convert(&typical, &Default::default()).manifests.remove(0);
    for index in indices {
        if index % PER_NAMESPACE == 0 {
            create(
                cluster,
                "/api/v1/namespaces",
                &json!({ "metadata": { "name": namespace(index) } }),
            );
        }
        resource["metadata"] = json!({ "name": format!("ci-{index}") });
        create(cluster, &resources(index), &resource);
    }
}

/// By the controller's metrics, which cost the API server nothing.
fn wait_until_ready(cluster: &ControlPlane, count: usize) {
    let ready = || {
        let metrics = controller_page(&cluster.read("controller.log"), "/metrics")?;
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
    cluster.api.patch(&format!("{}/{name}", resources(index)), &edit).unwrap();
    let started = Instant::now();
    let service =
        format!("/api/v1/namespaces/{}/services/jenkins-operator-http-{name}", namespace(index));
    while cluster.api.get(&service)["metadata"]["annotations"]["edited"].is_null() {
        assert!(started.elapsed() < PATIENCE, "{name} is never edited");
        sleep(Duration::from_millis(20));
    }
    started.elapsed().as_secs_f64()
}
