//! What counts as an edit of the spec, and what is only another spelling.

use jenkube::{Decision, Loss, Plan};
use serde_json::json;

use crate::support::*;

fn plan_edit(before: &str, after: &str) -> Plan {
    plan(typical(after), &earlier(typical(before)))
}

#[test]
fn an_image_edit_names_the_field_both_values_and_the_cost() {
    let plan = plan_edit("", &in_jenkins("image: jenkins/jenkins:2.541.1-lts"));
    assert_eq!(plan.pod.decision, Decision::Recreate);
    assert_eq!(plan.pod.loses, [Loss::RunningBuilds, Loss::Home]);
    let expected = json!([{
        "path": "spec.containers[jenkins-master].image", "from": "jenkins/jenkins:2.528.3-lts", "to": "jenkins/jenkins:2.541.1-lts",
        "verdict": "recreate", "rule": "spec-changed", "origin": "spec",
    }]);
    assert_eq!(json!(plan.pod.differences), expected);
}

#[test]
fn edits_that_the_operator_misses_are_seen() {
    let toleration =
        |value: &str| format!("master: {{tolerations: [{{key: pool, value: {value}}}]}}");
    for (before, after, path) in [
        (&*toleration("a"), &*toleration("b"), "spec.tolerations[pool].value"),
        (
            "",
            "master: {hostAliases: [{ip: 192.0.2.1, hostnames: [git]}]}",
            "spec.hostAliases[192.0.2.1]",
        ),
        ("", "master: {terminationGracePeriodSeconds: 0}", "spec.terminationGracePeriodSeconds"),
        ("", "master: {labels: {team: null}}", "metadata.labels[team]"),
        ("master: {labels: {blank: ''}}", "", "metadata.labels[blank]"),
        ("master: {nodeSelector: {disk: ssd}}", "", "spec.nodeSelector[disk]"),
        ("", "master: {plugins: null}", "plugins[timestamper]"),
        (
            "",
            "master: {plugins: [{name: timestamper, version: '1.3'}]}",
            "plugins[timestamper].version",
        ),
        ("", "master: {latestPlugins: false}", "latestPlugins"),
        ("", "master: {securityContext: {runAsUser: 0}}", "spec.securityContext.runAsUser"),
        (
            "",
            "jenkinsAPISettings: {authorizationStrategy: serviceAccount}",
            "authorizationStrategy",
        ),
        (
            &in_jenkins("args: [a, b]"),
            &in_jenkins("args: [b, a]"),
            "spec.containers[jenkins-master].args",
        ),
        ("", &in_jenkins("image: null"), "spec.containers[jenkins-master].image"),
    ] {
        assert_eq!(verdicts(&plan_edit(before, after)), [format!("recreate spec-changed {path}")]);
    }
}

#[test]
fn another_spelling_is_no_edit_and_leaves_the_record_as_it_was() {
    let record =
        |spec: &str| find(&manifests(typical(spec)), "Pod", "")["metadata"]["annotations"].clone();
    for spelling in [
        &*in_jenkins(
            "resources: {requests: {cpu: 1, memory: '2147483648'}, \
                 limits: {cpu: 2000m, memory: 4096Mi}}",
        ),
        &in_jenkins("imagePullPolicy: IfNotPresent, lifecycle: {}, securityContext: {}, args: []"),
        &in_jenkins("env: [{name: JENKINS_HOME, value: /var/lib/jenkins}]"),
        &in_jenkins(
            "readinessProbe: {httpGet: {path: login, port: http}, \
                 initialDelaySeconds: 0, periodSeconds: 2, timeoutSeconds: 10, failureThreshold: 15}",
        ),
        &in_jenkins("volumeMounts: [{mountPath: /etc/company-ca, readOnly: false}]"),
        "master: {volumes: [{name: certificates, configMap: {defaultMode: 420}}]}",
        "master: {terminationGracePeriodSeconds: 30, latestPlugins: true, \
             labels: {app: jenkins-operator}}",
        "{workload: Pod, jenkinsAPISettings: {authorizationStrategy: createUser}, \
             service: {port: 8080, type: ClusterIP}}",
    ] {
        let plan = plan_edit("", spelling);
        assert_eq!(
            (plan.pod.decision, verdicts(&plan), steps(&plan)),
            (Decision::Keep, vec![], vec![]),
            "{spelling}"
        );
        assert_eq!(record(spelling), record(""), "{spelling}");
    }
}

