//! A command in a container, over the API server's WebSocket protocol.
//!
//! kube's own client for it pings once a minute. Load balancers drop a quiet connection sooner,
//! and a backup is quiet for long.

use std::time::Duration;

use futures::{Sink, SinkExt, Stream, StreamExt};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Status;
use kube::client::Connection;
use tokio::sync::mpsc::{Receiver, Sender};
use tokio_tungstenite::tungstenite::{self, Message};

/// As often as kubectl.
const PING_EVERY: Duration = Duration::from_secs(5);
/// As much as kubectl sends at a time.
const FRAME_BYTES: usize = 32 << 10;
/// Enough for the list of every plugin that there is.
const KEPT_BYTES: usize = 512 << 10;
const LINES_OF_A_FAILURE: usize = 5;

// The first byte of a frame names its stream.
const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const STDERR: u8 = 2;
const STATUS: u8 = 3;

/// The end of what a command printed.
#[derive(Default)]
struct Tail(Vec<u8>);

impl Tail {
    fn push(&mut self, bytes: &[u8]) {
        self.0.extend(bytes);
        self.0.drain(..self.0.len().saturating_sub(KEPT_BYTES));
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }
}

/// Feeds `input` to the command, and returns what it printed or why it failed. With `next`, its
/// output goes there instead. The input is never closed, because older API servers cannot do that.
pub(super) async fn run(
    connection: Connection,
    input: Receiver<Vec<u8>>,
    next: Option<Sender<Vec<u8>>>,
) -> Result<String, String> {
    let (sink, stream) = connection.into_stream().split();
    let sending = async {
        // A command that ends before it has read all says why itself.
        let _ = send(sink, input).await;
        std::future::pending().await
    };
    tokio::select! {
        outcome = receive(stream, next) => outcome,
        never = sending => never,
    }
}

async fn send(
    mut sink: impl Sink<Message, Error = tungstenite::Error> + Unpin,
    mut input: Receiver<Vec<u8>>,
) -> tungstenite::Result<()> {
    loop {
        tokio::select! {
            Some(bytes) = input.recv() => {
                for frame in bytes.chunks(FRAME_BYTES) {
                    sink.send(Message::binary([&[STDIN], frame].concat())).await?;
                }
            }
            () = tokio::time::sleep(PING_EVERY) => sink.send(Message::Ping(Vec::new().into())).await?,
        }
    }
}

async fn receive(
    mut stream: impl Stream<Item = tungstenite::Result<Message>> + Unpin,
    next: Option<Sender<Vec<u8>>>,
) -> Result<String, String> {
    let (mut output, mut errors) = (Tail::default(), Tail::default());
    let mut status = None;
    while let Some(Ok(message)) = stream.next().await {
        let Message::Binary(frame) = message else { continue };
        match (frame.split_first(), &next) {
            (Some((&STDOUT, bytes)), Some(next)) => drop(next.send(bytes.to_vec()).await),
            (Some((&STDOUT, bytes)), None) => output.push(bytes),
            (Some((&STDERR, bytes)), _) => errors.push(bytes),
            // Each stream opens with an empty frame.
            (Some((&STATUS, bytes)), _) if !bytes.is_empty() => {
                status = serde_json::from_slice(bytes).ok();
                break;
            }
            _ => {}
        }
    }
    outcome(status, output.text(), &errors.text())
}

/// What a command that has ended printed, or why it failed.
fn outcome(status: Option<Status>, output: String, errors: &str) -> Result<String, String> {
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
