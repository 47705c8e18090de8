//! Backup and restore, case by case. The properties are in `simulation`.

use jenkube::reconcile::{Consent, Goal, Outcome};
use jenkube::{Decision, Loss, Stage};
use serde_json::Value;

use crate::support::fake_cluster::{FakeCluster, Fault};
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
        let pod = cluster.round(goal, &unrehearsed(&backed_up(1))).pod;
        assert_eq!(pod.decision, Decision::Blocked);
        assert!(pod.reason.contains("no space left on device"), "{}", pod.reason);
    }
    (0..5).for_each(|_| drop(cluster.reconcile(&unrehearsed(&backed_up(1)))));
    assert_eq!(cluster.deleted, []);
    cluster.sidecar.is_failing = false;
    cluster.settle(&unrehearsed(&backed_up(1)));
    assert_eq!((cluster.pods_created, cluster.home().len()), (2, 2));
}

#[test]
fn a_slow_backup_does_not_start_the_wait_for_builds_over() {
    let mut cluster = with_history();
    cluster.running_builds = 1;
    cluster.sidecar.seconds = 600;
    for _ in 0..500 {
        if cluster.sidecar.completed.len() < 3 {
            cluster.reconcile(&unrehearsed(&backed_up(1)));
        }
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

#[test]
fn a_recovery_over_a_home_in_use_is_a_loss_that_needs_consent() {
    let mut cluster = with_history();
    let spec = edited(&backed_up(0), "restore: {recoveryOnce: 1}");
    let nothing = Consent::Only([].into());
    let outcome = cluster.try_apply(&spec, nothing, Fault::default());
    let Some(Ok(Outcome::NeedsConsent(asked))) = outcome else { panic!("{outcome:?}") };
    assert_eq!(asked.plans[0].pod.loses, [Loss::NewerHistory]);
    assert!(cluster.sidecar.restores.is_empty());
    assert_eq!((&*cluster.apply_all(&spec), &*cluster.sidecar.restores), ("", &[1][..]));
    assert!(cluster.folders.values().any(|folder| folder.kept == [1, 2].into()));
}

#[test]
fn lost_state_never_causes_a_restore() {
    for recovery in [0, 1] {
        let mut cluster = with_history();
        let spec = edited(&backed_up(0), &format!("restore: {{recoveryOnce: {recovery}}}"));
        cluster.settle(&spec);
        cluster.sidecar.restores.clear();
        cluster.remove("ConfigMap", "jenkube-state-ci");
        (0..5).for_each(|_| drop(cluster.reconcile(&spec)));
        assert!(cluster.sidecar.restores.is_empty(), "recoveryOnce: {recovery}");
    }
}

fn last_backup(cluster: &FakeCluster) -> Vec<u32> {
    cluster.sidecar.completed.last().unwrap().1.iter().copied().collect()
}

/// With build 3, which no backup has, and a backup that is due.
fn with_a_backup_due() -> FakeCluster {
    let mut cluster = with_history();
    cluster.home().insert(3);
    cluster.clock += 60;
    cluster
}

#[test]
fn a_backup_is_made_wherever_it_can_be() {
    let mut applied = with_a_backup_due();
    assert_eq!(applied.apply_all(&backed_up(0)), "");
    assert_eq!(last_backup(&applied), [1, 2, 3]);

    let mut renamed = with_a_backup_due();
    let spec = backed_up(0).to_string().replace("ame\":\"backup", "ame\":\"saver");
    renamed.settle(&yaml(&spec));
    assert_eq!((renamed.pods_created, renamed.home().clone()), (2, [1, 2, 3].into()));

    let mut unready = with_a_backup_due();
    unready.pod()["status"]["conditions"][0]["status"] = "False".into();
    unready.pod()["status"]["containerStatuses"][1] =
        yaml("{name: backup, ready: false, state: {running: {}}}");
    unready.round(Goal::Control, &backed_up(0));
    assert_eq!(last_backup(&unready), [1, 2, 3]);

    let mut invalid = with_a_backup_due();
    invalid.create(&edited(&backed_up(0), "master: {priorityClassName: 'Not A Name'}")).unwrap();
    invalid.control(Fault::default());
    assert_eq!(last_backup(&invalid), [1, 2, 3]);
}

#[test]
fn deleting_the_resource_waits_for_a_last_backup() {
    let mut cluster = with_history();
    cluster.create(&backed_up(0)).unwrap();
    cluster.control(Fault::default());
    cluster.home().insert(3);
    cluster.start_deleting(&("Jenkins".into(), "ci".into()));
    cluster.sidecar.is_failing = true;
    cluster.control(Fault::default());
    let status = cluster.object("Jenkins", "ci")["status"].to_string();
    assert!(status.contains("no space left on device"), "{status}");

    cluster.sidecar.is_failing = false;
    cluster.control(Fault::default());
    assert_eq!(last_backup(&cluster), [1, 2, 3]);
    assert!(cluster.objects().iter().all(|object| object["kind"] != "Jenkins"));
}

#[test]
fn the_health_has_the_age_of_the_last_backup_and_says_when_one_is_overdue() {
    let mut cluster = with_history();
    cluster.pod()["status"]["containerStatuses"][1] =
        yaml("{name: backup, ready: false, state: {terminated: {exitCode: 1}}}");
    cluster.clock += 3600;
    let health = cluster.round(Goal::Control, &backed_up(0)).health.unwrap();
    let last = health.last_backup.unwrap();
    assert!(last.number == 2 && last.age_seconds > Some(3600), "{last:?}");
    let problems = health.problems.concat();
    assert!(
        problems.contains("overdue") && problems.contains("backup is not running"),
        "{problems}"
    );
}

#[test]
fn a_sidecar_that_is_not_ready_does_not_skip_the_wait_for_builds() {
    let mut cluster = with_history();
    cluster.pod()["status"]["conditions"][0]["status"] = "False".into();
    cluster.pod()["status"]["containerStatuses"][1] =
        yaml("{name: backup, ready: false, state: {running: {}}}");
    cluster.running_builds = 1;
    cluster.reconcile(&unrehearsed(&backed_up(1)));
    assert!(cluster.is_quiet() && cluster.deleted.is_empty());
}

#[test]
fn builds_run_for_as_long_as_the_last_backup_fails() {
    let mut cluster = with_history();
    cluster.sidecar.is_failing = true;
    cluster.reconcile(&unrehearsed(&backed_up(1)));
    cluster.running_builds = 1;
    for _ in 0..100 {
        cluster.reconcile(&unrehearsed(&backed_up(1)));
        assert!(!cluster.is_quiet() && cluster.deleted.is_empty());
    }
}

#[test]
fn the_controller_drops_no_home_that_it_can_neither_copy_nor_back_up() {
    let mut cluster = with_history();
    cluster.end_container(false);
    let spec = edited(&backed_up(0), "master: {homeVolume: null}");
    let pod = cluster.round(Goal::Control, &spec).pod;
    assert!(pod.decision == Decision::Blocked && pod.reason.contains("drop the home"), "{pod:?}");
    assert!(plan_for(Goal::APPLY, spec, &cluster.snapshot()).pod.loses.contains(&Loss::Home));
}

#[test]
fn a_spec_that_only_restores_fills_a_new_home_once_and_never_backs_up() {
    let clone = edited(&with_sidecar(&by_default("")), "backup: null");
    let mut cluster = FakeCluster::with(Vec::new());
    cluster.sidecar.backups.insert(2, [1, 2].into());
    cluster.settle(&clone);
    assert_eq!(*cluster.home(), [1, 2].into());
    cluster.sidecar.backups.insert(3, [3].into());
    cluster.clock += 600;
    cluster.settle(&edited(&clone, "master: {labels: {team: other}}"));
    assert_eq!((&*cluster.sidecar.restores, cluster.sidecar.completed.len()), (&[2][..], 0));
}

#[test]
fn a_backup_of_another_jenkins_is_reported_and_neither_overwritten_nor_restored() {
    let mut cluster = with_history();
    cluster.sidecar.backups.insert(3, [9].into());
    cluster.clock += 60;
    let problems = cluster.settle(&backed_up(0)).health.unwrap().problems.concat();
    assert!(problems.contains("[backups-shared]"), "{problems}");
    assert_eq!(cluster.sidecar.backups[&3], [9].into());
    cluster.sidecar.backups.insert(5, [9].into());
    cluster.remove("Pod", "jenkins-ci");
    cluster.settle(&backed_up(0));
    assert_eq!(*cluster.home(), [1, 2].into());
}
