//! Configuration as Code before it reaches Jenkins: its checks, its forms, and how a plan shows it.

use jenkube::{Decision, Options};
use serde_json::{Value, json};

use crate::support::json::items;
use crate::support::*;

/// The files start on line 8, each with its name and then its lines.
fn with_files(master: &str, files: &[(&str, &str)]) -> String {
    let mut text = format!(
        "apiVersion: jenkins.io/v1alpha2\nkind: Jenkins\nmetadata: {{name: ci}}\nspec:\n  \
         master: {{{master}}}\n  configurationAsCode:\n    inline:\n"
    );
    for (name, content) in files {
        text += &format!("      {name}: |\n");
        text.extend(content.lines().map(|line| format!("        {line}\n")));
    }
    text
}

/// The same files on the same lines, in a ConfigMap that comes before its Jenkins.
fn in_a_config_map(master: &str, files: &[(&str, &str)]) -> String {
    let inline = with_files(master, files);
    let (resource, files) = inline.split_once("    inline:\n").unwrap();
    format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: mine\n  labels:\n    team: a\ndata:\n\
         {files}---\n{resource}    configurations: [{{name: mine}}]\n"
    )
}

/// Each diagnostic as "line severity code".
#[track_caller]
fn listed(input: String) -> Vec<String> {
    let all = diagnostics(input);
    assert!(!json!(all).to_string().contains("hunter22"), "{all:#?}");
    Vec::from_iter(
        all.iter().map(|it| format!("{} {:?} {}", it.line.unwrap(), it.severity, it.code)),
    )
}

/// The diagnostics, which have to be the same for files as text, as maps and in a ConfigMap.
#[track_caller]
fn found(master: &str, files: &[(&str, &str)]) -> Vec<String> {
    let text = with_files(master, files);
    let as_text = listed(text.clone());
    assert_eq!(listed(text.replace(".yaml: |", ".yaml:")), as_text);
    assert_eq!(listed(in_a_config_map(master, files)), as_text);
    as_text
}

#[test]
fn a_config_map_is_checked_once_and_only_if_jenkins_reads_its_file() {
    let input = in_a_config_map("", &[("a.yaml", "unclasified: {}")]);
    let reported = diagnostics(input.clone());
    assert_eq!(reported[0].message, "Configuration as Code has no root key `unclasified`");
    assert_eq!(reported[0].help.as_deref(), Some("did you mean `unclassified`?"));

    let (config_map, jenkins) = input.split_once("---\n").unwrap();
    let second = jenkins.replace("name: ci", "name: second");
    assert_eq!(listed(format!("{input}---\n{second}")), ["9 Error unknown-root-key"]);
    assert_eq!(listed(format!("{jenkins}---\n{config_map}")), ["17 Error unknown-root-key"]);

    let in_namespaces = |of_the_config_map: &str| {
        let moved = input.replace("name: ci", "name: ci, namespace: a");
        listed(
            moved.replace("  labels:\n    team: a", &format!("  namespace: {of_the_config_map}")),
        )
    };
    assert_eq!(in_namespaces("a"), ["8 Error unknown-root-key"]);
    assert_eq!(in_namespaces("b"), [""; 0]);
    assert_eq!(
        listed(input.replace("labels:\n    team", "namespace")),
        ["8 Error unknown-root-key"]
    );
    assert_eq!(listed(input.replace("apiVersion: v1\n", "apiVersion: other.io/v1\n")), [""; 0]);
    assert_eq!(listed(input.replace("[{name: mine}]", "[{name: other}]")), [""; 0]);
    assert_eq!(listed(input.replace("a.yaml", "a.txt")), [""; 0]);
    assert_eq!(listed(input.replace("configurationAsCode", "groovyScripts")), [""; 0]);
}

#[test]
fn a_value_in_a_config_map_and_in_an_inline_file_of_any_jenkins_is_set_twice() {
    let input = in_a_config_map("", &[("a.yaml", "jenkins:\n  systemMessage: a")]);
    let listed_twice = input.replace("{name: mine}", "{name: mine}, {name: mine}");
    assert!(!listed(listed_twice).concat().contains("set-twice"));

    let second = input.split_once("---\n").unwrap().1.replace("name: ci", "name: second");
    let input =
        format!("{input}---\n{second}    inline: {{b.yaml: {{jenkins: {{systemMessage: b}}}}}}\n");
    assert_eq!(listed(input.clone()), ["10 Error set-twice"]);
    assert!(diagnostics(input)[0].message.contains("is set in `b.yaml` too"));
}

