//! `spec.lifecycle.ignore`.

use jenkube::Decision;
use serde_json::Value;

use crate::support::fake_cluster::FakeCluster;
use crate::support::*;

fn ignoring(rules: &str, edit: &str) -> Value {
    edited(&typical(&format!("lifecycle: {{ignore: {rules}}}")), edit)
}

#[test]
fn a_volume_rule_covers_the_volume_and_all_its_mounts() {
    let mut cluster = FakeCluster::running(&typical(""));
    cluster.tamper(
        "spec:
           volumes: [{name: agent-1f, emptyDir: {}}]
           containers: [{name: jenkins-master, volumeMounts: [{name: agent-1f, mountPath: /opt/agent}, {name: agent-1f, mountPath: /etc/agent}]}]",
    );
    for (rule, verdict) in [
        ("agent-1f", "ignored"),
        ("agent-*", "ignored"),
        ("/opt/agent/", "ignored"),
        ("/etc/ag*", "ignored"),
        ("agent", "tolerated"),
        ("/opt", "tolerated"),
    ] {
        let verdicts = verdicts(&cluster.plan(&ignoring(&format!("{{volumes: ['{rule}']}}"), "")));
        assert!(
            verdicts.len() == 3 && verdicts.iter().all(|found| found.starts_with(verdict)),
            "{rule}: {verdicts:?}"
        );
    }
}

#[test]
fn an_ignored_edit_is_rendered_held_and_released_with_its_rule() {
    let edit = in_jenkins("env: [{name: TZ, value: UTC}]");
    let held = ignoring("{envs: [TZ]}", &edit);
    assert!(find(&manifests(&held), "Pod", "")["spec"].to_string().contains("UTC"));
    for workload in ["Pod", "StatefulSet", "Deployment"] {
        let workload = format!("workload: {workload}");
        let mut cluster = FakeCluster::running(&typical(&workload));
        let plan = cluster.settle(&edited(&held, &workload));
        assert_eq!(
            verdicts(&plan),
            ["ignored lifecycle.ignore spec.containers[jenkins-master].env[TZ].value"]
        );
        assert!(plan.pod.differences[0].note.unwrap().starts_with("held until"));
        assert_eq!(cluster.pods_created, 1);
        assert_eq!(
            cluster.plan(&edited(&typical(&edit), &workload)).pod.decision,
            Decision::Recreate
        );
    }
}

#[test]
fn an_ignored_label_or_annotation_is_patched_and_restamped() {
    let edit =
        "master: {labels: {team: null, tier: gold}, annotations: {prometheus.io/port: '9090'}}";
    for workload in ["workload: Pod", "workload: StatefulSet"] {
        let mut cluster = FakeCluster::running(&typical(workload));
        let spec =
            edited(&ignoring("{labels: ['t*'], annotations: ['prometheus.io/*']}", edit), workload);
        assert_eq!(cluster.reconcile(&spec).pod.decision, Decision::Patch);
        let metadata = cluster.pod()["metadata"].clone();
        assert_eq!(
            (&metadata["labels"]["tier"], &metadata["labels"]["team"]),
            (&"gold".into(), &Value::Null)
        );
        assert_eq!(metadata["annotations"]["prometheus.io/port"], "9090");
        // The record now says what the Pod has, so removing the rules releases nothing.
        let plan = cluster.settle(&edited(&typical(edit), workload));
        assert_eq!((verdicts(&plan), cluster.pods_created), (vec![], 1));
    }
}

#[test]
fn a_container_rule_covers_all_of_a_sidecar() {
    let sidecar =
        |image: &str| format!("master: {{containers: [{{name: logs, image: '{image}'}}]}}");
    let mut cluster = FakeCluster::running(&typical(&sidecar("busybox:1")));
    cluster.tamper("spec: {containers: [{name: logs, args: [-v]}]}");
    let plan = cluster.plan(&ignoring("{containers: [logs]}", &sidecar("busybox:2")));
    assert_eq!(
        verdicts(&plan),
        ["args", "image"]
            .map(|field| format!("ignored lifecycle.ignore spec.containers[logs].{field}"))
    );
}

#[test]
fn no_rule_covers_jenkins_its_plugins_or_its_selector() {
    let all = "{volumes: ['*'], envs: ['*'], annotations: ['*'], labels: ['*'], containers: ['*']}";
    let mut cluster = FakeCluster::running(&typical(""));
    for edit in [
        &*in_jenkins("image: 'jenkins/jenkins:2.1'"),
        "master: {plugins: [{name: ansicolor, version: '1'}]}",
    ] {
        assert_eq!(cluster.plan(&ignoring(all, edit)).pod.decision, Decision::Recreate, "{edit}");
    }
    cluster.tamper("metadata: {labels: {jenkins-cr: null}}");
    assert_eq!(
        verdicts(&cluster.plan(&ignoring(all, ""))),
        ["patch drift metadata.labels[jenkins-cr]"]
    );
}

#[test]
fn mounting_another_volume_where_an_ignored_one_was_is_an_edit() {
    let remount = in_jenkins("volumeMounts: [{mountPath: /etc/company-ca, name: jenkins-home}]");
    let plan = plan(ignoring("{volumes: [certificates]}", &remount), &earlier(typical("")));
    assert_eq!(plan.pod.decision, Decision::Recreate);
}
