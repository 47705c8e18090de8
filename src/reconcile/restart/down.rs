//! Whether Jenkins is down, so that a restart has nothing to protect.

use serde_json::Value;

use crate::json::{Timestamp, ValueExt};
use crate::observe::context::Context;
use crate::observe::live::{self, LiveWorkload};
use crate::observe::state::{StateStore, Unready};

/// A Jenkins that has been unready for less than this may only be busy.
const UNREADY_SECONDS: i64 = 300;

/// Whether Jenkins' own container has never started, has exited, or has been unready for 5 minutes.
pub(in crate::reconcile) fn is_down(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    state: &mut StateStore<'_>,
) -> bool {
    let noted = state.unready.take();
    let Some(pod) = live.any_pod().filter(|pod| !pod.is_terminating()) else { return true };
    if live::is_jenkins_up(pod) {
        return false;
    }
    let status = pod["status"]["containerStatuses"].item_where("name", live::container_name(pod));
    // `started` is false until the startup probe has passed.
    let is_booting = status.is_some_and(|status| status["started"] == false);
    if is_booting || !live::is_jenkins_running(pod) {
        return true;
    }
    let Some(now) = context.now() else { return false };
    let since = unready_since(pod).unwrap_or_else(|| {
        let pod_version = pod.metadata("resourceVersion").text().to_owned();
        let noted = noted.filter(|noted| noted.pod_version == pod_version);
        state.unready.insert(noted.unwrap_or(Unready { pod_version, since: now })).since
    });
    now.as_second() - since.as_second() >= UNREADY_SECONDS
}

/// The time of the Pod's condition. With a sidecar or a readiness gate, that time may be another's.
fn unready_since(pod: &Value) -> Option<Timestamp> {
    let spec = &pod["spec"];
    let has_others = spec["containers"].items().len() > 1
        || spec["initContainers"].item_where("restartPolicy", "Always").is_some()
        || !spec["readinessGates"].items().is_empty();
    let ready = pod["status"]["conditions"].item_where("type", "Ready");
    ready.filter(|it| it["status"] == "False" && !has_others)?["lastTransitionTime"].timestamp()
}
