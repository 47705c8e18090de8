//! Decisions under real admission.

use jenkube::{Action, Decision};

use super::server::Server;
use crate::support::*;

const POD: &str = "/api/v1/namespaces/build/pods/jenkins-ci";

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn a_limit_range_and_an_injecting_policy_cause_no_restart() {
    let server = Server::start();
    let spec = typical(&in_jenkins("imagePullPolicy: IfNotPresent, resources: {limits: null}"));
    let rendered = manifests(&spec);
    server.kubectl(&["apply", "--filename=-"], &fixture("cluster/admission.yaml"));
    server.create(find(&rendered, "ServiceAccount", ""), false).unwrap();
    let is_injected = || {
        server
            .create(find(&rendered, "Pod", ""), true)
            .is_ok_and(|pod| pod["spec"]["containers"][1]["name"] == "jenkins-master")
    };
    jenkube_testbed::wait_until("the policy is in force", is_injected);

    server.converge(&spec);
    let uid = server.get(POD)["metadata"]["uid"].clone();
    let kept = plan(&spec, &server.snapshot());
    assert_eq!(kept.pod.decision, Decision::Keep);
    let expected = [
        "metadata.annotations[kubernetes.io/limit-ranger]",
        "metadata.annotations[mesh.example.com/status]",
        "spec.containers[jenkins-master].env[MESH_IDENTITY]",
        "spec.containers[jenkins-master].imagePullPolicy",
        "spec.containers[jenkins-master].resources.limits.cpu",
        "spec.containers[jenkins-master].resources.limits.memory",
        "spec.containers[mesh-proxy]",
        "spec.volumes[mesh-certificates]",
    ];
    assert_eq!(verdicts(&kept), expected.map(|path| format!("tolerated foreign {path}")));

    // An edit of a field that admission overwrites still counts, once.
    let edit = edited(&spec, &in_jenkins("imagePullPolicy: Never"));
    server.converge(&edit);
    let replaced = server.get(POD)["metadata"]["uid"].clone();
    assert_ne!(replaced, uid);
    assert_eq!(plan(&edit, &server.snapshot()).pod.decision, Decision::Keep);

    // A replacement above the LimitRange's maximum is refused before anything is deleted.
    let too_large = edited(&edit, &in_jenkins("resources: {limits: {memory: 64Gi}}"));
    let steps = plan(&too_large, &server.snapshot()).steps;
    assert!(matches!(steps[0].action, Action::DryRun { .. }));
    let refusal = server.execute(&steps[0]).unwrap_err();
    let message = refusal["message"].as_str().unwrap();
    let blocked = controlled(&too_large, &refused(server.snapshot(), message));
    assert_eq!((blocked.pod.decision, blocked.steps.len()), (Decision::Blocked, 0));
    assert!(blocked.pod.reason.contains("maximum memory usage"), "{}", blocked.pod.reason);
}
