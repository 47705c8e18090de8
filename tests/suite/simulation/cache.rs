//! The controller with a cache whose watches lag, overtake each other and start over.

use std::collections::{BTreeMap, VecDeque};

use jenkube::Options;
use jenkube::reconcile::{self, Cache, Change, Check, Event, Watch, watches};
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::Value;

use super::backups::evict;
use super::strategies::{Spec, mutators, spec};
use super::{config, outcome};
use crate::backups::with_sidecar;
use crate::support::fake_cluster::{FakeCluster, Fault, Simulator, drive};
use crate::support::json::name;
use crate::support::{by_default, edited};

/// One watch, with the events that the cache has yet to get.
struct Stream {
    watch: Watch,
    /// The objects as of its last event, by name.
    known: BTreeMap<String, String>,
    /// Each with whether the object was deleted.
    pending: VecDeque<(String, bool)>,
    /// Whether it has delivered events out of order since its last list.
    is_jumbled: bool,
}

struct Controller {
    cluster: FakeCluster,
    cache: Cache,
    streams: Vec<Stream>,
    is_woken: bool,
    live_reconciles: usize,
}

impl Controller {
    fn start(cluster: FakeCluster) -> Self {
        let all = [Watch::resources()].into_iter().chain(watches());
        let streams = all.map(|watch| Stream {
            watch,
            known: BTreeMap::new(),
            pending: VecDeque::new(),
            is_jumbled: false,
        });
        let cache = Cache::new(None, Options::default());
        let mut this = Self {
            cluster,
            cache,
            streams: streams.collect(),
            is_woken: false,
            live_reconciles: 0,
        };
        (0..this.streams.len()).for_each(|index| this.relist(index));
        this
    }

    fn apply(&mut self, index: usize, change: Change<'_>) {
        self.is_woken |= !self.cache.apply(&self.streams[index].watch, change).is_empty();
    }

    /// Turns what has changed in the cluster into pending events.
    fn record(&mut self) {
        let objects = self.cluster.objects();
        for Stream { watch, known, pending, .. } in &mut self.streams {
            let is_watched = |it: &&Value| {
                it["kind"] == watch.kind
                    && (watch.labels.is_empty()
                        || it["metadata"]["labels"]["jenkins-cr"].is_string())
            };
            let present =
                objects.iter().filter(is_watched).map(|it| (name(it).to_owned(), it.to_string()));
            let before = std::mem::replace(known, present.collect());
            pending.extend(
                before
                    .iter()
                    .filter(|(name, _)| !known.contains_key(*name))
                    .map(|(_, it)| (it.clone(), true)),
            );
            pending.extend(
                known
                    .iter()
                    .filter(|(name, it)| before.get(*name) != Some(it))
                    .map(|(_, it)| (it.clone(), false)),
            );
        }
    }

    fn deliver(&mut self, index: usize, (object, is_deleted): &(String, bool)) {
        self.apply(
            index,
            if *is_deleted { Change::Deleted(object) } else { Change::Stored(object) },
        );
    }

    /// The watch expires, and its pending events are lost.
    fn relist(&mut self, index: usize) {
        self.record();
        self.streams[index].pending.clear();
        self.streams[index].is_jumbled = false;
        // The simulator is no OpenShift.
        if self.streams[index].watch.kind == "Route" {
            return self.apply(index, Change::NotServed);
        }
        self.apply(index, Change::ListStarted);
        for object in self.streams[index].known.clone().values() {
            self.apply(index, Change::Stored(object));
        }
        self.apply(index, Change::ListDone);
    }

    fn catch_up(&mut self) {
        self.record();
        for index in 0..self.streams.len() {
            while let Some(event) = self.streams[index].pending.pop_front() {
                self.deliver(index, &event);
            }
        }
    }

