//! The gates of a restart, with a controller and a command at work at once.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::pin::Pin;
use std::time::Duration;

use jenkube::Options;
use jenkube::reconcile::{self, Attempts, Consent, Convergence, Goal, Progress};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::rehearsing::{FATAL, GOOD, leftovers};
use crate::support::fake_cluster::{FakeCluster, Fault, Simulator, drive, is_jenkins_pod};
use crate::support::json::name;
use crate::support::{by_default, edited, source};

const WINDOW: &str = "lifecycle: {maintenanceWindows: [{start: '02:00', end: '03:00'}]}";
const SIDECAR: &str = "master: {containers: [{name: logs, image: 'logs:1'}]}";
/// The label `edit` of each Pod says which of these it is from. The last is invalid.
const EDITS: [&str; 5] = ["", "", GOOD, FATAL, "master: {priorityClassName: 'Not A Name'}"];
const VALID_EDITS: usize = 4;
const DAY: i64 = 86_400;
const OPENS: i64 = 2 * 3600;
/// The steps of a plan take this long at most, so a stop may follow its decision by so much.
const PLAN_SECONDS: i64 = 30;

#[derive(Debug, Clone)]
enum Event {
    /// Someone edits the resource with kubectl.
    Edit(usize),
    /// A command starts with an edit, on a machine whose clock is wrong by so many seconds.
    Apply(usize, i64),
    /// Each writer takes so many steps, one a second.
    Work(usize),
    KillAll,
    /// The clock goes on to so many seconds after the window opens. No process lives that long.
    GoTo(i64),
    JenkinsIsReady(bool),
    SidecarIsReady(bool),
    QuotaIsFull(bool),
}

fn event() -> impl Strategy<Value = Event> {
    let skew = select(&[0, 25, -25, 7200, -7200][..]);
    prop_oneof![
        2 => (0..EDITS.len()).prop_map(Event::Edit),
        3 => (0..VALID_EDITS, skew).prop_map(|(edit, skew)| Event::Apply(edit, skew)),
        14 => (1..16_usize).prop_map(Event::Work),
        1 => Just(Event::KillAll),
        2 => select(&[-10, 0, 0, 3580, 7200, -7200][..]).prop_map(Event::GoTo),
        3 => any::<bool>().prop_map(Event::JenkinsIsReady),
        2 => any::<bool>().prop_map(Event::SidecarIsReady),
        1 => any::<bool>().prop_map(Event::QuotaIsFull),
    ]
}

/// What a writer has set out to do, and has told its user.
#[derive(Default)]
struct Log {
    edit: usize,
    has_warned_of_no_rehearsal: bool,
}

struct Writer<'a> {
    work: Pin<Box<dyn Future<Output = ()> + 'a>>,
    log: &'a RefCell<Log>,
    clock_skew: i64,
}

impl Log {
    fn note(&mut self, warning: &str) {
        self.has_warned_of_no_rehearsal |= warning.contains("[rehearsal-skipped]");
    }
}

fn with_edit(base: &Value, edit: usize) -> Value {
    edited(&edited(base, EDITS[edit]), &format!("master: {{labels: {{edit: '{edit}'}}}}"))
}

fn edit_of(labels: &Value) -> usize {
    labels["edit"].as_str().unwrap().parse().unwrap()
}

fn controller<'a>(simulator: &'a Simulator<'_>, log: &'a RefCell<Log>) -> Writer<'a> {
    let work = Box::pin(async move {
        let stored = simulator.cluster().object("Jenkins", "ci").clone();
        log.replace(Log { edit: edit_of(&stored["spec"]["master"]["labels"]), ..Log::default() });
        let report = |event: reconcile::Event<'_>| {
            if let reconcile::Event::Warnings(warnings) = event {
                warnings.iter().for_each(|warning| log.borrow_mut().note(warning));
            }
        };
        let attempts = &mut Attempts::default();
        let _ = reconcile::control(simulator, "build", "ci", &Default::default(), attempts, report)
            .await;
    });
    Writer { work, log, clock_skew: 0 }
}

