//! Whatever the watches do, no write follows from stale data.

use proptest::prelude::*;
use proptest::sample::Index;

use super::*;
use crate::backups::with_sidecar;
use crate::simulation::backups::evict;
use crate::simulation::strategies::{Spec, mutators, spec};
use crate::simulation::{config, outcome};

#[derive(Debug, Clone)]
enum Trouble {
    Edit(Spec),
    Evict,
    /// Someone deletes the object with this kind and name.
    Delete(&'static str, &'static str),
    Reconcile,
    AnHourPasses,
    /// One watch gets so many of its events through.
    Deliver(Index, usize),
    /// It does so from the newest to the oldest, and then expires.
    Reverse(Index),
    Relist(Index),
    Forbid(Index),
    Restart,
}

fn trouble() -> impl Strategy<Value = Trouble> {
    prop_oneof![
        2 => spec().prop_map(Trouble::Edit),
        1 => Just(Trouble::Evict),
        1 => Just(Trouble::Delete("Service", "jenkins-operator-http-ci")),
        1 => Just(Trouble::Delete("ConfigMap", "jenkins-operator-scripts-ci")),
        1 => Just(Trouble::Delete("RoleBinding", "jenkins-operator-ci")),
        8 => Just(Trouble::Reconcile),
        1 => Just(Trouble::AnHourPasses),
        12 => (any::<Index>(), 1..4_usize).prop_map(|(index, count)| Trouble::Deliver(index, count)),
        2 => any::<Index>().prop_map(Trouble::Reverse),
        2 => any::<Index>().prop_map(Trouble::Relist),
        1 => any::<Index>().prop_map(Trouble::Forbid),
        1 => Just(Trouble::Restart),
    ]
}

/// Reconciles, and holds the result to that of a controller with no cache.
fn reconcile_and_compare(controller: &mut Controller) -> Result<(), TestCaseError> {
    let mut expected = controller.cluster.clone();
    if controller.reconcile() == Check::Reconcile {
        expected.control(Fault::default());
    }
    expected.tick();
    prop_assert!(
        controller.cluster.objects() == expected.objects(),
        "a write followed from stale data"
    );
    Ok(())
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn no_write_follows_from_stale_data_and_no_change_is_missed(
        mut spec in spec(), mutators in mutators(), has_backups: bool,
        troubles in prop::collection::vec(trouble(), 0..40),
    ) {
        let resource = |spec: &Spec| if has_backups { with_sidecar(&spec.resource()) } else { spec.resource() };
        let mut controller = settled(&resource(&spec), FakeCluster::with(mutators.clone()));
        let mut pods_allowed = 1;
        for trouble in troubles {
            controller.record();
            let count = controller.streams.len();
            let busy: Vec<_> = (0..count).filter(|it| !controller.streams[*it].pending.is_empty()).collect();
            match trouble {
                Trouble::Edit(next) => {
                    pods_allowed += usize::from(!next.has_the_pod_of(&spec));
                    controller.cluster.edit(&resource(&next));
                    spec = next;
                }
                Trouble::Evict => {
                    pods_allowed += 1;
                    evict(&mut controller.cluster);
                }
                Trouble::Delete(kind, which) => {
                    if controller.cluster.objects().iter().any(|it| it["kind"] == kind && name(it) == which) {
                        controller.cluster.remove(kind, which);
                    }
                }
                Trouble::AnHourPasses => controller.cluster.clock += 3600,
                Trouble::Reconcile => reconcile_and_compare(&mut controller)?,
                Trouble::Deliver(..) | Trouble::Reverse(_) if busy.is_empty() => {}
                Trouble::Deliver(index, most) => {
                    let index = *index.get(&busy);
                    for _ in 0..most.min(controller.streams[index].pending.len()) {
                        let event = controller.streams[index].pending.pop_front().unwrap();
                        controller.deliver(index, &event);
                    }
                }
                Trouble::Reverse(index) => {
                    let index = *index.get(&busy);
                    while let Some(event) = controller.streams[index].pending.pop_back() {
                        controller.deliver(index, &event);
                    }
                    reconcile_and_compare(&mut controller)?;
                    controller.relist(index);
                }
                Trouble::Relist(index) => controller.relist(index.index(count)),
                Trouble::Forbid(index) => {
                    controller.apply(index.index(count), WatchEvent::Unreadable);
                    reconcile_and_compare(&mut controller)?;
                    controller.relist(index.index(count));
                }
                Trouble::Restart => controller = Controller::start(controller.cluster),
            }
        }
        controller.settle();
        prop_assert!(controller.cluster.pods_created <= pods_allowed);
        let fresh = settled(&resource(&spec), FakeCluster::with(mutators));
        prop_assert_eq!(outcome(&controller.cluster), outcome(&fresh.cluster));
        let idle = controller.cluster.objects();
        controller.cluster.control(Fault::default());
        prop_assert!(controller.cluster.objects() == idle, "the cache hid something to do");
    }
}
