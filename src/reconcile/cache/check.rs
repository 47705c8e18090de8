//! Whether a Jenkins needs a reconcile, by a plan from the cache.

use std::time::Duration;

use super::in_order::Answer;
use super::store::{Key, State};
use super::{Cache, InOrder, key_of, resource_key};
use crate::diagnostic::Source;
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::observe::snapshot::Snapshot;
use crate::plan::Step;
use crate::reconcile::driver::control::{RESYNC, conclude, describe};
use crate::reconcile::queries::{self, Purpose};
use crate::reconcile::{Event, Goal, Observation, Query, Target, targets};

/// How long a watch may take to report what a live reconcile has seen.
const CATCH_UP_SECONDS: i64 = 10;
/// No watch reports what someone does inside Jenkins. Each Jenkins is asked after one to two of these.
const INSPECTION_SECONDS: i64 = 12 * 3600;

/// The result of [`Cache::check`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Check {
    /// There is nothing to do. Check again after this long, or after a change.
    Idle(Duration),
    /// A watch has yet to catch up. Check again shortly.
    Behind,
    /// There may be something to do: call [`control`](crate::reconcile::control).
    ReadLive(InOrder),
}

impl Check {
    fn read_all() -> Self {
        Self::ReadLive(InOrder::default())
    }
}

/// What the cache has for the queries of one Jenkins.
#[derive(Default)]
struct Cached {
    found: Observation,
    answers: Vec<Answer>,
}

impl Cache {
    /// For an idle Jenkins, it reports the warnings and the readiness, as `control` would.
    pub fn check(
        &mut self,
        namespace: &str,
        name: &str,
        unix_seconds: i64,
        report: impl FnMut(Event<'_>),
    ) -> Check {
        let key = resource_key(namespace, name);
        let Some(resource) = self.resources.get_mut(&key) else { return Check::read_all() };
        let is_due = resource.next_inspection.is_some_and(|time| time <= unix_seconds);
        let needs_reconcile = std::mem::take(&mut resource.needs_reconcile);
        let is_urgent = needs_reconcile || is_due;
        if self.stores.values().any(|store| store.state == State::Listing) && !is_urgent {
            return Check::Behind;
        }
        let is_first = resource.next_inspection.is_none();
        if is_first || is_due {
            resource.next_inspection =
                Some(unix_seconds + INSPECTION_SECONDS + key.share_of(INSPECTION_SECONDS));
        }
        let lacks = |(kind, version): (&&str, &u64)| {
            self.stores[kind].state == State::Listed && self.stores[kind].newest < *version
        };
        let is_behind = resource.seen.iter().any(lacks);
        if is_behind && !is_urgent && unix_seconds - resource.seen_at < CATCH_UP_SECONDS {
            return Check::Behind;
        }
        if is_behind || is_due {
            return Check::read_all();
        }
        self.plan(key, is_first, needs_reconcile, unix_seconds, report)
            .unwrap_or_else(Check::read_all)
    }

    /// `None` if the cache cannot make the plan.
    fn plan(
        &self,
        key: Key,
        is_first: bool,
        needs_reconcile: bool,
        unix_seconds: i64,
        report: impl FnMut(Event<'_>),
    ) -> Option<Check> {
        let json =
            self.stores[Kind::JENKINS.name].entries.get(&key)?.content.as_ref()?.to_json()?;
        let sources = [Source::new(&self.resources[&key].name, json)];
        let input = targets(&sources, &self.options);
        let target = input.targets.first()?;
        let lock = target.resource.jenkins.layout.lock();
        let lock_key = Key::object(Kind::CONFIG_MAP.name, target.namespace(), &lock);
        let is_locked = self.stores[Kind::CONFIG_MAP.name].entries.contains_key(&lock_key);
        // The last controller may have been killed with the lock.
        if is_first && is_locked {
            return None;
        }
        let mut cached = Cached::default();
        if !is_locked {
            // Taking the lock fails if it has come to exist.
            let query = Query::named(Kind::CONFIG_MAP, target.namespace(), lock);
            cached.answers.push(Answer { query, purpose: Purpose::Leftover, names: Vec::new() });
        }
        for (query, purpose) in queries::of(target, Goal::Control) {
            self.read(target, query, purpose, &mut cached)?;
        }
        for query in target.further_queries(&cached.found.objects) {
            self.read(target, query, Purpose::Decision, &mut cached)?;
        }
        let Cached { found: Observation { objects, served }, answers } = cached;
        let mut snapshot =
            Snapshot::from_objects(objects).with_served(served.clone()).with_time(unix_seconds);
        snapshot.trusts_last_inspection = true;
        let mut planned = target.plan(&snapshot, Goal::Control);
        let plan = planned.plans.pop()?;
        if needs_reconcile || !plan.steps.iter().all(Step::is_wait) {
            let resource = snapshot.objects.iter().find(|it| it.kind() == Kind::JENKINS.name)?;
            return Some(Check::ReadLive(InOrder::of(target, resource, answers, served, &plan)));
        }
        let warnings = input.diagnostics.iter().chain(&planned.diagnostics).map(describe);
        let pause = conclude(&plan, warnings.collect(), report);
        // A new controller checks its whole fleet at once, and would do so again at each resync.
        let earlier = if pause == RESYNC { key.share_of(RESYNC.as_secs() as i64 / 2) } else { 0 };
        Some(Check::Idle(pause - Duration::from_secs(earlier.unsigned_abs())))
    }

    /// `None` if only the API server can answer the query.
    ///
    /// Of a kind that is watched by its labels, an object without them seems absent. Such an object
    /// matters only to a plan that would create one of that name, and that plan is made again.
    fn read(
        &self,
        target: &Target<'_>,
        query: Query,
        purpose: Purpose,
        cached: &mut Cached,
    ) -> Option<()> {
        let Cached { found, answers } = cached;
        if queries::is_about_the_operator(&query) {
            answers.push(Answer { query, purpose, names: Vec::new() });
            return Some(());
        }
        let store = self.stores.get(&*query.kind)?;
        if store.state == State::NotServed {
            return Some(());
        }
        if store.state != State::Listed || !self.covers(&query.namespace) {
            return None;
        }
        let key = key_of(&query, target.name())?;
        let first = found.objects.len();
        for key in store.members.get(key).chain([key]) {
            store.read(key, &mut found.objects)?;
        }
        found.served.insert([query.api_version.clone(), query.kind.clone()]);
        let names = found.objects[first..].iter().map(|it| it.name().to_owned()).collect();
        answers.push(Answer { query, purpose, names });
        Some(())
    }
}
