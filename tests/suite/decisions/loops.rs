//! Plugins, and the guards that keep restarts from repeating.

use jenkube::reconcile::Goal;
use jenkube::{Decision, Snapshot, Source};
use serde_json::json;

use crate::support::fake_cluster::FakeCluster;
use crate::support::mutators::{Mutator, mutator};
use crate::support::*;

#[test]
fn every_plugin_problem_is_reported() {
    let plugin = |name: &str, version: &str, changes: &str| {
        merged(
            &json!({ "shortName": name, "version": version, "active": true, "enabled": true }),
            &yaml(changes),
        )
    };
    let list = json!({ "plugins": [
        plugin("configuration-as-code", "2037.v8e5349845172 (private-1)", ""),
        plugin("git", "5.10.0", ""),
        plugin("job-dsl", "1.93", "active: false"),
        plugin("kubernetes", "4423.vb_59f230b_ce53", "enabled: false"),
        plugin("kubernetes-credentials-provider", "1.303.vdfcf47fb_b_fef", "deleted: true"),
        plugin("workflow-aggregator", "608.v67378e9d3db_1", ""),
        plugin("unlisted", "1", "active: false"),
    ] });
    let pinned = typical(
        "master: {plugins: [{name: git, version: 5.9.0}, {name: configuration-as-code, version: 2037.v8e5349845172}]}",
    );
    let planned = plans(
        &pinned,
        &earlier(&pinned).with_plugins(&Source::new("plugins.json", list.to_string())),
    );
    let problems =
        planned.plans[0].plugins.iter().map(|problem| json!([problem.name, problem.status]));
    let expected = "[[git, other-version], [job-dsl, inactive], [kubernetes, disabled], \
         [kubernetes-credentials-provider, deleted], [timestamper, missing]]";
    assert_eq!(problems.collect::<serde_json::Value>(), yaml(expected));
    let failed = ["job-dsl", "kubernetes", "kubernetes-credentials-provider", "timestamper"];
    assert_eq!(
        verdicts(&planned.plans[0]),
        failed.map(|name| format!("recreate plugins plugins[{name}]"))
    );
    assert_eq!(
        planned.diagnostics.iter().map(|found| found.code).collect::<Vec<_>>(),
        ["plugin-version", "floating-dependencies"]
    );
}

