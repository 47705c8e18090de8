//! The changes that a claim can take.

use serde_json::{Value, json};

use super::health::lacks_a_class;
use crate::diagnostic::Code;
use crate::json::ValueExt;
use crate::k8s::quantity::ParsedQuantity;
use crate::observe::context::Context;
use crate::observe::snapshot::Scope;
use crate::plan::step::precondition;
use crate::plan::{FieldChange, Step};

/// A claim is never applied or replaced. It can grow, and get a class while it has none.
pub(crate) fn update(context: &Context<'_>, wanted: &Value, live: &Value) -> Option<Step> {
    let class = &wanted["spec"]["storageClassName"];
    if lacks_a_class(live) && class.is_string() {
        let mut patch = precondition(live, "uid");
        patch["spec"] = json!({ "storageClassName": class });
        return Some(Step::patch(live, patch).because("it gets its StorageClass"));
    }
    let persistence = context.jenkins.spec.persistence.as_ref();
    let is_for_backups = live.name() == context.layout().backup_claim();
    let backup = context.jenkins.spec.scheduled_backup().filter(|_| is_for_backups);
    let has_own_size = backup.is_some_and(|it| it.size.is_some());
    let warn = |field: &str, fact: String| {
        context.report(|root| {
            let fact = format!("the claim {} {fact}", live.name());
            let at = root.key("spec").key("persistence");
            let at = if has_own_size && field == "size" { at.key("backup") } else { at }.key(field);
            if context.is_applied_as_manifests() {
                at.error(Code::Conflict, format!("the upgrade would fail halfway: {fact}"))
            } else {
                at.warning(Code::NoEffect, format!("this has no effect: {fact}"))
            }
            .help(if is_for_backups {
                "name a new claim as `backup.claim`, and the earlier backups stay in this one"
            } else {
                "name a new claim as `existingClaim`, and `jenkube apply` copies the home to it"
            });
        });
    };
    for field in ["storageClassName", "accessModes", "dataSource"] {
        let is_sent = wanted["spec"].get(field).is_some() || context.snapshot.is_release;
        if is_sent && wanted["spec"][field] != live["spec"][field] {
            let has = match &live["spec"][field] {
                Value::Null => format!("no `{field}`"),
                value => format!("the `{field}` {value}"),
            };
            warn(field, format!("has {has}, and that cannot change"));
        }
    }
    let size = |claim: &Value| claim["spec"]["resources"]["requests"]["storage"].clone();
    let from = size(live);
    let to = size(wanted);
    let has = from.text().parse::<ParsedQuantity>().ok()?;
    let wants = to.text().parse::<ParsedQuantity>().ok()?.rounded_to_milli();
    // Helm sends the default too.
    let is_declared = context.is_applied_as_manifests()
        || has_own_size
        || persistence.is_some_and(|it| it.size.is_some());
    if wants < has && is_declared {
        warn("size", format!("has {}, and cannot shrink", from.text()));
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
