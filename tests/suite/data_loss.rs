//! Ordinary edits that must neither write over a home nor delete one.

use jenkube::reconcile::{Consent, Goal};
use jenkube::{Decision, Stage};
use serde_json::Value;

use crate::backups::with_sidecar;
use crate::support::fake_cluster::{Cascade, FakeCluster, Fault};
use crate::support::json::name;
use crate::support::*;

const CLAIM: &str = "jenkins-operator-home-ci";

/// Backup 1 has build 1.
fn backed_up_once(spec: &Value) -> FakeCluster {
    let mut cluster = FakeCluster::running(spec);
    cluster.home().insert(1);
    cluster.clock += 60;
    cluster.settle(spec);
    assert_eq!(cluster.sidecar.completed, [(1, [1].into())]);
    cluster
}

fn has(cluster: &FakeCluster, object: &str) -> bool {
    cluster.objects().iter().any(|it| name(it) == object)
}

#[test]
fn taking_backups_out_and_putting_them_back_restores_nothing() {
    let with = with_sidecar(&by_default(""));
    let mut cluster = backed_up_once(&with);
    assert_eq!(cluster.apply_all(&by_default("")), "");
    *cluster.home() = [2].into();

    assert_eq!(cluster.apply_all(&with), "");
    cluster.clock += 60;
    cluster.settle(&with);
    assert_eq!(cluster.sidecar.restores, [] as [i64; 0]);
    assert_eq!(cluster.sidecar.completed.last().unwrap().1, [2].into());
}

#[test]
fn a_home_that_was_used_without_backups_is_not_taken_for_a_new_one() {
    for home in ["persistence: {}", THROWAWAY] {
        let with = with_sidecar(&by_default(home));
        let without = edited(&with, "{backup: null, restore: null}");
        let mut cluster = backed_up_once(&with);
        cluster.settle(&without);
        let pod = name(cluster.pod()).to_owned();
        cluster.remove("Pod", &pod);
        if has(&cluster, CLAIM) {
            cluster.remove("PersistentVolumeClaim", CLAIM);
        }
        assert_eq!(cluster.apply_all(&without), "");
        *cluster.home() = [2].into();

        (0..5).for_each(|_| drop(cluster.reconcile(&with)));
        assert_eq!(*cluster.home(), [2].into(), "{home}");
        let health = cluster.round(Goal::Control, &with).health.unwrap();
        assert_eq!(health.stage, Stage::Stuck, "{home}");
        assert!(health.problems[0].contains("recoveryOnce"), "{:?}", health.problems);
    }
}

#[test]
fn a_claim_that_jenkube_has_just_made_gets_the_latest_backup() {
    let spec = with_sidecar(&by_default("persistence: {}"));
    let mut cluster = backed_up_once(&spec);
    cluster.home().clear();
    cluster.remove("Pod", "jenkins-ci-0");
    cluster.remove("PersistentVolumeClaim", CLAIM);
    cluster.settle(&spec);
    assert_eq!(*cluster.home(), [1].into());
}

#[test]
fn an_invalid_spec_never_restores() {
    let mut cluster = backed_up_once(&with_sidecar(&by_default("persistence: {}")));
    cluster.remove("StatefulSet", "jenkins-ci");
    cluster.remove("Pod", "jenkins-ci-0");
    cluster.add_claim("newer");
    cluster.sidecar.homes.insert("newer".into(), [7].into());
    let moved = with_sidecar(&by_default("persistence: {existingClaim: newer}"));
    assert!(cluster.apply_all(&moved).contains("recoveryOnce"));

    cluster.create(&edited(&moved, "master: {priorityClassName: 'Not A Name'}")).unwrap();
    for _ in 0..3 {
        cluster.control(Fault::default());
    }
    assert_eq!(*cluster.home(), [7].into());

    let throwaway = with_sidecar(&typical("workload: StatefulSet"));
    let mut cluster = backed_up_once(&throwaway);
    cluster.create(&edited(&throwaway, "master: {priorityClassName: 'Not A Name'}")).unwrap();
    cluster.remove("Pod", "jenkins-ci-0");
    for _ in 0..5 {
        cluster.tick();
        cluster.clock += 60;
        cluster.control(Fault::default());
    }
    assert!(cluster.sidecar.restores.is_empty() && cluster.sidecar.completed.len() == 1);
}

