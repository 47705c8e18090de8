//! What the gates of a restart let pass, and what the status says meanwhile.

use jenkube::reconcile::{Consent, Goal, Outcome};
use jenkube::{Decision, Stage};
use serde_json::{Value, json};

use crate::rehearsing::GOOD;
use crate::support::fake_cluster::{FakeCluster, Fault};
use crate::support::*;

/// The fake cluster starts at 22:13.
const CLOSED: &str = "lifecycle: {maintenanceWindows: [{start: '02:00', end: '03:00'}]}";
const SIDECAR: &str = "master: {containers: [{name: logs, image: 'logs:1'}]}";

fn decision_after(seconds: i64, cluster: &mut FakeCluster, spec: &Value) -> Decision {
    cluster.clock += seconds;
    cluster.round(Goal::Control, spec).pod.decision
}

#[test]
fn a_jenkins_is_down_only_after_5_minutes_of_being_unready() {
    for sidecar in ["", SIDECAR] {
        let base = edited(&by_default(CLOSED), sidecar);
        let mut cluster = FakeCluster::running(&base);
        let edit = edited(&base, GOOD);
        cluster.set_ready("jenkins-master", false);
        let decisions = [10, 280, 20].map(|seconds| decision_after(seconds, &mut cluster, &edit));
        assert_eq!(decisions, [Decision::Wait, Decision::Wait, Decision::Recreate], "{sidecar}");
    }
}

#[test]
fn a_sidecar_that_has_long_been_unready_does_not_make_a_slow_jenkins_down() {
    let base = edited(&by_default(CLOSED), SIDECAR);
    let mut cluster = FakeCluster::running(&base);
    let edit = edited(&base, GOOD);
    cluster.set_ready("logs", false);
    assert_eq!(decision_after(3600, &mut cluster, &edit), Decision::Wait);
    for _ in 0..2 {
        cluster.set_ready("jenkins-master", false);
        assert_eq!(decision_after(10, &mut cluster, &edit), Decision::Wait);
        // No plan sees that Jenkins is ready in between.
        cluster.set_ready("jenkins-master", true);
        cluster.clock += 600;
    }
}

#[test]
fn a_wrong_local_clock_does_not_open_the_window() {
    let mut cluster = FakeCluster::running(&by_default(CLOSED));
    let fault = Fault { clock_skew: 4 * 3600, ..Fault::default() };
    let planned = cluster.try_round(Goal::Converge, &edited(&by_default(CLOSED), GOOD), fault);
    assert_eq!(planned.unwrap().unwrap().pod.decision, Decision::Wait);
}

#[test]
fn a_jenkins_on_a_lost_node_is_not_ready_and_is_down_after_5_minutes() {
    let mut cluster = FakeCluster::running(&by_default(CLOSED));
    let now = json!(k8s_openapi::jiff::Timestamp::from_second(cluster.clock).unwrap());
    cluster.pod()["status"]["conditions"] = json!([
        { "type": "Ready", "status": "False", "lastTransitionTime": now },
        { "type": "ContainersReady", "status": "True" },
    ]);
    assert_ne!(cluster.plan(&by_default(CLOSED)).health.unwrap().stage, Stage::Ready);
    let edit = edited(&by_default(CLOSED), GOOD);
    let decisions = [10, 300].map(|seconds| decision_after(seconds, &mut cluster, &edit));
    assert_eq!(decisions, [Decision::Wait, Decision::Recreate]);
}

#[test]
fn a_second_replica_goes_although_the_edit_waits_or_is_blocked() {
    let volume = "master: {volumes: [{name: more, emptyDir: {}}]}";
    for (base, edit) in
        [(CLOSED, volume), ("", "persistence: {existingClaim: missing}"), ("", GOOD)]
    {
        let mut cluster = FakeCluster::running(&by_default(base));
        cluster.object("StatefulSet", "jenkins-ci")["spec"]["replicas"] = 2.into();
        cluster.round(Goal::Control, &edited(&by_default(base), edit));
        assert_eq!(cluster.object("StatefulSet", "jenkins-ci")["spec"]["replicas"], 1, "{edit}");
    }
}

#[test]
fn a_jenkins_that_is_still_booting_is_replaced_at_once_and_the_plan_says_why() {
    let mut cluster = FakeCluster::running(&by_default(CLOSED));
    cluster.set_ready("jenkins-master", false);
    cluster.pod()["status"]["containerStatuses"][0]["started"] = false.into();
    let plan = cluster.plan(&edited(&by_default(CLOSED), GOOD));
    let skipped = ["window", "rehearsal", "builds"]
        .map(|gate| format!("The gate `{gate}` is skipped, because Jenkins is down."));
    assert_eq!((plan.pod.decision, &plan.notes[..3]), (Decision::Recreate, &skipped[..]));
}

#[test]
fn a_brief_unreadiness_skips_neither_the_rehearsal_nor_the_wait_for_builds() {
    let mut cluster = FakeCluster::running(&by_default(""));
    cluster.running_builds = 1;
    cluster.set_ready("jenkins-master", false);
    (0..12).for_each(|_| drop(cluster.reconcile(&by_default(GOOD))));
    assert_eq!((cluster.rehearsals, cluster.pods_created), (1, 1));
    cluster.set_ready("jenkins-master", true);
    (0..4).for_each(|_| drop(cluster.reconcile(&by_default(GOOD))));
    assert!(cluster.is_quiet() && cluster.pods_created == 1);
}

