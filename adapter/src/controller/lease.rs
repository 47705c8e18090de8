//! Leader election. Every write requires the version that was read, and a leader that cannot renew
//! steps down before another can take over. kube-lease-manager does neither.

use std::time::Duration;

use jenkube::reconcile;
use k8s_openapi::api::coordination::v1::{self, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::Api;
use kube::api::PostParams;
use tokio::time::{Instant, sleep, timeout_at};
use tracing::{info, warn};

use crate::cluster::Cluster;
use crate::{Cause, Error, random_text};

/// The timing of Kubernetes' own controllers.
const DURATION: Duration = Duration::from_secs(15);
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
/// Nothing is elected by an announcement, so it is renewed less often.
const ANNOUNCEMENT: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_secs(2);

pub(super) struct Lease<'a> {
    cluster: &'a Cluster,
    api: Api<v1::Lease>,
    name: &'static str,
    identity: String,
    /// How long a renewal holds.
    duration: Duration,
    /// Another's claim, and when it last changed by this clock: theirs may differ.
    seen: Option<(LeaseSpec, Instant)>,
    /// When the last claim of its own was sent.
    renewed: Instant,
}

impl<'a> Lease<'a> {
    /// The Lease for which the controllers of these namespaces compete. None means all.
    pub(super) fn new(cluster: &'a Cluster, watched: &[String]) -> Result<Self, Error> {
        let place = match watched {
            [] | [_] => reconcile::lease(watched.first().map(String::as_str)),
            _ => (cluster.client.default_namespace(), reconcile::LEASE_OF_A_LIST),
        };
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "jenkube".into());
        Ok(Self::at(cluster, place, format!("{host}_{}", random_text()?), DURATION))
    }

    /// The Leases by which the leader of a list tells `apply` that it is in charge of each namespace.
    /// All leaders have the same name in them, so that the next one need not wait.
    pub(super) fn announcements(cluster: &'a Cluster, watched: &[String]) -> Vec<Self> {
        let listed = watched.iter().filter(|_| watched.len() > 1);
        let identity =
            format!("{}/{}", cluster.client.default_namespace(), reconcile::LEASE_OF_A_LIST);
        listed
            .map(|it| Self::at(cluster, reconcile::lease(Some(it)), identity.clone(), ANNOUNCEMENT))
            .collect()
    }

    fn at(
        cluster: &'a Cluster,
        (namespace, name): (&str, &'static str),
        identity: String,
        duration: Duration,
    ) -> Self {
        let api = Api::namespaced(cluster.client.clone(), namespace);
        Self { cluster, api, name, identity, duration, seen: None, renewed: Instant::now() }
    }

    /// Never returns: a namespace that is gone must not end the controller of the others.
    pub(super) async fn announce(&mut self) {
        loop {
            match self.claim().await {
                Ok(true) => {}
                Ok(false) => {
                    warn!(namespace = self.api.namespace(), "another controller holds the Lease")
                }
                Err(error) => warn!(namespace = self.api.namespace(), %error),
            }
            sleep(ANNOUNCEMENT / 3).await;
        }
    }

    pub(super) async fn acquire(&mut self) -> Result<(), Error> {
        info!(lease = self.name, "waiting to lead");
        loop {
            match self.claim().await {
                Ok(true) if self.renewed.elapsed() < RENEW_DEADLINE => return Ok(()),
                Ok(_) => {}
                Err(error) if !error.is_transient() => return Err(error),
                Err(error) => warn!(%error),
            }
            sleep(RETRY).await;
        }
    }

    /// Returns only once the Lease is lost.
    pub(super) async fn keep(&mut self) -> Error {
        loop {
            let deadline = self.renewed + RENEW_DEADLINE;
            let renewal = async {
                sleep(RETRY).await;
                self.claim().await
            };
            let cause = match timeout_at(deadline, renewal).await {
                Ok(Ok(true)) => continue,
                Ok(Err(error)) => {
                    warn!(%error);
                    continue;
                }
                Ok(Ok(false)) => "another controller holds it",
                Err(_) => "it could not be renewed in time",
            };
            return Error::new(Cause::Network, format!("lost the Lease {}: {cause}", self.name));
        }
    }

    /// Spares the next leader the wait.
    pub(super) async fn release(&self) -> Result<(), Error> {
        match self.try_release().await {
            // The last renewal was still on its way.
            Err(error) if error.cause() == Cause::Api(409) => self.try_release().await,
            released => released,
        }
    }

    async fn try_release(&self) -> Result<(), Error> {
        let mut lease = self.cluster.call(self.api.get(self.name)).await?;
        if let Some(spec) = lease.spec.as_mut().filter(|spec| self.holds(spec)) {
            spec.holder_identity = None;
            self.cluster.call(self.api.replace(self.name, &PostParams::default(), &lease)).await?;
        }
        Ok(())
    }

    fn holds(&self, spec: &LeaseSpec) -> bool {
        spec.holder_identity.as_ref() == Some(&self.identity)
    }

    async fn claim(&mut self) -> Result<bool, Error> {
        let claimed = self.try_claim().await;
        claimed.map_err(|error| error.while_trying(&format!("hold the Lease {}", self.name)))
    }

    async fn try_claim(&mut self) -> Result<bool, Error> {
        let sent = Instant::now();
        let mut lease = self.cluster.call(self.api.get_opt(self.name)).await?.unwrap_or_default();
        let spec = lease.spec.get_or_insert_default();
        let now = Some(MicroTime(Timestamp::now()));
        if !self.holds(spec) {
            self.seen.take_if(|(seen, _)| seen != spec);
            let (_, since) = self.seen.get_or_insert_with(|| (spec.clone(), Instant::now()));
            let is_taken = spec.holder_identity.as_ref().is_some_and(|holder| !holder.is_empty());
            let promised = spec.lease_duration_seconds.unwrap_or(0).unsigned_abs();
            if is_taken
                && since.elapsed()
                    < Duration::from_secs(promised.into()).clamp(DURATION, ANNOUNCEMENT)
            {
                return Ok(false);
            }
            spec.holder_identity = Some(self.identity.clone());
            spec.acquire_time.clone_from(&now);
            spec.lease_transitions =
                Some(spec.lease_transitions.map_or(0, |it| it.saturating_add(1)));
        }
        spec.renew_time = now;
        spec.lease_duration_seconds = Some(self.duration.as_secs() as i32);
        let params = PostParams::default();
        match lease.metadata.name.replace(self.name.into()) {
            Some(_) => self.cluster.call(self.api.replace(self.name, &params, &lease)).await?,
            None => self.cluster.call(self.api.create(&params, &lease)).await?,
        };
        self.renewed = sent;
        Ok(true)
    }
}
