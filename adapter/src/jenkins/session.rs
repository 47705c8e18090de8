//! Finds a way to run scripts in the Jenkins of a plan.

use std::time::{Duration, Instant};

use jenkube::reconcile::{Access, Command, Login, Script};
use reqwest::Url;
use tokio::sync::Mutex;

use super::transport::Transport;
use super::tunnel::Tunnel;
use super::{Client, Credentials, Limits, Marked, parse_url};
use crate::{Adapter, Cause, Error};

/// Longer than `run-script.sh` waits for Jenkins, so that its message arrives.
const EXEC_PING_TIMEOUT: Duration = Duration::from_secs(30);
/// No Jenkins in another Pod of the same name can have started within this time.
const SAME_POD_FOR: Duration = Duration::from_secs(1);

/// The way to Jenkins over HTTP.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Via {
    /// The DNS name of its Service.
    Service,
    /// A port-forward to its Pod.
    PortForward,
    /// This URL. Without a path, it gets Jenkins' `--prefix`.
    Url(String),
}

/// An open way to run scripts in one Pod.
pub struct Session(Channel);

enum Channel {
    /// Through the container, with no login, whatever the security realm.
    Exec(Container),
    /// For a Pod that started without jenkube's hook, and for someone who may not exec.
    Http { client: Client, _tunnel: Option<Tunnel> },
}

struct Container {
    namespace: String,
    access: Access,
    /// When the Pod was last found to be the plan's.
    confirmed: Mutex<Option<Instant>>,
}

impl Session {
    /// Exec comes first, unless the user has named a way over HTTP. If that fails, `warnings` says so.
    pub(crate) async fn open(
        adapter: &Adapter,
        namespace: &str,
        access: &Access,
        warnings: &mut Vec<Error>,
    ) -> Result<Self, Error> {
        let pod = access.pod.as_deref();
        let pod = pod.ok_or_else(|| Error::new(Cause::Network, "its Pod is not ready"))?;
        let by_exec = Self::by_exec(adapter, namespace, access);
        let by_http = Self::by_http(adapter, namespace, pod, access);
        if adapter.via.is_none() {
            return match by_exec.await {
                Ok(session) => Ok(session),
                Err(of_exec) => by_http.await.map_err(|of_http| neither(&of_http, &of_exec)),
            };
        }
        let of_http = match by_http.await {
            Ok(session) => return Ok(session),
            Err(error) => error,
        };
        let session = by_exec.await.map_err(|of_exec| neither(&of_http, &of_exec))?;
        warnings
            .push(Error::new(of_http.cause(), format!("using exec instead of HTTP: {of_http}")));
        Ok(session)
    }

    /// One exec with no ping before it. Only where that is refused does this open a session.
    pub(crate) async fn ask(
        adapter: &Adapter,
        namespace: &str,
        access: &Access,
        script: &Script,
        timeout: Duration,
    ) -> Result<String, Error> {
        if adapter.via.is_none() {
            let marked = Marked::new(&script.to_groovy())?;
            let confirmed = Mutex::new(Some(Instant::now()));
            let container =
                Container { namespace: namespace.into(), access: access.clone(), confirmed };
            match container.run(adapter, &marked, timeout).await {
                Ok(Ok(output)) => return marked.outcome(&output),
                Err(error) if error.is_transient() => return Err(error),
                Ok(Err(_)) | Err(_) => {}
            }
        }
        let session = Self::open(adapter, namespace, access, &mut Vec::new()).await?;
        session.run(adapter, script, timeout).await
    }

    async fn by_exec(adapter: &Adapter, namespace: &str, access: &Access) -> Result<Self, Error> {
        let ping = Marked::new(&Script::ping().to_groovy())?;
        let container = Container {
            namespace: namespace.into(),
            access: access.clone(),
            confirmed: Mutex::default(),
        };
        match container.run(adapter, &ping, EXEC_PING_TIMEOUT).await? {
            Ok(output) => ping.outcome(&output)?,
            Err(cause) => return Err(Error::new(Cause::Jenkins, cause)),
        };
        Ok(Self(Channel::Exec(container)))
    }

