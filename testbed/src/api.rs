//! Requests to the API server as its administrator.

use serde_json::{Value, json};

/// Goes through `kubectl proxy`, which spares the tests a TLS client.
#[derive(Clone)]
pub struct Api {
    url: String,
    http: ureq::Agent,
}

impl Api {
    pub(crate) fn new(url: String) -> Self {
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
        Self { url, http: config.build().into() }
    }

    /// The answer, or the `Status` with which the server refused.
    pub fn request(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: &Value,
    ) -> Result<Value, Value> {
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("Content-Type", content_type);
        let response = match body {
            Value::Null => self.http.run(request.body(()).unwrap()),
            body => self.http.run(request.body(ascii_json(body)).unwrap()),
        };
        let failed = |cause: ureq::Error| json!({ "message": cause.to_string() });
        let mut response = response.map_err(failed)?;
        let text = response.body_mut().with_config().read_to_string().map_err(failed)?;
        let answer = serde_json::from_str(&text).unwrap_or(json!({ "message": text }));
        if response.status().is_success() { Ok(answer) } else { Err(answer) }
    }

    /// Null if there is nothing at `path`.
    pub fn get(&self, path: &str) -> Value {
        self.request("GET", path, "application/json", &Value::Null).unwrap_or_default()
    }

    /// Sends a JSON merge patch.
    pub fn patch(&self, path: &str, patch: &Value) -> Result<Value, Value> {
        self.request("PATCH", path, "application/merge-patch+json", patch)
    }
}

/// An apply request is read as YAML, which treats some raw characters as line breaks.
fn ascii_json(value: &Value) -> String {
    let escaped = |character: char| match character {
        '\u{7f}'..='\u{ffff}' => format!("\\u{:04x}", character as u32),
        _ => character.into(),
    };
    value.to_string().chars().map(escaped).collect()
}
