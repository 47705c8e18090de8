//! The takeover of a release of the official Helm chart. The restart itself is an ordinary one.

use serde_json::{Value, json};

use super::builder::PlanBuilder;
use super::objects::Desired;
use super::references;
use crate::decide::PodDecision;
use crate::diagnostic::printable;
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::observe::chart::{RELEASE_ANNOTATIONS, Release};
use crate::observe::context::Context;
use crate::observe::live::LiveWorkload;
use crate::plan::step::precondition;
use crate::plan::{Problem, ProblemCode, Step, WaitFor};
use crate::render::inventory::{FIELD_ANNOTATION, INVENTORY, NETWORK_POLICY};
use crate::spec::layout::FIELD_MANAGER;

const MANAGER_LABEL: &str = "app.kubernetes.io/managed-by";

/// What becomes of one of the chart's objects.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Handover {
    /// It stays, and is no longer Helm's.
    Adopted,
    /// jenkube makes its own, under another name.
    Replaced,
    Left,
}

/// The kinds that the chart renders in the agents' namespace too.
pub(crate) const KINDS_FOR_AGENTS: [Kind; 3] =
    [Kind::ROLE, Kind::ROLE_BINDING, NETWORK_POLICY.kind];

/// The kinds that the chart renders beside its StatefulSet.
pub(crate) fn kinds() -> impl Iterator<Item = Kind> {
    let features = INVENTORY.iter().filter(|owned| owned.feature.is_some());
    let others = [Kind::CLAIM, Kind::SECRET, Kind::CONFIG_MAP, Kind::SERVICE_ACCOUNT];
    let others = others.into_iter().chain([Kind::ROLE, Kind::ROLE_BINDING, Kind::SERVICE]);
    others.chain(features.map(|owned| owned.kind))
}

/// Whether `object` is of the release that this plan takes over.
pub(super) fn is_taken_over(context: &Context<'_>, object: &Value) -> bool {
    LiveWorkload::find(context).chart().is_some_and(|workload| Release::of(workload).has(object))
}

/// Why the release is not taken over. If something such as Argo CD has put its StatefulSet back,
/// deleting that again would not help.
pub(super) fn obstacle(context: &Context<'_>, live: &LiveWorkload<'_>) -> Option<Problem> {
    let workload = live.chart().filter(|it| !it.is_terminating())?;
    let release = Release::of(workload);
    // Whoever can annotate a StatefulSet here must not reach another namespace's Secrets by that.
    if context.controller_policy.is_some() && release.namespace != context.namespace {
        let [name, namespace] = [release.name, release.namespace].map(printable);
        let message =
            format!("the jenkube controller may not change the Helm release {name} in {namespace}");
        let help = "stop the jenkube controller, and take the release over with `jenkube apply`";
        return Some(Problem::new(ProblemCode::NotAllowed, message).help(help));
    }
    live.pod_or_template().map(|_| {
        let object =
            format!("{} {}", workload.kind().to_ascii_lowercase(), printable(workload.name()));
        let help = format!(
            "stop whatever installs the chart, and then run `kubectl -n {} delete {object}`",
            context.namespace
        );
        Problem::new(ProblemCode::ChartRunning, "the chart's Jenkins runs beside jenkube's")
            .help(help)
    })
}

fn objects<'a>(
    context: &Context<'a>,
    release: &Release<'_>,
    desired: &Desired,
) -> Vec<(&'a Value, Handover)> {
    let named = references::named_by(context);
    let handover = |live: &Value| {
        let of_its_kind = || desired.around_workload().filter(|it| it.kind() == live.kind());
        let is_named =
            named.iter().any(|(kind, name)| kind.name == live.kind() && name == live.name());
        let is_feature =
            INVENTORY.iter().any(|it| it.feature.is_some() && it.kind.name == live.kind());
        if is_named
            || of_its_kind().any(|wanted| wanted.name() == live.name())
            || context.in_input(live.kind(), live.name()).is_some()
        {
            Handover::Adopted
        // The chart's NetworkPolicy for agents goes on protecting them.
        } else if is_feature && live.kind() != NETWORK_POLICY.kind.name && of_its_kind().count() > 0
        {
            Handover::Replaced
        } else {
            Handover::Left
        }
    };
    let found = kinds().flat_map(|kind| context.with_prefix(kind, ""));
    found.filter(|live| release.has(live)).map(|live| (live, handover(live))).collect()
}

