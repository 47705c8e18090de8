//! Takes the scenario through `apply` or the controller, with a test's disturbance in each stage.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use jenkube_testbed::Proxy;
use serde_json::Value;

use super::scenario::{STAGES, Scenario, Stage};
use crate::controller::{conditions, has_settled, poke};
use crate::world::*;

/// Longer than a controller's pause after a backup that failed. It ends a test that hangs.
const PATIENCE: Duration = Duration::from_secs(420);
/// A long run sits out every pause, and one stage may have several of minutes.
const PATIENCE_IN_A_LONG_RUN: Duration = Duration::from_secs(1800);

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Driver {
    Apply,
    Controller,
}

pub(super) struct Trial<'a> {
    pub(super) world: &'a World,
    pub(super) proxy: Proxy,
    pub(super) random: fastrand::Rng,
    /// Processes that ended with an error, and were started again as a user or a kubelet would.
    pub(super) relaunches: usize,
    pub(super) process: Option<Running<'a>>,
    driver: Driver,
    scenario: Scenario<'a>,
    spec: String,
    /// How many actions this stage has left, going by an undisturbed run.
    actions_left: usize,
}

/// For each stage, how an undisturbed run ends, and how many actions it takes.
type Reference = Vec<(BTreeMap<String, Value>, usize)>;

