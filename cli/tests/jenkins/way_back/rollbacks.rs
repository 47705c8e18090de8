//! A change of plugins that passes its rehearsal, and then harms the real home.

use std::fs;

use jenkube_testbed::sandbox::stub;
use jenkube_testbed::wait_until;
use serde_json::{Value, json};

use crate::installation::*;
use crate::world::*;

/// The plugins of the tests have no code, so this script of the home acts for them.
const PLUGINS_CODE: &str = r#"
    def controller = jenkins.model.Jenkins.get()
    File job = new File(controller.rootDir, "jobs/a/config.xml")
    if (controller.getPlugin("rewrites") || controller.getPlugin("crashes")) {
        job.text = job.text.replace("first", "rewritten")
    }
    if (controller.getPlugin("crashes")) {
        Runtime.runtime.halt(7)
    }"#;

/// How a test logs in to evaluate an expression.
type Asking = fn(&Installation, &str) -> Value;

fn spec(plugins: &str, rest: &str) -> String {
    let master = format!("basePlugins: [configuration-as-code], plugins: [{plugins}]");
    by_default("", &master, rest)
}

impl Installation {
    fn prepare_the_harm(&self) {
        for name in ["rewrites", "crashes"] {
            self.machine.update_center.publish(stub(name, "1", "2.504.3", ""));
        }
        self.add_a_job();
        self.in_the_home(&format!("echo '{PLUGINS_CODE}' >init.groovy.d/a.groovy"));
    }

    /// The stand-in runs no build, so there the test writes the log.
    fn build_on_the_rewritten_job(&self, value: Asking) {
        self.in_the_home("grep rewritten jobs/a/config.xml");
        if self.machine.is_real() {
            value(self, "j.setNumExecutors(1), j.setMode(Node.Mode.NORMAL)");
            assert_eq!(value(self, "j.getItem('a').scheduleBuild2(0).get().number"), 1);
        } else {
            self.in_the_home("mkdir jobs/a/builds/1; echo SUCCESS >jobs/a/builds/1/log");
        }
    }

    fn newest_checkpoint(&self) -> String {
        self.in_the_home("ls .jenkube/checkpoints | tail -n 1").trim().into()
    }

