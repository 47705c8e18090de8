//! The values as Helm merges them, and a record of which keys have been read.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::layers::Input;
use super::{chart_version, template};
use crate::catalog::{is_older, version_in_tag};
use crate::json::{Gather, ValueExt, is_blank};
use crate::yaml::{self, Kind, Node, Scalar};

const CHART: &str = include_str!("chart.yaml");

/// What became of a key, with all that is under it.
#[derive(Clone)]
pub(super) enum Handling {
    Carried,
    /// The chart does nothing with it either, for this reason.
    Ignored(String),
    Unsupported(String),
    /// No spec can be made until it is mended.
    Invalid(String),
}

/// What says which Jenkins the spec gets.
pub(super) enum VersionSource {
    Tag,
    /// The chart's release, or else the newest.
    Chart,
    /// `tagLabel` names a Java on which the chart's Jenkins no longer runs, so an older chart is installed.
    Java,
}

pub(super) struct Values {
    pub(super) merged: Value,
    /// With null for each key that has no default.
    pub(super) defaults: Value,
    pub(super) release: String,
    pub(super) release_namespace: Option<String>,
    pub(super) app_version: String,
    pub(super) version_source: VersionSource,
    /// The value of the label `app.kubernetes.io/name`.
    pub(super) chart_name: String,
    /// The name of most of the chart's objects.
    pub(super) full_name: String,
    pub(super) namespace: Option<String>,
    pub(super) outcomes: RefCell<BTreeMap<String, Handling>>,
}

/// A map in the values. Reading a key marks it as carried over.
#[derive(Clone)]
pub(super) struct Section<'a> {
    pub(super) values: &'a Values,
    path: String,
    value: Value,
    defaults: &'a Value,
}

/// The first document of a YAML text.
pub(super) fn parse(text: &str) -> Option<Value> {
    yaml::documents("", text).next()?.roots.first().map(as_typed)
}

/// A decimal stays text, so that the tag 2.500 does not become 2.5.
pub(super) fn as_typed(node: &Node) -> Value {
    match &node.kind {
        Kind::List(items) => items.iter().map(as_typed).collect(),
        Kind::Map(entries) => entries.iter().map(|it| (&*it.key, as_typed(&it.value))).gather(),
        _ => match node.scalar() {
            Some(Scalar::Null | Scalar::Bool(_) | Scalar::Integer(_)) => node.to_value(),
            _ => node.text().into(),
        },
    }
}

/// As Helm: maps are merged, and anything else replaces what was there.
pub(super) fn merge(base: &mut Value, layer: &Value) {
    if !base.is_object() || !layer.is_object() {
        return base.clone_from(layer);
    }
    layer.fields().for_each(|(key, value)| merge(&mut base[key], value));
}

pub(super) fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Without the keys that a null has taken out.
fn without_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(without_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(without_nulls),
        _ => {}
    }
}

impl Values {
    pub(super) fn new(input: &Input<'_>) -> Self {
        let mut chart = parse(CHART).unwrap_or_default();
        let defaults = chart["values"].take();
        let mut merged = defaults.clone();
        input.chart_defaults.iter().for_each(|own| merge(&mut merged, own));
        input.layers.iter().for_each(|layer| merge(&mut merged, &as_typed(&layer.values)));
        let named_version =
            input.app_version.clone().unwrap_or_else(|| as_text(&chart["appVersion"]));
        let image = &merged["controller"]["image"];
        let repository = image["repository"].text().rsplit('/').next().unwrap_or_default();
        let has_tag = !is_blank(&image["tag"]) || repository.contains(':');
        let older = chart_version::last_jenkins_with(image["tagLabel"].text(), &named_version);
        let older = older.filter(|_| !has_tag);
        // The newest chart's pins would not load in an older Jenkins.
        let tagged = format!("jenkins/jenkins:{}", as_text(&image["tag"]));
        let has_an_older_tag =
            version_in_tag(&tagged).is_some_and(|it| is_older(it, &named_version));
        if let Some(plugins) = merged.pointer_mut("/controller/installPlugins")
            && (older.is_some() || has_an_older_tag)
            && *plugins == defaults["controller"]["installPlugins"]
        {
            *plugins = chart_version::older_plugins();
        }
        let named = |key: &str| Some(as_text(&merged[key])).filter(|name| !name.is_empty());
        let release = input.release.clone();
        let name = named("nameOverride").unwrap_or_else(|| input.chart_name.clone());
        let derived =
            if release.contains(&name) { release.clone() } else { format!("{release}-{name}") };
        let full_name = named("fullnameOverride").unwrap_or(derived);
        let naming = ["nameOverride", "fullnameOverride", "namespaceOverride"];
        Self {
            full_name: full_name[..full_name.floor_char_boundary(63)].trim_end_matches('-').into(),
            namespace: named("namespaceOverride").or_else(|| input.namespace.clone()),
            release_namespace: input.namespace.clone(),
            app_version: older.map_or(named_version, str::to_owned),
            version_source: match (has_tag, older) {
                (true, _) => VersionSource::Tag,
                (_, Some(_)) => VersionSource::Java,
                _ => VersionSource::Chart,
            },
            outcomes: RefCell::new(
                naming.into_iter().map(|key| (key.into(), Handling::Carried)).gather(),
            ),
            chart_name: name,
            release,
            merged,
            defaults,
        }
    }

