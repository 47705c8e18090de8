//! Settings that are valid, and known to hurt or to do nothing.

use crate::diagnostic::{Code, quoted};
use crate::model::resolved::Resolved;
use crate::yaml::Place;

/// Only the image's former `install-plugins.sh` read these. The Jenkins Operator's guide names the first.
const RETIRED_VARIABLES: [&str; 5] = [
    "CURL_OPTIONS",
    "CURL_CONNECTION_TIMEOUT",
    "CURL_RETRY",
    "CURL_RETRY_DELAY",
    "CURL_RETRY_MAX_TIME",
];

pub(super) fn check(jenkins: &Resolved, spec: &Place<'_>) {
    let master = &jenkins.spec.master;
    let at = spec.key("master");
    let variables = master.jenkins().map_or(&[][..], |it| &it.env);
    for (variable, at) in at.key("containers").index(0).each("env", variables) {
        if RETIRED_VARIABLES.contains(&variable.name.as_str()) {
            let message = format!(
                "{} has no effect, because plugins are not downloaded with curl",
                quoted(&variable.name)
            );
            at.key("name").warning(Code::NoEffect, message).help(
                "set `https_proxy` for a proxy, and mount private certificates at `/var/jenkins/certificates`",
            );
        }
    }
    let walks_the_home = master.security_context.as_ref().is_some_and(|context| {
        context.fs_group.is_some()
            && context.fs_group_change_policy.as_deref() != Some("OnRootMismatch")
    });
    if walks_the_home && !jenkins.intent.home_claim.is_empty() {
        let message = "Kubernetes changes the group of each file in the home at every start, which \
            takes minutes once Jenkins has many builds";
        at.key("securityContext")
            .key("fsGroup")
            .warning(Code::SlowStart, message)
            .help("set `fsGroupChangePolicy: OnRootMismatch` beside it");
    }
}
