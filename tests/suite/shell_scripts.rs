//! ShellCheck over jenkube's shell scripts, as they are put together for a Pod.

use std::fs;
use std::process::Command;

use crate::support::fake_cluster::FakeCluster;
use crate::support::*;

#[test]
#[ignore = "needs ShellCheck: run `cargo xtask test`"]
fn shellcheck_finds_nothing() {
    // The move to a claim copies the home, and a new plugin is rehearsed and staged.
    let mut cluster = FakeCluster::running(&typical(""));
    assert_eq!(cluster.apply_all(&by_default("")), "");
    assert_eq!(cluster.apply_all(&by_default("master: {plugins: [{name: more}]}")), "");

    assert_eq!(cluster.shell_scripts.len(), 11, "{:#?}", cluster.shell_scripts);

    let folder = tempfile::tempdir().unwrap();
    let mut shellcheck = Command::new("shellcheck");
    shellcheck.current_dir(project_path("src/render/scripts/start"));
    shellcheck.args([
        "--shell=bash",
        "--severity=warning",
        "--external-sources",
        "--check-sourced",
    ]);
    shellcheck.args(["start.sh", "init.sh", "run-script.sh", "../rehearsal/rehearse.sh"]);
    for (index, script) in cluster.shell_scripts.iter().enumerate() {
        let path = folder.path().join(index.to_string());
        fs::write(&path, script).unwrap();
        shellcheck.arg(path);
    }
    shellcheck.arg("../home/unstage.sh");
    let stage = folder.path().join("stage");
    fs::write(&stage, [script("copy/receive"), script("home/stage")].concat()).unwrap();
    assert_passes(shellcheck.arg(stage));

    for name in ["backup", "list", "restore"] {
        let path = folder.path().join(name);
        fs::write(&path, [script("backup/common"), script(&format!("backup/{name}"))].concat())
            .unwrap();
        // Each script uses only a part of what they have in common.
        let options = ["--shell=busybox", "--severity=warning", "--exclude=SC2034"];
        assert_passes(Command::new("shellcheck").args(options).arg(path));
    }
}

fn script(name: &str) -> String {
    fs::read_to_string(project_path(&format!("src/render/scripts/{name}.sh"))).unwrap()
}

#[track_caller]
fn assert_passes(shellcheck: &mut Command) {
    let output = shellcheck.output().expect("shellcheck is on PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}
