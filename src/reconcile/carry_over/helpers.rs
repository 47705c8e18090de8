//! The Pods that mount the claims during a move.

use serde_json::Value;

use super::Move;
use crate::json::ValueExt;
use crate::observe::context::Context;
use crate::observe::home::{self, place};
use crate::observe::live;
use crate::plan::{Step, WaitFor};
use crate::render::copy::{self, Placement, SPEC_ANNOTATION, Source};
use crate::render::inventory::{COPY_POD, SOURCE_POD};
use crate::spec::layout::OWNER_LABEL;

pub(in crate::reconcile) fn existing<'a>(context: &Context<'a>) -> Vec<&'a Value> {
    let found = [SOURCE_POD, COPY_POD].map(|owned| context.get_owned(&owned));
    let is_own = |pod: &&Value| pod.metadata("labels")[OWNER_LABEL] == context.jenkins.name;
    found.into_iter().flatten().filter(is_own).collect()
}

/// The steps that delete those Pods, and wait until they are gone.
pub(in crate::reconcile) fn release_claims(context: &Context<'_>) -> Vec<Step> {
    remove(&existing(context))
}

fn remove(pods: &[&Value]) -> Vec<Step> {
    let running = pods.iter().filter(|pod| !pod.is_terminating());
    let deletions = running.map(|pod| Step::delete(pod).housekeeping_if(true));
    deletions.chain(pods.first().map(|pod| Step::wait(pod, WaitFor::ClaimReleased))).collect()
}

/// The Pod that was made from `wanted`, unless that is being deleted.
pub(super) fn current<'a>(context: &Context<'a>, wanted: &Value) -> Option<&'a Value> {
    let digest = |pod: &Value| pod.metadata("annotations")[SPEC_ANNOTATION].clone();
    let pod = existing(context).into_iter().find(|pod| pod.name() == wanted.name())?;
    (!pod.is_terminating() && digest(pod) == digest(wanted)).then_some(pod)
}

pub(super) fn is_running(pod: &Value) -> bool {
    let containers = pod["spec"]["containers"].items();
    let names = containers.iter().map(|container| container["name"].text());
    let mut own = names.filter(|name| [copy::CONTAINER, copy::SOURCE_CONTAINER].contains(name));
    own.all(|name| live::is_running(pod, name))
}

impl Move<'_> {
    /// The Pod that mounts the next home, and then the one that mounts the old home, if that is another.
    pub(super) fn wanted_pods(&self) -> Vec<Value> {
        let Self { context, home, jenkins_pod, .. } = self;
        let new_user = place::user(&context.template.value);
        let source = Source {
            claim: &home.from.place.claim,
            folder: &home.from.place.folder,
            user: Some(home.from.user).filter(|user| *user != new_user),
            tolerations: self.stored.tolerations.as_ref(),
        };
        let shares_the_claim = home.is_between_claims() && source.claim == home.to.claim;
        let node = self.stored.node.as_deref().unwrap_or_default();
        let placement = match jenkins_pod {
            Some(pod) if shares_the_claim => Placement::On(pod["spec"]["nodeName"].text()),
            _ if self.has_room && !home::is_bound(context, &home.to.claim) => {
                Placement::WithRoomForJenkins
            }
            _ => Placement::Near(node),
        };
        let beside = shares_the_claim.then_some(&source);
        let mut pods = vec![copy::pod(context.jenkins, context.template, beside, placement)];
        if home.is_between_claims() && !shares_the_claim && jenkins_pod.is_none() {
            pods.push(copy::source_pod(context.jenkins, context.template, &source, node));
        }
        pods.into_iter().map(|pod| context.placed(pod)).collect()
    }

    /// The steps until each of those Pods runs.
    pub(super) fn mount(&self) -> Vec<Step> {
        let context = self.context;
        let wanted = self.wanted_pods();
        let running = Vec::from_iter(wanted.iter().filter_map(|pod| current(context, pod)));
        let mut outdated = existing(context);
        outdated.retain(|pod| running.iter().all(|it| it.name() != pod.name()));
        let mut steps = remove(&outdated);
        let reasons = ["to mount the home's new claim", "to mount the home's old claim"];
        for (pod, reason) in wanted.iter().zip(reasons) {
            let create = || Step::create(pod, false).housekeeping_if(true).because(reason);
            steps.extend(current(context, pod).is_none().then(create));
        }
        let starting = wanted.iter().find(|pod| !current(context, pod).is_some_and(is_running));
        steps.extend(starting.map(|pod| Step::wait(pod, WaitFor::ClaimMounted)));
        steps
    }

    /// The Pod that mounts the next home; as a manifest, while it is only forecast.
    pub(super) fn writer(&self) -> Value {
        self.as_it_runs(self.wanted_pods().first())
    }

    /// The Pod, the container and the path through which the old home is read.
    pub(super) fn reader(&self) -> (Value, &'static str, &str) {
        match self.jenkins_pod {
            Some(pod) => (pod.clone(), live::container_name(pod), place::path(pod)),
            None => {
                let pod = self.as_it_runs(self.wanted_pods().last());
                (pod, copy::SOURCE_CONTAINER, copy::MOUNT_PATH)
            }
        }
    }

    fn as_it_runs(&self, wanted: Option<&Value>) -> Value {
        let wanted = wanted.unwrap_or(&Value::Null);
        current(self.context, wanted).unwrap_or(wanted).clone()
    }
}
