//! No field of the spec is accepted and then forgotten.

use std::collections::BTreeSet;

use jenkube::reconcile::{Delivery, Goal};
use jenkube::{Decision, Options};
use serde_json::{Value, json};

use crate::support::fake_cluster::FakeCluster;
use crate::support::json::{items, pointers, resolved, schema_at};
use crate::support::*;

#[test]
fn the_fixture_sets_every_field_that_jenkube_defines() {
    let schema: Value = serde_json::from_str(&jenkube::schema()).unwrap();
    let mut everything = resource("everything");
    // Each excludes another field, and has a test in `home` or `notifying`.
    everything["spec"]["persistence"]["existingClaim"] = "mine".into();
    everything["spec"]["master"]["homeVolume"] =
        yaml("{emptyDir: {}, ephemeral: {storageClassName: a, accessModes: [], resources: {}}}");
    let mail = everything["spec"]["notifications"].as_array_mut().unwrap().last_mut().unwrap();
    mail["smtp"]["plaintext"] = true.into();
    let mut moved = resource("moved");
    moved["spec"]["master"]["nodeName"] = "a".into();
    moved["spec"]["master"]["shareProcessNamespace"] = true.into();
    // An agent's Pod has the fields of Jenkins' own.
    for master in [&everything, &moved.clone()].map(|it| &it["spec"]["master"]) {
        let templates = moved["spec"]["agents"]["templates"].as_array_mut().unwrap();
        templates.push(json!({ "spec": master }));
    }
    // These exclude a `repository`, or a `claim`.
    let others = "persistence: {backup: {claim: a, size: 1Gi}, restoreFrom: {repository: a}}";
    let backups = edited(&resource("backups"), others);
    // These hold other changes up, and have their tests in `on_call`.
    let gates = "{stopped: true, lifecycle: {follows: {jenkins: a/b, afterHours: 1}}}";
    let backups = edited(&backups, gates);
    let mut set = BTreeSet::new();
    for fixture in [&everything, &moved, &backups] {
        for pointer in pointers(fixture).iter().filter(|pointer| pointer.starts_with("/spec")) {
            let keys = fixture.pointer(pointer).unwrap().as_object().into_iter().flatten();
            set.extend(keys.map(|(key, _)| (schema_at(&schema, pointer).to_string(), key)));
        }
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

const FOR_AN_ADAPTER: [&str; 6] = [
    "seedJobs",
    "seedJobAgentImage",
    "seedJobRestrictJobsToLabel",
    "backup",
    "restore",
    "notifications",
];

fn is_for_an_adapter(pointer: &str) -> bool {
    pointer.split('/').nth(2).is_some_and(|field| FOR_AN_ADAPTER.contains(&field))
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
    let tried = ["everything", "moved", "backups"].map(|name| try_each_value(resource(name)));
    assert!(tried[0] > 140 && tried[1] > 50 && tried[2] > 14, "only {tried:?} values were tried");
}

fn try_each_value(before: Value) -> usize {
    let schema: Value = serde_json::from_str(&jenkube::schema()).unwrap();
    let warnings = diagnostics(&before);
    let (running, mut tried) = (earlier(&before), 0);
    for pointer in pointers(&before).iter().filter(|pointer| pointer.starts_with("/spec/")) {
        // These act on differences, and have their own tests in `decisions`.
        let is_a_rule =
            ["/spec/lifecycle", "/spec/reconciliation"].iter().any(|it| pointer.starts_with(it));
        // An account that becomes the user's own is left as it is.
        if is_a_rule || is_for_an_adapter(pointer) || pointer == "/spec/serviceAccount/create" {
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
        if pointer.starts_with("/spec/master/") && !pointer.starts_with("/spec/master/disable") {
            assert_eq!(plan.pod.decision, Decision::Recreate, "an edit of {pointer} is missed");
        }
    }
    tried
}

#[test]
fn a_spec_with_any_block_left_empty_does_not_differ_from_its_own_pod() {
    let mut tried = 0;
    for whole in ["everything", "moved", "backups"].map(resource) {
        for pointer in pointers(&whole).iter().filter(|pointer| pointer.starts_with("/spec/")) {
            let mut spec = whole.clone();
            let Some(block) = spec.pointer_mut(pointer).unwrap().as_object_mut() else { continue };
            block.clear();
            if diagnostics(&spec).iter().any(|found| found.is_error()) {
                continue;
            }
            let planned = jenkube::plan(&source(&spec), &earlier(&spec), &Options::default());
            assert_eq!(verdicts(&planned.plans[0]), [""; 0], "{pointer}");
            tried += 1;
        }
    }
    assert!(tried > 60, "only {tried} blocks were tried");
}

/// All that an adapter does from an install to a backup that fails, and would do to remove it.
fn effects(spec: &Value) -> String {
    let mut cluster = FakeCluster::with(Vec::new());
    for name in ["git", "chat", "smtp"] {
        let keys = ["username", "privateKey", "slack", "teams", "api-key", "user", "password"];
        cluster.add_secret(name, &keys.map(|key| (key, key)));
    }
    cluster.sidecar.backups.insert(7, [1].into());
    (0..5).for_each(|_| drop(cluster.reconcile(spec)));
    let next_backup = cluster.plan(spec).recheck_after_seconds;
    (cluster.clock, cluster.sidecar.is_failing) = (cluster.clock + 3600, true);
    cluster.reconcile(spec);
    let sent = cluster.sent.iter().map(|(news, delivery)| match delivery {
        Delivery::Json { url, body, .. } => json!([news, url, body]),
        Delivery::Form { url, login, fields, .. } => json!([news, url, login, fields]),
        Delivery::Smtp { server, port, is_insecure, login, from, to, .. } => {
            json!([news, server, port, is_insecure, login, from, to])
        }
        other => panic!("{other:?} is new"),
    });
    let agent = cluster.objects().into_iter().find(|object| object["kind"] == "Deployment");
    let removal = steps(&plan_for(Goal::Delete, spec, &cluster.snapshot()));
    let (sent, agent) =
        (sent.collect::<Value>(), agent.map(|it| it["spec"]["template"]["spec"].clone()));
    json!([cluster.groovy_run, cluster.commands_run, sent, agent, next_backup, removal]).to_string()
}

#[test]
#[ignore = "slow: run `cargo xtask test`"]
fn changing_a_value_that_only_an_adapter_delivers_changes_what_it_does() {
    let schema: Value = serde_json::from_str(&jenkube::schema()).unwrap();
    let mut before = edited(
        &crate::backups::backed_up(0),
        "master: {plugins: [{name: github, version: '1'}, {name: bitbucket, version: '1'}]}",
    );
    let everything = resource("everything");
    FOR_AN_ADAPTER
        .iter()
        .for_each(|field| before["spec"][field] = everything["spec"][field].clone());
    let (usual, mut tried) = (effects(&before), 0);
    assert_eq!(effects(&before), usual);
    for pointer in pointers(&before).iter().filter(|pointer| is_for_an_adapter(pointer)) {
        let others = alternatives(
            before.pointer(pointer).unwrap(),
            resolved(&schema, schema_at(&schema, pointer)),
        );
        let mut changed = others.into_iter().map(|other| {
            let mut after = before.clone();
            *after.pointer_mut(pointer).unwrap() = other;
            after
        });
        if let Some(after) =
            changed.find(|after| diagnostics(after).iter().all(|it| !it.is_error()))
        {
            tried += 1;
            assert!(effects(&after) != usual, "{pointer} has no effect");
        }
    }
    assert!(tried > 40, "only {tried} values were tried");
}
