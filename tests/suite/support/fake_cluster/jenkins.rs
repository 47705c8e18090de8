//! What the Jenkins in a Pod does with jenkube's scripts.

use jenkube::reconcile::Script;
use jenkube_testbed::jenkins::State;
use serde_json::{Value, json};

use super::{Conflict, FakeCluster, is_jenkins_pod};
use crate::support::json::name;

pub(super) const ACCOUNT: &str = "jenkins-operator";

impl FakeCluster {
    pub(super) fn run_script(&mut self, pod: &str, script: &Script) -> Result<String, Conflict> {
        self.require_pod(pod)?;
        let jenkins = self.jenkins();
        if jenkins.is_none() && format!("{script:?}") == "inspect" {
            return Err(Conflict);
        }
        let mut jenkins = State {
            is_quieting_down: self.quiet_pod.as_deref() == Some(pod),
            busy_executors: self.running_builds,
            unknown_key: self.unknown_key.unwrap_or_default().into(),
            last_token: self.serial,
            ..jenkins.unwrap_or_default()
        };
        let groovy = script.to_groovy();
        let reply = jenkins.reply_to(&groovy).map_err(|_| Conflict)?;
        self.quiet_pod = jenkins.is_quieting_down.then(|| pod.into());
        self.groovy_run.extend((!jenkins.scripts.is_empty()).then_some(groovy));
        self.tokens = jenkins.tokens;
        Ok(reply)
    }

    /// As `report.sh`. A rehearsal fails for the plugin `fatal`.
    pub(super) fn rehearsal_report(&mut self, uid: &str) -> Result<String, Conflict> {
        let pod = self.pod_with(uid)?.clone();
        let waits = pod["spec"]["containers"][0]["command"][2] == "seeded";
        if waits && !self.seeded.contains(uid) {
            return Ok("waiting\n".into());
        }
        let plugins = self.object("ConfigMap", name(&pod))["data"]["plugins.txt"].clone();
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

    pub(crate) fn plugin_list(&self) -> Option<Value> {
        Some(json!({ "plugins": self.jenkins()?.inspection(ACCOUNT)["plugins"] }))
    }

    /// The Jenkins that runs, in the model that the tests against a real API server use.
    pub(super) fn jenkins(&self) -> Option<State> {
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
            (name.to_owned(), version.to_owned())
        });
        Some(State {
            plugins: plugins.collect(),
            broken_plugins: self.broken_plugins.iter().map(|it| it.to_string()).collect(),
            passwords: [(ACCOUNT.into(), String::new())].into(),
            tokens: self.tokens.clone(),
            vitals: self.vitals.clone(),
            is_open: self.is_open,
            ..State::default()
        })
    }
}
