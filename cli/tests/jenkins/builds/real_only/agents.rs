//! The first build of each way to start, and builds across edits of their cloud.

use std::fs;

use jenkube_testbed::wait_until;
use serde_json::json;

use super::super::declarative;
use crate::agents::ONE_SETTING;
use crate::installation::*;
use crate::world::*;

/// Its container `tools` takes commands by exec, for which Jenkins needs its permissions.
const TOOLS: &str = "{name: tools, labels: [tools], spec: {serviceAccountName: builder,
    containers: [{name: tools, image: 'jenkins/inbound-agent:latest', command: [sleep, '999']}]}}";

#[test]
#[ignore = "starts a real Jenkins: run `cargo xtask e2e`"]
fn the_spec_of_init_builds_and_its_agents_go_with_it() {
    let jenkins = Installation::start();
    let spec = jenkins.run("init ci -n build", "").says(0, "").output;
    jenkins.apply(&spec);
    assert_eq!(jenkins.builds("first"), "build-agents");
    assert!(!jenkins.may_start_agents_in("build"));

    jenkins.start_waiting("url", "any", "sh 'echo at $BUILD_URL'");
    jenkins.run("restart FILE --yes", &spec).says(0, "Jenkins is ready");
    assert_eq!(jenkins.pods_started(), 2);
    jenkins.release("url");
    let log = jenkins.log_of_success("url");
    assert!(log.contains("Resuming build"), "{log}");
    assert!(
        log.contains("at http://jenkins-operator-http-ci.build.svc.cluster.local:8080/job/url/1/"),
        "{log}"
    );

    jenkins.start_waiting("left", "any", "");
    jenkins.run("delete FILE --purge --yes", &spec).says(0, "");
    wait_until("the agents are gone", || jenkins.agents_in("build-agents").is_empty());
}

#[test]
#[ignore = "starts a real Jenkins: run `cargo xtask e2e`"]
fn the_production_example_builds_under_restricted_with_a_quota() {
    let jenkins = crate::starting::with_timestamper();
    jenkins.kubectl("create namespace build-agents", "");
    jenkins.restrict("build");
    jenkins.restrict("build-agents");
    let spec = fs::read_to_string(project_path("examples/production.yaml")).unwrap();
    jenkins.apply(&spec);
    assert_eq!(jenkins.builds("first"), "build-agents");
    jenkins.assert_no_drift(&spec);
}

#[test]
#[ignore = "starts a real Jenkins: run `cargo xtask e2e`"]
fn an_import_of_the_charts_defaults_builds() {
    let jenkins = Installation::start();
    // The chart pins other releases of these than the test's update center has.
    let plugins = "[kubernetes, workflow-aggregator, git, configuration-as-code]";
    let values = format!("{{fullnameOverride: ci, controller: {{installPlugins: {plugins}}}}}");
    let mut options = jenkube::Options::default();
    options.namespace = Some("build".into());
    let spec = jenkube::import(&[jenkube::Source::new("values", values)], &options).to_yaml();
    // The chart's release leaves this Secret behind.
    let login = "--from-literal=jenkins-admin-user=admin --from-literal=jenkins-admin-password=a-long-password";
    jenkins.kubectl(&format!("create secret generic ci {login}"), "");
    jenkins.apply(&spec);
    // The test's own requests log in with this one.
    let login = login.replace("jenkins-admin-", "");
    jenkins.kubectl(&format!("create secret generic jenkins-operator-credentials-ci {login}"), "");
    assert_eq!(jenkins.builds("first"), "build");
    jenkins.assert_no_drift(&spec);
}

#[test]
#[ignore = "starts a real Jenkins: run `cargo xtask e2e`"]
fn the_first_builds_after_a_start_leave_no_spare_agent() {
    let jenkins = Installation::start();
    jenkins.apply(&configured(&[], ""));
    for job in ["first", "second"] {
        jenkins.builds(job);
        let planned = jenkins.value("j.unlabeledNodeProvisioner.pendingLaunches.size()");
        let unused = jenkins.value("j.computers.count { it.name && it.idle && it.acceptingTasks }");
        assert_eq!((planned, unused), (0.into(), 0.into()), "after the {job} build");
    }
}

