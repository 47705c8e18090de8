//! The Groovy that applies one script to a running Jenkins.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::configuration::ScriptSource;
use crate::digest::digest;
use crate::object::Object;
use crate::yaml;

/// A multiple of 3, so that the pieces can be joined before they are decoded.
const PIECE_BYTES: usize = 45_000;

/// The script first waits until the Pod's mount of `secret` is up to date.
pub(crate) fn wrap(
    source: &ScriptSource<'_>,
    name: &str,
    text: &str,
    secret: Option<&Value>,
) -> String {
    let secret_digest = secret.map(|secret| {
        let mut lines: Vec<_> = secret["data"]
            .fields()
            .map(|(key, value)| format!("{key} {}\n", value.text()))
            .collect();
        lines.sort();
        digest(&lines.concat())
    });
    let request = json!({
        "type": source.script_type.name,
        "source": source.config_map,
        "name": name,
        "text": text,
        "secretPath": source.script_type.secret_path,
        "secretDigest": secret_digest,
    });
    let script = concat!(
        include_str!("scripts/configure/apply.groovy"),
        include_str!("scripts/configure/live.groovy")
    );
    with_request(script, &request)
}

/// `script` with `request` in it, as pieces of base64.
pub(super) fn with_request(script: &str, request: &Value) -> String {
    let request = yaml::to_json(request);
    let pieces = request.as_bytes().chunks(PIECE_BYTES).map(|piece| BASE64_STANDARD.encode(piece));
    script.replace("@REQUEST@", &pieces.collect::<Vec<_>>().join("', '"))
}
