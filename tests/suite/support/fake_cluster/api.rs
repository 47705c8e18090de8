//! The API server: preconditions, field ownership, defaults and admission.

use serde_json::{Value, json};

use super::backend::is_lock;
use super::{Conflict, FakeCluster, is_jenkins_pod, key_of};
use crate::support::json::{items, merge, yaml};

type Key = (String, String);

impl FakeCluster {
    pub(crate) fn create(&mut self, object: &Value) -> Result<(), Conflict> {
        if self.objects.contains_key(&key_of(object)) {
            return Err(Conflict);
        }
        let mut object = object.clone();
        self.serial += 1;
        object["metadata"]["uid"] = format!("uid-{}", self.serial).into();
        object["metadata"]["creationTimestamp"] = self.now().into();
        object["metadata"]["generation"] = 1.into();
        self.rehearsals += usize::from(object["spec"]["containers"][0]["name"] == "rehearsal");
        match object["kind"].as_str().unwrap() {
            "Pod" if is_jenkins_pod(&object) => self.admit(&mut object),
            "Pod" | "PersistentVolumeClaim" => object["status"] = json!({ "phase": "Pending" }),
            "Service" => object["spec"]["clusterIP"] = "192.0.2.1".into(),
            _ => {}
        }
        self.store(object);
        Ok(())
    }

    pub(super) fn apply(&mut self, object: &Value) -> Result<(), Conflict> {
        let key = key_of(object);
        let mut applied = object.clone();
        applied["metadata"]["managedFields"] = json!([{ "manager": "jenkube", "operation": "Apply", "fieldsV1": owned_fields(object) }]);
        let Some(mut live) = self.objects.get(&key).cloned() else { return self.create(&applied) };
        check_preconditions(&live, object)?;
        let before = live.clone();
        let policy = |it: &Value| it["spec"]["podManagementPolicy"].as_str().map(str::to_owned);
        let [has, gets] = [&live, object].map(|it| policy(it).unwrap_or("OrderedReady".into()));
        assert_eq!(has, gets, "the API server refuses another `podManagementPolicy`");
        disown(&mut live, &before["metadata"]["managedFields"][0]["fieldsV1"]);
        json_patch::merge(&mut live, &applied);
        if live["spec"] != before["spec"] {
            live["metadata"]["generation"] =
                (before["metadata"]["generation"].as_i64().unwrap() + 1).into();
        }
        self.store(live);
        Ok(())
    }

    pub(super) fn patch(&mut self, key: &Key, patch: &Value) -> Result<(), Conflict> {
        let mut live = self.objects.get(key).cloned().ok_or(Conflict)?;
        check_preconditions(&live, patch)?;
        json_patch::merge(&mut live, patch);
        if live["spec"] != self.objects[key]["spec"] {
            live["metadata"]["generation"] =
                (live["metadata"]["generation"].as_i64().unwrap() + 1).into();
        }
        let metadata = &live["metadata"];
        if !["Pod", "PersistentVolumeClaim"].contains(&&*key.0)
            && metadata["deletionTimestamp"].is_string()
            && items(&metadata["finalizers"]).is_empty()
        {
            self.objects.remove(key);
        } else {
            self.store(live);
        }
        Ok(())
    }

    pub(super) fn delete(&mut self, key: &Key, uid: Option<&str>) -> Result<(), Conflict> {
        let Some(live) = self.objects.get(key) else { return Ok(()) };
        check_preconditions(live, &json!({ "metadata": { "uid": uid } }))?;
        if !is_lock(&key.1) {
            self.deleted.push((key.0.clone(), live["metadata"]["uid"].clone()));
        }
        self.start_deleting(key);
        Ok(())
    }

    pub(super) fn record_event(&mut self, event: &Value) -> Result<(), Conflict> {
        self.events.insert(key_of(event).1, event.clone()).map_or(Ok(()), |_| Err(Conflict))
    }

    /// Replaces the spec of the stored Jenkins resource, as `kubectl replace` does.
    pub(crate) fn edit(&mut self, resource: &Value) {
        let key = key_of(resource);
        self.patch(&key, &json!({ "spec": null })).unwrap();
        self.patch(&key, &json!({ "spec": resource["spec"] })).unwrap();
    }

    pub(crate) fn start_deleting(&mut self, key: &Key) {
        let mut object = self.objects[key].clone();
        let is_held = key.0 == "Pod"
            || !items(&object["metadata"]["finalizers"]).is_empty()
            || (key.0 == "PersistentVolumeClaim" && self.is_mounted(&key.1));
        if is_held {
            object["metadata"]["deletionTimestamp"] = self.now().into();
            self.objects.insert(key.clone(), object);
        } else {
            self.remove(&key.0, &key.1);
        }
    }

    pub(crate) fn now(&self) -> String {
        k8s_openapi::jiff::Timestamp::from_second(self.clock).unwrap().to_string()
    }

    pub(super) fn store(&mut self, mut object: Value) {
        self.serial += 1;
        object["metadata"]["resourceVersion"] = self.serial.to_string().into();
        self.objects.insert(key_of(&object), object);
    }

    fn admit(&mut self, pod: &mut Value) {
        self.pods_created += 1;
        let token = format!("kube-api-access-{:05}", self.serial);
        let added = yaml(&format!(
            "{{dnsPolicy: ClusterFirst, schedulerName: default-scheduler, enableServiceLinks: true, nodeName: node, priority: 0,
              volumes: [{{name: {token}, projected: {{defaultMode: 420}}}}],
              tolerations: [{{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}}]}}"
        ));
        merge(&mut pod["spec"], &added, false);
        let mount =
            json!({ "name": token, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount" });
        for container in pod["spec"]["containers"].as_array_mut().unwrap() {
            merge(
                container,
                &json!({ "terminationMessagePolicy": "File", "volumeMounts": [mount] }),
                false,
            );
        }
        for volume in pod["spec"]["volumes"].as_array_mut().unwrap() {
            if let Some(source) = volume.get_mut("configMap").and_then(Value::as_object_mut) {
                source.entry("defaultMode").or_insert(420.into());
            }
        }
        for mutator in self.mutators.iter().filter(|mutator| !mutator.acts_after_creation()) {
            mutator.mutate(pod, self.serial);
        }
        pod["status"] = json!({ "phase": "Pending" });
    }
}

fn check_preconditions(live: &Value, request: &Value) -> Result<(), Conflict> {
    let holds = |field: &&str| {
        request["metadata"][field].is_null()
            || request["metadata"][field] == live["metadata"][field]
    };
    ["uid", "resourceVersion"].iter().all(holds).then_some(()).ok_or(Conflict)
}

fn owned_fields(object: &Value) -> Value {
    let fields =
        object.as_object().into_iter().flatten().filter(|(key, _)| *key != "resourceVersion");
    fields.map(|(key, value)| (format!("f:{key}"), owned_fields(value))).collect()
}

/// Removes what an earlier apply set, leaving what others did.
fn disown(object: &mut Value, owned: &Value) {
    let Some(fields) = object.as_object_mut() else { return };
    fields.retain(|key, value| {
        let Some(below) = owned.get(format!("f:{key}")) else { return true };
        disown(value, below);
        value.as_object().is_some_and(|rest| !rest.is_empty())
    });
}
