//! Agents' Pods before real admission, and their namespace under the controller.

use jenkube_testbed::wait_until;
use serde_json::json;

use crate::controller::{conditions, has_settled, install, start_with};
use crate::world::*;

fn namespace(name: &str, level: &str) -> String {
    let labels = json!({ "pod-security.kubernetes.io/enforce": level });
    json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name, "labels": labels } }).to_string()
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn each_template_is_tried_and_an_edit_that_would_stop_builds_is_blocked() {
    let world = World::start();
    world.kubectl("apply -f -", &namespace("agents", "restricted"));
    world.kubectl("create quota limits -n agents --hard=limits.memory=4Gi,limits.cpu=4", "");
    let with = |fields: &str| spec("2.568.2", &format!("agents: {{namespace: agents, {fields}}}"));
    world.apply(&with(""));
    world.run("status FILE --exit-code", &with("")).says(0, "is ready");

    let tools =
        "templates: [{name: fine}, {name: tools, spec: {containers: [{name: tools, image: a}]}}]";
    let large = "templates: [{name: large, spec: {containers: [{name: jnlp, resources: {limits: {cpu: 1, memory: 5Gi}}}]}}]";
    let writes = world.writes();
    for (edit, cause) in [
        (with(tools), "template tools: pods \"tools-dry-run\" is forbidden: violates PodSecurity"),
        (with(large), "exceeded quota"),
        (with("serviceAccount: absent"), "serviceaccount \"absent\" not found"),
        (spec("2.568.2", "agents: {namespace: absent}"), "there is no namespace absent"),
    ] {
        world.run("plan FILE --exit-code", &edit).says(1, cause);
        world.run("apply FILE --yes", &edit).says(1, cause).says(1, "[agents-refused]");
    }
    assert_eq!(world.writes(), writes);

    // What the same file brings counts.
    let moved = spec("2.568.2", &format!("agents: {{namespace: open, {tools}}}"));
    let moved = |level: &str| format!("{moved}---\n{}", namespace("open", level));
    world.run("plan FILE --exit-code", &moved("baseline")).says(3, "create Namespace open");
    world.apply(&moved("baseline"));
    world
        .run("apply FILE --yes", &moved("restricted"))
        .says(1, "Jenkins is up, but needs attention");
    world.run("status FILE --exit-code", &moved("restricted")).says(3, "[agents-refused]");
    assert_eq!(world.pods_started(), 1);
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn jenkins_keeps_its_permissions_where_agents_run_and_loses_them_after_that() {
    let world = World::start();
    world.kubectl(
        "apply -f -",
        &[namespace("one", "baseline"), namespace("two", "baseline")].join("\n"),
    );
    let apply = |namespace: &str, in_use: &[&str]| {
        world.jenkins().state().agent_namespaces = in_use.iter().map(|it| it.to_string()).collect();
        world.apply(&spec(
            "2.568.2",
            &format!("networkPolicy: {{}}, agents: {{namespace: {namespace}}}"),
        ))
    };
    // Where Jenkins may start Pods, and which other namespaces may connect to it.
    let granted = || {
        let account = "--as=system:serviceaccount:build:jenkins-operator-ci";
        let may = |it: &&str| {
            world
                .cluster
                .try_kubectl(&["auth", "can-i", "create", "pods", "-n", it, account], "")
                .is_ok()
        };
        let peers = world.kubectl(
            "get networkpolicy jenkins-ci -o jsonpath={.spec.ingress[0]..matchLabels.*}",
            "",
        );
        [Vec::from_iter(["build", "one", "two"].into_iter().filter(may)).join(" "), peers]
    };
    apply("build", &[]);
    apply("one", &["build"]);
    assert_eq!(granted(), ["build one", "one build"]);
    assert!(apply("two", &["one"]).contains("Jenkins keeps its permissions in one while"));
    assert_eq!(granted(), ["one two", "two one"]);
    apply("build", &[]);
    assert_eq!(granted(), ["build", ""]);
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn under_the_controller_a_namespace_says_whose_agents_it_takes_and_is_left_clean() {
    let world = World::with_crd(true);
    install(&world, "one-namespace");
    world.kubectl("create namespace agents", "");
    world.kubectl(
        "create rolebinding jenkube -n agents --clusterrole=jenkube --serviceaccount=build:jenkube",
        "",
    );
    world.kubectl("annotate namespace agents jenkube.io/agents-from=other,builder", "");
    let _controller = start_with(&world, "build", " --allow-agent-namespace agents");
    let file = spec("2.568.2", "agents: {namespace: agents}");
    world.kubectl("apply -f -", &file);
    let blocked = || conditions(&world, "ci")[1]["message"].as_str().unwrap_or_default().to_owned();
    wait_until("the namespace is refused", || {
        blocked().contains("does not say that it takes agents from build")
    });
    let left = || {
        world.kubectl("get roles,rolebindings -n agents -l jenkins-cr -o name", "")
            + &world.kubectl("get pods -n agents -o name", "")
    };
    assert_eq!(left(), "");

    world.kubectl(blocked().split('`').nth(1).unwrap().strip_prefix("kubectl ").unwrap(), "");
    world.kubectl("annotate jenkins ci again=1", "");
    wait_until("it has settled", || has_settled(&world));
    assert_eq!(left().lines().count(), 2);

    world.kubectl("label namespace agents pod-security.kubernetes.io/enforce=restricted", "");
    let root = "agents: {namespace: agents, templates: [{name: root, spec: {securityContext: {runAsUser: 0}}}]}";
    world.kubectl("apply -f -", &spec("2.568.2", root));
    wait_until("the edit is blocked", || blocked().contains("[agents-refused]"));

    world.kubectl("label namespace agents pod-security.kubernetes.io/enforce-", "");
    let labels = "jenkube.io/agent-of=ci,jenkube.io/agent-of-namespace=build";
    world.kubectl(&format!("run agent -n agents --image=a --labels={labels}"), "");
    world.kubectl("delete jenkins ci --timeout=120s", "");
    wait_until("nothing is left", || left().is_empty());
}
