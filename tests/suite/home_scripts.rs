//! The real scripts that identify and copy a home, with GNU's tools and with BusyBox's.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use jenkube_testbed::home_files::{FILL, LIST};
use jenkube_testbed::wait_until;
use tempfile::TempDir;

use crate::support::project_path;

const OPEN: &str = "start/home home/report copy/open";
const IDENTIFY: &str = "start/home home/report home/identify";
/// What the official Alpine image has from BusyBox. It has bash and GNU's coreutils.
const APPLETS: [&str; 5] = ["tar", "find", "xargs", "grep", "sed"];

struct Disk(TempDir);

impl Disk {
    fn new() -> Self {
        let disk = Self(TempDir::new().unwrap());
        disk.shell("", "mkdir old new tmp busybox");
        disk
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    fn shell(&self, folder: &str, script: &str) -> String {
        let mut bash = Command::new("bash");
        finish(bash.args(["-euc", script]).current_dir(self.path(folder)), &[])
    }

    /// `names` are the files of a script, and `tools` is `gnu` or `busybox`.
    fn command(&self, tools: &str, names: &str, home: &str, arguments: &[&str]) -> Command {
        let file = |name| project_path(&format!("src/render/scripts/{name}.sh"));
        let script =
            String::from_iter(names.split(' ').map(|it| fs::read_to_string(file(it)).unwrap()));
        let path = format!("{}:{}", self.path(tools).display(), std::env::var("PATH").unwrap());
        let mut bash = Command::new("bash");
        bash.args(["-c", &script, "jenkube"]).arg(self.path(home)).args(arguments);
        bash.env("PATH", path).env("TMPDIR", self.path("tmp"));
        bash
    }

    fn run(&self, names: &str, home: &str, arguments: &[&str]) -> String {
        finish(&mut self.command("gnu", names, home, arguments), &[])
    }

    /// One pass, joined as the adapter joins it. Returns its report.
    fn pass(
        &self,
        [reader, writer]: [&str; 2],
        [from, to]: [&str; 2],
        arguments: &[&str],
    ) -> String {
        let framed = |bytes: Vec<u8>| match bytes.len() {
            0 => b"0\n".to_vec(),
            length => [format!("{length}\n").into_bytes(), bytes, b"0\n".to_vec()].concat(),
        };
        let list = output(&mut self.command(writer, "copy/common copy/list", to, arguments), &[]);
        let pack = "copy/receive copy/common copy/pause copy/pack";
        let packed = output(&mut self.command(reader, pack, from, arguments), &framed(list));
        let unpack = "copy/receive copy/common copy/unpack";
        finish(&mut self.command(writer, unpack, to, arguments), &framed(packed))
    }

    /// What `init.sh` refuses with, before it gets as far as the plugins.
    fn refusal(&self, home: &str, name: &str) -> Option<String> {
        let scripts = project_path("src/render/scripts/start");
        self.shell(
            "",
            &format!(
                "rm -rf scripts; cp -r {} scripts; echo {name} >scripts/jenkins-name",
                scripts.display()
            ),
        );
        let mut bash = Command::new("bash");
        let ran = bash.arg(self.path("scripts/init.sh")).env("JENKINS_HOME", self.path(home));
        let errors = String::from_utf8(ran.output().unwrap().stderr).unwrap();
        errors.contains("FAILED to start").then_some(errors)
    }
}

fn output(command: &mut Command, input: &[u8]) -> Vec<u8> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).unwrap();
    std::io::Seek::rewind(&mut file).unwrap();
    let ran = command.stdin(file).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    ran.stdout
}

fn finish(command: &mut Command, input: &[u8]) -> String {
    String::from_utf8_lossy(&output(command, input)).into()
}

fn fact<'a>(identity: &'a str, name: &str) -> Option<&'a str> {
    identity.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '))
}

