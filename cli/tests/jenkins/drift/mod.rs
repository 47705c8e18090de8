//! What people make inside Jenkins stays, and what they change is named before it is overwritten.

mod real_only;

use jenkube_testbed::sandbox::stub;
use serde_json::json;

use crate::configuration::{CREDENTIALS, credential};
use crate::installation::*;

impl Installation {
    /// Runs `drift --write`, and returns the file.
    fn take_in(&self, spec: &str) -> String {
        let file = tempfile::NamedTempFile::with_suffix(".yaml").unwrap();
        std::fs::write(&file, spec).unwrap();
        self.run(&format!("drift {} --write --exit-code", file.path().display()), "")
            .says(0, "The changes are in");
        std::fs::read_to_string(&file).unwrap()
    }

    /// As the plugin manager does before the restart that loads it.
    fn install_by_hand(&self, name: &str, dependencies: &str) {
        let plugins = self.machine.claim("jenkins-operator-home-ci").join("plugins");
        std::fs::write(plugins.join(format!("{name}.jpi")), stub(name, "1", "2.400", dependencies))
            .unwrap();
    }

    #[track_caller]
    pub(crate) fn assert_no_drift(&self, spec: &str) {
        self.run("drift FILE --exit-code", spec)
            .says(0, "Jenkins has no change that the spec lacks");
    }
}

fn spec(plugins: &str, files: &str) -> String {
    format!(
        "apiVersion: jenkins.io/v1alpha2
kind: Jenkins
metadata: {{name: ci}}
spec:
  master:
    basePlugins: [configuration-as-code, kubernetes, plain-credentials]
    plugins: [{plugins}]
  configurationAsCode:
    inline:
      a.yaml: |
        jenkins:
          systemMessage: Hello # Everyone sees this.
          clouds: [{{kubernetes: {{name: kubernetes}}}}]
      {files}
"
    )
}

const CLOUD: &str = "j.getCloud('kubernetes')";
const MAKE_A_TEMPLATE: &str = "j.getCloud('kubernetes').with { cloud ->
    def template = j.pluginManager.uberClassLoader.loadClass('org.csanchez.jenkins.plugins.kubernetes.PodTemplate').newInstance('1234')
    template.name = 'mine'; template.label = 'mine'; template.setNodeUsageMode('EXCLUSIVE')
    cloud.templates = cloud.templates + template; j.save() }";

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn a_changed_setting_and_a_plugin_are_listed_named_by_the_plan_and_taken_in() {
    let jenkins = Installation::start();
    let declared = spec("", "");
    jenkins.apply(&declared);
    jenkins.assert_no_drift(&declared);
    jenkins.value("j.systemMessage = 'Closed on Sunday'");
    jenkins.value(MAKE_A_TEMPLATE);
    jenkins.install_by_hand("board", "");

    let setting = r#"jenkins.systemMessage: "Hello" -> "Closed on Sunday""#;
    jenkins.run("drift ci --exit-code", "").says(3, setting).says(3, r#"+ plugins[board]: "1""#);
    jenkins.run("plugins verify FILE", &declared).says(0, "by-hand");
    let undone = r#"jenkins.systemMessage: "Closed on Sunday" -> "Hello""#;
    jenkins.run("plan FILE", &declared).says(0, undone).says(0, "the next start overwrites");
    let with_a_credential = spec("", &format!("b.yaml: '{}'", credential("a", "1")));
    jenkins.run("plan FILE", &with_a_credential).says(0, undone).says(0, "this plan overwrites");

    let taken = jenkins.take_in(&declared);
    let pinned = declared.replace(" []", "\n      - name: board\n        version: \"1\"");
    assert_eq!(taken, pinned.replace("Hello", "\"Closed on Sunday\""));
    jenkins.assert_no_drift(&taken);

    assert!(jenkins.apply(&with_a_credential).contains(undone));
    let state =
        jenkins.value(&format!("[j.systemMessage, {CLOUD}.templates*.name, {CREDENTIALS}]"));
    assert_eq!(state, json!(["Hello", ["mine", "default"], { "a": "1" }]));
    // With the last file that has it, and with the whole bundle, a declared credential goes.
    jenkins.apply(&declared);
    assert_eq!(jenkins.value(CREDENTIALS), json!({}));
    jenkins.apply(&with_a_credential);
    jenkins.apply(declared.split("  configurationAsCode").next().unwrap());
    assert_eq!((jenkins.value(CREDENTIALS), jenkins.pods_started()), (json!({}), 1));
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn a_pull_request_is_rehearsed_in_another_namespace_and_leaves_nothing() {
    let jenkins = Installation::start();
    let everything = || jenkins.kubectl("get pods,configmaps,secrets,pvc -o name", "");
    let before = everything();
    let with = |setting: &str| {
        format!(
            "apiVersion: jenkins.io/v1alpha2
kind: Jenkins
metadata: {{name: ci, namespace: production}}
spec:
  master: {{basePlugins: [configuration-as-code]}}
  configurationAsCode:
    secrets: [only-in-production]
    configurations: [{{name: shared}}]
    inline:
      a.yaml:
        jenkins:
          {setting}
---
{{apiVersion: v1, kind: ConfigMap, metadata: {{name: shared, namespace: production}}, data: {{b.yaml: 'jenkins: {{numExecutors: 1}}'}}}}"
        )
    };
    jenkins
        .run("rehearse FILE -n build", &with("systemMessage: ${GREETING}"))
        .says(0, "The rehearsal has passed: production/ci starts")
        .says(0, "the Secret only-in-production is neither in the file nor in this namespace");
    jenkins
        .run("rehearse FILE -n build", &with("sytemMessage: a"))
        .says(1, "`jenkins.sytemMessage`")
        .says(1, "line 12");
    let alone = with("systemMessage: a");
    jenkins
        .run("rehearse FILE -n build", alone.split("---").next().unwrap())
        .says(1, "the ConfigMap shared of");
    let interrupted = jenkins.spawn("rehearse FILE -n build", &alone);
    interrupted.wait_for("Starting Jenkins in the Pod");
    interrupted.signal("TERM").says(1, "interrupted");
    assert_eq!(everything(), before);
}
