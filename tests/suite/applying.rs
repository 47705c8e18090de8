//! What `apply` and the controller do across rounds, with the driver on the fake cluster.

use std::pin::pin;
use std::time::Duration;

use jenkube::Options;
use jenkube::reconcile::{self, Consent, Convergence, Goal, Outcome};
use serde_json::Value;

use crate::support::fake_cluster::{FakeCluster, Fault, Simulator, drive};
use crate::support::*;

fn rome() -> Value {
    unrehearsed(&typical(&in_jenkins("env: [{name: TZ, value: Europe/Rome}]")))
}

fn apply(cluster: &mut FakeCluster, spec: &Value, consent: Consent, waits: bool) -> Outcome {
    let sources = source(spec);
    let target = reconcile::targets(&sources, &Options::default()).targets.remove(0);
    let simulator = Simulator::new(cluster, Fault::default());
    let mut convergence = Convergence::new(&simulator, &target, Goal::APPLY);
    convergence.consent = consent;
    convergence.waits = waits;
    drive(convergence.run(Duration::MAX, |_| {})).unwrap().unwrap()
}

#[test]
fn a_restart_needs_consent_to_that_very_pod() {
    let mut cluster = FakeCluster::running(&typical(""));
    let other = Consent::Only(["another".to_owned()].into());
    let Outcome::NeedsConsent(asked) = apply(&mut cluster, &rome(), other, true) else { panic!() };
    assert!(cluster.deleted.is_empty() && !cluster.is_quiet());

    let agreed = Consent::Only(asked.plans[0].at_stake().into_iter().map(str::to_owned).collect());
    assert!(matches!(apply(&mut cluster, &rome(), agreed, true), Outcome::Reached(_)));
    assert_eq!(cluster.pods_created, 2);
}

#[test]
fn without_waiting_a_restart_still_ends_with_a_pod() {
    let mut cluster = FakeCluster::running(&typical(""));
    cluster.running_builds = 1;
    let started = cluster.clock;
    assert!(matches!(apply(&mut cluster, &rome(), Consent::All, false), Outcome::Started));
    assert_eq!(cluster.pods_created, 2);
    assert_eq!(cluster.pod()["status"]["phase"], "Pending");
    assert!(cluster.clock - started >= 300, "the build was not waited for");
}

#[test]
fn an_edit_that_becomes_invalid_lets_jenkins_start_builds_again() {
    let mut cluster = FakeCluster::running(&typical(""));
    cluster.create(&rome()).unwrap();
    cluster.running_builds = 1;
    cluster.control(Fault::default());
    assert!(cluster.is_quiet());

    cluster.edit(&edited(&rome(), "master: {priorityClassName: 'Not A Name'}"));
    cluster.control(Fault::default());
    assert!(!cluster.is_quiet() && cluster.deleted.is_empty());
    assert_eq!(cluster.object("Jenkins", "ci")["status"]["conditions"][0]["reason"], "Invalid");
}

#[test]
fn a_second_apply_fails_while_the_first_waits_for_builds() {
    let mut cluster = FakeCluster::running(&typical(""));
    cluster.running_builds = 1;
    let sources = [rome(), typical("master: {labels: {team: other}}")].map(source);
    let [first, second] =
        sources.each_ref().map(|it| reconcile::targets(it, &Options::default()).targets.remove(0));
    let simulator = Simulator::new(&mut cluster, Fault { yields: true, ..Fault::default() });
    let command = async |target| {
        let mut convergence = Convergence::new(&simulator, target, Goal::APPLY);
        convergence.consent = Consent::All;
        convergence.run(Duration::MAX, |_| {}).await
    };
    let mut first = pin!(command(&first));
    let mut second = pin!(command(&second));
    while !simulator.cluster().is_quiet() {
        assert!(drive(&mut first).is_none());
    }
    let refusal = (0..10).find_map(|_| {
        (0..4).for_each(|_| assert!(drive(&mut first).is_none()));
        drive(&mut second)
    });
    assert!(refusal.unwrap().unwrap_err().to_string().contains("another command"));
    assert!(simulator.cluster().is_quiet() && simulator.cluster().deleted.is_empty());

    simulator.cluster().running_builds = 0;
    assert!((0..100).find_map(|_| drive(&mut first)).unwrap().is_ok());
    assert_eq!(simulator.cluster().pods_created, 2);
}
