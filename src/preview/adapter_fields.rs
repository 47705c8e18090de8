//! Edits of the fields that no manifest shows, because `apply` or the controller acts on them.

use serde_json::{Value, json};

use crate::hide::Visibility;
use crate::json::{compact, to_value};
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::snapshot::Scope;
use crate::observe::state::StateStore;
use crate::plan::Step;
use crate::read;
use crate::render::seed;
use crate::spec::JenkinsSpec;
use crate::steps::changes;

/// Those fields, as a Jenkins resource has them.
pub(super) fn of(spec: &JenkinsSpec) -> Value {
    compact(json!({
        "seedJobs": spec.seed_jobs,
        "seedJobAgentImage": spec.seed_job_agent_image,
        "seedJobRestrictJobsToLabel": spec.seed_job_restrict_jobs_to_label,
        "reconciliation": spec.reconciliation,
        "backup": spec.backup,
        "restore": spec.restore,
        "notifications": spec.notifications,
        "lifecycle": spec.lifecycle,
        "jenkinsAPISettings": compact(json!({ "existingSecret": spec.jenkins_api_settings.existing_secret })),
    }))
}

pub(super) fn step(context: &Context<'_>) -> Option<Step> {
    let resource = context.resource_stub();
    let Some(earlier) = context.get(Kind::JENKINS, &context.jenkins.name) else {
        let reason = context.scope() == Scope::Cluster && has_work_due(context);
        let step = Step::patch(&resource, json!({}));
        return reason.then(|| step.because("a seed job or a recovery is due"));
    };
    let earlier = read::stored::<JenkinsSpec>(&earlier["spec"]).unwrap_or_default();
    let [before, after] = [&earlier, &context.jenkins.spec].map(|it| json!({ "spec": of(it) }));
    let changes =
        changes::between(&before, &after, Visibility::ByField, context.options.show_values);
    let step =
        Step::patch(&resource, to_value(&after)).because("for `apply` or the jenkube controller");
    (!changes.is_empty()).then_some(Step { changes, ..step })
}

/// With no stored resource, only the state tells what was acted on.
fn has_work_due(context: &Context<'_>) -> bool {
    let spec = &context.jenkins.spec;
    let state = StateStore::load(context);
    let set_up = state.seeds.clone().unwrap_or_default().jobs;
    let has_same_jobs = set_up.len() == spec.seed_jobs.len()
        && spec.seed_jobs.iter().all(|job| {
            let credential = context.get(Kind::SECRET, &job.credential_id);
            set_up.get(&job.id) == Some(&seed::job_digest(job, credential))
        });
    let recovered = state.backups.as_ref().map_or(0, |backups| backups.recovered);
    state.exists() && (!has_same_jobs || ![0, recovered].contains(&spec.restore.recovery_once))
}
