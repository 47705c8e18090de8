//! The start-up hooks: the account, base settings and the user's scripts, with no adapter.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use jenkube::Options;
use serde_json::json;

use super::container::Container;
use crate::support::json::{items, pointers};
use crate::support::*;

#[test]
#[ignore = "needs Groovy: run `cargo xtask test`"]
fn the_groovy_scripts_set_jenkins_up() {
    let container = Container::new(typical(
        &(in_jenkins("env: [{name: JENKINS_OPTS, value: --prefix=/ci/}]")
            + "\nservice: {port: 80}"),
    ));
    container.write("credentials/password", "mounted");
    assert!(container.init().status.success());
    let expected = yaml(
        "accounts: {jenkins-operator: mounted}
signUp: false
anonymousRead: false
executors: 0
mode: EXCLUSIVE
csrf: true
noUsageStatistics: true
actions: [Other, Other]
scriptSecurity: false
views: {seed-jobs: .*job-dsl-seed.*, non-seed-jobs: '((?!seed)(?!jenkins).)*'}
clouds:
  - name: kubernetes
    namespace: build
    serverUrl: https://kubernetes.default.svc.cluster.local:443
    jenkinsUrl: http://jenkins-operator-http-ci.build.svc.cluster.local:80/ci
    jenkinsTunnel: jenkins-operator-slave-ci.build.svc.cluster.local:50000
    retentionTimeout: 15
casc: []
console: []",
    );
    let mut state = container.run_groovy("");
    let printed = state.as_object_mut().unwrap().remove("printed").unwrap();
    assert_eq!(
        (state, printed.as_str().unwrap().matches("jenkube: applied").count()),
        (expected, 7)
    );
}

#[test]
#[ignore = "needs Groovy: run `cargo xtask test`"]
fn without_a_mounted_password_one_is_generated_kept_and_later_replaced() {
    let container =
        Container::new(edited(&resource("minimal"), "master: {disableCSRFProtection: true}"));
    assert!(container.init().status.success());
    let state = container.run_groovy("");
    let file = container.home.join("secrets/jenkins-operator-password");
    let password = fs::read_to_string(&file).unwrap();
    assert_eq!(
        (password.len(), fs::metadata(&file).unwrap().permissions().mode() & 0o777),
        (32, 0o600)
    );
    assert!(!state["printed"].as_str().unwrap().contains(&password));
    assert_eq!(
        json!([
            state["accounts"]["jenkins-operator"],
            state["csrf"],
            state["clouds"][0]["namespace"]
        ]),
        json!([password, false, "from-the-account"])
    );
    assert_eq!(container.run_groovy("")["accounts"], state["accounts"]);
    assert_eq!(container.run_groovy("added later")["accounts"]["jenkins-operator"], "added later");
}

#[test]
#[ignore = "needs Groovy: run `cargo xtask test`"]
fn a_password_that_jenkins_refuses_leaves_it_locked_and_can_be_corrected() {
    let container = Container::new(typical(""));
    container.write("credentials/password", &"x".repeat(80));
    assert!(container.init().status.success());
    let state = container.run_groovy("");
    let generated = state["accounts"]["jenkins-operator"].as_str().unwrap();
    assert_eq!(
        json!([state["anonymousRead"], state["signUp"], generated.len()]),
        json!([false, false, 32])
    );
    assert_eq!(container.run_groovy("shorter")["accounts"]["jenkins-operator"], "shorter");
}

