//! The Groovy that only an adapter delivers: seed jobs, their agent, and the reload after a restore.

use serde_json::{Value, json};

use super::container::Container;
use super::live::AWKWARD;
use crate::support::fake_cluster::FakeCluster;
use crate::support::*;

/// Prints what the Jenkins double holds, and what has happened in it since the last look.
const LOOK: &str = "def controller = jenkins.model.Jenkins.get()
print groovy.json.JsonOutput.toJson(
    jobs: controller.jobs.collectEntries { name, job -> [name, job.describe()] },
    agents: controller.agents,
    events: controller.events)
controller.events.clear()";

fn with_jobs(jobs: Value) -> Value {
    let mut resource = typical(
        "master: {plugins: [{name: github, version: '1.40.0'}, {name: bitbucket, version: '1.1.30'}]}",
    );
    resource["spec"]["seedJobs"] = jobs;
    resource
}

/// The Groovy of the step with that key which ran last.
fn last_run(cluster: &FakeCluster, key: &str) -> String {
    let index = cluster.scripts_run.iter().rposition(|it| it == key);
    let index = index.unwrap_or_else(|| panic!("no {key} in {:?}", cluster.scripts_run));
    cluster.groovy_run[index].clone()
}

/// For each script, what it printed and what `LOOK` saw after it.
fn run_in_order<const N: usize>(scripts: [&str; N]) -> [(String, Value); N] {
    let container = Container::new(with_jobs(json!([])));
    assert!(container.init().status.success());
    for (index, groovy) in scripts.into_iter().flat_map(|it| [it, LOOK]).enumerate() {
        container.write(&format!("console/{index:02}"), groovy);
    }
    let state = container.run_groovy("");
    let printed = |index: usize| state["console"][index].as_str().unwrap();
    std::array::from_fn(|index| {
        let (script, look) = (printed(2 * index), printed(2 * index + 1));
        (script.into(), serde_json::from_str(look).unwrap_or_else(|_| panic!("{script}\n{look}")))
    })
}

#[test]
#[ignore = "needs Groovy: run `cargo xtask test`"]
fn a_seed_job_reaches_jenkins_whole_follows_its_spec_and_leaves_with_its_agent() {
    // Jenkins would refuse such a name or schedule. The doubles take them, to show what arrives.
    let text = |field: &str| format!("{field} {AWKWARD} end");
    let id = text("id");
    let full = json!({
        "id": id,
        "description": text("description\n"),
        "targets": text("targets"),
        "repositoryUrl": text("url"),
        "repositoryBranch": text("branch"),
        "credentialType": "external",
        "credentialID": text("credential"),
        "additionalClasspath": text("classpath\n"),
        "buildPeriodically": text("timer"),
        "pollSCM": text("poll"),
        "githubPushTrigger": true,
        "bitbucketPushTrigger": true,
        "ignoreMissingFiles": true,
        "failOnMissingPlugin": true,
        "unstableOnDeprecation": true,
    });
    let bare = json!({ "id": id, "targets": "t", "repositoryUrl": "u", "repositoryBranch": "b" });
    let mut cluster = FakeCluster::running(&with_jobs(json!([full])));
    let add_agent = last_run(&cluster, "add-agent");
    let set_up = last_run(&cluster, &format!("set-up {id}"));
    cluster.settle(&with_jobs(json!([bare])));
    let set_up_bare = last_run(&cluster, &format!("set-up {id}"));
    cluster.settle(&with_jobs(json!([])));
    let remove = last_run(&cluster, &format!("remove {id}"));
    let remove_agent = last_run(&cluster, "remove-agent");
    let reload = include_str!("../../../src/render/scripts/adapter/reload.groovy");

    let [added, added_again, first, second, removed, removed_again, left, left_again, reloaded] =
        run_in_order([
            &add_agent,
            &add_agent,
            &set_up,
            &set_up_bare,
            &remove,
            &remove,
            &remove_agent,
            &remove_agent,
            reload,
        ]);

    let agents = json!([{
        "nodeName": "seed-job-agent",
        "labelString": "seed-job-agent",
        "remoteFS": "/home/jenkins",
        "numExecutors": 5,
    }]);
    let only_agent = json!({ "jobs": {}, "agents": agents, "events": [] });
    assert_eq!(added, ("mac of seed-job-agent".into(), only_agent.clone()));
    assert_eq!(added_again, added);

    let with_job = |seed: &Value, triggers: Value, verb: &str| {
        let text = |field: &str| seed[field].as_str().unwrap_or_default();
        let job = json!({
            "displayName": format!("Seed Job from {id}"),
            "description": text("description"),
            "label": "seed-job-agent",
            "scm": {
                "remotes": [{ "url": text("repositoryUrl"), "credentialsId": text("credentialID") }],
                "branches": [text("repositoryBranch")],
                "extensions": [
                    { "CloneOption": { "shallow": true, "noTags": true, "timeout": 10 } },
                    { "GitLFSPull": {} },
                ],
            },
            "builders": [{
                "targets": text("targets"),
                "additionalClasspath": text("additionalClasspath"),
                "sandbox": false,
                "ignoreMissingFiles": seed["ignoreMissingFiles"] == true,
                "failOnMissingPlugin": seed["failOnMissingPlugin"] == true,
                "unstableOnDeprecation": seed["unstableOnDeprecation"] == true,
                "removedJobAction": "DELETE",
                "removedViewAction": "DELETE",
                "lookupStrategy": "SEED_JOB",
            }],
            "triggers": triggers,
        });
        let kinds = ["Timer", "SCM", "GitHubPush", "BitBucket"];
        let mut events = kinds.map(|kind| format!("{verb} {kind}Trigger")).to_vec();
        events.push("build".into());
        let jobs = json!({ format!("{id}-job-dsl-seed"): job });
        (String::new(), json!({ "jobs": jobs, "agents": agents, "events": events }))
    };
    let triggers = json!({
        "TimerTrigger": full["buildPeriodically"],
        "SCMTrigger": full["pollSCM"],
        "GitHubPushTrigger": "",
        "BitBucketTrigger": "",
    });
    assert_eq!(first, with_job(&full, triggers, "start"));
    assert_eq!(second, with_job(&bare, json!({}), "stop"));

    assert_eq!(removed, (String::new(), only_agent));
    assert_eq!(removed_again, removed);
    assert_eq!(left, (String::new(), json!({ "jobs": {}, "agents": [], "events": [] })));
    assert_eq!(left_again, left);
    assert_eq!(
        reloaded,
        (String::new(), json!({ "jobs": {}, "agents": [], "events": ["reload"] }))
    );
}
