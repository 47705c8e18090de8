//! What the scripts and commands of a step print, as types. Each answer is parsed once, here.

use super::home::{Checkpoints, Identity};
use crate::diagnostic::quoted;
use crate::plan::{Answer, Question};

/// The answer to a [`Question`], or why there is none.
pub(crate) type Outcome = Result<Reply, Unanswered>;

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Reply {
    /// The step succeeded, and its output does not matter.
    Done,
    /// A key's path, or the seed agent's secret.
    Text(String),
    RunningBuilds(usize),
    /// 0 for none.
    LatestBackup(i64),
    Home(Box<Identity>),
    Checkpoints(Box<Checkpoints>),
    Copy(CopyReport),
    Rehearsal(RehearsalReport),
}

/// Why a step has no reply. The cause will not pass by itself.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Unanswered {
    pub(crate) cause: String,
    /// The API server did not let jenkube run the command.
    pub(crate) is_forbidden: bool,
}

/// What `pack.sh` found in one pass of a copy.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct CopyReport {
    /// How many entries differed.
    pub(crate) differing: u64,
    /// How many of those the pass before had sent already.
    pub(crate) lost: u64,
    /// The path of one that is lost.
    pub(crate) example: String,
}

/// What `report.sh` found.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum RehearsalReport {
    WaitsForPlugins,
    Running,
    /// With a line for each plugin.
    Passed {
        plugins: String,
    },
    /// `subject` is a word and a name, such as `plugin git`.
    Failed {
        subject: String,
        cause: String,
    },
}

pub(crate) fn parse(question: Question, answer: Answer) -> Outcome {
    let failure = |cause| Unanswered { cause, is_forbidden: false };
    let text = match answer {
        Answer::Output(text) => text,
        Answer::Failure(cause) => return Err(failure(cause)),
        Answer::Forbidden(cause) => return Err(Unanswered { cause, is_forbidden: true }),
    };
    let line = text.trim();
    let (reply, expected) = match question {
        Question::DryRun
        | Question::RehearsalDryRun
        | Question::AgentDryRun(_)
        | Question::SeedJobQueued(_)
        | Question::Inspection
        | Question::Health
        | Question::Backup(_)
        | Question::Restore(_)
        | Question::Reloaded
        | Question::HomeKept
        | Question::HomeSettled
        | Question::ClaimAccepted
        | Question::SeededPlugins
        | Question::StagedPlugins => return Ok(Reply::Done),
        Question::UnknownKey | Question::AgentSecret => return Ok(Reply::Text(line.into())),
        Question::RunningBuilds => (line.parse().ok().map(Reply::RunningBuilds), "a number"),
        Question::LatestBackup => (latest_backup(line), "a number"),
        Question::ServingHome
        | Question::IdleHome
        | Question::ClaimContent
        | Question::ClaimCleared => {
            let identity = Identity::parse(&text).map(|it| Reply::Home(it.into()));
            (identity, "an identity in a format that this release knows")
        }
        Question::Checkpoints => {
            (Checkpoints::parse(&text).map(|it| Reply::Checkpoints(it.into())), "checkpoints")
        }
        Question::FirstCopy(_) | Question::LastCopy(_) => (copy(line), "a report"),
        Question::Rehearsal => (rehearsal(&text).map(Reply::Rehearsal), "a verdict"),
    };
    reply.ok_or_else(|| failure(format!("it printed {}, not {expected}", quoted(line))))
}

fn latest_backup(line: &str) -> Option<Reply> {
    let number = line.parse::<i64>().ok().filter(|number| *number >= -1)?;
    Some(Reply::LatestBackup(number.max(0)))
}

fn copy(line: &str) -> Option<Reply> {
    let mut words = line.splitn(3, ' ');
    let differing = words.next()?.parse().ok()?;
    let lost = words.next()?.parse().ok()?;
    let example = words.next().unwrap_or_default().into();
    Some(Reply::Copy(CopyReport { differing, lost, example }))
}

fn rehearsal(text: &str) -> Option<RehearsalReport> {
    let (verdict, rest) = text.split_once('\n').unwrap_or((text, ""));
    Some(match verdict {
        "waiting" => RehearsalReport::WaitsForPlugins,
        "running" => RehearsalReport::Running,
        "passed" => RehearsalReport::Passed { plugins: rest.into() },
        "failed" => {
            let (subject, cause) = rest.split_once('\n').unwrap_or((rest, ""));
            RehearsalReport::Failed { subject: subject.into(), cause: cause.into() }
        }
        _ => return None,
    })
}
