//! `lifecycle.rollbackTo`, the gate `checkpoint`, and the edit that `jenkube rollback` makes.

use jenkube::reconcile::{self, Goal, Rollback, Round, Tasks};
use jenkube::{Decision, Loss, Options, Plan, Source};
use serde_json::Value;

use crate::support::fake_cluster::{FakeCluster, Fault, Simulator, drive};
use crate::support::*;

const HOME: &str = "jenkins-operator-home-ci";

fn spec(version: &str, rest: &str) -> Value {
    edited(&by_default(&in_jenkins(&format!("image: 'jenkins/jenkins:{version}'"))), rest)
}

fn back_to(version: &str, checkpoint: &str) -> Value {
    spec(version, &format!("lifecycle: {{rollbackTo: '{checkpoint}'}}"))
}

fn upgraded() -> (FakeCluster, String) {
    let mut cluster = FakeCluster::running(&spec("2.500", ""));
    assert_eq!(cluster.apply_all(&spec("2.600", "")), "");
    let checkpoint = cluster.folder(HOME).checkpoints[0].0.clone();
    (cluster, checkpoint)
}

fn preview(cluster: &mut FakeCluster, resource: &Value) -> Plan {
    let sources = source(resource);
    let target = reconcile::targets(&sources, &Options::default()).targets.remove(0);
    let simulator = Simulator::new(cluster, Fault::default());
    drive(Round::new(&simulator, &target, Goal::APPLY).preview())
        .unwrap()
        .unwrap()
        .plans
        .plans
        .remove(0)
}

fn refusal(cluster: &mut FakeCluster, resource: &Value) -> String {
    let pod = cluster.pod().clone();
    let error = cluster.apply_all(resource);
    assert_eq!(*cluster.pod(), pod);
    error
}

#[test]
fn a_rollback_names_what_goes_restarts_once_and_may_stay_or_leave() {
    let (mut cluster, checkpoint) = upgraded();
    assert!(refusal(&mut cluster, &spec("2.500", "")).contains("[downgrade]"));
    assert!(
        refusal(&mut cluster, &back_to("2.500", "20200101-000000")).contains("[no-checkpoint]")
    );
    assert!(
        refusal(&mut cluster, &back_to("2.400", &checkpoint))
            .contains("which wrote the checkpoint")
    );

    let back = back_to("2.500", &checkpoint);
    let plan = preview(&mut cluster, &back);
    assert_eq!(plan.pod.loses, [Loss::RunningBuilds, Loss::NewerSettings]);
    assert!(
        plan.notes.contains(&"The changes to these files go: config.xml.".into()),
        "{:?}",
        plan.notes
    );
    let (pods, rehearsals) = (cluster.pods_created, cluster.rehearsals);
    assert_eq!(cluster.apply_all(&back), "");
    assert_eq!((cluster.pods_created, cluster.rehearsals), (pods + 1, rehearsals));
    for settled in [&back, &spec("2.500", "")] {
        assert_eq!(cluster.apply_all(settled), "");
        assert!(cluster.pods_created == pods + 1 && !cluster.plan(settled).has_changes());
    }

    assert_eq!(cluster.apply_all(&spec("2.600", "")), "");
    assert!(refusal(&mut cluster, &back).contains(&format!("write `{checkpoint}.2`")));
    assert_eq!(cluster.apply_all(&back_to("2.500", &format!("{checkpoint}.2"))), "");
}

#[test]
fn a_full_disk_stops_an_upgrade_before_jenkins_stops_and_no_other_edit() {
    let mut cluster = FakeCluster::running(&spec("2.500", ""));
    cluster.folder(HOME).is_full = true;
    for upgrade in [spec("2.600", ""), spec("2.500", "master: {plugins: [{name: more}]}")] {
        assert!(refusal(&mut cluster, &upgrade).contains("[checkpoint-too-large]"));
    }
    assert_eq!(cluster.apply_all(&spec("2.500", "master: {priorityClassName: builds}")), "");
}

