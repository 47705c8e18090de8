//! The one change that a claim can take.

use serde_json::{Value, json};

use crate::diagnostic::Code;
use crate::json::ValueExt;
use crate::k8s::quantity::ParsedQuantity;
use crate::observe::context::Context;
use crate::observe::snapshot::Scope;
use crate::plan::step::precondition;
use crate::plan::{FieldChange, Step};

/// A claim is never applied or replaced: it can only grow.
pub(crate) fn grow(context: &Context<'_>, wanted: &Value, live: &Value) -> Option<Step> {
    let warn = |field: &str, fact: String| {
        context.report(|root| {
            let fact = format!("the claim {} {fact}", live.name());
            let at = root.key("spec").key("persistence").key(field);
            if context.snapshot.is_release {
                at.error(Code::Conflict, format!("the upgrade would fail halfway: {fact}"))
            } else {
                at.warning(Code::NoEffect, format!("this has no effect: {fact}"))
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
    let from = size(live);
    let to = size(wanted);
    let has = from.text().parse::<ParsedQuantity>().ok()?;
    let wants = to.text().parse::<ParsedQuantity>().ok()?.rounded_to_milli();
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
