//! The Pod as something to compare: what the user intended, how it is recorded, and what differs.

pub(crate) mod diff;
pub(crate) mod intent;
pub(crate) mod normalize;
pub(crate) mod record;
mod server_defaults;