    fn reconcile(&mut self) -> Check {
        self.is_woken = false;
        let now = self.cluster.clock;
        let check = self.cache.check("build", "ci", now, |_| {});
        if let Check::ReadLive(in_order) = check.clone() {
            self.live_reconciles += 1;
            let learn = |event: Event<'_>| {
                if let Event::Observed(objects) = event {
                    self.cache.learn("build", "ci", objects, now);
                }
            };
            let simulator = Simulator::new(&mut self.cluster, Fault::default());
            drive(reconcile::control(
                &simulator,
                "build",
                "ci",
                &Options::default(),
                in_order,
                learn,
            ))
            .unwrap()
            .unwrap();
        }
        self.cluster.tick();
        self.record();
        check
    }

    /// Until the cache finds nothing to do, and nothing more happens.
    fn settle(&mut self) {
        for _ in 0..40 {
            self.catch_up();
            let before = self.cluster.objects();
            if matches!(self.reconcile(), Check::Idle(_)) && self.cluster.objects() == before {
                return;
            }
        }
        panic!("the cache never finds that there is nothing to do");
    }
}

fn settled(resource: &Value, mut cluster: FakeCluster) -> Controller {
    cluster.create(resource).unwrap();
    let mut controller = Controller::start(cluster);
    controller.settle();
    controller
}

#[derive(Debug, Clone)]
enum Trouble {
    Edit(Spec),
    Evict,
    /// Someone deletes the object with this kind and name.
    Delete(&'static str, &'static str),
    Reconcile,
    AnHourPasses,
    /// One watch gets so many of its events through.
    Deliver(Index, usize),
    /// It does so from the newest to the oldest, and then expires.
    Reverse(Index),
    Relist(Index),
    Forbid(Index),
    Restart,
}

fn trouble() -> impl Strategy<Value = Trouble> {
    prop_oneof![
        2 => spec().prop_map(Trouble::Edit),
        1 => Just(Trouble::Evict),
        1 => Just(Trouble::Delete("Service", "jenkins-operator-http-ci")),
        1 => Just(Trouble::Delete("ConfigMap", "jenkins-operator-scripts-ci")),
        1 => Just(Trouble::Delete("RoleBinding", "jenkins-operator-ci")),
        8 => Just(Trouble::Reconcile),
        1 => Just(Trouble::AnHourPasses),
        12 => (any::<Index>(), 1..4_usize).prop_map(|(index, count)| Trouble::Deliver(index, count)),
        2 => any::<Index>().prop_map(Trouble::Reverse),
        2 => any::<Index>().prop_map(Trouble::Relist),
        1 => any::<Index>().prop_map(Trouble::Forbid),
        1 => Just(Trouble::Restart),
    ]
}

