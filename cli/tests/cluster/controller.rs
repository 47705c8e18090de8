//! `jenkube run`, as the ServiceAccount of the manifests in `deploy/`.

use jenkube_testbed::jenkins::Fault;
use jenkube_testbed::wait_until;
use serde_json::{Value, json};

use crate::guarantees;
use crate::world::*;

pub(crate) fn install(world: &World, overlay: &str) {
    let manifests =
        world.kubectl(&format!("kustomize {}", project_path(&format!("deploy/{overlay}"))), "");
    world.kubectl("apply --warnings-as-errors -f -", &manifests);
}

/// With the arguments of its Deployment, and Jenkins behind its Service as inside a cluster.
pub(crate) fn start<'a>(world: &'a World, namespace: &str) -> Running<'a> {
    start_with(world, namespace, "")
}

pub(crate) fn start_with<'a>(world: &'a World, namespace: &str, flags: &str) -> Running<'a> {
    let jsonpath = "jsonpath={.spec.template.spec.containers[0].args[*]}";
    let arguments =
        world.kubectl(&format!("get deployment jenkube -n {namespace} -o {jsonpath}"), "");
    let line = arguments.replace("0.0.0.0:8081", "127.0.0.1:0") + flags;
    // In a Pod, the default namespace is that of the Pod.
    let kubeconfig = world.cluster.kubeconfig_of(namespace, "jenkube");
    let in_a_pod = format!("config set-context --current --namespace {namespace} --kubeconfig");
    world.kubectl(&format!("{in_a_pod} {}", kubeconfig.display()), "");
    let mut command = world.command(&kubeconfig, &line, "");
    let controller = world.launch(command.env("HTTP_PROXY", world.kubelet.service_proxy()));
    controller.wait_for("waiting to lead");
    controller
}

fn metric(controller: &Running<'_>, series: &str) -> u64 {
    let metrics = controller.fetch("/metrics");
    metrics.lines().find_map(|line| line.strip_prefix(series)?.trim().parse().ok()).unwrap_or(0)
}

/// The `Ready` and `Blocked` conditions, once they describe the present spec.
pub(crate) fn conditions(world: &World, name: &str) -> Value {
    let resource = world.get(&format!("jenkins/{name}"));
    let is_current = resource["status"]["observedGeneration"] == resource["metadata"]["generation"];
    if is_current { resource["status"]["conditions"].clone() } else { Value::Null }
}

/// `ci` is ready, and no restart of it is blocked.
pub(crate) fn has_settled(world: &World) -> bool {
    let conditions = conditions(world, "ci");
    let is_reconciling = |it: &Value| it["type"] == "Reconciling" && it["status"] == "True";
    conditions[0]["status"] == "True"
        && conditions[1]["status"] == "False"
        && !conditions.as_array().is_some_and(|all| all.iter().any(is_reconciling))
}

/// Returns once it has read no Pod for 2 s.
pub(crate) fn wait_until_idle(world: &World) {
    let mut requests = 0;
    wait_until("the controller is idle", || {
        std::thread::sleep(std::time::Duration::from_secs(2));
        let reads = world.cluster.audit_log().filter(|it| it["objectRef"]["resource"] == "pods");
        std::mem::replace(&mut requests, reads.count()) == requests
    });
}

/// Has the controller look at `ci` now.
pub(crate) fn poke(world: &World) {
    let patch = json!({ "metadata": { "annotations": { "poke": fastrand::u64(..).to_string() } } });
    let path = "/apis/jenkins.io/v1alpha2/namespaces/build/jenkins/ci";
    world.cluster.api.patch(path, &patch).unwrap();
}