#[test]
#[ignore = "needs BusyBox: run `cargo xtask test`"]
fn a_copy_is_the_same_with_gnu_tools_and_with_busybox() {
    for tools in [["gnu", "gnu"], ["gnu", "busybox"], ["busybox", "gnu"], ["busybox", "busybox"]] {
        let disk = Disk::new();
        for applet in APPLETS {
            disk.shell("busybox", &format!("path=$(command -v busybox); ln -s $path {applet}"));
        }
        disk.shell("old", FILL);
        disk.shell("old", "mkdir many; touch many/{1..900}; truncate -s 20M sparse; echo >>sparse");
        disk.run(OPEN, "new", &["look", "an-id", "old", "", "a move"]);
        let changes = "rm -r jobs/a/builds/2 nothing dangling empty; mkdir nothing; : >empty
            ln -sfn 39 jobs/a/builds/last; chmod 640 ./-rf; chmod 750 jobs; echo 2 >>read-only/file";
        for change in [":", changes] {
            disk.shell("old", change);
            assert_ne!(disk.pass(tools, ["old", "new"], &["0", "go-on"]), "0 0 \n");
            assert_eq!(disk.pass(tools, ["old", "new"], &["0", "go-on"]), "0 0 \n");
            assert_eq!(disk.shell("new", LIST), disk.shell("old", LIST), "{tools:?}");
        }
        let blocks: u64 = disk.shell("new", "stat -c %b sparse").trim().parse().unwrap();
        assert!(blocks < 1000, "{tools:?} has filled the holes in");
        disk.shell("", "chmod -R u+w .");
    }
}

#[test]
fn a_file_arrives_that_was_written_in_the_very_second_from_which_checksums_are_compared() {
    let disk = Disk::new();
    disk.shell("old", "echo 1 >file; touch -d @1700000000.5 file");
    disk.run(OPEN, "new", &["look", "an-id", "old", "", "a move"]);
    let pass = || disk.pass(["gnu"; 2], ["old", "new"], &["1700000000", "go-on"]);
    assert_eq!([pass(), pass()], ["1 0 \n", "0 0 \n"]);
}

#[test]
fn a_copy_out_of_a_subfolder_sets_the_older_home_aside_and_leaves_its_source_alone() {
    let disk = Disk::new();
    disk.shell(
        "old",
        "mkdir -p jobs a/{home/jobs,other}; touch jobs/older a/home/jobs/newer a/other/file",
    );
    let open = |action| disk.run(OPEN, "old", &[action, "an-id", "old/a/home", "a/home", "a move"]);
    assert_eq!(fact(&open("look"), "jobs"), Some("true"));
    assert_eq!([open("set-aside"), open("look")], ["free true\n"; 2]);
    disk.pass(["gnu"; 2], ["old/a/home", "old"], &["0", "go-on", "./a"]);
    let files = "find . -name .jenkube-copy -prune -o -type f -print | sed 's|kept/[^/]*|kept|' | LC_ALL=C sort";
    let expected =
        "./.jenkube-kept/jobs/older\n./a/home/jobs/newer\n./a/other/file\n./jobs/newer\n";
    assert_eq!(disk.shell("old", files), expected);
}

#[test]
fn only_a_home_that_the_start_found_empty_has_a_time_of_creation() {
    let disk = Disk::new();
    assert_eq!(fact(&disk.run(IDENTIFY, "new", &["idle", "used", "true"]), "id"), None);
    disk.shell("old", "echo '  <version>2.300</version>' >config.xml");
    assert_eq!([disk.refusal("old", "ci"), disk.refusal("new", "ci")], [None, None]);
    let [old, new] = ["old", "new"].map(|home| disk.run(IDENTIFY, home, &["serving"]));
    assert!(fact(&old, "created").is_none() && fact(&new, "created").is_some());
    assert_eq!([fact(&old, "written-by"), fact(&old, "jenkins")], [Some("2.300"), Some("ci")]);
    assert_ne!(fact(&old, "id"), fact(&new, "id"));

    disk.refusal("old", "ci");
    let again = disk.run(IDENTIFY, "old", &["serving", "restores", "3", "restores", "4 asked"]);
    assert_eq!(fact(&again, "id"), fact(&old, "id"));
    assert_eq!(again.lines().filter(|line| line.starts_with("restores ")).count(), 2);

    disk.shell("new", "echo 2 >.jenkube/identity/version");
    assert_eq!(fact(&disk.run(IDENTIFY, "new", &["serving", "used", "true"]), "used"), None);
}

