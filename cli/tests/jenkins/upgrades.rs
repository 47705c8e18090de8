//! A Jenkins that an earlier release installed and configured, under this release's `apply`.

use serde_json::Value;

use crate::installation::*;
use crate::world::*;
use jenkube_testbed::home_files::{FILL, LIST};

/// The first release's default versions do not start.
const PLUGINS: &str = "basePlugins: [{name: configuration-as-code}, {name: git}, {name: job-dsl},
    {name: kubernetes}, {name: kubernetes-credentials-provider}, {name: workflow-aggregator}],";
const FOLDER: &str = "mkdir -p $JENKINS_HOME/userContent/a && cd $JENKINS_HOME/userContent/a";

#[test]
#[ignore = "needs earlier releases: run `cargo xtask test`"]
fn apply_restarts_nothing_and_the_first_edit_keeps_the_home() {
    for (release, master, rest) in RELEASED_SETUPS {
        let spec = |edit: &str| by_default("", &format!("{PLUGINS} {master} {edit}"), rest);
        let jenkins = Installation::start();
        jenkins.run_released(release, "apply FILE", &spec(""));
        jenkins.shell(&format!("set -e; {FOLDER}; {FILL}"));
        let list = format!("{FOLDER}; {LIST} | tr -d '\\377'");
        let files = jenkins.shell(&list);
        let password = jenkins.credential("password");
        let plan = jenkins.run("plan FILE -o json", &spec("")).says(0, r#""decision": "keep""#);
        let plan: Value =
            serde_json::from_str(&plan.output[plan.output.find("{\n").unwrap()..]).unwrap();
        let differences = plan["plans"][0]["pod"]["differences"].as_array().unwrap();
        for field in
            ["imagePullPolicy", "livenessProbe.failureThreshold", "readinessProbe.timeoutSeconds"]
        {
            let path = format!("spec.containers[jenkins-master].{field}");
            let is_pending = |it: &Value| it["path"] == path && it["verdict"] == "pending";
            assert!(differences.iter().any(is_pending), "{release}, {field}: {plan}");
        }
        jenkins.run("apply FILE", &spec("")).says(0, "Pending until the next restart");
        jenkins.run("plan FILE --exit-code", &spec("")).says(0, "keeps running");
        assert_eq!(jenkins.pods_started(), 1);

        jenkins.apply(&spec("labels: {a: b}"));
        let home = &jenkins.pod()["spec"]["volumes"][0]["persistentVolumeClaim"];
        assert_eq!(home["claimName"], "jenkins-operator-home-ci");
        assert!(files.lines().count() > 400 && jenkins.shell(&list) == files);
        assert!(jenkins.is_administrator(["jenkins-operator", &password]));
        assert_eq!(jenkins.pods_started(), 2);
    }
}
