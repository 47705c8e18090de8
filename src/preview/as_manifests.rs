//! What Helm and kubectl do to the workload: they apply it whole, and Kubernetes rolls on any change.

use serde_json::{Value, json};

use crate::diagnostic::Code;
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::home::{self, Change};
use crate::observe::live::LiveWorkload;
use crate::observe::snapshot::Scope;
use crate::plan::{Action, Decision, Loss, PodPlan, Step};
use crate::pod::normalize::{Sameness, spelt_for};
use crate::render::Applier;
use crate::render::workload::workload;
use crate::spec::Workload;

enum Effect {
    /// The Pod is not replaced.
    None,
    /// There is no workload of this kind yet.
    Creates,
    /// Most fields of a bare Pod cannot be changed.
    Fails,
    /// It has the workload as it is applied.
    Rolls(Value),
}

fn effect(context: &Context<'_>, decision: Decision) -> Effect {
    let kind = context.jenkins.workload.kind();
    let Some(earlier) = context.get(kind, &context.layout().workload()) else {
        return Effect::Creates;
    };
    let wanted = workload(context.jenkins, context.template, Applier::Tool);
    // A live Pod has what admission added, so only the decision tells of an edit.
    let is_edited = context.scope() == Scope::EarlierSpec || decision == Decision::Recreate;
    match context.jenkins.workload {
        Workload::Pod if is_edited && fixed_part(earlier) != fixed_part(&wanted) => Effect::Fails,
        _ if hashed_part(earlier) == hashed_part(&wanted) => Effect::None,
        _ => Effect::Rolls(wanted),
    }
}

/// Kubernetes changes images in place.
fn fixed_part(pod: &Value) -> Value {
    let mut spec = pod["spec"].clone();
    let containers = spec.get_mut("containers").and_then(Value::as_array_mut);
    for container in containers.into_iter().flatten().filter_map(Value::as_object_mut) {
        container.remove("image");
    }
    spelt_for(Sameness::ForAnUpdate, json!({ "spec": spec }))
}

fn hashed_part(workload: &Value) -> Value {
    let mut template = workload["spec"]["template"].clone();
    // An apply leaves these as they are.
    for (parent, key) in [
        ("/metadata/annotations", "kubectl.kubernetes.io/restartedAt"),
        ("/spec", "serviceAccount"),
    ] {
        template.pointer_mut(parent).and_then(Value::as_object_mut).map(|it| it.remove(key));
    }
    spelt_for(Sameness::ForARollout, template)
}

/// For a plan that would spare the Pod.
pub(super) fn note(context: &Context<'_>) -> Option<String> {
    match effect(context, Decision::Keep) {
        Effect::None | Effect::Creates => None,
        Effect::Fails => Some(
            "Helm or kubectl would fail to apply this: most fields of \
             a bare Pod cannot be changed."
                .into(),
        ),
        Effect::Rolls(_) => Some(format!(
            "Applied as manifests, this restarts Jenkins, because the {}'s template changes. To \
             plan for kubectl, Helm or Argo CD, give `--applied-with manifests`.",
            context.jenkins.workload.kind()
        )),
    }
}

/// Turns the adapter's plan into that of kubectl or Helm.
pub(super) fn convert_plan(context: &Context<'_>, pod: &mut PodPlan, steps: &mut Vec<Step>) {
    steps.retain(|step| !matches!(step.action, Action::RunScript { .. }));
    match effect(context, pod.decision) {
        Effect::Creates => refuse_an_overlap(context, pod, steps),
        Effect::Fails => context.report(|root| {
            let message = "the upgrade would fail halfway: manifests cannot replace a bare Pod";
            let at = root.key("spec").key("workload");
            at.error(Code::Conflict, message).help("use `jenkube apply`, or a `StatefulSet`");
        }),
        Effect::Rolls(wanted)
            if pod.decision == Decision::Keep || pod.decision == Decision::Patch =>
        {
            let kind = context.jenkins.workload.kind();
            pod.decision = Decision::Recreate;
            pod.reason = format!("the {kind}'s whole template is applied, and that has changed");
            let is_dropped = Change::of(context, &LiveWorkload::find(context)).loses_history();
            pod.loses = vec![Loss::RunningBuilds];
            pod.loses.extend(is_dropped.then_some(Loss::Home));
            steps.retain(|step| step.kind != "Pod");
            steps.push(Step::apply(&wanted).because("its new template replaces the Pod"));
        }
        Effect::None | Effect::Rolls(_) => {}
    }
    if pod.decision == Decision::Recreate {
        warn_of_a_dropped_home(context);
    }
    warn_of_an_ordered_stateful_set(context);
}

/// Helm creates a workload of another kind before it deletes the old one, and kubectl leaves that.
fn refuse_an_overlap(context: &Context<'_>, pod: &PodPlan, steps: &mut Vec<Step>) {
    if pod.decision != Decision::Recreate {
        return;
    }
    steps.retain(|step| !step.is_wait());
    let deletes = steps.extract_if(.., |step| matches!(step.action, Action::Delete { .. }));
    let deletes = Vec::from_iter(deletes);
    steps.extend(deletes);
    if LiveWorkload::find(context).subject().is_some_and(|old| home::is_kept(context, old)) {
        context.report(|root| {
            let message = "the new workload would start before the old one stops, on one home";
            let at = root.key("spec").key("workload");
            at.error(Code::SharedHome, message).help(
                "run `helm uninstall`, which keeps the home, and install again; or `jenkube apply`",
            );
        });
    }
}

/// Only `homeVolume` says that a home may go. A claim that is left stays, but Jenkins starts empty.
fn warn_of_a_dropped_home(context: &Context<'_>) {
    let Some(old) = LiveWorkload::find(context).subject() else { return };
    if home::is_kept(context, old) || context.jenkins.spec.master.home_volume.is_some() {
        return;
    }
    context.report(|root| {
        let message = "Jenkins would start without its home, because manifests do not copy one";
        root.key("spec").key("persistence").warning(Code::DropsHome, message).help(
            "`jenkube apply` copies the home; for a throwaway one, set `spec.master.homeVolume`",
        );
    });
}

/// `helm jenkube upgrade` keeps the policy of its release.
fn warn_of_an_ordered_stateful_set(context: &Context<'_>) {
    let Some(live) = context.get(Kind::STATEFUL_SET, &context.layout().workload()) else { return };
    let is_applied =
        context.jenkins.workload == Workload::StatefulSet && context.scope() != Scope::EarlierSpec;
    if is_applied && live["spec"]["podManagementPolicy"] == "OrderedReady" {
        context.report(|root| {
            let message =
                "the StatefulSet would be refused: its `podManagementPolicy` cannot change";
            let help =
                format!("first run `kubectl delete statefulset {} --cascade=orphan`", live.name());
            root.key("spec").key("workload").warning(Code::Conflict, message).help(help);
        });
    }
}
