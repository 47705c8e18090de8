//! Requests to Jenkins: logging in, crumbs, retries, and what each status means.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use reqwest::header::{CONTENT_TYPE, COOKIE, LOCATION, SET_COOKIE};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url, redirect};
use serde_json::Value;

use crate::root_cause;
use crate::{Cause, Error};

/// How a [`Client`](super::Client) logs in.
#[derive(Clone)]
#[non_exhaustive]
pub enum Credentials {
    /// A user and their API token.
    Token(String, String),
    /// A user and their password.
    Password(String, String),
    /// A bearer token.
    Bearer(String),
}

/// How long a [`Client`](super::Client) tries.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Limits {
    /// For one request, other than a script.
    pub timeout: Duration,
    /// After a request that Jenkins cannot have acted on: no connection, or a 503.
    pub retries: usize,
    /// Before the first retry. It doubles.
    pub pause: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(15), retries: 3, pause: Duration::from_millis(400) }
    }
}

pub(super) struct Transport {
    http: reqwest::Client,
    base: Url,
    /// How messages name the way to Jenkins.
    place: String,
    credentials: Credentials,
    limits: Limits,
}

enum RetryCause {
    Network(reqwest::Error),
    Starting,
}

impl Transport {
    /// With a `tunnel`, which is named in messages, `base` is its local end.
    pub(super) fn new(
        base: Url,
        tunnel: Option<String>,
        credentials: Credentials,
        limits: Limits,
    ) -> Result<Self, Error> {
        // A redirect leads to a login page, or to a URL that only browsers can reach.
        let mut http =
            crate::http_client(base.scheme() == "https").redirect(redirect::Policy::none());
        if tunnel.is_some() {
            // The API server vouches for the other end, whose certificate is for another name.
            http = http.no_proxy().tls_danger_accept_invalid_certs(true);
        }
        let http = http.build().map_err(|cause| Error::new(Cause::Setup, root_cause(&cause)))?;
        let place = tunnel.unwrap_or_else(|| format!("at {base}"));
        Ok(Self { http, base, place, credentials, limits })
    }

    pub(super) async fn post(
        &self,
        path: &str,
        form: &[(&str, &str)],
        timeout: Duration,
    ) -> Result<String, Error> {
        let headers = self.crumb().await?;
        let request = || {
            let request = self.request(Method::POST, &[path]).form(form).timeout(timeout);
            headers.iter().fold(request, |request, (name, value)| request.header(name, value))
        };
        self.text(self.send(request).await?).await
    }

    /// The headers that a POST needs. A crumb is good only in the session that fetched it.
    async fn crumb(&self) -> Result<Vec<(String, String)>, Error> {
        if matches!(self.credentials, Credentials::Token(..)) {
            return Ok(Vec::new());
        }
        let response =
            self.send(|| self.request(Method::GET, &["crumbIssuer", "api", "json"])).await?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(Vec::new());
        }
        let cookies = response.headers().get_all(SET_COOKIE).iter();
        let cookies = cookies.filter_map(|cookie| cookie.to_str().ok()?.split(';').next());
        let cookies = cookies.collect::<Vec<_>>().join("; ");
        let issued: Value = serde_json::from_str(&self.text(response).await?).unwrap_or_default();
        let crumb = issued["crumbRequestField"].as_str().zip(issued["crumb"].as_str());
        let crumb = crumb.map(|(header, value)| (header.to_owned(), value.to_owned()));
        let crumb = crumb.ok_or_else(|| self.error(Cause::Jenkins, "answers with no crumb"))?;
        Ok(vec![crumb, (COOKIE.to_string(), cookies)])
    }

    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        let request = self.http.request(method, url).timeout(self.limits.timeout);
        match &self.credentials {
            Credentials::Token(user, secret) | Credentials::Password(user, secret) => {
                request.basic_auth(user, Some(secret))
            }
            Credentials::Bearer(token) => request.bearer_auth(token),
        }
    }

    async fn send(&self, request: impl Fn() -> RequestBuilder) -> Result<Response, Error> {
        let attempt = || async {
            let response = request().send().await.map_err(RetryCause::Network)?;
            match response.status() {
                StatusCode::SERVICE_UNAVAILABLE => Err(RetryCause::Starting),
                _ => Ok(response),
            }
        };
        let pauses = ExponentialBuilder::new()
            .with_min_delay(self.limits.pause)
            .with_max_times(self.limits.retries);
        let had_no_effect = |miss: &RetryCause| match miss {
            RetryCause::Network(cause) => cause.is_connect(),
            RetryCause::Starting => true,
        };
        attempt.retry(pauses).when(had_no_effect).await.map_err(|miss| match miss {
            RetryCause::Network(cause) => self.connection_error(&cause),
            RetryCause::Starting => {
                self.error(Cause::Network, "is starting, stopping, or has failed to start (503)")
            }
        })
    }

    async fn text(&self, response: Response) -> Result<String, Error> {
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        let status = response.status().as_u16();
        let path = response.url().path();
        let (kind, problem) = match status {
            200..=299 if header(CONTENT_TYPE).is_some_and(|it| it.starts_with("text/html")) => (
                Cause::Jenkins,
                format!("answers {path} with an HTML page; is a login page or a proxy in the way?"),
            ),
            200..=299 => {
                return response.text().await.map_err(|cause| self.connection_error(&cause));
            }
            300..=399 => {
                let target = header(LOCATION).unwrap_or_default().split('?').next().unwrap_or("");
                (
                    Cause::Jenkins,
                    format!("redirects {path} to {target}; is single sign-on in the way?"),
                )
            }
            401 => (Cause::Login, "rejects the login (401)".to_owned()),
            403 => (
                Cause::Jenkins,
                format!(
                    "forbids {path} (403); either the account is no administrator, or a proxy drops the crumb header or the session cookie"
                ),
            ),
            404 => (Cause::Jenkins, format!("has no {path} (404); is its `--prefix` in the URL?")),
            502 | 504 => (Cause::Network, format!("is behind a proxy that answers {status}")),
            _ => (Cause::Jenkins, format!("answers {path} with status {status}")),
        };
        Err(self.error(kind, &problem))
    }

    fn connection_error(&self, cause: &reqwest::Error) -> Error {
        let cause = if cause.is_timeout() { "timed out".into() } else { root_cause(cause) };
        self.error(Cause::Network, &format!("does not answer: {cause}"))
    }

    fn error(&self, kind: Cause, problem: &str) -> Error {
        Error::new(kind, format!("Jenkins {} {problem}", self.place))
    }
}
