//! Agents in the manifests and in the plan. Their cloud is run in `cli/tests/jenkins`.

use jenkube::reconcile::{Answer, Goal, Question};
use jenkube::{Action, Decision, Snapshot};
use serde_json::{Value, json};

use crate::support::fake_cluster::FakeCluster;
use crate::support::json::{items, name};
use crate::support::*;

/// The container `jnlp` in the Pod that is tried for the first template.
fn agent(spec: &str) -> Value {
    let plan = plan_for(Goal::APPLY, bare(spec), &Snapshot::default());
    let Action::DryRunAgents { pods, .. } = &plan.steps[0].action else { panic!("{plan:#?}") };
    items(&pods[0]["spec"]["containers"]).iter().find(|it| it["name"] == "jnlp").unwrap().clone()
}

fn with_template(pod: &str) -> String {
    format!("agents: {{templates: [{{name: a, spec: {{{pod}}}}}]}}")
}

fn codes(spec: &str) -> Vec<&'static str> {
    diagnostics(edited(&resource("typical"), spec))
        .iter()
        .map(|found| found.code)
        .filter(|it| !it.starts_with("floating"))
        .collect()
}

#[test]
fn the_official_agent_gets_what_its_template_leaves_out_and_another_image_gets_nothing() {
    let default = agent("{}");
    assert_eq!(default["resources"]["limits"], json!({ "cpu": "1", "memory": "2Gi" }));
    assert_eq!(default["securityContext"]["runAsUser"], 1000);

    let larger =
        agent(&with_template("containers: [{name: jnlp, resources: {limits: {memory: 8Gi}}}]"));
    assert_eq!(
        larger["resources"],
        yaml("{requests: {cpu: 100m}, limits: {cpu: '1', memory: 8Gi}}")
    );
    assert_eq!(larger["securityContext"], default["securityContext"]);
    let own = agent(&with_template("containers: [{name: jnlp, image: 'own:1'}]"));
    assert!(own["securityContext"].is_null() && own["resources"]["limits"].is_null(), "{own}");
}

#[test]
fn the_agents_user_is_left_to_a_template_or_a_cluster_that_chooses_one() {
    for spec in [
        &with_template("securityContext: {runAsUser: 2000}"),
        "route: {}",
        "master: {securityContext: {runAsNonRoot: true}}",
    ] {
        let context = agent(spec)["securityContext"].take();
        assert!(context["runAsUser"].is_null() && context["runAsNonRoot"] == true, "{spec}");
    }
    assert!(agent(&with_template("securityContext: {runAsUser: 0}"))["securityContext"].is_null());
}

#[test]
fn jenkins_may_create_a_workspaces_claim_and_may_delete_no_claim() {
    let rendered = manifests(bare("{}"));
    let rules = items(&find(&rendered, "Role", "")["rules"]);
    let claims = rules.iter().find(|it| it["resources"] == json!(["persistentvolumeclaims"]));
    assert_eq!(claims.unwrap()["verbs"], json!(["create", "get", "list", "watch"]));
}

#[test]
fn an_agents_image_with_too_old_a_java_draws_a_warning() {
    for (jenkins, image, is_too_old) in [
        ("2.568.2-lts", "jenkins/inbound-agent:3355.v388858a_47b_33-3-jdk17", true),
        ("2.568.2-lts", "jenkins/inbound-agent:3206.vb_15dcf73f6a_9-2", true),
        ("2.568.2-lts", "registry.example.com:5000/agent:alpine-jdk11", true),
        ("2.479.1", "jenkins/inbound-agent:4.13-2-jdk11", true),
        ("2.541.3-lts", "jenkins/inbound-agent:latest-jdk17", false),
        ("2.568.2-lts", "jenkins/inbound-agent:latest", false),
        ("2.568.2-lts", "jenkins/inbound-agent:3355.v388858a_47b_33-3-jdk25", false),
        ("2.568.2-lts", "registry.example.com:5000/agent", false),
    ] {
        let master = in_jenkins(&format!("image: 'jenkins/jenkins:{jenkins}'"));
        let tools = "{name: tools, image: 'maven:3-jdk-8'}";
        let agents =
            with_template(&format!("containers: [{tools}, {{name: jnlp, image: '{image}'}}]"));
        assert_eq!(
            codes(&format!("{{{master}, {agents}}}")).contains(&"agent-too-old"),
            is_too_old,
            "{image}"
        );
    }
}

