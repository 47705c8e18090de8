//! What the Pod needs to start as its options say. `cli/tests/jenkins` starts it.

use jenkube::{Action, Decision, Snapshot};
use serde_json::{Value, json};

use crate::support::fake_cluster::FakeCluster;
use crate::support::json::items;
use crate::support::*;
use crate::validation::assert_refused;

fn with(container: &str) -> Value {
    bare(&in_jenkins(container))
}

fn container(spec: &Value) -> Value {
    find(&manifests(spec), "Pod", "")["spec"]["containers"][0].clone()
}

fn column(list: &Value, key: &str) -> Value {
    items(list).iter().map(|item| item[key].clone()).collect()
}

#[test]
fn jenkins_own_ports_move_all_that_leads_to_them() {
    let agent = "{name: JENKINS_SLAVE_AGENT_PORT, value: '50001'}";
    let property = "{name: JAVA_OPTS, value: -Djenkins.model.Jenkins.slaveAgentPort=50002}";
    // The container's ports, the probes' scheme, and the targets of the two Services.
    for (options, expected) in [
        (String::new(), "[[8080, 50000], HTTP, [8080], [50000]]"),
        (
            format!(
                "env: [{{name: JENKINS_OPTS, value: '--httpPort=1 \"--httpPort=8181\"'}}, {agent}]"
            ),
            "[[8181, 50001], HTTP, [8181], [50001]]",
        ),
        (
            format!("args: [--httpsPort=8443], env: [{agent}, {property}]"),
            "[[8080, 50002, 8443], HTTP, [8080, 8443], [50002]]",
        ),
        (
            "args: [--httpPort=-1, --httpsPort=8443]".into(),
            "[[8443, 50000], HTTPS, [8443], [50000]]",
        ),
        (
            "command: [bash, -c, x], args: [--httpPort=1]".into(),
            "[[8080, 50000], HTTP, [8080], [50000]]",
        ),
    ] {
        let spec = edited(&with(&options), "{networkPolicy: {}, route: {}, serviceMonitor: {}}");
        let (rendered, jenkins) = (manifests(&spec), container(&spec));
        let [web, agents] = ["http", "slave"]
            .map(|it| column(&find(&rendered, "Service", it)["spec"]["ports"], "targetPort"));
        let (ports, scheme) = (
            column(&jenkins["ports"], "containerPort"),
            &jenkins["startupProbe"]["httpGet"]["scheme"],
        );
        assert_eq!(json!([ports, scheme, web, agents]), yaml(expected), "{options}");
        let admitted = &find(&rendered, "NetworkPolicy", "")["spec"]["ingress"][0]["ports"];
        assert_eq!(column(admitted, "port"), json!([items(&web), items(&agents)].concat()));
        assert_eq!(find(&rendered, "Route", "")["spec"]["port"]["targetPort"], web[0]);
        assert_eq!(
            find(&rendered, "ServiceMonitor", "")["spec"]["endpoints"][0]["targetPort"],
            web[0]
        );
    }
    let by_number =
        with("args: [--httpPort=8181], readinessProbe: {httpGet: {path: /login, port: 8080}}");
    assert_eq!(container(&by_number)["readinessProbe"]["httpGet"]["port"], 8181);
}

#[test]
fn the_users_java_options_get_what_they_leave_open() {
    let (heap, required) = (
        "-XX:MaxRAMPercentage=75.0",
        "-Djenkins.install.runSetupWizard=false -Djava.awt.headless=true",
    );
    for (variables, expected) in [
        ("{name: JAVA_OPTS, value: -Da=b}", format!("{heap} {required} -Da=b")),
        ("{name: JAVA_OPTS, value: ''}", format!("{heap} {required}")),
        (
            "{name: JAVA_OPTS, value: -Xmx2g -Djava.awt.headless=true}",
            "-Djenkins.install.runSetupWizard=false -Xmx2g -Djava.awt.headless=true".into(),
        ),
        // These come first on Java's command line, so the defaults would override them.
        (
            "{name: JAVA_OPTS, value: -Da=b}, {name: JAVA_TOOL_OPTIONS, value: '-XX:MaxRAMPercentage=60'}",
            format!("{required} -Da=b"),
        ),
    ] {
        let jenkins = container(&with(&format!("env: [{variables}]")));
        let options = items(&jenkins["env"]).iter().find(|it| it["name"] == "JAVA_OPTS").unwrap();
        assert_eq!(options["value"], expected);
    }
}

