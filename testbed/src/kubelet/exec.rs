//! The kubelet's side of exec. The API server passes the WebSocket through to it.

use std::io::Write;
use std::process::{Command, Output, Stdio};
use std::sync::Arc;

use axum::extract::ws::{Message, WebSocket};
use axum::extract::{Path, State, WebSocketUpgrade};
use axum::http::Uri;
use axum::response::Response;
use serde_json::json;

use super::{Node, Runs, Started, objects};

const INPUT: u8 = 0;
const OUTPUT: u8 = 1;
const ERRORS: u8 = 2;
const STATUS: u8 = 3;

/// The exit code, standard output and standard error.
type Ran = (i32, Vec<u8>, Vec<u8>);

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
    upgrade.protocols(["v4.channel.k8s.io"]).on_upgrade(|mut socket| async move {
        // This protocol cannot close standard input, so the one command that reads it is told its length.
        let is_script = words.iter().any(|word| word.ends_with("/run-script.sh"));
        let length = if is_script { words[words.len() - 1].parse().unwrap() } else { 0 };
        let Some(input) = receive(&mut socket, length).await else { return };
        let run = move || match &started.runs {
            Runs::StandIn(jenkins) if is_script => {
                jenkins.state().exec(&String::from_utf8(input).unwrap())
            }
            Runs::StandIn(_) => on_this_machine(&started, &container, &words),
            Runs::Containers(sandbox) => {
                let mut command = sandbox.command(&container, &objects(&node.api, &namespace));
                finish(command.args(&words), &input)
            }
        };
        let (code, output, errors) = tokio::task::spawn_blocking(run).await.unwrap();
        let status = match code {
            0 => json!({ "status": "Success" }),
            code => json!({
                "status": "Failure",
                "reason": "NonZeroExitCode",
                "message": format!("command terminated with non-zero exit code: {code}"),
            }),
        };
        let status = status.to_string().into_bytes();
        for (channel, bytes) in [(OUTPUT, output), (ERRORS, errors), (STATUS, status)] {
            for chunk in bytes.chunks(32 << 10) {
                let _ = socket.send(Message::binary([&[channel], chunk].concat())).await;
            }
        }
        let _ = socket.send(Message::Close(None)).await;
    })
}

async fn receive(socket: &mut WebSocket, length: usize) -> Option<Vec<u8>> {
    let mut input = Vec::new();
    while input.len() < length {
        if let Message::Binary(frame) = socket.recv().await?.ok()? {
            input.extend(frame.strip_prefix(&[INPUT])?);
        }
    }
    Some(input)
}

fn on_this_machine(pod: &Started, container: &str, words: &[String]) -> Ran {
    let mut command = Command::new(&words[0]);
    finish(command.args(&words[1..]).env("POD_UID", &pod.uid).env("CONTAINER", container), b"")
}

fn finish(command: &mut Command, input: &[u8]) -> Ran {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut process = command.spawn().unwrap();
    // A command may end without reading.
    let _ = process.stdin.take().unwrap().write_all(input);
    let Output { status, stdout, stderr } = process.wait_with_output().unwrap();
    (status.code().unwrap_or(-1), stdout, stderr)
}
