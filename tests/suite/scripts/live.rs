//! The Groovy of `run-script` steps, as Jenkins' script console would run it.

use jenkube::Action;
use serde_json::{Value, json};

use super::Container;
use crate::support::fake_cluster::FakeCluster;
use crate::support::*;

const AWKWARD: &str = "'''\"\"\"\\n \\u0027 ${System.exit(9)} $/ /$ blåbær 🎉 @REQUEST@";

/// Writes each script that is due for `data` to where the Jenkins double looks for them.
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
    for (index, step) in cluster.plan(&spec).steps.iter().enumerate() {
        if let Action::RunScript { groovy, .. } = &step.action {
            container.write(&format!("console/{index:02}"), groovy);
        }
    }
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
