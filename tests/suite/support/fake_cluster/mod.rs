//! A cluster and a Jenkins in memory, and the loop that executes plans against them.
//!
//! It is quick enough for property tests. What it assumes of the API server is checked against a
//! real one in `cluster`.

mod api;
mod controllers;
mod sidecar;

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use jenkube::reconcile::{Answer, Delivery, Question};
use jenkube::{Action, Decision, Plan, Snapshot, Source, Step};
use serde_json::{Value, json};

use self::sidecar::Sidecar;
use super::json::{self, merged, yaml};
use super::mutators::Mutator;
use super::{controlled, refused};

#[derive(Clone, Default)]
pub(crate) struct FakeCluster {
    objects: BTreeMap<(String, String), Value>,
    pub(crate) mutators: Vec<Mutator>,
    /// Plugins that Jenkins downloads but never loads.
    pub(crate) broken_plugins: Vec<&'static str>,
    /// Admission's message, if it refuses every Pod.
    pub(crate) refusal: Option<&'static str>,
    pub(crate) running_builds: usize,
    pub(crate) clock: i64,
    pub(crate) pods_created: usize,
    pub(crate) steps_executed: usize,
    /// The kind and UID of everything that a step deleted.
    pub(crate) deleted: Vec<(String, Value)>,
    pub(crate) scripts_run: Vec<String>,
    pub(crate) groovy_run: Vec<String>,
    pub(crate) commands_run: Vec<String>,
    /// Each notification, as "destination: headline".
    pub(crate) sent: Vec<(String, Delivery)>,
    pub(crate) sidecar: Sidecar,
    /// What steps have found out in this round.
    pub(crate) outcomes: Vec<(Question, Answer)>,
    serial: u64,
    /// What each Pod's init script installed, by the Pod's UID.
    installed: BTreeMap<String, String>,
}

/// A step that the API server refused.
#[derive(Debug)]
pub(crate) struct Conflict;

impl FakeCluster {
    pub(crate) fn with(mutators: Vec<Mutator>) -> Self {
        Self { mutators, clock: 1_700_000_000, ..Self::default() }
    }

    /// A cluster in which `resource` is installed and settled.
    pub(crate) fn running(resource: &Value) -> Self {
        let mut cluster = Self::with(Vec::new());
        cluster.settle(resource);
        cluster
    }

    pub(crate) fn objects(&self) -> Vec<Value> {
        self.objects.values().cloned().collect()
    }

    pub(crate) fn object(&mut self, kind: &str, name: &str) -> &mut Value {
        self.objects
            .get_mut(&(kind.into(), name.into()))
            .unwrap_or_else(|| panic!("no {kind} {name}"))
    }

    pub(crate) fn pod(&mut self) -> &mut Value {
        self.objects.values_mut().find(|object| object["kind"] == "Pod").expect("no Pod")
    }

    /// Changes the Pod behind jenkube's back.
    pub(crate) fn tamper(&mut self, patch: &str) {
        *self.pod() = merged(self.pod(), &yaml(patch));
    }