#[test]
fn a_conflict_in_a_shared_config_map_names_it_and_is_an_error_in_either_order() {
    let file = "jenkins:\n  systemMessage: a";
    let input = in_a_config_map("", &[("a.yaml", file), ("b.yaml", file)]);
    assert!(diagnostics(input.clone())[0].message.contains("is set in `mine/a.yaml` too"));

    let (config_map, sure) = input.split_once("---\n").unwrap();
    let container = "containers: [{name: jenkins-master, envFrom: [{secretRef: {name: a}}]}]";
    let unsure = in_a_config_map(container, &[]).replace("name: ci", "name: unsure");
    let unsure = unsure.split_once("---\n").unwrap().1;
    for [first, second] in [[sure, unsure], [unsure, sure]] {
        let mut found = listed([config_map, first, second].join("---\n"));
        found.sort();
        assert_eq!(found, ["13 Error set-twice", "13 Warning set-twice"]);
    }
}

#[test]
fn a_file_in_a_config_map_that_is_not_one_map_is_reported() {
    let found = |file| listed(in_a_config_map("", &[("a.yaml", file)]));
    assert_eq!(found("jenkins:\n  a: b: c"), ["10 Error syntax"]);
    assert_eq!(found("jenkins: {}\n---\ntool: {}"), ["11 Error wrong-type"]);
    assert_eq!(found("tool: {}\ntool: {}"), ["10 Warning duplicate-key"]);
    assert_eq!(found("# nothing yet"), [""; 0]);
}

#[test]
fn a_mistake_in_folded_text_is_reported_at_the_files_name() {
    let input = with_files("", &[("a.yaml", "jenkins: {}\n\nunclasified: {}")]);
    assert_eq!(listed(input.replace("a.yaml: |", "a.yaml: >")), ["8 Error unknown-root-key"]);
}

#[test]
fn the_warning_of_a_plain_secret_reads_the_same_whatever_the_secret_is() {
    for password in ["secret", "password", "plain", "ConfigMap"] {
        let found =
            diagnostics(with_files("", &[("a.yaml", &format!("tool:\n  password: {password}"))]));
        let expected = "`password` holds a secret in plain text, which goes into a ConfigMap";
        assert_eq!(found[0].message, expected);
    }
}

#[test]
fn a_root_key_that_jenkins_would_refuse_is_reported_on_its_line() {
    let file = "jenkins: {}\nunclasified: {}\nclouds: []\nmyPlugin: {}\nx-anchors: {}\nTool: {}";
    let expected =
        ["10 Error unknown-root-key", "11 Error unknown-root-key", "12 Warning unknown-root-key"];
    assert_eq!(found("", &[("a.yaml", file)]), expected);
    let helps =
        diagnostics(with_files("", &[("a.yaml", file)])).into_iter().map(|it| it.help.unwrap());
    assert_eq!(
        Vec::from_iter(helps)[..2],
        ["did you mean `unclassified`?", "put it under `jenkins`"]
    );
}

#[test]
fn a_value_in_two_files_is_refused_unless_one_may_override() {
    let first = ("a.yaml", "jenkins:\n  systemMessage: a\n  views: [{all: {name: a}}]");
    let second = ("b.yaml", "jenkins:\n  views: [{all: {name: b}}]\n  systemMessage: a");
    let on = |container: &str| {
        found(&format!("containers: [{{name: jenkins-master, {container}}}]"), &[first, second])
    };
    assert_eq!(on(""), ["15 Error set-twice"]);
    assert_eq!(on("image: 'me/jenkins:1'"), ["15 Warning set-twice"]);
    assert_eq!(on("envFrom: [{configMapRef: {name: a}}]"), ["15 Warning set-twice"]);
    assert_eq!(on("env: [{name: CASC_MERGE_STRATEGY, value: override}]"), [""; 0]);
}

#[test]
fn a_well_known_key_needs_its_plugin() {
    let file = [("a.yaml", "jenkins:\n  securityRealm:\n    oic: {clientId: ci}")];
    assert_eq!(found("", &file), ["11 Warning missing-plugin"]);
    for master in [
        "plugins: ['oic-auth:4']",
        "additionalPlugins: ['oic-auth:4']",
        "skipPlugins: true",
        "containers: [{name: jenkins-master, image: 'me/jenkins:1'}]",
    ] {
        assert_eq!(found(master, &file), [""; 0], "{master}");
    }
}

