//! A cluster and a Jenkins in memory, which the core's own driver reconciles.
//!
//! It is quick enough for property tests. What it assumes of the API server is checked against a
//! real one in `cluster`.

mod api;
mod backend;
mod controllers;
mod jenkins;
mod shell;
mod sidecar;
mod volumes;
mod way_back;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use jenkube::reconcile::{
    self, Answer, Consent, Convergence, Delivery, Error, Event, Flags, Goal, Outcome, Progress,
    Question, Round,
};
use jenkube::{Action, Options, Plan, Snapshot, Source, Step};
use serde_json::{Value, json};

pub(crate) use self::backend::{Fault, Simulator, drive};
pub(crate) use self::controllers::Cascade;
use self::jenkins::ACCOUNT;
use self::shell::Folder;
pub(crate) use self::sidecar::Builds;
use self::sidecar::Sidecar;
pub(crate) use self::volumes::{View, claim_of, is_jenkins_pod, volume_of};
use super::json::{self, merged, yaml};
use super::mutators::Mutator;
use super::{controlled, oracle, source};

#[derive(Clone, Default)]
pub(crate) struct FakeCluster {
    objects: BTreeMap<(String, String), Value>,
    pub(crate) mutators: Vec<Mutator>,
    /// Plugins that Jenkins downloads but never loads.
    pub(crate) broken_plugins: Vec<&'static str>,
    /// An image that passes its rehearsal, and exits on the real home.
    pub(crate) failing_image: Option<&'static str>,
    /// The builds in the latest backup of `persistence.backup`.
    pub(crate) restic: Option<Builds>,
    /// Admission's message, if it refuses every Pod.
    pub(crate) refusal: Option<&'static str>,
    pub(crate) running_builds: usize,
    /// How long the controller waits after its last reconcile, unless a watch reports something.
    pub(crate) last_pause: Option<Duration>,
    pub(crate) clock: i64,
    pub(crate) pods_created: usize,
    pub(crate) steps_executed: usize,
    pub(crate) queries_answered: usize,
    /// The kind and UID of everything that a step deleted.
    pub(crate) deleted: Vec<(String, Value)>,
    pub(crate) scripts_run: Vec<String>,
    pub(crate) groovy_run: Vec<String>,
    pub(crate) commands_run: Vec<String>,
    /// The text of each of jenkube's own shell scripts that has run through exec.
    pub(crate) shell_scripts: BTreeSet<String>,
    /// Each notification, as "destination: headline".
    pub(crate) sent: Vec<(String, Delivery)>,
    pub(crate) sidecar: Sidecar,
    /// Why each pass of a copy fails, if it does.
    pub(crate) copy_failure: Option<&'static str>,
    /// Whether a claim without a StorageClass stays unbound.
    pub(crate) lacks_default_class: bool,
    /// Whether a quota refuses a Pod beside Jenkins'.
    pub(crate) has_room_for_one_pod: bool,
    /// Whether the API server answers the dry run of such a Pod with 500.
    pub(crate) fails_for_helpers: bool,
    /// What Jenkins answers when it is asked for a key that it does not know.
    pub(crate) unknown_key: Option<&'static str>,
    pub(crate) is_jenkins_unreachable: bool,
    /// What Jenkins says of its disk and its queue.
    pub(crate) vitals: Value,
    /// Whether someone has turned security off in Jenkins.
    pub(crate) is_open: bool,
    /// How often Jenkins has been asked with a single request.
    pub(crate) questions: usize,
    /// Another namespace, and its objects. They can only be read.
    pub(crate) other_namespace: Option<(&'static str, Vec<Value>)>,
    /// Whether each pass of a copy goes on for ever.
    pub(crate) has_hanging_volume: bool,
    /// The name of an object for which each write gets 404.
    pub(crate) lost_object: Option<&'static str>,
    /// The name of an object for which admission undoes each write.
    pub(crate) frozen_object: Option<&'static str>,
    pub(crate) rehearsals: usize,
    /// Those of `apply`.
    pub(crate) flags: Flags,
    /// The UIDs of the rehearsals that have got their plugins.
    seeded: BTreeSet<String>,
    /// By the same keys as the sidecar's homes.
    pub(crate) folders: BTreeMap<String, Folder>,
    /// Whether the start scripts are of a release that gave a home no identity.
    pub(crate) has_earlier_scripts: bool,
    /// How many passes of a copy have paused Jenkins.
    pub(crate) pauses: usize,
    /// By name.
    pub(crate) events: BTreeMap<String, Value>,
    /// The UID of the Pod that was told to start no builds.
    quiet_pod: Option<String>,
    /// The API tokens that Jenkins has minted: the user and the value, by UUID.
    tokens: BTreeMap<String, (String, String)>,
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

    pub(crate) fn each(&self) -> impl Iterator<Item = &Value> {
        self.objects.values()
    }

    pub(crate) fn object(&mut self, kind: &str, name: &str) -> &mut Value {
        self.objects
            .get_mut(&(kind.into(), name.into()))
            .unwrap_or_else(|| panic!("no {kind} {name}"))
    }

    pub(crate) fn pod(&mut self) -> &mut Value {
        self.objects.values_mut().find(|object| is_jenkins_pod(object)).expect("no Pod")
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

    pub(crate) fn add_config_map(&mut self, name: &str, data: &str) {
        self.add(&format!("{{kind: ConfigMap, metadata: {{name: {name}}}, data: {data}}}"));
    }

    pub(crate) fn add_claim(&mut self, name: &str) {
        self.add(&format!("{{kind: PersistentVolumeClaim, metadata: {{name: {name}}}}}"));
    }

    /// Stores an object that is somebody else's.
    pub(crate) fn add(&mut self, object: &str) {
        let usual = yaml("{apiVersion: v1, metadata: {namespace: build}}");
        self.create(&merged(&usual, &yaml(object))).unwrap();
    }

    /// Stores each Secret, ConfigMap and claim that `resource` names, with every key that it names.
    pub(crate) fn add_references(&mut self, resource: &Value) {
        let keys = json::pointers(resource)
            .into_iter()
            .filter(|it| it.ends_with("/key") || it.ends_with("Key"));
        let keys = keys.filter_map(|pointer| resource.pointer(&pointer)?.as_str());
        let data: Value = keys.map(|key| (key, "")).collect();
        for query in super::queries(resource) {
            let is_data = ["Secret", "ConfigMap", "PersistentVolumeClaim"].contains(&&*query.kind);
            let is_users = |name: &String| !name.starts_with("jenk") && !name.starts_with("seed-");
            if let Some(name) = query.name.filter(|name| is_data && is_users(name)) {
                let metadata =
                    json!({ "name": name, "namespace": resource["metadata"]["namespace"] });
                self.add(
                    &json!({ "kind": query.kind, "metadata": metadata, "data": data }).to_string(),
                );
            }
        }
    }

    pub(crate) fn remove(&mut self, kind: &str, name: &str) {
        let object = self.objects.remove(&(kind.into(), name.into())).unwrap();
        self.wipe(&object);
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        let snapshot = Snapshot::from_objects(self.objects()).with_time(self.clock);
        let builds = Answer::Output(self.running_builds.to_string());
        let snapshot = snapshot.with_answer(Question::RunningBuilds, builds);
        let snapshot =
            snapshot.with_answer(Question::AgentDryRun(0), Answer::Output(String::new()));
        match self.plugin_list() {
            Some(list) => snapshot.with_plugins(&Source::new("plugins", list.to_string())),
            None => snapshot,
        }
    }

    /// With what a Jenkins that is locked says of itself, and `changes` to that.
    pub(crate) fn inspected(&self, changes: &str) -> Snapshot {
        let answer = merged(&self.jenkins().unwrap().inspection(ACCOUNT), &yaml(changes));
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
        let result = drive(round.run(record, |_, progress| {
            if let Progress::Step(step) = progress {
                done.push(step.clone())
            }
        }));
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

    /// `jenkube apply`. Returns `None` if it was killed.
    pub(crate) fn try_apply(
        &mut self,
        resource: &Value,
        consent: Consent,
        fault: Fault,
    ) -> Option<Result<Outcome, Error>> {
        let sources = source(resource);
        let target = reconcile::targets(&sources, &Options::default()).targets.remove(0);
        let goal = Goal::Apply(self.flags);
        let simulator = Simulator::new(self, fault);
        let mut convergence = Convergence::new(&simulator, &target, goal);
        convergence.consent = consent;
        drive(convergence.run(Duration::MAX, |_| {}))
    }

    /// `jenkube apply --yes`. Returns its error, or an empty text.
    pub(crate) fn apply_all(&mut self, resource: &Value) -> String {
        let outcome = self.try_apply(resource, Consent::All, Fault::default()).unwrap();
        outcome.err().map(|error| error.to_string()).unwrap_or_default()
    }

    /// The controller's reconcile of the stored resource. Returns the restarts that it counted.
    pub(crate) fn control(&mut self, fault: Fault) -> usize {
        self.control_as(&controller(0), fault)
    }

    pub(crate) fn control_as(&mut self, controller: &reconcile::Controller, fault: Fault) -> usize {
        let resource = self.each().find(|it| it["kind"] == "Jenkins");
        let namespace = resource.and_then(|it| it["metadata"]["namespace"].as_str());
        let namespace = namespace.unwrap_or("build").to_owned();
        let mut restarts = 0;
        let count = |event: Event<'_>| restarts += usize::from(matches!(event, Event::Restart(_)));
        let is_stale = fault.stale_objects.is_some();
        let simulator = Simulator::new(self, fault);
        let result = drive(reconcile::control(
            &simulator,
            &namespace,
            "ci",
            controller,
            &mut Default::default(),
            count,
        ));
        assert!(is_stale || !matches!(result, Some(Err(_))), "{result:?}");
        self.last_pause = result.and_then(Result::ok).flatten();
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

/// It allows the one role that the random specs name.
pub(crate) fn controller(most_restarts: usize) -> reconcile::Controller {
    let mut policy = reconcile::ControllerPolicy::default();
    policy.roles.push("ClusterRole/view".into());
    reconcile::Controller::new(policy, most_restarts)
}
