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

fn with_target<T>(spec: &str, look: impl FnOnce(&Target<'_>, &jenkube::Source) -> T) -> T {
    let sources = source(spec);
    let read = reconcile::targets(&sources, &Options::default());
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
            ("tool.git.installations", "[{name: git, home: git}]", "[{name: git, home: /bin/git}]"),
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
    assert_eq!((text, left.len()), (older, 2));
}