/// Reconciles, and holds the result to that of a controller with no cache. A stale cache may only
/// put off the upkeep of an object around the Pod.
fn reconcile_and_compare(controller: &mut Controller) -> Result<(), TestCaseError> {
    let mut expected = controller.cluster.clone();
    let before = outcome(&expected);
    let is_current = controller.streams.iter().all(|it| it.pending.is_empty() && !it.is_jumbled);
    if matches!(controller.reconcile(), Check::ReadLive(_)) {
        expected.control(Fault::default());
    }
    expected.tick();
    let (found, wanted) = (outcome(&controller.cluster), outcome(&expected));
    let put_off: Vec<_> = found
        .keys()
        .chain(wanted.keys())
        .filter(|key| found.get(*key) != wanted.get(*key))
        .collect();
    for key in &put_off {
        let is_upkeep =
            key.starts_with("Service ") || key.contains("-scripts-") || key.contains("Role");
        prop_assert!(is_upkeep && !is_current, "{key} differs");
        prop_assert_eq!(found.get(*key), before.get(*key), "{} was written from stale data", key);
    }
    prop_assert_eq!(controller.cluster.pods_created, expected.pods_created);
    prop_assert!(
        !put_off.is_empty() || controller.cluster.objects() == expected.objects(),
        "a write followed from stale data"
    );
    Ok(())
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn no_write_follows_from_stale_data_and_no_change_is_missed(
        mut spec in spec(), mutators in mutators(), has_backups: bool,
        troubles in prop::collection::vec(trouble(), 0..40),
    ) {
        let resource = |spec: &Spec| if has_backups { with_sidecar(&spec.resource()) } else { spec.resource() };
        let mut controller = settled(&resource(&spec), FakeCluster::with(mutators.clone()));
        let mut pods_allowed = 1;
        for trouble in troubles {
            controller.record();
            let count = controller.streams.len();
            let busy: Vec<_> = (0..count).filter(|it| !controller.streams[*it].pending.is_empty()).collect();
            match trouble {
                Trouble::Edit(next) => {
                    pods_allowed += usize::from(!next.has_the_pod_of(&spec));
                    controller.cluster.edit(&resource(&next));
                    spec = next;
                }
                Trouble::Evict => {
                    pods_allowed += 1;
                    evict(&mut controller.cluster);
                }
                Trouble::Delete(kind, which) => {
                    if controller.cluster.objects().iter().any(|it| it["kind"] == kind && name(it) == which) {
                        controller.cluster.remove(kind, which);
                    }
                }
                Trouble::AnHourPasses => controller.cluster.clock += 3600,
                Trouble::Reconcile => reconcile_and_compare(&mut controller)?,
                Trouble::Deliver(..) | Trouble::Reverse(_) if busy.is_empty() => {}
                Trouble::Deliver(index, most) => {
                    let index = *index.get(&busy);
                    for _ in 0..most.min(controller.streams[index].pending.len()) {
                        let event = controller.streams[index].pending.pop_front().unwrap();
                        controller.deliver(index, &event);
                    }
                }
                Trouble::Reverse(index) => {
                    let index = *index.get(&busy);
                    controller.streams[index].is_jumbled = true;
                    while let Some(event) = controller.streams[index].pending.pop_back() {
                        controller.deliver(index, &event);
                    }
                    reconcile_and_compare(&mut controller)?;
                    controller.relist(index);
                }
                Trouble::Relist(index) => controller.relist(index.index(count)),
                Trouble::Forbid(index) => {
                    controller.apply(index.index(count), Change::Unreadable);
                    reconcile_and_compare(&mut controller)?;
                    controller.relist(index.index(count));
                }
                Trouble::Restart => controller = Controller::start(controller.cluster),
            }
        }
        controller.settle();
        prop_assert!(controller.cluster.pods_created <= pods_allowed);
        let fresh = settled(&resource(&spec), FakeCluster::with(mutators));
        prop_assert_eq!(outcome(&controller.cluster), outcome(&fresh.cluster));
        let idle = controller.cluster.objects();
        controller.cluster.control(Fault::default());
        prop_assert!(controller.cluster.objects() == idle, "the cache hid something to do");
    }
}

#[test]
fn a_settled_jenkins_is_read_live_only_once_a_day() {
    let mut controller =
        Controller::start(settled(&by_default(""), FakeCluster::with(vec![])).cluster);
    let mut live_after = |hours: i64| {
        controller.cluster.clock += hours * 3600;
        controller.settle();
        controller.live_reconciles
    };
    assert_eq!([0, 11, 13, 11].map(&mut live_after), [0, 0, 1, 1]);
}

#[test]
fn what_the_cache_finds_in_order_is_read_again_only_for_a_restart() {
    let plain = by_default("");
    let controller = settled(&plain, FakeCluster::with(vec![]));
    let queries_for = |edit: &str, has_cache: bool| {
        let mut cluster = controller.cluster.clone();
        cluster.edit(&edited(&plain, edit));
        cluster.queries_answered = 0;
        if !has_cache {
            cluster.control(Fault::default());
            return cluster.queries_answered;
        }
        let mut cached = Controller::start(cluster);
        cached.reconcile();
        cached.cluster.queries_answered
    };
    let annotation = "service: {annotations: {a: b}}";
    assert!(queries_for(annotation, true) * 2 < queries_for(annotation, false));
    let restart = "master: {nodeSelector: {a: b}}";
    assert_eq!(queries_for(restart, true), queries_for(restart, false));
}