#[test]
#[ignore = "starts a real Jenkins: run `cargo xtask e2e`"]
fn no_edit_of_agents_fails_a_running_build() {
    let jenkins = Installation::start();
    for namespace in ["one", "two"] {
        jenkins.kubectl(&format!("create namespace {namespace}"), "");
    }
    for namespace in ["build", "one", "two"] {
        jenkins.kubectl(&format!("create serviceaccount builder -n {namespace}"), "");
    }
    let spec = |namespace: &str, templates: &str| {
        configured(
            &[],
            &format!(
                "agents: {{namespace: {namespace}, templates: [{{name: default}}, {templates}]}}"
            ),
        )
    };
    for (from, to) in [("build", "one"), ("one", "two"), ("two", "build")] {
        jenkins.apply(&spec(from, TOOLS));
        jenkins.start_waiting(
            from,
            "{ label 'tools' }",
            "container('tools') { sh 'echo still here' }",
        );
        let moved = spec(to, "");
        assert!(
            jenkins.apply(&moved).contains(&format!("Jenkins keeps its permissions in {from} "))
        );
        assert_eq!(jenkins.builds(&format!("to-{to}")), to);
        jenkins.release(from);
        assert!(jenkins.log_of_success(from).contains("still here"));
        wait_until("its Pod is gone", || jenkins.agents_in(from).is_empty());
        wait_until("its node is gone", || jenkins.value("j.nodes.size()") == 0);
        jenkins.apply(&moved);
        assert!(!jenkins.may_start_agents_in(from) && jenkins.may_start_agents_in(to));
    }
    assert_eq!(jenkins.pods_started(), 1);
}

#[test]
#[ignore = "starts a real Jenkins: run `cargo xtask e2e`"]
fn builds_pass_after_each_edit_of_the_cloud_and_after_taking_it_back() {
    let jenkins = Installation::start();
    let spec = |files: &[(&str, &str)], rest: &str| {
        configured(files, &format!("persistence: {{}}, {rest}"))
    };
    let plain = spec(&[], "");
    for (name, edited) in [
        ("service", spec(&[], "slaveService: {create: false}")),
        ("setting", spec(&[("cloud.yaml", ONE_SETTING)], "")),
    ] {
        jenkins.apply(&edited);
        jenkins.builds(name);
        jenkins.assert_no_drift(&edited);
        jenkins.apply(&plain);
        jenkins.builds(&format!("{name}-back"));
    }

    jenkins.edit_cloud("cloud.webSocket = true; cloud.jenkinsTunnel = null");
    jenkins.add_template("gpu", "EXCLUSIVE");
    jenkins.run("restart FILE --yes", &plain).says(0, "Jenkins is ready");
    assert_eq!(
        jenkins.value("j.clouds[0].with { [it.webSocket, it.templates*.name] }"),
        json!([true, ["gpu", "default"]])
    );
    jenkins.builds("by-hand");
    jenkins.edit_cloud("cloud.webSocket = false");
    jenkins.remove_template("gpu");
    jenkins.builds("by-hand-back");

    jenkins.restrict("build");
    jenkins.builds("restricted");
    jenkins.kubectl("label namespace build pod-security.kubernetes.io/enforce-", "");
    jenkins.kubectl("delete resourcequota limits", "");
    jenkins.builds("restricted-back");
}

