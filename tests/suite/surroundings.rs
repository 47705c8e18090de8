//! What others do to the objects around Jenkins, and what an eviction then starts.

use jenkube::reconcile::{ControllerPolicy, Goal};
use jenkube::{Action, Decision};
use serde_json::{Value, json};

use crate::support::fake_cluster::FakeCluster;
use crate::support::json::items;
use crate::support::*;

const SCRIPTS: &str = "jenkins-operator-scripts-ci";
const INIT: &str = "jenkins-operator-init-configuration-ci";

fn jenkins_container(spec: &str) -> Value {
    let rendered = manifests(edited(&resource("minimal"), spec));
    find(&rendered, "StatefulSet", "")["spec"]["template"]["spec"]["containers"][0].clone()
}

#[test]
fn the_default_probes_give_a_busy_jenkins_5_minutes_and_allow_a_slow_answer() {
    let container = jenkins_container("");
    let number = |probe: &str, field: &str| container[probe][field].as_i64().unwrap();
    let tries_before_the_last = number("livenessProbe", "failureThreshold") - 1;
    assert!(tries_before_the_last * number("livenessProbe", "periodSeconds") >= 300);
    assert!(number("readinessProbe", "timeoutSeconds") >= 10);
}

#[test]
fn only_an_image_without_a_version_or_a_digest_is_pulled_at_each_start() {
    assert_eq!(jenkins_container("")["image"], "docker.io/jenkins/jenkins:2.568.2-lts");
    let digest = format!("jenkins/jenkins:lts@sha256:{}", "a".repeat(64));
    for (image, policy) in [
        ("jenkins/jenkins:2.541.1-lts", "IfNotPresent"),
        ("registry.example:5000/ci:v1.2", "IfNotPresent"),
        (&digest, "IfNotPresent"),
        ("jenkins/jenkins:lts-jdk21", "Always"),
        ("registry.example:5000/ci", "Always"),
    ] {
        let container = jenkins_container(&in_jenkins(&format!("image: '{image}'")));
        assert_eq!(container["imagePullPolicy"], policy, "{image}");
    }
}

#[test]
fn a_workload_that_was_scaled_is_named_and_put_back() {
    for replicas in [0, 2] {
        let mut cluster = FakeCluster::running(&by_default(""));
        cluster.object("StatefulSet", "jenkins-ci")["spec"]["replicas"] = replicas.into();
        (0..3).for_each(|_| cluster.tick());
        let planned = plans(by_default(""), &cluster.snapshot()).to_text(false);
        assert!(planned.contains(&format!("spec.replicas: {replicas} -> 1")), "{planned}");
        assert_eq!(cluster.apply_all(&by_default("")), "");
        assert!(
            cluster.is_serving()
                && cluster.object("StatefulSet", "jenkins-ci")["spec"]["replicas"] == 1
        );
    }
}

#[test]
fn the_plan_says_that_a_restart_undoes_resources_that_were_patched() {
    let edit = by_default(&in_jenkins("env: [{name: A, value: b}]"));
    let limit = "/spec/containers/0/resources/limits/memory";
    for is_resized_in_place in [false, true] {
        let mut cluster = FakeCluster::running(&by_default(""));
        *cluster.pod().pointer_mut(limit).unwrap() = "9Gi".into();
        // So far a webhook may have done that, and would do it again.
        assert!(!cluster.plan(&edit).notes.concat().contains("undoes"));
        if is_resized_in_place {
            cluster.pod()["metadata"]["managedFields"] = json!([{ "subresource": "resize" }]);
        } else {
            let template = &mut cluster.object("StatefulSet", "jenkins-ci")["spec"]["template"];
            *template.pointer_mut(limit).unwrap() = "9Gi".into();
        }
        let notes = cluster.plan(&edit).notes.concat();
        assert!(notes.contains("undoes") && notes.contains("resources.limits.memory"), "{notes}");
        assert!(!cluster.plan(&by_default("")).notes.concat().contains("undoes"));
    }
}

#[test]
fn a_user_who_could_not_read_the_home_blocks_the_restart() {
    let with = |fields: &str| by_default(&format!("master: {{securityContext: {{{fields}}}}}"));
    let cluster = FakeCluster::running(&with(
        "runAsUser: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch",
    ));
    for (fields, decision) in [
        ("runAsUser: 2000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch", Decision::Blocked),
        ("runAsUser: 2000, fsGroup: null", Decision::Blocked),
        ("runAsUser: 2000, fsGroup: 1000, fsGroupChangePolicy: Always", Decision::Recreate),
        ("runAsUser: 2000, fsGroup: 2000, fsGroupChangePolicy: OnRootMismatch", Decision::Recreate),
        ("runAsUser: 0, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch", Decision::Recreate),
        ("runAsUser: null, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch", Decision::Recreate),
    ] {
        assert_eq!(cluster.plan(&with(fields)).pod.decision, decision, "{fields}");
    }
    let in_container = by_default(&in_jenkins("securityContext: {runAsUser: 2000}"));
    let problem = FakeCluster::running(&by_default("")).plan(&in_container).pod.problem;
    assert_eq!(problem.unwrap().code, "home-owner");
}

