//! The rendered scripts of a backup and a restore beside restic alone, and what a checkpoint adds to a start.

use std::cell::Cell;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::measure::{Budget, medians, peak_memory, report, run};

const SPEC: &str = "{apiVersion: jenkins.io/v1alpha2, kind: Jenkins, metadata: {name: ci},
    spec: {persistence: {backup: {}, restoreFrom: {}}}}";
const FILE_BYTES: usize = 20_000;
/// The default limit of restic's container, in MiB.
const MEMORY_LIMIT: f64 = 1024.0;
const RUNS: usize = 3;

fn rendered(is_it: impl Fn(&Value) -> bool) -> Value {
    let rendered = jenkube::render(&[jenkube::Source::new("spec", SPEC)], &Default::default());
    rendered.manifests.into_iter().find(is_it).unwrap()
}

/// Gives a new folder each time, so that no run has to delete what another has left.
struct Folders(TempDir, Cell<usize>);

impl Folders {
    fn next(&self) -> PathBuf {
        let folder = self.0.path().join(self.1.replace(self.1.get() + 1).to_string());
        fs::create_dir(&folder).unwrap();
        folder
    }

    /// The container's own command under BusyBox, with an empty cache as in a new Pod.
    fn script(&self, container: &Value, home: &Path, repository: &Path) -> Command {
        let items = |key: &str| container[key].as_array().unwrap().iter();
        let words = items("command").chain(items("args")).map(|word| word.as_str().unwrap());
        let mut command = Command::new("busybox");
        command.args(words.map(|word| word.replace("/var/lib/jenkins", home.to_str().unwrap())));
        command.envs(items("env").filter_map(|it| it["name"].as_str().zip(it["value"].as_str())));
        command.env("JENKUBE_NAMESPACE", "build").env("JENKUBE_HOME", home);
        command.env("RESTIC_REPOSITORY", repository).env("TMPDIR", self.next());
        command
    }

    fn restic(&self, repository: &Path, arguments: &[&str]) -> Command {
        let mut command = Command::new("restic");
        command.args(arguments).arg("--insecure-no-password");
        command.env("RESTIC_REPOSITORY", repository).env("RESTIC_CACHE_DIR", self.next());
        command
    }
}

pub(crate) fn beside_restic() {
    let cron_job = rendered(|it| it["kind"] == "CronJob");
    let backup = &cron_job["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"][0];
    let workload = rendered(|it| it["kind"] == "StatefulSet");
    let restore = &workload["spec"]["template"]["spec"]["initContainers"][0];
    for (size, files) in [("200 MB in 10,000 files", 10_000), ("2 GB in 100,000 files", 100_000)] {
        let folders = Folders(TempDir::new().unwrap(), Cell::new(0));
        let (home, repository) = (folders.next(), folders.next());
        fill(&home, files);
        let memory = peak_memory(&folders.script(backup, &home, &repository));
        let with_jenkube = || run(&mut folders.script(backup, &home, &folders.next()));
        let alone = || {
            let repository = folders.next();
            run(&mut folders.restic(&repository, &["init"]));
            run(folders.restic(&repository, &["backup", "."]).current_dir(&home));
        };
        compare(
            &format!("a first backup of {size}"),
            medians(RUNS, [&with_jenkube, &alone]),
            memory,
        );

        let memory = peak_memory(&folders.script(restore, &folders.next(), &repository));
        let with_jenkube = || run(&mut folders.script(restore, &folders.next(), &repository));
        // Both sides end with the files on the disk, or one would pay for the other's writes.
        let alone = || {
            let target = folders.next();
            run(folders.restic(&repository, &["restore", "latest"]).arg("--target").arg(&target));
            run(Command::new("sync").arg("-f").arg(target));
        };
        compare(&format!("a restore of {size}"), medians(RUNS, [&with_jenkube, &alone]), memory);
    }
}

fn compare(what: &str, [with_jenkube, alone]: [f64; 2], memory: f64) {
    report(what, with_jenkube, "s", Budget::None);
    report("  restic alone", alone, "s", Budget::None);
    report("  the first, of the second", 100.0 * with_jenkube / alone, "%", Budget::AtMost(120.0));
    report("  peak memory", memory, "MiB", Budget::AtMost(MEMORY_LIMIT));
}

/// Half of each file is random, like an artifact, and half compresses, like a log.
fn fill(home: &Path, files: usize) {
    fs::write(home.join("config.xml"), "<hudson>\n  <version>2.500</version>\n</hudson>\n")
        .unwrap();
    let mut random = fs::File::open("/dev/urandom").unwrap();
    let mut content = vec![b'a'; FILE_BYTES];
    for file in 0..files {
        let folder = home.join(format!("jobs/{}/builds/{}", file / 1000, file / 10));
        fs::create_dir_all(&folder).unwrap();
        random.read_exact(&mut content[..FILE_BYTES / 2]).unwrap();
        fs::write(folder.join(format!("{file}.log")), &content).unwrap();
    }
}

/// Times the two functions that a start with a new release calls and any other start does not.
pub(crate) fn checkpoint() {
    let scripts = rendered(|it| it["data"]["checkpoints.sh"].is_string());
    let functions = scripts["data"]["checkpoints.sh"].as_str().unwrap();
    let script = format!(
        "set -euo pipefail; shopt -s nullglob\n{functions}\nsave_checkpoint a; prune_checkpoints"
    );
    for jobs in [500, 5000] {
        let home = TempDir::new().unwrap();
        for job in 0..jobs {
            let folder = home.path().join(format!("jobs/{job}"));
            for build in 1..=20 {
                fs::create_dir_all(folder.join(format!("builds/{build}"))).unwrap();
                fs::write(folder.join(format!("builds/{build}/build.xml")), "<build/>").unwrap();
            }
            fs::write(folder.join("config.xml"), "<project/>\n".repeat(300)).unwrap();
        }
        let save = || run(Command::new("bash").args(["-c", &script]).env("home", home.path()));
        // From the sixth on, each checkpoint also deletes the oldest.
        (0..5).for_each(|_| save());
        // A checkpoint's name is its second, for the next of which a quick run would wait.
        let samples = (0..RUNS).map(|_| {
            std::thread::sleep(std::time::Duration::from_secs(1));
            medians(1, [&save])[0]
        });
        let what = format!("a checkpoint of {jobs} jobs with {} builds, at worst", jobs * 20);
        report(&what, samples.fold(0.0, f64::max), "s", Budget::AtMost(5.0));
    }
}
