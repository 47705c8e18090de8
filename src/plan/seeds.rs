//! Seed jobs: their credentials, their agent, and the jobs themselves.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::context::Context;
use super::inspection::{Inspection, SeedAgent};
use super::state::Memory;
use super::{Action, Step, home, written};
use crate::diagnostic::printable;
use crate::digest::digest;
use crate::gather::Gather;
use crate::object::{Object, to_value};
use crate::render::seed::{self, HOME_ANNOTATION};
use crate::spec::{CredentialType, SeedJob};
use crate::yaml;

const SCRIPT_TYPE: &str = "seed-jobs";
/// How long the agent may take to connect before that is a problem.
const AGENT_GRACE_SECONDS: i64 = 120;
const ASK: &str = "for the agent's secret";
/// It makes a Secret a Jenkins credential, through the plugin kubernetes-credentials-provider.
const TYPE_LABEL: &str = "jenkins.io/credentials-type";

/// The jobs that may exist in Jenkins.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Seeds {
    pod_uid: String,
    /// By ID, a digest of the job as it was set up in that Pod; "" if it was not.
    jobs: BTreeMap<String, String>,
}

impl Seeds {
    pub(super) fn ids(&self) -> Vec<&String> {
        self.jobs.keys().collect()
    }
}

/// Learns of the operator's jobs, so that one which has left the spec since is removed.
pub(super) fn catch_up(context: &Context<'_>, memory: &mut Memory<'_>) {
    let Some(resource) = context.stored_resource().filter(|_| context.goal.is_some()) else {
        return;
    };
    let created = resource["status"]["createdSeedJobs"].items().iter();
    let jobs: BTreeMap<_, _> = created.map(|id| (id.text().to_owned(), String::new())).gather();
    if !jobs.is_empty() {
        memory.state.seeds.get_or_insert(Seeds { pod_uid: String::new(), jobs });
    }
}

/// The agent's Deployment and Secret. The operator's Deployment has no labels, but an owner.
pub(super) fn agent_objects<'a>(context: &Context<'a>) -> impl Iterator<Item = &'a Value> {
    let names = context.names();
    let is_owned =
        move |it: &Value| it.metadata("ownerReferences").item_where("name", names.0).is_some();
    let found = ["Deployment", "Secret"].map(|kind| context.get(kind, &names.seed_agent()));
    found
        .into_iter()
        .flatten()
        .filter(move |it| !it.is_terminating() && (names.selects(it) || is_owned(it)))
}

/// Adds what is due in a Jenkins that is configured. It stops, and says so, at a credential that is
/// not whole.
pub(super) fn reconcile(
    context: &Context<'_>,
    pod: &Value,
    memory: &mut Memory<'_>,
    steps: &mut Vec<Step>,
) -> Result<(), String> {
    let wanted = &context.jenkins.spec.seed_jobs;
    if context.goal.is_none() || (wanted.is_empty() && memory.state.seeds.is_none()) {
        return Ok(());
    }
    let mut seeds = memory.state.seeds.clone().unwrap_or_default();
    if std::mem::replace(&mut seeds.pod_uid, pod.uid().into()) != pod.uid() {
        seeds.jobs.values_mut().for_each(String::clear);
    }
    let run = |action, id: &str, job| {
        let name = format!("{action} {id}");
        Step::new(
            &context.resource_stub(),
            Action::script(SCRIPT_TYPE, name.trim_end(), seed::script(action, id, job)),
        )
    };
    for (id, _) in seeds.jobs.extract_if(.., |id, _| wanted.iter().all(|job| job.id != *id)) {
        steps.push(run("remove", &id, None));
    }
    if wanted.is_empty() {
        let had_agent = agent_objects(context).next().is_some();
        steps.extend(had_agent.then(|| run("remove-agent", "", None)));
        steps.extend(
            agent_objects(context).map(|it| Step::delete(it).because("there is no seed job left")),
        );
    } else {
        let mut labelled = std::collections::BTreeSet::new();
        for job in wanted.iter().filter(|job| labelled.insert(&job.credential_id)) {
            steps.extend(label_credential(context, job)?);
        }
        agent(context, &home::identity(context, pod), run("add-agent", "", None), steps)?;
    }
    // Noted before they exist, so that none can be forgotten.
    for job in wanted {
        seeds.jobs.entry(job.id.clone()).or_default();
    }
    memory.state.seeds = Some(seeds.clone());
    steps.extend(memory.save(context));
    for job in wanted {
        // The UID is a salt. A new key deserves a new run.
        let credential =
            context.get("Secret", &job.credential_id).map(|it| json!([it.uid(), it["data"]]));
        let hash = digest(&yaml::to_json(&json!([to_value(job), credential])));
        if seeds.jobs.insert(job.id.clone(), hash.clone()) != Some(hash) {
            steps.push(run("set-up", &job.id, Some(job)));
            memory.state.seeds = Some(seeds.clone());
            steps.extend(memory.save(context));
        }
    }
    Ok(())
}

