//! What is worth telling the spec's `notifications`, and only once.

use serde_json::{Value, json};

use crate::decide::PodDecision;
use crate::diagnostic::{Code, printable};
use crate::hide::Payload;
use crate::json::{ValueExt, digest};
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::live::LiveWorkload;
use crate::plan::{Action, Decision, Health, Problem, Stage, Step};
use crate::render::notice::{self, Notice};
use crate::spec::{Level, Notification};
use crate::steps::builder::PlanBuilder;
use crate::steps::guards;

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
    let notice = Notice { is_warning: !decided.warnings.is_empty(), headline, details };
    send_once(context, live.any_pod(), &notice, out);
}

/// Says how Jenkins is doing, once no restart is under way.
pub(super) fn of_health(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    health: &Health,
    out: &mut PlanBuilder<'_>,
) {
    let (is_warning, headline) = match health.stage {
        _ if health.gate.is_some() => return,
        Stage::Ready if health.problems.is_empty() => (false, "is ready"),
        Stage::Configuring if health.problems.is_empty() => return,
        Stage::Ready | Stage::Stuck | Stage::Configuring => (true, "needs attention"),
        Stage::Starting | Stage::Ended => return,
    };
    let notice = Notice { is_warning, headline, details: health.problems.join("\n") };
    send_once(context, live.any_pod(), &notice, out);
}

/// Says that the spec is invalid, or that a step failed.
pub(super) fn of_failure(context: &Context<'_>, failure: &str, out: &mut PlanBuilder<'_>) {
    let headline = "cannot be brought in line with its spec";
    let notice = Notice { is_warning: true, headline, details: failure.into() };
    send_once(context, None, &notice, out);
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

/// `about` is the Pod. The same headline is news again for another Pod, or after other news.
fn send_once(
    context: &Context<'_>,
    about: Option<&Value>,
    notice: &Notice,
    out: &mut PlanBuilder<'_>,
) {
    let destinations = &context.jenkins.spec.notifications;
    if destinations.is_empty() || !out.state.is_readable() {
        return;
    }
    let last_notification =
        Some(digest(&[about.map_or("", ValueExt::uid), notice.headline].concat()));
    if std::mem::replace(&mut out.state.last_notification, last_notification.clone())
        == last_notification
    {
        return;
    }
    let notice = Notice { details: context.redact(&notice.details), ..*notice };
    let secret = |name: &str, key: &str| context.get(Kind::SECRET, name)?.secret_text(key);
    let wanting = destinations
        .iter()
        .enumerate()
        .filter(|(_, it)| notice.is_warning || it.level == Level::Info)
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
    let object = json!({
        "apiVersion": "events.k8s.io/v1",
        "kind": "Event",
        "metadata": {
            "name": format!("{}.{}", resource.name(), pod.uid()),
            "namespace": context.namespace,
        },
        "regarding": {
            "apiVersion": resource.api_version(),
            "kind": resource.kind(),
            "name": resource.name(),
            "namespace": context.namespace,
            "uid": resource.uid(),
        },
        "type": "Normal",
        "action": "Recreate",
        "reason": "Recreate",
        "note": note[..note.floor_char_boundary(1024)],
        "eventTime": format!("{:.6}", context.now()?),
        "reportingController": "jenkube.io/jenkube",
        "reportingInstance": "jenkube",
    });
    Some(Step::new(&object, Action::RecordEvent { object: Payload::new(object.clone()) }))
}
