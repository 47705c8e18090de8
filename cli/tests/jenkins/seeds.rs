//! Seed jobs and the node of their agent. No agent connects, so none of the jobs runs.

use serde_json::{Value, json};

use crate::configuration::AWKWARD;
use crate::installation::*;

const JOBS: &str = "j.items.collect { job -> [
    name: job.name, description: job.description, label: job.assignedLabel.name, isQueued: job.inQueue,
    url: job.scm.userRemoteConfigs[0].url, credential: job.scm.userRemoteConfigs[0].credentialsId,
    branch: job.scm.branches[0].name, triggers: job.triggers.values()*.spec.sort(),
    dsl: job.buildersList.collect { [it.targets, it.ignoreMissingFiles, it.removedJobAction.name()] },
] }";
const NODES: &str = "j.nodes.collect { [it.nodeName, it.mode.name()] }";

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn a_seed_job_follows_its_spec_and_its_node_outlasts_a_list_of_nodes() {
    let jenkins = Installation::start();
    let apply = |files: &[(&str, &str)], jobs: Value| {
        jenkins.apply(&configured(files, &format!("seedJobs: {jobs}")))
    };
    let mut job = json!({
        "id": "it's mine", "description": AWKWARD, "targets": AWKWARD, "repositoryBranch": "main",
        "repositoryUrl": "https://git.example.com/jobs.git", "credentialType": "external", "credentialID": AWKWARD,
        "pollSCM": "H 1 1 1 *", "buildPeriodically": "H 2 1 1 *", "ignoreMissingFiles": true,
    });
    let mut expected = json!({
        "name": "it's mine-job-dsl-seed", "description": AWKWARD, "label": "seed-job-agent", "isQueued": true,
        "url": "https://git.example.com/jobs.git", "credential": AWKWARD, "branch": "main",
        "triggers": ["H 1 1 1 *", "H 2 1 1 *"], "dsl": [[AWKWARD, true, "DELETE"]],
    });
    let exclusive = json!([["seed-job-agent", "EXCLUSIVE"]]);
    apply(&[], json!([job]));
    assert_eq!([jenkins.value(JOBS), jenkins.value(NODES)], [json!([expected]), exclusive.clone()]);

    (job["pollSCM"], expected["triggers"]) = (json!(""), json!(["H 2 1 1 *"]));
    apply(&[("nodes.yaml", "jenkins: {nodes: []}")], json!([job]));
    assert_eq!([jenkins.value(JOBS), jenkins.value(NODES)], [json!([expected]), exclusive]);

    apply(&[], json!([]));
    assert_eq!([jenkins.value(JOBS), jenkins.value(NODES)], [json!([]), json!([])]);
}
