//! The folders on the Pods' volumes, and the builds in them.

use serde_json::Value;

use super::sidecar::Builds;
use super::{Conflict, FakeCluster};
use crate::support::json::{items, name, yaml};

pub(crate) fn claim_of(pod: &Value) -> Option<&str> {
    let home = items(&pod["spec"]["volumes"]).iter().find(|it| it["name"] == "jenkins-home")?;
    home["persistentVolumeClaim"]["claimName"].as_str()
}

pub(crate) fn is_jenkins_pod(object: &Value) -> bool {
    object["kind"] == "Pod" && !name(object).starts_with("jenkube-")
}

/// The folder behind a mount: the name of its claim or else the Pod's UID, and then its `subPath`.
fn folder(pod: &Value, mount: &Value) -> String {
    let volume = items(&pod["spec"]["volumes"]).iter().find(|it| it["name"] == mount["name"]);
    let uid = pod["metadata"]["uid"].as_str().unwrap();
    let root = match volume.unwrap()["persistentVolumeClaim"]["claimName"].as_str() {
        Some(claim) => claim.to_owned(),
        None if mount["name"] == "jobs" => format!("{uid}/jobs"),
        None => uid.to_owned(),
    };
    mount["subPath"].as_str().map_or(root.clone(), |sub_path| format!("{root}/{sub_path}"))
}

/// The claim or the Pod that a folder is on.
pub(crate) fn volume_of(folder: &str) -> &str {
    folder.split('/').next().unwrap()
}

/// What a container has at the path of the home.
pub(crate) struct View {
    pub(crate) home: String,
    /// The same folder, unless another volume is mounted at `jobs`.
    pub(crate) jobs: String,
}

impl View {
    pub(crate) fn of(pod: &Value, container: &str) -> Self {
        let containers = items(&pod["spec"]["containers"]);
        let container = containers.iter().find(|it| it["name"] == container).unwrap();
        let mounts = items(&container["volumeMounts"]);
        let home = mounts.iter().find(|it| it["name"] == "jenkins-home").unwrap_or(&mounts[0]);
        let path = format!("{}/jobs", home["mountPath"].as_str().unwrap());
        let jobs = mounts.iter().find(|it| it["mountPath"] == path).unwrap_or(home);
        Self { home: folder(pod, home), jobs: folder(pod, jobs) }
    }

    pub(crate) fn of_jenkins(pod: &Value) -> Self {
        Self::of(pod, "jenkins-master")
    }
}

impl FakeCluster {
    pub(super) fn pod_with(&self, uid: &str) -> Result<&Value, Conflict> {
        self.objects.values().find(|it| it["metadata"]["uid"] == uid).ok_or(Conflict)
    }

    /// The builds in the present Pod's home.
    pub(crate) fn home(&mut self) -> &mut Builds {
        let view = View::of_jenkins(self.pod());
        self.sidecar.homes.entry(view.jobs).or_default()
    }

    pub(crate) fn is_serving(&self) -> bool {
        self.plugin_list().is_some()
    }

    /// Runs a build, if Jenkins is up and starts builds.
    pub(crate) fn try_build(&mut self, number: u32) -> bool {
        let can_run = self.is_serving() && !self.is_quiet();
        can_run && self.home().insert(number)
    }

    /// Ends the Jenkins container. The kubelet starts it again unless the whole Pod has failed.
    pub(crate) fn end_container(&mut self, pod_fails: bool) {
        let pod = self.pod();
        pod["status"] = ended(if pod_fails { "Failed" } else { "Pending" });
        self.quiet_pod = None;
    }

    /// Deletes the files of a claim, or of a Pod's own volumes, along with that object.
    pub(super) fn wipe(&mut self, object: &Value) {
        let volume = match object["kind"].as_str().unwrap() {
            "PersistentVolumeClaim" => name(object),
            "Pod" => object["metadata"]["uid"].as_str().unwrap(),
            _ => return,
        };
        self.sidecar.homes.retain(|folder, _| volume_of(folder) != volume);
        self.folders.retain(|folder, _| volume_of(folder) != volume);
    }

    /// A Pod that has no node yet does not hold a claim.
    pub(super) fn is_mounted(&self, claim: &str) -> bool {
        let mut pods = self.each().filter(|it| it["kind"] == "Pod");
        pods.any(|pod| {
            claim_of(pod) == Some(claim) && pod["status"]["containerStatuses"].is_array()
        })
    }

    /// No two Pods that run, or are about to, write to one folder. The source of a copy only reads, and
    /// a writer that has lost its lock may still have the request for that Pod under way.
    pub(crate) fn assert_no_home_is_shared(&self) {
        let pods = self.objects.values().filter(|it| it["kind"] == "Pod");
        let writers = pods.filter(|pod| !name(pod).starts_with("jenkube-source-"));
        // The Pod of a command works beside Jenkins, and only in `.jenkube-restore`.
        let writers = writers.filter(|pod| pod["metadata"]["labels"]["jenkube.io/task"].is_null());
        let running = writers.filter(|pod| {
            let is_leaving = !pod["metadata"]["deletionTimestamp"].is_null();
            pod["status"]["phase"] != "Failed" && (is_jenkins_pod(pod) || !is_leaving)
        });
        let first = |pod: &Value| pod["spec"]["containers"][0]["name"].as_str().unwrap().to_owned();
        let mut folders = Vec::from_iter(running.map(|pod| View::of(pod, &first(pod)).home));
        folders.sort_unstable();
        assert!(folders.is_sorted_by(|a, b| a < b), "two Pods share a home: {folders:?}");
    }
}

/// The status of a Pod whose Jenkins container has exited.
pub(super) fn ended(phase: &str) -> Value {
    yaml(&format!(
        "{{phase: {phase}, containerStatuses: [{{name: jenkins-master, ready: false,
           state: {{terminated: {{reason: OOMKilled, exitCode: 137}}}}}}]}}"
    ))
}
