//! Edits that give Jenkins another folder, or hide a part of its home.

use jenkube::reconcile::{Consent, Goal, Outcome};
use jenkube::{Decision, Loss, Plan};
use serde_json::Value;

use crate::backups::with_sidecar;
use crate::support::fake_cluster::{FakeCluster, Fault};
use crate::support::json::name;
use crate::support::*;

const CLAIM: &str = "jenkins-operator-home-ci";
const JOBS_VOLUME: &str = "master: {volumes: [{name: jobs, emptyDir: {}}], containers: [
    {name: jenkins-master, volumeMounts: [{name: jobs, mountPath: /var/lib/jenkins/jobs}]}]}";

fn on(claim: &str) -> Value {
    unrehearsed(&by_default(&format!("persistence: {{existingClaim: {claim}}}")))
}

fn default_home() -> Value {
    unrehearsed(&by_default(""))
}

/// It has build 1, a stored resource, and an empty claim `b` beside it.
fn with_a_build(spec: &Value) -> FakeCluster {
    let mut cluster = FakeCluster::with(Vec::new());
    cluster.create(spec).unwrap();
    cluster.add_claim("b");
    cluster.settle(spec);
    cluster.home().insert(1);
    cluster
}

/// Applies `spec` with consent to all but a loss of the home, and returns the plan that has more.
fn question(cluster: &mut FakeCluster, spec: &Value) -> Plan {
    let first = plan_for(Goal::APPLY, spec, &cluster.snapshot());
    let agreed = first.at_stake().into_iter().filter(|it| !it.contains('/')).map(str::to_owned);
    match cluster.try_apply(spec, Consent::Only(agreed.collect()), Fault::default()) {
        Some(Ok(Outcome::NeedsConsent(mut asked))) => asked.plans.remove(0),
        other => panic!("{other:?}"),
    }
}

/// Lets the controller run into its refusal, and then runs the command that this gives.
fn accept(cluster: &mut FakeCluster, spec: &Value, code: &str) {
    cluster.edit(spec);
    let problem = cluster.settle(spec).pod.problem.unwrap();
    assert_eq!(problem.code, code);
    let (_, token) =
        problem.help.split_once("annotate --overwrite jenkins ci jenkube.io/accept=").unwrap();
    cluster.object("Jenkins", "ci")["metadata"]["annotations"]["jenkube.io/accept"] =
        token.trim_end_matches('`').into();
    assert_eq!(cluster.settle(spec).pod.decision, Decision::Keep);
}

#[test]
fn reverting_a_move_brings_the_newer_history_and_keeps_the_older() {
    let mut cluster = with_a_build(&default_home());
    assert_eq!(cluster.apply_all(&on("b")), "");
    *cluster.home() = [2].into();
    let mut controlled = cluster.clone();

    let notes = question(&mut cluster, &default_home()).notes.concat();
    assert!(notes.contains("holds an older home") && notes.contains(".jenkube-kept"), "{notes}");
    assert_eq!(cluster.sidecar.homes[CLAIM], [1].into());
    cluster.clock += 60;
    assert_eq!(cluster.apply_all(&default_home()), "");
    accept(&mut controlled, &default_home(), "claim-occupied");
    for mut cluster in [cluster, controlled] {
        assert_eq!(cluster.sidecar.homes[CLAIM], [2].into());
        assert_eq!(cluster.folder(CLAIM).kept, [1].into());
    }
}

#[test]
fn a_copy_that_was_given_up_is_brought_up_to_date_before_jenkins_starts_on_it() {
    for first in [default_home(), unrehearsed(&typical(""))] {
        let mut cluster = with_a_build(&first);
        cluster.running_builds = 1;
        (0..8).for_each(|_| drop(cluster.reconcile(&on("b"))));
        assert_eq!(cluster.sidecar.homes["b"], [1].into());
        cluster.running_builds = 0;
        cluster.settle(&edited(&first, "master: {labels: {team: other}}"));
        *cluster.home() = [2].into();
        cluster.settle(&on("b"));
        assert_eq!(*cluster.home(), [2].into());
    }
}