#[test]
fn a_broken_connection_to_jenkins_does_not_end_the_wait_for_builds() {
    let mut cluster = FakeCluster::running(&by_default(""));
    let edit = unrehearsed(&by_default(GOOD));
    cluster.is_jenkins_unreachable = true;
    let started = cluster.clock;
    while cluster.pods_created == 1 {
        cluster.reconcile(&edit);
        cluster.is_jenkins_unreachable &= cluster.deleted.is_empty() && cluster.is_serving();
    }
    assert!((300..360).contains(&(cluster.clock - started)), "{}", cluster.clock - started);
}

#[test]
fn apply_asks_again_before_a_restart_that_cannot_be_rehearsed() {
    let mut cluster = FakeCluster::running(&by_default(""));
    cluster.has_room_for_one_pod = true;
    let mut agreed = std::collections::BTreeSet::new();
    let mut questions = Vec::new();
    loop {
        let consent = Consent::Only(agreed.clone());
        let outcome = cluster.try_apply(&by_default(GOOD), consent, Fault::default());
        let Outcome::NeedsConsent(asked) = outcome.unwrap().unwrap() else { break };
        assert!(!cluster.is_quiet() && cluster.is_serving());
        agreed.extend(asked.plans[0].at_stake().into_iter().map(str::to_owned));
        questions.push(asked.to_text(false).contains("without a rehearsal"));
    }
    assert_eq!((questions, cluster.pods_created), (vec![false, true], 2));
}

#[test]
fn a_jenkins_that_serves_is_ready_at_each_gate_and_the_status_names_the_gate() {
    let mut cluster = FakeCluster::running(&typical(""));
    cluster.running_builds = 1;
    cluster.create(&typical("")).unwrap();
    cluster.edit(&typical("persistence: {}"));
    let mut gates = Vec::new();
    while cluster.is_serving() {
        let before = cluster.object("Jenkins", "ci")["status"].clone();
        let condition = |kind: &str| {
            let conditions = json::items(&before["conditions"]).iter();
            conditions.clone().find(|it| it["type"] == kind).cloned().unwrap_or_default()
        };
        if let Some(message) = condition("Reconciling")["message"].as_str() {
            assert_eq!(condition("Ready")["status"], "True");
            gates.push(message.split('`').nth(1).unwrap().to_owned());
        }
        cluster.control(Fault::default());
        cluster.tick();
    }
    gates.dedup();
    assert_eq!(gates, ["rehearsal", "first-copy", "builds"]);
    assert_eq!(cluster.settle(&typical("persistence: {}")).health.unwrap().stage, Stage::Ready);
    assert!(!cluster.object("Jenkins", "ci").to_string().contains("Reconciling"));
}

#[test]
fn the_problem_of_a_rehearsals_pod_is_not_taken_for_one_of_jenkins() {
    let mut cluster = FakeCluster::running(&by_default(""));
    cluster.round(Goal::Control, &by_default(GOOD));
    cluster.object("Pod", "jenkube-rehearsal-ci")["status"]["conditions"] =
        yaml("[{type: PodScheduled, status: 'False', reason: Unschedulable}]");
    let health = cluster.plan(&by_default(GOOD)).health.unwrap();
    assert_eq!((health.stage, health.causes[0].code), (Stage::Ready, "helper-pod"));
    assert!(health.problems[0].starts_with("the Pod jenkube-rehearsal-ci "));
}

#[test]
fn after_a_copy_jenkins_stays_stopped_until_the_copys_pod_is_gone() {
    let mut cluster = FakeCluster::running(&typical("workload: StatefulSet"));
    let moved = by_default("");
    let is_stopped = (0..30).any(|_| {
        cluster.reconcile(&moved);
        cluster.object("StatefulSet", "jenkins-ci")["spec"]["replicas"] == 0
    });
    assert!(is_stopped);
    (0..5).for_each(|_| cluster.tick());
    let plan = cluster.plan(&moved);
    assert_eq!(plan.health.as_ref().unwrap().gate, Some("claim-release"));
    cluster.round(Goal::Control, &moved);
    assert_eq!(cluster.object("StatefulSet", "jenkins-ci")["spec"]["replicas"], 0);
    cluster.settle(&moved);
    assert!(cluster.is_serving() && cluster.pods_created == 2);
}

#[test]
fn the_state_keeps_the_fields_of_a_newer_release() {
    let mut cluster = FakeCluster::running(&by_default(""));
    let stored = |cluster: &mut FakeCluster| {
        yaml(
            cluster.object("ConfigMap", "jenkube-state-ci")["data"]["state.json"].as_str().unwrap(),
        )
    };
    let newer = merged(&stored(&mut cluster), &json!({ "later": [1], "configured": { "too": 2 } }));
    cluster.object("ConfigMap", "jenkube-state-ci")["data"]["state.json"] =
        newer.to_string().into();
    cluster.settle(&by_default("groovyScripts: {inline: {a.groovy: a}}"));
    let saved = stored(&mut cluster);
    assert!(saved.to_string().contains("a.groovy"));
    assert_eq!([&saved["later"], &saved["configured"]["too"]], [&json!([1]), &json!(2)]);
}

#[test]
fn a_kill_after_any_step_leaves_a_throwaway_home_with_the_rehearsed_plugins() {
    let before = FakeCluster::running(&typical(""));
    let finished = (0..60).find(|steps| {
        let mut cluster = before.clone();
        let fault = Fault { steps_left: Some(*steps), ..Fault::default() };
        let outcome = cluster.try_apply(&typical(GOOD), Consent::All, fault);
        assert_eq!(cluster.apply_all(&typical(GOOD)), "");
        let scripts = cluster.object("ConfigMap", "jenkins-operator-scripts-ci");
        assert!(scripts["data"]["rehearsed"].is_string(), "{steps} steps");
        outcome.is_some()
    });
    assert!(finished.is_some());
}