fn label_credential(context: &Context<'_>, job: &SeedJob) -> Result<Option<Step>, String> {
    // For a GitHub App the plugin spells both the type and the key unlike the operator.
    let (label, keys) = match job.credential_type {
        CredentialType::None | CredentialType::External => return Ok(None),
        CredentialType::SshKey => ("basicSSHUserPrivateKey", ["username", "privateKey"]),
        CredentialType::UsernamePassword => ("usernamePassword", ["username", "password"]),
        CredentialType::GithubApp => ("gitHubApp", ["appID", "privateKey"]),
    };
    let (id, [first, second]) = (printable(&job.id), keys);
    let secret = context.get("Secret", &job.credential_id);
    let secret = secret
        .filter(|secret| keys.iter().all(|key| secret.secret_text(key).is_some()))
        .ok_or_else(|| {
        format!(
            "the seed job {id} needs the Secret {}, with `{first}` and `{second}`",
            job.credential_id
        )
    })?;
    let patch = json!({ "metadata": { "labels": { TYPE_LABEL: label } } });
    let is_labelled = secret.metadata("labels")[TYPE_LABEL] == label;
    Ok((!is_labelled)
        .then(|| Step::patch(secret, patch).because("so that Jenkins takes it for a credential")))
}

fn agent(
    context: &Context<'_>,
    home: &str,
    mut add_node: Step,
    steps: &mut Vec<Step>,
) -> Result<(), String> {
    let name = context.names().seed_agent();
    let stored = context.get("Secret", &name);
    if stored.is_none_or(|it| {
        it.metadata("annotations")[HOME_ANNOTATION] != home || it.secret_text("secret").is_none()
    }) {
        match context.snapshot.outcomes.get(ASK).map(|it| it.as_deref().map(str::trim)) {
            None => {
                if let Action::RunScript { reports_back, .. } = &mut add_node.action {
                    *reports_back = true;
                }
                steps.push(add_node.because(ASK));
            }
            Some(Ok(secret)) if !secret.is_empty() => {
                let secret = context.placed(seed::agent_secret(context.jenkins, home, secret));
                steps.push(if stored.is_some() {
                    Step::apply(&secret)
                } else {
                    Step::create(&secret, true)
                });
            }
            Some(_) => return Err("Jenkins gave no secret for the agent of the seed jobs".into()),
        }
    } else if context
        .snapshot
        .inspection
        .as_ref()
        .is_some_and(|it| it.seed_agent == SeedAgent::Missing)
    {
        // `jenkins.nodes` in Configuration as Code removes it. Its secret depends on its name alone.
        steps.push(add_node.because("Jenkins has lost the node"));
    }
    let wanted = context.placed(seed::agent(context.jenkins, home));
    let mut live = context.get("Deployment", &name);
    // The operator's selects the agents of every Jenkins, and a selector cannot be changed.
    if let Some(operators) =
        live.take_if(|live| live["spec"]["selector"] != wanted["spec"]["selector"])
    {
        steps.push(Step::delete(operators).because("its selector cannot be changed"));
    }
    steps.extend(written::store(&wanted, live));
    Ok(())
}

/// The problem, if the agent has had its time to connect; and the seconds until the next look.
pub(super) fn agent_health(context: &Context<'_>, pod: &Value) -> (Option<String>, Option<u32>) {
    let is_offline = |it: &Inspection| it.seed_agent == SeedAgent::Offline;
    let name = context.names().seed_agent();
    let agent = context.get("Deployment", &name);
    let Some(agent) =
        agent.filter(|_| context.snapshot.inspection.as_ref().is_some_and(is_offline))
    else {
        return (None, None);
    };
    let ready = pod["status"]["conditions"].item_where("type", "Ready");
    let ready = ready.and_then(|ready| ready["lastTransitionTime"].timestamp());
    let since = ready.max(agent.metadata("creationTimestamp").timestamp()).zip(context.now());
    let is_overdue =
        since.is_some_and(|(since, now)| now.as_second() - since.as_second() > AGENT_GRACE_SECONDS);
    let problem = format!(
        "the agent of the seed jobs is not connected, so they cannot run: see \
         `kubectl -n {} describe deployment {name}`, and its log",
        context.namespace
    );
    (is_overdue.then_some(problem), Some(AGENT_GRACE_SECONDS as u32))
}
