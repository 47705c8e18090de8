//! Editing JSON in tests.

use serde_json::Value;

pub(crate) fn yaml(text: &str) -> Value {
    let value: Value =
        serde_yaml::from_str(text).unwrap_or_else(|error| panic!("{error} in {text}"));
    if value.is_null() { serde_json::json!({}) } else { value }
}

pub(crate) fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn merged(base: &Value, patch: &Value) -> Value {
    let mut result = base.clone();
    merge(&mut result, patch, false);
    result
}

/// Like a strategic merge patch: null removes a field, and named list items merge by name.
pub(crate) fn merge(target: &mut Value, patch: &Value, prepend: bool) {
    let identity =
        |item: &Value| ["mountPath", "name", "key"].iter().find_map(|key| item.get(key).cloned());
    match (target, patch) {
        (Value::Object(fields), Value::Object(patch)) => {
            for (key, value) in patch {
                match value {
                    Value::Null => drop(fields.remove(key)),
                    _ => merge(fields.entry(key).or_insert(Value::Null), value, prepend),
                }
            }
        }
        (Value::Array(items), Value::Array(patch))
            if patch.first().and_then(identity).is_some() =>
        {
            let mut added = Vec::new();
            for new in patch {
                match items.iter_mut().find(|item| identity(item) == identity(new)) {
                    Some(item) => merge(item, new, prepend),
                    None => added.push(new.clone()),
                }
            }
            let at = if prepend { 0 } else { items.len() };
            items.splice(at..at, added);
        }
        (target, _) => *target = patch.clone(),
    }
}

/// The JSON pointer of every value below the root, parents first.
pub(crate) fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields
            .iter()
            .map(|(key, child)| (key.replace('~', "~0").replace('/', "~1"), child))
            .collect(),
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
        }
        _ => Vec::new(),
    };
    let below = children.into_iter().flat_map(|(key, child)| {
        [String::new()].into_iter().chain(pointers(child)).map(move |rest| format!("/{key}{rest}"))
    });
    below.collect()
}

pub(crate) fn remove(value: &mut Value, pointer: &str) {
    let operation =
        serde_json::from_value(serde_json::json!({ "op": "remove", "path": pointer })).unwrap();
    json_patch::patch(value, &[operation]).unwrap();
}

/// The part of a JSON Schema that describes the value at `pointer`, with references followed.
pub(crate) fn schema_at<'a>(root: &'a Value, pointer: &str) -> &'a Value {
    pointer.split('/').skip(1).fold(root, |schema, key| {
        let below = schema["properties"]
            .get(key)
            .or(schema.get("items"))
            .unwrap_or(&schema["additionalProperties"]);
        resolved(root, below)
    })
}

pub(crate) fn resolved<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    match (schema["$ref"].as_str(), schema["allOf"].get(0).or(schema["anyOf"].get(0))) {
        (Some(reference), _) => resolved(root, root.pointer(&reference[1..]).unwrap()),
        (None, Some(inner)) => resolved(root, inner),
        (None, None) => schema,
    }
}
