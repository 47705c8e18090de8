//! The passes of a copy, and what their reports mean.

use serde_json::Value;

use super::Move;
use super::obstacles::failed;
use crate::diagnostic::quoted;
use crate::json::ValueExt;
use crate::observe::context::Context;
use crate::observe::home::place;
use crate::observe::reply::{CopyReport, Reply};
use crate::observe::state::CopyStage;
use crate::plan::{Action, PodCommand, Problem, Question, Step};
use crate::render::{copy, shell};

const MOST_PASSES: u8 = 5;
/// The node's clock, which dates the files, may differ from jenkube's.
const SKEW_SECONDS: i64 = 3600;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// While builds run.
    First,
    /// Just before a Pod is stopped whose home goes with it. After one pass, Jenkins is paused.
    Paused,
    /// After Jenkins has stopped.
    Stopped,
}

impl Phase {
    fn question(self, pass: u8) -> Question {
        match self {
            Self::First => Question::FirstCopy(pass),
            Self::Paused | Self::Stopped => Question::LastCopy(pass),
        }
    }

    fn pauses_jenkins(self, pass: u8) -> bool {
        self == Self::Paused && pass > 1
    }
}

pub(in crate::reconcile) fn has_just_run(context: &Context<'_>) -> bool {
    context.snapshot.is_answered(Question::LastCopy(1))
}

/// The number of the pass that is due, `None` once the copy is complete, or why it has failed.
///
/// A copy is complete once a pass finds that the claim has all that the pass before it sent.
/// Something may always differ, because a sidecar or a running Jenkins writes its logs.
fn due_pass(context: &Context<'_>, phase: Phase) -> Result<Option<u8>, String> {
    let mut failure = String::new();
    let mut errors = 0;
    let mut follows_a_pass = false;
    for pass in 1..=MOST_PASSES {
        let Some(reply) = context.snapshot.reply(phase.question(pass)) else {
            return Ok(Some(pass));
        };
        let counts = phase != Phase::Paused || phase.pauses_jenkins(pass);
        match reply {
            Ok(Reply::Copy(CopyReport { differing: 0, lost: 0, .. })) if counts => return Ok(None),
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
        follows_a_pass = reply.is_ok() && counts;
        if errors == 2 {
            break;
        }
    }
    Err(failure)
}

impl Move<'_> {
    /// The pass that is due; `None` once the copy is complete.
    pub(super) fn next_pass(&self, phase: Phase) -> Result<Option<Step>, Problem> {
        let due = due_pass(self.context, phase).map_err(|cause| failed(self, &cause))?;
        let Some(pass) = due else { return Ok(None) };
        let is_checked = phase != Phase::First && self.stored.stage == CopyStage::Checked;
        // Files that are newer than this are compared by their checksums too.
        let since = if is_checked { self.stored.since.as_second() - SKEW_SECONDS } else { 0 };
        let pause = if phase.pauses_jenkins(pass) { "pause" } else { "go-on" };
        let skipped = self.skipped_paths();
        let run = |pod: &Value, container: &str, script, folder: &str| {
            let first = [folder.to_owned(), since.max(0).to_string(), pause.to_owned()];
            let patterns = skipped.iter().map(|path| shell::pattern(path));
            PodCommand {
                pod: pod.name().into(),
                uid: pod.uid().into(),
                container: container.into(),
                words: shell::command(script, &Vec::from_iter(first.into_iter().chain(patterns))),
            }
        };
        let writer = self.writer();
        let (reader, container, path) = self.reader();
        let pipeline = vec![
            run(&writer, copy::CONTAINER, shell::LIST, copy::MOUNT_PATH),
            run(&reader, container, shell::PACK, path),
            run(&writer, copy::CONTAINER, shell::UNPACK, copy::MOUNT_PATH),
        ];
        let purpose = match (is_checked, pass) {
            (false, 1) => format!("copy the home to the claim {}", self.home.to.label()),
            (false, _) => "compare the checksums of the home and its copy".into(),
            (true, 1) => "copy what has changed in the home since".into(),
            _ if phase.pauses_jenkins(pass) => "pause Jenkins, and check the copy".into(),
            (true, _) => "check the copy of the home".into(),
        };
        let step = Step::new(&reader, Action::CopyHome { pipeline }).asking(phase.question(pass));
        Ok(Some(step.because(purpose)))
    }

    /// Other volumes, and either home where it lies inside the other.
    fn skipped_paths(&self) -> Vec<String> {
        let (from, to) = (&self.home.from.place, &self.home.to);
        let mut paths = self.jenkins_pod.map(place::mount_points).unwrap_or_default();
        paths.extend(from.path_of(to).map(str::to_owned));
        paths.extend(to.path_of(from).map(|path| place::top_folder(path).to_owned()));
        paths
    }
}
