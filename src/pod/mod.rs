//! The Pod as something to compare: what the user intended, how it is recorded, and what differs.

pub(crate) mod diff;
pub(crate) mod intent;
pub(crate) mod normalize;
pub(crate) mod ports;
pub(crate) mod record;
pub(crate) mod script_types;
mod server_defaults;
pub(crate) mod volumes;
