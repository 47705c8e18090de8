//! The command against a real control plane, with stand-ins for the kubelet and Jenkins.
//!
//! Every run's output is searched for the values of the cluster's Secrets.

mod admission;
mod agents;
mod apply;
mod backups;
mod chart;
mod controller;
mod failures;
mod faults;
mod fleet;
mod getting_started;
mod guarantees;
mod homes;
mod interference;
mod leaks;
mod monitoring;
mod moves;
mod notifications;
mod production;
mod restarts;
mod takeover;
mod unfinished_restarts;
mod upgrades;
mod windows;
#[path = "../support/world.rs"]
mod world;
