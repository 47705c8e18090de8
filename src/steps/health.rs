//! Finds what holds a Jenkins up, in the status of its Pod, claims and workload.

use serde_json::Value;

use super::running::Readiness;
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::live::{self, LiveWorkload};
use crate::plan::{Decision, Health, PodPlan, Rule, Stage};
use crate::spec::layout::JENKINS_CONTAINER;

impl Health {
    pub(crate) fn new(
        context: &Context<'_>,
        live: &LiveWorkload<'_>,
        decided: &PodPlan,
        progress: &Readiness,
    ) -> Self {
        let stage = progress.stage;
        let mut problems = progress.problems.clone();
        let pod = live.any_pod();
        let has_ended = decided.differences.iter().any(|found| found.rule == Rule::PodEnded);
        let mut health = Self {
            stage: if has_ended && stage == Stage::Starting { Stage::Ended } else { stage },
            problems: Vec::new(),
            pod: pod.map(|pod| pod.name().to_owned()),
            pod_uid: pod.map(|pod| pod.uid().to_owned()),
            awaited: Vec::new(),
            log: None,
        };
        if decided.decision == Decision::Blocked {
            problems.insert(0, decided.reason.clone());
        }
        match pod {
            Some(pod) if pod.is_terminating() || live::is_ready(pod) => {}
            Some(pod) => health.examine(context, pod, &mut problems),
            None => {
                health.awaited.extend(live.controller.map(|it| it.uid().to_owned()));
                problems.extend(live.controller.and_then(controller_problem));
            }
        }
        health.problems = problems.iter().map(|it| context.snapshot.redact(it)).collect();
        health
    }

    fn examine(&mut self, context: &Context<'_>, pod: &Value, problems: &mut Vec<String>) {
        self.awaited.push(pod.uid().to_owned());
        let status = &pod["status"];
        let scheduled = status["conditions"].item_where("type", "PodScheduled");
        if let Some(refused) = scheduled.filter(|condition| condition["status"] == "False") {
            problems.push(format!("the Pod cannot be scheduled: {}", explanation(refused)));
        }
        if live::has_ended(pod) && status["reason"].is_string() {
            problems.push(format!("the Pod has ended: {}", explanation(status)));
        }
        for volume in pod["spec"]["volumes"].items() {
            let Some(name) = volume["persistentVolumeClaim"]["claimName"].as_str() else {
                continue;
            };
            match context.get(Kind::CLAIM, name) {
                None => problems.push(format!("the claim {name} does not exist")),
                Some(claim) if claim["status"]["phase"] != "Bound" => {
                    self.awaited.push(claim.uid().to_owned());
                    problems.push(format!("the claim {name} is not bound to a volume"));
                }
                Some(_) => {}
            }
        }
        let containers =
            ["initContainerStatuses", "containerStatuses"].map(|it| status[it].items());
        for container in containers.into_iter().flatten() {
            let name = container["name"].text();
            let state = &container["state"];
            let waiting = &state["waiting"];
            let exit = &state["terminated"];
            if !matches!(waiting["reason"].text(), "" | "ContainerCreating" | "PodInitializing") {
                problems.push(format!("the container {name} is waiting: {}", explanation(waiting)));
                if container["lastState"]["terminated"].is_object() {
                    self.log.get_or_insert((name.to_owned(), true));
                }
            } else if exit.is_object() && (exit["exitCode"] != 0 || name == JENKINS_CONTAINER) {
                let code = &exit["exitCode"];
                let cause = explanation(exit);
                problems.push(format!("the container {name} exited with code {code}: {cause}"));
                self.log.get_or_insert((name.to_owned(), false));
            }
        }
        if status["phase"] == "Running" {
            let unready = status["containerStatuses"].items().iter().find(|it| it["ready"] != true);
            let name = unready.map_or(JENKINS_CONTAINER, |container| container["name"].text());
            self.log.get_or_insert((name.to_owned(), false));
        }
    }
}

fn controller_problem(controller: &Value) -> Option<String> {
    if controller["spec"]["replicas"] == 0 {
        return Some(format!("the {} is scaled to 0", controller.kind()));
    }
    let failure = controller["status"]["conditions"].item_where("type", "ReplicaFailure")?;
    Some(format!("the Pod cannot be created: {}", explanation(failure)))
}

/// The `reason` and `message` with which Kubernetes explains a state.
fn explanation(state: &Value) -> String {
    let parts = [state["reason"].text(), state["message"].text().trim()];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
}
