//! An installation as the Jenkins Operator leaves it, built from a description of its behaviour.

use std::fs;

use jenkube_testbed::wait_until;
use serde_json::{Value, json};

use crate::world::*;
use crate::{backups, controller};

const PLUGINS: [(&str, &str); 6] = [
    ("configuration-as-code", "2037.v8e5349845172"),
    ("git", "5.9.0"),
    ("job-dsl", "1.93"),
    ("kubernetes", "4423.vb_59f230b_ce53"),
    ("kubernetes-credentials-provider", "1.303.vdfcf47fb_b_fef"),
    ("workflow-aggregator", "608.v67378e9d3db_1"),
];
const JOBS: &str = "seedJobs: [{id: jobs, targets: '*.groovy', repositoryBranch: main, \
                    repositoryUrl: 'https://git.example.com/jobs.git'}]";
const RESOURCE: &str = "/apis/jenkins.io/v1alpha2/namespaces/build/jenkins/ci";
const HTTP_SERVICE: &str = "services/jenkins-operator-http-ci";

/// With the defaults that the operator writes into the spec.
fn frozen_containers() -> Value {
    let probe = |delay, timeout, failures| {
        json!({
            "httpGet": { "path": "login", "port": "http", "scheme": "HTTP" }, "initialDelaySeconds": delay,
            "timeoutSeconds": timeout, "failureThreshold": failures, "periodSeconds": 1, "successThreshold": 1,
        })
    };
    let java = "-XX:MinRAMPercentage=50.0 -XX:MaxRAMPercentage=80.0 \
                -Djenkins.install.runSetupWizard=false -Djava.awt.headless=true";
    let start =
        "/var/jenkins/scripts/init.sh && exec /usr/bin/tini -s -- /usr/local/bin/jenkins.sh";
    json!([
        {
            "name": "jenkins-master", "image": "jenkins/jenkins:1", "command": ["bash", "-c", start],
            "env": [{ "name": "JAVA_OPTS", "value": java }],
            "resources": { "requests": { "cpu": "1", "memory": "500Mi" }, "limits": { "cpu": "1500m", "memory": "3Gi" } },
            "readinessProbe": probe(60, 1, 10), "livenessProbe": probe(80, 5, 12),
        },
        {
            "name": "backup", "image": "backup:1", "imagePullPolicy": "Always",
            "volumeMounts": [{ "name": "jenkins-home", "mountPath": backups::SIDECAR_HOME }],
            "resources": { "requests": { "cpu": "50m", "memory": "50Mi" }, "limits": { "cpu": "100m", "memory": "100Mi" } },
        },
    ])
}

fn pod_spec() -> Value {
    let mut containers = frozen_containers();
    let jenkins = &mut containers[0];
    let variable = |name, value| json!({ "name": name, "value": value });
    jenkins["env"] = json!([
        variable("COPY_REFERENCE_FILE_LOG", "/var/lib/jenkins/copy_reference_file.log"),
        jenkins["env"][0],
        variable("JENKINS_HOME", "/var/lib/jenkins"),
    ]);
    jenkins["ports"] = json!([{ "name": "http", "containerPort": 8080 }, { "name": "slavelistener", "containerPort": 50000 }]);
    jenkins["lifecycle"] = json!({});
    for probe in ["readinessProbe", "livenessProbe"] {
        jenkins[probe]["httpGet"]["path"] = "/login".into();
    }
    let mounts = ["scripts", "init-configuration", "operator-credentials"]
        .map(|name| json!({ "name": name, "mountPath": format!("/var/jenkins/{name}"), "readOnly": true }));
    let home = json!({ "name": "jenkins-home", "mountPath": "/var/lib/jenkins" });
    jenkins["volumeMounts"] = [home].into_iter().chain(mounts).collect();
    json!({
        "restartPolicy": "Never", "serviceAccountName": "jenkins-operator-ci", "containers": containers,
        "volumes": [
            { "name": "jenkins-home", "emptyDir": {} },
            { "name": "scripts", "configMap": { "name": "jenkins-operator-scripts-ci", "defaultMode": 0o777 } },
            { "name": "init-configuration", "configMap": { "name": "jenkins-operator-init-configuration-ci" } },
            { "name": "operator-credentials", "secret": { "secretName": "jenkins-operator-credentials-ci" } },
        ],
    })
}

