//! What the start script and restic's scripts do for the way back. `way_back/` runs the real ones.

use serde_json::{Value, json};

use super::volumes::View;
use super::{Conflict, FakeCluster};
use crate::support::json::{items, name, yaml};

const CHECKPOINTS: &str = include_str!("../../../../src/render/scripts/home/checkpoints.sh");
const UNSTAGE: &str = include_str!("../../../../src/render/scripts/home/unstage.sh");

impl FakeCluster {
    /// The part of `init.sh` that is in `way-back.sh`, and the init container of `restoreFrom`.
    pub(super) fn go_back(&mut self, pod: &Value, view: &View) {
        let restores = pod["spec"]["initContainers"][0]["name"] == "jenkube-restore";
        if restores && self.is_empty(view) {
            self.folder(&view.home).restored = self.restic.clone();
        }
        if let Some(builds) = self.folder(&view.home).restored.take() {
            let present = self.sidecar.homes.insert(view.jobs.clone(), builds);
            self.folder(&view.home).kept.extend(present.unwrap_or_default());
        }
        let scripts = self.each().find(|it| name(it).starts_with("jenkins-operator-scripts-"));
        let release =
            scripts.and_then(|it| it["data"]["release.json"].as_str()).unwrap_or_default();
        let (release, is_empty) = (release.to_owned(), self.is_empty(view));
        let name = self.now().replace(['-', ':', 'Z'], "").replace('T', "-");
        let folder = self.folder(&view.home);
        let variables = items(&pod["spec"]["containers"][0]["env"]);
        let request = variables.iter().find(|it| it["name"] == "JENKUBE_ROLLBACK_TO");
        folder.rollbacks.extend(request.map(|it| it["value"].as_str().unwrap().to_owned()));
        let last = std::mem::replace(&mut folder.started_with, release);
        if !is_empty && last != folder.started_with && request.is_none() {
            folder.checkpoints.push((name, last));
        }
    }

    /// The status of a Jenkins Pod whose image fails on the real home.
    pub(super) fn failure_of(&self, pod: &Value) -> Option<Value> {
        let exit = "{terminated: {exitCode: 5, reason: Error}}";
        let status = if pod["spec"]["restartPolicy"] == "Never" {
            format!(
                "{{phase: Failed, containerStatuses: [{{name: jenkins-master, state: {exit}}}]}}"
            )
        } else {
            format!(
                "{{phase: Running, containerStatuses: [{{name: jenkins-master, ready: false, restartCount: 1,
                  state: {{waiting: {{reason: CrashLoopBackOff}}}}, lastState: {exit}}}]}}"
            )
        };
        (pod["spec"]["containers"][0]["image"] == self.failing_image?).then(|| yaml(&status))
    }

    /// The status of the Pod of `jenkube restore`, which has done its work at once.
    pub(super) fn restore_with(&mut self, pod: &Value) -> Value {
        self.folder(&View::of(pod, "restic").home).restored = self.restic.clone();
        let state = json!({ "terminated": { "exitCode": 0 } });
        json!({ "phase": "Succeeded", "containerStatuses": [{ "name": "restic", "state": state }] })
    }

    /// Runs the CronJob, if there is one. Returns what its Pod sees.
    pub(crate) fn back_up(&mut self) -> Option<View> {
        let cron_job = self.each().find(|it| it["kind"] == "CronJob")?;
        let mut pod = cron_job["spec"]["jobTemplate"]["spec"]["template"].clone();
        pod["metadata"]["uid"] = "backup".into();
        let view = View::of(&pod, "restic");
        self.restic = self.sidecar.homes.get(&view.jobs).cloned().or(self.restic.take());
        Some(view)
    }

    /// What the command prints, if it is one of these scripts.
    pub(super) fn run_for_the_way_back(
        &mut self,
        uid: &str,
        container: &str,
        words: &[String],
    ) -> Result<Option<String>, Conflict> {
        let is = |script| words.get(2).is_some_and(|text| text.ends_with(script));
        if !is(CHECKPOINTS) && !is(UNSTAGE) {
            return Ok(None);
        }
        let view = View::of(self.pod_with(uid)?, container);
        let folder = self.folder(&view.home);
        folder.restored.take_if(|_| is(UNSTAGE));
        let checkpoints = folder.checkpoints.iter().map(|(name, release)| {
            let image = release.parse::<Value>().unwrap_or_default()["image"].take();
            let version = image
                .as_str()
                .and_then(|it| it.split([':', '-']).nth(1))
                .unwrap_or_default()
                .to_owned();
            format!("checkpoint {name}\t{version}\ta start of Jenkins\t{release}\n")
        });
        let rollbacks = folder.rollbacks.iter().map(|request| format!("rolled-back {request}\n"));
        let free = if folder.is_full { 0 } else { 1 << 20 };
        let version = folder.facts.get("written-by").map(|it| it.concat()).unwrap_or_default();
        let rest = format!("version {version}\nchanged config.xml\nneeds 100\nfree {free}\n");
        Ok(Some(checkpoints.chain(rollbacks).chain([rest]).collect()))
    }
}
