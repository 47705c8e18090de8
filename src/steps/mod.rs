//! The phases that a preview and a reconcile share. None knows which of the two calls it.

pub(crate) mod adoption;
pub(crate) mod agent_namespace;
pub(crate) mod as_written;
pub(crate) mod builder;
pub(crate) mod changes;
pub(crate) mod chart;
mod claim;
pub(crate) mod configure;
pub(crate) mod guards;
pub(crate) mod health;
pub(crate) mod objects;
pub(crate) mod ownership;
pub(crate) mod prune;
pub(crate) mod recovery;
pub(crate) mod references;
pub(crate) mod running;
pub(crate) mod settings;
pub(crate) mod start_scripts;
pub(crate) mod status;
pub(crate) mod stopped;
pub(crate) mod token;
pub(crate) mod workload;