    /// Stores a Secret, in the namespace of the fixtures.
    pub(crate) fn add_secret(&mut self, name: &str, entries: &[(&str, &str)]) {
        let data = entries.iter().map(|(key, value)| (*key, BASE64_STANDARD.encode(value)));
        let metadata = json!({ "name": name, "namespace": "build" });
        let data: Value = data.collect();
        self.create(
            &json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data }),
        )
        .unwrap();
    }

    /// The builds in the present Pod's home.
    pub(crate) fn home(&mut self) -> &mut sidecar::Builds {
        let uid = self.pod()["metadata"]["uid"].as_str().unwrap().to_owned();
        self.sidecar.homes.entry(uid).or_default()
    }

    pub(crate) fn remove(&mut self, kind: &str, name: &str) {
        self.objects.remove(&(kind.into(), name.into())).unwrap();
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        let snapshot = Snapshot::from_objects(self.objects()).with_time(self.clock);
        let mut snapshot = snapshot
            .with_answer(Question::RunningBuilds, Answer::Output(self.running_builds.to_string()));
        for (question, answer) in &self.outcomes {
            snapshot = snapshot.with_answer(*question, answer.clone());
        }
        match self.plugin_list() {
            Some(list) => snapshot.with_plugins(&Source::new("plugins", list.to_string())),
            None => snapshot,
        }
    }

    /// With what a Jenkins that is locked says of itself, and `changes` to that.
    pub(crate) fn inspected(&self, changes: &str) -> Snapshot {
        let usual =
            "{isOpenByAccident: false, hasLocalAccounts: true, tokens: [], seedAgent: online}";
        let answer = merged(&merged(&self.plugin_list().unwrap(), &yaml(usual)), &yaml(changes));
        self.snapshot().with_answer(Question::Inspection, Answer::Output(answer.to_string()))
    }

    pub(crate) fn plan(&self, resource: &Value) -> Plan {
        controlled(resource, &self.snapshot())
    }

    /// Plans and executes, again while steps report back, then lets time pass.
    pub(crate) fn reconcile(&mut self, resource: &Value) -> Plan {
        let mut plan = self.plan(resource);
        if let Some(message) = self.refusal.filter(|_| plan.pod.decision == Decision::Recreate) {
            plan = controlled(resource, &refused(self.snapshot(), "Forbidden", message));
        }
        let (mut steps, mut known) = (plan.steps.clone(), self.outcomes.len());
        loop {
            self.execute(&steps).expect("a fresh plan has no conflicts");
            if std::mem::replace(&mut known, self.outcomes.len()) == known {
                break;
            }
            assert!(known < 12, "the round does not end: {:#?}", self.outcomes);
            steps = self.plan(resource).steps;
        }
        self.tick();
        plan
    }

    /// Reconciles until a plan has no steps, and returns that plan.
    pub(crate) fn settle(&mut self, resource: &Value) -> Plan {
        const MOST_ROUNDS: usize = 25;
        for _ in 0..MOST_ROUNDS {
            let before = self.objects.clone();
            let plan = self.reconcile(resource);
            if plan.steps.is_empty() && self.objects == before {
                return plan;
            }
        }
        panic!("not settled after {MOST_ROUNDS} rounds: {:#?}", super::steps(&self.plan(resource)));
    }

    /// Executes steps up to the first that says to plan again.
    pub(crate) fn execute(&mut self, steps: &[Step]) -> Result<(), Conflict> {
        for step in steps {
            let key = (step.kind.clone(), step.name.clone());
            self.steps_executed += usize::from(!matches!(step.action, Action::Wait));
            match &step.action {
                Action::Wait | Action::VerifyPlugins { .. } => break,
                Action::DryRun { .. }
                | Action::RecordEvent { .. }
                | Action::CancelQuietDown { .. } => {}
                Action::Create { object, server_side: true, .. } | Action::Apply { object, .. } => {
                    self.apply(object)?
                }
                Action::Create { object, generate, .. } => {
                    self.create(&self.with_generated(object, generate))?
                }
                Action::Patch { patch, generate, .. } => {
                    self.patch(&key, &self.with_generated(patch, generate))?
                }
                Action::MintToken { patch, .. } => {
                    self.patch(&key, &self.with_generated(patch, &["token".into()]))?
                }
                Action::WriteStatus { status, .. } => {
                    self.patch(&key, &json!({ "status": status }))?
                }
                Action::Delete { uid, .. } => self.delete(&key, uid.as_deref())?,
                Action::RunScript { key, script, .. } => {
                    self.groovy_run.push(script.to_groovy());
                    self.scripts_run.extend(key.split(", ").map(str::to_owned));
                    if let Some(question) = step.asks {
                        self.outcomes.push((question, Answer::Output("agent-secret".into())));
                        break;
                    }
                }
                Action::Exec { uid, container, command, .. } => {
                    self.commands_run.push(format!("{container} {command:?}"));
                    self.objects
                        .get(&key)
                        .filter(|pod| pod["metadata"]["uid"] == *uid)
                        .ok_or(Conflict)?;
                    let answer =
                        self.sidecar.run(uid, command).map_or_else(Answer::Failure, Answer::Output);
                    self.outcomes.push((step.asks.unwrap(), answer));
                    break;
                }
                Action::Send { destination, delivery, .. } => {
                    self.sent.push((format!("{destination}: {}", step.reason), delivery.clone()))
                }
                other => panic!("the fake cluster cannot {other:?}"),
            }
        }
        Ok(())
    }

    fn with_generated(&self, object: &Value, keys: &[String]) -> Value {
        let mut object = object.clone();
        for key in keys {
            object["data"][key] = BASE64_STANDARD.encode(format!("secret{}", self.serial)).into();
        }
        object
    }

    fn plugin_list(&self) -> Option<Value> {
        let is_up = |pod: &&Value| {
            pod["status"]["phase"] == "Running" && pod["metadata"]["deletionTimestamp"].is_null()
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

fn key_of(object: &Value) -> (String, String) {
    (object["kind"].as_str().unwrap().to_owned(), json::name(object).to_owned())
}
