//! Backup and restore by exec. The commands are real, and work on the folder of the home.

use std::fs;
use std::path::PathBuf;

use jenkube_testbed::{IDLE_LIMIT, Proxy, wait_until};
use serde_json::json;

use crate::controller;
use crate::world::*;

/// Given the folder of the backups, the home, an action, and a number.
const SIDECAR: &str = r#"cd "$1" && [ "$CONTAINER" = backup ] || exit 2
[ -e full ] && { seq 100000; echo 'No space left on device' >&2; exit 3; }
case $3 in
  backup) while [ -e slow ]; do touch started; sleep 0.1; done
    [ -e "$4.backup" ] && touch overwritten
    cat "$2/jobs/history" >"$4.part" 2>/dev/null; mv "$4.part" "$4.backup" ;;
  restore) mkdir -p "$2/jobs" && cp "$4.backup" "$2/$$.part" && mv "$2/$$.part" "$2/jobs/history" ;;
  latest) { echo -1; ls | sed -n 's/\.backup$//p'; } | sort -n | tail -n 1 ;;
esac"#;
pub(crate) const SIDECAR_HOME: &str = "/jenkins-home";

/// A spec with the sidecar, and whatever else `rest` has.
pub(crate) fn backed_up(world: &World, tag: &str, interval: u32, rest: &str) -> String {
    fs::create_dir_all(file(world, "")).unwrap();
    let run = |action| json!({ "exec": { "command": ["sh", "-c", SIDECAR, "-", file(world, ""), SIDECAR_HOME, action] } });
    spec_with(
        &format!(
            "image: 'jenkins/jenkins:{tag}'}}, {{name: backup, image: 'backup:1',
             volumeMounts: [{{name: jenkins-home, mountPath: {SIDECAR_HOME}}}]"
        ),
        "",
        &format!(
            "backup: {{containerName: backup, interval: {interval}, makeBackupBeforePodDeletion: true, action: {}}},
             restore: {{containerName: backup, action: {}, getLatestAction: {}}}, {rest}",
            run("backup"),
            run("restore"),
            run("latest"),
        ),
    )
}

pub(crate) fn file(world: &World, name: &str) -> PathBuf {
    world.cluster.path(&format!("sidecar/{name}"))
}

fn home(world: &World) -> PathBuf {
    crate::homes::home(world).join("jobs/history")
}

/// What the newest Pod has in its home.
pub(crate) fn history(world: &World) -> String {
    fs::read_to_string(home(world)).unwrap_or_default()
}

/// In one step, because a backup may be made at any moment.
pub(crate) fn write_history(world: &World, history: &str) {
    fs::create_dir_all(home(world).parent().unwrap()).unwrap();
    fs::write(file(world, "draft"), history).unwrap();
    fs::rename(file(world, "draft"), home(world)).unwrap();
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn history_outlives_an_edit_a_full_disk_a_removal_and_an_eviction() {
    let world = World::with_crd(true);
    let spec = |tag| backed_up(&world, tag, 1, "");
    let history = || history(&world);
    world.apply(&spec("1"));
    write_history(&world, "one");

    fs::write(file(&world, "full"), "").unwrap();
    world.run("apply FILE --yes", &spec("2")).says(1, "exit code: 3; No space left on device");
    world.run("delete FILE --yes", &spec("1")).says(1, "No space left on device");
    assert_eq!((world.pods_started(), history()), (1, "one".into()));
    fs::remove_file(file(&world, "full")).unwrap();
    world.apply(&spec("2"));
    assert_eq!((world.pods_started(), history()), (2, "one".into()));

    write_history(&world, "two");
    world.run("delete FILE --yes", &spec("2")).says(0, "");
    world.apply(&spec("2"));
    assert_eq!((world.pods_started(), history()), (3, "two".into()));

    controller::install(&world, "one-namespace");
    let _controller = controller::start(&world, "build");
    world.kubectl("apply -f -", &spec("2"));
    write_history(&world, "three");
    wait_until("the interval has brought a backup", || {
        let last = &world.get("jenkins/ci")["status"]["lastBackup"];
        fs::read_to_string(file(&world, &format!("{last}.backup"))).is_ok_and(|it| it == "three")
    });
    world.delete_pod("jenkins-ci");
    wait_until("a new Pod has the history", || world.pods_started() == 4 && history() == "three");
    controller::assert_nothing_was_forbidden(&world);
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn a_throttled_backup_does_not_run_in_the_next_pod_of_that_name() {
    let world = World::start();
    let spec = |tag| backed_up(&world, tag, 1, "workload: StatefulSet");
    let (first, proxy) = (spec("1"), Proxy::start(&world.cluster, 0.0, 0));
    fs::write(file(&world, "1.backup"), "builds").unwrap();
    world.apply(&first);

    let editing = proxy.throttle_execs(|| {
        let mut apply = world.command(&proxy.kubeconfig, "apply FILE --yes", &spec("2"));
        let editing = world.launch(&mut apply);
        wait_until("the backup is throttled", || !proxy.injected().is_empty());
        world.delete_pod("jenkins-ci-0");
        wait_until("a Pod with an empty home has started", || world.pods_started() > 1);
        editing
    });
    editing.finish().says(0, "Jenkins is ready");
    assert_eq!(history(&world), "builds");
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn a_home_is_backed_up_although_the_spec_no_longer_names_its_claim() {
    let world = World::start();
    let claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: old},
                  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    world.kubectl("create -f -", claim);
    let status = "/api/v1/namespaces/build/persistentvolumeclaims/old/status";
    world.cluster.api.patch(status, &json!({ "status": { "phase": "Bound" } })).unwrap();
    world.apply(&backed_up(&world, "1", 1, "persistence: {existingClaim: old}"));
    write_history(&world, "builds");
    world.apply(&backed_up(&world, "1", 1, ""));
    assert_eq!((world.pods_started(), history(&world)), (2, "builds".into()));
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn a_quiet_backup_outlasts_the_idle_limit_of_a_load_balancer() {
    let world = World::start();
    let spec = |tag| backed_up(&world, tag, 3600, "");
    let (first, proxy) = (spec("1"), Proxy::start(&world.cluster, 0.0, 0));
    fs::write(file(&world, "1.backup"), "builds").unwrap();
    world.apply(&first);

    fs::write(file(&world, "slow"), "").unwrap();
    let mut apply = world.command(&proxy.kubeconfig, "apply FILE --yes", &spec("2"));
    let editing = world.launch(&mut apply);
    wait_until("the backup has started", || file(&world, "started").exists());
    std::thread::sleep(IDLE_LIMIT + std::time::Duration::from_secs(3));
    fs::remove_file(file(&world, "slow")).unwrap();
    let output = editing.finish().says(0, "Jenkins is ready").output;
    assert!(!output.contains("the connection ended"), "{output}");
    assert_eq!(history(&world), "builds");
}