fn command<'a>(
    simulator: &'a Simulator<'_>,
    log: &'a RefCell<Log>,
    spec: Value,
    clock_skew: i64,
) -> Writer<'a> {
    log.replace(Log { edit: edit_of(&spec["spec"]["master"]["labels"]), ..Log::default() });
    let work = Box::pin(async move {
        let sources = source(spec);
        let target = reconcile::targets(&sources, &Options::default()).targets.remove(0);
        let mut convergence = Convergence::new(simulator, &target, Goal::APPLY);
        convergence.consent = Consent::All;
        let report = |progress: Progress<'_>| {
            if let Progress::Problem(problem) = progress {
                log.borrow_mut().note(problem);
            }
        };
        let _ = convergence.run(Duration::MAX, report).await;
    });
    Writer { work, log, clock_skew }
}

/// What the test knows, and the writers have to find out.
#[derive(Default)]
struct Truth {
    /// The Pod whose Jenkins fails its readiness probe, and since when.
    unready: Option<(Value, i64)>,
    /// When Jenkins was last down.
    down_at: i64,
    /// The writer that made the lock.
    lock_owner: Option<usize>,
    /// The edits whose rehearsal has started beside the present Pod.
    rehearsed: BTreeSet<usize>,
}

/// The parts of the cluster that a writer's step may change.
#[derive(PartialEq)]
struct View {
    /// A restart changes this first: the template, or else the Pod.
    workload: Value,
    state: Value,
    lock: Value,
}

impl View {
    fn of(cluster: &FakeCluster) -> Self {
        let named =
            |wanted: &str| cluster.each().find(|it| name(it) == wanted).unwrap_or(&Value::Null);
        let workload = named("jenkins-ci");
        Self {
            workload: json!([
                workload["metadata"]["deletionTimestamp"],
                workload["spec"]["template"]
            ]),
            state: named("jenkube-state-ci")["data"].clone(),
            lock: named("jenkube-lock-ci")["metadata"]["uid"].clone(),
        }
    }
}

impl Truth {
    fn observe(&mut self, cluster: &FakeCluster) {
        let pod = cluster.each().find(|it| is_jenkins_pod(it)).map(|it| &it["metadata"]["uid"]);
        self.unready.take_if(|(uid, _)| Some(&*uid) != pod);
        let has_given_up = self.unready.as_ref().is_some_and(|it| cluster.clock - it.1 >= 300);
        if has_given_up || !cluster.is_serving() || cluster.is_rolling_out() {
            self.down_at = cluster.clock;
        }
        if !cluster.is_serving() {
            self.rehearsed.clear();
        }
        let rehearsal = cluster.each().find(|it| it["kind"] == "Pod" && !is_jenkins_pod(it));
        let running = rehearsal.filter(|pod| pod["status"]["phase"] == "Running");
        self.rehearsed.extend(running.map(|pod| edit_of(&pod["metadata"]["labels"])));
    }

    fn judge(
        &mut self,
        cluster: &FakeCluster,
        before: &View,
        index: usize,
        log: &Log,
    ) -> Result<(), TestCaseError> {
        let after = View::of(cluster);
        if after.lock != before.lock {
            self.lock_owner = (!after.lock.is_null()).then_some(index);
        }
        let has_stopped = after.workload != before.workload;
        let has_written = has_stopped || after.state != before.state;
        prop_assert!(!has_written || self.lock_owner == Some(index), "two writers");
        if !has_stopped || cluster.clock - self.down_at <= PLAN_SECONDS {
            return Ok(());
        }
        let time = cluster.clock % DAY;
        let is_open = (OPENS..OPENS + 3600 + PLAN_SECONDS).contains(&time);
        prop_assert!(is_open, "a restart outside the window, at {time}");
        let has_passed = self.rehearsed.contains(&log.edit) && EDITS[log.edit] != FATAL;
        prop_assert!(has_passed || log.has_warned_of_no_rehearsal, "an unrehearsed restart");
        prop_assert!(log.edit < VALID_EDITS, "a restart for an invalid spec");
        Ok(())
    }
}

