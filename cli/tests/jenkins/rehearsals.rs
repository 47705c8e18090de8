//! A start that would fail is refused while the old Jenkins serves, and an edit can be taken back.

use std::sync::atomic::{AtomicBool, Ordering};

use jenkube_testbed::sandbox::stub;
use jenkube_testbed::wait_until;

use crate::installation::*;

/// With each part on a line of its own.
fn spec(plugins: &str, container: &str, settings: &str, rest: &str) -> String {
    format!(
        "apiVersion: jenkins.io/v1alpha2
kind: Jenkins
metadata: {{name: ci}}
spec:
  master:
    basePlugins: [configuration-as-code]
    plugins: [{plugins}]
    containers: [{{name: jenkins-master, {container}}}]
  configurationAsCode:
    inline:
      a.yaml: |
        jenkins:
          numExecutors: 1
          {settings}
  groovyScripts: {{inline: {{b.groovy: \"println 'the script of the user has run'\"}}}}
  {rest}
"
    )
}

impl Installation {
    fn publish(&self, name: &str, version: &str, jenkins: &str) {
        self.machine.update_center.publish(stub(name, version, jenkins, ""));
    }

    fn version_of(&self, plugin: &str) -> serde_json::Value {
        self.value(&format!(
            "j.pluginManager.plugins.find {{ it.shortName == '{plugin}' }}?.version"
        ))
    }

    /// Runs `work`, and asks Jenkins for its login page all the while.
    fn assert_serves_during(&self, work: impl FnOnce()) {
        let is_done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    assert_eq!(self.status_of("login"), 200);
                    std::thread::sleep(std::time::Duration::from_millis(500));
                }
            });
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            is_done.store(true, Ordering::Relaxed);
            outcome.unwrap();
        });
    }
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn each_edit_that_would_not_start_is_refused_while_the_old_jenkins_serves() {
    let jenkins = Installation::start();
    jenkins.publish("future", "1", "9.1");
    jenkins.publish("new", "1", "2.504.3");
    jenkins.apply(&spec("", "", "", ""));
    let flag = "env: [{name: JAVA_OPTS, value: -XX:+NoSuchFlag}]";
    jenkins.assert_serves_during(|| {
        for (edited, cause, line) in [
            (spec("'future:1'", "", "", ""), "future 1 needs Jenkins 9.1 or later", 7),
            (spec("'nowhere:1'", "", "", ""), "FAILED to install the plugins (nowhere)", 7),
            (spec("new", "", "sytemMessage: a", ""), "key `jenkins.sytemMessage`", 14),
            (spec("new", "", "systemMessage: ${UNSET}", ""), "no value for ${UNSET}", 14),
            (spec("", flag, "", ""), "NoSuchFlag", 8),
            (spec("", "image: 'jenkins/jenkins:missing'", "", ""), "ImagePullBackOff", 8),
        ] {
            let refused = jenkins.run("apply FILE --yes", &edited).says(1, "failed its rehearsal");
            refused.says(1, cause).says(1, &format!(", line {line})"));
        }
        let typo = spec("", "", "sytemMessage: a", "");
        jenkins.run("plan FILE", &typo).says(0, "key `jenkins.sytemMessage`").says(0, "line 14)");
    });
    wait_until("only Jenkins' Pod is left", || {
        jenkins.kubectl("get pods -o name", "") == "pod/jenkins-ci-0\n"
    });
    assert!(jenkins.get("configmaps/jenkube-rehearsal-ci").is_null());
    jenkins.run("plan FILE --exit-code", &spec("", "", "", "")).says(0, "");
    assert_eq!(jenkins.pods_started(), 1);
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn the_start_installs_what_was_rehearsed_and_an_edit_is_taken_back_with_no_update_center() {
    let jenkins = Installation::start();
    for name in ["pinned", "floating", "dropped"] {
        jenkins.publish(name, "1", "2.504.3");
    }
    let first = spec("'pinned:1', floating, dropped", "", "", "");
    jenkins.apply(&first);
    for name in ["pinned", "floating", "added"] {
        jenkins.publish(name, "2", "2.504.3");
    }
    let second = spec("'pinned:2', floating, added", "", "", "");
    let applying = jenkins.spawn("apply FILE --yes", &second);
    applying.wait_for("  copy the new plugins to the home");
    jenkins.machine.update_center.state().is_away = true;
    applying.finish().says(0, "Jenkins is ready");
    let versions = || ["pinned", "floating", "added", "dropped"].map(|it| jenkins.version_of(it));
    assert_eq!(serde_json::json!(versions()), serde_json::json!(["2", "1", "2", null]));
    let rehearsal =
        jenkins.kubelet.sandbox("build", "jenkube-rehearsal-ci").unwrap().log("rehearsal");
    assert!(
        !rehearsal.contains("has run") && jenkins.log().contains("the script of the user has run")
    );
    assert!(jenkins.log().contains("they are those of the rehearsal"));
    assert_eq!(jenkins.pods_started(), 2);

    // This one installs its plugins, and then never comes up.
    let probe = "readinessProbe: {httpGet: {path: /never, port: 8080}}";
    let stuck = spec("floating", probe, "", "lifecycle: {rehearsal: Never}");
    jenkins.run("apply FILE --yes --no-wait", &stuck).says(0, "");
    wait_until("it has removed a plugin", || {
        jenkins.pods_started() == 3 && jenkins.log().contains("Removing the plugin pinned")
    });
    jenkins.apply(&second);
    assert_eq!(serde_json::json!(versions()), serde_json::json!(["2", "1", "2", null]));
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn a_throwaway_home_gets_the_versions_that_were_rehearsed() {
    let jenkins = Installation::start();
    let throwaway = |plugins| {
        spec(plugins, "", "", "")
            .replace("  master:\n", "  master:\n    homeVolume: {emptyDir: {}}\n")
    };
    jenkins.publish("floating", "1", "2.504.3");
    jenkins.apply(&throwaway(""));
    let applying = jenkins.spawn("apply FILE --yes", &throwaway("floating"));
    applying.wait_for("patch ConfigMap jenkins-operator-scripts-ci");
    jenkins.publish("floating", "2", "2.504.3");
    applying.finish().says(0, "Jenkins is ready");
    assert_eq!(jenkins.version_of("floating"), "1");
}

mod real_only {
    use super::*;

    #[test]
    #[ignore = "starts a real Jenkins: run `cargo xtask e2e`"]
    fn a_plan_finds_a_key_at_any_depth_and_sets_no_password() {
        let jenkins = Installation::start();
        let with = |settings: &str| configured(&[("a.yaml", settings)], "");
        jenkins.apply(&with("jenkins: {systemMessage: a}"));
        // A misspelt root key is an error before Jenkins is asked. A plugin might add any other.
        jenkins.run("plan FILE", &with("jenkns: {a: b}")).says(1, "error[unknown-root-key]");
        for (settings, key) in [
            ("sidebar: {a: b}", "`sidebar`"),
            ("unclassified: {location: {uri: a}}", "`unclassified.location.uri`"),
            ("jenkins: {securityRealm: {ldapp: {}}}", "`jenkins.securityRealm.ldapp`"),
            (
                "jenkins: {clouds: [{kubernetes: {name: a, templates: [{name: b, lable: c}]}}]}",
                "`jenkins.clouds.kubernetes.templates.lable`",
            ),
        ] {
            jenkins.run("plan FILE", &with(settings)).says(0, "(blocked)").says(0, key);
        }
        let good = "jenkins: {securityRealm: {local: {users: [{id: ada, password: hunter22}]}}}";
        jenkins.run("plan FILE", &with(good)).says(0, "(keep)");
        assert!(!jenkins.is_administrator(["ada", "hunter22"]));

        // All that Jenkins itself exports is known.
        let exported = jenkins.value(
            "new ByteArrayOutputStream().with { j.pluginManager.uberClassLoader
                .loadClass('io.jenkins.plugins.casc.ConfigurationAsCode').get().export(it); it.toString('UTF-8') }",
        );
        assert!(exported.as_str().unwrap().lines().count() > 60);
        let everything = with(exported.as_str().unwrap()).replace("secret: {name: casc}", "");
        jenkins.run("plan FILE", &everything).says(0, "(keep)");
    }
}
