//! `spec.vpa`. Shapes and allowed words are checked on reading, by the types.

use super::{Unique, checks, resources};
use crate::diagnostic::{Code, quoted};
use crate::k8s::quantity::ParsedQuantity;
use crate::model::resolved::Resolved;
use crate::spec::{ContainerPolicy, ScalingMode, UpdateMode, UpdatePolicy, Workload, is_default};
use crate::yaml::Place;

pub(super) fn check(jenkins: &Resolved, at: &Place<'_>) {
    let Some(vpa) = &jenkins.spec.vpa else { return };
    if jenkins.workload == Workload::Pod {
        at.error(Code::VpaNeedsWorkload, "a VerticalPodAutoscaler cannot scale a bare Pod")
            .help("set `spec.workload` to `StatefulSet` or `Deployment`");
    }
    update_policy(&vpa.update_policy, &at.key("updatePolicy"));
    let containers =
        jenkins.spec.master.containers.iter().map(|container| container.name.as_str()).chain(["*"]);
    let mut names = Unique::new("container");
    for (policy, at) in
        at.key("resourcePolicy").each("containerPolicies", &vpa.resource_policy.container_policies)
    {
        checks::refers_to(
            "container",
            &policy.container_name,
            containers.clone(),
            &at.key("containerName"),
        );
        names.add(&policy.container_name, &at.key("containerName"));
        if policy.mode == Some(ScalingMode::Off) && policy.controlled_values.is_some() {
            checks::excludes("mode: Off", &at.key("controlledValues"));
        }
        bounds(policy, &at);
    }
}

fn update_policy(policy: &UpdatePolicy, at: &Place<'_>) {
    if policy.update_mode == Some(UpdateMode::Auto) {
        at.key("updateMode")
            .warning(Code::Deprecated, "the update mode `Auto` is deprecated")
            .help("write `Recreate`, which does the same, or `InPlaceOrRecreate`");
    }
    if policy.update_mode.is_none() && !is_default(policy) {
        at.key("updateMode").missing().help(
            "the autoscaler refuses an `updatePolicy` without one: write `Recreate`, for one",
        );
    }
    checks::within(policy.min_replicas, 1..=i64::MAX, &at.key("minReplicas"));
    // The autoscaler's default mode evicts.
    let evicts = !matches!(
        policy.update_mode,
        Some(UpdateMode::Off | UpdateMode::Initial | UpdateMode::InPlace)
    );
    if evicts && policy.min_replicas.is_none_or(|replicas| replicas > 1) {
        at.key("minReplicas")
            .warning(
                Code::VpaMinReplicas,
                "the autoscaler will never evict Jenkins, which has one replica",
            )
            .help("set `updateMode: Recreate` with `minReplicas: 1`, or `Initial` to size only new Pods");
    }
    for (requirement, at) in at.each("evictionRequirements", &policy.eviction_requirements) {
        if requirement.resources.is_empty() {
            at.key("resources")
                .error(Code::MissingField, "`resources` must list `cpu`, `memory` or both");
        }
        if requirement.change_requirement.is_none() {
            checks::require_one_of(
                "",
                &["TargetHigherThanRequests", "TargetLowerThanRequests"],
                &at.key("changeRequirement"),
            );
        }
    }
}

fn bounds(policy: &ContainerPolicy, at: &Place<'_>) {
    let least = &policy.min_allowed;
    let most = &policy.max_allowed;
    for (name, least, most) in
        [("cpu", &least.cpu, &most.cpu), ("memory", &least.memory, &most.memory)]
    {
        let [least, most] = [("minAllowed", least), ("maxAllowed", most)].map(|(key, quantity)| {
            let quantity = quantity.as_ref()?;
            let at = at.key(key).key(name);
            let amount = resources::amount(quantity, &at)?;
            resolution(name, amount, &quantity.0, &at);
            Some((amount, quoted(&quantity.0)))
        });
        if let (Some((least, least_text)), Some((most, most_text))) = (least, most)
            && most < least
        {
            at.key("maxAllowed").key(name).error(
                Code::OutOfRange,
                format!("the maximum {most_text} is below the minimum {least_text}"),
            );
        }
    }
}

fn resolution(resource: &str, amount: ParsedQuantity, typed: &str, at: &Place<'_>) {
    let (is_whole, unit) = match resource {
        "cpu" => (amount.rounded_to_milli() == amount, "millicores"),
        _ => (amount.is_whole(), "bytes"),
    };
    if !is_whole {
        at.error(
            Code::InvalidQuantity,
            format!("{} must be a whole number of {unit}", quoted(typed)),
        );
    }
}
