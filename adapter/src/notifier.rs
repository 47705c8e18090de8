//! Sends notifications in the background, so that no provider holds a round up.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use backon::{ConstantBuilder, Retryable};
use jenkube::reconcile::Delivery;
use lettre::message::header::ContentType;
use lettre::message::{Mailboxes, Message};
use lettre::transport::smtp::client::{Tls, TlsParameters};
use lettre::{AsyncSmtpTransport, AsyncTransport, Tokio1Executor};
use tokio::task::JoinSet;
use tracing::Instrument;

use crate::root_cause;
use crate::{Cause, Error};

const TIMEOUT: Duration = Duration::from_secs(15);
const RETRIES: usize = 3;
const DEFAULT_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const IMPLICIT_TLS_PORT: u16 = 465;

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// With the pause that `Retry-After` asks for.
#[derive(Debug, thiserror::Error)]
#[error("it answers 429 Too Many Requests")]
struct Throttled(Option<Duration>);

#[derive(Default)]
pub(crate) struct Notifier(Mutex<JoinSet<Result<(), Error>>>);

impl Notifier {
    /// It is tried again only if the provider asks for that. `redact` is for what the provider answers.
    pub(crate) fn send(
        &self,
        destination: String,
        delivery: Delivery,
        redact: impl FnOnce(Error) -> Error + Send + 'static,
    ) {
        let sending = async move {
            let attempt = || async {
                let delivered = tokio::time::timeout(TIMEOUT, deliver(delivery.clone())).await;
                delivered.unwrap_or_else(|_| Err("timed out".into()))
            };
            let patient = attempt
                .retry(ConstantBuilder::new().with_delay(DEFAULT_PAUSE).with_max_times(RETRIES))
                .when(|failure: &Failure| failure.is::<Throttled>())
                .adjust(|failure, pause| {
                    let asked = failure.downcast_ref::<Throttled>()?.0;
                    Some(asked.unwrap_or(pause?).min(LONGEST_PAUSE))
                });
            let Err(cause) = patient.await else { return Ok(()) };
            let cause = root_cause(&*cause);
            let error = redact(Error::new(Cause::Network, cause))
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
            is_plaintext,
            login,
            from,
            to,
            subject,
            body,
            ..
        } => {
            let message = Message::builder()
                .from(from.parse()?)
                .subject(subject)
                .message_id(None)
                .header(ContentType::TEXT_PLAIN);
            let message =
                to.parse::<Mailboxes>()?.into_iter().fold(message, |message, to| message.to(to));
            crate::install_crypto_provider();
            let tls = TlsParameters::builder(server.clone())
                .dangerous_accept_invalid_certs(is_insecure)
                .build()?;
            let tls = match port {
                _ if is_plaintext => Tls::None,
                IMPLICIT_TLS_PORT => Tls::Wrapper(tls),
                _ => Tls::Required(tls),
            };
            let mut transport =
                AsyncSmtpTransport::<Tokio1Executor>::builder_dangerous(server).port(port).tls(tls);
            if let Some([user, password]) = login {
                transport = transport.credentials((user, password).into());
            }
            let transport: AsyncSmtpTransport<Tokio1Executor> = transport.build();
            return Ok(transport.send(message.body(body)?).await.map(drop)?);
        }
        _ => return Err("this build of jenkube does not know the provider".into()),
    };
    // A webhook's URL is its password.
    let response = request.send().await.map_err(reqwest::Error::without_url)?;
    match response.status() {
        status if status.is_success() => Ok(()),
        http::StatusCode::TOO_MANY_REQUESTS => Err(Throttled(retry_after(&response)).into()),
        status => Err(format!("it answers {status}").into()),
    }
}

/// The header has a number of seconds or a date.
fn retry_after(response: &reqwest::Response) -> Option<Duration> {
    let text = response.headers().get(http::header::RETRY_AFTER)?.to_str().ok()?;
    let until_the_date =
        || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    text.parse().ok().map(Duration::from_secs).or_else(until_the_date)
}
