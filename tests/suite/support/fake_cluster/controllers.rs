//! The kubelet, the garbage collector, and the StatefulSet and Deployment controllers.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::volumes::{claim_of, ended};
use super::{FakeCluster, is_jenkins_pod, key_of};
use crate::support::json::{items, name};

/// What `kubectl delete --cascade` takes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Cascade {
    Background,
    Foreground,
    Orphan,
}

impl FakeCluster {
    /// Deletes an object. The collector does not wait for any finalizer of the owner, except in the
    /// background.
    pub(crate) fn cascade(&mut self, object: &Value, cascade: Cascade) {
        match cascade {
            Cascade::Background => {}
            Cascade::Foreground => self.delete_dependents(object),
            Cascade::Orphan => {
                for mut dependent in self.dependents(object) {
                    dependent["metadata"].as_object_mut().unwrap().remove("ownerReferences");
                    self.store(dependent);
                }
            }
        }
        self.start_deleting(&key_of(object));
    }

    pub(crate) fn delete_dependents(&mut self, owner: &Value) {
        self.dependents(owner).iter().for_each(|it| self.start_deleting(&key_of(it)));
    }

    fn dependents(&self, owner: &Value) -> Vec<Value> {
        let uid = &owner["metadata"]["uid"];
        let owned = self.each().filter(|it| it["metadata"]["ownerReferences"][0]["uid"] == *uid);
        owned.cloned().collect()
    }

    pub(crate) fn scale(&mut self, workload: &Value, replicas: u8) {
        self.patch(&key_of(workload), &json!({ "spec": { "replicas": replicas } })).unwrap();
    }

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
        if claim["metadata"]["deletionTimestamp"].is_string() && !self.is_mounted(name(&claim)) {
            return self.remove("PersistentVolumeClaim", name(&claim));
        }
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
            let is_held = pod["status"]["containerStatuses"].is_array();
            let claim = claim.filter(|it| is_held || it["metadata"]["deletionTimestamp"].is_null());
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
            self.remove(&key.0, &key.1);
        } else if is_orphan {
            self.start_deleting(&key);
        } else if pod["status"]["phase"] == "Pending" && self.can_mount_home(&pod) {
            if is_jenkins_pod(&pod) && pod["spec"]["containers"][0].is_object() {
                if !self.start_on_home(&pod) {
                    self.objects.get_mut(&key).unwrap()["status"] = ended("Pending");
                    return;
                }
                if let Some(status) = self.failure_of(&pod) {
                    pod["status"] = status;
                    return self.store(pod);
                }
                for mutator in self.mutators.iter().filter(|it| it.acts_after_creation()) {
                    mutator.mutate(&mut pod, self.serial);
                }
            }
            if name(&pod).starts_with("jenkube-restore-") {
                pod["status"] = self.restore_with(&pod);
                return self.store(pod);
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
        let mut hasher = DefaultHasher::new();
        controller["spec"]["template"].hash(&mut hasher);
        let hash = format!("{:x}", hasher.finish());
        if controller["status"]["observedGeneration"] != controller["metadata"]["generation"] {
            let generation = &controller["metadata"]["generation"];
            controller["status"] =
                json!({ "observedGeneration": generation, "updateRevision": hash });
            return self.store(controller);
        }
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
        let is_orphan = |pod: &&Value| {
            is_jenkins_pod(pod)
                && pod["metadata"]["ownerReferences"].is_null()
                && pod["metadata"]["labels"][hash_label].is_string()
        };
        let orphan = self.each().find(is_orphan).cloned();
        if let Some(mut orphan) = orphan {
            orphan["metadata"]["ownerReferences"] =
                json!([{ "kind": owner, "uid": controller["metadata"]["uid"] }]);
            return self.store(orphan);
        }
        let rolls = controller["spec"]["updateStrategy"]["type"] != "OnDelete";
        match self.objects.values().find(is_own) {
            Some(pod) if !rolls && pod["metadata"]["labels"][hash_label] == hash && !is_stopped => {
                controller["status"]["updatedReplicas"] = 1.into();
                self.objects.insert(key_of(&controller), controller);
            }
            Some(pod)
                if ((rolls && pod["metadata"]["labels"][hash_label] != hash)
                    || is_stopped
                    || pod["status"]["phase"] == "Failed")
                    && pod["metadata"]["deletionTimestamp"].is_null() =>
            {
                self.start_deleting(&key_of(pod));
            }
            Some(_) => {}
            // The Pod of an earlier StatefulSet has the name until it is gone.
            None if is_stopped
                || self.each().any(|it| {
                    name(it) == format!("{}-0", name(&controller)) && owner == "StatefulSet"
                }) => {}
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
