//! The lock, writes that do not hold, and steps that do not end.

use std::time::Duration;

use jenkube::Options;
use jenkube::reconcile::{self, Attempts, Cause, Consent, Convergence, Goal};
use serde_json::Value;

use crate::support::fake_cluster::{FakeCluster, Fault, Simulator, controller, drive};
use crate::support::*;

const SERVICE: &str = "jenkins-operator-http-ci";

fn controlled_cluster(spec: &Value) -> FakeCluster {
    let mut cluster = FakeCluster::running(spec);
    cluster.create(spec).unwrap();
    cluster.control(Fault::default());
    cluster
}

/// One reconcile of the controller. Returns the codes of the problems in the status.
fn problems_after(cluster: &mut FakeCluster, attempts: &mut Attempts) -> Vec<Value> {
    let simulator = Simulator::new(cluster, Fault::default());
    drive(reconcile::control(&simulator, "build", "ci", &controller(0), attempts, |_| {}))
        .unwrap()
        .ok();
    cluster.tick();
    let problems = json::items(&cluster.object("Jenkins", "ci")["status"]["problems"]);
    problems.iter().map(|problem| problem["code"].clone()).collect()
}

#[test]
fn a_command_with_a_wrong_clock_leaves_a_live_lock_alone() {
    for clock_skew in [-3600, -20, 20, 3600] {
        let mut cluster = FakeCluster::running(&by_default(""));
        let held = format!("{{holder: another, renewed: '{}'}}", cluster.now());
        cluster.add_config_map("jenkube-lock-ci", &held);
        let edit = by_default("service: {port: 80}");
        let fault = Fault { clock_skew, ..Fault::default() };
        let error = cluster.try_round(Goal::Converge, &edit, fault).unwrap().unwrap_err();
        assert_eq!(error.cause(), Cause::Locked, "{clock_skew}");
    }
}

#[test]
fn a_writer_that_cannot_renew_its_lock_stops_before_the_lock_expires() {
    let mut cluster = FakeCluster::running(&by_default(""));
    let sources = source(by_default("groovyScripts: {inline: {a.groovy: a}}"));
    let target = reconcile::targets(&sources, &Options::default()).targets.remove(0);
    let started = cluster.clock;
    let simulator = Simulator::new(&mut cluster, Fault { slow_seconds: 60, ..Fault::default() });
    let mut round = reconcile::Round::new(&simulator, &target, Goal::Converge);
    let mut work = Box::pin(round.run(|_| true, |_, _| {}));
    let error = (0..1000).find_map(|_| drive(work.as_mut())).unwrap().unwrap_err();
    assert!(error.to_string().contains("could not renew its lock"), "{error}");
    assert!(simulator.cluster().clock - started < 20);
}

#[test]
fn a_write_that_gets_404_for_good_is_a_problem_with_a_code() {
    let mut cluster = controlled_cluster(&by_default(""));
    cluster.lost_object = Some(SERVICE);
    cluster.edit(&by_default("service: {port: 80}"));
    let mut attempts = Attempts::default();
    let seen = [(); 8].map(|()| problems_after(&mut cluster, &mut attempts));
    assert!(seen[6].is_empty() && seen[7] == ["write-conflict"], "{seen:?}");
    assert!(
        cluster.apply_all(&by_default("service: {port: 80}")).contains("cannot update Service")
    );
    cluster.lost_object = None;
    assert!(problems_after(&mut cluster, &mut attempts).is_empty());
}

#[test]
fn an_object_that_keeps_being_changed_back_is_a_problem_with_a_code() {
    let mut cluster = controlled_cluster(&by_default(""));
    let mut attempts = Attempts::default();
    let seen = [(); 4].map(|()| {
        cluster.object("Service", SERVICE)["spec"]["ports"][0]["port"] = 1.into();
        problems_after(&mut cluster, &mut attempts)
    });
    assert!(seen[1].is_empty() && seen[3] == ["write-reverted"], "{seen:?}");
    cluster.clock += 601;
    assert!(problems_after(&mut cluster, &mut attempts).is_empty());

    cluster.frozen_object = Some(SERVICE);
    cluster.edit(&by_default("service: {port: 80}"));
    assert_eq!(problems_after(&mut cluster, &mut Attempts::default()), ["write-reverted"]);
}

#[test]
fn a_copy_that_hangs_is_given_up_and_the_old_jenkins_stays() {
    let mut cluster = FakeCluster::running(&typical(""));
    cluster.has_hanging_volume = true;
    let sources = source(unrehearsed(&typical("persistence: {}")));
    let target = reconcile::targets(&sources, &Options::default()).targets.remove(0);
    let simulator = Simulator::new(&mut cluster, Fault { slow_seconds: 1, ..Fault::default() });
    let mut convergence = Convergence::new(&simulator, &target, Goal::APPLY);
    convergence.consent = Consent::All;
    let mut work = Box::pin(convergence.run(Duration::MAX, |_| {}));
    let error = (0..100_000).find_map(|_| drive(work.as_mut())).unwrap().unwrap_err();
    assert!(error.to_string().contains("nothing was sent for 2 hours"), "{error}");
    assert!(simulator.cluster().is_serving());
}
