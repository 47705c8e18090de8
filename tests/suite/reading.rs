//! Files as people save them, and files that cannot be read.

use jenkube::{Diagnostic, MAX_INPUT_BYTES, Options, Snapshot, Source};
use serde_json::{Value, json};

use crate::support::*;

fn render_bytes(bytes: Vec<u8>) -> jenkube::Manifests {
    jenkube::render(&[Source::from_bytes("test.yaml", bytes)], &Options::default())
}

fn with_spec(spec: &str) -> String {
    format!("{}spec:\n{spec}", fixture("specs/minimal.yaml"))
}

fn only_error(text: impl ToString) -> Diagnostic {
    let mut found = diagnostics(text);
    assert!(found.len() == 1 && found[0].is_error(), "{found:#?}");
    found.remove(0)
}

#[test]
fn encodings_and_wrappers_change_nothing() {
    let (clean, resource) = (fixture("specs/everything.yaml"), resource("everything"));
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let exported = yaml(
        "{status: {lastBackup: 3, unheardOf: 1}, metadata: {uid: a, resourceVersion: '7', generation: 2, creationTimestamp: '2024-01-31T12:00:00Z',
          managedFields: [{manager: kubectl, time: '2024-01-31T12:00:00Z', fieldsV1: {'f:spec': {'.': {}}}}]}}",
    );
    let list =
        json!({ "apiVersion": "v1", "kind": "List", "items": [merged(&resource, &exported)] });
    for (name, bytes) in [
        ("BOM and CRLF", windows.clone().into_bytes()),
        ("UTF-16 LE", windows.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("UTF-16 BE", windows.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("no final newline", clean.trim_end().into()),
        ("empty documents", format!("---\n# nothing\n---\n---\n{clean}...\n--- # end\n").into()),
        ("a directive", format!("%YAML 1.1\n---\n{clean}").into()),
        (
            "JSON with tabs",
            serde_json::to_string_pretty(&resource).unwrap().replace("  ", "\t").into(),
        ),
        ("an exported List", serde_yaml::to_string(&list).unwrap().into()),
    ] {
        let rendered = render_bytes(bytes);
        assert_no_errors(&rendered.diagnostics);
        assert!(rendered.manifests == manifests(&clean), "{name}");
    }
}

#[test]
fn yaml_1_1_spellings_mean_what_they_mean_to_kubectl() {
    for (typed, meant) in [
        ("  master:\n  service:\n  seedJobs:\n  lifecycle: ~\n", "{}"),
        (
            "  master: {disableCSRFProtection: yes, latestPlugins: No}",
            "master: {disableCSRFProtection: true, latestPlugins: false}",
        ),
        (
            "  master: {volumes: [{name: a, secret: {secretName: a, defaultMode: 0644}}]}",
            "master: {volumes: [{name: a, secret: {secretName: a, defaultMode: 420}}]}",
        ),
        (
            "  master: {containers: [{name: jenkins-master, resources: {limits: {cpu: 1}}}]}",
            &in_jenkins("resources: {limits: {cpu: '1'}}"),
        ),
        (
            "  service: &s {type: NodePort, port: 80}\n  slaveService: {port: 81, <<: *s}",
            "{service: {type: NodePort, port: 80}, slaveService: {type: NodePort, port: 81}}",
        ),
        (
            "  service: {<<: [{port: 80}, {port: 81, type: NodePort}]}",
            "service: {type: NodePort, port: 80}",
        ),
        ("  master:\n    labels: {\n    a: !!str 1\n    }", "master: {labels: {a: '1'}}"),
        (
            "  service: {type: '', port: 0}\n  backup: {action: {}, containerName: '', interval: 0}",
            "{}",
        ),
    ] {
        assert_eq!(diagnostics(with_spec(typed)), [], "{typed}");
        assert!(
            manifests(with_spec(typed)) == manifests(edited(&resource("minimal"), meant)),
            "{typed}"
        );
    }
}

#[test]
fn an_unquoted_version_is_kept_as_typed_with_a_warning() {
    let spec = with_spec("  master: {plugins: [{name: a, version: 1.10}]}");
    let list = find(&manifests(&spec), "ConfigMap", "scripts")["data"]["plugins.txt"].clone();
    assert!(list.as_str().unwrap().starts_with("a:1.10\n"));
    assert_eq!(
        diagnostics(&spec)[0].message,
        "`1.10` is kept as typed, but kubectl would read it as the number 1.1"
    );
}

#[test]
fn json_may_hold_characters_that_yaml_may_not() {
    let text = "\u{7f} \u{85} \u{9f} \u{fffe}";
    let spec =
        merged(&bare(""), &json!({ "spec": { "master": { "annotations": { "a": text } } } }));
    assert_eq!(find(&manifests(spec), "Pod", "")["metadata"]["annotations"]["a"], text);
}

#[test]
fn invalid_fixtures_report_everything_at_once() {
    for (name, text) in fixtures("invalid") {
        let found: Value = json!(diagnostics(text));
        assert_snapshot("diagnostics", &name, &serde_yaml::to_string(&found).unwrap());
    }
}

#[test]
fn each_kind_of_leftover_template_is_named() {
    for (spec, line) in [
        ("  service:\n    port: {{ .Values.port }}", 7),
        ("  {{- if .Values.on }}\n  service: {}\n  {{- end }}", 6),
        ("  service: {}\n  {{- toYaml .Values.more | nindent 2 }}\n  roles: []", 7),
        ("  seedJobAgentImage: {{ .Values.image }}:{{ .Values.tag }}", 6),
        ("  master:\n    priorityClassName: \"{{ class }}\"", 7),
    ] {
        let error = only_error(with_spec(spec));
        assert_eq!((error.code, error.line), ("template-syntax", Some(line)), "{spec}");
    }
    assert_eq!(
        diagnostics(with_spec(
            "  master: {annotations: {vault: '{{ with secret \"a\" }}{{ end }}'}}"
        )),
        []
    );
}

#[test]
fn input_that_is_no_jenkins_resource_is_named() {
    for (text, code) in [
        ("", "no-jenkins"),
        ("# only a comment", "no-jenkins"),
        ("just words", "not-an-object"),
        ("{apiVersion: jenkins.io/v1alpha2, kind: Ｊｅｎｋｉｎｓ}", "not-an-object"),
        ("a: &a [*a]", "syntax"),
        ("a: *nowhere", "syntax"),
        (
            "{apiVersion: jenkins.jenkins.io/v1alpha2, kind: Jenkins, metadata: {name: a}}",
            "unsupported-api-version",
        ),
        ("{apiVersion: jenkins.io/v1alpha2, kind: jenkins, metadata: {name: a}}", "unknown-value"),
    ] {
        assert_eq!(only_error(text).code, code, "{text}");
    }
    let latin1 = render_bytes(b"a: 1\nb: bl\xe5".to_vec()).diagnostics.remove(0);
    assert_eq!((latin1.code, latin1.line, latin1.column), ("encoding", Some(2), Some(6)));
}

#[test]
fn limits_are_refused_by_name() {
    let nested = |depth: usize| {
        format!(
            "{{apiVersion: v1, kind: A, a: {}{}}}",
            "[".repeat(depth - 1),
            "]".repeat(depth - 1)
        )
    };
    assert_no_errors(&diagnostics(nested(128)));
    let through_aliases = (1..=70)
        .fold("a0: &a0 x\n".to_owned(), |text, n| text + &format!("a{n}: &a{n} [[*a{}]]\n", n - 1));
    let billion_laughs = (1..=9).fold("a0: &a0 lol\n".to_owned(), |text, n| {
        text + &format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(10))
    });
    for (text, limit) in [
        (nested(129), "128"),
        (nested(100_000), "128"),
        ("- ".repeat(100_000), "128"),
        (through_aliases, "128"),
        (billion_laughs, "aliases"),
        (" ".repeat(MAX_INPUT_BYTES + 1), "64 MiB"),
    ] {
        let error = only_error(text);
        assert!(error.code == "limit-exceeded" && error.message.contains(limit), "{error:?}");
    }
}

