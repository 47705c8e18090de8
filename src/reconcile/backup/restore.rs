//! Settles a home: restores the history into it, or finds that there is none.

use serde_json::Value;

use super::{LatestBackup, exec, is_settled, latest_backup};
use crate::json::ValueExt;
use crate::observe::context::Context;
use crate::observe::home::{Identity, Place, place};
use crate::observe::live;
use crate::observe::reply::Reply;
use crate::observe::state::{Backups, StateStore};
use crate::plan::{Action, Problem, ProblemCode, Question, Step};
use crate::reconcile::identify;
use crate::render::script::Request;
use crate::render::shell;
use crate::steps::builder::PlanBuilder;

/// Adds the steps that settle the home of `pod`, and says whether it is settled without them.
pub(in crate::reconcile) fn restore_if_needed(
    context: &Context<'_>,
    pod: &Value,
    out: &mut PlanBuilder<'_>,
) -> Result<bool, Problem> {
    let spec = &context.jenkins.spec;
    if !spec.has_restore() || !out.state.is_readable() {
        return Ok(true);
    }
    let backups = out.state.backups.get_or_insert_default().clone();
    let recovery =
        Some(spec.restore.recovery_once).filter(|it| ![0, backups.recovered].contains(it));
    let is_left_alone = !spec.has_backups() && backups.is_unknown_in(pod);
    if recovery.is_none() && (is_settled(context, pod, &out.state) || is_left_alone) {
        return Ok(true);
    }
    let forecast = recovery.filter(|it| *it > 0).map(|number| restore(context, pod, number));
    let Some(identity) = identify::answer(context, Question::ServingHome) else {
        out.push(identify::ask(context, pod, &out.state));
        out.extend(forecast);
        return Ok(false);
    };
    let identity =
        identity.map_err(|cause| failed(context, "cannot read the home's identity", cause))?;
    let is_new = is_new(pod, identity);
    let latest = match latest_backup(context, pod)? {
        LatestBackup::Ask(step) => {
            out.push(*step);
            out.extend(forecast);
            return Ok(false);
        }
        LatestBackup::Latest(latest) => latest,
        LatestBackup::Impossible => backups.last,
    };
    let number = match recovery {
        Some(number) => number.max(0),
        None if is_new => number_for_a_new_home(&backups, latest)?,
        None if latest > 0 && spec.has_backups() => {
            out.state.backups.get_or_insert_default().unknown = Some(pod.uid().into());
            return Err(unknown(context, latest));
        }
        None => 0,
    };
    if spec.has_backups() {
        out.state.backups.get_or_insert_default().history = Some(identity.id.clone());
    }
    if let Some(step) = next_step(context, pod, identity, number, recovery)? {
        out.push(step);
        return Ok(false);
    }
    let backups = out.state.backups.get_or_insert_default();
    backups.taken = backups.taken.max(latest).max(number);
    if backups.last != latest {
        backups.finished = None;
    }
    backups.last = latest;
    backups.restored = number;
    backups.recovered = spec.restore.recovery_once;
    backups.failure = None;
    backups.time = if recovery.is_none() && is_new { context.now() } else { None };
    if spec.has_backups() {
        backups.settle(pod.uid(), &identity.id);
    } else {
        backups.unknown = Some(pod.uid().into());
    }
    Ok(false)
}

/// Whether the home has had no history. Jobs on a volume of their own are older than their home.
fn is_new(pod: &Value, identity: &Identity) -> bool {
    identity.is_new() && !(identity.has_jobs && Place::of(pod).has_lasting_jobs_volume())
}

/// Whether the home of `pod`, or the sidecar, has shown history that `recoveryOnce` would give up.
pub(in crate::reconcile) fn has_history(context: &Context<'_>, pod: &Value) -> bool {
    let recovery = context.jenkins.spec.restore.recovery_once;
    let latest = context.snapshot.reply(Question::LatestBackup);
    matches!(latest, Some(Ok(Reply::LatestBackup(latest))) if *latest > recovery)
        || identify::of_the_home(context).is_some_and(|it| it.is_ok_and(|it| !is_new(pod, it)))
}