    async fn by_http(
        adapter: &Adapter,
        namespace: &str,
        pod: &str,
        access: &Access,
    ) -> Result<Self, Error> {
        let (url, tunnel) = locate(adapter, namespace, pod, access).await?;
        let place = tunnel.as_ref().map(|_| format!("in the Pod {pod}"));
        let limits = Limits::default();
        let mut failure = Error::new(Cause::Login, "there is no login for Jenkins");
        for login in &access.logins {
            let credentials = credentials(adapter, namespace, login).await?;
            let client = Client(Transport::new(url.clone(), place.clone(), credentials, limits)?);
            match client.run_script(&Script::ping().to_groovy(), limits.timeout).await {
                Ok(_) => return Ok(Self(Channel::Http { client, _tunnel: tunnel })),
                Err(error) if error.cause() == Cause::Login => failure = error,
                Err(error) => return Err(error),
            }
        }
        let hint = "if its security realm has no local account, name a Secret with an \
                    administrator's `user` and `token` in `spec.jenkinsAPISettings.existingSecret`";
        Err(Error::new(failure.cause(), format!("{failure}; {hint}")))
    }

    pub(crate) fn has_login(&self) -> bool {
        matches!(self.0, Channel::Http { .. })
    }

    /// What the script printed.
    pub(crate) async fn run(
        &self,
        adapter: &Adapter,
        script: &Script,
        timeout: Duration,
    ) -> Result<String, Error> {
        match &self.0 {
            Channel::Http { client, .. } => client.run_script(&script.to_groovy(), timeout).await,
            Channel::Exec(container) => {
                let script = Marked::new(&script.to_groovy())?;
                let ran = container.run(adapter, &script, timeout).await?;
                script.outcome(&ran.map_err(|cause| Error::new(Cause::Network, cause))?)
            }
        }
    }
}

impl Container {
    async fn run(
        &self,
        adapter: &Adapter,
        script: &Marked,
        timeout: Duration,
    ) -> Result<Result<String, String>, Error> {
        let Self { namespace, access, confirmed } = self;
        let pod = access.pod.as_deref().unwrap_or_default();
        let mut confirmed = confirmed.lock().await;
        if confirmed.is_none_or(|time| time.elapsed() > SAME_POD_FOR) {
            let asked = Instant::now();
            adapter.cluster.require_pod(namespace, pod, &access.pod_uid).await?;
            *confirmed = Some(asked);
        }
        let words = [&access.script_command[..], &[script.text.len().to_string()]].concat();
        let command = Command {
            pod_uid: &access.pod_uid,
            container: access.container,
            words: &words,
            timeout,
        };
        adapter.cluster.exec(namespace, pod, command, Some(script.text.as_bytes())).await
    }
}

/// If either way may work later, so may the whole.
fn neither(of_http: &Error, of_exec: &Error) -> Error {
    let cause = if of_exec.is_transient() { of_exec.cause() } else { of_http.cause() };
    Error::new(cause, format!("by exec, {of_exec}\nand by HTTP, {of_http}"))
}

async fn locate(
    adapter: &Adapter,
    namespace: &str,
    pod: &str,
    access: &Access,
) -> Result<(Url, Option<Tunnel>), Error> {
    let nearest = if adapter.cluster.is_local { Via::Service } else { Via::PortForward };
    let (url, tunnel) = match adapter.via.as_ref().unwrap_or(&nearest) {
        Via::Service => (access.service_url.clone(), None),
        Via::Url(url) => (url.clone(), None),
        Via::PortForward => {
            let tunnel = Tunnel::open(&adapter.cluster, namespace, pod, access.port).await;
            let tunnel =
                tunnel.map_err(|it| it.while_trying(&format!("forward a port to {pod}")))?;
            (format!("{}://{}", access.scheme, tunnel.address), Some(tunnel))
        }
    };
    let mut url = parse_url(&url)?;
    if url.path() == "/" {
        url.set_path(&access.prefix);
    }
    Ok((url, tunnel))
}

async fn credentials(
    adapter: &Adapter,
    namespace: &str,
    login: &Login,
) -> Result<Credentials, Error> {
    Ok(match login.clone() {
        Login::Token { user, token } => Credentials::Token(user, token),
        Login::Password { user, password } => Credentials::Password(user, password),
        Login::ServiceAccount { name } => {
            let token = adapter.cluster.account_token(namespace, &name).await;
            Credentials::Bearer(
                token.map_err(|it| it.while_trying(&format!("get a token of {name}")))?,
            )
        }
        other => return Err(Error::new(Cause::Setup, format!("unknown login: {other:?}"))),
    })
}
