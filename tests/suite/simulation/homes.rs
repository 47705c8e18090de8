//! The default home, under commands and a controller that run at once and are killed at any step.

use std::pin::Pin;
use std::time::Duration;

use jenkube::Options;
use jenkube::reconcile::{self, Consent, Convergence, Goal, Round};
use proptest::prelude::*;
use serde_json::Value;

use super::backups::{evict, has_pod};
use crate::backups::with_sidecar;
use crate::support::fake_cluster::{FakeCluster, Fault, Simulator, drive};
use crate::support::{by_default, edited, source};

const WRITERS: usize = 3;
const OTHER_CLAIM: &str = "persistence: {existingClaim: other}";

#[derive(Debug, Clone)]
enum Event {
    /// This writer is killed, and starts again with that spec. Writer 0 is the controller.
    Start(usize, Value),
    /// This writer takes so many steps.
    Advance(usize, usize),
    Kill(usize),
    Evict,
    EndContainer {
        pod_fails: bool,
    },
    Build,
    Tick,
}

fn spec(moves: bool) -> impl Strategy<Value = Value> {
    let workload = prop::sample::select(vec!["null", "StatefulSet", "Pod", "Deployment"]);
    let mut homes = vec!["", "persistence: {}", "persistence: {size: 20Gi}"];
    homes.extend(moves.then_some(OTHER_CLAIM));
    (workload, prop::sample::select(homes), 0..3, prop::bool::weighted(0.2)).prop_map(
        move |(workload, home, team, has_backups)| {
            let edit = format!("{{workload: {workload}, master: {{labels: {{team: t{team}}}}}}}");
            let spec = edited(&by_default(&edit), home);
            if has_backups { with_sidecar(&spec) } else { spec }
        },
    )
}

fn event(moves: bool) -> impl Strategy<Value = Event> {
    prop_oneof![
        4 => (0..WRITERS, spec(moves)).prop_map(|(writer, spec)| Event::Start(writer, spec)),
        16 => (0..WRITERS, 1..16_usize).prop_map(|(writer, steps)| Event::Advance(writer, steps)),
        1 => (0..WRITERS).prop_map(Event::Kill),
        1 => Just(Event::Evict),
        1 => any::<bool>().prop_map(|pod_fails| Event::EndContainer { pod_fails }),
        5 => Just(Event::Build),
        5 => Just(Event::Tick),
    ]
}

/// Any error may end a writer: another has the lock, or has undone its change.
async fn write(simulator: &Simulator<'_>, spec: Value, is_controller: bool) {
    let sources = source(spec);
    let target = reconcile::targets(&sources, &Options::default()).targets.remove(0);
    if !is_controller {
        let mut convergence = Convergence::new(simulator, &target, Goal::APPLY);
        convergence.consent = Consent::All;
        return drop(convergence.run(Duration::MAX, |_| {}).await);
    }
    for _ in 0..10 {
        drop(Round::new(simulator, &target, Goal::Control).run(|_| true, |_, _| {}).await);
    }
}

/// Returns the builds that ran.
fn play(cluster: &mut FakeCluster, events: Vec<Event>) -> Vec<u32> {
    let simulator = Simulator::new(cluster, Fault { yields: true, ..Fault::default() });
    let mut writers: [Option<Pin<Box<dyn Future<Output = ()>>>>; WRITERS] = Default::default();
    let mut builds = Vec::new();
    for (number, event) in (1..).zip(events) {
        match event {
            Event::Start(writer, spec) => {
                writers[writer] = Some(Box::pin(write(&simulator, spec, writer == 0)))
            }
            Event::Advance(writer, steps) => {
                for _ in 0..steps {
                    writers[writer].take_if(|running| drive(running).is_some());
                    simulator.cluster().assert_no_home_is_shared();
                }
            }
            Event::Kill(writer) => writers[writer] = None,
            Event::Evict => evict(&mut simulator.cluster()),
            Event::EndContainer { pod_fails } => {
                let mut cluster = simulator.cluster();
                if has_pod(&cluster) {
                    cluster.end_container(pod_fails);
                }
            }
            Event::Build => builds.extend(simulator.cluster().try_build(number).then_some(number)),
            Event::Tick => simulator.cluster().tick(),
        }
        simulator.cluster().assert_no_home_is_shared();
    }
    builds
}

fn installed() -> FakeCluster {
    let mut cluster = FakeCluster::running(&by_default(""));
    cluster.add_claim("other");
    cluster.home().insert(0);
    cluster
}

proptest! {
    #![proptest_config(super::config())]

    #[test]
    fn jenkins_ends_with_every_build(events in prop::collection::vec(event(false), 20..80)) {
        let mut cluster = installed();
        let builds = play(&mut cluster, events);
        cluster.clock += 60;
        cluster.settle(&by_default(""));
        prop_assert_eq!(Vec::from_iter(cluster.home().clone()), [vec![0], builds].concat());
    }

    #[test]
    fn jenkins_ends_with_every_build_when_the_home_moves(events in prop::collection::vec(event(true), 20..80)) {
        let mut cluster = installed();
        let builds = play(&mut cluster, events);
        cluster.clock += 60;
        prop_assert_eq!(cluster.apply_all(&by_default("")), "");
        prop_assert_eq!(Vec::from_iter(cluster.home().clone()), [vec![0], builds].concat());
    }
}
