//! Specs that other people wrote, from the folder that `JENKUBE_TEST_DATA` names.

use std::fs;

use jenkube_testbed::sandbox::stub;
use serde_json::json;

use crate::configuration::{CREDENTIALS, put_credential};
use crate::installation::*;
use crate::plugins::{Home, with_mirror};
use crate::starting::goes_through_its_edits;

fn data(file: &str) -> String {
    let folder = std::env::var("JENKUBE_TEST_DATA").expect("JENKUBE_TEST_DATA names a folder");
    let text = fs::read_to_string(format!("{folder}/{file}.yaml")).unwrap();
    let lines = text.lines().filter(|line| !line.starts_with("  namespace:"));
    lines.map(|line| format!("{line}\n")).collect()
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn public_specs_boot_and_take_edits() {
    for name in ["03", "13", "27"] {
        let jenkins = Installation::start();
        // What `v1alpha1` installs by default.
        jenkins.machine.update_center.publish(stub("simple-theme-plugin", "0.5.1", "2.504.3", ""));
        let spec = data(&format!("real-specs/{name}"));
        let mut documents =
            jenkube::convert(&[jenkube::Source::new("spec", &*spec)], &Default::default());
        // No test reaches the repositories of their seed jobs, so the edits go on without those.
        if documents.manifests[0]["spec"].as_object_mut().unwrap().remove("seedJobs").is_some() {
            let failed = jenkins.run("apply FILE --yes", &spec);
            failed
                .says(1, "Jenkins is up, but needs attention")
                .says(1, "failed to clone the repository");
        }
        goes_through_its_edits(&jenkins, &documents.to_yaml());
    }
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn specs_from_bug_reports_boot() {
    let jenkins = Installation::start();
    for name in ["alpine", "read-only-root", "http-port", "args"] {
        jenkins.assert_locked_with_the_printed_login(
            &jenkins.apply(&data(&format!("failing/start-{name}"))),
        );
    }
    let command = jenkins.value("System.getProperty('sun.java.command')");
    assert!(command.as_str().unwrap().ends_with(" --sessionTimeout=480"), "{command}");
}

#[test]
#[ignore = "needs Java: run `cargo xtask test`"]
fn specs_from_bug_reports_get_their_plugins() {
    let home = Home::new();
    home.publish("git", "2", "2.440.3", "");
    home.publish("git", "3", "2.452.1", "");
    home.0.relabel("jenkins/jenkins:2.440.3-lts", "2.440.3");
    assert_eq!(home.installs(&data("failing/start-older-image")), json!({ "git": "2" }));

    let (home, spec) = (Home::new(), data("failing/start-proxy"));
    home.installs(&with_mirror(&spec, &home.0.update_center.certificate()));
    assert_eq!(home.0.update_center.state().proxied[0], "CONNECT mirror.test:443 HTTP/1.1");
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn a_spec_from_a_bug_report_keeps_a_credential_that_someone_made() {
    let (jenkins, spec) = (Installation::start(), data("failing/config-credentials"));
    jenkins.kubectl("create secret generic casc --from-literal=CHAT_TOKEN=hunter22", "");
    jenkins.apply(spec.split("  configurationAsCode").next().unwrap());
    jenkins.value(&put_credential("mine"));
    // A live edit, since the Secret is not mounted yet; and then a restart.
    jenkins.apply(&spec.replace("    secret: {name: casc}\n", "").replace("${CHAT_TOKEN}", "a"));
    assert_eq!(jenkins.value(CREDENTIALS), json!({ "chat-token": "a", "mine": "hunter24" }));
    jenkins.apply(&spec);
    assert_eq!(jenkins.value(CREDENTIALS), json!({ "chat-token": "hunter22", "mine": "hunter24" }));
}