/// Whether all the history of `pod` is still in the backups.
pub(in crate::reconcile) fn awaits_restore(
    context: &Context<'_>,
    pod: &Value,
    state: &StateStore<'_>,
) -> bool {
    let is_unknown = state.backups.iter().any(|it| it.is_unknown_in(pod));
    let is_used = is_settled(context, pod, state) || identify::has_been_served(context, pod, state);
    context.jenkins.spec.has_restore() && !is_unknown && !is_used
}

fn number_for_a_new_home(backups: &Backups, latest: i64) -> Result<i64, Problem> {
    if latest == 0 && backups.last > 0 {
        let message =
            format!("the sidecar has no backup, although number {} was made", backups.last);
        let help = "to start without one, set `spec.restore.recoveryOnce: -1`";
        return Err(Problem::new(ProblemCode::RestoreFailed, message).help(help));
    }
    // The latest may be another Jenkins'.
    Ok(if backups.shared.is_some() { backups.last } else { latest })
}

fn unknown(context: &Context<'_>, latest: i64) -> Problem {
    let message = "this home has a history of its own, which the sidecar's backups may not be of, \
        so jenkube neither restores nor backs up";
    let is_spent = context.jenkins.spec.restore.recovery_once != 0;
    let first = if is_spent { "take `spec.restore.recoveryOnce` out and apply, then " } else { "" };
    Problem::new(ProblemCode::HomeUnknown, message).help(format!(
        "{first}set `spec.restore.recoveryOnce` to -1 to keep the home as it is, or to {latest} to \
         restore the latest backup over it"
    ))
}

/// The next step that keeps what is there, restores, reloads, or notes all that in the home.
fn next_step(
    context: &Context<'_>,
    pod: &Value,
    identity: &Identity,
    number: i64,
    recovery: Option<i64>,
) -> Result<Option<Step>, Problem> {
    let container = live::container_name(pod);
    let home = place::path(pod);
    let mut steps = Vec::new();
    if number > 0 {
        let keep = identify::run(pod, container, shell::KEEP, &[home.to_owned()]);
        let keep = keep.asking(Question::HomeKept).because("copy the home to .jenkube-kept");
        steps.extend(identity.has_content().then_some(keep));
        steps.push(restore(context, pod, number));
        let reload = Action::script("restore", "reload.groovy", Request::Reload);
        steps.push(Step::new(pod, reload).asking(Question::Reloaded));
    }
    // A backup of the whole home brings the identity that the home had then.
    let mut facts = vec![("id", identity.id.clone()), identify::flag("used")];
    facts.extend(context.jenkins.spec.has_backups().then(|| identify::flag("backups")));
    facts.extend(match recovery {
        Some(asked) => Some(("restores", format!("{asked} asked"))),
        None => (number > 0).then(|| ("restores", number.to_string())),
    });
    let note = identify::write(pod, container, home, facts).asking(Question::HomeSettled);
    steps.push(note.because("note in the home that it has its history"));
    for step in steps {
        match step.asks.and_then(|question| context.snapshot.reply(question)) {
            None => return Ok(Some(step)),
            Some(Ok(_)) => {}
            Some(Err(failure)) => {
                return Err(failed(context, &format!("cannot {}", step.reason), &failure.cause));
            }
        }
    }
    Ok(None)
}

fn restore(context: &Context<'_>, pod: &Value, number: i64) -> Step {
    let declared = &context.jenkins.spec.restore;
    let step = exec(context, pod, &declared.container_name, &declared.action, Some(number));
    let step = step.asking(Question::Restore(number)).housekeeping_if(false);
    step.because(format!("restore backup {number}"))
}

fn failed(context: &Context<'_>, what: &str, cause: &str) -> Problem {
    Problem::new(ProblemCode::RestoreFailed, format!("{what}: {}", context.redact(cause)))
}
