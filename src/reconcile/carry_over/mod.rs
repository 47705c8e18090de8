//! The gates that bring the home to the folder in which Jenkins starts next.
//!
//! A Pod of jenkube's mounts that folder, and says what is there. The first copy is made while builds
//! run, and compares checksums. The last brings what has changed since: from a claim after Jenkins has
//! stopped, and from a home that goes with its Pod while Jenkins is paused. Each pass sends only what
//! the folder lacks, so any of them can be stopped and made again.

mod findings;
mod folders;
mod helpers;
mod obstacles;
mod passes;

use serde_json::Value;

pub(super) use self::findings::review;
pub(super) use self::helpers::{existing as helper_pods, release_claims};
use self::passes::Phase;
pub(super) use self::passes::has_just_run;
use super::Goal;
use super::restart::{Gate, Restart, Why};
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::home::{self, Change, Fate, LastHome};
use crate::observe::live;
use crate::observe::state::{CarryOver, CopyFailure, CopyStage, Rehearsed, StateStore};
use crate::plan::{Problem, ProblemCode, Step};

/// After a failure, the controller waits this long unless the spec changes.
const RETRY_SECONDS: i64 = 300;

/// A move, as far as it has come.
struct Move<'a> {
    context: &'a Context<'a>,
    home: &'a Change,
    /// The Pod through whose Jenkins container the old home is read; `None` after the stop.
    jenkins_pod: Option<&'a Value>,
    /// Whether the cluster has room for a Pod as large as Jenkins.
    has_room: bool,
    stored: CarryOver,
}

/// The gate before the rehearsal, which has to know the home that Jenkins is going to get.
pub(super) fn next_home(restart: &Restart<'_>, state: &mut StateStore<'_>) -> Gate {
    match readable_pod(restart).filter(|_| needs_an_early_look(restart)) {
        Some(pod) => run(restart, Some(pod), state, |moving, state| moving.look(state)),
        None => Gate::Open,
    }
}

/// The default claim of a throwaway home is most likely new, so a look at it can wait.
fn needs_an_early_look(&Restart { context, decided, .. }: &Restart<'_>) -> bool {
    let home = &decided.home;
    let is_default = home.to.claim == context.layout().home_claim() && !home.outlasts_the_pod;
    home.has_source && home.may_be_taken && home::is_bound(context, &home.to.claim) && !is_default
}

/// The gate before the wait for builds.
pub(super) fn first_copy(restart: &Restart<'_>, state: &mut StateStore<'_>) -> Gate {
    let home = &restart.decided.home;
    if !home.moves || !home.has_source {
        return Gate::after(release_claims(restart.context));
    }
    let is_checked = state.carry_over.iter().any(|it| it.stage == CopyStage::Checked);
    if home.fate != Fate::CarriedOver || is_checked || is_handed_over(restart) {
        return Gate::Open;
    }
    match readable_pod(restart) {
        Some(pod) => run(restart, Some(pod), state, |moving, state| {
            let mut steps = moving.look(state)?;
            // The gate `next-home` has these steps already.
            steps.retain(|_| !needs_an_early_look(restart));
            steps.extend(moving.set_aside()?);
            steps.extend(moving.next_pass(Phase::First)?);
            if steps.is_empty() {
                moving.stored.stage = CopyStage::Checked;
            }
            Ok(steps)
        }),
        None if home.outlasts_the_pod => {
            Gate::Skipped(Why::Expected("the home can be read only after Jenkins has stopped"))
        }
        None => Gate::Refuse(obstacles::cannot_read(restart)),
    }
}

/// The gate just before the stop, for a home that goes with its Pod.
pub(super) fn last_copy(restart: &Restart<'_>, state: &mut StateStore<'_>) -> Gate {
    let home = &restart.decided.home;
    if !home.moves || !home.has_source || home.outlasts_the_pod || is_handed_over(restart) {
        return Gate::Open;
    }
    match readable_pod(restart) {
        Some(pod) => run(restart, Some(pod), state, |it, state| it.finish(Phase::Paused, state)),
        None => Gate::Refuse(obstacles::cannot_read(restart)),
    }
}

/// The gate after the stop. From then on, the spec's folder is the home that Jenkins last had.
pub(super) fn while_stopped(restart: &Restart<'_>, state: &mut StateStore<'_>) -> Gate {
    let Restart { context, decided, .. } = restart;
    let home = &decided.home;
    if home.has_source && !home.outlasts_the_pod {
        return Gate::Open;
    }
    if home.moves && (home.has_source || home::is_bound(context, &home.to.claim)) {
        return run(restart, None, state, |moving, state| moving.finish(Phase::Stopped, state));
    }
    let mut next = LastHome::of(context, &context.template.value);
    if home.fate == Fate::Kept {
        next.id.clone_from(&home.from.id);
    }
    let is_news = home.moves || home.from.place != home.to;
    Gate::after(Vec::from_iter(next.note(context).filter(|_| is_news)))
}

