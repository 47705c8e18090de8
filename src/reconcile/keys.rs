//! Has the running Jenkins check an edit of Configuration as Code, before anything is written.

use super::access::serving_pod;
use super::blame::Subject;
use crate::decide::{PodDecision, Timing};
use crate::observe::context::Context;
use crate::observe::live::LiveWorkload;
use crate::observe::reply::Reply;
use crate::plan::{Action, Problem, ProblemCode, Question, Side, Step};
use crate::render::script::Request;
use crate::steps::builder::PlanBuilder;
use crate::steps::configure;
use crate::steps::objects::Desired;

/// Blocks the plan for a key that Jenkins does not know. Where a restart that waits for its window
/// may bring that key's plugin, returns true instead.
pub(super) fn review(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    desired: &Desired,
    decided: &mut PodDecision,
    out: &mut PlanBuilder<'_>,
) -> bool {
    let changes_plugins = decided.arriving().any(|found| {
        found.is_of_plugins() && (found.origin == Side::Spec || decided.restarts_now())
    });
    // Then only the rehearsal can tell.
    if decided.timing == Timing::Blocked || (changes_plugins && decided.restarts_now()) {
        return false;
    }
    let Some(pod) = serving_pod(live) else { return false };
    let Some(files) = configure::edited_bundle(context, pod, &desired.before_workload, &out.state)
    else {
        return false;
    };
    let Some(answer) = context.snapshot.reply(Question::UnknownKey) else {
        let script = Request::CheckKeys { scripts: files }.into();
        out.push(
            Step::new(pod, Action::CheckConfiguration { script }).asking(Question::UnknownKey),
        );
        return false;
    };
    let Ok(Reply::Text(path)) = answer else { return false };
    let may_come = changes_plugins && decided.timing == Timing::Scheduled;
    if !path.is_empty() && !may_come {
        decided
            .block(Problem::new(ProblemCode::UnknownKey, Subject::Key(path).explain(context, "")));
    }
    !path.is_empty() && may_come
}
