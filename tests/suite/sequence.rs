//! The steps around the Pod: objects, readiness, the token, scripts and status.

use jenkube::{Decision, Options, Snapshot};
use serde_json::{Value, json};

use crate::support::fake_cluster::FakeCluster;
use crate::support::*;

const CREDENTIALS: &str = "jenkins-operator-credentials-ci";
const USER_CONFIGURATION: &str = "jenkins-operator-user-configuration-ci";

fn change(cluster: &mut FakeCluster, kind: &str, name: &str, patch: &str) {
    let object = cluster.object(kind, name);
    *object = merged(object, &yaml(patch));
}

fn add(cluster: &mut FakeCluster, kind: &str, name: &str, rest: &str) {
    let object = json!({
        "apiVersion": "v1",
        "kind": kind,
        "metadata": { "name": name, "namespace": "build" },
    });
    cluster.create(&merged(&object, &yaml(rest))).unwrap();
}

#[test]
fn an_install_goes_round_by_round() {
    let mut cluster = FakeCluster::with(Vec::new());
    add(&mut cluster, "Jenkins", "ci", "");
    let mut log = String::new();
    for round in 1..=3 {
        let plan = cluster.reconcile(&typical(""));
        log += &format!(
            "round {round}: {:?}, recheck {:?}\n",
            plan.pod.decision, plan.recheck_after_seconds
        );
        log.extend(steps(&plan).iter().map(|step| format!("  {step}\n")));
    }
    log += &serde_yaml::to_string(&cluster.object("Jenkins", "ci")["status"]).unwrap();
    assert_snapshot("plans", "install", &log);
}

#[test]
fn only_what_holds_no_user_data_is_owned_and_only_if_the_resource_exists() {
    let unowned = |cluster: &FakeCluster| {
        let objects = cluster
            .objects()
            .into_iter()
            .filter(|object| object["metadata"]["ownerReferences"].is_null());
        objects.map(|object| json::name(&object).to_owned()).collect::<Vec<_>>()
    };
    let mut cluster = FakeCluster::with(Vec::new());
    add(&mut cluster, "Jenkins", "ci", "");
    cluster.settle(&typical(""));
    assert_eq!(unowned(&cluster), [USER_CONFIGURATION, "ci", CREDENTIALS]);
    let without_resource = FakeCluster::running(&typical(""));
    assert_eq!(unowned(&without_resource).len(), without_resource.objects().len());
}

#[test]
fn a_pod_that_is_not_ready_is_waited_for() {
    for status in ["{phase: Pending}", "{containerStatuses: [{name: sidecar, ready: false}]}"] {
        let mut cluster = FakeCluster::running(&typical(""));
        cluster.tamper(&format!("status: {status}"));
        let plan = cluster.plan(&typical(""));
        assert_eq!(
            (changes(&plan), plan.recheck_after_seconds),
            (vec!["wait Pod jenkins-ci".into()], Some(5))
        );
    }
}

#[test]
fn the_secret_is_repaired_only_where_a_key_is_missing() {
    let mut cluster = FakeCluster::running(&typical(""));
    change(
        &mut cluster,
        "Secret",
        CREDENTIALS,
        "{data: {user: b3RoZXI=}, metadata: {labels: null}}",
    );
    assert_eq!(steps(&cluster.plan(&typical(""))), [""; 0]);
    for key in ["user", "password"] {
        let before = cluster.object("Secret", CREDENTIALS)["data"].clone();
        change(&mut cluster, "Secret", CREDENTIALS, &format!("data: {{{key}: null}}"));
        assert_eq!(
            steps(&cluster.reconcile(&typical(""))),
            [format!("patch Secret {CREDENTIALS}")]
        );
        let after = cluster.object("Secret", CREDENTIALS)["data"].clone();
        assert!(after[key].is_string());
        assert_eq!(merged(&after, &json!({ key: null })), merged(&before, &json!({ key: null })));
    }
}

#[test]
fn user_configuration_keeps_its_data_and_labels() {
    let mut cluster = FakeCluster::running(&typical(""));
    change(
        &mut cluster,
        "ConfigMap",
        USER_CONFIGURATION,
        "{metadata: {labels: {watch: null, mine: x}}, data: {notes.txt: hello}}",
    );
    cluster.settle(&typical(""));
    let config_map = cluster.object("ConfigMap", USER_CONFIGURATION);
    assert_eq!(
        config_map["metadata"]["labels"],
        yaml("{app: jenkins-operator, jenkins-cr: ci, mine: x, watch: 'true'}")
    );
    assert_eq!(config_map["data"], yaml("notes.txt: hello"));
}

