//! Jenkins starts, and a start can be broken off.

use serde_json::json;

use crate::namespace::{Namespace, wait_for};
use crate::spec;

#[test]
#[ignore = "needs a real kubelet: run `cargo xtask accept`"]
fn the_default_spec_becomes_ready_and_stays() {
    let namespace = Namespace::new("start");
    let spec = json!({
        "apiVersion": "jenkins.io/v1alpha2",
        "kind": "Jenkins",
        "metadata": { "name": "ci" },
        "spec": {},
    });

    let first = namespace.apply(&spec);

    // Over HTTP, jenkube has to log in with the credentials that the kubelet has mounted.
    namespace.with_spec("status --exit-code --via port-forward", &spec).succeeded();
    let second = namespace.apply(&spec);
    assert_eq!((second.uid(), second.restarts()), (first.uid(), 0));
}

#[test]
#[ignore = "needs a real kubelet: run `cargo xtask accept`"]
fn a_pod_that_installs_plugins_ends_when_it_is_deleted() {
    let namespace = Namespace::new("delete");
    // This folder comes before the real plugin tool's on the image's PATH.
    let mount = json!({ "name": "slow-tool", "mountPath": "/usr/local/sbin" });
    let tool = "#!/bin/bash\ntouch /tmp/is-downloading\nexec sleep 3600\n";
    namespace.kubectl(&[
        "create",
        "configmap",
        "slow-tool",
        &format!("--from-literal=jenkins-plugin-cli={tool}"),
    ]);
    let mut spec = spec::small(json!({ "volumeMounts": [mount] }));
    let files = json!({ "name": "slow-tool", "defaultMode": 0o755 });
    spec["spec"]["master"]["volumes"] = json!([{ "name": "slow-tool", "configMap": files }]);
    spec["spec"]["master"]["terminationGracePeriodSeconds"] = 300.into();
    // Nothing replaces a bare Pod, so kubectl can wait until its name is gone.
    spec["spec"]["workload"] = "Pod".into();
    namespace.with_spec("apply --yes --no-wait", &spec).succeeded();
    let is_downloading =
        |pod: &_| namespace.exec(pod, "test -e /tmp/is-downloading").code == Some(0);
    let pod = wait_for("the download", || namespace.pod().filter(is_downloading));

    let deletion = namespace.try_kubectl(&["delete", "pod", pod.name(), "--timeout=100s"]);

    assert_eq!(deletion.code, Some(0), "the Pod has ignored SIGTERM: {}", deletion.stderr);
}
