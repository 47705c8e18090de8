//! What the tests run against. etcd, kube-apiserver and kube-controller-manager are real, and listen
//! on loopback. The kubelet is a stand-in, and Jenkins is one unless a test run names a real one.

mod api;
mod control_plane;
pub mod guest;
pub mod home_files;
pub mod jenkins;
mod kubectl;
mod kubelet;
pub mod light_java;
mod object_store;
pub mod pages;
mod proxy;
pub mod sandbox;
mod starttls;
mod webhook;

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

pub use self::api::Api;
pub use self::control_plane::ControlPlane;
pub use self::kubelet::Kubelet;
pub use self::object_store::ObjectStore;
pub use self::proxy::{Fault, IDLE_LIMIT, Proxy};
pub use self::starttls::StartTls;
pub use self::webhook::Webhook;

/// Serves the stand-ins, whatever the test itself runs on.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// Polls until `holds`. The limit is there to end a test that hangs, not to measure.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(180), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

/// A page of the controller that has written this log as JSON. `None` until it serves.
pub fn controller_page(log: &str, path: &str) -> Option<String> {
    let first: Value = serde_json::from_str(log.lines().next()?).ok()?;
    let config = ureq::Agent::config_builder().timeout_global(Some(Duration::from_secs(30)));
    let http: ureq::Agent = config.proxy(None).build().into();
    let mut page = http.get(format!("http://{}{path}", first["address"].as_str()?)).call().ok()?;
    page.body_mut().read_to_string().ok()
}

/// A file of this repository.
pub fn project_path(relative: &str) -> String {
    format!("{}/../{relative}", env!("CARGO_MANIFEST_DIR"))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// Writes `certificate.pem` and `key.pem` for these host names into `folder`.
pub fn self_signed(folder: &Path, names: &[&str]) {
    std::fs::create_dir_all(folder).unwrap();
    let arguments = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem \
         -out certificate.pem -subj /CN={} -addext subjectAltName=DNS:{}",
        names[0],
        names.join(",DNS:")
    );
    let mut openssl = std::process::Command::new("openssl");
    let made = openssl.args(arguments.split_whitespace()).current_dir(folder).output();
    assert!(made.expect("openssl is on PATH").status.success());
}

fn tls_acceptor(certificates: &Path, key: &Path) -> TlsAcceptor {
    let chain = CertificateDer::pem_file_iter(certificates).unwrap().map(Result::unwrap);
    #[allow(deprecated, reason = "the adapter uses ring too")]
    let provider = rustls::crypto::ring::default_provider();
    let config = rustls::ServerConfig::builder_with_provider(provider.into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let key = PrivateKeyDer::from_pem_file(key).unwrap();
    Arc::new(config.with_single_cert(chain.collect(), key).unwrap()).into()
}

fn listen() -> (tokio::net::TcpListener, u16) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    listener.set_nonblocking(true).unwrap();
    let _runtime = RUNTIME.enter();
    (tokio::net::TcpListener::from_std(listener).unwrap(), port)
}

/// A task that ends when this is dropped.
struct Task(tokio::task::JoinHandle<()>);

impl Task {
    fn spawn<T>(work: impl IntoFuture<Output = T, IntoFuture: Send + 'static>) -> Self {
        let work = work.into_future();
        Self(RUNTIME.spawn(async { drop(work.await) }))
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}
