//! An edit is rehearsed in a second Pod, and a restart needs no registry.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::jenkins::Pod;
use crate::namespace::Namespace;
use crate::spec;

#[test]
#[ignore = "needs a real kubelet: run `cargo xtask accept`"]
fn a_rehearsal_blocks_a_missing_image_and_passes_a_new_plugin() {
    let namespace = Namespace::new("rehearsal");
    let mut spec = spec::small(json!({}));
    let first = namespace.apply(&spec);

    let missing = spec::small(json!({ "image": format!("{}-missing", spec::IMAGE) }));
    let refusal = namespace.with_spec("apply --yes", &missing);

    assert_eq!(refusal.code, Some(1));
    assert!(refusal.stderr.contains("failed its rehearsal"));
    let kept = namespace.pod().unwrap();
    assert_eq!((kept.uid(), kept.restarts(), kept.is_ready()), (first.uid(), 0, true));

    spec["spec"]["master"]["plugins"] = json!([{ "name": "matrix-auth" }]);
    let second = namespace.apply(&spec);

    namespace.exec(&second, "test -f $JENKINS_HOME/plugins/matrix-auth.jpi").succeeded();
    let log = namespace.kubectl(&["logs", second.name(), "--container=jenkins-master"]);
    assert!(log.contains("those of the rehearsal"), "the start has chosen plugins again: {log}");
    namespace.assert_settled(&spec);
}

#[test]
#[ignore = "needs a real kubelet: run `cargo xtask accept`"]
fn a_probe_is_edited_while_the_registry_is_away() {
    let namespace = Namespace::new("registry");
    // No other test has this tag, so none of them feels the outage.
    let image = format!("{}-jdk21", spec::IMAGE);
    let mut spec = spec::small(json!({ "image": image }));
    let first = namespace.apply(&spec);

    // Only the guest's registry can be taken away. Elsewhere the Events show whether it was asked.
    if let Some(outages) = std::env::var_os("JENKUBE_TEST_OUTAGES") {
        fs::write(Path::new(&outages).join(image.rsplit(':').next().unwrap()), "").unwrap();
    }
    let page = json!({ "path": "/login", "port": "http" });
    spec::container(&mut spec)["readinessProbe"] = json!({ "httpGet": page, "timeoutSeconds": 17 });
    // The next Pod must go to the node that has the image.
    let node = json!({ "key": "metadata.name", "operator": "In", "values": [first.0["spec"]["nodeName"]] });
    let terms = json!({ "nodeSelectorTerms": [{ "matchFields": [node] }] });
    spec["spec"]["master"]["affinity"] =
        json!({ "nodeAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": terms } });
    namespace.with_spec("apply --yes --no-wait", &spec).succeeded();

    let has_pulled = |pod: &Pod| namespace.events_of(pod).contains("Pulling:");
    let is_decided = |pod: &Pod| pod.uid() != first.uid() && (pod.is_ready() || has_pulled(pod));
    let second = namespace.wait_for_pod("the next Pod", is_decided);
    assert!(!has_pulled(&second), "Jenkins waits for the registry, and its image is on the node");
    assert_eq!(second.0["spec"]["containers"][0]["readinessProbe"]["timeoutSeconds"], 17);
}
