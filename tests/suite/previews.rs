//! A plan from files counts every edit that has an effect.

use jenkube::{Decision, Snapshot};

use crate::backups::backed_up;
use crate::support::fake_cluster::FakeCluster;
use crate::support::*;

#[test]
fn an_edit_that_no_manifest_of_jenkube_shows_is_a_change() {
    let with_file = |text: &str| {
        let spec = typical("configurationAsCode: {configurations: [{name: mine}]}");
        let metadata = "metadata: {name: mine, namespace: build}";
        format!(
            "{spec}\n---\n{{apiVersion: v1, kind: ConfigMap, {metadata}, data: {{a.yaml: '{text}'}}}}"
        )
    };
    let with_job = |branch: &str| {
        let job = format!("{{id: a, targets: t, repositoryUrl: u, repositoryBranch: {branch}}}");
        typical(&format!("seedJobs: [{job}]")).to_string()
    };
    let recovery = edited(&backed_up(0), "restore: {recoveryOnce: 3}");
    let ignoring = typical("lifecycle: {ignore: {envs: [TZ]}}");
    for (before, after) in [
        (with_file("a: 1"), with_file("a: 2")),
        (with_job("main"), with_job("next")),
        (backed_up(0).to_string(), recovery.to_string()),
        (ignoring.to_string(), typical("").to_string()),
    ] {
        assert!(!plan(&before, &earlier(&before)).has_changes(), "{before}");
        assert!(plan(&after, &earlier(&before)).has_changes(), "{after}");
    }
}

#[test]
fn an_edit_that_a_rule_holds_is_a_change_until_it_is_delivered() {
    let ignoring = typical("lifecycle: {ignore: {envs: [TZ]}}");
    let held = edited(&ignoring, &in_jenkins("env: [{name: TZ, value: UTC}]"));
    let mut cluster = FakeCluster::running(&ignoring);
    assert!(cluster.settle(&held).has_changes());
    let text = plans(&held, &cluster.snapshot()).to_text(false);
    assert!(text.contains("Held by an ignore rule"), "{text}");
    cluster.remove("Pod", "jenkins-ci");
    assert!(!cluster.settle(&held).has_changes());
}

#[test]
fn a_baseline_without_a_byte_is_an_error_but_an_empty_list_is_not() {
    let from =
        |text| plans_with(&options("{}"), typical(""), &Snapshot::from_live(&source(text)[0]));
    assert!(from("").plans.is_empty() && from("").diagnostics[0].is_error());
    let nothing = from("{apiVersion: v1, kind: List, items: []}");
    assert_eq!(nothing.plans[0].pod.decision, Decision::Create);
}

#[test]
fn configuration_as_code_is_compared_by_key() {
    let spec = |executors, password| {
        let text = format!(
            "jenkins: {{numExecutors: {executors}, proxy: {{secretPassword: {password}}}, mode: NORMAL}}"
        );
        typical(&format!("configurationAsCode: {{inline: {{a.yaml: '{text}'}}}}"))
    };
    let running = FakeCluster::running(&spec(0, "one")).snapshot();
    for baseline in [earlier(spec(0, "one")), running] {
        let text = plans(spec(2, "two"), &baseline).to_text(false);
        assert!(text.contains("jenkins.numExecutors: 0 -> 2"), "{text}");
        assert!(text.contains("jenkins.proxy.secretPassword") && !text.contains("two"), "{text}");
        assert!(!text.contains("mode"), "{text}");
        let shown = plans_with(&options("showValues: true"), spec(2, "two"), &baseline);
        assert!(shown.to_text(false).contains("\"one\" -> \"two\""), "{}", shown.to_text(false));
    }
}

/// The API server compares quantities by their amounts.
#[test]
fn another_spelling_of_a_quantity_would_not_fail_on_a_bare_pod() {
    let with_cpu = |cpu| typical(&in_jenkins(&format!("resources: {{requests: {{cpu: {cpu}}}}}")));
    assert_eq!(plan(with_cpu("1000m"), &earlier(with_cpu("1"))).notes, [""; 0]);
}

#[test]
fn a_restart_lists_its_gates_and_the_real_restart_stops_at_no_other() {
    let image = in_jenkins("image: 'jenkins/jenkins:2.568.3-lts'");
    let variable = in_jenkins("env: [{name: A, value: b}]");
    let all = "{persistence: {backup: {}}, lifecycle: {follows: {jenkins: dev/ci}, \
               maintenanceWindows: [{start: '02:00', end: '03:00'}]}}";
    let gates = |before: &str, edit: &str| {
        let before = by_default(before);
        let planned = plan(edited(&before, edit), &earlier(&before));
        Vec::from_iter(planned.pod.gates.iter().map(|it| it.gate)).join(" ")
    };
    let every_gate = "follows window admission checkpoint rehearsal running-backup builds";
    assert_eq!(gates(all, &image), every_gate);
    assert_eq!(gates(all, &variable), "window admission rehearsal running-backup builds");
    assert_eq!(gates(all, "url: https://ci.example.com"), "");
    let hasty = "lifecycle: {rehearsal: Never, drainTimeoutSeconds: 0}";
    assert_eq!(gates(hasty, &variable), "admission");

    for (before, edit) in [("", &image), ("", &variable), (hasty, &image)] {
        let mut cluster = FakeCluster::running(&by_default(before));
        cluster.running_builds = 1;
        let after = edited(&by_default(before), edit);
        let met = Vec::from_iter((0..20).filter_map(|_| cluster.reconcile(&after).health?.gate));
        // A gate that needs only an answer passes within one round, and so is not seen here.
        let expected = gates(before, edit);
        assert!(met.iter().all(|gate| expected.contains(gate)), "{met:?} {expected}");
        assert_eq!(met.contains(&"rehearsal"), expected.contains("rehearsal"), "{before} {edit}");
    }
}
