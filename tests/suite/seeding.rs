//! Seed jobs in the plan. Their Groovy is run in `cli/tests/jenkins`.

use jenkube::Stage;
use jenkube::reconcile::Goal;
use serde_json::{Value, json};

use crate::support::fake_cluster::FakeCluster;
use crate::support::*;

fn seeded(fields: &str) -> Value {
    typical(&format!(
        "{{master: {{nodeSelector: {{pool: ci}}, tolerations: [{{key: ci, operator: Exists}}]}},
          seedJobs: [{{id: a, targets: '*.groovy', repositoryBranch: main,
                       repositoryUrl: 'https://git.example.com/a.git', {fields}}}]}}"
    ))
}

#[test]
fn a_job_is_set_up_changed_and_removed_without_a_restart() {
    let mut cluster = FakeCluster::running(&seeded("pollSCM: 'H * * * *'"));
    assert!(cluster.scripts_run.ends_with(&["add-agent".into(), "set-up a".into()]));
    let agent = cluster.object("Deployment", "seed-job-agent-ci").clone();
    let pod = &agent["spec"]["template"]["spec"];
    assert_eq!([&pod["nodeSelector"]["pool"], &pod["tolerations"][0]["key"]], ["ci", "ci"]);
    let container = &pod["containers"][0];
    assert!(container["image"].as_str().unwrap().ends_with("-jdk21"));
    assert_eq!(container["resources"]["limits"]["memory"], "1Gi");
    assert!(!agent.to_string().contains("555555"));
    assert_eq!(
        cluster.object("Secret", "seed-job-agent-ci")["data"],
        json!({ "secret": format!("{}NQ==", "NTU1".repeat(21)) })
    );

    cluster.scripts_run.clear();
    cluster.settle(&seeded(""));
    let mut none = seeded("");
    none["spec"]["seedJobs"] = json!([]);
    cluster.settle(&none);
    assert_eq!(
        cluster.scripts_run,
        ["set-up a", "7-enable-job-dsl-script-approval.groovy", "remove a", "remove-agent"]
    );
    let deleted: Vec<_> = cluster.deleted.iter().map(|(kind, _)| kind).collect();
    assert_eq!(deleted, ["Deployment", "Secret"]);
}

#[test]
fn each_type_of_credential_is_awaited_and_labelled() {
    for (declared, label, keys) in [
        ("basicSSHUserPrivateKey", "basicSSHUserPrivateKey", ["username", "privateKey"]),
        ("usernamePassword", "usernamePassword", ["username", "password"]),
        ("githubApp", "gitHubApp", ["appID", "privateKey"]),
    ] {
        let spec = seeded(&format!("credentialType: {declared}, credentialID: git"));
        assert_eq!(diagnostics(&spec).iter().any(|it| it.is_error()), declared == "githubApp");
        let spec = edited(&spec, "master: {plugins: [{name: github-branch-source, version: '1'}]}");
        let mut cluster = FakeCluster::running(&spec);
        let problems = cluster.plan(&spec).health.unwrap().problems;
        assert!(
            problems[0].contains(&format!("the Secret git, with `{}`", keys[0])),
            "{problems:?}"
        );
        cluster.add_secret("git", &keys.map(|key| (key, "value")));
        cluster.settle(&spec);
        assert_eq!(
            cluster.object("Secret", "git")["metadata"]["labels"]["jenkins.io/credentials-type"],
            label
        );
        assert_eq!(cluster.scripts_run.last().unwrap(), "set-up a");
    }
    let external = FakeCluster::running(&seeded("credentialType: external, credentialID: vault"));
    assert_eq!(external.scripts_run.last().unwrap(), "set-up a");
}

