//! The rehearsal before a restart, and the check of a live edit.

use jenkube::reconcile::Goal;
use jenkube::{Action, Decision, Stage};
use serde_json::{Value, json};

use crate::support::fake_cluster::{FakeCluster, Fault};
use crate::support::json::{items, name};
use crate::support::*;

pub(crate) const GOOD: &str = "master: {plugins: [{name: ansicolor, version: '1.0'}]}";
pub(crate) const FATAL: &str = "master: {plugins: [{name: fatal, version: '1'}]}";

pub(crate) fn leftovers(cluster: &FakeCluster) -> Vec<Value> {
    cluster.objects().into_iter().filter(|it| name(it) == "jenkube-rehearsal-ci").collect()
}

#[test]
fn every_restart_for_an_edit_is_rehearsed() {
    let installed = FakeCluster::running(&by_default(""));
    let never = format!("{{{GOOD}, lifecycle: {{rehearsal: Never}}}}");
    for (edit, rehearsals) in [
        (GOOD, 1),
        (&in_jenkins("image: 'jenkins/jenkins:3'"), 1),
        (&in_jenkins("args: [--sessionTimeout=5]"), 1),
        (&in_jenkins("env: [{name: A, value: b}]"), 1),
        ("master: {labels: {a: b}}", 1),
        (&in_jenkins("resources: {limits: {memory: 9Gi}}"), 1),
        ("master: {securityContext: {runAsNonRoot: true}}", 1),
        (&never, 0),
    ] {
        let mut cluster = installed.clone();
        assert_eq!(cluster.apply_all(&by_default(edit)), "");
        assert_eq!((cluster.rehearsals, cluster.pods_created), (rehearsals, 2), "{edit}");
        assert!(leftovers(&cluster).is_empty());
    }
    let mut down = installed.clone();
    down.end_container(false);
    down.round(Goal::Control, &by_default(GOOD));
    assert_eq!(down.rehearsals, 0);
}

#[test]
fn its_pod_has_no_claim_token_sidecar_or_port_and_no_service_leads_to_it() {
    let spec = edited(
        &resource("everything"),
        "{backup: null, restore: null, seedJobs: null, notifications: null}",
    );
    let mut cluster = FakeCluster::with(Vec::new());
    cluster.add_references(&spec);
    cluster.settle(&spec);
    let planned = cluster.plan(&edited(&spec, GOOD));
    let pod = planned.steps.iter().find_map(|step| match &step.action {
        Action::Create { object, .. } if step.kind == "Pod" => Some(Value::clone(object)),
        _ => None,
    });
    let (pod, text) = pod.map(|pod| (pod.clone(), pod["spec"].to_string())).unwrap();
    for word in [
        "persistentVolumeClaim",
        "ephemeral\"",
        "nfs",
        "hostPath",
        "serviceAccountToken",
        "\"ports\"",
        "Probe",
    ] {
        assert!(!text.contains(word), "{word} in {text}");
    }
    assert_eq!(items(&pod["spec"]["containers"]).len(), 1);
    assert_eq!(pod["spec"]["automountServiceAccountToken"], false);
    assert!(
        pod["metadata"]["labels"]["jenkins-cr"].is_null()
            && pod["spec"]["readinessGates"].is_array()
    );
}

#[test]
fn a_failure_names_its_line_changes_nothing_and_is_repeated_only_by_a_person() {
    let mut cluster = FakeCluster::running(&by_default(""));
    let lasting = |cluster: &FakeCluster| {
        Vec::from_iter(cluster.objects().into_iter().filter(|it| !name(it).starts_with("jenkube-")))
    };
    let before = lasting(&cluster);
    let blocked = cluster.settle(&by_default(FATAL));
    assert_eq!(
        (blocked.pod.decision, blocked.health.unwrap().stage),
        (Decision::Blocked, Stage::Ready)
    );
    assert!(blocked.pod.reason.contains("it needs a newer Jenkins (at spec.master.plugins["));
    cluster.clock += 86_400;
    cluster.settle(&by_default(FATAL));
    assert_eq!(cluster.rehearsals, 1);
    assert!(lasting(&cluster) == before && leftovers(&cluster).is_empty() && !cluster.is_quiet());

    // That Jenkins is down is no reason to make a start that is known to fail.
    cluster.end_container(false);
    assert_eq!(cluster.plan(&by_default(FATAL)).pod.decision, Decision::Blocked);
    cluster.tick();

    assert!(cluster.apply_all(&by_default(FATAL)).contains("failed its rehearsal"));
    assert_eq!((cluster.rehearsals, cluster.pods_created), (2, 1));
    cluster.settle(&by_default(GOOD));
    assert_eq!((cluster.rehearsals, cluster.pods_created), (3, 2));
}

