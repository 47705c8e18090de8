//! How far a controller backs off from a Jenkins whose reconciles fail.

use super::{Error, ErrorKind};

/// For a failure that the next try may well get past.
const HIGHEST_SHORT_LEVEL: usize = 4;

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
        let may_pass = match error.kind() {
            // The status does not show a conflict, so nobody would know why nothing happens.
            ErrorKind::Conflict => true,
            // A restart takes many requests. Jenkins must not be down for minutes while some of them fail.
            ErrorKind::Unavailable => message != self.last_error,
            _ => false,
        };
        let highest = if may_pass { HIGHEST_SHORT_LEVEL } else { usize::MAX };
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
        assert_eq!(levels(ErrorKind::Unavailable, "abcdefgh"), [1, 2, 3, 4, 4, 4, 4, 4]);
        assert_eq!(levels(ErrorKind::Unavailable, "aaaaaaaab"), [1, 2, 3, 4, 5, 6, 7, 8, 4]);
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
