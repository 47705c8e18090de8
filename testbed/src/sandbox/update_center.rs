//! An update center, and a proxy behind which the same is served over TLS as `mirror.test`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio_rustls::TlsAcceptor;

use super::archive::manifest_value;
use crate::{RUNTIME, Task, tls_acceptor};

/// It offers the newest release of each plugin whatever Jenkins asks, as the public one does for an
/// old Jenkins.
pub struct UpdateCenter {
    state: Arc<Mutex<State>>,
    folder: PathBuf,
    _serving: [Task; 2],
}

/// The catalog's entry, and the archive.
type Release = (Value, Bytes);

/// What tests set up and look at.
#[derive(Default)]
pub struct State {
    /// By name, the oldest first.
    releases: BTreeMap<String, Vec<Release>>,
    /// Whether it answers 503.
    pub is_away: bool,
    /// How long each request takes.
    pub delay: Duration,
    /// The path below which it serves everything, such as `/repository/jenkins`.
    pub prefix: String,
    /// The path of every request so far.
    pub requests: Vec<String>,
    /// The `user:password` that the proxy asks for.
    pub proxy_login: Option<String>,
    /// The first line of each request that the proxy has let through.
    pub proxied: Vec<String>,
}

impl UpdateCenter {
    pub(super) fn start(folder: PathBuf) -> Self {
        crate::self_signed(&folder, &["mirror.test"]);
        let tls = tls_acceptor(&folder.join("certificate.pem"), &folder.join("key.pem"));

        let _runtime = RUNTIME.enter();
        let state = Arc::<Mutex<State>>::default();
        let [updates, proxy] =
            ["updates", "proxy"].map(|it| UnixListener::bind(folder.join(it)).unwrap());
        let (shared, socket) = (state.clone(), folder.join("updates"));
        let answer = move |uri: Uri| async move {
            let delay = shared.lock().unwrap().delay;
            tokio::time::sleep(delay).await;
            shared.lock().unwrap().answer(uri.path())
        };
        let serving = Task::spawn(axum::serve(updates, Router::new().fallback(answer)));
        let shared = state.clone();
        let proxying = Task::spawn(async move {
            while let Ok((client, _)) = proxy.accept().await {
                tokio::spawn(tunnel(client, shared.clone(), tls.clone(), socket.clone()));
            }
        });
        Self { state, folder, _serving: [serving, proxying] }
    }

    /// Adds a plugin's archive as its newest release.
    pub fn publish(&self, archive: Vec<u8>) {
        let value = |key| manifest_value(&archive, key);
        let dependencies = value("Plugin-Dependencies");
        let dependencies = dependencies.split_terminator(',').map(|dependency| {
            let parts: Vec<_> = dependency.split([':', ';']).collect();
            json!({ "name": parts[0], "version": parts[1], "optional": parts.len() > 2 })
        });
        let entry = json!({
            "name": value("Short-Name"),
            "version": value("Plugin-Version"),
            "requiredCore": value("Jenkins-Version"),
            "dependencies": dependencies.collect::<Value>(),
            "sha256": BASE64_STANDARD.encode(Sha256::digest(&archive)),
        });
        self.state().releases.entry(value("Short-Name")).or_default().push((entry, archive.into()));
    }

    /// Whether it has that release; with `None`, any.
    pub fn has(&self, name: &str, version: Option<&str>) -> bool {
        let state = self.state();
        let mut releases = state.releases.get(name).into_iter().flatten();
        releases.any(|(entry, _)| version.is_none_or(|it| entry["version"] == it))
    }

    /// Requests wait while this is held.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// The certificate of `mirror.test`, which no image trusts.
    pub fn certificate(&self) -> String {
        fs::read_to_string(self.folder.join("certificate.pem")).unwrap()
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }
}

impl State {
    /// Takes every plugin off the update center.
    pub fn clear(&mut self) {
        self.releases.clear();
    }

    fn answer(&mut self, path: &str) -> Response {
        self.requests.push(path.to_owned());
        let Some(path) = path.strip_prefix(&self.prefix).filter(|it| it.starts_with('/')) else {
            return StatusCode::NOT_FOUND.into_response();
        };
        let catalog = |entry_of: &dyn Fn(&[Release]) -> Value| {
            let plugins = self.releases.iter().map(|(name, releases)| (name, entry_of(releases)));
            json!({ "plugins": plugins.collect::<Value>(), "warnings": [] }).to_string()
        };
        let by_version =
            |(entry, _): &Release| (crate::text(&entry["version"]).to_owned(), entry.clone());
        match path.split('/').collect::<Vec<_>>()[1..] {
            _ if self.is_away => StatusCode::SERVICE_UNAVAILABLE.into_response(),
            ["update-center.json"] => catalog(&|all| all[all.len() - 1].0.clone()).into_response(),
            ["plugin-versions.json"] => {
                catalog(&|all| all.iter().map(by_version).collect()).into_response()
            }
            ["download", "plugins", name, version, _] => {
                let mut releases = self.releases.get(name).into_iter().flatten();
                let found = releases.find(|(entry, _)| entry["version"] == version);
                found
                    .map(|(_, archive)| archive.clone())
                    .ok_or(StatusCode::NOT_FOUND)
                    .into_response()
            }
            _ => StatusCode::NOT_FOUND.into_response(),
        }
    }
}

/// Serves one CONNECT request.
async fn tunnel(
    client: UnixStream,
    state: Arc<Mutex<State>>,
    tls: TlsAcceptor,
    updates: PathBuf,
) -> std::io::Result<()> {
    let (mut client, mut head) = (BufReader::new(client), String::new());
    while client.read_line(&mut head).await? > "\r\n".len() {}
    if !head.starts_with("CONNECT ") {
        return client.write_all(b"HTTP/1.1 405 No\r\nContent-Length: 0\r\n\r\n").await;
    }
    let login = state.lock().unwrap().proxy_login.clone();
    if login.is_some_and(|login| !head.contains(&BASE64_STANDARD.encode(login))) {
        let refusal = "HTTP/1.1 407 Login\r\nProxy-Authenticate: Basic realm=\"proxy\"\r\n\
                       Connection: close\r\nContent-Length: 0\r\n\r\n";
        return client.write_all(refusal.as_bytes()).await;
    }
    state.lock().unwrap().proxied.extend(head.lines().next().map(str::to_owned));
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    let (mut client, mut server) = (tls.accept(client).await?, UnixStream::connect(updates).await?);
    tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}