pub(crate) fn assert_nothing_was_forbidden(world: &World) {
    let is_denied =
        |event: &Value| event["annotations"]["authorization.k8s.io/decision"] == "forbid";
    assert_eq!(world.cluster.audit_log().find(is_denied), None);
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn the_controller_keeps_the_guarantees_under_its_own_permissions() {
    let world = World::with_crd(true);
    install(&world, "one-namespace");
    let controller = start_with(&world, "build", " --via service");
    let converge = |spec: &str| {
        world.kubectl("apply -f -", spec);
        wait_until("it has settled", || {
            has_settled(&world) || conditions(&world, "ci")[1]["status"] == "True"
        });
        world.kubectl("wait --for=condition=Ready jenkins/ci", "");
        conditions(&world, "ci")[1]["status"] == "False"
    };
    let reconcile = |_: &str| {
        let count = || metric(&controller, r#"jenkube_reconciles_total{result="success"}"#);
        let before = count();
        poke(&world);
        wait_until("it has reconciled", || count() > before);
    };
    guarantees::check(&world, converge, reconcile);

    let events =
        world.kubectl("get events --field-selector reason=Recreate -o jsonpath={..message}", "");
    assert_eq!(events, "Restarting Jenkins: you changed spec.containers[jenkins-master].image");
    assert_nothing_was_forbidden(&world);
    controller.signal("TERM").says(0, "stopping");
    assert_eq!(world.kubectl("get lease jenkube -o jsonpath={.spec.holderIdentity}", ""), "");
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn one_leader_serves_all_namespaces_and_apply_leaves_the_work_to_it() {
    let world = World::with_crd(true);
    let with_hooks =
        |tag| spec(tag, "workload: StatefulSet, groovyScripts: {configurations: [{name: hooks}]}");
    world.kubectl("create configmap hooks --from-literal=a.groovy=one", "");
    world.apply(&with_hooks("1"));
    install(&world, "all-namespaces");
    let leader = start(&world, "jenkube-system");
    leader.wait_for("leading");
    let standby = start(&world, "jenkube-system");
    assert_eq!([&leader, &standby].map(|it| metric(it, "jenkube_leader")), [1, 0]);
    assert_eq!(["/healthz", "/readyz"].map(|path| standby.fetch(path)), ["ok\n"; 2]);

    // Neither an invalid resource nor a Jenkins that hangs holds up another.
    world.kubelet.jenkins("build", "hung").state().fault = Some(Fault::Silent);
    world.kubectl("apply -f -", &spec("not a tag", "").replace("name: ci", "name: invalid"));
    world.kubectl("apply -f -", &spec("1", "").replace("name: ci", "name: hung"));
    let own_writes = || {
        world.cluster.audit_log().filter(|event| {
            event["user"]["username"] == "tester"
                && !matches!(event["verb"].as_str(), Some("get" | "list"))
                && !is_dry_run(event)
        })
    };
    let before = own_writes().count();
    assert!(
        world.apply(&with_hooks("1")).contains("while the jenkube controller applies the spec")
    );
    assert_eq!(
        world.get("statefulsets/jenkins-ci")["metadata"]["ownerReferences"][0]["kind"],
        "Jenkins"
    );
    world.apply(&with_hooks("2"));
    world.apply(&with_hooks("2"));
    let written: Vec<_> =
        own_writes().skip(before).map(|it| it["objectRef"]["resource"].clone()).collect();
    assert_eq!(written, ["jenkins"; 2]);
    assert_eq!(metric(&leader, r#"jenkube_restarts_total{namespace="build",name="ci"}"#), 1);
    let invalid = &conditions(&world, "invalid")[0];
    assert_eq!(invalid["reason"], "Invalid");
    assert!(invalid["message"].as_str().unwrap().starts_with("spec.master.containers[0].image: "));

    // The standby takes over, and watches what the resource owns and what it refers to.
    world.kubectl("delete jenkins hung", "");
    leader.signal("KILL");
    standby.wait_for("leading");
    let edit = |script| {
        world.kubectl(
            &format!(r#"patch configmap hooks --patch={{"data":{{"a.groovy":"{script}"}}}}"#),
            "",
        )
    };
    wait_until("it has looked", || {
        metric(&standby, r#"jenkube_ready{namespace="build",name="ci"}"#) == 1
    });
    edit("two");
    wait_until("the script has run", || world.jenkins().state().scripts.last().unwrap() == "two");
    world.kubectl("delete service jenkins-operator-http-ci --wait=false", "");
    wait_until("the Service is back", || {
        world.get("services/jenkins-operator-http-ci").is_object()
    });
    edit(r"throw\u0020new\u0020Exception('oops')");
    wait_until("it has failed", || conditions(&world, "ci")[0]["reason"] == "Failed");
    world.run("apply FILE", &with_hooks("2")).says(1, "cannot configure Jenkins");
    edit("three");
    world.kubectl("wait --for=condition=Ready jenkins/ci --timeout=2m", "");
    // No watch tells it that Jenkins has recovered.
    let failures = || metric(&standby, r#"jenkube_reconciles_total{result="failure"}"#);
    let before = failures();
    world.jenkins().state().fault = Some(Fault::Starting(usize::MAX));
    poke(&world);
    wait_until("it has failed twice", || failures() >= before + 2);
    world.jenkins().state().fault = None;
    wait_until("it has tried again", || conditions(&world, "ci")[0]["status"] == "True");
    // A spec that turns invalid calls off a restart that was waiting for builds.
    world.jenkins().state().busy_executors = 1;
    for (tag, is_quiet) in [("3", true), ("not a tag", false)] {
        world.kubectl("apply -f -", &with_hooks(tag));
        wait_until("Jenkins is told", || world.jenkins().state().is_quieting_down == is_quiet);
    }
    let of_ci = world
        .kubelet
        .started("build")
        .into_iter()
        .filter(|pod| pod["metadata"]["name"] == "jenkins-ci-0");
    assert_eq!(of_ci.count(), 2);
    assert_nothing_was_forbidden(&world);

    let usurp = r#"patch lease jenkube-all-namespaces -n jenkube-system --patch={"spec":{"holderIdentity":"other"}}"#;
    world.kubectl(usurp, "");
    standby.finish().says(1, "lost the Lease");
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn a_crd_that_would_drop_fields_is_refused() {
    let world = World::start();
    world.cluster.install_crds(&jenkube::crd().replace("  foreignChanges:", "  renamed:"));
    wait_until("it is published", || {
        world.cluster.api.get("/openapi/v3/apis/jenkins.io/v1alpha2").is_object()
    });
    world
        .run("run --listen 127.0.0.1:0", "")
        .says(1, "would drop spec.lifecycle.foreignChanges: run");
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn whoever_writes_a_resource_gets_neither_its_role_nor_its_memory() {
    let world = World::with_crd(true);
    install(&world, "one-namespace");
    let controller = start_with(&world, "build", " --allow-role Role/deploy");
    let variables = (0..60_000).map(|number| json!({ "name": format!("V{number}") }));
    let huge = spec_with(&format!("env: {}", Value::from_iter(variables)), "", "");
    world.kubectl("create -f -", &huge.replace("name: ci", "name: huge"));
    world.kubectl("apply -f -", &spec("1", "roles: [{kind: Role, name: jenkube}]"));
    let says = |name, words| conditions(&world, name).to_string().contains(words);
    wait_until("the role is refused", || says("ci", "`--allow-role Role/jenkube`"));
    wait_until("the size is refused", || says("huge", "limit of 96 MiB"));
    assert_eq!(world.kubectl("get rolebindings,pods -l jenkins-cr -o name", ""), "");
    assert!(controller.peak_mebibytes() < 256);

    world.kubectl("create role deploy --verb=get --resource=pods", "");
    world.kubectl("apply -f -", &spec("1", "roles: [{kind: Role, name: deploy}]"));
    wait_until("it has settled", || has_settled(&world));
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn a_jenkins_gets_ready_while_more_hang_than_are_reconciled_at_a_time() {
    let world = World::with_crd(true);
    install(&world, "one-namespace");
    let controller = start_with(&world, "build", " --via service");
    let names = (0..6).map(|number| format!("silent-{number}"));
    let hanging = Vec::from_iter(names.map(|name| {
        let jenkins = world.kubelet.jenkins("build", &name);
        jenkins.state().fault = Some(Fault::Silent);
        world.kubectl("create -f -", &spec("1", "").replace("name: ci", &format!("name: {name}")));
        jenkins
    }));
    wait_until("each has a request", || hanging.iter().all(|it| it.state().requests > 0));
    world.kubectl("apply -f -", &spec("1", ""));
    wait_until("it has settled", || has_settled(&world));
    assert!(!controller.output().contains("trying again"), "a request has timed out first");
}
