//! The gate `rehearsal`: it starts the new Jenkins in a Pod beside the old one, before that is stopped.
//!
//! The Pod gets the plugins of a home that stays, so that it chooses what the real start would. What
//! it downloads goes back to that home. Its verdict is stored, and the Pod is deleted.

mod verdict;

use serde_json::{Value, json};

use super::restart::{Gate, Restart, Why};
use crate::hide::Payload;
use crate::json::{ValueExt, digest, to_json};
use crate::observe::context::Context;
use crate::observe::home::{Fate, place};
use crate::observe::live;
use crate::observe::reply::{RehearsalReport, Reply};
use crate::observe::state::{Rehearsed, StateStore};
use crate::plan::{Action, PodCommand, Problem, ProblemCode, Question, Rule, Side, Step, WaitFor};
use crate::render::inventory::{REHEARSAL_FILES, REHEARSAL_POD, SCRIPTS};
use crate::render::{rehearsal, shell};
use crate::spec::Rehearsal;
use crate::spec::layout::{OWNER_LABEL, RESTART_ANNOTATION};
use crate::steps::{references, start_scripts};

const DIGEST_ANNOTATION: &str = "jenkube.io/rehearsal";
/// Nobody saw how a Pod of this age ended, so its rehearsal starts over.
const UNWATCHED_SECONDS: i64 = rehearsal::DEADLINE_SECONDS + 300;

/// The rehearsal that a restart calls for.
struct Wanted {
    pod: Value,
    files: Value,
    /// Of those two, and of what they read.
    digest: String,
    /// Whether the new Jenkins starts on the present home, or on a copy of it.
    keeps_home: bool,
}

/// Whether the new Jenkins differs from the old one, in its Pod or in its start scripts.
fn is_needed(&Restart { context, live, decided, .. }: &Restart<'_>) -> bool {
    live.chart().is_some()
        || decided.arriving().next().is_some()
        || start_scripts::are_outdated(context)
}

fn wanted(&Restart { context, live, decided, .. }: &Restart<'_>) -> Wanted {
    let is_injected = decided.pod.differences.iter().any(|found| {
        let field = found.in_jenkins().unwrap_or_default();
        found.origin == Side::Live
            && found.rule != Rule::Engine
            && ["env", "volumeMounts"].iter().any(|it| field.starts_with(it))
    });
    let keeps_home = matches!(decided.home.fate, Fate::Kept | Fate::CarriedOver);
    let mut pod = context.placed(rehearsal::pod(context.jenkins, context.template, keeps_home));
    let files = context.placed(rehearsal::files(context.jenkins, !is_injected));
    let named = references::named_by(context).into_iter();
    let read = named.chain([(SCRIPTS.kind, context.layout().user_configuration())]);
    // The UID is a salt, as for a script's digest.
    let read = read
        .filter_map(|(kind, name)| context.get(kind, &name).filter(|it| it["data"].is_object()));
    let read = Value::from_iter(read.map(|it| json!([it.uid(), it["data"]])));
    let request = live.any_pod().map(|pod| &pod.metadata("annotations")[RESTART_ANNOTATION]);
    let bundle = &context.jenkins.spec.configuration_as_code;
    let digest = digest(&to_json(&json!([context.template.record, bundle, read, request])));
    pod["metadata"]["annotations"][DIGEST_ANNOTATION] = digest.as_str().into();
    Wanted { pod, files, digest, keeps_home }
}

/// The rehearsal's Pod and its ConfigMap, as far as they exist.
pub(super) fn objects<'a>(context: &Context<'a>) -> Vec<&'a Value> {
    let found = [REHEARSAL_POD, REHEARSAL_FILES].map(|owned| context.get_owned(&owned));
    let is_own = |it: &&Value| it.metadata("labels")[OWNER_LABEL] == context.jenkins.name;
    found.into_iter().flatten().filter(is_own).collect()
}

pub(super) fn pod<'a>(context: &Context<'a>) -> Option<&'a Value> {
    objects(context).into_iter().find(|it| it.kind() == REHEARSAL_POD.kind.name)
}

