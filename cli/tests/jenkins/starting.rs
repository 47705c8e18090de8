//! Each way to start Jenkins gives one that is configured and locked.

use std::fs;

use jenkube_testbed::sandbox::stub;
use jenkube_testbed::wait_until;
use serde_json::json;

use crate::installation::*;
use crate::world::*;

const BASE_SETTINGS: &str = "[executors: j.numExecutors, mode: j.mode.name(), statistics: !j.noUsageStatistics,
    hasCli: j.actions.any { it instanceof hudson.cli.CLIAction }, views: j.views*.name.findAll { it =~ 'seed' },
    cloud: j.getCloud('kubernetes').with { [namespace, jenkinsUrl, jenkinsTunnel] }]";

fn example(name: &str) -> String {
    fs::read_to_string(project_path(&format!("examples/{name}.yaml"))).unwrap()
}

fn assert_base_settings(jenkins: &Installation, login: Login<'_>, agents: &str) {
    let expected = json!({
        "executors": 0, "mode": "EXCLUSIVE", "statistics": false, "hasCli": false,
        "views": [],
        "cloud": [
            agents,
            "http://jenkins-operator-http-ci.build.svc.cluster.local:8080",
            "jenkins-operator-slave-ci.build.svc.cluster.local:50000",
        ],
    });
    assert_eq!(jenkins.value_as(login, BASE_SETTINGS), expected);
}

/// An edit of the configuration applies live, and one of the Pod restarts once.
pub(crate) fn goes_through_its_edits(jenkins: &Installation, spec: &str) {
    let mut documents =
        jenkube::convert(&[jenkube::Source::new("spec", spec)], &Default::default());
    let resource = &mut documents.manifests[0];
    let apply =
        |spec: &str| jenkins.run("apply FILE --yes", spec).says(0, "Jenkins is ready").output;
    jenkins.assert_locked_with_the_printed_login(&apply(spec));
    let writes = jenkins.writes();
    apply(spec);
    jenkins.assert_no_drift(spec);
    assert_eq!(jenkins.writes(), writes);

    resource["spec"]["configurationAsCode"]["inline"]["zz.yaml"] =
        json!("jenkins: {numExecutors: 3}");
    apply(&resource.to_string());
    assert_eq!((jenkins.value("j.numExecutors"), jenkins.pods_started()), (json!(3), 1));

    resource["spec"]["master"]["labels"]["edited"] = json!("yes");
    let output = apply(&resource.to_string());
    assert!(!output.contains("cannot"), "{output}");
    jenkins.assert_locked_with_the_printed_login(&output);
    assert_eq!((jenkins.value("j.numExecutors"), jenkins.pods_started()), (json!(3), 2));
}

