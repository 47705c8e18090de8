//! `render`, `sort` and `convert`.

use jenkube::{Options, Order, Workload};
use proptest::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::*;

/// Reads YAML with a library that shares no code with jenkube's reader or writer.
fn read_independently(text: &str) -> Vec<Value> {
    serde_yaml::Deserializer::from_str(text)
        .map(|document| Value::deserialize(document).unwrap())
        .collect()
}

fn kinds_and_names(manifests: &[Value]) -> Vec<String> {
    manifests
        .iter()
        .map(|manifest| format!("{} {}", manifest["kind"].as_str().unwrap(), json::name(manifest)))
        .collect()
}

/// The start scripts are the same for every spec, and are reviewed in their own files.
fn without_fixed_scripts(mut rendered: jenkube::Manifests) -> jenkube::Manifests {
    for manifest in &mut rendered.manifests {
        let holds_them = ["-scripts-", "-init-configuration-"]
            .iter()
            .any(|it| json::name(manifest).contains(it));
        let files = manifest.get_mut("data").and_then(Value::as_object_mut).filter(|_| holds_them);
        for (_, text) in files
            .into_iter()
            .flatten()
            .filter(|(name, _)| name.ends_with(".sh") || name.ends_with(".groovy"))
        {
            *text = "(a fixed script)".into();
        }
    }
    rendered
}

/// A change to a Pod or a template here restarts the Jenkins of everyone who upgrades through Helm.
#[test]
fn fixtures_render_as_their_snapshots() {
    for (name, text) in fixtures("specs") {
        let rendered = jenkube::render(&source(&text), &Options::default());
        assert_no_errors(&rendered.diagnostics);
        assert_eq!(read_independently(&rendered.to_yaml()), rendered.manifests, "{name}");
        assert_eq!(
            serde_json::from_str::<Value>(&rendered.to_json()).unwrap(),
            json!({ "apiVersion": "v1", "kind": "List", "items": rendered.manifests })
        );
        assert_snapshot("render", &name, &without_fixed_scripts(rendered).to_yaml());
    }
}

#[test]
fn v1alpha1_converts_to_a_spec_that_renders_the_same() {
    let old = fixture("specs/v1alpha1.yaml");
    let converted = jenkube::convert(&source(&old), &Options::default()).to_yaml();
    assert_snapshot("convert", "v1alpha1", &converted);
    assert_eq!(read_independently(&converted).len(), 1);
    assert_eq!(manifests(&converted), manifests(&old));
    assert_eq!(jenkube::convert(&source(&converted), &Options::default()).to_yaml(), converted);
}

#[test]
fn a_v1alpha1_pin_of_a_base_plugin_replaces_the_default() {
    let old = "{apiVersion: jenkins.io/v1alpha1, kind: Jenkins, metadata: {name: a}, \
         spec: {master: {plugins: {'git:3.9': []}}}}";
    assert!(
        find(&manifests(old), "ConfigMap", "scripts")["data"]["plugins.txt"]
            .as_str()
            .unwrap()
            .contains("\ngit:3.9\n")
    );
}

#[test]
fn convert_and_sort_keep_a_version_as_typed() {
    let spec = source(
        fixture("specs/minimal.yaml") + "spec: {master: {plugins: [{name: a, version: 1.10}]}}",
    );
    for operation in [jenkube::convert, jenkube::sort] {
        assert_eq!(
            operation(&spec, &Options::default()).manifests[0]["spec"]["master"]["plugins"][0]["version"],
            "1.10"
        );
    }
}

#[test]
fn the_two_orders_differ_in_more_than_direction() {
    let objects = [
        ("z.example/v1", "Widget", "a", ""),
        ("a.example/v1", "Zebra", "a", ""),
        ("v1", "Service", "a", ""),
        ("apps/v1", "Deployment", "a", ""),
        ("v1", "ConfigMap", "b", "one"),
        ("v1", "ConfigMap", "a", "two"),
        ("v1", "ConfigMap", "a", "one"),
        ("v1", "Namespace", "a", ""),
        ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "a", ""),
    ];
    let objects = objects.map(|(api, kind, name, namespace)| {
        json!({
            "apiVersion": api,
            "kind": kind,
            "metadata": { "name": name, "namespace": namespace },
        })
    });
    for (order, expected) in [
        (Order::Install, [7, 6, 5, 4, 2, 3, 8, 1, 0]),
        (Order::Uninstall, [1, 8, 0, 2, 3, 6, 5, 4, 7]),
    ] {
        let mut options = Options::default();
        options.order = order;
        assert_eq!(
            jenkube::sort(&source(json!(objects)), &options).manifests,
            expected.map(|index| objects[index].clone())
        );
    }
}