#[test]
fn a_broken_secret_is_never_quoted() {
    for line in [
        "password: hunter2: x",
        "password: !hunter2 x",
        "password: \"hunter2",
        "password: hunter2\n  password: hunter2",
        "password: *hunter2",
    ] {
        let text = format!("apiVersion: v1\nkind: Secret\ndata:\n  {line}\n");
        let as_live = jenkube::plan(
            &source(typical("")),
            &Snapshot::from_live(&source(&text)[0]),
            &Options::default(),
        );
        for found in [diagnostics(&text), as_live.diagnostics] {
            assert!(
                found[0].is_error() && !json!(found).to_string().contains("hunter2"),
                "{found:?}"
            );
        }
    }
}

#[test]
fn damage_from_pasting_is_named() {
    let clean = fixture("specs/typical.yaml");
    for (text, cause) in [
        (format!("```yaml\n{clean}```\n"), "fence"),
        (clean.replace("name: ci", "name:\u{a0}ci"), "U+00A0"),
    ] {
        assert!(only_error(text).help.unwrap().contains(cause));
    }
}

#[test]
fn floods_of_diagnostics_are_cut_short_and_warnings_stay_warnings() {
    for flood in ["[1]\n---\n".repeat(11_000), format!("[{}]", "1,".repeat(11_000))] {
        let found = diagnostics(flood);
        assert_eq!(
            (found.len(), found.iter().filter(|found| found.code == "limit-exceeded").count()),
            (10_001, 1)
        );
    }
    let labels: String = (0..1100).map(|index| format!("k{index}: 1, ")).collect();
    let found = diagnostics(with_spec(&format!("  service: {{labels: {{{labels}}}}}")));
    assert_no_errors(&found);
    assert_eq!(found.len(), 1001);
}