/// It says nothing of the home, so the first restart moves that to the default claim.
fn users_spec(world: &World, tag: &str, rest: &str) -> String {
    backups::backed_up(world, tag, 3600, &format!("{JOBS}, {rest}")).replace(THROWAWAY_HOME, "")
}

fn install_as_the_operator(world: &World) {
    world.kubectl("apply -f -", &users_spec(world, "1", ""));
    let plugins = PLUGINS.map(|(name, version)| json!({ "name": name, "version": version }));
    let frozen = json!({ "spec": {
        "master": { "containers": frozen_containers(), "basePlugins": plugins, "disableCSRFProtection": false },
        "service": { "type": "ClusterIP", "port": 8080 },
        "slaveService": { "type": "ClusterIP", "port": 50000 },
        "jenkinsAPISettings": { "authorizationStrategy": "createUser" },
    }});
    let resource =
        world.cluster.api.patch(&format!("{RESOURCE}?fieldManager=manager"), &frozen).unwrap();

    let labels = json!({ "app": "jenkins-operator", "jenkins-cr": "ci" });
    let create = |version: &str, kind: &str, stem: &str, mut object: Value| {
        let owner = json!({
            "apiVersion": resource["apiVersion"], "kind": "Jenkins", "name": "ci",
            "uid": resource["metadata"]["uid"], "controller": true, "blockOwnerDeletion": true,
        });
        let labels = Some(&labels).filter(|_| kind != "Deployment");
        (object["apiVersion"], object["kind"]) = (version.into(), kind.into());
        object["metadata"] =
            json!({ "name": format!("{stem}-ci"), "labels": labels, "ownerReferences": [owner] });
        world.kubectl("create --field-manager=manager -f -", &object.to_string());
    };
    let login = json!({
        "user": "jenkins-operator", "password": "theOperatorsPassword",
        "token": "11theOperatorsToken", "tokenCreationTime": "2999-01-01T00:00:00Z",
    });
    create("v1", "Secret", "jenkins-operator-credentials", json!({ "stringData": login }));
    for (stem, key) in [
        ("scripts", "init.sh"),
        ("init-configuration", "createOperatorUser.groovy"),
        ("base-configuration", "0-old.groovy"),
    ] {
        create(
            "v1",
            "ConfigMap",
            &format!("jenkins-operator-{stem}"),
            json!({ "data": { key: "old" } }),
        );
    }
    create("v1", "ServiceAccount", "jenkins-operator", json!({}));
    for (stem, port) in [("jenkins-operator-http", 8080), ("jenkins-operator-slave", 50000)] {
        create(
            "v1",
            "Service",
            stem,
            json!({ "spec": { "selector": labels, "ports": [{ "port": port, "targetPort": port }] } }),
        );
    }
    let selector = json!({ "app": "seed-job-agent-selector" });
    let template = json!({ "metadata": { "labels": selector }, "spec": { "containers": [{ "name": "jnlp", "image": "agent:1" }] } });
    create(
        "apps/v1",
        "Deployment",
        "seed-job-agent",
        json!({ "spec": { "selector": { "matchLabels": selector }, "template": template } }),
    );
    create("v1", "Pod", "jenkins", json!({ "spec": pod_spec() }));
    wait_until("Jenkins has started", || world.pods_started() == 1);

    let jenkins = world.jenkins();
    jenkins.state().plugins =
        PLUGINS.iter().map(|(name, version)| ((*name).into(), (*version).into())).collect();
    jenkins
        .state()
        .tokens
        .insert("old".into(), ("jenkins-operator".into(), "11theOperatorsToken".into()));
    fs::write(backups::file(world, "41.backup"), "older").unwrap();
    backups::write_history(world, "history");
    let status = json!({ "status": {
        "operatorVersion": "v0.9.0", "lastBackup": 41, "pendingBackup": 41, "restoredBackup": 30,
        "createdSeedJobs": ["jobs", "gone"],
        "baseConfigurationCompletedTime": world.get("pods/jenkins-ci")["metadata"]["creationTimestamp"],
    }});
    world.cluster.api.patch(&format!("{RESOURCE}/status?fieldManager=manager"), &status).unwrap();
}

