//! What a plan says. Its JSON is a stable interface; the text reports are derived from it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Action, Health, Step};
use crate::diagnostic::Diagnostic;

/// The result of [`plan`](crate::plan()).
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Plans {
    /// One for each Jenkins resource; empty when any diagnostic is an error.
    pub plans: Vec<Plan>,
    /// Errors and warnings.
    pub diagnostics: Vec<Diagnostic>,
}

/// What it takes to bring one Jenkins in line with its spec.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Plan {
    /// The Jenkins resource's name.
    pub name: String,
    /// The namespace of every object in the plan.
    pub namespace: String,
    /// What happens to the Pod, and why.
    pub pod: PodPlan,
    /// Required plugins that are not as the spec says. Empty without a plugin list.
    pub plugins: Vec<PluginProblem>,
    /// In order. After a step that says to plan again, the rest is a forecast: plan again.
    pub steps: Vec<Step>,
    /// When to plan again even if nothing changes.
    pub recheck_after_seconds: Option<u32>,
    /// Things worth knowing that are no difference and no step.
    pub notes: Vec<String>,
    /// How Jenkins is doing. Only a plan against a cluster has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health: Option<Health>,
}

impl Plan {
    pub(crate) fn new(name: &str, namespace: &str, pod: PodPlan) -> Self {
        Self {
            name: name.to_owned(),
            namespace: namespace.to_owned(),
            pod,
            plugins: Vec::new(),
            steps: Vec::new(),
            recheck_after_seconds: None,
            notes: Vec::new(),
            health: None,
        }
    }

    /// The UIDs of what this plan restarts or deletes, for which a person should be asked.
    pub fn at_stake(&self) -> Vec<&str> {
        let pod = if self.pod.decision == Decision::Recreate { self.health.as_ref() } else { None };
        let deleted = self.steps.iter().filter_map(|step| match &step.action {
            Action::Delete { uid } => uid.as_deref(),
            _ => None,
        });
        pod.and_then(|health| health.pod_uid.as_deref()).into_iter().chain(deleted).collect()
    }

    /// Whether anything but jenkube's own housekeeping would change, or is held up.
    pub fn has_changes(&self) -> bool {
        matches!(self.pod.decision, Decision::Recreate | Decision::Blocked)
            || self.steps.iter().any(|step| !step.housekeeping)
    }
}

/// The decision on the Jenkins Pod.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PodPlan {
    /// What happens.
    pub decision: Decision,
    /// Why, in a sentence.
    pub reason: String,
    /// What a `recreate` costs.
    pub loses: Vec<Loss>,
    /// Every difference, with those that decide first.
    pub differences: Vec<Difference>,
    /// In strict mode, a `spec.lifecycle.ignore` that covers as many foreign changes as rules can.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggested_ignore: Option<Value>,
}

impl PodPlan {
    pub(crate) fn new(decision: Decision, reason: impl Into<String>) -> Self {
        Self {
            decision,
            reason: reason.into(),
            loses: Vec::new(),
            differences: Vec::new(),
            suggested_ignore: None,
        }
    }
}

/// What happens to the Pod.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Decision {
    /// There is none yet.
    Create,
    /// It stays as it is.
    Keep,
    /// Its labels or annotations change, without a restart.
    Patch,
    /// It is replaced: Jenkins restarts.
    Recreate,
    /// It is terminating, or its replacement is being held back for a while.
    Wait,
    /// Replacing it would not help, or could not succeed.
    Blocked,
    /// It goes, with the rest of this Jenkins.
    Delete,
}

/// Something that does not survive a restart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Loss {
    /// Builds that are running.
    RunningBuilds,
    /// The Jenkins home, with its jobs and build history, when it is not persistent.
    Home,
    /// What `delete` would keep: the home claim, the password and the user's configuration.
    Data,
}

/// One way in which the Pod is not what the spec asks for.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Difference {
    /// The field, such as `spec.containers[jenkins-master].image` or `plugins[git].version`.
    pub path: String,
    /// What the Pod has; null for nothing.
    pub from: Value,
    /// What the spec asks for; null for nothing.
    pub to: Value,
    /// What is done about it.
    pub verdict: Verdict,
    /// The rule that gave the verdict.
    pub rule: Rule,
    /// Which side changed.
    pub origin: Side,
    /// A remark on this verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<&'static str>,
}

/// What is done about a [`Difference`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// It calls for a new Pod.
    Recreate,
    /// It is corrected in place.
    Patch,
    /// The spec says not to restart for it.
    Ignored,
    /// It comes from jenkube itself, and arrives with the next restart.
    Pending,
    /// Something else made it, and a restart would not undo it.
    Tolerated,
}

/// The rule behind a [`Verdict`].
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Rule {
    /// The Pod has ended for good.
    PodEnded,
    /// `spec.lifecycle.ignore` names it.
    #[serde(rename = "lifecycle.ignore")]
    Ignore,
    /// The user edited the spec.
    SpecChanged,
    /// A required plugin is not running.
    Plugins,
    /// An image was replaced, or a label or annotation removed, behind the spec's back.
    Drift,
    /// The spec's VerticalPodAutoscaler controls it.
    Vpa,
    /// Another release of jenkube, or something else, made the Pod.
    Engine,
    /// Admission, or anything else, changed the Pod.
    Foreign,
}

/// Where a [`Difference`] arose.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Side {
    /// In the spec, since the Pod was made.
    Spec,
    /// In the cluster.
    Live,
}

/// A required plugin that is not as the spec says.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct PluginProblem {
    /// The plugin's ID.
    pub name: String,
    /// The version in the spec.
    pub wanted: String,
    /// The version in Jenkins, if it has the plugin.
    pub installed: Option<String>,
    /// What is wrong.
    pub status: PluginStatus,
}

/// What is wrong with a plugin.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum PluginStatus {
    /// Jenkins does not have it.
    Missing,
    /// Its archive was removed.
    Deleted,
    /// It is marked not to load.
    Disabled,
    /// It did not load.
    Inactive,
    /// It runs at another version. This alone restarts nothing.
    OtherVersion,
}
