//! No field of the spec is accepted and then forgotten.

use std::collections::BTreeSet;

use jenkube::{Decision, Options};
use serde_json::{Value, json};

use crate::support::json::{items, pointers, resolved, schema_at};
use crate::support::*;

#[test]
fn the_fixture_sets_every_field_that_jenkube_defines() {
    let schema: Value = serde_json::from_str(&jenkube::schema()).unwrap();
    let mut everything = resource("everything");
    // It excludes the other fields of its block, and has a test in `home`.
    everything["spec"]["persistence"]["existingClaim"] = "mine".into();
    let mut set = BTreeSet::new();
    for pointer in pointers(&everything).iter().filter(|pointer| pointer.starts_with("/spec")) {
        let keys = everything.pointer(pointer).unwrap().as_object().into_iter().flatten();
        set.extend(keys.map(|(key, _)| (schema_at(&schema, pointer).to_string(), key)));
    }
    let own_types = schema["definitions"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(name, _)| !name.starts_with("io.k8s."));
    for (name, definition) in own_types {
        for (field, description) in definition["properties"].as_object().into_iter().flatten() {
            assert!(
                set.contains(&(definition.to_string(), field)),
                "fixtures/specs/everything.yaml lacks {name}.{field}"
            );
            assert!(description["description"].is_string(), "{name}.{field} has no description");
        }
    }
}

/// Other values for a field, of which at least one is usually valid.
fn alternatives(value: &Value, schema: &Value) -> Vec<Value> {
    let mut others = items(&schema["enum"]).to_vec();
    others.extend(items(&schema["oneOf"]).iter().map(|choice| choice["const"].clone()));
    match value {
        Value::Bool(flag) => others.push(json!(!flag)),
        Value::Number(number) => others.push(json!(number.as_i64().unwrap() + 1)),
        Value::String(text) => others.extend(
            [format!("{text}1"), format!("1{text}"), text.replacen(char::is_numeric, "3", 1)]
                .map(Value::from),
        ),
        _ => {}
    }
    others.retain(|other| other != value);
    others
}

#[test]
fn changing_any_value_changes_the_plan_or_is_declared_to_have_no_effect() {
    let schema: Value = serde_json::from_str(&jenkube::schema()).unwrap();
    let before = resource("everything");
    let warnings = diagnostics(&before);
    let (running, mut tried) = (earlier(&before), 0);
    for pointer in pointers(&before).iter().filter(|pointer| pointer.starts_with("/spec/")) {
        // `lifecycle` acts on differences, and has its own tests in `decisions`.
        if pointer.starts_with("/spec/lifecycle") {
            continue;
        }
        let valid = alternatives(
            before.pointer(pointer).unwrap(),
            resolved(&schema, schema_at(&schema, pointer)),
        )
        .into_iter()
        .find_map(|other| {
            let mut after = before.clone();
            *after.pointer_mut(pointer).unwrap() = other;
            let planned = jenkube::plan(&source(&after), &running, &Options::default());
            (!planned.plans.is_empty()).then_some((after, planned))
        });
        let Some((after, planned)) = valid else { continue };
        tried += 1;
        let covers = |path: &str| pointer.starts_with(&format!("/{}", path.replace('.', "/")));
        let is_inert = warnings
            .iter()
            .chain(&planned.diagnostics)
            .any(|found| found.code == "no-effect" && covers(&found.path));
        let plan = &planned.plans[0];
        let reads_another_object = || queries(&after) != queries(&before);
        assert!(
            plan.has_changes() || is_inert || reads_another_object(),
            "{pointer} has no effect"
        );
        if pointer.starts_with("/spec/master/") && !pointer.ends_with("/disableCSRFProtection") {
            assert_eq!(plan.pod.decision, Decision::Recreate, "an edit of {pointer} is missed");
        }
    }
    assert!(tried > 180, "only {tried} values were tried");
}
