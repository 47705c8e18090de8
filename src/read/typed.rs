//! A serde deserializer over positioned nodes that reports every mistake instead of the first.
//!
//! The Rust type drives it: a field's type decides what an unquoted scalar means, and a struct's
//! field list decides which keys are unknown.

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Visitor};

use super::misplaced::{self, FieldIndex};
use super::{inline, refused};
use crate::diagnostic::{Code, alternatives, closest, did_you_mean, quoted};
use crate::hide::may_hold_credential;
use crate::k8s::quantity::{ParsedQuantity, respell};
use crate::yaml::{Entry, Node, Place, Scalar, TEMPLATE_HELP};

pub(super) fn read<T: DeserializeOwned>(root: &Place<'_>) -> T {
    let Ok(value) = T::deserialize(Reader { place: root.clone(), survey: None });
    value
}

/// There is none: a mistake is reported at its place, and the type gets a blank that it accepts.
#[derive(Debug, thiserror::Error)]
pub(super) enum Error {}

impl de::Error for Error {
    fn custom<T>(_: T) -> Self {
        unreachable!("the reader gives each type only what that type accepts")
    }
}

#[derive(Clone)]
pub(super) struct Reader<'a> {
    pub(super) place: Place<'a>,
    /// When set, the type is walked in full to learn its fields. A second deserializer for this
    /// would double the code generated for every Kubernetes type.
    pub(super) survey: Option<&'a FieldIndex>,
}

impl<'a> Reader<'a> {
    fn at(&self, place: Place<'a>) -> Self {
        Self { place, ..*self }
    }

    fn scalar(&self) -> Option<Scalar<'a>> {
        self.place.node()?.scalar()
    }

    /// The scalar as typed.
    fn text(&self) -> &'a str {
        self.place.node().and_then(Node::text).unwrap_or_default()
    }

    fn mismatch(&self, expected: &str) {
        let Some(node) = self.place.node() else { return };
        let found = match node.scalar() {
            Some(Scalar::Null) => "empty".into(),
            Some(_) if may_hold_credential(self.place.name().trim_matches('`')) => {
                "a single value".into()
            }
            Some(Scalar::Text(text)) => format!("the text {}", quoted(text)),
            Some(_) => quoted(self.text()),
            None if node.is_list() => "a list".into(),
            None => "a map".into(),
        };
        let help = match (node.scalar(), Scalar::resolve(self.text()), expected) {
            (Some(Scalar::Text(_)), Scalar::Integer(_), WHOLE_NUMBER)
            | (Some(Scalar::Text(_)), Scalar::Bool(_), BOOLEAN) => Some("remove the quotes"),
            (_, _, LIST) => Some("start each item with `- `"),
            _ => None,
        };
        let message = format!("{} must be {expected}, not {found}", self.place.name());
        self.place.error(Code::WrongType, message).maybe_help(help.map(Into::into));
        self.place.mark_unreadable();
    }

    fn integer<T: TryFrom<i128> + Default>(&self) -> T {
        let Some(Scalar::Integer(value)) = self.scalar() else {
            self.mismatch(WHOLE_NUMBER);
            return T::default();
        };
        value.try_into().unwrap_or_else(|_| {
            self.place
                .error(Code::OutOfRange, format!("{value} is too large for {}", self.place.name()));
            self.place.mark_unreadable();
            T::default()
        })
    }

    fn string(&self) -> &'a str {
        let text = self.text();
        match self.scalar() {
            None => self.mismatch("text"),
            Some(Scalar::Null) => return "",
            Some(Scalar::Text(_)) if is_helm_placeholder(text) => {
                let message = format!("{} holds a Helm placeholder", self.place.name());
                self.place.warning(Code::TemplateSyntax, message).help(TEMPLATE_HELP);
            }
            Some(Scalar::Text(_)) => {}
            Some(other) => {
                let kind = if matches!(other, Scalar::Bool(_)) { "boolean" } else { "number" };
                let typed = quoted(text);
                let changed = serde_json::Value::from(other);
                let message = format!(
                    "{typed} is kept as typed, but kubectl would read it as the {kind} {changed}"
                );
                self.place
                    .warning(Code::UnquotedString, message)
                    .offer(text, &format!("\"{text}\""))
                    .help(format!("quote it: \"{text}\""));
            }
        }
        text
    }

    fn quantity(&self) -> String {
        let text = match self.scalar() {
            Some(Scalar::Integer(value)) => value.to_string(),
            Some(Scalar::Null) | None => {
                self.mismatch("a quantity");
                return String::new();
            }
            Some(_) => self.text().to_owned(),
        };
        if let Err(cause) = text.parse::<ParsedQuantity>() {
            let message = format!("{} is not a quantity: {cause}", quoted(&text));
            self.place.error(Code::InvalidQuantity, message).suggest(&text, || respell(&text));
            self.place.mark_unreadable();
        }
        text
    }

    fn time(&self) -> &'a str {
        if crate::json::Timestamp::parse(self.text()).is_some() {
            return self.text();
        }
        self.mismatch("a time such as 2024-01-31T12:00:00Z");
        "1970-01-01T00:00:00Z"
    }

    fn variant(&self, variants: &'static [&'static str]) -> &'static str {
        // An unquoted `Off` is a YAML 1.1 boolean, and is `false` once another tool has read it.
        let is_off = self.scalar() == Some(Scalar::Bool(false)) && variants.contains(&"Off");
        let typed = if is_off { "Off" } else { self.text() };
        if self.scalar().is_none() {
            self.mismatch("one word");
        } else if let Some(variant) = variants.iter().find(|variant| **variant == typed) {
            return variant;
        } else {
            self.place.unknown_value(typed, variants);
            self.place.mark_unreadable();
        }
        variants.first().copied().unwrap_or_default()
    }

    fn keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let entries = self.place.node().map_or(&[][..], Node::entries);
        if !self.place.node().is_some_and(Node::is_map) {
            self.mismatch("a map");
        }
        entries.iter().map(|entry| &*entry.key)
    }

    fn known_keys(&self, block: &str, fields: &'static [&'static str]) -> Vec<&'a str> {
        if let Some(survey) = self.survey {
            survey.note(&self.place.path(), fields);
            return fields.to_vec();
        }
        let (mut known, unknown): (Vec<_>, Vec<_>) =
            self.keys().partition(|key| fields.contains(key));
        for key in unknown {
            let at = self.place.key(key).on_key();
            if let Some(reason) = refused::reason(block, key) {
                let message = format!("{} cannot be set here: {reason}", quoted(key));
                at.strict_error(Code::UnknownField, message);
                continue;
            }
            at.strict_error(Code::UnknownField, format!("unknown field {}", quoted(key)))
                .suggest(key, || {
                    closest(key, fields.iter().copied().filter(|it| !known.contains(it)))
                })
                .help_with(|| {
                    did_you_mean(key, fields.iter().copied())
                        .or_else(|| misplaced::hint(key, &self.place.path()))
                        .or_else(|| {
                            (fields.len() <= 8)
                                .then(|| format!("expected {}", alternatives(fields)))
                        })
                });
        }
        known.retain(|key| self.place.node().is_some_and(|node| node.get(key).is_some()));
        known
    }

    /// The map for a plugin that is written as the plugin tool takes it: `name:version:url`.
    /// A Secret may be its name alone.
    fn expanded(&self, block: &str, fields: &[&str]) -> Option<Node> {
        let has_short_form = matches!(block, "Plugin" | "NamedSecret");
        if !has_short_form || !matches!(self.scalar(), Some(Scalar::Text(_))) {
            return None;
        }
        let span = self.place.span();
        let parts = fields.iter().zip(self.text().splitn(fields.len(), ':'));
        let entries = parts.map(|(field, part)| Entry::new(field, Node::string(part, span)));
        Some(Node::map(entries.collect(), span))
    }

    fn entries(self, keys: Vec<&'a str>) -> Entries<'a> {
        Entries { map: self, keys: keys.into_iter(), current: "" }
    }
}

