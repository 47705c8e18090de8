//! The kubelet's side of exec. The API server passes the WebSocket through to it.

use std::process::Command;
use std::sync::Arc;

use axum::extract::ws::Message;
use axum::extract::{Path, State, WebSocketUpgrade};
use axum::http::Uri;
use axum::response::Response;
use serde_json::json;

use super::Node;

const OUTPUT: u8 = 1;
const ERRORS: u8 = 2;
const STATUS: u8 = 3;

pub(super) async fn serve(
    State(node): State<Arc<Node>>,
    Path((namespace, pod, container)): Path<(String, String, String)>,
    uri: Uri,
    upgrade: WebSocketUpgrade,
) -> Response {
    let query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let mut words = query.filter(|(key, _)| key == "command").map(|(_, word)| word.into_owned());
    let mut command = Command::new(words.next().unwrap());
    let uid = node.pods.lock().unwrap()[&(namespace, pod)].uid.clone();
    command.args(words).env("POD_UID", uid).env("CONTAINER", container);
    upgrade.protocols(["v4.channel.k8s.io"]).on_upgrade(|mut socket| async move {
        let ran = tokio::task::spawn_blocking(move || command.output()).await.unwrap().unwrap();
        let status = match ran.status.code().unwrap_or(-1) {
            0 => json!({ "status": "Success" }),
            code => json!({
                "status": "Failure",
                "reason": "NonZeroExitCode",
                "message": format!("command terminated with non-zero exit code: {code}"),
            }),
        };
        let status = status.to_string().into_bytes();
        for (channel, bytes) in [(OUTPUT, ran.stdout), (ERRORS, ran.stderr), (STATUS, status)] {
            for chunk in bytes.chunks(32 << 10) {
                let _ = socket.send(Message::binary([&[channel], chunk].concat())).await;
            }
        }
        let _ = socket.send(Message::Close(None)).await;
    })
}
