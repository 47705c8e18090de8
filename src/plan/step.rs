//! One thing to do, as data. Whoever executes a plan decides nothing.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Question, WaitFor};
use crate::diagnostic::printable;
use crate::hide::{Payload, Visibility};
use crate::json::{ValueExt, compact};
use crate::pod::diff::Change;
use crate::render::notice::Delivery;
use crate::render::script::{Request, Script};
use crate::spec::layout::STATE_PREFIX;

/// An action on one object.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Step {
    /// What to do.
    #[serde(flatten)]
    pub action: Action,
    /// The object's API version.
    pub api_version: String,
    /// The object's kind.
    pub kind: String,
    /// The object's name.
    pub name: String,
    /// The object's namespace, if that is not the plan's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// Why, in a few words; empty when the action says it all.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// The fields that an `apply` changes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<FieldChange>,
    /// The step serves jenkube, and changes nothing that the spec describes.
    pub housekeeping: bool,
    /// What the step finds out for the next plan.
    #[serde(skip)]
    pub asks: Option<Question>,
    /// What ends a `wait`.
    #[serde(skip)]
    pub waits_for: Option<WaitFor>,
    /// A gate before this step has yet to pass, so the driver plans again instead of executing it.
    #[serde(skip)]
    pub(crate) is_forecast: bool,
    /// The step only repeats, after a restart of the container, what has run in this Pod before.
    #[serde(skip)]
    pub(crate) is_repeat: bool,
}

/// A field of an object other than the Pod.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct FieldChange {
    /// The field.
    pub path: String,
    /// What the object has; null for nothing.
    pub from: Value,
    /// What it will have; null for nothing.
    pub to: Value,
}

/// A base setting, a file of Configuration as Code, or a Groovy script of the user's.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ConfigurationFile {
    /// `base-groovy`, `user-casc` or `user-groovy`.
    pub script_type: String,
    /// Its ConfigMap.
    pub source: String,
    /// Its key there.
    pub key: String,
}

/// What a [`Step`] does. A `uid` or `resourceVersion` in a step is a precondition.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(tag = "action", rename_all = "kebab-case", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Action {
    /// Create an object that does not exist.
    #[non_exhaustive]
    Create {
        /// The object.
        object: Payload,
        /// Send it as a server-side apply, so that a later `apply` can remove fields from it.
        server_side: bool,
        /// Keys of a Secret to fill with random text.
        generate: Vec<String>,
    },
    /// Server-side apply as the field manager `jenkube`, forcing conflicts.
    #[non_exhaustive]
    Apply {
        /// The object.
        object: Payload,
    },
    /// Send a JSON merge patch.
    #[non_exhaustive]
    Patch {
        /// The patch.
        patch: Payload,
        /// Keys of a Secret to fill with random text.
        generate: Vec<String>,
    },
    /// Delete an object.
    #[non_exhaustive]
    Delete {
        /// Only this very object; null when the snapshot did not say.
        uid: Option<String>,
    },
    /// Create an object as a dry run. If that fails, plan again with the refusal.
    #[non_exhaustive]
    DryRun {
        /// The object.
        object: Payload,
    },
    /// Create the Pod of each agent template as a dry run, and plan again with any refusals.
    #[non_exhaustive]
    DryRunAgents {
        /// The Pods.
        #[serde(skip)]
        pods: Vec<Value>,
    },
    /// Stop, and plan again when the cluster changes or `recheckAfterSeconds` have passed.
    Wait,
    /// Have Jenkins mint an API token, and store it in the Secret.
    #[non_exhaustive]
    MintToken {
        /// The merge patch to add the token to.
        patch: Payload,
        /// It prints the keys to add to the patch's `data`, as a JSON object.
        #[serde(skip)]
        script: Script,
    },
    /// Ask Jenkins for its plugins and its security, and plan again with the answer.
    #[non_exhaustive]
    VerifyPlugins {
        /// It prints the answer.
        #[serde(skip)]
        script: Script,
    },
    /// Ask Jenkins whether it knows each key of Configuration as Code, and plan again with the answer.
    #[non_exhaustive]
    CheckConfiguration {
        /// It prints the answer, and changes nothing.
        #[serde(skip)]
        script: Script,
    },
    /// Tell Jenkins to start no more builds, and plan again with the number that hold a restart up.
    #[non_exhaustive]
    QuietDown {
        /// It prints that number.
        #[serde(skip)]
        script: Script,
    },
    /// Tell Jenkins to start builds again.
    #[non_exhaustive]
    CancelQuietDown {
        /// What Jenkins runs.
        #[serde(skip)]
        script: Script,
    },
    /// Run a script in Jenkins. What Jenkins answered to `verify-plugins` no longer holds after it.
    #[non_exhaustive]
    RunScript {
        /// `configuration`, `seed-jobs` or `restore`.
        script_type: String,
        /// The script's name; for `configuration`, the names of its files, with commas between them.
        key: String,
        /// The files of a `configuration`, in the order in which they are applied.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        files: Vec<ConfigurationFile>,
        /// What Jenkins runs.
        #[serde(skip)]
        script: Script,
    },
    /// Run a command in the Pod. Plan again with what came of it.
    #[non_exhaustive]
    Exec {
        /// Only in this very Pod.
        uid: String,
        /// The container.
        container: String,
        /// The command, which needs no shell.
        #[schemars(with = "Vec<String>")]
        command: Payload,
    },
    /// Run commands at once, each reading what the one before it prints. Plan again with what the
    /// last one printed.
    #[non_exhaustive]
    CopyHome {
        /// The commands.
        #[serde(skip)]
        pipeline: Vec<PodCommand>,
    },
    /// Send a notification, without waiting for it. A failure to do so stops nothing.
    #[non_exhaustive]
    Send {
        /// Its name in `spec.notifications`.
        destination: String,
        /// The message, and the way to send it.
        #[serde(skip)]
        delivery: Delivery,
    },
    /// Create an Event. A failure to do so stops nothing.
    #[non_exhaustive]
    RecordEvent {
        /// The Event.
        object: Payload,
    },
    /// Send a JSON merge patch to the Jenkins resource's `status`.
    #[non_exhaustive]
    WriteStatus {
        /// The fields of `status` to set, or to remove if null.
        status: Payload,
    },
}

