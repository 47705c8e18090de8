//! A point in time, written as Kubernetes writes it.

use std::fmt;
use std::ops::Deref;
use std::time::UNIX_EPOCH;

use k8s_openapi::jiff;
use serde::{Deserialize, Serialize};

/// It has whole seconds. humantime reads it, because jiff's parser and the texts of its errors
/// would add over 30 KB to the wasm module.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "Time")]
pub(crate) struct Timestamp(jiff::Timestamp);

/// The reader of a spec knows a time by this name.
#[derive(Deserialize)]
struct Time(String);

impl Timestamp {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let time = humantime::parse_rfc3339(text).ok()?;
        Self::from_second(time.duration_since(UNIX_EPOCH).ok()?.as_secs().try_into().ok()?)
    }

    pub(crate) fn from_second(unix_seconds: i64) -> Option<Self> {
        jiff::Timestamp::from_second(unix_seconds).ok().map(Self)
    }

    /// 0 if `earlier` is later, as it can be by another machine's clock.
    pub(crate) fn seconds_since(self, earlier: Self) -> i64 {
        (self.as_second() - earlier.as_second()).max(0)
    }
}

impl TryFrom<Time> for Timestamp {
    type Error = &'static str;

    fn try_from(Time(text): Time) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("this is no time")
    }
}

impl Deref for Timestamp {
    type Target = jiff::Timestamp;

    fn deref(&self) -> &jiff::Timestamp {
        &self.0
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}
