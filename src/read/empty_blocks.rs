//! Keys such as `networkPolicy:` with nothing under them, where the key alone asks for something.

use crate::diagnostic::Code;
use crate::spec::{JenkinsSpec, Persistence};
use crate::yaml::{Node, Place};

/// An empty one of these would open Jenkins to every host name, which nobody does by accident.
const EXPOSING: [&str; 3] = ["ingress", "httpRoute", "route"];

pub(super) fn read(spec: &mut JenkinsSpec, at: &Place<'_>) {
    let is_null = |at: &Place<'_>| at.node().is_some_and(Node::is_null);
    if is_null(&at.key("persistence")) {
        spec.persistence = Some(Persistence { is_null: true, ..Persistence::default() });
    }
    if let Some(persistence) = &mut spec.persistence {
        enable(&mut persistence.backup, is_null(&at.key("persistence").key("backup")));
        enable(&mut persistence.restore_from, is_null(&at.key("persistence").key("restoreFrom")));
    }
    enable(&mut spec.network_policy, is_null(&at.key("networkPolicy")));
    enable(&mut spec.pod_disruption_budget, is_null(&at.key("podDisruptionBudget")));
    enable(&mut spec.service_monitor, is_null(&at.key("serviceMonitor")));
    enable(&mut spec.vpa, is_null(&at.key("vpa")));
    let at_home = at.key("master").key("homeVolume");
    enable(&mut spec.master.home_volume, is_null(&at_home));
    if let Some(home) = &mut spec.master.home_volume {
        enable(&mut home.empty_dir, is_null(&at_home.key("emptyDir")));
        enable(&mut home.ephemeral, is_null(&at_home.key("ephemeral")));
    }
    for key in EXPOSING.into_iter().filter(|key| is_null(&at.key(key))) {
        let message = format!("`{key}` has nothing under it, so Jenkins is not exposed by it");
        let help = format!("name a host, write `{key}: {{}}` for any host, or remove the key");
        at.key(key).on_key().warning(Code::NoEffect, message).help(help);
    }
}

fn enable<T: Default>(block: &mut Option<T>, is_null: bool) {
    if is_null {
        *block = Some(T::default());
    }
}
