//! What holds whether `apply` or the controller does the work.

use jenkube_testbed::wait_until;
use serde_json::{Value, json};

use crate::world::*;

/// `converge` brings a spec into effect, and says whether it could. `reconcile` looks once more.
pub(crate) fn check(world: &World, converge: impl Fn(&str) -> bool, reconcile: impl Fn(&str)) {
    let uid = || world.get("pods/jenkins-ci")["metadata"]["uid"].clone();
    enforce_admission(world);

    // An empty namespace converges, and then nothing is written.
    let first = spec("2.528.3", "");
    assert!(converge(&first));
    assert_eq!(world.jenkins().state().scripts.len(), BASE_SCRIPTS);
    assert_eq!(world.get("pods/jenkins-ci")["spec"]["containers"][0]["name"], "mesh-proxy");
    let (installed, writes) = (uid(), world.writes());
    assert!(writes.contains(&"create pods jenkins-ci".to_owned()), "{writes:?}");
    assert!(converge(&first));
    (0..10).for_each(|_| reconcile(&first));
    assert_eq!((uid(), world.writes()), (installed.clone(), writes));
    assert_eq!(world.jenkins().state().scripts.len(), BASE_SCRIPTS);

    // An edit replaces the Pod once, and leaves what belongs to others.
    let password = world.get(CREDENTIALS)["data"]["password"].clone();
    let service = "services/jenkins-operator-http-ci";
    world.kubectl(&format!("annotate {service} theirs=kept"), "");
    world.kubectl(
        &format!(r#"patch {USER_CONFIGURATION} --patch={{"data":{{"notes.txt":"mine"}}}}"#),
        "",
    );
    let second = spec("2.541.1", "service: {annotations: {ours: added}}");
    assert!(converge(&second));
    (0..3).for_each(|_| reconcile(&second));
    let replaced = uid();
    assert_eq!((replaced != installed, world.pods_started()), (true, 2));
    assert_eq!(
        world.get(service)["metadata"]["annotations"],
        json!({ "ours": "added", "theirs": "kept" })
    );

    // A replacement that admission refuses leaves the Pod alone.
    assert!(!converge(&spec_with("resources: {limits: {memory: 64Gi}}", "", "")));
    assert_eq!(
        (uid(), &world.get("pods/jenkins-ci")["metadata"]["deletionTimestamp"]),
        (replaced, &Value::Null)
    );
    assert!(!world.jenkins().state().is_quieting_down);

    world.run("delete FILE --yes", &second).says(0, "Jenkins is deleted");
    let all = "get pods,services,configmaps,secrets,serviceaccounts,roles,rolebindings -l jenkins-cr -o name";
    let kept = "configmap/jenkins-operator-user-configuration-ci\nsecret/jenkins-operator-credentials-ci\n";
    wait_until("only the user's data is left", || world.kubectl(all, "") == kept);
    assert_eq!(world.get(CREDENTIALS)["data"]["password"], password);
    assert_eq!(world.get(USER_CONFIGURATION)["data"], json!({ "notes.txt": "mine" }));
    world.run("delete FILE --yes --purge", &second).says(0, "- delete Secret");
    assert_eq!(world.kubectl(all, ""), "");
}

/// A LimitRange, and a policy that injects a sidecar.
fn enforce_admission(world: &World) {
    world.kubectl(&format!("apply -f {}", project_path("fixtures/cluster/admission.yaml")), "");
    let probe = "run probe --image=probe --env=A=b --annotations=a=b --dry-run=server -o yaml";
    let probe: Vec<_> = probe.split(' ').collect();
    wait_until("the policy is in force", || {
        world.cluster.try_kubectl(&probe, "").is_ok_and(|pod| pod.contains("mesh-proxy"))
    });
}
