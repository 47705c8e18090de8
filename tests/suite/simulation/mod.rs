//! Properties of planning, tried on the fake cluster with random specs, mutators and faults.
//!
//! The seed is fixed. `PROPTEST_RNG_SEED` and `PROPTEST_CASES` explore further. That every field
//! has an effect is in `every_field`, which tries them all.

mod backups;
mod cache;
mod history;
mod homes;
mod restarts;
mod soak;
mod strategies;

use std::collections::BTreeMap;

use jenkube::{Action, Decision};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use self::strategies::{Spec, mutators, spec};
use crate::support::fake_cluster::FakeCluster;
use crate::support::mutators::Mutator;
use crate::support::{json::name, merged, yaml};

pub(crate) fn config() -> ProptestConfig {
    let given = ProptestConfig::default();
    ProptestConfig {
        cases: if std::env::var_os("PROPTEST_CASES").is_some() { given.cases } else { 8 },
        rng_seed: if given.rng_seed == RngSeed::Random {
            RngSeed::Fixed(1)
        } else {
            given.rng_seed
        },
        failure_persistence: None,
        max_shrink_iters: given.max_shrink_iters.min(100),
        ..given
    }
}

fn installed(spec: &Spec, mutators: &[Mutator]) -> FakeCluster {
    let mut cluster = FakeCluster::with(mutators.to_vec());
    let stored = yaml(
        "{apiVersion: jenkins.io/v1alpha2, kind: Jenkins, metadata: {name: ci, namespace: build}}",
    );
    cluster.create(&stored).unwrap();
    cluster.settle(&spec.resource());
    cluster
}

/// What the spec determines of each object: all but identities, times, secrets and what admission
/// varies.
fn outcome(cluster: &FakeCluster) -> BTreeMap<String, Value> {
    let incidental = yaml(
        "{status: null, data: {rehearsed: null}, metadata: {uid: null, resourceVersion: null, generation: \
             null, creationTimestamp: null, managedFields: null, ownerReferences: null}}",
    );
    let objects = cluster.objects().into_iter().map(|object| {
        let kind = object["kind"].as_str().unwrap();
        match kind {
            "Pod" => (
                kind.to_owned(),
                json!([
                    object["metadata"]["annotations"]["jenkube.io/intent"],
                    object["metadata"]["labels"]["team"]
                ]),
            ),
            "Secret" => {
                (kind.to_owned(), object["data"].as_object().unwrap().keys().cloned().collect())
            }
            "Jenkins" => (kind.to_owned(), object["status"]["conditions"][0]["status"].clone()),
            _ if name(&object) == "jenkube-state-ci" => ("state".to_owned(), Value::Null),
            _ => (format!("{kind} {}", name(&object)), merged(&object, &incidental)),
        }
    });
    objects.collect()
}

fn password(cluster: &mut FakeCluster) -> Value {
    cluster.object("Secret", "jenkins-operator-credentials-ci")["data"]["password"].clone()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn plans_settle_and_stay_settled(spec in spec(), mutators in mutators(), strict: bool, broken: bool) {
        let mut resource = spec.resource();
        resource["spec"]["lifecycle"]["foreignChanges"] = json!(if strict { "Recreate" } else { "Tolerate" });
        let mut cluster = FakeCluster::with(mutators);
        cluster.broken_plugins.extend(broken.then_some("git"));
        cluster.settle(&resource);
        let pods = cluster.pods_created;
        prop_assert!(pods <= 1 + usize::from(strict) + usize::from(broken));
        for _ in 0..3 {
            cluster.clock += 3600;
            cluster.settle(&resource);
        }
        prop_assert_eq!(cluster.pods_created, pods);
    }

    #[test]
    fn stopping_after_any_step_changes_nothing(
        before in spec(), after in spec(), mutators in mutators(), broken: bool,
        stops in prop::collection::vec((0..12_usize, any::<bool>()), 1..10),
    ) {
        let mut undisturbed = installed(&before, &mutators);
        undisturbed.broken_plugins.extend(broken.then_some("git"));
        let mut stopped = undisturbed.clone();
        undisturbed.settle(&after.resource());
        for (steps_done, time_passes) in stops {
            stopped.stop_after(steps_done, &after.resource());
            if time_passes {
                stopped.tick();
            }
        }
        stopped.settle(&after.resource());
        prop_assert_eq!(outcome(&stopped), outcome(&undisturbed));
        prop_assert_eq!(stopped.pods_created, undisturbed.pods_created);
        prop_assert_eq!(password(&mut stopped), password(&mut undisturbed));
    }

    #[test]
    fn skipping_a_spec_changes_nothing(first in spec(), between in spec(), last in spec(), mutators in mutators(), rounds in 0..6) {
        let mut direct = installed(&first, &mutators);
        let mut roundabout = direct.clone();
        direct.settle(&last.resource());
        for _ in 0..rounds {
            roundabout.reconcile(&between.resource());
        }
        roundabout.settle(&last.resource());
        prop_assert_eq!(outcome(&roundabout), outcome(&direct));
    }

    #[test]
    fn a_stale_snapshot_never_deletes_a_newer_object(before in spec(), after in spec(), mutators in mutators(), age in 0..4, lag in 1..8) {
        let mut cluster = installed(&before, &mutators);
        let pods_needed = {
            let mut undisturbed = cluster.clone();
            undisturbed.settle(&after.resource());
            undisturbed.pods_created
        };
        for _ in 0..age {
            cluster.reconcile(&after.resource());
        }
        let stale = cluster.clone();
        for _ in 0..lag {
            cluster.reconcile(&after.resource());
        }
        cluster.deleted.clear();
        cluster.run_stale_plan(stale.objects(), &after.resource());
        // The plan may have failed before its deletes, each of which has to be safe by itself.
        for step in stale.plan(&after.resource()).steps {
            prop_assert!(!matches!(step.action, Action::Delete { uid: None, .. }), "{step:?}");
        }
        for (kind, uid) in &cluster.deleted {
            prop_assert!(stale.objects().iter().any(|known| known["metadata"]["uid"] == *uid), "deleted a newer {kind}");
        }
        cluster.settle(&after.resource());
        prop_assert_eq!(cluster.pods_created, pods_needed);
    }

    #[test]
    fn moving_to_a_spec_ends_where_installing_it_does(before in spec(), after in spec(), mutators in mutators()) {
        let mut moved = installed(&before, &mutators);
        let kept_password = password(&mut moved);
        moved.settle(&after.resource());
        prop_assert_eq!(outcome(&moved), outcome(&installed(&after, &mutators)));
        prop_assert_eq!(moved.pods_created, 1 + usize::from(!before.has_the_pod_of(&after)));
        prop_assert_eq!(password(&mut moved), kept_password);
    }

    #[test]
    fn mutators_alone_never_cause_a_recreate(spec in spec(), on_admission in mutators(), later in mutators()) {
        let mut cluster = installed(&spec, &on_admission);
        for mutator in later {
            mutator.mutate(cluster.pod(), 7);
            prop_assert_eq!(cluster.reconcile(&spec.resource()).pod.decision, Decision::Keep);
        }
        prop_assert_eq!(cluster.pods_created, 1);
    }
}
