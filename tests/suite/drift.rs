//! What becomes of the changes that Jenkins reports: the list, the plan, and the edit of the file.
//!
//! The reports have the form that `cli/tests/jenkins/drift.rs` gets from a real Jenkins.

use jenkube::reconcile::{self, Answer, Question, Target};
use jenkube::{Drift, Options, Snapshot};
use serde_json::{Value, json};

use crate::support::*;

const SPEC: &str = "apiVersion: v1
kind: ConfigMap
metadata: {name: shared}
data: {tools.yaml: 'tool: {git: {installations: [{name: git, home: git}]}}'}
---
apiVersion: jenkins.io/v1alpha2
kind: Jenkins
metadata: {name: ci}
spec:
  master:
    plugins:
      - matrix-auth:3 # for the teams
  configurationAsCode:
    configurations: [{name: shared}]
    inline:
      a.yaml: |
        # Reviewed by the platform team.
        jenkins:
          systemMessage: |
            Two
            lines
          labelString: ${LABEL} # from the Secret
          authorizationStrategy:
            globalMatrix:
              entries:
              # The administrators.
              - user:
                  name: ada
                  permissions:
                  - Overall/Read # always
                  - Job/Build
              - group: {name: old, permissions: [Overall/Read]}

          proxy: {name: proxy, port: 3128, secretPassword: '${PROXY}'}
  # The end.
  url: https://ci.example.com
";

fn snapshot(plugins: &str, settings: &[(&str, &str, &str)]) -> Snapshot {
    let settings = settings.iter().map(|(path, applied, now)| {
        let is_base = ["numExecutors", "url", "containerCap"].iter().any(|it| path.ends_with(it));
        let script = if is_base { "1-basic-settings.groovy" } else { "bundle" };
        json!({ "path": path, "script": script, "applied": yaml(applied), "now": serde_yaml::from_str::<Value>(now).unwrap() })
    });
    let by_hand =
        json!({ "plugins": yaml(&format!("[{plugins}]")), "settings": Value::from_iter(settings) });
    let inspection = json!({
        "plugins": [], "isOpenByAccident": false, "hasLocalAccounts": true, "seedAgent": "missing", "byHand": by_hand,
    });
    Snapshot::default().with_answer(Question::Inspection, Answer::Output(inspection.to_string()))
}

/// A spec that ends with this line is read with that flag.
const SHOW_VALUES: &str = "# --show-values\n";

fn with_target<T>(spec: &str, look: impl FnOnce(&Target<'_>, &jenkube::Source) -> T) -> T {
    let sources = source(spec);
    let shows_values = spec.ends_with(SHOW_VALUES);
    let read = reconcile::targets(&sources, &options(&format!("showValues: {shows_values}")));
    assert_no_errors(&read.diagnostics);
    look(&read.targets[0], &sources[0])
}

fn listed(spec: &str, snapshot: &Snapshot) -> Vec<String> {
    with_target(spec, |target, _| target.drift(snapshot).iter().map(Drift::to_text).collect())
}

/// The file after `--write`, and what is left. Only that much drift may remain.
#[track_caller]
fn written(spec: &str, snapshot: &Snapshot) -> (String, Vec<String>) {
    let taken = with_target(spec, |target, source| target.take_in(snapshot, source));
    assert_eq!(listed(&taken.text, snapshot).is_empty(), taken.left.is_empty(), "{taken:#?}");
    (taken.text, taken.left)
}

const MATRIX: &str = "jenkins.authorizationStrategy";
const APPLIED: &str = "globalMatrix: {entries: [{group: {name: old, permissions: [Overall/Read]}},
    {user: {name: ada, permissions: [Job/Build, Overall/Read]}}]}";

