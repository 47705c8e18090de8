//! Seed jobs: their credentials, their agent, and the jobs themselves.

pub(super) mod results;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::diagnostic::printable;
use crate::json::{ValueExt, to_value};
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::home;
use crate::observe::inspection::SeedAgent;
use crate::observe::reply::Reply;
use crate::observe::state::{Seeds, StateStore};
use crate::plan::{Action, Problem, ProblemCode, Question, Step, WaitFor};
use crate::render::inventory::{SEED_AGENT, SEED_AGENT_SECRET};
use crate::render::script::Request;
use crate::render::seed::{self, HOME_ANNOTATION};
use crate::spec::{CredentialType, SeedJob};
use crate::steps::as_written;
use crate::steps::builder::PlanBuilder;

const SCRIPT_TYPE: &str = "seed-jobs";
/// It makes a Secret a Jenkins credential, through the plugin kubernetes-credentials-provider.
const TYPE_LABEL: &str = "jenkins.io/credentials-type";

/// Learns of the operator's jobs, so that one which has left the spec since is removed.
pub(super) fn update_state(context: &Context<'_>, state: &mut StateStore<'_>) {
    let Some(resource) = context.stored_resource() else { return };
    let created = resource["status"]["createdSeedJobs"].items().iter();
    let jobs: BTreeMap<_, _> = created.map(|id| (id.text().to_owned(), String::new())).collect();
    if !jobs.is_empty() {
        state.seeds.get_or_insert(Seeds { pod_uid: String::new(), jobs });
    }
}

/// The agent's Deployment and Secret. The operator's Deployment has no labels, but an owner.
pub(super) fn agent_objects<'a>(context: &Context<'a>) -> impl Iterator<Item = &'a Value> {
    let layout = context.layout();
    let is_owned =
        move |it: &Value| it.metadata("ownerReferences").item_where("name", &layout.name).is_some();
    let found = [SEED_AGENT, SEED_AGENT_SECRET].map(|owned| context.get_owned(&owned));
    found
        .into_iter()
        .flatten()
        .filter(move |it| !it.is_terminating() && (layout.selects(it) || is_owned(it)))
}

/// Adds what is due in a Jenkins that is configured. It stops, and says so, at a credential that is
/// not whole.
pub(super) fn reconcile(
    context: &Context<'_>,
    pod: &Value,
    out: &mut PlanBuilder<'_>,
) -> Result<(), Problem> {
    let wanted = &context.jenkins.spec.seed_jobs;
    if wanted.is_empty() && out.state.seeds.is_none() {
        return Ok(());
    }
    let mut seeds = out.state.seeds.clone().unwrap_or_default();
    if std::mem::replace(&mut seeds.pod_uid, pod.uid().into()) != pod.uid() {
        seeds.jobs.values_mut().for_each(String::clear);
    }
    let run = |name: &str, request| {
        Step::new(&context.resource_stub(), Action::script(SCRIPT_TYPE, name, request))
    };
    for (id, _) in seeds.jobs.extract_if(.., |id, _| wanted.iter().all(|job| job.id != *id)) {
        out.push(run(&format!("remove {id}"), Request::Remove { name: seed::job_name(&id) }));
    }
    let mut rollout = None;
    if wanted.is_empty() {
        let had_agent = agent_objects(context).next().is_some();
        out.extend(had_agent.then(|| run("remove-agent", Request::RemoveAgent)));
        out.extend(
            agent_objects(context).map(|it| Step::delete(it).because("there is no seed job left")),
        );
    } else {
        let mut labelled = std::collections::BTreeSet::new();
        for job in wanted.iter().filter(|job| labelled.insert(&job.credential_id)) {
            out.extend(label_credential(context, job)?);
        }
        let add_node = Request::AddAgent { agent_mode: seed::agent_mode(context.jenkins) };
        let home = home::volume_uid(context, pod);
        connect_agent(context, &home, run("add-agent", add_node), out)?;
        rollout = deploy_agent(context, &home, out);
    }
    // Noted before they exist, so that none can be forgotten.
    for job in wanted {
        seeds.jobs.entry(job.id.clone()).or_default();
    }
    out.state.seeds = Some(seeds.clone());
    for job in wanted {
        let hash = seed::job_digest(job, context.get(Kind::SECRET, &job.credential_id));
        if seeds.jobs.insert(job.id.clone(), hash.clone()) != Some(hash) {
            // The old agent would take the build, and be stopped in the middle of it.
            out.extend(rollout.take().map(|it| Step::wait(it, WaitFor::SeedAgent)));
            let set_up = Request::SetUp { name: seed::job_name(&job.id), seed: to_value(job) };
            out.push(run(&format!("set-up {}", job.id), set_up));
            out.state.seeds = Some(seeds.clone());
        }
    }
    Ok(())
}

