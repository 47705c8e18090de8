//! Reconciles the Jenkins resources of one namespace, or of all, for as long as it leads.

mod endpoints;
mod lease;
mod object;
mod reconciler;
mod watches;

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::{FutureExt, StreamExt};
use jenkube::reconcile::ControllerPolicy;
use kube::runtime::controller;
use tokio::time::{sleep, timeout};
use tracing::info;

use self::endpoints::Metrics;
use self::lease::Lease;
use self::reconciler::Reconciler;
use crate::{Adapter, Cause, Error};

/// A Jenkins that hangs holds one of these until its request times out.
const CONCURRENT_RESOURCES: u16 = 32;
/// The writes of one round come back as a burst of events.
const DEBOUNCE: Duration = Duration::from_millis(200);
/// Within the 30 s that Kubernetes gives a Pod.
const TIME_TO_FINISH: Duration = Duration::from_secs(20);

/// What a controller watches, and how it reads it.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Settings {
    /// `None` for all namespaces.
    pub namespace: Option<String>,
    /// Where to serve `/healthz`, `/readyz` and `/metrics`.
    pub listen: Option<SocketAddr>,
    /// What the authors of Jenkins resources may ask for.
    pub policy: ControllerPolicy,
}

/// Runs until `stop` resolves. Losing the Lease is an error: the process should end.
pub async fn run(
    adapter: Adapter,
    settings: Settings,
    stop: impl Future<Output = ()> + Send + 'static,
) -> Result<(), Error> {
    let adapter = Arc::new(adapter);
    let stop = stop.shared();
    let metrics = Arc::new(Metrics::default());
    let _serving = endpoints::serve(settings.listen, metrics.clone()).await?;
    let mut lease = Lease::new(&adapter.cluster, settings.namespace.as_deref())?;
    let start = async {
        require_crd(&adapter).await?;
        metrics.set_ready();
        lease.acquire().await
    };
    tokio::select! {
        started = start => started?,
        () = stop.clone() => return Ok(()),
    }
    metrics.leader.set(1);
    info!(namespace = settings.namespace.as_deref().unwrap_or("(all)"), "leading");

    let reconciler = Arc::new(Reconciler::new(adapter.clone(), &settings, metrics));
    let config = controller::Config::default().concurrency(CONCURRENT_RESOURCES).debounce(DEBOUNCE);
    let (finish, finishing) = tokio::sync::oneshot::channel::<()>();
    let (controller, _watches) = watches::controller(&reconciler, settings.namespace.as_deref());
    let work = controller
        .with_config(config)
        .graceful_shutdown_on(finishing.map(drop))
        .run(Reconciler::reconcile, Reconciler::after_failure, reconciler.clone())
        .for_each(async |outcome| {
            if let Err(controller::Error::ObjectNotFound(gone)) = outcome {
                reconciler.forget(gone.namespace.as_deref().unwrap_or_default(), &gone.name);
            }
        });
    let mut work = pin!(work);
    let until_stopped = async {
        tokio::select! { () = stop => {}, () = &mut work => return }
        info!("stopping");
        drop(finish);
        // What is cut short is safe to resume.
        let _ = timeout(TIME_TO_FINISH, work).await;
    };
    tokio::select! {
        lost = lease.keep() => return Err(lost),
        () = until_stopped => {}
    }
    lease.release().await
}

/// Reads the OpenAPI document rather than the CRD, because that takes no cluster-wide permission.
async fn require_crd(adapter: &Adapter) -> Result<(), Error> {
    // The document lags behind a CRD that was just applied.
    const TRIES: usize = 10;
    let mut problem = String::new();
    for _ in 0..TRIES {
        let document = adapter.cluster.get("/openapi/v3/apis/jenkins.io/v1alpha2").await?;
        let schema =
            document.as_ref().map(|it| &it["components"]["schemas"]["io.jenkins.v1alpha2.Jenkins"]);
        problem = match schema.map(jenkube::reconcile::pruned_fields).as_deref() {
            Some([]) => return Ok(()),
            Some(pruned) => format!("the cluster's CRD would drop {}", pruned.join(", ")),
            None => "the cluster has no CRD for Jenkins resources".into(),
        };
        sleep(Duration::from_millis(500)).await;
    }
    let remedy = "run `jenkube crd | kubectl apply --server-side --force-conflicts -f -`";
    Err(Error::new(Cause::Setup, format!("{problem}: {remedy}")))
}