#[test]
fn each_kind_of_change_is_listed_and_written_between_the_comments() {
    let now =
        "globalMatrix: {entries: [{user: {name: ada, permissions: [Job/Cancel, Overall/Read]}},
        {user: {name: bob, permissions: [Overall/Read]}}]}";
    let plugins = "{name: matrix-auth, version: '4', needs: [], chosen: '3'},
        {name: board, version: '1.10', needs: [charts]}, {name: charts, version: '2', needs: []},
        {name: git, version: '5', needs: [mailer], chosen: '5'}, {name: mailer, version: '1', needs: []}";
    let found = snapshot(
        plugins,
        &[
            ("jenkins.systemMessage", "\"Two\\nlines\\n\"", "'One: line'"),
            (MATRIX, APPLIED, now),
            ("jenkins.numExecutors", "'0'", "'2'"),
            ("unclassified.location.url", "https://ci.example.com/", "https://new.example.com/"),
        ],
    );
    assert_snapshot("drift", "listed", &listed(SPEC, &found).join("\n"));
    let (text, left) = written(SPEC, &found);
    assert_eq!(left, [""; 0]);
    assert_snapshot("drift", "written", &text);

    let as_a_map = written(&SPEC.replace("a.yaml: |", "a.yaml:"), &found).0;
    assert_eq!(as_a_map, text.replace("a.yaml: |", "a.yaml:"));
    assert_eq!(written(&SPEC.replace('\n', "\r\n"), &found).0, text.replace('\n', "\r\n"));
    let as_json = jenkube::convert(&source(SPEC), &Options::default()).to_yaml();
    assert_eq!(written(&as_json, &found).1, [""; 0]);
}

#[test]
fn another_type_or_an_emptied_setting_is_written_too() {
    for now in
        ["loggedInUsersCanDoAnything: {allowAnonymousRead: 'false'}", "legacy", "globalMatrix"]
    {
        let (text, left) = written(SPEC, &snapshot("", &[(MATRIX, APPLIED, now)]));
        assert!(
            left.is_empty() && !text.contains("name: ada") && text.contains("proxy: {"),
            "{text}"
        );
    }
    let (text, _) = written(SPEC, &snapshot("", &[("jenkins.systemMessage", "Two", "null")]));
    assert_eq!(
        text,
        SPEC.replace("          systemMessage: |\n            Two\n            lines\n", "")
    );
}

#[test]
fn a_base_setting_gets_a_file_in_a_spec_that_has_none() {
    let spec = "apiVersion: jenkins.io/v1alpha2\nkind: Jenkins\nmetadata: {name: ci}\nspec:\n  agents: {containerCap: 5}\n";
    let found = snapshot(
        "",
        &[("jenkins.numExecutors", "'0'", "'2'"), ("agents.containerCap", "'5'", "'9'")],
    );
    let expected = "{agents: {containerCap: 9}, configurationAsCode: {inline: {settings.yaml: {jenkins: {numExecutors: 2}}}}}";
    assert_eq!(yaml(&written(spec, &found).0)["spec"], yaml(expected));
}

#[test]
fn no_secret_is_printed_or_written_and_the_rest_is_said() {
    let proxy = |secret: &str, more: &str| {
        format!("{{name: proxy, port: '3128', secretPassword: 'jenkube-secret:{secret}', {more}}}")
    };
    let found = snapshot(
        "",
        &[
            ("jenkins.labelString", "hunter21", "hunter22"),
            (
                "jenkins.proxy",
                &proxy("hunter23", ""),
                &proxy("hunter24", "testUrl: 'https://a:hunter25@b.example.com'"),
            ),
            ("tool.git.installations", "[{name: git, home: git}]", "[{name: git}]"),
        ],
    );
    let (text, left) = written(SPEC, &found);
    assert_eq!(text, SPEC);
    let expected = [
        "jenkins.labelString: its value comes from a variable",
        "jenkins.proxy.secretPassword: its value comes from a variable",
        "jenkins.proxy.testUrl: it has a secret",
        "tool.git.installations[git].home: make this edit in tools.yaml of the ConfigMap shared",
    ];
    assert!(
        left.len() == 4 && left.iter().zip(expected).all(|(it, start)| it.starts_with(start)),
        "{left:#?}"
    );
    let lines = listed(SPEC, &found);
    assert!(lines.len() == 4 && !lines.concat().contains("hunter"), "{lines:#?}");
}