/// Makes one pass of the scenario. A long run repeats it, each time in a new cluster, until there
/// have been `in_a_long_run` faults. `spoiled` is the share of requests that the proxy spoils.
pub(super) fn run(
    driver: Driver,
    spoiled: f64,
    in_a_long_run: usize,
    mut disturb: impl FnMut(&mut Trial<'_>) -> usize,
) {
    static REFERENCES: [OnceLock<Reference>; 2] = [const { OnceLock::new() }; 2];
    let reference = REFERENCES[driver as usize].get_or_init(|| undisturbed(driver));
    let seed = std::env::var("JENKUBE_TEST_SEED").map_or(1, |text| text.parse::<u64>().unwrap());
    let wanted = if is_long_run() { in_a_long_run } else { 1 };
    let (mut faults, mut passes, mut relaunches) = (0, 0, 0);
    let mut injected = BTreeMap::<_, usize>::new();
    while faults < wanted {
        let (world, before) = (World::with_crd(driver == Driver::Controller), faults);
        let mut trial = Trial::new(&world, driver, spoiled, seed * 1000 + passes);
        for (stage, (expected, actions)) in STAGES.iter().zip(reference) {
            trial.begin(stage, *actions);
            faults += disturb(&mut trial);
            trial.work_until(|_| false);
            let ending = trial.scenario.end(stage);
            for part in ending.keys().chain(expected.keys()) {
                assert_eq!(ending.get(part), expected.get(part), "{part} after the {}", stage.name);
            }
        }
        for (fault, count) in trial.proxy.injected() {
            *injected.entry(fault).or_default() += count;
            faults += count;
        }
        assert!(faults > before, "nothing disturbed this pass");
        (passes, relaunches) = (passes + 1, relaunches + trial.relaunches);
    }
    println!(
        "RESULT {driver:?}: {faults} faults in {passes} passes, {relaunches} relaunches, {injected:?}"
    );
}

fn is_long_run() -> bool {
    std::env::var_os("JENKUBE_TEST_LONG").is_some()
}

fn undisturbed(driver: Driver) -> Reference {
    let world = World::with_crd(driver == Driver::Controller);
    let mut trial = Trial::new(&world, driver, 0.0, 0);
    let stages = STAGES.iter().map(|stage| {
        let before = trial.proxy.actions();
        trial.begin(stage, 0);
        trial.work_until(|_| false);
        assert_eq!(trial.relaunches, 0);
        (trial.scenario.end(stage), trial.proxy.actions() - before)
    });
    stages.collect()
}

impl<'a> Trial<'a> {
    fn new(world: &'a World, driver: Driver, spoiled: f64, seed: u64) -> Self {
        Self {
            world,
            proxy: Proxy::start(&world.cluster, spoiled, seed),
            random: fastrand::Rng::with_seed(seed),
            relaunches: 0,
            process: None,
            driver,
            scenario: Scenario::new(world),
            spec: String::new(),
            actions_left: 0,
        }
    }

    fn begin(&mut self, stage: &Stage, actions: usize) {
        (self.spec, self.actions_left) = (self.scenario.begin(stage), actions);
        match self.driver {
            Driver::Apply => self.process = None,
            Driver::Controller => drop(self.world.kubectl("apply -f -", &self.spec)),
        }
    }

    pub(super) fn launch(&self) -> Running<'a> {
        let line = match self.driver {
            Driver::Apply => "apply FILE --yes",
            Driver::Controller => "run --listen 127.0.0.1:0",
        };
        self.world.launch(&mut self.world.command(&self.proxy.kubeconfig, line, &self.spec))
    }

    /// Lets the work go on until a moment after a random one of its actions has begun. False if the
    /// stage ends first.
    pub(super) fn work_for_a_while(&mut self) -> bool {
        let actions = self.random.usize(1..=(self.actions_left * 2 / 3).max(2));
        self.actions_left = self.actions_left.saturating_sub(actions);
        let awaited = self.proxy.actions() + actions;
        let is_reached = self.work_until(|trial| trial.proxy.actions() >= awaited);
        // Mostly within that request, and sometimes in the scripts that a port-forward carries.
        let longest = self.random.choice([5, 20, 150]).unwrap();
        std::thread::sleep(Duration::from_millis(self.random.u64(..longest)));
        is_reached && self.process.as_mut().is_some_and(|process| process.code().is_none())
    }

    /// False if the stage ends before `holds`.
    fn work_until(&mut self, holds: impl Fn(&Self) -> bool) -> bool {
        let started = Instant::now();
        let patience = if is_long_run() { PATIENCE_IN_A_LONG_RUN } else { PATIENCE };
        for poll in 1.. {
            let mut process = self.process.take().unwrap_or_else(|| self.launch());
            match process.code() {
                Some(1) => {
                    process.finish();
                    self.relaunches += 1;
                    assert!(self.relaunches < 30, "it keeps failing");
                    continue;
                }
                code => {
                    assert!(matches!(code, None | Some(0)), "it ended with {code:?}");
                    self.process = Some(process);
                    if code.is_some() || (poll % 100 == 0 && self.has_settled()) {
                        break;
                    }
                }
            }
            if holds(self) {
                return true;
            }
            if poll % 10_000 == 0 {
                self.end_a_long_pause();
            }
            assert!(started.elapsed() < patience, "gave up: {}", conditions(self.world, "ci"));
            std::thread::sleep(Duration::from_millis(1));
        }
        false
    }

    /// After repeated failures the controller pauses for minutes. Only a long run sits that out.
    fn end_a_long_pause(&self) {
        if self.driver != Driver::Controller || is_long_run() {
            return;
        }
        let conditions = conditions(self.world, "ci");
        // The status itself may not have been written.
        let reason = conditions[0]["reason"].as_str();
        let has_failed = matches!(reason, None | Some("Retrying" | "Stuck" | "Configuring"));
        if has_failed || conditions[1]["status"] == "True" {
            println!("waking the controller: {conditions}");
            poke(self.world);
        }
    }

    fn has_settled(&self) -> bool {
        self.driver == Driver::Controller && has_settled(self.world) && self.scenario.is_backed_up()
    }

    /// Ends the process with no chance to tidy up.
    pub(super) fn kill(&mut self) {
        self.process.take().unwrap().signal("KILL");
        if self.driver == Driver::Apply {
            self.world.expire_lock();
        }
        self.scenario.assert_the_password_stays();
    }
}
