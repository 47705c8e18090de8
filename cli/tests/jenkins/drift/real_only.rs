//! The same with the real export, the real credentials store, and a restart.

use jenkube_testbed::sandbox::stub;
use serde_json::json;

use super::{CLOUD, MAKE_A_TEMPLATE};
use crate::configuration::{CREDENTIALS, put_credential};
use crate::installation::*;
use crate::world::project_path;

fn spec(plugins: &str, credentials: &str) -> String {
    format!(
        "apiVersion: jenkins.io/v1alpha2
kind: Jenkins
metadata: {{name: ci}}
spec:
  url: https://ci.example.com
  master:
    basePlugins: [configuration-as-code, git, job-dsl, kubernetes]
    plugins: [matrix-auth, plain-credentials, {plugins}]
  agents: {{containerCap: 5, templates: [{{name: small}}]}}
  configurationAsCode:
    secrets: [casc, more]
    inline:
      a.yaml: |
        jenkins:
          systemMessage: Hello
          securityRealm:
            local:
              users: [{{id: ada, password: '${{TOKEN}}'}}]
          authorizationStrategy:
            globalMatrix:
              entries:
                # jenkube's own account.
                - user: {{name: jenkins-operator, permissions: [Overall/Administer]}}
                - user:
                    name: ada
                    permissions:
                      - Overall/Read
          globalNodeProperties:
            - envVars:
                env: [{{key: CHAT, value: 'to ${{OTHER}}'}}]
          views: [{{all: {{name: all}}}}]
          clouds:
            - kubernetes:
                name: kubernetes
                templates: [{{name: declared, label: declared, nodeUsageMode: EXCLUSIVE}}]
        unclassified:
          location: {{adminAddress: ci@example.com}}
        tool:
          git:
            installations: [{{name: Default, home: git}}]
        jobs:
          - script: job('first')
      b.yaml:
        credentials:
          system:
            domainCredentials:
              - credentials: [{credentials}]
"
    )
}

fn declared(id: &str) -> String {
    format!("{{string: {{id: {id}, scope: GLOBAL, secret: '${{TOKEN}}'}}}},")
}

#[test]
#[ignore = "starts a real Jenkins: run `cargo xtask e2e`"]
fn what_people_made_outlasts_an_edit_and_a_restart_and_what_they_changed_is_taken_in() {
    let jenkins = Installation::start();
    jenkins.machine.update_center.publish(stub("charts", "1", "2.400", ""));
    jenkins.kubectl("create secret generic casc --from-literal=TOKEN=hunter22", "");
    jenkins.kubectl("create secret generic more --from-literal=OTHER=hunter23", "");
    let first = spec("charts", &(declared("a") + &declared("b")));
    jenkins.apply(&first);
    jenkins.assert_no_drift(&first);

    jenkins.value(&put_credential("mine"));
    jenkins.value(MAKE_A_TEMPLATE);
    jenkins.value("j.securityRealm.createAccount('bob', 'hunter25').id");
    jenkins.assert_no_drift(&first);
    jenkins.install_by_hand("board", "charts:1");
    jenkins.value("j.systemMessage = 'Closed on Sunday'");
    jenkins.value("j.numExecutors = 2");
    jenkins.value("j.authorizationStrategy.add(hudson.model.Item.BUILD, j.pluginManager.uberClassLoader.loadClass('org.jenkinsci.plugins.matrixauth.PermissionEntry').user('ada'))");
    jenkins.value("j.globalNodeProperties[0].envVars.put('COPY', 'hunter23')");
    let listed = jenkins
        .run("drift FILE --exit-code --show-values", &first)
        .says(3, "plugins[board]")
        .output;
    let expected = r#"build/ci  + plugins[board]: "1"
build/ci  + jenkins.authorizationStrategy.globalMatrix.entries[ada].user.permissions[]: "Job/Build"
build/ci  + jenkins.globalNodeProperties[].envVars.env[COPY].key: "COPY"
build/ci  + jenkins.globalNodeProperties[].envVars.env[COPY].value: "${OTHER}"
build/ci  ~ jenkins.numExecutors: "0" -> "2"
build/ci  ~ jenkins.systemMessage: "Hello" -> "Closed on Sunday"
"#;
    assert!(listed.ends_with(expected), "{listed}");
    jenkins.run("plan FILE", &first).says(0, "jenkins.systemMessage").says(0, "Job/Build");
    let taken = jenkins.take_in(&first);
    assert!(taken.contains("# jenkube's own account.") && !taken.contains("hunter"), "{taken}");
    jenkins.assert_no_drift(&taken);

    jenkins.value(&put_credential("a"));
    jenkins.value(&format!("{CLOUD}.templates.find {{ it.name == 'small' }}.idleMinutes = 9"));
    let changed =
        jenkins.run("drift FILE --show-values", &taken).says(0, "credentials[a].string.secret");
    assert!(!changed.says(0, "agents.templates[small].idleMinutes").output.contains("hunter"));

    // The edit drops a credential and the plugin that `board` needs, and so restarts Jenkins.
    let edited = spec("", &declared("a"));
    assert!(jenkins.apply(&edited).contains("this plan overwrites"));
    let active = "j.pluginManager.plugins.findAll { it.active }*.shortName.intersect(['board', 'charts']).sort()";
    let state = jenkins.value(&format!(
        "[{CREDENTIALS}, {CLOUD}.templates*.name.sort(), {active}, j.systemMessage]"
    ));
    let credentials = json!({ "a": "hunter22", "mine": "hunter24" });
    assert_eq!(
        state,
        json!([credentials, ["declared", "mine", "small"], ["board", "charts"], "Hello"])
    );
    assert_eq!(jenkins.pods_started(), 2);
    assert_eq!(
        jenkins.run("drift FILE", &edited).says(0, "board").output.matches("build/ci  ").count(),
        1
    );

    // What `--write` has made is a spec that Jenkins takes.
    jenkins.apply(&taken);
    assert_eq!(jenkins.value("[j.systemMessage, j.numExecutors]"), json!(["Closed on Sunday", 2]));
    jenkins.assert_no_drift(&taken);
}

