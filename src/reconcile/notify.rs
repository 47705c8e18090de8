//! What is worth telling the spec's `notifications`, and only once.

use serde_json::Value;

use super::events;
use crate::decide::PodDecision;
use crate::diagnostic::{Code, printable};
use crate::hide::Payload;
use crate::json::{ValueExt, digest};
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::live::LiveWorkload;
use crate::plan::{Action, Decision, Health, Problem, ProblemCode, Stage, Step};
use crate::render::notice::{self, Notice};
use crate::spec::{Level, Notification};
use crate::steps::builder::PlanBuilder;
use crate::steps::guards;

/// A Jenkins with one of these problems is not just starting.
const KEEPING_DOWN: [ProblemCode; 6] = [
    ProblemCode::Unschedulable,
    ProblemCode::MissingObject,
    ProblemCode::ClaimUnbound,
    ProblemCode::ContainerWaiting,
    ProblemCode::ContainerExited,
    ProblemCode::PodEnded,
];

/// A new Pod may wait this long for a node or a volume before anyone is told.
const START_GRACE_SECONDS: i64 = 300;

/// Announces a start or a restart.
pub(super) fn of_decision(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &PodDecision,
    out: &mut PlanBuilder<'_>,
) {
    let warnings = decided.warnings.iter().map(|it| it.message.as_str());
    let details =
        Vec::from_iter([decided.pod.reason.as_str()].into_iter().chain(warnings)).join("; ");
    let headline = match decided.pod.decision {
        Decision::Recreate => {
            out.extend(live.any_pod().and_then(|pod| restart_event(context, pod, &details)));
            "is restarting"
        }
        Decision::Create => "is starting",
        _ => return,
    };
    let notice = Notice {
        is_warning: !decided.warnings.is_empty(),
        headline,
        codes: String::new(),
        details,
    };
    send_once(context, (live.any_pod(), ""), &notice, false, out);
}

/// Says how Jenkins is doing, once no restart is under way.
pub(super) fn of_health(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    health: &Health,
    out: &mut PlanBuilder<'_>,
) {
    let codes = Problem::codes(&health.causes);
    // A container that keeps failing goes from one code to the next, which is no news.
    let (is_warning, headline, topic) = match health.stage {
        _ if health.gate.is_some() => return,
        Stage::Ready if health.problems.is_empty() => (false, "is ready", ""),
        Stage::Stopped if health.problems.is_empty() => (false, "is stopped", ""),
        Stage::Configuring if health.problems.is_empty() => return,
        Stage::Ready | Stage::Stuck | Stage::Configuring | Stage::Stopped => {
            (true, "needs attention", codes.as_str())
        }
        Stage::Starting | Stage::Ended if is_down(context, live, health) => {
            (true, "does not start", "")
        }
        Stage::Starting | Stage::Ended => return,
    };
    let notice =
        Notice { is_warning, headline, codes: codes.clone(), details: health.problems.join("\n") };
    let is_all_clear = !is_warning && out.state.has_warned;
    out.state.has_warned = is_warning && !context.jenkins.spec.notifications.is_empty();
    send_once(context, (live.any_pod(), topic), &notice, is_all_clear, out);
}

fn is_down(context: &Context<'_>, live: &LiveWorkload<'_>, health: &Health) -> bool {
    let has = |codes: &[ProblemCode]| health.causes.iter().any(|problem| problem.is_any(codes));
    let Some(pod) = live.any_pod() else { return has(&[ProblemCode::PodRefused]) };
    let created = pod.metadata("creationTimestamp").timestamp();
    let age = context.now().zip(created).map_or(0, |(now, created)| now.seconds_since(created));
    has(&KEEPING_DOWN) && age >= START_GRACE_SECONDS && !pod.is_terminating()
}

/// Says that the spec is invalid, or that a step failed.
pub(super) fn of_failure(context: &Context<'_>, failure: &str, out: &mut PlanBuilder<'_>) {
    let headline = "cannot be brought in line with its spec";
    let notice =
        Notice { is_warning: true, headline, codes: String::new(), details: failure.into() };
    out.state.has_warned = !context.jenkins.spec.notifications.is_empty();
    send_once(context, (None, ""), &notice, false, out);
}

/// Says which destinations get nothing, because the controller would send a Secret to their host.
pub(super) fn unlisted_hosts(context: &Context<'_>) -> Vec<Problem> {
    let refusals = context.jenkins.spec.notifications.iter().filter_map(|destination| {
        let host = printable(unlisted_host(context, destination)?);
        let action =
            format!("log in to {host}, so nothing is sent to {}", printable(&destination.name));
        Some(guards::not_allowed(&action, &format!("--allow-mail-host {host}")))
    });
    refusals.collect()
}

fn unlisted_host<'a>(context: &Context<'_>, destination: &'a Notification) -> Option<&'a str> {
    let allowed = &context.controller_policy?.mail_hosts;
    let host = notice::chosen_host(destination)?;
    (!allowed.iter().any(|listed| listed.eq_ignore_ascii_case(host))).then_some(host)
}

/// The same headline is news again for another Pod or topic, or after other news. Whoever gets
/// only warnings gets the all-clear too.
fn send_once(
    context: &Context<'_>,
    (pod, topic): (Option<&Value>, &str),
    notice: &Notice,
    is_all_clear: bool,
    out: &mut PlanBuilder<'_>,
) {
    let destinations = &context.jenkins.spec.notifications;
    if destinations.is_empty() || !out.state.is_readable() {
        return;
    }
    let last_notification =
        Some(digest(&[pod.map_or("", ValueExt::uid), notice.headline, topic].concat()));
    if std::mem::replace(&mut out.state.last_notification, last_notification.clone())
        == last_notification
    {
        return;
    }
    let notice =
        Notice { details: context.redact(&notice.details), codes: notice.codes.clone(), ..*notice };
    let secret = |name: &str, key: &str| context.get(Kind::SECRET, name)?.secret_text(key);
    let wanting = destinations
        .iter()
        .enumerate()
        .filter(|(_, it)| notice.is_warning || is_all_clear || it.level == Level::Info)
        .filter(|(_, it)| unlisted_host(context, it).is_none());
    let sends = wanting.filter_map(|(index, destination)| {
        let Some(delivery) = notice::delivery(context.jenkins, destination, &notice, &secret)
        else {
            context.report(|root| {
                let at = root.key("spec").key("notifications").index(index);
                at.warning(
                    Code::MissingObject,
                    "nothing is sent here: a Secret or its key is missing",
                );
            });
            return None;
        };
        let action = Action::Send { destination: destination.name.clone(), delivery };
        Some(Step::new(&context.resource_stub(), action).because(notice.headline))
    });
    // The state is stored first, so a crash may lose a message but never repeats one.
    out.extend(sends);
}

/// The Event that says why `pod` is replaced. Its name makes a second one for that Pod fail.
fn restart_event(context: &Context<'_>, pod: &Value, reason: &str) -> Option<Step> {
    let resource = context.stored_resource()?;
    let note = format!("Restarting Jenkins: {}", context.redact(reason));
    let object = events::event(resource, pod.uid(), events::RESTART, &note, context.now()?);
    Some(Step::new(&object, Action::RecordEvent { object: Payload::new(object.clone()) }))
}
