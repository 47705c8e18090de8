//! Converts values between JavaScript and the core. Files come in as bytes, and requests and
//! results cross as JSON. Bad input is a diagnostic; only a bad request throws.

mod files;
mod operations;

use jenkube::{Diagnostic, Manifests, Options, Plans};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::{JsError, wasm_bindgen};

use self::files::{File, Files};

/// A call of the core.
#[derive(Deserialize, JsonSchema)]
pub struct Call {
    operation: Operation,
    options: Options,
    files: Vec<File>,
    /// Asks for a [`Printed`] instead of the operation's own result.
    format: Option<Format>,
    #[serde(rename = "jenkinsVersion")]
    jenkins_version: Option<String>,
    /// For `init`.
    name: Option<String>,
    host: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Operation {
    Init,
    Render,
    Validate,
    Plan,
    Sort,
    Convert,
    Import,
    Krm,
    Lock,
    Audit,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    Text,
    Colored,
    Markdown,
    Yaml,
    Json,
}

/// The result of `render`, `sort`, `convert` and `import`.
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

/// A result as the native command prints it.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Printed {
    output: String,
    /// For a lock, what has moved.
    summary: String,
    diagnostics: Vec<Diagnostic>,
    /// For an audit, whether any warning matches.
    has_changes: bool,
    restarts: bool,
    is_blocked: bool,
}

/// Takes a [`Call`], and the contents of its files one after another.
#[wasm_bindgen]
pub fn call(call: &str, contents: &[u8]) -> Result<String, JsError> {
    let call: Call = serde_json::from_str(call)
        .map_err(|cause| JsError::new(&format!("invalid options: {cause}")))?;
    let files = Files::split(&call.files, contents)?;
    operations::run(call, &files)
}

impl From<Manifests> for Rendered {
    fn from(result: Manifests) -> Self {
        Self { yaml: result.to_yaml(), result }
    }
}

fn json(result: &impl Serialize) -> Result<String, JsError> {
    Ok(serde_json::to_string(result)?)
}