fn pod_for<'a>(context: &Context<'a>, wanted: &Wanted) -> Option<&'a Value> {
    let pod = pod(context)?;
    let is_current = pod.metadata("annotations")[DIGEST_ANNOTATION] == wanted.digest;
    (is_current && age(context, pod)? <= UNWATCHED_SECONDS).then_some(pod)
}

fn age(context: &Context<'_>, pod: &Value) -> Option<i64> {
    Some(context.now()?.as_second() - pod.metadata("creationTimestamp").timestamp()?.as_second())
}

fn report<'a>(context: &Context<'a>) -> Option<&'a RehearsalReport> {
    match context.snapshot.reply(Question::Rehearsal)? {
        Ok(Reply::Rehearsal(report)) => Some(report),
        _ => None,
    }
}

/// The steps that delete the rehearsal's Pod and its ConfigMap.
pub(super) fn remove(context: &Context<'_>) -> Vec<Step> {
    let left = objects(context).into_iter().filter(|it| !it.is_terminating());
    left.map(|it| Step::delete(it).housekeeping_if(true)).collect()
}

/// The same with a wait, because the new Pod may need the room that this one takes.
pub(super) fn remove_and_wait(context: &Context<'_>) -> Vec<Step> {
    let mut steps = remove(context);
    steps.extend(pod(context).map(|pod| Step::wait(pod, WaitFor::RehearsalGone)));
    steps
}

/// The gate after the stop, for a rehearsal whose Jenkins went away by itself.
pub(super) fn cleanup(restart: &Restart<'_>, _: &mut StateStore<'_>) -> Gate {
    Gate::after(remove_and_wait(restart.context))
}

/// The gate opens only once the rehearsal's Pod is gone.
pub(super) fn gate(restart: &Restart<'_>, state: &mut StateStore<'_>) -> Gate {
    let leftovers = remove_and_wait(restart.context);
    match rehearse(restart, state) {
        Gate::Open | Gate::Skipped(_) if !leftovers.is_empty() => Gate::Work(leftovers),
        gate => gate,
    }
}

fn rehearse(restart: &Restart<'_>, state: &mut StateStore<'_>) -> Gate {
    let Restart { context, live, .. } = restart;
    if !is_needed(restart) {
        return Gate::Skipped(Why::Expected("the new Pod is the same as the old one"));
    }
    if context.jenkins.spec.lifecycle.rehearsal == Rehearsal::Never {
        return Gate::Skipped(Why::Expected("`spec.lifecycle.rehearsal` is `Never`"));
    }
    // The way back must not depend on an update center, or on room for a second Pod.
    if restart.decided.rolls_back() {
        return Gate::Skipped(Why::Expected(
            "the checkpoint is of a Jenkins that has run on this home",
        ));
    }
    let wanted = wanted(restart);
    verdict::update(restart, &wanted, state);
    // Only a new Pod brings a Jenkins back whose bare Pod has ended.
    let has_ended = live.controller.is_none() && live.pod.is_some_and(live::has_ended);
    let is_past_saving = has_ended || live.is_rolling_out(&context.template.record);
    match (state.rehearsal.as_ref().map(|it| &it.outcome), restart.reason_to_hurry()) {
        (Some(Rehearsed::Failed(cause)), _) if !is_past_saving => {
            let message = format!(
                "the new Jenkins failed its rehearsal, so the old one keeps running: {cause}"
            );
            Gate::Refuse(Problem::new(ProblemCode::RehearsalFailed, message))
        }
        (Some(Rehearsed::Passed), _) => Gate::Open,
        (Some(Rehearsed::Skipped(cause)), _) => skipped(cause),
        (_, Some(why)) => Gate::Skipped(why),
        _ if !state.is_readable() => skipped("jenkube cannot read its state ConfigMap"),
        _ => match (live.any_pod(), context.now()) {
            (Some(old), Some(_)) => Gate::Work(match pin(context, &wanted) {
                Some(pin) => vec![pin],
                None => steps(context, &wanted, old),
            }),
            _ => Gate::Skipped(Why::Expected("the snapshot has no time")),
        },
    }
}

