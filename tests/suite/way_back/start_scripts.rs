//! The real start script saves checkpoints, rolls back, and swaps a restored home in.

use std::process::Command;

use super::disk::*;
use crate::support::{fixture, project_path};

/// Jenkins 2.600 comes up, rewrites its settings, and people go on working.
const UPGRADED: &str = r#"
  rm .jenkube/booting; sed -i s/2.500/2.600/ config.xml
  for file in credentials.xml jobs/a/config.xml jobs/folder/jobs/{builds,workspace}/config.xml; do echo second >"$file"; done
  echo new >new-plugin.xml; echo by-hand >plugins/extra.jpi; echo later >secrets/later.key; echo later >queue.xml
  mkdir -p jobs/a/builds/2 jobs/later; echo two >jobs/a/builds/2/log; echo 3 >jobs/a/nextBuildNumber; echo later >jobs/later/config.xml"#;
/// Does to a home what the upgrade did besides the settings.
const ONLY_WORKED: &str = r#"echo later >secrets/later.key; echo later >queue.xml
  mkdir -p jobs/a/builds/2 jobs/later; echo two >jobs/a/builds/2/log; echo 3 >jobs/a/nextBuildNumber; echo later >jobs/later/config.xml"#;

fn rollback(to: &str) -> serde_json::Value {
    spec("2.500", &format!("lifecycle: {{rollbackTo: '{to}'}}"))
}

/// The upgraded home, its checkpoint, and the files that a rollback has to leave.
fn upgraded() -> (Disk, String, String) {
    let disk = Disk::used();
    let expected = disk.copy();
    expected.shell(ONLY_WORKED);
    disk.start(&spec("2.600", "")).says(0, "saved as the checkpoint");
    disk.shell(UPGRADED);
    let [checkpoint] = &disk.checkpoints()[..] else { panic!("{:?}", disk.checkpoints()) };
    let checkpoint = checkpoint.clone();
    (disk, checkpoint, expected.files())
}

#[test]
#[ignore = "needs BusyBox: run `cargo xtask test`"]
fn a_rollback_brings_the_settings_back_once_and_keeps_builds_and_newer_jobs() {
    let (disk, checkpoint, expected) = upgraded();
    let saved = disk.files_in(&format!("home/.jenkube/checkpoints/{checkpoint}/files"));
    assert!(
        !saved.contains("/log") && !saved.contains("./workspace") && !saved.contains("queue"),
        "{saved}"
    );
    disk.start(&spec("2.500", ""))
        .says(1, &format!("set spec.lifecycle.rollbackTo to {checkpoint}."));
    disk.start(&rollback("20200101-000000")).says(1, &format!("but these: {checkpoint}."));
    let before = disk.files();

    disk.start(&rollback(&checkpoint)).says(0, "are back");
    assert_eq!(disk.files(), expected);
    assert_eq!(disk.shell("stat -c %a secrets"), "700\n");
    disk.shell("echo third >credentials.xml");
    disk.start(&rollback(&checkpoint)).says(0, "");
    assert_eq!(disk.shell("cat credentials.xml"), "third\n");

    // What the rollback took away is a checkpoint too, which only a Jenkins as new may take.
    let undo = disk.checkpoints().pop().unwrap();
    disk.start(&rollback(&undo)).says(1, "Jenkins 2.600 last wrote the checkpoint");
    disk.start(&spec("2.600", &format!("lifecycle: {{rollbackTo: '{undo}'}}"))).says(0, "are back");
    assert_eq!(disk.files(), before);
    disk.start(&rollback(&format!("{checkpoint}.2"))).says(0, "are back");
    assert_eq!(disk.files(), expected);
}

#[test]
#[ignore = "needs BusyBox: run `cargo xtask test`"]
fn only_a_new_release_is_saved_and_starts_that_fail_push_no_checkpoint_out() {
    let disk = Disk::used();
    disk.start(&spec("2.500", "master: {labels: {a: b}}")).says(0, "");
    assert_eq!(disk.checkpoints(), [""; 0]);
    for minor in 501..509 {
        disk.start(&spec(&format!("2.{minor}"), "")).says(0, "");
    }
    let first = disk.checkpoints();
    assert_eq!(first.len(), 1);
    for minor in 510..515 {
        disk.shell("rm .jenkube/booting");
        disk.start(&spec(&format!("2.{minor}"), "")).says(0, "saved as the checkpoint");
    }
    assert!(disk.checkpoints().len() == 5 && !disk.checkpoints().contains(&first[0]));
}

