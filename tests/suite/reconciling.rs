//! What only an adapter's plans have: draining, health, the hand-over to a controller, and removal.

use jenkube::reconcile::{self, Answer, Goal, Question};
use jenkube::{Decision, Snapshot, Stage};
use serde_json::{Value, json};

use crate::support::fake_cluster::{FakeCluster, Fault};
use crate::support::*;

const RESTART: [&str; 3] =
    ["delete Pod jenkins-ci", "wait Pod jenkins-ci", "create Pod jenkins-ci"];

fn rome() -> Value {
    unrehearsed(&typical(&in_jenkins("env: [{name: TZ, value: Europe/Rome}]")))
}

/// The first step after the dry run that is no write of the state.
fn first_move(cluster: &FakeCluster, spec: &Value, builds: Option<Option<usize>>) -> String {
    let snapshot = Snapshot::from_objects(cluster.objects()).with_time(cluster.clock);
    let snapshot = builds.into_iter().fold(snapshot, |snapshot, count| {
        let answer = count.map(|count| Answer::Output(count.to_string()));
        let answer = answer.unwrap_or(Answer::Failure("timed out".into()));
        snapshot.with_answer(Question::RunningBuilds, answer)
    });
    let mut moves = steps(&controlled(spec, &snapshot)).into_iter().skip(1);
    moves.find(|step| !step.contains("jenkube-state")).unwrap()
}

#[test]
fn an_edit_waits_for_builds_until_its_time_is_up() {
    let mut cluster = FakeCluster::running(&typical(""));
    assert_eq!(first_move(&cluster, &rome(), None), "quiet-down Pod jenkins-ci");
    assert_eq!(first_move(&cluster, &rome(), Some(Some(0))), RESTART[0]);
    assert_eq!(first_move(&cluster, &rome(), Some(None)), RESTART[0]);
    let at_once = edited(&rome(), "lifecycle: {drainTimeoutSeconds: 0}");
    assert_eq!(first_move(&cluster, &at_once, None), RESTART[0]);

    cluster.running_builds = 1;
    cluster.reconcile(&rome());
    // Once builds were seen, one missed answer does not end them.
    assert_eq!(first_move(&cluster, &rome(), Some(None)), "wait Pod jenkins-ci");
    let rounds = (1..).find(|_| {
        cluster.reconcile(&rome());
        !cluster.deleted.is_empty()
    });
    assert_eq!(rounds, Some(300 / 5));
    cluster.settle(&rome());
    assert!(!cluster.object("ConfigMap", "jenkube-state-ci").to_string().contains("draining"));
}

#[test]
fn every_restart_is_drained_and_taking_an_edit_back_resumes_jenkins() {
    let mut cluster = FakeCluster::running(&typical(""));
    cluster.running_builds = 1;
    cluster.reconcile(&rome());
    let resume = ["cancel-quiet-down Pod jenkins-ci", "patch ConfigMap jenkube-state-ci"];
    assert_eq!(
        steps(&plan_for(Goal::Maintain(Default::default()), rome(), &cluster.snapshot())),
        resume
    );
    assert_eq!(steps(&cluster.reconcile(&typical(""))), resume);

    cluster.tamper("spec: {containers: [{name: jenkins-master, image: 'other:1'}]}");
    assert_eq!(first_move(&cluster, &typical(""), None), "quiet-down Pod jenkins-ci");
}

#[test]
fn health_names_what_holds_a_pod_up_and_whose_log_to_read() {
    let container = |state: &str| {
        format!("{{containerStatuses: [{{name: jenkins-master, ready: false, {state}}}]}}")
    };
    let jenkins_log = |previous| Some(("jenkins-master".to_owned(), previous));
    for (status, stage, problem, log) in [
        (container("state: {running: {}}"), Stage::Starting, None, jenkins_log(false)),
        (
            container("state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {}}"),
            Stage::Starting,
            Some("the container jenkins-master is waiting: CrashLoopBackOff"),
            jenkins_log(true),
        ),
        (
            container("state: {terminated: {exitCode: 137, reason: OOMKilled}}"),
            Stage::Ended,
            Some("the container jenkins-master exited with code 137: OOMKilled"),
            jenkins_log(false),
        ),
        (
            container(
                "state: {running: {}}, lastState: {terminated: {reason: OOMKilled, finishedAt: 'NOW'}}",
            ),
            Stage::Starting,
            Some(
                "the container jenkins-master was killed for using too much memory (OOMKilled) at its limit of 4Gi",
            ),
            jenkins_log(false),
        ),
        (
            "{phase: Failed, reason: Evicted, message: \"low on \\e disk\"}".into(),
            Stage::Ended,
            Some("the Pod has ended: Evicted: low on \\u{1b} disk"),
            None,
        ),
    ] {
        let mut cluster = FakeCluster::running(&typical(""));
        cluster.tamper(&format!("status: {}", status.replace("NOW", &cluster.now())));
        let health = cluster.plan(&typical("")).health.unwrap();
        assert_eq!(
            (health.stage, health.causes.first().map(|it| &*it.message), health.log),
            (stage, problem, log)
        );
    }
}