#[test]
fn others_fields_stay_and_fields_that_left_the_spec_go() {
    let annotated = typical(
        "{serviceAccount: {annotations: {role: a}}, service: {type: \
             NodePort, annotations: {dns: a}}}",
    );
    let mut cluster = FakeCluster::running(&annotated);
    change(
        &mut cluster,
        "ServiceAccount",
        "jenkins-operator-ci",
        "{metadata: {annotations: {theirs: b}}, secrets: [{name: t}]}",
    );
    cluster.object("Service", "jenkins-operator-http-ci")["spec"]["ports"][0]["nodePort"] =
        json!(30123);
    assert_eq!(steps(&cluster.plan(&annotated)), [""; 0]);

    let plan = cluster.reconcile(&typical("service: {type: NodePort}"));
    let changed: Vec<_> = plan
        .steps
        .iter()
        .flat_map(|step| &step.changes)
        .map(|change| (change.path.as_str(), &change.to))
        .collect();
    assert_eq!(
        changed,
        [("metadata.annotations[role]", &Value::Null), ("metadata.annotations[dns]", &Value::Null)]
    );
    assert_eq!(
        cluster.object("ServiceAccount", "jenkins-operator-ci")["metadata"]["annotations"],
        yaml("theirs: b")
    );
}

#[test]
fn a_binding_to_another_role_is_replaced() {
    let mut cluster = FakeCluster::running(&typical(""));
    change(&mut cluster, "RoleBinding", "jenkins-operator-ci", "roleRef: {name: admin}");
    assert_eq!(
        steps(&cluster.plan(&typical(""))),
        ["delete RoleBinding jenkins-operator-ci", "create RoleBinding jenkins-operator-ci"]
    );
}

#[test]
fn pruning_takes_what_the_spec_dropped_and_nothing_of_others() {
    let mut cluster = FakeCluster::running(&typical(
        "{workload: StatefulSet, vpa: {}, roles: [{kind: ClusterRole, name: view}]}",
    ));
    let binding = |role: &str, account: &str| {
        format!("{{roleRef: {{kind: Role, name: {role}}}, subjects: [{{name: {account}}}]}}")
    };
    add(
        &mut cluster,
        "RoleBinding",
        "jenkins-operator-ci-r-from-operator",
        &binding("from-operator", "jenkins-operator-ci"),
    );
    add(
        &mut cluster,
        "RoleBinding",
        "jenkins-operator-ci-r-x",
        &binding("jenkins-operator-ci-r-x", "jenkins-operator-ci-r-x"),
    );
    add(
        &mut cluster,
        "ConfigMap",
        "casc",
        "metadata: {labels: {app: jenkins-operator, jenkins-cr: ci, watch: 'true'}}",
    );
    let expected = [
        "VerticalPodAutoscaler jenkins-ci",
        "RoleBinding jenkins-operator-ci-cr-view",
        "RoleBinding jenkins-operator-ci-r-from-operator",
    ];
    assert_eq!(
        changes(&cluster.plan(&typical("workload: StatefulSet"))),
        expected.map(|object| format!("delete {object}"))
    );
}

#[test]
fn a_token_is_minted_when_it_is_missing_undated_or_another_pods() {
    // The Pod was created in 2023; the times are base64 for 2020 and 2030.
    let from_operator = |time: &str| {
        format!(
            "{{metadata: {{annotations: {{jenkube.io/token-pod-uid: null}}}}, data: {{tokenCreationTime: {time}}}}}"
        )
    };
    for (patch, mints) in [
        ("data: {token: null}", true),
        ("data: {tokenCreationTime: null}", true),
        ("data: {tokenCreationTime: c29vbg==}", true),
        ("metadata: {annotations: {jenkube.io/token-pod-uid: another}}", true),
        ("data: {tokenCreationTime: MjAyMC0wMS0wMVQwMDowMDowMFo=}", false),
        (&from_operator("MjAyMC0wMS0wMVQwMDowMDowMFo="), true),
        (&from_operator("MjAzMC0wMS0wMVQwMDowMDowMFo="), false),
    ] {
        let mut cluster = FakeCluster::running(&typical(""));
        change(&mut cluster, "Secret", CREDENTIALS, patch);
        assert_eq!(
            steps(&cluster.plan(&typical(""))) == [format!("mint-token Secret {CREDENTIALS}")],
            mints,
            "{patch}"
        );
    }
    let mut without_account = FakeCluster::running(&typical(
        "jenkinsAPISettings: {authorizationStrategy: serviceAccount}",
    ));
    assert!(without_account.object("Secret", CREDENTIALS)["data"]["token"].is_null());
}

