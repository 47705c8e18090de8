//! Keeps the home's identity, and the note of where that home is, up to date.

use serde_json::Value;

use crate::decide::PodDecision;
use crate::hide::Payload;
use crate::json::ValueExt;
use crate::observe::context::Context;
use crate::observe::home::{self, Identity, LastHome, Place, place};
use crate::observe::live::{self, LiveWorkload};
use crate::observe::reply::Reply;
use crate::observe::state::StateStore;
use crate::plan::{Action, Question, Step};
use crate::render::shell;
use crate::steps::builder::PlanBuilder;
use crate::steps::token;

/// A name and a value, for `identify.sh` to note in a home.
pub(super) type Fact = (&'static str, String);

pub(super) fn flag(name: &'static str) -> Fact {
    (name, "true".into())
}

/// What a home has answered to `question`, or why it has not. `None` if it has not been asked.
pub(super) fn answer<'a>(
    context: &Context<'a>,
    question: Question,
) -> Option<Result<&'a Identity, &'a str>> {
    match context.snapshot.reply(question)? {
        Ok(Reply::Home(identity)) => Some(Ok(identity)),
        other => Some(Err(other.err().map_or("", |it| &it.cause))),
    }
}

/// The same for the home that Jenkins has, or last had.
pub(super) fn of_the_home<'a>(context: &Context<'a>) -> Option<Result<&'a Identity, &'a str>> {
    answer(context, Question::ServingHome).or_else(|| answer(context, Question::IdleHome))
}

/// The step that runs one of the [scripts for a home](shell).
pub(super) fn run(pod: &Value, container: &str, script: &[&str], arguments: &[String]) -> Step {
    let command = Payload::new(shell::command(script, arguments).into());
    Step::new(pod, Action::Exec { uid: pod.uid().into(), container: container.into(), command })
}

/// The step that notes `facts` in the home at `path`, and brings its identity.
pub(super) fn write(pod: &Value, container: &str, path: &str, facts: Vec<Fact>) -> Step {
    let mode = if live::is_jenkins_up(pod) && container == live::container_name(pod) {
        "serving"
    } else {
        "idle"
    };
    let facts = facts.into_iter().flat_map(|(name, value)| [name.to_owned(), value]);
    let arguments = Vec::from_iter([path.to_owned(), mode.to_owned()].into_iter().chain(facts));
    run(pod, container, shell::IDENTIFY, &arguments).because("read the home's identity")
}

/// The same in Jenkins' own Pod, with all that the cluster knows of that home.
pub(super) fn ask(context: &Context<'_>, pod: &Value, state: &StateStore<'_>) -> Step {
    let is_up = live::is_jenkins_up(pod);
    let backups = state.backups.as_ref();
    let is_settled = backups.is_some_and(|it| home::is_settled(context, pod, it));
    let is_unknown = backups.is_some_and(|it| it.is_unknown_in(pod));
    let awaits_nothing = is_up && !context.jenkins.spec.has_restore();
    let is_used =
        is_settled || is_unknown || awaits_nothing || has_been_served(context, pod, state);
    let mut facts = Vec::from_iter(is_up.then(|| ("jenkins", context.jenkins.name.clone())));
    facts.extend(is_used.then(|| flag("used")));
    facts.extend(is_settled.then(|| flag("backups")));
    // A throwaway home is as old as its Pod, whichever script has started Jenkins in it.
    let place = Place::of(pod);
    if let Some(time) = pod.metadata("creationTimestamp").timestamp()
        && place.claim.is_empty()
    {
        facts.push(("created", time.as_second().to_string()));
    }
    let step = write(pod, live::container_name(pod), place::path(pod), facts);
    step.asking(if is_up { Question::ServingHome } else { Question::IdleHome })
}

/// A Pod is configured, and gets its token, only after its restore.
pub(super) fn has_been_served(context: &Context<'_>, pod: &Value, state: &StateStore<'_>) -> bool {
    state.configured_before(pod).is_some() || token::is_of(context, pod)
}

/// Gives the home of a ready Pod its identity, once. A failure stops nothing.
pub(super) fn once(context: &Context<'_>, pod: &Value, out: &mut PlanBuilder<'_>) {
    if !out.state.is_readable() || out.state.identified.as_deref() == Some(pod.uid()) {
        return;
    }
    if context.snapshot.is_answered(Question::ServingHome) {
        out.state.identified = Some(pod.uid().into());
    } else {
        out.push(ask(context, pod, &out.state));
    }
}

/// Notes where the home is, before anything else can stop its Pod.
pub(super) fn note_the_place(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &PodDecision,
    out: &mut PlanBuilder<'_>,
) {
    // A home that goes with its Pod must not take the place of its finished copy in the note.
    if !decided.leaves_own_pod() && !decided.home.outlasts_the_pod {
        return;
    }
    let Some(mut last) = live.subject().and_then(|_| LastHome::find(context, live)) else { return };
    if let Some(Ok(identity)) = answer(context, Question::ServingHome)
        && !last.place.claim.is_empty()
    {
        last.id.clone_from(&identity.id);
    }
    if let Some(step) = last.note(context) {
        out.push(step);
        // Later steps need the version of the Secret that this one makes.
        out.begin_forecast();
    }
}
