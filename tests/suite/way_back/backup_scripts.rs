//! The rendered scripts of backups and restores, with the real restic, against S3 and a folder.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Instant;

use jenkube_testbed::{ObjectStore, wait_until};
use serde_json::Value;

use super::disk::*;
use crate::support::json::items;
use crate::support::*;

const PATH: &str = "backups/ci";
const REMOTE: &str = "repository: 's3:https://s3.example.com/a', secret: a";

fn backup_container(fields: &str) -> Value {
    let rendered = manifests(spec("2.500", &format!("persistence: {{backup: {{{fields}}}}}")));
    find(&rendered, "CronJob", "")["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
        [0]
    .clone()
}

fn restore_container(version: &str, fields: &str) -> Value {
    let rendered = manifests(spec(version, &format!("persistence: {{restoreFrom: {{{fields}}}}}")));
    find(&rendered, "StatefulSet", "")["spec"]["template"]["spec"]["initContainers"][0].clone()
}

fn in_s3(disk: &Disk, container: &Value, store: &ObjectStore) -> Command {
    let mut command = disk.restic(container, &store.repository(PATH));
    command.envs(ObjectStore::LOGIN);
    command
}

fn back_up(disk: &Disk, store: &ObjectStore) -> Command {
    in_s3(disk, &backup_container(REMOTE), store)
}

fn restore(disk: &Disk, store: &ObjectStore, backup: &str) -> Command {
    in_s3(disk, &restore_container("2.500", &format!("{REMOTE}, backup: '{backup}'")), store)
}

/// As the Pod of `jenkube restore` runs it.
fn restore_in_place(disk: &Disk, store: &ObjectStore) -> Command {
    let mut command = restore(disk, store, "latest");
    command.args(["restore-1", "3600"]);
    command
}

fn snapshots(store: &ObjectStore) -> Vec<Value> {
    items(&store.restic(PATH, &["snapshots", "--json", "--no-lock"]).parse().unwrap()).to_vec()
}

/// The files of a home that a restore brings back.
fn history(disk: &Disk) -> String {
    let is_left_out = |line: &&str| {
        ["./workspace/", "./caches/", "./queue.xml"].iter().any(|it| line.starts_with(it))
    };
    disk.files().lines().filter(|line| !is_left_out(line)).map(|line| format!("{line}\n")).collect()
}

#[track_caller]
fn restored(store: &ObjectStore, backup: &str) -> Disk {
    let disk = Disk::new();
    run(&mut restore(&disk, store, backup)).says(0, "Restoring the backup");
    disk.start(&spec("2.500", "")).says(0, "The home is restored");
    disk
}

/// Adds backups of the same home that are some years old.
fn add_old_backups(disk: &Disk, store: &ObjectStore, jenkins: &str) {
    let (id, home) = (disk.shell("cat .jenkube/identity/id"), disk.path("home/secrets"));
    let tags = format!("--tag=jenkube,jenkins={jenkins},version=2.500,jobs=3");
    for day in ["01", "02"] {
        let time = format!("--time=2020-01-{day} 00:00:00");
        store.restic(PATH, &["backup", "--host", id.trim(), &tags, &time, home.to_str().unwrap()]);
    }
}

#[test]
#[ignore = "needs restic: run `cargo xtask test`"]
fn a_home_comes_back_from_a_claim_without_its_workspaces_and_only_into_an_empty_one() {
    let disk = Disk::used();
    disk.shell("mkdir -p jobs/a/builds/1/archive userContent/large large; for it in jobs/a/builds/1/archive userContent/large large; do touch $it/file; done");
    disk.shell("for it in jobs/archive jobs/a/branches/archive; do mkdir -p $it; touch $it/config.xml; done");
    let repository = disk.path("repository").display().to_string();
    let container = backup_container("exclude: ['**/archive', /large]");
    run(&mut disk.restic(&container, &repository)).says(0, "saved");
    disk.shell("rm -r jobs/a/builds/1/archive large");

    let copy = Disk::new();
    run(&mut copy.restic(&container, &repository)).says(22, "the home is empty");
    run(&mut copy.restic(&restore_container("2.499", ""), &repository))
        .says(25, "is of Jenkins 2.500");
    run(&mut copy.restic(&restore_container("2.500", ""), &repository)).says(0, "of build/ci");
    copy.start(&spec("2.500", "lifecycle: {rollbackTo: 20200101-000000}")).says(0, "is restored");
    assert_eq!(copy.files(), history(&disk));
    let id = |disk: &Disk| disk.shell("cat .jenkube/identity/id");
    assert_ne!(id(&copy), id(&disk));

    let mut of_another_jenkins = copy.restic(&restore_container("2.500", ""), &repository);
    of_another_jenkins.args(["restore-1", "3600"]).env("JENKUBE_NAME", "other");
    run(&mut of_another_jenkins).says(24, "in the repository: build/ci.");

    copy.shell("echo changed >credentials.xml");
    run(&mut copy.restic(&restore_container("2.500", ""), "/nowhere"))
        .says(0, "nothing is restored");
    copy.start(&spec("2.500", "")).says(0, "");
    assert_eq!(copy.shell("cat credentials.xml"), "changed\n");
}

#[test]
#[ignore = "needs restic: run `cargo xtask test`"]
fn a_backup_prunes_only_its_own_home_and_a_home_without_jobs_prunes_nothing() {
    let (source, store) = (Disk::used(), ObjectStore::start());
    run(&mut back_up(&source, &store)).says(0, "saved");
    add_old_backups(&source, &store, "build/ci");
    let of_the_source = snapshots(&store);
    let keeps_little =
        backup_container(&format!("{REMOTE}, keep: {{daily: 1, weekly: 0, monthly: 0}}"));

    // The clone has the same name, as in another cluster.
    let clone = restored(&store, "latest");
    add_old_backups(&clone, &store, "build/ci");
    run(&mut in_s3(&clone, &keeps_little, &store)).says(0, "saved");
    // A copy of the volume has the same identity, under another name.
    run(in_s3(&source.copy(), &keeps_little, &store).env("JENKUBE_NAMESPACE", "copy"))
        .says(0, "saved");
    let all = snapshots(&store);
    assert!(all.len() == 5 && of_the_source.iter().all(|it| all.contains(it)), "{all:#?}");
    store.restic(PATH, &["check", "--read-data"]);

    let full = history(&source);
    source.shell("rm -r jobs/*");
    run(&mut in_s3(&source, &keeps_little, &store)).says(0, "saved");
    assert_eq!(snapshots(&store).len(), 6);
    assert_eq!(restored(&store, "latest").files(), full);
    let elsewhere = run(restore(&Disk::new(), &store, "latest").env("JENKUBE_NAMESPACE", "third"));
    elsewhere.says(24, "in the repository: build/ci, copy/ci.");
    assert_eq!(restored(&store, "copy/ci").files(), full);
    assert_eq!(restored(&store, of_the_source[2]["id"].as_str().unwrap()).files(), full);
}

/// Kills all of `command` after a part of the time that it takes. It may have ended by then.
fn kill_after(command: &mut Command, time: std::time::Duration) {
    let mut running =
        command.process_group(0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    std::thread::sleep(time);
    let group = format!("kill -KILL -- -{} 2>/dev/null", running.id());
    Command::new("bash").args(["-c", &group]).status().unwrap();
    running.wait().unwrap();
    // A lock counts as stale once its process has been reaped.
    let is_gone = format!("! kill -0 -- -{} 2>/dev/null", running.id());
    wait_until("it has ended", || {
        Command::new("bash").args(["-c", &is_gone]).status().unwrap().success()
    });
}

/// A repository whose key takes no time to open, which is otherwise most of a run.
fn with_a_quick_key(store: &ObjectStore) {
    let sample = project_path("fixtures/formats/v3/repository");
    let copy = format!("cp -R {} {}", sample.display(), store.folder(PATH).display());
    run(Command::new("sh").args(["-c", &copy])).says(0, "");
}

#[test]
#[ignore = "needs restic: run `cargo xtask test`"]
fn a_backup_or_a_restore_that_is_killed_at_any_of_20_points_loses_nothing() {
    let (disk, store) = (Disk::used(), ObjectStore::start());
    with_a_quick_key(&store);
    let work = "head -c 3000000 /dev/urandom >jobs/a/builds/1/large";
    disk.shell(work);
    let started = Instant::now();
    run(&mut back_up(&disk, &store)).says(0, "saved");
    let time = started.elapsed();
    for point in 1..=20 {
        let before = snapshots(&store);
        disk.shell(work);
        kill_after(&mut back_up(&disk, &store), time * point / 21);
        run(&mut back_up(&disk, &store)).says(0, "saved");
        let after = snapshots(&store);
        assert!(before.iter().skip(1).all(|it| after.contains(it)), "{point}");
    }
    store.restic(PATH, &["check", "--read-data"]);

    let expected = history(&disk);
    disk.shell("echo later >credentials.xml");
    let before = disk.files();
    let started = Instant::now();
    run(&mut restore_in_place(&disk.copy(), &store)).says(0, "Restoring");
    let time = started.elapsed();
    for point in 1..=20 {
        let copy = disk.copy();
        kill_after(&mut restore_in_place(&copy, &store), time * point / 21);
        // A start after the kill has either home, whole.
        let next = copy.copy();
        next.start(&spec("2.500", "")).says(0, "");
        assert!([&before, &expected].contains(&&next.files()), "{point}");
        run(&mut restore_in_place(&copy, &store)).says(0, "Restoring");
        copy.start(&spec("2.500", "")).says(0, "is restored");
        assert_eq!(
            (copy.files(), copy.files_in("home/.jenkube-kept/*")),
            (expected.clone(), before.clone())
        );
    }
}

#[test]
#[ignore = "needs restic: run `cargo xtask test`"]
fn each_fault_of_a_repository_is_named_and_leaves_the_home_as_it_was() {
    let (disk, store) = (Disk::used(), ObjectStore::start());
    disk.shell("head -c 3000000 /dev/urandom >jobs/a/builds/1/large");
    let before = disk.files();
    run(&mut restore_in_place(&disk, &store)).says(10, "there is no restic repository");
    run(&mut back_up(&disk, &store)).says(0, "saved");
    let no_bucket = store.repository("missing/ci");
    std::thread::scope(|scope| {
        for mut command in [back_up(&disk, &store), restore_in_place(&disk, &store)] {
            run(command.env("RESTIC_PASSWORD", "wrong")).says(12, "is not the password");
            run(command.env_remove("RESTIC_PASSWORD")).says(21, "has no key RESTIC_PASSWORD");
            command.envs(ObjectStore::LOGIN).env("RESTIC_REPOSITORY", &no_bucket);
            scope.spawn(move || run(&mut command).says(20, "its bucket"));
        }
    });
    let (ran, files) = disk.with_little_room(&restore_in_place(&disk, &store), "home", 1000);
    ran.says(26, "Raise spec.persistence.size");
    assert_eq!(files, before);

    let damage = "for pack in $(find . -type f -size +1000k); do dd if=/dev/zero of=$pack bs=1k seek=500 count=1 conv=notrunc; done";
    run(Command::new("sh").args(["-c", damage]).current_dir(store.folder(PATH))).says(0, "");
    run(&mut restore_in_place(&disk, &store)).says(1, "the backup is damaged");
    assert!(!is_there(&disk.path("home/.jenkube-restore")));
    disk.start(&spec("2.500", "")).says(0, "");
    assert_eq!(disk.files(), before);

    std::fs::create_dir(disk.path("repository")).unwrap();
    let to_a_claim =
        disk.restic(&backup_container(""), disk.path("repository/restic").to_str().unwrap());
    let (ran, files) = disk.with_little_room(&to_a_claim, "repository", 1000);
    ran.says(1, "If the repository's disk is full");
    assert_eq!(files, before);
}

#[test]
#[ignore = "needs restic: run `cargo xtask test`"]
fn a_lock_that_another_pod_has_left_is_named_and_stops_no_restore() {
    let (disk, store) = (Disk::used(), ObjectStore::start());
    run(&mut back_up(&disk, &store)).says(0, "saved");
    // `key passwd` holds an exclusive lock while it waits for its new password.
    disk.shell("mkfifo ../never");
    let mut other = Command::new("bwrap");
    other.args([
        "--dev-bind",
        "/",
        "/",
        "--unshare-uts",
        "--hostname",
        "other",
        "--die-with-parent",
    ]);
    other.args([
        "restic",
        "--no-cache",
        "-r",
        &store.repository(PATH),
        "key",
        "passwd",
        "--new-password-file",
    ]);
    let mut other = other.arg(disk.path("never")).envs(ObjectStore::LOGIN).spawn().unwrap();
    wait_until("it has the lock", || {
        store.folder(PATH).join("locks").read_dir().is_ok_and(|it| it.count() > 0)
    });
    other.kill().and_then(|()| other.wait()).unwrap();
    run(&mut back_up(&disk, &store)).says(11, "expires after 30 minutes");
    assert_eq!(restored(&store, "latest").files(), history(&disk));
}

#[test]
#[ignore = "needs restic: run `cargo xtask test`"]
fn a_released_backup_is_restored() {
    let store = ObjectStore::start();
    with_a_quick_key(&store);
    assert_eq!(restored(&store, "latest").shell("cat jobs/a/builds/1/log"), "one\n");
}
