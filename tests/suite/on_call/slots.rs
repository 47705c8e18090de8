//! `--max-restarts`. Each Jenkins has a simulated cluster of its own, and one controller has them all.

use std::sync::Arc;
use std::time::Duration;

use jenkube::reconcile::{Cache, Controller, Watch, WatchEvent};
use serde_json::Value;

use super::{controlled_cluster, status};
use crate::support::fake_cluster::{FakeCluster, Fault, controller, is_jenkins_pod};
use crate::support::*;

fn spec(index: usize, rest: &str) -> Value {
    let mut spec = by_default(rest);
    spec["metadata"]["namespace"] = format!("team-{index}").into();
    spec
}

fn edited_fleet(size: usize) -> Vec<FakeCluster> {
    let each = (0..size).map(|index| {
        let mut cluster = controlled_cluster(&spec(index, ""));
        cluster.edit(&spec(index, &in_jenkins("env: [{name: EDIT, value: a}]")));
        cluster
    });
    each.collect()
}

/// From the rehearsal until the new Pod is ready.
fn is_restarting(cluster: &FakeCluster) -> bool {
    let is_ready = |pod: &Value| {
        is_jenkins_pod(pod)
            && pod["status"]["phase"] == "Running"
            && pod["metadata"]["deletionTimestamp"].is_null()
    };
    let is_rehearsing = cluster.each().any(|it| json::name(it) == "jenkube-rehearsal-ci");
    is_rehearsing || cluster.is_quiet() || cluster.is_rolling_out() || !cluster.each().any(is_ready)
}

/// Returns how many restart at once afterwards.
fn step(fleet: &mut [FakeCluster], controller: &Controller) -> usize {
    for cluster in fleet.iter_mut() {
        cluster.control_as(controller, Fault::default());
        cluster.tick();
    }
    fleet.iter().filter(|it| is_restarting(it)).count()
}

/// As a new process, which knows only what the resources say.
fn successor(fleet: &mut [FakeCluster], most: usize) -> Arc<Controller> {
    let next = Arc::new(controller(most));
    let mut cache = Cache::new(None, next.clone(), Duration::from_secs(900));
    for cluster in fleet {
        cache.apply(
            &Watch::resources(),
            WatchEvent::Stored(&cluster.object("Jenkins", "ci").to_string()),
        );
    }
    next
}

#[test]
fn one_edit_of_six_restarts_two_at_a_time_also_while_the_controller_is_replaced() {
    for is_replaced in [false, true] {
        let mut fleet = edited_fleet(6);
        let mut leader = successor(&mut fleet, 2);
        let mut most = 0;
        for round in 0..45 {
            if is_replaced {
                leader = successor(&mut fleet, 2);
                fleet.reverse();
            }
            most = most.max(step(&mut fleet, &leader));
            if round == 0 {
                let waiting = status(&mut fleet[5]);
                assert!(
                    waiting["pending"] == "restart queued"
                        && waiting["conditions"][0]["status"] == "True",
                    "{waiting}"
                );
            }
        }
        assert_eq!((most, fleet.iter().map(|it| it.pods_created).collect()), (2, vec![2; 6]));
    }
}

#[test]
fn a_jenkins_that_does_not_come_back_holds_the_others_up_for_an_hour() {
    let (mut fleet, leader) = (edited_fleet(2), controller(1));
    while fleet[0].pods_created < 2 {
        step(&mut fleet, &leader);
    }
    fleet[0].pod()["status"] =
        yaml("{phase: Running, containerStatuses: [{name: jenkins-master, ready: false}]}");
    for (minutes, restarts) in [(50, 0), (10, 1)] {
        fleet.iter_mut().for_each(|it| it.clock += minutes * 60);
        (0..12).for_each(|_| _ = step(&mut fleet, &leader));
        assert_eq!(fleet[1].pods_created, 1 + restarts);
    }
}

#[test]
fn a_blocked_restart_holds_no_slot_and_a_jenkins_that_is_down_needs_none() {
    let (mut fleet, leader) = (edited_fleet(3), controller(1));
    fleet[0].refusal = Some("denied");
    fleet[1].running_builds = 1;
    (0..8).for_each(|_| _ = step(&mut fleet, &leader));
    assert!(fleet[1].is_quiet() && fleet[2].pods_created == 1);
    fleet[2].pod()["status"] =
        yaml("{phase: Running, containerStatuses: [{name: jenkins-master, state: {waiting: {}}}]}");
    (0..8).for_each(|_| _ = step(&mut fleet, &leader));
    assert!(fleet[1].is_quiet() && fleet[2].pods_created == 2);
}

#[test]
fn the_caches_of_several_namespaces_share_one_question_a_second() {
    let shared = Arc::new(controller(0));
    let mut caches =
        ["a", "b"].map(|it| Cache::new(Some(it.into()), shared.clone(), Duration::from_secs(1)));
    for (cache, (namespace, count)) in caches.iter_mut().zip([("a", 1), ("b", 40)]) {
        for index in 0..count {
            let mut stored = resource("minimal");
            stored["metadata"] = serde_json::json!({ "name": format!("ci-{index}"), "namespace": namespace, "resourceVersion": "1" });
            cache.apply(&Watch::resources(), WatchEvent::Stored(&stored.to_string()));
        }
        for watch in jenkube::reconcile::watches().into_iter().chain([Watch::resources()]) {
            cache.apply(&watch, WatchEvent::ListDone);
        }
    }
    // The second check is after the first question was due, and so sets the time of the next.
    for time in [0, 100] {
        drop(caches[0].copy("a", "ci-0", time));
    }
    assert_eq!(caches[0].until_the_question("a", "ci-0", 100), Duration::from_secs(41));
}
