//! A light stand-in for Jenkins, as strict as the real one about logins, crumbs and `--prefix`.
//! It runs no Groovy: a script fails if it says `throw new Exception('…')`.

mod routes;
mod scripts;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use axum::extract::Request;
use axum::response::Response;

use crate::{Task, listen};

/// A Jenkins on a port of its own.
pub struct Jenkins {
    state: Arc<Mutex<State>>,
    pub(crate) port: u16,
    _serving: Task,
}

/// What tests set up and look at.
#[derive(Default)]
pub struct State {
    /// "" or `/jenkins`.
    pub prefix: String,
    /// By user.
    pub passwords: BTreeMap<String, String>,
    /// The user and the value, by UUID.
    pub tokens: BTreeMap<String, (String, String)>,
    /// The number that the latest token was made from.
    pub last_token: u64,
    /// The ServiceAccount whose tokens log in, as with OpenShift's login plugin.
    pub service_account: Option<String>,
    /// Versions by name.
    pub plugins: BTreeMap<String, String>,
    /// The names of those that did not load.
    pub broken_plugins: Vec<String>,
    /// What it says of a key of Configuration as Code that it does not know, or "".
    pub unknown_key: String,
    /// The scripts that have run, taken out of jenkube's wrapper.
    pub scripts: Vec<String>,
    /// Whether it starts no more builds.
    pub is_quieting_down: bool,
    /// Builds that are running.
    pub busy_executors: usize,
    /// Where their agents run.
    pub agent_namespaces: Vec<String>,
    /// What it says of its disk and its queue, as `vitals.groovy` would.
    pub vitals: serde_json::Value,
    /// Whether an anonymous visitor is an administrator.
    pub is_open: bool,
    /// How it misbehaves.
    pub fault: Option<Fault>,
    /// Whether it runs no script through exec, as one that started without the hook.
    pub lacks_inbox: bool,
    /// Every HTTP request so far.
    pub requests: usize,
    /// Whether it asks for no crumbs.
    pub lacks_crumb_issuer: bool,
}

/// A way to misbehave.
#[derive(Clone, Copy)]
pub enum Fault {
    /// 503, for this many more requests.
    Starting(usize),
    /// 401 for every login.
    Unauthorized,
    /// A login page with status 200, as from a proxy.
    Html,
    /// A redirect to an identity provider.
    Redirect,
    /// No answer at all.
    Silent,
}

impl Jenkins {
    /// With no accounts and no plugins.
    pub fn start() -> Self {
        // No two of them mint the same token.
        let state = Arc::new(Mutex::new(State { last_token: serial() * 1000, ..State::default() }));
        let (listener, port) = listen();
        let shared = state.clone();
        let app = Router::new().fallback(move |request| routes::answer(shared, request));
        Self { state, port, _serving: Task::spawn(axum::serve(listener, app)) }
    }

    /// Without the prefix.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Requests wait while this is held.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(crate) async fn answer(&self, request: Request) -> Response {
        routes::answer(self.state.clone(), request).await
    }
}

fn serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
