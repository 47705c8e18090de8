//! Whether a Jenkins needs a reconcile, by a plan from the cache.

use std::sync::Arc;
use std::time::Duration;

use super::store::{Key, State};
use super::{Cache, key_of, resource_key};
use crate::diagnostic::Source;
use crate::k8s::Kind;
use crate::observe::snapshot::Snapshot;
use crate::plan::{Answer, Question, Step};
use crate::reconcile::driver::control::{RESYNC, conclude, describe};
use crate::reconcile::driver::round::QUESTION_TIMEOUT;
use crate::reconcile::restart::slot;
use crate::reconcile::{Backend, Controller, Event, Goal, Observation, Query, queries};

/// How long a watch may take to report what a live reconcile has seen.
const CATCH_UP_SECONDS: i64 = 10;
/// In place of every so many questions comes a reconcile, for what neither a watch nor Jenkins
/// reports, such as a new policy for agents. At 15 minutes, that is once a day.
const QUESTIONS_PER_RECONCILE: i64 = 96;
/// Each Jenkins that waits for a slot is planned again and again, but only so many in a second.
const WAITING_PLANS_PER_SECOND: u64 = 50;

/// What a controller does next for one Jenkins.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Check {
    /// There is nothing to do. Check again after this long, or after a change.
    Idle(Duration),
    /// A watch has yet to catch up. Check again shortly.
    Behind,
    /// There may be something to do: call [`control`](crate::reconcile::control).
    Reconcile,
}

/// A copy of one Jenkins' cached objects. Planning from a copy does not hold the watches up.
pub struct CachedJenkins(Result<Copied, Check>);

struct Copied {
    key: Key,
    sources: [Source; 1],
    controller: Arc<Controller>,
    snapshot: Snapshot,
    /// Whether it is time to ask Jenkins how it is.
    asks: bool,
}

impl CachedJenkins {
    /// For an idle Jenkins, it reports the warnings and the readiness, as `control` would. When a
    /// question to Jenkins is due, that is its one request.
    pub async fn check(self, backend: &impl Backend, report: impl FnMut(Event<'_>)) -> Check {
        match self.0 {
            Ok(copied) => {
                copied.idle_time(backend, report).await.map_or(Check::Reconcile, Check::Idle)
            }
            Err(check) => check,
        }
    }
}

impl Copied {
    /// The time until the next check, if the plan has nothing to do.
    async fn idle_time(
        self,
        backend: &impl Backend,
        report: impl FnMut(Event<'_>),
    ) -> Option<Duration> {
        let Controller { policy, slots, .. } = &*self.controller;
        let input = policy.targets(&self.sources);
        let target = input.targets.first()?;
        let mut snapshot = self.snapshot;
        if let Some((access, script)) = self.asks.then(|| target.question(&snapshot))
            && access.pod.is_some()
        {
            let answer = backend.ask(target.namespace(), &access, &script, QUESTION_TIMEOUT).await;
            snapshot = snapshot.with_answer(Question::Inspection, Answer::Output(answer.ok()?));
        }
        let mut planned = target.plan_within(snapshot, slots, backend.now());
        let plan = planned.plans.pop().filter(|plan| plan.steps.iter().all(Step::is_wait))?;
        slots.note(target.namespace(), target.name(), plan.holds_a_slot.then(|| backend.now()));
        let warnings = input.diagnostics.iter().chain(&planned.diagnostics).map(describe);
        let pause = conclude(&plan, warnings.collect(), report);
        if plan.pod.delay.is_some_and(|delay| delay.gate == slot::GATE) {
            return Some(pause.max(Duration::from_secs(
                self.controller.fleet_size() / WAITING_PLANS_PER_SECOND,
            )));
        }
        // A new controller checks its whole fleet at once, so the resyncs are spread over time.
        let spread = self.key.share_of(RESYNC.as_secs() as i64 / 2).unsigned_abs();
        Some(if pause == RESYNC { pause - Duration::from_secs(spread) } else { pause })
    }
}

impl Cache {
    /// Copies out what it takes to [check](CachedJenkins::check) one Jenkins.
    pub fn copy(&mut self, namespace: &str, name: &str, unix_seconds: i64) -> CachedJenkins {
        CachedJenkins(self.try_copy(resource_key(namespace, name), unix_seconds))
    }

