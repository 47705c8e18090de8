//! The life of one Jenkins, and what has to be true after each stage of it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::{Value, json};

use crate::backups::{backed_up, file, history, write_history};
use crate::world::*;

pub(super) struct Stage {
    pub(super) name: &'static str,
    tag: &'static str,
    workload: &'static str,
    script: &'static str,
    /// The Pod is deleted first, so with no last backup.
    evicts: bool,
    /// How many Pods there have been once it is over.
    pods: usize,
}

const INSTALL: Stage =
    Stage { name: "install", tag: "1", workload: "Pod", script: "first", evicts: false, pods: 1 };
const LIVE_EDIT: Stage = Stage { name: "live edit", script: "second", ..INSTALL };
const NEW_IMAGE: Stage = Stage { name: "new image", tag: "2", pods: 2, ..LIVE_EDIT };
const NEW_WORKLOAD: Stage =
    Stage { name: "new workload", workload: "StatefulSet", pods: 3, ..NEW_IMAGE };
const NEW_TEMPLATE: Stage = Stage { name: "new template", tag: "3", pods: 4, ..NEW_WORKLOAD };
const EVICTION: Stage = Stage { name: "eviction", evicts: true, pods: 5, ..NEW_TEMPLATE };
pub(super) const STAGES: [Stage; 6] =
    [INSTALL, LIVE_EDIT, NEW_IMAGE, NEW_WORKLOAD, NEW_TEMPLATE, EVICTION];

pub(super) struct Scenario<'a> {
    world: &'a World,
    history: String,
    password: Value,
}

impl<'a> Scenario<'a> {
    pub(super) fn new(world: &'a World) -> Self {
        Self { world, history: String::new(), password: Value::Null }
    }

    /// Does what users and builds do between two stages, and returns the next spec.
    pub(super) fn begin(&mut self, stage: &Stage) -> String {
        if stage.evicts {
            self.world.delete_pod("jenkins-ci-0");
        } else if self.world.pods_started() > 0 {
            self.history += &format!("a build before the {}\n", stage.name);
            write_history(self.world, &self.history);
            let note = json!({ "data": { stage.name.replace(' ', "-"): "the user's own" } });
            let path = format!("/api/v1/namespaces/build/{USER_CONFIGURATION}");
            self.world.cluster.api.patch(&path, &note).unwrap();
        }
        let Stage { name, tag, workload, script, .. } = stage;
        let rest = format!(
            "workload: {workload}, service: {{annotations: {{stage: {name}}}}},
             groovyScripts: {{inline: {{stage.groovy: {script}}}}}"
        );
        backed_up(self.world, tag, 2, &rest)
    }

    /// At any moment.
    pub(super) fn assert_the_password_stays(&mut self) {
        let present = self.world.get(CREDENTIALS)["data"]["password"].take();
        assert!(self.password.is_null() || self.password == present, "the password has changed");
        self.password = present;
    }

    pub(super) fn is_backed_up(&self) -> bool {
        self.backups().last() == Some(&self.history)
    }

    /// Checks what holds of any run, and returns the rest for comparison with an undisturbed one.
    pub(super) fn end(&mut self, stage: &Stage) -> BTreeMap<String, Value> {
        let (world, name) = (self.world, stage.name);
        self.assert_the_password_stays();
        assert_eq!(world.pods_started(), stage.pods, "Pods after the {name}");
        assert_eq!(history(world), self.history, "after the {name}");
        let backups = self.backups();
        let is_growing = backups.is_sorted_by(|older, newer| newer.starts_with(older));
        assert!(is_growing, "a backup lacks builds after the {name}: {backups:?}");
        assert!(!file(world, "overwritten").exists(), "a number was used twice in the {name}");

        let (jenkins, secret) = (world.jenkins(), world.get(CREDENTIALS));
        let token = decoded(secret["data"]["token"].as_str().unwrap());
        let mut ending = objects(world);
        let jenkins = jenkins.state();
        assert!(jenkins.tokens.values().any(|(_, known)| *known == token), "after the {name}");
        assert!(!jenkins.is_quieting_down, "Jenkins is left quiet after the {name}");
        // A script whose end was missed runs again.
        let unmarked = jenkins.scripts.iter().map(|script| script.split("finished-").next());
        ending.insert("scripts".into(), json!(BTreeSet::from_iter(unmarked)));
        ending
    }

    /// Their contents, oldest first.
    fn backups(&self) -> Vec<String> {
        let files = fs::read_dir(file(self.world, "")).unwrap().map(|entry| entry.unwrap().path());
        let numbered = files.filter_map(|path| {
            let number: u32 = path.file_name()?.to_str()?.strip_suffix(".backup")?.parse().ok()?;
            Some((number, fs::read_to_string(path).unwrap()))
        });
        BTreeMap::from_iter(numbered).into_values().collect()
    }
}

/// Without what differs from one cluster to the next.
fn objects(world: &World) -> BTreeMap<String, Value> {
    let kinds = "pods,statefulsets,services,configmaps,secrets,serviceaccounts,roles,rolebindings";
    let list: Value =
        world.kubectl(&format!("get {kinds} -l jenkins-cr -o json"), "").parse().unwrap();
    let objects = list["items"].as_array().unwrap().iter().map(|object| {
        let (metadata, mut rest) = (&object["metadata"], object.clone());
        let name = format!("{} {}", object["kind"], metadata["name"]);
        let keys = |map: &Value| {
            Value::from_iter(map.as_object().into_iter().flat_map(|it| it.keys()).cloned())
        };
        let mut annotations = metadata["annotations"].clone();
        (rest["metadata"], rest["status"]) = (Value::Null, Value::Null);
        match object["kind"].as_str().unwrap() {
            "Secret" => (annotations, rest["data"]) = (keys(&annotations), keys(&object["data"])),
            "Service" => {
                (rest["spec"]["clusterIP"], rest["spec"]["clusterIPs"]) = (json!(0), json!(0))
            }
            "Pod" => rest = object["spec"]["containers"][0]["image"].clone(),
            _ if metadata["name"] == "jenkube-state-ci" => rest = Value::Null,
            _ => {}
        }
        let owner = &metadata["ownerReferences"][0]["kind"];
        (name, json!([metadata["labels"], annotations, owner, rest]))
    });
    objects.collect()
}
