//! What jenkube's scripts add to a restart in which nothing has changed, and how soon a build gets its agent.

use std::fs;
use std::sync::Arc;
use std::time::Instant;

use jenkube_testbed::sandbox::{Distribution, Machine, Sandbox};
use jenkube_testbed::{ControlPlane, Kubelet, wait_until};
use serde_json::Value;

use crate::measure::{Budget, jenkube, medians, report, run};

const CONTAINER: &str = "jenkins-master";
/// The script waits for the end of the start. A new job is tied to the built-in node until its label is cleared.
const QUEUES_A_BUILD: &str = "Thread.start {
    while (Jenkins.get().initLevel != hudson.init.InitMilestone.COMPLETED) { sleep 50 }
    hudson.security.ACL.impersonate(hudson.security.ACL.SYSTEM)
    FreeStyleProject job = Jenkins.get().createProject(FreeStyleProject, 'a')
    job.assignedLabel = null
    job.scheduleBuild2(0)
    System.out.println 'The build is queued.'
}";

pub(crate) fn real_machine() -> Arc<Machine> {
    let cache = std::env::current_exe().unwrap().with_file_name("jenkins");
    let machine = Machine::new(Distribution::get(cache.to_str().unwrap()));
    assert!(machine.is_real(), "this benchmark needs a real Jenkins in JENKUBE_TEST_JENKINS");
    machine
}

pub(crate) fn apply(cluster: &ControlPlane, fields: &str, flags: &[&str]) {
    let spec = format!(
        "{{apiVersion: jenkins.io/v1alpha2, kind: Jenkins, metadata: {{name: ci, namespace: build}}, spec: {{{fields}}}}}"
    );
    let mut command = jenkube();
    command.args(["apply", "--yes"]).args(flags).arg("--kubeconfig").arg(cluster.kubeconfig());
    run(command.arg(cluster.write("spec", &spec)).stderr(std::process::Stdio::null()));
}

/// The build asks for no label, and is queued as soon as Jenkins has started.
pub(crate) fn first_build() {
    let cluster = ControlPlane::start();
    cluster.start_controllers();
    let kubelet = Kubelet::on(&cluster, Some(real_machine()));
    let scripts = serde_json::json!({ "inline": { "build.groovy": QUEUES_A_BUILD } });
    apply(&cluster, &format!("groovyScripts: {scripts}"), &["--no-wait"]);
    let log =
        || kubelet.sandbox("build", "jenkins-ci-0").map(|it| it.log(CONTAINER)).unwrap_or_default();
    wait_until("the build is queued", || log().contains("The build is queued."));
    let queued = Instant::now();
    wait_until("the agent's Pod exists", || log().contains("Created Pod"));
    report(
        "from the first build's queueing to its Pod",
        queued.elapsed().as_secs_f64(),
        "s",
        Budget::AtMost(10.0),
    );
}

pub(crate) fn beside_a_plain_start() {
    let machine = real_machine();
    let (pod, objects) = install(&machine);
    let objects = |plural: &str, name: &str| objects[plural][name].clone();
    let hooks = machine.claim("jenkins-operator-home-ci").join("init.groovy.d");

    // Each start ends with a kill, so that no shutdown is timed.
    let start = |has_scripts: bool| {
        let sandbox = Sandbox::new(&machine, &pod, &objects);
        let _process = if has_scripts {
            sandbox.start(CONTAINER, &objects)
        } else {
            fs::remove_file(hooks.join("jenkubeConfigure.groovy")).unwrap();
            sandbox.spawn(CONTAINER, &["/usr/local/bin/jenkins.sh"], &objects)
        };
        let url = format!("http://127.0.0.1:{}/login", sandbox.port(8080).unwrap());
        let client: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        // Until then each request would render a page that says to wait, and slow the start down.
        wait_until("Jenkins is up", || sandbox.log(CONTAINER).contains("Jenkins is fully up"));
        wait_until("Jenkins answers", || client.get(&url).call().is_ok());
    };
    let [with, without] = medians(7, [&|| start(true), &|| start(false)]);
    report("a restart, until Jenkins answers", with, "s", Budget::None);
    report("the same with none of jenkube's scripts", without, "s", Budget::None);
    report("the first, of the second", 100.0 * with / without, "%", Budget::AtMost(115.0));
}

/// Applies the default spec, and stops the cluster. Returns the Pod, and its ConfigMaps and Secrets by name.
fn install(machine: &Arc<Machine>) -> (Value, Value) {
    let cluster = ControlPlane::start();
    cluster.start_controllers();
    let kubelet = Kubelet::on(&cluster, Some(machine.clone()));
    apply(&cluster, "", &[]);
    let mut objects = Value::Null;
    for plural in ["configmaps", "secrets"] {
        let list = cluster.api.get(&format!("/api/v1/namespaces/build/{plural}"));
        for object in list["items"].as_array().unwrap() {
            objects[plural][object["metadata"]["name"].as_str().unwrap()] = object.clone();
        }
    }
    (kubelet.started("build").remove(0), objects)
}
