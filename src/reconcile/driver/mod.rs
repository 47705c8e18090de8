//! The driver: it observes, plans and executes, through a [`Backend`] that does all I/O.
//!
//! Its futures need no runtime, and may be dropped at any point: that is the same as a crash.

mod attempts;
mod backend;
pub(crate) mod control;
mod convergence;
mod error;
mod execute;
mod fleet;
mod installed;
mod lock;
mod password;
pub(super) mod round;
pub(super) mod tasks;

pub use self::attempts::Attempts;
pub use self::backend::{Backend, Command, Depth, ObjectId, Observation, Write};
pub use self::control::{Controller, Event, control};
pub use self::convergence::{Consent, Convergence, Outcome, Progress};
pub use self::error::{Cause, Error, Retry};
pub use self::fleet::observe_all;
pub use self::installed::{Installed, installed};
pub use self::round::{Preview, Round, RoundResult};
pub use self::tasks::{Backup, Finding, HomeHistory, Rating, Restore, Tasks};
