//! What a plan says. Its JSON is a stable interface; the text reports are derived from it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Action, Health, Problem, Step, WaitFor};
use crate::diagnostic::Diagnostic;
use crate::hide::Payload;
use crate::spec::layout::JENKINS_CONTAINER;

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
    /// The changes by hand that the spec undoes. Only a command's plan against a cluster has them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub drift: Vec<Drift>,
    /// In order. After a step that says to plan again, the rest is a forecast: plan again.
    pub steps: Vec<Step>,
    /// When to plan again even if nothing changes.
    pub recheck_after_seconds: Option<u32>,
    /// Things worth knowing that are no difference and no step.
    pub notes: Vec<String>,
    /// How Jenkins is doing. Only a plan against a cluster has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health: Option<Health>,
    /// Each loss of history and each warning, with the UID of the Pod.
    #[serde(skip)]
    pub(crate) risks: Vec<String>,
    /// Those of the notes that a command shows as it goes, and that the controller logs.
    #[serde(skip)]
    pub(crate) warnings: Vec<Problem>,
    /// It is blocked by something that no step may go past.
    #[serde(skip)]
    pub(crate) stands_still: bool,
    /// It replaces a Pod in which Jenkins has failed to start, which needs nobody's consent.
    #[serde(skip)]
    pub(crate) undoes_a_start: bool,
    /// Its restart may go on only if the controller's `--max-restarts` has room.
    #[serde(skip)]
    pub(crate) needs_a_slot: bool,
    /// Its restart counts against that limit.
    #[serde(skip)]
    pub(crate) holds_a_slot: bool,
}

impl Plan {
    pub(crate) fn new(name: &str, namespace: &str, pod: PodPlan) -> Self {
        Self {
            name: name.to_owned(),
            namespace: namespace.to_owned(),
            pod,
            plugins: Vec::new(),
            drift: Vec::new(),
            steps: Vec::new(),
            recheck_after_seconds: None,
            notes: Vec::new(),
            health: None,
            risks: Vec::new(),
            warnings: Vec::new(),
            stands_still: false,
            undoes_a_start: false,
            needs_a_slot: false,
            holds_a_slot: false,
        }
    }

    /// What the steps wait for, before the rest of them is planned again.
    pub(crate) fn first_wait(&self) -> Option<WaitFor> {
        self.steps.iter().find_map(|step| step.waits_for)
    }

    /// Whether the plan is on its way from one Pod to the next.
    pub(crate) fn is_restarting(&self) -> bool {
        matches!(self.pod.decision, Decision::Recreate | Decision::Wait)
            || self.health.as_ref().is_some_and(|health| health.gate.is_some())
    }

    /// The plan as its caller asked to see it.
    pub(crate) fn with_visible_values(mut self, shows_values: bool) -> Self {
        if shows_values {
            let payloads = self.steps.iter_mut().filter_map(|step| step.action.payload_mut());
            payloads.for_each(Payload::show_values);
        }
        self
    }

    /// What a person should be asked about: the UIDs of what this plan restarts or deletes, and a
    /// key for each loss of history and each skipped rehearsal.
    pub fn at_stake(&self) -> Vec<&str> {
        if self.undoes_a_start {
            return Vec::new();
        }
        let pod = self.health.as_ref().filter(|_| self.interrupts());
        let deleted = self.steps.iter().filter_map(|step| match &step.action {
            Action::Delete { uid } if !step.housekeeping => uid.as_deref(),
            _ => None,
        });
        let restarted = pod.and_then(|health| health.pod_uid.as_deref());
        let risks = self.risks.iter().map(String::as_str);
        restarted.into_iter().chain(deleted).chain(risks).collect()
    }

    /// Whether the plan restarts Jenkins, or stops a Jenkins that runs.
    pub fn interrupts(&self) -> bool {
        match self.pod.decision {
            Decision::Stop => self.pod.loses.contains(&Loss::RunningBuilds),
            decision => decision == Decision::Recreate,
        }
    }

