//! The plan for when the spec is invalid or cannot be applied.
//!
//! It calls a restart off, reports the failure, and goes on with the backups of a settled home. It
//! never restores, because the home that the spec describes is not known.

use serde_json::{Value, json};

use super::restart::builds;
use super::{backup, carry_over, finalizer, notify, rehearsal, request, targets};
use crate::diagnostic::Source;
use crate::json::{ValueExt, compact};
use crate::model::Options;
use crate::observe::context::Context;
use crate::observe::live::LiveWorkload;
use crate::plan::{Decision, Plan, PodPlan};
use crate::spec::layout::{API_VERSION, JENKINS_CONTAINER, KIND};
use crate::steps::builder::PlanBuilder;
use crate::steps::status;

/// Without a failure in the snapshot, the plan only calls the restart off.
pub(super) fn plan(context: &Context<'_>) -> Plan {
    let live = LiveWorkload::find(context);
    let failure = context.snapshot.failure.as_deref();
    if failure.is_some()
        && let Some(plan) = finalizer::plan(context, &live)
    {
        return plan;
    }
    let mut out = PlanBuilder::new(context);
    let mut recheck_after_seconds = None;
    // The backup comes first, so that a Jenkins that hangs does not keep it from being made.
    if let Some(failure) = failure {
        notify::of_failure(context, failure, &mut out);
        if out.state.backups.is_some() && context.jenkins.spec.has_backups() {
            backup::update_state(context, &live, &mut out.state);
            recheck_after_seconds = backup::while_blocked(context, &live, &mut out);
            out.extend(status::of_backups(context, &live, &out.state));
        }
    }
    builds::release(&live, &mut out);
    out.extend(request::withdraw(context));
    out.extend(rehearsal::remove(context));
    out.extend(carry_over::release_claims(context));
    let pod = PodPlan::new(Decision::Keep, "the spec is not applied");
    Plan { steps: out.into_steps(), recheck_after_seconds, ..context.plan(pod) }
}

/// The settings of an invalid resource that [`plan`] can still use.
pub(super) struct ValidPart {
    pub(super) source: [Source; 1],
    /// Whether the resource has backups, and their settings are invalid too.
    pub(super) lacks_backups: bool,
}

impl ValidPart {
    /// Keeps each group of fields that is valid by itself.
    pub(super) fn of(resource: &Value, options: &Options) -> Self {
        let spec = &resource["spec"];
        let as_source = |spec: &Value| {
            let metadata = json!({ "name": resource.name(), "namespace": resource.namespace() });
            let part = json!({ "apiVersion": API_VERSION, "kind": KIND, "metadata": metadata, "spec": spec });
            [Source::new("", part.to_string())]
        };
        let groups = [
            json!({ "backup": spec["backup"], "restore": spec["restore"], "master": container_names(spec) }),
            json!({ "jenkinsAPISettings": spec["jenkinsAPISettings"], "service": spec["service"], "admin": spec["admin"] }),
            json!({ "notifications": spec["notifications"] }),
        ];
        let mut kept = json!({});
        for group in groups.map(compact) {
            if !targets(&as_source(&group), options).targets.is_empty() {
                group.fields().for_each(|(field, value)| kept[field] = value.clone());
            }
        }
        let lacks_backups = !spec["backup"].is_null() && kept["backup"].is_null();
        Self { source: as_source(&kept), lacks_backups }
    }
}

/// A `master` with the spec's containers by name alone, since `backup` has to name one of them.
fn container_names(spec: &Value) -> Value {
    let names = spec["master"]["containers"].items().iter().map(|it| &it["name"]);
    let sidecars = names.filter(|name| name.is_string() && **name != JENKINS_CONTAINER);
    let sidecars = sidecars.map(|name| json!({ "name": name, "image": "unused" }));
    let containers = [json!({ "name": JENKINS_CONTAINER })].into_iter().chain(sidecars);
    json!({ "containers": Value::from_iter(containers) })
}
