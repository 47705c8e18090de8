//! What a plan knows: the live objects, the stored state, and the answers of Jenkins.

pub(crate) mod by_hand;
pub(crate) mod chart;
pub(crate) mod context;
pub(crate) mod home;
pub(crate) mod inspection;
pub(crate) mod live;
pub(crate) mod plugins;
mod redact;
pub(crate) mod reply;
pub(crate) mod snapshot;
pub(crate) mod state;
