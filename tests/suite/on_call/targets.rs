//! Choosing Jenkins from an input, and finding them in a cluster.

use jenkube::reconcile::{self, Address, Goal, Installed, Round, Selector};
use jenkube::{Options, Plan, Stage};

use super::controlled_cluster;
use crate::support::fake_cluster::{FakeCluster, Fault, Simulator, drive};
use crate::support::*;

const FLEET: &str = "
{apiVersion: jenkins.io/v1alpha2, kind: Jenkins, metadata: {name: ci, namespace: prod, labels: {team: pay}},
 spec: {lifecycle: {follows: {jenkins: test/ci}}}}
---
{apiVersion: jenkins.io/v1alpha2, kind: Jenkins, metadata: {name: ci, namespace: test},
 spec: {lifecycle: {follows: {jenkins: dev/ci}}}}
---
{apiVersion: jenkins.io/v1alpha2, kind: Jenkins, metadata: {name: ci, namespace: dev, labels: {team: pay}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: prod}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: of-prod, namespace: prod}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: of-dev, namespace: dev}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: shared, namespace: tools}}
";

#[test]
fn a_namespace_and_labels_choose_from_a_file_and_leaders_come_first() {
    let sources = source(FLEET);
    let select = |fields: &str, labels: &str| {
        reconcile::select(&sources, &options(fields), &labels.parse().unwrap_or_default())
    };
    let chosen = |fields, labels| {
        Vec::from_iter(select(fields, labels).targets.iter().map(|it| it.namespace().to_owned()))
    };
    assert_eq!(chosen("{}", ""), ["dev", "test", "prod"]);
    assert_eq!(chosen("namespace: test", ""), ["test"]);
    assert_eq!(chosen("{}", "team=pay"), ["dev", "prod"]);
    assert_eq!(chosen("namespace: test", "team=pay"), [""; 0]);

    let planned = select("namespace: dev", "").targets[0].plan(&Default::default(), Goal::APPLY);
    let steps = steps(&planned.plans[0]);
    assert_eq!(
        steps[..3],
        ["create ConfigMap of-dev", "create ConfigMap shared", "wait ConfigMap shared"]
    );

    let only = source(by_default(""));
    let mistaken = reconcile::select(&only, &options("namespace: other"), &Selector::default());
    assert_eq!(mistaken.diagnostics[0].code, "namespace-mismatch");
}

fn found(cluster: &mut FakeCluster, labels: &str) -> Vec<Installed> {
    let simulator = Simulator::new(cluster, Fault::default());
    drive(reconcile::installed(&simulator, None, None, &labels.parse().unwrap_or_default()))
        .unwrap()
        .unwrap()
}

/// What `status` finds by name, and whether it could compare that with a spec.
fn by_name(cluster: &mut FakeCluster) -> (Plan, bool) {
    let installed = found(cluster, "").remove(0);
    let target = installed.target_to_look_at(&Options::default()).unwrap();
    let simulator = Simulator::new(cluster, Fault::default());
    let preview =
        drive(Round::new(&simulator, &target, Goal::APPLY).glance(None)).unwrap().unwrap();
    (preview.plan().clone(), target.knows_the_spec())
}

fn summary((plan, knows_spec): (Plan, bool)) -> (Stage, Vec<&'static str>, bool, bool) {
    let health = plan.health.as_ref().unwrap();
    (health.stage, health.causes.iter().map(|it| it.code).collect(), plan.has_changes(), knows_spec)
}

#[test]
fn a_jenkins_is_found_by_its_labels_without_the_crd_and_not_after_its_deletion() {
    let mut spec = by_default("");
    spec["metadata"]["labels"] = yaml("team: pay");
    let mut cluster = FakeCluster::running(&spec);
    assert_eq!(["team=pay", "team=web"].map(|it| found(&mut cluster, it).len()), [1, 0]);
    assert_eq!(summary(by_name(&mut cluster)), (Stage::Ready, vec![], false, true));
    for _ in 0..4 {
        cluster.round(Goal::Delete, &spec);
        cluster.tick();
    }
    assert!(found(&mut cluster, "").is_empty());
}

#[test]
fn without_a_stored_spec_the_status_is_true_and_nothing_can_be_applied() {
    let mut cluster = FakeCluster::with(Vec::new());
    manifests(by_default("service: {name: own, port: 80}"))
        .iter()
        .for_each(|it| cluster.create(it).unwrap());
    (0..4).for_each(|_| cluster.tick());
    cluster.is_open = true;
    assert_eq!(summary(by_name(&mut cluster)), (Stage::Stuck, vec!["jenkins-open"], false, false));
    assert!(found(&mut cluster, "")[0].target(&Options::default()).is_err());
}