#[test]
fn apply_hands_over_only_while_the_lease_is_held() {
    let cluster = FakeCluster::running(&typical(""));
    let first_steps = |renewed: &str, holder: &str, goal| {
        let lease = json!({
            "kind": "Lease",
            "metadata": { "name": "jenkube", "namespace": "build" },
            "spec": { "holderIdentity": holder, "leaseDurationSeconds": 15, "renewTime": renewed },
        });
        let snapshot = Snapshot::from_objects([cluster.objects(), vec![lease]].concat());
        steps(&plan_for(goal, rome(), &snapshot.with_time(1_700_000_100)))[..2].join(", ")
    };
    let (fresh, stale) = ("2023-11-14T22:14:55.000000Z", "2023-11-14T22:14:00.000000Z");
    assert_eq!(first_steps(fresh, "a", Goal::APPLY), "create Jenkins ci, wait Jenkins ci");
    assert!(first_steps(fresh, "a", Goal::Converge).starts_with("wait Jenkins ci"));
    for (renewed, holder, goal) in
        [(stale, "a", Goal::APPLY), (fresh, "", Goal::APPLY), (fresh, "a", Goal::Control)]
    {
        assert!(first_steps(renewed, holder, goal).starts_with("dry-run"));
    }
}

#[test]
fn apply_replaces_the_spec_of_a_stored_resource_and_writes_no_defaults() {
    let mut cluster = FakeCluster::running(&typical(""));
    cluster.create(&typical("roles: [{kind: Role, name: dropped}]")).unwrap();
    let plan = cluster.round(Goal::APPLY, &rome());
    assert_eq!(
        (&cluster.object("Jenkins", "ci")["spec"], plan.recheck_after_seconds),
        (&rome()["spec"], Some(0))
    );
    assert!(
        steps(&plan_for(Goal::APPLY, rome(), &cluster.snapshot())).contains(&RESTART[0].to_owned())
    );
    assert!(
        !steps(&plan_for(Goal::APPLY, rome(), &cluster.snapshot()))
            .contains(&"patch Jenkins ci".to_owned())
    );

    cluster.object("Jenkins", "ci")["metadata"]["deletionTimestamp"] =
        "2030-01-01T00:00:00Z".into();
    assert_eq!(steps(&cluster.plan(&rome())), ["wait Jenkins ci"]);
}

#[test]
fn removal_goes_in_uninstall_order_and_spares_what_is_not_its_own() {
    let spec =
        typical("{workload: StatefulSet, vpa: {}, roles: [{kind: ClusterRole, name: view}]}");
    let mut cluster = FakeCluster::running(&spec);
    cluster.create(&spec).unwrap();
    cluster.remove("Service", "jenkins-operator-slave-ci");
    cluster.add("{kind: Service, metadata: {name: jenkins-operator-slave-ci}}");
    // The spec need not be the one that was installed.
    let [deleted, purged] =
        [Goal::Delete, Goal::Purge].map(|goal| plan_for(goal, typical(""), &cluster.snapshot()));
    assert_eq!(deleted.pod.decision, Decision::Delete);
    assert_snapshot(
        "plans",
        "delete",
        &[steps(&deleted), deleted.notes.clone()].concat().join("\n"),
    );
    let only_purged: Vec<_> =
        steps(&purged).into_iter().filter(|it| !steps(&deleted).contains(it)).collect();
    assert_eq!(
        only_purged,
        [
            "delete ConfigMap jenkins-operator-user-configuration-ci",
            "delete Secret jenkins-operator-credentials-ci"
        ]
    );
}

