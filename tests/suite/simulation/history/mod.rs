//! Jenkins never runs on less history than it had, and no history is overwritten or deleted, unless
//! the plan named that loss and got consent.

mod events;
mod ledger;
mod spec;
mod way_back;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::Duration;

use jenkube::reconcile::{self, Consent, Convergence, Goal, Outcome, Round};
use jenkube::{Decision, Loss, Options, Plan};
use proptest::prelude::*;
use serde_json::Value;

use self::events::{Event, TO_THE_END, Writer, event};
use self::ledger::Ledger;
use self::spec::{CLAIMS, Edit, FAILING_IMAGE, Home, Jobs, Sidecar, Spec, edit};
use crate::support::fake_cluster::{
    Cascade, FakeCluster, Fault, Simulator, View, claim_of, controller, drive, is_jenkins_pod,
};
use crate::support::json::name;
use crate::support::{edited, source};

/// The codes with which a last `apply --yes` may stop. Each needs a decision that only a person has.
const NEED_A_PERSON: [&str; 3] = ["[home-unknown]", "[claim-deleted]", "[restore-failed]"];

struct Life {
    cluster: FakeCluster,
    ledger: RefCell<Ledger>,
    name: String,
    old_name: Option<String>,
    spec: Spec,
    earlier: Spec,
    /// A person has accepted a loss since the last edit.
    has_accepted: bool,
    /// jenkube has seen this Jenkins run, and has not been told to delete it since.
    takes_builds: bool,
    /// What the last command or reconcile said.
    said: String,
}

impl Life {
    fn new(edits: &[Edit]) -> Self {
        let mut spec = Spec::with_restic();
        edits.iter().for_each(|edit| spec.edit(edit));
        spec.recovery = 0;
        spec.fails_to_start = false;
        let mut cluster = FakeCluster::with(Vec::new());
        cluster.sidecar.replaces = true;
        cluster.failing_image = Some(FAILING_IMAGE);
        cluster.add_secret("restic", &[("RESTIC_PASSWORD", "a-long-password")]);
        let mut life = Self {
            cluster,
            ledger: RefCell::default(),
            name: "ci".into(),
            old_name: None,
            earlier: spec.clone(),
            spec,
            has_accepted: false,
            takes_builds: false,
            said: String::new(),
        };
        life.work(Writer::Controller { steps: TO_THE_END });
        assert!(life.takes_builds, "{}", life.said);
        life
    }

    fn find(&self, is_it: impl Fn(&Value) -> bool) -> Option<Value> {
        self.cluster.each().find(|it| is_it(it)).cloned()
    }

    fn workload(&self) -> Option<Value> {
        self.find(|it| it["spec"]["template"].is_object())
    }

    fn stored(&self) -> Option<Value> {
        self.find(|it| it["kind"] == "Jenkins")
    }

    fn tick(&mut self) {
        self.cluster.tick();
        self.ledger.get_mut().check(&self.cluster);
    }

    /// A person makes the claims that are missing, unless Kubernetes would start Jenkins on them.
    fn add_claims(&mut self) {
        let named =
            if let Home::Claim(claim) = &self.spec.home { claim.clone() } else { "b".into() };
        for claim in CLAIMS.into_iter().chain([&*named]) {
            let is_there = |it: &Value| {
                let pod = it["spec"].get("template").unwrap_or(it);
                name(it) == claim || (claim_of(pod) == Some(claim) && it["kind"] != "Jenkins")
            };
            if self.find(is_there).is_none() {
                self.cluster.add_claim(claim);
            }
        }
    }

    fn work(&mut self, writer: Writer) {
        self.add_claims();
        let resource = self.spec.resource(&self.name);
        if self.spec.sidecar == Sidecar::None || self.spec.recovery == -1 {
            // The spec asks for no restore, so it gives up what only the backups have.
            let homes = &self.cluster.sidecar.homes;
            let is_only_saved = |build: &u32| {
                let is_saved = self.cluster.sidecar.backups.values().any(|it| it.contains(build));
                is_saved && homes.values().all(|it| !it.contains(build))
            };
            self.ledger.get_mut().give_up(is_only_saved);
        }
        match writer {
            Writer::Nobody => {}
            Writer::Apply { agrees, steps } => self.command(Goal::APPLY, &resource, agrees, steps),
            Writer::Controller { steps } => {
                self.store(&resource);
                self.control(&resource, steps);
            }
        }
    }