fn skipped(cause: &str) -> Gate {
    let message = format!("the restart goes on without a rehearsal, because {cause}");
    Gate::Skipped(Why::Unexpected(Problem::new(ProblemCode::RehearsalSkipped, message)))
}

/// The next steps of a rehearsal that has no verdict yet.
fn steps(context: &Context<'_>, wanted: &Wanted, old: &Value) -> Vec<Step> {
    let Some(helper) = pod_for(context, wanted).filter(|pod| !pod.is_terminating()) else {
        let outdated = if pod(context).is_some() { remove_and_wait(context) } else { Vec::new() };
        return [outdated, start(context, wanted)].concat();
    };
    let is_answered = |question| context.snapshot.is_answered(question);
    let in_old = |script| command(old, live::container_name(old), place::path(old), script);
    let in_helper =
        |script| command(helper, rehearsal::CONTAINER, context.jenkins.intent.home(), script);
    let copy = |pipeline: Vec<PodCommand>| Step::new(helper, Action::CopyHome { pipeline });
    let work = match report(context) {
        None if !is_answered(Question::Rehearsal)
            && live::is_running(helper, rehearsal::CONTAINER) =>
        {
            let PodCommand { uid, container, words, .. } = in_helper(rehearsal::REPORT);
            let exec = Action::Exec { uid, container, command: Payload::new(words.into()) };
            Some(
                Step::new(helper, exec)
                    .asking(Question::Rehearsal)
                    .because("read the result of the rehearsal"),
            )
        }
        Some(RehearsalReport::WaitsForPlugins) if !is_answered(Question::SeededPlugins) => {
            let step = copy(vec![in_old(rehearsal::PACK_SEED), in_helper(rehearsal::UNPACK_SEED)]);
            let step = step.asking(Question::SeededPlugins);
            Some(step.because("give the rehearsal the home's plugins"))
        }
        Some(RehearsalReport::Passed { .. }) => {
            let step =
                copy(vec![in_helper(rehearsal::PACK_STAGED), in_old(rehearsal::UNPACK_STAGED)]);
            Some(step.asking(Question::StagedPlugins).because("copy the new plugins to the home"))
        }
        _ => None,
    };
    work.into_iter().chain([Step::wait(helper, WaitFor::Rehearsal)]).collect()
}

fn start(context: &Context<'_>, wanted: &Wanted) -> Vec<Step> {
    let mut steps = Vec::new();
    if !context.snapshot.is_answered(Question::RehearsalDryRun) {
        let action = Action::DryRun { object: Payload::new(wanted.pod.clone()) };
        steps.push(Step::new(&wanted.pod, action).asking(Question::RehearsalDryRun));
    }
    steps.push(Step::create(&wanted.files, true).housekeeping_if(true));
    let create = Step::create(&wanted.pod, false).housekeeping_if(true);
    steps.push(create.because("to rehearse the start while the old Jenkins runs"));
    steps.push(Step::wait(&wanted.pod, WaitFor::Rehearsal));
    steps
}

/// `script` gets the container's home as its argument.
fn command(pod: &Value, container: &str, home: &str, script: &[&str]) -> PodCommand {
    PodCommand {
        pod: pod.name().into(),
        uid: pod.uid().into(),
        container: container.into(),
        words: shell::command(script, &[home.to_owned()]),
    }
}

/// A new home starts empty, so the versions go beside the plugin list, with the digest of that list.
fn pin(context: &Context<'_>, wanted: &Wanted) -> Option<Step> {
    let (false, Some(RehearsalReport::Passed { plugins })) = (wanted.keeps_home, report(context))
    else {
        return None;
    };
    let scripts = context.get_owned(&SCRIPTS)?;
    let text = format!("{}\n{plugins}", digest(wanted.files["data"]["plugins.txt"].as_str()?));
    let is_news = scripts["data"]["rehearsed"] != text;
    let step = Step::patch(scripts, json!({ "data": { "rehearsed": text } })).housekeeping_if(true);
    is_news.then(|| step.because("so that the start installs what was rehearsed"))
}