#[test]
fn reordering_named_lists_is_no_edit() {
    let before = resource("everything");
    let mut after = before.clone();
    for list in [
        "volumes",
        "tolerations",
        "plugins",
        "basePlugins",
        "containers/0/volumeMounts",
        "securityContext/supplementalGroups",
    ] {
        after
            .pointer_mut(&format!("/spec/master/{list}"))
            .unwrap()
            .as_array_mut()
            .unwrap()
            .reverse();
    }
    assert_eq!(verdicts(&plan(after, &earlier(before))), [""; 0]);
}

#[test]
fn the_order_of_variables_counts_only_where_it_changes_an_expansion() {
    let with_env = |order: [usize; 3]| {
        let env = ["{name: A, value: a}", "{name: B, value: b}", "{name: C, value: '$(A)'}"];
        edited(
            &resource("minimal"),
            &in_jenkins(&format!("env: [{}]", order.map(|index| env[index]).join(", "))),
        )
    };
    let running = earlier(with_env([0, 1, 2]));
    assert_eq!(verdicts(&plan(with_env([0, 2, 1]), &running)), [""; 0]);
    assert_eq!(
        verdicts(&plan(with_env([2, 1, 0]), &running)),
        ["recreate spec-changed spec.containers[jenkins-master].env[C].expands"]
    );
}

#[test]
fn a_long_value_is_recorded_as_a_digest_and_shown_in_full() {
    let long = |end: &str| format!("{}{end}", "x".repeat(300));
    let spec = |end: &str| in_jenkins(&format!("env: [{{name: LONG, value: {}}}]", long(end)));
    assert!(
        !find(&manifests(typical(&spec("a"))), "Pod", "")["metadata"].to_string().contains("xxxx")
    );
    assert_eq!(verdicts(&plan_edit(&spec("a"), &spec("a"))), [""; 0]);
    let running = earlier(typical(&spec("a")));
    let plan = &plans_with(&options("showValues: true"), typical(&spec("b")), &running).plans[0];
    assert_eq!(
        [&plan.pod.differences[0].from, &plan.pod.differences[0].to],
        [&long("a"), &long("b")]
    );
}

#[test]
fn requests_alone_are_not_replaced_by_defaults() {
    let spec = bare(&in_jenkins("resources: {requests: {memory: 8Gi}}"));
    assert_eq!(
        find(&manifests(&spec), "Pod", "")["spec"]["containers"][0]["resources"],
        json!({ "requests": { "memory": "8Gi" } })
    );
    assert_eq!(verdicts(&fake_cluster::FakeCluster::running(&spec).plan(&spec)), [""; 0]);
}

#[test]
fn what_does_not_shape_the_pod_never_restarts_it() {
    let plan = plan_edit(
        "",
        "{service: {port: 80}, master: {disableCSRFProtection: true}, roles: \
             [{kind: Role, name: deploy}], lifecycle: {foreignChanges: Recreate}}",
    );
    assert_eq!(plan.pod.decision, Decision::Keep);
    let expected = [
        "patch Jenkins ci",
        "create RoleBinding jenkins-operator-ci-r-deploy",
        "apply ConfigMap jenkins-operator-base-configuration-ci",
        "apply Service jenkins-operator-http-ci",
    ];
    assert_eq!(steps(&plan), expected);
}

#[test]
fn an_empty_storage_class_is_not_the_default_one() {
    let edit = "master: {volumes: [{name: cache, ephemeral: {volumeClaimTemplate: \
         {spec: {storageClassName: ''}}}}]}";
    let plan = plan(edited(&resource("everything"), edit), &earlier(resource("everything")));
    assert_eq!(plan.pod.decision, Decision::Recreate);
}

#[test]
fn a_renamed_jenkins_is_another_one() {
    let renamed = merged(&typical(""), &yaml("metadata: {name: other}"));
    let planned = plans(renamed, &earlier(typical("")));
    assert_eq!(
        (planned.plans[0].pod.decision, planned.diagnostics[0].code),
        (Decision::Create, "removed-resource")
    );
}

#[test]
fn an_escaped_reference_makes_no_order_matter() {
    let with_env = |env: &str| edited(&resource("minimal"), &in_jenkins(&format!("env: [{env}]")));
    let before = with_env("{name: A, value: a}, {name: B, value: '$$(A)'}");
    let after = with_env("{name: B, value: '$$(A)'}, {name: A, value: a}");
    assert_eq!(verdicts(&plan(after, &earlier(before))), [""; 0]);
}
