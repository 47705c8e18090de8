//! The plan for a spec that says `stopped`: builds finish, Jenkins stops, and all else stays as it is.

use super::on_call::{self, Settled};
use super::restart::{Restart, Verdict, builds, down};
use super::way_back::history::History;
use super::way_back::served;
use super::{Goal, backup, carry_over, finalizer, rehearsal};
use crate::decide::PodDecision;
use crate::json::ValueExt;
use crate::observe::context::Context;
use crate::observe::home::LastHome;
use crate::observe::live::{self, LiveWorkload};
use crate::plan::{Decision, Plan, Stage, Step};
use crate::render::inventory::SEED_AGENT;
use crate::steps::builder::PlanBuilder;
use crate::steps::running::Readiness;
use crate::steps::stopped;

const RECHECK_SECONDS: u32 = 5;

pub(super) fn plan(context: &Context<'_>, goal: Goal, live: &LiveWorkload<'_>) -> Plan {
    let mut out = PlanBuilder::new(context);
    let mut decided = stopped::decide(context, live);
    let running = live.any_pod().filter(|pod| !pod.is_terminating());
    let mut progress =
        Readiness::at(if live.any_pod().is_some() { Stage::Starting } else { Stage::Stopped });
    if running.is_some_and(live::is_ready) {
        progress.stage = Stage::Ready;
    }
    on_call::remember(context, live, &mut out.state);
    if goal == Goal::Control {
        out.extend(finalizer::keep_up(context));
    }
    out.extend(rehearsal::remove(context));
    out.extend(carry_over::release_claims(context));
    if running.is_some() {
        backup::update_state(context, live, &mut out.state);
    }

    let is_down = down::is_down(context, live, &mut out.state);
    let restart = Restart { context, goal, live, decided: &PodDecision::none(), is_down };
    let passage = restart.before_staying_stopped(&out.state);
    if let Verdict::Refused(problem) = &passage.verdict {
        decided.block(problem.clone());
    }
    if decided.decision == Decision::Blocked {
        builds::release(live, &mut out);
    } else {
        // Without a Pod, only this note says which home Jenkins has.
        out.extend(running.and_then(|_| LastHome::find(context, live)?.note(context)));
        let position = passage.enter(&mut out);
        progress.gate = position.gate();
        served::note_applied(context, &mut out);
        if let Some((pod, now)) = running.zip(context.now()) {
            History::change(&mut out.state, |history| history.note_stop(pod, now));
        }
        position.stop(stopped::steps(live), &mut out);
    }
    if progress.stage == Stage::Stopped {
        builds::release(live, &mut out);
        // The agent would keep failing to connect. The next start makes it again.
        let seed_agent = context.get_owned(&SEED_AGENT).filter(|it| context.layout().selects(it));
        out.extend(seed_agent.filter(|it| !it.is_terminating()).map(Step::delete));
    }
    let health = on_call::health(context, goal, live, &decided, &progress, &out.state);
    on_call::announce(context, goal, live, &decided, &health, Settled::default(), &mut out);
    Plan {
        steps: out.into_steps(),
        recheck_after_seconds: live.any_pod().map(|_| RECHECK_SECONDS),
        notes: vec![stopped::EDITS_WAIT.into()],
        stands_still: decided.decision == Decision::Blocked,
        health: Some(health),
        ..context.plan(decided)
    }
}
