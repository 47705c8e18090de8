//! Whether a new Pod that exceeds a quota will fit once others are gone.

use serde_json::Value;

use crate::json::ValueExt;
use crate::k8s::quantity::ParsedQuantity;

/// Whether the refused Pod fits once `old` is gone.
pub(super) fn fits_without(old: &Value, message: &str) -> bool {
    rows(message).all(|(resource, [requested, used, limit])| {
        // Where the old Pod's share is not known, as in a count, it is taken to be the new one's.
        let freed = share(old, resource).unwrap_or(requested);
        requested <= limit && used.plus(requested) <= limit.plus(freed)
    })
}

/// Whether the refused Pod fits once all others are gone.
pub(in crate::reconcile) fn fits_alone(message: &str) -> bool {
    rows(message).all(|(_, [requested, _, limit])| requested <= limit)
}

/// `message` is admission's: `exceeded quota: NAME, requested: a=1,b=2, used: …, limited: … (403)`.
fn rows(message: &str) -> impl Iterator<Item = (&str, [ParsedQuantity; 3])> {
    let amounts = |section: &str| {
        let list = message.split_once(&format!(", {section}: ")).map_or("", |(_, rest)| rest);
        let entries = list.split(' ').next().unwrap_or_default().split(',');
        entries.filter_map(|entry| {
            let (resource, amount) = entry.split_once('=')?;
            Some((resource, amount.parse::<ParsedQuantity>().ok()?))
        })
    };
    let rows = amounts("requested").zip(amounts("used")).zip(amounts("limited"));
    rows.map(|(((resource, requested), (_, used)), (_, limit))| {
        (resource, [requested, used, limit])
    })
}

/// At least what `pod` is charged: init containers that have ended are counted too.
fn share(pod: &Value, resource: &str) -> Option<ParsedQuantity> {
    let (section, name) = match resource.split_once('.') {
        Some((section @ ("requests" | "limits"), name)) => (section, name),
        _ if matches!(resource, "cpu" | "memory" | "ephemeral-storage") => ("requests", resource),
        _ => return None,
    };
    let spec = &pod["spec"];
    let holders =
        [spec].into_iter().chain(spec["containers"].items()).chain(spec["initContainers"].items());
    let amounts =
        holders.map(|holder| &holder["resources"][section][name]).chain([&spec["overhead"][name]]);
    Some(
        amounts
            .filter_map(|amount| amount.text().parse().ok())
            .fold(ParsedQuantity::ZERO, ParsedQuantity::plus),
    )
}
