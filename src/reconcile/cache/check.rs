//! Whether a Jenkins needs a reconcile, by a plan from the cache.

use std::time::Duration;

use super::store::{Key, State};
use super::{Cache, key_of, resource_key};
use crate::diagnostic::Source;
use crate::k8s::Kind;
use crate::model::ControllerPolicy;
use crate::observe::snapshot::Snapshot;
use crate::plan::Step;
use crate::reconcile::driver::control::{RESYNC, conclude, describe};
use crate::reconcile::{Event, Goal, Observation, Query, Target, queries};

/// How long a watch may take to report what a live reconcile has seen.
const CATCH_UP_SECONDS: i64 = 10;
/// No watch reports what someone does inside Jenkins. Each Jenkins is asked after one to two of these.
const INSPECTION_SECONDS: i64 = 12 * 3600;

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
    policy: ControllerPolicy,
    snapshot: Snapshot,
}

impl CachedJenkins {
    /// For an idle Jenkins, it reports the warnings and the readiness, as `control` would.
    pub fn check(self, report: impl FnMut(Event<'_>)) -> Check {
        match self.0 {
            Ok(copied) => copied.idle_time(report).map_or(Check::Reconcile, Check::Idle),
            Err(check) => check,
        }
    }
}

impl Copied {
    /// The time until the next check, if the plan has nothing to do.
    fn idle_time(self, report: impl FnMut(Event<'_>)) -> Option<Duration> {
        let input = self.policy.targets(&self.sources);
        let mut planned = input.targets.first()?.plan(&self.snapshot, Goal::Control);
        let plan = planned.plans.pop().filter(|plan| plan.steps.iter().all(Step::is_wait))?;
        let warnings = input.diagnostics.iter().chain(&planned.diagnostics).map(describe);
        let pause = conclude(&plan, warnings.collect(), report);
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

    /// Fails with the result of the check, if that is known without a plan.
    fn try_copy(&mut self, key: Key, unix_seconds: i64) -> Result<Copied, Check> {
        let resource = self.resources.get_mut(&key).ok_or(Check::Reconcile)?;
        let is_due = resource.next_inspection.is_some_and(|time| time <= unix_seconds);
        let needs_reconcile = std::mem::take(&mut resource.needs_reconcile);
        let is_urgent = needs_reconcile || is_due;
        if self.stores.values().any(|store| store.state == State::Listing) && !is_urgent {
            return Err(Check::Behind);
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
            return Err(Check::Behind);
        }
        if is_behind || is_urgent {
            return Err(Check::Reconcile);
        }
        self.copy_objects(key, is_first, unix_seconds).ok_or(Check::Reconcile)
    }

    /// `None` if the cache lacks something that a plan needs.
    fn copy_objects(&self, key: Key, is_first: bool, unix_seconds: i64) -> Option<Copied> {
        let json =
            self.stores[Kind::JENKINS.name].entries.get(&key)?.content.as_ref()?.to_json()?;
        let sources = [Source::new(&self.resources[&key].name, json)];
        let target = self.policy.targets(&sources).targets.pop()?;
        let lock = target.resource.jenkins.layout.lock();
        let lock = Key::object(Kind::CONFIG_MAP.name, target.namespace(), &lock);
        // The last controller may have been killed with the lock.
        if is_first && self.stores[Kind::CONFIG_MAP.name].entries.contains_key(&lock) {
            return None;
        }
        let mut found = Observation::default();
        for query in target.queries(Goal::Control) {
            self.read(&target, &query, &mut found)?;
        }
        for query in target.further_queries(Goal::Control, &found.objects) {
            self.read(&target, &query, &mut found)?;
        }
        let mut snapshot =
            Snapshot::from_objects(found.objects).with_served(found.served).with_time(unix_seconds);
        snapshot.trusts_last_inspection = true;
        Some(Copied { key, sources, policy: self.policy.clone(), snapshot })
    }

    /// `None` if only the API server can answer the query.
    ///
    /// Of a kind that is watched by its labels, an object without them seems absent. Such an object
    /// matters only to a plan that would create one of that name, and that plan is made again.
    fn read(&self, target: &Target<'_>, query: &Query, found: &mut Observation) -> Option<()> {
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
        let key = key_of(query, target.name())?;
        for key in store.members.get(key).chain([key]) {
            store.read(key, &mut found.objects)?;
        }
        found.served.insert([query.api_version.clone(), query.kind.clone()]);
        Some(())
    }
}
