//! Tests of the core through its public API, in one binary so that it is linked once.
//!
//! Those that need an API server or Groovy are ignored by `cargo test`; `cargo xtask test` runs them.

mod agents;
mod applying;
mod auditing;
mod backups;
mod baselines;
mod carry_over;
mod cluster;
mod configuring;
mod data_loss;
mod decisions;
mod docs;
mod every_field;
mod first_spec;
mod gates;
mod guards;
mod hiding;
mod home;
mod home_scripts;
mod importing;
mod layers;
mod limits;
mod locking;
mod moves;
mod notifying;
mod permissions;
mod previews;
mod reading;
mod reconciling;
mod reference;
mod rehearsing;
mod rendering;
mod reports;
mod seeding;
mod sequence;
mod shell_scripts;
mod simulation;
mod starting;
mod support;
mod surroundings;
mod validation;
mod vpa;
mod way_back;
mod windows;
mod writing;
