//! One case for each rule: an edit of the typical spec, and the one error that it must draw.

use jenkube::{Options, Severity};

use crate::support::*;

#[track_caller]
pub(crate) fn assert_refused(
    resource: &serde_json::Value,
    code: &str,
    path: &str,
) -> jenkube::Diagnostic {
    let mut errors = diagnostics(resource);
    errors.retain(|found| found.is_error());
    let found: Vec<_> = errors.iter().map(|error| (error.code, error.path.as_str())).collect();
    assert_eq!(found, [(code, path)], "{errors:#?}");
    errors.remove(0)
}

/// Each line is "code path edit". The edit is merged in by `wrap`, and the path is below `prefix`.
fn check_table(prefix: &str, wrap: fn(&str) -> String, table: &str) {
    for line in table.trim().lines() {
        let [code, path, edit] = line.trim().splitn(3, ' ').collect::<Vec<_>>().try_into().unwrap();
        assert_refused(&typical(&wrap(edit)), code, &format!("{prefix}.{path}"));
    }
}

#[test]
fn the_jenkins_container() {
    check_table("spec.master.containers[0]", in_jenkins, "
        invalid-image image image: 'Jenkins/Jenkins:lts '
        unknown-value imagePullPolicy imagePullPolicy: Sometimes
        wrong-type command command: run
        reserved-name env[2].name env: [{name: COPY_REFERENCE_FILE_LOG, value: /log}]
        missing-java-option env[2].value env: [{name: JAVA_OPTS, value: -Djenkins.install.runSetupWizard=false -Djava.awt.headless=truer}]
        invalid-value env[2].value env: [{name: JENKINS_HOME, value: home}]
        reserved-name env[2].value env: [{name: JENKINS_HOME, value: /var/jenkins/scripts}]
        invalid-port env[2].value env: [{name: JENKINS_SLAVE_AGENT_PORT, value: '70000'}]
        invalid-port args args: ['--httpPort=$(PORT)']
        conflict args args: [--httpPort=-1]
        conflict args args: [--httpPort=50000]
        conflict args args: [--httpPort=8181, --httpsPort=8080]
        duplicate-name env[3].name env: [{name: A}, {name: A}]
        conflict env[0].valueFrom env: [{name: TZ, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
        missing-field env[2].valueFrom.secretKeyRef.key env: [{name: A, valueFrom: {secretKeyRef: {name: a}}}]
        missing-field envFrom[0] envFrom: [{prefix: A}]
        invalid-port ports[0].containerPort ports: [{containerPort: 70000}]
        invalid-port ports[0].name ports: [{containerPort: 1, name: a-name-that-is-too-long}]
        invalid-quantity resources.limits.memory resources: {limits: {memory: 4GB}}
        invalid-quantity resources.requests.cpu resources: {requests: {cpu: -1}}
        unknown-value resources.limits.memroy resources: {limits: {memroy: 4Gi}}
        request-above-limit resources.requests.memory resources: {requests: {memory: '4294967297'}}
        unknown-reference volumeMounts[1].name volumeMounts: [{name: nothing, mountPath: /a}]
        missing-field volumeMounts[1].mountPath volumeMounts: [{name: jenkins-home}]
        reserved-name volumeMounts[1].mountPath volumeMounts: [{name: certificates, mountPath: /var/lib/jenkins}]
        missing-field livenessProbe livenessProbe: {periodSeconds: 5}
        out-of-range livenessProbe.successThreshold livenessProbe: {tcpSocket: {port: 1}, successThreshold: 2}
        unknown-reference readinessProbe.httpGet.port readinessProbe: {httpGet: {port: web}}
        invalid-port readinessProbe.httpGet.port readinessProbe: {httpGet: {port: '8080'}}
        conflict securityContext.privileged securityContext: {privileged: true, allowPrivilegeEscalation: false}
    ");
}

#[test]
fn the_pod() {
    check_table("spec.master", |edit| format!("master: {{{edit}}}"), "
        missing-field containers[1].image containers: [{name: sidecar}]
        duplicate-name containers[2].name containers: [{name: a, image: a}, {name: a, image: a}]
        invalid-label labels.team labels: {team: two words}
        reserved-name annotations.jenkube.io/intent annotations: {jenkube.io/intent: x}
        invalid-value annotations.controller.kubernetes.io/pod-deletion-cost annotations: {controller.kubernetes.io/pod-deletion-cost: high}
        unknown-value annotations.seccomp.security.alpha.kubernetes.io/pod annotations: {seccomp.security.alpha.kubernetes.io/pod: default}
        unknown-reference annotations.container.apparmor.security.beta.kubernetes.io/a annotations: {container.apparmor.security.beta.kubernetes.io/a: unconfined}
        reserved-name volumes[1].name volumes: [{name: jenkins-home}]
        duplicate-name volumes[2].name volumes: [{name: a}, {name: a}]
        conflict volumes[0].emptyDir volumes: [{name: certificates, emptyDir: {}}]
        missing-field volumes[1].nfs.server volumes: [{name: a, nfs: {path: /a}}]
        missing-field tolerations[0].key tolerations: [{value: a}]
        invalid-value hostAliases[0].ip hostAliases: [{ip: localhost}]
        out-of-range securityContext.runAsUser securityContext: {runAsUser: -1}
        conflict plugins[0].version basePlugins: [{name: timestamper, version: '1'}, {name: configuration-as-code}, {name: git}, {name: job-dsl}, {name: kubernetes}, {name: kubernetes-credentials-provider}, {name: workflow-aggregator}]
        invalid-plugin plugins[1].name plugins: [{name: 'a:b', version: '1'}]
        invalid-plugin plugins[1].version plugins: [{name: a, version: \"1\\nevil:2\"}]
        invalid-plugin plugins[1].version plugins: [{name: a, version: '1:https://evil.example'}]
        invalid-plugin plugins[1].downloadURL plugins: [{name: a, version: '1', downloadURL: \"https://a.example/\\nevil\"}]
        invalid-plugin plugins[1].downloadURL plugins: [{name: a, version: '1', downloadURL: 'http://nexus/a.hpi'}]
    ");
}

#[test]
fn the_rest_of_the_spec() {
    check_table("spec", |edit| edit.replace("SEED", "id: a, targets: a, repositoryBranch: a, repositoryUrl"), "
        invalid-port service.port service: {port: 65536}
        conflict service.nodePort service: {nodePort: 30000}
        cluster-dependent service.nodePort service: {type: NodePort, nodePort: 8080}
        duplicate-name slaveService.nodePort {service: {type: NodePort, nodePort: 30000}, slaveService: {type: NodePort, nodePort: 30000}}
        invalid-value service.loadBalancerSourceRanges[0] service: {type: LoadBalancer, loadBalancerSourceRanges: [192.0.2.1]}
        unknown-value roles[0].kind roles: [{kind: Group, name: a}]
        unknown-value jenkinsAPISettings.authorizationStrategy jenkinsAPISettings: {authorizationStrategy: oauth}
        invalid-value lifecycle.ignore.envs[0] lifecycle: {ignore: {envs: ['']}}
        missing-field groovyScripts.configurations groovyScripts: {secret: {name: a}}
        missing-field groovyScripts.configurations[0].name groovyScripts: {configurations: [{name: ''}]}
        invalid-name configurationAsCode.secret.name configurationAsCode: {secret: {name: a.b}, configurations: [{name: a}]}
        duplicate-name seedJobs[1].id seedJobs: [{SEED: a}, {SEED: b}]
        missing-field seedJobs[0].repositoryUrl seedJobs: [{SEED: ''}]
        missing-field seedJobs[0].credentialType seedJobs: [{SEED: 'git@a:b'}]
        unknown-value seedJobs[0].credentialType seedJobs: [{SEED: a, credentialType: token}]
        missing-field seedJobs[0].credentialID seedJobs: [{SEED: a, credentialType: usernamePassword}]
        missing-plugin seedJobs[0].githubPushTrigger seedJobs: [{SEED: a, githubPushTrigger: true}]
        missing-field restore backup: {containerName: jenkins-master, action: {exec: {command: [a]}}}
        missing-field notifications[0] notifications: [{name: a}]
    ");
}

#[test]
fn backups() {
    for (edit, code, path) in [
        ("backup: {containerName: gone}", "unknown-reference", "spec.backup.containerName"),
        ("restore: {action: null}", "missing-field", "spec.restore.action.exec.command"),
        ("backup: {interval: -1}", "out-of-range", "spec.backup.interval"),
    ] {
        assert_refused(&edited(&resource("everything"), edit), code, path);
    }
}

#[test]
fn names_and_what_is_derived_from_them() {
    let named =
        |name: &str| merged(&typical(""), &serde_json::json!({ "metadata": { "name": name } }));
    assert_eq!(diagnostics(named(&"a".repeat(40))), []);
    for name in [&*"a".repeat(41), "a.b", "A"] {
        assert_refused(&named(name), "invalid-name", "metadata.name");
    }
    let mut misnamed = typical("");
    misnamed["spec"]["master"]["containers"][0]["name"] = "jenkins".into();
    assert_refused(&misnamed, "invalid-name", "spec.master.containers[0].name");
    let with_secret = in_jenkins("env: [{name: SECRETS, value: /a}]")
        + "\nconfigurationAsCode: {secret: {name: a}, configurations: [{name: a}]}";
    assert_refused(
        &typical(&with_secret),
        "reserved-name",
        "spec.master.containers[0].env[2].name",
    );
}

#[test]
fn the_intent_record_counts_towards_the_annotation_limit() {
    let annotation = format!("master: {{annotations: {{big: {}}}}}", "x".repeat((256 << 10) - 100));
    assert_refused(&typical(&annotation), "limit-exceeded", "spec.master.annotations");
}

#[test]
fn lenient_warns_of_unknown_fields_and_still_refuses_the_rest() {
    let mut options = Options::default();
    options.lenient = true;
    let rendered = jenkube::render(
        &source(typical("{persistentSpec: {}, service: {type: NodePort, nodePort: 8080}}")),
        &options,
    );
    assert_eq!(
        rendered.diagnostics.iter().map(|found| found.severity).collect::<Vec<_>>(),
        [Severity::Warning; 2]
    );
    assert!(!rendered.manifests.is_empty());
    assert!(
        jenkube::render(&source(typical("service: {port: -1}")), &options).manifests.is_empty()
    );
}

#[test]
fn what_has_no_effect_says_so() {
    let everything = source(fixture("specs/everything.yaml"));
    let assert_no_effect = |found: Vec<jenkube::Diagnostic>, fields: &[&str]| {
        let mut paths = Vec::from_iter(found.into_iter().map(|found| (found.code, found.path)));
        paths.sort();
        let expected = fields.iter().map(|field| ("no-effect", format!("spec.{field}")));
        assert_eq!(paths, Vec::from_iter(expected));
    };
    let options = jenkube::Options::default();
    assert_no_effect(
        jenkube::validate(&everything, &options).diagnostics,
        &["validateSecurityWarnings"],
    );
    assert_no_effect(
        jenkube::render(&everything, &options).diagnostics,
        &["backup", "notifications", "restore", "seedJobs", "validateSecurityWarnings"],
    );
    for edit in [
        "master: {labels: {app: mine}}",
        "lifecycle: {ignore: {containers: [jenkins-master]}}",
        "master: {skipPlugins: true}",
        "seedJobAgentImage: 'agent:1'",
        &in_jenkins("ports: [{name: http, containerPort: 80}]"),
    ] {
        assert_eq!(diagnostics(typical(edit))[0].code, "no-effect", "{edit}");
    }
}
