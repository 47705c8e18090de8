//! A home of real files, copied to its claim by the real scripts through the API server.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use jenkube_testbed::wait_until;
use serde_json::{Value, json};

use crate::world::*;
use jenkube_testbed::home_files::{FILL, LIST};

fn run_in(folder: &Path, script: &str) -> String {
    let ran = Command::new("bash").args(["-euc", script]).current_dir(folder).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    String::from_utf8_lossy(&ran.stdout).into()
}

pub(crate) fn home(world: &World) -> PathBuf {
    world.kubelet.home(&world.kubelet.started("build").pop().unwrap())
}

/// Writes files to the newest Pod's home, and returns a list of them with their checksums.
pub(crate) fn fill_home(world: &World) -> String {
    run_in(&home(world), FILL);
    list_home(world)
}

pub(crate) fn list_home(world: &World) -> String {
    run_in(&home(world), LIST)
}

#[track_caller]
pub(crate) fn assert_home_on_claim(world: &World, claim: &str, files: &str) {
    assert_eq!(home(world), world.kubelet.claim("build", claim));
    assert_same_home(world, files);
}

#[track_caller]
pub(crate) fn assert_same_home(world: &World, files: &str) {
    assert!(files.lines().count() > 400);
    let found = run_in(&home(world), LIST);
    let difference = found.lines().zip(files.lines()).find(|(found, was)| found != was);
    assert!(found == files, "{difference:?}");
}

pub(crate) const DEFAULT_CLAIM: &str = "jenkins-operator-home-ci";

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn a_home_is_carried_over_with_what_changes_during_the_wait_for_builds() {
    let world = World::start();
    world.kubectl("label namespace build pod-security.kubernetes.io/enforce=baseline", "");
    world.apply(&spec_with("", "", ""));
    fill_home(&world);
    world.jenkins().state().busy_executors = 1;
    let running = world.spawn("apply FILE --yes", &by_default("", "", ""));
    running.wait_for("until running builds finish");
    // One change keeps the size and the time of its file.
    let changes =
        "rm -r jobs/a/builds/2 nothing dangling; mkdir nothing; ln -sfn 39 jobs/a/builds/last
        printf 2 >new; touch -r ' space ' new; mv new ' space '; printf more >>jobs/a/builds/1/log";
    run_in(&home(&world), changes);
    let files = run_in(&home(&world), LIST);
    world.jenkins().state().busy_executors = 0;
    running.finish().says(0, "copy the home to the claim");
    assert_home_on_claim(&world, DEFAULT_CLAIM, &files);

    let larger = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: larger},
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}}";
    let moved = by_default("", "", "persistence: {existingClaim: larger}");
    world.run("apply FILE --yes", &moved).says(1, "PersistentVolumeClaim larger, which does not");
    world.apply(&format!("{moved}---\n{larger}"));
    assert_home_on_claim(&world, "larger", &files);
    assert_eq!(run_in(&world.kubelet.claim("build", DEFAULT_CLAIM), LIST), files);
    wait_until("one Pod is left", || world.kubectl("get pods -o name", "") == "pod/jenkins-ci-0\n");
    assert_eq!(world.pods_started(), 3);
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn the_home_of_a_stateful_set_that_kubectl_applied_is_carried_over() {
    let world = World::start();
    let rendered = world.run("render FILE", &spec_with("", "", "workload: StatefulSet")).output;
    world.kubectl("apply --server-side -f -", &rendered);
    wait_until("its Pod runs", || world.pods_started() == 1);
    let files = fill_home(&world);
    world.apply(&by_default("", "", ""));
    assert_home_on_claim(&world, DEFAULT_CLAIM, &files);
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn a_pod_that_has_the_claim_is_found_among_many() {
    let world = World::start();
    wait_until("Pods have an account", || world.get("serviceaccounts/default").is_object());
    let create = |plural: &str, name: &str, spec: Value| {
        let object = json!({ "metadata": { "name": name }, "spec": spec });
        let path = format!("/api/v1/namespaces/build/{plural}");
        world.cluster.api.request("POST", &path, "application/json", &object).unwrap();
    };
    let resources = json!({ "requests": { "storage": "1Gi" } });
    let claim = json!({ "accessModes": ["ReadWriteOnce"], "resources": resources });
    create("persistentvolumeclaims", "mine", claim);
    for number in 100..=320 {
        let claim = if number == 320 { "mine" } else { "another" };
        let volume = json!({ "name": "a", "persistentVolumeClaim": { "claimName": claim } });
        let spec = json!({ "containers": [{ "name": "a", "image": "a" }], "volumes": [volume] });
        create("pods", &format!("other-{number}"), spec);
    }
    let spec = by_default("", "", "persistence: {existingClaim: mine}");
    world.run("apply FILE --yes", &spec).says(1, "the Pod other-320 has mounted the claim mine");
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn without_a_default_storage_class_the_message_says_what_to_set() {
    let world = World::start();
    world
        .kubectl("annotate storageclass standard storageclass.kubernetes.io/is-default-class-", "");
    let waiting = world.spawn("apply FILE", &by_default("", "", ""));
    waiting.wait_for("no default StorageClass; set `spec.persistence.storageClassName`");
    drop(waiting);
    world.apply(&by_default("", "", "persistence: {storageClassName: standard}"));
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn apply_is_killed_at_20_points_of_a_carry_over() {
    let world = World::start();
    const BEGINS: &str = "check that the claim holds no other home";
    let edited = by_default("", "", "");
    let prepare = |point: u32| {
        world.run("delete FILE --yes --purge", &edited).says(0, "");
        run_in(&world.kubelet.claim("build", DEFAULT_CLAIM), "chmod -R u+w .; find . -delete");
        world.apply(&spec_with(
            "",
            "",
            ["workload: StatefulSet", "workload: Pod"][point as usize % 2],
        ));
        fill_home(&world)
    };
    prepare(0);
    let timed = world.spawn("apply FILE --yes", &edited);
    wait_for_step(&timed, BEGINS);
    let started = Instant::now();
    wait_for_step(&timed, "delete Pod jenkube-copy-ci");
    let copying = started.elapsed();
    timed.finish().says(0, "Jenkins is ready");

    let around = ["create PersistentVolumeClaim", "create Pod", "delete Pod", "create StatefulSet"];
    let mut last_steps = BTreeSet::new();
    for point in 0..20 {
        let files = prepare(point);
        let running = world.spawn("apply FILE --yes", &edited);
        // Each `create StatefulSet` follows a bare Pod, whose points are the odd ones.
        wait_for_step(&running, around.get(point as usize).unwrap_or(&BEGINS));
        std::thread::sleep(copying * point.saturating_sub(4) / 15);
        last_steps.extend(steps_done(&running.signal("KILL").output).pop());
        world.expire_lock();
        world.apply(&edited);
        assert_home_on_claim(&world, DEFAULT_CLAIM, &files);
    }
    println!("{last_steps:#?}");
    assert!(last_steps.len() >= 5, "{last_steps:#?}");
}

/// The lines of progress, without their times. The plan above them names the same steps.
fn steps_done(output: &str) -> Vec<String> {
    let lines = output.lines().filter_map(|line| line.trim_start().split_once(' '));
    let timed = lines.filter(|(time, _)| time.starts_with(|it: char| it.is_ascii_digit()));
    timed.map(|(_, step)| step.trim().to_owned()).collect()
}

pub(crate) fn wait_for_step(running: &Running<'_>, words: &str) {
    wait_until(words, || steps_done(&running.output()).iter().any(|step| step.contains(words)));
}
