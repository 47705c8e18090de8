//! Finds what holds a Jenkins up, in the status of its Pod, claims and workload.

use serde_json::Value;

use super::running::Readiness;
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::k8s::quantity::ParsedQuantity;
use crate::observe::context::Context;
use crate::observe::home;
use crate::observe::live::{self, LiveWorkload};
use crate::observe::state::StateStore;
use crate::plan::{
    Awaited, Decision, Health, LastBackup, PodPlan, Problem, ProblemCode, Rule, Stage,
};
use crate::render::inventory::{COPY_POD, REHEARSAL_POD, SOURCE_POD};
use crate::spec::layout::JENKINS_CONTAINER;

/// A provisioner may take this long to make the volume of a new claim.
const PROVISIONING_SECONDS: i64 = 60;
const CHOOSE_A_CLASS: &str = "set `spec.persistence.storageClassName` to one from `kubectl get \
    storageclass`, or for a home that each restart deletes, set `spec.master.homeVolume: {emptyDir: {}}`";

impl Health {
    pub(crate) fn new(
        context: &Context<'_>,
        live: &LiveWorkload<'_>,
        decided: &PodPlan,
        progress: &Readiness,
        state: &StateStore<'_>,
    ) -> Self {
        let stage = progress.stage;
        let mut problems = progress.problems.clone();
        let pod = live.any_pod();
        let has_ended = decided.differences.iter().any(|found| found.rule == Rule::PodEnded);
        let mut health = Self {
            outstanding: outstanding(context, live, decided),
            gate: progress.gate,
            has_backups: context.jenkins.spec.has_backups(),
            last_backup: last_backup(context, state),
            pod: pod.map(|pod| pod.name().to_owned()),
            pod_uid: pod.map(|pod| pod.uid().to_owned()),
            ..Self::at(if has_ended && stage == Stage::Starting { Stage::Ended } else { stage })
        };
        let helpers = [COPY_POD, SOURCE_POD, REHEARSAL_POD];
        for helper in helpers.iter().filter_map(|it| context.get_owned(it)) {
            let is_starting = helper["status"]["phase"] != "Running" && !helper.is_terminating();
            if is_starting && matches!(decided.decision, Decision::Recreate | Decision::Create) {
                health.awaited.push(awaited(helper));
                problems.extend(problems_of(context, helper).into_iter().map(|it| {
                    let message =
                        format!("the Pod {} has not started: {}", helper.name(), it.message);
                    Problem::new(ProblemCode::HelperPod, message).help(it.help)
                }));
            }
        }
        problems.splice(..0, decided.problem.clone());
        match pod {
            Some(pod) if pod.is_terminating() || live::is_ready(pod) => {}
            Some(pod) => health.examine(context, pod, &mut problems),
            None if stage == Stage::Stopped => {}
            None => {
                health.awaited.extend(live.controller.map(awaited));
                problems.extend(live.controller.and_then(controller_problem));
            }
        }
        for problem in problems {
            health.add(Problem { message: context.redact(&problem.message), ..problem });
        }
        health
    }

    fn at(stage: Stage) -> Self {
        Self {
            stage,
            problems: Vec::new(),
            causes: Vec::new(),
            outstanding: Vec::new(),
            gate: None,
            pending: None,
            version: None,
            disk_used_percent: None,
            last_backup: None,
            has_backups: false,
            pod: None,
            pod_uid: None,
            awaited: Vec::new(),
            log: None,
        }
    }

    fn examine(&mut self, context: &Context<'_>, pod: &Value, problems: &mut Vec<Problem>) {
        let status = &pod["status"];
        if self.examine_claims(context, pod, problems) {
            return;
        }
        self.awaited.push(awaited(pod));
        let scheduled = status["conditions"].item_where("type", "PodScheduled");
        if let Some(refused) = scheduled.filter(|condition| condition["status"] == "False") {
            let message = format!("the Pod cannot be scheduled: {}", explanation(refused));
            let since = refused["lastTransitionTime"].timestamp();
            problems.push(Problem::new(ProblemCode::Unschedulable, message).since(since));
        }
        let ready = status["conditions"].item_where("type", "Ready");
        let since = ready.and_then(|ready| ready["lastTransitionTime"].timestamp());
        if live::has_ended(pod) && status["reason"].is_string() {
            let message = format!("the Pod has ended: {}", explanation(status));
            problems.push(Problem::new(ProblemCode::PodEnded, message).since(since));
        }
        let containers =
            ["initContainerStatuses", "containerStatuses"].map(|it| status[it].items());
        for container in containers.into_iter().flatten() {
            let name = container["name"].text();
            let state = &container["state"];
            let waiting = &state["waiting"];
            let exit = &state["terminated"];
            if !matches!(waiting["reason"].text(), "" | "ContainerCreating" | "PodInitializing") {
                let message = format!("the container {name} is waiting: {}", explanation(waiting));
                problems.push(Problem::new(ProblemCode::ContainerWaiting, message).since(since));
                if container["lastState"]["terminated"].is_object() {
                    self.log.get_or_insert((name.to_owned(), true));
                }
            } else if exit.is_object() && (exit["exitCode"] != 0 || name == JENKINS_CONTAINER) {
                let code = &exit["exitCode"];
                let cause = explanation(exit);
                let message = format!("the container {name} exited with code {code}: {cause}");
                problems.push(Problem::new(ProblemCode::ContainerExited, message).since(since));
                self.log.get_or_insert((name.to_owned(), false));
            }
        }
        if status["phase"] == "Running" {
            let unready = status["containerStatuses"].items().iter().find(|it| it["ready"] != true);
            let name = unready.map_or(JENKINS_CONTAINER, |container| container["name"].text());
            self.log.get_or_insert((name.to_owned(), false));
        }
    }

