//! The kubelet evicts Jenkins, and the kernel kills it for its memory.

use jenkube_testbed::{Webhook, controller_page};
use serde_json::json;

use super::controller::{Installation, reconcile};
use crate::jenkins::Pod;
use crate::namespace::{Namespace, wait_for};
use crate::spec;

#[test]
#[ignore = "needs a real kubelet: run `cargo xtask accept`"]
fn a_deployment_with_an_evicted_pod_restarts_once_for_an_edit() {
    let namespace = Namespace::new("eviction");
    let mount = json!({ "name": "scratch", "mountPath": "/scratch" });
    let mut spec = spec::small(json!({ "volumeMounts": [mount] }));
    let volume = json!({ "name": "scratch", "emptyDir": { "sizeLimit": "1Mi" } });
    spec["spec"]["master"]["volumes"] = json!([volume]);
    spec["spec"]["workload"] = "Deployment".into();
    let first = namespace.apply(&spec);

    let overfill = "echo kept >$JENKINS_HOME/note; head -c 4M /dev/zero >/scratch/large";
    namespace.exec(&first, overfill).succeeded();
    let is_evicted = |Pod(pod): &Pod| pod["status"]["reason"] == "Evicted";
    wait_for("the eviction", || namespace.pods().into_iter().find(is_evicted));
    let is_next = |pod: &Pod| pod.uid() != first.uid() && pod.is_ready();
    namespace.wait_for_pod("the Pod after the eviction", is_next);
    spec::container(&mut spec)["env"] = json!([{ "name": "EDIT", "value": "applied" }]);
    let last = namespace.apply(&spec);

    let found = namespace.exec(&last, "echo $EDIT $(<$JENKINS_HOME/note)").succeeded();
    assert_eq!(found, "applied kept\n");
    let made = namespace.events("involvedObject.kind=ReplicaSet,reason=SuccessfulCreate");
    assert_eq!(made.lines().count(), 3, "{made}");
    namespace.assert_settled(&spec);
}

#[test]
#[ignore = "needs a real kubelet: run `cargo xtask accept`"]
fn a_kill_for_memory_shows_everywhere_and_goes_with_a_higher_limit() {
    let namespace = Namespace::new("memory");
    let _crd = Installation::of_the_crd(&namespace);
    let _controller = namespace.start_controller();
    let chat = Webhook::start();
    namespace.kubectl(&[
        "create",
        "secret",
        "generic",
        "chat",
        &format!("--from-literal=url={}", chat.url),
    ]);
    let mut spec = spec::small(json!({}));
    spec::container(&mut spec)["resources"]["limits"]["memory"] = "1Gi".into();
    let slack =
        json!({ "webHookURLSecretKeySelector": { "secret": { "name": "chat" }, "key": "url" } });
    spec["spec"]["notifications"] =
        json!([{ "name": "pager", "level": "warning", "slack": slack }]);
    reconcile(&namespace, &spec);
    let pod = namespace.pod().unwrap();
    let channels = || {
        let log = std::fs::read_to_string(namespace.path("controller.log")).unwrap();
        let metrics = controller_page(&log, "/metrics").expect(&log);
        [namespace.kubectl(&["get", "jenkins/ci"]), metrics, chat.last()]
            .map(|it| it.contains("oom-killed"))
    };

    // With cgroup v2, the kernel kills every process of the container.
    namespace.exec(&pod, "dd if=/dev/zero of=/dev/null bs=2G count=1");

    let back = namespace.wait_for_pod("a second start", |it| it.restarts() > 0 && it.is_ready());
    assert_eq!(
        (back.uid(), &back.container()["lastState"]["terminated"]["reason"]),
        (pod.uid(), &json!("OOMKilled"))
    );
    namespace.kubectl(&["wait", "--for=condition=Ready", "jenkins/ci", "--timeout=30m"]);
    wait_for("the kill to show", || (channels() == [true; 3]).then_some(()));
    let status = || namespace.jenkube(&["status", "ci"]).succeeded();
    let killed = wait_for("a settled status", || {
        Some(status()).filter(|it| it.contains("is up, but needs attention"))
    });
    assert!(
        killed.contains("at its limit of 1Gi") && killed.contains("Spec:      in effect"),
        "{killed}"
    );

    spec::container(&mut spec)["resources"]["limits"]["memory"] = "2Gi".into();
    namespace.apply(&spec);
    wait_for("the kill to go", || {
        (channels() == [false; 3] && chat.last().contains("is ready")).then_some(())
    });
    namespace.assert_settled(&spec);
}
