//! A release that the real Helm has installed is imported and taken over.

use std::time::Duration;

use jenkube_testbed::wait_until;
use serde_json::{Value, json};

use crate::homes::{assert_home_on_claim, fill_home};
use crate::world::*;

const INSTALL: &str =
    "ci CHART --set controller.ingress.enabled=true,controller.ingress.hostName=ci.example.com";
const CHART_POD: &str = "/api/v1/namespaces/build/pods/ci-jenkins-0";
const READY: &str = "Jenkins is ready: build/ci-jenkins";

fn installed(helm: u8) -> World {
    let world = World::start();
    world.helm(helm, &format!("install {INSTALL}")).unwrap();
    world.helm(helm, &format!("upgrade {INSTALL}")).unwrap();
    wait_until("the chart's Pod is ready", || {
        world.get("statefulsets/ci-jenkins")["status"]["readyReplicas"] == 1
    });
    world
}

/// What others depend on.
fn lasting(world: &World) -> Value {
    let uids = "get pvc,services,serviceaccounts,ingresses \
        -o jsonpath={.items[*].metadata.uid}{.items[*].metadata.deletionTimestamp}";
    json!([
        world.kubectl(uids, ""),
        world.get("services/ci-jenkins")["spec"]["clusterIP"],
        world.get("secrets/ci-jenkins")["data"],
    ])
}

fn assert_services_lead_to_the_pod(world: &World) {
    let pod = world.kubelet.started("build").pop().unwrap();
    for name in ["ci-jenkins", "ci-jenkins-agent"] {
        let spec = world.get(&format!("services/{name}"))["spec"].take();
        let mut selector = spec["selector"].as_object().unwrap().iter();
        assert!(selector.all(|(key, it)| pod["metadata"]["labels"][key] == *it), "{spec}");
        assert_eq!(spec["ports"].as_array().unwrap().len(), 1, "{spec}");
    }
}

fn take_over_and_go_back(helm: u8) {
    let world = installed(helm);
    let before = lasting(&world);
    let files = fill_home(&world);
    let spec = world.import("ci");
    let planned = world.run("plan FILE", &spec).says(0, "Adopted from the chart: ").output;
    println!("{planned}");
    for words in ["PersistentVolumeClaim ci-jenkins", "Replaced: StatefulSet ci-jenkins", "Left as"]
    {
        assert!(planned.contains(words), "{words}");
    }

    let chart_jenkins = world.kubelet.jenkins("build", "chart");
    chart_jenkins.state().busy_executors = 1;
    let hold = |finalizers: Value| {
        let patch = json!({ "metadata": { "finalizers": finalizers } });
        world.cluster.api.patch(CHART_POD, &patch).unwrap();
    };
    hold(json!(["example.com/slow-to-stop"]));
    let applying = world.spawn("apply FILE --yes", &spec);
    applying.wait_for("until running builds finish");
    wait_until("it starts no builds", || chart_jenkins.state().is_quieting_down);
    assert!(world.helm(helm, "status ci").is_ok());
    chart_jenkins.state().busy_executors = 0;
    wait_until("the chart's Pod is told to stop", || {
        world.cluster.api.get(CHART_POD)["metadata"]["deletionTimestamp"].is_string()
    });
    std::thread::sleep(Duration::from_secs(2));
    assert_eq!(world.kubectl("get pods,statefulsets -o name", ""), "pod/ci-jenkins-0\n");
    hold(Value::Null);
    applying.finish().says(0, READY);
    assert_home_on_claim(&world, "ci-jenkins", &files);
    assert_services_lead_to_the_pod(&world);
    let password = decoded(before[2]["jenkins-admin-password"].as_str().unwrap());
    assert_eq!(world.kubelet.jenkins("build", "ci-jenkins").state().passwords["admin"], password);

    let upgrade = format!("upgrade {INSTALL}");
    let reinstall = format!("upgrade --install {INSTALL}");
    for line in ["rollback ci 1", &upgrade, &reinstall, "uninstall ci"] {
        world.helm(helm, line).expect_err(line);
    }
    world.run("plan FILE --exit-code", &spec).says(0, "");
    assert_eq!((lasting(&world), world.pods_started()), (before.clone(), 2));

    // The way back, as in `docs/guides/migrate-from-chart.md`.
    world.run("delete FILE --yes", &spec).says(0, "");
    world.kubectl("label secret -l owner=jenkube,name=ci owner=helm --overwrite", "");
    world
        .helm(helm, if helm == 3 { "rollback ci 2" } else { "rollback ci 2 --force-conflicts" })
        .unwrap();
    wait_until("the chart's Pod runs again", || world.pods_started() == 3);
    assert_home_on_claim(&world, "ci-jenkins", &files);
    assert_services_lead_to_the_pod(&world);
    assert_eq!(lasting(&world)[2], before[2]);
    world.helm(helm, &upgrade).unwrap();
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn a_release_of_helm_4_is_taken_over_in_one_restart_and_given_back() {
    take_over_and_go_back(4);
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn with_helm_3_too() {
    take_over_and_go_back(3);
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn a_spec_that_would_leave_the_charts_home_behind_or_share_it_is_blocked() {
    let world = installed(4);
    world.run("import --release other", "").says(1, "no deployed Helm release named other");
    let beside = by_default("", "", "persistence: {existingClaim: ci-jenkins}");
    world.run("apply FILE --yes", &beside).says(1, "ci-jenkins-0");
    let older = world.import("ci").replace("2.568.2-jdk21", "2.541.1-jdk21");
    world.run("apply FILE --yes", &older).says(1, "allowDowngrade");
    assert_eq!(world.pods_started(), 1);
    world.helm(4, "status ci").unwrap();
}

#[test]
#[ignore = "needs kube-apiserver and Helm: run `cargo xtask test`"]
fn the_plan_names_what_the_chart_leaves_in_the_agents_namespace() {
    let world = installed(4);
    let labels = world.get("statefulsets/ci-jenkins")["metadata"]["labels"].take();
    let metadata = json!({ "name": "ci-jenkins-schedule-agents", "labels": labels });
    world.kubectl("create namespace agents", "");
    let roles = "/apis/rbac.authorization.k8s.io/v1/namespaces/agents/roles";
    world
        .cluster
        .api
        .request("POST", roles, "application/json", &json!({ "metadata": metadata }))
        .unwrap();
    let spec = world.import("ci").replace("  agents:\n", "  agents:\n    namespace: agents\n");
    let planned = world.run("plan FILE", &spec).says(0, "Left as they are").output;
    let left = planned.lines().find(|line| line.contains("Left as they are")).unwrap();
    assert!(left.contains("Role ci-jenkins-schedule-agents in agents"), "{left}");
}
