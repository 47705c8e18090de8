//! What blocks a plan, and leaves Jenkins and everything else as it is.

use jenkube::reconcile::{self, Goal};
use jenkube::{Decision, Options};
use serde_json::Value;

use crate::support::fake_cluster::FakeCluster;
use crate::support::*;

fn running() -> FakeCluster {
    FakeCluster::running(&by_default(""))
}

/// `spec` also has an edit that would be written if the plan went on.
fn assert_blocked(cluster: &FakeCluster, spec: &Value, cause: &str) {
    let spec = edited(spec, "service: {annotations: {edited: 'true'}}");
    for goal in [Goal::APPLY, Goal::Control] {
        let mut after = cluster.clone();
        let pod = after.round(goal, &spec).pod;
        assert_eq!(pod.decision, Decision::Blocked, "{cause}");
        assert!(pod.reason.contains(cause), "{}", pod.reason);
        assert_eq!(after.objects(), cluster.objects(), "{cause}");
    }
}

#[test]
fn a_new_pod_that_lacks_an_object_or_a_key() {
    let mut cluster = running();
    cluster.add_secret("smtp", &[("user", "ci")]);
    let variable = |fields: &str| {
        in_jenkins(&format!("env: [{{name: A, valueFrom: {{secretKeyRef: {{{fields}}}}}}}]"))
    };
    for (edit, cause) in [
        ("persistence: {existingClaim: hmoe}", "the PersistentVolumeClaim hmoe"),
        ("master: {volumes: [{name: v, configMap: {name: gone}}]}", "the ConfigMap gone"),
        (&variable("name: gone, key: a"), "the Secret gone"),
        (&variable("name: smtp, key: usr"), "in the Secret smtp"),
    ] {
        assert_blocked(&cluster, &by_default(edit), cause);
    }
    for fields in ["name: smtp, key: user", "name: gone, key: a, optional: true"] {
        assert_eq!(cluster.plan(&by_default(&variable(fields))).pod.decision, Decision::Recreate);
    }
}

#[test]
fn a_claim_that_another_pod_writes_to() {
    let spec = by_default("persistence: {existingClaim: shared}");
    for (mut cluster, decision) in
        [(running(), Decision::Recreate), (FakeCluster::with(Vec::new()), Decision::Create)]
    {
        cluster.add_claim("shared");
        cluster.add(
            "{kind: Pod, metadata: {name: other}, spec: {containers: [{name: copy}],
              volumes: [{name: data, persistentVolumeClaim: {claimName: shared}}]}}",
        );
        assert_blocked(&cluster, &spec, "the Pod other has mounted the claim shared");
        cluster.object("Pod", "other")["spec"]["volumes"][0]["persistentVolumeClaim"]["readOnly"] =
            true.into();
        assert_eq!(cluster.plan(&spec).pod.decision, decision);
    }
}

#[test]
fn an_older_jenkins_on_a_home_that_stays() {
    let older = in_jenkins("image: 'jenkins/jenkins:2.516.1-lts-jdk21'");
    assert_blocked(&running(), &by_default(&older), "2.516.1 is older than 2.528.3");
    let throwaway = FakeCluster::running(&typical(""));
    assert_blocked(&throwaway, &by_default(&older), "allowDowngrade");

    assert_eq!(plan(by_default(&older), &earlier(by_default(""))).pod.decision, Decision::Blocked);
    assert_eq!(throwaway.plan(&typical(&older)).pod.decision, Decision::Recreate);
    let allowed = edited(&by_default(&older), "lifecycle: {allowDowngrade: true}");
    assert_eq!(running().plan(&allowed).pod.decision, Decision::Recreate);
}

#[test]
fn a_newer_image_that_never_started_can_be_taken_back() {
    let mut cluster = running();
    let newer = by_default(&in_jenkins("image: 'jenkins/jenkins:2.999'"));
    while cluster.pods_created == 1 {
        cluster.reconcile(&newer);
    }
    assert_eq!(cluster.pod()["status"]["phase"], "Pending");
    assert_eq!(cluster.plan(&by_default("")).pod.decision, Decision::Recreate);
}

#[test]
fn anothers_object_is_neither_written_nor_deleted() {
    for (kind, edit) in
        [("Ingress", "ingress: {host: ci.example.com}"), ("NetworkPolicy", "networkPolicy: {}")]
    {
        let mut cluster = running();
        cluster.add(&format!(
            "{{apiVersion: networking.k8s.io/v1, kind: {kind}, metadata: {{name: jenkins-ci}}}}"
        ));
        let theirs = cluster.object(kind, "jenkins-ci").clone();
        assert_blocked(&cluster, &by_default(edit), "belongs to something else");
        cluster.settle(&by_default(""));
        for _ in 0..5 {
            cluster.round(Goal::Purge, &by_default(edit));
            cluster.tick();
        }
        assert_eq!(cluster.objects(), [theirs]);
    }
}

#[test]
fn a_purge_leaves_the_other_objects_of_the_file() {
    let mut cluster = FakeCluster::with(Vec::new());
    let own = "{apiVersion: v1, kind: Secret, metadata: {name: jenkins-operator-credentials-ci, \
        namespace: build}, data: {user: YQ==, password: Yg==}}";
    let file = format!("{}\n---\n{own}", by_default(""));
    let file = Value::from(jenkube::convert(&source(&file), &Options::default()).manifests);
    assert_eq!(cluster.apply_all(&file), "");
    let purge = steps(&plan_for(Goal::Purge, &file, &cluster.snapshot()));
    assert!(purge.contains(&"delete PersistentVolumeClaim jenkins-operator-home-ci".into()));
    assert!(purge.iter().all(|step| !step.contains("delete Secret jenkins-")), "{purge:?}");
}

#[test]
fn the_controller_binds_only_the_roles_that_its_administrator_lists() {
    let sources = source(by_default("roles: [{kind: ClusterRole, name: jenkube}]"));
    let snapshot = running().snapshot();
    for (listed, decision) in
        [("Role/jenkube", Decision::Blocked), ("ClusterRole/jenkube", Decision::Keep)]
    {
        let mut policy = reconcile::ControllerPolicy::default();
        policy.roles.push(listed.into());
        let target = policy.targets(&sources).targets.remove(0);
        let plan = target.plan(&snapshot, Goal::Control).plans.remove(0);
        let binds = steps(&plan).iter().any(|step| step.starts_with("create RoleBinding"));
        assert_eq!((plan.pod.decision, binds), (decision, decision == Decision::Keep));
    }
}

#[test]
fn the_network_policy_exists_before_the_pod() {
    let steps = steps(&FakeCluster::with(Vec::new()).plan(&by_default("networkPolicy: {}")));
    let position = |kind: &str| steps.iter().position(|step| step.contains(kind)).unwrap();
    assert!(position("NetworkPolicy") < position("StatefulSet"), "{steps:#?}");
}