    pub(super) fn root(&self) -> Section<'_> {
        let value = self.merged.clone();
        Section { values: self, path: String::new(), value, defaults: &self.defaults }
    }

    /// Whether any value has this text in it.
    pub(super) fn mentions(&self, text: &str) -> bool {
        self.merged.to_string().contains(text)
    }

    /// The first problem with a key is the one that stays.
    pub(super) fn note(&self, path: String, outcome: Handling) {
        let mut outcomes = self.outcomes.borrow_mut();
        let noted = outcomes.entry(path).or_insert(Handling::Carried);
        if matches!(noted, Handling::Carried) {
            *noted = outcome;
        }
    }
}

impl<'a> Section<'a> {
    pub(super) fn path_of(&self, key: &str) -> String {
        if self.path.is_empty() { key.into() } else { format!("{}.{key}", self.path) }
    }

    /// Looks at a key, which may have dots, without marking it.
    pub(super) fn peek(&self, key: &str) -> &Value {
        key.split('.').fold(&self.value, |block, key| &block[key])
    }

    pub(super) fn section(&self, key: &str) -> Self {
        let mut value = self.peek(key).clone();
        if !value.is_object() && !is_blank(&value) {
            self.invalid(key, "must be a map");
        }
        if !value.is_object() {
            value = json!({});
        }
        let defaults = key.split('.').fold(self.defaults, |block, key| &block[key]);
        Self { path: self.path_of(key), value, defaults, ..*self }
    }

    /// The entries of a map such as `additionalAgents`. Each takes from `base` what it lacks.
    pub(super) fn variants_of(&self, key: &str, base: &Self) -> Vec<(String, Self)> {
        let entries = self.section(key);
        let variants = entries.value.fields().map(|(name, own)| {
            let mut value = base.value.clone();
            merge(&mut value, own);
            (name.clone(), Self { path: entries.path_of(name), value, ..*base })
        });
        variants.collect()
    }

    /// The block, if its `enabled` is set. Otherwise the chart ignores the rest of it.
    pub(super) fn if_enabled(&self, key: &str, switch: &str) -> Option<Self> {
        let block = self.section(key);
        let is_enabled = block.flag(switch);
        if !is_enabled {
            self.ignored(key, &format!("`{}` is not set", block.path_of(switch)));
        }
        is_enabled.then_some(block)
    }

    /// With its templates filled in.
    pub(super) fn get(&self, key: &str) -> Value {
        let mut value = self.peek(key).clone();
        without_nulls(&mut value);
        self.values.note(self.path_of(key), Handling::Carried);
        if let Err(cause) = template::fill_all(&mut value, self.values) {
            self.invalid(key, &cause);
        }
        value
    }

    /// Null while the key has the chart's default.
    pub(super) fn changed(&self, key: &str) -> Value {
        let value = self.get(key);
        let default = key.split('.').fold(self.defaults, |block, key| &block[key]);
        if as_text(&value) == as_text(default) { Value::Null } else { value }
    }

    pub(super) fn text(&self, key: &str) -> String {
        let value = self.get(key);
        if (value.is_array() || value.is_object()) && !is_blank(&value) {
            self.invalid(key, "must be text");
        }
        if value.is_array() || value.is_object() { String::new() } else { as_text(&value) }
    }

    /// Also for one in quotes. Null if there is none.
    pub(super) fn number(&self, key: &str) -> Value {
        let text = self.text(key);
        if !text.is_empty() && text.parse::<i64>().is_err() {
            self.invalid(key, "must be a whole number");
        }
        text.parse::<i64>().ok().into()
    }

    pub(super) fn flag(&self, key: &str) -> bool {
        let value = self.get(key);
        if value == "false" {
            self.invalid(key, "is in quotes, which the chart takes for true: write true or false");
        }
        !is_blank(&value) && value != false && value != 0
    }

    pub(super) fn list(&self, key: &str) -> Vec<Value> {
        let value = self.get(key);
        if !value.is_array() && !is_blank(&value) && value != false {
            self.invalid(key, "must be a list: start each item with `- `");
        }
        value.items().to_vec()
    }

    /// Labels, annotations or files, with every value as text.
    pub(super) fn text_map(&self, key: &str) -> Value {
        let value = self.get(key);
        if !value.is_object() && !is_blank(&value) {
            self.invalid(key, "must be a map");
        }
        value.fields().map(|(key, value)| (key, as_text(value))).gather()
    }

    pub(super) fn ignored(&self, key: &str, reason: &str) {
        self.values.note(self.path_of(key), Handling::Ignored(reason.into()));
    }

    pub(super) fn unsupported(&self, key: &str, reason: &str) {
        self.values.note(self.path_of(key), Handling::Unsupported(reason.into()));
    }

    pub(super) fn invalid(&self, key: &str, cause: &str) {
        self.values.note(self.path_of(key), Handling::Invalid(cause.into()));
    }
}
