//! Pods made by another release, by the operator, or by hand.

use jenkube::{Action, Decision, Snapshot, Source, Verdict};
use serde_json::{Value, json};

use super::STRICT;
use crate::support::fake_cluster::FakeCluster;
use crate::support::*;

const RECORD: &str = "/metadata/annotations/jenkube.io~1intent";

/// As if an earlier release, whose default image was 2.400, had installed the minimal spec.
fn installed_by_an_earlier_release() -> FakeCluster {
    let mut cluster = FakeCluster::running(&bare(""));
    let pod = cluster
        .pod()
        .to_string()
        .replace("2.568.2-lts", "2.400")
        .replace(r#"\"pod\":\"sha256:"#, r#"\"pod\":\"sha256:0"#);
    *cluster.pod() = serde_json::from_str(&pod).unwrap();
    cluster
}

#[test]
fn an_upgrade_that_changes_a_default_is_pending_even_in_strict_mode() {
    let plan = installed_by_an_earlier_release().settle(&bare(STRICT));
    assert_eq!(verdicts(&plan), ["pending engine spec.containers[jenkins-master].image"]);
}

#[test]
fn after_an_upgrade_the_old_default_can_be_kept_and_the_new_one_chosen() {
    let cluster = installed_by_an_earlier_release();
    let with_image = |tag: &str| {
        let image = in_jenkins(&format!("image: 'docker.io/jenkins/jenkins:{tag}'"));
        verdicts(&cluster.plan(&bare(&image)))
    };
    assert_eq!(with_image("2.400"), [""; 0]);
    assert_eq!(
        with_image("2.568.2-lts"),
        ["recreate spec-changed spec.containers[jenkins-master].image"]
    );
}

#[test]
fn what_the_first_release_stored_still_opens() {
    let live = Source::new("live.json", fixture("formats/v1/live.json"));
    let spec = yaml(&fixture("formats/v1/spec.json"));
    let planned = plans(&spec, &Snapshot::from_live(&live));
    assert!(
        planned.diagnostics.iter().all(|found| found.code != "unreadable-record"),
        "{:#?}",
        planned.diagnostics
    );
    let plan = &planned.plans[0];
    assert_eq!(plan.pod.decision, Decision::Keep);
    assert!(
        plan.pod.differences.iter().all(|found| found.verdict == Verdict::Pending),
        "{:#?}",
        verdicts(plan)
    );

    // The stored loop guard says that a restart has been tried for a plugin.
    let no_plugins = Snapshot::from_live(&live).with_plugins(&Source::new("plugins.json", "[]"));
    assert_eq!(crate::support::plan(&spec, &no_plugins).pod.decision, Decision::Blocked);
}

#[test]
fn a_record_of_version_2_opens_and_tells_an_edit_of_a_hidden_value() {
    let live = Snapshot::from_live(&Source::new("live", fixture("formats/v2/stateful-set.json")));
    let spec = fixture("formats/v2/spec.yaml");
    let kept = plans(&spec, &live);
    assert!(kept.diagnostics.iter().all(|found| found.code != "unreadable-record"));
    assert_eq!(kept.plans[0].pod.decision, Decision::Keep);
    let edited = verdicts(&plan(spec.replace("not-in-the-record", "another"), &live));
    let expected =
        "recreate spec-changed spec.containers[jenkins-master].env[PROXY_PASSWORD].value";
    assert!(edited.contains(&expected.into()), "{edited:?}");
}

/// Each sample is what `apply` of release 0.1.0 left in a real API server.
#[test]
fn what_the_first_release_installed_keeps_running_with_the_new_defaults_pending() {
    for (name, spec) in fixtures("formats/v1/installed") {
        let live = Source::new("live", fixture(&format!("formats/v1/installed/{name}.json")));
        let spec = merged(&yaml(&spec), &yaml("metadata: {namespace: build}"));
        let plan = controlled(&spec, &Snapshot::from_live(&live));
        let verdicts = verdicts(&plan);
        assert_eq!(plan.pod.decision, Decision::Keep, "{name}");
        assert!(verdicts.iter().all(|it| it.starts_with("pending engine ")), "{verdicts:#?}");
        for field in ["command", "image", "env[JENKUBE_PLUGINS_DIGEST].value"] {
            assert!(
                verdicts
                    .contains(&format!("pending engine spec.containers[jenkins-master].{field}"))
            );
        }
        // One has a `--httpPort` that never reached Jenkins, so its Service must keep its target.
        let written = plan.steps.iter().filter(|step| !step.housekeeping);
        for step in written.filter(|step| !matches!(step.action, Action::RunScript { .. })) {
            let annotates_claim = matches!(&step.action, Action::Patch { patch, .. } if patch["spec"].is_null())
                && step.kind == "PersistentVolumeClaim";
            let is_harmless = ["ConfigMap", "Role", "Service"].contains(&&*step.kind);
            assert!(is_harmless || annotates_claim, "{name}");
            assert!(step.kind != "Service" || !json!(step).to_string().contains("8181"), "{name}");
        }
    }
}

/// That release took an empty list for the default.
#[test]
fn an_empty_list_of_base_plugins_restarts_nothing_that_the_first_release_installed() {
    let live = Source::new("live", fixture("formats/v1/installed/bare-pod.json"));
    let spec = yaml(&fixture("formats/v1/installed/bare-pod.yaml"));
    let spec =
        merged(&spec, &yaml("{metadata: {namespace: build}, spec: {master: {basePlugins: []}}}"));
    assert_eq!(controlled(&spec, &Snapshot::from_live(&live)).pod.decision, Decision::Keep);
}

#[test]
fn what_an_injector_added_is_still_foreign_after_an_upgrade() {
    let mut cluster = installed_by_an_earlier_release();
    cluster.tamper("spec: {containers: [{name: proxy, image: mesh}]}");
    assert_eq!(verdicts(&cluster.plan(&bare("")))[1], "tolerated foreign spec.containers[proxy]");
    let strict = cluster.plan(&bare(STRICT));
    assert_eq!(strict.pod.decision, Decision::Keep);
}

#[test]
fn an_unreadable_or_newer_record_warns_and_is_left_alone() {
    let unknown_field =
        r#"{"version":1,"defaults":[],"pod":"","spec":{"master":{"warpDrive":true}}}"#;
    for (record, cause) in [
        ("{", "not JSON"),
        (r#"{"version":3}"#, "newer"),
        (r#"{"version":1}"#, "shape"),
        (unknown_field, "warpDrive"),
    ] {
        let mut cluster = FakeCluster::running(&typical(""));
        *cluster.pod().pointer_mut(RECORD).unwrap() = record.into();
        let planned = plans(
            edited(&typical(STRICT), &in_jenkins("image: 'jenkins/jenkins:2.1'")),
            &cluster.snapshot(),
        );
        assert_eq!(
            verdicts(&planned.plans[0]),
            ["pending engine spec.containers[jenkins-master].image"]
        );
        assert_eq!(steps(&planned.plans[0]), [""; 0]);
        assert!(planned.diagnostics[0].message.contains(cause), "{:?}", planned.diagnostics);
    }
}

/// The Pod as the operator makes it: no record, no startup probe, no digest, and no `args`.
fn installed_by_the_operator(spec: &Value) -> FakeCluster {
    let mut cluster = FakeCluster::running(spec);
    cluster.remove("ConfigMap", "jenkube-state-ci");
    json::remove(cluster.pod(), RECORD);
    cluster.tamper(
        "spec: {containers: [{name: jenkins-master, startupProbe: \
         null, args: null, lifecycle: {}}]}",
    );
    cluster.pod()["spec"]["containers"][0]["env"]
        .as_array_mut()
        .unwrap()
        .retain(|variable| variable["name"] != "JENKUBE_PLUGINS_DIGEST");
    cluster
}

#[test]
fn taking_over_keeps_the_pod_and_stamps_it() {
    let spec = typical(&in_jenkins("args: [--never-rendered]"));
    let mut cluster = installed_by_the_operator(&spec);
    cluster.tamper(
        "spec: {containers: [{name: proxy, image: proxy}, {name: jenkins-master, \
         image: 'mirror.example.com/jenkins/jenkins:2.528.3-lts'}]}",
    );
    let plan = cluster.reconcile(&spec);
    assert_eq!(plan.pod.decision, Decision::Keep);
    let mut found = verdicts(&plan);
    found.retain(|verdict| {
        !verdict.starts_with("pending engine spec.containers[jenkins-master].startupProbe")
    });
    let expected = [
        "pending engine spec.containers[jenkins-master].args",
        "pending engine spec.containers[jenkins-master].env[JENKUBE_PLUGINS_DIGEST]",
        "tolerated foreign spec.containers[jenkins-master].image",
        "tolerated foreign spec.containers[proxy]",
    ];
    assert_eq!(found, expected);

    assert!(cluster.pod().pointer(RECORD).is_some());
    assert_eq!(
        (cluster.settle(&edited(&spec, STRICT)).pod.decision, cluster.pods_created),
        (Decision::Keep, 1)
    );
    cluster.settle(&edited(&spec, "master: {labels: {team: null}}"));
    assert_eq!(cluster.pods_created, 2);
}

#[test]
fn without_a_record_a_contradicted_value_is_an_edit() {
    let mut cluster = installed_by_the_operator(&typical(""));
    cluster.add_secret("s", &[]);
    cluster.add_config_map("c", "{}");
    for edit in [
        &*in_jenkins("image: 'jenkins/jenkins:2.1'"),
        &in_jenkins("image: 'mycorp/jenkins:2.528.3-lts'"),
        &in_jenkins("env: [{name: NEW, value: x}]"),
        &in_jenkins("resources: {limits: {memory: 8Gi}}"),
        "master: {labels: {team: other}}",
        "master: {tolerations: [{operator: Exists}]}",
        "groovyScripts: {secret: {name: s}, configurations: [{name: c}]}",
    ] {
        assert_eq!(cluster.plan(&typical(edit)).pod.decision, Decision::Recreate, "{edit}");
    }
}

#[test]
fn without_a_record_another_default_image_is_pending_before_and_after_the_stamp() {
    let spec = typical(&in_jenkins("image: null"));
    let mut cluster = installed_by_the_operator(&typical(""));
    let plan = cluster.settle(&spec);
    assert!(
        verdicts(&plan).contains(&"pending engine spec.containers[jenkins-master].image".into())
    );
    assert_eq!(cluster.pods_created, 1);
}

#[test]
fn an_edit_held_during_a_takeover_is_not_stamped_as_running() {
    let edit = typical(&in_jenkins("env: [{name: TZ, value: UTC}]"));
    let mut cluster = installed_by_the_operator(&typical(""));
    cluster.settle(&edited(&edit, "lifecycle: {ignore: {envs: [TZ]}}"));
    assert_eq!((cluster.pods_created, cluster.plan(&edit).pod.decision), (1, Decision::Recreate));
}

#[test]
fn the_pod_name_of_2019_is_found() {
    let mut old = installed_by_the_operator(&typical("")).pod().clone();
    old["metadata"]["name"] = json!("jenkins-operator-ci");
    let live = Snapshot::from_live(&source(old)[0]);
    assert_eq!(plan(typical(""), &live).pod.decision, Decision::Keep);
    let steps = steps(&plan(typical("master: {labels: {team: other}}"), &live));
    assert_eq!(
        steps,
        ["delete Pod jenkins-operator-ci", "wait Pod jenkins-operator-ci", "create Pod jenkins-ci"]
    );
}

#[test]
fn a_base_plugin_that_an_upgrade_adds_is_pending() {
    let mut cluster = FakeCluster::running(&typical(""));
    let record = cluster.pod().pointer_mut(RECORD).unwrap();
    *record = record.as_str().unwrap().replace(r#"{"name":"job-dsl"},"#, "").into();
    cluster.broken_plugins.push("job-dsl");
    let plan = cluster.settle(&typical(""));
    assert_eq!(
        (verdicts(&plan), cluster.pods_created),
        (vec!["pending engine plugins[job-dsl]".into()], 1)
    );
}

/// A slot that went away would turn the default in every stored record into an edit.
#[test]
fn every_released_slot_is_still_filled() {
    let spec = bare("master: {containers: [{name: jenkins-master}, {name: side, image: a}]}");
    let record = yaml(find(&manifests(spec), "Pod", "").pointer(RECORD).unwrap().as_str().unwrap());
    let released = "master.basePlugins master.latestPlugins side.imagePullPolicy side.resources jenkins-master.image
        jenkins-master.imagePullPolicy jenkins-master.command jenkins-master.resources jenkins-master.livenessProbe
        jenkins-master.readinessProbe jenkins-master.JAVA_OPTS jenkins-master.JENKINS_HOME";
    for slot in released.split_whitespace() {
        assert!(json::items(&record["defaults"]).contains(&json!(slot)), "{slot}");
    }
}

#[test]
fn the_2019_pod_of_one_jenkins_is_not_the_pod_of_another() {
    let mut old = installed_by_the_operator(&typical("")).pod().clone();
    old["metadata"]["name"] = json!("jenkins-operator-ci");
    let other = merged(&typical(""), &yaml("metadata: {name: operator-ci}"));
    assert_eq!(plan(other, &Snapshot::from_objects(vec![old])).pod.decision, Decision::Create);
}
