//! Failures, in words for the person who has to act on them.

use crate::observe::snapshot::Snapshot;

/// Something that went wrong. Its text holds no value of a Secret.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// What sort of thing went wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The kubeconfig, a URL or the CRD is not usable.
    Setup,
    /// The API server or Jenkins did not answer, or said to come back later.
    Unavailable,
    /// An object changed between the plan and its step.
    Conflict,
    /// The API server refused a request.
    Refused,
    /// Jenkins rejected the login.
    Unauthorized,
    /// Jenkins refused a request, or what answered was not Jenkins.
    Jenkins,
    /// A script failed in Jenkins.
    Script,
    /// Jenkins did not get ready, or cannot.
    NotReady,
}

impl Error {
    /// `message` is a clause, without a full stop.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Says what failed. `action` completes "cannot …".
    #[must_use]
    pub fn while_trying(self, action: &str) -> Self {
        Self::new(self.kind, format!("cannot {action}: {}", self.message))
    }

    /// Hides the values of the Secrets in `snapshot`.
    #[must_use]
    pub fn redacted(self, snapshot: &Snapshot) -> Self {
        Self::new(self.kind, snapshot.redact(&self.message))
    }
}
