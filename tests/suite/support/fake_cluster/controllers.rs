//! The kubelet, the garbage collector, and the StatefulSet and Deployment controllers.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::volumes::claim_of;
use super::{FakeCluster, is_jenkins_pod, key_of};
use crate::support::json::{items, name};

impl FakeCluster {
    /// Five seconds, in which each of them takes one step.
    pub(crate) fn tick(&mut self) {
        self.pass(5);
    }

    pub(crate) fn pass(&mut self, seconds: i64) {
        self.clock += seconds;
        for object in self.objects() {
            match object["kind"].as_str().unwrap() {
                "Pod" => self.run_pod(object),
                "PersistentVolumeClaim" => self.bind(object),
                "Deployment" if name(&object).starts_with("seed-job-agent") => {}
                "StatefulSet" | "Deployment" => self.run_controller(object),
                _ => {}
            }
        }
    }

    /// Reports a container's readiness probe as the kubelet does, if the Pod has that container.
    pub(crate) fn set_ready(&mut self, container: &str, is_ready: bool) {
        let mut pod = self.pod().clone();
        let statuses = pod["status"]["containerStatuses"].as_array_mut().unwrap();
        for status in statuses.iter_mut().filter(|status| status["name"] == container) {
            *status = json!({ "name": container, "ready": is_ready, "started": true, "state": { "running": {} } });
        }
        let all = if statuses.iter().all(|it| it["ready"] == true) { "True" } else { "False" };
        let condition = &mut pod["status"]["conditions"][0];
        if condition["status"] != all {
            *condition =
                json!({ "type": "Ready", "status": all, "lastTransitionTime": self.now() });
        }
        if pod != *self.pod() {
            self.store(pod);
        }
    }

    /// Whether a workload has a template that its Pod was not made from.
    pub(crate) fn is_rolling_out(&self) -> bool {
        let record = |pod: &Value| pod["metadata"]["annotations"]["jenkube.io/intent"].clone();
        let template = self
            .each()
            .filter(|it| name(it) == "jenkins-ci")
            .find_map(|it| it["spec"].get("template"));
        let pod = self.each().find(|it| is_jenkins_pod(it));
        template.zip(pod).is_some_and(|(template, pod)| record(template) != record(pod))
    }

    fn bind(&mut self, mut claim: Value) {
        let has_class = !self.lacks_default_class || claim["spec"]["storageClassName"].is_string();
        if claim["status"]["phase"] == "Pending" && has_class {
            claim["status"] =
                json!({ "phase": "Bound", "capacity": claim["spec"]["resources"]["requests"] });
            self.store(claim);
        }
    }

    fn can_mount_home(&self, pod: &Value) -> bool {
        claim_of(pod).is_none_or(|name| {
            let claim = self.objects.get(&("PersistentVolumeClaim".into(), name.into()));
            claim.is_some_and(|claim| claim["status"]["phase"] == "Bound")
        })
    }

    fn run_pod(&mut self, mut pod: Value) {
        let key = key_of(&pod);
        let Some(current) = self.objects.get(&key).filter(|current| **current == pod) else {
            return;
        };
        let owner = items(&current["metadata"]["ownerReferences"])
            .iter()
            .find(|owner| owner["kind"] != "Jenkins");
        let is_orphan = owner.is_some_and(|owner| {
            !self.objects.values().any(|object| object["metadata"]["uid"] == owner["uid"])
        });
        if !pod["metadata"]["deletionTimestamp"].is_null() {
            self.objects.remove(&key);
        } else if is_orphan {
            self.start_deleting(&key);
        } else if pod["status"]["phase"] == "Pending" && self.can_mount_home(&pod) {
            if is_jenkins_pod(&pod) {
                self.start_on_home(&pod);
                for mutator in self.mutators.iter().filter(|it| it.acts_after_creation()) {
                    mutator.mutate(&mut pod, self.serial);
                }
            }
            let containers = items(&pod["spec"]["containers"])
                .iter()
                .map(|container| json!({ "name": container["name"], "ready": true }));
            let ready =
                json!({ "type": "Ready", "status": "True", "lastTransitionTime": self.now() });
            pod["status"] = json!({
                "phase": "Running",
                "containerStatuses": containers.collect::<Value>(),
                "conditions": [ready],
            });
            let scripts = self
                .objects
                .values()
                .find(|object| name(object).starts_with("jenkins-operator-scripts-"));
            let list = scripts
                .and_then(|scripts| scripts["data"]["plugins.txt"].as_str())
                .unwrap_or_default();
            self.installed
                .insert(pod["metadata"]["uid"].as_str().unwrap().to_owned(), list.to_owned());
            self.store(pod);
        }
    }

    fn run_controller(&mut self, mut controller: Value) {
        if controller["status"]["observedGeneration"] != controller["metadata"]["generation"] {
            controller["status"] =
                json!({ "observedGeneration": controller["metadata"]["generation"] });
            return self.store(controller);
        }
        let mut hasher = DefaultHasher::new();
        controller["spec"]["template"].hash(&mut hasher);
        let hash = format!("{:x}", hasher.finish());
        let (suffix, owner, hash_label) = if controller["kind"] == "StatefulSet" {
            ("0".to_owned(), "StatefulSet", "controller-revision-hash")
        } else {
            (format!("{hash}-{}", self.serial), "ReplicaSet", "pod-template-hash")
        };
        let is_own = |pod: &&Value| {
            pod["kind"] == "Pod"
                && pod["metadata"]["ownerReferences"][0]["uid"] == controller["metadata"]["uid"]
        };
        let is_stopped = controller["spec"]["replicas"] == 0;
        match self.objects.values().find(is_own) {
            Some(pod)
                if (pod["metadata"]["labels"][hash_label] != hash
                    || is_stopped
                    || pod["status"]["phase"] == "Failed")
                    && pod["metadata"]["deletionTimestamp"].is_null() =>
            {
                self.start_deleting(&key_of(pod));
            }
            Some(_) => {}
            None if is_stopped => {}
            None => {
                let mut pod = controller["spec"]["template"].clone();
                (pod["apiVersion"], pod["kind"]) = (json!("v1"), json!("Pod"));
                pod["metadata"]["name"] = format!("{}-{suffix}", name(&controller)).into();
                pod["metadata"]["namespace"] = controller["metadata"]["namespace"].clone();
                pod["metadata"]["labels"][hash_label] = hash.into();
                pod["metadata"]["ownerReferences"] =
                    json!([{ "kind": owner, "uid": controller["metadata"]["uid"] }]);
                self.create(&pod).expect("another Pod of this Jenkins is still there");
            }
        }
    }
}