#[test]
fn a_purge_keeps_what_another_object_mounts_or_names() {
    let volumes = format!("volumes: [{{name: a, persistentVolumeClaim: {{claimName: {CLAIM}}}}}]");
    let secret = "jenkins-operator-credentials-ci";
    for (kind, spec, kept) in [
        ("Pod", format!("{{containers: [], {volumes}}}"), CLAIM),
        ("StatefulSet", format!("{{replicas: 0, template: {{spec: {{{volumes}}}}}}}"), CLAIM),
        (
            "CronJob",
            format!("{{jobTemplate: {{spec: {{template: {{spec: {{{volumes}}}}}}}}}}}"),
            CLAIM,
        ),
        ("Jenkins", format!("{{persistence: {{existingClaim: {CLAIM}}}}}"), CLAIM),
        ("Jenkins", format!("{{admin: {{existingSecret: {secret}}}}}"), secret),
    ] {
        let mut cluster = FakeCluster::running(&by_default(""));
        cluster.add(&format!("{{kind: {kind}, metadata: {{name: renamed}}, spec: {spec}}}"));
        let notes = cluster.round(Goal::Purge, &by_default("")).notes.concat();
        assert!(notes.contains(&format!("the {kind} renamed")), "{notes}");
        (0..3).for_each(|_| cluster.tick());
        let left = [CLAIM, secret].into_iter().filter(|it| has(&cluster, it));
        assert_eq!(Vec::from_iter(left), [kept], "{kind} {spec}");
    }
}

#[test]
fn a_claim_that_is_being_deleted_blocks_the_plan_until_the_home_is_moved() {
    let mut cluster = FakeCluster::running(&by_default(""));
    cluster.home().insert(1);
    cluster.object("PersistentVolumeClaim", CLAIM)["metadata"]["deletionTimestamp"] =
        "2023-11-14T22:13:20Z".into();
    for spec in [by_default(""), by_default(&in_jenkins("env: [{name: A, value: b}]"))] {
        let plan = cluster.settle(&spec);
        assert!(plan.pod.decision == Decision::Blocked && plan.has_changes());
        assert!(plan.pod.reason.contains("is being deleted"), "{}", plan.pod.reason);
    }
    assert_eq!(cluster.pods_created, 1);

    cluster.add_claim("rescue");
    let moved = by_default("persistence: {existingClaim: rescue}");
    cluster.try_apply(&moved, Consent::All, Fault::default()).unwrap().unwrap();
    assert_eq!((cluster.pods_created, cluster.home().clone()), (2, [1].into()));
}

#[test]
fn a_deletion_in_the_foreground_leaves_the_pod_until_its_last_backup() {
    let spec = with_sidecar(&typical("workload: StatefulSet"));
    let mut cluster = FakeCluster::with(Vec::new());
    cluster.create(&spec).unwrap();
    cluster.settle(&spec);
    cluster.home().insert(1);
    let stored = cluster.object("Jenkins", "ci").clone();
    cluster.cascade(&stored, Cascade::Foreground);
    (0..3).for_each(|_| cluster.tick());
    cluster.control(Fault::default());
    assert_eq!(cluster.sidecar.completed.last().unwrap().1, [1].into());
    assert!(!has(&cluster, "ci") && !has(&cluster, "jenkins-ci"));
}

#[test]
fn a_recovery_that_stays_in_the_spec_is_not_repeated_when_the_state_and_the_secret_are_lost() {
    let spec = with_sidecar(&by_default(""));
    let recovering = edited(&spec, "restore: {recoveryOnce: 1}");
    let mut cluster = backed_up_once(&spec);
    cluster.settle(&recovering);
    cluster.home().insert(2);
    cluster.round(Goal::Delete, &recovering);
    (0..3).for_each(|_| cluster.tick());
    cluster.remove("ConfigMap", "jenkube-state-ci");
    cluster.remove("Secret", "jenkins-operator-credentials-ci");
    cluster.settle(&recovering);
    assert_eq!(cluster.sidecar.restores, [1]);
    assert_eq!(cluster.sidecar.completed.last().unwrap().1, [1, 2].into());
}

#[test]
fn a_throwaway_home_is_restored_after_an_eviction_under_the_start_scripts_of_an_earlier_release() {
    let spec = with_sidecar(&typical("workload: StatefulSet"));
    let mut cluster = backed_up_once(&spec);
    cluster.has_earlier_scripts = true;
    cluster.remove("Pod", "jenkins-ci-0");
    cluster.settle(&spec);
    assert_eq!(*cluster.home(), [1].into());
}

#[test]
fn a_new_home_in_which_people_have_worked_for_hours_is_not_restored_into() {
    let spec = with_sidecar(&typical("workload: StatefulSet"));
    let mut cluster = backed_up_once(&spec);
    cluster.remove("Pod", "jenkins-ci-0");
    (0..3).for_each(|_| cluster.tick());
    cluster.home().insert(2);
    cluster.clock += 7200;
    assert!(cluster.apply_all(&spec).contains("[home-unknown]"));
    assert!(cluster.sidecar.restores.is_empty() && cluster.sidecar.completed.len() == 1);
}
