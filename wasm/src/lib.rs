//! Converts values between JavaScript and the core. Files come in as bytes, and options and
//! results cross as JSON. Bad input is a diagnostic; only bad options throw.

use jenkube::{Manifests, Options, Plans, Snapshot, Source};
use schemars::JsonSchema;
use serde::Serialize;
use wasm_bindgen::prelude::{JsError, wasm_bindgen};

/// The result of `render`.
#[derive(Serialize, JsonSchema)]
pub struct Rendered {
    #[serde(flatten)]
    result: Manifests,
    /// The manifests as a stream of YAML documents.
    yaml: String,
}

/// The result of `plan`.
#[derive(Serialize, JsonSchema)]
pub struct Planned {
    #[serde(flatten)]
    result: Plans,
    /// The plans as the command line prints them.
    text: String,
}

/// Returns a [`Rendered`].
#[wasm_bindgen]
pub fn render(file: String, spec: Vec<u8>, options: &str) -> Result<String, JsError> {
    let result = jenkube::render(&[Source::from_bytes(file, spec)], &parse(options)?);
    Ok(serde_json::to_string(&Rendered { yaml: result.to_yaml(), result })?)
}

/// Returns a [`jenkube::Validation`].
#[wasm_bindgen]
pub fn validate(file: String, spec: Vec<u8>, options: &str) -> Result<String, JsError> {
    Ok(serde_json::to_string(&jenkube::validate(
        &[Source::from_bytes(file, spec)],
        &parse(options)?,
    ))?)
}

/// Returns a [`Planned`].
#[wasm_bindgen]
pub fn plan(
    file: String,
    spec: Vec<u8>,
    options: &str,
    live: Option<Vec<u8>>,
    from: Option<Vec<u8>>,
    plugins: Option<Vec<u8>>,
) -> Result<String, JsError> {
    let options = parse(options)?;
    let mut snapshot = match (live, from) {
        (Some(live), None) => Snapshot::from_live(&Source::from_bytes("<live>", live)),
        (None, Some(from)) => Snapshot::from_spec(&Source::from_bytes("<from>", from), &options),
        (None, None) => Snapshot::default(),
        (Some(_), Some(_)) => return Err(JsError::new("give `live` or `from`, not both")),
    };
    if let Some(plugins) = plugins {
        snapshot = snapshot.with_plugins(&Source::from_bytes("<plugins>", plugins));
    }
    let result = jenkube::plan(&[Source::from_bytes(file, spec)], &snapshot, &options);
    Ok(serde_json::to_string(&Planned { text: result.to_text(false), result })?)
}

fn parse(options: &str) -> Result<Options, JsError> {
    serde_json::from_str(options)
        .map_err(|cause| JsError::new(&format!("invalid options: {cause}")))
}
