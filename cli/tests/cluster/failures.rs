//! Whatever goes wrong gives a clear message, or is tried again.

use jenkube_testbed::jenkins::Fault;
use jenkube_testbed::wait_until;
use serde_json::json;

use crate::world::*;

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn the_cluster_fails() {
    let (world, plain) = (World::start(), spec("1", ""));
    let as_user =
        |kubeconfig, line| world.launch(&mut world.command(kubeconfig, line, &plain)).finish();

    // A port of the test's own, on which nothing speaks TLS.
    let mut config: serde_json::Value =
        serde_json::from_str(&world.cluster.read("tester")).unwrap();
    config["clusters"][0]["cluster"]["server"] =
        world.jenkins().url().replace("http", "https").into();
    let unreachable = world.cluster.write("unreachable", &config.to_string());
    for line in
        ["plan FILE", "apply FILE", "status FILE", "delete FILE", "run --listen 127.0.0.1:0"]
    {
        as_user(&unreachable, line).says(1, "cannot be reached");
    }
    // The API server is on the list, so the proxy, which is that port too, is never asked.
    for list in ["127.0.0.1,", ",, localhost , 127.0.0.0/8,10.0.0.0/,a b", "a,*"] {
        let mut command = world.command(&world.cluster.kubeconfig(), "plan FILE", &plain);
        command.env("HTTPS_PROXY", world.jenkins().url()).env("NO_PROXY", list);
        world.launch(&mut command).finish().says(0, "will be created");
    }
    world.run("plan FILE --context absent", &plain).says(1, "cannot use the kubeconfig");
    world.run("apply FILE -n absent", &plain).says(1, "there is no namespace absent");
    world
        .run("run --listen 127.0.0.1:0", "")
        .says(1, "has no CRD for Jenkins resources: run `jenkube crd");

    world.kubectl("create serviceaccount viewer", "");
    let viewer = world.cluster.kubeconfig_of("build", "viewer");
    as_user(&viewer, "plan FILE")
        .says(1, "is forbidden: User \"system:serviceaccount:build:viewer\"");
    let kinds = "pods,secrets,configmaps,services,serviceaccounts,roles,rolebindings,statefulsets,deployments";
    world.kubectl(&format!("create role viewer --verb=get,list --resource={kinds}"), "");
    world.kubectl("create rolebinding viewer --role=viewer --serviceaccount=build:viewer", "");
    wait_until("the binding holds", || as_user(&viewer, "plan FILE").code == 0);
    as_user(&viewer, "apply FILE").says(1, "cannot create ConfigMap").says(1, "(403)");

    // Optional APIs are used once they are served.
    let scaled = spec("1", "workload: StatefulSet, vpa: {}");
    assert!(
        world
            .apply(&scaled)
            .contains("does not serve VerticalPodAutoscaler of autoscaling.k8s.io/v1")
    );
    as_user(&viewer, "plan FILE").says(0, "cannot forward a port to jenkins-ci-0: pods");
    world.cluster.serve_kind("autoscaling.k8s.io/v1", "VerticalPodAutoscaler");
    world.cluster.serve_kind("route.openshift.io/v1", "Route");
    world.apply(&scaled);
    let optional =
        || world.kubectl("get routes,verticalpodautoscalers -o name", "").lines().count();
    assert_eq!(optional(), 2);
    world.apply(&spec("1", "workload: StatefulSet"));
    assert_eq!((optional(), world.pods_started()), (1, 1));
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn a_secret_is_written_again_after_an_outage_but_not_after_a_refusal() {
    let (world, plain) = (World::start(), spec("1", ""));
    // A port of the test's own, on which nothing speaks TLS.
    let webhook = json!({
        "name": "down.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": { "url": world.jenkins().url().replace("http", "https") },
        "rules": [{ "apiGroups": [""], "apiVersions": ["v1"], "resources": ["secrets"], "operations": ["*"] }],
    });
    let configuration = json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
        "metadata": { "name": "down" }, "webhooks": [webhook],
    });
    world.kubectl("create -f -", &configuration.to_string());
    let probe = json!({ "metadata": { "generateName": "probe-" } });
    let path = "/api/v1/namespaces/build/secrets?dryRun=All";
    let is_down = || world.cluster.api.request("POST", path, "application/json", &probe).is_err();
    wait_until("the webhook is called", is_down);

    let waiting = world.spawn("apply FILE", &plain);
    waiting.wait_for("failed calling webhook").wait_for("(500); trying again");
    world.kubectl("delete validatingwebhookconfiguration down", "");
    waiting.finish().says(0, "Jenkins is ready");

    for (values, message) in [
        ("stringData: {pin: 918273}", "must be text"),
        ("data: {pin: '918273!'}", "a value cannot be decoded"),
    ] {
        let secret =
            format!("{{apiVersion: v1, kind: Secret, metadata: {{name: keys}}, {values}}}");
        let refused = world.run("apply FILE --timeout 20s", &format!("{plain}\n---\n{secret}"));
        let output = refused.says(1, message).output;
        assert!(!output.contains("trying again") && !output.contains("918273"), "{output}");
    }
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn jenkins_fails() {
    let (world, plain) = (World::start(), spec("1", ""));
    let misbehave = |fault| world.jenkins().state().fault = fault;
    misbehave(Some(Fault::Starting(usize::MAX)));
    world.jenkins().state().lacks_inbox = true;
    let mut waiting = world.spawn("apply FILE", &plain);
    waiting.wait_for("failed to start (503); trying again");

    // The Secret changes while the token is minted, so storing it is a conflict.
    let jenkins = world.jenkins();
    misbehave(None);
    while !waiting.output().contains("the object has been modified") {
        assert_eq!(waiting.code(), None);
        let touch =
            json!({ "metadata": { "annotations": { "a": fastrand::u64(..).to_string() } } });
        world
            .cluster
            .api
            .patch(&format!("/api/v1/namespaces/build/{CREDENTIALS}"), &touch)
            .unwrap();
    }
    waiting.finish().says(0, "Jenkins is ready");
    assert_eq!(jenkins.state().tokens.len(), 1);

    for (fault, words) in [(Fault::Unauthorized, "existingSecret"), (Fault::Html, "an HTML page")] {
        misbehave(Some(fault));
        world
            .run("plan FILE", &plain)
            .says(0, "warning: build/ci: cannot verify the plugins")
            .says(0, words);
        world
            .run("apply FILE", &plain)
            .says(1, "error: build/ci: cannot verify the plugins")
            .says(1, words);
    }
    // With the hook, none of that is in the way.
    world.jenkins().state().lacks_inbox = false;
    assert!(!world.apply(&plain).contains("HTML"));
    world.run("apply FILE --via port-forward", &plain).says(0, "using exec instead of HTTP");
    world.jenkins().state().lacks_inbox = true;

    // An edit may be what mends it.
    world.run("apply FILE --yes --no-wait", &spec("2", "")).says(0, "cannot wait for builds");
    wait_until("the new Pod has started", || world.pods_started() == 2);
    misbehave(Some(Fault::Silent));
    world.run("status FILE", &spec("2", "")).says(0, "does not answer: timed out");
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn a_stuck_pod_is_explained() {
    let world = World::start();
    let crashed = world.run("apply FILE --yes", &spec("crashing", ""));
    crashed
        .says(1, "exited with code 1")
        .says(1, "| The password is ***")
        .says(1, "| Plugin git not found");
    assert_eq!(world.pods_started(), 1);

    let pulling = world.spawn("apply FILE --yes", &spec("missing", ""));
    pulling.wait_for(r#"ImagePullBackOff: Back-off pulling image "jenkins/jenkins:missing""#);
    drop(pulling);
    world.run("apply FILE --timeout 2s", &spec("missing", "")).says(1, "gave up after 2 s");

    let claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: cache},
                  spec: {storageClassName: fast, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    let volumes = "volumes: [{name: cache, persistentVolumeClaim: {claimName: cache}}]";
    let with_claim = format!("{}---\n{claim}", spec_with("", volumes, ""));
    let pending = world.spawn("apply FILE --yes", &with_claim);
    pending.wait_for("the claim cache is not bound").wait_for("cannot be scheduled");
    let uid = &world.get("persistentvolumeclaims/cache")["metadata"]["uid"];
    let event = json!({
        "apiVersion": "v1", "kind": "Event", "metadata": { "name": "cache.1" },
        "involvedObject": { "namespace": "build", "uid": uid },
        "type": "Warning", "reason": "ProvisioningFailed", "message": "storageclass \"fast\" not found",
    });
    world.kubectl("create -f -", &event.to_string());
    pending.wait_for("ProvisioningFailed: storageclass");
    world.run("status FILE", &with_claim).says(0, "is not ready").says(0, "ProvisioningFailed");
}