#[test]
fn an_object_that_was_read_live_and_is_gone_is_made_again() {
    let mut controller = settled(&by_default(""), FakeCluster::with(vec![]));
    controller.cluster.edit(&by_default("service: {annotations: {a: b}}"));
    controller.catch_up();
    // The cached list of Services still has it.
    controller.cluster.remove("Service", "jenkins-operator-http-ci");
    controller.reconcile();
    let service = controller.cluster.object("Service", "jenkins-operator-http-ci");
    assert_eq!(service["metadata"]["annotations"]["a"], "b");
}

#[test]
fn an_extra_ingress_is_left_alone_while_it_is_in_order_and_mended_when_it_is_not() {
    let spec = by_default("extraIngresses: [{name: hooks, host: hooks.example.com}]");
    let mut controller = settled(&spec, FakeCluster::with(vec![]));
    let before = controller.cluster.objects();
    controller.cache.note_failure("build", "ci");
    assert!(matches!(controller.reconcile(), Check::ReadLive(it) if it != Default::default()));
    assert!(controller.cluster.objects() == before);
    controller.cluster.remove("Ingress", "hooks");
    controller.settle();
    let ingress = controller.cluster.object("Ingress", "hooks");
    assert_eq!(ingress["spec"]["rules"][0]["host"], "hooks.example.com");
}

#[test]
fn a_reconcile_that_reads_again_keeps_its_lock() {
    let mut controller = settled(&with_sidecar(&by_default("")), FakeCluster::with(vec![]));
    let before = controller.cluster.sidecar.completed.len();
    // The cluster is read again after a backup.
    controller.cluster.clock += 7200;
    controller.reconcile();
    assert_eq!(controller.cluster.sidecar.completed.len(), before + 1);
    assert!(controller.cluster.objects().iter().all(|it| name(it) != "jenkube-lock-ci"));
}

#[test]
fn a_deployments_pod_is_never_taken_from_the_cache() {
    let mut controller = settled(&by_default("workload: Deployment"), FakeCluster::with(vec![]));
    let pod = controller.cluster.pod().to_string();
    let pods = controller.streams.iter().position(|it| it.watch.kind == "Pod").unwrap();
    controller.deliver(pods, &(pod, true));
    let before = controller.cluster.objects();
    assert!(matches!(controller.reconcile(), Check::ReadLive(_)));
    assert!(controller.cluster.objects() == before);
}

#[test]
fn a_failure_is_tried_again_without_reading_everything() {
    let mut controller = settled(&by_default(""), FakeCluster::with(vec![]));
    controller.cache.note_failure("build", "ci");
    assert!(matches!(controller.reconcile(), Check::ReadLive(it) if it != Default::default()));
    assert!(matches!(controller.reconcile(), Check::Idle(_)));
}

#[test]
fn what_the_operator_has_run_is_always_read_whole() {
    let mut cluster = settled(&by_default(""), FakeCluster::with(vec![])).cluster;
    cluster.remove("Service", "jenkins-operator-http-ci");
    let whole = Check::ReadLive(Default::default());
    assert_ne!(Controller::start(cluster.clone()).reconcile(), whole);
    cluster.object("Jenkins", "ci")["status"]["operatorVersion"] = "v0.8.1".into();
    assert_eq!(Controller::start(cluster).reconcile(), whole);
}

#[test]
fn a_restart_that_the_cache_did_not_foresee_is_planned_from_all_objects() {
    let with_a_bare_pod = by_default("workload: Pod");
    let mut controller = settled(&with_a_bare_pod, FakeCluster::with(vec![]));
    controller.cluster.remove("Service", "jenkins-operator-http-ci");
    controller.catch_up();
    // The watches have yet to report these.
    controller.cluster.remove("ConfigMap", "jenkins-operator-scripts-ci");
    controller.cluster.remove("Pod", "jenkins-ci");
    controller.reconcile();
    let objects = controller.cluster.objects();
    for wanted in ["jenkins-operator-http-ci", "jenkins-operator-scripts-ci", "jenkins-ci"] {
        assert!(objects.iter().any(|it| name(it) == wanted), "{wanted}");
    }
}

