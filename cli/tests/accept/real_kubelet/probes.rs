//! The kubelet's probes kill a Jenkins that hangs, and spare one that is busy.

use std::time::Duration;

use serde_json::json;

use crate::namespace::{Namespace, wait_for};
use crate::spec;

#[test]
#[ignore = "needs a real kubelet: run `cargo xtask accept`"]
fn the_default_probes_spare_a_jenkins_that_reloads() {
    let namespace = Namespace::new("reload");
    let spec = spec::small(json!({}));
    let pod = namespace.apply(&spec);

    namespace.begin_loading(&pod);
    let refusal = "Liveness probe failed: HTTP probe failed with statuscode: 503";
    // The kubelet drops Events when a Pod has many, so a kill may be the only sign of the probe.
    let is_killed = || namespace.pod().is_some_and(|it| it.restarts() > 0);
    let is_probed = || namespace.events_of(&pod).contains(refusal) || is_killed();
    wait_for("a failed liveness probe", || is_probed().then_some(()));
    // The official chart allows a reload this long.
    std::thread::sleep(Duration::from_secs(50));

    assert!(!is_killed(), "the liveness probe has killed Jenkins");
    namespace.end_loading(&pod);
    let after = namespace.wait_for_pod("Jenkins to be ready again", |it| it.is_ready());
    assert_eq!((after.uid(), after.restarts()), (pod.uid(), 0));
}

#[test]
#[ignore = "needs a real kubelet: run `cargo xtask accept`"]
fn jenkins_comes_back_after_a_probe_has_killed_it() {
    let namespace = Namespace::new("probe");
    let probe = json!({
        "httpGet": { "path": "/login", "port": "http" },
        "periodSeconds": 5,
        "timeoutSeconds": 20,
        "failureThreshold": 3,
    });
    let spec = spec::small(json!({ "livenessProbe": probe }));
    let pod = namespace.apply(&spec);

    namespace.begin_loading(&pod);

    let killed = namespace.wait_for_pod("a second start", |it| it.restarts() > 0 && it.is_ready());
    // SIGKILL would make this 137, so the signal has reached Java through the start script and tini.
    assert_eq!(killed.container()["lastState"]["terminated"]["exitCode"], 143);
    let after = namespace.apply(&spec);
    assert_eq!((after.uid(), after.restarts()), (pod.uid(), 1));
    namespace.assert_settled(&spec);
}
