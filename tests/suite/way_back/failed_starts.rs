//! A start that fails after an edit is rolled back, by `apply` and by the controller.

use jenkube::reconcile::{self, Consent, Flags, Outcome, Tasks};
use jenkube::{Decision, Stage};
use serde_json::{Value, json};

use crate::support::fake_cluster::{FakeCluster, Fault, Simulator, drive};
use crate::support::json::items;
use crate::support::*;

const OLD: &str = "jenkins/jenkins:2.500";
const BAD: &str = "jenkins/jenkins:2.600";

fn spec(image: &str, rest: &str) -> Value {
    edited(&by_default(&in_jenkins(&format!("image: '{image}'"))), rest)
}

fn running(rest: &str) -> FakeCluster {
    let mut cluster = FakeCluster::running(&spec(OLD, rest));
    cluster.failing_image = Some(BAD);
    assert!(cluster.try_build(1));
    cluster
}

fn image(cluster: &mut FakeCluster) -> Value {
    cluster.pod()["spec"]["containers"][0]["image"].clone()
}

fn rollback_of(cluster: &mut FakeCluster) -> Option<String> {
    let mut env = items(&cluster.pod()["spec"]["containers"][0]["env"]).iter();
    env.find(|it| it["name"] == "JENKUBE_ROLLBACK_TO")
        .map(|it| it["value"].as_str().unwrap().into())
}

#[test]
fn apply_rolls_back_unasked_and_then_stays_blocked_until_the_spec_changes() {
    for workload in ["StatefulSet", "Deployment", "Pod"] {
        let rest = format!("workload: {workload}");
        let mut cluster = running(&rest);
        let bad = edited(&spec(BAD, &rest), "ingress: {host: new.example.com}");
        let Some(Ok(Outcome::NeedsConsent(asked))) =
            cluster.try_apply(&bad, Consent::Only([].into()), Fault::default())
        else {
            panic!("a restart needs consent");
        };
        let agreed = asked.plans[0].at_stake().into_iter().map(str::to_owned).collect();
        let error =
            cluster.try_apply(&bad, Consent::Only(agreed), Fault::default()).unwrap().unwrap_err();
        assert!(error.to_string().contains("exited with code 5"), "{workload}: {error}");
        assert!(error.to_string().contains("[start-failed]"), "{workload}: {error}");
        assert!(cluster.is_serving() && image(&mut cluster) == OLD && cluster.home().contains(&1));
        assert!(rollback_of(&mut cluster).unwrap().starts_with("failed-start-"));

        let pod = cluster.pod()["metadata"]["uid"].clone();
        assert!(cluster.apply_all(&bad).contains("[start-failed]"));
        let plan = cluster.plan(&bad);
        assert_eq!(
            (plan.pod.decision, plan.health.unwrap().stage),
            (Decision::Blocked, Stage::Ready)
        );
        // Taking the edit back takes no further restart.
        assert_eq!(cluster.apply_all(&spec(OLD, &rest)), "");
        assert_eq!(cluster.pod()["metadata"]["uid"], pod, "{workload}");
        assert_eq!(cluster.apply_all(&spec("jenkins/jenkins:2.601", &rest)), "");
        assert_eq!(rollback_of(&mut cluster), None);
    }
}

#[test]
fn each_further_start_that_fails_is_rolled_back_too() {
    let mut cluster = running("");
    let labelled = |name: &str| spec(BAD, &format!("master: {{priorityClassName: {name}}}"));
    for (bad, restart) in [(labelled("a"), false), (labelled("b"), false), (labelled("b"), true)] {
        let pods = cluster.pods_created;
        cluster.flags = Flags { restart, now: false };
        assert!(cluster.apply_all(&bad).contains("[start-failed]"));
        assert!(cluster.is_serving() && image(&mut cluster) == OLD);
        assert_eq!(cluster.pods_created, pods + 2);
    }

    // Nothing has served since the last spec that did.
    let mut cluster = running("");
    let stays = edited(&labelled("a"), "lifecycle: {onFailedStart: Stay}");
    while image_of_any_pod(&cluster) != BAD {
        cluster.reconcile(&stays);
    }
    assert!(cluster.apply_all(&labelled("b")).contains("[start-failed]"));
    assert!(cluster.is_serving() && image(&mut cluster) == OLD);
}

#[test]
fn no_home_is_restored_under_a_spec_that_has_failed_to_start() {
    let mut cluster = running("");
    assert!(cluster.apply_all(&spec(BAD, "")).contains("[start-failed]"));
    for (image, is_refused) in [(BAD, true), (OLD, false)] {
        let sources = source(spec(image, ""));
        let target = reconcile::targets(&sources, &Default::default()).targets.remove(0);
        let simulator = Simulator::new(&mut cluster, Fault::default());
        let error = drive(Tasks::new(&simulator, &target).prepare_restore()).unwrap().err();
        assert_eq!(
            error.map(|it| it.to_string().contains("failed to start")),
            is_refused.then_some(true)
        );
    }
}