#[test]
fn a_relist_wakes_a_jenkins_only_if_one_of_its_objects_has_changed() {
    let mut controller = settled(&by_default(""), FakeCluster::with(vec![]));
    let mut wakes = |change: fn(&mut FakeCluster)| {
        change(&mut controller.cluster);
        (0..controller.streams.len()).for_each(|index| controller.relist(index));
        std::mem::take(&mut controller.is_woken)
    };
    assert!(!wakes(|_| {}));
    assert!(!wakes(|cluster| cluster.add_secret("unrelated", &[])));
    assert!(wakes(|cluster| cluster.remove("Service", "jenkins-operator-http-ci")));
}

#[test]
fn what_changed_while_no_controller_ran_is_asked_of_jenkins() {
    let changes: [fn(&mut FakeCluster); 3] = [
        |cluster| {
            cluster.object("Secret", "jenkins-operator-credentials-ci")["metadata"]["resourceVersion"] =
                "1".into()
        },
        |cluster| cluster.pod()["status"]["containerStatuses"][0]["restartCount"] = 1.into(),
        |cluster| cluster.add_config_map("jenkube-lock-ci", "{holder: controller}"),
    ];
    for change in changes {
        let mut cluster = settled(&by_default(""), FakeCluster::with(vec![])).cluster;
        change(&mut cluster);
        assert!(matches!(Controller::start(cluster).reconcile(), Check::ReadLive(_)));
    }
}

#[test]
fn a_secret_is_held_only_while_a_jenkins_names_it() {
    let without = by_default("");
    let with = edited(&without, "groovyScripts: {secret: {name: theirs}, inline: {a.groovy: a}}");
    let mut cluster = FakeCluster::with(vec![]);
    cluster.add_secret("theirs", &[("key", "value")]);
    let mut controller = settled(&without, cluster);
    for (resource, is_held) in [(&without, false), (&with, true), (&without, false)] {
        controller.cluster.edit(resource);
        controller.settle();
        assert_eq!(controller.cache.holds("Secret", "build", "theirs"), is_held);
    }
    let credentials = "jenkins-operator-credentials-ci";
    assert!(controller.cache.holds("Secret", "build", credentials));
    controller.cluster.remove("Jenkins", "ci");
    controller.catch_up();
    assert!(!controller.cache.holds("Secret", "build", credentials));
}

#[test]
fn an_edit_between_the_reads_and_the_status_stops_the_round() {
    let with =
        |script: &str| by_default(&format!("groovyScripts: {{inline: {{a.groovy: {script}}}}}"));
    let mut cluster = settled(&with("first"), FakeCluster::with(vec![])).cluster;
    // As after a kill: the script is due, and the status does not say so yet.
    cluster.remove("ConfigMap", "jenkube-state-ci");
    let stale_objects = Some(cluster.objects());
    cluster.edit(&with("second"));
    let simulator = Simulator::new(&mut cluster, Fault { stale_objects, ..Fault::default() });
    let ended = drive(reconcile::control(
        &simulator,
        "build",
        "ci",
        &Options::default(),
        Default::default(),
        |_| {},
    ));
    assert!(ended.unwrap().unwrap_err().to_string().contains("has changed"));
    assert!(cluster.objects().iter().all(|it| name(it) != "jenkube-state-ci"));
}

#[test]
fn a_slow_step_goes_on_while_the_lock_is_renewed() {
    let mut cluster = settled(&by_default(""), FakeCluster::with(vec![])).cluster;
    cluster.edit(&by_default("groovyScripts: {inline: {a.groovy: a}}"));
    let simulator =
        Simulator::new(&mut cluster, Fault { has_slow_scripts: true, ..Fault::default() });
    let options = Options::default();
    let mut work = Box::pin(reconcile::control(
        &simulator,
        "build",
        "ci",
        &options,
        Default::default(),
        |_| {},
    ));
    let ended = (0..1000).find_map(|_| drive(work.as_mut()));
    ended.expect("the renewal and the script wait for each other").unwrap();
    drop(work);
    assert!(cluster.object("Jenkins", "ci")["status"].to_string().contains("a.groovy"));
}
