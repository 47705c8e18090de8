//! Maintenance windows, and `jenkube restart`.

use jenkube::{Decision, Stage};
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use crate::rehearsing::{FATAL, GOOD};
use crate::support::fake_cluster::FakeCluster;
use crate::support::*;

const SUNDAY_NIGHT: &str = "{days: [Sunday], start: '02:00', end: '04:00', timeZone: Europe/Oslo}";

fn within(window: &str, edit: &str) -> Value {
    edited(&by_default(&format!("lifecycle: {{maintenanceWindows: [{window}]}}")), edit)
}

fn seconds(time: &str) -> i64 {
    time.parse::<Timestamp>().unwrap().as_second()
}

#[test]
fn a_window_is_in_its_own_zone_also_when_the_clocks_change() {
    let mut cluster = FakeCluster::running(&by_default(""));
    let one_hour = "{start: '02:00', end: '03:00', timeZone: Europe/Oslo}";
    let overnight = "{days: [Friday], start: '23:00', end: '01:00'}";
    let both = format!("{SUNDAY_NIGHT}, {overnight}");
    for (window, now, opens) in [
        (SUNDAY_NIGHT, "2027-01-03T00:59:59Z", Some("Sun 2027-01-03 02:00 Europe/Oslo")),
        (SUNDAY_NIGHT, "2027-01-03T01:00:00Z", None),
        (SUNDAY_NIGHT, "2027-01-03T02:59:59Z", None),
        (SUNDAY_NIGHT, "2027-01-03T03:00:00Z", Some("Sun 2027-01-10 02:00 Europe/Oslo")),
        (SUNDAY_NIGHT, "2027-07-04T00:00:00Z", None),
        (SUNDAY_NIGHT, "2027-07-04T02:00:00Z", Some("Sun 2027-07-11 02:00 Europe/Oslo")),
        // 02:00 does not exist on this day, and on the next it comes twice.
        (one_hour, "2027-03-28T00:59:00Z", Some("Sun 2027-03-28 03:00 Europe/Oslo")),
        (one_hour, "2027-03-28T01:30:00Z", None),
        (one_hour, "2027-10-31T00:00:00Z", None),
        (one_hour, "2027-10-31T01:59:00Z", None),
        (one_hour, "2027-10-31T02:00:00Z", Some("Mon 2027-11-01 02:00 Europe/Oslo")),
        (overnight, "2027-01-02T00:30:00Z", None),
        (overnight, "2027-01-01T00:30:00Z", Some("Fri 2027-01-01 23:00 UTC")),
        (&both, "2027-01-02T12:00:00Z", Some("Sun 2027-01-03 02:00 Europe/Oslo")),
        (
            "{days: [Monday], start: '00:00', end: '24:00', timeZone: Asia/Kathmandu}",
            "2027-01-03T18:15:00Z",
            None,
        ),
    ] {
        cluster.clock = seconds(now);
        let pod = cluster.plan(&within(window, GOOD)).pod;
        let decision = if opens.is_some() { Decision::Wait } else { Decision::Recreate };
        assert_eq!(
            (pod.not_before.as_deref(), pod.decision),
            (opens, decision),
            "{window} at {now}"
        );
    }
}

#[test]
fn a_mistake_in_a_window_is_named() {
    let found = diagnostics(within(
        "{start: 2am, end: '25:00', timeZone: Europe/Olso}, {start: '1:00', end: '01:00'}",
        "",
    ));
    let paths =
        found.iter().filter_map(|it| it.path.strip_prefix("spec.lifecycle.maintenanceWindows"));
    let mut paths = Vec::from_iter(paths);
    paths.sort_unstable();
    assert_eq!(paths, ["[0].end", "[0].start", "[0].timeZone", "[1].end"]);
    assert!(found.iter().any(|it| it.help.as_deref() == Some("did you mean `Europe/Oslo`?")));
}