#[test]
fn without_room_for_its_pod_the_plan_says_so_and_the_restart_goes_on() {
    let mut cluster = FakeCluster::running(&by_default(""));
    cluster.has_room_for_one_pod = true;
    let notes = cluster.round(Goal::Control, &by_default(GOOD)).notes.join("\n");
    assert!(notes.contains("without a rehearsal") && notes.contains("exceeded quota"), "{notes}");
    cluster.settle(&by_default(GOOD));
    assert_eq!((cluster.rehearsals, cluster.pods_created), (0, 2));
}

#[test]
fn a_throwaway_home_is_told_the_versions_that_were_rehearsed() {
    let mut cluster = FakeCluster::running(&typical(""));
    cluster.settle(&typical(GOOD));
    let told =
        cluster.object("ConfigMap", "jenkins-operator-scripts-ci")["data"]["rehearsed"].take();
    assert!(told.as_str().unwrap().lines().any(|line| line == "git:99"), "{told}");
}

#[test]
fn whatever_ends_a_rehearsal_removes_its_pod() {
    let mut rehearsing = FakeCluster::running(&by_default(""));
    rehearsing.round(Goal::Control, &by_default(GOOD));
    assert_eq!(leftovers(&rehearsing).len(), 2);
    for (goal, spec) in
        [(Goal::Maintain(Default::default()), GOOD), (Goal::Delete, GOOD), (Goal::Control, "")]
    {
        let mut cluster = rehearsing.clone();
        cluster.try_round(goal, &by_default(spec), Fault::default()).unwrap().unwrap();
        cluster.tick();
        assert!(leftovers(&cluster).is_empty(), "{goal:?}");
    }
}

#[test]
fn a_key_that_jenkins_does_not_know_blocks_a_live_edit_before_anything_is_written() {
    let head = fixture("specs/minimal.yaml")
        + "spec:\n  configurationAsCode:\n    inline:\n      a.yaml: |\n";
    let text =
        |key: &str| format!("{head}        jenkins:\n          clouds:\n            - {key}: 1\n");
    let as_stored =
        |key: &str| merged(&yaml(&text(key)), &json!({ "metadata": { "namespace": "build" } }));
    let mut cluster = FakeCluster::running(&as_stored("good"));
    let before = cluster.objects();
    cluster.unknown_key = Some("jenkins\tclouds\ttypo\n");
    assert!(
        cluster
            .apply_all(&as_stored("typo"))
            .contains("does not know the key `jenkins.clouds.typo`")
    );
    assert!(cluster.objects() == before);

    let answer = jenkube::reconcile::Answer::Output("jenkins\tclouds\ttypo".into());
    let snapshot = cluster.snapshot().with_answer(jenkube::reconcile::Question::UnknownKey, answer);
    let sources = source(text("typo"));
    let target =
        jenkube::reconcile::targets(&sources, &options("namespace: build")).targets.remove(0);
    let reason = target.plan(&snapshot, Goal::APPLY).plans.remove(0).pod.reason;
    assert!(reason.contains(&format!("line {});", head.lines().count() + 3)), "{reason}");
}

#[test]
fn a_failure_of_the_api_server_skips_no_rehearsal() {
    let edit = by_default("master: {plugins: ['other:1']}");
    let mut cluster = FakeCluster::running(&by_default(""));
    cluster.fails_for_helpers = true;
    let round = cluster.try_round(jenkube::reconcile::Goal::Control, &edit, Default::default());
    assert!(round.unwrap().unwrap_err().to_string().contains("failed calling webhook"));
    cluster.fails_for_helpers = false;
    cluster.settle(&edit);
    assert_eq!((cluster.rehearsals, cluster.pods_created), (1, 2));
}

#[test]
fn the_cause_of_a_failed_rehearsal_is_what_follows_the_output_of_the_plugin_tool() {
    for (log, cause) in [("Will install git\nDone\nNo memory\n", "No memory"), ("a\nb\n", "a\nb")] {
        let home = tempfile::tempdir().unwrap();
        let mut rehearsal = std::process::Command::new("bash")
            .arg(project_path("src/render/scripts/rehearsal/rehearse.sh"))
            .args(["empty", "printf", log])
            .env("JENKINS_HOME", home.path())
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap();
        let work = home.path().join(".jenkube-rehearsal");
        jenkube_testbed::wait_until("the rehearsal has ended", || work.join("ended").exists());
        rehearsal.kill().unwrap();
        rehearsal.wait().unwrap();
        let verdict = std::fs::read_to_string(work.join("verdict")).unwrap();
        assert_eq!(verdict, format!("failed\n\n{cause}\n"));
    }
}