#[test]
fn a_home_is_carried_over_from_a_claim_that_no_pod_mounts() {
    let stops: [fn(&mut FakeCluster); 3] = [
        |cluster| {
            let workload = cluster.object("StatefulSet", "jenkins-ci").clone();
            cluster.scale(&workload, 0);
        },
        |cluster| drop(cluster.round(Goal::Delete, &on("b"))),
        |cluster| {
            cluster.remove("StatefulSet", "jenkins-ci");
            cluster.remove("ConfigMap", "jenkube-state-ci");
        },
    ];
    for stop in stops {
        let mut cluster = with_a_build(&on("b"));
        stop(&mut cluster);
        (0..4).for_each(|_| cluster.tick());
        assert!(cluster.each().all(|it| it["kind"] != "Pod"));
        assert_eq!(cluster.apply_all(&default_home()), "");
        assert_eq!(cluster.sidecar.homes[CLAIM], [1].into());
    }
}

#[test]
fn a_home_moves_between_the_folders_of_one_claim() {
    for access in ["ReadWriteOnce", "ReadWriteOncePod"] {
        let in_folder = |folder: &str| {
            let persistence =
                format!("persistence: {{subPath: '{folder}', accessModes: [{access}]}}");
            edited(&default_home(), &persistence)
        };
        let mut cluster = with_a_build(&in_folder(""));
        for (build, folder) in [(2, "home"), (3, "other/home"), (4, "")] {
            assert_eq!(cluster.apply_all(&in_folder(folder)), "");
            assert_eq!(Vec::from_iter(cluster.home().clone()), Vec::from_iter(1..build));
            cluster.home().insert(build);
        }
    }
}

#[test]
fn a_container_that_mounts_the_home_sees_the_folder_that_jenkins_sees() {
    let mounts = "volumeMounts: [{name: jenkins-home, mountPath: /a},
        {name: jenkins-home, mountPath: /b, subPath: .}]";
    let spec = by_default(&format!(
        "{{persistence: {{subPath: home}}, master: {{containers: [{{name: other, image: a, {mounts}}}],
           initContainers: [{{name: first, image: a, {mounts}}}]}}}}"
    ));
    let rendered = manifests(spec);
    let pod = &find(&rendered, "StatefulSet", "")["spec"]["template"]["spec"];
    for container in [&pod["containers"][1], &pod["initContainers"][0]] {
        let mounts = &container["volumeMounts"];
        assert_eq!([&mounts[0]["subPath"], &mounts[1]["subPath"]], ["home", "."]);
    }
}

#[test]
fn taking_an_existing_claim_out_of_a_spec_with_backups_carries_the_home_to_the_default_claim() {
    let mut cluster = with_a_build(&with_sidecar(&on("b")));
    cluster.settle(&with_sidecar(&default_home()));
    assert_eq!(cluster.sidecar.homes[CLAIM], [1].into());
    cluster.home().insert(2);
    cluster.clock += 60;
    cluster.settle(&with_sidecar(&default_home()));
    assert!(cluster.sidecar.restores.is_empty());
    assert_eq!(cluster.sidecar.completed.last().unwrap().1, [1, 2].into());
}

#[test]
fn a_volume_that_hides_history_is_a_loss_and_any_other_is_none() {
    let mounting = |path: &str, source: &str| {
        let edit = JOBS_VOLUME.replace("/jobs}", &format!("/{path}}}"));
        edited(&default_home(), &edit.replace("emptyDir: {}", source))
    };
    let claim = "persistentVolumeClaim: {claimName: b}";
    for (path, source, when_added, when_removed) in [
        ("jobs", "emptyDir: {}", true, true),
        ("jobs/", claim, true, true),
        ("jobs/a/builds", claim, true, true),
        ("secrets", "secret: {secretName: a}", true, true),
        ("audit", claim, false, true),
        ("workspace", claim, false, false),
        (".m2", claim, false, false),
        ("casc", "configMap: {name: a}", false, false),
        ("jobs-archive", "emptyDir: {}", false, false),
    ] {
        let with = mounting(path, source);
        let loses = |from: &Value, to| plan(to, &earlier(from)).pod.loses.contains(&Loss::Home);
        let found = (loses(&default_home(), &with), loses(&with, &default_home()));
        assert_eq!(found, (when_added, when_removed), "{path} {source}");
    }

    let with = mounting("jobs", claim);
    let moved = |spec| edited(spec, &in_jenkins("env: [{name: JENKINS_HOME, value: /data}]"));
    assert!(plan(moved(&with), &earlier(&with)).pod.loses.contains(&Loss::Home));
    assert_eq!(plan(moved(&default_home()), &earlier(default_home())).pod.loses.len(), 1);
    accept(&mut with_a_build(&default_home()), &with, "home-hidden");
}

