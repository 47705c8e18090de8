//! Runs a command in a container, over the API server's WebSocket protocol.

use jenkube::reconcile::Command;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Status;
use kube::Api;
use kube::api::{AttachParams, AttachedProcess};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use super::Cluster;
use crate::{Cause, Error};

/// Enough for the list of every plugin that there is.
const KEPT_BYTES: usize = 512 << 10;
const LINES_OF_A_FAILURE: usize = 5;

impl Cluster {
    /// Exec takes no precondition, so this goes before it. A Pod of the same name takes far longer
    /// to start than the gap between the two.
    pub(crate) async fn require_pod(
        &self,
        namespace: &str,
        name: &str,
        uid: &str,
    ) -> Result<(), Error> {
        let pods = Api::<Pod>::namespaced(self.single_try.clone(), namespace);
        if self.call(pods.get_metadata(name)).await?.metadata.uid.as_deref() != Some(uid) {
            return Err(Error::new(Cause::Stale, "the Pod has been replaced"));
        }
        Ok(())
    }

    /// What the command printed, or why it failed. Older API servers cannot close its `input`.
    /// Call [`Self::require_pod`] first.
    pub(crate) async fn exec(
        &self,
        namespace: &str,
        name: &str,
        Command { container, words, timeout, .. }: Command<'_>,
        input: Option<&[u8]>,
    ) -> Result<Result<String, String>, Error> {
        let params = AttachParams::default().container(container).stdin(input.is_some());
        let mut process = match self.start(namespace, name, words, &params).await? {
            Ok(process) => process,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let status = process.take_status();
        // Dropping it early would close the whole connection.
        let mut stdin = process.stdin();
        let feeding = async {
            // A command that ends before it has read all says why itself.
            let _ = stdin.as_mut()?.write_all(input?).await;
            Some(())
        };
        let output = tail(process.stdout());
        let errors = tail(process.stderr());
        let ending = async { tokio::join!(output, errors, async { status?.await }, feeding) };
        let Ok((output, errors, status, _)) = tokio::time::timeout(timeout, ending).await else {
            process.abort();
            return Ok(Err(format!("it did not end in {} s", timeout.as_secs())));
        };
        Ok(outcome(status, output, &errors))
    }

    /// The running command, or why the API server refused it.
    pub(super) async fn start(
        &self,
        namespace: &str,
        name: &str,
        words: &[String],
        params: &AttachParams,
    ) -> Result<Result<AttachedProcess, String>, Error> {
        // By a retry another Pod may have the name, and its empty home would be the latest backup.
        let pods = Api::<Pod>::namespaced(self.single_try.clone(), namespace);
        match self.with_timeout(pods.exec(name, words, params)).await? {
            Ok(process) => Ok(Ok(process)),
            // A busy server says nothing of the command, so a new plan tries again.
            Err(status) if matches!(status.0.code, 429 | 503 | 504) => Err(status.into()),
            Err(status) => Ok(Err(Error::from(status).to_string())),
        }
    }
}

/// What a command that has ended printed, or why it failed.
pub(super) fn outcome(
    status: Option<Status>,
    output: String,
    errors: &str,
) -> Result<String, String> {
    let cause = match status {
        Some(status) if status.status.as_deref() == Some("Success") => return Ok(output),
        // A container runtime repeats the whole command before the code.
        Some(status) => {
            let message = status.message.unwrap_or_default();
            let causes = status.details.and_then(|details| details.causes).unwrap_or_default();
            let code = causes.into_iter().find(|it| it.reason.as_deref() == Some("ExitCode"));
            code.and_then(|it| it.message).map_or(message, |code| format!("exit code: {code}"))
        }
        None => "the connection ended before the command did".into(),
    };
    let lines: Vec<_> = if errors.trim().is_empty() { &output } else { errors }.lines().collect();
    let last = &lines[lines.len().saturating_sub(LINES_OF_A_FAILURE)..];
    Err([&[cause.as_str()], last].concat().join("; "))
}

/// Reads to the end, because the command stalls when nobody does.
pub(super) async fn tail(stream: Option<impl AsyncRead + Unpin>) -> String {
    let (Some(mut stream), mut kept) = (stream, Vec::new()) else { return String::new() };
    while stream.read_buf(&mut kept).await.is_ok_and(|length| length > 0) {
        kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
    }
    String::from_utf8_lossy(&kept).into_owned()
}
