//! A home that comes from a machine without Kubernetes.

use std::fs;
use std::process::Command;

use jenkube_testbed::sandbox::stub;

use super::JOB;
use crate::installation::*;
use crate::world::*;

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn a_folder_gives_its_spec_and_becomes_the_home_without_its_workspaces() {
    let jenkins = Installation::start();
    let folder = jenkins.cluster.path("vm");
    let fill = format!(
        "mkdir -p plugins workspace/a ../disk/a/builds/1; ln -s ../disk jobs; echo '{JOB}' >jobs/a/config.xml
        echo one >jobs/a/builds/1/log; echo checkout >workspace/a/file
        printf '<hudson>\\n  <version>2.568.2</version>\\n</hudson>\\n' >config.xml"
    );
    fs::create_dir(&folder).unwrap();
    assert!(
        Command::new("sh").args(["-ec", &fill]).current_dir(&folder).status().unwrap().success()
    );
    let plugin = stub("mine", "7", "2.504.3", "");
    fs::write(folder.join("plugins/mine.jpi"), &plugin).unwrap();
    jenkins.machine.update_center.publish(plugin);

    let spec = jenkins
        .run(&format!("import --home {}", folder.display()), "")
        .says(0, "name: mine")
        .output;
    assert!(spec.contains("jenkins/jenkins:2.568.2") && spec.contains("backup: {}"), "{spec}");
    let spec = by_default("", "basePlugins: [configuration-as-code], plugins: ['mine:7']", "");
    jenkins.apply(&spec);
    let restore = format!("restore ci --yes --from-dir {}", folder.display());
    jenkins.run(&restore, "").says(0, "The home is restored.");
    assert_eq!(
        jenkins.in_the_home("! test -e workspace/a && ! test -L jobs && cat jobs/a/builds/1/log"),
        "one\n"
    );
    // The settings of that home had no security.
    jenkins.assert_locked();

    fs::write(folder.join("config.xml"), "<hudson>\n  <version>9.1</version>\n</hudson>\n")
        .unwrap();
    jenkins.run(&restore, "").says(1, "that home is of Jenkins 9.1");
    assert_eq!(jenkins.pods_started(), 2);
}