/// A command for a container of a Pod in Jenkins' namespace.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PodCommand {
    /// The Pod's name.
    pub pod: String,
    /// Only in this very Pod.
    pub uid: String,
    /// The container.
    pub container: String,
    /// The program and its arguments.
    pub words: Vec<String>,
}

impl FieldChange {
    pub(crate) fn new(change: Change, visibility: Visibility) -> Self {
        let names = change.path.names();
        let [from, to] =
            [change.from, change.to].map(|it| visibility.apply(&names, it.unwrap_or_default()));
        Self { path: change.path.to_string(), from, to }
    }
}

impl Action {
    pub(crate) fn payload_mut(&mut self) -> Option<&mut Payload> {
        match self {
            Self::Create { object, .. }
            | Self::Apply { object }
            | Self::DryRun { object }
            | Self::RecordEvent { object } => Some(object),
            Self::Patch { patch, .. } | Self::MintToken { patch, .. } => Some(patch),
            Self::Exec { command, .. } => Some(command),
            Self::WriteStatus { status } => Some(status),
            _ => None,
        }
    }

    pub(crate) fn script(script_type: &str, key: &str, request: Request) -> Self {
        Self::RunScript {
            script_type: script_type.into(),
            key: key.into(),
            files: Vec::new(),
            script: request.into(),
        }
    }
}

impl Step {
    /// `target` is the object, or enough of it to name it.
    pub(crate) fn new(target: &Value, action: Action) -> Self {
        let housekeeping = !matches!(
            action,
            Action::Create { .. }
                | Action::Apply { .. }
                | Action::Patch { .. }
                | Action::Delete { .. }
                | Action::RunScript { .. }
                | Action::CancelQuietDown { .. }
        );
        Self {
            action,
            api_version: target.api_version().to_owned(),
            kind: target.kind().to_owned(),
            name: target.name().to_owned(),
            namespace: None,
            reason: String::new(),
            changes: Vec::new(),
            housekeeping,
            asks: None,
            waits_for: None,
            is_forecast: false,
            is_repeat: false,
        }
    }

