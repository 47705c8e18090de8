//! Reads the API server's clock from the `Date` of its answers.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::SystemTime;

use http::HeaderMap;
use k8s_openapi::jiff::Timestamp;

/// How many seconds the API server's clock is ahead of the local one. It is 0 until that is known.
#[derive(Default)]
pub(super) struct ClockOffset(AtomicI64);

impl ClockOffset {
    pub(super) fn get(&self) -> i64 {
        self.0.load(Ordering::Relaxed)
    }

    /// Takes in the answer to a request that was `sent` at that local time.
    pub(super) fn note(&self, sent: SystemTime, answer: &HeaderMap) {
        let seconds = |time| Timestamp::try_from(time).map_or(0, |it: Timestamp| it.as_second());
        let date = answer.get(http::header::DATE).and_then(|it| it.to_str().ok());
        let Some(date) = date.and_then(|it| httpdate::parse_http_date(it).ok()) else { return };
        // The server answered at some time between the two, so a slow answer is no offset.
        let local = seconds(date).max(seconds(sent)).min(seconds(SystemTime::now()));
        self.0.store(seconds(date) - local, Ordering::Relaxed);
    }
}
