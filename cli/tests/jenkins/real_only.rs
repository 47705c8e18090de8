//! A restart while a Pipeline runs.

use jenkube_testbed::wait_until;
use serde_json::{Value, json};

use crate::installation::*;
use crate::world::*;

/// It takes an executor anew for each round, and ends once the home has the file `go`.
const PIPELINE: &str =
    "waitUntil(initialRecurrencePeriod: 500) { node { fileExists env.JENKINS_HOME + '/go' } }
    node { echo 'done' }";

fn labelled(label: &str, rest: &str) -> String {
    let executors =
        "configurationAsCode: {inline: {a.yaml: 'jenkins: {numExecutors: 2, mode: NORMAL}'}}";
    spec_with(
        "",
        &format!("labels: {{edit: {label}}}, securityContext: {{fsGroup: 1000}}"),
        &format!("{executors}, {rest}"),
    )
}

impl Installation {
    pub(crate) fn schedule(&self, name: &str, pipeline: &str) {
        let class = |name| {
            format!(
                "j.pluginManager.uberClassLoader.loadClass('org.jenkinsci.plugins.workflow.{name}')"
            )
        };
        let (job, definition) = (class("job.WorkflowJob"), class("cps.CpsFlowDefinition"));
        self.value(&format!(
            "j.createProject({job}, '{name}').with {{ it.definition = {definition}.newInstance({}, true); it.scheduleBuild2(0); 0 }}",
            json!(pipeline).to_string().replace('$', "\\$")
        ));
    }

    /// Null before it has started.
    pub(crate) fn build(&self, name: &str) -> Value {
        self.value(&format!("j.getItemByFullName('{name}')?.lastBuild?.with {{ it.building ? 'running' : it.result.toString() }}"))
    }
}

#[test]
#[ignore = "starts a real Jenkins: run `cargo xtask e2e`"]
fn on_a_persistent_home_the_restart_does_not_wait_for_a_pipeline_and_that_resumes() {
    let (jenkins, rest) =
        (Installation::start(), "persistence: {}, lifecycle: {drainTimeoutSeconds: 3600}");
    jenkins.apply(&labelled("a", rest));
    jenkins.schedule("long", PIPELINE);
    wait_until("the build runs", || jenkins.build("long") == "running");
    assert!(!jenkins.apply(&labelled("b", rest)).contains("cannot"));
    assert_eq!((jenkins.build("long"), jenkins.pods_started()), (json!("running"), 2));
    jenkins.shell(r#"touch "$JENKINS_HOME/go""#);
    wait_until("the build has ended", || jenkins.build("long") != "running");
    assert_eq!(jenkins.build("long"), "SUCCESS");
}

#[test]
#[ignore = "starts a real Jenkins: run `cargo xtask e2e`"]
fn on_a_throwaway_home_a_pipeline_finishes_first_and_no_other_starts() {
    let (jenkins, rest) = (Installation::start(), "lifecycle: {drainTimeoutSeconds: 3600}");
    jenkins.apply(&labelled("a", rest));
    jenkins.schedule("long", PIPELINE);
    wait_until("the build runs", || jenkins.build("long") == "running");
    let waiting = || {
        let running = jenkins.spawn("apply FILE --yes", &labelled("b", rest));
        // The plan has the same words, but not after the name.
        running.wait_for("build/ci    wait until running builds finish");
        running
    };
    let interrupted = waiting();
    jenkins.schedule("late", "echo 'late'");
    wait_until("the second is held", || {
        jenkins.value("j.queue.items*.why").to_string().contains("jenkube is about to restart")
    });
    interrupted.signal("INT");
    wait_until("the second has run", || jenkins.build("late") == "SUCCESS");

    let restarting = waiting();
    assert_eq!((jenkins.build("long"), jenkins.pods_started()), (json!("running"), 1));
    jenkins.shell(r#"touch "$JENKINS_HOME/go""#);
    restarting.finish().says(0, "Jenkins is ready");
    assert_eq!(jenkins.pods_started(), 2);
}
