//! The gate `follows`: a new image or plugin version waits until another Jenkins, the leader, has run it.
//!
//! Each Jenkins notes in its own state what it has run, since it cannot know who follows it.

mod runs;

use std::collections::BTreeSet;

use serde_json::Value;

pub(super) use self::runs::Runs;
use self::runs::versions;
use super::Query;
use super::restart::{Gate, Restart};
use super::way_back::history::History;
use crate::diagnostic::printable;
use crate::json::{Timestamp, ValueExt};
use crate::k8s::Kind;
use crate::observe::context::{Context, Flags};
use crate::observe::home::LastHome;
use crate::observe::live::{self, LiveWorkload};
use crate::observe::state::StateStore;
use crate::plan::{Delay, Problem, ProblemCode};
use crate::spec::Follows;
use crate::spec::layout::Layout;

/// No watch reports a change of the leader's state.
const RECHECK_SECONDS: i64 = 60;
const MOST_NAMED: usize = 3;

/// What the snapshot has of the leader.
struct Leader<'a> {
    follows: &'a Follows,
    exists: bool,
    pods: Vec<&'a Value>,
    history: History,
}

pub(super) fn queries(follows: &Follows) -> [Query; 3] {
    let (namespace, name) = follows.leader();
    let layout = Layout::of(name);
    [
        Query::named(Kind::JENKINS, namespace, name),
        Query::named(Kind::CONFIG_MAP, namespace, layout.state()),
        Query::listed(Kind::POD, namespace, &layout.label_selector()),
    ]
    .map(Query::optional)
}

impl<'a> Leader<'a> {
    fn find(context: &Context<'a>) -> Option<Self> {
        let follows = context.jenkins.spec.lifecycle.follows.as_ref()?;
        let (namespace, name) = follows.leader();
        let layout = Layout::of(name);
        let state = context.get_in(namespace, Kind::CONFIG_MAP, &layout.state());
        let mut pods = context.in_all_namespaces(Kind::POD);
        pods.retain(|pod| pod.namespace() == namespace && layout.selects(pod));
        let resource = context.get_in(namespace, Kind::JENKINS, name);
        let history = state.and_then(|it| History::of(&StateStore::parse(it).ok()?));
        let exists = state.or(resource).is_some() || !pods.is_empty();
        Some(Self { follows, exists, pods, history: history.unwrap_or_default() })
    }

    /// The leader and those that it follows. The list ends before any Jenkins comes up again.
    fn chain(&self, own: &str) -> Vec<String> {
        let mut chain = Vec::new();
        for next in [&self.follows.jenkins].into_iter().chain(&self.history.follows) {
            if chain.contains(next) || chain.last().is_some_and(|last| last == own) {
                break;
            }
            chain.push(next.clone());
        }
        chain
    }

    fn problem(&self, context: &Context<'_>) -> Option<Problem> {
        let own = own_name(context);
        let chain = self.chain(&own);
        if chain.contains(&own) {
            let circle = printable(&chain.join(", which follows "));
            let message = format!("{own} follows {circle}, so none of them gets a new version");
            return Some(Problem::new(ProblemCode::FollowsCircle, message));
        }
        let message = format!(
            "this Jenkins follows {}, which does not exist or which jenkube may not read",
            self.follows.jenkins
        );
        (!self.exists).then(|| Problem::new(ProblemCode::FollowsMissing, message))
    }

