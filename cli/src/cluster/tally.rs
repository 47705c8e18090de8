//! How far a run over many Jenkins has come: what is done, what failed and what was not reached.

use super::Subject;
use crate::{Failure, terminal};

pub(crate) struct Tally {
    /// Each as `NAMESPACE/NAME`.
    not_reached: Vec<String>,
    done: Vec<String>,
    failed: Vec<String>,
}

impl Tally {
    pub(crate) fn of(subjects: &[Subject<'_>]) -> Self {
        let not_reached = subjects.iter().map(Subject::id).collect();
        Self { not_reached, done: Vec::new(), failed: Vec::new() }
    }

    /// Prints a failure at once. Returns whether the run may go on, which it may not after an interrupt.
    pub(crate) fn note(&mut self, subject: &Subject<'_>, outcome: Result<(), Failure>) -> bool {
        let id = subject.id();
        self.not_reached.retain(|other| *other != id);
        let Err(failure) = outcome else {
            self.done.push(id);
            return true;
        };
        self.failed.push(id);
        match &failure {
            Failure::Printed => {}
            Failure::Other(message) => terminal::print_error(&subject.line(message)),
            Failure::Interrupted(message) | Failure::Usage(message) => {
                terminal::print_error(&subject.line(message))
            }
        }
        !matches!(failure, Failure::Interrupted(_))
    }

    pub(crate) fn has_done_any(&self) -> bool {
        !self.done.is_empty()
    }

    /// Sums up a run over more than one, and fails if any Jenkins did.
    pub(crate) fn conclude(self) -> Result<(), Failure> {
        let lists =
            [("Done", &self.done), ("Failed", &self.failed), ("Not reached", &self.not_reached)];
        let count: usize = lists.iter().map(|(_, list)| list.len()).sum();
        for (heading, list) in lists.iter().filter(|(_, list)| count > 1 && !list.is_empty()) {
            eprintln!("{heading} ({} of {count}): {}", list.len(), list.join(", "));
        }
        if self.failed.is_empty() { Ok(()) } else { Err(Failure::Printed) }
    }
}
