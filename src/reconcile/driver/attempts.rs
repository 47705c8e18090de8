//! What a writer remembers of its last tries for one Jenkins. Losing that only resets its pauses.

use std::collections::{BTreeMap, BTreeSet};

use super::{Cause, Error, Retry};

/// The level of the pause after a failure that the next try may well get past.
const HIGHEST_SHORT_LEVEL: usize = 4;
/// An action that has failed so often in a row does not fail by chance.
const PERSISTENT: usize = 8;

/// An object is being changed back if jenkube has applied the same so often within this time.
const REVERTS: usize = 3;
const REVERT_SECONDS: i64 = 600;

/// The failures of one Jenkins since its last success, and its recent writes. The default is none.
#[derive(Debug, Default)]
pub struct Attempts {
    /// How many tries have failed in a row.
    failures: usize,
    /// How many of the last of those failed at the same action, with the same cause.
    repeats: usize,
    last: Option<Error>,
    /// By kind and name, a digest of what was applied last, and each time at which it was.
    applied: BTreeMap<String, (String, Vec<i64>)>,
}

impl Attempts {
    /// `applied` has a digest of each object, by its kind and name.
    pub(super) fn note_applied(&mut self, applied: &BTreeMap<String, String>, now: i64) {
        for (object, digest) in applied {
            let (last, times) = self.applied.entry(object.clone()).or_default();
            if std::mem::replace(last, digest.clone()) != *digest {
                times.clear();
            }
            times.push(now);
        }
    }

    /// The kind and name of each object that another program keeps changing back.
    pub(super) fn reverted(&mut self, now: i64) -> BTreeSet<String> {
        self.applied.retain(|_, (_, times)| {
            times.retain(|time| now - time <= REVERT_SECONDS);
            !times.is_empty()
        });
        let reverted = self.applied.iter().filter(|(_, (_, times))| times.len() >= REVERTS);
        reverted.map(|(object, _)| object.clone()).collect()
    }

    pub(super) fn succeeded(&mut self) {
        self.failures = 0;
        self.repeats = 0;
        self.last = None;
    }

    /// Passes a result on, and notes it if it is a failure.
    pub(super) fn note<T>(&mut self, result: Result<T, Error>) -> Result<T, Error> {
        if let Err(error) = &result {
            self.failed(error);
        }
        result
    }

    /// Notes a failure, and says what to do. A conflict that keeps coming back is final.
    pub(super) fn failed(&mut self, error: &Error) -> Retry {
        let is_repeat =
            |last: &Error| (last.cause(), last.action()) == (error.cause(), error.action());
        let is_repeat = self.last.replace(error.clone()).as_ref().is_some_and(is_repeat);
        self.failures += 1;
        self.repeats = if is_repeat { self.repeats + 1 } else { 1 };
        match error.cause().retry() {
            Retry::Replan if self.is_persistent() => Retry::Never,
            retry => retry,
        }
    }

    /// Whether the same request has failed too often in a row. Waiting for the lock does not count.
    pub(super) fn is_persistent(&self) -> bool {
        let is_request = |it: &Error| it.action().is_some() && it.cause() != Cause::Locked;
        self.repeats >= PERSISTENT && self.last.as_ref().is_some_and(is_request)
    }

    /// How long to pause: 1 for the first pause, and one more for each doubling.
    pub fn pause_level(&self) -> usize {
        let short = self.failures.clamp(1, HIGHEST_SHORT_LEVEL);
        match self.last.as_ref().map(|error| error.cause().retry()) {
            Some(Retry::Never) => self.failures,
            // A restart takes many requests, and must not stall for minutes while some of them fail.
            Some(Retry::Later) => short.max(self.repeats),
            _ if self.is_persistent() => self.repeats,
            _ => short,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each character is the action of one failure, whose message is always new.
    fn tries(cause: Cause, actions: &str) -> (Vec<usize>, Vec<Retry>) {
        let mut attempts = Attempts::default();
        let each = actions.chars().enumerate().map(|(number, action)| {
            let error = Error::new(cause, number.to_string()).while_trying(&action.to_string());
            let retry = attempts.failed(&error);
            (attempts.pause_level(), retry)
        });
        each.unzip()
    }

    #[test]
    fn only_an_outage_that_stops_the_same_action_leads_to_long_pauses() {
        assert_eq!(tries(Cause::Network, "abcdefgh").0, [1, 2, 3, 4, 4, 4, 4, 4]);
        assert_eq!(tries(Cause::Api(503), "aaaaaaaab").0, [1, 2, 3, 4, 5, 6, 7, 8, 4]);
    }

    #[test]
    fn a_failing_script_is_run_ever_less_often() {
        assert_eq!(tries(Cause::Script, "abcdefgh").0, [1, 2, 3, 4, 5, 6, 7, 8]);
    }

    #[test]
    fn a_conflict_is_final_only_once_the_same_write_has_failed_eight_times() {
        let (levels, retries) = tries(Cause::Api(404), "aaaaaaaa");
        assert_eq!(levels, [1, 2, 3, 4, 4, 4, 4, 8]);
        assert_eq!(retries[6..], [Retry::Replan, Retry::Never]);
        for (cause, actions) in [(Cause::Api(409), "ababababab"), (Cause::Locked, "aaaaaaaaaa")] {
            assert!(tries(cause, actions).1.iter().all(|it| *it == Retry::Replan));
        }
    }
}