    fn store(&mut self, resource: &Value) {
        match self.stored() {
            None => self.cluster.create(resource).unwrap(),
            Some(stored) if stored["spec"] != resource["spec"] => self.cluster.edit(resource),
            Some(_) => {}
        }
    }

    /// Takes so many steps of `work`, and checks the rules after each.
    fn run(
        &mut self,
        steps: usize,
        work: impl AsyncFnOnce(&Simulator<'_>, &RefCell<Ledger>) -> String,
    ) {
        let simulator =
            Simulator::new(&mut self.cluster, Fault { yields: true, ..Fault::default() });
        let mut work = Box::pin(work(&simulator, &self.ledger));
        self.said = "killed".into();
        for _ in 0..steps {
            let said = drive(&mut work);
            self.ledger.borrow_mut().check(&simulator.cluster());
            if let Some(said) = said {
                self.said = said;
                break;
            }
        }
        drop(work);
        // The lock of a killed process expires.
        self.cluster.clock += 30;
        self.takes_builds |= self.ledger.get_mut().is_ready(&self.cluster);
    }

    fn command(&mut self, goal: Goal, resource: &Value, agrees: bool, steps: usize) {
        self.run(steps, async |simulator, ledger| {
            let sources = source(resource);
            let target = reconcile::targets(&sources, &Options::default()).targets.remove(0);
            let mut convergence = Convergence::new(simulator, &target, goal);
            let mut agreed = BTreeSet::new();
            loop {
                convergence.consent = Consent::Only(agreed.clone());
                let plan = match convergence.run(Duration::MAX, |_| {}).await {
                    Ok(Outcome::NeedsConsent(mut asked)) => asked.plans.remove(0),
                    Ok(_) if goal.is_apply() => {
                        ledger.borrow_mut().note_ready(&simulator.cluster());
                        return String::new();
                    }
                    Ok(_) => return String::new(),
                    Err(error) => return error.to_string(),
                };
                if !agrees && plan.pod.loses.iter().any(|loss| *loss != Loss::RunningBuilds) {
                    return "cancelled".into();
                }
                ledger.borrow_mut().agree(&simulator.cluster(), &plan);
                agreed.extend(plan.at_stake().into_iter().map(str::to_owned));
            }
        });
    }

    /// The controller's consent is what the resource says.
    fn control(&mut self, resource: &Value, steps: usize) {
        let Spec { home, jobs, sidecar, recovery, .. } = self.spec.clone();
        let has_accepted = self.has_accepted;
        let agrees = |plan: &Plan| {
            let is_gone = plan.notes.iter().any(|note| note.contains("is gone"));
            let is_asked_for = |loss: &Loss| match loss {
                Loss::Home => {
                    home == Home::Throwaway
                        || jobs == Jobs::Throwaway
                        || (is_gone && sidecar != Sidecar::None)
                }
                Loss::NewerHistory => recovery > 0,
                _ => true,
            };
            has_accepted || plan.pod.loses.iter().all(is_asked_for)
        };
        self.run(steps, async |simulator, ledger| {
            let sources = source(resource);
            let target = reconcile::targets(&sources, &Options::default()).targets.remove(0);
            let note = |plan: &Plan| {
                if plan.pod.decision != Decision::Blocked && agrees(plan) {
                    ledger.borrow_mut().agree(&simulator.cluster(), plan);
                }
                true
            };
            for _ in 0..40 {
                let mut round = Round::new(simulator, &target, Goal::Control);
                let plan = match round.run(note, |_, _| {}).await {
                    Ok(result) => result.plan,
                    Err(error) => return error.to_string(),
                };
                ledger.borrow_mut().note(&simulator.cluster(), &plan);
                if plan.steps.is_empty() {
                    return plan.pod.reason;
                }
                simulator.cluster().tick();
                ledger.borrow_mut().check(&simulator.cluster());
            }
            "it does not settle".into()
        });
    }

    fn meet(&mut self, event: &Event) {
        match event {
            Event::Edit(edit, writer) => {
                self.earlier = self.spec.clone();
                self.spec.edit(edit);
                self.has_accepted &= self.spec.resource("ci") == self.earlier.resource("ci");
                self.work(*writer);
            }
            Event::Revert(writer) => {
                std::mem::swap(&mut self.spec, &mut self.earlier);
                self.has_accepted &= self.spec.resource("ci") == self.earlier.resource("ci");
                self.work(*writer);
            }
            Event::Work(writer) => self.work(*writer),
            Event::Typo => self.typo(),
            Event::Accept => self.accept(),
            Event::DeletePod => {
                self.ledger.get_mut().evict(&self.cluster);
                self.find(is_jenkins_pod)
                    .inspect(|pod| self.cluster.cascade(pod, Cascade::Background));
            }
            Event::DeleteClaim => {
                let claim = self.ledger.get_mut().last_volume.clone();
                if let Some(found) = self.find(|it| name(it) == claim) {
                    self.ledger.get_mut().doom(&self.cluster, &claim);
                    self.cluster.cascade(&found, Cascade::Background);
                }
            }
            Event::DeleteState => {
                let state = self.find(|it| name(it) == format!("jenkube-state-{}", self.name));
                state.inspect(|state| self.cluster.cascade(state, Cascade::Background));
            }
            Event::ScaleToZero => {
                if let Some(workload) = self.workload() {
                    self.ledger.get_mut().evict(&self.cluster);
                    self.cluster.scale(&workload, 0);
                }
            }
            Event::DeleteWorkload(cascade) => {
                if let Some(workload) = self.workload() {
                    if *cascade != Cascade::Orphan {
                        self.ledger.get_mut().evict(&self.cluster);
                    }
                    self.cluster.cascade(&workload, *cascade);
                }
            }
            Event::DeleteResource(cascade) => self.delete_resource(*cascade),
            Event::Delete { purges, steps } => self.delete(*purges, *steps),
            Event::Rename => self.rename(),
            Event::PurgeTheOldName => self.purge_the_old_name(),
            Event::BackUp => self.back_up(),
            Event::Restore { steps } => self.restore(*steps),
            Event::RollBack(writer) => self.roll_back(*writer),
        }
    }

    fn typo(&mut self) {
        let valid = self.spec.resource(&self.name);
        self.store(&edited(&valid, "master: {priorityClassName: 'Not A Name'}"));
        let restores = self.cluster.sidecar.restores.len();
        self.cluster.clock += 60;
        self.reconcile_what_is_stored();
        assert_eq!(self.cluster.sidecar.restores.len(), restores, "an invalid spec has restored");
    }

    fn reconcile_what_is_stored(&mut self) {
        let name = self.name.clone();
        self.run(TO_THE_END, async |simulator, _| {
            let attempts = &mut Default::default();
            let controller = controller(0);
            let result =
                reconcile::control(simulator, "build", &name, &controller, attempts, |_| {});
            format!("{:?}", result.await)
        });
    }

    fn accept(&mut self) {
        self.work(Writer::Controller { steps: TO_THE_END });
        let Some((_, token)) = self.said.split_once("jenkube.io/accept=") else { return };
        let token = token[..8].to_owned();
        self.cluster.object("Jenkins", &self.name)["metadata"]["annotations"]["jenkube.io/accept"] =
            token.into();
        self.has_accepted = true;
        self.work(Writer::Controller { steps: TO_THE_END });
    }

    /// Only a finalizer can save a throwaway home, and only one that has been backed up before.
    fn delete_resource(&mut self, cascade: Cascade) {
        let Some(stored) = self.stored() else { return };
        let is_saved = stored["metadata"]["finalizers"][0].is_string()
            && stored["spec"] == self.spec.resource(&self.name)["spec"]
            && self.spec.sidecar == Sidecar::BacksUp
            && self.spec.jobs != Jobs::Throwaway
            && self.said == "no change needs a restart"
            && self.ledger.get_mut().is_ready(&self.cluster)
            && !self.ledger.get_mut().is_evicted(&self.cluster);
        if cascade != Cascade::Orphan && !is_saved {
            self.ledger.get_mut().evict(&self.cluster);
        }
        self.takes_builds = false;
        self.cluster.cascade(&stored, cascade);
        let pod = self.find(is_jenkins_pod);
        for _ in 0..3 {
            self.tick();
            self.reconcile_what_is_stored();
        }
        assert!(self.stored().is_none(), "the resource stays: {}", self.said);
        if cascade != Cascade::Orphan {
            self.cluster.delete_dependents(&stored);
        } else if let Some(pod) = pod.filter(|_| is_saved) {
            assert!(self.find(|it| it["metadata"]["uid"] == pod["metadata"]["uid"]).is_some());
        }
    }

    fn delete(&mut self, purges: bool, steps: usize) {
        let resource = self.spec.resource(&self.name);
        if purges {
            let ledger = self.ledger.get_mut();
            ledger.doom(&self.cluster, &format!("jenkins-operator-home-{}", self.name));
            ledger.give_up(|_| true);
            ledger.evict(&self.cluster);
        }
        let (goal, steps) = if purges { (Goal::Purge, TO_THE_END) } else { (Goal::Delete, steps) };
        self.command(goal, &resource, true, steps);
        // The plan of a deletion names the loss of the builds that still run.
        self.takes_builds = false;
    }

    fn rename(&mut self) {
        if self.old_name.is_some() || !self.ledger.get_mut().is_complete(&mut self.cluster) {
            return;
        }
        let pod = self.cluster.pod().clone();
        let view = View::of_jenkins(&pod);
        let is_lasting = |it: &Value| it["metadata"]["deletionTimestamp"].is_null();
        let Some(claim) = claim_of(&pod) else { return };
        if view.jobs != view.home || self.find(|it| name(it) == claim && is_lasting(it)).is_none() {
            return;
        }
        self.delete(false, TO_THE_END);
        assert_eq!(self.said, "");
        (0..3).for_each(|_| self.tick());
        self.old_name = Some(std::mem::replace(&mut self.name, "renamed".into()));
        self.spec.home = Home::Claim(claim.into());
        self.spec.sub_path = view.home[claim.len()..].trim_start_matches('/').into();
        self.spec.jobs = Jobs::None;
        self.earlier = self.spec.clone();
        self.work(Writer::Apply { agrees: true, steps: TO_THE_END });
    }

    fn purge_the_old_name(&mut self) {
        let Some(old_name) = self.old_name.clone() else { return };
        let claim = format!("jenkins-operator-home-{old_name}");
        let ledger = self.ledger.get_mut();
        if ledger.last_volume != claim {
            ledger.doom(&self.cluster, &claim);
        }
        self.command(Goal::Purge, &Spec::default().resource(&old_name), true, TO_THE_END);
    }

    fn build(&mut self, number: u32) {
        let ledger = self.ledger.get_mut();
        let is_restored = self.spec.sidecar == Sidecar::None || ledger.is_ready(&self.cluster);
        let can_run = self.takes_builds && is_restored && !ledger.is_evicted(&self.cluster);
        if can_run && ledger.is_complete(&mut self.cluster) && self.cluster.try_build(number) {
            ledger.add(number);
        }
    }
}

proptest! {
    #![proptest_config(super::config())]

    #[test]
    fn no_history_is_lost_without_consent(
        first in prop::collection::vec(edit(), 0..5),
        events in prop::collection::vec((event(), 0..4_usize), 3..14),
    ) {
        let mut life = Life::new(&first);
        for (number, (event, ticks)) in (1..).zip(&events) {
            life.build(number);
            life.meet(event);
            (0..*ticks).for_each(|_| life.tick());
        }
        // A claim that is being deleted goes, and with it any reason to wait.
        (0..3).for_each(|_| life.tick());
        if let Home::Claim(claim) = life.spec.home.clone()
            && life.find(|it| name(it) == claim).is_none()
        {
            life.spec.home = Home::Implied;
        }
        // After a purge, the start script rightly refuses what is left of the home on other claims.
        let purges = |(event, _): &(Event, usize)| matches!(event, Event::Delete { purges: true, .. });
        life.spec.allows_an_older_copy = events.iter().any(purges);
        life.spec.fails_to_start = false;
        life.spec.rollback_to = None;
        life.work(Writer::Apply { agrees: true, steps: TO_THE_END });
        let said = &life.said;
        prop_assert!(said.is_empty() || NEED_A_PERSON.iter().any(|it| said.contains(it)), "{said}");
    }
}