#[test]
fn a_secret_that_is_written_out_draws_a_warning_that_does_not_repeat_it() {
    for (line, expected) in [
        ("password: hunter22", "plain-secret"),
        ("clientSecret: 'hunter22'", "plain-secret"),
        ("{key: API_TOKEN, value: hunter22}", "plain-secret"),
        ("url: 'https://ci:hunter22@git.example.com'", "plain-secret"),
        ("secret: '{AQAAABAAAAAQhunter22}'", "encrypted-value"),
        ("{key: DB_PASS, value: hunter22}", "plain-secret"),
        ("{roleId: a, secretId: hunter22}", "plain-secret"),
        ("clientKey: '-----BEGIN RSA PRIVATE KEY----- hunter22'", "plain-secret"),
        ("secret: '${A:-hunter22}'", "plain-secret"),
        ("secretBytes: '${base64:hunter22}'", "plain-secret"),
        ("yaml: 'env: [{name: GITHUB_TOKEN, value: hunter22}]'", "plain-secret"),
        ("secretBytes: '${base64:${A:-}}'", ""),
        ("{key: IMAGE_PULL_SECRET, value: regcred}", ""),
        ("useToken: yes", ""),
        ("password: '${PASSWORD}'", ""),
        ("password: '#jbcrypt:$2a$10$abc'", ""),
        ("password: ''", ""),
        ("{secretName: tokens, secretKey: github}", ""),
        ("tokenCredentialId: slack", ""),
        ("usePassword: true", ""),
        ("url: 'ssh://git@git.example.com:22/a'", ""),
    ] {
        let reported = found("", &[("a.yaml", &format!("unclassified:\n  mine:\n    {line}"))]);
        let expected =
            Vec::from_iter((!expected.is_empty()).then(|| format!("11 Warning {expected}")));
        assert_eq!(reported, expected, "{line}");
    }
}

#[test]
fn settings_that_hurt_or_no_longer_act_draw_a_warning() {
    let codes = |spec: &str| {
        Vec::from_iter(diagnostics(edited(&resource("minimal"), spec)).iter().map(|it| it.code))
    };
    assert_eq!(codes(&in_jenkins("env: [{name: CURL_OPTIONS, value: -L}]")), ["no-effect"]);
    assert_eq!(codes("master: {securityContext: {fsGroup: 1000}}"), ["slow-start"]);
    for harmless in [
        "master: {securityContext: {fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}}",
        "master: {securityContext: {fsGroup: 1000}, homeVolume: {emptyDir: {}}}",
    ] {
        assert_eq!(codes(harmless), [""; 0]);
    }
}

#[test]
fn a_file_that_is_a_map_keeps_each_value_as_typed_also_through_the_api_server() {
    let file = "tool:\n  a: {version: 1.10, mode: 0755, switch: on, count: 2, flag: true, empty: }";
    let spec = with_files("", &[("a.yaml", file)]).replace(".yaml: |", ".yaml:");
    let text = |all: &[Value]| find(all, "ConfigMap", "inline")["data"]["a.yaml"].clone();
    let rendered = text(&manifests(&spec));
    let expected = json!({ "version": "1.10", "mode": "0755", "switch": "on", "count": 2, "flag": true, "empty": "" });
    assert_eq!(yaml(rendered.as_str().unwrap())["tool"]["a"], expected);
    let stored = jenkube::convert(&source(&spec), &Options::default()).manifests.remove(0);
    assert!(stored["spec"]["configurationAsCode"]["inline"]["a.yaml"].is_object());
    assert_eq!(text(&manifests(stored)), rendered);

    let groovy = edited(&resource("minimal"), "groovyScripts: {inline: {a.groovy: {a: b}}}");
    assert_eq!(diagnostics(groovy)[0].code, "wrong-type");
}

#[test]
fn several_secrets_share_one_folder() {
    let with = |secrets: &str| {
        edited(
            &resource("minimal"),
            &format!("configurationAsCode: {{inline: {{a.yaml: {{jenkins: {{}}}}}}, {secrets}}}"),
        )
    };
    let one = with("secret: {name: a}");
    assert_eq!(plan(with("secrets: [a]"), &earlier(&one)).pod.decision, Decision::Keep);
    let three = with("secret: {name: a}, secrets: [b, {name: c.d}]");
    assert_eq!(plan(&three, &earlier(&one)).pod.decision, Decision::Recreate);
    let all = manifests(&three);
    let volumes = items(&find(&all, "StatefulSet", "")["spec"]["template"]["spec"]["volumes"]);
    let volume = volumes.iter().find(|it| it["name"] == "casc-a").unwrap();
    let expected = yaml("[{secret: {name: a}}, {secret: {name: b}}, {secret: {name: c.d}}]");
    assert_eq!(volume["projected"]["sources"], expected);
    assert!(queries(&three).iter().any(|it| it.name.as_deref() == Some("c.d")));
    assert_eq!(diagnostics(with("secrets: [a, Not_A_Name]"))[0].code, "invalid-name");
}

