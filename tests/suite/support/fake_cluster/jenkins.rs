//! What the Jenkins in a Pod does with jenkube's scripts.

use jenkube::reconcile::Script;
use serde_json::{Value, json};

use super::{Conflict, FakeCluster, is_jenkins_pod};

impl FakeCluster {
    pub(super) fn run_script(&mut self, pod: &str, script: &Script) -> Result<String, Conflict> {
        self.require_pod(pod)?;
        Ok(match format!("{script:?}").as_str() {
            "inspect" => self.plugin_list().ok_or(Conflict)?.to_string(),
            "mint-token" => json!({ "token": format!("token{}", self.serial) }).to_string(),
            "quiet-down" | "hold-builds" => {
                self.quiet_pod = Some(pod.into());
                self.running_builds.to_string()
            }
            "check-keys" => self.unknown_key.unwrap_or_default().into(),
            "release-builds" => {
                self.quiet_pod = None;
                String::new()
            }
            action => {
                self.groovy_run.push(script.to_groovy());
                if action == "add-agent" { "agent-secret".into() } else { String::new() }
            }
        })
    }

    /// As `report.sh`. A rehearsal fails for the plugin `fatal`.
    pub(super) fn rehearsal_report(&mut self, uid: &str) -> Result<String, Conflict> {
        self.require_pod(uid)?;
        let waits = self.object("Pod", "jenkube-rehearsal-ci")["spec"]["containers"][0]["command"]
            [2]
            == "seeded";
        if waits && !self.seeded.contains(uid) {
            return Ok("waiting\n".into());
        }
        let plugins =
            self.object("ConfigMap", "jenkube-rehearsal-ci")["data"]["plugins.txt"].clone();
        Ok(match plugins.as_str().unwrap_or_default() {
            list if list.contains("fatal:") => {
                "failed\nplugin fatal\nit needs a newer Jenkins".into()
            }
            list => format!("passed\n{}", list.replace("latest", "99")),
        })
    }

    /// Whether the present Jenkins was told to start no builds.
    pub(crate) fn is_quiet(&self) -> bool {
        self.quiet_pod.as_ref().is_some_and(|uid| self.require_pod(uid).is_ok())
    }

    pub(super) fn require_pod(&self, uid: &str) -> Result<(), Conflict> {
        let exists = self.objects.values().any(|object| object["metadata"]["uid"] == uid);
        if exists { Ok(()) } else { Err(Conflict) }
    }

    pub(super) fn plugin_list(&self) -> Option<Value> {
        let is_up = |pod: &&Value| {
            is_jenkins_pod(pod)
                && pod["status"]["phase"] == "Running"
                && pod["metadata"]["deletionTimestamp"].is_null()
        };
        let pod = self.objects.values().find(is_up)?;
        let lines = self.installed.get(pod["metadata"]["uid"].as_str()?)?.lines();
        let plugins = lines.map(|line| {
            let (name, version) =
                (line.split(':').next().unwrap(), line.split(':').nth(1).unwrap_or("1"));
            let version = if version == "latest" { "99" } else { version };
            json!({
                "shortName": name,
                "version": version,
                "enabled": true,
                "active": !self.broken_plugins.contains(&name),
            })
        });
        Some(json!({ "plugins": plugins.collect::<Value>() }))
    }
}