#[test]
#[ignore = "needs BusyBox: run `cargo xtask test`"]
fn a_failed_start_is_undone_only_if_it_got_as_far_as_its_checkpoint() {
    let disk = Disk::used();
    disk.start(&spec("2.550", "")).says(0, "saved");
    disk.shell("rm .jenkube/booting; echo second >credentials.xml");
    let served = disk.files();
    let undo = |pod: &str| spec("2.550", &format!("lifecycle: {{rollbackTo: failed-start-{pod}}}"));
    assert!(!disk.start(&undo("a")).says(0, "").contains("are back"));
    assert_eq!(disk.files(), served);

    disk.start(&spec("2.600", "")).says(0, "saved");
    disk.shell("sed -i s/2.500/2.600/ config.xml; echo broken >jobs/a/config.xml");
    disk.start(&undo("b")).says(0, "are back");
    assert_eq!((disk.files(), disk.checkpoints().len()), (served, 1));
}

#[test]
#[ignore = "needs BusyBox: run `cargo xtask test`"]
fn a_rollback_whose_own_start_fails_is_undone() {
    for version in ["2.500", "2.550", "2.600"] {
        let (disk, checkpoint, _) = upgraded();
        let before = disk.files();
        let back_to =
            |version, to: &str| spec(version, &format!("lifecycle: {{rollbackTo: '{to}'}}"));
        disk.start(&back_to(version, &checkpoint)).says(0, "are back");
        disk.start(&back_to("2.600", "failed-start-a")).says(0, "are back");
        assert_eq!((disk.files(), disk.checkpoints()), (before, vec![checkpoint]), "{version}");
    }
}

