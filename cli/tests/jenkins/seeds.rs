//! Seed jobs and the node of their agent.

use serde_json::{Value, json};

use crate::configuration::AWKWARD;
use crate::installation::*;

const JOBS: &str = "j.items.collect { job -> [
    name: job.name, description: job.description, label: job.assignedLabel.name,
    url: job.scm.userRemoteConfigs[0].url, credential: job.scm.userRemoteConfigs[0].credentialsId,
    branch: job.scm.branches[0].name, triggers: job.triggers.values()*.spec.sort(),
    dsl: job.buildersList.collect { [it.targets, it.ignoreMissingFiles, it.removedJobAction.name()] },
] }";
const FAILURE: &str = "the seed job it's mine-job-dsl-seed failed to clone the repository";
const VIEWS: &str = "j.views*.name.findAll { it.contains('seed') }.sort()";
const NODES: &str = "j.nodes.collect { [it.nodeName, it.mode.name()] }";

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn a_seed_job_follows_its_spec_and_its_node_outlasts_a_list_of_nodes() {
    let jenkins = Installation::start();
    let apply = |files: &[(&str, &str)], jobs: Value| {
        // No server has that name, so the build fails.
        let (code, words) = if jobs[0].is_null() { (0, "is ready") } else { (1, FAILURE) };
        jenkins
            .run("apply FILE --yes", &configured(files, &format!("seedJobs: {jobs}")))
            .says(code, words)
    };
    let mut job = json!({
        "id": "it's mine", "description": AWKWARD, "targets": AWKWARD, "repositoryBranch": "main",
        "repositoryUrl": "https://git.example.com/jobs.git", "credentialType": "external", "credentialID": AWKWARD,
        "pollSCM": "H 1 1 1 *", "buildPeriodically": "H 2 1 1 *", "ignoreMissingFiles": true,
    });
    let mut expected = json!({
        "name": "it's mine-job-dsl-seed", "description": AWKWARD, "label": "seed-job-agent",
        "url": "https://git.example.com/jobs.git", "credential": AWKWARD, "branch": "main",
        "triggers": ["H 1 1 1 *", "H 2 1 1 *"], "dsl": [[AWKWARD, true, "DELETE"]],
    });
    let exclusive = json!([["seed-job-agent", "EXCLUSIVE"]]);
    apply(&[], json!([job]));
    assert_eq!([jenkins.value(JOBS), jenkins.value(NODES)], [json!([expected]), exclusive.clone()]);
    let spec = configured(&[], &format!("seedJobs: [{job}]"));
    jenkins.run("status FILE --exit-code", &spec).says(3, "[seed-job-failed]");
    jenkins.run("apply FILE --yes", &spec).says(1, FAILURE);
    assert_eq!(jenkins.value("j.items[0].lastCompletedBuild.number"), 2);
    assert_eq!(jenkins.value(VIEWS), json!(["non-seed-jobs", "seed-jobs"]));
    jenkins.value("j.deleteView(j.getView('seed-jobs')).with { 0 }");

    (job["pollSCM"], expected["triggers"]) = (json!(""), json!(["H 2 1 1 *"]));
    apply(&[("nodes.yaml", "jenkins: {nodes: []}")], json!([job]));
    assert_eq!([jenkins.value(JOBS), jenkins.value(NODES)], [json!([expected]), exclusive]);
    assert_eq!(jenkins.value(VIEWS), json!(["non-seed-jobs"]));

    apply(&[], json!([]));
    assert_eq!([jenkins.value(JOBS), jenkins.value(NODES)], [json!([]), json!([])]);
}
