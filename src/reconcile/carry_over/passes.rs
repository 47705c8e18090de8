//! The passes of a copy, and what their reports mean.

use serde_json::Value;

use super::obstacles::failed;
use crate::diagnostic::quoted;
use crate::hide::Payload;
use crate::json::ValueExt;
use crate::observe::context::Context;
use crate::observe::reply::{CopyReport, Reply};
use crate::observe::state::CarryOver;
use crate::observe::{home, live};
use crate::plan::{Action, PodCommand, Problem, Question, Step};
use crate::render::copy;
use crate::spec::layout::HOME_VOLUME;

const MOST_PASSES: u8 = 4;
/// The node's clock, which dates the files, may differ from jenkube's.
const SKEW_SECONDS: i64 = 3600;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    First,
    Last,
}

pub(super) enum Progress {
    Needs(Box<Step>),
    Complete,
}

impl Phase {
    fn question(self, pass: u8) -> Question {
        match self {
            Self::First => Question::FirstCopy(pass),
            Self::Last => Question::LastCopy(pass),
        }
    }
}

pub(in crate::reconcile) fn has_just_run(context: &Context<'_>) -> bool {
    context.snapshot.is_answered(Question::LastCopy(1))
}

/// The number of the pass that is due, `None` once the copy is complete, or why it has failed.
///
/// A copy is complete once a pass finds that the claim has all that the pass before it sent.
/// Something may always differ, because Jenkins writes its logs.
fn due_pass(context: &Context<'_>, phase: Phase) -> Result<Option<u8>, String> {
    let mut failure = String::new();
    let mut errors = 0;
    let mut follows_a_pass = false;
    for pass in 1..=MOST_PASSES {
        let Some(reply) = context.snapshot.reply(phase.question(pass)) else {
            return Ok(Some(pass));
        };
        match reply {
            Ok(Reply::Copy(CopyReport { differing: 0, lost: 0, .. })) => return Ok(None),
            Ok(Reply::Copy(CopyReport { lost: 0, .. })) if follows_a_pass => return Ok(None),
            Ok(Reply::Copy(CopyReport { lost: lost @ 1.., example, .. })) => {
                failure = format!("{lost} of its files do not arrive, such as {}", quoted(example));
            }
            Ok(_) => {}
            Err(unanswered) => {
                failure.clone_from(&unanswered.cause);
                errors += 1;
            }
        }
        follows_a_pass = reply.is_ok();
        if errors == 2 {
            break;
        }
    }
    Err(failure)
}

/// Reserves the claim for this home, or finds that it holds another.
pub(super) fn open(
    context: &Context<'_>,
    old: &Value,
    helper: &Value,
    stored: &CarryOver,
) -> Option<Step> {
    let old_claim = home::claim_of(old).unwrap_or_default();
    let arguments = [copy::MOUNT_PATH, &stored.home, old_claim].map(str::to_owned);
    let action = Action::Exec {
        uid: helper.uid().into(),
        container: copy::CONTAINER.into(),
        command: Payload::new(copy::command(copy::OPEN, &arguments).into()),
    };
    let step = Step::new(helper, action).because("check that the claim holds no other home");
    let is_answered = context.snapshot.is_answered(Question::ClaimContent);
    (!is_answered).then(|| step.asking(Question::ClaimContent))
}

pub(super) fn next(
    context: &Context<'_>,
    phase: Phase,
    old: &Value,
    helper: &Value,
    stored: &CarryOver,
) -> Result<Progress, Problem> {
    let due = due_pass(context, phase).map_err(|cause| failed(context, &cause))?;
    let Some(pass) = due else { return Ok(Progress::Complete) };
    let jenkins = old["spec"]["containers"].item_where("name", live::container_name(old));
    let jenkins = jenkins.unwrap_or(&Value::Null);
    let mount = jenkins["volumeMounts"].item_where("name", HOME_VOLUME);
    let cause = format!("the Jenkins container mounts no volume named {HOME_VOLUME}");
    let home = mount.ok_or_else(|| failed(context, &cause))?["mountPath"].text();
    // Files that are newer than this are compared by their checksums too.
    let since = if phase == Phase::First { 0 } else { stored.since.as_second() - SKEW_SECONDS };
    let skipped = copy::other_mounts(jenkins, home);
    let run = |pod: &Value, container: &str, script, folder: &str| {
        let arguments = [&[folder.to_owned(), since.to_string()], &skipped[..]].concat();
        PodCommand {
            pod: pod.name().into(),
            uid: pod.uid().into(),
            container: container.into(),
            words: copy::command(script, &arguments),
        }
    };
    let pipeline = vec![
        run(helper, copy::CONTAINER, copy::LIST, copy::MOUNT_PATH),
        run(old, live::container_name(old), copy::PACK, home),
        run(helper, copy::CONTAINER, copy::UNPACK, copy::MOUNT_PATH),
    ];
    let purpose = match (phase, pass) {
        (Phase::First, 1) => format!("copy the home to the claim {}", stored.claim),
        (Phase::First, _) => "compare the checksums of the home and its copy".into(),
        (Phase::Last, 1) => "copy what has changed in the home since".into(),
        (Phase::Last, _) => "check the copy of the home".into(),
    };
    let step = Step::new(old, Action::CopyHome { pipeline }).asking(phase.question(pass));
    Ok(Progress::Needs(step.because(purpose).into()))
}
