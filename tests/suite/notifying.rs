//! What is sent to whom. The providers are in the command's tests.

use crate::support::fake_cluster::FakeCluster;
use crate::support::*;

const HOOK: &str = "slack: {webHookURLSecretKeySelector: {secret: {name: chat}, key: url}}";

#[test]
fn each_piece_of_news_is_told_once_to_those_who_want_it() {
    let spec = typical(&format!(
        "notifications: [{{name: all, level: info, {HOOK}}}, {{name: pager, level: warning, {HOOK}}}]"
    ));
    let mut cluster = FakeCluster::with(Vec::new());
    cluster.add_secret("chat", &[("url", "https://hooks.example.com/hunter2")]);
    assert!(!serde_json::to_string(&cluster.plan(&spec)).unwrap().contains("hunter2"));
    cluster.settle(&spec);
    cluster.broken_plugins.push("git");
    cluster.settle(&spec);
    cluster.settle(&spec);
    let sent: Vec<_> = cluster.sent.iter().map(|(news, _)| news).collect();
    assert_eq!(
        sent,
        [
            "all: is starting",
            "all: is ready",
            "all: is restarting",
            "all: is starting",
            "all: needs attention",
            "pager: needs attention"
        ]
    );
}

#[test]
fn a_config_map_that_is_missing_needs_attention() {
    let mut cluster = FakeCluster::with(Vec::new());
    cluster.add_secret("chat", &[("url", "https://hooks.example.com/a")]);
    let rest = "groovyScripts: {configurations: [{name: absent}]}";
    cluster.settle(&typical(&format!(
        "{{notifications: [{{name: pager, level: warning, {HOOK}}}], {rest}}}"
    )));
    let sent: Vec<_> = cluster.sent.iter().map(|(news, _)| news).collect();
    assert_eq!(sent, ["pager: needs attention"]);
}
