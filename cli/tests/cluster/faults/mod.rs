//! Whatever happens to the adapter, Jenkins ends where an undisturbed run ends.
//!
//! Each test makes one pass of the scenario. `JENKUBE_TEST_LONG` asks for more.
//! `JENKUBE_TEST_SEED` fixes the choices, but not the timing.

mod scenario;
mod trial;

use jenkube_testbed::{Proxy, wait_until};
use serde_json::Value;

use self::trial::{Driver, Trial};
use crate::controller::wait_until_idle;
use crate::world::*;

const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/build/leases/jenkube";
const SPOILED_REQUESTS: f64 = 0.04;

fn kill_repeatedly(trial: &mut Trial<'_>) -> usize {
    let mut kills = 0;
    while kills < 3 && trial.work_for_a_while() {
        trial.kill();
        kills += 1;
        // This spares the next controller 15 s of waiting, which another test sits through.
        let _ = trial.world.cluster.api.request("DELETE", LEASE, "application/json", &Value::Null);
    }
    kills
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn apply_is_killed() {
    trial::run(Driver::Apply, 0.0, 50, kill_repeatedly);
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn the_controller_is_killed() {
    trial::run(Driver::Controller, 0.0, 50, kill_repeatedly);
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn apply_meets_a_bad_network() {
    trial::run(Driver::Apply, SPOILED_REQUESTS, 200, |_| 0);
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn the_controller_meets_a_bad_network() {
    trial::run(Driver::Controller, SPOILED_REQUESTS, 200, |_| 0);
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn the_api_server_restarts() {
    for driver in [Driver::Apply, Driver::Controller] {
        let mut stages_since = 0;
        trial::run(driver, 0.0, 4, |trial| {
            stages_since += 1;
            if stages_since < trial.random.usize(1..=4) || !trial.work_for_a_while() {
                return 0;
            }
            trial.world.cluster.restart_api_server();
            stages_since = 0;
            1
        });
    }
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn the_leader_of_two_is_stopped() {
    let mut signals = ["TERM", "KILL", "STOP", "TERM"].into_iter().cycle();
    trial::run(Driver::Controller, 0.0, 10, |trial| {
        let holder =
            |trial: &Trial<'_>| trial.world.cluster.api.get(LEASE)["spec"]["holderIdentity"].take();
        if !trial.work_for_a_while() {
            return 0;
        }
        let (standby, first) = (trial.launch(), holder(trial));
        let leader = trial.process.replace(standby).unwrap();
        let signal = signals.next().unwrap();
        leader.send(signal);
        wait_until("the standby leads", || {
            Some(holder(trial)).is_some_and(|it| it.is_string() && it != first)
        });
        match signal {
            // It wakes in the middle of a plan, while its successor is at work.
            "STOP" => {
                trial.work_for_a_while();
                leader.signal("CONT").says(1, "lost the Lease")
            }
            "TERM" => leader.finish().says(0, "stopping"),
            _ => leader.finish(),
        };
        1
    });
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn a_deletion_that_an_expired_watch_missed_is_mended_before_the_next_resync() {
    let world = World::with_crd(true);
    let proxy = Proxy::start(&world.cluster, 0.0, 0);
    let line = "run --listen 127.0.0.1:0 --log-format json";
    let controller = world.launch(&mut world.command(&proxy.kubeconfig, line, ""));
    world.kubectl("apply -f -", &spec("1", ""));
    world.kubectl("wait --for=condition=Ready jenkins/ci --timeout=2m", "");
    world.kubectl("apply -f -", &spec("not a tag", "").replace("name: ci", "name: invalid"));
    let has_metrics = || controller.fetch("/metrics").contains(r#"name="invalid"#);
    wait_until("the other resource has metrics", has_metrics);
    proxy.hide_from_watches("jenkins", || drop(world.kubectl("delete jenkins invalid", "")));
    wait_until_idle(&world);
    proxy.hide_from_watches("pods", || world.delete_pod("jenkins-ci"));
    wait_until("there is a new Pod", || world.pods_started() == 2);
    wait_until("the other resource is forgotten", || !has_metrics());
}
