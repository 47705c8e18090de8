//! The Jenkins home: its claim, and what a restart does to it.

use serde_json::Value;

use super::context::Context;
use crate::diagnostic::{Code, printable};
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::plan::Loss;
use crate::spec::layout::HOME_VOLUME;

/// The claim that holds the home of a Pod or template.
pub(crate) fn claim_of(pod: &Value) -> Option<&str> {
    pod["spec"]["volumes"].item_where("name", HOME_VOLUME)?["persistentVolumeClaim"]["claimName"]
        .as_str()
}

/// What stays the same for as long as the home does: the UID of its claim, or else of the Pod.
pub(crate) fn identity(context: &Context<'_>, pod: &Value) -> String {
    let claim = claim_of(pod).and_then(|name| context.get(Kind::CLAIM, name));
    claim.unwrap_or(pod).uid().to_owned()
}

/// What goes with `pod`.
pub(crate) fn losses(pod: &Value, is_running: bool) -> Vec<Loss> {
    let home = claim_of(pod).is_none().then_some(Loss::Home);
    is_running.then_some(Loss::RunningBuilds).into_iter().chain(home).collect()
}

/// Says what the Pod that replaces `old` does not come back with.
pub(crate) fn note_on_restart(context: &Context<'_>, old: &Value) -> Option<String> {
    let intent = &context.jenkins.intent;
    let was = claim_of(old);
    let keeps_home = was == Some(&intent.home_claim);
    if !keeps_home && !intent.master.skip_plugins && intent.master.latest_plugins != Some(false) {
        context.report(|root| {
            let message =
                "this restart installs the newest version of each plugin that is not listed";
            let at = root.key("spec").key("master").key("latestPlugins");
            at.warning(Code::FloatingDependencies, message)
                .help("`jenkube plugins lock` pins them");
        });
    }
    if keeps_home {
        return None;
    }
    was.map(|claim| {
        format!(
            "Jenkins starts with another home. The present one stays in the claim {}.",
            printable(claim)
        )
    })
}
