//! When Jenkins restarts and stops: `spec.lifecycle` and `spec.stopped`.

use super::{checks, formats, windows};
use crate::diagnostic::Code;
use crate::model::resolved::Resolved;
use crate::spec::Follows;
use crate::yaml::Place;

const HOURS_IN_A_MONTH: i64 = 31 * 24;

pub(super) fn check(jenkins: &Resolved, spec: &Place<'_>) {
    let lifecycle = &jenkins.spec.lifecycle;
    let at = spec.key("lifecycle");
    let drain = at.key("drainTimeoutSeconds");
    checks::within(lifecycle.drain_timeout_seconds, 0..=u32::MAX.into(), &drain);
    windows::check(&lifecycle.maintenance_windows, &at);
    if let Some(declared) = &lifecycle.follows {
        follows(jenkins, declared, &at.key("follows"));
    }
    if jenkins.spec.stopped && jenkins.intent.home_claim.is_empty() {
        spec.key("stopped")
            .error(Code::Conflict, "a stop would delete the home, because no claim holds the home")
            .help("first apply `spec.persistence: {}` in place of `spec.master.homeVolume`");
    }
}

fn follows(jenkins: &Resolved, follows: &Follows, at: &Place<'_>) {
    checks::within(follows.after_hours, 0..=HOURS_IN_A_MONTH, &at.key("afterHours"));
    let (namespace, name) = follows.leader();
    let at = at.key("jenkins");
    if ![namespace, name].into_iter().all(|part| formats::DNS_LABEL.accepts(part)) {
        at.error(Code::InvalidValue, "`follows.jenkins` must be NAMESPACE/NAME, such as `dev/ci`");
    } else if name == jenkins.name && jenkins.namespace.as_deref() == Some(namespace) {
        at.error(
            Code::Conflict,
            "this Jenkins follows itself, and so would never get a new version",
        )
        .help("name another Jenkins, or take `follows` out of this one");
    }
}
