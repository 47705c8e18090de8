//! What Kubernetes and other people do to the workload and the Service between two runs.

use jenkube_testbed::wait_until;
use serde_json::json;

use crate::world::*;

const POD_NAMES: &str = "get pods -o jsonpath={.items[*].metadata.name}";

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn an_old_evicted_pod_of_a_deployment_does_not_stop_an_edit() {
    let world = World::start();
    world.apply(&spec("1", "workload: Deployment"));
    let first = world.kubectl(POD_NAMES, "");
    let status = json!({ "status": { "phase": "Failed", "reason": "Evicted" } });
    world.kubectl(&format!("patch pod {first} --subresource status --type merge -p {status}"), "");
    wait_until("the Deployment has made another Pod", || world.pods_started() == 2);
    world.apply(&spec("1", "workload: Deployment"));

    world.apply(&spec("2", "workload: Deployment"));
    assert_eq!(world.pods_started(), 3);
    world.run("plan FILE --exit-code", &spec("2", "workload: Deployment")).says(0, "keeps running");
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn a_pod_that_was_restarted_by_hand_and_then_orphaned_keeps_running() {
    let (world, spec) = (World::start(), spec("1", "workload: StatefulSet"));
    world.apply(&spec);
    world.kubectl("rollout restart statefulset jenkins-ci", "");
    wait_until("the rollout has made a Pod", || world.pods_started() == 2);
    world.apply(&spec);

    world.kubectl("delete statefulset jenkins-ci --cascade=orphan", "");
    world.run("apply FILE", &spec).says(0, "keeps running");
    world.kubectl("rollout status statefulset jenkins-ci --timeout 60s", "");
    world.run("plan FILE --exit-code", &spec).says(0, "keeps running");
    assert_eq!(world.pods_started(), 2);
    world.apply(&spec.replace("jenkins:1", "jenkins:2"));
    assert_eq!(world.pods_started(), 3);
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn a_deployment_never_has_two_pods_and_comes_back_only_with_a_restart() {
    let (world, spec) = (World::start(), spec("1", "workload: Deployment"));
    world.apply(&spec);
    for orphaned in ["", "deployment", "deployment,replicaset"] {
        if !orphaned.is_empty() {
            world.kubectl(&format!("delete {orphaned} --all --cascade=orphan"), "");
            world.run("apply FILE", &spec).says(0, "Run `jenkube restart /");
        }
        let (pod, started) = (world.kubectl(POD_NAMES, ""), world.pods_started());
        let finalize = |finalizers| {
            let patch = json!({ "metadata": { "finalizers": finalizers } });
            world.kubectl(&format!("patch pod {pod} --type merge -p {patch}"), "");
        };
        // The finalizer stands for a slow shutdown.
        finalize(json!(["example.com/slow"]));
        let restarting = world.spawn("restart FILE --yes", &spec);
        let is_ending =
            || world.get(&format!("pods/{pod}"))["metadata"]["deletionTimestamp"].is_string();
        wait_until("the Pod is ending", is_ending);
        std::thread::sleep(std::time::Duration::from_secs(2));
        assert_eq!(world.kubectl(POD_NAMES, ""), pod, "{orphaned}");
        finalize(json!([]));
        restarting.finish().says(0, "Jenkins is ready");
        assert_eq!(world.pods_started(), started + 1, "{orphaned}");
    }

    world.kubectl("rollout pause deployment jenkins-ci", "");
    world.run("apply FILE --yes", &spec.replace("jenkins:1", "jenkins:2")).says(1, "are paused");
    assert_eq!(world.pods_started(), 4);
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn an_annotation_that_was_patched_in_place_is_not_taken_for_a_rollout() {
    let world = World::start();
    let spec = |note: u8| {
        let rest = "workload: StatefulSet, lifecycle: {ignore: {annotations: [note]}}";
        spec_with("", &format!("annotations: {{note: '{note}'}}"), rest)
    };
    world.apply(&spec(1));
    world.apply(&spec(2));
    let output = world.run("restart FILE --yes", &spec(1)).says(0, "stop new builds").output;
    assert!(!output.contains("is replacing the Pod already"), "{output}");
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn a_changed_selector_or_scale_is_named_and_put_back() {
    const SERVICE: &str = "services/jenkins-operator-http-ci";
    let (world, spec) = (World::start(), spec("1", "workload: StatefulSet"));
    world.apply(&spec);
    let selector = world.get(SERVICE)["spec"]["selector"].clone();
    world.kubectl(&format!(r#"patch {SERVICE} -p {{"spec":{{"selector":{{"a":"b"}}}}}}"#), "");
    world.run("plan FILE --exit-code", &spec).says(3, "selector");
    world.apply(&spec);
    assert_eq!(world.get(SERVICE)["spec"]["selector"], selector);

    for (replicas, pods) in [(2, "jenkins-ci-0 jenkins-ci-1"), (0, "")] {
        world.kubectl(&format!("scale statefulset jenkins-ci --replicas {replicas}"), "");
        wait_until("it is scaled", || world.kubectl(POD_NAMES, "") == pods);
        world.run("apply FILE --yes", &spec).says(0, "replicas");
        wait_until("one Pod is left", || world.kubectl(POD_NAMES, "") == "jenkins-ci-0");
    }
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn a_blocked_plan_fails_under_exit_code() {
    let world = World::start();
    let spec = |version| by_default(&format!("image: 'jenkins/jenkins:{version}'"), "", "");
    world.apply(&spec("2.500"));
    world.run("plan FILE --exit-code", &spec("2.400")).says(1, "(blocked)");
}
