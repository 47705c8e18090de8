//! The core within a process: natively, in Node and in Chromium.

use std::process::{Command, Stdio};

use jenkube::{Decision, Format, Options, Snapshot, Source};
use jenkube_testbed::{ControlPlane, Kubelet, project_path};
use serde_json::{Map, Value};

use crate::measure::{Budget, jenkube, medians, report};
use crate::specs::{self, TYPICAL};

const RUNS: usize = 5001;

fn to_yaml(spec: &str) {
    let listing =
        jenkube::render_as(Format::Yaml, &[Source::new("spec", spec)], &Options::default());
    assert!(listing.diagnostics.is_empty() && !listing.to_string().is_empty());
}

fn decide(spec: &str, snapshot: &Snapshot, expected: Decision) {
    let planned = jenkube::plan(&[Source::new("spec", spec)], snapshot, &Options::default());
    assert_eq!(planned.plans[0].pod.decision, expected);
}

/// The figures that a script in `js/bench/` prints.
fn node(script: &str) -> Map<String, Value> {
    let mut node = Command::new("node");
    node.arg(format!("bench/{script}")).current_dir(project_path("js")).stderr(Stdio::inherit());
    serde_json::from_slice(&node.output().unwrap().stdout).expect("the script failed")
}

pub(crate) fn render() {
    let [seconds] = medians(RUNS, [&|| to_yaml(TYPICAL)]);
    let figures = node("render.js");
    let [wasm, bytes] = ["microseconds", "gzipped"].map(|name| figures[name].as_f64().unwrap());
    report("text to YAML, native", seconds * 1e6, "µs", Budget::AtMost(400.0));
    report("text to YAML and objects, wasm in Node", wasm, "µs", Budget::AtMost(3000.0));
    report("the module, gzipped", bytes / 1e3, "KB", Budget::AtMost(750.0));
}

pub(crate) fn plan() {
    let live = Source::new("live", live_state());
    let (snapshot, edited) = (Snapshot::from_live(&live), TYPICAL.replace("2.528.3", "2.541.1"));
    let [keep, recreate, read] = medians(
        RUNS,
        [
            &|| decide(TYPICAL, &snapshot, Decision::Keep),
            &|| decide(&edited, &snapshot, Decision::Recreate),
            &|| drop(Snapshot::from_live(&live)),
        ],
    );
    report("spec to plan, nothing to do", keep * 1e6, "µs", Budget::AtMost(1000.0));
    report("spec to plan, a new image", recreate * 1e6, "µs", Budget::AtMost(1000.0));
    report("reading that state from kubectl's YAML", read * 1e6, "µs", Budget::None);
}

/// All that `apply` leaves in a real cluster.
fn live_state() -> String {
    let cluster = ControlPlane::start();
    cluster.start_controllers();
    let _kubelet = Kubelet::start(&cluster);
    let spec = cluster.write("spec", TYPICAL);
    let applied = jenkube().arg("apply").arg(spec).env("KUBECONFIG", cluster.kubeconfig()).output();
    assert!(applied.as_ref().unwrap().status.success(), "{applied:?}");
    let kinds =
        "pods,statefulsets,pvc,services,configmaps,secrets,serviceaccounts,roles,rolebindings";
    cluster.kubectl(&["get", kinds, "--output=yaml"], "")
}

pub(crate) fn growth() {
    let [small, large] = [50, 500].map(specs::grown);
    let [few, many] = medians(101, [&|| to_yaml(&small), &|| to_yaml(&large)]);
    compare("render", few, many);
    // Every variable is edited.
    let replan = |spec: &str| {
        let earlier = Snapshot::from_spec(&Source::new("earlier", spec), &Options::default());
        let edited = spec.replace("\"x\"", "\"y\"");
        move || decide(&edited, &earlier, Decision::Recreate)
    };
    let [few, many] = medians(101, [&replan(&small), &replan(&large)]);
    compare("plan", few, many);
}

fn compare(operation: &str, few: f64, many: f64) {
    report(
        &format!("{operation}, 50 plugins, variables and volumes"),
        few * 1e3,
        "ms",
        Budget::None,
    );
    report(&format!("{operation}, 500 of each"), many * 1e3, "ms", Budget::None);
    report("  times as long", many / few, "×", Budget::AtMost(12.0));
}

pub(crate) fn preview() {
    for (view, time) in node("keystrokes.js") {
        let what = format!("keystroke to {view}, 95th percentile");
        report(&what, time.as_f64().unwrap(), "ms", Budget::AtMost(30.0));
    }
}