    #[track_caller]
    fn assert_rolled_back_with_its_build(&self, value: Asking) {
        self.in_the_home("grep first jobs/a/config.xml; grep SUCCESS jobs/a/builds/1/log");
        assert_eq!(
            value(self, "j.pluginManager.plugins*.shortName.intersect(['rewrites', 'crashes'])"),
            json!([])
        );
        if self.machine.is_real() {
            assert_eq!(
                value(self, "j.getItem('a').with { [it.description, it.builds*.number] }"),
                json!(["first", [1]])
            );
        }
    }
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn a_failed_start_is_rolled_back_unasked_and_a_bad_upgrade_by_the_command() {
    let jenkins = Installation::start();
    jenkins.apply(&spec("", ""));
    jenkins.prepare_the_harm();
    let failed = jenkins.run("apply FILE --yes", &spec("crashes", ""));
    failed.says(1, "[start-failed]").says(1, "exited with code 7");
    jenkins.in_the_home("grep first jobs/a/config.xml; ! test -e plugins/crashes.jpi");
    jenkins.assert_locked();
    jenkins.run("plan FILE --exit-code", &spec("crashes", "")).says(1, "Code: start-failed");
    assert_eq!(jenkins.pods_started(), 3);

    let upgrade = format!("# Ours.\n{}", spec("rewrites", ""));
    jenkins.apply(&upgrade);
    jenkins.build_on_the_rewritten_job(Installation::value);
    let checkpoint = jenkins.newest_checkpoint();
    jenkins.run("history ci", "").says(0, "failed-start").says(0, &checkpoint);
    jenkins.machine.update_center.state().is_away = true;
    let file = jenkins.cluster.write("ci.yaml", &upgrade);
    let rolled_back = jenkins.run(&format!("rollback {} --write --yes", file.display()), "");
    rolled_back.says(0, "jobs/a/config.xml").says(0, "Jenkins is ready");
    jenkins.assert_rolled_back_with_its_build(Installation::value);
    let written = fs::read_to_string(file).unwrap();
    assert!(written.starts_with("# Ours.") && written.contains(&checkpoint), "{written}");
    jenkins.run("plan FILE --exit-code", &written).says(0, "");
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn the_controller_rolls_a_failed_start_back_and_acts_on_rollback_to() {
    let jenkins = Installation::with_crd(true);
    let manifests =
        jenkins.kubectl(&format!("kustomize {}", project_path("deploy/one-namespace")), "");
    jenkins.kubectl("apply -f -", &manifests);
    let arguments =
        "get deployment jenkube -o jsonpath={.spec.template.spec.containers[0].args[*]}";
    let line = jenkins.kubectl(arguments, "").replace("0.0.0.0:8081", "127.0.0.1:0");
    let _controller = jenkins.launch(&mut jenkins.command(
        &jenkins.cluster.kubeconfig_of("build", "jenkube"),
        &line,
        "",
    ));
    let store = |spec: &str, pods: usize, condition: &str| {
        jenkins.kubectl("apply -f -", spec);
        (1..=pods)
            .for_each(|count| wait_until("a Pod has started", || jenkins.pods_started() >= count));
        jenkins.wait_for_pod(pods);
        wait_until("the controller is done", || {
            let conditions = jenkins.get("jenkins/ci")["status"]["conditions"].take();
            let holds = |name: &str| {
                conditions
                    .as_array()
                    .into_iter()
                    .flatten()
                    .any(|it: &Value| it["type"] == name && it["status"] == "True")
            };
            holds("Ready") && holds(condition) && !holds("Reconciling")
        });
    };
    store(&spec("", ""), 1, "Ready");
    jenkins.prepare_the_harm();
    store(&spec("crashes", ""), 3, "Blocked");
    jenkins.in_the_home("grep first jobs/a/config.xml");
    store(&spec("rewrites", ""), 4, "Ready");
    jenkins.build_on_the_rewritten_job(Installation::value);
    store(
        &spec("", &format!("lifecycle: {{rollbackTo: '{}'}}", jenkins.newest_checkpoint())),
        5,
        "Ready",
    );
    jenkins.assert_rolled_back_with_its_build(Installation::value);
    assert_eq!(jenkins.pods_started(), 5);
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn under_helm_rollback_to_is_acted_on_once() {
    let jenkins = Installation::start();
    let chart = jenkins.cluster.path("chart");
    fs::create_dir_all(chart.join("templates")).unwrap();
    fs::write(chart.join("Chart.yaml"), "{apiVersion: v2, name: ci, version: 1.0.0}").unwrap();
    fs::write(chart.join("templates/all.yaml"), "{{ .Files.Get \"rendered.yaml\" }}").unwrap();
    // The chart has what the post-renderer makes of the spec.
    let upgrade = |spec: &str, pods: usize| {
        let rendered = jenkube::render(&[jenkube::Source::new("spec", spec)], &Default::default());
        fs::write(chart.join("rendered.yaml"), rendered.to_yaml()).unwrap();
        jenkins.helm(4, &format!("upgrade --install ci {}", chart.display())).unwrap();
        jenkins.wait_for_pod(pods);
    };
    upgrade(&spec("", ""), 1);
    jenkins.prepare_the_harm();
    upgrade(&spec("rewrites", ""), 2);
    jenkins.build_on_the_rewritten_job(Installation::value_without_an_adapter);
    let advice = jenkins.run("rollback FILE --yes", &spec("rewrites", ""));
    advice.says(0, "Helm applies this Jenkins").says(0, &jenkins.newest_checkpoint());
    upgrade(&spec("", &format!("lifecycle: {{rollbackTo: '{}'}}", jenkins.newest_checkpoint())), 3);
    jenkins.assert_rolled_back_with_its_build(Installation::value_without_an_adapter);

    jenkins.in_the_home("sed -i s/first/edited/ jobs/a/config.xml");
    jenkins.delete_pod("jenkins-ci-0");
    jenkins.wait_for_pod(4);
    jenkins.in_the_home("grep edited jobs/a/config.xml");
}