#[test]
fn the_controller_rolls_back_once_wherever_it_is_killed() {
    let mut original = running("");
    original.create(&spec(BAD, "")).unwrap();
    for steps in 1..=20 {
        let mut cluster = original.clone();
        for _ in 0..25 {
            cluster.control(Fault { steps_left: Some(steps), ..Fault::default() });
            // The lock of the killed controller expires, and the next one goes on.
            cluster.clock += 30;
            cluster.control(Fault::default());
            cluster.tick();
        }
        assert!(cluster.is_serving() && image(&mut cluster) == OLD, "{steps}");
        assert_eq!(cluster.pods_created, original.pods_created + 2, "{steps}");
        let status = &cluster.object("Jenkins", "ci")["status"];
        let conditions =
            items(&status["conditions"]).iter().map(|it| json!([it["type"], it["status"]]));
        assert_eq!(
            Value::from_iter(conditions),
            yaml("[[Ready, 'True'], [Blocked, 'True'], [Stalled, 'True']]")
        );
        assert_eq!(status["problems"][0]["code"], "start-failed");
        let pods = cluster.pods_created;
        cluster.pass(7200);
        cluster.control(Fault::default());
        cluster.tick();
        assert_eq!(cluster.pods_created, pods);
    }
}

#[test]
fn a_plugin_that_does_not_load_is_a_failed_start_and_restart_tries_again() {
    let mut cluster = running("");
    cluster.broken_plugins.push("new");
    let more = spec(OLD, "master: {plugins: [{name: new}]}");
    assert!(cluster.apply_all(&more).contains("it did not load new"));
    assert!(cluster.is_serving() && rollback_of(&mut cluster).is_some());
    cluster.broken_plugins.clear();
    assert!(cluster.apply_all(&more).contains("[start-failed]"));
    cluster.flags = Flags { restart: true, now: false };
    assert_eq!(cluster.apply_all(&more), "");
    assert_eq!(cluster.plan(&more).pod.decision, Decision::Keep);
}

#[test]
fn a_rollback_that_stays_in_the_spec_is_not_made_again_after_a_failed_start() {
    let rest = "lifecycle: {rollbackTo: 20260102-030405}";
    let mut cluster = running(rest);
    assert!(cluster.apply_all(&spec(BAD, rest)).contains("[start-failed]"));
    assert_eq!(cluster.plan(&spec(OLD, rest)).pod.decision, Decision::Keep);
}

#[test]
fn a_start_is_left_alone_if_it_is_slow_or_has_served_or_the_spec_says_so() {
    let new = spec("jenkins/jenkins:2.601", "lifecycle: {rehearsal: Never}");
    let started = || {
        let mut cluster = running("");
        while image_of_any_pod(&cluster) != "jenkins/jenkins:2.601" {
            cluster.reconcile(&new);
        }
        cluster
    };
    let crashed = "{name: jenkins-master, ready: false, restartCount: 4, state: {waiting: {reason: CrashLoopBackOff}},
        lastState: {terminated: {exitCode: 1, reason: Error}}}";
    let exited_once = "{name: jenkins-master, ready: false, restartCount: 1, state: {running: {}},
        lastState: {terminated: {exitCode: 1, reason: Error}}}";
    let booting = "{name: jenkins-master, ready: false, started: false, state: {running: {}}}";
    for (container, unready_after, more, decision) in [
        (crashed, 0, "", Decision::Recreate),
        (booting, 0, "", Decision::Keep),
        (exited_once, 0, "", Decision::Keep),
        // It has been ready, and nobody was watching.
        (crashed, 600, "", Decision::Keep),
        (crashed, 0, "reason: NodeLost", Decision::Keep),
    ] {
        let mut cluster = started();
        let made = cluster.pod()["metadata"]["creationTimestamp"].clone();
        cluster.clock += unready_after;
        let since = if unready_after == 0 { made } else { cluster.now().into() };
        cluster.pod()["status"] = yaml(&format!(
            "{{phase: Running, containerStatuses: [{container}], {more}{}
              conditions: [{{type: Ready, status: 'False', lastTransitionTime: {since}}}]}}",
            if more.is_empty() { "" } else { "," }
        ));
        cluster.clock += 1500;
        assert_eq!(cluster.plan(&new).pod.decision, decision, "{container} {unready_after} {more}");
        let stays = edited(&new, "lifecycle: {onFailedStart: Stay}");
        assert_eq!(cluster.plan(&stays).pod.decision, Decision::Keep);
    }
}

fn image_of_any_pod(cluster: &FakeCluster) -> Value {
    let pod = cluster.each().find(|it| crate::support::fake_cluster::is_jenkins_pod(it));
    pod.map(|pod| pod["spec"]["containers"][0]["image"].clone()).unwrap_or_default()
}

#[test]
fn the_released_history_and_served_spec_are_read() {
    use base64::prelude::{BASE64_STANDARD, Engine};

    let mut cluster = FakeCluster::running(&spec(OLD, ""));
    cluster.object("ConfigMap", "jenkube-state-ci")["data"]["history.json"] =
        fixture("formats/v3/history.json").into();
    let served = BASE64_STANDARD.encode(fixture("formats/v3/served.json"));
    cluster.object("Secret", "jenkube-state-ci")["data"]["served.json"] = served.into();
    let plan = cluster.plan(&spec(BAD, ""));
    assert!(plan.health.unwrap().problems.iter().any(|it| it.contains("exited with code 5")));
}
