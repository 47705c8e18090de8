//! The Groovy of `run-script` steps, as Jenkins' script console would run it.

use jenkube::{Action, Plan};
use serde_json::{Value, json};

use super::container::Container;
use crate::support::fake_cluster::FakeCluster;
use crate::support::*;

pub(super) const AWKWARD: &str = "'''\"\"\"\\n \\u0027 ${System.exit(9)} $/ /$ blåbær 🎉 @REQUEST@";

/// Puts them where the Jenkins double looks for scripts to run after its start.
fn write_due_scripts(container: &Container, plan: &Plan, round: &str) {
    for (index, step) in plan.steps.iter().enumerate() {
        if let Action::RunScript { groovy, .. } = &step.action {
            container.write(&format!("console/{round}{index:02}"), groovy);
        }
    }
}

/// The ConfigMap with `data` came after the start.
fn container_with(data: Value) -> Container {
    let spec = typical(
        "{groovyScripts: {secret: {name: keys}, configurations: [{name: mine}]},
          configurationAsCode: {configurations: [{name: mine}]}}",
    );
    let mut cluster = FakeCluster::with(Vec::new());
    let object = |kind, name, data| json!({ "kind": kind, "metadata": { "name": name, "namespace": "build" }, "data": data });
    // "first\n", and a byte that is no text.
    let keys = json!({ "a": "Zmlyc3QK", "a.b": "/w==" });
    cluster.create(&object("Secret", "keys", keys)).unwrap();
    cluster.create(&object("ConfigMap", "mine", data)).unwrap();
    cluster.reconcile(&spec);
    let container = Container::new(&spec);
    write_due_scripts(&container, &cluster.plan(&spec), "");
    container.write("var/jenkins/groovy-scripts-secrets/a", "first\n");
    assert!(container.init().status.success());
    container
}

#[test]
#[ignore = "needs Groovy: run `cargo xtask test`"]
fn users_text_reaches_jenkins_whole_once_its_secret_is_up_to_date() {
    let long = format!("jenkins:\n  systemMessage: {}", AWKWARD.repeat(3000));
    let container = container_with(json!({
        "a.yaml": long,
        "b.groovy": "import java.time.Duration\nprint Jenkins.get().numExecutors + secrets.a\nreturn 1",
        "c.groovy": "import java.time.Duration",
        "d.groovy": "print 'unclosed",
    }));
    let stale = container.run_groovy("");
    assert_eq!(stale["casc"], json!([long]));
    assert!(stale["console"][8].as_str().unwrap().contains("is not up to date yet"));

    std::fs::write(container.root.path().join("var/jenkins/groovy-scripts-secrets/a.b"), [0xff])
        .unwrap();
    let console = container.run_groovy("")["console"].take();
    let printed: Vec<_> = json::items(&console).iter().map(|it| it.as_str().unwrap()).collect();
    assert_eq!(printed[..10], ["", "", "", "", "", "", "", "", "0first\n", ""]);
    assert!(printed[10].contains("MultipleCompilationErrorsException"), "{}", printed[10]);
}

#[test]
#[ignore = "needs Groovy: run `cargo xtask test`"]
fn what_the_start_has_run_is_not_run_again_and_what_has_changed_is() {
    let inline = |second: &str| {
        typical(&format!("configurationAsCode: {{inline: {{a.yaml: 'a: 1', b.yaml: '{second}'}}}}"))
    };
    let mut cluster = FakeCluster::with(Vec::new());
    cluster.reconcile(&inline("b: 1"));
    let container = Container::new(inline("b: 1"));
    assert!(container.init().status.success());
    write_due_scripts(&container, &cluster.plan(&inline("b: 2")), "first");
    assert_eq!(container.run_groovy("")["casc"], json!(["a: 1", "b: 1", "b: 2"]));

    // A second time each does run, the base scripts too, which must bear that.
    write_due_scripts(&container, &cluster.plan(&inline("b: 2")), "second");
    let state = container.run_groovy("");
    assert_eq!(state["casc"], json!(["a: 1", "b: 1", "b: 2", "a: 1", "b: 2"]));
    assert_eq!(state["console"], json!(vec![""; 18]));
    assert_eq!(json::items(&state["clouds"]).len(), 1);
}
