//! Decisions under real admission.

use jenkube_testbed::wait_until;
use serde_json::{Value, json};

use crate::world::*;

const ADMISSION: &str = include_str!("../../../fixtures/cluster/admission.yaml");

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn a_limit_range_and_an_injecting_policy_cause_no_restart() {
    let world = World::start();
    world.kubectl("apply -f -", ADMISSION);
    world.kubectl("create serviceaccount probe", "");
    let probe = json!({
        "metadata": { "name": "probe", "annotations": { "a": "b" } },
        "spec": {
            "serviceAccountName": "probe",
            "containers": [{ "name": "a", "image": "a", "env": [{ "name": "A" }] }],
            "volumes": [{ "name": "a" }],
        },
    });
    wait_until("the policy is in force", || {
        let path = "/api/v1/namespaces/build/pods?dryRun=All";
        let pod = world.cluster.api.request("POST", path, "application/json", &probe);
        pod.is_ok_and(|pod| pod["spec"]["containers"][0]["name"] == "mesh-proxy")
    });
    let spec = |container: &str| spec_with(container, "", "");
    let first = spec("resources: {requests: {cpu: 1}}");
    world.apply(&first);

    let output = world.run("plan FILE -o json", &first).says(0, "").output;
    let planned: Value = serde_json::from_str(&output[output.find("{\n").unwrap()..]).unwrap();
    let pod = &planned["plans"][0]["pod"];
    let differences = pod["differences"].as_array().unwrap();
    assert!(pod["decision"] == "keep" && differences.iter().all(|it| it["verdict"] == "tolerated"));
    assert_eq!(
        Vec::from_iter(differences.iter().map(|it| it["path"].as_str().unwrap())),
        [
            "metadata.annotations[kubernetes.io/limit-ranger]",
            "metadata.annotations[mesh.example.com/status]",
            "spec.containers[jenkins-master].env[MESH_IDENTITY]",
            "spec.containers[jenkins-master].imagePullPolicy",
            "spec.containers[jenkins-master].resources.limits.cpu",
            "spec.containers[jenkins-master].resources.limits.memory",
            "spec.containers[jenkins-master].resources.requests.memory",
            "spec.containers[mesh-proxy]",
            "spec.volumes[mesh-certificates]",
        ]
    );

    // An edit of a field that admission overwrites still counts, once.
    let edited = spec("resources: {requests: {cpu: 1}}, imagePullPolicy: Never");
    world.apply(&edited);
    world.apply(&edited);
    assert_eq!(world.pods_started(), 2);

    // A replacement above the LimitRange's maximum is refused before anything is deleted.
    let uid = || world.get("pods/jenkins-ci")["metadata"]["uid"].clone();
    let before = uid();
    let too_large = spec("resources: {limits: {memory: 64Gi}}");
    world.run("apply FILE --yes", &too_large).says(1, "maximum memory usage");
    assert_eq!(uid(), before);
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn an_edit_keeps_what_the_server_and_others_added_to_an_object() {
    const SERVICE: &str = "services/jenkins-operator-http-ci";
    let world = World::start();
    let ignoring = "lifecycle: {ignore: {labels: [team]}}";
    let service = "service: {type: NodePort, annotations: {dns: ci}}";
    world.apply(&spec_with("", "labels: {team: a}", &format!("{service}, {ignoring}")));
    let mut expected = world.get(SERVICE)["spec"].clone();
    world.kubectl(&format!("annotate {SERVICE} theirs=kept"), "");

    let service = "service: {type: NodePort, port: 80}";
    world.apply(&spec_with("", "labels: {team: b}", &format!("{service}, {ignoring}")));
    let changed = world.get(SERVICE);
    expected["ports"][0]["port"] = 80.into();
    assert_eq!(changed["spec"], expected);
    assert_eq!(changed["metadata"]["annotations"], json!({ "theirs": "kept" }));
    assert_eq!(world.get("pods/jenkins-ci")["metadata"]["labels"]["team"], "b");
    assert_eq!(world.pods_started(), 1);
}
