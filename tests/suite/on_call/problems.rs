//! The problems that people are paged for: each shows, with its age, and goes when it is solved.

use jenkube::reconcile::Goal;
use jenkube::{Plan, Stage};
use serde_json::{Value, json};

use super::{codes, controlled_cluster, run_controller, status};
use crate::support::fake_cluster::FakeCluster;
use crate::support::*;

const PAGER: &str = "notifications: [{name: pager, level: warning, slack: {webHookURLSecretKeySelector: {secret: {name: chat}, key: url}}}]";

fn as_status_sees_it(cluster: &FakeCluster, spec: &Value) -> Plan {
    plan_for(Goal::APPLY, spec, &cluster.inspected("{}"))
}

fn causes(plan: &Plan) -> Vec<&str> {
    plan.health.as_ref().unwrap().causes.iter().map(|it| it.code).collect()
}

fn restart_container(cluster: &mut FakeCluster, count: u8, exit: &str) {
    let mut exit = yaml(exit);
    exit["finishedAt"] = cluster.now().into();
    let container = &mut cluster.pod()["status"]["containerStatuses"][0];
    container["restartCount"] = count.into();
    container["lastState"]["terminated"] = exit;
}

#[test]
fn each_problem_reaches_the_status_an_event_and_a_notification_and_so_does_its_end() {
    let spec = by_default(PAGER);
    let waiting = |cause: &str, seconds: u32| json!({ "waiting": [{ "cause": cause, "label": "linux", "since": 1_600_000_000, "seconds": seconds }] });
    let disk =
        |percent: u8, free: u32| json!({ "disk": { "usedPercent": percent, "freeBytes": free } });
    let mut cluster = controlled_cluster(&spec);
    for (vitals, expected) in [
        (disk(89, 1 << 30), ""),
        (disk(90, 1 << 30), "disk-nearly-full"),
        (disk(100, 0), "disk-full"),
        (waiting("refused", 59), ""),
        (waiting("refused", 60), "builds-waiting"),
        (waiting("connect", 299), ""),
        (waiting("connect", 300), "agents-offline"),
        (waiting("label", 300), "builds-waiting"),
        (waiting("quiet", 300), "builds-waiting"),
        (waiting("busy", 1799), ""),
        (waiting("busy", 1800), "builds-waiting"),
    ] {
        cluster.events.clear();
        cluster.sent.clear();
        cluster.vitals = vitals;
        assert_eq!(causes(&as_status_sees_it(&cluster, &spec)).concat(), expected);
        cluster.round(Goal::Converge, &spec);
        cluster.control(Default::default());
        assert_eq!(codes(&mut cluster), expected);
        assert_eq!(status(&mut cluster)["problems"][0]["since"].is_string(), !expected.is_empty());
        cluster.vitals = Value::Null;
        cluster.round(Goal::Converge, &spec);
        cluster.control(Default::default());
        assert_eq!(codes(&mut cluster), "");

        let mut events =
            Vec::from_iter(cluster.events.values().map(|it| it["reason"].as_str().unwrap()));
        events.sort();
        let sent = Vec::from_iter(cluster.sent.iter().map(|(news, _)| news.as_str()));
        let told: (&[&str], &[&str]) = match expected {
            "" => (&[], &[]),
            _ => (&["Problem", "Solved"], &["pager: needs attention", "pager: is ready"]),
        };
        assert_eq!((&events[..], &sent[..]), told, "{expected}");
    }
}

#[test]
fn each_label_that_waits_is_named_and_none_becomes_a_command() {
    let spec = by_default("");
    let mut cluster = controlled_cluster(&spec);
    let waiting = |cause: &str, label: &str, since: u8| json!({ "cause": cause, "label": label, "since": since, "seconds": 900 });
    cluster.vitals = json!({ "waiting": [waiting("refused", "linux", 2), waiting("label", "jenkube delete", 1)] });
    cluster.round(Goal::Converge, &spec);
    cluster.control(Default::default());
    let status = status(&mut cluster);
    let messages = [0, 1].map(|index| status["problems"][index]["message"].as_str().unwrap());
    assert!(messages[0].contains("the label \"jenkube delete\" are waiting"), "{status}");
    assert!(messages[1].contains("the label \"linux\" are waiting, because a quota"), "{status}");
}

