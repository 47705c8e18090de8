//! Twelve Jenkins that are all called `ci`, without the CRD.

use std::fs;

use jenkube_testbed::jenkins::Fault;
use jenkube_testbed::wait_until;
use serde_json::{Value, json};

use crate::world::*;

fn namespaces() -> Vec<String> {
    let teams = ["ads", "app", "data", "ops", "pay", "web"];
    teams.iter().flat_map(|team| ["dev", "prod"].map(|tier| format!("{team}-{tier}"))).collect()
}

fn write_spec(world: &World, namespace: &str, spec: Value) {
    let (team, tier) = namespace.split_once('-').unwrap();
    let metadata =
        json!({ "name": "ci", "namespace": namespace, "labels": { "team": team, "tier": tier } });
    let resource = json!({ "apiVersion": "jenkins.io/v1alpha2", "kind": "Jenkins", "metadata": metadata, "spec": spec });
    let own = json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": namespace } });
    let folder = world.cluster.path("our fleet").join(team);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(format!("{tier}.yaml")), format!("{own}\n---\n{resource}\n")).unwrap();
}

/// Runs a line in a shell, as someone who pastes it does.
#[track_caller]
fn shell(world: &World, line: &str) -> Finished {
    let binary = std::path::Path::new(env!("CARGO_BIN_EXE_jenkube")).parent().unwrap();
    let path = format!("{}:{}", binary.display(), std::env::var("PATH").unwrap());
    let mut shell = std::process::Command::new("sh");
    shell
        .args(["-c", line])
        .env_clear()
        .env("PATH", path)
        .env("KUBECONFIG", world.cluster.kubeconfig());
    let shell = shell.env("HOME", world.cluster.path("")).current_dir(world.cluster.path(""));
    world.launch(shell.stdin(std::process::Stdio::null())).finish()
}

/// Runs each command that `output` advises. The password goes nowhere, or the test would find it leaked.
#[track_caller]
fn paste_all(world: &World, output: &str) -> usize {
    let quoted =
        output.split('`').filter(|it| it.starts_with("jenkube ") || it.starts_with("kubectl "));
    let logins = output.lines().filter_map(|line| line.strip_prefix("  Log in:    "));
    let commands = Vec::from_iter(quoted.chain(logins));
    commands
        .iter()
        .for_each(|command| drop(shell(world, &format!("{command} >/dev/null")).says(0, "")));
    commands.len()
}

#[track_caller]
fn assert_each_line_has_a_namespace<'a>(lines: impl Iterator<Item = &'a str>) {
    let lines = Vec::from_iter(lines.filter(|line| !line.is_empty()));
    let lacking = Vec::from_iter(
        lines.iter().filter(|line| namespaces().iter().all(|it| !line.contains(it))),
    );
    assert!(lacking.is_empty() && lines.len() >= 6, "{lacking:?}");
}

