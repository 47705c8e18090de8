//! A proxy on loopback before the API server, which counts requests and can spoil them.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::http::{Method, Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use hyper::body::Incoming;
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt, ReadHalf, WriteHalf, split};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::{ControlPlane, Task, listen};

/// The proxy ends an exec or a port-forward that has been quiet for this long.
pub const IDLE_LIMIT: Duration = Duration::from_secs(35);

/// What is done to a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// 429.
    Throttled,
    /// 500.
    Failed,
    /// 500, although the server has acted.
    FailedAfterwards,
    /// 409, to a write.
    Conflict,
    /// The connection ends without an answer.
    Dropped,
    /// The same, although the server has acted.
    DroppedAfterwards,
    /// A watch ends with 410.
    Expired,
    /// A watch, a port-forward or an exec breaks off.
    Cut,
}

/// It stops when it is dropped.
pub struct Proxy {
    shared: Arc<Shared>,
    /// Leads here.
    pub kubeconfig: PathBuf,
    _serving: Task,
}

struct Shared {
    upstream: String,
    actions: AtomicUsize,
    hidden: watch::Sender<Option<&'static str>>,
    is_throttling_execs: AtomicBool,
    chance: f64,
    random: Mutex<fastrand::Rng>,
    injected: Mutex<BTreeMap<Fault, usize>>,
}

impl Proxy {
    /// Spoils each request with this `chance`, and the rarer [actions](Self::actions) with four times
    /// that. Unless it is 0, most watches end early.
    pub fn start(cluster: &ControlPlane, chance: f64, seed: u64) -> Self {
        let shared = Arc::new(Shared {
            upstream: cluster.kubectl_proxy("tester"),
            actions: AtomicUsize::new(0),
            hidden: watch::Sender::new(None),
            is_throttling_execs: AtomicBool::new(false),
            chance,
            random: fastrand::Rng::with_seed(seed).into(),
            injected: Mutex::default(),
        });
        let ((listener, port), for_tasks) = (listen(), shared.clone());
        let serving = Task::spawn(async move {
            while let Ok((connection, _)) = listener.accept().await {
                let _ = connection.set_nodelay(true);
                let shared = for_tasks.clone();
                let service = hyper::service::service_fn(move |it| shared.clone().answer(it));
                let http = hyper::server::conn::http1::Builder::new();
                tokio::spawn(
                    http.serve_connection(TokioIo::new(connection), service).with_upgrades(),
                );
            }
        });
        let kubeconfig =
            cluster.write_kubeconfig("proxied", &format!("http://127.0.0.1:{port}"), "");
        Self { shared, kubeconfig, _serving: serving }
    }

    /// The writes, port-forwards and execs that have begun, apart from those of a Lease.
    pub fn actions(&self) -> usize {
        self.shared.actions.load(Ordering::Relaxed)
    }

    /// Open watches of `resource` miss what `change` does, and then expire.
    pub fn hide_from_watches(&self, resource: &'static str, change: impl FnOnce()) {
        self.shared.hidden.send_replace(Some(resource));
        change();
        self.shared.hidden.send_replace(None);
    }

    /// Every exec is answered with 429 until `wait` returns.
    pub fn throttle_execs<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.shared.is_throttling_execs.store(true, Ordering::Relaxed);
        let outcome = wait();
        self.shared.is_throttling_execs.store(false, Ordering::Relaxed);
        outcome
    }

    /// How often each fault has struck.
    pub fn injected(&self) -> BTreeMap<Fault, usize> {
        self.shared.injected.lock().unwrap().clone()
    }
}

