//! What a running Jenkins says of its security and its agents, and what a plan makes of that.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::by_hand::ByHand;
use super::context::Context;
use crate::json::{Timestamp, ValueExt, digest};
use crate::k8s::Kind;
use crate::plan::{Problem, ProblemCode, Step, WaitFor};
use crate::render::script::{Request, Script};
use crate::render::seed;
use crate::spec::AuthorizationStrategy;
use crate::spec::layout::OPERATOR_USER;

/// What `inspect.groovy` prints beside the plugins.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Inspection {
    pub(crate) version: Option<String>,
    /// An anonymous visitor is an administrator, and no script of the user's asked for that.
    is_open_by_accident: bool,
    has_local_accounts: bool,
    /// The UUIDs of the account's API tokens; `None` if the realm does not know the account.
    pub(crate) tokens: Option<Vec<String>>,
    /// `taken` or `refused`, and a digest of the mounted credentials; `None` if nothing follows them.
    credentials: Option<String>,
    pub(crate) seed_agent: SeedAgent,
    /// By the name of each seed job that has not succeeded, a word for why.
    #[serde(default)]
    pub(crate) seed_jobs: BTreeMap<String, String>,
    /// Where agents run, and where a cloud or a template would start one.
    #[serde(default)]
    pub(crate) agent_namespaces: Vec<String>,
    /// Those of the spec's templates from which Jenkins starts Pods where the spec says.
    pub(crate) agent_templates: Option<Vec<String>>,
    /// The cloud with the spec's templates leads to another cluster.
    #[serde(default)]
    pub(crate) is_cloud_elsewhere: bool,
    /// What `vitals.groovy` returns.
    #[serde(default)]
    pub(crate) vitals: Value,
    /// `None` unless the request asked for drift.
    #[serde(default)]
    pub(crate) by_hand: Option<ByHand>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SeedAgent {
    Missing,
    Offline,
    Online,
}

/// From this percentage on, the disk of the home is nearly full.
pub(crate) const NEARLY_FULL: i64 = 90;

pub(crate) fn script(context: &Context<'_>) -> Script {
    request(context, false)
}

/// The same, and what people have changed by hand.
pub(crate) fn script_with_drift(context: &Context<'_>) -> Script {
    request(context, true)
}

fn request(context: &Context<'_>, asks_for_drift: bool) -> Script {
    let jenkins = context.jenkins;
    let of_agents = jenkins.agent_namespace().unwrap_or(context.namespace);
    Request::Inspect {
        user: account(context),
        agent_mode: seed::agent_mode(jenkins),
        namespaces: [context.namespace.into(), of_agents.into()],
        seed_jobs: jenkins.spec.seed_jobs.iter().map(|job| seed::job_name(&job.id)).collect(),
        nearly_full: NEARLY_FULL,
        asks_for_drift,
    }
    .into()
}

/// A digest of what, in the cluster, can make Jenkins answer an inspection differently.
pub(crate) fn subject(context: &Context<'_>, pod: &Value) -> String {
    let statuses = pod["status"]["containerStatuses"].items().iter();
    let restarts: Value = statuses.map(|status| status["restartCount"].clone()).collect();
    let versions = [
        (Kind::SECRET, context.layout().credentials()),
        (Kind::SECRET, context.jenkins.admin_secret()),
        (Kind::DEPLOYMENT, context.layout().seed_agent()),
    ]
    .map(|(kind, name)| context.get(kind, &name).map(|it| it.metadata("resourceVersion")));
    digest(&json!([pod.uid(), restarts, versions]).to_string())
}

pub(crate) fn account(context: &Context<'_>) -> String {
    let [user, _] = credentials(context);
    user.unwrap_or_else(|| OPERATOR_USER.to_owned())
}

/// The administrator's user name and password.
pub(crate) fn credentials(context: &Context<'_>) -> [Option<String>; 2] {
    let secret = context.get(Kind::SECRET, &context.jenkins.admin_secret());
    context.jenkins.spec.admin.keys().map(|key| secret?.secret_text(key))
}

/// Until then the password in the Secret is not the one that logs in.
pub(crate) fn wait_for_credentials(context: &Context<'_>, pod: &Value) -> Option<Step> {
    let seen = context.snapshot.inspection.as_ref()?.credentials.as_ref()?;
    let [Some(user), Some(password)] = credentials(context) else { return None };
    let is_current = seen.ends_with(&digest(&format!("{user}\n{password}")));
    (!is_current).then(|| Step::wait(pod, WaitFor::Credentials))
}

/// Why this Jenkins is not ready, if anyone can administer it.
pub(crate) fn opening(context: &Context<'_>) -> Option<Problem> {
    let message =
        "an anonymous visitor is an administrator, and the configuration does not ask for that";
    let inspection = context.snapshot.inspection.as_ref()?;
    let since = inspection.vitals["settingsSaved"].as_i64().and_then(Timestamp::from_second);
    let problem = Problem::new(ProblemCode::JenkinsOpen, message).since(since);
    inspection.is_open_by_accident.then_some(problem)
}

/// Why the login that the spec describes does not work. jenkube itself does without it.
pub(crate) fn login_problem(context: &Context<'_>) -> Option<Problem> {
    let inspection = context.snapshot.inspection.as_ref()?;
    let secret = context.jenkins.admin_secret();
    let settings = &context.jenkins.spec.jenkins_api_settings;
    if inspection.credentials.as_ref().is_some_and(|it| it.starts_with("refused")) {
        let message = format!(
            "Jenkins refused the credentials in the Secret {secret}, so the earlier ones hold"
        );
        let help = "choose a password of 72 bytes at most, or a user name that is not reserved";
        return Some(Problem::new(ProblemCode::LoginRefused, message).help(help));
    }
    let wants_bearer = settings.authorization_strategy == AuthorizationStrategy::ServiceAccount;
    if !wants_bearer || !settings.existing_secret.is_empty() || !inspection.has_local_accounts {
        return None;
    }
    let message = "jenkube cannot log in with the ServiceAccount, because the image has no security \
        realm that takes its token";
    let help =
        format!("log in with the account in the Secret {secret}, with which Jenkins is locked");
    Some(Problem::new(ProblemCode::LoginRefused, message).help(help))
}
