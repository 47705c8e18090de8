//! `/healthz`, `/readyz` and `/metrics`.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::routing::get;
use http::{StatusCode, header};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::metrics::Metrics;
use crate::{Cause, Error};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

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
        if readiness.has_started() {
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
