//! A controller for a list of namespaces: its limit on restarts, its metrics, and the alerts on those.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use jenkube_testbed::wait_until;
use serde_json::{Value, json};

use crate::controller;
use crate::world::*;

const WATCHED: [&str; 2] = ["ci-dev", "ci-prod"];
const NAMES: [&str; 2] = ["a", "b"];

fn store(world: &World, namespace: &str, name: &str, spec: &Value) {
    let metadata = json!({ "name": name, "namespace": namespace });
    let resource = json!({ "apiVersion": "jenkins.io/v1alpha2", "kind": "Jenkins", "metadata": metadata, "spec": spec });
    world.kubectl("apply -f -", &resource.to_string());
}

fn resources(world: &World) -> Vec<Value> {
    let all = world.cluster.api.get("/apis/jenkins.io/v1alpha2/jenkins")["items"].take();
    all.as_array()
        .unwrap()
        .iter()
        .filter(|it| it["metadata"]["namespace"] != "build")
        .cloned()
        .collect()
}

fn has_settled(resource: &Value) -> bool {
    let status = &resource["status"];
    status["observedGeneration"] == resource["metadata"]["generation"]
        && status["conditions"][0]["status"] == "True"
        && status["pending"].is_null()
}

fn objects(world: &World, overlay: &str) -> Vec<Value> {
    let manifests =
        world.kubectl(&format!("kustomize {}", project_path(&format!("deploy/{overlay}"))), "");
    jenkube::sort(&[jenkube::Source::new("", manifests)], &Default::default()).manifests
}

#[track_caller]
fn promtool(world: &World, arguments: &[&str]) {
    let ran = Command::new("promtool").args(arguments).current_dir(world.cluster.path("")).output();
    let ran = ran.expect("this test needs `promtool` on PATH");
    assert!(
        ran.status.success(),
        "{}{}",
        String::from_utf8_lossy(&ran.stdout),
        String::from_utf8_lossy(&ran.stderr)
    );
}

/// Has promtool test the rules and parse the dashboard's queries. Returns the metrics that both use.
fn check_the_rules_and_the_dashboard(world: &World) -> BTreeSet<String> {
    let objects = objects(world, "monitoring");
    let of_kind = |kind: &str| objects.iter().find(|it| it["kind"] == kind).unwrap();
    let rules = of_kind("PrometheusRule")["spec"].to_string();
    world.cluster.write("rules.yaml", &rules);
    let tests = fs::read_to_string(project_path("fixtures/monitoring/alerts-test.yaml")).unwrap();
    world.cluster.write("alerts-test.yaml", &tests);
    promtool(world, &["test", "rules", "alerts-test.yaml"]);
    for rule in of_kind("PrometheusRule")["spec"]["groups"][0]["rules"].as_array().unwrap() {
        assert!(
            tests.contains(&format!("- alertname: {}\n", rule["alert"].as_str().unwrap())),
            "{rule}"
        );
    }

    let dashboard = of_kind("ConfigMap")["data"]["jenkube.json"].as_str().unwrap();
    let panels = dashboard.parse::<Value>().unwrap()["panels"].take();
    let queries = panels
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!({ "record": "a", "expr": it["targets"][0]["expr"] }));
    world.cluster.write(
        "panels.yaml",
        &json!({ "groups": [{ "name": "a", "rules": Value::from_iter(queries) }] }).to_string(),
    );
    promtool(world, &["check", "rules", "--lint=none", "panels.yaml"]);
    let words = [&rules, dashboard]
        .into_iter()
        .flat_map(|it| it.split(|letter: char| !letter.is_alphanumeric() && letter != '_'));
    words.filter(|word| word.starts_with("jenkube_")).map(str::to_owned).collect()
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn a_list_of_namespaces_restarts_one_at_a_time_and_serves_what_the_alerts_and_the_dashboard_use() {
    let world = World::with_crd(true);
    WATCHED
        .iter()
        .for_each(|namespace| drop(world.kubectl(&format!("create namespace {namespace}"), "")));
    controller::install(&world, "some-namespaces");
    let running =
        controller::start_with(&world, "jenkube-system", " --max-restarts=1 --ask-every=3s");
    let store_all = |spec: Value| {
        WATCHED.iter().for_each(|namespace| {
            NAMES.iter().for_each(|name| store(&world, namespace, name, &spec))
        });
    };
    store(&world, "build", "unwatched", &json!({}));
    store_all(json!({}));
    wait_until("all are ready", || resources(&world).iter().all(has_settled));

    store_all(
        json!({ "master": { "nodeSelector": { "edit": "a" } }, "lifecycle": { "rehearsal": "Never" } }),
    );
    let mut has_seen_a_queue = false;
    wait_until("all have restarted", || {
        let all = resources(&world);
        let restarting = all.iter().filter(|it| it["status"]["restartingSince"].is_string());
        assert!(restarting.count() <= 1, "{all:?}");
        has_seen_a_queue |= all.iter().any(|it| it["status"]["pending"] == "restart queued");
        all.iter().all(has_settled)
    });
    assert_eq!(
        (WATCHED.map(|it| world.kubelet.started(it).len()), world.pods_started(), has_seen_a_queue),
        ([4, 4], 0, true)
    );

    // `apply` sees that the controller is in charge of this namespace.
    let backed_up = "{apiVersion: jenkins.io/v1alpha2, kind: Jenkins, metadata: {name: a},
        spec: {master: {nodeSelector: {edit: a}}, persistence: {backup: {}}}}";
    world
        .run("apply FILE -n ci-prod", backed_up)
        .says(0, "while the jenkube controller applies the spec");
    let cron_job = "/apis/batch/v1/namespaces/ci-prod/cronjobs/jenkube-backup-a/status";
    let made = world.cluster.api.get(cron_job)["metadata"]["creationTimestamp"].take();
    world
        .cluster
        .api
        .patch(cron_job, &json!({ "status": { "lastSuccessfulTime": made } }))
        .unwrap();
    world.kubelet.jenkins("ci-prod", "a").state().vitals =
        json!({ "disk": { "usedPercent": 91, "freeBytes": 1 << 30 } });
    let problem = r#"jenkube_problem{namespace="ci-prod",name="a",code="disk-nearly-full"} 1"#;
    wait_until("the metrics have both", || {
        let metrics = running.fetch("/metrics");
        metrics.contains(problem) && metrics.contains("\njenkube_last_backup_timestamp_seconds{")
    });
    let metrics = running.fetch("/metrics");
    assert!(
        metrics.contains(r#"jenkube_disk_used_ratio{namespace="ci-prod",name="a"} 0.91"#),
        "{metrics}"
    );
    let served = BTreeSet::from_iter(
        metrics.lines().filter_map(|it| it.split(['{', ' ']).next()).map(str::to_owned),
    );
    let used = check_the_rules_and_the_dashboard(&world);
    assert!(used.len() >= 10 && used.is_subset(&served), "{:?}", &used - &served);

    let columns = world.kubectl("get jenkins a -n ci-prod", "");
    assert!(
        ["VERSION", "PENDING", "2.568.2", " 91 ", "disk-nearly-full"]
            .iter()
            .all(|it| columns.contains(it)),
        "{columns}"
    );
    let events = world.kubectl("events -n ci-prod --for jenkins/a", "");
    assert!(events.contains("Applied: ") && events.contains("[disk-nearly-full]"), "{events}");
    world.kubelet.jenkins("ci-prod", "a").state().vitals = Value::Null;
    wait_until("the problem has gone", || !running.fetch("/metrics").contains(problem));
    controller::assert_nothing_was_forbidden(&world);
}
