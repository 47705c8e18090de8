//! What the status of a Jenkins resource says, for the controller's metrics.

use serde::Deserialize;
use serde_json::Value;

use crate::json::ValueExt;

/// The status of one Jenkins, in the terms of its metrics. Each text is safe as the value of a label.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reported {
    /// The version of Jenkins.
    pub version: Option<String>,
    /// The code of each problem.
    pub problems: Vec<String>,
    /// A restart is put off, blocked or at a gate.
    pub has_pending_restart: bool,
    /// The spec is not applied until someone acts.
    pub is_stalled: bool,
    /// The spec says `stopped`, and Jenkins does not run.
    pub is_stopped: bool,
    /// When the last backup finished, in seconds since 1970.
    pub last_backup: Option<i64>,
    /// How full the disk of the home is.
    pub disk_used_percent: Option<i64>,
    pub(super) holds_a_slot: bool,
}

impl Reported {
    /// `resource` is JSON text. Its spec takes no memory, however large it is.
    pub fn of(resource: &str) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct WithoutSpec {
            status: Value,
        }
        let WithoutSpec { status } = serde_json::from_str(resource).unwrap_or_default();
        let label = |text: &Value| {
            let is_safe = |it: char| it.is_ascii_alphanumeric() || ".-_".contains(it);
            text.as_str().filter(|text| text.chars().all(is_safe)).map(str::to_owned)
        };
        let conditions = &status["conditions"];
        Self {
            version: label(&status["version"]),
            problems: status["problems"]
                .items()
                .iter()
                .filter_map(|it| label(&it["code"]))
                .collect(),
            has_pending_restart: status["pending"].text().starts_with("restart"),
            is_stalled: conditions.item_where("type", "Stalled").is_some(),
            is_stopped: conditions.item_where("reason", "Stopped").is_some(),
            last_backup: status["lastBackupTime"].timestamp().map(|time| time.as_second()),
            disk_used_percent: status["diskUsedPercent"].as_i64(),
            holds_a_slot: status["restartingSince"].is_string(),
        }
    }
}