#[test]
fn the_hook_and_a_tmp_are_mounted_only_where_they_would_be_missing() {
    let read_only = "securityContext: {readOnlyRootFilesystem: true}";
    for (fields, expected) in [
        ("", vec![]),
        ("command: [bash, -c, '/var/jenkins/scripts/init.sh && exec mine']", vec![]),
        ("command: [mine]", vec!["/var/lib/jenkins/init.groovy"]),
        (
            "env: [{name: PRE_CLEAR_INIT_GROOVY_D, value: all}]",
            vec!["/var/lib/jenkins/init.groovy"],
        ),
        (read_only, vec!["/tmp"]),
        (
            &format!(
                "{read_only}, volumeMounts: [{{name: jenkins-home, mountPath: /tmp/, subPath: t}}]"
            ),
            vec![],
        ),
    ] {
        let paths = column(&container(&with(fields))["volumeMounts"], "mountPath");
        let paths = items(&paths)
            .iter()
            .filter(|it| **it == "/tmp" || **it == "/var/lib/jenkins/init.groovy");
        assert_eq!(paths.collect::<Vec<_>>(), expected, "{fields}");
    }
    assert_eq!(diagnostics(with("command: [mine]"))[0].message, "this command installs no plugins");
}

#[test]
fn run_as_non_root_without_a_number_is_reported_on_its_line() {
    for (spec, path) in [
        (
            "master: {securityContext: {runAsNonRoot: true}}".into(),
            "spec.master.securityContext.runAsNonRoot",
        ),
        (
            in_jenkins("securityContext: {runAsNonRoot: true}"),
            "spec.master.containers[0].securityContext.runAsNonRoot",
        ),
        ("master: {securityContext: {runAsNonRoot: true, runAsUser: 1000}}".into(), ""),
        ("{route: {}, master: {securityContext: {runAsNonRoot: true}}}".into(), ""),
    ] {
        let found = diagnostics(bare(&spec));
        assert_eq!(found.iter().map(|it| &*it.path).collect::<String>(), path);
    }
}

#[test]
fn what_another_system_would_refuse_is_refused_first() {
    let seed = "{id: a/b, targets: t, repositoryUrl: u, repositoryBranch: b}";
    for (spec, code, path) in [
        (
            "httpRoute: {parentRefs: [{name: g, sectionName: https}, {name: g}]}".into(),
            "missing-field",
            "httpRoute.parentRefs[1].sectionName",
        ),
        (format!("route: {{host: {}.example.com}}", "a".repeat(64)), "invalid-name", "route.host"),
        (format!("seedJobs: [{seed}]"), "invalid-name", "seedJobs[0].id"),
        (
            "master: {plugins: [{name: a, version: 'incrementals;group'}]}".into(),
            "invalid-plugin",
            "master.plugins[0].version",
        ),
    ] {
        assert_refused(&edited(&resource("minimal"), &spec), code, &format!("spec.{path}"));
    }
}

#[test]
fn pipelines_are_paused_only_for_a_restart_that_keeps_their_home() {
    for (before, after, action) in [
        ("persistence: {}", "persistence: {}", "quiet-down"),
        ("persistence: {existingClaim: other}", "persistence: {}", "hold-builds"),
        ("persistence: {}", "", "hold-builds"),
        ("", "", "hold-builds"),
    ] {
        let mut cluster = FakeCluster::with(Vec::new());
        cluster.add_claim("other");
        cluster.settle(&typical(before));
        let snapshot = Snapshot::from_objects(cluster.objects()).with_time(cluster.clock);
        let plan = controlled(edited(&typical(after), "master: {labels: {a: b}}"), &snapshot);
        let script = plan.steps.iter().find_map(|step| match &step.action {
            Action::QuietDown { script, .. } => Some(format!("{script:?}")),
            _ => None,
        });
        assert_eq!(script.as_deref(), Some(action), "{before} {after}");
    }
}

#[test]
fn adding_a_sidecar_that_a_rule_ignores_restarts_nothing() {
    let ignoring = typical("lifecycle: {ignore: {containers: [extra]}}");
    let added = edited(&ignoring, "master: {containers: [{name: extra, image: a}]}");
    assert_eq!(find(&manifests(&added), "Pod", "")["spec"]["restartPolicy"], "Always");
    assert_eq!(FakeCluster::running(&ignoring).plan(&added).pod.decision, Decision::Keep);
}