/// Runs the start script with no privilege. A folder with the mode 555 is then as if it were root's.
fn start_as_a_user(disk: &Disk, spec: &serde_json::Value) -> Ran {
    disk.shell(r#"printf '#!/bin/sh\n[ "$1" != u+w ] && exec /bin/chmod "$@"\n' >../alpine/chmod; chmod +x ../alpine/chmod"#);
    let init = disk.init(spec);
    let mut bwrap = Command::new("bwrap");
    bwrap.args(["--dev-bind", "/", "/", "--unshare-user", "--uid", "1000", "--cap-drop", "ALL"]);
    bwrap.envs(init.get_envs().map(|(name, value)| (name, value.unwrap())));
    run(bwrap.arg(init.get_program()).args(init.get_args()))
}

#[test]
#[ignore = "needs bubblewrap: run `cargo xtask test`"]
fn another_users_folder_stops_neither_a_restore_nor_a_rollback() {
    let (disk, _) = with_a_restored_home("0");
    disk.shell("for it in keystore .jenkube-restore/files/keystore; do mkdir $it; echo $it >$it/a; done; chmod 555 keystore");
    start_as_a_user(&disk, &spec("2.500", "")).says(0, "keystore is not moved");
    assert_eq!(
        disk.shell("cat credentials.xml keystore/a; chmod 755 keystore"),
        "other\nkeystore\n"
    );

    let (disk, checkpoint, _) = upgraded();
    disk.shell("chmod 555 jobs/a");
    start_as_a_user(&disk, &rollback(&checkpoint)).says(0, "jobs/a/config.xml is not rolled back");
    assert_eq!(
        disk.shell("cat credentials.xml jobs/a/config.xml; chmod 755 jobs/a"),
        "first\nsecond\n"
    );
}

#[test]
#[ignore = "needs BusyBox: run `cargo xtask test`"]
fn a_checkpoint_or_a_rollback_that_is_killed_at_any_of_20_points_is_finished_by_the_next_start() {
    let (original, checkpoint, expected) = upgraded();
    let upgraded_settings = original.shell("cat credentials.xml jobs/a/config.xml new-plugin.xml");
    let trial = original.copy();
    for point in twenty_of(trial.kill(trial.init(&rollback(&checkpoint)), 0)) {
        let disk = original.copy();
        disk.kill(disk.init(&rollback(&checkpoint)), point);
        disk.start(&rollback(&checkpoint)).says(0, "");
        assert_eq!(disk.files(), expected, "{point}");
        let kept = format!("cd .jenkube/checkpoints/{}/files", disk.checkpoints()[1]);
        let kept =
            disk.shell(&format!("{kept}; cat credentials.xml jobs/a/config.xml new-plugin.xml"));
        assert_eq!(kept, upgraded_settings, "{point}");
    }

    let original = Disk::used();
    let trial = original.copy();
    for point in twenty_of(trial.kill(trial.init(&spec("2.600", "")), 0)) {
        let disk = original.copy();
        disk.kill(disk.init(&spec("2.600", "")), point);
        disk.start(&spec("2.600", "")).says(0, "");
        disk.shell(UPGRADED);
        disk.start(&rollback(&disk.checkpoints()[0])).says(0, "are back");
        assert_eq!(disk.files(), expected, "{point}");
    }
}

#[test]
#[ignore = "needs bubblewrap: run `cargo xtask test`"]
fn on_a_full_disk_the_same_jenkins_starts_and_a_new_one_does_not() {
    let disk = Disk::used();
    disk.shell("head -c 3000000 /dev/urandom >large.xml");
    let (ran, files) = disk.with_little_room(&disk.init(&spec("2.600", "")), "home", 1000);
    ran.says(1, "no checkpoint can be saved");
    assert_eq!(files, disk.files());
    disk.with_little_room(&disk.init(&spec("2.500", "")), "home", 1000).0.says(0, "");
    // An earlier release of jenkube did not note what it had started.
    disk.shell("rm .jenkube/started-with");
    disk.with_little_room(&disk.init(&spec("2.500", "")), "home", 1000).0.says(0, "");
}

/// A used home with another beside it, and the files of that other.
fn with_a_restored_home(deadline: &str) -> (Disk, String) {
    let (disk, other) = (Disk::used(), Disk::used());
    other.shell("rm -r jobs/a queue.xml; echo other >credentials.xml; mkdir jobs/b; echo other >jobs/b/config.xml");
    let from = other.path("home").display().to_string();
    disk.shell(&format!(
        "mkdir .jenkube-restore; cp -a {from} .jenkube-restore/files; echo old >.jenkube-restore/files/queue.xml
        echo \"restore-1 {deadline}\" >.jenkube-restore/ready"
    ));
    (disk, other.files())
}

#[test]
#[ignore = "needs BusyBox: run `cargo xtask test`"]
fn a_restored_home_is_swapped_in_whatever_kills_the_start_and_the_old_one_is_kept() {
    let (original, expected) = with_a_restored_home("$(($(date +%s) + 3600))");
    let (before, id) = (original.files(), original.shell("cat .jenkube/identity/id"));
    let trial = original.copy();
    for point in twenty_of(trial.kill(trial.init(&spec("2.500", "")), 0)) {
        let disk = original.copy();
        disk.kill(disk.init(&spec("2.500", "")), point);
        disk.start(&spec("2.500", "")).says(0, "");
        assert_eq!(disk.files(), expected, "{point}");
        assert_eq!(disk.files_in("home/.jenkube-kept/*"), before, "{point}");
        assert_eq!(disk.shell("cat .jenkube/identity/id"), id);
        assert!(!is_there(&disk.path("home/.jenkube-restore")), "{point}");
    }
}

#[test]
#[ignore = "needs BusyBox: run `cargo xtask test`"]
fn a_restore_whose_restart_never_came_is_given_up() {
    let (disk, _) = with_a_restored_home("1");
    let before = disk.files();
    disk.start(&spec("2.500", "")).says(0, "was given up");
    assert!(disk.files() == before && !is_there(&disk.path("home/.jenkube-restore")));
}

#[test]
#[ignore = "needs bubblewrap: run `cargo xtask test`"]
fn volumes_inside_the_home_stay_mounted_through_a_restore() {
    let (disk, expected) = with_a_restored_home("0");
    let before = disk.files();
    disk.shell("mv jobs ../jobs; mkdir jobs mounted ../files; echo fixed >../files/a.yaml");
    let init = disk.init(&spec("2.500", ""));
    let mut bwrap = Command::new("bwrap");
    bwrap
        .args(["--dev-bind", "/", "/", "--bind"])
        .arg(disk.path("jobs"))
        .arg(disk.path("home/jobs"));
    bwrap.arg("--ro-bind").arg(disk.path("files")).arg(disk.path("home/mounted"));
    bwrap.envs(init.get_envs().map(|(name, value)| (name, value.unwrap())));
    run(bwrap.arg(init.get_program()).args(init.get_args())).says(0, "The home is restored");
    disk.shell("rmdir jobs; mv ../jobs jobs");
    assert_eq!((disk.files(), disk.files_in("home/.jenkube-kept/*")), (expected, before));
}

#[test]
#[ignore = "needs BusyBox: run `cargo xtask test`"]
fn a_released_checkpoint_is_rolled_back_to() {
    let disk = Disk::used();
    let sample = project_path("fixtures/formats/v3/checkpoint");
    disk.shell(&format!(
        "mkdir -p .jenkube/checkpoints; cp -R {} .jenkube/checkpoints/20261231-120000",
        sample.display()
    ));
    disk.shell("echo second >jobs/a/config.xml");
    disk.start(&rollback("20261231-120000")).says(0, "are back");
    assert_eq!(
        disk.shell("cat jobs/a/config.xml"),
        fixture("formats/v3/checkpoint/files/jobs/a/config.xml")
    );
}