#[test]
fn a_second_problem_is_news_although_the_first_has_been_told() {
    let spec = by_default(PAGER);
    let mut cluster = controlled_cluster(&spec);
    cluster.vitals = json!({ "disk": { "usedPercent": 91, "freeBytes": 1 << 30 } });
    cluster.settle(&spec);
    cluster.vitals["disk"]["usedPercent"] = 92.into();
    cluster.settle(&spec);
    assert_eq!(cluster.sent.len(), 1);
    cluster.is_open = true;
    cluster.settle(&spec);
    assert_eq!(cluster.sent.len(), 2);
}

#[test]
fn a_kill_for_memory_is_named_until_the_pod_is_edited_or_a_day_has_passed() {
    let spec = by_default("");
    let mut cluster = controlled_cluster(&spec);
    restart_container(&mut cluster, 7, "{reason: OOMKilled, exitCode: 137}");
    cluster.clock += 600;

    let plan = as_status_sees_it(&cluster, &spec);
    let health = plan.health.as_ref().unwrap();
    assert_eq!((health.stage, plan.has_changes()), (Stage::Ready, false));
    assert_eq!(
        (causes(&plan), health.causes[0].age(cluster.clock)),
        (vec!["oom-killed"], Some(600))
    );
    assert!(health.problems[0].contains("and has restarted 7 times"), "{:?}", health.problems);
    run_controller(&mut cluster);
    assert_eq!(codes(&mut cluster), "oom-killed");

    let mut waiting = cluster.clone();
    waiting.clock += 24 * 3600;
    run_controller(&mut waiting);
    cluster.edit(&edited(&spec, &in_jenkins("resources: {limits: {memory: 6Gi}}")));
    run_controller(&mut cluster);
    assert_eq!([codes(&mut waiting), codes(&mut cluster)], ["", ""]);
}

#[test]
fn a_kill_that_ends_a_bare_pod_is_still_named_when_the_next_pod_runs() {
    let mut cluster = controlled_cluster(&by_default("workload: Pod"));
    let exit = json!({ "reason": "OOMKilled", "exitCode": 137, "finishedAt": cluster.now() });
    let container = json!({ "name": "jenkins-master", "state": { "terminated": exit } });
    cluster.pod()["status"] = json!({ "phase": "Failed", "containerStatuses": [container] });
    run_controller(&mut cluster);
    assert_eq!((cluster.pods_created, codes(&mut cluster)), (2, "oom-killed".into()));
}

#[test]
fn a_restart_of_the_container_is_no_unapplied_change_and_a_problem_only_after_a_crash() {
    let spec = by_default("");
    for (count, code, hours, expected) in [
        (1, 5, 0, vec![]),
        (1, 143, 0, vec!["container-restarted"]),
        (1, 143, 1, vec![]),
        (3, 1, 23, vec!["container-restarted"]),
        (3, 1, 24, vec![]),
    ] {
        let mut cluster = FakeCluster::running(&spec);
        restart_container(&mut cluster, count, &format!("{{reason: Error, exitCode: {code}}}"));
        cluster.clock += hours * 3600;
        let plan = as_status_sees_it(&cluster, &spec);
        let stage = plan.health.as_ref().unwrap().stage;
        assert_eq!((stage, plan.has_changes(), causes(&plan)), (Stage::Ready, false, expected));
    }
}

#[test]
fn a_claim_is_no_problem_in_the_minute_in_which_its_volume_is_made() {
    let spec = by_default("");
    let mut cluster = FakeCluster::running(&spec);
    let unschedulable =
        json!({ "type": "PodScheduled", "status": "False", "message": "unbound claims" });
    cluster.pod()["status"] = json!({ "phase": "Pending", "conditions": [unschedulable] });
    let now = cluster.now();
    let claim = cluster.object("PersistentVolumeClaim", "jenkins-operator-home-ci");
    *claim = merged(
        claim,
        &json!({
            "metadata": { "creationTimestamp": now }, "spec": { "storageClassName": "a" }, "status": { "phase": "Pending" },
        }),
    );
    assert_eq!(causes(&cluster.plan(&spec)), [""; 0]);
    cluster.clock += 60;
    assert_eq!(causes(&cluster.plan(&spec)), ["claim-unbound", "unschedulable"]);
}

