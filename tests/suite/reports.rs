//! Plans as people read them.

use jenkube::{Plans, Snapshot};
use serde_json::json;

use crate::support::fake_cluster::FakeCluster;
use crate::support::mutators::mutator;
use crate::support::*;

/// An edit, a held edit, a lost label and an injected identity, all at once.
fn busy_plan() -> Plans {
    let mut cluster = FakeCluster::with(vec![mutator("eks-irsa")]);
    cluster.settle(&typical(""));
    cluster.tamper("metadata: {labels: {team: null}}");
    let edit = in_jenkins("image: 'jenkins/jenkins:2.541.1-lts', env: [{name: TZ, value: UTC}]");
    let spec = edited(
        &typical(&edit),
        "{master: {plugins: [{name: ansicolor, version: '1.0.6'}]}, service: \
             {type: NodePort}, lifecycle: {ignore: {envs: [TZ]}}}",
    );
    plans(spec, &cluster.snapshot())
}

#[test]
fn a_recreate_in_each_format() {
    let planned = busy_plan();
    assert_snapshot("plans", "recreate-text", &planned.to_text(false));
    assert_snapshot("plans", "recreate-markdown", &planned.to_markdown());
    let colored = planned.to_text(true);
    assert!(colored.starts_with("\x1b[1;31mJenkins build/ci will restart"));
    assert_eq!(
        regex_lite::Regex::new("\x1b\\[[0-9;]+m").unwrap().replace_all(&colored, ""),
        planned.to_text(false)
    );
}

#[test]
fn the_other_decisions() {
    let strict =
        typical("lifecycle: {foreignChanges: Recreate, ignore: {envs: [AZURE_CLIENT_ID]}}");
    let mut cluster = FakeCluster::with(vec![mutator("azure-workload-identity")]);
    cluster.settle(&strict);
    assert_snapshot("plans", "blocked", &plans(&strict, &cluster.snapshot()).to_text(false));
    assert_snapshot("plans", "create", &plans(typical(""), &Snapshot::default()).to_text(false));
    let relabelled =
        typical("{lifecycle: {ignore: {labels: [team]}}, master: {labels: {team: release}}}");
    assert_snapshot("plans", "patch", &plans(relabelled, &earlier(typical(""))).to_text(false));
}

#[test]
fn secret_values_appear_in_no_format() {
    let spec = |password: &str| {
        let plugin = format!(
            "master: {{plugins: [{{name: a, version: '1', downloadURL: \
                 'https://ci:{password}@repo.example.com/a.hpi'}}]}}"
        );
        edited(
            &typical(&in_jenkins(&format!("env: [{{name: DB_PASSWORD, value: {password}}}]"))),
            &plugin,
        )
    };
    let mut cluster = FakeCluster::running(&spec("old-hunter2"));
    cluster.tamper(
        "spec: {containers: [{name: agent, image: a, env: [{name: \
         DD_API_KEY, value: injected-hunter2}]}]}",
    );
    let password =
        cluster.object("Secret", "jenkins-operator-credentials-ci")["data"]["password"].take();
    cluster.object("Secret", "jenkins-operator-credentials-ci")["data"] =
        json!({ "password": password, "token": password });
    let planned = plans(spec("new-hunter2"), &cluster.snapshot());
    assert_eq!(planned.plans[0].pod.differences.len(), 3);
    let changes: Vec<_> = planned.plans[0].steps.iter().map(|step| &step.changes).collect();
    for shown in [
        planned.to_text(false),
        planned.to_markdown(),
        json!([planned.plans[0].pod, changes]).to_string(),
    ] {
        assert!(!shown.contains("hunter2"), "{shown}");
    }
    assert!(
        !format!("{} {:?}", json!(planned), cluster.snapshot())
            .contains(password.as_str().unwrap())
    );
}

#[test]
fn text_from_the_cluster_cannot_steer_a_terminal_or_leave_its_code_block() {
    let mut cluster = FakeCluster::running(&typical(""));
    let hostile = "\u{1b}[2J\u{9b}\n```\n<img src=x> @team";
    cluster.pod()["metadata"]["annotations"][hostile] = json!(hostile);
    let planned = plans(typical("lifecycle: {foreignChanges: Recreate}"), &cluster.snapshot());
    assert!(
        !planned
            .to_text(false)
            .contains(|character: char| character.is_control() && character != '\n')
    );
    let markdown = planned.to_markdown();
    let prose: String = markdown.split("````").step_by(2).collect();
    assert!(
        prose.contains("\\<img src=x\\> \\@team")
            && !prose.contains(" <img")
            && !prose.contains("\n<img"),
        "{markdown}"
    );
}
