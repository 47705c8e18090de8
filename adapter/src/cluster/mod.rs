//! Requests to the API server, with objects as JSON.

mod clock;
mod discovery;
mod exec;
mod pipe;
mod process;
mod read;
mod write;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http::Request;
use kube::client::retry::RetryPolicy;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::core::Status;
use serde_json::Value;
use tokio::sync::Semaphore;
use tower::retry::Retry;

use self::clock::ClockOffset;
use self::discovery::Discovery;
use crate::root_cause;
use crate::{Cause, Error};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// With kube's own retries of a 429, 503 or 504.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(45);
/// Each read at a time needs a connection of its own, with a TLS handshake and buffers.
const CONCURRENT_READS: usize = 32;

pub(crate) struct Cluster {
    /// It repeats a request for as long as the server is busy.
    pub(crate) client: kube::Client,
    single_try: kube::Client,
    /// This process runs in a Pod of that very cluster.
    pub(crate) is_local: bool,
    address: String,
    discovery: Discovery,
    connections: Semaphore,
    clock_offset: Arc<ClockOffset>,
}

type BuiltRequest = Result<Request<Vec<u8>>, kube::core::request::Error>;

/// What the API server made of a request that reached it.
type ApiResult = Result<Value, Refusal>;

/// The API server's answer to a request that it did not carry out.
#[derive(Debug)]
pub(crate) struct Refusal(Box<Status>);

impl Cluster {
    pub(crate) async fn connect(
        file: Option<PathBuf>,
        context: Option<String>,
    ) -> Result<Self, Error> {
        crate::install_crypto_provider();
        let unusable = |cause: &dyn std::fmt::Display| {
            // A parser goes on to quote the file, which holds keys.
            let cause = cause.to_string().lines().next().unwrap_or_default().to_owned();
            Error::new(Cause::Setup, format!("cannot use the kubeconfig: {cause}"))
        };
        let is_chosen = file.is_some() || context.is_some();
        let (mut config, is_local) = match file.map_or_else(Kubeconfig::read, Kubeconfig::read_from)
        {
            Ok(kubeconfig) => {
                let options = KubeConfigOptions { context, ..KubeConfigOptions::default() };
                let config = kube::Config::from_custom_kubeconfig(kubeconfig, &options).await;
                (config.map_err(|cause| unusable(&cause))?, false)
            }
            Err(cause) if is_chosen || std::env::var_os("KUBECONFIG").is_some() => {
                return Err(unusable(&cause));
            }
            Err(cause) => (kube::Config::incluster().map_err(|_| unusable(&cause))?, true),
        };
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        let address = config.cluster_url.authority().map_or("", |authority| authority.as_str());
        let address = address.rsplit('@').next().unwrap_or_default().to_owned();
        config.default_retry = false;
        let single_try =
            kube::Client::try_from(config).map_err(|cause| unusable(&root_cause(&cause)))?;
        let clock_offset = Arc::<ClockOffset>::default();
        let client = with_retries(single_try.clone(), clock_offset.clone());
        let connections = Semaphore::new(CONCURRENT_READS);
        Ok(Self {
            client,
            single_try,
            is_local,
            address,
            discovery: Discovery::default(),
            connections,
            clock_offset,
        })
    }

    async fn send(&self, request: BuiltRequest) -> Result<ApiResult, Error> {
        let request = request.map_err(|cause| Error::new(Cause::Setup, cause.to_string()))?;
        match self.with_timeout(self.client.request_text(request)).await? {
            Ok(text) => serde_json::from_str(&text).map(Ok).map_err(|_| {
                let message =
                    format!("{} is no Kubernetes API server: it sends no JSON", self.address);
                Error::new(Cause::Setup, message)
            }),
            Err(status) => Ok(Err(status)),
        }
    }

    /// A call of kube's, for which a refusal is an error like any other.
    pub(crate) async fn call<T>(
        &self,
        call: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, Error> {
        self.with_timeout(call).await?.map_err(Error::from)
    }

    /// Bounds a call of kube's, and parts the server's refusals from failures to reach it.
    pub(crate) async fn with_timeout<T>(
        &self,
        call: impl Future<Output = kube::Result<T>>,
    ) -> Result<Result<T, Refusal>, Error> {
        let cause = match tokio::time::timeout(REQUEST_TIMEOUT, call).await {
            Ok(Ok(answer)) => return Ok(Ok(answer)),
            Ok(Err(kube::Error::Api(status))) => return Ok(Err(Refusal(status))),
            // An authentication plugin's error quotes its output and its environment.
            Ok(Err(kube::Error::Auth(_))) => "the kubeconfig's way of logging in failed".into(),
            Ok(Err(cause)) => root_cause(&cause),
            Err(_) => format!("no answer in {} s", REQUEST_TIMEOUT.as_secs()),
        };
        let message = format!("the cluster at {} cannot be reached: {cause}", self.address);
        Err(Error::new(Cause::Network, message))
    }
}

/// On top of `client`, so that both share one login: an OIDC refresh token may work only once.
fn with_retries(client: kube::Client, clock_offset: Arc<ClockOffset>) -> kube::Client {
    let namespace = client.default_namespace().to_owned();
    let send = tower::service_fn(move |request| {
        let client = client.clone();
        let clock_offset = clock_offset.clone();
        async move {
            let sent = SystemTime::now();
            let response = client.send(request).await?;
            clock_offset.note(sent, response.headers());
            Ok::<_, tower::BoxError>(response)
        }
    });
    kube::Client::new(Retry::new(RetryPolicy::server_retry(), send), namespace)
}

impl From<Refusal> for Error {
    fn from(Refusal(status): Refusal) -> Self {
        Self::of_status(&status)
    }
}