#[test]
fn the_start_scripts_of_a_new_release_wait_for_a_rehearsed_restart() {
    let mut cluster = FakeCluster::running(&by_default(""));
    let current = cluster.object("ConfigMap", SCRIPTS)["data"].clone();
    cluster.object("ConfigMap", SCRIPTS)["data"]["init.sh"] = "edited by hand".into();
    cluster.settle(&by_default(""));
    assert_eq!(cluster.object("ConfigMap", SCRIPTS)["data"], current);

    let earlier = cluster.object("ConfigMap", SCRIPTS);
    earlier["metadata"]["annotations"] = Value::Null;
    earlier["data"]["init.sh"] = "of an earlier release".into();
    cluster.object("ConfigMap", INIT)["data"]["jenkubeConfigure.groovy"] = "earlier too".into();
    let inline = by_default("groovyScripts: {inline: {a.groovy: a}}");
    let kept = cluster.settle(&inline);
    assert!(!kept.has_changes() && kept.notes.concat().contains("start scripts"));
    assert_eq!(cluster.object("ConfigMap", SCRIPTS)["data"]["init.sh"], "of an earlier release");
    let init = cluster.object("ConfigMap", INIT)["data"].to_string();
    assert!(init.contains("earlier too") && init.contains("inline-configuration"), "{init}");

    cluster.flags.restart = true;
    assert_eq!(cluster.apply_all(&inline), "");
    assert_eq!(cluster.object("ConfigMap", SCRIPTS)["data"], current);
    assert_eq!((cluster.rehearsals, cluster.pods_created), (1, 2));
}

#[test]
fn a_config_map_that_the_pod_does_not_mount_is_copied_until_the_next_restart() {
    let mut cluster = FakeCluster::running(&by_default(""));
    cluster.add_config_map("added", "{a.yaml: 'first: 1', notes.txt: unused}");
    let spec = by_default("configurationAsCode: {configurations: [{name: added}]}");
    cluster.settle(&spec);
    let init = cluster.object("ConfigMap", INIT)["data"].to_string();
    assert!(init.contains("first: 1") && !init.contains("unused") && cluster.pods_created == 1);

    cluster.object("ConfigMap", "added")["data"]["a.yaml"] = "#".repeat(1_000_000).into();
    assert!(cluster.settle(&spec).notes.concat().contains("only after a restart"));

    cluster.object("ConfigMap", "added")["data"]["a.yaml"] = "first: 1".into();
    cluster.flags.restart = true;
    assert_eq!(cluster.apply_all(&spec), "");
    assert!(!cluster.object("ConfigMap", INIT).to_string().contains("first: 1"));
}

#[test]
fn a_rehearsal_gets_the_secrets_that_vault_injects_and_no_other_annotation() {
    let annotations =
        "{vault.hashicorp.com/agent-inject: 'true', cni.example.com/address: '192.0.2.7',
        vault.hashicorp.com/agent-inject-containers: jenkins-master}";
    let cluster = FakeCluster::running(&by_default(""));
    let planned = cluster.plan(&by_default(&format!("master: {{annotations: {annotations}}}")));
    let pod = planned.steps.iter().find_map(|step| match &step.action {
        Action::Create { object, .. } if step.kind == "Pod" => Some(Value::clone(object)),
        _ => None,
    });
    let pod = pod.unwrap();
    let given = &pod["metadata"]["annotations"];
    assert_eq!(given["vault.hashicorp.com/agent-inject-containers"], "rehearsal");
    assert_eq!(given["vault.hashicorp.com/agent-pre-populate-only"], "true");
    assert!(given["cni.example.com/address"].is_null());
    assert_ne!(pod["spec"]["automountServiceAccountToken"], false);
}

#[test]
fn a_rehearsal_that_cannot_download_says_which_label_to_allow() {
    let mut cluster = FakeCluster::running(&by_default(""));
    let reason = cluster.settle(&by_default(crate::rehearsing::FATAL)).pod.reason;
    assert!(
        reason.contains("NetworkPolicy") && reason.contains("`jenkube.io/jenkins=ci`"),
        "{reason}"
    );
}

#[test]
fn the_controller_follows_no_helm_annotation_into_another_namespace() {
    let mut cluster = FakeCluster::with(Vec::new());
    let labels = "labels: {app.kubernetes.io/instance: theirs, app.kubernetes.io/component: c}";
    cluster.add(&format!(
        "{{kind: StatefulSet, metadata: {{name: old, {labels}, annotations: {{meta.helm.sh/release-namespace: other}}}},
          spec: {{template: {{metadata: {{{labels}}}, spec: {{containers: [{{name: jenkins, volumeMounts: [{{name: jenkins-home}}]}}]}}}}}}}}"
    ));
    cluster.add("{kind: Secret, metadata: {name: release, namespace: other, labels: {owner: helm, name: theirs}}}");
    let sources = source(by_default("service: {name: old}"));
    let target = ControllerPolicy::default().targets(&sources).targets.remove(0);
    let plan = target.plan(&cluster.snapshot(), Goal::Control).plans.remove(0);
    assert_eq!(plan.pod.problem.as_ref().unwrap().code, "not-allowed");
    assert!(items(&json!(plan.steps)).iter().all(|step| step["kind"] != "Secret"));
}
