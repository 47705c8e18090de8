//! What the tests run against. etcd, kube-apiserver and kube-controller-manager are real, and listen
//! on loopback. The kubelet and Jenkins are stand-ins.

mod api;
mod control_plane;
pub mod jenkins;
mod kubectl;
mod kubelet;
mod proxy;

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use tokio::runtime::Runtime;

pub use self::api::Api;
pub use self::control_plane::ControlPlane;
pub use self::kubelet::Kubelet;
pub use self::proxy::{Fault, Proxy};

/// Serves the stand-ins, whatever the test itself runs on.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// Polls until `holds`. The limit is there to end a test that hangs, not to measure.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

/// A file of this repository.
pub fn project_path(relative: &str) -> String {
    format!("{}/../{relative}", env!("CARGO_MANIFEST_DIR"))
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
