//! The Pod-level fields of `spec.master`.

use k8s_openapi::api::core::v1::Toleration;

use super::formats::{self, text};
use super::{annotations, checks, container, pod_options, scheduling, security, volumes};
use crate::diagnostic::{Code, quoted};
use crate::model::resolved::Resolved;
use crate::spec::layout::{INTENT_ANNOTATION, Layout, OWN_PREFIX};
use crate::spec::{Master, StringMap};
use crate::yaml::Place;

pub(super) fn check(jenkins: &Resolved, at: &Place<'_>) {
    let master = &jenkins.spec.master;
    labels(&master.labels, &jenkins.layout, &at.key("labels"));
    let record_bytes = INTENT_ANNOTATION.len() + jenkins.record.length();
    formats::annotations(&master.annotations, record_bytes, &at.key("annotations"));
    no_own_keys(&master.annotations, &at.key("annotations"));
    annotations::check(master, &at.key("annotations"));
    shared_fields(master, at);
    if master.os.as_ref().is_some_and(|os| os.name == "windows") {
        at.key("os").key("name").error(Code::InvalidValue, "jenkube starts Jenkins on Linux");
    }
    let has_default_resources = jenkins.slots.absent.contains("jenkins-master.resources");
    if has_default_resources && !crate::spec::is_default(&master.resources) {
        let message = "these amounts are for the Pod as a whole, and the Jenkins container keeps its \
            default requests and limits";
        at.key("resources")
            .on_key()
            .warning(Code::NoEffect, message)
            .help("move `resources` into the entry `jenkins-master` of `spec.master.containers`");
    }
    let volume_names = volumes::check(jenkins, at);
    container::check_all(master, Some(jenkins), &volume_names, at);
}

/// What an agent's Pod has too, but for its volumes and containers.
pub(super) fn shared_fields(master: &Master, at: &Place<'_>) {
    formats::labels(&master.node_selector, &at.key("nodeSelector"));
    formats::DNS_SUBDOMAIN.allow(&master.priority_class_name, &at.key("priorityClassName"));
    checks::within(
        master.termination_grace_period_seconds,
        0..=i64::MAX,
        &at.key("terminationGracePeriodSeconds"),
    );
    if let Some(context) = &master.security_context {
        security::pod(context, &at.key("securityContext"));
    }
    for (secret, at) in at.each("imagePullSecrets", &master.image_pull_secrets) {
        formats::DNS_SUBDOMAIN.allow(&secret.name, &at.key("name"));
    }
    for (declared, at) in at.each("tolerations", &master.tolerations) {
        toleration(declared, &at);
    }
    for (alias, at) in at.each("hostAliases", &master.host_aliases) {
        formats::IP_ADDRESS.require(&alias.ip, &at.key("ip"));
        for (hostname, at) in at.each("hostnames", alias.hostnames.iter().flatten()) {
            formats::DNS_SUBDOMAIN.require(hostname, &at);
        }
    }
    scheduling::check(master, at);
    pod_options::check(master, at);
}

/// Labels that are added to an object's selector labels.
pub(super) fn labels(labels: &StringMap, layout: &Layout, at: &Place<'_>) {
    formats::labels(labels, at);
    no_own_keys(labels, at);
    for (key, own) in layout.selector() {
        if labels.get(&key).is_some_and(|declared| *declared != own) {
            at.key(&key).warning(
                Code::NoEffect,
                format!("this value has no effect: `{key}` is always {}", quoted(&own)),
            );
        }
    }
}

pub(super) fn no_own_keys(map: &StringMap, at: &Place<'_>) {
    for key in map.keys().filter(|key| key.starts_with(OWN_PREFIX)) {
        at.key(key)
            .on_key()
            .error(Code::ReservedName, format!("keys under `{OWN_PREFIX}` are jenkube's own"));
    }
}

fn toleration(toleration: &Toleration, at: &Place<'_>) {
    formats::LABEL_KEY.allow(text(&toleration.key), &at.key("key"));
    checks::one_of(toleration.operator.as_ref(), &["Equal", "Exists"], &at.key("operator"));
    checks::one_of(
        toleration.effect.as_ref(),
        &["NoSchedule", "PreferNoSchedule", "NoExecute"],
        &at.key("effect"),
    );
    formats::LABEL_VALUE.allow(text(&toleration.value), &at.key("value"));
    let matches_any_value = text(&toleration.operator) == "Exists";
    if matches_any_value && !text(&toleration.value).is_empty() {
        checks::excludes("operator: Exists", &at.key("value"));
    }
    if !matches_any_value && text(&toleration.key).is_empty() {
        at.key("key").missing().help("to tolerate every taint, write `operator: Exists`");
    }
    if toleration.toleration_seconds.is_some() && text(&toleration.effect) != "NoExecute" {
        at.key("tolerationSeconds")
            .error(Code::Conflict, "`tolerationSeconds` needs `effect: NoExecute`");
    }
}
