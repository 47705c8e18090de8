//! Sends notifications in the background, so that no provider holds a round up.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use jenkube::reconcile::Delivery;
use lettre::message::header::ContentType;
use lettre::message::{Mailboxes, Message};
use lettre::transport::smtp::client::{Tls, TlsParameters};
use lettre::{AsyncSmtpTransport, AsyncTransport, Tokio1Executor};
use tokio::task::JoinSet;
use tracing::Instrument;

use crate::error::root_cause;
use crate::{Error, ErrorKind};

const TIMEOUT: Duration = Duration::from_secs(15);
const IMPLICIT_TLS_PORT: u16 = 465;

type Failure = Box<dyn std::error::Error + Send + Sync>;

#[derive(Default)]
pub(crate) struct Outbox(Mutex<JoinSet<Result<(), Error>>>);

impl Outbox {
    /// It is tried once. `redact` is for what the provider answers.
    pub(crate) fn send(
        &self,
        destination: String,
        delivery: Delivery,
        redact: impl FnOnce(Error) -> Error + Send + 'static,
    ) {
        let sending = async move {
            let cause = match tokio::time::timeout(TIMEOUT, deliver(delivery)).await {
                Ok(Ok(())) => return Ok(()),
                Ok(Err(cause)) => root_cause(&*cause),
                Err(_) => "timed out".into(),
            };
            let error = redact(Error::new(ErrorKind::Unavailable, cause))
                .while_trying(&format!("notify {destination}"));
            tracing::warn!(%error);
            Err(error)
        };
        self.0.lock().unwrap_or_else(PoisonError::into_inner).spawn(sending.in_current_span());
    }

    /// Drops the outcomes that are in, which the log has already.
    pub(crate) fn tidy(&self) {
        let mut sending = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        while sending.try_join_next().is_some() {}
    }

    pub(crate) async fn flush(&self) -> Vec<Error> {
        let sending = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        sending.join_all().await.into_iter().filter_map(Result::err).collect()
    }
}

async fn deliver(delivery: Delivery) -> Result<(), Failure> {
    let post = |url: &str| {
        let client = crate::http_client(url.starts_with("https:"))
            .redirect(reqwest::redirect::Policy::none());
        client.build().map(|client| client.post(url))
    };
    let request = match delivery {
        Delivery::Json { url, body, .. } => {
            post(&url)?.header(http::header::CONTENT_TYPE, "application/json").body(body)
        }
        Delivery::Form { url, login: [user, password], fields, .. } => {
            post(&url)?.basic_auth(user, Some(password)).form(&fields)
        }
        Delivery::Smtp {
            server,
            port,
            is_insecure,
            login: [user, password],
            from,
            to,
            subject,
            body,
            ..
        } => {
            let message = Message::builder()
                .from(from.parse()?)
                .subject(subject)
                .header(ContentType::TEXT_PLAIN);
            let message =
                to.parse::<Mailboxes>()?.into_iter().fold(message, |message, to| message.to(to));
            crate::choose_cryptography();
            let tls = TlsParameters::builder(server.clone())
                .dangerous_accept_invalid_certs(is_insecure)
                .build()?;
            let tls = match port {
                IMPLICIT_TLS_PORT => Tls::Wrapper(tls),
                _ if is_insecure => Tls::Opportunistic(tls),
                _ => Tls::Required(tls),
            };
            let transport =
                AsyncSmtpTransport::<Tokio1Executor>::builder_dangerous(server).port(port).tls(tls);
            let transport: AsyncSmtpTransport<Tokio1Executor> =
                transport.credentials((user, password).into()).build();
            return Ok(transport.send(message.body(body)?).await.map(drop)?);
        }
        _ => return Err("the adapter is older than the core".into()),
    };
    // A webhook's URL is its password.
    let status = request.send().await.map_err(reqwest::Error::without_url)?.status();
    if status.is_success() { Ok(()) } else { Err(format!("it answers {status}").into()) }
}