#[test]
fn scripts_run_in_order_and_again_only_when_they_or_the_pod_change() {
    let spec = typical(
        "{configurationAsCode: {configurations: [{name: second}, {name: first}]}, \
             groovyScripts: {secret: {name: keys}, configurations: [{name: first}]}}",
    );
    let mut cluster = FakeCluster::running(&typical(""));
    add(
        &mut cluster,
        "ConfigMap",
        "first",
        "data: {b.yaml: x, a.yml: x, hook.groovy: x, readme.md: x}",
    );
    add(&mut cluster, "ConfigMap", "second", "data: {z.yaml: x}");
    add(&mut cluster, "Secret", "keys", "data: {key: YQ==}");
    change(&mut cluster, "ConfigMap", USER_CONFIGURATION, "data: {own.groovy: x, own.yaml: x}");
    let ran_after = |cluster: &mut FakeCluster, spec: &Value| {
        cluster.scripts_run.clear();
        cluster.settle(spec);
        cluster.scripts_run.clone()
    };
    assert_eq!(
        ran_after(&mut cluster, &spec)[8..],
        ["z.yaml", "a.yml", "b.yaml", "own.yaml", "hook.groovy", "own.groovy"]
    );
    change(&mut cluster, "ConfigMap", "first", "data: {b.yaml: changed}");
    assert_eq!(ran_after(&mut cluster, &spec), ["z.yaml", "a.yml", "b.yaml", "own.yaml"]);
    change(&mut cluster, "Secret", "keys", "data: {key: Yg==}");
    assert_eq!(ran_after(&mut cluster, &spec), ["hook.groovy", "own.groovy"]);
    assert_eq!(
        ran_after(&mut cluster, &edited(&spec, "master: {disableCSRFProtection: true}")),
        ["2-disable-csrf.groovy", "z.yaml", "a.yml", "b.yaml", "own.yaml"]
    );
    assert_eq!(ran_after(&mut cluster, &spec)[..2], ["2-enable-csrf.groovy", "z.yaml"]);
    cluster.tamper("status: {containerStatuses: [{name: jenkins-master, restartCount: 1}]}");
    assert_eq!(ran_after(&mut cluster, &spec).len(), 14);
    cluster.remove("Pod", "jenkins-ci");
    assert_eq!(ran_after(&mut cluster, &spec).len(), 14);
}

#[test]
fn scripts_stop_at_a_config_map_that_is_missing() {
    let spec = typical("groovyScripts: {configurations: [{name: absent}, {name: later}]}");
    let mut cluster = FakeCluster::running(&typical(""));
    add(&mut cluster, "ConfigMap", "later", "data: {later.groovy: x}");
    cluster.reconcile(&spec);
    let plan = cluster.plan(&spec);
    assert_eq!((steps(&plan), plan.recheck_after_seconds), (vec![], Some(10)));
}

#[test]
fn a_new_pod_resets_the_status_and_keeps_the_operators_fields() {
    let mut cluster = FakeCluster::with(Vec::new());
    add(&mut cluster, "Jenkins", "ci", "status: {operatorVersion: v0.8.1, lastBackup: 12}");
    cluster.settle(&typical(""));
    let before = cluster.object("Jenkins", "ci")["status"].clone();
    cluster.remove("Pod", "jenkins-ci");
    cluster.reconcile(&typical(""));
    let after = &cluster.object("Jenkins", "ci")["status"];
    assert!(after["provisionStartTime"].as_str() > before["provisionStartTime"].as_str());
    assert!(
        after["baseConfigurationCompletedTime"].is_null()
            && after["appliedGroovyScripts"].is_null()
    );
    assert_eq!(
        (&after["conditions"][0]["status"], &after["lastBackup"]),
        (&json!("False"), &json!(12))
    );
}

#[test]
fn references_that_the_snapshot_lacks_are_warned_of_where_they_stand() {
    let claim = yaml(
        "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: \
             backups, namespace: elsewhere}}",
    );
    let settings =
        yaml("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: build}}");
    let input = format!(
        "{}\n---\n{{apiVersion: v1, kind: Secret, metadata: {{name: smtp}}}}",
        fixture("specs/everything.yaml")
    );
    let found = plans(input, &Snapshot::from_objects(vec![claim, settings])).diagnostics;
    let missing: Vec<_> = found
        .iter()
        .filter(|found| found.code == "missing-object")
        .map(|found| &found.path["spec.".len()..])
        .collect();
    let expected = [
        "master.imagePullSecrets[0].name",
        "master.volumes[4].persistentVolumeClaim.claimName",
        "jenkinsAPISettings.existingSecret",
        "groovyScripts.secret.name",
        "groovyScripts.configurations[0].name",
        "configurationAsCode.secret.name",
        "configurationAsCode.secrets[0]",
        "configurationAsCode.configurations[0].name",
        "seedJobs[0].credentialID",
        "notifications[0].slack.webHookURLSecretKeySelector.secret.name",
        "notifications[1].teams.webHookURLSecretKeySelector.secret.name",
    ];
    assert_eq!(missing, expected);
}

#[test]
fn a_resource_without_a_namespace_is_found_in_the_snapshot_unless_that_is_ambiguous() {
    let in_namespace = |namespace: &str| {
        manifests(merged(&resource("minimal"), &json!({ "metadata": { "namespace": namespace } })))
    };
    let found = plan(resource("minimal"), &Snapshot::from_objects(in_namespace("a")));
    assert_eq!((found.namespace.as_str(), found.pod.decision), ("a", Decision::Keep));
    let both = Snapshot::from_objects([in_namespace("a"), in_namespace("b")].concat());
    assert_eq!(
        jenkube::plan(&source(resource("minimal")), &both, &Options::default()).diagnostics[0].code,
        "namespace-mismatch"
    );
    assert_eq!(plan(resource("typical"), &both).pod.decision, Decision::Create);
}
