//! Seed jobs that clone from a Git server in the cluster, over SSH and behind a private authority.

use std::fs;

use serde_json::json;

use super::git_server::{HOST, start_git_server};
use crate::installation::*;
use crate::world::*;

#[test]
#[ignore = "starts a real Jenkins: run `cargo xtask e2e`"]
fn seed_jobs_clone_over_ssh_and_from_a_private_authority_and_their_job_builds() {
    let jenkins = Installation::start();
    let keys = start_git_server(&jenkins);
    let mut over_ssh = json!({
        "id": "ssh", "repositoryUrl": format!("ssh://jenkins@{HOST}:2222/tmp/jobs"), "repositoryBranch": "main",
        "targets": "*.groovy", "credentialType": "basicSSHUserPrivateKey", "credentialID": "key",
    });
    let over_https = json!({
        "id": "https", "repositoryUrl": format!("https://{HOST}:8443/jobs"), "repositoryBranch": "main", "targets": "*.groovy",
    });
    let untrusting = spec_with("", "", &format!("seedJobs: [{over_ssh}, {over_https}]"));
    let failed = jenkins.run("apply FILE --yes", &untrusting);
    failed
        .says(1, "the key of the SSH server is not known")
        .says(1, "the server's certificate is not trusted");

    let key = fs::read_to_string(keys.join("host.pub")).unwrap();
    over_ssh["knownHosts"] = format!("[{HOST}]:2222 {key}").into();
    over_ssh["pollSCM"] = "H 1 1 1 *".into();
    jenkins.kubectl("create namespace agents", "");
    let trusting = |job: &serde_json::Value| {
        spec_with(
            "volumeMounts: [{name: ca, mountPath: /var/jenkins/certificates}]",
            "volumes: [{name: ca, configMap: {name: ca}}]",
            &format!(
                "lifecycle: {{rehearsal: Never}}, agents: {{namespace: agents}}, seedJobs: [{job}]"
            ),
        )
    };
    jenkins.apply(&trusting(&over_ssh));
    let polled = "new ByteArrayOutputStream().with { log ->
        [j.getItem('ssh-job-dsl-seed').poll(new hudson.util.StreamTaskListener(log)).change.name(), log.toString()] }";
    let polled = jenkins.value(polled);
    assert!(
        polled[0] == "NONE" && !polled[1].to_string().contains("verification failed"),
        "{polled}"
    );
    jenkins.value("j.getItem('made').delete().with { 0 }");

    jenkins.apply(&trusting(&over_https));
    jenkins.run("status FILE --exit-code", &trusting(&over_https)).says(0, "is ready");
    jenkins.value("j.getItem('made').scheduleBuild2(0).with { 0 }");
    assert!(jenkins.log_of_success("made").contains("made.groovy"));

    for (field, value, cause) in [
        ("targets", "none/*.groovy", "no file matches `targets`"),
        ("repositoryBranch", "none", "the branch does not exist"),
    ] {
        let mut wrong = over_https.clone();
        wrong[field] = value.into();
        jenkins.run("apply FILE --yes", &trusting(&wrong)).says(1, cause);
    }
}