    /// What is left until the leader has been ready with each version for so many hours.
    fn delay(&self, versions: &BTreeSet<String>, hours: i64, now: Timestamp) -> Option<Delay> {
        let runs = self.history.runs.clone().unwrap_or_default();
        let mut lacking = Vec::new();
        // `None` once a version is lacking that the leader does not run at present.
        let mut left = Some(0);
        for version in versions {
            let run = runs.of(version, &self.pods, now);
            if run.as_ref().is_none_or(|run| run.seconds < hours * 3600) {
                lacking.push(printable(version));
                let own = run.filter(|run| run.goes_on).map(|run| hours * 3600 - run.seconds);
                left = left.zip(own).map(|(left, own)| own.max(left));
            }
        }
        lacking.first()?;
        if lacking.len() > MOST_NAMED + 1 {
            let more = lacking.split_off(MOST_NAMED).len();
            lacking.push(format!("{more} more"));
        }
        let leader = &self.follows.jenkins;
        let how_long = if hours > 0 { format!(" for {hours} h") } else { String::new() };
        let end = left.and_then(|left| Timestamp::from_second(now.as_second() + left));
        let end = end.map(|end| format!(", which is at {end}")).unwrap_or_default();
        Some(Delay {
            gate: "follows",
            until: format!(
                "until {leader} has been ready with {}{how_long}{end}",
                lacking.join(", ")
            ),
            short: format!("after {leader}"),
            opens: None,
            seconds: left.unwrap_or(RECHECK_SECONDS).try_into().unwrap_or(u32::MAX),
        })
    }
}

fn own_name(context: &Context<'_>) -> String {
    format!("{}/{}", context.namespace, context.jenkins.name)
}

/// Neither `--now` nor a Jenkins that is down opens this gate: the next start would bring the version.
pub(super) fn gate(restart: &Restart<'_>, state: &mut StateStore<'_>) -> Gate {
    let Restart { context, live, decided, .. } = restart;
    let (Some(leader), Some(now)) = (Leader::find(context), context.now()) else {
        return Gate::Open;
    };
    // A workload that is only scaled up keeps its template.
    if live.is_stopped() && !decided.restarts_now() {
        return Gate::Open;
    }
    let own = History::of(state).and_then(|history| history.runs).unwrap_or_default();
    let mut new = versions(&context.template.record);
    for present in live.subject().into_iter().chain(live.template()) {
        new = &new - &versions(live::record(present).text());
    }
    new.retain(|version| own.of(version, &[], now).is_none());
    // A first install has no history to protect, so the leader only has to have run its versions.
    let is_first =
        own.is_empty() && live.subject().is_none() && LastHome::find(context, live).is_none();
    let hours = if is_first { 0 } else { leader.follows.hours() };
    let Some(delay) = leader.delay(&new, hours, now) else { return Gate::Open };
    match leader.problem(context) {
        Some(problem) => Gate::Refuse(problem),
        None if decided.restarts_now() && context.flags != Flags::default() => {
            Gate::Refuse(refused_request(live, &delay))
        }
        None if decided.restarts_now() && !restart.is_down => Gate::NotBefore(delay),
        None => {
            let message = format!("Jenkins does not start with this spec {}", delay.until);
            Gate::Refuse(Problem::new(ProblemCode::FollowsWaiting, message))
        }
    }
}

/// `restart` or `--now` fails at once, since it would otherwise take effect when nobody is watching.
fn refused_request(live: &LiveWorkload<'_>, delay: &Delay) -> Problem {
    let message = format!("a restart would bring versions that have to wait {}", delay.until);
    let problem = Problem::new(ProblemCode::FollowsWaiting, message);
    let Some(pod) = live.any_pod().filter(|_| live.controller.is_some()) else { return problem };
    problem.help(format!(
        "to restart Jenkins as it is, with no wait for builds, run `kubectl delete pod {}`; for the \
         new versions, lower `spec.lifecycle.follows.afterHours` or take `follows` out",
        pod.name()
    ))
}

/// Why this Jenkins cannot follow its leader, whether or not a version is waiting.
pub(super) fn problem(context: &Context<'_>) -> Option<Problem> {
    Leader::find(context)?.problem(context)
}

/// Notes what this Jenkins runs, and whom it follows.
pub(super) fn note(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    is_verified: bool,
    state: &mut StateStore<'_>,
) {
    let Some(now) = context.now() else { return };
    let leader = Leader::find(context);
    History::change(state, |history| {
        let mut runs = history.runs.take().unwrap_or_default();
        runs.note(live.any_pod(), is_verified, now);
        history.runs = Some(runs).filter(|runs| !runs.is_empty());
        history.follows = leader.iter().flat_map(|it| it.chain(&own_name(context))).collect();
    });
}
