//! A cluster and a Jenkins in memory, which the core's own driver reconciles.
//!
//! It is quick enough for property tests. What it assumes of the API server is checked against a
//! real one in `cluster`.

mod api;
mod backend;
mod controllers;
mod jenkins;
mod sidecar;

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use jenkube::reconcile::{self, Answer, Delivery, Error, Event, Goal, Question, Round};
use jenkube::{Action, Options, Plan, Snapshot, Source, Step};
use serde_json::{Value, json};

pub(crate) use self::backend::{Fault, Simulator, drive};
use self::sidecar::Sidecar;
use super::json::{self, merged, yaml};
use super::mutators::Mutator;
use super::{controlled, oracle, source};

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
    /// The names of the Events.
    pub(crate) events: BTreeSet<String>,
    /// The UID of the Pod that was told to start no builds.
    quiet_pod: Option<String>,
    /// Whether the present round has changed anything.
    has_written: bool,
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
        let builds = Answer::Output(self.running_builds.to_string());
        let snapshot = snapshot.with_answer(Question::RunningBuilds, builds);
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

    /// One round of the driver. Returns its last plan, or `None` if the driver was killed.
    pub(crate) fn try_round(
        &mut self,
        goal: Goal,
        resource: &Value,
        fault: Fault,
    ) -> Option<Result<Plan, Error>> {
        let sources = source(resource);
        let target = reconcile::targets(&sources, &Options::default()).targets.remove(0);
        let mut done = Vec::new();
        let simulator = Simulator::new(self, fault);
        let record = |plan: &Plan| {
            oracle::record(plan);
            true
        };
        let mut round = Round::new(&simulator, &target, goal);
        let result = drive(round.run(record, |_, step| done.push(step.clone())));
        done.iter().for_each(|step| self.note(step));
        result.map(|result| Ok(result?.plan))
    }

    pub(crate) fn round(&mut self, goal: Goal, resource: &Value) -> Plan {
        self.try_round(goal, resource, Fault::default()).unwrap().unwrap()
    }

    /// A round in which the driver is killed after so many steps.
    pub(crate) fn stop_after(&mut self, steps: usize, resource: &Value) {
        let fault = Fault { steps_left: Some(steps), ..Fault::default() };
        self.try_round(Goal::Control, resource, fault).transpose().unwrap();
    }

    /// A plan that was made from `stale` objects. It may fail at any step.
    pub(crate) fn run_stale_plan(&mut self, stale: Vec<Value>, resource: &Value) {
        let fault = Fault { stale_objects: Some(stale), ..Fault::default() };
        self.try_round(Goal::Control, resource, fault);
    }

    /// The controller's reconcile of the stored resource. Returns the restarts that it counted.
    pub(crate) fn control(&mut self, fault: Fault) -> usize {
        let mut restarts = 0;
        let count = |event: Event<'_>| restarts += usize::from(matches!(event, Event::Restart(_)));
        let is_stale = fault.stale_objects.is_some();
        let simulator = Simulator::new(self, fault);
        let result =
            drive(reconcile::control(&simulator, "build", "ci", &Options::default(), count));
        assert!(is_stale || !matches!(result, Some(Err(_))), "{result:?}");
        restarts
    }

    fn note(&mut self, step: &Step) {
        match &step.action {
            Action::RunScript { key, .. } => {
                self.scripts_run.extend(key.split(", ").map(str::to_owned))
            }
            Action::Send { destination, delivery, .. } => {
                self.sent.push((format!("{destination}: {}", step.reason), delivery.clone()))
            }
            _ => {}
        }
    }

    /// One round, and then time passes. Returns the plan with which the round began.
    pub(crate) fn reconcile(&mut self, resource: &Value) -> Plan {
        let first = self.plan(resource);
        self.round(Goal::Control, resource);
        self.tick();
        first
    }

    /// Reconciles until a plan has no steps, and returns that plan.
    pub(crate) fn settle(&mut self, resource: &Value) -> Plan {
        const MOST_ROUNDS: usize = 25;
        for _ in 0..MOST_ROUNDS {
            let before = self.serial;
            let plan = self.round(Goal::Control, resource);
            self.tick();
            if plan.steps.is_empty() && self.serial == before {
                return plan;
            }
        }
        panic!("not settled after {MOST_ROUNDS} rounds: {:#?}", super::steps(&self.plan(resource)));
    }
}

fn key_of(object: &Value) -> (String, String) {
    (object["kind"].as_str().unwrap().to_owned(), json::name(object).to_owned())
}