    pub(crate) fn create(object: &Value, server_side: bool) -> Self {
        let sent = Payload::new(object.clone());
        Self::new(object, Action::Create { object: sent, server_side, generate: Vec::new() })
    }

    pub(crate) fn apply(object: &Value) -> Self {
        Self::new(object, Action::Apply { object: Payload::new(object.clone()) })
    }

    pub(crate) fn patch(live: &Value, patch: Value) -> Self {
        Self::new(live, Action::Patch { patch: Payload::new(patch), generate: Vec::new() })
    }

    pub(crate) fn delete(live: &Value) -> Self {
        let uid = live.metadata("uid").as_str().map(str::to_owned);
        Self::new(live, Action::Delete { uid })
    }

    pub(crate) fn wait(target: &Value, awaited: WaitFor) -> Self {
        Self::new(target, Action::Wait).into_wait(awaited)
    }

    /// A wait on the object of this step.
    pub(crate) fn into_wait(self, awaited: WaitFor) -> Self {
        let wait = Self { action: Action::Wait, waits_for: Some(awaited), ..self };
        wait.housekeeping_if(true).because(awaited.to_string())
    }

    pub(crate) fn in_namespace_of(self, object: &Value) -> Self {
        Self { namespace: Some(object.namespace().into()), ..self }
    }

    pub(crate) fn asking(self, question: Question) -> Self {
        Self { asks: Some(question), ..self }
    }

    pub(crate) fn because(self, reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), ..self }
    }

    pub(crate) fn housekeeping_if(self, housekeeping: bool) -> Self {
        Self { housekeeping, ..self }
    }

    pub(crate) fn generating(mut self, key: &str) -> Self {
        if let Action::Create { generate, .. } | Action::Patch { generate, .. } = &mut self.action {
            generate.push(key.to_owned());
        }
        self
    }

    /// What the step does, in words that complete "cannot …".
    pub(crate) fn description(&self) -> String {
        let target = format!("{} {}", printable(&self.kind), printable(&self.name));
        match &self.action {
            _ if self.name.starts_with(STATE_PREFIX) => format!("write {target}"),
            Action::WriteStatus { .. } | Action::RecordEvent { .. } => format!("write {target}"),
            Action::Create { .. } => format!("create {target}"),
            Action::Apply { .. } => format!("update {target}"),
            Action::Patch { .. } => format!("patch {target}"),
            Action::Delete { .. } => format!("delete {target}"),
            Action::DryRun { .. } if self.asks == Some(Question::RehearsalDryRun) => {
                "try the rehearsal's Pod as a dry run".into()
            }
            Action::CheckConfiguration { .. } => {
                "have Jenkins check the configuration's keys".into()
            }
            Action::DryRun { .. } => "try the new Pod as a dry run".into(),
            Action::DryRunAgents { .. } => "try each agent's Pod as a dry run".into(),
            Action::Wait => format!("wait {}", self.reason),
            Action::MintToken { .. } => "mint an API token".into(),
            Action::Exec { container, .. } => {
                format!("{} (container {})", self.reason, printable(container))
            }
            Action::CopyHome { .. } => self.reason.clone(),
            Action::Send { destination, .. } => format!("notify {}", printable(destination)),
            Action::RunScript { files, .. } if !files.is_empty() => "configure Jenkins".into(),
            Action::RunScript { script_type, key, .. } => {
                format!("run {} ({script_type})", printable(key))
            }
            Action::VerifyPlugins { .. } => "verify the plugins".into(),
            Action::QuietDown { .. } => {
                "stop new builds, and wait for those that a restart would break".into()
            }
            Action::CancelQuietDown { .. } => "let Jenkins start builds again".into(),
        }
    }

    pub(crate) fn is_wait(&self) -> bool {
        matches!(self.action, Action::Wait)
    }
}

/// A merge patch that changes nothing, and fails unless `live` still has this `uid` or
/// `resourceVersion`.
pub(crate) fn precondition(live: &Value, field: &str) -> Value {
    json!({ "metadata": compact(json!({ field: live.metadata(field) })) })
}
