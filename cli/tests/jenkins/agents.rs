//! Pod templates and the URL, which are edited without a restart.

use jenkube_testbed::wait_until;
use serde_json::json;

use crate::installation::*;
use crate::world::{by_default, spec_with};

const CLOUD: &str = "j.getCloud('kubernetes').with { [it.namespace, it.templates.collect {
    [it.name, it.label ?: '', it.nodeUsageMode as String] }] }";
const URL: &str = "jenkins.model.JenkinsLocationConfiguration.get().url";
const MAVEN: &str = "{name: maven, labels: [maven, jdk], exclusive: true,
    spec: {containers: [{name: maven, image: 'maven:3', args: [\"'$HOME' \\\\ ${x}\"]}]}}";

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn templates_and_the_url_are_applied_to_the_running_jenkins() {
    let jenkins = Installation::start();
    jenkins.apply(&configured(&[], "ingress: {host: ci.example.com, tlsSecretName: tls}"));
    assert_eq!(jenkins.value(CLOUD), json!(["build", [["default", "", "NORMAL"]]]));
    assert_eq!(jenkins.value(URL), "https://ci.example.com/");
    let merges = "j.clouds[0].templates[0].with { [it.yamlMergeStrategy.getClass().simpleName, it.inheritYamlMergeStrategy] }";
    assert_eq!(jenkins.value(merges), json!(["Merge", true]));

    jenkins.kubectl("create namespace agents", "");
    let may_start_agents = |namespace: &str| {
        let account = "--as=system:serviceaccount:build:jenkins-operator-ci";
        let question = ["auth", "can-i", "create", "pods", "-n", namespace, account];
        jenkins.cluster.try_kubectl(&question, "").is_ok()
    };
    let rest = format!(
        "url: 'https://other.example.com/', agents: {{namespace: agents, templates: [{MAVEN}]}}"
    );
    jenkins.apply(&configured(&[], &rest));
    assert_eq!(jenkins.value(CLOUD), json!(["agents", [["maven", "maven jdk", "EXCLUSIVE"]]]));
    let pod = jenkins.value("j.getCloud('kubernetes').templates[0].yaml");
    assert!(pod.as_str().unwrap().contains(r#"'$HOME' \\ ${x}"#), "{pod}");
    assert_eq!(jenkins.value(URL), "https://other.example.com/");
    assert!(may_start_agents("agents") && !may_start_agents("build"));

    jenkins.apply(&configured(&[], "agents: {templates: []}"));
    assert_eq!((jenkins.value(CLOUD), jenkins.pods_started()), (json!(["build", []]), 1));
    assert!(may_start_agents("build") && !may_start_agents("agents"));
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn without_an_adapter_jenkins_reloads_what_is_mounted() {
    let jenkins = Installation::start();
    let spec = |message: &str, rest: &str| {
        let file = format!("jenkins: {{systemMessage: {message}}}");
        configured(&[("a.yaml", &file)], &format!("workload: StatefulSet, {rest}"))
    };
    let kubectl_apply = |spec: &str| {
        let rendered = jenkube::render(&[jenkube::Source::new("spec", spec)], &Default::default());
        jenkins.kubectl("apply --server-side -f -", &rendered.to_yaml());
    };
    kubectl_apply(&spec("first", ""));
    jenkins.wait_for_pod(1);
    let value = |expression| jenkins.value_without_an_adapter(expression);
    kubectl_apply(&spec("second", &format!("agents: {{templates: [{MAVEN}]}}")));
    wait_until("Jenkins has both edits", || {
        value("j.systemMessage") == "second" && value(CLOUD)[1][0][0] == "maven"
    });
    assert_eq!(jenkins.pods_started(), 1);
}

/// The cloud's namespace, URL, tunnel, WebSocket, cap, collection of Pods and templates.
const SETTINGS: &str =
    "j.getCloud('kubernetes').with { [it.namespace, it.jenkinsUrl, it.jenkinsTunnel,
    it.webSocket, it.containerCapStr, it.garbageCollection?.timeout, it.templates*.name] }";
const WEB: &str = "http://jenkins-operator-http-ci.build.svc.cluster.local:8080";
const TUNNEL: &str = "jenkins-operator-slave-ci.build.svc.cluster.local:50000";
pub(crate) const ONE_SETTING: &str = "jenkins: {clouds: [{kubernetes: {name: kubernetes,
    containerCap: 40, garbageCollection: {timeout: 600}}}]}";

impl Installation {
    /// Changes the cloud and saves it, as the web interface does.
    pub(crate) fn edit_cloud(&self, statements: &str) {
        self.value(&format!(
            "j.getCloud('kubernetes').with {{ cloud -> {statements}; j.save(); 0 }}"
        ));
    }

    pub(crate) fn add_template(&self, name: &str, mode: &str) {
        let class = "j.pluginManager.uberClassLoader.loadClass('org.csanchez.jenkins.plugins.kubernetes.PodTemplate')";
        self.edit_cloud(&format!(
            "def added = {class}.newInstance('by-hand-{name}'); added.name = '{name}'; added.label = '{name}'
             added.setNodeUsageMode('{mode}'); cloud.templates = cloud.templates + added"
        ));
    }

    pub(crate) fn remove_template(&self, name: &str) {
        self.edit_cloud(&format!(
            "cloud.templates = cloud.templates.findAll {{ it.name != '{name}' }}"
        ));
    }
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn the_cloud_is_whole_after_each_edit_and_after_taking_it_back() {
    let jenkins = Installation::start();
    let whole = json!(["build", WEB, TUNNEL, false, "", 300, ["default"]]);
    let by_web_socket = |cap: &str| json!(["build", WEB, null, true, cap, 300, ["default"]]);
    let elsewhere =
        "jenkins: {clouds: [{kubernetes: {name: kubernetes, namespace: other, webSocket: true}}]}";
    let by_kubeconfig =
        "jenkins: {clouds: [{kubernetes: {name: kubernetes, credentialsId: remote}}]}";
    let edits = [
        ("", "slaveService: {create: false}", by_web_socket("")),
        ("", "agents: {webSocket: true, containerCap: 7}", by_web_socket("7")),
        (ONE_SETTING, "", json!(["build", WEB, TUNNEL, false, "40", 600, ["default"]])),
        (elsewhere, "", json!(["other", WEB, null, true, "", 300, ["default"]])),
        (by_kubeconfig, "", json!([null, null, null, false, "", null, []])),
        ("jenkins: {clouds: []}", "", whole.clone()),
    ];
    jenkins.apply(&configured(&[], ""));
    assert_eq!(jenkins.value(SETTINGS), whole);
    // The edit is taken back by way of a bundle without clouds, or of no bundle.
    let others: [&[_]; 2] = [&[], &[("a.yaml", "jenkins: {systemMessage: a}")]];
    for (index, (file, rest, expected)) in edits.into_iter().enumerate() {
        let files = Vec::from_iter(Some(("a.yaml", file)).filter(|_| !file.is_empty()));
        jenkins.apply(&configured(&files, rest));
        assert_eq!(jenkins.value(SETTINGS), expected, "{file}{rest}");
        jenkins.apply(&configured(others[index % 2], ""));
        let mut found = jenkins.value(SETTINGS);
        // As everywhere in Configuration as Code, a setting of no consequence to jenkube stays.
        found[5] = whole[5].clone();
        assert_eq!(found, whole, "after {file}{rest}");
    }

    // A bundle that fails leaves its cloud as it was.
    jenkins.apply(&configured(&[("a.yaml", elsewhere)], ""));
    let failing = [
        ("a.yaml", elsewhere),
        ("b.yaml", "jenkins: {systemMessage: b}"),
        ("c.yaml", "jenkins: {systemMessage: c}"),
    ];
    jenkins
        .run("apply FILE --yes --lenient", &configured(&failing, "agents: {containerCap: 5}"))
        .says(1, "failed");
    assert_eq!(jenkins.value(SETTINGS)[0], "other");

    // A cloud that a script has made is no bundle's to take back.
    let script = "def cloud = new org.csanchez.jenkins.plugins.kubernetes.KubernetesCloud('kubernetes')
        cloud.namespace = 'scripted'; Jenkins.get().clouds.clear(); Jenkins.get().clouds.add(cloud); Jenkins.get().save()";
    for message in ["a", "b", "c"] {
        let file = format!("jenkins: {{systemMessage: {message}}}");
        jenkins.apply(&configured(&[("a.yaml", &file), ("cloud.groovy", script)], ""));
    }
    assert_eq!(
        jenkins.value(SETTINGS),
        json!(["scripted", WEB, TUNNEL, false, "", 300, ["default"]])
    );
    assert_eq!(jenkins.pods_started(), 1);
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn what_a_person_sets_in_the_cloud_stays_and_leaves_it_whole() {
    let jenkins = Installation::start();
    jenkins.apply(&configured(&[], ""));
    jenkins
        .edit_cloud("cloud.webSocket = true; cloud.containerCapStr = '3'; cloud.jenkinsUrl = null");
    jenkins.add_template("gpu", "EXCLUSIVE");
    let expected = json!(["build", WEB, null, true, "3", 300, ["gpu", "default"]]);
    assert_eq!(jenkins.value(SETTINGS), expected);
    jenkins.apply(&configured(&[], "agents: {serviceAccount: default}"));
    assert_eq!(jenkins.value(SETTINGS), expected);

    jenkins.add_template("any", "NORMAL");
    assert_eq!(jenkins.value(SETTINGS)[6], json!(["gpu", "any"]));
    jenkins.remove_template("any");
    jenkins.edit_cloud("cloud.webSocket = false");
    jenkins.apply(&configured(&[], "agents: {containerCap: 9}"));
    assert_eq!(
        jenkins.value(SETTINGS),
        json!(["build", WEB, TUNNEL, false, "9", 300, ["gpu", "default"]])
    );
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn without_the_plugin_for_tcp_agents_use_web_sockets_and_no_proxy_leads_to_the_api_server() {
    let jenkins = Installation::start();
    let env = "env: [{name: https_proxy, value: 'http://proxy.example.com:3128'}, {name: no_proxy, value: '*.svc, localhost'}]";
    jenkins.apply(&spec_with(env, "basePlugins: [kubernetes]", ""));
    assert_eq!(jenkins.value("j.getPlugin('instance-identity') != null"), false);
    assert_eq!(jenkins.value(SETTINGS), json!(["build", WEB, null, true, "", 300, ["default"]]));
    let direct = jenkins.value(
        "System.getProperty('no.proxy').tokenize(',') - System.getenv('KUBERNETES_SERVICE_HOST')",
    );
    assert_eq!(direct, json!(["kubernetes.default.svc.cluster.local", ".svc", "localhost"]));
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn a_start_adds_what_builds_need_once_and_does_without_classes_that_are_damaged() {
    let jenkins = Installation::start();
    jenkins.kubectl(
        "create configmap ca --from-file=ca.pem=/dev/stdin",
        &jenkins.machine.update_center.certificate(),
    );
    let spec = by_default(
        "volumeMounts: [{name: ca, mountPath: /var/jenkins/certificates}]",
        "volumes: [{name: ca, configMap: {name: ca}}]",
        "groovyScripts: {inline: {a.groovy: \"System.setProperty('threads', Thread.allStackTraces.keySet()*.name.join(' '))\"}}",
    );
    jenkins.apply(&spec);
    let classes = r#"cd "$JENKINS_HOME/.jenkube/classes""#;
    let compiled = jenkins.shell(&format!("{classes} && ls"));
    jenkins.shell(&format!(
        "{classes} && for jar in *.jar; do head -c 100 $jar >cut && mv cut $jar; done"
    ));
    jenkins.delete_pod("jenkins-ci-0");
    jenkins.wait_for_pod(2);
    jenkins.assert_locked();

    assert!(compiled.lines().count() > 5 && jenkins.shell(&format!("{classes} && ls")).is_empty());
    assert!(
        jenkins.value("System.getProperty('threads')").to_string().contains("jenkube-provisioner")
    );
    let added = "[hudson.model.EnvironmentContributor, hudson.slaves.ComputerListener, hudson.model.listeners.SaveableListener]
        .collectMany { hudson.ExtensionList.lookup(it).collect { it.getClass().name } }.findAll { it.startsWith('Jenkube') }";
    assert_eq!(
        jenkins.value(added),
        json!(["JenkubeBuildUrl", "JenkubeCertificates", "JenkubeSaveListener"])
    );
    assert_eq!(jenkins.value("System.getProperty('jenkube.serviceUrl')"), format!("{WEB}/"));
}