#[test]
#[ignore = "starts a real Jenkins: run `cargo xtask e2e`"]
fn a_pipeline_adds_to_a_template_and_a_workspace_gets_its_own_claim() {
    let jenkins = Installation::start();
    jenkins.kubectl("create serviceaccount builder", "");
    let spec = configured(&[], &format!("agents: {{templates: [{TOOLS}]}}"));
    jenkins.apply(&spec);
    let yaml = "{metadata: {labels: {added: by-the-pipeline}}, spec: {securityContext: {runAsUser: 2000}, \
        containers: [{name: jnlp, resources: {requests: {memory: 4Gi}}}]}}";
    let agent = format!(
        "{{ kubernetes {{ inheritFrom 'tools'; yaml '{yaml}'; workspaceVolume dynamicPVC(requestsSize: '1Gi') }} }}"
    );
    jenkins.start_waiting("inherits", &agent, "container('tools') { sh 'echo inherited' }");
    let pod = jenkins.agents_in("build").remove(0);
    assert_eq!(pod["metadata"]["labels"]["added"], "by-the-pipeline");
    assert_eq!(pod["spec"]["serviceAccountName"], "builder");
    let jnlp = pod["spec"]["containers"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"] == "jnlp")
        .unwrap();
    assert_eq!(
        jnlp["resources"],
        json!({ "requests": { "cpu": "100m", "memory": "4Gi" }, "limits": { "cpu": "1" } })
    );
    assert!(
        jnlp["securityContext"]["runAsUser"].is_null()
            && jnlp["securityContext"]["runAsNonRoot"] == true
    );
    assert!(pod["spec"]["volumes"].to_string().contains("persistentVolumeClaim"));
    jenkins.release("inherits");
    assert!(jenkins.log_of_success("inherits").contains("inherited"));
    jenkins.builds("plain");
    jenkins.assert_no_drift(&spec);
    wait_until("the claim is gone", || jenkins.get("persistentvolumeclaims")["items"] == json!([]));
}

#[test]
#[ignore = "starts a real Jenkins: run `cargo xtask e2e`"]
fn behind_a_proxy_and_with_few_plugins_a_build_runs() {
    let jenkins = Installation::start();
    let env = "env: [{name: https_proxy, value: 'http://proxy.example.com:3128'}, {name: no_proxy, value: '*.svc'}]";
    let plugins = "basePlugins: [kubernetes, kubernetes-credentials-provider, workflow-job, workflow-cps, workflow-durable-task-step]";
    jenkins.kubectl("create secret generic key --from-literal=text=a-long-enough-text", "");
    jenkins.kubectl("label secret key jenkins.io/credentials-type=secretText", "");
    jenkins.apply(&spec_with(env, plugins, ""));
    jenkins.schedule("few", "node { sh 'echo built' }");
    assert!(jenkins.log_of_success("few").contains("built"));
    let credentials = "j.getExtensionList('com.cloudbees.plugins.credentials.CredentialsProvider')[0]
        .lookupCredentials(j.pluginManager.uberClassLoader.loadClass('com.cloudbees.plugins.credentials.Credentials'))*.id";
    assert_eq!(jenkins.value(credentials), json!(["key"]));
    assert_eq!(jenkins.machine.update_center.state().proxied, [""; 0]);
}

#[test]
#[ignore = "starts a real Jenkins: run `cargo xtask e2e`"]
fn the_pod_of_a_forgotten_agent_is_collected() {
    let jenkins = Installation::start();
    let often = "-Dorg.csanchez.jenkins.plugins.kubernetes.GarbageCollection.recurrencePeriod=2";
    let spec = spec_with(
        &format!("env: [{{name: JAVA_OPTS, value: '{often}'}}]"),
        "",
        "lifecycle: {drainTimeoutSeconds: 0, rehearsal: Never}",
    );
    jenkins.apply(&spec);
    jenkins.schedule("lost", &declarative("any", "input 'Go on?'"));
    let refreshed = "kubernetes.jenkins.io/last-refresh";
    wait_until("Jenkins has marked the Pod", || {
        jenkins
            .agents_in("build")
            .iter()
            .any(|pod| pod["metadata"]["annotations"][refreshed].is_string())
    });
    let name = jenkins.agents_in("build")[0]["metadata"]["name"].take();
    jenkins.run("restart FILE --yes", &spec).says(0, "Jenkins is ready");
    // This spares the test the 5 minutes after which the mark is too old.
    jenkins
        .kubectl(&format!("annotate --overwrite pod {} {refreshed}=1", name.as_str().unwrap()), "");
    wait_until("the Pod is collected", || jenkins.agents_in("build").is_empty());
}