    /// Returns whether the Pod only waits for a new claim's volume, as on each first start.
    fn examine_claims(
        &mut self,
        context: &Context<'_>,
        pod: &Value,
        problems: &mut Vec<Problem>,
    ) -> bool {
        let made = |object: &Value| object.metadata("creationTimestamp").timestamp();
        let mut is_provisioning = false;
        for volume in pod["spec"]["volumes"].items() {
            let Some(name) = volume["persistentVolumeClaim"]["claimName"].as_str() else {
                continue;
            };
            let Some(claim) = context.get(Kind::CLAIM, name) else {
                let message = format!("the claim {name} does not exist");
                problems.push(Problem::new(ProblemCode::MissingObject, message).since(made(pod)));
                continue;
            };
            if claim["status"]["phase"] == "Bound" {
                continue;
            }
            self.awaited.push(awaited(claim));
            let age = context.now().zip(made(claim)).map(|(now, made)| now.seconds_since(made));
            if age.is_some_and(|age| age < PROVISIONING_SECONDS) && !lacks_a_class(claim) {
                is_provisioning = true;
            } else {
                problems.push(unbound(claim).since(made(claim)));
            }
        }
        is_provisioning
    }
}

/// An object gets further when a condition becomes true, or one of its containers starts.
fn awaited(object: &Value) -> Awaited {
    let status = &object["status"];
    let met = status["conditions"].items().iter().filter(|it| it["status"] == "True");
    let containers = ["initContainerStatuses", "containerStatuses"].map(|it| status[it].items());
    let starts = containers.into_iter().flatten().map(|it| &it["state"]["running"]["startedAt"]);
    let times = met.map(|it| &it["lastTransitionTime"]).chain(starts).filter_map(Value::timestamp);
    Awaited { uid: object.uid().into(), progressed_at: times.max().map_or(0, |it| it.as_second()) }
}

fn unbound(claim: &Value) -> Problem {
    let message = format!("the claim {} is not bound to a volume", claim.name());
    if !lacks_a_class(claim) {
        return Problem::new(ProblemCode::ClaimUnbound, message);
    }
    let message = format!("{message}, and the cluster has no default StorageClass");
    Problem::new(ProblemCode::ClaimUnbound, message).help(CHOOSE_A_CLASS)
}

/// What keeps a Pod from running.
pub(crate) fn problems_of(context: &Context<'_>, pod: &Value) -> Vec<Problem> {
    let mut problems = Vec::new();
    Health::at(Stage::Starting).examine(context, pod, &mut problems);
    problems
}

/// Admission gives a claim the default class, if there is one.
pub(crate) fn lacks_a_class(claim: &Value) -> bool {
    claim["status"]["phase"] == "Pending" && claim["spec"]["storageClassName"].is_null()
}

fn outstanding(context: &Context<'_>, live: &LiveWorkload<'_>, decided: &PodPlan) -> Vec<String> {
    let held = decided.differences.iter().filter(|found| found.is_held());
    let held = held.map(|found| {
        format!("your edit of {} is held until the next restart, by an ignore rule", found.path)
    });
    let place = live.any_pod().map(home::Place::of);
    let growing = place.and_then(|place| growth(context.get(Kind::CLAIM, &place.claim)?));
    let scheduled = decided.delay.as_ref();
    let scheduled =
        scheduled.map(|delay| format!("{}, and the restart waits {}", decided.reason, delay.until));
    scheduled.into_iter().chain(held).chain(growing).collect()
}

fn growth(claim: &Value) -> Option<String> {
    let wanted = claim["spec"]["resources"]["requests"]["storage"].text();
    let has = claim["status"]["capacity"]["storage"].text();
    let is_growing = has.parse::<ParsedQuantity>().ok()? < wanted.parse().ok()?;
    is_growing.then(|| format!("the claim {} is growing from {has} to {wanted}", claim.name()))
}

fn last_backup(context: &Context<'_>, state: &StateStore<'_>) -> Option<LastBackup> {
    let backups = state.backups.as_ref().filter(|backups| backups.last > 0)?;
    Some(LastBackup::new(backups.last, backups.finished, context.now()))
}

fn controller_problem(controller: &Value) -> Option<Problem> {
    let failure = controller["status"]["conditions"].item_where("type", "ReplicaFailure")?;
    let message = format!("the Pod cannot be created: {}", explanation(failure));
    Some(
        Problem::new(ProblemCode::PodRefused, message)
            .since(failure["lastTransitionTime"].timestamp()),
    )
}

/// The `reason` and `message` with which Kubernetes explains a state.
fn explanation(state: &Value) -> String {
    let parts = [state["reason"].text(), state["message"].text().trim()];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
}
