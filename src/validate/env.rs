//! Environment variables, and the references to Pod fields that volumes share with them.

use k8s_openapi::api::core::v1::{EnvVarSource, ObjectFieldSelector, ResourceFieldSelector};

use super::formats::{self, Format, text};
use super::{Unique, checks};
use crate::diagnostic::Code;
use crate::k8s::quantity::ParsedQuantity;
use crate::spec::Container;
use crate::yaml::Place;

const VARIABLE_NAME: Format = Format {
    code: Code::InvalidName,
    longest: usize::MAX,
    shape: "printable ASCII without `=`",
    matches: |name| name.chars().all(|c| matches!(c, ' '..='~') && c != '='),
};

const ENV_FIELDS: [&str; 9] = [
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];

pub(super) fn check(container: &Container, at: &Place<'_>) {
    let mut names = Unique::new("environment variable");
    for (variable, at) in at.each("env", &container.env) {
        VARIABLE_NAME.require(&variable.name, &at.key("name"));
        names.add(&variable.name, &at.key("name"));
        if let Some(source) = &variable.value_from {
            if !text(&variable.value).is_empty() {
                checks::excludes("value", &at.key("valueFrom"));
            }
            value_source(source, &at.key("valueFrom"));
        }
    }
    for (source, at) in at.each("envFrom", &container.env_from) {
        VARIABLE_NAME.allow(text(&source.prefix), &at.key("prefix"));
        let named = [
            ("configMapRef", source.config_map_ref.as_ref().map(|reference| &reference.name)),
            ("secretRef", source.secret_ref.as_ref().map(|reference| &reference.name)),
        ];
        checks::exactly_one(&named.map(|(key, name)| (key, name.is_some())), &at);
        for (key, name) in named.into_iter().filter_map(|(key, name)| Some((key, name?))) {
            formats::DNS_SUBDOMAIN.require(name, &at.key(key).key("name"));
        }
    }
}

fn value_source(source: &EnvVarSource, at: &Place<'_>) {
    if source.file_key_ref.is_some() {
        return checks::behind_feature_gate("EnvFiles", &at.key("fileKeyRef"));
    }
    checks::exactly_one(
        &[
            ("secretKeyRef", source.secret_key_ref.is_some()),
            ("configMapKeyRef", source.config_map_key_ref.is_some()),
            ("fieldRef", source.field_ref.is_some()),
            ("resourceFieldRef", source.resource_field_ref.is_some()),
        ],
        at,
    );
    let in_secret = source
        .secret_key_ref
        .iter()
        .map(|selector| ("secretKeyRef", &selector.name, &selector.key));
    let in_config_map = source
        .config_map_key_ref
        .iter()
        .map(|selector| ("configMapKeyRef", &selector.name, &selector.key));
    for (field, name, key) in in_secret.chain(in_config_map) {
        formats::DNS_SUBDOMAIN.require(name, &at.key(field).key("name"));
        formats::DATA_KEY.require(key, &at.key(field).key("key"));
    }
    if let Some(selector) = &source.field_ref {
        field_reference(selector, &ENV_FIELDS, &at.key("fieldRef"));
    }
    if let Some(selector) = &source.resource_field_ref {
        resource_reference(selector, &at.key("resourceFieldRef"));
    }
}

/// One label or annotation may always be named; otherwise the path must be in `allowed`.
pub(super) fn field_reference(selector: &ObjectFieldSelector, allowed: &[&str], at: &Place<'_>) {
    checks::one_of(selector.api_version.as_ref(), &["v1"], &at.key("apiVersion"));
    let subscript =
        |map: &str| selector.field_path.strip_prefix(map)?.strip_prefix("['")?.strip_suffix("']");
    let annotation = subscript("metadata.annotations").map(str::to_ascii_lowercase);
    match subscript("metadata.labels").or(annotation.as_deref()) {
        Some(key) => formats::LABEL_KEY.require(key, &at.key("fieldPath")),
        None => checks::require_one_of(&selector.field_path, allowed, &at.key("fieldPath")),
    }
}

pub(super) fn resource_reference(selector: &ResourceFieldSelector, at: &Place<'_>) {
    const RESOURCES: [&str; 6] = [
        "limits.cpu",
        "limits.memory",
        "limits.ephemeral-storage",
        "requests.cpu",
        "requests.memory",
        "requests.ephemeral-storage",
    ];
    const BYTE_DIVISORS: [&str; 13] =
        ["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"];
    let resource = &selector.resource;
    if !resource.starts_with("limits.hugepages-") && !resource.starts_with("requests.hugepages-") {
        checks::require_one_of(resource, &RESOURCES, &at.key("resource"));
    }
    let divisor = selector.divisor.as_ref().map(|divisor| &divisor.0);
    let allowed: &[&str] = if resource.ends_with(".cpu") { &["1", "1m"] } else { &BYTE_DIVISORS };
    checks::one_of(
        divisor.filter(|divisor| divisor.parse() != Ok(ParsedQuantity::ZERO)),
        allowed,
        &at.key("divisor"),
    );
}
