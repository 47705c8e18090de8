//! Configuration as Code as one bundle, and the user's Groovy.

use serde_json::json;

use crate::installation::*;

pub(crate) const AWKWARD: &str = "'''\"\"\"\\n \\u0027 $/ /$ $(touch pwned) blåbær 🎉 @REQUEST@";
pub(crate) const CREDENTIALS: &str = "j.pluginManager.uberClassLoader.loadClass('com.cloudbees.plugins.credentials.SystemCredentialsProvider')
    .instance.credentials.collectEntries { [it.id, it.secret.plainText] }";

pub(crate) fn credential(id: &str, secret: &str) -> String {
    let credential = json!({ "string": { "id": id, "secret": secret, "scope": "GLOBAL" } });
    json!({ "credentials": { "system": { "domainCredentials": [{ "credentials": [credential] }] } } }).to_string()
}

/// The Groovy that makes or replaces a credential, as the web interface does.
pub(crate) fn put_credential(id: &str) -> String {
    format!(
        "{{ def type = {{ j.pluginManager.uberClassLoader.loadClass(it) }}
        def store = type('com.cloudbees.plugins.credentials.SystemCredentialsProvider').instance
        store.credentials.removeAll(store.credentials.findAll {{ it.id == '{id}' }})
        store.credentials.add(type('org.jenkinsci.plugins.plaincredentials.impl.StringCredentialsImpl').newInstance(
            type('com.cloudbees.plugins.credentials.CredentialsScope').GLOBAL, '{id}', '', hudson.util.Secret.fromString('hunter24')))
        store.save() }}()"
    )
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn credentials_from_two_files_add_up_at_the_start_and_live() {
    let jenkins = Installation::start();
    let [a, b, changed] = [("a", "1"), ("b", "2"), ("b", "3")].map(|(id, it)| credential(id, it));
    jenkins.apply(&configured(&[("a.yaml", &a), ("b.yaml", &b)], ""));
    assert_eq!(jenkins.value(CREDENTIALS), json!({ "a": "1", "b": "2" }));
    jenkins.apply(&configured(&[("a.yaml", &a), ("b.yaml", &changed)], ""));
    assert_eq!(jenkins.value(CREDENTIALS), json!({ "a": "1", "b": "3" }));
    jenkins.apply(&configured(&[("b.yaml", &changed)], ""));
    assert_eq!(jenkins.value(CREDENTIALS), json!({ "b": "3" }));

    let twice =
        [("a.yaml", "jenkins: {systemMessage: a}"), ("b.yaml", "jenkins: {systemMessage: b}")];
    jenkins.run("apply FILE", &configured(&twice, "")).says(1, "error[set-twice]");
    jenkins
        .run("apply FILE --lenient", &configured(&twice, ""))
        .says(1, "conflicting configuration");
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn a_variable_without_a_value_fails_by_its_name() {
    let jenkins = Installation::start();
    jenkins.kubectl("create secret generic casc --from-literal=PASSWORD=hunter22", "");
    let with_password = |text: &str| {
        let user = json!({ "id": "ada", "password": text });
        let realm = json!({ "jenkins": { "securityRealm": { "local": { "users": [user] } } } });
        configured(&[("a.yaml", &format!("# ${{IN_A_COMMENT}}\n{realm}"))], "")
    };
    jenkins.run("apply FILE", &with_password("${TYPO}")).says(1, "there is no value for ${TYPO}.");
    assert!(!jenkins.is_administrator(["ada", ""]));
    assert!(jenkins.log().contains("there is no value for ${TYPO}."));
    let nested = with_password("${A:-${B}} ${base64:${C}} ${PASSWORD:-${UNUSED}}");
    jenkins.run("apply FILE", &nested).says(1, "there is no value for ${B}, ${C}.");

    jenkins.apply(&with_password("${PASSWORD} ${TYPO:-default} ^${TYPO}${EMPTY:-}"));
    assert!(jenkins.is_administrator(["ada", "hunter22 default ${TYPO}"]));
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn the_users_text_arrives_whole_and_each_script_runs_once() {
    let jenkins = Installation::start();
    jenkins.kubectl("create secret generic keys --from-literal=key=hunter22", "");
    let spec = |message: &str, second: &str| {
        let note =
            |it: &str| format!("System.setProperty('ran', System.getProperty('ran', '') + {it})");
        let (first, message) =
            (note("secrets.key.size()"), json!({ "jenkins": { "systemMessage": message } }));
        let files =
            [("m.yaml", &*message.to_string()), ("a.groovy", &first), ("b.groovy", &note(second))];
        configured(&files, "").replace("groovyScripts: {", "groovyScripts: {secret: {name: keys}, ")
    };
    let state = || jenkins.value("[System.getProperty('ran'), j.systemMessage]");
    jenkins.apply(&spec(AWKWARD, "'b'"));
    assert_eq!(state(), json!(["8b", AWKWARD]));

    // Longer than a string constant of Groovy's can be.
    let long = AWKWARD.repeat(3000);
    jenkins.apply(&spec(&long, "'c'"));
    assert_eq!(state(), json!(["8bc", long]));

    // Taking a failed edit back undoes the part of it that was applied.
    let failing = spec("half done", "{ throw new Exception('bad ' + secrets.key) }()");
    jenkins.run("apply FILE", &failing).says(1, "b.groovy of").says(1, "bad ***");
    jenkins.apply(&spec(&long, "'c'"));
    assert_eq!((state(), jenkins.pods_started()), (json!(["8bcc", long]), 1));
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn while_a_config_map_is_missing_none_of_the_users_files_is_applied() {
    let jenkins = Installation::start();
    let spec = configured(&[("m.yaml", "jenkins: {systemMessage: whole}")], "")
        .replace("groovyScripts: {", "groovyScripts: {configurations: [{name: later}], ");
    let waiting = jenkins.spawn("apply FILE", &spec);
    waiting.wait_for("the ConfigMap later does not exist");
    jenkins.wait_for_pod(1);
    assert!(jenkins.log().contains("the ConfigMap later is empty or not mounted"));
    assert_eq!(jenkins.value("[j.numExecutors, j.systemMessage]"), json!([0, null]));
    jenkins.kubectl("create configmap later --from-literal=a.groovy=1", "");
    waiting.finish().says(0, "Jenkins is ready");
    assert_eq!(jenkins.value("j.systemMessage"), "whole");
}
