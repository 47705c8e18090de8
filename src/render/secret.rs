//! The credentials Secret.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::Manifest;
use crate::instance::Instance;
use crate::names::OPERATOR_USER;

/// It holds the user name only: output is reproducible, so it cannot hold a password.
pub(super) fn credentials(jenkins: &Instance) -> Value {
    Manifest::new(jenkins, "v1", "Secret", jenkins.names().credentials())
        .kept()
        .with("type", json!("Opaque"))
        .with("data", json!({ "user": BASE64_STANDARD.encode(OPERATOR_USER) }))
        .build()
}
