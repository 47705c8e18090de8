//! Label selectors.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::{checks, formats};
use crate::diagnostic::Code;
use crate::yaml::Place;

pub(super) fn check(selector: Option<&LabelSelector>, at: &Place<'_>) {
    let Some(selector) = selector else { return };
    formats::labels(selector.match_labels.iter().flatten(), &at.key("matchLabels"));
    for (declared, at) in at.each("matchExpressions", selector.match_expressions.iter().flatten()) {
        requirement(
            &declared.key,
            &declared.operator,
            declared.values.as_deref().unwrap_or_default(),
            &at,
        );
    }
}

pub(super) fn requirement(key: &str, operator: &str, values: &[String], at: &Place<'_>) {
    formats::LABEL_KEY.require(key, &at.key("key"));
    checks::require_one_of(
        operator,
        &["In", "NotIn", "Exists", "DoesNotExist"],
        &at.key("operator"),
    );
    if values.is_empty() == matches!(operator, "In" | "NotIn") {
        at.key("values").error(
            Code::Conflict,
            "`In` and `NotIn` need `values`, and the other operators take none",
        );
    }
    for (value, at) in at.each("values", values) {
        formats::LABEL_VALUE.allow(value, &at);
    }
}