/// The last gate: the new Pod is made only once no other Pod mounts its claim.
pub(super) fn release(restart: &Restart<'_>, _: &mut StateStore<'_>) -> Gate {
    Gate::after(release_claims(restart.context))
}

/// Says why a Jenkins in the middle of a move has no Pod.
pub(super) fn unfinished(home: &Change, state: &StateStore<'_>) -> Option<String> {
    let stored = state.found()?.carry_over.as_ref().filter(|_| home.is_between_claims())?;
    let cause = stored.failure.as_ref().map(|it| format!(" (the last try failed: {})", it.cause));
    Some(format!(
        "Jenkins is stopped until its home has been copied to the claim {}{}: the jenkube \
         controller finishes that, and so does `jenkube apply`",
        home.to.label(),
        cause.unwrap_or_default()
    ))
}

impl Move<'_> {
    /// The steps until the next folder is Jenkins' home.
    fn finish(&mut self, phase: Phase, state: &StateStore<'_>) -> Result<Vec<Step>, Problem> {
        let mut steps = self.look(state)?;
        if self.home.fate == Fate::CarriedOver {
            steps.extend(self.set_aside()?);
            steps.extend(self.next_pass(phase)?);
        }
        if steps.is_empty() {
            steps.extend(self.accept()?);
        }
        Ok(if steps.is_empty() { self.hand_over() } else { steps })
    }
}

/// Jenkins' Pod, if the old home can be read through it while another Pod mounts the next.
fn readable_pod<'a>(&Restart { context, live, decided, .. }: &Restart<'a>) -> Option<&'a Value> {
    let Change { from, to, .. } = &decided.home;
    let claim = context.get(Kind::CLAIM, &to.claim).filter(|_| to.claim == from.place.claim);
    let is_exclusive = claim
        .is_some_and(|it| it["spec"]["accessModes"].items().contains(&"ReadWriteOncePod".into()));
    live.any_pod().filter(|pod| live::is_jenkins_running(pod) && !is_exclusive)
}

/// Whether the copy is done, and Kubernetes has been told to replace the Pod.
fn is_handed_over(&Restart { context, live, decided, .. }: &Restart<'_>) -> bool {
    let is_noted = LastHome::noted(context).is_some_and(|it| it.place == decided.home.to);
    let is_deleted = live.any_pod().is_none_or(|pod| pod.is_terminating());
    is_noted && (is_deleted || live.template().is_some_and(|it| home::is_kept(context, it)))
}

/// Makes a gate of `work`. A failure is stored, so that the next try starts with a first copy.
fn run<'a>(
    restart: &Restart<'a>,
    jenkins_pod: Option<&'a Value>,
    state: &mut StateStore<'_>,
    work: impl FnOnce(&mut Move<'a>, &StateStore<'_>) -> Result<Vec<Step>, Problem>,
) -> Gate {
    let &Restart { context, goal, live, decided, .. } = restart;
    let (true, Some(now)) = (state.is_readable(), context.now()) else {
        let message = "jenkube cannot read its state ConfigMap, and so cannot copy the home";
        return Gate::Refuse(Problem::new(ProblemCode::UnreadableState, message));
    };
    let has_rehearsed = state.rehearsal.iter().any(|it| it.outcome == Rehearsed::Passed);
    let stored = findings::record(context, live, &decided.home, state, now).clone();
    let has_room = has_rehearsed || jenkins_pod.is_none();
    let mut moving = Move { context, home: &decided.home, jenkins_pod, has_room, stored };

    let generation = context.stored_resource().and_then(|it| it.metadata("generation").as_i64());
    let earlier = moving.stored.failure.take();
    if let Some(failure) = &earlier
        && goal == Goal::Control
        && failure.generation == generation
        && now.as_second() - failure.time.as_second() < RETRY_SECONDS
    {
        return Gate::Refuse(obstacles::with_next_step(&moving, failure.cause.clone()));
    }
    let gate = match obstacles::check(&moving, now).and_then(|()| work(&mut moving, state)) {
        Ok(steps) => Gate::after(steps),
        Err(problem) => {
            let cause = context.redact(&problem.message);
            let found = state.found().and_then(|it| it.carry_over.as_ref()?.failure.as_ref());
            let time = found.filter(|it| it.cause == cause).map_or(now, |it| it.time);
            moving.stored.stage = CopyStage::Started;
            moving.stored.failure = Some(CopyFailure { cause: cause.clone(), time, generation });
            Gate::Refuse(Problem { message: cause, ..problem })
        }
    };
    state.carry_over = Some(moving.stored);
    gate
}
