//! What the controller reads and writes in single cases.

use super::*;
use crate::backups::with_sidecar;
use crate::support::by_default;

#[test]
fn a_settled_jenkins_gets_one_request_every_15_minutes_and_is_read_live_once_a_day() {
    let mut controller =
        Controller::start(settled(&by_default(""), FakeCluster::with(vec![])).cluster);
    controller.cluster.queries_answered = 0;
    controller.settle();
    assert_eq!(controller.cluster.queries_answered, 0);
    controller.cluster.questions = 0;
    // Each check takes 5 s.
    for _ in 0..24 * 12 {
        controller.cluster.clock += 295;
        controller.catch_up();
        controller.reconcile();
    }
    assert_eq!((controller.cluster.questions, controller.live_reconciles), (95, 1));
}

#[test]
fn what_jenkins_reports_reaches_the_status_within_15_minutes_and_then_costs_no_reads() {
    let mut controller = settled(&by_default(""), FakeCluster::with(vec![]));
    let mut after_a_quarter_of_an_hour = |change: &dyn Fn(&mut FakeCluster)| {
        change(&mut controller.cluster);
        let before = controller.live_reconciles;
        controller.cluster.clock += 900;
        controller.settle();
        let status = &controller.cluster.object("Jenkins", "ci")["status"];
        let seen = serde_json::json!([status["problemCodes"], status["diskUsedPercent"]]);
        (seen.to_string(), controller.live_reconciles > before)
    };
    for (percent, expected, is_read) in [
        (40, "[null,40]", true),
        (43, "[null,40]", false),
        (91, r#"["disk-nearly-full",91]"#, true),
        (91, r#"["disk-nearly-full",91]"#, false),
        (50, "[null,50]", true),
    ] {
        let disk = serde_json::json!({ "disk": { "usedPercent": percent, "freeBytes": 1 << 30 } });
        let seen = after_a_quarter_of_an_hour(&|cluster| cluster.vitals = disk.clone());
        assert_eq!(seen, (expected.into(), is_read));
    }
    // An open Jenkins is never at rest.
    for (is_open, codes) in [(true, "jenkins-open".into()), (false, serde_json::Value::Null)] {
        controller.cluster.is_open = is_open;
        controller.cluster.clock += 900;
        controller.catch_up();
        assert_eq!(controller.reconcile(), Check::Reconcile);
        assert_eq!(controller.cluster.object("Jenkins", "ci")["status"]["problemCodes"], codes);
    }
}

#[test]
fn an_object_that_was_read_live_and_is_gone_is_made_again() {
    let mut controller = settled(&by_default(""), FakeCluster::with(vec![]));
    controller.cluster.edit(&by_default("service: {annotations: {a: b}}"));
    controller.catch_up();
    // The cached list of Services still has it.
    controller.cluster.remove("Service", "jenkins-operator-http-ci");
    controller.reconcile();
    let service = controller.cluster.object("Service", "jenkins-operator-http-ci");
    assert_eq!(service["metadata"]["annotations"]["a"], "b");
}

#[test]
fn an_extra_ingress_is_left_alone_while_it_is_in_order_and_mended_when_it_is_not() {
    let spec = by_default("extraIngresses: [{name: hooks, host: hooks.example.com}]");
    let mut controller = settled(&spec, FakeCluster::with(vec![]));
    let before = controller.cluster.objects();
    controller.cache.note_failure("build", "ci");
    assert_eq!(controller.reconcile(), Check::Reconcile);
    assert!(controller.cluster.objects() == before);
    controller.cluster.remove("Ingress", "hooks");
    controller.settle();
    let ingress = controller.cluster.object("Ingress", "hooks");
    assert_eq!(ingress["spec"]["rules"][0]["host"], "hooks.example.com");
}

#[test]
fn a_reconcile_that_reads_again_keeps_its_lock() {
    let mut controller = settled(&with_sidecar(&by_default("")), FakeCluster::with(vec![]));
    let before = controller.cluster.sidecar.completed.len();
    // The cluster is read again after a backup.
    controller.cluster.clock += 7200;
    controller.reconcile();
    assert_eq!(controller.cluster.sidecar.completed.len(), before + 1);
    assert!(controller.cluster.objects().iter().all(|it| name(it) != "jenkube-lock-ci"));
}

#[test]
fn a_deployments_pod_is_never_taken_from_the_cache() {
    let mut controller = settled(&by_default("workload: Deployment"), FakeCluster::with(vec![]));
    let pod = controller.cluster.pod().to_string();
    let pods = controller.streams.iter().position(|it| it.watch.kind == "Pod").unwrap();
    controller.deliver(pods, &(pod, true));
    let before = controller.cluster.objects();
    assert!(matches!(controller.reconcile(), Check::Reconcile));
    assert!(controller.cluster.objects() == before);
}

#[test]
fn a_failure_is_tried_again_whatever_the_cache_says() {
    let mut controller = settled(&by_default(""), FakeCluster::with(vec![]));
    controller.cache.note_failure("build", "ci");
    assert_eq!(controller.reconcile(), Check::Reconcile);
    assert!(matches!(controller.reconcile(), Check::Idle(_)));
}

#[test]
fn a_restart_that_the_cache_did_not_foresee_is_planned_from_all_objects() {
    let with_a_bare_pod = by_default("workload: Pod");
    let mut controller = settled(&with_a_bare_pod, FakeCluster::with(vec![]));
    controller.cluster.remove("Service", "jenkins-operator-http-ci");
    controller.catch_up();
    // The watches have yet to report these.
    controller.cluster.remove("ConfigMap", "jenkins-operator-scripts-ci");
    controller.cluster.remove("Pod", "jenkins-ci");
    controller.reconcile();
    let objects = controller.cluster.objects();
    for wanted in ["jenkins-operator-http-ci", "jenkins-operator-scripts-ci", "jenkins-ci"] {
        assert!(objects.iter().any(|it| name(it) == wanted), "{wanted}");
    }
}

#[test]
fn a_relist_wakes_a_jenkins_only_if_one_of_its_objects_has_changed() {
    let mut controller = settled(&by_default(""), FakeCluster::with(vec![]));
    let mut wakes = |change: fn(&mut FakeCluster)| {
        change(&mut controller.cluster);
        (0..controller.streams.len()).for_each(|index| controller.relist(index));
        std::mem::take(&mut controller.is_woken)
    };
    assert!(!wakes(|_| {}));
    assert!(!wakes(|cluster| cluster.add_secret("unrelated", &[])));
    assert!(wakes(|cluster| cluster.remove("Service", "jenkins-operator-http-ci")));
}

#[test]
fn what_changed_while_no_controller_ran_is_asked_of_jenkins() {
    let changes: [fn(&mut FakeCluster); 3] = [
        |cluster| {
            cluster.object("Secret", "jenkins-operator-credentials-ci")["metadata"]["resourceVersion"] =
                "1".into()
        },
        |cluster| cluster.pod()["status"]["containerStatuses"][0]["restartCount"] = 1.into(),
        |cluster| cluster.add_config_map("jenkube-lock-ci", "{holder: controller}"),
    ];
    for change in changes {
        let mut cluster = settled(&by_default(""), FakeCluster::with(vec![])).cluster;
        change(&mut cluster);
        assert!(matches!(Controller::start(cluster).reconcile(), Check::Reconcile));
    }
}

#[test]
fn an_edit_between_the_reads_and_the_status_stops_the_round() {
    let with =
        |script: &str| by_default(&format!("groovyScripts: {{inline: {{a.groovy: {script}}}}}"));
    let mut cluster = settled(&with("first"), FakeCluster::with(vec![])).cluster;
    // As after a kill: the script is due, and the status does not say so yet.
    let state = serde_json::json!({ "version": 1, "identified": cluster.pod()["metadata"]["uid"] });
    cluster.object("ConfigMap", "jenkube-state-ci")["data"]["state.json"] =
        state.to_string().into();
    let stale_objects = Some(cluster.objects());
    cluster.edit(&with("second"));
    let simulator = Simulator::new(&mut cluster, Fault { stale_objects, ..Fault::default() });
    let ended = drive(reconcile::control(
        &simulator,
        "build",
        "ci",
        &controller(0),
        &mut Default::default(),
        |_| {},
    ));
    assert!(ended.unwrap().unwrap_err().to_string().contains("has changed"));
    assert_eq!(
        cluster.object("ConfigMap", "jenkube-state-ci")["data"]["state.json"],
        state.to_string()
    );
}

#[test]
fn a_slow_step_goes_on_while_the_lock_is_renewed() {
    let mut cluster = settled(&by_default(""), FakeCluster::with(vec![])).cluster;
    cluster.edit(&by_default("groovyScripts: {inline: {a.groovy: a}}"));
    let simulator = Simulator::new(&mut cluster, Fault { slow_seconds: 8, ..Fault::default() });
    let (controller, mut attempts) = (controller(0), Default::default());
    let mut work =
        Box::pin(reconcile::control(&simulator, "build", "ci", &controller, &mut attempts, |_| {}));
    let ended = (0..1000).find_map(|_| drive(work.as_mut()));
    ended.expect("the renewal and the script wait for each other").unwrap();
    drop(work);
    assert!(cluster.object("Jenkins", "ci")["status"].to_string().contains("a.groovy"));
}
