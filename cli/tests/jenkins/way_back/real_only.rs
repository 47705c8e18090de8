//! A lost cluster, with builds, a credential and a timer.

use std::process::Command;
use std::time::Duration;

use jenkube_testbed::{ObjectStore, wait_until};
use serde_json::json;

use super::{IN_S3, REPOSITORY};
use crate::configuration::{CREDENTIALS, credential};
use crate::installation::*;
use crate::world::*;

/// Each file of the job and of the keys, with its checksum.
const FILES: &str = "find credentials.xml secrets/master.key secrets/hudson.util.Secret jobs/old -type f -exec sha256sum {} + | sort";

fn spec(persistence: &str) -> String {
    let executors =
        "configurationAsCode: {inline: {a.yaml: 'jenkins: {numExecutors: 2, mode: NORMAL}'}}";
    by_default(
        "",
        "plugins: [plain-credentials]",
        &format!("{executors}, persistence: {{{persistence}}}"),
    )
}

#[test]
#[ignore = "starts a real Jenkins: run `cargo xtask e2e`"]
fn a_backup_made_during_a_build_comes_back_elsewhere_and_a_paused_clone_fires_no_timer() {
    let store = ObjectStore::start();
    let source = Installation::beside(&store);
    source.apply(&spec(&format!("backup: {{{IN_S3}}}")));
    // As if through the web interface: the spec does not have the credential.
    source.in_the_home(&format!("echo '{}' >by-hand.yaml", credential("deploy", "hunter22")));
    source.value(
        "j.pluginManager.uberClassLoader.loadClass('io.jenkins.plugins.casc.ConfigurationAsCode')
            .get().configure(j.rootDir.path + '/by-hand.yaml')",
    );
    source.value("j.createProject(FreeStyleProject, 'old').with { job -> (1..2).collect { job.scheduleBuild2(0).get().number } }");
    source.value("j.createProject(FreeStyleProject, 'timed').addTrigger(new hudson.triggers.TimerTrigger('* * * * *'))");
    source.schedule("long", "echo 'begun'; sleep 3600");
    wait_until("the build runs", || source.build("long") == "running");
    source.run("backup now ci", "").says(0, "is made");
    source.run("backup verify ci", "").says(0, "Jobs and folders: 3.");
    let files = source.in_the_home(FILES);
    source.kubectl("delete namespace build --wait=false", "");
    drop(source);

    let clone = Installation::beside(&store);
    clone.machine.update_center.state().is_away = true;
    let cloned = |paused: bool| spec(&format!("restoreFrom: {{{IN_S3}, paused: {paused}}}"));
    clone.apply(&cloned(true));
    assert_eq!(clone.value(CREDENTIALS), json!({ "deploy": "hunter22" }));
    assert_eq!(
        clone.value("j.getItem('old').builds*.result*.toString()"),
        json!(["SUCCESS", "SUCCESS"])
    );
    assert_eq!(clone.value("j.getItem('long').builds*.number"), json!([1]));
    assert_eq!(clone.in_the_home(FILES), files);
    let alone = clone.cluster.path("restored");
    store.restic(REPOSITORY, &["restore", "latest", "--target", alone.to_str().unwrap()]);
    let listed =
        Command::new("sh").args(["-c", FILES]).env_clear().current_dir(alone).output().unwrap();
    assert_eq!(String::from_utf8(listed.stdout).unwrap(), files);

    let timed = || clone.value("[j.getItem('timed').nextBuildNumber, j.queue.items.size()]");
    let before = timed();
    // Jenkins checks its timers at each full minute, from the second on.
    std::thread::sleep(Duration::from_secs(130));
    assert_eq!((timed(), &before[1]), (before.clone(), &json!(0)));
    clone.apply(&cloned(false));
    wait_until("the timer has fired", || timed()[0] != before[0]);
    assert_eq!(clone.pods_started(), 1);
}
