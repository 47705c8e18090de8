//! A persistent home.

use jenkube::reconcile::Goal;
use jenkube::{Decision, Loss, Options, Snapshot};
use serde_json::Value;

use crate::support::fake_cluster::FakeCluster;
use crate::support::*;

const CLAIM: &str = "jenkins-operator-home-ci";

fn persistent(fields: &str) -> Value {
    typical(&format!(
        "{{persistence: {{{fields}}}, master: {{securityContext: {{fsGroup: 1000}}}}}}"
    ))
}

#[test]
fn a_restart_says_what_becomes_of_the_home() {
    let moves = "Jenkins starts with another home. The present one stays in the claim jenkins-operator-home-ci.";
    for (before, after, loses_home, note) in [
        (typical(""), persistent(""), true, None),
        (persistent(""), edited(&persistent(""), &in_jenkins("image: 'other:1'")), false, None),
        (persistent(""), persistent("existingClaim: mine"), false, Some(moves)),
        (persistent(""), edited(&persistent(""), "persistence: null"), false, Some(moves)),
    ] {
        let mut cluster = FakeCluster::running(&before);
        let plan = cluster.plan(&after);
        assert_eq!(plan.pod.decision, Decision::Recreate);
        assert_eq!(
            (plan.pod.loses.contains(&Loss::Home), plan.notes.first().map(|it| &**it)),
            (loses_home, note)
        );
        cluster.settle(&after);
        assert!(
            cluster.object("PersistentVolumeClaim", CLAIM)["metadata"]["ownerReferences"].is_null()
        );
    }
}

#[test]
fn a_claim_only_grows_and_says_so_of_any_other_edit() {
    let mut cluster = FakeCluster::running(&persistent("size: 10Gi, storageClassName: fast"));
    let outcome = |cluster: &FakeCluster, fields| {
        let planned = plans(persistent(fields), &cluster.snapshot());
        let warnings = planned.diagnostics.iter().map(|found| found.path.clone());
        steps(&planned.plans[0]).into_iter().chain(warnings).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(outcome(&cluster, "size: 20Gi"), "spec.persistence.size");
    cluster.object("PersistentVolumeClaim", CLAIM)["status"] = yaml("phase: Bound");
    for (fields, expected) in [
        ("size: 10240Mi", ""),
        ("", ""),
        ("size: 20Gi", &format!("patch PersistentVolumeClaim {CLAIM}")),
        ("size: 5Gi", "spec.persistence.size"),
        ("storageClassName: slow", "spec.persistence.storageClassName"),
        ("accessModes: [ReadWriteMany]", "spec.persistence.accessModes"),
    ] {
        assert_eq!(outcome(&cluster, fields), expected, "{fields}");
    }
}

#[test]
fn a_plan_for_helm_foresees_the_upgrades_that_fail_or_overlap() {
    let installed =
        |workload: &str| edited(&persistent("size: 20Gi, storageClassName: fast"), workload);
    let (stateful, variable) = ("workload: StatefulSet", in_jenkins("env: [{name: A, value: b}]"));
    for (workload, edit, expected) in [
        (stateful, "persistence: {size: 30Gi}", ""),
        (stateful, "persistence: {size: null}", "conflict spec.persistence.size"),
        (
            stateful,
            "persistence: {storageClassName: null}",
            "conflict spec.persistence.storageClassName",
        ),
        ("workload: Pod", &variable, "conflict spec.workload"),
        ("workload: Pod", &in_jenkins("image: 'other:1'"), ""),
        ("workload: Pod", stateful, "shared-home spec.workload"),
    ] {
        let release = source(Value::from(manifests(installed(workload))));
        let (spec, release) =
            (edited(&installed(workload), edit), Snapshot::from_release(&release[0]));
        let found = jenkube::plan(&source(spec), &release, &Options::default()).diagnostics;
        let found = found.iter().filter(|it| it.code != "floating-dependencies");
        assert_eq!(
            found.map(|it| format!("{} {}", it.code, it.path)).collect::<String>(),
            expected,
            "{edit}"
        );
    }
}

#[test]
fn only_a_purge_deletes_the_claim_and_never_one_that_the_spec_calls_the_users() {
    let cluster = FakeCluster::running(&persistent(""));
    for (goal, spec, deletes) in [
        (Goal::Delete, persistent(""), false),
        (Goal::Purge, persistent(""), true),
        (Goal::Purge, typical(""), true),
        (Goal::Purge, persistent(&format!("existingClaim: {CLAIM}")), false),
    ] {
        let plan = plan_for(goal, &spec, &cluster.snapshot());
        assert_eq!(
            steps(&plan).contains(&format!("delete PersistentVolumeClaim {CLAIM}")),
            deletes,
            "{spec}"
        );
    }
}

#[test]
fn what_endangers_the_home_draws_a_warning() {
    let codes = |spec| diagnostics(spec).iter().map(|found| found.code).collect::<Vec<_>>();
    assert_eq!(codes(persistent("")), [""; 0]);
    assert_eq!(codes(typical("persistence: {}")), ["unwritable-home"]);
    assert_eq!(codes(edited(&persistent(""), "workload: Deployment")), ["shared-home"]);
    assert_eq!(codes(persistent("existingClaim: mine, size: 1Gi")), ["conflict"]);
}