#[test]
fn a_claim_that_is_gone_is_not_made_again_without_consent() {
    let mut cluster = with_a_build(&default_home());
    cluster.remove("Pod", "jenkins-ci-0");
    cluster.remove("PersistentVolumeClaim", CLAIM);
    (0..3).for_each(|_| cluster.tick());
    assert_eq!(question(&mut cluster, &default_home()).pod.loses, [Loss::Home]);
    accept(&mut cluster, &default_home(), "home-lost");

    // The same annotation does not agree to the next loss.
    cluster.remove("Pod", "jenkins-ci-0");
    cluster.remove("PersistentVolumeClaim", CLAIM);
    assert_eq!(cluster.settle(&default_home()).pod.decision, Decision::Blocked);
}

#[test]
fn a_claim_that_was_restored_under_another_uid_is_known_by_its_home() {
    let mut cluster = with_a_build(&default_home());
    cluster.round(Goal::Delete, &default_home());
    (0..4).for_each(|_| cluster.tick());
    cluster.object("PersistentVolumeClaim", CLAIM)["metadata"]["uid"] = "restored".into();
    assert_eq!(cluster.settle(&default_home()).pod.decision, Decision::Keep);
    assert_eq!(*cluster.home(), [1].into());
}

#[test]
fn the_downgrade_guard_goes_by_the_home_that_jenkins_is_going_to_start_on() {
    let with_image =
        |spec: &Value, tag| edited(spec, &in_jenkins(&format!("image: 'jenkins/jenkins:{tag}'")));
    for (written_by, tag, refusal) in [
        (Some("2.235.5"), "2.235.5", None),
        (Some("2.300"), "2.249.3", Some("older than 2.300")),
        (None, "2.235.5", Some("older than 2.249.3")),
    ] {
        let mut cluster = with_a_build(&with_image(&default_home(), "2.249.3"));
        if let Some(version) = written_by {
            cluster.sidecar.homes.insert("b".into(), [9].into());
            cluster.folder("b").facts.insert("written-by".into(), vec![version.into()]);
        }
        let error = cluster.apply_all(&with_image(&on("b"), tag));
        assert!(refusal.map_or(error.is_empty(), |words| error.contains(words)), "{error}");
        assert_eq!(*cluster.home(), [if refusal.is_some() { 1 } else { 9 }].into());
    }
}

#[test]
fn a_home_is_found_on_a_volume_of_any_name() {
    let mut cluster = with_a_build(&unrehearsed(&typical("")));
    let pod = &mut cluster.pod()["spec"];
    pod["containers"][0]["volumeMounts"][0]["name"] = "data".into();
    pod["volumes"][0]["name"] = "data".into();
    cluster.settle(&on("b"));
    assert_eq!(cluster.sidecar.homes["b"], [1].into());
}

#[test]
fn what_jenkins_saves_until_it_stops_reaches_the_new_claim() {
    for workload in ["Pod", "StatefulSet", "Deployment"] {
        let with = |spec: Value| edited(&spec, &format!("workload: {workload}"));
        let mut cluster = with_a_build(&with(default_home()));
        let mut saved = vec![1];
        while cluster.pods_created == 1 {
            cluster.reconcile(&with(on("b")));
            if cluster.each().any(|it| name(it).starts_with("jenkins-ci") && it["kind"] == "Pod")
                && cluster.pods_created == 1
            {
                saved.push(saved.len() as u32 + 1);
                cluster.home().extend(saved.last());
            }
            assert!(cluster.clock < 1_700_001_000, "the move does not end");
        }
        assert_eq!(Vec::from_iter(cluster.sidecar.homes["b"].clone()), saved, "{workload}");
        assert_eq!(cluster.pauses, 0);
    }
    let mut cluster = with_a_build(&unrehearsed(&typical("")));
    cluster.settle(&on("b"));
    assert_eq!(cluster.pauses, 1);
}

