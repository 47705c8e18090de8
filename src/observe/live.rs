//! Finds what runs a Jenkins now, under any workload kind and any name that it has had.

use k8s_openapi::api::core::v1::EnvVar;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use serde_json::Value;

use super::chart;
use super::context::Context;
use crate::json::{Gather, ValueExt};
use crate::k8s::Kind;
use crate::model::defaults::WORKLOAD_SLOT;
use crate::model::record::Record;
use crate::spec::layout::{CHART_CONTAINER, INTENT_ANNOTATION, JENKINS_CONTAINER, Layout};
use crate::spec::{Container, Workload};

pub(crate) struct LiveWorkload<'a> {
    /// The spec's; or `Pod`, while a change of the default waits for the next restart.
    pub(crate) workload: Workload,
    /// The StatefulSet or Deployment, if it is of that kind.
    pub(crate) controller: Option<&'a Value>,
    /// The Pod of that kind.
    pub(crate) pod: Option<&'a Value>,
    /// What runs this Jenkins in another way, and so has to go first. Controllers precede their Pods.
    pub(crate) old_workloads: Vec<(Workload, &'a Value)>,
    /// A Deployment keeps its evicted Pods, and makes another. None of these is Jenkins any more.
    pub(crate) evicted: Vec<&'a Value>,
}

impl<'a> LiveWorkload<'a> {
    pub(crate) fn find(context: &Context<'a>) -> Self {
        let wanted = Self::of_kind(context, context.jenkins.workload);
        let is_pending = wanted.pod_or_template().is_none()
            && !context.is_applied_as_manifests()
            && context.jenkins.slots.absent.contains(WORKLOAD_SLOT)
            && matches!(wanted.old_workloads[..], [(Workload::Pod, pod)] if runs_by_default(pod));
        if is_pending { Self::of_kind(context, Workload::Pod) } else { wanted }
    }

    fn of_kind(context: &Context<'a>, kind: Workload) -> Self {
        let mut live = Self {
            workload: kind,
            controller: None,
            pod: None,
            old_workloads: Vec::new(),
            evicted: Vec::new(),
        };
        for workload in [Workload::Pod, Workload::StatefulSet, Workload::Deployment] {
            let controller = match workload {
                Workload::Pod => None,
                _ => context.get(workload.kind(), &context.layout().workload()),
            };
            let mut pods = pods(context, workload);
            if workload == Workload::Deployment {
                live.evicted = pods.extract_if(.., |pod| has_ended(pod)).collect();
            }
            if workload == kind {
                live.controller = controller;
                live.pod = pods.into_iter().max_by_key(|pod| {
                    let created = pod.metadata("creationTimestamp").timestamp();
                    (!pod.is_terminating(), is_jenkins_up(pod), created)
                });
            } else {
                // Another chart's workload may well be called `jenkins-<name>` too.
                let own = controller
                    .into_iter()
                    .chain(pods)
                    .filter(|object| context.layout().selects(object) || has_record(object));
                live.old_workloads.extend(own.map(|object| (workload, object)));
            }
        }
        let of_the_chart = chart::workloads(context).into_iter();
        live.old_workloads.extend(of_the_chart.map(|object| (Workload::StatefulSet, object)));
        live
    }