#[test]
fn options_choose_the_namespace_and_the_workload() {
    let mut options = Options::default();
    (options.namespace, options.workload) = (Some("team".into()), Some(Workload::StatefulSet));
    let rendered =
        jenkube::render(&source(edited(&resource("minimal"), "workload: Deployment")), &options)
            .manifests;
    assert!(rendered.iter().all(|manifest| manifest["metadata"]["namespace"] == "team"));
    assert_eq!(kinds_and_names(&rendered).last().unwrap(), "StatefulSet jenkins-ci");
    assert_eq!(
        jenkube::render(&source(typical("")), &options).diagnostics[0].code,
        "namespace-mismatch"
    );
    options.namespace = Some("Team".into());
    assert_eq!(
        jenkube::render(&source(resource("minimal")), &options).diagnostics[0].code,
        "invalid-option"
    );
}

#[test]
fn an_object_that_would_be_rendered_twice_is_refused() {
    let clash = "{apiVersion: v1, kind: Service, metadata: {name: jenkins-operator-http-ci}}";
    for second in [clash, &fixture("specs/minimal.yaml")] {
        assert_eq!(
            diagnostics(format!("{}---\n{second}", fixture("specs/minimal.yaml")))[0].code,
            "duplicate-object"
        );
    }
}

#[test]
fn a_listing_is_the_text_of_the_manifests() {
    let options = jenkube::Options::default();
    let invalid = fixtures("invalid").into_iter();
    for (name, text) in fixtures("specs").into_iter().chain(invalid) {
        let (sources, listed) =
            (source(text), |format, it: &[_]| jenkube::render_as(format, it, &options));
        let rendered = jenkube::render(&sources, &options);
        assert_eq!(
            listed(jenkube::Format::Yaml, &sources).to_string(),
            rendered.to_yaml(),
            "{name}"
        );
        let json = listed(jenkube::Format::Json, &sources);
        assert_eq!(json.diagnostics, rendered.diagnostics, "{name}");
        let list = json!({ "apiVersion": "v1", "kind": "List", "items": rendered.manifests });
        assert_eq!(json.to_string().parse::<Value>().unwrap(), list, "{name}");
    }
}

#[test]
fn the_startup_probe_asks_what_the_liveness_probe_asks() {
    let pod = manifests(typical(&in_jenkins(
        "livenessProbe: {exec: {command: [check]}, initialDelaySeconds: 5}",
    )));
    let probe = &find(&pod, "Pod", "")["spec"]["containers"][0]["startupProbe"];
    assert_eq!(*probe, yaml("{exec: {command: [check]}, periodSeconds: 2, failureThreshold: 900}"));
}

#[test]
fn repeats_that_server_side_apply_refuses_are_merged() {
    let spec = "master: {hostAliases: [{ip: 192.0.2.1, hostnames: [b]}, {ip: 192.0.2.1, \
         hostnames: [a]}], imagePullSecrets: [{name: a}, {name: a}, {}]}";
    let rendered = manifests(typical(spec));
    let pod = &find(&rendered, "Pod", "")["spec"];
    assert_eq!(
        json!([pod["hostAliases"], pod["imagePullSecrets"]]),
        yaml("[[{ip: 192.0.2.1, hostnames: [a, b]}], [{name: a}]]")
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_survives_writing_and_reading(text in r#"[ \n\t\r:#'"\\|>&*!%@`,\[\]{}?<=~._+0-9ey\u{0}\u{7f}\u{85}\u{a0}\u{2028}\u{feff}é🚀-]{0,8}"#) {
        let object = json!({
            "apiVersion": "v1",
            "kind": "A",
            "data": { "key": text, text.clone(): [text, [text], { "a": text }] },
        });
        let ascii: String = object.to_string().encode_utf16().map(|unit| match unit {
            0..0x7f => char::from(unit as u8).to_string(),
            _ => format!("\\u{unit:04x}"),
        }).collect();
        let written = jenkube::sort(&source(ascii), &Options::default()).to_yaml();
        let expected = [object];
        prop_assert_eq!(&read_independently(&written), &expected, "{}", written);
        prop_assert_eq!(&jenkube::sort(&source(&written), &Options::default()).manifests, &expected);
    }
}

#[test]
fn a_v1alpha1_pin_does_not_hide_malformed_base_plugins() {
    let spec = "spec: {master: {basePlugins: git, plugins: {'git:3.9': []}}}";
    let found = diagnostics(fixture("specs/minimal.yaml").replace("v1alpha2", "v1alpha1") + spec);
    assert!(found.iter().any(|it| it.code == "wrong-type" && it.path == "spec.master.basePlugins"));
}

#[test]
fn the_startup_probe_outlasts_a_long_liveness_delay() {
    let slow = in_jenkins("livenessProbe: {tcpSocket: {port: 8080}, initialDelaySeconds: 2048}");
    let rendered = manifests(typical(&slow));
    let probe = &find(&rendered, "Pod", "")["spec"]["containers"][0]["startupProbe"];
    assert_eq!([&probe["periodSeconds"], &probe["failureThreshold"]], [2, 1174]);
}
