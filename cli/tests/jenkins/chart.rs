//! A home that the official chart made. `JENKUBE_TEST_CHART` names the chart's folder.

use jenkube_testbed::wait_until;
use serde_json::json;

use crate::configuration::{CREDENTIALS, credential};
use crate::installation::*;
use crate::world::{by_default, decoded};

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn the_login_is_that_of_the_users_secret_and_a_former_mount_point_is_no_obstacle() {
    let jenkins = Installation::start();
    jenkins.kubectl(
        "create secret generic mine --from-literal=username=ada --from-literal=word=hunter22",
        "",
    );
    let hooks = jenkins.machine.claim("jenkins-operator-home-ci").join("home/init.groovy.d");
    let made = std::process::Command::new("mkdir").args(["-pm", "555"]).arg(hooks).status();
    assert!(made.unwrap().success());
    let before = jenkins.get("secrets/mine");
    let rest = "admin: {existingSecret: mine, userKey: username, passwordKey: word}, persistence: {subPath: home}";
    let output = jenkins.apply(&by_default("", "basePlugins: []", rest));
    jenkins.assert_locked_with_the_printed_login(&output);
    assert_eq!(jenkins.value_as(["ada", "hunter22"], "j.pluginManager.plugins.size()"), 0);
    assert_eq!(jenkins.get("secrets/mine"), before);
}

mod real_only {
    use super::*;

    #[test]
    #[ignore = "needs a real Jenkins and the real chart: run `cargo xtask e2e`"]
    fn real_chart_its_home_comes_up_with_its_jobs_credentials_and_login() {
        assert!(std::env::var_os("JENKUBE_TEST_CHART").is_some());
        let jenkins = Installation::start();
        let values = json!({ "controller": {
            // Without `instance-identity`, agents could not use the chart's tunnel.
            "installPlugins": ["kubernetes", "configuration-as-code", "plain-credentials", "instance-identity"],
            "initScripts": { "mark": "System.setProperty('marked', 'yes')" },
            "JCasC": { "configScripts": { "hello": "jenkins: {systemMessage: hello}" } },
            // Its image is not among the testbed's.
            "sidecars": { "configAutoReload": { "enabled": false } },
        } });
        let values = jenkins.cluster.write("values.yaml", &values.to_string());
        jenkins.helm(4, &format!("install ci CHART --values {}", values.display())).unwrap();
        jenkins.wait_for_pod(1);
        let secret = jenkins.get("secrets/ci-jenkins");
        let password = decoded(secret["data"]["jenkins-admin-password"].as_str().unwrap());
        let value = |expression: &str| jenkins.value_as(["admin", &password], expression);

        // As if through the web interface: no file of the chart's has these.
        let by_hand = jenkins.machine.claim("ci-jenkins").join("by-hand.yaml");
        std::fs::write(by_hand, credential("deploy", "hunter22")).unwrap();
        value(
            "j.pluginManager.uberClassLoader.loadClass('io.jenkins.plugins.casc.ConfigurationAsCode')
                .get().configure('/var/jenkins_home/by-hand.yaml')",
        );
        value(
            "j.setNumExecutors(1), j.createProject(FreeStyleProject, 'old').scheduleBuild2(0).get().number",
        );
        wait_until("the build has ended", || value("j.getItem('old').building") == false);
        let state = || {
            value(&format!(
                "[{CREDENTIALS}, j.getItem('old').builds*.result*.toString(), j.systemMessage,
                  System.getProperty('marked'), j.rootDir.path, j.rootUrl, j.mode, j.crumbIssuer != null,
                  j.pluginManager.plugins.collectEntries {{ [it.shortName, [it.version, it.active]] }},
                  j.clouds.collect {{ [it.name, it.namespace, it.jenkinsUrl, it.jenkinsTunnel, it.containerCap,
                                       it.podLabels*.key, it.templates.collect {{ [it.name, it.label] }}] }}]"
            ))
        };
        let before = state();
        assert_eq!(
            [&before[0], &before[1]],
            [&json!({ "deploy": "hunter22" }), &json!(["SUCCESS"])]
        );

        let spec = jenkins.import("ci");
        let output = jenkins.run("apply FILE --yes", &spec).says(0, "Jenkins is ready").output;
        println!("{spec}{output}");
        assert!(output.contains("stop new builds") && !output.contains("cannot"));
        assert_eq!(jenkins.pod()["metadata"]["labels"]["jenkins-cr"], "ci-jenkins");
        // The guide lists both differences: the mode of no executors, and the agents' labels.
        let mut expected = before.clone();
        expected[6] = json!("EXCLUSIVE");
        let labels = expected[9][0][5].as_array_mut().unwrap();
        labels.extend([json!("jenkube.io/agent-of"), json!("jenkube.io/agent-of-namespace")]);
        assert_eq!((state(), jenkins.pods_started()), (expected, 2));
        jenkins.assert_locked_with_the_printed_login(&output);

        jenkins.run("delete FILE --yes", &spec).says(0, "");
        jenkins.kubectl("label secret -l owner=jenkube,name=ci owner=helm --overwrite", "");
        jenkins.helm(4, "rollback ci 1 --force-conflicts").unwrap();
        jenkins.wait_for_pod(3);
        assert_eq!(state(), before);
    }
}