#[test]
fn a_list_that_omits_a_flag_is_refused_rather_than_read_as_a_failure() {
    for (list, cause) in [
        ("<html>", "not JSON"),
        ("{}", "no list"),
        (r#"[{"shortName": "git", "version": "1", "enabled": true}]"#, "no `active`"),
    ] {
        let snapshot = Snapshot::default().with_plugins(&Source::new("plugins.json", list));
        let planned = jenkube::plan(&source(typical("")), &snapshot, &Default::default());
        assert!(
            planned.plans.is_empty() && planned.diagnostics[0].message.contains(cause),
            "{planned:?}"
        );
    }
}

#[test]
fn version_latest_is_a_warning_and_never_a_loop() {
    let spec = typical("master: {plugins: [{name: timestamper, version: latest}]}");
    assert_eq!(diagnostics(&spec)[0].code, "floating-version");
    let cluster = FakeCluster::running(&spec);
    assert_eq!((cluster.pods_created, cluster.plan(&spec).plugins.len()), (1, 0));
}

#[test]
fn a_plugin_that_never_loads_gets_one_recreate_and_then_blocks_until_an_edit() {
    for workload in ["workload: Pod", "workload: StatefulSet", "workload: Deployment"] {
        let mut cluster = FakeCluster::with(Vec::new());
        cluster.broken_plugins.push("timestamper");
        let blocked = cluster.settle(&typical(workload)).pod;
        assert_eq!((blocked.decision, cluster.pods_created), (Decision::Blocked, 2));
        assert!(blocked.reason.contains("plugins[timestamper]"), "{}", blocked.reason);
        assert!(cluster.scripts_run.is_empty());

        cluster.clock += 86_400;
        assert_eq!(
            cluster.settle(&edited(&typical(workload), "service: {port: 80}")).pod.decision,
            Decision::Blocked
        );
        let cured = cluster.settle(&edited(&typical(workload), "master: {plugins: null}"));
        assert_eq!((cured.pod.decision, cluster.pods_created), (Decision::Keep, 3));
    }
}

#[test]
fn with_skip_plugins_a_restart_would_install_nothing_so_there_is_none() {
    let spec = typical("master: {skipPlugins: true, plugins: null}");
    let plan = plan(&spec, &earlier(&spec).with_plugins(&Source::new("plugins.json", "[]")));
    assert_eq!((plan.pod.decision, plan.plugins.len()), (Decision::Keep, 6));
}

#[test]
fn strict_mode_tries_once_and_still_configures_jenkins() {
    let mut cluster = FakeCluster::with(vec![mutator("azure-workload-identity")]);
    let plan = cluster.settle(&typical("lifecycle: {foreignChanges: Recreate}"));
    assert_eq!(
        (plan.pod.decision, cluster.pods_created, cluster.scripts_run.len()),
        (Decision::Blocked, 2, 8)
    );
}

#[test]
fn drift_is_cured_again_only_after_the_last_cure_has_held() {
    let drift = "spec: {containers: [{name: jenkins-master, image: busybox}]}";
    let spec = typical("");
    let mut cluster = FakeCluster::running(&spec);
    cluster.tamper(drift);
    assert!(cluster.settle(&spec).recheck_after_seconds.is_some());
    assert_eq!(cluster.pods_created, 2);

    let mut soon = cluster.clone();
    soon.tamper(drift);
    assert_eq!(soon.plan(&spec).pod.decision, Decision::Blocked);

    cluster.clock += 600;
    assert_eq!(cluster.settle(&spec).recheck_after_seconds, None);
    cluster.tamper(drift);
    assert_eq!(cluster.plan(&spec).pod.decision, Decision::Recreate);
}

#[test]
fn a_pod_that_keeps_ending_is_replaced_ever_more_slowly() {
    let spec = typical("");
    let mut cluster = FakeCluster::running(&spec);
    let mut last_replaced = cluster.clock;
    let mut gaps = Vec::new();
    for _ in 0..8 {
        cluster.tamper("status: {phase: Failed}");
        let plan = cluster.plan(&spec);
        if plan.pod.decision == Decision::Wait {
            assert_eq!(
                cluster.plan(&typical("master: {plugins: null}")).pod.decision,
                Decision::Recreate,
                "an edit does not wait"
            );
            cluster.clock += i64::from(plan.recheck_after_seconds.unwrap());
        }
        gaps.push(cluster.clock - std::mem::replace(&mut last_replaced, cluster.clock));
        assert_eq!(cluster.reconcile(&spec).pod.decision, Decision::Recreate);
        assert_eq!(cluster.reconcile(&spec).pod.decision, Decision::Create);
    }
    assert_eq!(gaps, [0, 10, 20, 40, 80, 160, 300, 300]);
}

#[test]
fn the_guard_is_stored_before_the_delete() {
    let mut cluster = FakeCluster::running(&typical(""));
    cluster.broken_plugins.push("git");
    let expected = [
        "dry-run Pod jenkins-ci",
        "patch ConfigMap jenkube-state-ci",
        "delete Pod jenkins-ci",
        "wait Pod jenkins-ci",
        "create Pod jenkins-ci",
        "wait Pod jenkins-ci",
    ];
    assert_eq!(steps(&cluster.plan(&typical(""))), expected);
}

#[test]
fn a_replacement_that_would_be_refused_blocks_unless_the_old_pod_is_the_cause() {
    let mut cluster = FakeCluster::running(&typical(""));
    let spec = typical("master: {plugins: null}");
    let accepted = jenkube::reconcile::Answer::Output(String::new());
    for snapshot in [
        cluster.snapshot().with_answer(jenkube::reconcile::Question::DryRun, accepted),
        refused(cluster.snapshot(), "exceeded quota: compute"),
    ] {
        let steps = steps(&controlled(&spec, &snapshot));
        assert!(
            steps.contains(&"delete Pod jenkins-ci".into())
                && !steps.contains(&"dry-run Pod jenkins-ci".into()),
            "{steps:?}"
        );
    }
    cluster.refusal = Some("violates PodSecurity");
    let blocked = cluster.settle(&spec).pod;
    assert_eq!((blocked.decision, cluster.deleted.len()), (Decision::Blocked, 0));
    assert!(blocked.reason.contains("violates PodSecurity"));
}

#[test]
fn unreadable_state_is_left_alone_and_allows_no_cure() {
    let mut cluster = FakeCluster::running(&typical(""));
    cluster.object("ConfigMap", "jenkube-state-ci")["data"]["state.json"] =
        r#"{"version":2}"#.into();
    cluster.broken_plugins.push("git");
    let planned = plans(typical(""), &cluster.snapshot());
    assert_eq!(
        (planned.plans[0].pod.decision, planned.diagnostics[0].code),
        (Decision::Blocked, "unreadable-record")
    );
    assert_eq!(steps(&planned.plans[0]), [""; 0]);
}

#[test]
fn admission_that_strips_the_record_and_rewrites_a_value_gets_one_recreate() {
    let description = yaml(
        "append: {metadata: {annotations: {jenkube.io/intent: null}, labels: {team: theirs}}}",
    );
    let mut cluster = FakeCluster::with(vec![Mutator { name: "stripper".into(), description }]);
    let spec = typical("");
    (0..20).for_each(|_| drop(cluster.reconcile(&spec)));
    assert_eq!(cluster.pods_created, 2);
}

#[test]
fn a_template_that_admission_keeps_rewriting_gets_one_recreate() {
    let spec = typical("workload: StatefulSet");
    let rewrite = |cluster: &mut FakeCluster| {
        let template = &mut cluster.object("StatefulSet", "jenkins-ci")["spec"]["template"];
        template["spec"]["containers"][0]["image"] = json!("jenkins/jenkins:approved");
    };
    let mut cluster = FakeCluster::with(Vec::new());
    let decisions: Vec<_> = (0..20)
        .map(|_| {
            let plan = cluster.round(Goal::Control, &spec);
            rewrite(&mut cluster);
            (0..3).for_each(|_| cluster.tick());
            plan.pod.decision
        })
        .collect();
    assert_eq!((decisions.last(), cluster.pods_created), (Some(&Decision::Blocked), 2));
}

#[test]
fn an_edited_pin_is_a_restart_and_no_warning() {
    let cluster = FakeCluster::running(&typical(""));
    let planned = plans(typical("master: {plugins: ['timestamper:1.31']}"), &cluster.snapshot());
    assert_eq!(planned.plans[0].pod.decision, Decision::Recreate);
    assert!(planned.diagnostics.iter().all(|found| found.code != "plugin-version"));
}
