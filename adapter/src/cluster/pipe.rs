//! Runs commands in several Pods at once, and passes what each prints on to the next.

use std::sync::atomic::{AtomicU64, Ordering};

use futures::future::try_join_all;
use jenkube::reconcile::{Answer, PodCommand};
use kube::api::{AttachParams, AttachedProcess};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::Cluster;
use super::exec::{outcome, tail};
use crate::Error;

/// The next command starts a process for each piece.
const PIECE_BYTES: usize = 1 << 20;

impl Cluster {
    pub(crate) async fn pipe(
        &self,
        namespace: &str,
        commands: &[PodCommand],
        bytes: &AtomicU64,
    ) -> Result<Answer, Error> {
        let mut processes = Vec::new();
        for PodCommand { pod, uid, container, words, .. } in commands {
            let params = AttachParams::default()
                .container(container)
                .stdin(!processes.is_empty())
                .max_stdin_buf_size(PIECE_BYTES)
                .max_stdout_buf_size(PIECE_BYTES);
            self.require_pod(namespace, pod, uid).await?;
            match self.start(namespace, pod, words, &params).await? {
                Ok(process) => processes.push(process),
                Err(refusal) => return Ok(Answer::Failure(refusal)),
            }
        }
        // They stay open to the end, because dropping one closes its whole connection.
        let mut inputs: Vec<_> = processes.iter_mut().skip(1).map(|it| it.stdin()).collect();
        let following = inputs.iter_mut().map(Option::as_mut).chain([None]);
        let stages = processes.iter_mut().zip(following).map(|(it, next)| run(it, next, bytes));
        Ok(match try_join_all(stages.collect::<Vec<_>>()).await {
            Ok(mut outputs) => Answer::Output(outputs.pop().unwrap_or_default()),
            Err(cause) => Answer::Failure(cause),
        })
    }
}

/// What the command printed, unless that went to the `next` one; or why it failed.
async fn run(
    process: &mut AttachedProcess,
    mut next: Option<&mut (impl AsyncWrite + Unpin)>,
    bytes: &AtomicU64,
) -> Result<String, String> {
    let status = process.take_status();
    let stdout = process.stdout();
    let output = async {
        match (stdout, &mut next) {
            (Some(stdout), Some(next)) => {
                forward(stdout, next, bytes).await;
                String::new()
            }
            (stdout, _) => tail(stdout).await,
        }
    };
    let (output, errors, status) =
        tokio::join!(output, tail(process.stderr()), async { status?.await });
    let output = outcome(status, output, &errors)?;
    if let Some(next) = next {
        // A command that has ended says why itself.
        let _ = next.write_all(b"0\n").await;
    }
    Ok(output)
}

async fn forward(
    mut from: impl AsyncRead + Unpin,
    to: &mut (impl AsyncWrite + Unpin),
    bytes: &AtomicU64,
) {
    let mut piece = Vec::with_capacity(PIECE_BYTES);
    loop {
        piece.clear();
        let _ = (&mut from).take(PIECE_BYTES as u64).read_to_end(&mut piece).await;
        if piece.is_empty() {
            return;
        }
        let _ = to.write_all(format!("{}\n", piece.len()).as_bytes()).await;
        let _ = to.write_all(&piece).await;
        bytes.fetch_add(piece.len() as u64, Ordering::Relaxed);
    }
}