#[test]
fn an_overlay_adds_a_plugin_and_keeps_the_pins() {
    let base = edited(&resource("minimal"), "master: {plugins: ['oic-auth:4', 'theme:1']}");
    let overlay = edited(&base, "master: {additionalPlugins: ['board:3', 'theme:2', oic-auth]}");
    let all = manifests(&overlay);
    let list = find(&all, "ConfigMap", "scripts")["data"]["plugins.txt"].as_str().unwrap();
    let own = list.lines().filter(|line| !line.ends_with(":latest"));
    assert_eq!(Vec::from_iter(own), ["board:3", "oic-auth:4", "theme:2"]);
    let in_one = edited(&base, "master: {plugins: ['oic-auth:4', 'board:3', 'theme:2']}");
    assert!(!plan(&overlay, &earlier(in_one)).has_changes());
    let twice = edited(&base, "master: {additionalPlugins: ['board:3', 'board:4']}");
    assert_eq!(diagnostics(twice)[0].code, "conflict");
}

#[test]
fn a_plan_shows_permissions_names_and_messages_and_no_credential() {
    let spec = |message: &str, entries: &str, secret: &str| {
        let file = format!(
            "jenkins:\n  systemMessage: {message}\n  authorizationStrategy:\n    globalMatrix:\n      \
             entries: [{entries}]\n  globalNodeProperties: [{{envVars: {{env: [{{key: A, value: {secret}}}]}}}}]\n\
             credentials:\n  system:\n    domainCredentials:\n    - credentials:\n      \
             - usernamePassword: {{id: git, username: {secret}, password: {secret}}}"
        );
        with_files("", &[("a.yaml", &file)])
    };
    let before = spec("Hello", "{user: {name: ada, permissions: [Overall/Read]}}", "hunter22");
    let entries = "{group: {name: ops, permissions: [Overall/Administer]}}, \
        {user: {name: ada, permissions: [Job/Build, Overall/Read]}}";
    let report = |after: String| plans(after, &earlier(&before)).to_text(false);
    let text = report(spec("Closed on Sunday", entries, "hunter23"));
    for line in [
        r#"jenkins.systemMessage: "Hello" -> "Closed on Sunday""#,
        r#"entries[ada].user.permissions[]: "Job/Build""#,
        r#"entries[ops].group.permissions[]: "Overall/Administer""#,
        "credentials[git].usernamePassword.password: (hidden) -> (hidden)",
    ] {
        assert!(text.contains(line), "{line} is not in {text}");
    }
    assert!(!text.contains("hunter2") && !text.contains("Overall/Read"), "{text}");
    for message in [
        "The password is hunter23",
        "'Password for guests: hunter23'",
        "'See https://ci:hunter23@a.example.com'",
        "Post to https://hooks.example.com/services/hunter23 first",
        "token=hunter23",
        "'Authorization: Bearer hunter23'",
        "curl -u bob:hunter23",
    ] {
        assert!(!report(spec(message, "", "a")).contains("hunter23"), "{message}");
    }
    let under = |line: &str| {
        report(with_files("", &[("a.yaml", &format!("unclassified:\n  mine:\n    {line}"))]))
    };
    for line in [
        "webhookAddress: https://hooks.example.com/services/hunter23",
        "server: bob:hunter23@cache:6379",
        "address: jdbc:oracle:thin:bob/hunter23@db",
        "roleId: hunter23",
    ] {
        assert!(!under(line).contains("hunter23"), "{line}");
    }
    for line in [
        "id: shown",
        "credentialsId: shown",
        "image: a/shown:1@sha256:ab",
        "address: shown@example.com",
    ] {
        assert!(under(line).contains("shown"), "{line}");
    }
}

/// Flux passes over an object with that annotation, and takes `${` and `$$` in any other for its own.
#[test]
fn flux_finds_no_variable_in_what_jenkube_adds_to_a_spec() {
    let restoring =
        edited(&resource("minimal"), "persistence: {backup: {}, restoreFrom: {claim: old}}");
    let variable = "configurationAsCode: {inline: {a.yaml: {jenkins: {systemMessage: '${TEXT}'}}}}";
    for workload in ["Pod", "StatefulSet", "Deployment"] {
        let spec = edited(&edited(&restoring, variable), &format!("workload: {workload}"));
        let (skipped, others): (Vec<_>, Vec<_>) = manifests(spec).into_iter().partition(|it| {
            it["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/substitute"] == "disabled"
        });
        assert_eq!(skipped.len(), 6);
        for text in others.iter().map(Value::to_string) {
            assert!(!text.contains("${") && !text.contains("$$"), "{text}");
        }
    }
}
