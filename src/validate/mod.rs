//! Everything that the operator or the API server would refuse, reported at the user's field.

mod account;
mod agents;
mod annotations;
mod availability;
mod bundle;
mod checks;
mod config_maps;
mod container;
mod data;
mod env;
mod features;
mod formats;
mod ignore_rules;
mod image;
mod jenkins_container;
mod legacy_drivers;
mod lifecycle;
mod network;
mod pitfalls;
mod plugins;
mod pod;
mod pod_options;
mod probes;
mod repository;
mod resources;
mod scheduling;
mod scripts;
mod security;
mod selector;
mod service;
mod storage;
mod valid;
mod volumes;
mod vpa;
mod windows;

use std::collections::BTreeSet;

pub(crate) use self::config_maps::ConfigMaps;
pub(crate) use self::data::check_data;
pub(crate) use self::features::asks_for_an_adapter;
pub(crate) use self::repository::is_backup;
pub(crate) use self::valid::ValidJenkins;
use crate::diagnostic::{Code, Diagnostic, quoted};
use crate::k8s::types::ObjectMeta;
use crate::model::Options;
use crate::model::resolved::Resolved;
use crate::spec::layout::{LONGEST_NAME, RBAC_GROUP};
use crate::yaml::Place;

pub(crate) fn options(options: &Options) -> Vec<Diagnostic> {
    let named = [
        ("namespace", &options.namespace, formats::DNS_LABEL),
        ("namespace", &options.default_namespace, formats::DNS_LABEL),
        ("release", &options.release, formats::DNS_SUBDOMAIN),
        ("cluster domain", &options.cluster_domain, formats::DNS_SUBDOMAIN),
    ];
    let mistakes = named.into_iter().filter_map(|(option, value, format)| {
        let value = value.as_deref().filter(|value| !format.accepts(value))?;
        Some(Diagnostic::error(
            Code::InvalidOption,
            format!("the {option} {} {}", quoted(value), format.rule()),
        ))
    });
    mistakes.collect()
}

fn metadata(metadata: &ObjectMeta, options: &Options, at: &Place<'_>) {
    let name = metadata.name.as_deref().unwrap_or_default();
    if name.len() > LONGEST_NAME {
        let message =
            format!("the name has {} characters, and may have {LONGEST_NAME}", name.len());
        at.key("name").error(Code::InvalidName, message).help(
            "it is part of the Service name `jenkins-operator-slave-<name>`, which may have 63",
        );
    } else {
        formats::DNS_LABEL.require(name, &at.key("name"));
    }
    let namespace = metadata.namespace.as_deref().unwrap_or_default();
    formats::DNS_LABEL.allow(namespace, &at.key("namespace"));
    if let Some(given) =
        options.namespace.as_deref().filter(|given| !namespace.is_empty() && *given != namespace)
    {
        let message = format!(
            "the resource is in namespace {}, but {} was asked for",
            quoted(namespace),
            quoted(given)
        );
        at.key("namespace").error(Code::NamespaceMismatch, message);
    }
    formats::labels_and_annotations(metadata, at);
}

fn spec(jenkins: &Resolved, at: &Place<'_>) {
    let spec = &jenkins.spec;
    pod::check(jenkins, &at.key("master"));
    plugins::check(&spec.master, &at.key("master"));
    plugins::required(spec, at);
    service::check(jenkins, at);
    roles(jenkins, at);
    account::check(jenkins, at);
    agents::check(jenkins, &at.key("agents"));
    agents::isolation(jenkins, at);
    if let Some(settings) = &spec.reconciliation {
        ignore_rules::exact_names(&settings.ignore, &at.key("reconciliation").key("ignore"));
    }
    ignore_rules::check(&spec.lifecycle.ignore, &at.key("lifecycle").key("ignore"));
    lifecycle::check(jenkins, at);
    formats::DNS_SUBDOMAIN.allow(
        &spec.jenkins_api_settings.existing_secret,
        &at.key("jenkinsAPISettings").key("existingSecret"),
    );
    vpa::check(jenkins, &at.key("vpa"));
    availability::check(jenkins, at);
    repository::check(jenkins, at);
    network::check(jenkins, at);
    scripts::check(spec, at);
    bundle::check(spec, at);
    pitfalls::check(jenkins, at);
    features::check(jenkins, at);
}

fn roles(jenkins: &Resolved, at: &Place<'_>) {
    let mut bindings = Unique::new("role");
    for (role, at) in at.each("roles", &jenkins.spec.roles) {
        checks::one_of(Some(&role.api_group), &[RBAC_GROUP], &at.key("apiGroup"));
        checks::require_one_of(&role.kind, &["Role", "ClusterRole"], &at.key("kind"));
        formats::RBAC_NAME.require(&role.name, &at.key("name"));
        bindings.add(format!("{} {}", role.kind, role.name), &at.key("name"));
    }
}

/// Reports the second use of a name.
struct Unique {
    what: &'static str,
    seen: BTreeSet<String>,
}

impl Unique {
    fn new(what: &'static str) -> Self {
        Self { what, seen: BTreeSet::new() }
    }

    fn add(&mut self, name: impl Into<String>, at: &Place<'_>) {
        let name = name.into();
        if self.seen.contains(&name) {
            at.error(
                Code::DuplicateName,
                format!("the {} {} is listed twice", self.what, quoted(&name)),
            );
        } else if !name.is_empty() {
            self.seen.insert(name);
        }
    }
}
