//! `spec.stopped`.

use jenkube::reconcile::{Consent, Goal, Outcome};
use jenkube::{Decision, Loss};

use super::{controlled_cluster, run_controller, status};
use crate::support::fake_cluster::{FakeCluster, Fault, is_jenkins_pod};
use crate::support::*;

fn has_pod(cluster: &FakeCluster) -> bool {
    cluster.each().any(is_jenkins_pod)
}

#[test]
fn it_lets_builds_finish_stops_jenkins_keeps_everything_and_starts_on_the_same_home() {
    for workload in ["StatefulSet", "Deployment", "Pod"] {
        let running = by_default(&format!("workload: {workload}"));
        let mut cluster = controlled_cluster(&running);
        let kept = |cluster: &FakeCluster| {
            let others = cluster.each().filter(|it| it["kind"] != "Pod");
            Vec::from_iter(others.map(|it| it["metadata"]["uid"].clone()))
        };
        let before = kept(&cluster);
        cluster.running_builds = 1;
        cluster.edit(&edited(&running, "stopped: true"));
        run_controller(&mut cluster);
        assert!(has_pod(&cluster) && cluster.is_quiet(), "{workload}");
        assert_eq!(status(&mut cluster)["pending"], "stop at builds");

        cluster.running_builds = 0;
        run_controller(&mut cluster);
        let stopped = status(&mut cluster);
        assert!(!has_pod(&cluster) && kept(&cluster) == before, "{workload}");
        assert!(
            stopped["conditions"][0]["reason"] == "Stopped" && stopped["problems"].is_null(),
            "{stopped}"
        );
        assert_eq!(steps(&cluster.plan(&edited(&running, "stopped: true"))), [""; 0]);

        cluster.edit(&edited(&running, &in_jenkins("env: [{name: EDIT, value: a}]")));
        run_controller(&mut cluster);
        assert!(cluster.pod()["spec"].to_string().contains("EDIT"), "{workload}");
        assert_eq!((cluster.pods_created, kept(&cluster)), (2, before));
        assert_eq!(status(&mut cluster)["conditions"][0]["status"], "True");
    }
}

#[test]
fn taking_it_back_in_time_lets_builds_start_again() {
    let mut cluster = controlled_cluster(&by_default(""));
    cluster.running_builds = 1;
    for stopped in [true, false] {
        cluster.edit(&by_default(&format!("stopped: {stopped}")));
        run_controller(&mut cluster);
        assert_eq!((cluster.is_quiet(), cluster.pods_created), (stopped, 1));
    }
}

#[test]
fn apply_asks_first_and_ends_once_jenkins_is_stopped() {
    let mut cluster = FakeCluster::running(&by_default(""));
    let mut apply = |consent| {
        cluster.try_apply(&by_default("stopped: true"), consent, Fault::default()).unwrap().unwrap()
    };
    assert!(matches!(apply(Consent::Only(Default::default())), Outcome::NeedsConsent(_)));
    assert!(matches!(apply(Consent::All), Outcome::Stopped));
    assert!(matches!(apply(Consent::Only(Default::default())), Outcome::Stopped));
    assert!(!has_pod(&cluster));
}

#[test]
fn a_stop_never_drops_a_home() {
    assert_eq!(diagnostics(bare("stopped: true"))[0].path, "spec.stopped");
    let cluster = FakeCluster::running(&bare(""));
    let both = edited(&bare(""), "{stopped: true, persistence: {}}");
    let planned = plan_for(Goal::APPLY, &both, &cluster.snapshot());
    assert_eq!(planned.pod.problem.unwrap().code, "home-dropped");
    assert_eq!(plan(&both, &earlier(bare(""))).pod.decision, Decision::Blocked);
}

#[test]
fn manifests_and_a_preview_stop_jenkins_too() {
    let stopped = by_default("stopped: true");
    assert_eq!(find(&manifests(&stopped), "StatefulSet", "")["spec"]["replicas"], 0);
    assert!(manifests(edited(&stopped, "workload: Pod")).iter().all(|it| it["kind"] != "Pod"));
    for way in ["jenkube", "manifests"] {
        let options = options(&format!("appliedWith: {way}"));
        let from = |before| plans_with(&options, &stopped, &earlier(before)).plans.remove(0);
        let stopping = from(by_default(""));
        assert_eq!(
            (stopping.pod.decision, &stopping.pod.loses[..]),
            (Decision::Stop, &[Loss::RunningBuilds][..])
        );
        assert_eq!(changes(&stopping), ["patch StatefulSet jenkins-ci", "wait Pod jenkins-ci-0"]);
        assert!(!from(stopped.clone()).has_changes());
    }
    assert!(plan(by_default(""), &earlier(&stopped)).has_changes());
}
