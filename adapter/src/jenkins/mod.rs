//! Jenkins' HTTP API.

mod session;
mod transport;
mod tunnel;

use std::time::Duration;

use reqwest::Url;
use serde_json::Value;

pub(crate) use self::session::Session;
pub use self::session::Via;
use self::transport::Transport;
pub use self::transport::{Credentials, Limits};
use crate::{Error, ErrorKind};

const TOKENS: [&str; 2] = ["descriptorByName", "jenkins.security.ApiTokenProperty"];
const LINES_OF_A_FAILURE: usize = 15;

/// A client of one Jenkins, as one user.
pub struct Client(Transport);

/// A new API token.
#[non_exhaustive]
pub struct Token {
    /// What revokes it.
    pub uuid: String,
    /// What logs in.
    pub value: String,
}

impl Client {
    /// `url` includes the path of Jenkins' `--prefix`. No request is sent yet.
    pub fn new(url: &str, credentials: Credentials, limits: Limits) -> Result<Self, Error> {
        Transport::new(parse_url(url)?, None, credentials, limits).map(Self)
    }

    /// Whom Jenkins takes the client for: `anonymous`, if it pays no heed to the credentials.
    pub async fn user(&self) -> Result<String, Error> {
        let answer = self.0.get(&["whoAmI", "api", "json"], "name").await?;
        text_at(&answer, "/name")
    }

    /// The plugin list, as [`jenkube::Snapshot::with_plugins`] reads it.
    pub async fn plugins(&self) -> Result<String, Error> {
        let fields = "plugins[shortName,version,active,enabled,deleted]";
        Ok(self.0.get(&["pluginManager", "api", "json"], fields).await?.to_string())
    }

    /// Mints another token for this user.
    pub async fn mint_token(&self, name: &str) -> Result<Token, Error> {
        let answer = self.call_tokens("generateNewToken", ("newTokenName", name)).await?;
        let answer: Value = serde_json::from_str(&answer).unwrap_or_default();
        if let Some(refusal) = answer["message"].as_str().filter(|_| answer["status"] == "error") {
            return Err(Error::new(ErrorKind::Jenkins, format!("Jenkins says: {refusal}")));
        }
        Ok(Token {
            uuid: text_at(&answer, "/data/tokenUuid")?,
            value: text_at(&answer, "/data/tokenValue")?,
        })
    }

    /// Revokes a token of this user's. One that Jenkins does not know is no error.
    pub async fn revoke_token(&self, uuid: &str) -> Result<(), Error> {
        self.call_tokens("revoke", ("tokenUuid", uuid)).await.map(drop)
    }

    async fn call_tokens(&self, method: &str, field: (&str, &str)) -> Result<String, Error> {
        let user = self.user().await?;
        self.0.post(&["user", &user, TOKENS[0], TOKENS[1], method], &[field], None).await
    }

    /// Runs Groovy that has no top-level `return`, and gives what it printed. Jenkins answers a
    /// failure with status 200, so success is a line that only the end of the script prints.
    pub async fn run_script(&self, groovy: &str, timeout: Duration) -> Result<String, Error> {
        let marker = format!("finished-{}", crate::random_text()?);
        let script = format!("{groovy}\n;println('{marker}')");
        let output = self.0.post(&["scriptText"], &[("script", &script)], Some(timeout)).await?;
        if let Some(printed) = output.trim_end().strip_suffix(&marker) {
            return Ok(printed.to_owned());
        }
        let is_frame = |line: &str| line.starts_with("\tat ") || line.starts_with("\t... ");
        let lines: Vec<_> =
            output.lines().filter(|line| !is_frame(line) && !line.contains(&marker)).collect();
        let last = lines[lines.len().saturating_sub(LINES_OF_A_FAILURE)..].join("\n");
        Err(Error::new(ErrorKind::Script, format!("the script did not finish:\n{last}")))
    }

    /// Stops Jenkins from starting builds, and shows its users `message`.
    pub async fn quiet_down(&self, message: &str) -> Result<(), Error> {
        self.0.post(&["quietDown"], &[("message", message)], None).await.map(drop)
    }

    /// Lets Jenkins start builds again.
    pub async fn cancel_quiet_down(&self) -> Result<(), Error> {
        self.0.post(&["cancelQuietDown"], &[], None).await.map(drop)
    }

    /// The busy executors. Jenkins' own count leaves out one-off executors, as of a Pipeline, so a
    /// node that is not idle counts as one at least.
    pub async fn running_builds(&self) -> Result<usize, Error> {
        let answer =
            self.0.get(&["computer", "api", "json"], "busyExecutors,computer[idle]").await?;
        let busy = answer["busyExecutors"].as_u64().ok_or_else(|| lacks("/busyExecutors"))?;
        let nodes = answer["computer"].as_array().into_iter().flatten();
        Ok(nodes.filter(|node| node["idle"] == false).count().max(busy as usize))
    }
}

fn parse_url(text: &str) -> Result<Url, Error> {
    let unusable = |why| Error::new(ErrorKind::Setup, format!("the URL of Jenkins {why}"));
    match Url::parse(text) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            Err(unusable("must hold no credentials: see `jenkinsAPISettings.existingSecret`"))
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(unusable("must be like https://ci.example.com or http://localhost:8080/jenkins")),
    }
}

fn text_at(answer: &Value, pointer: &str) -> Result<String, Error> {
    answer.pointer(pointer).and_then(Value::as_str).map(str::to_owned).ok_or_else(|| lacks(pointer))
}

fn lacks(pointer: &str) -> Error {
    Error::new(ErrorKind::Jenkins, format!("Jenkins' answer has no `{}`", &pointer[1..]))
}
