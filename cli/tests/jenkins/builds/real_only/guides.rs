//! The examples of the guides to credentials, a shared library and jobs as code, read from those pages.

use std::fs;

use jenkube_testbed::project_path;
use serde_json::json;

use super::git_server::{HOST, start_git_server};
use crate::installation::*;

/// Each block of a guide that is in this language.
pub(super) fn blocks<const COUNT: usize>(guide: &str, language: &str) -> [String; COUNT] {
    let page = fs::read_to_string(project_path(&format!("docs/guides/{guide}.md"))).unwrap();
    let start = format!("```{language}\n");
    let blocks = page.split(&start).skip(1).map(|rest| rest.split("```").next().unwrap().into());
    Vec::from_iter(blocks).try_into().unwrap()
}

/// The examples as one spec, which leads to the test's server over SSH.
fn spec_of_the_guides(host_key: &str) -> String {
    let [credentials] = blocks("credentials", "yaml");
    let [library, host_keys] = blocks("shared-library", "yaml");
    let [jobs] = blocks("jobs", "yaml");
    let files =
        [library, host_keys, jobs].map(|it| it.split_once("inline:\n").unwrap().1.to_owned());
    let repository = format!("ssh://jenkins@{HOST}:2222/tmp/jobs");
    let users = files
        .concat()
        .replace("https://git.example.com/platform/jenkins-library.git", &repository)
        .replace("https://git.example.com/shop/web.git", &repository)
        .replace("git-reader", "deploy-key")
        .replace("git.example.com ssh-ed25519 AAAA…", &format!("'[{HOST}]:2222 {host_key}'"));
    let credentials = credentials.replace("username: git", "username: jenkins");
    format!(
        "apiVersion: jenkins.io/v1alpha2\nkind: Jenkins\nmetadata: {{name: ci}}\n{credentials}{users}"
    )
}

#[test]
#[ignore = "starts a real Jenkins: run `cargo xtask e2e`"]
fn the_guides_give_a_credential_a_library_and_jobs_that_build() {
    let jenkins = Installation::start();
    let keys = start_git_server(&jenkins);
    let values = format!(
        "--from-literal=GIT_TOKEN=change-me --from-file=DEPLOY_KEY={}/client",
        keys.display()
    );
    jenkins.kubectl(&format!("create secret generic ci-credentials {values}"), "");
    let spec = spec_of_the_guides(fs::read_to_string(keys.join("host.pub")).unwrap().trim());
    jenkins.apply(&spec);

    assert!(jenkins.log_of_success("shop/web/main").contains("Hello, world"));
    jenkins.value("j.getItemByFullName('shop/hello').scheduleBuild2(0).with { 0 }");
    assert!(jenkins.log_of_success("shop/hello").lines().any(|line| line == "Hello"));
    let [pipeline] = blocks("credentials", "groovy");
    jenkins.schedule("login", &pipeline);
    assert!(jenkins.log_of_success("login").contains("logging in as ci"));
    jenkins.assert_no_drift(&spec);

    let pod = jenkins.pod()["metadata"]["uid"].clone();
    // An edit runs the scripts again, which keeps the builds and starts no other.
    jenkins.apply(&format!("{spec}      message.yaml: {{jenkins: {{systemMessage: edited}}}}\n"));
    let builds =
        "['shop/web/main', 'shop/hello'].collect { j.getItemByFullName(it).builds.size() }";
    assert_eq!(jenkins.value(builds), json!([1, 1]));
    assert_eq!(jenkins.pod()["metadata"]["uid"], pod);
}
