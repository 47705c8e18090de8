//! Containers of Jenkins' Pod that were killed for their memory, or have crashed, and run again.

use serde_json::Value;

use crate::diagnostic::printable;
use crate::json::{Timestamp, ValueExt};
use crate::observe::context::Context;
use crate::observe::live::{self, LiveWorkload};
use crate::observe::state::StateStore;
use crate::plan::{Problem, ProblemCode};
use crate::reconcile::way_back::history::{History, Kill, record_digest};

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
/// Jenkins exits with these when someone asks it to shut down or to restart.
const ASKED_FOR: [i64; 2] = [0, 5];

/// The next exit, or the next Pod, takes a kill out of the Pod's status, so the history keeps it.
pub(super) fn note(context: &Context<'_>, live: &LiveWorkload<'_>, state: &mut StateStore<'_>) {
    if let Some((subject, now)) = live.subject().zip(context.now()) {
        let last = last_kill(subject, state, now);
        History::change(state, |history| history.killed = last);
    }
}

pub(super) fn problems(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    state: &StateStore<'_>,
) -> Vec<Problem> {
    let Some((subject, now)) = live.subject().zip(context.now()) else { return Vec::new() };
    let killed = last_kill(subject, state, now).map(|kill| kill_problem(subject, &kill));
    let restarts = containers(subject).filter_map(|it| restart(subject, it, now));
    killed.into_iter().chain(restarts).collect()
}

fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    ["initContainerStatuses", "containerStatuses"]
        .into_iter()
        .flat_map(|it| pod["status"][it].items())
}

/// An edit of the Pod counts as the remedy.
fn last_kill(subject: &Value, state: &StateStore<'_>, now: Timestamp) -> Option<Kill> {
    let seen = containers(subject).filter_map(|it| kill(subject, it)).max_by_key(|it| it.time);
    let last = seen.or_else(|| History::of(state)?.killed)?;
    (last.record == record_digest(subject) && now.seconds_since(last.time) < DAY).then_some(last)
}

fn kill(pod: &Value, container: &Value) -> Option<Kill> {
    let exits = [&container["state"]["terminated"], &container["lastState"]["terminated"]];
    let exit = exits.into_iter().find(|exit| exit["reason"] == "OOMKilled")?;
    Some(Kill {
        container: container["name"].text().into(),
        time: exit["finishedAt"].timestamp()?,
        record: record_digest(pod),
    })
}

fn kill_problem(pod: &Value, Kill { container, time, .. }: &Kill) -> Problem {
    let declared = ["containers", "initContainers"]
        .into_iter()
        .find_map(|list| pod["spec"][list].item_where("name", container));
    let limit = declared.and_then(|it| it["resources"]["limits"]["memory"].as_str());
    let limit = limit.map(|limit| format!(" at its limit of {limit}")).unwrap_or_default();
    let status = pod["status"]["containerStatuses"].item_where("name", container);
    let restarts = status.map(restart_count).filter(|count| *count > 1);
    let restarts = restarts.map(|count| format!(", and has restarted {count} times"));
    let message = format!(
        "the container {container} was killed for using too much memory (OOMKilled){limit}{}",
        restarts.unwrap_or_default()
    );
    Problem::new(ProblemCode::OomKilled, printable(&message)).since(Some(*time))
}

fn restart_count(container: &Value) -> i64 {
    container["restartCount"].as_i64().unwrap_or(0)
}

/// A container that is still down has a problem of its own.
fn restart(pod: &Value, container: &Value, now: Timestamp) -> Option<Problem> {
    let name = container["name"].text();
    let exit = &container["lastState"]["terminated"];
    let code = exit["exitCode"].as_i64().filter(|code| !ASKED_FOR.contains(code))?;
    let time = exit["finishedAt"].timestamp()?;
    let count = restart_count(container);
    let is_recent = now.seconds_since(time) < if count >= 3 { DAY } else { HOUR };
    if !is_recent || exit["reason"] == "OOMKilled" || !live::is_running(pod, name) {
        return None;
    }
    let times = if count > 1 { format!("{count} times, last") } else { "once,".into() };
    let message = format!("the container {name} has restarted {times} after the exit code {code}");
    let help = format!("run `kubectl logs {} -c {name} --previous`", pod.name());
    Some(Problem::new(ProblemCode::ContainerRestarted, message).help(help).since(Some(time)))
}
