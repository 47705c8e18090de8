//! Where Jenkins listens, as its own options say.

use super::Container;
use super::layout::{AGENT_PORT, HTTP_PORT};

const AGENT_PORT_PROPERTY: &str = "-Djenkins.model.Jenkins.slaveAgentPort=";
pub(crate) const AGENT_PORT_ENV: &str = "JENKINS_SLAVE_AGENT_PORT";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Listeners {
    /// The path that `--prefix` puts before every URL: "" or `/jenkins`.
    pub(crate) prefix: String,
    /// The port of the web interface: that of HTTP, unless HTTP is off.
    pub(crate) web: i32,
    /// Whether `web` speaks HTTPS.
    pub(crate) is_tls: bool,
    /// The port of HTTPS, if Jenkins serves both.
    pub(crate) also_https: Option<i32>,
    pub(crate) agent: i32,
}

impl Listeners {
    pub(crate) fn scheme(&self) -> &'static str {
        if self.is_tls { "https" } else { "http" }
    }
}

impl Container {
    pub(crate) fn listeners(&self) -> Listeners {
        let port = |text: String| text.parse::<i32>().ok();
        let http = self.jenkins_option("--httpPort=").and_then(port).unwrap_or(HTTP_PORT.1);
        let https = self.jenkins_option("--httpsPort=").and_then(port).filter(|it| *it > 0);
        let prefix = self.jenkins_option("--prefix=").unwrap_or_default();
        let (web, also_https) = match http {
            1.. => (http, https),
            _ => (https.unwrap_or(HTTP_PORT.1), None),
        };
        Listeners {
            prefix: match prefix.trim_matches('/') {
                "" => String::new(),
                prefix => format!("/{prefix}"),
            },
            web,
            is_tls: http <= 0 && https.is_some(),
            also_https,
            agent: self.agent_port().and_then(port).filter(|it| *it > 0).unwrap_or(AGENT_PORT.1),
        }
    }

    /// The value of one of Jenkins' own options, such as `--httpPort=`. The last one counts.
    pub(crate) fn jenkins_option(&self, option: &str) -> Option<String> {
        // A shell that is given a script passes no arguments on.
        let is_shell = self.command.iter().any(|word| word == "-c");
        let mut words = self.words_of(&["JENKINS_OPTS"]);
        if !is_shell {
            words.extend(self.command.iter().chain(&self.args).cloned());
        }
        words.iter().rev().find_map(|word| word.strip_prefix(option).map(str::to_owned))
    }

    /// As the image's entry point finds it.
    pub(crate) fn agent_port(&self) -> Option<String> {
        let words = self.words_of(&["JAVA_OPTS", "JENKINS_JAVA_OPTS"]);
        let property = words.iter().rev().find_map(|it| it.strip_prefix(AGENT_PORT_PROPERTY));
        property.or(self.env_value(AGENT_PORT_ENV)).filter(|it| !it.is_empty()).map(str::to_owned)
    }

    /// The image splits these variables with xargs, which drops quotes.
    pub(crate) fn words_of(&self, variables: &[&str]) -> Vec<String> {
        let values = variables.iter().filter_map(|name| self.env_value(name));
        values.flat_map(str::split_whitespace).map(|word| word.replace(['"', '\''], "")).collect()
    }
}
