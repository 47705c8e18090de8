//! The rendered Pod's own command, run against a real control plane and a Jenkins that runs Groovy.
//!
//! `cargo xtask e2e` runs these on a real Jenkins, and `cargo xtask test` on the stand-in in
//! `testbed/stand-in/`. The tests in `real_only` need builds, which the stand-in does not run.

mod agents;
mod builds;
mod chart;
mod configuration;
mod drift;
mod homes;
mod installation;
mod plugins;
mod real_only;
mod rehearsals;
mod resolvers;
mod security;
mod seeds;
mod starting;
mod upgrades;
mod upstream;
mod way_back;
#[path = "../support/world.rs"]
mod world;
