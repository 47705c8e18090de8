//! `/healthz`, `/readyz` and `/metrics`.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Router;
use axum::routing::get;
use http::{StatusCode, header};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Registry, Unit};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::{Cause, Error};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// `namespace` and `name`.
pub(super) type ResourceLabels = [(&'static str, String); 2];

pub(super) struct Metrics {
    pub(super) leader: Gauge,
    pub(super) reconciles: Family<[(&'static str, &'static str); 1], Counter>,
    pub(super) duration: Histogram,
    pub(super) restarts: Family<ResourceLabels, Counter>,
    pub(super) ready: Family<ResourceLabels, Gauge>,
    has_started: AtomicBool,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            leader: Gauge::default(),
            reconciles: Family::default(),
            duration: Histogram::new(exponential_buckets(0.01, 4.0, 8)),
            restarts: Family::default(),
            ready: Family::default(),
            has_started: AtomicBool::new(false),
        }
    }
}

impl Metrics {
    /// A standby is ready too, or a rolling update could never replace the leader.
    pub(super) fn set_ready(&self) {
        self.has_started.store(true, Ordering::Relaxed);
    }

    fn to_text(&self) -> String {
        let mut registry = Registry::with_prefix("jenkube");
        registry.register("leader", "1 while this process holds the Lease", self.leader.clone());
        registry.register("reconciles", "Reconciles, by result", self.reconciles.clone());
        let duration = self.duration.clone();
        registry.register_with_unit("reconcile_duration", "Time for one", Unit::Seconds, duration);
        registry.register("restarts", "Pods that jenkube replaced", self.restarts.clone());
        registry.register("ready", "1 while a Jenkins is as its spec says", self.ready.clone());
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = encode(&mut text, &registry);
        text
    }
}

/// Serves until the result is dropped.
pub(super) async fn serve(
    address: Option<SocketAddr>,
    metrics: Arc<Metrics>,
) -> Result<JoinSet<()>, Error> {
    let mut serving = JoinSet::new();
    let Some(address) = address else { return Ok(serving) };
    let unusable = |cause| Error::new(Cause::Setup, format!("cannot listen on {address}: {cause}"));
    let listener = TcpListener::bind(address).await.map_err(unusable)?;
    tracing::info!(address = %listener.local_addr().map_err(unusable)?, "serving health and metrics");
    let readiness = metrics.clone();
    let ready = move || async move {
        if readiness.has_started.load(Ordering::Relaxed) {
            (StatusCode::OK, "ok\n")
        } else {
            (StatusCode::SERVICE_UNAVAILABLE, "starting\n")
        }
    };
    let scrape = move || async move { ([(header::CONTENT_TYPE, OPEN_METRICS)], metrics.to_text()) };
    let routes = Router::new()
        .route("/healthz", get(|| async { "ok\n" }))
        .route("/readyz", get(ready))
        .route("/metrics", get(scrape));
    serving.spawn(async { drop(axum::serve(listener, routes).await) });
    Ok(serving)
}
