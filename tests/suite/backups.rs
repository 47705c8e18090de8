//! Backup and restore, case by case. The properties are in `simulation`.

use jenkube::reconcile::Goal;
use jenkube::{Decision, Stage};
use serde_json::Value;

use crate::support::fake_cluster::FakeCluster;
use crate::support::*;

/// `zone` makes an edit that needs a new Pod.
pub(crate) fn backed_up(zone: usize) -> Value {
    with_sidecar(&typical(&in_jenkins(&format!("env: [{{name: ZONE, value: '{zone}'}}]"))))
}

pub(crate) fn with_sidecar(resource: &Value) -> Value {
    edited(
        resource,
        "{master: {containers: [{name: backup, image: 'backup:1'}]},
          backup: {containerName: backup, interval: 60, makeBackupBeforePodDeletion: true,
                   action: {exec: {command: [/bin/backup]}}},
          restore: {containerName: backup, action: {exec: {command: [/bin/restore]}},
                    getLatestAction: {exec: {command: [/bin/latest]}}}}",
    )
}

/// Backup 1 has build 1, and backup 2 has builds 1 and 2.
fn with_history() -> FakeCluster {
    let mut cluster = FakeCluster::running(&backed_up(0));
    for build in [1, 2] {
        cluster.home().insert(build);
        cluster.clock += 60;
        cluster.settle(&backed_up(0));
    }
    assert_eq!(cluster.sidecar.completed, [(1, [1].into()), (2, [1, 2].into())]);
    cluster
}

#[test]
fn an_edit_carries_the_latest_builds_into_the_new_pod() {
    let mut cluster = with_history();
    cluster.home().insert(3);
    cluster.settle(&backed_up(1));
    assert_eq!((cluster.pods_created, &*cluster.sidecar.restores), (2, &[3][..]));
    assert_eq!(*cluster.home(), [1, 2, 3].into());
    assert!(cluster.scripts_run.contains(&"reload.groovy".into()));
}

#[test]
fn a_failed_backup_blocks_a_restart_and_a_removal_until_one_succeeds() {
    let mut cluster = with_history();
    cluster.sidecar.is_failing = true;
    for goal in [Goal::Control, Goal::Delete] {
        let pod = cluster.round(goal, &backed_up(1)).pod;
        assert_eq!(pod.decision, Decision::Blocked);
        assert!(pod.reason.contains("no space left on device"), "{}", pod.reason);
    }
    (0..5).for_each(|_| drop(cluster.reconcile(&backed_up(1))));
    assert_eq!(cluster.deleted, []);
    cluster.sidecar.is_failing = false;
    cluster.settle(&backed_up(1));
    assert_eq!((cluster.pods_created, cluster.home().len()), (2, 2));
}

#[test]
fn a_slow_backup_does_not_start_the_wait_for_builds_over() {
    let mut cluster = with_history();
    cluster.running_builds = 1;
    cluster.sidecar.seconds = 600;
    while cluster.sidecar.completed.len() < 3 {
        cluster.reconcile(&backed_up(1));
    }
    assert_eq!((cluster.sidecar.completed.len(), cluster.deleted.len()), (3, 1));
}

#[test]
fn a_recovery_is_made_once_and_overwrites_no_later_backup() {
    let mut cluster = with_history();
    let recovering = |zone| edited(&backed_up(zone), "restore: {recoveryOnce: 1}");
    cluster.remove("Pod", "jenkins-ci");
    cluster.settle(&recovering(0));
    assert_eq!(*cluster.home(), [1].into());
    assert_eq!(cluster.sidecar.backups[&2], [1, 2].into());
    cluster.home().insert(3);
    cluster.settle(&recovering(1));
    assert_eq!(cluster.sidecar.restores, [1, 4]);
    assert_eq!(*cluster.home(), [1, 3].into());
}

#[test]
fn a_home_that_could_not_be_restored_is_never_backed_up_unless_the_user_says_so() {
    let mut cluster = with_history();
    cluster.sidecar.backups.clear();
    cluster.remove("Pod", "jenkins-ci");
    for _ in 0..6 {
        cluster.clock += 60;
        cluster.reconcile(&backed_up(0));
    }
    let health = cluster.round(Goal::Control, &backed_up(0)).health.unwrap();
    assert_eq!(health.stage, Stage::Stuck);
    assert!(health.problems[0].contains("recoveryOnce: -1"), "{:?}", health.problems);
    assert!(cluster.sidecar.backups.is_empty());
    cluster.clock += 60;
    let afresh = edited(&backed_up(0), "restore: {recoveryOnce: -1}");
    assert_eq!(cluster.settle(&afresh).health.unwrap().stage, Stage::Ready);
    assert_eq!(cluster.sidecar.backups.keys().collect::<Vec<_>>(), [&3]);
}

#[test]
fn the_counters_outlive_a_removal_but_not_a_purge() {
    for (goal, is_kept) in [(Goal::Delete, true), (Goal::Purge, false)] {
        let mut cluster = with_history();
        // Without a tick, the Pod is still terminating in the last plan.
        for _ in 0..3 {
            cluster.round(goal, &backed_up(0));
        }
        let has_state = cluster.objects().iter().any(|it| json::name(it) == "jenkube-state-ci");
        assert_eq!((cluster.sidecar.backups.len(), has_state), (3, is_kept));
    }
}

#[test]
fn a_persistent_home_is_not_overwritten_by_its_own_older_backup() {
    let spec = edited(&backed_up(0), "persistence: {size: 1Gi}");
    let mut cluster = FakeCluster::running(&spec);
    cluster.clock += 60;
    cluster.settle(&spec);
    cluster.remove("Pod", "jenkins-ci");
    cluster.settle(&spec);
    assert_eq!((cluster.sidecar.backups.len(), cluster.sidecar.restores.len()), (1, 0));
}