#[test]
fn the_queries_find_everything_that_a_plan_reads() {
    for workload in ["Pod", "StatefulSet", "Deployment"] {
        let spec = edited(&resource("everything"), &format!("{{workload: {workload}, vpa: null}}"));
        let mut cluster = FakeCluster::with(Vec::new());
        (0..6).for_each(|_| drop(cluster.reconcile(&spec)));
        let queries = queries(&spec);
        for object in cluster.objects() {
            let finds = |query: &reconcile::Query| match &query.name {
                Some(name) => json::name(&object) == name,
                None => {
                    query.labels.starts_with("app=")
                        && object["metadata"]["labels"]["jenkins-cr"].is_string()
                }
            };
            assert!(
                queries.iter().any(|query| object["kind"] == query.kind && finds(query)),
                "{object}"
            );
        }
    }
}

#[test]
fn redaction_hides_each_line_of_a_value_and_its_encoding() {
    // "line one\nline two", and "on".
    let secret = yaml("{kind: Secret, data: {key: bGluZSBvbmUKbGluZSB0d28=, flag: b24=}}");
    let text = "only line two, then bGluZSBvbmUKbGluZSB0d28=\n\x1b[2J";
    assert_eq!(Snapshot::from_objects(vec![secret]).redact(text), "only ***, then ***\n\\u{1b}[2J");
}

#[test]
fn a_quota_blocks_only_what_the_old_pod_does_not_make_room_for() {
    // The old Pod has a limit of 4Gi.
    let cluster = FakeCluster::running(&typical(""));
    for (requested, used, decision) in [
        ("6Gi", "6Gi", Decision::Recreate),
        ("7Gi", "6Gi", Decision::Blocked),
        ("40Gi", "4Gi", Decision::Blocked),
    ] {
        let message = format!(
            "pods \"jenkins-ci\" is forbidden: exceeded quota: team, requested: count/pods=1,limits.memory={requested}, \
             used: count/pods=5,limits.memory={used}, limited: count/pods=5,limits.memory=8Gi (403)"
        );
        let refused = refused(cluster.snapshot(), &message);
        assert_eq!(controlled(rome(), &refused).pod.decision, decision, "{requested}");
    }
}

#[test]
fn data_that_the_operator_had_the_resource_own_is_disowned_before_anything_is_deleted() {
    let mut cluster = FakeCluster::running(&typical(""));
    cluster.create(&typical("")).unwrap();
    let name = "jenkins-operator-credentials-ci";
    cluster.object("Secret", name)["metadata"]["ownerReferences"] =
        yaml("[{kind: Jenkins}, {kind: Vault}]");
    assert_eq!(
        steps(&plan_for(Goal::Delete, typical(""), &cluster.snapshot()))[0],
        format!("patch Secret {name}")
    );
    cluster.settle(&typical(""));
    assert_eq!(
        cluster.object("Secret", name)["metadata"]["ownerReferences"],
        yaml("[{kind: Vault}]")
    );
}

#[test]
fn a_wait_for_builds_starts_over_after_a_break() {
    let mut cluster = FakeCluster::running(&typical(""));
    cluster.running_builds = 1;
    cluster.reconcile(&rome());
    cluster.clock += 3600;
    assert_eq!(first_move(&cluster, &rome(), None), "quiet-down Pod jenkins-ci");
}

#[test]
fn an_optional_secret_is_read_too_so_that_its_values_can_be_hidden() {
    let spec = typical(&in_jenkins("envFrom: [{secretRef: {name: maybe, optional: true}}]"));
    assert!(queries(spec).iter().any(|query| query.name.as_deref() == Some("maybe")));
}

#[test]
fn the_status_is_stalled_only_while_someone_has_to_act() {
    let mut cluster = FakeCluster::running(&typical(""));
    cluster.create(&typical("")).unwrap();
    let mut stalled = |spec: &Value| {
        cluster.object("Jenkins", "ci")["spec"] = spec["spec"].clone();
        cluster.control(Fault::default());
        let conditions = cluster.object("Jenkins", "ci")["status"]["conditions"].clone();
        assert_eq!(conditions[0]["status"], "True");
        json!([conditions[2]["type"], conditions[2]["reason"]])
    };
    let lacking = typical("master: {volumes: [{name: a, configMap: {name: absent}}]}");
    assert_eq!(stalled(&lacking), json!(["Stalled", "RestartRefused"]));
    assert_eq!(stalled(&typical("")), json!([null, null]));
}
