//! Differences that arise in the cluster.

use jenkube::{Decision, Loss, Plan};

use crate::support::fake_cluster::FakeCluster;
use crate::support::*;

fn plan_after(spec: &str, tampering: &str) -> Plan {
    let mut cluster = FakeCluster::running(&typical(spec));
    cluster.tamper(tampering);
    cluster.plan(&typical(spec))
}

fn on_jenkins(fields: &str) -> String {
    format!("spec: {{containers: [{{name: jenkins-master, {fields}}}]}}")
}

#[test]
fn what_kubernetes_adds_is_no_difference_even_in_strict_mode() {
    // The fake API server adds a token volume with a generated name, and `defaultMode` to the
    // ConfigMap volume.
    let kubectl =
        "metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '{}'}}";
    let plan = plan_after("lifecycle: {foreignChanges: Recreate}", kubectl);
    assert_eq!((plan.pod.decision, verdicts(&plan)), (Decision::Keep, vec![]));
}

#[test]
fn a_volume_injected_at_index_0_is_one_difference() {
    let mut cluster = FakeCluster::running(&typical(""));
    cluster.pod()["spec"]["volumes"]
        .as_array_mut()
        .unwrap()
        .insert(0, yaml("{name: aws-iam-token, projected: {}}"));
    assert_eq!(
        verdicts(&cluster.plan(&typical(""))),
        ["tolerated foreign spec.volumes[aws-iam-token]"]
    );
}

#[test]
fn a_pull_policy_overwritten_by_admission_is_tolerated() {
    let plan = plan_after(
        &in_jenkins("imagePullPolicy: IfNotPresent"),
        &on_jenkins("imagePullPolicy: Always"),
    );
    assert_eq!(
        verdicts(&plan),
        ["tolerated foreign spec.containers[jenkins-master].imagePullPolicy"]
    );
}

#[test]
fn an_annotation_from_the_network_plugin_is_tolerated() {
    let plan =
        plan_after("", "metadata: {annotations: {cni.projectcalico.org/podIP: 192.0.2.7/32}}");
    assert_eq!(
        verdicts(&plan),
        ["tolerated foreign metadata.annotations[cni.projectcalico.org/podIP]"]
    );
}

#[test]
fn a_field_that_jenkube_has_never_heard_of_is_compared() {
    assert_eq!(
        verdicts(&plan_after("", "spec: {futureField: {size: 1}}")),
        ["tolerated foreign spec.futureField.size"]
    );
}

#[test]
fn a_pod_that_ended_is_recreated() {
    for phase in ["Failed", "Succeeded", "Unknown"] {
        let plan = plan_after("", &format!("status: {{phase: {phase}}}"));
        assert_eq!(
            (plan.pod.decision, &plan.pod.loses[..]),
            (Decision::Recreate, &[Loss::Home][..])
        );
        assert_eq!(verdicts(&plan), ["recreate pod-ended status.phase"]);
    }
}

#[test]
fn an_exit_is_final_only_in_a_pod_that_restarts_no_container() {
    let exit = |name: &str| {
        format!(
            "status: {{containerStatuses: [{{name: {name}, ready: false, state: \
                 {{terminated: {{exitCode: 5}}}}}}]}}"
        )
    };
    assert_eq!(
        verdicts(&plan_after("", &exit("jenkins-master"))),
        ["recreate pod-ended status.containerStatuses[jenkins-master].state"]
    );
    let injected = plan_after("", &exit("proxy")).pod;
    assert_eq!(
        (injected.decision, &*injected.reason),
        (Decision::Recreate, "the container proxy has exited, and the Pod cannot restart it")
    );
    let declared = "master: {containers: [{name: jenkins-master}, {name: sidecar, image: a}]}";
    assert_eq!(plan_after(declared, &exit("sidecar")).pod.decision, Decision::Keep);
    assert_eq!(
        plan_after("workload: StatefulSet", &exit("jenkins-master")).pod.decision,
        Decision::Keep
    );
}

#[test]
fn a_terminating_pod_is_never_deleted_again() {
    let plan = plan_after(
        "",
        "{metadata: {deletionTimestamp: '2024-01-01T00:00:00Z'}, status: {phase: Failed}}",
    );
    assert_eq!((plan.pod.decision, plan.recheck_after_seconds), (Decision::Wait, Some(5)));
    assert_eq!(changes(&plan), ["wait Pod jenkins-ci"]);
}

#[test]
fn another_image_is_drift_and_a_mirror_is_not() {
    let path = "spec.containers[jenkins-master].image";
    assert_eq!(
        verdicts(&plan_after("", &on_jenkins("image: 'jenkins/jenkins:2.1'"))),
        [format!("recreate drift {path}")]
    );
    let mirrored = on_jenkins("image: 'mirror.example.com/jenkins/jenkins:2.528.3-lts'");
    assert_eq!(verdicts(&plan_after("", &mirrored)), [format!("tolerated foreign {path}")]);
}

#[test]
fn lost_labels_and_annotations_are_patched_back() {
    let mut cluster = FakeCluster::running(&typical(""));
    let before = cluster.pod()["metadata"].clone();
    cluster.tamper(
        "metadata: {labels: {team: null, app: other}, annotations: {prometheus.io/port: null}}",
    );
    let plan = cluster.reconcile(&typical(""));
    assert_eq!(plan.pod.decision, Decision::Patch);
    let expected = ["annotations[prometheus.io/port]", "labels[app]", "labels[team]"];
    assert_eq!(verdicts(&plan), expected.map(|path| format!("patch drift metadata.{path}")));
    for field in ["labels", "annotations", "uid"] {
        assert_eq!(cluster.pod()["metadata"][field], before[field]);
    }
}

#[test]
fn only_resources_that_the_autoscaler_controls_are_its_own() {
    let resized =
        on_jenkins("resources: {requests: {cpu: 300m, memory: 1Gi}, limits: {memory: 2Gi}}");
    let rules = |policy: &str| {
        let plan = plan_after(&format!("{{workload: StatefulSet, vpa: {policy}}}"), &resized);
        let mut verdicts = verdicts(&plan);
        verdicts.retain(|verdict| verdict.starts_with("ignored vpa"));
        verdicts
            .iter()
            .map(|verdict| verdict.split_once("resources.").unwrap().1)
            .collect::<Vec<_>>()
            .join(" ")
    };
    let policy = |fields: &str| {
        format!("{{resourcePolicy: {{containerPolicies: [{{containerName: '*', {fields}}}]}}}}")
    };
    assert_eq!(rules("{}"), "limits.memory requests.cpu requests.memory");
    assert_eq!(rules(&policy("controlledValues: RequestsOnly")), "requests.cpu requests.memory");
    assert_eq!(rules(&policy("controlledResources: [cpu]")), "requests.cpu");
    assert_eq!(rules(&policy("mode: 'Off'")), "");
    assert_eq!(rules("{updatePolicy: {updateMode: 'Off'}}"), "");
}

#[test]
fn a_debug_copy_with_the_same_labels_is_not_the_pod() {
    let mut cluster = FakeCluster::running(&typical(""));
    let copy = merged(
        &merged(cluster.pod(), &yaml("metadata: {name: jenkins-ci-debug}")),
        &yaml(&on_jenkins("image: busybox")),
    );
    cluster.create(&copy).unwrap();
    assert_eq!(steps(&plan(typical(""), &cluster.snapshot())), [""; 0]);
}