impl Shared {
    /// An error closes the connection.
    async fn answer(self: Arc<Self>, mut request: Request<Incoming>) -> io::Result<Response> {
        let is_write = request.method() != Method::GET;
        let is_upgrade = request.headers().contains_key(header::UPGRADE);
        let is_watch = request.uri().query().is_some_and(|query| query.contains("watch=true"));
        let path = request.uri().path().to_owned();
        let is_action = (is_write || is_upgrade) && !path.contains("/leases");
        self.actions.fetch_add(is_action.into(), Ordering::Relaxed);
        let chance = if is_action { self.chance * 4.0 } else { self.chance };
        let fault = if path.ends_with("/exec") && self.is_throttling_execs.load(Ordering::Relaxed) {
            Some(Fault::Throttled)
        } else {
            self.choose(chance, is_write, is_upgrade, is_watch)
        };
        let lifetime = Duration::from_millis(self.random(if is_watch { 8000 } else { 60 }) as u64);
        let downstream = hyper::upgrade::on(&mut request);
        let (this, strike) = (self.clone(), move || fault.map(|fault| self.note(fault)));
        let is_early = matches!(
            fault,
            Some(Fault::Throttled | Fault::Failed | Fault::Conflict | Fault::Dropped)
        );
        if is_early {
            return refusal(strike());
        }
        let mut response = this.forward(request).await?;
        if matches!(fault, Some(Fault::FailedAfterwards | Fault::DroppedAfterwards)) {
            return refusal(strike());
        }
        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            let upstream = hyper::upgrade::on(&mut response);
            tokio::spawn(async move {
                let (Ok(near), Ok(far)) = tokio::join!(downstream, upstream) else { return };
                let (mut near, mut far) = (TokioIo::new(near), TokioIo::new(far));
                let lifetime = if fault.is_some() { lifetime } else { Duration::MAX };
                if timeout(lifetime, relay(&mut near, &mut far)).await.is_err() {
                    strike();
                }
            });
            return Ok(response);
        }
        if !is_watch || !response.status().is_success() {
            return Ok(response);
        }
        let (mut onset, mut end) = (this.hidden.subscribe(), this.hidden.subscribe());
        let interruption = async move {
            let lifetime = if fault.is_some() { lifetime } else { Duration::MAX };
            let _ = timeout(lifetime, onset.wait_for(|it| it.is_some_and(|it| path.ends_with(it))))
                .await;
        };
        let ending = async move {
            let _ = end.wait_for(Option::is_none).await;
            let expiry = json!({ "type": "ERROR", "object": status(410, "Expired") });
            match strike() {
                Some(Fault::Cut) => Err(axum::Error::new("cut")),
                _ => Ok(Bytes::from(format!("{expiry}\n"))),
            }
        };
        Ok(response.map(|events| {
            Body::from_stream(
                events.into_data_stream().take_until(interruption).chain(stream::once(ending)),
            )
        }))
    }

    fn choose(
        &self,
        chance: f64,
        is_write: bool,
        is_upgrade: bool,
        is_watch: bool,
    ) -> Option<Fault> {
        use Fault::*;
        let mut random = self.random.lock().unwrap();
        if random.f64() >= chance {
            let is_shortened = is_watch && chance > 0.0;
            return random
                .choice([Some(Expired), Some(Cut), None])
                .flatten()
                .filter(|_| is_shortened);
        }
        let mut faults = vec![Throttled, Failed, Dropped];
        if is_write {
            faults.extend([Conflict, FailedAfterwards, DroppedAfterwards]);
        } else if is_upgrade {
            faults.extend([Cut, DroppedAfterwards]);
        }
        random.choice(faults)
    }

    fn random(&self, below: usize) -> usize {
        self.random.lock().unwrap().usize(..below)
    }

    fn note(&self, fault: Fault) -> Fault {
        *self.injected.lock().unwrap().entry(fault).or_default() += 1;
        fault
    }

    async fn forward(&self, mut request: Request<Incoming>) -> io::Result<Response> {
        // kubectl logs in only where the request does not.
        request.headers_mut().remove(header::AUTHORIZATION);
        let connection = TcpStream::connect(&self.upstream).await?;
        connection.set_nodelay(true)?;
        let handshake = hyper::client::conn::http1::handshake(TokioIo::new(connection));
        let (mut sender, connection) = handshake.await.map_err(io::Error::other)?;
        tokio::spawn(connection.with_upgrades());
        Ok(sender.send_request(request).await.map_err(io::Error::other)?.map(Body::new))
    }
}

/// Passes bytes both ways, and ends a quiet connection as a load balancer does.
async fn relay(near: &mut TokioIo<Upgraded>, far: &mut TokioIo<Upgraded>) {
    let last_bytes = Mutex::new(Instant::now());
    let pass = async |mut from: ReadHalf<_>, mut to: WriteHalf<_>| {
        let mut buffer = vec![0; 32 << 10];
        while let Ok(length @ 1..) = from.read(&mut buffer).await
            && to.write_all(&buffer[..length]).await.is_ok()
        {
            *last_bytes.lock().unwrap() = Instant::now();
        }
        let _ = to.shutdown().await;
    };
    let quiet = async {
        while last_bytes.lock().unwrap().elapsed() < IDLE_LIMIT {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    };
    let ((near_in, near_out), (far_in, far_out)) = (split(near), split(far));
    tokio::select! {
        _ = async { tokio::join!(pass(near_in, far_out), pass(far_in, near_out)) } => {}
        () = quiet => {}
    }
}

fn refusal(fault: Option<Fault>) -> io::Result<Response> {
    let (code, reason) = match fault {
        Some(Fault::Throttled) => (StatusCode::TOO_MANY_REQUESTS, "TooManyRequests"),
        Some(Fault::Conflict) => (StatusCode::CONFLICT, "Conflict"),
        Some(Fault::Failed | Fault::FailedAfterwards) => {
            (StatusCode::INTERNAL_SERVER_ERROR, "InternalError")
        }
        _ => return Err(io::ErrorKind::ConnectionAborted.into()),
    };
    let headers = [(header::CONTENT_TYPE, "application/json"), (header::RETRY_AFTER, "1")];
    Ok((code, headers, status(code.as_u16(), reason).to_string()).into_response())
}

fn status(code: u16, reason: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Status",
        "status": "Failure",
        "code": code,
        "reason": reason,
        "message": format!("{reason}, says the proxy"),
    })
}