    /// The Helm chart's StatefulSet, or what is left of it.
    pub(crate) fn chart(&self) -> Option<&'a Value> {
        self.old_workloads.iter().map(|(_, old)| *old).find(|old| chart::is_of_the_chart(old))
    }

    /// Only what is jenkube's.
    pub(crate) fn without_chart(mut self) -> Self {
        self.old_workloads.retain(|(_, old)| !chart::is_of_the_chart(old));
        self
    }

    pub(crate) fn running_pod(&self) -> Option<&'a Value> {
        self.pod.filter(|pod| !pod.is_terminating())
    }

    /// The StatefulSet or Deployment, unless the workload is being switched.
    pub(crate) fn sole_controller(&self) -> Option<&'a Value> {
        if self.old_workloads.is_empty() { self.controller } else { None }
    }

    /// The Pod, under whichever workload.
    pub(crate) fn any_pod(&self) -> Option<&'a Value> {
        self.all().find(|object| object.kind() == "Pod")
    }

    /// Every controller and Pod that was found.
    pub(crate) fn all(&self) -> impl Iterator<Item = &'a Value> {
        let old_workloads = self.old_workloads.iter().map(|(_, old)| *old);
        self.controller.into_iter().chain(self.pod).chain(old_workloads)
    }

    /// What to decide on: the Pod, or else the template that it will be made from.
    pub(crate) fn pod_or_template(&self) -> Option<&'a Value> {
        self.pod.or(self.template())
    }

    /// The same for what runs Jenkins in another way.
    pub(crate) fn old_pod_or_template(&self) -> Option<(Workload, &'a Value)> {
        let (workload, old) =
            *self.old_workloads.iter().max_by_key(|(_, old)| old.kind() == "Pod")?;
        Some((workload, old["spec"].get("template").unwrap_or(old)))
    }

    /// The Pod or template, under whichever workload.
    pub(crate) fn subject(&self) -> Option<&'a Value> {
        self.pod_or_template().or_else(|| Some(self.old_pod_or_template()?.1))
    }

    /// The old workloads to delete: each controller, and each Pod that no controller will take with it.
    pub(crate) fn to_delete(&self) -> Vec<&'a Value> {
        let has_controller = |workload| {
            self.old_workloads
                .iter()
                .any(|(kind, object)| *kind == workload && object.kind() != "Pod")
        };
        let old_workloads = self.old_workloads.iter().filter(|(workload, object)| {
            !object.is_terminating() && (object.kind() != "Pod" || !has_controller(*workload))
        });
        old_workloads.map(|(_, object)| *object).collect()
    }

    /// Whether the controller's template was rendered from the spec with this record.
    pub(crate) fn template_carries(&self, wanted: &str) -> bool {
        self.template().is_some_and(|template| record(template) == wanted)
    }

    /// Whether the template is new, so that Kubernetes replaces the Pod whatever jenkube does.
    pub(crate) fn is_rolling_out(&self, wanted: &str) -> bool {
        let Some(controller) = self.controller else { return false };
        let status = &controller["status"];
        // A label that was patched in place also changes the Pod's record, with no rollout.
        let is_behind = status["updatedReplicas"] != 1
            || status["observedGeneration"].as_i64() < controller.metadata("generation").as_i64();
        let rolls = controller["spec"]["updateStrategy"]["type"] != "OnDelete" && !self.is_paused();
        let has_old_pod = self.any_pod().is_some_and(|pod| record(pod) != wanted);
        self.template_carries(wanted) && has_old_pod && is_behind && rolls
    }

    /// Whether someone has told the workload to make its Pods from an older template.
    pub(crate) fn is_paused(&self) -> bool {
        self.controller.map(|it| &it["spec"]).is_some_and(|spec| {
            spec["paused"] == true
                || spec["updateStrategy"]["rollingUpdate"]["partition"].as_i64() > Some(0)
        })
    }

    /// Whether the workload exists, has no Pod, and is scaled so that it makes none.
    pub(crate) fn is_stopped(&self) -> bool {
        self.pod.is_none() && self.controller.is_some_and(|it| it["spec"]["replicas"] == 0)
    }

    pub(crate) fn template(&self) -> Option<&'a Value> {
        self.controller.map(|controller| &controller["spec"]["template"])
    }
}

/// Whether a bare Pod is one because its spec chose no workload, as under the operator.
fn runs_by_default(pod: &Value) -> bool {
    let stored = Record::parse(record(pod).text()).ok();
    stored.is_none_or(|record| record.defaulted_slots().contains(WORKLOAD_SLOT))
}

/// By name, because a copy made by `kubectl debug` can carry the same labels.
fn pods<'a>(context: &Context<'a>, workload: Workload) -> Vec<&'a Value> {
    let layout = context.layout();
    let is_owned_by = |pod: &Value, kind: &str| {
        pod.metadata("ownerReferences").item_where("kind", kind).is_some()
    };
    match workload {
        // The Pod of the StatefulSet for `ci` has the name of the bare Pod for `ci-0`.
        Workload::Pod => {
            // And the 2019 Pod for `ci` has the name of the Pod for `operator-ci`.
            let is_others = |pod: &Value| {
                is_owned_by(pod, "StatefulSet")
                    || Layout::of(pod.metadata("labels")["jenkins-cr"].text()).account()
                        == pod.name()
            };
            let current = context.get(Kind::POD, &layout.workload()).filter(|pod| !is_others(pod));
            let from_2019 =
                || context.get(Kind::POD, &layout.account()).filter(|pod| layout.selects(pod));
            current.or_else(from_2019).into_iter().collect()
        }
        Workload::StatefulSet => {
            let is_others =
                |pod: &Value| pod.metadata("labels")["jenkins-cr"] == format!("{}-0", layout.name);
            context
                .get(Kind::POD, &layout.stateful_set_pod())
                .filter(|pod| !is_others(pod))
                .into_iter()
                .collect()
        }
        Workload::Deployment => {
            let mut pods = context.with_prefix(Kind::POD, &format!("{}-", layout.workload()));
            let has_hashed_name = |pod: &Value| {
                pod.name().starts_with(&format!(
                    "{}-{}-",
                    layout.workload(),
                    pod.metadata("labels")["pod-template-hash"].text()
                ))
            };
            pods.retain(|pod| {
                layout.selects(pod) && (is_owned_by(pod, "ReplicaSet") || has_hashed_name(pod))
            });
            pods
        }
    }
}

