//! Failures, their causes, and the one table that says which are tried again.

use kube_core::Status;

use crate::k8s::Kind;
use crate::observe::snapshot::Snapshot;
use crate::plan::{Problem, ProblemCode};

/// How the API server's message begins when an apply has a value of the wrong type.
const WRONG_TYPE: &str = "failed to create typed patch object";
/// How it begins when a value cannot be decoded, such as a Secret's that is not base64.
const UNDECODABLE: &str = "failed to convert new object";

/// Something that went wrong. Its text holds no value of a Secret.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    cause: Cause,
    /// What was being tried, if that is known.
    action: Option<String>,
    message: String,
}

/// Why something went wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The kubeconfig, the namespace, a URL or the CRD is not usable.
    Setup,
    /// The API server answered with this HTTP status.
    Api(u16),
    /// An object of that name exists already.
    Exists,
    /// The API server or Jenkins did not answer, or the connection broke.
    Network,
    /// An object changed between the plan and its step.
    Stale,
    /// Another writer holds the lock.
    Locked,
    /// Another program keeps changing back what jenkube writes.
    Reverted,
    /// Jenkins rejected the login.
    Login,
    /// Jenkins refused a request, or what answered was not Jenkins.
    Jenkins,
    /// A script failed in Jenkins.
    Script,
    /// Jenkins did not get ready, or cannot.
    NotReady,
}

/// What to do after a failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Retry {
    /// Plan again at once. Nothing is wrong, so nothing is reported.
    Replan,
    /// Report the failure, and try again after a pause.
    Later,
    /// Someone has to act. A command ends, and the controller tries ever less often.
    Never,
}

impl Cause {
    /// Whether a failure with this cause is tried again. No other code decides that.
    pub fn retry(self) -> Retry {
        match self {
            Self::Api(404 | 409) | Self::Exists | Self::Stale | Self::Locked => Retry::Replan,
            Self::Api(429 | 500..) | Self::Network | Self::Reverted => Retry::Later,
            Self::Api(_)
            | Self::Setup
            | Self::Login
            | Self::Jenkins
            | Self::Script
            | Self::NotReady => Retry::Never,
        }
    }

    fn code(self) -> ProblemCode {
        match self {
            Self::Setup => ProblemCode::Setup,
            Self::Api(404 | 409) | Self::Exists | Self::Stale => ProblemCode::WriteConflict,
            Self::Api(429 | 500..) | Self::Network => ProblemCode::Unreachable,
            Self::Api(_) => ProblemCode::ApiRefused,
            Self::Locked => ProblemCode::Locked,
            Self::Reverted => ProblemCode::WriteReverted,
            Self::Login => ProblemCode::LoginRefused,
            Self::Jenkins => ProblemCode::JenkinsRefused,
            Self::Script => ProblemCode::ScriptFailed,
            Self::NotReady => ProblemCode::NotReady,
        }
    }
}

impl Error {
    /// `message` is a clause, without a full stop.
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, action: None, message: message.into() }
    }

    /// The API server's answer to a request that it did not carry out.
    pub fn of_status(status: &Status) -> Self {
        let message = status.message.trim();
        let details = status.details.as_ref();
        let namespace = details.filter(|it| it.kind == "namespaces").map(|it| it.name.as_str());
        let mut causes = details.iter().flat_map(|details| &details.causes);
        match status.code {
            401 => Self::new(Cause::Api(401), "the cluster rejects the credentials (401)"),
            404 if let Some(namespace) = namespace => Self::new(
                Cause::Setup,
                format!(
                    "there is no namespace {namespace}; run `kubectl create namespace {namespace}`"
                ),
            ),
            409 if status.is_already_exists() => Self::new(Cause::Exists, message),
            // A merge patch gets this answer for a UID that no longer holds.
            422 if causes.any(|cause| cause.field == "metadata.uid") => {
                Self::new(Cause::Stale, "it has been replaced")
            }
            // The server answers 500 although the request is at fault, and quotes the value.
            500 if let Some(rest) = message.strip_prefix(WRONG_TYPE) => {
                let field = rest.split_once("): ").and_then(|(_, it)| it.split_once(": expected"));
                let field = field
                    .map_or("a field", |(field, _)| field.trim_start_matches("errors:").trim());
                Self::new(Cause::Api(400), format!("{field} is unknown or has the wrong type"))
            }
            500 if message.starts_with(UNDECODABLE) => Self::new(
                Cause::Api(400),
                "a value cannot be decoded; `data` of a Secret and `binaryData` take base64",
            ),
            code => Self::new(Cause::Api(code), format!("{message} ({code})")),
        }
    }

    /// The same for a write of an object of `kind`. The server may quote the data that it refuses.
    pub fn of_write(status: &Status, kind: &str) -> Self {
        let error = Self::of_status(status);
        let holds_data = [Kind::SECRET.name, Kind::CONFIG_MAP.name].contains(&kind);
        if !holds_data || !matches!(status.code, 400 | 422) || error.is_transient() {
            return error;
        }
        let causes = status.details.iter().flat_map(|details| &details.causes);
        let fields: String = causes.map(|cause| format!("; see {}", cause.field)).collect();
        let message = format!("the API server rejected the {kind}; its message is hidden{fields}");
        Self::new(error.cause, message)
    }

    /// Why it went wrong.
    pub fn cause(&self) -> Cause {
        self.cause
    }

    /// Whether another try may succeed with nobody's help.
    pub fn is_transient(&self) -> bool {
        self.cause.retry() != Retry::Never
    }

    /// The failure with its code and the next step.
    pub fn to_problem(&self) -> Problem {
        Problem::new(self.cause.code(), self.message.as_str())
    }

    pub(super) fn action(&self) -> Option<&str> {
        self.action.as_deref()
    }

    /// Says what failed. `action` completes "cannot …".
    #[must_use]
    pub fn while_trying(self, action: &str) -> Self {
        let message = format!("cannot {action}: {}", self.message);
        Self { cause: self.cause, action: Some(action.into()), message }
    }

    /// Hides the values of the Secrets in `snapshot`.
    #[must_use]
    pub fn redacted(self, snapshot: &Snapshot) -> Self {
        self.reworded(|message| snapshot.redact(message))
    }

    pub(super) fn reworded(self, reword: impl FnOnce(&str) -> String) -> Self {
        Self { message: reword(&self.message), ..self }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn refusal(kind: &str, code: u16, message: &str) -> (Retry, String) {
        let status = serde_json::from_value(json!({ "code": code, "message": message })).unwrap();
        let error = Error::of_write(&status, kind);
        (error.cause.retry(), error.to_string())
    }

    #[test]
    fn a_value_of_the_wrong_type_is_final_and_is_not_repeated() {
        let message = "failed to create typed patch object (build/a; /v1, Kind=Widget): \
            .data.a.yaml: expected string, got &value.valueUnstructured{Value:hunter2}";
        let expected = (Retry::Never, ".data.a.yaml is unknown or has the wrong type".into());
        assert_eq!(refusal("Widget", 500, message), expected);
    }

    #[test]
    fn an_outage_is_tried_again_also_for_a_secret() {
        for (code, message) in [(500, "etcdserver: leader changed"), (429, "slow"), (503, "")] {
            assert_eq!(refusal("Secret", code, message).0, Retry::Later);
        }
    }

    #[test]
    fn a_refusal_of_data_does_not_quote_it() {
        for kind in ["Secret", "ConfigMap"] {
            let (retry, message) = refusal(kind, 422, "Invalid value: hunter2");
            assert!(retry == Retry::Never && !message.contains("hunter2"), "{message}");
        }
    }
}