#[test]
fn the_spec_from_before_an_edit_is_not_compared_with_the_new_pod_nor_applied() {
    let mut cluster = FakeCluster::running(&by_default(""));
    let edit = unrehearsed(&by_default(&in_jenkins("env: [{name: EDIT, value: a}]")));
    while cluster.pods_created < 2 {
        cluster.reconcile(&edit);
    }
    assert_eq!(summary(by_name(&mut cluster)), (Stage::Starting, vec![], false, false));
    assert!(found(&mut cluster, "")[0].current_target(&Options::default()).is_err());
}

#[test]
fn by_name_a_jenkins_has_the_spec_and_the_flags_that_were_applied_last_while_its_restart_waits() {
    let mut cluster = FakeCluster::running(&by_default(""));
    let mut edit = edited(
        &by_default(&in_jenkins("env: [{name: EDIT, value: a}]")),
        "{service: {port: 9090}, lifecycle: {maintenanceWindows: [{days: [Sunday], start: '02:00', end: '02:01'}]}}",
    );
    edit["metadata"]["labels"] = yaml("tier: prod");
    (0..4).for_each(|_| drop(cluster.reconcile(&edit)));
    let (plan, knows_spec) = by_name(&mut cluster);
    assert_eq!((changes(&plan), knows_spec), (changes(&cluster.plan(&edit)), true));
    assert_eq!(plan.health.unwrap().pending.unwrap(), "restart Sun 02:00");
    assert_eq!((found(&mut cluster, "tier=prod").len(), cluster.pods_created), (1, 1));

    cluster.settle(&by_default(""));
    assert_eq!(summary(by_name(&mut cluster)), (Stage::Ready, vec![], false, true));
    assert!(found(&mut cluster, "tier=prod").is_empty());
}

#[test]
fn a_jenkins_that_is_stopping_is_not_started_by_name() {
    let mut cluster = FakeCluster::running(&by_default(""));
    let is_stopping = (0..5).any(|_| {
        cluster.reconcile(&by_default("stopped: true"));
        cluster.pod()["metadata"]["deletionTimestamp"].is_string()
    });
    assert!(is_stopping);
    assert!(found(&mut cluster, "")[0].current_target(&Options::default()).unwrap().is_stopped());
}

#[test]
fn objects_that_only_another_jenkins_of_the_namespace_names_are_left_out() {
    let own = |name: &str| {
        format!(
            "{{apiVersion: jenkins.io/v1alpha2, kind: Jenkins, metadata: {{name: {name}, labels: {{tier: {name}}}}},
              spec: {{groovyScripts: {{configurations: [{{name: of-{name}}}, {{name: shared}}]}}}}}}\n---\n\
             {{apiVersion: v1, kind: ConfigMap, metadata: {{name: of-{name}}}}}\n---\n"
        )
    };
    let shared = "{apiVersion: v1, kind: ConfigMap, metadata: {name: shared}}";
    let sources = source(own("dev") + &own("prod") + shared);
    let chosen = reconcile::select(&sources, &Options::default(), &"tier=dev".parse().unwrap());
    let planned = chosen.targets[0].plan(&Default::default(), Goal::APPLY);
    assert_eq!(
        steps(&planned.plans[0])[..3],
        ["create ConfigMap of-dev", "create ConfigMap shared", "wait ConfigMap shared"]
    );
}

#[test]
fn an_invalid_resource_is_a_problem_and_a_stop_is_remembered_without_one() {
    let mut cluster = controlled_cluster(&by_default(""));
    cluster.edit(&by_default("service: {port: -1}"));
    assert_eq!(summary(by_name(&mut cluster)), (Stage::Ready, vec!["invalid-spec"], true, false));

    let mut cluster = FakeCluster::running(&by_default("workload: Pod"));
    cluster.settle(&by_default("{workload: Pod, stopped: true}"));
    assert_eq!(summary(by_name(&mut cluster)), (Stage::Stopped, vec![], false, true));
}

#[test]
fn a_command_in_a_message_gets_the_jenkins_and_the_cluster_once() {
    let mut address = Address::by_name("prod", "ci");
    (address.spec, address.cluster_flags) = ("fleet/".into(), " --context=a".into());
    let completed = address.complete(
        "`jenkube apply --now`, `jenkube backup now`, `jenkube history ci -n prod`, `kubectl logs a`, `jenkube run`, `spec.url`, jenkube status",
    );
    assert_eq!(
        completed,
        "`jenkube apply fleet/ -n prod --now --context=a`, `jenkube backup now ci -n prod --context=a`, \
         `jenkube history ci -n prod --context=a`, `kubectl -n prod logs a --context=a`, `jenkube run`, `spec.url`, jenkube status"
    );
    assert_eq!(address.complete(&completed), completed);
}
