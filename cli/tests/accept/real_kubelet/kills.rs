//! The kubelet evicts Jenkins, and the kernel kills it for its memory.

use serde_json::{Value, json};

use crate::jenkins::Pod;
use crate::namespace::{Namespace, wait_for};
use crate::spec;

/// The file `hold` keeps a container unready after a kill, for as long as a test looks at it.
const IS_READY: &str = r#"
    test ! -e "$JENKINS_HOME/hold"
    exec 3<>/dev/tcp/127.0.0.1/8080
    printf 'GET /login HTTP/1.0\r\n\r\n' >&3
    read -r _ status _ <&3
    test "$status" = 200
"#;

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
fn a_kill_for_memory_is_named_and_jenkins_comes_back() {
    let namespace = Namespace::new("memory");
    let probe = json!({ "exec": { "command": ["bash", "-ec", IS_READY] }, "timeoutSeconds": 30 });
    let mut spec = spec::small(json!({ "readinessProbe": probe }));
    spec::container(&mut spec)["resources"]["limits"]["memory"] = "1Gi".into();
    let pod = namespace.apply(&spec);

    // With cgroup v2, the kernel kills every process of the container.
    namespace.exec(&pod, "touch $JENKINS_HOME/hold; dd if=/dev/zero of=/dev/null bs=2G count=1");

    let killed = namespace.wait_for_pod("a second start", |it| it.restarts() > 0);
    assert_eq!(killed.container()["lastState"]["terminated"]["reason"], "OOMKilled");
    let status = namespace.with_spec("status --output=json", &spec).succeeded();
    let status: Value = serde_json::from_str(&status).unwrap();
    let problems = status["statuses"][0]["problems"].to_string();
    assert!(problems.contains("killed for using too much memory"), "{status}");
    namespace.exec(&killed, "rm $JENKINS_HOME/hold").succeeded();
    let after = namespace.apply(&spec);
    assert_eq!((after.uid(), after.restarts()), (pod.uid(), 1));
    namespace.assert_settled(&spec);
}