/// The reader has no error to return, so a type that refused what it is given would panic.
#[test]
fn every_field_takes_a_value_of_any_type() {
    fn paths(schema: &Value, all: &mut Value, path: &[&str], found: &mut Vec<Vec<String>>) {
        // Taken out, so that each definition is gone through once.
        if let Some(name) = schema["$ref"].as_str().and_then(|it| it.rsplit('/').next()) {
            paths(&all[name].take(), all, path, found);
        }
        for choice in ["allOf", "anyOf"].iter().filter_map(|key| schema[key].as_array()).flatten() {
            paths(choice, all, path, found);
        }
        let fields = schema["properties"].as_object().into_iter().flatten();
        let items = schema.get("items").map(|it| ("[]", it));
        for (key, below) in fields.map(|(key, it)| (key.as_str(), it)).chain(items) {
            let path = [path, &[key]].concat();
            found.push(path.iter().map(|it| it.to_string()).collect());
            paths(below, all, &path, found);
        }
    }
    let mut schema: Value = jenkube::schema().parse().unwrap();
    let mut definitions = schema["definitions"].take();
    let mut found = Vec::new();
    paths(&schema["properties"]["spec"], &mut definitions, &["spec"], &mut found);
    assert!(found.len() > 600, "{}", found.len());

    for path in found {
        let values = [json!(null), json!(-1), json!("a:b"), json!([null]), json!({ "a": [1] })];
        let is_refused = values.map(|value| {
            let nest = |inner, key: &String| {
                if key == "[]" { json!([inner]) } else { json!({ key: inner }) }
            };
            let mut resource = path.iter().rev().fold(value, nest);
            resource["apiVersion"] = "jenkins.io/v1alpha2".into();
            resource["kind"] = "Jenkins".into();
            let input = [jenkube::Source::new("spec", resource.to_string())];
            jenkube::convert(&input, &Default::default()).manifests.is_empty()
        });
        let is_ignored = path.last().is_some_and(|key| key == "fieldsV1");
        assert!(is_refused.contains(&true) || is_ignored, "{path:?} takes anything");
    }
}
