//! The Jenkins home: its claim, and what a restart does to it.

use serde_json::{Value, json};

use super::context::Context;
use super::snapshot::Scope;
use super::step::precondition;
use super::{FieldChange, Loss, Step};
use crate::diagnostic::{Code, printable};
use crate::kind::Kind;
use crate::names::HOME_VOLUME;
use crate::object::Object;
use crate::quantity::Amount;

/// The claim that holds the home of a Pod or template.
pub(super) fn claim_of(pod: &Value) -> Option<&str> {
    pod["spec"]["volumes"].item_where("name", HOME_VOLUME)?["persistentVolumeClaim"]["claimName"]
        .as_str()
}

/// What stays the same for as long as the home does: the UID of its claim, or else of the Pod.
pub(super) fn identity(context: &Context<'_>, pod: &Value) -> String {
    let claim = claim_of(pod).and_then(|name| context.get(Kind::CLAIM, name));
    claim.unwrap_or(pod).uid().to_owned()
}

/// What goes with `pod`.
pub(super) fn losses(pod: &Value, is_running: bool) -> Vec<Loss> {
    let home = claim_of(pod).is_none().then_some(Loss::Home);
    is_running.then_some(Loss::RunningBuilds).into_iter().chain(home).collect()
}

/// Says what the Pod that replaces `old` does not come back with.
pub(super) fn remark_on_restart(context: &Context<'_>, old: &Value) -> Option<String> {
    let (intent, was) = (&context.jenkins.intent, claim_of(old));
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
    was.filter(|_| !keeps_home).map(|claim| {
        format!(
            "Jenkins starts with another home. The present one stays in the claim {}.",
            printable(claim)
        )
    })
}

/// A claim is never applied or replaced: it can only grow.
pub(super) fn grow(context: &Context<'_>, wanted: &Value, live: &Value) -> Option<Step> {
    let warn = |field: &str, fact: String| {
        context.report(|root| {
            let fact = format!("the claim {} {fact}", live.name());
            let at = root.key("spec").key("persistence").key(field);
            match context.snapshot.is_release {
                true => at.error(Code::Conflict, format!("the upgrade would fail halfway: {fact}")),
                false => at.warning(Code::NoEffect, format!("this has no effect: {fact}")),
            }
            .help("to move the home, copy it to an `existingClaim`");
        });
    };
    for field in ["storageClassName", "accessModes"] {
        let is_sent = wanted["spec"].get(field).is_some() || context.snapshot.is_release;
        if is_sent && wanted["spec"][field] != live["spec"][field] {
            warn(field, format!("has {}, and that cannot change", live["spec"][field]));
        }
    }
    let size = |claim: &Value| claim["spec"]["resources"]["requests"]["storage"].clone();
    let (from, to) = (size(live), size(wanted));
    let (has, wants) =
        (from.text().parse::<Amount>().ok()?, to.text().parse::<Amount>().ok()?.rounded_to_milli());
    // Helm sends the default too.
    let is_declared = context.snapshot.is_release
        || context.jenkins.spec.persistence.as_ref().is_some_and(|it| it.size.is_some());
    if wants < has && is_declared {
        warn("size", format!("has {from}, and cannot shrink"));
    } else if wants > has && context.scope() == Scope::Cluster && live["status"]["phase"] != "Bound"
    {
        warn("size", "cannot grow until it is bound".into());
    } else if wants > has && is_declared {
        let mut patch = precondition(live, "uid");
        patch["spec"] = json!({ "resources": wanted["spec"]["resources"] });
        let changes =
            vec![FieldChange { path: "spec.resources.requests.storage".into(), from, to }];
        return Some(Step { changes, ..Step::patch(live, patch) });
    }
    None
}
