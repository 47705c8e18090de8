//! What can happen to a Jenkins, and how often the property test draws each event.

use proptest::prelude::*;
use proptest::sample::select;

use super::spec::{Edit, edit};
use crate::support::fake_cluster::Cascade;

/// More steps than any command takes.
pub(super) const TO_THE_END: usize = 250;

/// Who works on the spec, and after how many steps that process is killed.
#[derive(Debug, Clone, Copy)]
pub(super) enum Writer {
    Apply { agrees: bool, steps: usize },
    Controller { steps: usize },
    Nobody,
}

#[derive(Debug, Clone)]
pub(super) enum Event {
    Edit(Edit, Writer),
    Revert(Writer),
    Work(Writer),
    /// The controller reconciles an invalid spec.
    Typo,
    /// A person runs the command that the controller's status gives, if it gives one.
    Accept,
    DeletePod,
    DeleteClaim,
    DeleteState,
    ScaleToZero,
    DeleteWorkload(Cascade),
    DeleteResource(Cascade),
    Delete {
        purges: bool,
        steps: usize,
    },
    /// The Jenkins is deleted, and applied under another name with its claim as `existingClaim`.
    Rename,
    PurgeTheOldName,
    BackUp,
    /// `jenkube restore`, which is killed after so many steps of its restart.
    Restore {
        steps: usize,
    },
    RollBack(Writer),
}

fn steps() -> impl Strategy<Value = usize> {
    prop_oneof![Just(TO_THE_END), 1..70_usize]
}

fn writer() -> impl Strategy<Value = Writer> {
    let agrees = prop::bool::weighted(0.6);
    prop_oneof![
        5 => (agrees, steps()).prop_map(|(agrees, steps)| Writer::Apply { agrees, steps }),
        4 => steps().prop_map(|steps| Writer::Controller { steps }),
        1 => Just(Writer::Nobody),
    ]
}

pub(super) fn event() -> impl Strategy<Value = Event> {
    let cascade = || select(&[Cascade::Background, Cascade::Foreground, Cascade::Orphan][..]);
    let purges = prop::bool::weighted(0.3);
    prop_oneof![
        18 => (edit(), writer()).prop_map(|(edit, writer)| Event::Edit(edit, writer)),
        6 => writer().prop_map(Event::Revert),
        4 => writer().prop_map(Event::Work),
        1 => Just(Event::Typo),
        2 => Just(Event::Accept),
        2 => Just(Event::DeletePod),
        2 => Just(Event::DeleteClaim),
        2 => Just(Event::DeleteState),
        2 => Just(Event::ScaleToZero),
        1 => cascade().prop_map(Event::DeleteWorkload),
        2 => cascade().prop_map(Event::DeleteResource),
        2 => (purges, steps()).prop_map(|(purges, steps)| Event::Delete { purges, steps }),
        1 => Just(Event::Rename),
        1 => Just(Event::PurgeTheOldName),
        5 => Just(Event::BackUp),
        4 => steps().prop_map(|steps| Event::Restore { steps }),
        3 => writer().prop_map(Event::RollBack),
    ]
}
