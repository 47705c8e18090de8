//! A restart that moves the home to a claim. `cli/tests/cluster` copies real files.

use jenkube::reconcile::{Consent, Goal, Outcome};
use jenkube::{Decision, Loss, Stage};
use serde_json::Value;

use crate::support::fake_cluster::{FakeCluster, Fault};
use crate::support::*;

const CLAIM: &str = "jenkins-operator-home-ci";

fn with_builds(spec: &Value) -> FakeCluster {
    let mut cluster = FakeCluster::running(spec);
    cluster.home().extend([1, 2, 3]);
    cluster
}

fn has_copy_pod(cluster: &FakeCluster) -> bool {
    cluster.objects().iter().any(|object| json::name(object) == "jenkube-copy-ci")
}

#[test]
#[ignore = "slow: run `cargo xtask test`"]
fn a_stop_after_any_step_loses_no_build_and_the_next_apply_finishes() {
    for workload in ["Pod", "StatefulSet", "Deployment"] {
        let before = with_builds(&typical(&format!("workload: {workload}")));
        let finished = (0..200).find(|steps| {
            let mut cluster = before.clone();
            let fault = Fault { steps_left: Some(*steps), ..Fault::default() };
            let outcome = cluster.try_apply(&by_default(""), Consent::All, fault);
            cluster.tick();
            let mut builds = vec![1, 2, 3];
            builds.extend(cluster.try_build(4).then_some(4));
            assert_eq!(cluster.apply_all(&by_default("")), "", "{workload}, {steps} steps");
            assert_eq!(Vec::from_iter(cluster.home().clone()), builds, "{workload}, {steps} steps");
            assert!(cluster.pods_created == 2 && !has_copy_pod(&cluster) && !cluster.is_quiet());
            outcome.is_some()
        });
        assert!(finished.is_some_and(|steps| steps > 15), "{workload}: {finished:?}");
    }
}

#[test]
fn what_a_build_writes_during_the_wait_is_copied_too() {
    let mut cluster = with_builds(&typical(""));
    cluster.running_builds = 1;
    (0..8).for_each(|_| drop(cluster.reconcile(&by_default(""))));
    assert_eq!(cluster.sidecar.homes[CLAIM], [1, 2, 3].into());
    cluster.home().insert(4);
    cluster.running_builds = 0;
    cluster.settle(&by_default(""));
    assert_eq!((cluster.pods_created, cluster.home().clone()), (2, [1, 2, 3, 4].into()));
}

#[test]
fn a_copy_that_fails_blocks_and_leaves_jenkins_building() {
    let mut cluster = with_builds(&typical(""));
    cluster.copy_failure = Some("No space left on device");
    let error = cluster.apply_all(&by_default(""));
    assert!(error.contains("cannot be copied") && error.contains("No space left"), "{error}");
    assert!(cluster.pods_created == 1 && cluster.try_build(4));
    cluster.copy_failure = None;
    assert_eq!(cluster.apply_all(&by_default("")), "");
    assert_eq!(*cluster.home(), [1, 2, 3, 4].into());
}

#[test]
fn without_a_default_storage_class_the_old_jenkins_stays() {
    let mut cluster = with_builds(&typical(""));
    cluster.lacks_default_class = true;
    let error = cluster.apply_all(&by_default(""));
    assert!(error.contains("spec.persistence.storageClassName"), "{error}");
    assert_eq!(cluster.apply_all(&by_default("persistence: {storageClassName: fast}")), "");
    assert_eq!((cluster.pods_created, cluster.home().clone()), (2, [1, 2, 3].into()));
}

#[test]
fn a_home_moves_between_claims_and_the_old_claim_stays() {
    let mut cluster = with_builds(&by_default(""));
    cluster.add_claim("larger");
    cluster.settle(&by_default("persistence: {existingClaim: larger}"));
    assert!(cluster.try_build(4));
    assert_eq!(cluster.sidecar.homes["larger"], [1, 2, 3, 4].into());
    cluster.object("PersistentVolumeClaim", CLAIM);
}

#[test]
fn leaving_a_throwaway_home_for_a_claim_that_holds_another_takes_a_person() {
    let mut cluster = with_builds(&typical(""));
    cluster.add_claim("full");
    cluster.sidecar.homes.insert("full".into(), [9].into());
    let spec = typical("persistence: {existingClaim: full}");

    let mut controlled = cluster.clone();
    (0..6).for_each(|_| drop(controlled.reconcile(&spec)));
    let plan = controlled.round(Goal::Control, &spec);
    assert!(plan.pod.reason.contains("holds another home"), "{}", plan.pod.reason);
    assert_eq!((plan.health.unwrap().stage, controlled.pods_created), (Stage::Ready, 1));

    // Consent to a restart that copies the home is no consent to one that drops it.
    let first = plan_for(Goal::APPLY, &spec, &cluster.snapshot());
    let agreed = Consent::Only(first.at_stake().into_iter().map(str::to_owned).collect());
    let outcome = cluster.try_apply(&spec, agreed, Fault::default());
    let Some(Ok(Outcome::NeedsConsent(asked))) = outcome else { panic!("{outcome:?}") };
    assert!(asked.plans[0].pod.loses.contains(&Loss::Home));
    assert_eq!(cluster.apply_all(&spec), "");
    assert_eq!(*cluster.home(), [9].into());
}

#[test]
fn taking_the_edit_back_ends_the_copy() {
    let mut cluster = with_builds(&typical(""));
    cluster.running_builds = 1;
    (0..8).for_each(|_| drop(cluster.reconcile(&by_default(""))));
    assert!(has_copy_pod(&cluster) && cluster.is_quiet());
    assert_eq!(cluster.settle(&typical("")).pod.decision, Decision::Keep);
    assert!(!has_copy_pod(&cluster) && cluster.pods_created == 1 && cluster.try_build(4));

    cluster.running_builds = 0;
    cluster.settle(&by_default(""));
    assert_eq!(*cluster.home(), [1, 2, 3, 4].into());
}

#[test]
fn the_controller_does_not_leave_jenkins_down_while_the_copys_pod_ends() {
    let mut cluster = with_builds(&typical(""));
    cluster.create(&by_default("")).unwrap();
    let is_at_the_gate = (0..40).any(|_| {
        cluster.tick();
        cluster.control(Fault::default());
        cluster.object("Jenkins", "ci")["status"].to_string().contains("claim-release")
    });
    assert!(
        is_at_the_gate && cluster.last_pause.unwrap().as_secs() <= 5,
        "{:?}",
        cluster.last_pause
    );
}