pub(crate) fn record(pod: &Value) -> &Value {
    &pod.metadata("annotations")[INTENT_ANNOTATION]
}

/// The name of the Jenkins container in a live Pod.
pub(crate) fn container_name(pod: &Value) -> &'static str {
    if chart::is_of_the_chart(pod) { CHART_CONTAINER } else { JENKINS_CONTAINER }
}

pub(crate) fn is_jenkins_running(pod: &Value) -> bool {
    is_running(pod, container_name(pod))
}

/// The Jenkins container of a live Pod, with what says where it listens and how large its heap is.
pub(crate) fn jenkins_container(pod: &Value) -> Option<Container> {
    let found = pod["spec"]["containers"].item_where("name", container_name(pod))?;
    let env = found["env"].items().iter().map(|variable| EnvVar {
        name: variable["name"].text().into(),
        value: variable["value"].as_str().map(str::to_owned),
        value_from: None,
    });
    let words = |field: &str| found[field].items().iter().map(|it| it.text().to_owned()).collect();
    let command = words("command");
    let args = words("args");
    let mut container = Container { env: env.collect(), command, args, ..Container::default() };
    let memory = found["resources"]["limits"]["memory"].as_str();
    container.resources.limits =
        memory.map(|limit| [("memory".to_owned(), Quantity(limit.into()))].into_iter().gather());
    Some(container)
}

fn has_record(pod: &Value) -> bool {
    !record(pod).is_null()
}

/// Whether a Pod or template is a Jenkins in the operator's layout, rather than something else of that name.
pub(crate) fn is_jenkins(context: &Context<'_>, pod: &Value) -> bool {
    has_record(pod)
        || context.layout().selects(pod)
        || pod["spec"]["containers"].item_where("name", JENKINS_CONTAINER).is_some()
}

pub(crate) fn has_ended(pod: &Value) -> bool {
    matches!(pod["status"]["phase"].text(), "Failed" | "Succeeded" | "Unknown")
}

pub(crate) fn is_ready(pod: &Value) -> bool {
    let containers = pod["status"]["containerStatuses"].items();
    let ready = pod["status"]["conditions"].item_where("type", "Ready");
    let is_reported =
        !containers.is_empty() || ready.is_some_and(|ready| ready["status"] == "True");
    pod["status"]["phase"] == "Running"
        && is_reported
        && containers.iter().all(|container| container["ready"] == true)
        && !is_on_lost_node(pod)
}

/// For a node that stops reporting, Kubernetes marks the Pod unready, and its containers stay ready.
fn is_on_lost_node(pod: &Value) -> bool {
    let has = |kind, status| {
        pod["status"]["conditions"]
            .item_where("type", kind)
            .is_some_and(|it| it["status"] == status)
    };
    has("Ready", "False")
        && has("ContainersReady", "True")
        && pod["spec"]["readinessGates"].items().is_empty()
}

/// Whether Jenkins itself is ready, whatever its sidecars are doing.
pub(crate) fn is_jenkins_up(pod: &Value) -> bool {
    let jenkins = pod["status"]["containerStatuses"].item_where("name", container_name(pod));
    let is_reachable = !has_ended(pod) && !is_on_lost_node(pod);
    is_ready(pod) || (is_reachable && jenkins.is_some_and(|jenkins| jenkins["ready"] == true))
}

/// By name, because a webhook may put its own container first.
pub(crate) fn container_state<'a>(pod: &'a Value, container: &str) -> &'a Value {
    let status = pod["status"]["containerStatuses"].item_where("name", container);
    status.map_or(&Value::Null, |status| &status["state"])
}

/// Whether a command can be run in this container.
pub(crate) fn is_running(pod: &Value, container: &str) -> bool {
    let status = pod["status"]["containerStatuses"].item_where("name", container);
    let runs = status.is_some_and(|it| it["ready"] == true || it["state"]["running"].is_object());
    runs && !has_ended(pod) && !pod.is_terminating()
}

/// Whether Jenkins has ever been started in this Pod.
pub(crate) fn has_started(pod: &Value) -> bool {
    let status = pod["status"]["containerStatuses"].item_where("name", container_name(pod));
    let has_exited = |status: &Value| {
        status["state"]["terminated"].is_object() || status["lastState"]["terminated"].is_object()
    };
    is_jenkins_running(pod) || status.is_some_and(has_exited)
}
