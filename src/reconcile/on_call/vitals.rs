//! The problems that only Jenkins can tell of: its disk, and builds that wait.

use serde_json::Value;

use crate::diagnostic::quoted;
use crate::json::{Timestamp, ValueExt};
use crate::observe::context::Context;
use crate::observe::inspection::{self, NEARLY_FULL};
use crate::observe::live::LiveWorkload;
use crate::plan::{Health, Problem, ProblemCode};
use crate::reconcile::Goal;
use crate::reconcile::access::serving_pod;

/// With less than this free, the next build or setting may not fit.
const FULL_BYTES: i64 = 16 << 20;
/// Each write of the status costs the controller a reconcile, so a roomy disk is noted in steps of this.
const PERCENT_STEP: i64 = 5;
const MOST_LABELS: usize = 5;

/// `noted` are the problems in the status, which stand in for a Jenkins that has not been asked.
pub(super) fn report(
    context: &Context<'_>,
    goal: Goal,
    live: &LiveWorkload<'_>,
    noted: &[Problem],
    health: &mut Health,
) {
    let noted_percent =
        context.stored_resource().and_then(|it| it["status"]["diskUsedPercent"].as_i64());
    health.disk_used_percent = noted_percent;
    let Some(inspection) = &context.snapshot.inspection else {
        // A full disk outlasts Jenkins, and may be why it is down.
        let of_the_disk = [ProblemCode::DiskNearlyFull, ProblemCode::DiskFull];
        let lasting: &[_] =
            if serving_pod(live).is_some() { &ProblemCode::FROM_JENKINS } else { &of_the_disk };
        let kept = noted.iter().filter(|it| it.is_any(lasting)).cloned();
        return health.edit_causes(|causes| causes.extend(kept));
    };
    let disk = &inspection.vitals["disk"];
    let percent = disk["usedPercent"].as_i64();
    let is_small_change = percent.zip(noted_percent).is_some_and(|(now, noted)| {
        now.max(noted) < NEARLY_FULL - PERCENT_STEP && (now - noted).abs() < PERCENT_STEP
    });
    if goal != Goal::Control || !is_small_change {
        health.disk_used_percent = percent;
    }
    let mut problems = Vec::from_iter(disk_problem(disk));
    problems.extend(inspection::opening(context));
    // A restart or a pause holds builds back on purpose.
    if health.gate.is_none() && !context.jenkins.spec.is_paused() {
        problems.extend(waiting_builds(inspection.vitals["waiting"].items()));
    }
    for problem in problems {
        // Each label has a problem of its own, and the message of any other may change.
        let is_of_a_label =
            problem.is_any(&[ProblemCode::BuildsWaiting, ProblemCode::AgentsOffline]);
        let is_same = |it: &&Problem| {
            it.code == problem.code && (!is_of_a_label || it.message == problem.message)
        };
        let first_seen = noted.iter().find(is_same).and_then(|it| it.since);
        if !health.causes.iter().any(|it| is_same(&it)) {
            health.add(Problem { since: first_seen.or(problem.since), ..problem });
        }
    }
}

fn time(seconds: &Value) -> Option<Timestamp> {
    Timestamp::from_second(seconds.as_i64()?)
}

fn disk_problem(disk: &Value) -> Option<Problem> {
    let percent = disk["usedPercent"].as_i64().filter(|percent| *percent >= NEARLY_FULL)?;
    let problem = if disk["freeBytes"].as_i64()? < FULL_BYTES {
        let message = "the disk of the home is full, so Jenkins cannot save builds or settings";
        Problem::new(ProblemCode::DiskFull, message)
    } else {
        let message = format!("the disk of the home is {percent}% full");
        Problem::new(ProblemCode::DiskNearlyFull, message)
    };
    Some(problem.since(time(&disk["since"])))
}

/// One for each label, and the longest wait first.
fn waiting_builds(labels: &[Value]) -> Vec<Problem> {
    let mut problems = Vec::from_iter(labels.iter().filter_map(waiting_for_a_label));
    problems.sort_by_key(|problem| problem.since);
    problems.truncate(MOST_LABELS);
    problems
}

/// `cause` is one of the words of `vitals.groovy`.
fn waiting_for_a_label(waiting: &Value) -> Option<Problem> {
    use ProblemCode as Code;
    let (code, minutes, cause, help) = match waiting["cause"].text() {
        "refused" => {
            (Code::BuildsWaiting, 1, "a quota or a policy refuses the Pods of their agents", None)
        }
        "connect" => (Code::AgentsOffline, 5, "their agents do not start or do not connect", None),
        "offline" => (
            Code::AgentsOffline,
            5,
            "their agents are offline",
            Some("start those agents, which Jenkins lists under Nodes"),
        ),
        "label" => (
            Code::BuildsWaiting,
            5,
            "no agent and no template can take them",
            Some("correct the label in the job, or add a template to `spec.agents.templates`"),
        ),
        "quiet" => (
            Code::BuildsWaiting,
            5,
            "Jenkins is preparing for a shutdown",
            Some("cancel the shutdown under Manage Jenkins"),
        ),
        _ => (
            Code::BuildsWaiting,
            30,
            "all of their agents are busy",
            Some("raise `spec.agents.containerCap`, or end builds that hang"),
        ),
    };
    waiting["seconds"].as_i64().filter(|seconds| *seconds >= minutes * 60)?;
    // In backticks, a label could pass for a command to paste.
    let label = waiting["label"].as_str().map(|it| quoted(it).replace('`', "\""));
    let label = label.map(|it| format!(" for the label {it}"));
    let message = format!("builds{} are waiting, because {cause}", label.unwrap_or_default());
    let problem = Problem::new(code, message).since(time(&waiting["since"]));
    Some(help.map_or(problem.clone(), |help| problem.help(help)))
}
