//! The decision and the steps for a spec that says `stopped`.

use serde_json::Value;

use super::builder::StopSteps;
use super::workload;
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::home::Place;
use crate::observe::live::{self, LiveWorkload};
use crate::plan::{Decision, Loss, PodPlan, Problem, ProblemCode, Step, WaitFor};

pub(crate) const EDITS_WAIT: &str = "Other edits wait until `spec.stopped` is taken out.";

pub(crate) fn decide(context: &Context<'_>, live: &LiveWorkload<'_>) -> PodPlan {
    let pod = live.any_pod().filter(|pod| !pod.is_terminating());
    let is_others = live.subject().is_some_and(|subject| !live::is_jenkins(context, subject));
    if live.chart().is_some() || is_others {
        let message = "the workload to stop is not jenkube's";
        let help = "apply the spec without `stopped` first";
        return PodPlan::blocked(Problem::new(ProblemCode::ForeignObject, message).help(help));
    }
    if pod.is_some_and(|pod| goes_with_its_pod(context, &Place::of(pod))) {
        let message =
            "a stop would delete the home or a part of it, because that goes with the Pod";
        let help = "take `stopped` out, and move the whole home to a claim first";
        return PodPlan::blocked(Problem::new(ProblemCode::HomeDropped, message).help(help));
    }
    let mut decided = PodPlan::new(Decision::Stop, "the spec says `stopped`");
    decided.loses.extend(pod.map(|_| Loss::RunningBuilds));
    decided
}

pub(crate) fn goes_with_its_pod(context: &Context<'_>, place: &Place) -> bool {
    place.claim.is_empty()
        || !place.throwaway_paths().is_empty()
        || context.get(Kind::CLAIM, &place.claim).is_some_and(ValueExt::is_terminating)
}

/// A workload keeps its template at 0 replicas. A Pod that no workload takes with it is deleted.
pub(crate) fn steps(live: &LiveWorkload<'_>) -> StopSteps {
    let (pods, controllers): (Vec<&Value>, Vec<&Value>) =
        live.all().partition(|it| it.kind() == Kind::POD.name);
    let scaled = controllers.iter().filter(|it| it["spec"]["replicas"] != 0);
    let mut steps =
        Vec::from_iter(scaled.map(|it| workload::scale(it, it["spec"]["replicas"].clone(), 0)));
    let bare = pods.iter().filter(|pod| controllers.is_empty() && !pod.is_terminating());
    steps.extend(bare.map(|pod| Step::delete(pod)));
    steps.extend(pods.first().map(|pod| Step::wait(pod, WaitFor::PodGone)));
    StopSteps::new(steps)
}