#[test]
fn the_start_refuses_an_unfinished_copy_and_a_home_that_has_moved() {
    let disk = Disk::new();
    disk.shell("old", "touch config.xml");
    disk.run(OPEN, "new", &["look", "an-id", "old", "", "a move"]);
    assert!(disk.refusal("new", "ci").unwrap().contains("The whole home is on the claim old"));
    disk.run(OPEN, "new", &["accept", "", "", "", "a move"]);
    assert_eq!(disk.refusal("new", "ci"), None);
    assert_eq!(fact(&disk.run(IDENTIFY, "new", &["idle"]), "from"), Some("old"));

    disk.run(IDENTIFY, "old", &["idle", "jenkins", "ci", "moved", "new"]);
    assert!(disk.refusal("old", "ci").unwrap().contains("has moved to the claim new"));
    assert_eq!(disk.refusal("old", "another"), None);
}

#[test]
fn what_a_restore_would_write_over_is_kept() {
    let disk = Disk::new();
    disk.shell("old", "mkdir jobs workspace; echo 1 | tee jobs/log config.xml workspace/large");
    disk.run("home/keep", "old", &[]);
    disk.shell("old", "echo 2 >jobs/log");
    disk.shell("old", "touch -d tomorrow jobs/log");
    (0..2).for_each(|_| drop(disk.run("home/keep", "old", &[])));
    let kept = "cd .jenkube-kept; ls . restore-1; cat restore-1/jobs/log*";
    assert_eq!(disk.shell("old", kept), ".:\nrestore-1\n\nrestore-1:\nconfig.xml\njobs\n2\n1\n");
}

#[test]
fn what_a_person_puts_beside_a_copy_that_was_given_up_is_never_deleted() {
    let disk = Disk::new();
    let look = |name| disk.run(OPEN, "new", &["look", "an-id", "old", "", name]);
    look("first");
    disk.shell("new", "mkdir -p jobs/mine .jenkube/identity; echo another >.jenkube/identity/id");
    assert_eq!(fact(&look("first"), "id"), Some("another"));
    disk.shell("new", "rm -r .jenkube");
    assert_eq!(look("second"), "free true\n");
    disk.shell("new", "test -d .jenkube-kept/*/jobs/mine");
}

#[test]
fn the_last_pass_pauses_the_jenkins_of_that_home_and_no_other() {
    let disk = Disk::new();
    disk.shell("", "ln -s $(command -v sleep) java");
    let start = |home: &Path| {
        let mut java = Command::new(disk.path("java"));
        java.arg("60").env("JENKINS_HOME", home).stdout(Stdio::null()).spawn().unwrap()
    };
    let processes = [start(&disk.path("old")), start(&disk.path("new"))];
    let is_paused = |index: usize| {
        let status = fs::read_to_string(format!("/proc/{}/status", processes[index].id()));
        status.unwrap().contains("State:\tT")
    };
    disk.run(OPEN, "new", &["look", "an-id", "", "", "a move"]);
    disk.pass(["gnu"; 2], ["old", "new"], &["0", "pause"]);
    wait_until("Jenkins is paused", || is_paused(0));
    assert!(!is_paused(1));
    wait_until("Jenkins goes on by itself", || !is_paused(0));
    for mut process in processes {
        process.kill().unwrap();
        process.wait().unwrap();
    }
}