#[test]
#[ignore = "needs Groovy: run `cargo xtask test`"]
fn hostile_text_in_every_field_stays_text() {
    // Some fields take no line breaks or spaces, and get the milder text.
    let hostile = [
        "'\"$(touch pwned)`touch pwned`${new File('pwned').createNewFile()}\\\n'''\\u0027",
        "'\"$(>pwned)`>pwned`${System.exit(9)}\\",
    ];
    let mut spec = resource("everything");
    let mut altered = 0;
    for pointer in pointers(&spec).iter().filter(|pointer| pointer.starts_with("/spec")) {
        let Some(original) = spec.pointer(pointer).unwrap().as_str().map(str::to_owned) else {
            continue;
        };
        let valid = hostile.iter().find_map(|text| {
            let mut candidate = spec.clone();
            *candidate.pointer_mut(pointer).unwrap() = format!("{original}{text}").into();
            let is_valid =
                !jenkube::render(&source(&candidate), &Options::default()).manifests.is_empty();
            is_valid.then_some(candidate)
        });
        altered += usize::from(valid.is_some());
        spec = valid.unwrap_or(spec);
    }
    assert!(altered > 40, "only {altered} fields took the text");
    let prefix = "/$(>pwned)`>pwned`${System.exit(9)}\\u0027\\";
    let spec = merged(
        &spec,
        &json!({
            "spec": {
                "master": {
                    "containers": [{
                        "name": "jenkins-master",
                        "env": [{ "name": "JENKINS_OPTS", "value": format!("--prefix={prefix}") }],
                    }],
                },
            },
        }),
    );

    // These two refuse such a prefix, and the inline script is Groovy on purpose.
    let spec = edited(&spec, "{ingress: null, httpRoute: null, groovyScripts: {inline: null}}");

    let container = Container::new(&spec);
    assert!(container.init().status.success());
    let url = items(&spec["spec"]["master"]["plugins"])[2]["downloadURL"].as_str().unwrap();
    assert!(url.contains("pwned") && container.read("calls").contains(&format!(":{url}\n")));
    assert!(
        container.run_groovy("")["clouds"][0]["jenkinsUrl"]
            .as_str()
            .unwrap()
            .ends_with(&format!(":80{prefix}"))
    );
}

#[test]
#[ignore = "needs Groovy: run `cargo xtask test`"]
fn the_users_scripts_run_in_order_and_stop_at_a_failure_without_failing_the_boot() {
    let input = |inline_groovy: &str| {
        let spec = typical(&format!(
            "{{configurationAsCode: {{configurations: [{{name: listed}}], inline: {{a.yaml: 'inline: 1'}}}},
               groovyScripts: {{secret: {{name: keys}}, configurations: [{{name: listed}}], inline: {{a.groovy: {}}}}}}}",
            json!(inline_groovy)
        ));
        let config_map = |name, data| json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name, "namespace": "build" }, "data": data });
        let listed = json!({ "z.yml": "listed: 2", "y.yaml": "listed: 1", "x.md": "", "z.groovy": "println 'key of ' + secrets.key.size()" });
        let own = json!({ "a.yaml": "own: 1", "a.groovy": "println 'own ran'" });
        json!([
            spec,
            config_map("listed", listed),
            config_map("jenkins-operator-user-configuration-ci", own)
        ])
    };
    let container = Container::new(typical(""));
    container.write("credentials/password", "mounted");
    let start = |inline_groovy| {
        container.mount(input(inline_groovy));
        container.write("var/jenkins/groovy-scripts-secrets/key", "hunter22");
        assert!(container.init().status.success());
        let state = container.run_groovy("");
        let lines =
            state["printed"].as_str().unwrap().lines().filter(|line| !line.contains(": applied"));
        (state["casc"].clone(), lines.collect::<Vec<_>>().join("\n"))
    };
    let casc = json!(["listed: 1", "listed: 2", "inline: 1", "own: 1"]);
    assert_eq!(
        start("println 'inline ran'"),
        (casc.clone(), "key of 8\ninline ran\nown ran".into())
    );
    let failure = "key of 8\njenkube: FAILED at a.groovy of jenkins-operator-inline-configuration-ci, \
                   and ran nothing after it: java.lang.Exception: bad ***";
    assert_eq!(start("throw new Exception('bad ' + secrets.key)"), (casc, failure.into()));
}

#[test]
#[ignore = "needs Groovy: run `cargo xtask test`"]
fn with_the_operators_mounts_alone_jenkins_starts_locked_and_says_what_it_lacks() {
    let container = Container::new(typical(""));
    fs::remove_dir_all(container.root.path().join("var/jenkins/jenkube")).unwrap();
    assert!(container.init().status.success());
    let state = container.run_groovy("");
    assert_eq!(state["anonymousRead"], false);
    assert!(
        state["printed"]
            .as_str()
            .unwrap()
            .contains("FAILED at the ConfigMap jenkins-operator-base-configuration-ci")
    );
}
