//! StatefulSets and Deployments.

use jenkube::reconcile::Goal;
use jenkube::{Decision, Snapshot};
use serde_json::json;

use crate::support::fake_cluster::FakeCluster;
use crate::support::*;

const EDIT: &str = "master: {labels: {team: other}}";

#[test]
fn an_edit_applies_the_template_and_deletes_the_pod_only_once_that_was_seen() {
    let mut cluster = FakeCluster::running(&typical("workload: StatefulSet"));
    let spec = edited(&typical("workload: StatefulSet"), EDIT);
    let first = cluster.plan(&spec);
    assert_eq!(
        steps(&first),
        [
            "dry-run Pod jenkins-ci",
            "dry-run Pod jenkube-rehearsal-ci",
            "create ConfigMap jenkube-rehearsal-ci",
            "create Pod jenkube-rehearsal-ci",
            "wait Pod jenkube-rehearsal-ci",
            "patch ConfigMap jenkube-state-ci",
            "apply StatefulSet jenkins-ci",
            "wait Pod jenkins-ci-0"
        ]
    );
    while steps(&cluster.plan(&spec)).contains(&"apply StatefulSet jenkins-ci".into()) {
        cluster.tick();
        cluster.round(Goal::Control, &spec);
    }
    assert!(!steps(&cluster.plan(&spec)).contains(&"delete Pod jenkins-ci-0".into()));
    cluster.tick();
    assert!(steps(&cluster.plan(&spec)).contains(&"delete Pod jenkins-ci-0".into()));
    cluster.settle(&spec);
    assert_eq!(cluster.pods_created, 2);
}

#[test]
fn changing_the_workload_deletes_waits_and_then_creates() {
    let plan = plan(typical("workload: Deployment"), &earlier(typical("workload: StatefulSet")));
    assert_eq!(verdicts(&plan), ["recreate spec-changed workload"]);
    assert_eq!(
        steps(&plan),
        [
            "delete StatefulSet jenkins-ci",
            "wait StatefulSet jenkins-ci",
            "create Deployment jenkins-ci"
        ]
    );
}

#[test]
fn an_image_set_on_the_template_is_put_back() {
    let spec = typical("workload: Deployment");
    let mut cluster = FakeCluster::running(&spec);
    let deployment = cluster.object("Deployment", "jenkins-ci");
    deployment["spec"]["template"]["spec"]["containers"][0]["image"] = json!("jenkins/jenkins:2.1");
    (0..4).for_each(|_| cluster.tick());
    assert_eq!(cluster.settle(&spec).pod.decision, Decision::Keep);
    assert_eq!(
        (cluster.pod()["spec"]["containers"][0]["image"].clone(), cluster.pods_created),
        (json!("jenkins/jenkins:2.528.3-lts"), 3)
    );
}

#[test]
fn either_the_controller_or_its_pod_is_enough_to_decide() {
    let spec = typical("workload: StatefulSet");
    let objects = FakeCluster::running(&spec).objects();
    for kind in ["StatefulSet", "Pod"] {
        let live = Snapshot::from_live(&source(find(&objects, kind, ""))[0]);
        let kept = plan(&spec, &live);
        assert_eq!(
            (kept.pod.decision, steps(&kept), kept.notes.len()),
            (Decision::Keep, vec![], 1),
            "{kind}"
        );
        assert_eq!(
            steps(&plan(edited(&spec, EDIT), &live)),
            ["apply StatefulSet jenkins-ci"],
            "{kind}"
        );
    }
}

#[test]
fn an_evicted_pod_beside_a_running_one_is_not_the_pod() {
    let spec = typical("workload: Deployment");
    let mut objects = FakeCluster::running(&spec).objects();
    objects.push(merged(
        find(&objects, "Pod", ""),
        &yaml("{metadata: {name: jenkins-ci-z-z}, status: {phase: Failed}}"),
    ));
    assert_eq!(plan(&spec, &Snapshot::from_objects(objects)).pod.decision, Decision::Keep);
}

#[test]
fn a_namesake_is_never_touched() {
    let namesake = yaml(
        "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: jenkins-ci}, \
             spec: {template: {spec: {containers: [{name: jenkins}]}}}}",
    );
    let snapshot = Snapshot::from_objects(vec![namesake]);
    for (workload, decision) in
        [("workload: Pod", Decision::Create), ("workload: StatefulSet", Decision::Blocked)]
    {
        let plan = plan(typical(workload), &snapshot);
        assert_eq!(plan.pod.decision, decision);
        assert!(plan.steps.iter().all(|step| step.kind != "StatefulSet"));
    }
}

#[test]
fn planning_from_a_spec_says_when_helm_would_roll_anyway() {
    let before = typical("{workload: StatefulSet, lifecycle: {ignore: {envs: [TZ]}}}");
    assert_eq!(plan(&before, &earlier(&before)).notes, [""; 0]);
    let held =
        plan(edited(&before, &in_jenkins("env: [{name: TZ, value: UTC}]")), &earlier(&before));
    assert_eq!(held.pod.decision, Decision::Keep);
    assert!(held.notes[0].contains("`--applied-with manifests`"), "{:?}", held.notes);
}

#[test]
fn planning_from_a_spec_says_when_helm_would_fail_on_a_bare_pod() {
    let with_sidecar = |fields: &str| {
        let containers =
            format!("containers: [{{name: jenkins-master}}, {{name: side, {fields}}}]");
        let edit =
            format!("{{lifecycle: {{ignore: {{containers: [side]}}}}, master: {{{containers}}}}}");
        bare(&edit)
    };
    let notes = |fields| plan(with_sidecar(fields), &earlier(with_sidecar("image: 'a:1'"))).notes;
    assert_eq!(notes("image: 'a:2'"), [""; 0]);
    assert!(notes("image: 'a:1', args: [new]").concat().contains("would fail to apply"));
}

#[test]
fn a_deleted_controller_comes_back_only_if_that_keeps_the_pod() {
    let spec = typical("{workload: StatefulSet, lifecycle: {ignore: {envs: [TZ]}}}");
    let mut cluster = FakeCluster::running(&spec);
    cluster.remove("StatefulSet", "jenkins-ci");
    assert_eq!(
        steps(&cluster.plan(&spec)),
        ["create StatefulSet jenkins-ci", "wait StatefulSet jenkins-ci"]
    );
    assert_eq!(
        changes(&cluster.plan(&edited(&spec, &in_jenkins("env: [{name: TZ, value: UTC}]")))),
        [""; 0]
    );
}