#[test]
fn a_claim_that_binds_at_first_use_is_bound_where_jenkins_has_room() {
    let resources = "resources: {requests: {memory: 9Gi}, limits: {memory: 9Gi}}";
    let large = edited(&by_default(""), &in_jenkins(resources));
    let copy_pod = |spec: &Value| {
        let mut cluster = FakeCluster::running(&typical(""));
        cluster.lacks_default_class = true;
        let is_it = |it: &&Value| name(it) == "jenkube-copy-ci";
        let found = (0..20).find_map(|_| {
            cluster.reconcile(spec);
            cluster.each().find(is_it).cloned()
        });
        found.unwrap()["spec"].clone()
    };
    assert_eq!(copy_pod(&large)["containers"][0]["resources"]["requests"]["memory"], "9Gi");
    // Without a rehearsal, only the old Jenkins' node is known to have had room.
    let small = copy_pod(&unrehearsed(&large));
    assert_eq!(small["containers"][0]["resources"]["requests"]["memory"], "64Mi");
    assert!(small["affinity"].to_string().contains(r#""values":["node"]"#), "{small}");
}

#[test]
fn allowing_a_downgrade_goes_back_to_the_older_home_as_a_named_loss() {
    let mut cluster = with_a_build(&default_home());
    assert_eq!(cluster.apply_all(&on("b")), "");
    cluster.home().clear();
    let back = edited(&default_home(), "lifecycle: {allowDowngrade: true}");
    assert!(question(&mut cluster, &back).pod.loses.contains(&Loss::Home));
    cluster.clock += 60;
    assert_eq!(cluster.apply_all(&back), "");
    assert_eq!(*cluster.home(), [1].into());
}

#[test]
fn jenkins_is_never_started_on_a_claim_that_has_only_stray_files() {
    let mut cluster = with_a_build(&default_home());
    cluster.sidecar.homes.insert("b".into(), [].into());
    cluster.folder("b").stray = Some("notes.txt");
    assert!(cluster.plan(&on("b")).notes.concat().contains("Nothing has looked into the claim b"));
    let error = cluster.apply_all(&on("b"));
    assert!(error.contains("holds `notes.txt` and no Jenkins home"), "{error}");
    assert!(cluster.pods_created == 1 && cluster.try_build(2));
}

#[test]
fn a_copy_that_fails_after_the_stop_says_so_and_has_two_ways_out() {
    let mut cluster = with_a_build(&default_home());
    cluster.round(Goal::Delete, &default_home());
    (0..4).for_each(|_| cluster.tick());
    cluster.copy_failure = Some("Input/output error");
    assert!(cluster.apply_all(&on("b")).contains("jenkube.io/home=none"));
    let health = plan_for(Goal::APPLY, on("b"), &cluster.snapshot()).health.unwrap();
    assert!(health.outstanding.concat().contains("Input/output error"), "{health:?}");
    cluster.clock += 60;

    let mut taken_back = cluster.clone();
    assert_eq!(taken_back.apply_all(&default_home()), "");
    assert_eq!(*taken_back.home(), [1].into());

    let secret = cluster.object("Secret", "jenkins-operator-credentials-ci");
    secret["metadata"]["annotations"]["jenkube.io/home"] = "none".into();
    assert_eq!(cluster.apply_all(&edited(&on("b"), "lifecycle: {allowDowngrade: true}")), "");
}

#[test]
fn leaving_a_claim_that_is_being_deleted_with_no_pod_to_read_it_is_a_loss() {
    let mut cluster = with_a_build(&default_home());
    cluster.remove("StatefulSet", "jenkins-ci");
    cluster.remove("Pod", "jenkins-ci-0");
    cluster.object("PersistentVolumeClaim", CLAIM)["metadata"]["deletionTimestamp"] =
        cluster.now().into();
    assert_eq!(plan_for(Goal::APPLY, on("b"), &cluster.snapshot()).pod.loses, [Loss::Home]);
    assert_eq!(cluster.plan(&on("b")).pod.problem.unwrap().code, "home-lost");
}
