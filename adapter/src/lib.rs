//! Executes jenkube's plans against a cluster and its Jenkins.
//!
//! The core's driver decides what to do. This crate is its I/O, and decides only how often to try.

mod backend;
mod cluster;
pub mod controller;
mod download;
mod explain;
pub mod jenkins;
mod notifier;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;

use futures::{FutureExt, StreamExt, stream};
use jenkube::reconcile::PodCommand;

pub use jenkube::reconcile::{Cause, Consent, Error, Outcome, Preview, Progress};
use jenkube::reconcile::{Goal, Round, Target, observe_all};

use self::cluster::Cluster;
pub use self::download::download;
pub use self::jenkins::Via;
use self::notifier::Notifier;

const CONCURRENT_QUESTIONS: usize = 32;

/// The way to one goal for one Jenkins in a cluster.
pub type Convergence<'a> = jenkube::reconcile::Convergence<'a, Adapter>;

/// Which cluster to use, and how to reach Jenkins in it.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Connection {
    /// Instead of `KUBECONFIG`, `~/.kube/config` or the Pod's ServiceAccount.
    pub kubeconfig: Option<PathBuf>,
    /// Instead of the current context.
    pub context: Option<String>,
    /// Tried before exec. Without it, exec comes first; then the Service when running in the
    /// cluster, and a port-forward outside.
    pub via: Option<Via>,
}

/// A connection to a cluster.
pub struct Adapter {
    cluster: Cluster,
    via: Option<Via>,
    notifier: Notifier,
}

impl Adapter {
    /// Reads the configuration. No request is sent yet.
    pub async fn connect(connection: Connection) -> Result<Self, Error> {
        let cluster = Cluster::connect(connection.kubeconfig, connection.context).await?;
        Ok(Self { cluster, via: connection.via, notifier: Notifier::default() })
    }

    /// The namespace of the context, or of the Pod that this runs in.
    pub fn default_namespace(&self) -> &str {
        self.cluster.client.default_namespace()
    }

    /// Waits for the notifications that are under way, and returns those that failed.
    pub async fn flush(&self) -> Vec<Error> {
        self.notifier.flush().await
    }

    /// Sends what `write` writes to a command, as [`Backend::pipe`](jenkube::reconcile::Backend::pipe)
    /// would, and adds that to `bytes`. The inner error says why either of the two failed.
    pub async fn upload(
        &self,
        namespace: &str,
        command: &PodCommand,
        bytes: &AtomicU64,
        write: impl FnOnce(&mut dyn io::Write) -> io::Result<()> + Send + 'static,
    ) -> Result<Result<(), String>, Error> {
        self.cluster.upload(namespace, command, bytes, write).await
    }

    /// Plans against the cluster, and with Jenkins' plugin list if it can be had.
    pub async fn preview(&self, target: &Target<'_>, goal: Goal) -> Result<Preview, Error> {
        Round::new(self, target, goal).preview().await
    }

    /// A [glance](Round::glance) at each target, in their order, and at many of them at once.
    pub async fn survey(&self, targets: &[&Target<'_>]) -> Vec<Result<Preview, Error>> {
        // If one namespace cannot be read, each target reads for itself, and only that one fails.
        let mut observations =
            observe_all(self, targets, Goal::APPLY).await.unwrap_or_default().into_iter();
        let glances = targets.iter().enumerate().map(|(index, target)| {
            let glance = Round::new(self, target, Goal::APPLY).glance(observations.next());
            Box::pin(glance).map(move |preview| (index, preview))
        });
        // Not in order, since a Jenkins that hangs would then keep later ones from being asked.
        let previews = stream::iter(glances).buffer_unordered(CONCURRENT_QUESTIONS);
        previews.collect::<BTreeMap<_, _>>().await.into_values().collect()
    }
}

/// The innermost cause, which is the one that says "connection refused".
fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.last().unwrap_or(error).to_string()
}

/// 128 random bits, as 32 hexadecimal digits.
fn random_text() -> Result<String, Error> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Error::new(Cause::Setup, format!("no source of entropy: {cause}")))?;
    Ok(format!("{:032x}", u128::from_be_bytes(bytes)))
}

/// Loading the system's roots takes time, and fails in an image that has none.
fn http_client(uses_tls: bool) -> reqwest::ClientBuilder {
    install_crypto_provider();
    let client = reqwest::Client::builder();
    if uses_tls { client } else { client.tls_certs_only([]) }
}

/// Other dependencies of a program may bring a second provider, and then rustls picks neither.
#[allow(deprecated, reason = "ring is kube's default, and builds without CMake or NASM")]
fn install_crypto_provider() {
    let _already_chosen = rustls::crypto::ring::default_provider().install_default();
}
