//! Each fixture, under each baseline and each goal.

use jenkube::reconcile::Goal;
use jenkube::{Decision, Snapshot};
use serde_json::{Value, json};

use crate::support::fake_cluster::FakeCluster;
use crate::support::{earlier, edited, fixtures, manifests, plan, plan_for, resource, source};

const EDIT: &str = "master: {priorityClassName: edited}";

/// Each as a StatefulSet, which every baseline can restart.
fn specs() -> impl Iterator<Item = (String, Value)> {
    fixtures("specs").into_iter().map(|(name, _)| {
        let spec = edited(&resource(&name), "workload: StatefulSet");
        (name, spec)
    })
}

fn installed(spec: &Value) -> FakeCluster {
    let mut cluster = FakeCluster::with(Vec::new());
    cluster.add_references(spec);
    for _ in 0..6 {
        cluster.reconcile(spec);
    }
    cluster
}

fn list(items: Vec<Value>) -> jenkube::Source {
    let [list] = source(json!({ "apiVersion": "v1", "kind": "List", "items": items }));
    list
}

#[test]
fn every_baseline_keeps_the_same_spec_and_restarts_for_an_edit() {
    for (name, spec) in specs() {
        let objects = installed(&spec).objects();
        let mut workloads = objects.clone();
        workloads.retain(|object| object["kind"] == "Pod" || object["kind"] == "StatefulSet");
        let baselines = [
            Snapshot::from_live(&list(objects)),
            Snapshot::from_live(&list(workloads)),
            earlier(&spec),
            Snapshot::from_release(&list(manifests(&spec))),
        ];
        for baseline in baselines {
            assert_eq!(plan(&spec, &baseline).pod.decision, Decision::Keep, "{name}");
            let restart = plan(edited(&spec, EDIT), &baseline);
            assert_eq!(restart.pod.decision, Decision::Recreate, "{name}");
        }
    }
}

#[test]
fn every_goal_keeps_the_same_spec_and_restarts_for_an_edit() {
    for (name, spec) in specs() {
        let snapshot = installed(&spec).snapshot();
        let decision = |goal, spec: &Value| plan_for(goal, spec, &snapshot).pod.decision;
        for goal in [Goal::APPLY, Goal::Converge, Goal::Control] {
            assert_eq!(decision(goal, &spec), Decision::Keep, "{name}");
            assert_eq!(decision(goal, &edited(&spec, EDIT)), Decision::Recreate, "{name}");
        }
        for goal in [Goal::Delete, Goal::Purge] {
            assert_eq!(decision(goal, &spec), Decision::Delete, "{name}");
        }
    }
}

#[test]
fn a_misspelt_kind_in_the_cluster_state_is_an_error() {
    let spec = source(resource("minimal"));
    let problems = |api_version: &str, kind: &str| {
        let object =
            json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": "a" } });
        let live = Snapshot::from_live(&list(vec![object]));
        jenkube::plan(&spec, &live, &Default::default()).diagnostics
    };
    for kind in ["statefulset", "StatefulSet.", "Stateful Set"] {
        let found = problems("apps/v1", kind);
        assert!(found[0].is_error() && found[0].message.contains("`StatefulSet`"), "{found:?}");
    }
    assert!(problems("apps/v1", "StatefulSet").is_empty());
    assert!(problems("example.com/v1", "Statefulset").is_empty());
}