#[test]
#[ignore = "starts a real Jenkins: run `cargo xtask e2e`"]
fn a_first_declaration_keeps_a_cloud_and_names_what_it_replaces() {
    let jenkins = Installation::start();
    jenkins.kubectl("create secret generic casc --from-literal=TOKEN=hunter22", "");
    let with = |files: &str| {
        format!(
            "apiVersion: jenkins.io/v1alpha2
kind: Jenkins
metadata: {{name: ci}}
spec:
  master: {{basePlugins: [configuration-as-code, kubernetes, plain-credentials]}}
  configurationAsCode:
    secrets: [casc]
    inline:
      a.yaml: {{jenkins: {{labelString: 'for${{TOKEN}}s'}}}}
      {files}
"
        )
    };
    jenkins.apply(&with(""));
    jenkins.value(&put_credential("team"));
    jenkins.value(&format!("j.clouds.add({CLOUD}.class.newInstance('second'))"));
    jenkins.value(&MAKE_A_TEMPLATE.replace("'kubernetes')", "'second')"));
    jenkins.value(
        "j.addNode(new hudson.slaves.DumbSlave('mac', '/tmp', new hudson.slaves.JNLPLauncher()))",
    );
    jenkins.value("j.addView(new hudson.model.ListView('team', j))");
    jenkins.assert_no_drift(&with(""));

    let domain = |name: &str, id: &str| {
        let domains = format!("[{{{name} credentials: [{}]}}]", declared(id));
        format!("{{credentials: {{system: {{domainCredentials: {domains}}}}}}}")
    };
    let lists = "{jenkins: {clouds: [{kubernetes: {name: kubernetes}}], nodes: [], views: [{all: {name: all}}]}}";
    let [global, aws] = [domain("", "team"), domain("domain: {name: aws},", "prod")];
    let declaring = with(&format!("b.yaml: {lists}\n      c.yaml: {global}\n      d.yaml: {aws}"));
    let planned = jenkins.run("plan FILE", &declaring).says(0, "jenkins.nodes[mac]");
    planned.says(0, "jenkins.views[team]").says(0, "credentials[team]: \"made in Jenkins\"");
    jenkins.apply(&declaring);
    let clouds = "j.clouds.collectEntries { [it.name, it.templates*.name] }";
    assert_eq!(jenkins.value(clouds), json!({ "kubernetes": ["default"], "second": ["mine"] }));
    jenkins.assert_no_drift(&declaring);
    assert!(!jenkins.run("plan FILE", &declaring).output.contains("made in Jenkins"));

    // The credential of the second file is deleted by hand.
    let store = "j.pluginManager.uberClassLoader.loadClass('com.cloudbees.plugins.credentials.SystemCredentialsProvider').instance";
    jenkins.value(&format!(
        "{store}.domainCredentialsMap.find {{ it.key.name == 'aws' }}.value.clear()"
    ));
    jenkins.run("drift FILE --exit-code", &declaring).says(3, "credentials[prod]");
    let taken = jenkins.take_in(&declaring);
    assert!(taken.contains("id: team") && !taken.contains("prod"), "{taken}");
}

/// `mistakes.yaml` is no valid spec.
#[test]
#[ignore = "starts a real Jenkins: run `cargo xtask e2e`"]
fn no_example_has_drift() {
    for name in ["minimal", "production", "sidecar", "vpa", "workload-identity"] {
        let jenkins = crate::starting::with_timestamper();
        let spec = std::fs::read_to_string(project_path(&format!("examples/{name}.yaml"))).unwrap();
        jenkins.apply(&spec);
        jenkins.assert_no_drift(&spec);
    }
}
