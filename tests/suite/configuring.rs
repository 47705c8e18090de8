//! Inline configuration, the objects in front of Jenkins, and how a change to them arrives.

use jenkube::{Decision, Snapshot};
use serde_json::{Value, json};

use crate::support::fake_cluster::FakeCluster;
use crate::support::*;

/// It also runs after the last file of Configuration as Code has gone, to take that file's cloud back.
const CLOUD: &str = "5-configure-kubernetes-plugin.groovy";

fn inline(message: &str) -> Value {
    typical(&format!(
        "{{workload: StatefulSet, configurationAsCode: {{inline: {{a.yaml: 'message: {message}'}}}}}}"
    ))
}

#[test]
fn with_the_adapter_a_change_of_configuration_is_applied_once_and_restarts_nothing() {
    let plain = typical("{workload: StatefulSet, lifecycle: {foreignChanges: Recreate}}");
    let mut cluster = FakeCluster::running(&plain);
    cluster
        .create(&yaml(
            "{kind: ConfigMap, metadata: {name: more, namespace: build}, data: {b.groovy: x}}",
        ))
        .unwrap();
    let template = cluster.object("StatefulSet", "jenkins-ci")["spec"].clone();
    let listing = edited(&inline("two"), "groovyScripts: {configurations: [{name: more}]}");
    for (spec, runs) in [
        (inline("one"), "a.yaml"),
        (inline("two"), "a.yaml"),
        (listing, "b.groovy"),
        (plain, CLOUD),
    ] {
        cluster.scripts_run.clear();
        let settled = cluster.settle(&edited(&spec, "lifecycle: {foreignChanges: Recreate}"));
        assert_eq!((cluster.scripts_run.join(" "), verdicts(&settled)), (runs.into(), vec![]));
    }
    assert_eq!(cluster.object("StatefulSet", "jenkins-ci")["spec"], template);
    assert_eq!(cluster.deleted.iter().map(|(kind, _)| kind).collect::<Vec<_>>(), ["ConfigMap"]);
}

#[test]
fn configuration_as_code_follows_a_change_to_what_it_overrides() {
    let spec = |first: &str, port: u16| {
        typical(&format!(
            "{{service: {{port: {port}}}, groovyScripts: {{inline: {{c.groovy: x}}}},
              configurationAsCode: {{inline: {{a.yaml: 'a: {first}', b.yaml: 'b: 1'}}}}}}"
        ))
    };
    let mut cluster = FakeCluster::running(&spec("1", 8080));
    cluster.scripts_run.clear();
    cluster.settle(&spec("2", 8080));
    cluster.settle(&spec("2", 80));
    assert_eq!(
        cluster.scripts_run,
        ["a.yaml", "b.yaml", CLOUD, "6-default-build-url.groovy", "a.yaml", "b.yaml"]
    );
}

#[test]
fn a_later_config_map_that_is_too_large_to_copy_is_pointed_out() {
    let mut cluster = FakeCluster::running(&typical("workload: StatefulSet"));
    let listing = edited(&inline("one"), "groovyScripts: {configurations: [{name: more}]}");
    cluster.add_config_map("more", &format!("{{a.groovy: {}}}", "x".repeat(1_000_000)));
    assert_eq!(cluster.plan(&inline("one")).notes, [""; 0]);
    assert!(cluster.plan(&listing).notes[0].contains("mounts the ConfigMap more only after"));
}

#[test]
fn without_the_adapter_only_a_change_of_groovy_rolls_the_workload() {
    let groovy = edited(&inline("one"), "groovyScripts: {inline: {a.groovy: x}}");
    let rendered = json!(manifests(inline("one")));
    let release = Snapshot::from_release(&source(rendered)[0]);
    for (spec, decision) in [
        (inline("one"), Decision::Keep),
        (edited(&inline("one"), "service: {port: 8080, annotations: {a: b}}"), Decision::Keep),
        (inline("two"), Decision::Keep),
        (edited(&inline("one"), "service: {port: 80}"), Decision::Keep),
        (edited(&inline("one"), "agents: {templates: [{name: a}]}"), Decision::Keep),
        (groovy.clone(), Decision::Recreate),
    ] {
        assert_eq!(plan(&spec, &release).pod.decision, decision, "{spec}");
    }
    let before = earlier(inline("one"));
    assert!(plan(&groovy, &before).notes[0].contains("`--applied-with manifests`"));
    for (applier, decision) in [("jenkube", Decision::Keep), ("manifests", Decision::Recreate)] {
        let options = options(&format!("appliedWith: {applier}"));
        assert_eq!(plans_with(&options, &groovy, &before).plans[0].pod.decision, decision);
    }
}

#[test]
fn a_mistake_in_inline_yaml_is_reported_at_its_place_in_the_users_file() {
    let head = fixture("specs/minimal.yaml") + "spec:\n  configurationAsCode:\n    inline:\n";
    let first_line = head.lines().count() as u32;
    for (entry, code, line, column) in [
        ("a.yaml: |\n        jenkins:\n\n          å: b: c\n", "syntax", 4, 15),
        ("a.yaml: |-  # note\r\n        a: 1\r\n        a: 2\r\n", "duplicate-key", 3, 9),
        ("a.yaml: |\n        - jenkins\n", "wrong-type", 2, 11),
        ("a.yaml: |\n        a: 1\n        ---\n        b: 2\n", "wrong-type", 4, 9),
        ("a.yaml: \"a: [\"\n", "syntax", 1, 15),
        ("a.json: '{}'\n", "invalid-name", 1, 7),
    ] {
        let found = diagnostics(format!("{head}      {entry}"));
        let found: Vec<_> = found
            .iter()
            .map(|it| (it.code, it.line.unwrap() - first_line, it.column.unwrap()))
            .collect();
        assert_eq!(found, [(code, line, column)], "{entry}");
    }
}

#[test]
fn the_prefix_reaches_everything_in_front_of_jenkins() {
    let spec = edited(
        &resource("everything"),
        &in_jenkins("env: [{name: JENKINS_OPTS, value: --prefix=/x/y/}]"),
    );
    let rendered = manifests(&spec);
    for (kind, pointer, expected) in [
        ("Ingress", "/spec/rules/0/http/paths/0/path", "/x/y"),
        ("HTTPRoute", "/spec/rules/0/matches/0/path/value", "/x/y"),
        ("ServiceMonitor", "/spec/endpoints/0/path", "/x/y/metrics/"),
    ] {
        assert_eq!(find(&rendered, kind, "").pointer(pointer).unwrap(), expected);
    }
    let unroutable =
        edited(&spec, &in_jenkins("env: [{name: JENKINS_OPTS, value: --prefix=/x/../y}]"));
    assert!(diagnostics(unroutable).iter().any(|it| it.is_error() && it.path == "spec.ingress"));
}

#[test]
fn an_ingress_of_the_users_own_is_never_pruned_although_it_has_the_name_and_the_labels() {
    let mut cluster = FakeCluster::running(&typical("{ingress: {}, podDisruptionBudget: {}}"));
    cluster.object("Ingress", "jenkins-ci")["metadata"]["annotations"] = json!({});
    assert_eq!(changes(&cluster.plan(&typical(""))), ["delete PodDisruptionBudget jenkins-ci"]);
}