/// What a takeover must keep.
fn identity(world: &World) -> Value {
    json!([
        world.get("pods/jenkins-ci")["metadata"]["uid"],
        world.get(CREDENTIALS)["data"],
        world.get(HTTP_SERVICE)["spec"]["clusterIP"],
        world.get("jenkins/ci")["status"]["operatorVersion"],
        backups::history(world),
    ])
}

/// `converge` brings the cluster to the user's own file, which has none of the frozen defaults.
fn check(world: &World, before: &Value, converge: impl Fn(&str)) {
    let spec = |tag, rest: &str| users_spec(world, tag, rest);
    converge(&spec("1", ""));
    assert_eq!(identity(world), *before);
    assert!(world.get("jenkins/ci")["status"]["lastBackup"].as_i64() >= Some(41));
    let scripts = world.jenkins().state().scripts.join("\n");
    assert!(scripts.contains("gone-job-dsl-seed") && scripts.contains("git.example.com"));
    assert_eq!(
        world.get("deployments/seed-job-agent-ci")["spec"]["selector"]["matchLabels"]["jenkube.io/jenkins"],
        "ci"
    );
    assert!(
        world.get("configmaps/jenkins-operator-base-configuration-ci")["data"]["0-old.groovy"]
            .is_null()
    );

    converge(&spec("1", "service: {port: 80}"));
    assert_eq!(world.kubectl(&format!("get {HTTP_SERVICE} -o jsonpath={{..port}}"), ""), "80");
    assert_eq!(identity(world), *before);

    converge(&spec("2", ""));
    assert_eq!(world.pods_started(), 2);
    assert_eq!(backups::history(world), "history");
    assert_eq!(fs::read_to_string(backups::file(world, "41.backup")).unwrap(), "older");
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn apply_takes_over_without_a_restart_once_the_operator_has_stopped() {
    let world = World::with_crd(true);
    install_as_the_operator(&world);
    let (before, spec) = (identity(&world), users_spec(&world, "1", ""));
    let lease = "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: c674355f.jenkins.io},
        spec: {holderIdentity: operator-0_1b2c, leaseDurationSeconds: 15, renewTime: '2999-01-01T00:00:00.000000Z'}}";
    world.kubectl("create -f -", lease);
    world.kubectl("create serviceaccount operator", "");
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: operator-0},
        spec: {serviceAccountName: operator, containers: [{name: operator, image: operator}]}}";
    world.kubectl("create -f -", pod);
    world.run("apply FILE --yes", &spec).says(1, "the Jenkins Operator is running");

    // Scaled to 0, it leaves its Lease to expire.
    world.kubectl("delete -f -", pod);
    let waiting = world.spawn("apply FILE --yes", &spec);
    waiting.wait_for("until the Lease of the stopped Jenkins Operator has expired");
    drop(waiting);
    world.kubectl("delete -f -", lease);
    let plan = world.run("plan FILE", &spec).says(0, "takes over from the Jenkins Operator v0.9.0");
    plan.says(0, "configure-kubernetes-plugin.groovy").says(0, "set-up jobs");
    assert_eq!(world.writes(), [""; 0]);
    check(&world, &before, |spec| drop(world.apply(spec)));
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn the_controller_takes_over_under_its_own_permissions() {
    let world = World::with_crd(true);
    install_as_the_operator(&world);
    let before = identity(&world);
    controller::install(&world, "one-namespace");
    let _controller = controller::start(&world, "build");
    let settle = || wait_until("it is ready", || controller::has_settled(&world));
    settle();
    check(&world, &before, |spec| {
        world.kubectl("replace -f -", spec);
        settle();
    });
    controller::assert_nothing_was_forbidden(&world);
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn the_whole_file_is_applied_once_the_operators_lease_has_expired() {
    let world = World::start();
    let lease = |renewed: &str| {
        format!(
            "{{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {{name: c674355f.jenkins.io}},
              spec: {{holderIdentity: gone_1, leaseDurationSeconds: 15, renewTime: '{renewed}-01-01T00:00:00.000000Z'}}}}"
        )
    };
    world.kubectl("apply -f -", &lease("2999"));
    let file = spec("1", "") + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: mine}}";
    let waiting = world.spawn("apply FILE", &file);
    waiting.wait_for("  wait until the Lease of the stopped Jenkins Operator has expired\n\n 0:");
    world.kubectl("apply -f -", &lease("2000"));
    waiting.finish().says(0, "+ create ConfigMap mine").says(0, "Jenkins is ready");
}