fn row<'a>(table: &'a str, namespace: &str) -> Vec<&'a str> {
    table.lines().find(|line| line.starts_with(namespace)).unwrap().split_whitespace().collect()
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn every_line_names_its_namespace_and_every_printed_command_works() {
    let world = World::start();
    namespaces().iter().for_each(|namespace| write_spec(&world, namespace, json!({})));
    let mut applied = String::new();
    for tier in ["dev", "prod"] {
        applied += &shell(&world, &format!("jenkube apply 'our fleet' -l tier={tier}"))
            .says(0, "Done (6 of 6): ads-")
            .output;
    }
    let is_progress = |line: &&str| line.get(2..3) == Some(":");
    assert_each_line_has_a_namespace(applied.lines().filter(is_progress));
    assert!(!applied.contains("claim-unbound") && paste_all(&world, &applied) >= 12, "{applied}");
    shell(&world, "jenkube status -A --exit-code").says(0, "web-prod");

    let jenkins = |namespace| world.kubelet.jenkins(namespace, "ci");
    jenkins("pay-prod").state().vitals =
        json!({ "disk": { "usedPercent": 91, "freeBytes": 1 << 30, "since": 1 } });
    jenkins("app-dev").state().fault = Some(Fault::Silent);
    let table =
        shell(&world, "jenkube status -A --exit-code").says(3, "2 of 12 need a look").output;
    assert_each_line_has_a_namespace(table.lines().skip(1));
    assert_eq!(
        row(&table, "pay-prod"),
        ["pay-prod", "ci", "2.568.2", "yes", "none", "91%", "disk-nearly-full"]
    );
    assert_eq!(row(&table, "app-dev")[3..], ["no", "none", "unreachable"]);
    jenkins("app-dev").state().fault = None;
    let details = shell(&world, "jenkube status ci -n pay-prod")
        .says(0, "is up, but needs attention")
        .says(0, "d ago)");
    jenkins("pay-prod").state().vitals = Value::Null;
    assert_eq!(paste_all(&world, &(table + &details.output)), 3);

    for command in
        ["plugins verify -A", "history -A -l tier=dev", "doctor -A -l 'team in (pay,web)'"]
    {
        let output = shell(&world, &format!("jenkube {command}")).says(0, "Done (").output;
        let is_about_one =
            |line: &&str| !line.starts_with("NAMESPACE") && !line.starts_with("JENKINS");
        assert_each_line_has_a_namespace(output.lines().filter(is_about_one));
    }
    shell(&world, "jenkube password -A").says(2, "this command is for one Jenkins");
    shell(&world, "jenkube status ci").says(1, "the namespace build has no Jenkins ci");

    write_spec(&world, "ads-dev", json!({ "stopped": true }));
    write_spec(
        &world,
        "app-dev",
        json!({ "groovyScripts": { "inline": { "a.groovy": "throw new Exception('no')" } } }),
    );
    shell(&world, "jenkube apply 'our fleet' -l tier=dev --yes")
        .says(1, "Jenkins is stopped: ads-dev/ci")
        .says(1, "error: app-dev/ci: cannot configure Jenkins")
        .says(1, "Done (1 of 6): ads-dev/ci\nFailed (1 of 6): app-dev/ci\nNot reached (4 of 6): data-dev/ci, ops-dev/ci");
    shell(&world, "jenkube status ci -n ads-dev --exit-code").says(0, "ads-dev/ci is stopped");
    shell(&world, "jenkube delete 'our fleet' -n '' --yes").says(2, "the name of one namespace");
    shell(&world, "jenkube status 'our fleet' -l tier=dev,team=app --lenient")
        .says(0, "jenkube password 'our fleet' -l 'tier=dev,team=app' --lenient -n app-dev");

    let in_a_domain = "jenkube apply 'our fleet' -n web-prod --cluster-domain corp.local";
    shell(&world, in_a_domain).says(0, "Jenkins is ready");
    shell(&world, "jenkube status web-prod/ci --exit-code").says(0, ".svc.corp.local:8080");
    shell(&world, "jenkube restart ci -n web-prod --yes").says(0, "Jenkins is ready: web-prod/ci");
    assert_eq!(["web-prod", "web-dev"].map(|it| world.kubelet.started(it).len()), [2, 1]);
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn a_jenkins_from_manifests_is_found_by_name_and_solved_events_are_not_shown() {
    let world = World::start();
    let spec = by_default("image: 'jenkins/jenkins:missing'", "", "service: {name: own}");
    world.kubectl("apply --server-side -f -", &world.run("render FILE", &spec).output);
    wait_until("the image is missing", || {
        world.get("pods/jenkins-ci-0")["status"].to_string().contains("ImagePull")
    });
    let pod = world.get("pods/jenkins-ci-0");
    for (reason, time) in
        [("SolvedLongAgo", "2001-01-01T00:00:00Z"), ("StillFailing", "2101-01-01T00:00:00Z")]
    {
        let event = json!({
            "apiVersion": "v1", "kind": "Event", "metadata": { "name": reason.to_lowercase() }, "type": "Warning",
            "involvedObject": { "kind": "Pod", "namespace": "build", "name": "jenkins-ci-0", "uid": pod["metadata"]["uid"] },
            "reason": reason, "message": reason, "lastTimestamp": time,
        });
        world.kubectl("create -f -", &event.to_string());
    }
    let scheduled = json!({ "type": "PodScheduled", "status": "True", "lastTransitionTime": pod["metadata"]["creationTimestamp"] });
    let status = "/api/v1/namespaces/build/pods/jenkins-ci-0/status";
    world.cluster.api.patch(status, &json!({ "status": { "conditions": [scheduled] } })).unwrap();

    let status = world
        .run("status ci", "")
        .says(0, "[container-waiting]")
        .says(0, "not compared")
        .says(0, "StillFailing");
    assert!(!status.output.contains("SolvedLongAgo"));
    world.run("restart ci --yes", "").says(1, "build/ci: the cluster has no stored spec");
}
