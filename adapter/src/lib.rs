//! Executes jenkube's plans against a cluster and its Jenkins.
//!
//! Each round observes, asks the core for a plan, and executes its steps. What to do is never
//! decided here; only how often to try.

mod cluster;
pub mod controller;
mod converge;
mod download;
mod error;
mod explain;
pub mod jenkins;
mod outbox;
mod round;

use std::path::PathBuf;

use jenkube::Plans;
use jenkube::reconcile::{Access, Goal, PluginCheck, Target};

use self::cluster::Cluster;
pub use self::converge::{Consent, Convergence, Outcome, Progress};
pub use self::download::download;
pub use self::error::{Error, ErrorKind};
pub use self::jenkins::Via;
use self::outbox::Outbox;
use self::round::Round;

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
    outbox: Outbox,
}

/// What a look at the cluster found. Nothing was changed.
#[derive(Debug)]
#[non_exhaustive]
pub struct Preview {
    /// One plan, and warnings.
    pub plans: Plans,
    /// How Jenkins is reached.
    pub access: Access,
    /// Each required plugin, or why Jenkins did not list them; `None` while its Pod is not ready.
    pub plugins: Option<Result<Vec<PluginCheck>, Error>>,
    /// What holds Jenkins up, with the warning Events and the last lines of the log.
    pub explanation: Vec<String>,
}

impl Adapter {
    /// Reads the configuration. No request is sent yet.
    pub async fn connect(connection: Connection) -> Result<Self, Error> {
        let cluster = Cluster::connect(connection.kubeconfig, connection.context).await?;
        Ok(Self { cluster, via: connection.via, outbox: Outbox::default() })
    }

    /// The namespace of the context, or of the Pod that this runs in.
    pub fn default_namespace(&self) -> &str {
        self.cluster.client.default_namespace()
    }

    /// Waits for the notifications that are under way, and returns those that failed.
    pub async fn flush(&self) -> Vec<Error> {
        self.outbox.flush().await
    }

    /// Executes a plan that only calls something off, or sends word of a `failure`.
    async fn wind_up(&self, target: &Target<'_>, goal: Goal, failure: &str) -> Result<(), Error> {
        let mut round = Round::observe(self, target, goal, None).await?;
        round.failure = failure.into();
        round.run(|_| true, |_, _| {}).await.map(drop)
    }

    /// Plans against the cluster, and with Jenkins' plugin list if it can be had.
    pub async fn preview(&self, target: &Target<'_>, goal: Goal) -> Result<Preview, Error> {
        Round::observe(self, target, goal, None).await?.preview().await
    }
}

fn unix_time() -> i64 {
    k8s_openapi::jiff::Timestamp::now().as_second()
}

/// 128 random bits, as 32 hexadecimal digits.
fn random_text() -> Result<String, Error> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Error::new(ErrorKind::Setup, format!("no source of entropy: {cause}")))?;
    Ok(format!("{:032x}", u128::from_be_bytes(bytes)))
}

/// Loading the system's roots takes time, and fails in an image that has none.
fn http_client(uses_tls: bool) -> reqwest::ClientBuilder {
    choose_cryptography();
    let client = reqwest::Client::builder();
    if uses_tls { client } else { client.tls_certs_only([]) }
}

/// Other dependencies of a program may bring a second provider, and then rustls picks neither.
#[allow(deprecated, reason = "ring is kube's default, and builds without CMake or NASM")]
fn choose_cryptography() {
    let _already_chosen = rustls::crypto::ring::default_provider().install_default();
}