    /// Whether anything but jenkube's own housekeeping would change, or is held up.
    pub fn has_changes(&self) -> bool {
        matches!(self.pod.decision, Decision::Recreate | Decision::Blocked)
            || self.pod.differences.iter().any(Difference::is_held)
            || self.health.as_ref().is_some_and(|health| !health.outstanding.is_empty())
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
    /// For `blocked`, that reason with its code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<Problem>,
    /// When the maintenance window opens for which a restart waits, in that window's time zone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_before: Option<String>,
    /// Why the restart is put off, if it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay: Option<Delay>,
    /// What a restart will wait for, in order. Only a plan from files has them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gates: Vec<ExpectedGate>,
    /// What the plan costs.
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
            problem: None,
            not_before: None,
            delay: None,
            gates: Vec::new(),
            loses: Vec::new(),
            differences: Vec::new(),
            suggested_ignore: None,
        }
    }

    pub(crate) fn blocked(problem: Problem) -> Self {
        let mut pod = Self::new(Decision::Blocked, "");
        pod.block(problem);
        pod
    }

    pub(crate) fn block(&mut self, problem: Problem) {
        self.decision = Decision::Blocked;
        self.reason = problem.sentence();
        self.problem = Some(problem);
    }
}

/// What a restart waits for, while Jenkins goes on as it is.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Delay {
    /// `window`, `follows` or `max-restarts`.
    pub gate: &'static str,
    /// The words that complete "the restart waits …".
    pub until: String,
    /// The same for a table, such as `Sun 02:00`.
    #[serde(skip)]
    pub(crate) short: String,
    /// The time at which a window opens.
    #[serde(skip)]
    pub(crate) opens: Option<String>,
    /// When to ask the gate again.
    #[serde(skip)]
    pub(crate) seconds: u32,
}

/// A gate that `apply` and the jenkube controller pass before they stop Jenkins.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ExpectedGate {
    /// Its name, such as `rehearsal`.
    pub gate: &'static str,
    /// The words that complete "the restart waits until …".
    pub until: String,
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
    /// It is terminating, or its replacement waits for a back-off or has a `delay`.
    Wait,
    /// Going on would not help, could not succeed or would do harm. Nothing is changed.
    Blocked,
    /// It goes, with the rest of this Jenkins.
    Delete,
    /// It goes or is gone, and the rest stays, because the spec says `stopped`.
    Stop,
}

/// Something that does not survive a plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Loss {
    /// Builds that are running.
    RunningBuilds,
    /// Jobs and build history that Jenkins had, and that its next home lacks or hides.
    Home,
    /// What has changed in the home since the backup that is restored over it.
    NewerHistory,
    /// The settings that have changed since the checkpoint of a rollback.
    NewerSettings,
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

impl Difference {
    /// Whether the next Pod differs from this one in it. What others did, they will do again.
    pub(crate) fn arrives(&self) -> bool {
        self.origin == Side::Spec || self.rule == Rule::Engine
    }

    /// What follows the Jenkins container in the path, if it is of that container.
    pub(crate) fn in_jenkins(&self) -> Option<&str> {
        self.path.strip_prefix(&format!("spec.containers[{JENKINS_CONTAINER}]."))
    }

    /// Whether it can change which plugins Jenkins runs.
    pub(crate) fn is_of_plugins(&self) -> bool {
        let is_setting = ["latestPlugins", "skipPlugins"].contains(&self.path.as_str());
        is_setting || self.path.starts_with("plugins") || self.in_jenkins() == Some("image")
    }

    /// Whether this is an edit that waits for the next restart because of an ignore rule.
    pub(crate) fn is_held(&self) -> bool {
        let is_patched = self.path.starts_with("metadata.");
        self.rule == Rule::Ignore && self.origin == Side::Spec && !is_patched
    }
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
    /// Someone ran `jenkube restart`.
    Requested,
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
    /// Someone has installed it in Jenkins, and the spec does not need it. It stays.
    ByHand,
}

/// A plugin or a declared setting that someone has changed inside Jenkins.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Drift {
    /// Such as `jenkins.systemMessage` or `plugins[git]`.
    pub path: String,
    /// What the spec has led to; null for nothing.
    pub declared: Value,
    /// What Jenkins has; null for nothing.
    pub found: Value,
    /// Whether this plan undoes the change. If it does not, the next start does.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub overwritten: bool,
}
