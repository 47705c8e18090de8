//! The kubelet's side of exec. The API server passes the WebSocket through to it.

use std::process::Stdio;
use std::sync::Arc;

use axum::extract::ws::{Message, WebSocket};
use axum::extract::{Path, State, WebSocketUpgrade};
use axum::http::Uri;
use axum::response::Response;
use futures::{SinkExt, StreamExt};
use serde_json::json;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::sync::Mutex;

use super::{Node, Runs, Started, objects};
use crate::{items, text};

const INPUT: u8 = 0;
const OUTPUT: u8 = 1;
const ERRORS: u8 = 2;
const STATUS: u8 = 3;

type Sender = Mutex<futures::stream::SplitSink<WebSocket, Message>>;

pub(super) async fn serve(
    State(node): State<Arc<Node>>,
    Path((namespace, pod, container)): Path<(String, String, String)>,
    uri: Uri,
    upgrade: WebSocketUpgrade,
) -> Response {
    let query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let words = query.filter(|(key, _)| key == "command").map(|(_, word)| word.into_owned());
    let words: Vec<_> = words.collect();
    let started = node.pods.lock().unwrap()[&(namespace.clone(), pod)].clone();
    // This protocol cannot close standard input, so each command that reads it knows where it ends.
    upgrade.protocols(["v4.channel.k8s.io"]).on_upgrade(|socket| async move {
        let (sender, received) = socket.split();
        let sender = Mutex::new(sender);
        let mut input =
            Box::pin(received.take_while(|frame| std::future::ready(frame.is_ok())).filter_map(
                async |frame| {
                    let Ok(Message::Binary(frame)) = frame else { return None };
                    (frame.first() == Some(&INPUT)).then(|| frame.slice(1..))
                },
            ));
        let is_script = words.iter().any(|word| word.ends_with("/run-script.sh"));
        let code = match started.runs.clone() {
            Runs::StandIn(jenkins) if is_script => {
                let mut script = Vec::new();
                while script.len() < words[words.len() - 1].parse().unwrap() {
                    let Some(bytes) = input.next().await else { return };
                    script.extend(bytes);
                }
                let run = move || jenkins.state().exec(&String::from_utf8(script).unwrap());
                let (code, output, errors) = tokio::task::spawn_blocking(run).await.unwrap();
                forward(&output[..], OUTPUT, &sender).await;
                forward(&errors[..], ERRORS, &sender).await;
                code
            }
            _ => {
                let build = move || command(&node, &started, &container, &words);
                let mut command = tokio::task::spawn_blocking(build).await.unwrap();
                command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
                let mut process = command.spawn().unwrap();
                let mut stdin = process.stdin.take().unwrap();
                // As a container runtime does, a client that goes away closes the input.
                let feeding = tokio::spawn(async move {
                    while let Some(bytes) = input.next().await {
                        let _ = stdin.write_all(&bytes).await;
                    }
                });
                let output = forward(process.stdout.take().unwrap(), OUTPUT, &sender);
                let errors = forward(process.stderr.take().unwrap(), ERRORS, &sender);
                let (status, ..) = tokio::join!(process.wait(), output, errors);
                // It goes on reading, so that the client's last bytes do not reset the connection.
                drop(feeding);
                status.unwrap().code().unwrap_or(-1)
            }
        };
        let status = match code {
            0 => json!({ "status": "Success" }),
            code => json!({
                "status": "Failure",
                "reason": "NonZeroExitCode",
                "message": format!("command terminated with non-zero exit code: {code}"),
                "details": { "causes": [{ "reason": "ExitCode", "message": code.to_string() }] },
            }),
        };
        forward(status.to_string().as_bytes(), STATUS, &sender).await;
        let _ = sender.lock().await.send(Message::Close(None)).await;
    })
}

/// Until the stream ends, or the client goes away.
async fn forward(mut stream: impl AsyncRead + Unpin, channel: u8, sender: &Sender) -> Option<()> {
    let mut frame = vec![channel; 1 + (32 << 10)];
    loop {
        let length = stream.read(&mut frame[1..]).await.ok().filter(|length| *length > 0)?;
        sender.lock().await.send(Message::binary(frame[..=length].to_vec())).await.ok()?;
    }
}

/// Without a sandbox, an argument that is the path of a mount becomes that volume's folder.
fn command(node: &Node, started: &Started, container: &str, words: &[String]) -> Command {
    let pod = &started.pod;
    if let Runs::Containers(sandbox) = &started.runs {
        let objects = objects(&node.api, text(&pod["metadata"]["namespace"]));
        let mut command = sandbox.command(container, &objects);
        command.args(words);
        return command.into();
    }
    let declared = items(&pod["spec"]["containers"]).find(|it| it["name"] == container).unwrap();
    let mut command = Command::new(&words[0]);
    for word in &words[1..] {
        match items(&declared["volumeMounts"]).find(|mount| mount["mountPath"] == *word) {
            Some(mount) => command.arg(node.mounted(pod, mount)),
            None => command.arg(word),
        };
    }
    command.env("TMPDIR", node.volume(pod, "tmp"));
    command.env("POD_UID", text(&pod["metadata"]["uid"])).env("CONTAINER", container);
    command
}