#[test]
fn a_jenkins_that_keeps_failing_to_start_is_told_of_once() {
    let spec = by_default(PAGER);
    let mut cluster = controlled_cluster(&spec);
    cluster.pod()["metadata"]["creationTimestamp"] = cluster.now().into();
    cluster.pod()["status"]["containerStatuses"][0] =
        yaml("{name: jenkins-master, state: {waiting: {reason: ErrImagePull}}}");
    cluster.round(Goal::Control, &spec);
    assert_eq!(cluster.sent.len(), 0);

    cluster.clock += 300;
    for state in ["waiting: {reason: CrashLoopBackOff}", "running: {}", "terminated: {exitCode: 1}"]
        .repeat(2)
    {
        cluster.pod()["status"]["containerStatuses"][0] =
            yaml(&format!("{{name: jenkins-master, state: {{{state}}}}}"));
        cluster.round(Goal::Control, &spec);
    }
    assert_eq!(
        Vec::from_iter(cluster.sent.iter().map(|(news, _)| news)),
        ["pager: does not start"]
    );
}

#[test]
fn a_blocked_jenkins_still_says_its_version_what_is_pending_and_how_full_it_is() {
    let spec = by_default(&in_jenkins("image: 'jenkins/jenkins:2.568.2-lts'"));
    let mut cluster = controlled_cluster(&spec);
    cluster.vitals = json!({ "disk": { "usedPercent": 95, "freeBytes": 1 << 30 } });
    cluster.edit(&by_default(&in_jenkins("image: 'jenkins/jenkins:2.500.1-lts'")));
    run_controller(&mut cluster);
    let status = status(&mut cluster);
    assert_eq!(
        json!([
            status["version"],
            status["pending"],
            status["diskUsedPercent"],
            status["problemCodes"]
        ]),
        json!(["2.568.2", "restart blocked", 95, "disk-nearly-full, downgrade"])
    );
    assert!(
        status["problems"][0]["help"].to_string().contains("`jenkube rollback ci -n build`"),
        "{status}"
    );
}

#[test]
fn each_applied_change_is_an_event() {
    let mut cluster = controlled_cluster(&by_default(""));
    cluster.events.clear();
    cluster.edit(&by_default("service: {annotations: {a: hunter2}}"));
    run_controller(&mut cluster);
    let notes = Vec::from_iter(cluster.events.values().map(|it| it["note"].as_str().unwrap()));
    assert_eq!(
        notes,
        ["Applied: update Service jenkins-operator-http-ci (metadata.annotations[a])"]
    );
}

fn with_memory(limit: &str, options: &str) -> Value {
    let fields = format!(
        "resources: {{limits: {{memory: {limit}}}}}, env: [{{name: JAVA_OPTS, value: '{options}'}}]"
    );
    edited(&resource("minimal"), &in_jenkins(&fields))
}

#[test]
fn the_default_heap_leaves_jenkins_room_beside_it() {
    for (limit, percent) in [("1Gi", 50), ("1536Mi", 66), ("2Gi", 75), ("16Gi", 75)] {
        let spec = with_memory(limit, "-Da=b");
        let workload = find(&manifests(&spec), "StatefulSet", "").to_string();
        assert!(workload.contains(&format!("-XX:MaxRAMPercentage={percent}.0 ")), "{limit}");
        assert_eq!(diagnostics(&spec), []);
    }
}

#[test]
fn a_heap_that_does_not_fit_is_a_warning_and_then_a_problem() {
    for (limit, options, fits) in [
        ("4Gi", "-Xms6g -Xmx6g", false),
        ("4Gi", "-Xmx4096m", false),
        ("4Gi", "-Xmx6G -Xmx3G", true),
        ("4Gi", "-Xms4g", false),
        ("4G", "-XX:MaxHeapSize=3900000000", false),
        ("1Gi", "-XX:MaxRAMPercentage=80.0", false),
        ("8Gi", "-XX:MaxRAMPercentage=80.0", true),
        ("4Gi", "-Xmx99999999999999999t", false),
        ("4Gi", "-Xmx$(HEAP)", true),
        ("500Mi", "-Da=b", false),
    ] {
        let spec = with_memory(limit, options);
        let expected = Vec::from_iter((!fits).then_some("heap-too-large"));
        assert_eq!(
            Vec::from_iter(diagnostics(&spec).iter().map(|it| it.code)),
            expected,
            "{options}"
        );
        assert_eq!(causes(&FakeCluster::running(&spec).plan(&spec)), expected, "{options}");
    }
}

#[test]
fn resources_of_the_pod_in_place_of_the_containers_are_a_warning() {
    let of_the_pod = "master: {resources: {limits: {memory: 8Gi}}}";
    let found = diagnostics(edited(&resource("minimal"), of_the_pod));
    assert_eq!(
        Vec::from_iter(found.iter().map(|it| (it.code, &*it.path))),
        [("no-effect", "spec.master.resources")]
    );
    assert_eq!(diagnostics(edited(&with_memory("6Gi", "-Da=b"), of_the_pod)), []);
}
