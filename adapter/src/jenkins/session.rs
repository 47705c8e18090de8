//! Finds the way to the Jenkins of a plan, and logs in.

use jenkube::reconcile::{Access, Login};
use reqwest::Url;

use super::transport::Transport;
use super::tunnel::Tunnel;
use super::{Client, Credentials, Limits, parse_url};
use crate::{Adapter, Error, ErrorKind};

/// The way to Jenkins.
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

pub(crate) struct Session {
    pub(crate) client: Client,
    /// Jenkins rejected a token, and took the password.
    pub(crate) has_fallen_back: bool,
    _tunnel: Option<Tunnel>,
}

impl Session {
    pub(crate) async fn open(
        adapter: &Adapter,
        namespace: &str,
        access: &Access,
    ) -> Result<Self, Error> {
        let pod = access.pod.as_deref();
        let pod = pod.ok_or_else(|| Error::new(ErrorKind::Unavailable, "its Pod is not ready"))?;
        let (url, tunnel) = locate(adapter, namespace, pod, access).await?;
        let place = tunnel.as_ref().map(|_| format!("in the Pod {pod}"));
        let mut failure = Error::new(ErrorKind::Unauthorized, "there is no login yet");
        for (index, login) in access.logins.iter().enumerate() {
            let credentials = credentials(adapter, namespace, login).await?;
            let client =
                Client(Transport::new(url.clone(), place.clone(), credentials, Limits::default())?);
            match client.user().await {
                Ok(_) => return Ok(Self { client, has_fallen_back: index > 0, _tunnel: tunnel }),
                Err(error) if error.kind() == ErrorKind::Unauthorized => failure = error,
                Err(error) => return Err(error),
            }
        }
        let hint = "if its security realm has no local account, name a Secret with an \
                    administrator's token in `spec.jenkinsAPISettings.existingSecret`";
        Err(Error::new(failure.kind(), format!("{failure}; {hint}")))
    }
}

async fn locate(
    adapter: &Adapter,
    namespace: &str,
    pod: &str,
    access: &Access,
) -> Result<(Url, Option<Tunnel>), Error> {
    let (url, tunnel) = match &adapter.via {
        Via::Service => (access.service_url.clone(), None),
        Via::Url(url) => (url.clone(), None),
        Via::PortForward => {
            let tunnel = Tunnel::open(&adapter.cluster, namespace, pod, access.port).await;
            let tunnel =
                tunnel.map_err(|it| it.while_trying(&format!("forward a port to {pod}")))?;
            (format!("http://{}", tunnel.address), Some(tunnel))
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
        other => return Err(Error::new(ErrorKind::Setup, format!("unknown login: {other:?}"))),
    })
}
