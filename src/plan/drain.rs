//! Lets running builds finish before a restart that the user asked for.

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::context::Context;
use super::live::Live;
use super::reconcile::serving_pod;
use super::snapshot::Builds;
use super::state::{Draining, Memory};
use super::{Action, Decision, PodPlan, Rule, Step, Verdict, backup, home};
use crate::object::Object;
use crate::render::script::Script;

const LONGEST_BREAK_SECONDS: i64 = 90;

/// The steps that hold a restart back, or that call such a hold off. Only an adapter gets any.
pub(super) fn steps(
    context: &Context<'_>,
    live: &Live<'_>,
    decided: &PodPlan,
    memory: &mut Memory<'_>,
) -> Vec<Step> {
    let Some(now) = context.now().filter(|_| context.goal.is_some() && memory.is_readable()) else {
        return Vec::new();
    };
    let is_there = |uid: &str| live.all().any(|object| object.uid() == uid);
    memory.state.draining.take_if(|draining| !is_there(&draining.pod_uid));
    let Some(pod) = serving_pod(live) else { return Vec::new() };
    if decided.decision != Decision::Recreate {
        return Vec::from_iter(cancel(pod, memory));
    }
    let is_edit = (decided.differences.iter())
        .any(|found| found.verdict == Verdict::Recreate && found.rule == Rule::SpecChanged);
    let age = |time: Timestamp| (now.as_second() - time.as_second()).max(0);
    // After a break, someone may have let Jenkins start builds again. The last backup is no break,
    // or a slow one would never be followed by the restart.
    let is_unbroken =
        |it: &Draining| age(it.watched) <= LONGEST_BREAK_SECONDS || backup::has_just_run(context);
    let started = memory.state.draining.clone().filter(is_unbroken);
    let anew = Draining { pod_uid: pod.uid().into(), since: now, watched: now, saw_builds: false };
    let mut draining = started.unwrap_or(anew);
    if age(draining.watched) >= LONGEST_BREAK_SECONDS / 3 {
        draining.watched = now;
    }
    let waited = age(draining.since);
    let left = context.jenkins.spec.lifecycle.drain_timeout() - waited;
    // Once the template is new, Kubernetes replaces the Pod whatever Jenkins is doing.
    if !is_edit || left <= 0 || live.template_carries(&context.jenkins.record) {
        return Vec::new();
    }
    let (step, saw_builds) = match context.snapshot.builds {
        Builds::NotAsked => (stop_builds(context, pod), draining.saw_builds),
        Builds::Running(0) => return Vec::new(),
        // A Jenkins that never answers may be just what the edit is to mend.
        Builds::NoAnswer if !draining.saw_builds => return Vec::new(),
        Builds::Running(_) | Builds::NoAnswer => {
            let deadline = context.jenkins.spec.lifecycle.drain_timeout();
            (
                Step::wait(pod, &format!("until running builds finish, for {deadline} s at most")),
                true,
            )
        }
    };
    memory.state.draining = Some(Draining { saw_builds, ..draining });
    memory.save(context).into_iter().chain([step]).collect()
}

/// Quieting down pauses each Pipeline, which then resumes from the home. Where the home does not
/// outlast the restart, a build has to finish instead.
fn stop_builds(context: &Context<'_>, pod: &Value) -> Step {
    let keeps_home = home::claim_of(pod) == Some(&context.jenkins.intent.home_claim);
    let action = if keeps_home { "quiet-down" } else { "hold-builds" };
    Step::new(pod, Action::QuietDown { script: Script::new(action, json!({})) })
}

pub(super) fn abandon(context: &Context<'_>) -> Vec<Step> {
    let mut memory = Memory::load(context);
    let cancel = serving_pod(&Live::find(context)).and_then(|pod| cancel(pod, &mut memory));
    cancel.into_iter().chain(memory.save(context)).collect()
}

fn cancel(pod: &Value, memory: &mut Memory<'_>) -> Option<Step> {
    memory.state.draining.take_if(|draining| draining.pod_uid == pod.uid())?;
    let script = Script::new("release-builds", json!({}));
    Some(Step::new(pod, Action::CancelQuietDown { script }).because("the restart is called off"))
}