#[test]
fn a_setting_that_the_spec_no_longer_declares_is_no_drift() {
    assert_eq!(listed(SPEC, &snapshot("", &[("jenkins.quietPeriod", "'5'", "'9'")])), [""; 0]);
}

#[test]
fn a_file_in_another_form_than_the_export_is_left_alone() {
    let start = SPEC.find("              entries:").unwrap();
    let end = SPEC.find("\n          proxy").unwrap();
    let older = [&SPEC[..start], "              permissions: ['Overall/Read:ada']\n", &SPEC[end..]]
        .concat();
    let now =
        "globalMatrix: {entries: [{user: {name: ada, permissions: [Job/Build, Overall/Read]}},
        {user: {name: bob, permissions: [Overall/Read]}}]}";
    let (text, left) = written(&older, &snapshot("", &[(MATRIX, APPLIED, now)]));
    assert_eq!((text, left.len()), (older, 2), "{left:?}");
}

fn with_files(files: &str) -> String {
    let head = "apiVersion: jenkins.io/v1alpha2\nkind: Jenkins\nmetadata: {name: ci}\nspec:\n  \
                configurationAsCode:\n    inline:\n";
    files.lines().fold(head.to_owned(), |text, line| format!("{text}      {line}\n"))
}

fn domain(name: &str, ids: &[&str]) -> String {
    let credentials = ids.iter().map(|id| format!("{{string: {{id: {id}, secret: '${{A}}'}}}}"));
    let domain = if name.is_empty() { String::new() } else { format!("domain: {{{name}}}, ") };
    format!("{{{domain}credentials: [{}]}}", Vec::from_iter(credentials).join(", "))
}

fn file_with(name: &str, domains: &[&str]) -> String {
    format!(
        "{name}: {{credentials: {{system: {{domainCredentials: [{}]}}}}}}\n",
        domains.join(", ")
    )
}

fn exported(applied: &[&str], now: &[&str]) -> Snapshot {
    let [applied, now] = [applied, now].map(|it| format!("domainCredentials: [{}]", it.join(", ")));
    snapshot("", &[("credentials.system", &applied, &now)])
}

#[test]
fn a_deleted_credential_goes_from_its_own_file_whatever_the_order_of_the_export() {
    let [github, aws] = [domain("name: github", &["gh"]), domain("name: aws", &["prod"])];
    let spec = |first: &[&str], second: &[&str]| {
        with_files(&(file_with("a.yaml", first) + &file_with("b.yaml", second)))
    };
    let both = spec(&[&github], &[&aws]);
    for (now, expected) in [(&aws, spec(&[], &[&aws])), (&github, spec(&[&github], &[]))] {
        let found = exported(&[&aws, &github], &[now]);
        assert_eq!(listed(&both, &found).len(), 3, "{now}");
        assert_eq!(written(&both, &found), (expected, Vec::new()));
    }

    // Two files add to the global domain, and Jenkins has one.
    let [one, two, all] =
        [&["one"][..], &["two", "three"], &["one", "two", "three"]].map(|it| domain("", it));
    let found = exported(&[&all], &[&domain("", &["one", "three"])]);
    assert_eq!(
        written(&spec(&[&one], &[&two]), &found).0,
        spec(&[&one], &[&domain("", &["three"])])
    );
    let found = exported(&[&all, &aws], &[&aws]);
    let (text, left) = written(&spec(&[&one, &aws], &[&two]), &found);
    assert!(text == spec(&[&one, &aws], &[&two]) && left[0].contains("several files"), "{left:?}");
}

