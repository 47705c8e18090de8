//! Adds what Events and logs say to the problems that a plan found. Whatever cannot be read is
//! left out.

use std::collections::BTreeMap;

use jenkube::reconcile::Depth;
use jenkube::{Awaited, Plan};
use k8s_openapi::api::core::v1::{Event, Pod};
use kube::Api;
use kube::api::{ListParams, LogParams};

use crate::cluster::Cluster;
use crate::jenkins::last_lines;

/// Most of these are frames of Java's stack traces, which are left out.
const LOG_LINES: i64 = 300;

pub(crate) async fn lines(cluster: &Cluster, plan: &Plan, depth: Depth) -> Vec<String> {
    let Some(health) = &plan.health else { return Vec::new() };
    let mut lines = health.problems.clone();
    let events = Api::<Event>::namespaced(cluster.client.clone(), &plan.namespace);
    for Awaited { uid, progressed_at, .. } in &health.awaited {
        let selector =
            ListParams::default().fields(&format!("type=Warning,involvedObject.uid={uid}"));
        let Ok(Ok(found)) = cluster.with_timeout(events.list(&selector)).await else { continue };
        let mut unsolved = found.items;
        unsolved.retain(|event| last_seen(event) >= *progressed_at);
        unsolved.sort_by_key(last_seen);
        let latest = BTreeMap::from_iter(unsolved.into_iter().map(|it| (it.reason.clone(), it)));
        for Event { reason, message, involved_object, .. } in latest.into_values() {
            let reason = reason.unwrap_or_default();
            let message = message.unwrap_or_default();
            let is_known = lines.iter().any(|line| line.contains(message.trim()));
            if !is_known && (depth == Depth::Logs || reason != "Unhealthy") {
                // An Event of another object must not read as one of Jenkins' Pod.
                let other = involved_object.name.filter(|name| health.pod.as_ref() != Some(name));
                let subject = other.map(|name| format!("{name}: ")).unwrap_or_default();
                lines.push(format!("{subject}{reason}: {}", message.trim()));
            }
        }
    }
    if let Some((pod, (container, previous))) = health.pod.as_ref().zip(health.log.clone())
        && depth == Depth::Logs
    {
        let heading = format!("the last lines of {container}:");
        let container = Some(container);
        let tail_lines = Some(LOG_LINES);
        let params = LogParams { container, previous, tail_lines, ..LogParams::default() };
        let pods = Api::<Pod>::namespaced(cluster.client.clone(), &plan.namespace);
        if let Ok(Ok(log)) = cluster.with_timeout(pods.logs(pod, &params)).await
            && !log.trim().is_empty()
        {
            let last = last_lines(log.lines());
            lines.push(last.iter().fold(heading, |text, line| format!("{text}\n  | {line}")));
        }
    }
    lines
}

/// In seconds since 1970. Kubernetes' components each fill in another of these fields.
fn last_seen(event: &Event) -> i64 {
    let in_a_series = event.series.as_ref().and_then(|series| series.last_observed_time.as_ref());
    let precise = in_a_series.or(event.event_time.as_ref()).map(|time| time.0);
    let plain = event.last_timestamp.as_ref().or(event.metadata.creation_timestamp.as_ref());
    precise.max(plain.map(|time| time.0)).map_or(0, |time| time.as_second())
}