/// The steps that come just before the chart's StatefulSet is deleted.
pub(crate) fn take_over(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    decided: &PodDecision,
    desired: &Desired,
    out: &mut PlanBuilder<'_>,
) {
    let Some(workload) = live.chart().filter(|it| it.kind() != Kind::POD.name) else { return };
    if !decided.restarts_now() {
        return;
    }
    let release = Release::of(workload);
    let before = out.count();
    // Helm finds a release by this label, so none of its commands can reach these objects any more.
    for record in context.snapshot.objects.iter().filter(|it| release.is_recorded_in(it)) {
        let patch = json!({ "metadata": { "labels": { "owner": FIELD_MANAGER } } });
        let step = Step::patch(record, patch).because("so that Helm no longer finds the release");
        out.push(step.in_namespace_of(record));
    }
    for (object, handover) in objects(context, &release, desired) {
        match handover {
            Handover::Adopted => out.extend(adopt(context, object, desired)),
            Handover::Replaced => out.push(Step::delete(object).because("jenkube's replaces it")),
            Handover::Left => {}
        }
    }
    // The next steps need the versions that these patches make.
    if out.count() > before {
        out.push(Step::wait(workload, WaitFor::FieldsAdopted));
    }
}

fn adopt(context: &Context<'_>, live: &Value, desired: &Desired) -> Option<Step> {
    if live.metadata("labels")[MANAGER_LABEL] == FIELD_MANAGER {
        return None;
    }
    let mut patch = precondition(live, "uid");
    let metadata = &mut patch["metadata"];
    // For an umbrella chart, or an Argo CD Application, that goes on without Jenkins.
    metadata["annotations"] = crate::spec::layout::KEEP_ANNOTATIONS.into_iter().collect();
    RELEASE_ANNOTATIONS.iter().for_each(|key| metadata["annotations"][key] = Value::Null);
    let mut manifests = desired.around_workload();
    let wanted = manifests.find(|it| it.kind() == live.kind() && it.name() == live.name());
    if let Some(wanted) = wanted {
        metadata["labels"] = json!(context.layout().selector());
        metadata["annotations"][FIELD_ANNOTATION] =
            wanted.metadata("annotations")[FIELD_ANNOTATION].clone();
    }
    metadata["labels"][MANAGER_LABEL] = FIELD_MANAGER.into();
    Some(Step::patch(live, patch).because("it is no longer Helm's"))
}

pub(crate) fn notes(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    desired: &Desired,
) -> Vec<String> {
    let Some(workload) = live.chart().filter(|it| it.kind() != Kind::POD.name) else {
        return Vec::new();
    };
    let release = Release::of(workload);
    let mut objects = objects(context, &release, desired);
    objects.insert(0, (workload, Handover::Replaced));
    let of_agents = |it: &&Value| Some(it.namespace()) == context.jenkins.agent_namespace();
    let elsewhere = KINDS_FOR_AGENTS.into_iter().flat_map(|kind| context.in_all_namespaces(kind));
    objects.extend(
        elsewhere.filter(of_agents).filter(|it| release.has(it)).map(|it| (it, Handover::Left)),
    );
    let described = |object: &Value| {
        let place =
            if of_agents(&object) { format!(" in {}", object.namespace()) } else { String::new() };
        format!("{} {}{place}", object.kind(), object.name())
    };
    let handovers = [
        (Handover::Adopted, "Adopted from the chart"),
        (Handover::Replaced, "Replaced"),
        (Handover::Left, "Left as they are"),
    ];
    let lists = handovers.into_iter().filter_map(|(handover, words)| {
        let some = objects.iter().filter(|(_, it)| *it == handover);
        let names: Vec<_> = some.map(|(it, _)| described(it)).collect();
        (!names.is_empty()).then(|| format!("{words}: {}.", printable(&names.join(", "))))
    });
    let last = format!(
        "Afterwards Helm does not find the release {}. Stop Argo CD or Flux from syncing it first.",
        printable(release.name)
    );
    lists.chain([last]).collect()
}
