//! Stands in for `jenkins.war` and the start hook: puts the light Jenkins behind the container's port
//! and the inbox of `run-script.sh`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, fs, thread};

use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use super::{JENKINS_VERSION, plugins};
use crate::RUNTIME;
use crate::jenkins::Jenkins;

const CREDENTIALS: &str = "/var/jenkins/operator-credentials";
const INBOX: &str = "/tmp/jenkube-inbox";

struct Server {
    jenkins: Jenkins,
    /// Whether every page answers 503, as while Jenkins reloads its configuration.
    is_loading: AtomicBool,
}

pub(super) fn run() {
    let home = PathBuf::from(env::var_os("JENKINS_HOME").unwrap());
    let plugins = plugins::versions_in(&home.join("plugins"));
    if let Some(work) = env::var_os("JENKUBE_REHEARSAL") {
        let lines = plugins.iter().map(|(name, version)| format!("\n{name}:{version}"));
        let verdict = format!("passed{}", lines.collect::<String>());
        return fs::write(Path::new(&work).join("verdict"), verdict).unwrap();
    }
    let settings = format!("<hudson>\n  <version>{JENKINS_VERSION}</version>\n</hudson>\n");
    fs::write(home.join("config.xml"), settings).unwrap();
    fs::create_dir_all(INBOX).unwrap();

    let server = Arc::new(Server { jenkins: Jenkins::start(), is_loading: false.into() });
    server.jenkins.state().plugins = plugins;
    server.follow_the_credentials();
    let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("0.0.0.0:8080")).unwrap();
    let pages = Router::new().fallback(page).with_state(server.clone());
    RUNTIME.spawn(axum::serve(listener, pages).into_future());
    println!("The light Jenkins is up.");
    loop {
        server.follow_the_credentials();
        server.empty_the_inbox();
        thread::sleep(Duration::from_millis(250));
    }
}

async fn page(State(server): State<Arc<Server>>, request: Request) -> Response {
    if server.is_loading.load(Ordering::Relaxed) {
        StatusCode::SERVICE_UNAVAILABLE.into_response()
    } else if request.uri().path() == "/login" {
        "Sign in".into_response()
    } else {
        server.jenkins.answer(request).await
    }
}

impl Server {
    fn follow_the_credentials(&self) {
        let read = |key| fs::read_to_string(Path::new(CREDENTIALS).join(key));
        if let (Ok(user), Ok(password)) = (read("user"), read("password")) {
            self.jenkins.state().passwords = [(user, password)].into();
        }
    }

    fn empty_the_inbox(&self) {
        for entry in fs::read_dir(INBOX).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            if let Some(id) = name.strip_prefix("ready.") {
                // A client that gives up takes its folder away, which is no failure here.
                let _ = self.answer(id);
            }
        }
    }

    fn answer(&self, id: &str) -> std::io::Result<()> {
        let folder = |state| Path::new(INBOX).join(format!("{state}.{id}"));
        fs::rename(folder("ready"), folder("running"))?;
        let script = fs::read_to_string(folder("running").join("script"))?;
        // Jenkins serves whichever object a script makes its `app`.
        if script.contains("setAttribute('app', ") {
            self.is_loading.store(script.contains("HudsonIsLoading"), Ordering::Relaxed);
        }
        let (_, output, _) = self.jenkins.state().exec(&script);
        fs::write(folder("running").join("output"), output)?;
        fs::rename(folder("running"), folder("done"))
    }
}
