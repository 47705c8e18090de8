//! What `apply` and the controller do across rounds, with the driver on the fake cluster.

use std::time::Duration;

use jenkube::Options;
use jenkube::reconcile::{self, Consent, Convergence, Goal, Outcome};
use serde_json::Value;

use crate::support::fake_cluster::{FakeCluster, Fault, Simulator, drive};
use crate::support::*;

fn rome() -> Value {
    typical(&in_jenkins("env: [{name: TZ, value: Europe/Rome}]"))
}

fn apply(cluster: &mut FakeCluster, spec: &Value, consent: Consent, waits: bool) -> Outcome {
    let sources = source(spec);
    let target = reconcile::targets(&sources, &Options::default()).targets.remove(0);
    let simulator = Simulator::new(cluster, Fault::default());
    let mut convergence = Convergence::new(&simulator, &target, Goal::Apply);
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