#[test]
fn until_the_window_jenkins_is_ready_and_takes_live_edits() {
    let mut cluster = FakeCluster::running(&by_default(""));
    cluster.clock = seconds("2027-01-03T00:50:00Z");
    let spec =
        edited(&within(SUNDAY_NIGHT, GOOD), "configurationAsCode: {inline: {a.yaml: 'a: b'}}");
    let waiting = cluster.settle(&spec);
    let health = waiting.health.as_ref().unwrap();
    assert!(health.stage == Stage::Ready && waiting.has_changes() && !cluster.is_quiet());
    assert!(
        health.outstanding[0].contains("plugins[ansicolor]")
            && health.outstanding[0].contains("Sun 2027-01-03 02:00")
    );
    assert!(waiting.recheck_after_seconds.is_some_and(|seconds| seconds <= 600));
    assert!(cluster.scripts_run.contains(&"a.yaml".into()));
    // A Pod that Kubernetes starts again meanwhile must get the plugins that it had.
    assert!(
        !cluster
            .object("ConfigMap", "jenkins-operator-scripts-ci")
            .to_string()
            .contains("ansicolor")
    );
    assert_eq!((cluster.apply_all(&spec).as_str(), cluster.pods_created), ("", 1));

    cluster.clock = seconds("2027-01-03T01:00:00Z");
    cluster.settle(&spec);
    assert_eq!(cluster.pods_created, 2);
}

#[test]
fn configuration_that_needs_the_restart_waits_with_it() {
    let uses_it = "configurationAsCode: {inline: {a.yaml: 'a: ${NEW}'}}";
    for (edit, unknown_key) in
        [(GOOD, Some("a")), (&*in_jenkins("env: [{name: NEW, value: a}]"), None)]
    {
        let mut cluster = FakeCluster::running(&by_default(""));
        cluster.unknown_key = unknown_key;
        let spec = edited(&within(SUNDAY_NIGHT, edit), uses_it);
        assert_eq!(cluster.apply_all(&spec), "");
        assert!(!cluster.scripts_run.contains(&"a.yaml".into()) && cluster.pods_created == 1);
        assert!(!format!("{:?}", cluster.objects()).contains("${NEW}"));
    }
}

#[test]
fn a_jenkins_that_is_down_is_replaced_at_once() {
    let mut cluster = FakeCluster::running(&by_default(""));
    cluster.end_container(false);
    assert_eq!(cluster.plan(&within(SUNDAY_NIGHT, GOOD)).pod.decision, Decision::Recreate);
}

#[test]
fn restart_makes_one_restart_and_delivers_what_is_held() {
    for workload in ["StatefulSet", "Pod", "Deployment"] {
        let spec =
            by_default(&format!("{{workload: {workload}, lifecycle: {{ignore: {{envs: [TZ]}}}}}}"));
        let mut cluster = FakeCluster::running(&spec);
        let held = edited(&spec, &in_jenkins("env: [{name: TZ, value: UTC}]"));
        assert!(cluster.settle(&held).has_changes());
        cluster.flags.restart = true;
        for pods in [2, 3] {
            assert_eq!((cluster.apply_all(&held).as_str(), cluster.pods_created), ("", pods));
            assert!(!cluster.settle(&held).has_changes() && cluster.pods_created == pods);
        }
    }
}

#[test]
fn restart_waits_for_the_window_and_now_holds_for_one_spec() {
    let spec = within(SUNDAY_NIGHT, "");
    let mut cluster = FakeCluster::running(&spec);
    cluster.flags.restart = true;
    assert_eq!((cluster.apply_all(&spec).as_str(), cluster.pods_created), ("", 1));
    cluster.clock = seconds("2027-01-03T01:00:00Z");
    cluster.settle(&spec);
    assert_eq!(cluster.pods_created, 2);

    cluster.clock += 86_400;
    cluster.flags.restart = false;
    cluster.flags.now = true;
    assert!(cluster.apply_all(&within(SUNDAY_NIGHT, FATAL)).contains("failed its rehearsal"));
    assert_eq!(cluster.settle(&within(SUNDAY_NIGHT, GOOD)).pod.decision, Decision::Wait);
    assert_eq!(
        (cluster.apply_all(&within(SUNDAY_NIGHT, GOOD)).as_str(), cluster.pods_created),
        ("", 3)
    );
}
