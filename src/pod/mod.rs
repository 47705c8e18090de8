//! The Pod as something to compare: one spelling for each meaning, and what differs.

pub(crate) mod diff;
pub(crate) mod normalize;
mod server_defaults;
