//! Reconciles the Jenkins resources of some namespaces, or of all, for as long as it leads.

mod endpoints;
mod lease;
mod metrics;
mod object;
mod reconciler;
mod watches;

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{join_all, pending};
use futures::{FutureExt, StreamExt};
use jenkube::reconcile::ControllerPolicy;
use kube::runtime::controller;
use tokio::time::{sleep, timeout};
use tracing::info;

use self::lease::Lease;
use self::metrics::Metrics;
use self::reconciler::Reconciler;
use crate::{Adapter, Cause, Error};

/// A Jenkins that hangs holds one of these until its request times out.
const CONCURRENT_RESOURCES: u16 = 32;
/// The writes of one round come back as a burst of events.
const DEBOUNCE: Duration = Duration::from_millis(200);
/// Within the 30 s that Kubernetes gives a Pod.
const TIME_TO_FINISH: Duration = Duration::from_secs(20);

/// What a controller watches, and how it reads it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Settings {
    /// Empty for all namespaces.
    pub namespaces: Vec<String>,
    /// Where to serve `/healthz`, `/readyz` and `/metrics`.
    pub listen: Option<SocketAddr>,
    /// What the authors of Jenkins resources may ask for.
    pub policy: ControllerPolicy,
    /// How many Jenkins restart for edits at once; 0 for any number.
    pub most_restarts: usize,
    /// How often each Jenkins is asked how it is.
    pub ask_every: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            namespaces: Vec::new(),
            listen: None,
            policy: ControllerPolicy::default(),
            most_restarts: 3,
            ask_every: Duration::from_secs(15 * 60),
        }
    }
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
    let mut lease = Lease::new(&adapter.cluster, &settings.namespaces)?;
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
    let watched = Some(settings.namespaces.join(",")).filter(|list| !list.is_empty());
    info!(namespace = watched.as_deref().unwrap_or("(all)"), "leading");

    let mut announcements = Lease::announcements(&adapter.cluster, &settings.namespaces);
    let (finish, finishing) = tokio::sync::oneshot::channel::<()>();
    let finishing = finishing.map(drop).shared();
    let reconcilers = Reconciler::for_each_namespace(&adapter, &settings, &metrics);
    let work = join_all(reconcilers.into_iter().map(|it| reconcile_all(it, finishing.clone())));
    let mut work = pin!(work);
    let until_stopped = async {
        tokio::select! { () = stop => {}, _ = &mut work => return }
        info!("stopping");
        drop(finish);
        // What is cut short is safe to resume.
        let _ = timeout(TIME_TO_FINISH, work).await;
    };
    let announcing = join_all(announcements.iter_mut().map(Lease::announce));
    tokio::select! {
        lost = lease.keep() => return Err(lost),
        () = announcing.then(|_| pending()) => {}
        () = until_stopped => {}
    }
    // An announcement that cannot be released expires.
    join_all(announcements.iter().map(Lease::release)).await;
    lease.release().await
}

/// Watches and reconciles one namespace, or all, until `finishing` resolves and the work is done.
async fn reconcile_all(
    reconciler: Arc<Reconciler>,
    finishing: impl Future<Output = ()> + Send + Sync + 'static,
) {
    let config = controller::Config::default().concurrency(CONCURRENT_RESOURCES).debounce(DEBOUNCE);
    let (controller, _watches) = watches::controller(&reconciler);
    controller
        .with_config(config)
        .graceful_shutdown_on(finishing)
        .run(Reconciler::reconcile, Reconciler::after_failure, reconciler.clone())
        .for_each(async |outcome| {
            if let Err(controller::Error::ObjectNotFound(gone)) = outcome {
                reconciler.forget(gone.namespace.as_deref().unwrap_or_default(), &gone.name);
            }
        })
        .await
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
