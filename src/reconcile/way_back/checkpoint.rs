//! The gate `checkpoint`. The start script saves a checkpoint and rolls back, and this gate refuses
//! before the stop what that script would refuse after it.

use serde_json::Value;

use super::history::History;
use crate::catalog::is_older;
use crate::decide::PodDecision;
use crate::json::{ValueExt, digest};
use crate::observe::context::Context;
use crate::observe::home::{Checkpoints, place};
use crate::observe::live;
use crate::observe::reply::Reply;
use crate::observe::state::StateStore;
use crate::plan::{Problem, ProblemCode, Question, Step};
use crate::reconcile::identify;
use crate::reconcile::restart::{Gate, Restart, Why};
use crate::render::shell;

const MOST_NAMED: usize = 20;

pub(in crate::reconcile) fn gate(restart: &Restart<'_>, state: &mut StateStore<'_>) -> Gate {
    let &Restart { context, live, decided, .. } = restart;
    if !decided.needs_checkpoint(context) {
        return Gate::Open;
    }
    // A Jenkins that is down has nothing to lose by the start script's own check.
    let Some(pod) = live.any_pod().filter(|_| restart.reason_to_hurry().is_none()) else {
        return Gate::Open;
    };
    let subject = Some(digest(&[pod.uid(), &context.template.record].concat()));
    if History::of(state).is_some_and(|history| history.checked == subject) {
        return Gate::Open;
    }
    let gate = match context.snapshot.reply(Question::Checkpoints) {
        None => return Gate::Work(vec![ask(context, pod)]),
        Some(Ok(Reply::Checkpoints(found))) => match obstacle(context, decided, found) {
            Some(problem) => return Gate::Refuse(problem),
            None => Gate::Open,
        },
        Some(_) => Gate::Skipped(Why::Expected("jenkube cannot run a command in the Pod")),
    };
    History::change(state, |history| history.checked = subject);
    gate
}

fn wanted<'a>(context: &Context<'a>) -> &'a str {
    context.jenkins.intent.rollback_to.split('.').next().unwrap_or_default()
}

fn ask(context: &Context<'_>, pod: &Value) -> Step {
    let arguments = [place::path(pod), wanted(context)].map(str::to_owned);
    let step = identify::run(pod, live::container_name(pod), shell::CHECKPOINTS, &arguments);
    step.asking(Question::Checkpoints).because("read the home's checkpoints")
}

fn obstacle(context: &Context<'_>, decided: &PodDecision, found: &Checkpoints) -> Option<Problem> {
    let refusal = decided.rolls_back().then(|| of_a_rollback(context, found)).flatten();
    refusal.or_else(|| {
        let [needs, free] = [found.needs, found.free].map(|kibibytes| kibibytes.div_ceil(1024));
        let message = format!(
            "a checkpoint of the settings needs {needs} MiB, and the home has {free} MiB free"
        );
        (found.needs > found.free).then(|| Problem::new(ProblemCode::CheckpointTooLarge, message))
    })
}

fn of_a_rollback(context: &Context<'_>, found: &Checkpoints) -> Option<Problem> {
    let name = wanted(context);
    if found.rolled_back.contains(&context.jenkins.intent.rollback_to) {
        let message = format!("the home has been rolled back to {name} already");
        let again = found.request_for(name);
        let help = format!(
            "take `spec.lifecycle.rollbackTo` out, or to roll back once more, write `{again}`"
        );
        return Some(Problem::new(ProblemCode::NoCheckpoint, message).help(help));
    }
    let Some(checkpoint) = found.all.iter().find(|it| it.name == name) else {
        let message = format!("the home has no checkpoint {name}");
        return Some(Problem::new(ProblemCode::NoCheckpoint, message));
    };
    let version = context.jenkins.intent.version()?;
    let written = &checkpoint.jenkins_version;
    let message =
        format!("Jenkins {version} is older than {written}, which wrote the checkpoint {name}");
    let is_refused = !written.is_empty()
        && is_older(version, written)
        && !context.jenkins.spec.lifecycle.allow_downgrade;
    is_refused.then(|| {
        Problem::new(ProblemCode::Downgrade, message).help("use that image, or an older checkpoint")
    })
}

impl Checkpoints {
    /// The value of `rollbackTo` for this checkpoint that has not been acted on.
    pub(in crate::reconcile) fn request_for(&self, name: &str) -> String {
        let requests = (2..).map(|count| format!("{name}.{count}"));
        let mut requests = [name.to_owned()].into_iter().chain(requests);
        requests.find(|request| !self.rolled_back.contains(request)).unwrap_or_default()
    }
}

/// Names the settings that a rollback takes back, once the home has been read.
pub(in crate::reconcile) fn note(context: &Context<'_>, decided: &PodDecision) -> Option<String> {
    let Ok(Reply::Checkpoints(found)) = context.snapshot.reply(Question::Checkpoints)? else {
        return None;
    };
    if !decided.rolls_back() || !decided.restarts_now() {
        return None;
    }
    let named = found.changed.iter().take(MOST_NAMED).cloned();
    let more = found.changed.len().checked_sub(MOST_NAMED).filter(|more| *more > 0);
    let files = Vec::from_iter(named.chain(more.map(|more| format!("and {more} more"))));
    Some(if files.is_empty() {
        "No setting has changed since that checkpoint.".into()
    } else {
        format!("The changes to these files go: {}.", files.join(", "))
    })
}