#[test]
fn an_export_in_another_order_is_only_the_change_that_was_made() {
    let [github, global] = [domain("name: github", &["gh"]), domain("", &["one", "two"])];
    let described = domain("name: github, description: \"Ours\"", &["gh"]);
    let spec = |github: &str| with_files(&file_with("a.yaml", &[github, &global]));
    let found = exported(&[&github, &global], &[&global, &described]);
    assert_eq!(listed(&spec(&github), &found).len(), 1);
    assert_eq!(yaml(&written(&spec(&github), &found).0), yaml(&spec(&described)));
}

#[test]
fn half_of_a_change_is_never_written() {
    // A credential has moved to another domain, and has a secret that cannot be written.
    let (before, moved) = (domain("name: a", &["x"]), domain("name: b", &["x"]));
    let spec = with_files(&file_with("a.yaml", &[&before]));
    let found = exported(&[&before], &[&moved.replace("${A}", "jenkube-secret:1")]);
    let (text, left) = written(&spec, &found);
    assert!(text == spec && left[1].contains("not written either"), "{left:?}");

    let unnamed = |items: &str| format!("[{items}]");
    let spec = with_files("a.yaml: {unclassified: {mine: [{a: 1, b: 1}, {a: 2, b: 2}]}}");
    let change =
        ("unclassified.mine", &*unnamed("{a: 2, b: 2}, {a: 1, b: 1}"), &*unnamed("{a: 1, b: 1}"));
    let (text, left) = written(&spec, &snapshot("", &[change]));
    assert!(text == spec && left[0].contains("have no names"), "{left:?}");
}

#[test]
fn a_hidden_value_is_written_only_after_it_was_shown_and_a_secret_never() {
    let spec = with_files(
        "a.yaml: {jenkins: {globalNodeProperties: [{envVars: {env: [{key: A, value: b}]}}]}}",
    );
    let shown = spec.clone() + SHOW_VALUES;
    let env = |more: &str| format!("[{{envVars: {{env: [{{key: A, value: b}}, {more}]}}}}]");
    let copy = ("jenkins.globalNodeProperties", &*env(""), &*env("{key: COPY, value: '${B}'}"));
    assert_eq!(written(&spec, &snapshot("", &[copy])).1, [""; 0]);
    let pod = "'spec: {containers: [{env: [{name: GITHUB_TOKEN, value: hunter22}]}]}'";
    for (key, value, is_a_secret) in [
        ("REGION", "hunter22", false),
        ("DB_PASS", "hunter22", true),
        ("POD", pod, true),
        ("NOTE", "'hunter22 for ${USER}'", true),
    ] {
        let now = env(&format!("{{key: {key}, value: {value}}}"));
        let found = snapshot("", &[("jenkins.globalNodeProperties", &env(""), &now)]);
        assert_eq!(written(&spec, &found).0, spec, "{key}");
        assert!(!listed(&spec, &found).concat().contains("hunter22"), "{key}");
        assert_eq!(listed(&shown, &found).concat().contains("hunter22"), !is_a_secret, "{key}");
        assert_eq!(written(&shown, &found).0.contains("hunter22"), !is_a_secret, "{key}");
    }
}

#[test]
fn the_path_that_a_library_gets_at_its_first_checkout_is_no_drift() {
    let library = |path: &str| {
        format!(
            "[{{name: ours, retriever: {{modernSCM: {{scm: {{git: {{remote: a}}}}, {path}}}}}}}]"
        )
    };
    let file = format!("{{unclassified: {{globalLibraries: {{libraries: {}}}}}}}", library(""));
    let spec = SPEC.replace("    inline:\n", &format!("    inline:\n      b.yaml: {file}\n"));
    let drift = |applied: &str, now: &str| {
        let setting = "unclassified.globalLibraries.libraries";
        listed(&spec, &snapshot("", &[(setting, &library(applied), &library(now))])).len()
    };
    assert_eq!(drift("", "libraryPath: ."), 0);
    assert_eq!(drift("", "libraryPath: lib/"), 1);
    assert_eq!(drift("libraryPath: lib/", "libraryPath: ."), 1);
}
