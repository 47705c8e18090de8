//! The Groovy that an adapter has a running Jenkins run. The text is fixed, and the request is data.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use serde_json::Value;

use crate::json::{to_json, to_value};

/// A multiple of 3, so that the pieces can be joined before they are decoded.
const PIECE_BYTES: usize = 45_000;

/// The functions that the start and a live edit share.
pub(super) const CONFIGURE: [&str; 6] = [
    include_str!("scripts/configure/scripts.groovy"),
    include_str!("scripts/configure/security.groovy"),
    include_str!("scripts/configure/bundle.groovy"),
    include_str!("scripts/configure/keeping.groovy"),
    include_str!("scripts/configure/export.groovy"),
    include_str!("scripts/configure/changes.groovy"),
];
pub(super) const MOUNTED: &str = include_str!("scripts/configure/mounted.groovy");
const VITALS: &str = include_str!("scripts/adapter/vitals.groovy");
const BY_HAND: &str = include_str!("scripts/adapter/by-hand.groovy");
pub(super) const KEYS: &str = include_str!("scripts/configure/keys.groovy");
pub(super) const INBOX: &str = include_str!("scripts/start/inbox.groovy");

/// What jenkube asks of a running Jenkins. The Groovy gets it as the map `request`.
#[derive(Clone, Serialize)]
#[serde(tag = "action", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub(crate) enum Request {
    Ping,
    Inspect {
        user: String,
        agent_mode: &'static str,
        /// Jenkins' own, and that of the spec's agents.
        namespaces: [String; 2],
        /// Their names in Jenkins.
        seed_jobs: Vec<String>,
        /// Jenkins notes since when its disk has been this many percent full.
        nearly_full: i64,
        /// Whether to list what people have changed by hand, which takes an export.
        asks_for_drift: bool,
    },
    /// Lists Jenkins' own warnings, its largest jobs and its agent templates.
    Examine,
    /// Starts an agent of a template, waits until it connects, and removes it.
    TryAgent {
        cloud: String,
        template: String,
        seconds: u64,
    },
    MintToken {
        user: String,
    },
    Reload,
    QuietDown,
    HoldBuilds,
    ReleaseBuilds,
    /// `secrets` has the digest that each mounted Secret must have, by its path.
    Configure {
        scripts: Vec<Value>,
        secrets: Value,
        /// False while the user's scripts are withheld.
        is_whole: bool,
    },
    CheckKeys {
        scripts: Vec<Value>,
    },
    AddAgent {
        agent_mode: &'static str,
    },
    RemoveAgent,
    /// Sets a seed job up.
    SetUp {
        name: String,
        seed: Value,
    },
    /// Runs a seed job again.
    Run {
        name: String,
    },
    /// Removes a seed job.
    Remove {
        name: String,
    },
}

/// A request, and the Groovy that carries it out. It may hold the user's configuration.
#[derive(Clone)]
pub struct Script(Request);

impl From<Request> for Script {
    fn from(request: Request) -> Self {
        Self(request)
    }
}

impl Script {
    /// A script that succeeds only for someone who may run scripts.
    pub fn ping() -> Self {
        Self(Request::Ping)
    }

    /// The text for the script console.
    pub fn to_groovy(&self) -> String {
        let body = match self.0 {
            Request::Ping => String::new(),
            Request::Inspect { asks_for_drift, .. } => {
                let by_hand = if asks_for_drift { BY_HAND } else { "" };
                [VITALS, by_hand, include_str!("scripts/adapter/inspect.groovy")].concat()
            }
            Request::Examine => include_str!("scripts/adapter/examine.groovy").into(),
            Request::TryAgent { .. } => include_str!("scripts/adapter/try-agent.groovy").into(),
            Request::MintToken { .. } => include_str!("scripts/adapter/token.groovy").into(),
            Request::Reload => include_str!("scripts/adapter/reload.groovy").into(),
            Request::QuietDown | Request::HoldBuilds | Request::ReleaseBuilds => {
                include_str!("scripts/adapter/builds.groovy").into()
            }
            // A Pod that started without the inbox gets one before its realm can change.
            Request::Configure { .. } => {
                [INBOX, &CONFIGURE.concat(), include_str!("scripts/configure/live.groovy")].concat()
            }
            Request::CheckKeys { .. } => {
                [&CONFIGURE.concat(), KEYS, include_str!("scripts/adapter/check.groovy")].concat()
            }
            Request::AddAgent { .. }
            | Request::RemoveAgent
            | Request::SetUp { .. }
            | Request::Run { .. }
            | Request::Remove { .. } => include_str!("scripts/adapter/seed.groovy").into(),
        };
        let request = to_json(&to_value(&self.0));
        let pieces = request.as_bytes().chunks(PIECE_BYTES).map(|it| BASE64_STANDARD.encode(it));
        let pieces = pieces.collect::<Vec<_>>().join("', '");
        include_str!("scripts/adapter/request.groovy").replace("@REQUEST@", &pieces) + &body
    }
}

// The request may hold the user's configuration, so only its action is shown.
impl std::fmt::Debug for Script {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(to_value(&self.0)["action"].as_str().unwrap_or_default())
    }
}
