//! What a plan is made of: the decision on the Pod, steps, questions and health.

mod health;
mod model;
mod problem;
mod question;
pub(crate) mod step;

pub use health::{Awaited, Health, LastBackup, Stage};
pub use model::{
    Decision, Delay, Difference, Drift, ExpectedGate, Loss, Plan, Plans, PluginProblem,
    PluginStatus, PodPlan, Rule, Side, Verdict,
};
pub use problem::Problem;
pub(crate) use problem::ProblemCode;
pub use question::{Answer, Question, WaitFor};
pub use step::{Action, ConfigurationFile, FieldChange, PodCommand, Step};