#[test]
fn an_agent_that_does_not_connect_in_two_minutes_is_a_problem() {
    let mut cluster = FakeCluster::running(&seeded(""));
    let created = json!(k8s_openapi::jiff::Timestamp::from_second(cluster.clock).unwrap());
    cluster.object("Deployment", "seed-job-agent-ci")["metadata"]["creationTimestamp"] = created;
    let start = cluster.clock;
    for (agent, seconds, problems) in [("offline", 100, 0), ("offline", 130, 1), ("online", 130, 0)]
    {
        cluster.clock = start + seconds;
        let plan = controlled(seeded(""), &cluster.inspected(&format!("seedAgent: {agent}")));
        assert_eq!(plan.health.unwrap().problems.len(), problems, "{agent} {seconds}");
    }
}

#[test]
fn jenkins_is_ready_once_its_seed_jobs_have_run_and_a_failed_one_is_a_problem() {
    let cluster = FakeCluster::running(&seeded(""));
    let after = |goal, outcome: &str| {
        let snapshot = cluster.inspected(&format!("seedJobs: {{a-job-dsl-seed: {outcome}}}"));
        let plan = plan_for(goal, seeded(""), &snapshot);
        let runs_again = steps(&plan).iter().any(|step| step.starts_with("run-script"));
        let health = plan.health.unwrap();
        assert!(health.causes.iter().all(|it| it.code == "seed-job-failed" && it.stops_builds()));
        (health.stage, health.problems.join(""), runs_again)
    };
    assert_eq!(after(Goal::Control, "pending"), (Stage::Configuring, String::new(), false));
    for (outcome, words) in
        [("host-key", "`knownHosts`"), ("late", "10 minutes"), ("other", "the build's log")]
    {
        let (stage, problems, runs_again) = after(Goal::Control, outcome);
        assert!(stage == Stage::Ready && problems.contains(words) && !runs_again, "{problems}");
        assert_eq!(after(Goal::APPLY, outcome).2, outcome != "late");
    }
}

#[test]
fn a_seed_job_waits_for_the_agent_that_knows_its_host() {
    let mut cluster = FakeCluster::running(&seeded(""));
    let knowing = seeded("knownHosts: \"a ssh-ed25519 AAAAa\\r\\n# b:22 SSH-2.0\\n\"");
    let planned = steps(&cluster.plan(&knowing));
    let position = |wanted: &str| planned.iter().position(|it| it.starts_with(wanted)).unwrap();
    assert!(position("apply Deployment") < position("wait Deployment"));
    assert!(position("wait Deployment") < position("run-script"));

    cluster.settle(&knowing);
    let pod = &cluster.object("Deployment", "seed-job-agent-ci")["spec"]["template"];
    assert_eq!(
        pod["metadata"]["annotations"]["jenkube.io/known-hosts"],
        "a ssh-ed25519 AAAAa\n# b:22 SSH-2.0\n"
    );
}

#[test]
fn a_clone_over_ssh_needs_the_servers_key() {
    let codes = |url: &str, fields: &str| {
        let job = format!(
            "id: a, targets: a, repositoryBranch: a, credentialType: external, credentialID: a, repositoryUrl: '{url}'"
        );
        Vec::from_iter(
            diagnostics(bare(&format!("seedJobs: [{{{job}, {fields}}}]")))
                .iter()
                .map(|it| it.code)
                .filter(|it| *it != "no-effect"),
        )
    };
    for url in ["git@a:b.git", "ssh://a/b.git", "a:b.git"] {
        assert_eq!(codes(url, ""), ["unknown-host-key"], "{url}");
        assert_eq!(codes(url, "knownHosts: '@cert-authority *.a ssh-rsa AAAAb'"), [""; 0]);
    }
    assert_eq!(codes("https://a:8443/b.git", ""), [""; 0]);
    for wrong in ["ssh-ed25519 AAAAb", "SHA256:abc", "a ssh-rsa AAAAb a ssh-ed25519 AAAAc"] {
        assert_eq!(
            codes("a:b.git", &format!("knownHosts: '{wrong}'")),
            ["invalid-value"],
            "{wrong}"
        );
    }
}
