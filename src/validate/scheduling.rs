//! Where the Pod may run, and how it resolves names.

use k8s_openapi::api::core::v1::{
    Affinity, NodeSelectorTerm, PodAffinityTerm, PodDNSConfig, TopologySpreadConstraint,
    WeightedPodAffinityTerm,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::formats::{self, text};
use super::{Unique, checks, selector};
use crate::diagnostic::{Code, quoted};
use crate::spec::{DnsPolicy, Master};
use crate::yaml::Place;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub(super) fn check(master: &Master, at: &Place<'_>) {
    formats::DNS_SUBDOMAIN.allow(&master.scheduler_name, &at.key("schedulerName"));
    formats::DNS_SUBDOMAIN.allow(&master.runtime_class_name, &at.key("runtimeClassName"));
    affinity(&master.affinity, &at.key("affinity"));
    let mut seen = Unique::new("constraint");
    for (constraint, at) in
        at.each("topologySpreadConstraints", &master.topology_spread_constraints)
    {
        seen.add(format!("{} {}", constraint.topology_key, constraint.when_unsatisfiable), &at);
        spread(constraint, &at);
    }
    dns(&master.dns_config, master.dns_policy == DnsPolicy::None, &at.key("dnsConfig"));
}

fn affinity(affinity: &Affinity, at: &Place<'_>) {
    if let Some(node) = &affinity.node_affinity {
        let at = at.key("nodeAffinity");
        if let Some(required) = &node.required_during_scheduling_ignored_during_execution {
            let at = at.key(REQUIRED);
            if required.node_selector_terms.is_empty() {
                at.key("nodeSelectorTerms").missing();
            }
            at.each("nodeSelectorTerms", &required.node_selector_terms)
                .for_each(|(term, at)| node_term(term, &at));
        }
        let preferred = node.preferred_during_scheduling_ignored_during_execution.iter().flatten();
        for (term, at) in at.each(PREFERRED, preferred) {
            checks::within(Some(term.weight), 1..=100, &at.key("weight"));
            node_term(&term.preference, &at.key("preference"));
        }
    }
    if let Some(near) = &affinity.pod_affinity {
        let required = &near.required_during_scheduling_ignored_during_execution;
        let preferred = &near.preferred_during_scheduling_ignored_during_execution;
        pod_terms(required, preferred, &at.key("podAffinity"));
    }
    if let Some(apart) = &affinity.pod_anti_affinity {
        let required = &apart.required_during_scheduling_ignored_during_execution;
        let preferred = &apart.preferred_during_scheduling_ignored_during_execution;
        pod_terms(required, preferred, &at.key("podAntiAffinity"));
    }
}

fn node_term(term: &NodeSelectorTerm, at: &Place<'_>) {
    for (requirement, at) in at.each("matchExpressions", term.match_expressions.iter().flatten()) {
        let values = requirement.values.as_deref().unwrap_or_default();
        if !matches!(requirement.operator.as_str(), "Gt" | "Lt") {
            selector::requirement(&requirement.key, &requirement.operator, values, &at);
            continue;
        }
        formats::LABEL_KEY.require(&requirement.key, &at.key("key"));
        if !matches!(values, [only] if only.parse::<u64>().is_ok() && formats::LABEL_VALUE.accepts(only))
        {
            at.key("values").error(Code::InvalidValue, "`Gt` and `Lt` take one whole number");
        }
    }
    for (requirement, at) in at.each("matchFields", term.match_fields.iter().flatten()) {
        checks::require_one_of(&requirement.key, &["metadata.name"], &at.key("key"));
        checks::require_one_of(&requirement.operator, &["In", "NotIn"], &at.key("operator"));
        if let Some([node]) = requirement.values.as_deref() {
            formats::DNS_SUBDOMAIN.require(node, &at.key("values").index(0));
        } else {
            at.key("values").error(Code::InvalidValue, "this takes the name of one node");
        }
    }
}

fn pod_terms(
    required: &Option<Vec<PodAffinityTerm>>,
    preferred: &Option<Vec<WeightedPodAffinityTerm>>,
    at: &Place<'_>,
) {
    at.each(REQUIRED, required.iter().flatten()).for_each(|(term, at)| pod_term(term, &at));
    for (term, at) in at.each(PREFERRED, preferred.iter().flatten()) {
        checks::within(Some(term.weight), 1..=100, &at.key("weight"));
        pod_term(&term.pod_affinity_term, &at.key("podAffinityTerm"));
    }
}

fn pod_term(term: &PodAffinityTerm, at: &Place<'_>) {
    formats::LABEL_KEY.require(&term.topology_key, &at.key("topologyKey"));
    selector::check(term.namespace_selector.as_ref(), &at.key("namespaceSelector"));
    for (namespace, at) in at.each("namespaces", term.namespaces.iter().flatten()) {
        formats::DNS_LABEL.require(namespace, &at);
    }
    let keys = [
        ("matchLabelKeys", &term.match_label_keys),
        ("mismatchLabelKeys", &term.mismatch_label_keys),
    ];
    pods_selected(term.label_selector.as_ref(), &keys, at);
}

/// The API server adds each of the `keys` to the selector, which must not have it yet.
fn pods_selected(
    selected: Option<&LabelSelector>,
    keys: &[(&str, &Option<Vec<String>>)],
    at: &Place<'_>,
) {
    selector::check(selected, &at.key("labelSelector"));
    let mut used = Unique::new("label key");
    used.seen.extend(
        selected.iter().flat_map(|it| it.match_labels.iter().flatten()).map(|(key, _)| key.clone()),
    );
    used.seen.extend(
        selected
            .iter()
            .flat_map(|it| it.match_expressions.iter().flatten())
            .map(|it| it.key.clone()),
    );
    for (key, at_key) in keys.iter().flat_map(|(field, keys)| at.each(field, keys.iter().flatten()))
    {
        formats::LABEL_KEY.require(key, &at_key);
        used.add(key, &at_key);
        if selected.is_none() {
            at_key.error(Code::Conflict, "this needs a `labelSelector`");
        }
    }
}

fn spread(constraint: &TopologySpreadConstraint, at: &Place<'_>) {
    checks::within(Some(constraint.max_skew), 1..=i64::MAX, &at.key("maxSkew"));
    formats::LABEL_KEY.require(&constraint.topology_key, &at.key("topologyKey"));
    let when = &constraint.when_unsatisfiable;
    checks::require_one_of(
        when,
        &["DoNotSchedule", "ScheduleAnyway"],
        &at.key("whenUnsatisfiable"),
    );
    checks::within(constraint.min_domains, 1..=i64::MAX, &at.key("minDomains"));
    if constraint.min_domains.is_some() && when == "ScheduleAnyway" {
        checks::excludes("whenUnsatisfiable: ScheduleAnyway", &at.key("minDomains"));
    }
    for (key, policy) in [
        ("nodeAffinityPolicy", &constraint.node_affinity_policy),
        ("nodeTaintsPolicy", &constraint.node_taints_policy),
    ] {
        checks::strictly_one_of(policy.as_ref(), &["Honor", "Ignore"], &at.key(key));
    }
    pods_selected(
        constraint.label_selector.as_ref(),
        &[("matchLabelKeys", &constraint.match_label_keys)],
        at,
    );
}

fn dns(config: &PodDNSConfig, is_all: bool, at: &Place<'_>) {
    let [servers, searches] =
        [&config.nameservers, &config.searches].map(|it| it.as_deref().unwrap_or_default());
    if is_all && servers.is_empty() {
        at.key("nameservers").missing().help("with `dnsPolicy: None`, the Pod has no others");
    }
    checks::at_most(servers.len(), 3, &at.key("nameservers"));
    checks::at_most(searches.len(), 32, &at.key("searches"));
    if searches.join(" ").len() > 2048 {
        at.key("searches")
            .error(Code::LimitExceeded, "the domains may have 2048 characters in all");
    }
    at.each("nameservers", servers)
        .for_each(|(server, at)| formats::IP_ADDRESS.require(server, &at));
    for (domain, at) in at.each("searches", searches).filter(|(domain, _)| *domain != ".") {
        // A search domain may end in a dot, and have underscores as in `_tcp`.
        let labels = domain.strip_suffix('.').unwrap_or(domain).split('.');
        let plain: Vec<_> =
            labels.map(|it| it.strip_prefix('_').unwrap_or(it).replace('_', "-")).collect();
        if domain.len() > 253 || !formats::DNS_SUBDOMAIN.accepts(&plain.join(".")) {
            at.error(Code::InvalidName, format!("{} is not a domain", quoted(domain)));
        }
    }
    for (option, at) in at.each("options", config.options.iter().flatten()) {
        checks::require(text(&option.name), &at.key("name"));
    }
}