const WHOLE_NUMBER: &str = "a whole number";
const BOOLEAN: &str = "true or false";
const LIST: &str = "a list";

/// Other `{{ }}` text is left alone: Vault's annotations, for one, hold templates on purpose.
fn is_helm_placeholder(text: &str) -> bool {
    let placeholders = text.split("{{").skip(1);
    placeholders
        .map(|inside| inside.trim_start_matches(['-', ' ', '$']))
        .any(|inside| inside.starts_with(".Values.") || inside.starts_with(".Release."))
}

impl<'de> de::Deserializer<'de> for Reader<'_> {
    type Error = Error;

    /// Only ports get here: they are a number or a name.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.scalar() {
            Some(Scalar::Integer(_)) => visitor.visit_i32(self.integer()),
            _ => visitor.visit_str(self.string()),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if !matches!(self.scalar(), Some(Scalar::Bool(_))) {
            self.mismatch(BOOLEAN);
        }
        visitor.visit_bool(self.scalar() == Some(Scalar::Bool(true)))
    }

    fn deserialize_i32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_i32(self.integer())
    }

    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_i64(self.integer())
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match inline::text_of_a_map(&self.place) {
            Some(text) => visitor.visit_str(&text),
            None => visitor.visit_str(self.string()),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let text = match name {
            "Quantity" => self.quantity(),
            "Time" => self.time().to_owned(),
            // Who last set each field is of no use in a spec.
            "FieldsV1" => String::new(),
            _ => return visitor.visit_newtype_struct(self),
        };
        visitor.visit_newtype_struct(StrDeserializer::new(&text))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let list = self.place.node().filter(|node| node.is_list());
        if list.is_none() {
            self.mismatch(LIST);
        }
        let length = list.map_or(self.survey.is_some().into(), |list| list.items().len());
        visitor.visit_seq(Items { list: self, indices: 0..length })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let keys = self.keys().collect();
        visitor.visit_map(self.entries(keys))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let expanded = self.expanded(name, fields);
        let reader =
            expanded.as_ref().map_or(self.clone(), |node| self.at(self.place.holding(node)));
        let keys = reader.known_keys(name, fields);
        visitor.visit_map(reader.entries(keys))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(StrDeserializer::new(self.variant(variants)))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        i8 i16 u8 u16 u32 u64 f32 f64 char str bytes byte_buf unit unit_struct tuple tuple_struct identifier
    }
}

struct Items<'a> {
    list: Reader<'a>,
    indices: std::ops::Range<usize>,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Error> {
        let item = self.indices.next().map(|index| self.list.at(self.list.place.index(index)));
        item.map(|item| seed.deserialize(item)).transpose()
    }
}

struct Entries<'a> {
    map: Reader<'a>,
    keys: std::vec::IntoIter<&'a str>,
    current: &'a str,
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Error> {
        let Some(key) = self.keys.next() else { return Ok(None) };
        self.current = key;
        seed.deserialize(StrDeserializer::new(key)).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        seed.deserialize(self.map.at(self.map.place.key(self.current)))
    }
}
