//! Long lives of one Jenkins, with every kind of trouble mixed in.
//!
//! `JENKUBE_TEST_STEPS` says how many of its plans' steps to execute.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestRunner;
use serde_json::Value;

use super::backups::{evict, has_pod};
use super::strategies::{Spec, mutators, spec};
use super::{config, outcome, password};
use crate::backups::with_sidecar;
use crate::support::fake_cluster::{FakeCluster, Fault};
use crate::support::json::name;
use crate::support::mutators::Mutator;

const RESTORABLE_KINDS: [&str; 4] = ["Service", "Role", "RoleBinding", "ServiceAccount"];

#[derive(Debug, Clone)]
enum Event {
    Edit(Spec),
    /// The adapter executes so many steps, and is killed.
    Stop(usize),
    Round,
    /// A plan is executed only after another controller has had so many rounds.
    Stale(usize),
    Evict,
    DeleteAnObject(Index),
    /// A build leaves its record in the home.
    Build,
    /// So many builds run from now on, unless Jenkins starts none.
    Running(usize),
    /// Admission refuses every new Pod in the next round, which only a dry run meets.
    Refusal,
    SecondsPass(i64),
    SidecarFails(bool),
}

fn event() -> impl Strategy<Value = Event> {
    prop_oneof![
        3 => spec().prop_map(Event::Edit),
        8 => (1..10_usize).prop_map(Event::Stop),
        8 => Just(Event::Round),
        1 => (1..4_usize).prop_map(Event::Stale),
        1 => Just(Event::Evict),
        3 => any::<Index>().prop_map(Event::DeleteAnObject),
        3 => Just(Event::Build),
        3 => select(&[0, 0, 2][..]).prop_map(Event::Running),
        1 => Just(Event::Refusal),
        3 => select(&[60, 3600][..]).prop_map(Event::SecondsPass),
        1 => prop::bool::weighted(0.3).prop_map(Event::SidecarFails),
    ]
}

struct Life {
    cluster: FakeCluster,
    spec: Spec,
    resource: Value,
    /// One for the install, and one for each edit of the Pod and each eviction.
    pods_allowed: usize,
    /// What the controller's metric would say.
    restarts: usize,
}

impl Life {
    fn control(&mut self, fault: Fault) {
        self.restarts += self.cluster.control(fault);
        self.cluster.tick();
    }

    fn meet(&mut self, event: &Event, build: u32) {
        let Self { cluster, resource, .. } = self;
        match event {
            Event::Edit(next) => {
                self.pods_allowed += usize::from(!next.has_the_pod_of(&self.spec));
                (self.spec, *resource) = (next.clone(), with_sidecar(&next.resource()));
                cluster.edit(resource);
            }
            Event::Stop(steps) => {
                self.control(Fault { steps_left: Some(*steps), ..Fault::default() })
            }
            Event::Round => self.control(Fault::default()),
            Event::Stale(rounds) => {
                let stale_objects = Some(cluster.objects());
                (0..*rounds).for_each(|_| self.control(Fault::default()));
                self.control(Fault { stale_objects, ..Fault::default() });
            }
            Event::Refusal => {
                cluster.refusal = Some("violates PodSecurity");
                self.control(Fault::default());
                self.cluster.refusal = None;
            }
            Event::Running(count) if cluster.is_quiet() && *count > 0 => {}
            Event::Running(count) => cluster.running_builds = *count,
            Event::Evict => {
                self.pods_allowed += 1;
                evict(cluster);
            }
            Event::DeleteAnObject(index) => {
                let mut objects = cluster.objects();
                objects
                    .retain(|object| RESTORABLE_KINDS.iter().any(|kind| object["kind"] == *kind));
                if !objects.is_empty() {
                    let object = index.get(&objects);
                    cluster.remove(object["kind"].as_str().unwrap(), name(object));
                }
            }
            Event::Build if has_pod(cluster) => drop(cluster.home().insert(build)),
            Event::Build => {}
            Event::SecondsPass(seconds) => cluster.clock += seconds,
            Event::SidecarFails(is_failing) => cluster.sidecar.is_failing = *is_failing,
        }
    }
}

/// Returns the number of steps that were executed.
fn live(spec: &Spec, mutators: &[Mutator], events: &[Event]) -> Result<usize, TestCaseError> {
    let installed = |resource: &Value| {
        let mut cluster = FakeCluster::with(mutators.to_vec());
        cluster.create(resource).unwrap();
        cluster.settle(resource);
        cluster
    };
    let resource = with_sidecar(&spec.resource());
    let mut life = Life {
        cluster: installed(&resource),
        spec: spec.clone(),
        resource,
        pods_allowed: 1,
        restarts: 0,
    };
    let first_password = password(&mut life.cluster);
    for (build, event) in (1..).zip(events) {
        life.meet(event, build);
        prop_assert!(
            life.cluster.pods_created <= life.pods_allowed,
            "a needless Pod at event {build}"
        );
    }
    let Life { mut cluster, resource, pods_allowed, restarts, .. } = life;
    prop_assert_eq!(
        restarts,
        cluster.events.values().filter(|it| it["reason"] == "Recreate").count()
    );
    cluster.sidecar.is_failing = false;
    cluster.running_builds = 0;
    cluster.settle(&resource);
    prop_assert!(!cluster.is_quiet(), "Jenkins was left starting no builds");
    prop_assert!(cluster.pods_created <= pods_allowed);
    prop_assert_eq!(password(&mut cluster), first_password);
    prop_assert_eq!(outcome(&cluster), outcome(&installed(&resource)));
    let (home, backups) = (cluster.home().clone(), &cluster.sidecar.completed);
    let numbers: std::collections::BTreeSet<_> = backups.iter().map(|(number, _)| number).collect();
    prop_assert_eq!(numbers.len(), backups.len(), "a number was used twice: {:?}", backups);
    prop_assert!(backups.iter().all(|(_, builds)| builds.is_subset(&home)), "{home:?} {backups:?}");
    Ok(cluster.steps_executed)
}

#[test]
fn no_mix_of_troubles_loses_anything_or_restarts_needlessly() {
    let wanted = std::env::var("JENKUBE_TEST_STEPS").map_or(1000, |text| text.parse().unwrap());
    let lives = (spec(), mutators(), prop::collection::vec(event(), 0..200));
    let (mut seeds, steps) = (TestRunner::new(config()), std::cell::Cell::new(0));
    let mut count = 0;
    while steps.get() < wanted {
        let one_case = ProptestConfig { cases: 1, ..config() };
        let lived = TestRunner::new_with_rng(one_case, seeds.new_rng()).run(
            &lives,
            |(spec, mutators, events)| {
                live(&spec, &mutators, &events).map(|executed| steps.update(|sum| sum + executed))
            },
        );
        lived.unwrap_or_else(|failure| panic!("{failure}"));
        count += 1;
    }
    println!("RESULT {} steps in {count} lives", steps.get());
}
