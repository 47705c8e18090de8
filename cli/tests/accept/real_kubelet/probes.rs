//! The kubelet's probes kill a Jenkins that hangs, and spare one that is busy.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::jenkins::Pod;
use crate::namespace::Namespace;
use crate::spec;

#[test]
#[ignore = "needs a real kubelet: run `cargo xtask accept`"]
fn the_default_probes_spare_a_jenkins_that_reloads() {
    let namespace = Namespace::new("reload");
    let spec = spec::small(json!({}));
    let pod = namespace.apply(&spec);
    // A liveness probe that has not begun would spare any Jenkins.
    let delay = &pod.0["spec"]["containers"][0]["livenessProbe"]["initialDelaySeconds"];
    sleep(Duration::from_secs(delay.as_u64().unwrap_or_default()));

    namespace.begin_loading(&pod);
    // The official chart allows a reload this long.
    sleep(Duration::from_secs(50));

    let is_noticed = |pod: &Pod| !pod.is_ready() || pod.restarts() > 0;
    let loading = namespace.wait_for_pod("the probes to fail", is_noticed);
    assert_eq!(loading.restarts(), 0, "the liveness probe has killed Jenkins");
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
