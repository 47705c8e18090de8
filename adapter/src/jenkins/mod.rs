//! Runs Groovy in Jenkins: through its container, or through its script console.

mod session;
mod transport;
mod tunnel;

use std::time::Duration;

use reqwest::Url;

pub use self::session::{Session, Via};
use self::transport::Transport;
pub use self::transport::{Credentials, Limits};
use crate::{Cause, Error};

const LINES_OF_A_FAILURE: usize = 15;

/// A client of one Jenkins' script console, as one user.
pub struct Client(Transport);

impl Client {
    /// `url` includes the path of Jenkins' `--prefix`. No request is sent yet.
    pub fn new(url: &str, credentials: Credentials, limits: Limits) -> Result<Self, Error> {
        Transport::new(parse_url(url)?, None, credentials, limits).map(Self)
    }

    /// Runs Groovy that has no top-level `return`, and gives what it printed.
    pub async fn run_script(&self, groovy: &str, timeout: Duration) -> Result<String, Error> {
        let script = Marked::new(groovy)?;
        script.outcome(&self.0.post("scriptText", &[("script", &script.text)], timeout).await?)
    }
}

/// Jenkins reports a failure as mere output, so success is a line that only the end of a script prints.
struct Marked {
    text: String,
    marker: String,
}

impl Marked {
    fn new(groovy: &str) -> Result<Self, Error> {
        let marker = format!("finished-{}", crate::random_text()?);
        Ok(Self { text: format!("{groovy}\n;println('{marker}')"), marker })
    }

    fn outcome(&self, output: &str) -> Result<String, Error> {
        if let Some(printed) = output.trim_end().strip_suffix(&self.marker) {
            return Ok(printed.to_owned());
        }
        let last =
            last_lines(output.lines().filter(|line| !line.contains(&self.marker))).join("\n");
        Err(Error::new(Cause::Script, format!("the script did not finish:\n{last}")))
    }
}

/// The end of what Java printed, without the frames of its stack traces.
pub(crate) fn last_lines<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let is_frame = |line: &str| line.starts_with("\tat ") || line.starts_with("\t... ");
    let mut lines: Vec<_> = lines.filter(|line| !is_frame(line)).collect();
    lines.split_off(lines.len().saturating_sub(LINES_OF_A_FAILURE))
}

fn parse_url(text: &str) -> Result<Url, Error> {
    let unusable = |why| Error::new(Cause::Setup, format!("the URL of Jenkins {why}"));
    match Url::parse(text) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            Err(unusable("must hold no credentials: see `jenkinsAPISettings.existingSecret`"))
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(unusable("must be like https://ci.example.com or http://localhost:8080/jenkins")),
    }
}
