//! The operations on whole inputs, other than planning.

pub(crate) mod audit;
pub(crate) mod init;
pub(crate) mod krm;
pub(crate) mod lock;
pub(crate) mod manifests;
mod render_all;
pub(crate) mod render_as;
pub(crate) mod spec_text;
pub(crate) mod upgrade;