fn label_credential(context: &Context<'_>, job: &SeedJob) -> Result<Option<Step>, Problem> {
    // For a GitHub App the plugin spells both the type and the key unlike the operator.
    let (label, keys) = match job.credential_type {
        CredentialType::None | CredentialType::External => return Ok(None),
        CredentialType::SshKey => ("basicSSHUserPrivateKey", ["username", "privateKey"]),
        CredentialType::UsernamePassword => ("usernamePassword", ["username", "password"]),
        CredentialType::GithubApp => ("gitHubApp", ["appID", "privateKey"]),
    };
    let (id, [first, second]) = (printable(&job.id), keys);
    let secret = context.get(Kind::SECRET, &job.credential_id);
    let secret = secret
        .filter(|secret| keys.iter().all(|key| secret.secret_text(key).is_some()))
        .ok_or_else(|| {
        let name = &job.credential_id;
        let message =
            format!("the seed job {id} needs the Secret {name}, with `{first}` and `{second}`");
        Problem::new(ProblemCode::MissingObject, message)
    })?;
    let patch = json!({ "metadata": { "labels": { TYPE_LABEL: label } } });
    let is_labelled = secret.metadata("labels")[TYPE_LABEL] == label;
    Ok((!is_labelled)
        .then(|| Step::patch(secret, patch).because("so that Jenkins takes it for a credential")))
}

/// Gives Jenkins the agent's node, and the agent its secret.
fn connect_agent(
    context: &Context<'_>,
    home: &str,
    add_node: Step,
    out: &mut PlanBuilder<'_>,
) -> Result<(), Problem> {
    let name = context.layout().seed_agent();
    let stored = context.get(Kind::SECRET, &name);
    if stored.is_none_or(|it| {
        it.metadata("annotations")[HOME_ANNOTATION] != home || it.secret_text("secret").is_none()
    }) {
        match context.snapshot.reply(Question::AgentSecret) {
            None => {
                out.push(add_node.asking(Question::AgentSecret).because("for the agent's secret"))
            }
            Some(Ok(Reply::Text(secret))) if !secret.is_empty() => {
                let secret = context.placed(seed::agent_secret(context.jenkins, home, secret));
                out.push(if stored.is_some() {
                    Step::apply(&secret)
                } else {
                    Step::create(&secret, true)
                });
            }
            Some(_) => {
                let message = "Jenkins gave no secret for the agent of the seed jobs";
                return Err(
                    Problem::new(ProblemCode::SeedAgentOffline, message).help("read Jenkins' log")
                );
            }
        }
    } else if context
        .snapshot
        .inspection
        .as_ref()
        .is_some_and(|it| it.seed_agent == SeedAgent::Missing)
    {
        // `jenkins.nodes` in Configuration as Code removes it. Its secret depends on its name alone.
        out.push(add_node.because("Jenkins has lost the node"));
    }
    Ok(())
}

/// Brings the agent's Deployment in line. Returns that Deployment while an old Pod of it may run.
fn deploy_agent<'a>(
    context: &Context<'a>,
    home: &str,
    out: &mut PlanBuilder<'_>,
) -> Option<&'a Value> {
    let wanted = context.placed(seed::agent(context.jenkins, home));
    let mut live = context.get_owned(&SEED_AGENT);
    // The operator's selects the agents of every Jenkins, and a selector cannot be changed.
    if let Some(operators) =
        live.take_if(|live| live["spec"]["selector"] != wanted["spec"]["selector"])
    {
        out.push(Step::delete(operators).because("its selector cannot be changed"));
    }
    let update = as_written::apply_if_changed(&wanted, live, context.options.show_values);
    let is_updated = update.is_some();
    out.extend(update);
    live.filter(|live| is_updated || is_rolling_out(live))
}

/// The strategy `Recreate` makes the new Pod, or fails to, only once the old one is gone.
fn is_rolling_out(deployment: &Value) -> bool {
    let status = &deployment["status"];
    let Some(seen) = status["observedGeneration"].as_i64() else { return false };
    let generation = deployment.metadata("generation").as_i64().unwrap_or(seen);
    let has_failed = status["conditions"].item_where("type", "ReplicaFailure").is_some()
        || status["conditions"].item_where("reason", "ProgressDeadlineExceeded").is_some();
    seen < generation || (generation > 1 && status["updatedReplicas"].is_null() && !has_failed)
}
