//! Runs commands in several Pods at once, and passes what each prints on to the next.

use std::io::{self, BufWriter, Write};
use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering};

use futures::future::try_join_all;
use jenkube::reconcile::{Answer, PodCommand};
use kube::api::AttachParams;
use kube::client::Connection;
use tokio::sync::mpsc::{self, Receiver, Sender};

use super::{Cluster, process};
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
        let mut stages = Vec::new();
        let (_, mut input) = mpsc::channel(1);
        for (index, PodCommand { pod, uid, container, words, .. }) in commands.iter().enumerate() {
            let params = AttachParams::default().container(container).stdin(index > 0);
            self.require_pod(namespace, pod, uid).await?;
            let connection = self.start(namespace, pod, words, &params).await?;
            let (next, input_of_next) = mpsc::channel(1);
            let next = (index + 1 < commands.len()).then_some(next);
            stages.push(run(connection, input, next, bytes));
            input = input_of_next;
        }
        Ok(match try_join_all(stages).await {
            Ok(mut outputs) => Answer::Output(outputs.pop().unwrap_or_default()),
            Err(cause) => Answer::Failure(cause),
        })
    }

    /// The same with `write`, on this machine, in place of the first command.
    pub(crate) async fn upload(
        &self,
        namespace: &str,
        PodCommand { pod, uid, container, words, .. }: &PodCommand,
        bytes: &AtomicU64,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static,
    ) -> Result<Result<(), String>, Error> {
        let params = AttachParams::default().container(container).stdin(true);
        self.require_pod(namespace, pod, uid).await?;
        let connection = self.start(namespace, pod, words, &params).await?;
        let (pieces, written) = mpsc::channel(16);
        let (next, input) = mpsc::channel(1);
        let writing = tokio::task::spawn_blocking(move || {
            let mut buffered = BufWriter::with_capacity(1 << 16, Pieces(pieces));
            write(&mut buffered).and_then(|()| buffered.flush())
        });
        let sending = async {
            forward(written, &next, bytes).await;
            let outcome = writing.await.unwrap_or_else(|ended| Err(ended.into()));
            // Only an archive that is whole ends the stream.
            if outcome.is_ok() {
                let _ = next.send(b"0\n".to_vec()).await;
            }
            outcome
        };
        let mut receiving = pin!(process::run(connection, input, None));
        Ok(tokio::select! {
            received = &mut receiving => received.map(drop),
            sent = sending => match sent {
                Ok(()) => receiving.await.map(drop),
                Err(cause) => Err(cause.to_string()),
            },
        })
    }
}

struct Pieces(Sender<Vec<u8>>);

impl Write for Pieces {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        self.0.blocking_send(piece.into()).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What the command printed, unless that went to the `next` one; or why it failed.
async fn run(
    connection: Connection,
    input: Receiver<Vec<u8>>,
    next: Option<Sender<Vec<u8>>>,
    bytes: &AtomicU64,
) -> Result<String, String> {
    let Some(next) = next else { return process::run(connection, input, None).await };
    let (stdout, printed) = mpsc::channel(16);
    let running = process::run(connection, input, Some(stdout));
    let (outcome, ()) = tokio::join!(running, forward(printed, &next, bytes));
    // Only a command that succeeded ends the stream. A next one that has ended says why itself.
    if outcome.is_ok() {
        let _ = next.send(b"0\n".to_vec()).await;
    }
    outcome
}

/// Sends each piece after a line with its length.
async fn forward(mut from: Receiver<Vec<u8>>, to: &Sender<Vec<u8>>, bytes: &AtomicU64) {
    loop {
        let mut piece = Vec::new();
        while piece.len() < PIECE_BYTES
            && let Some(more) = from.recv().await
        {
            bytes.fetch_add(more.len() as u64, Ordering::Relaxed);
            piece.extend(more);
        }
        if piece.is_empty() {
            return;
        }
        let _ = to.send(format!("{}\n", piece.len()).into_bytes()).await;
        let _ = to.send(piece).await;
    }
}
