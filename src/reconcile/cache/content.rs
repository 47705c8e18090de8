//! An object as the cache holds it: compressed, and without a copy of its own of any script.

use std::collections::BTreeMap;
use std::sync::Arc;

use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::decompress_to_vec;
use serde_json::Value;

use super::store::Key;
use crate::k8s::Kind;

/// Of 10. Each change of an object is compressed, so speed counts too.
const COMPRESSION: u8 = 4;
/// Sharing a shorter file would save nothing.
const SHORTEST_SHARED: usize = 256;

pub(super) struct Content {
    json: Box<[u8]>,
    /// For a ConfigMap, the values of `data` that are null in `json`, in their order.
    files: Box<[Arc<[u8]>]>,
}

/// The files in ConfigMaps, by their digests. Most are scripts that every Jenkins has.
#[derive(Default)]
pub(super) struct SharedFiles {
    files: BTreeMap<Key, Arc<[u8]>>,
    /// How many were in use when the others were last dropped.
    in_use: usize,
}

impl SharedFiles {
    pub(super) fn pack(&mut self, kind: &str, json: &str) -> Content {
        if kind != Kind::CONFIG_MAP.name {
            return Content { json: compress(json).into(), files: Box::default() };
        }
        let mut object: Value = serde_json::from_str(json).unwrap_or_default();
        let mut files = Vec::new();
        for value in data(&mut object) {
            if let Some(text) = value.as_str().filter(|text| text.len() >= SHORTEST_SHARED) {
                files.push(self.share(text));
                value.take();
            }
        }
        Content { json: compress(&object.to_string()).into(), files: files.into() }
    }

    fn share(&mut self, text: &str) -> Arc<[u8]> {
        if self.files.len() > 2 * self.in_use {
            self.files.retain(|_, file| Arc::strong_count(file) > 1);
            self.in_use = self.files.len();
        }
        self.files.entry(Key::of(text)).or_insert_with(|| compress(text).into()).clone()
    }
}

impl Content {
    pub(super) fn to_json(&self) -> Option<String> {
        if self.files.is_empty() {
            return decompress(&self.json);
        }
        Some(self.to_value()?.to_string())
    }

    pub(super) fn to_value(&self) -> Option<Value> {
        let mut object = serde_json::from_str(&decompress(&self.json)?).ok()?;
        let taken = data(&mut object).filter(|value| value.is_null());
        for (value, file) in taken.zip(&self.files) {
            *value = decompress(file)?.into();
        }
        Some(object)
    }
}

fn data(object: &mut Value) -> impl Iterator<Item = &mut Value> {
    let fields = object.get_mut("data").and_then(Value::as_object_mut);
    fields.into_iter().flat_map(|fields| fields.values_mut())
}

fn compress(text: &str) -> Vec<u8> {
    compress_to_vec(text.as_bytes(), COMPRESSION)
}

fn decompress(bytes: &[u8]) -> Option<String> {
    String::from_utf8(decompress_to_vec(bytes).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_file_is_held_once_and_only_while_it_is_in_use() {
        let config_map = |own: usize| {
            let long = |text: &str| text.repeat(SHORTEST_SHARED);
            json!({ "data": { "a": long("same"), "b": "short", "c": long(&own.to_string()) } })
        };
        let mut shared = SharedFiles::default();
        let mut pack = |own| shared.pack("ConfigMap", &config_map(own).to_string());
        let kept = [pack(0), pack(1)];
        (2..100).for_each(|own| drop(pack(own)));

        assert!(Arc::ptr_eq(&kept[0].files[0], &kept[1].files[0]));
        assert_eq!(kept[0].to_json().unwrap(), config_map(0).to_string());
        assert_eq!(kept.map(|it| it.to_value().unwrap()), [0, 1].map(config_map));
        assert!(shared.files.len() <= 7, "{}", shared.files.len());
    }
}
