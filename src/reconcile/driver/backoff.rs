//! How far a controller backs off from a Jenkins whose reconciles fail.

use super::{Error, ErrorKind};

/// The status does not show a conflict, so nobody would know why nothing happens.
const MOST_AFTER_A_CONFLICT: usize = 4;
/// A restart takes many requests. If each try gets further, Jenkins must not be down for minutes.
const MOST_AFTER_A_NEW_OUTAGE: usize = 6;

/// The failures of one Jenkins since its last success. The default is none.
#[derive(Debug, Default)]
pub struct Backoff {
    level: usize,
    last_error: String,
}

impl Backoff {
    /// Takes a failure in, and returns the level: 1 for the first pause, and one more for each doubling.
    pub fn after(&mut self, error: &Error) -> usize {
        let message = error.to_string();
        let highest = match error.kind() {
            ErrorKind::Conflict => MOST_AFTER_A_CONFLICT,
            ErrorKind::Unavailable if message != self.last_error => MOST_AFTER_A_NEW_OUTAGE,
            _ => usize::MAX,
        };
        self.level = self.level.saturating_add(1).min(highest);
        self.last_error = message;
        self.level
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn levels(kind: ErrorKind, messages: &str) -> Vec<usize> {
        let mut backoff = Backoff::default();
        messages.chars().map(|message| backoff.after(&Error::new(kind, message))).collect()
    }

    #[test]
    fn only_an_outage_that_stays_the_same_leads_to_long_pauses() {
        assert_eq!(levels(ErrorKind::Unavailable, "abcdefgh"), [1, 2, 3, 4, 5, 6, 6, 6]);
        assert_eq!(levels(ErrorKind::Unavailable, "aaaaaaaab"), [1, 2, 3, 4, 5, 6, 7, 8, 6]);
    }

    #[test]
    fn a_failing_script_is_run_ever_less_often_whatever_it_prints() {
        assert_eq!(levels(ErrorKind::Script, "abcdefgh"), [1, 2, 3, 4, 5, 6, 7, 8]);
    }

    #[test]
    fn a_conflict_never_leads_to_a_long_pause() {
        assert_eq!(levels(ErrorKind::Conflict, "aaaaaa"), [1, 2, 3, 4, 4, 4]);
    }
}
