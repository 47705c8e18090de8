//! When Jenkins has to mint an API token.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::hide::Payload;
use crate::json::{Timestamp, ValueExt, is_blank};
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::inspection;
use crate::plan::step::precondition;
use crate::plan::{Action, Step};
use crate::render::script::Request;
use crate::spec::AuthorizationStrategy;

/// On the credentials Secret, so that the token and its Pod are stored in one write.
const TOKEN_POD_ANNOTATION: &str = "jenkube.io/token-pod-uid";

/// Whether the stored token was minted in `pod`.
pub(crate) fn is_of(context: &Context<'_>, pod: &Value) -> bool {
    let secret = context.get(Kind::SECRET, &context.layout().credentials());
    secret.is_some_and(|it| it.metadata("annotations")[TOKEN_POD_ANNOTATION] == pod.uid())
}

pub(crate) fn mint(context: &Context<'_>, pod: &Value) -> Option<Step> {
    let settings = &context.jenkins.spec.jenkins_api_settings;
    if settings.authorization_strategy != AuthorizationStrategy::CreateUser
        || !settings.existing_secret.is_empty()
        || !context.jenkins.spec.admin.existing_secret.is_empty()
    {
        return None;
    }
    let inspection = context.snapshot.inspection.as_ref();
    let known = inspection.map(|it| it.tokens.as_ref());
    // Another realm does not know the account, and jenkube needs no token itself.
    if known == Some(None) {
        return None;
    }
    let name = context.layout().credentials();
    let absent = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": name } });
    let secret = context.get(Kind::SECRET, &name).unwrap_or(&absent);
    let minted = secret.secret_text("tokenCreationTime").and_then(|it| Timestamp::parse(it.trim()));
    let is_other_pod = match secret.metadata("annotations")[TOKEN_POD_ANNOTATION].as_str() {
        Some(uid) => uid != pod.uid(),
        // The operator's token: clocks differ, but they are all there is.
        None => pod.metadata("creationTimestamp").timestamp() > minted,
    };
    let is_revoked = known.flatten().zip(secret.secret_text("tokenUuid"));
    let is_revoked = is_revoked.is_some_and(|(known, stored)| !known.contains(&stored));
    let reason = match minted {
        _ if is_blank(&secret["data"]["token"]) => "there is none",
        None => "its age is unknown",
        Some(_) if is_other_pod => "the Pod is newer than the token",
        Some(_) if is_revoked => "Jenkins rejects the stored one",
        Some(_) => return None,
    };
    let mut patch = precondition(secret, "resourceVersion");
    patch["metadata"]["annotations"] = json!({ TOKEN_POD_ANNOTATION: pod.uid() });
    if let Some(now) = context.now() {
        patch["data"] = json!({ "tokenCreationTime": BASE64_STANDARD.encode(now.to_string()) });
    }
    let script = Request::MintToken { user: inspection::account(context) }.into();
    Some(
        Step::new(secret, Action::MintToken { patch: Payload::new(patch), script }).because(reason),
    )
}