pub(crate) fn with_timestamper() -> Installation {
    let jenkins = Installation::start();
    if !jenkins.machine.update_center.has("timestamper", Some("1.30")) {
        jenkins.machine.update_center.publish(stub("timestamper", "1.30", "2.504.3", ""));
    }
    jenkins
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn the_minimal_spec_boots_and_takes_edits() {
    let jenkins = Installation::start();
    goes_through_its_edits(&jenkins, &example("minimal"));
    assert!(jenkins.is_administrator([&jenkins.credential("user"), &jenkins.credential("token")]));
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn the_production_example_boots_and_its_restart_downloads_nothing() {
    let jenkins = with_timestamper();
    goes_through_its_edits(&jenkins, &example("production"));
    assert!(jenkins.log().contains("nothing is downloaded"));
    assert_eq!(jenkins.value("j.systemMessage"), "Changes go through Git.");
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn manifests_alone_give_a_jenkins_that_is_configured_and_locked() {
    let jenkins = with_timestamper();
    for (name, message, agents) in [
        ("minimal", json!(null), "build"),
        ("production", json!("Changes go through Git."), "build-agents"),
    ] {
        jenkins.kubectl("delete pod jenkins-ci --ignore-not-found", "");
        jenkins.render_and_apply(&example(name));
        let [user, password] = jenkins.login("password FILE", &example(name));
        let login = [&*user, &password];
        jenkins.assert_locked();
        assert_base_settings(&jenkins, login, agents);
        assert_eq!(jenkins.value_as(login, "j.systemMessage"), message);
        assert!(!jenkins.log().contains(&password) && !jenkins.log().contains("jenkube: FAILED"));
    }

    // `apply` takes it from there, with a password of its own and no restart.
    let generated = jenkins.shell(r#"cat "$JENKINS_HOME/secrets/jenkins-operator-password""#);
    jenkins.assert_locked_with_the_printed_login(&jenkins.apply(&example("production")));
    assert!(!jenkins.is_administrator(["jenkins-operator", &generated]));
    assert_eq!(jenkins.pods_started(), 2);
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn jenkins_own_options_are_followed_on_alpine_with_a_read_only_root() {
    let jenkins = Installation::start();
    let on_ports = |agents: u16| {
        let container = format!(
            "image: 'jenkins/jenkins:lts-alpine', args: [--prefix=/ci],
             securityContext: {{readOnlyRootFilesystem: true}},
             env: [{{name: JENKINS_OPTS, value: --httpPort=8181}}, {{name: JENKINS_SLAVE_AGENT_PORT, value: '{agents}'}},
                   {{name: JAVA_OPTS, value: -Dmine=1}}, {{name: PRE_CLEAR_INIT_GROOVY_D, value: 'true'}}]"
        );
        spec_with(&container, "securityContext: {fsGroup: 1000}", "persistence: {}")
    };
    // The second start is on a used home, where Jenkins itself would keep the old agent port.
    for agents in [50001, 50002] {
        let output = jenkins.run("apply FILE --yes --via port-forward", &on_ports(agents));
        let output = output.says(0, "svc.cluster.local:8080/ci\n").output;
        assert!(!output.contains("using exec"), "{output}");
        jenkins.assert_locked_with_the_printed_login(&output);
        let target =
            &jenkins.get("services/jenkins-operator-slave-ci")["spec"]["ports"][0]["targetPort"];
        assert_eq!([&jenkins.value("j.slaveAgentPort"), target], [agents; 2]);
    }
    let properties =
        "['mine', 'jenkins.install.runSetupWizard'].collect { System.getProperty(it) }";
    assert_eq!(jenkins.value(properties), json!(["1", "false"]));
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn a_command_that_skips_the_init_script_is_locked_too() {
    let jenkins = Installation::start();
    jenkins.render_and_apply(&spec_with("command: [/usr/local/bin/jenkins.sh]", "", ""));
    jenkins.assert_locked();
    let password = jenkins.shell(r#"cat "$JENKINS_HOME/secrets/jenkins-operator-password""#);
    assert!(jenkins.is_administrator(["jenkins-operator", &password]));
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn a_sidecar_that_exits_comes_back_while_jenkins_keeps_running() {
    let jenkins = Installation::start();
    let spec = "{apiVersion: jenkins.io/v1alpha2, kind: Jenkins, metadata: {name: ci}, spec: {workload: Pod, master: {containers: [
        {name: jenkins-master},
        {name: helper, image: helper, volumeMounts: [{name: jenkins-home, mountPath: /jenkins}],
         command: [bash, -c, 'until rm /jenkins/stop 2>/dev/null; do sleep 0.2; done']}]}}}";
    jenkins.apply(spec);
    jenkins.shell(r#"touch "$JENKINS_HOME/stop""#);
    let statuses = || jenkins.get("pods/jenkins-ci")["status"]["containerStatuses"].take();
    wait_until("the sidecar has restarted", || statuses()[1]["restartCount"] == 1);
    jenkins.apply(spec);
    assert_eq!((jenkins.pods_started(), statuses()[0]["restartCount"].take()), (1, json!(0)));
}