fn go_to(cluster: &mut FakeCluster, offset: i64) {
    cluster.clock += DAY - cluster.clock % DAY + OPENS + offset;
}

fn live_through(
    cluster: &mut FakeCluster,
    base: &Value,
    events: Vec<Event>,
) -> Result<(), TestCaseError> {
    let fault = Fault { yields: true, has_own_time: true, ..Fault::default() };
    let simulator = Simulator::new(cluster, fault);
    let logs = [(); 2].map(|()| RefCell::default());
    let mut writers: [Option<Writer<'_>>; 2] = [None, None];
    let mut truth = Truth::default();
    for event in events {
        match event {
            Event::Edit(edit) => simulator.cluster().edit(&with_edit(base, edit)),
            Event::Apply(edit, skew) => {
                writers[1] = Some(command(&simulator, &logs[1], with_edit(base, edit), skew));
            }
            Event::KillAll => writers = [None, None],
            Event::GoTo(offset) => {
                writers = [None, None];
                go_to(&mut simulator.cluster(), offset);
            }
            Event::JenkinsIsReady(is_ready) if simulator.cluster().is_serving() => {
                let mut cluster = simulator.cluster();
                cluster.set_ready("jenkins-master", is_ready);
                let now = (cluster.pod()["metadata"]["uid"].clone(), cluster.clock);
                truth.unready = (!is_ready).then(|| truth.unready.take().unwrap_or(now));
            }
            Event::SidecarIsReady(is_ready) if simulator.cluster().is_serving() => {
                simulator.cluster().set_ready("logs", is_ready);
            }
            Event::JenkinsIsReady(_) | Event::SidecarIsReady(_) => {}
            Event::QuotaIsFull(is_full) => simulator.cluster().has_room_for_one_pod = is_full,
            Event::Work(seconds) => {
                for _ in 0..seconds {
                    writers[0].get_or_insert_with(|| controller(&simulator, &logs[0]));
                    for (index, slot) in writers.iter_mut().enumerate() {
                        let Some(writer) = slot else { continue };
                        truth.observe(&simulator.cluster());
                        let before = View::of(&simulator.cluster());
                        simulator.set_clock_skew(writer.clock_skew);
                        let has_ended = drive(writer.work.as_mut()).is_some();
                        truth.judge(&simulator.cluster(), &before, index, &writer.log.borrow())?;
                        slot.take_if(|_| has_ended);
                    }
                    simulator.cluster().pass(1);
                }
            }
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(super::config())]

    #[test]
    fn a_jenkins_that_is_not_down_restarts_only_in_its_window_rehearsed_and_by_one_writer(
        workload in select(&["StatefulSet", "Pod"][..]),
        sidecar in select(&["", SIDECAR][..]),
        first in 1..VALID_EDITS,
        starts_at in select(&[0, 7200][..]),
        events in prop::collection::vec(event(), 15..45),
    ) {
        let base = edited(&edited(&by_default(WINDOW), sidecar), &format!("workload: {workload}"));
        let mut cluster = FakeCluster::with(Vec::new());
        cluster.create(&with_edit(&base, 0)).unwrap();
        cluster.settle(&with_edit(&base, 0));
        cluster.edit(&with_edit(&base, first));
        go_to(&mut cluster, starts_at);
        live_through(&mut cluster, &base, events)?;

        // Whatever has happened, the next window delivers an edit and leaves nothing behind.
        let last = with_edit(&base, 2);
        (0..3).for_each(|_| cluster.tick());
        if cluster.is_serving() {
            ["jenkins-master", "logs"].into_iter().for_each(|it| cluster.set_ready(it, true));
        }
        for offset in [7200, 0] {
            go_to(&mut cluster, offset);
            cluster.settle(&last);
            prop_assert!(leftovers(&cluster).is_empty() && !cluster.is_quiet());
        }
        prop_assert!(!cluster.plan(&last).has_changes());
    }
}
