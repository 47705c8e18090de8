//! From a spec and a snapshot to ordered steps and a decision on the Pod.

mod backup;
mod builder;
mod claim;
mod configure;
mod context;
mod decide;
mod drain;
mod entry;
mod examine;
mod health;
mod home;
mod inspection;
mod live;
mod model;
mod news;
mod objects;
mod offline;
mod plugins;
mod preview;
mod prune;
mod question;
pub mod reconcile;
mod references;
mod replace;
mod rollout;
mod running;
mod seeds;
mod snapshot;
mod state;
mod status;
mod step;
mod takeover;
mod token;
mod written;

pub use entry::plan;
pub use health::{Health, Stage};
pub use model::{
    Decision, Difference, Loss, Plan, Plans, PluginProblem, PluginStatus, PodPlan, Rule, Side,
    Verdict,
};
use question::{Answer, Question, WaitFor};
pub use snapshot::Snapshot;
pub use step::{Action, ConfigurationFile, FieldChange, Step};
