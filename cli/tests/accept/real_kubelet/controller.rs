//! The jenkube controller runs in the cluster, from `deploy/one-namespace`.

use std::os::unix::fs::symlink;
use std::sync::{Mutex, MutexGuard, PoisonError};

use jenkube_testbed::project_path;
use serde_json::{Value, json};

use crate::jenkins::Pod;
use crate::namespace::{Namespace, wait_for};
use crate::spec;

const CRD: &str = "customresourcedefinition/jenkins.jenkins.io";

/// What the test has made outside its namespace is deleted when this is dropped.
pub(super) struct Installation<'a> {
    namespace: &'a Namespace,
    made: Vec<String>,
    _turn: MutexGuard<'static, ()>,
}

/// One test at a time has the CRD, since each deletes it at its end.
static CRD_IN_USE: Mutex<()> = Mutex::new(());

#[test]
#[ignore = "needs a real kubelet: run `cargo xtask accept`"]
fn the_controller_starts_and_restarts_jenkins_from_its_own_manifests() {
    let namespace = Namespace::new("controller");
    let _installation = Installation::new(&namespace);
    let mut spec = spec::small(json!({}));

    reconcile(&namespace, &spec);
    let first = namespace.pod().unwrap();
    assert!(first.is_ready());

    spec::container(&mut spec)["env"] = json!([{ "name": "EDIT", "value": "applied" }]);
    reconcile(&namespace, &spec);
    let is_next = |pod: &Pod| pod.uid() != first.uid() && pod.is_ready();
    let second = namespace.wait_for_pod("the restart", is_next);
    assert_eq!(namespace.exec(&second, "echo $EDIT").succeeded(), "applied\n");
    let controllers = namespace.list("pods", "--selector=app.kubernetes.io/name=jenkube");
    let status = &controllers[0]["status"]["containerStatuses"][0];
    assert_eq!((&status["ready"], &status["restartCount"]), (&json!(true), &json!(0)), "{status}");

    namespace.kubectl(&["delete", "jenkins/ci"]);
    wait_for("the Pod to go", || namespace.pods().is_empty().then_some(()));
    namespace.kubectl(&["get", "persistentvolumeclaim/jenkins-operator-home-ci"]);
}

/// Stores the resource with kubectl, and waits until the controller reports it as ready.
pub(super) fn reconcile(namespace: &Namespace, spec: &Value) {
    namespace.kubectl(&["apply", "--filename", &namespace.write("ci.json", &spec.to_string())]);
    namespace.kubectl(&["wait", "--for=condition=Ready", "jenkins/ci", "--timeout=30m"]);
}

impl<'a> Installation<'a> {
    pub(super) fn of_the_crd(namespace: &'a Namespace) -> Self {
        let _turn = CRD_IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        let mut this = Self { namespace, made: Vec::new(), _turn };
        // A CRD that the cluster has already is someone else's, and stays as it is.
        if namespace.kubectl(&["get", CRD, "--ignore-not-found"]).is_empty() {
            let definition = namespace.write("crd.yaml", &namespace.jenkube(&["crd"]).succeeded());
            namespace.kubectl(&["create", "--filename", &definition]);
            this.made.push(CRD.into());
            let is_served = || namespace.try_kubectl(&["get", "jenkins"]).code == Some(0);
            wait_for("the CRD", || is_served().then_some(()));
        }
        this
    }

    fn new(namespace: &'a Namespace) -> Self {
        let mut this = Self::of_the_crd(namespace);
        let image = std::env::var("JENKUBE_TEST_IMAGE").expect("--image names jenkube's image");
        let set = |field: &str, value: &str| {
            let path = format!("/spec/template/spec/containers/0/{field}");
            json!({ "op": "replace", "path": path, "value": value })
        };
        // A debug build under emulation needs this share of the processor to renew its Lease in time.
        let patch = json!([set("image", &image), set("resources/requests/cpu", "500m")]);
        // With the prefix, the ClusterRole does not take the name of a real installation's.
        let kustomization = json!({
            "resources": ["deploy/one-namespace"],
            "namespace": namespace.name,
            "namePrefix": format!("{}-", namespace.name),
            "patches": [{ "target": { "kind": "Deployment" }, "patch": patch.to_string() }],
        });
        // Kustomize takes no absolute path.
        symlink(project_path("deploy"), namespace.path("deploy")).unwrap();
        namespace.write("kustomization.yaml", &kustomization.to_string());
        this.made.push(format!("clusterrole/{}-jenkube", namespace.name));
        namespace.kubectl(&["apply", "--kustomize", &namespace.path("").to_string_lossy()]);
        this
    }
}

impl Drop for Installation<'_> {
    fn drop(&mut self) {
        for object in &self.made {
            self.namespace.try_kubectl(&["delete", object, "--timeout=2m"]);
        }
    }
}