    /// The longest that the next check may wait, so that Jenkins is asked in time.
    pub fn until_the_question(&self, namespace: &str, name: &str, unix_seconds: i64) -> Duration {
        let next =
            self.resources.get(&resource_key(namespace, name)).and_then(|it| it.next_question);
        next.map_or(Duration::MAX, |next| {
            Duration::from_secs((next - unix_seconds).max(1).unsigned_abs())
        })
    }

    /// The seconds between two questions to one Jenkins. A large fleet gets one question a second in all.
    fn period(&self) -> i64 {
        let seconds = self.ask_every.as_secs().max(self.controller.fleet_size());
        seconds.clamp(1, u32::MAX.into()) as i64
    }

    /// Fails with the result of the check, if that is known without a plan.
    fn try_copy(&mut self, key: Key, unix_seconds: i64) -> Result<Copied, Check> {
        let period = self.period();
        let resource = self.resources.get_mut(&key).ok_or(Check::Reconcile)?;
        let needs_reconcile = std::mem::take(&mut resource.needs_reconcile);
        if self.stores.values().any(|store| store.state == State::Listing) && !needs_reconcile {
            return Err(Check::Behind);
        }
        let lacks = |(kind, version): (&&str, &u64)| {
            self.stores[kind].state == State::Listed && self.stores[kind].newest < *version
        };
        let is_behind = resource.seen.iter().any(lacks);
        if is_behind && !needs_reconcile && unix_seconds - resource.seen_at < CATCH_UP_SECONDS {
            return Err(Check::Behind);
        }
        let is_first = resource.next_question.is_none();
        let asks = resource.next_question.is_some_and(|time| time <= unix_seconds);
        if is_first {
            resource.next_question = Some(unix_seconds + 1 + key.share_of(period));
            resource.questions = key.share_of(QUESTIONS_PER_RECONCILE * period) / period;
        } else if asks {
            resource.next_question = Some(unix_seconds + period);
            resource.questions += 1;
        }
        if is_behind
            || needs_reconcile
            || (asks && resource.questions % QUESTIONS_PER_RECONCILE == 0)
        {
            return Err(Check::Reconcile);
        }
        let copied = self.copy_objects(key, is_first, unix_seconds).ok_or(Check::Reconcile)?;
        Ok(Copied { asks, ..copied })
    }

    /// `None` if the cache lacks something that a plan needs.
    fn copy_objects(&self, key: Key, is_first: bool, unix_seconds: i64) -> Option<Copied> {
        let json =
            self.stores[Kind::JENKINS.name].entries.get(&key)?.content.as_ref()?.to_json()?;
        let sources = [Source::new(&self.resources[&key].name, json)];
        let target = self.controller.policy.targets(&sources).targets.pop()?;
        let lock = target.resource.jenkins.layout.lock();
        let lock = Key::object(Kind::CONFIG_MAP.name, target.namespace(), &lock);
        // The last controller may have been killed with the lock.
        if is_first && self.stores[Kind::CONFIG_MAP.name].entries.contains_key(&lock) {
            return None;
        }
        let mut found = Observation::default();
        for query in target.queries(Goal::Control) {
            self.read(&query, &mut found)?;
        }
        for query in target.further_queries(Goal::Control, &found.objects) {
            self.read(&query, &mut found)?;
        }
        let mut snapshot =
            Snapshot::from_objects(found.objects).with_served(found.served).with_time(unix_seconds);
        snapshot.trusts_last_inspection = true;
        let controller = self.controller.clone();
        Some(Copied { key, sources, controller, snapshot, asks: false })
    }

    /// `None` if only the API server can answer the query.
    ///
    /// Of a kind that is watched by its labels, an object without them seems absent. Such an object
    /// matters only to a plan that would create one of that name, and that plan is made again.
    fn read(&self, query: &Query, found: &mut Observation) -> Option<()> {
        if queries::is_needless_at_rest(query) {
            return Some(());
        }
        let store = self.stores.get(&*query.kind)?;
        if store.state == State::NotServed {
            return Some(());
        }
        if store.state != State::Listed || !self.covers(&query.namespace) {
            return None;
        }
        let key = key_of(query)?;
        for key in store.members.get(key).chain([key]) {
            store.read(key, &mut found.objects)?;
        }
        found.served.insert([query.api_version.clone(), query.kind.clone()]);
        Some(())
    }
}
