//! What a spec means once the caller's options and the defaults are applied.

pub(crate) mod defaults;
pub(crate) mod heap;
pub(crate) mod home;
pub(crate) mod intent;
mod options;
pub(crate) mod ports;
pub(crate) mod record;
pub(crate) mod resolved;
pub(crate) mod script_types;
pub(crate) mod volumes;

pub use self::options::{AppliedWith, ControllerPolicy, Options};
