//! Adds what Events and logs say to the problems that a plan found. Whatever cannot be read is
//! left out.

use jenkube::Plan;
use jenkube::reconcile::Depth;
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
    for uid in &health.awaited {
        let selector =
            ListParams::default().fields(&format!("type=Warning,involvedObject.uid={uid}"));
        let Ok(Ok(found)) = cluster.with_timeout(events.list(&selector)).await else { continue };
        for Event { reason, message, involved_object, .. } in found {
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
