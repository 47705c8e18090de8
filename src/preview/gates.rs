//! The gates that a restart will meet, as far as the spec and its edit tell.

use crate::decide::PodDecision;
use crate::observe::context::Context;
use crate::observe::home;
use crate::observe::live::LiveWorkload;
use crate::plan::ExpectedGate;
use crate::spec::Rehearsal;

/// In the order of the real gates. Those that depend on the cluster alone are left out.
pub(super) fn expected(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &PodDecision,
) -> Vec<ExpectedGate> {
    let spec = &context.jenkins.spec;
    let lifecycle = &spec.lifecycle;
    let mut gates = Vec::new();
    let mut add = |gate, until: &str| gates.push(ExpectedGate { gate, until: until.into() });
    if let Some(follows) = lifecycle.follows.as_ref().filter(|_| decided.brings_versions()) {
        let (leader, hours) = (&follows.jenkins, follows.hours());
        add("follows", &format!("{leader} has run each new version for {hours} h"));
    }
    if !lifecycle.maintenance_windows.is_empty() {
        add("window", "a maintenance window is open");
    }
    add("admission", "a dry run shows that the cluster takes the new Pod");
    if decided.needs_checkpoint(context) {
        add("checkpoint", "the home has room for a checkpoint, which is the way back");
    }
    if lifecycle.rehearsal != Rehearsal::Never && !decided.rolls_back() {
        add("rehearsal", "the new Jenkins has started beside the old one");
    }
    if spec.persistence.as_ref().is_some_and(|it| it.backup.is_some()) {
        add("running-backup", "no backup is running");
    }
    let timeout = lifecycle.drain_timeout();
    if timeout > 0 {
        add("builds", &format!("running builds have finished, or {timeout} s have passed"));
    }
    if live.any_pod().is_some_and(|pod| home::wants_last_backup(context, pod)) {
        add("last-backup", "the sidecar has made a last backup");
    }
    gates
}