#[test]
fn manifests_roll_for_a_rollback() {
    let options = options("appliedWith: manifests");
    let planned =
        plans_with(&options, back_to("2.500", "20260102-030405"), &earlier(spec("2.500", "")));
    let pod = &planned.plans[0].pod;
    assert!(
        pod.decision == Decision::Recreate && pod.loses.contains(&Loss::NewerSettings),
        "{pod:?}"
    );
}

fn rollback(cluster: &mut FakeCluster, text: &str) -> Result<Rollback, String> {
    let sources = [Source::new("ci.yaml", text)];
    let target = reconcile::targets(&sources, &Options::default()).targets.remove(0);
    let simulator = Simulator::new(cluster, Fault::default());
    let mut tasks = Tasks::new(&simulator, &target);
    drive(tasks.rollback(&sources[0], None, |_| {})).unwrap().map_err(|error| error.to_string())
}

#[test]
fn the_edit_changes_only_the_image_and_the_plugins_of_the_users_text() {
    let file = |master: &str| {
        format!(
            "# Ours.\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: other}}\n---\napiVersion: jenkins.io/v1alpha2\nkind: Jenkins\n\
             metadata: {{name: ci, namespace: build}}\nspec:\n  master:\n{master}    # The class.\n    priorityClassName: builds\n"
        )
    };
    let old = file(
        "    containers: [{name: jenkins-master, image: 'jenkins/jenkins:2.500'}]\n    plugins: ['a:1']\n",
    );
    for new in [
        "",
        "    plugins: ['a:2', b]  # Pinned.\n",
        "    containers:\n      - name: jenkins-master\n        image: jenkins/jenkins:2.600\n    plugins:\n      - name: a\n        version: \"2\"\n      - b\n",
        "    plugins:  # Pinned.\n    - {name: a, version: '2'}\n    - b\n",
        "    plugins:\n    - a:2\n    - b:1\n    latestPlugins: false\n",
    ] {
        for new in [file(new), file(new).replace('\n', "\r\n")] {
            let resource = |text: &str| {
                jenkube::convert(&source(text), &Options::default()).manifests.remove(1)
            };
            let mut cluster = FakeCluster::running(&resource(&old));
            assert!(rollback(&mut cluster, &old).unwrap_err().contains("has no checkpoint"));
            assert_eq!(cluster.apply_all(&resource(&new)), "");
            let way = rollback(&mut cluster, &new).unwrap();
            let text = way.text.unwrap_or_else(|| panic!("{new}"));
            assert!(text.starts_with("# Ours.") && text.contains("# The class."), "{text}");
            let expected = edited(
                &resource(&old),
                &format!("lifecycle: {{rollbackTo: '{}'}}", way.checkpoint.name),
            );
            assert_eq!(
                plan(resource(&text), &earlier(expected)).pod.decision,
                Decision::Keep,
                "{text}"
            );
            assert_eq!(way.manager, None);
            cluster.object("StatefulSet", "jenkins-ci")["metadata"]["annotations"]["meta.helm.sh/release-name"] =
                "ci".into();
            assert_eq!(rollback(&mut cluster, &new).unwrap().manager, Some("Helm"));
        }
    }
}

#[test]
fn rollback_passes_over_a_checkpoint_of_the_release_that_runs() {
    let (mut cluster, first) = upgraded();
    cluster.clock += 60;
    assert_eq!(cluster.apply_all(&spec("2.700", "")), "");
    let second = rollback(&mut cluster, &spec("2.700", "").to_string()).unwrap().checkpoint.name;
    assert_ne!(second, first);
    let back = back_to("2.600", &second);
    assert_eq!(cluster.apply_all(&back), "");
    assert_eq!(rollback(&mut cluster, &back.to_string()).unwrap().checkpoint.name, first);
}

#[test]
fn rollback_refuses_a_tag_that_has_moved() {
    let floating = spec("lts", "");
    let mut cluster = FakeCluster::running(&floating);
    let home = cluster.folder(HOME);
    home.checkpoints.push(("20260102-030405".into(), home.started_with.clone()));
    home.facts.insert("written-by".into(), vec!["2.600".into()]);
    let error = rollback(&mut cluster, &floating.to_string()).unwrap_err();
    assert!(
        error.contains("jenkins/jenkins:lts has moved") && error.contains("to 2.600"),
        "{error}"
    );
}
