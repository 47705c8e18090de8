//! The acceptance suite, which uses only `jenkube` and kubectl and so runs on any cluster.
//! `cargo xtask accept` runs it, and `docs/internals/acceptance.md` describes it.

mod jenkins;
mod namespace;
mod spec;

/// `cargo xtask test` leaves these tests out by this name.
mod real_kubelet {
    mod carry_over;
    mod controller;
    mod kills;
    mod probes;
    mod restarts;
    mod start;
}
