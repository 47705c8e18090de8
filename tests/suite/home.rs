//! A persistent home.

use jenkube::reconcile::Goal;
use jenkube::{Decision, Loss, Options, Snapshot};
use serde_json::{Value, json};

use crate::backups::with_sidecar;
use crate::support::fake_cluster::FakeCluster;
use crate::support::*;

const CLAIM: &str = "jenkins-operator-home-ci";

fn persistent(fields: &str) -> Value {
    typical(&format!(
        "{{persistence: {{{fields}}}, master: {{securityContext: {{fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}}}}}}"
    ))
}

fn home_volume(spec: &Value) -> Value {
    let rendered = manifests(spec);
    let pod = &find(&rendered, "StatefulSet", "")["spec"]["template"]["spec"];
    let mut volume = pod["volumes"][0].clone();
    assert_eq!(volume.as_object_mut().unwrap().remove("name").unwrap(), "jenkins-home");
    let has_claim = rendered.iter().any(|it| it["kind"] == "PersistentVolumeClaim");
    assert_eq!(has_claim, volume["persistentVolumeClaim"]["claimName"] == CLAIM);
    json!([volume, pod["securityContext"]])
}

#[test]
fn a_new_jenkins_has_a_claim_unless_its_spec_asks_for_a_throwaway_home() {
    let group = "{fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}";
    let claim = format!("{{persistentVolumeClaim: {{claimName: {CLAIM}}}}}");
    let ephemeral = "{ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], \
        storageClassName: fast, resources: {requests: {storage: 8Gi}}}}}}";
    let mut null_block = with_sidecar(&by_default(""));
    null_block["spec"]["persistence"] = Value::Null;
    for (spec, volume, context) in [
        (by_default(""), &*claim, group),
        (by_default("persistence: {}"), &claim, group),
        (null_block, &claim, group),
        (by_default("route: {}"), &claim, "null"),
        (by_default("master: {securityContext: {fsGroup: 7}}"), &claim, "{fsGroup: 7}"),
        (with_sidecar(&by_default("")), &claim, group),
        (by_default("master: {homeVolume: {emptyDir: {}}}"), "{emptyDir: {}}", "null"),
        (
            by_default("master: {homeVolume: {ephemeral: {storageClassName: fast}}}"),
            ephemeral,
            group,
        ),
    ] {
        assert_eq!(home_volume(&spec), yaml(&format!("[{volume}, {context}]")), "{spec}");
    }
    let rendered = manifests(by_default(""));
    assert_eq!(find(&rendered, "StatefulSet", "")["spec"]["podManagementPolicy"], "Parallel");
}

#[test]
fn a_block_with_nothing_under_it_is_an_empty_one() {
    let with = |value: &str| {
        let blocks = format!("spec:\n  persistence: {value}\n  networkPolicy: {value}\n");
        manifests(fixture("specs/minimal.yaml") + &blocks)
    };
    find(&with(""), "NetworkPolicy", "");
    assert_eq!(with(""), with("{}"));
}

#[test]
fn the_default_home_outlasts_an_edit_an_ended_container_and_a_plugin_that_is_off() {
    let mut cluster = FakeCluster::running(&by_default(""));
    cluster.home().insert(1);
    let spec = by_default("master: {labels: {team: other}}");
    assert_eq!(cluster.plan(&spec).pod.loses, [Loss::RunningBuilds]);
    cluster.settle(&spec);
    cluster.end_container(true);
    cluster.settle(&spec);
    cluster.broken_plugins.push("git");
    cluster.running_builds = 1;
    cluster.reconcile(&spec);
    assert!(cluster.is_quiet(), "the restart for a plugin does not wait for builds");
    cluster.running_builds = 0;
    cluster.settle(&spec);
    assert_eq!((cluster.pods_created, cluster.home().clone()), (4, [1].into()));
}

#[test]
fn adding_backups_leaves_the_home_on_its_default_claim() {
    let mut cluster = FakeCluster::running(&by_default(""));
    cluster.home().insert(1);
    cluster.settle(&with_sidecar(&by_default("")));
    assert_eq!(cluster.pod()["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"], CLAIM);
    assert_eq!((cluster.pods_created, cluster.home().clone()), (2, [1].into()));
}

#[test]
fn without_a_default_storage_class_the_message_names_the_field_and_the_edit_mends_it() {
    let mut cluster = FakeCluster::with(Vec::new());
    cluster.lacks_default_class = true;
    (0..10).for_each(|_| drop(cluster.reconcile(&by_default(""))));
    let problems = cluster.plan(&by_default("")).health.unwrap().problems.concat();
    assert!(problems.contains("spec.persistence.storageClassName"), "{problems}");
    assert_eq!(cluster.apply_all(&by_default("persistence: {storageClassName: fast}")), "");
}

#[test]
fn a_restart_says_what_becomes_of_the_home() {
    let image = in_jenkins("image: 'other:1'");
    for (before, after, loses_home, note) in [
        (typical(""), typical(&image), true, "The home is not persistent"),
        (typical(""), persistent(""), false, "The home is copied to the claim"),
        (persistent(""), edited(&persistent(""), &image), false, ""),
        (
            persistent(""),
            persistent("existingClaim: mine"),
            false,
            "The home is copied to the claim",
        ),
        (persistent(""), typical(""), true, "Jenkins starts with another home. The present"),
    ] {
        let mut cluster = FakeCluster::running(&before);
        cluster.add_claim("mine");
        let plan = cluster.plan(&after);
        assert_eq!(plan.pod.decision, Decision::Recreate);
        assert_eq!(plan.pod.loses.contains(&Loss::Home), loses_home);
        assert!(plan.notes.concat().starts_with(note), "{:?}", plan.notes);
        assert_eq!(plan.notes.is_empty(), note.is_empty());
    }
}

#[test]
fn a_claim_that_has_yet_to_grow_is_a_change_that_is_under_way() {
    let mut cluster = FakeCluster::running(&persistent("size: 10Gi"));
    let plan = cluster.settle(&persistent("size: 20Gi"));
    assert!(plan.has_changes());
    assert!(plan.health.unwrap().outstanding.concat().contains("20Gi"));
    cluster.object("PersistentVolumeClaim", CLAIM)["status"]["capacity"] = yaml("storage: 20Gi");
    assert!(!cluster.settle(&persistent("size: 20Gi")).has_changes());
}

#[test]
fn a_claim_only_grows_and_says_so_of_any_other_edit() {
    let mut cluster = FakeCluster::running(&persistent("size: 10Gi, storageClassName: fast"));
    let outcome = |cluster: &FakeCluster, fields| {
        let planned = plans(persistent(fields), &cluster.snapshot());
        let warnings = planned.diagnostics.iter().map(|found| found.path.clone());
        steps(&planned.plans[0]).into_iter().chain(warnings).collect::<Vec<_>>().join(", ")
    };
    cluster.object("PersistentVolumeClaim", CLAIM)["status"] = yaml("phase: Pending");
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
        (
            stateful,
            "persistence: {existingClaim: a, size: null, storageClassName: null}",
            "drops-home spec.persistence",
        ),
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
    assert_eq!(codes(by_default("")), [""; 0]);
    assert_eq!(codes(by_default("master: {securityContext: {runAsUser: 7}}")), ["unwritable-home"]);
    assert_eq!(codes(by_default("workload: Deployment")), [""; 0]);
    let unlocked = edited(&by_default("workload: Deployment"), &in_jenkins("command: [mine]"));
    assert!(codes(unlocked).contains(&"shared-home"));
    assert_eq!(codes(persistent("existingClaim: mine, size: 1Gi")), ["conflict"]);
}