#[test]
fn people_who_are_no_administrators_and_agents_beside_jenkins_draw_a_warning() {
    let granting = |permission: &str| {
        let entry = format!("{{group: {{name: all, permissions: [Overall/{permission}]}}}}");
        let file =
            format!("jenkins: {{authorizationStrategy: {{globalMatrix: {{entries: [{entry}]}}}}}}");
        format!(
            "master: {{plugins: [matrix-auth]}}, configurationAsCode: {{inline: {{a.yaml: '{file}'}}}}"
        )
    };
    assert_eq!(codes(&format!("{{{}}}", granting("Read"))), ["shared-namespace"]);
    assert_eq!(codes(&format!("{{{}}}", granting("Administer"))), [""; 0]);
    assert_eq!(codes(&format!("{{{}, agents: {{namespace: agents}}}}", granting("Read"))), [""; 0]);
    let unseen =
        "{configurationAsCode: {configurations: [{name: a}]}, master: {plugins: [role-strategy]}}";
    assert_eq!(codes(unseen), ["shared-namespace"]);
}

#[test]
fn a_refused_template_blocks_an_edit_of_agents_and_is_otherwise_a_problem() {
    let cluster = FakeCluster::running(&typical("{}"));
    let refusing = |message: &str| -> Snapshot {
        cluster
            .inspected("{}")
            .with_answer(Question::AgentDryRun(0), Answer::Failure(message.into()))
    };
    let outcome = |spec: &str, message: &str| {
        let plan = plan_for(Goal::APPLY, typical(spec), &refusing(message));
        (plan.pod.decision, Vec::from_iter(plan.health.unwrap().causes.iter().map(|it| it.code)))
    };
    let quota = |requested: &str| {
        format!(
            "exceeded quota: q, requested: limits.memory={requested}, used: limits.memory=3Gi, limited: limits.memory=4Gi (403)"
        )
    };
    for refusal in ["violates PodSecurity", &quota("5Gi")] {
        assert_eq!(
            outcome("agents: {containerCap: 3}", refusal),
            (Decision::Keep, vec!["agents-refused"])
        );
        for edit in ["agents: {namespace: other}", "agents: {serviceAccount: other}"] {
            assert_eq!(outcome(edit, refusal), (Decision::Blocked, vec!["agents-refused"]));
        }
        assert_eq!(outcome("agents: {templates: []}", refusal), (Decision::Keep, vec![]));
    }
    for passing in [&quota("2Gi"), "User \"me\" cannot create resource \"pods\""] {
        assert_eq!(outcome("agents: {serviceAccount: other}", passing), (Decision::Keep, vec![]));
    }
}

#[test]
fn a_refusal_blocks_only_what_changes_the_pods_of_a_template_that_is_in_use_here() {
    let spec = |first: &str| {
        typical(&format!("agents: {{templates: [{{name: a, {first}}}, {{name: b}}]}}"))
    };
    let mut cluster = FakeCluster::running(&spec(""));
    let decision = |cluster: &FakeCluster, first: &str, refused: usize, inspection: &str| {
        let refusal = Answer::Failure("violates PodSecurity".into());
        let snapshot =
            cluster.inspected(inspection).with_answer(Question::AgentDryRun(refused), refusal);
        plan_for(Goal::APPLY, spec(first), &snapshot).pod.decision
    };
    let edit = "spec: {serviceAccountName: other}";
    assert_eq!(decision(&cluster, edit, 0, "{}"), Decision::Blocked);
    assert_eq!(decision(&cluster, edit, 1, "{}"), Decision::Keep);
    assert_eq!(decision(&cluster, "idleMinutes: 5", 0, "{}"), Decision::Keep);
    assert_eq!(decision(&cluster, edit, 0, "isCloudElsewhere: true"), Decision::Keep);

    let scripts =
        &mut cluster.object("ConfigMap", "jenkins-operator-base-configuration-ci")["data"];
    scripts["5-configure-kubernetes-plugin.groovy"] = "// of another release".into();
    assert_eq!(decision(&cluster, "", 1, "agentTemplates: [a, b]"), Decision::Blocked);
    assert_eq!(decision(&cluster, "", 1, "agentTemplates: []"), Decision::Keep);
}

#[test]
fn a_removal_takes_the_agents_of_this_jenkins_and_of_no_other() {
    let spec = typical("agents: {namespace: agents}");
    let mut cluster = FakeCluster::running(&spec);
    for (pod, namespace, owner) in
        [("own", "agents", "build"), ("old", "build", "build"), ("other", "agents", "test")]
    {
        let labels = format!("{{jenkube.io/agent-of: ci, jenkube.io/agent-of-namespace: {owner}}}");
        cluster.add(&format!("{{apiVersion: v1, kind: Pod, metadata: {{name: {pod}, namespace: {namespace}, labels: {labels}}}, spec: {{containers: []}}}}"));
    }
    let deleted = steps(&plan_for(Goal::Delete, &spec, &cluster.snapshot()));
    let pods = cluster
        .each()
        .filter(|it| it["kind"] == "Pod" && !deleted.contains(&format!("delete Pod {}", name(it))));
    assert_eq!(Vec::from_iter(pods.map(name)), ["other"]);
}
